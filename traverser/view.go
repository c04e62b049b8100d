package traverser

import (
	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// view is the policy's window on a traverser.
type view struct {
	t *Traverser
	// link is where the vertex being scored was found, which matters if it has several parents.
	link layout.ID
}

func (v *view) Graph() *graph.Graph { return v.t.layout.Graph }

func (v *view) Above(vertex graph.Vertex, typ string) graph.Vertex {
	l := v.t.layout
	c := v.link
	if cell := &l.Cells[c]; c == layout.Top || vertex < cell.First || vertex >= cell.First+graph.Vertex(cell.Count) {
		c, _ = l.CellOf(vertex)
	}
	for names := l.Graph.Types(); c != layout.Top; {
		c = l.Cells[c].Parent
		if c != layout.Top && names[l.Cells[c].Type] == typ {
			return l.Cells[c].First
		}
	}
	return graph.None
}

func (v *view) Free(vertex graph.Vertex, typ string) int64 {
	l := v.t.layout
	c, _ := l.CellOf(vertex)
	t, known := l.Graph.TypeNamed(typ)
	if c == layout.Top || !known {
		return 0
	}
	return v.t.freeBelow(c, l.Types[t].Column)
}

// freeBelow returns how much of a column's type below the real cell c no running job holds.
func (t *Traverser) freeBelow(c layout.ID, column int) int64 {
	if column < 0 || t.layout.Cells[c].Leaf() {
		return 0
	}
	held := t.ledger.Held()
	for above := c; above != layout.Top; above = t.layout.Cells[above].Parent {
		if held[above/64]>>(above%64)&1 == 0 && t.layout.Cells[above].Size == 1 {
			continue
		}
		for booking, share := range t.ledger.Holds(above) {
			if booking.Running && share.Whole {
				return 0
			}
		}
	}
	return t.layout.Shape(c).Below[column] - t.ledger.Used(c)[column]
}

// score asks the policy about one vertex of a cell.
func (s *search) score(link layout.ID, bit uint8) int64 {
	s.view.link = link
	score := s.t.options.Policy.Score(&s.view, s.cells[link].First+graph.Vertex(bit))
	return min(max(score, -sat.Unlimited), sat.Unlimited)
}

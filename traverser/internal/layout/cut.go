package layout

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/graph"
)

// cut divides the vertices into cells, level by level.
func (l *Layout) cut() {
	g, s := l.Graph, l.Subsystem
	node, _ := g.TypeNamed("node")
	storage, _ := g.TypeNamed("storage_node")
	isNode := func(t graph.Type) bool { return t == node || t == storage }

	l.Cells = append(make([]Cell, 0, g.Len()/6+2), Cell{First: graph.None, Type: -1, Count: 1})
	byUniq := func(a, b Cell) int { return cmp.Compare(g.UniqID(a.First), g.UniqID(b.First)) }
	for c := Top; int(c) < len(l.Cells); c++ {
		children := []graph.Vertex{s.Root()}
		if c != Top {
			children = s.Children(l.Cells[c].First)
		}
		if l.Cells[c].Real != c || len(children) == 0 {
			continue
		}
		var inherited Flags
		if l.Cells[c].Flags&(Node|InNode) != 0 {
			inherited = InNode
		}
		kids := len(l.Cells)
		for at := 0; at < len(children); {
			v := children[at]
			// Until describeShapes numbers the walk, Order is the position among siblings.
			cell := Cell{First: v, Type: g.Type(v), Size: g.Size(v), Parent: c, Order: int32(at), Count: 1, Flags: inherited}
			if isNode(cell.Type) {
				cell.Flags |= Node // alone in its cell, because constraints judge each node
			} else {
				cell.Count = l.runLength(children[at:])
			}
			l.Cells, at = append(l.Cells, cell), at+int(cell.Count)
		}
		if !slices.IsSortedFunc(l.Cells[kids:], byUniq) {
			slices.SortStableFunc(l.Cells[kids:], byUniq)
		}
		parent := &l.Cells[c]
		parent.Kids, parent.End, parent.Row = ID(kids), ID(len(l.Cells)), int32(l.Rows)
		l.Rows++
		for k := parent.Kids; k < parent.End; k++ {
			l.settle(k)
		}
	}
}

// runLength returns how many of the siblings can share the first one's cell.
func (l *Layout) runLength(siblings []graph.Vertex) uint8 {
	g, s, first := l.Graph, l.Subsystem, siblings[0]
	typ, size, unit, id, uniq := g.Type(first), g.Size(first), g.Unit(first), g.ID(first), g.UniqID(first)
	n := 0
	for ; n < min(len(siblings), maxRun); n++ {
		v := siblings[n]
		if v != first+graph.Vertex(n) || len(s.Children(v)) > 0 || len(s.Parents(v)) > 1 ||
			g.Type(v) != typ || g.Size(v) != size || g.Unit(v) != unit ||
			g.ID(v) != id+int64(n) || g.UniqID(v) != uniq+int64(n) {
			break
		}
	}
	return uint8(max(n, 1))
}

// settle makes k its vertices' real cell, or a link to the one that they already have.
func (l *Layout) settle(k ID) {
	cell := &l.Cells[k]
	if first := l.cellOf[cell.First]; first != Top {
		cell.Real, l.Links[first] = first, append(l.Links[first], k)
		cell.Flags |= Joined
		l.Cells[first].Flags |= Joined
		return
	}
	cell.Real = k
	for i := range graph.Vertex(cell.Count) {
		l.cellOf[cell.First+i] = k
	}
}

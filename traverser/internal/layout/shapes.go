package layout

import (
	"encoding/binary"
	"slices"

	"github.com/slotwise/slotwise/graph"
)

// Shape is what all cells with the same subtree, ids and names aside, have in common.
// While idle, they can serve the same requests.
type Shape struct {
	Below    []int64      // by column: the total size strictly below
	KidTypes []graph.Type // distinct
	Height   int          // 0 for a leaf
}

// Shape returns the shape of c.
func (l *Layout) Shape(c ID) *Shape { return &l.Shapes[l.Cells[c].Shape] }

// shaper numbers the depth-first walk on its way down, and interns shapes on its way up.
type shaper struct {
	*Layout
	index map[string]int32
	done  []bool
	stack []ID
	key   []byte
	order int32
}

func (l *Layout) describeShapes() {
	s := shaper{Layout: l, index: map[string]int32{}, done: make([]bool, len(l.Cells))}
	l.Shapes = []Shape{{Below: make([]int64, l.Columns)}} // of every leaf
	s.visit(Top)
	for c := range l.Cells {
		if l.Cells[c].Flags&(Node|AboveNodes) != 0 {
			l.Upper = ID(c) + 1
		}
	}
	if l.HasJoins() {
		l.countJoinedOnce()
	}
}

func (s *shaper) visit(c ID) {
	cell := &s.Cells[c]
	if s.done[c] || cell.Leaf() {
		return
	}
	s.done[c] = true
	from := len(s.stack)
	s.stack = s.InEdgeOrder(s.stack, c)
	for i := from; i < from+int(cell.End-cell.Kids); i++ {
		link := &s.Cells[s.stack[i]]
		s.order++
		link.Order = s.order
		s.visit(link.Real)
		real := &s.Cells[link.Real]
		link.Shape = real.Shape
		link.Flags |= real.Flags & (AboveNodes | AboveJoins)
		if link.Flags&(Node|AboveNodes) != 0 {
			cell.Flags |= AboveNodes
		}
		if link.Flags&(Joined|AboveJoins) != 0 {
			cell.Flags |= AboveJoins
		}
	}
	s.stack = s.stack[:from]
	cell.Shape = s.intern(cell)
}

func (s *shaper) intern(cell *Cell) int32 {
	kids := s.Cells[cell.Kids:cell.End]
	// What lies above a join shares vertices with others, so its shape is its own.
	if cell.Flags&AboveJoins == 0 {
		s.key = s.key[:0]
		for i := range kids {
			k := &kids[i]
			s.key = binary.AppendUvarint(append(s.key, k.Count), uint64(k.Type)<<32|uint64(k.Shape))
			s.key = binary.AppendVarint(s.key, k.Size)
		}
		if known, ok := s.index[string(s.key)]; ok {
			return known
		}
		s.index[string(s.key)] = int32(len(s.Shapes))
	}
	shape := Shape{Below: make([]int64, s.Columns)}
	for i := range kids {
		k := &kids[i]
		shape.KidTypes = appendNew(shape.KidTypes, k.Type)
		shape.Height = max(shape.Height, s.Shapes[k.Shape].Height+1)
		if cell.Flags&AboveJoins != 0 {
			continue
		}
		for column, amount := range s.Shapes[k.Shape].Below {
			shape.Below[column] += amount
		}
		if column := s.Types[k.Type].Column; column >= 0 {
			shape.Below[column] += k.Size * int64(k.Count)
		}
	}
	slices.Sort(shape.KidTypes)
	shape.KidTypes = slices.Compact(shape.KidTypes)
	s.Shapes = append(s.Shapes, shape)
	return int32(len(s.Shapes) - 1)
}

// countJoinedOnce fills in the totals above joins, where adding up children would count twice.
func (l *Layout) countJoinedOnce() {
	var above []ID
	for c := Root; int(c) < len(l.Cells); c++ {
		cell := &l.Cells[c]
		column := l.Types[cell.Type].Column
		if cell.Real != c || column < 0 {
			continue
		}
		above = l.Above(above[:0], c)
		for _, a := range above {
			if l.Cells[a].Flags&AboveJoins != 0 {
				l.Shape(a).Below[column] += cell.Size * int64(cell.Count)
			}
		}
	}
}

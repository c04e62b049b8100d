package layout

import (
	"encoding/binary"

	"github.com/slotwise/slotwise/graph"
)

// Shape is what all cells with the same subtree, ids and names aside, have in common.
// While idle, they can serve the same requests. After an Edit, Shapes may hold some that no cell has.
// Those look like a leaf's, and a later Edit may use their numbers again.
type Shape struct {
	Below    []int64      // by column: the total size strictly below
	KidTypes []graph.Type // distinct
	Height   int          // 0 for a leaf

	key   string // in shapeOf
	cells int    // how many have it; not kept for a leaf's
}

// Shape returns the shape of c.
func (l *Layout) Shape(c ID) *Shape { return &l.Shapes[l.Cells[c].Shape] }

// shaper numbers the depth-first walk on its way down, and interns shapes on its way up.
type shaper struct {
	*Layout
	done  map[ID]bool // the joined cells that have been described
	stack []ID
	key   []byte
	order int32
}

func (l *Layout) describeShapes() {
	l.Shapes = []Shape{{Below: make([]int64, l.Columns)}} // of every leaf
	l.shapeOf = map[string]int32{}
	s := shaper{Layout: l, done: map[ID]bool{}}
	s.visit(Root)
	s.describe(Top)
	if l.HasJoins() {
		l.countJoinedOnce()
	}
}

// visit numbers link, and describes it and all below it. Until then, a cell's Order is its position
// among its siblings.
func (s *shaper) visit(link ID) {
	s.order++
	cell := &s.Cells[link]
	cell.Order = s.order
	joined, real := cell.Flags&Joined != 0, &s.Cells[cell.Real]
	if !real.Leaf() && !(joined && s.done[cell.Real]) {
		from := len(s.stack)
		s.stack = s.InEdgeOrder(s.stack, cell.Real)
		for i, end := from, len(s.stack); i < end; i++ {
			s.visit(s.stack[i])
		}
		s.stack = s.stack[:from]
		s.describe(cell.Real)
	}
	if joined {
		s.done[cell.Real] = true
		cell.Shape = real.Shape
		cell.Flags |= real.Flags & (AboveNodes | AboveJoins)
	}
	if cell.Flags&(Node|AboveNodes) != 0 {
		s.Upper = max(s.Upper, link+1)
	}
}

// describe gives the real cell c the flags and the shape that follow from its children.
func (s *shaper) describe(c ID) {
	cell := &s.Cells[c]
	cell.Flags &^= AboveNodes
	var below Flags
	for k := cell.Kids; k < cell.End; k++ {
		below |= s.Cells[k].Flags
	}
	if below&(Node|AboveNodes) != 0 {
		cell.Flags |= AboveNodes
		s.Upper = max(s.Upper, c+1)
	}
	if below&(Joined|AboveJoins) != 0 {
		cell.Flags |= AboveJoins
	}
	cell.Shape = 0
	if !cell.Leaf() {
		cell.Shape = s.intern(cell)
		s.Shapes[cell.Shape].cells++
	}
}

func (s *shaper) intern(cell *Cell) int32 {
	kids := s.Cells[cell.Kids:cell.End]
	// What lies above a join shares vertices with others, so its shape is its own.
	if cell.Flags&AboveJoins != 0 {
		return s.addShape(s.shapeAbove(kids, false))
	}
	s.key = s.key[:0]
	for i := range kids {
		if k := &kids[i]; k.Flags&Vacant == 0 {
			s.key = binary.AppendUvarint(append(s.key, k.Count), uint64(k.Type)<<32|uint64(k.Shape))
			s.key = binary.AppendVarint(s.key, k.Size)
		}
	}
	known, ok := s.shapeOf[string(s.key)]
	if !ok {
		shape := s.shapeAbove(kids, true)
		shape.key = string(s.key)
		known = s.addShape(shape)
		s.shapeOf[shape.key] = known
	}
	return known
}

// shapeAbove returns the shape of the parent of some cells. Without sum, it leaves Below at 0.
func (l *Layout) shapeAbove(kids []Cell, sum bool) Shape {
	shape := Shape{Below: make([]int64, l.Columns)}
	for i := range kids {
		k := &kids[i]
		if k.Flags&Vacant != 0 {
			continue
		}
		if n := len(shape.KidTypes); n == 0 || shape.KidTypes[n-1] != k.Type {
			shape.KidTypes = append(shape.KidTypes, k.Type)
		}
		shape.Height = max(shape.Height, l.Shapes[k.Shape].Height+1)
		if !sum {
			continue
		}
		for column, amount := range l.Shapes[k.Shape].Below {
			shape.Below[column] += amount
		}
		if column := l.Types[k.Type].Column; column >= 0 {
			shape.Below[column] += k.Size * int64(k.Count)
		}
	}
	shape.KidTypes = distinct(shape.KidTypes)
	return shape
}

func (l *Layout) addShape(shape Shape) int32 {
	last := len(l.freeShapes) - 1
	if last < 0 {
		l.Shapes = append(l.Shapes, shape)
		return int32(len(l.Shapes) - 1)
	}
	number := l.freeShapes[last]
	l.freeShapes = l.freeShapes[:last]
	l.Shapes[number] = shape
	return number
}

// releaseShape notes that one cell fewer has a shape.
func (l *Layout) releaseShape(number int32) {
	if number == 0 {
		return
	}
	shape := &l.Shapes[number]
	shape.cells--
	if shape.cells == 0 {
		delete(l.shapeOf, shape.key)
		*shape = l.Shapes[0]
		l.freeShapes = append(l.freeShapes, number)
	}
}

// countJoinedOnce fills in the totals above joins, where adding up children would count twice.
func (l *Layout) countJoinedOnce() {
	var above []ID
	for c := Root; int(c) < len(l.Cells); c++ {
		cell := &l.Cells[c]
		column := l.Types[cell.Type].Column
		if cell.Real != c || cell.Flags&Vacant != 0 || column < 0 {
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

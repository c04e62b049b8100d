package layout

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/graph"
)

// span is the cells from one up to another.
type span struct{ from, to ID }

// cut divides the vertices into cells, level by level.
func (l *Layout) cut() {
	l.Cells = append(make([]Cell, 0, l.Graph.Len()/6+2), Cell{First: graph.None, Type: -1, Count: 1})
	var kids []Cell
	for c := Top; int(c) < len(l.Cells); c++ {
		flags := l.Cells[c].Flags
		if flags&Vacant != 0 || l.Cells[c].Real != c {
			continue
		}
		if flags&Node != 0 && l.reserve == (span{}) {
			// Here, new racks can go without moving Upper far.
			l.reserve = l.extend(len(l.Cells)/4 + 16)
			l.fill(l.reserve, Top)
		}
		kids = l.cutChildren(kids[:0], c)
		if len(kids) > 0 {
			before, after := l.spareAround(c, kids)
			l.adopt(c, kids, l.extend(before+len(kids)+after), before)
		}
	}
	l.mostCells = len(l.Cells) + len(l.Cells)/4 + 256
}

// cutChildren returns the cells that the children of c need, by uniq_id. It overwrites kids.
// The Order of each is its position among the children.
func (l *Layout) cutChildren(kids []Cell, c ID) []Cell {
	g := l.Graph
	children := []graph.Vertex{l.Subsystem.Root()}
	if c != Top {
		children = l.Subsystem.Children(l.Cells[c].First)
	}
	var inherited Flags
	if l.Cells[c].Flags&(Node|InNode) != 0 {
		inherited = InNode
	}
	sorted := true
	for at := 0; at < len(children); {
		v := children[at]
		cell := Cell{First: v, Type: g.Type(v), Size: g.Size(v), Parent: c, Order: int32(at), Count: 1, Flags: inherited}
		if cell.Type == l.node || cell.Type == l.storageNode {
			cell.Flags |= Node // alone in its cell, because constraints judge each node
		} else {
			cell.Count = l.runLength(children[at:])
		}
		sorted = sorted && (at == 0 || g.UniqID(kids[len(kids)-1].First) <= g.UniqID(v))
		kids = append(kids, cell)
		at += int(cell.Count)
	}
	if !sorted {
		slices.SortStableFunc(kids, func(a, b Cell) int { return cmp.Compare(g.UniqID(a.First), g.UniqID(b.First)) })
	}
	return kids
}

// runLength returns how many of the siblings can share the first one's cell.
func (l *Layout) runLength(siblings []graph.Vertex) uint8 {
	g, s, first := l.Graph, l.Subsystem, siblings[0]
	if len(s.Children(first)) > 0 || len(s.Parents(first)) > 1 {
		return 1
	}
	typ, size, unit, id, uniq := g.Type(first), g.Size(first), g.Unit(first), g.ID(first), g.UniqID(first)
	n := 1
	for ; n < min(len(siblings), maxRun); n++ {
		v := siblings[n]
		if v != first+graph.Vertex(n) || g.Type(v) != typ || g.Size(v) != size ||
			g.ID(v) != id+int64(n) || g.UniqID(v) != uniq+int64(n) || g.Unit(v) != unit ||
			len(s.Children(v)) > 0 || len(s.Parents(v)) > 1 {
			break
		}
	}
	return uint8(n)
}

// spareAround returns how many vacant cells to keep before and after the children of c, for those
// that edits may add. Only what may be above nodes gets any. Most newcomers have higher uniq_ids.
func (l *Layout) spareAround(c ID, kids []Cell) (before, after int) {
	mayBeOrHoldNodes := func(k Cell) bool { return k.Flags&Node != 0 || len(l.Subsystem.Children(k.First)) > 0 }
	if c == Top || l.Cells[c].Flags&(Node|InNode) != 0 || !slices.ContainsFunc(kids, mayBeOrHoldNodes) {
		return 0, 0
	}
	return len(kids)/32 + 1, len(kids)/4 + 2
}

// extend appends n cells, which the caller must set.
func (l *Layout) extend(n int) span {
	from := len(l.Cells)
	l.Cells = slices.Grow(l.Cells, n)[:from+n]
	return span{ID(from), ID(from + n)}
}

// fill makes cells vacant, and keeps them for children of the parent.
func (l *Layout) fill(cells span, parent ID) {
	for c := cells.from; c < cells.to; c++ {
		l.Cells[c] = Cell{First: graph.None, Type: l.slot, Parent: parent, Real: c, Flags: Vacant}
	}
}

// adopt gives c, which has had no children, the room for them. They go after some vacant cells.
func (l *Layout) adopt(c ID, kids []Cell, room span, before int) {
	parent := &l.Cells[c]
	parent.Kids = room.from + ID(before)
	parent.End = parent.Kids + ID(len(kids))
	parent.Row = int32(l.Rows)
	l.Rows++
	l.fill(span{room.from, parent.Kids}, c)
	l.fill(span{parent.End, room.to}, c)
	copy(l.Cells[parent.Kids:], kids)
	for k := parent.Kids; k < parent.End; k++ {
		l.settle(k)
	}
}

// settle makes k its vertices' real cell, or a link to the one that they already have.
func (l *Layout) settle(k ID) {
	cell := &l.Cells[k]
	homes := l.homesFrom(cell.First)[:cell.Count]
	if first := homes[0]; first != Top {
		cell.Real, l.Links[first] = first, append(l.Links[first], k)
		cell.Flags |= Joined
		l.Cells[first].Flags |= Joined
		return
	}
	cell.Real = k
	for i := range homes {
		homes[i] = k
	}
}

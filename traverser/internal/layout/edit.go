package layout

import (
	"cmp"
	"maps"
	"slices"

	"github.com/slotwise/slotwise/graph"
)

// Change is how an edited layout differs from the one before. Each list ascends, so parents come
// before their children. An ID may be in both Gone and New.
type Change struct {
	Gone     []ID // cells of the earlier layout
	New      []ID
	Reshaped []ID // the cells that stay and have some of those below them, Top included
}

// Edit returns the layout of s, given that g was built from l.Graph.Edit(). Besides a copy of Cells,
// it costs in proportion to the change and to the children of the cells above it. If ok is false,
// use New. Either way l stays as it is.
//
// The result is what New would give, but for the numbers of cells, rows and shapes, and gaps in Order.
// Every cell that stays keeps its ID, First, Count, Parent and Row, and every type its Column.
// Only those in Reshaped change their Kids, End, Shape or Flags.
//
// Edit gives up if there are joins, if a type comes or goes, if an old vertex gets a new parent or
// its first child, if runs would be cut elsewhere, or if there is no room or too much waste.
func (l *Layout) Edit(g *graph.Graph, s *graph.Subsystem, counted []graph.Type) (next *Layout, change Change, ok bool) {
	changes, ok := g.ChangesFrom(l.Graph)
	if !ok || l.HasJoins() || s.Name() != l.Subsystem.Name() || s.Root() != l.Subsystem.Root() {
		return nil, Change{}, false
	}
	above, ok := l.cellsAbove(changes, s)
	if !ok {
		return nil, Change{}, false
	}
	e := editor{Layout: l.copyFor(g, s), old: l, firstNew: graph.Vertex(l.Graph.Len())}
	if !e.recutAll(above) || !e.cutNew() || !e.recount(counted) {
		return nil, Change{}, false
	}
	e.reshape()
	e.nodes.Store(l.nodes.Load().edited(l, e.Layout, e.Change))
	return e.Layout, e.Change, true
}

// cellsAbove returns, ascending, the cells whose children the changes may affect, and their ancestors.
// It fails if the changes may make a join.
func (l *Layout) cellsAbove(changes graph.Changes, s *graph.Subsystem) ([]ID, bool) {
	above := map[ID]bool{}
	climb := func(c ID) {
		for ; !above[c]; c = l.Cells[c].Parent {
			above[c] = true
		}
	}
	for _, v := range changes.Removed {
		if c, _ := l.CellOf(v); c != Top {
			climb(l.Cells[c].Parent)
			continue
		}
		// A parent that the root does not reach still keeps its child out of a run.
		for _, child := range l.Subsystem.Children(v) {
			if c, _ := l.CellOf(child); c != Top {
				return nil, false
			}
		}
	}
	for _, e := range changes.Edges {
		here := e.Subsystem == s.Name()
		if (here || e.Moved) && int(e.Child) < l.Graph.Len() || here && len(s.Parents(e.Child)) > 1 {
			return nil, false
		}
		if c, _ := l.CellOf(e.Parent); here && c != Top {
			climb(c)
		}
	}
	return slices.Sorted(maps.Keys(above)), true
}

// copyFor returns a copy of l that may be changed, with space for the new vertices of g.
func (l *Layout) copyFor(g *graph.Graph, s *graph.Subsystem) *Layout {
	next := newLayout(g, s)
	cells := make([]Cell, len(l.Cells)+g.Len()-l.Graph.Len()) // so that new cells need no second copy
	copy(cells, l.Cells)
	next.Cells = cells[:len(l.Cells)]
	next.Shapes, next.Rows, next.Upper = slices.Clone(l.Shapes), l.Rows, l.Upper
	next.Types = make([]TypeInfo, len(g.Types()))
	for t := range l.Types {
		next.Types[t].End = l.Types[t].End
	}
	next.homes, next.laterHomes = l.homes, make([]ID, g.Len()-len(l.homes))
	copy(next.laterHomes, l.laterHomes)
	next.reserve, next.mostCells = l.reserve, l.mostCells
	next.census = maps.Clone(l.census)
	next.shapeOf, next.freeShapes = maps.Clone(l.shapeOf), slices.Clone(l.freeShapes)
	return next
}

// editor turns a copy of a layout into the layout of the edited graph.
type editor struct {
	*Layout
	Change
	old      *Layout
	firstNew graph.Vertex
	grafts   []graft
	kids     []Cell
}

// graft is the new children of an old cell.
type graft struct {
	parent ID
	kids   []ID
	after  int32 // the last Order at or below the parent in the old layout
	shift  int32 // how many cells this graft and the earlier ones put into the walk
}

func (e *editor) recutAll(above []ID) bool {
	for _, c := range above {
		if cell := &e.Cells[c]; cell.Flags&Vacant != 0 || cell.First >= e.firstNew {
			continue // it went with an ancestor, or by itself
		}
		if !e.recut(c) {
			return false
		}
		e.Reshaped = append(e.Reshaped, c)
	}
	slices.Sort(e.Gone)
	return true
}

// recut cuts the children of c as New would. The old ones must come out in the cells that they have.
// What lies between two of those is gone, and leaves room for the new ones that belong there.
func (e *editor) recut(c ID) bool {
	if e.Cells[c].Kids == Top {
		return false // it has no row and no room
	}
	room, firstPlaced := e.roomOf(c), len(e.New)
	e.kids = e.cutChildren(slices.Grow(e.kids[:0], int(room.to-room.from)), c)
	for kids := e.kids; ; {
		n := 0
		for n < len(kids) && kids[n].First >= e.firstNew {
			n++
		}
		gap := room
		if n < len(kids) {
			gap.to, _ = e.old.CellOf(kids[n].First)
			if old := &e.old.Cells[gap.to]; old.First != kids[n].First || old.Count != kids[n].Count {
				return false
			}
		}
		if !e.replace(gap, kids[:n]) {
			return false
		}
		if n == len(kids) {
			break
		}
		room.from, kids = gap.to+1, kids[n+1:]
	}
	if placed := e.New[firstPlaced:]; len(placed) > 0 {
		e.grafts = append(e.grafts, graft{parent: c, kids: slices.Clone(placed), after: e.old.lastOrderAt(c)})
	}
	return e.fitRange(c, len(e.kids))
}

// roomOf returns the children of c with the vacant cells that are kept for more.
func (l *Layout) roomOf(c ID) span {
	room := span{l.Cells[c].Kids, l.Cells[c].End}
	for c != Top && l.Cells[room.from-1].Parent == c {
		room.from--
	}
	for c != Top && int(room.to) < len(l.Cells) && l.Cells[room.to].Parent == c {
		room.to++
	}
	return room
}

// lastOrderAt returns the greatest Order at or below c.
func (l *Layout) lastOrderAt(c ID) int32 {
	for !l.Cells[c].Leaf() {
		children := l.Subsystem.Children(l.Cells[c].First)
		c, _ = l.CellOf(children[len(children)-1])
	}
	return l.Cells[c].Order
}

// replace vacates a gap among siblings, and puts new cells into it.
func (e *editor) replace(gap span, kids []Cell) bool {
	if len(kids) > int(gap.to-gap.from) {
		return false
	}
	for c := gap.from; c < gap.to; c++ {
		e.vacate(c, e.Cells[c].Parent)
	}
	for i, kid := range kids {
		for last := gap.to - ID(len(kids)-i); gap.from < last && e.keptForEarlier(gap.from, kid.First); {
			gap.from++
		}
		e.Cells[gap.from] = kid
		e.settle(gap.from)
		e.New = append(e.New, gap.from)
		gap.from++
	}
	return true
}

// keptForEarlier reports whether the vacant cell c is better left to a sibling that sorts before v.
// So vertices that come back, in any order, find the cells that they had.
func (e *editor) keptForEarlier(c ID, v graph.Vertex) bool {
	cell := &e.Cells[c]
	if cell.First == graph.None {
		return c < e.Cells[cell.Parent].Kids
	}
	return e.Graph.UniqID(cell.First) < e.Graph.UniqID(v)
}

// vacate empties c and all below it, and keeps c for children of the parent.
func (e *editor) vacate(c, parent ID) {
	cell := e.Cells[c]
	if cell.Flags&Vacant != 0 {
		return
	}
	for k := cell.Kids; k < cell.End; k++ {
		e.vacate(k, Top)
	}
	e.fill(span{c, c + 1}, parent)
	e.Cells[c].First = cell.First
	e.Gone = append(e.Gone, c)
}

// fitRange makes Kids..End of c reach just from its first child to its last. It fails if so many
// vacant cells lie between that they would slow a search.
func (e *editor) fitRange(c ID, kids int) bool {
	cell, used := &e.Cells[c], e.roomOf(c)
	if kids == 0 {
		cell.End = cell.Kids
		return true
	}
	for e.Cells[used.from].Flags&Vacant != 0 {
		used.from++
	}
	for e.Cells[used.to-1].Flags&Vacant != 0 {
		used.to--
	}
	cell.Kids, cell.End = used.from, used.to
	return int(used.to-used.from)-kids <= max(128, kids/8)
}

// cutNew lays out all that is below the new cells.
func (e *editor) cutNew() bool {
	for i := 0; i < len(e.New); i++ {
		c := e.New[i]
		e.kids = e.cutChildren(e.kids[:0], c)
		if len(e.kids) == 0 {
			continue
		}
		before, after := e.spareAround(c, e.kids)
		room, ok := e.newRoom(c, before+len(e.kids)+after, after > 0)
		if !ok {
			return false
		}
		e.adopt(c, e.kids, room, before)
		for k := e.Cells[c].Kids; k < e.Cells[c].End; k++ {
			e.New = append(e.New, k)
		}
	}
	slices.Sort(e.New)
	return true
}

// newRoom finds n cells after the cell c: in the reserve if they may be nodes, or else at the end.
func (e *editor) newRoom(c ID, n int, upper bool) (span, bool) {
	if !upper {
		return e.extend(n), len(e.Cells) <= e.mostCells
	}
	room := span{e.reserve.from, e.reserve.from + ID(n)}
	e.reserve.from = room.to
	return room, c < room.from && room.to <= e.reserve.to
}

// recount brings Types up to date, and reports whether each has the column that it had.
func (e *editor) recount(counted []graph.Type) bool {
	tally := newTally(e.Layout)
	for _, c := range slices.Concat(e.Gone, e.Reshaped) {
		tally.addChildren(e.old, c, -1)
	}
	for _, c := range slices.Concat(e.New, e.Reshaped) {
		tally.addChildren(e.Layout, c, 1)
	}
	tally.finish(counted)
	for t, info := range e.Types {
		was := TypeInfo{Column: -1}
		if t < len(e.old.Types) {
			was = e.old.Types[t]
		}
		if info.Column != was.Column {
			return false
		}
	}
	return true
}

// reshape gives the new cells their place in the walk, and them and their ancestors shapes and flags.
func (e *editor) reshape() {
	// Where two grafts follow the same cell, the one to the deeper parent comes first.
	slices.SortFunc(e.grafts, func(a, b graft) int { return cmp.Or(cmp.Compare(a.after, b.after), cmp.Compare(b.parent, a.parent)) })
	s, shift := shaper{Layout: e.Layout}, int32(0)
	for i := range e.grafts {
		g := &e.grafts[i]
		slices.SortFunc(g.kids, func(a, b ID) int { return cmp.Compare(e.Cells[a].Order, e.Cells[b].Order) })
		s.order = g.after + shift
		for _, k := range g.kids {
			s.visit(k)
		}
		shift = s.order - g.after
		g.shift = shift
	}
	e.shiftOrders()
	for _, c := range slices.Backward(e.Reshaped) {
		s.describe(c)
	}
	for _, c := range slices.Concat(e.Gone, e.Reshaped) {
		e.releaseShape(e.old.Cells[c].Shape)
	}
}

// shiftOrders moves the old cells that follow grafts in the walk past them.
func (e *editor) shiftOrders() {
	if len(e.grafts) == 0 {
		return
	}
	// Neighbouring cells mostly follow the same grafts, so the count is kept from one to the next.
	passed := 0
	for c := range e.Cells {
		cell := &e.Cells[c]
		if cell.First >= e.firstNew || cell.Flags&Vacant != 0 {
			continue
		}
		if passed > 0 && cell.Order <= e.grafts[passed-1].after || passed < len(e.grafts) && cell.Order > e.grafts[passed].after {
			passed, _ = slices.BinarySearchFunc(e.grafts, cell.Order, func(g graft, order int32) int { return cmp.Compare(g.after, order) })
		}
		if passed > 0 {
			cell.Order += e.grafts[passed-1].shift
		}
	}
}

package layout

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/graph"
)

// maxColumns bounds the memory of running totals on a graph with very many types.
const maxColumns = 32

// TypeInfo says where the vertices of one type are, and how they differ.
type TypeInfo struct {
	Column int // its place in running totals, or -1
	Total  int64
	Sizes  []int64  // distinct, ascending, without 0
	Units  []string // distinct, sorted
	End    ID       // past all of its cells; Top if it has none

	Leaves, Inner     bool // some have no children; some have
	InNodes, OutNodes bool // some are inside a node; some are not
	Uneven            bool // some siblings differ in size

	children []graph.Type
}

// Largest returns the greatest size, and at least 1.
func (t *TypeInfo) Largest() int64 {
	if len(t.Sizes) == 0 {
		return 1
	}
	return t.Sizes[len(t.Sizes)-1]
}

// trait is all that one vertex, under one parent, adds to a TypeInfo.
type trait struct {
	unit               string
	size               int64
	typ, parentType    graph.Type // the parent's is -1 for the root
	leaf, inNode, link bool
	uneven             bool // the last sibling of its type before it has another size
}

// tally brings a layout's census up to date, and makes its Types from that.
type tally struct {
	*Layout
	recent   []recentTrait // by type
	families int           // counts the calls of addChildren
}

// recentTrait gathers the vertices that share a trait, which mostly come in a row, for one update of the census.
type recentTrait struct {
	trait
	count  int64
	family int
}

func newTally(l *Layout) *tally { return &tally{Layout: l, recent: make([]recentTrait, len(l.Types))} }

func (l *Layout) describeTypes(counted []graph.Type) {
	l.Types, l.census = make([]TypeInfo, len(l.Graph.Types())), map[trait]int64{}
	tally := newTally(l)
	for c := range ID(len(l.Cells)) {
		tally.addChildren(l, c, 1)
	}
	tally.finish(counted)
}

// addChildren counts the children that c has in some layout, or with sign -1 takes them out.
func (t *tally) addChildren(in *Layout, c ID, sign int64) {
	parent := &in.Cells[c]
	t.families++
	for k := parent.Kids; k < parent.End; k++ {
		cell := &in.Cells[k]
		if cell.Flags&Vacant != 0 {
			continue
		}
		recent := &t.recent[cell.Type]
		found := trait{
			unit: in.Graph.Unit(cell.First), size: cell.Size, typ: cell.Type, parentType: parent.Type,
			leaf: cell.Leaf(), inNode: cell.Flags&InNode != 0, link: cell.Real != k,
			uneven: recent.family == t.families && recent.size != cell.Size,
		}
		if found != recent.trait {
			t.flush(recent)
			recent.trait = found
		}
		recent.count += sign * int64(cell.Count)
		recent.family = t.families
		t.Types[cell.Type].End = max(t.Types[cell.Type].End, k+1)
	}
}

func (t *tally) flush(recent *recentTrait) {
	if count := t.census[recent.trait] + recent.count; count == 0 {
		delete(t.census, recent.trait)
	} else {
		t.census[recent.trait] = count
	}
	recent.count = 0
}

// finish fills in Types, of which only End has been set.
func (t *tally) finish(counted []graph.Type) {
	for i := range t.recent {
		t.flush(&t.recent[i])
	}
	for found, count := range t.census {
		t.Types[found.typ].add(found, count)
		if found.parentType >= 0 {
			above := &t.Types[found.parentType]
			above.children = append(above.children, found.typ)
		}
	}
	for i := range t.Types {
		info := &t.Types[i]
		info.Sizes, info.Units, info.children = distinct(info.Sizes), distinct(info.Units), distinct(info.children)
		info.Column = -1
		if !info.Leaves && !info.Inner {
			info.End = Top
		} else if t.Columns < maxColumns || slices.Contains(counted, graph.Type(i)) {
			info.Column = t.Columns
			t.Columns++
		}
	}
}

func (t *TypeInfo) add(found trait, count int64) {
	t.Uneven = t.Uneven || found.uneven
	t.InNodes, t.OutNodes = t.InNodes || found.inNode, t.OutNodes || !found.inNode
	if found.link {
		return
	}
	t.Total += found.size * count
	t.Leaves, t.Inner = t.Leaves || found.leaf, t.Inner || !found.leaf
	t.Units = append(t.Units, found.unit)
	if found.size > 0 {
		t.Sizes = append(t.Sizes, found.size)
	}
}

// distinct sorts the list and drops its repeats.
func distinct[T cmp.Ordered](list []T) []T {
	slices.Sort(list)
	return slices.Compact(list)
}

// CountsAll reports whether every type that is present has running totals.
func (l *Layout) CountsAll() bool { return l.Columns < maxColumns }

// MayContain reports whether a vertex of type inner can lie, at any depth, below one of type outer.
func (l *Layout) MayContain(outer, inner graph.Type) bool {
	seen := map[graph.Type]bool{}
	for queue := []graph.Type{outer}; len(queue) > 0; queue = queue[1:] {
		for _, t := range l.Types[queue[0]].children {
			if t == inner {
				return true
			}
			if !seen[t] {
				seen[t] = true
				queue = append(queue, t)
			}
		}
	}
	return false
}

// OnlyParentType returns the type of all parents of a type's vertices, or -1 if they have several.
func (l *Layout) OnlyParentType(child graph.Type) graph.Type {
	only := graph.Type(-1)
	for t := range l.Types {
		if _, found := slices.BinarySearch(l.Types[t].children, child); found && only >= 0 {
			return -1
		} else if found {
			only = graph.Type(t)
		}
	}
	return only
}

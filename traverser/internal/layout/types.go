package layout

import (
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
	End    ID       // one more than its last cell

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

func (l *Layout) describeTypes(counted []graph.Type) {
	l.Types = make([]TypeInfo, len(l.Graph.Types()))
	type sibling struct {
		parent ID
		size   int64
	}
	last := make([]sibling, len(l.Types))
	for c := Root; int(c) < len(l.Cells); c++ {
		cell := &l.Cells[c]
		t := &l.Types[cell.Type]
		t.Uneven = t.Uneven || t.End != Top && last[cell.Type].parent == cell.Parent && last[cell.Type].size != cell.Size
		last[cell.Type], t.End = sibling{cell.Parent, cell.Size}, c+1
		t.InNodes, t.OutNodes = t.InNodes || cell.Flags&InNode != 0, t.OutNodes || cell.Flags&InNode == 0
		if c != Root {
			above := &l.Types[l.Cells[cell.Parent].Type]
			above.children = appendNew(above.children, cell.Type)
		}
		if cell.Real != c {
			continue
		}
		t.Total += cell.Size * int64(cell.Count)
		t.Leaves, t.Inner = t.Leaves || cell.Leaf(), t.Inner || !cell.Leaf()
		t.Units = appendNew(t.Units, l.Graph.Unit(cell.First))
		if cell.Size > 0 {
			t.Sizes = appendNew(t.Sizes, cell.Size)
		}
	}
	for i := range l.Types {
		t := &l.Types[i]
		slices.Sort(t.Sizes)
		slices.Sort(t.Units)
		slices.Sort(t.children)
		t.Sizes, t.Units, t.children = slices.Compact(t.Sizes), slices.Compact(t.Units), slices.Compact(t.children)
		t.Column = -1
		if t.End != Top && (l.Columns < maxColumns || slices.Contains(counted, graph.Type(i))) {
			t.Column = l.Columns
			l.Columns++
		}
	}
}

// CountsAll reports whether every type that is present has running totals.
func (l *Layout) CountsAll() bool { return l.Columns < maxColumns }

// appendNew appends v unless it is among the last few items. That drops nearly all repeats.
func appendNew[T comparable](list []T, v T) []T {
	if slices.Contains(list[max(0, len(list)-8):], v) {
		return list
	}
	return append(list, v)
}

// MayContain reports whether a vertex of type inner can lie, at any depth, below one of type outer.
func (l *Layout) MayContain(outer, inner graph.Type) bool {
	seen := map[graph.Type]bool{}
	for queue := []graph.Type{outer}; len(queue) > 0; queue = queue[1:] {
		for _, t := range l.Types[queue[0]].children {
			if t == inner {
				return true
			}
			if !seen[t] {
				seen[t], queue = true, append(queue, t)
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

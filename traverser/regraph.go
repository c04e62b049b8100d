package traverser

import (
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// SetGraph grows or shrinks the machine under its jobs. The new graph must come from an Edit of
// the present one. Jobs lose what the root no longer reaches, and one left with nothing ends.
func (t *Traverser) SetGraph(g *graph.Graph) error {
	_, _, err := t.regraph(g)
	return err
}

func (t *Traverser) regraph(g *graph.Graph) (changed []planning.Change, renewed bool, err error) {
	if g == nil {
		return nil, false, errors.New("there is no graph")
	}
	s := g.Subsystem(t.options.Subsystem)
	if s == nil || s.Root() == graph.None {
		return nil, false, fmt.Errorf("the graph has no root in subsystem %q", t.options.Subsystem)
	}
	counted := countedTypes(g, t.options.Filters)
	if t.layout == nil {
		return t.layOut(layout.New(g, s, counted), 0), true, nil
	}
	known := t.Graph().Len()
	if g.Len() < known {
		return nil, false, errors.New("the new graph is not an edit of the present one")
	}
	if edited, change, ok := t.layout.Edit(g, s, counted); ok {
		return t.followEdit(edited, change, known), t.renewAllocations(), nil
	}
	return t.layOut(layout.New(g, s, counted), known), true, nil
}

// layOut moves to a layout whose cells have nothing to do with the present ones. The vertices from known on are new.
func (t *Traverser) layOut(l *layout.Layout, known int) []planning.Change {
	earlier, jobs := t.ledger, t.jobs
	t.ledger, t.order = ledger.New(l), t.order.movedTo(l)
	if earlier != nil {
		t.ledger.Succeed(earlier)
	}
	t.use(l, known)
	for v := range t.down {
		t.SetDown(v, true)
	}
	t.jobs, t.waiting, t.edits = make(map[int64]*job, len(jobs)), nil, 0
	return t.rebook(jobs)
}

// followEdit moves to a layout in which the cells that stay keep their numbers. Only the jobs that
// hold some of the others, or something above those, are booked again.
func (t *Traverser) followEdit(l *layout.Layout, change layout.Change, known int) []planning.Change {
	hit := map[int64]*job{}
	for _, c := range slices.Concat(change.Gone, change.Reshaped) {
		for booking := range t.ledger.Holds(c) {
			hit[booking.ID] = t.jobs[booking.ID]
		}
	}
	for _, j := range hit {
		t.unbook(j)
	}
	t.ledger.Follow(l, change)
	t.order.follow(l, change)
	t.use(l, known)
	for v := range t.down {
		if !l.Graph.Has(v) {
			delete(t.down, v)
		}
	}
	t.edits++
	return t.rebook(hit)
}

// use sets all that follows from a layout, the ledger and the order of children aside.
func (t *Traverser) use(l *layout.Layout, known int) {
	t.layout = l
	t.filters = newFilters(l, t.options.Filters)
	t.machine = t.describe()
	t.idle, t.vacant, t.cache = nil, nil, cache{}
	t.search = newSearch(t)
	for v := graph.Vertex(known); int(v) < l.Graph.Len(); v++ {
		if l.Graph.Down(v) {
			t.SetDown(v, true)
		}
	}
}

// renewAllocations puts all jobs on the present layout after every few edits, and reports so.
// Until then each keeps the layout of its day in memory.
func (t *Traverser) renewAllocations() bool {
	const mostLayouts = 8
	if t.edits < mostLayouts {
		return false
	}
	t.edits = 0
	for id, j := range t.jobs {
		t.jobs[id] = &job{id, t.onPresentLayout(j.allocation), j.booking}
	}
	for i, j := range t.waiting {
		t.waiting[i] = t.jobs[j.id]
	}
	return true
}

// onPresentLayout is for the allocation of a live job, whose cells no edit has changed.
func (t *Traverser) onPresentLayout(a *Allocation) *Allocation {
	if a.layout == t.layout {
		return a
	}
	renewed := *a
	renewed.layout = t.layout
	return &renewed
}

func (t *Traverser) describe() *plan.Machine {
	l := t.layout
	m := &plan.Machine{Layout: l, Selector: t.options.Alternatives, NodeExclusive: t.traits.NodeExclusive,
		MaxVariants: t.options.Variants, FilterTypes: t.filters.named}
	for c := range l.Upper {
		if l.Cells[c].Flags&layout.Node != 0 {
			m.NodeHeight = max(m.NodeHeight, l.Shape(c).Height)
		}
	}
	return m
}

// rebook books jobs of an earlier layout, with what they have left.
func (t *Traverser) rebook(jobs map[int64]*job) (changed []planning.Change) {
	for _, id := range slices.Sorted(maps.Keys(jobs)) {
		a := jobs[id].allocation
		var rest *Allocation
		if t.untouched(a) {
			rest = t.replaced(a, a.placement())
		} else {
			var lost bool
			rest, lost = t.without(a, nil)
			changed = append(changed, planning.Change{Job: id, Lost: lost})
		}
		if rest != nil {
			t.book(jobs[id].with(rest))
		}
	}
	return changed
}

// untouched reports whether the present layout has all of a, and nothing more in what a holds whole.
func (t *Traverser) untouched(a *Allocation) bool {
	for i := range a.entries {
		e := &a.entries[i]
		cell := &a.layout.Cells[e.link]
		for left := e.mask; left != 0; left &= left - 1 {
			if c, _ := t.layout.CellOf(cell.First + graph.Vertex(bits.TrailingZeros64(left))); c == layout.Top {
				return false
			}
		}
		if e.whole && !sameBelow(a.Subsystem(), t.layout.Subsystem, cell.First) {
			return false
		}
	}
	return true
}

func sameBelow(before, after *graph.Subsystem, v graph.Vertex) bool {
	children := before.Children(v)
	return slices.Equal(children, after.Children(v)) &&
		!slices.ContainsFunc(children, func(child graph.Vertex) bool { return !sameBelow(before, after, child) })
}

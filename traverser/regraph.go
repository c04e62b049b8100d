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
	_, err := t.regraph(g)
	return err
}

func (t *Traverser) regraph(g *graph.Graph) ([]planning.Change, error) {
	if g == nil {
		return nil, errors.New("there is no graph")
	}
	s := g.Subsystem(t.options.Subsystem)
	if s == nil || s.Root() == graph.None {
		return nil, fmt.Errorf("the graph has no root in subsystem %q", t.options.Subsystem)
	}
	old, known, now := t.layout, 0, int64(0)
	if old != nil {
		known, now = old.Graph.Len(), t.Now()
	}
	if g.Len() < known {
		return nil, errors.New("the new graph is not an edit of the present one")
	}
	t.layout = layout.New(g, s, countedTypes(g, t.options.Filters))
	t.filters = newFilters(t.layout, t.options.Filters)
	t.machine = t.describe()
	earlier := t.ledger
	t.ledger, t.idle, t.vacant = ledger.New(t.layout), nil, nil
	if earlier != nil {
		t.ledger.Succeed(earlier)
	}
	t.ledger.SetNow(now)
	t.order = t.order.movedTo(t.layout)
	t.cache = cache{}
	t.search = newSearch(t)
	for v := graph.Vertex(known); int(v) < g.Len(); v++ {
		if g.Down(v) {
			t.down[v] = true
		}
	}
	for v := range t.down {
		t.SetDown(v, true)
	}
	return t.rebookJobs(), nil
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

// rebookJobs moves the jobs to a new layout and ledger.
func (t *Traverser) rebookJobs() (changed []planning.Change) {
	jobs := t.jobs
	t.jobs, t.waiting = make(map[int64]*job, len(jobs)), nil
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

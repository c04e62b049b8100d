package traverser

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// Release frees exactly the given vertices of a job, which must hold them all.
// A job that is left with nothing ends.
func (t *Traverser) Release(id int64, vertices []graph.Vertex) error {
	j := t.jobs[id]
	if j == nil {
		return fmt.Errorf("%w: %d", ErrNoJob, id)
	}
	dropped := make(map[graph.Vertex]bool, len(vertices))
	for _, v := range vertices {
		dropped[v] = false
	}
	for p := range j.allocation.Picks() {
		for v := p.Vertex; p.Exclusive && v < p.Vertex+graph.Vertex(p.Count); v++ {
			if _, listed := dropped[v]; listed {
				dropped[v] = true
			}
		}
	}
	for _, v := range vertices {
		if !dropped[v] && t.Graph().Has(v) {
			return fmt.Errorf("job %d does not hold %q", id, cmp.Or(t.layout.Subsystem.Path(v), t.Graph().Name(v)))
		} else if !dropped[v] {
			return fmt.Errorf("there is no vertex %d", v)
		}
	}
	t.unbook(j)
	if rest, _ := t.without(j.allocation, dropped); rest != nil {
		t.book(j.with(rest))
	}
	return nil
}

// releaseRanks works on the job's entries, so it never looks inside a node that is held whole.
func (t *Traverser) releaseRanks(id int64, ranks idset.Set) error {
	j := t.jobs[id]
	if j == nil {
		return fmt.Errorf("%w: %d", ErrNoJob, id)
	}
	opened := j.allocation.openedToNodes()
	kept, freed, found := opened.splitAtRanks(ranks)
	for rank := range ranks.All() {
		if !found[rank] {
			return fmt.Errorf("job %d holds nothing at rank %d", id, rank)
		}
	}
	if opened != j.allocation {
		t.unbook(j)
		j = j.with(opened)
		t.book(j)
	}
	rest, part := *opened, *opened
	rest.entries, rest.trimmed = kept, true
	part.entries = freed
	t.unbook(j.with(&part))
	if len(kept) > 0 {
		t.list(j.with(&rest))
	}
	return nil
}

// openedToNodes returns a with no entry above nodes that stands for all below it.
func (a *Allocation) openedToNodes() *Allocation {
	closed := func(e allocated) bool { return e.whole && a.layout.Cells[e.link].Flags&layout.AboveNodes != 0 }
	if !slices.ContainsFunc(a.entries, closed) {
		return a
	}
	opened := *a
	opened.entries = nil
	var add func(e allocated)
	add = func(e allocated) {
		if closed(e) {
			for _, k := range a.layout.InEdgeOrder(nil, e.link) {
				cell := &a.layout.Cells[k]
				add(allocated{mask: cell.Mask(), link: k, depth: e.depth + 1, exclusive: true, whole: !cell.Leaf()})
			}
			e.whole = false
		}
		opened.entries = append(opened.entries, e)
	}
	for _, e := range a.entries {
		add(e)
	}
	return &opened
}

// splitAtRanks divides the entries into those at and below the vertices with some ranks, and the others.
// found has the ranks at which something is held.
func (a *Allocation) splitAtRanks(ranks idset.Set) (kept, freed []allocated, found map[int64]bool) {
	kept, found = make([]allocated, 0, len(a.entries)), map[int64]bool{}
	var rank int64
	var rankDepth int16                            // of the vertex with that rank, while the entries lie below it
	for _, e := range slices.Backward(a.entries) { // parents first
		if e.depth <= rankDepth {
			rankDepth = 0
		}
		if own := a.Graph().Rank(a.layout.Cells[e.link].First); rankDepth == 0 && ranks.Has(own) {
			rank, rankDepth = own, e.depth
		}
		if rankDepth == 0 {
			kept = append(kept, e)
		} else if e.exclusive {
			freed = append(freed, e)
			found[rank] = true
		}
	}
	slices.Reverse(kept)
	// A shared vertex stays only while something below it does. Its children come just before it.
	var lastDepth int16
	kept = slices.DeleteFunc(kept, func(e allocated) bool {
		if !e.exclusive && lastDepth <= e.depth {
			return true
		}
		lastDepth = e.depth
		return false
	})
	return kept, freed, found
}

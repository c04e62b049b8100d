package traverser

import (
	"errors"
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// Place returns an allocation of exactly the given vertices and their ancestors, for Commit to check
// and book. Of each pick it reads Vertex, Count (0 means 1), Exclusive, Amount (0 means all) and,
// for a vertex with several parents, Parent. A duration of 0 means no end. Status is not checked.
func (t *Traverser) Place(picks []Pick, start, duration int64) (*Allocation, error) {
	if start < 0 || start >= t.options.Horizon || duration < 0 {
		return nil, fmt.Errorf("the start must be from 0 to before %d, and the duration cannot be negative", t.options.Horizon)
	}
	exact := make([]placed, len(picks))
	for i, p := range picks {
		p.Label = ""
		exact[i].Pick = p
	}
	a, err := t.place(exact)
	if err != nil {
		return nil, err
	}
	if a == nil {
		return nil, errors.New("none of the vertices is exclusive, so the job would hold nothing")
	}
	a.endless = duration == 0
	if a.endless || duration > t.options.Horizon-start {
		duration = t.options.Horizon - start
	}
	a.start, a.end, a.given = start, start+duration, true
	return a, nil
}

// placed is a pick that may stand for all that is below it too.
type placed struct {
	Pick
	whole bool
}

// place returns nil if the picks hold nothing.
func (t *Traverser) place(picks []placed) (*Allocation, error) {
	s := &t.search
	s.clear()
	defer func() { s.picks = s.picks[:0] }() // they are not marked, so they must not be rolled back
	for _, p := range picks {
		for i := range graph.Vertex(max(p.Count, 1)) {
			if err := s.placeVertex(p, p.Vertex+i); err != nil {
				return nil, err
			}
		}
	}
	a := s.emit(nil)
	if a != nil {
		a.rootAmount = s.cells[layout.Root].Size
		for _, p := range picks {
			if p.Vertex == s.cells[layout.Root].First && p.Amount > 0 {
				a.rootAmount = p.Amount
			}
		}
	}
	return a, nil
}

func (s *search) placeVertex(given placed, v graph.Vertex) error {
	c, bit := s.layout.CellOf(v)
	if c == layout.Top {
		if g := s.layout.Graph; g.Has(v) {
			return fmt.Errorf("%q is not below the root of subsystem %q", g.Name(v), s.layout.Subsystem.Name())
		}
		return fmt.Errorf("there is no vertex %d", v)
	}
	cell, p := &s.cells[c], pick{mask: bit, link: c, exclusive: given.Exclusive, whole: given.whole}
	if given.Label != "" {
		p.want = &plan.Want{Label: given.Label}
	}
	if given.Amount < 0 || given.Amount > cell.Size {
		return fmt.Errorf("cannot take %d of %q, whose size is %d", given.Amount, s.layout.Graph.Name(v), cell.Size)
	}
	if given.Amount < cell.Size && cell.Leaf() {
		p.part = given.Amount
	}
	if cell.Flags&layout.Joined != 0 {
		if link := linkBetween(s.layout, given.Parent, v); link != layout.Top {
			s.reach(link)
		}
		s.reach(c)
		p.link = s.linkTo(c)
	}
	if n := len(s.picks) - 1; n >= 0 && p == (pick{mask: bit, link: s.picks[n].link, exclusive: s.picks[n].exclusive}) &&
		s.picks[n].part == 0 && s.picks[n].want == nil {
		s.picks[n].mask |= bit
	} else {
		s.picks = append(s.picks, p)
	}
	return nil
}

// linkBetween returns the cell of child under parent, or Top.
func linkBetween(l *layout.Layout, parent, child graph.Vertex) layout.ID {
	c, _ := l.CellOf(child)
	if c == layout.Top {
		return layout.Top
	}
	for _, link := range append([]layout.ID{c}, l.Links[c]...) {
		if l.Cells[l.Cells[link].Parent].First == parent {
			return link
		}
	}
	return layout.Top
}

// without returns a on the present layout, less the vertices that are gone or dropped.
// It returns nil if nothing is left.
func (t *Traverser) without(a *Allocation, dropped map[graph.Vertex]bool) (rest *Allocation, lost bool) {
	var kept []placed
	needed := map[graph.Vertex]bool{} // the parents of what is kept; children come first
	for p := range a.Picks() {
		first, count := p.Vertex, p.Count
		for p.Count = 1; p.Vertex < first+graph.Vertex(count); p.Vertex++ {
			one := p
			c, _ := t.layout.CellOf(p.Vertex)
			one.Exclusive = p.Exclusive && !dropped[p.Vertex]
			lost = lost || c == layout.Top || dropped[p.Vertex]
			if c != layout.Top && (one.Exclusive || needed[p.Vertex]) {
				kept, needed[p.Parent] = append(kept, placed{Pick: one}), true
			}
		}
	}
	slices.Reverse(kept)
	rest = t.replaced(a, kept)
	if rest != nil {
		rest.trimmed = rest.trimmed || lost
	}
	return rest, lost
}

// replaced returns a with other vertices, or nil if those hold nothing.
func (t *Traverser) replaced(a *Allocation, picks []placed) *Allocation {
	rest, _ := t.place(picks) // they all exist, with the amounts that they had
	if rest == nil {
		return nil
	}
	same := *a
	same.layout, same.entries, same.labels = rest.layout, rest.entries, rest.labels
	return &same
}

// placement returns what place makes the allocation from.
func (a *Allocation) placement() []placed {
	picks := make([]placed, 0, len(a.entries))
	for i := range a.entries {
		a.yieldEntry(&a.entries[i], func(p Pick) bool {
			picks = append(picks, placed{p, a.entries[i].whole})
			return true
		})
	}
	return picks
}

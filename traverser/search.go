package traverser

import (
	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// search is the scratch space of a match. It is reused, so that a match allocates little.
//
// Whether a vertex fits never depends on which of its descendants would be chosen. So the search
// first only counts, and chooses (the take argument) only below the vertices that have won.
type search struct {
	t      *Traverser
	layout *layout.Layout
	cells  []layout.Cell

	// What is being tried.
	ledger  *ledger.Ledger
	variant *variant
	window  ledger.Window
	atNow   bool
	prefer  preference
	fence   fence
	// If shortlist is not 0, a chooser sees only so many times what is needed. unsettled says that that was too few.
	shortlist int64
	unsettled bool
	serial    uint64 // moves on with every match

	selection
	view       view
	frames     []*frame
	depth      int
	credits    []int64
	ids        []layout.ID
	members    []member                // of the slots on offer
	firstLinks map[layout.ID]layout.ID // for a vertex with several parents: the link that reached it first
	found      int64                   // counts candidates, where the order of the walk breaks ties
	descents   []descent
	emitter    emitter

	// soonest is the first time at which something that stood in the way may be free.
	soonest           int64
	offerBudget       solve.Budget // for the offers of hosts, on which a search falls back
	refilled          bool
	budget            solve.Budget
	gaveUp            bool  // some failure was for lack of steps
	unproved          bool  // some mix may not be the best
	visited, fruitful int64 // cells, since the traverser was made
	steps             int64 // all other work since then, as so many visits
	sweep             sweep
}

func newSearch(t *Traverser) search {
	l := t.layout
	s := search{t: t, layout: l, cells: l.Cells, firstLinks: map[layout.ID]layout.ID{}, visited: t.search.visited, fruitful: t.search.fruitful, steps: t.search.steps}
	s.budget.Left, s.offerBudget.Left = t.options.Steps, t.options.Steps
	s.view.t = t
	return s
}

// begin starts a match, or with idle, a test on the machine with everything up and free.
func (s *search) begin(idle bool) {
	s.ledger = s.t.ledger
	if idle {
		s.ledger = s.t.idleLedger()
	}
	s.serial++
	s.steps += s.spent()
	s.prefer = preference{}
	s.gaveUp, s.unproved, s.refilled = false, false, false
	s.budget.Left, s.offerBudget.Left = s.t.options.Steps, s.t.options.Steps
}

// interruption is a match that is under way, while another is made.
type interruption struct {
	ledger              *ledger.Ledger
	prefer              preference
	budget, offerBudget solve.Budget
	gaveUp              bool
}

func (s *search) interrupt() interruption {
	return interruption{s.ledger, s.prefer, s.budget, s.offerBudget, s.gaveUp}
}

func (s *search) resume(i interruption) {
	s.begin(false)
	s.ledger, s.prefer, s.budget, s.offerBudget, s.gaveUp = i.ledger, i.prefer, i.budget, i.offerBudget, i.gaveUp
	s.steps -= s.spent() // it was counted at the interruption
}

// stepsPerVisit is how many steps of the exact search take as long as one visit of the walk.
const stepsPerVisit = 16

// spent returns the work of the exact search since the match began, in steps as long as a visit.
func (s *search) spent() int64 {
	return (2*s.t.options.Steps - max(s.budget.Left, 0) - max(s.offerBudget.Left, 0)) / stepsPerVisit
}

// refill renews the budget, once a match, so that a count which a search of a range has found to
// fit can still be picked.
func (s *search) refill() {
	if !s.refilled {
		s.steps += s.spent()
		s.refilled, s.budget.Left, s.offerBudget.Left = true, s.t.options.Steps, s.t.options.Steps
	}
}

// aim sets the window of the attempts that follow.
func (s *search) aim(start, duration int64) {
	s.window = ledger.Window{Start: start, End: min(start+duration, s.t.options.Horizon)}
	// The summaries of what runs now cannot leave out a job that is taken to be gone.
	_, runningGone := s.ledger.Assuming()
	s.atNow = start <= s.ledger.Now() && !runningGone
	s.soonest = ledger.Never
}

// clear forgets the last attempt.
func (s *search) clear() {
	s.rollback(checkpoint{})
	s.members, s.found = s.members[:0], 0
	if s.marks == nil {
		s.marks = make([]mark, len(s.cells))
	}
	if len(s.firstLinks) > 0 {
		clear(s.firstLinks)
	}
}

// run tries one variant as it stands. With take, it leaves the selection in s.
func (s *search) run(v *variant, take bool) bool {
	s.t.compile(v)
	s.clear()
	s.variant = v
	return v.Refusal == nil && s.hasRoom(layout.Top, v.Top.Needs) && s.satisfy(layout.Top, v.Top, take)
}

// satisfy reports whether all of l is free below the real cell scope. With take it also picks it.
// After a failure the caller rolls back, or starts afresh.
func (s *search) satisfy(scope layout.ID, l *plan.List, take bool) bool {
	if l.Contended {
		return s.together(scope, l, take)
	}
	if len(l.Resources) > 0 && !s.resources(scope, l, take) {
		return false
	}
	for _, w := range l.Slots {
		if w.Simple() && !s.simpleSlots(scope, w, take) || !w.Simple() && !s.alternatives(scope, w, take) {
			return false
		}
	}
	return true
}

// hasRoom is a quick test that the needs may be free below the real cell c.
func (s *search) hasRoom(c layout.ID, needs []ledger.Need) bool {
	cell := &s.cells[c]
	if cell.Leaf() {
		return len(needs) == 0
	}
	var used []int64
	if s.atNow {
		used = s.ledger.Used(c)
	}
	return plan.Covers(s.layout.Shapes[cell.Shape].Below, used, needs)
}

// open reports whether the job may use the inner vertex or node of the real cell c in any way.
func (s *search) open(c layout.ID) bool {
	if s.excluded(c) || s.ledger.Down(c) != 0 || s.marks[c].held {
		return false
	}
	if busy, until := s.ledger.Busy(c, s.window); busy != 0 {
		s.soonest = min(s.soonest, until)
		return false
	}
	return !s.variant.plan.Whole[s.cells[c].Type] || s.untouched(c)
}

func (s *search) excluded(c layout.ID) bool {
	set := s.variant.plan.excluded
	return set != nil && set[c/64]>>(c%64)&1 != 0 || s.fence.up && s.fence.bits[c/64]>>(c%64)&1 != 0
}

// untouched reports whether no other job holds anything below c.
func (s *search) untouched(c layout.ID) bool {
	touched, until := s.ledger.Touched(c, s.window)
	if touched {
		s.soonest = min(s.soonest, until)
	}
	return !touched
}

// reach reports whether link is the first by which its vertex has been reached.
func (s *search) reach(link layout.ID) bool {
	cell := &s.cells[link]
	if cell.Flags&layout.Joined == 0 {
		return true
	}
	first, ok := s.firstLinks[cell.Real]
	if !ok {
		s.firstLinks[cell.Real] = link
	}
	return !ok || first == link
}

// linkTo returns the link by which the real cell c has been reached.
func (s *search) linkTo(c layout.ID) layout.ID {
	if s.cells[c].Flags&layout.Joined != 0 {
		if link, ok := s.firstLinks[c]; ok {
			return link
		}
	}
	return c
}

// available reports whether the open cell c can answer w, what w asks for below aside.
func (s *search) available(c layout.ID, w *plan.Want) bool {
	if s.cells[c].Size == 0 || s.marks[c].taken != 0 {
		return false
	}
	if !w.Exclusive {
		return true
	}
	return s.marks[c].inside == 0 && s.untouched(c) && !(s.atNow && s.ledger.Firm(c) != 0)
}

// fits reports whether what w asks for below the real cell c is free.
func (s *search) fits(c layout.ID, w *plan.Want) bool {
	if w.With == nil {
		return true
	}
	if !s.alike(c) {
		return s.hasRoom(c, w.With.Needs) && s.satisfy(c, w.With, false)
	}
	learnt := s.learntOf(w)
	if learnt.idle == nil {
		learnt.idle = make([]int8, len(s.layout.Shapes))
		s.t.cache.bytes += len(learnt.idle)
	}
	known := &learnt.idle[s.cells[c].Shape]
	if *known == 0 {
		if s.hasRoom(c, w.With.Needs) && s.satisfy(c, w.With, false) {
			*known = 1
		} else if !s.gaveUp {
			*known = -1
		}
	}
	return *known > 0
}

// alike reports whether c is now just like every other idle cell of its shape.
func (s *search) alike(c layout.ID) bool {
	return s.ledger.Pristine(c) && s.marks[c].inside == 0 && !s.variant.OrderMatters &&
		(s.variant.plan.excluded == nil && !s.fence.up || s.cells[c].Flags&layout.AboveNodes == 0)
}

// freeLeaves returns the vertices of the leaf cell c that are up, and either wholly free or in part held.
func (s *search) freeLeaves(c layout.ID, w *plan.Want) (free, partly uint64) {
	cell, m := &s.cells[c], &s.marks[c]
	if cell.Size == 0 {
		return 0, 0
	}
	busy, until := s.ledger.Busy(c, s.window)
	if busy != 0 {
		s.soonest = min(s.soonest, until)
	}
	usable := cell.Mask() &^ s.ledger.Down(c) &^ m.taken
	if w.Exclusive && s.atNow {
		usable &^= s.ledger.Firm(c)
	}
	if w.Split && cell.Size > 1 {
		partly = usable & (busy | m.split)
	}
	return usable &^ (busy | m.split), partly
}

// leftOf returns how much of one pool neither other jobs nor this one have.
func (s *search) leftOf(c layout.ID, bit uint64) int64 {
	return s.ledger.Left(c, bit, s.window) - s.parts[pool{c, bit}]
}

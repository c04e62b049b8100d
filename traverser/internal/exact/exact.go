// Package exact meets requests that compete for the same vertices, when the walk alone cannot.
//
// It restates a list of wants as a model: vertices supply resource classes, and productions make slots
// from those. A survey groups the free vertices into kinds, each with the options that it can supply.
// Package solve then finds how many of each kind take each option, and the result names the vertices.
package exact

import (
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// Walk is the machine as the job at hand may use it, in the window that is being tried.
type Walk interface {
	// Descend starts on the children of a cell, those first that the policy prefers for a want.
	// Next returns them one by one, and then Top. Ascend goes back to the children before.
	Descend(c layout.ID, w *plan.Want)
	Next() layout.ID
	Ascend()
	// Reach reports whether link is the first by which its vertex has been reached, and LinkTo returns that one.
	Reach(link layout.ID) bool
	LinkTo(c layout.ID) layout.ID

	Open(c layout.ID) bool                    // the job may use the inner vertex in some way
	Available(c layout.ID, w *plan.Want) bool // the vertex itself can answer the want
	Fits(c layout.ID, w *plan.Want) bool      // what the want asks for below it is free
	FreeLeaves(c layout.ID, w *plan.Want) (free, partly uint64)
	LeftOf(c layout.ID, bit uint64) int64 // of a pool that is partly free
	Score(link layout.ID, bit uint8) int64
	// NodeStamp reports whether c is a node of which all of the above stays true while its stamp does.
	NodeStamp(c layout.ID) (stamp uint64, stable bool)

	// GiveUp notes a failure that was for lack of steps, and GaveUp reports one.
	GiveUp()
	GaveUp() bool
}

// Search belongs to one walk, and keeps what it has worked out for as long as it lives.
type Search struct {
	Bytes int // about how much it keeps

	layout    *layout.Layout
	cells     []layout.Cell
	walk      Walk
	earlyStop bool
	models    map[modelKey]*model
	stores    stores

	// Of the call at hand.
	full                bool
	budget, offerBudget *solve.Budget
}

// New returns a search of a layout. With earlyStop, a host offers only as much as the job could use.
func New(l *layout.Layout, walk Walk, earlyStop bool) *Search {
	return &Search{layout: l, cells: l.Cells, walk: walk, earlyStop: earlyStop, models: map[modelKey]*model{}}
}

// Under sets the rules and the budgets of the calls that follow. The offers of hosts have their own,
// as a search falls back on them when the other has run out.
func (s *Search) Under(full bool, budget, offerBudget *solve.Budget) *Search {
	s.full, s.budget, s.offerBudget = full, budget, offerBudget
	return s
}

// result is how a list can be met below a scope. It is valid until its Close.
type result struct {
	Status solve.Status
	Mixes  [][]int64 // by want of the list: how many slots of each pattern; nil if no way was found

	s      *Search
	mark   storesMark
	model  *model
	stock  stock
	values []int64
}

// Solve finds the least costly way to meet a list below a scope. For a list of one slot, enough is
// the weight needed; otherwise it is 0.
func (s *Search) Solve(scope layout.ID, l *plan.List, enough int64) result {
	r := result{Status: solve.Exhausted, s: s, mark: s.stores.mark(), model: s.modelOf(l, false)}
	if r.model.classes != nil {
		r.stock = s.surveyScope(r.model, scope)
		found := s.solveScope(r.model, l, r.stock, enough)
		r.Status, r.Mixes, r.values = found.status, found.mixes, found.values
	}
	return r
}

// Close gives the result's memory back. Results are closed in reverse order.
func (r *result) Close() { r.s.stores.release(r.mark) }

// Items returns the vertices and slots that the mixes stand for.
func (r *result) Items() (items []Item, ok bool) {
	made, ok := r.s.produce(r.model, r.s.blockOf(r.model, r.stock), r.values)
	for i, classes := range r.model.demands {
		for n, g := range classes {
			count := int(r.Mixes[i][n])
			if !ok || len(made[g]) < count {
				return nil, false
			}
			items = append(items, made[g][:count]...)
		}
	}
	return items, true
}

// Offer yields the set of w's slots that weighs most on one host, and of such sets the least costly,
// each with the index of its pattern. It reports whether that set is proved the best.
func (s *Search) Offer(host layout.ID, w *plan.Want, yield func(index int, slot *Item)) (proved bool) {
	defer s.stores.release(s.stores.mark())
	m := s.modelOf(w.Only(), true)
	if m.classes == nil {
		return true // too many classes; the search of the whole scope takes over
	}
	st := s.surveyScope(m, host)
	found := s.solveOnce(m, &st, nil, 0, func() solution { return s.heaviestMix(m, w, st) })
	if found.values == nil {
		s.walk.GiveUp()
		return true
	}
	if slices.ContainsFunc(found.mixes[0], isPositive) {
		made, ok := s.produce(m, s.blockOf(m, st), found.values)
		for n, g := range m.demands[0] {
			for i := 0; ok && i < len(made[g]); i++ {
				yield(n, &made[g][i])
			}
		}
	}
	return found.status != solve.Exhausted && !m.partial
}

// optionSteps is the budget for finding again an option that is known to be possible.
const optionSteps = 200_000_000

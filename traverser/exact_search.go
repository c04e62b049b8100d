package traverser

import (
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// walker is the machine as the job at hand may use it, in the window that is being tried.
type walker interface {
	// Descend starts on the children of a cell, those first that the policy prefers for a want.
	// Next returns them one by one, and then Top. Ascend goes back to the children before.
	Descend(c layout.ID, w *want)
	Next() layout.ID
	Ascend()
	// Reach reports whether link is the first by which its vertex has been reached, and LinkTo returns that one.
	Reach(link layout.ID) bool
	LinkTo(c layout.ID) layout.ID

	Open(c layout.ID) bool               // the job may use the inner vertex in some way
	Available(c layout.ID, w *want) bool // the vertex itself can answer the want
	Fits(c layout.ID, w *want) bool      // what the want asks for below it is free
	FreeLeaves(c layout.ID, w *want) (free, partly uint64)
	LeftOf(c layout.ID, bit uint64) int64 // of a pool that is partly free
	Score(link layout.ID, bit uint8) int64
	// NodeStamp reports whether c is a node of which all of the above stays true while its stamp does.
	NodeStamp(c layout.ID) (stamp uint64, stable bool)

	// GiveUp notes a failure that was for lack of steps, and GaveUp reports one.
	GiveUp()
	GaveUp() bool
}

// exactSearch belongs to one walk, and keeps what it has worked out for as long as it lives.
type exactSearch struct {
	bytes int // about how much it keeps

	layout    *layout.Layout
	cells     []layout.Cell
	walk      walker
	earlyStop bool
	menus     map[menuKey]*menu
	stores    stores

	// Of the call at hand.
	full                bool
	budget, offerBudget *solve.Budget
}

// newExactSearch returns a search of a layout. With earlyStop, a host offers only as much as the job could use.
func newExactSearch(l *layout.Layout, walk walker, earlyStop bool) *exactSearch {
	return &exactSearch{layout: l, cells: l.Cells, walk: walk, earlyStop: earlyStop, menus: map[menuKey]*menu{}}
}

// under sets the rules and the budgets of the calls that follow. The offers of hosts have their own,
// as a search falls back on them when the other has run out.
func (s *exactSearch) under(full bool, budget, offerBudget *solve.Budget) *exactSearch {
	s.full, s.budget, s.offerBudget = full, budget, offerBudget
	return s
}

// result is how a list can be met below a scope. It is valid until its Close.
type result struct {
	status solve.Status
	mixes  [][]int64 // by want of the list: how many slots of each pattern; nil if no way was found

	s      *exactSearch
	mark   storesMark
	menu   *menu
	stock  stock
	values []int64
}

// solve finds the least costly way to meet a list below a scope. For a list of one slot, enough is
// the weight needed; otherwise it is 0.
func (s *exactSearch) solve(scope layout.ID, l *list, enough int64) result {
	r := result{status: solve.Exhausted, s: s, mark: s.stores.mark(), menu: s.menuOf(l, false)}
	if r.menu.goods != nil {
		r.stock = s.surveyScope(r.menu, scope)
		found := s.solveScope(r.menu, l, r.stock, enough)
		r.status, r.mixes, r.values = found.status, found.mixes, found.values
	}
	return r
}

// close gives the result's memory back. Results are closed in reverse order.
func (r *result) close() { r.s.stores.release(r.mark) }

// items returns the vertices and slots that the mixes stand for.
func (r *result) items() (items []item, ok bool) {
	made, ok := r.s.produce(r.menu, r.s.depotOf(r.menu, r.stock), r.values)
	for i, goods := range r.menu.demands {
		for n, g := range goods {
			count := int(r.mixes[i][n])
			if !ok || len(made[g]) < count {
				return nil, false
			}
			items = append(items, made[g][:count]...)
		}
	}
	return items, true
}

// offer yields the set of w's slots that weighs most on one host, and of such sets the least costly,
// each with the index of its pattern. It reports whether that set is proved the best.
func (s *exactSearch) offer(host layout.ID, w *want, yield func(index int, slot *item)) (proved bool) {
	defer s.stores.release(s.stores.mark())
	m := s.menuOf(w.only(), true)
	if m.goods == nil {
		return true // too many classes; the search of the whole scope takes over
	}
	st := s.surveyScope(m, host)
	found := s.solveOnce(m, &st, nil, 0, func() solution { return s.heaviestMix(m, w, st) })
	if found.values == nil {
		s.walk.GiveUp()
		return true
	}
	if slices.ContainsFunc(found.mixes[0], isPositive) {
		made, ok := s.produce(m, s.depotOf(m, st), found.values)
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

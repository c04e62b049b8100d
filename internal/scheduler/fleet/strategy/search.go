package strategy

import (
	"cmp"
	"slices"
)

// optimise leaves the round at the best answer that it finds within the budget, and reports whether
// that is the best of all. Of equally good answers it keeps that of first_fit, which honours age and mode.
func (r *round) optimise(budget int) (proved bool) {
	r.firstFit()
	// The score counts demands, so a search would give up one of a high priority for two of a low one.
	if slices.ContainsFunc(r.items, func(it *item) bool { return it.priority != r.items[0].priority }) {
		return false
	}
	best := r.plan()
	r.rewind(0)
	s := newSearch(r, order(largerFirst).units(r.items))
	s.relaxation = newRelaxation(r, s.items)
	if s.relaxation.bound(0, granted).beats(best.score) {
		r.bestFit()
		if r.score.beats(best.score) {
			best = r.plan()
		}
		r.rewind(0)
		r.rankBy(r.policy.Mode)
		s.best, s.limit = best, r.steps+budget
		s.nextUnit(0)
		r.rewind(0)
		best = s.best
	}
	r.follow(best)
	return !s.exhausted && !r.incomplete
}

// searchUnit looks through all ways to assign one unit, and stays at the first that works.
func (r *round) searchUnit(u *unit, t tier) bool {
	s := newSearch(r, []*unit{u})
	mark := len(r.trail)
	s.limit = r.steps + r.retries
	found := s.nextItem(0, t) && !s.exhausted
	if !found {
		r.rewind(mark)
	}
	r.retries = s.limit - r.steps
	return found
}

// search walks the assignments of some units depth first. With a relaxation it is a branch and bound for the
// best score; without, it stops at the first answer that assigns all. Its methods return true to stop,
// and then leave the round as it is.
type search struct {
	*round
	items   []*item // unit by unit
	rest    table   // for each item, the least that it and those after it in its unit need
	twin    []bool  // the item can trade places with the one before it
	uniform bool    // only room tells the workers apart, claims aside

	relaxation *relaxation
	best       plan
	limit      int
	exhausted  bool

	scratch amounts
	alike   map[uint64]int
}

func newSearch(r *round, units []*unit) *search {
	s := &search{round: r, uniform: true, scratch: r.zero(), alike: map[uint64]int{}}
	for _, u := range units {
		s.items = append(s.items, order(largerFirst).sorted(u.items)...)
	}
	s.rest, s.twin = newTable(len(s.items), len(r.names)), make([]bool, len(s.items))
	for i, it := range slices.Backward(s.items) {
		copy(s.rest.row(i), it.least)
		if !s.endsUnit(i) {
			s.rest.row(i).add(s.rest.row(i+1), 1)
		}
		s.twin[i] = i > 0 && len(r.claims.by) == 0 && interchangeable(s.items[i-1], it)
		s.uniform = s.uniform && it.plain()
	}
	return s
}

func (s *search) endsUnit(i int) bool {
	return i+1 == len(s.items) || s.items[i+1].unit != s.items[i].unit
}

func (it *item) plain() bool {
	return it.pin == unpinned && len(it.constraints) == 0 && len(it.preference) == 0
}

func interchangeable(a, b *item) bool {
	alone := len(a.unit.items) == 1 && len(b.unit.items) == 1 && a.unit.nowOrNever == b.unit.nowOrNever
	return (alone || a.unit == b.unit) && a.plain() && b.plain() &&
		slices.EqualFunc(a.variants, b.variants, func(x, y variant) bool { return x.rank == y.rank && slices.Equal(x.need, y.need) })
}

// floor is the least assignment that item i may take. Twins take their assignments in rising order, so that no
// two branches differ only in which twin lies where.
func (s *search) floor(i int) assignment {
	if s.twin[i] {
		return s.assignments[s.items[i-1].index]
	}
	return assignment{}
}

func (a assignment) before(b assignment) bool {
	return cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(a.variant, b.variant), cmp.Compare(a.worker, b.worker)) < 0
}

// nextUnit tries each tier for the unit that begins with item i.
func (s *search) nextUnit(i int) (stop bool) {
	for ; i < len(s.items); i += len(s.items[i].unit.items) {
		if !s.promising(i, granted) {
			return s.exhausted
		}
		for t := s.floor(i).tier; t < passedOver; t++ {
			if s.relaxation.possible[i][t] && s.nextItem(i, t) {
				return true
			}
		}
	}
	if s.relaxation == nil {
		return true
	}
	if s.score.beats(s.best.score) {
		s.best = s.plan()
		s.steps += len(s.items)
	}
	return false
}

// promising reports whether steps are left, and a better answer could follow with item i in tier t or a worse one.
func (s *search) promising(i int, t tier) bool {
	if s.relaxation != nil && !s.relaxation.bound(i, t).beats(s.best.score) {
		return false
	}
	s.exhausted = s.steps > s.limit
	return !s.exhausted
}

// nextItem tries each assignment of a tier for item i.
func (s *search) nextItem(i int, t tier) (stop bool) {
	if !s.promising(i, t) || !s.rest.row(i).within(s.capacity(s.scratch, t)) {
		return s.exhausted
	}
	it, mark, floor := s.items[i], len(s.trail), s.floor(i)
	try := func(at assignment) (stop bool) {
		s.put(it, at)
		if s.endsUnit(i) {
			stop = s.nextUnit(i + 1)
		} else {
			stop = s.nextItem(i+1, t)
		}
		if !stop {
			s.rewind(mark)
		}
		return stop
	}
	for variant := range it.variants {
		for _, c := range s.candidates(it, assignment{tier: t, variant: variant}, floor) {
			if try(assignment{t, variant, c.worker}) {
				return true
			}
		}
		at := assignment{t, variant, len(s.class)}
		if t == granted || at.before(floor) || !it.acceptsNewWorker() {
			continue
		}
		for k, wt := range s.types {
			if s.allowance(k) > 0 && fits(it.variants[variant].need, wt.total, wt.share) {
				s.start(k)
				if try(at) {
					return true
				}
			}
		}
	}
	return false
}

// candidates lists the workers worth trying for a tier and a variant, best first.
func (s *search) candidates(it *item, at, floor assignment) []candidate {
	var list []candidate
	clear(s.alike)
	for _, at.worker = range s.withRoomFor(it, at.variant) {
		// An item that is a unit by itself is never tentative on a registered worker: there it is granted.
		futile := at.tier == tentative && len(it.unit.items) == 1 && s.class[at.worker] == registered
		if s.admits(it, at) && !futile && !at.before(floor) && !s.repeats(at.worker) {
			list = append(list, s.rate(it, at))
		}
	}
	slices.SortFunc(list, candidate.compare)
	s.steps += 2 * len(list)
	return list
}

// withRoomFor returns, in order, the workers whose free amounts may cover a variant.
func (s *search) withRoomFor(it *item, variant int) (workers []int) {
	s.steps++
	s.open.best(query{need: it.variants[variant].need, below: absent, accept: func(w int) bool {
		workers = append(workers, w)
		return false
	}})
	slices.Sort(workers)
	return workers
}

// repeats reports whether the list already has a worker that is as good as w in every way.
func (s *search) repeats(w int) bool {
	if _, claimed := s.claims.by[w]; claimed || !s.uniform {
		return false
	}
	const prime = 1099511628211
	free, share := s.free.row(w), s.share.row(w)
	if !s.anyShares {
		share = nil
	}
	hash := uint64(s.class[w])
	for _, row := range [...]amounts{free, share} {
		for _, amount := range row {
			hash = (hash + uint64(amount)) * prime
		}
	}
	v, seen := s.alike[hash]
	if !seen {
		s.alike[hash] = w
	}
	return seen && s.class[v] == s.class[w] && slices.Equal(s.free.row(v), free) &&
		slices.Equal(s.share.row(v)[:len(share)], share)
}

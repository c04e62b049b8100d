package traverser

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// reserve returns the allocation at the first time after now, from earliest up to latest, that has one, or nil.
// The budget of steps is the one for the whole search.
// It goes on with a sweep that has found too little so far, if there is one.
func (s *search) reserve(p *prepared, duration, earliest, latest int64, counted *sweep) *Allocation {
	if d := s.demandOf(p); d != nil {
		if counted == nil {
			counted = s.startSweep(d, duration, earliest, latest)
		}
		start, ok := counted.next()
		if !ok {
			return nil
		}
		if a := counted.allocate(p, start); a != nil {
			a.tight = counted.total == d.Need
			return a
		}
		earliest = start + 1
	}
	return s.tryOpenings(p, duration, earliest, latest, counted)
}

// tryOpenings is reserve for a job that the nodes' offers do not decide. It tries each time at which a
// hold starts or ends, but for those that the sweep, if there is one, or the last failure rules out.
func (s *search) tryOpenings(p *prepared, duration, earliest, latest int64, counted *sweep) *Allocation {
	needs, monotone := s.leastNeeds(p)
	var untried []int64
	for start := range s.ledger.Openings(duration, needs) {
		s.steps++
		switch {
		case start > latest:
			return s.bisect(p, duration, untried)
		case start < earliest || counted != nil && !counted.enoughAt(start):
			continue
		case s.budget.Left <= s.t.options.Steps/4*3:
			untried = append(untried, start)
			continue
		}
		before, left := s.visited+s.steps, s.budget.Left
		s.aim(start, duration)
		if a := s.allocate(p); a != nil {
			return a
		}
		if monotone && !s.gaveUp {
			earliest = s.soonest
		}
		if s.gaveUp || s.unproved || s.budget.Left < left {
			// A search among alternatives must not go on through every time on the strength of its walks.
			s.budget.Spend(int(s.visited+s.steps-before) * stepsPerVisit)
		}
	}
	return s.bisect(p, duration, untried)
}

// bisect returns an allocation at one of the given times, for a search that has used a quarter of its steps.
// It takes a later time to be no worse than an earlier one, so it may miss the soonest.
func (s *search) bisect(p *prepared, duration int64, times []int64) (found *Allocation) {
	for len(times) > 0 {
		middle := len(times) / 2
		s.aim(times[middle], duration)
		if a := s.allocate(p); a != nil {
			found, times = a, times[:middle]
		} else {
			times = times[middle+1:]
		}
	}
	return found
}

// leastNeeds returns what must be free in the machine as a whole for any variant of a plan, and
// whether all of them fit a freer machine if they fit a busier one.
func (s *search) leastNeeds(p *prepared) (needs []ledger.Need, monotone bool) {
	monotone = true
	first := true
	for _, v := range p.variants {
		s.t.compile(v)
		if v.Refusal != nil {
			continue
		}
		monotone = monotone && !v.NonMonotone && !v.OrderMatters
		if first {
			needs, first = slices.Clone(v.Top.Needs), false
		}
		for n := range needs {
			needs[n].Amount = min(needs[n].Amount, plan.AmountIn(v.Top.Needs, needs[n].Column))
		}
	}
	if assuming, _ := s.ledger.Assuming(); assuming {
		return nil, monotone
	}
	return needs, monotone
}

// earmark returns what a job could have if all others had ended, with as much that is free now as it can.
func (s *search) earmark(p *prepared, spared map[layout.ID]bool) *Allocation {
	live, vacant := s.ledger, s.t.vacantLedger()
	now, never := live.Now(), s.t.options.Horizon-1
	try := func() *Allocation {
		s.ledger = vacant
		s.prefer = preference{set: true, times: [2]int64{now, never}}
		s.aim(0, 1)
		return s.allocate(p)
	}
	d := s.demandOf(p)
	if d == nil || !d.Sole {
		return try()
	}
	// The nodes that are in use come in the order in which they are likely to be free. Their load only
	// falls while they are kept, so a later earmark never trades them for busier ones.
	var nodes []layout.ID
	var busy []look
	room := roomFor(d, 1)
	s.aim(now, 1)
	s.steps += 4 * s.scanSteps()
	live.Openers(room, now, ledger.Never-1, func(node layout.ID, at int64) bool {
		if spared[node] {
			busy = append(busy, look{ledger.Never, node})
		} else if at == now && s.offerOf(node, d) > 0 {
			nodes = append(nodes, node)
		} else if free := live.FreeFrom(node); free < never {
			busy = append(busy, look{free, node})
		} else {
			busy = append(busy, look{never + int64(live.Load(node)), node})
		}
		return true
	})
	slices.SortFunc(busy, func(a, b look) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.node, b.node)) })
	s.ledger = vacant
	s.aim(0, 1)
	var offered int64
	for _, node := range nodes {
		offered += s.offerOf(node, d)
	}
	for _, next := range busy {
		if offered >= d.Need {
			break
		}
		if offer := s.offerOf(next.node, d); offer > 0 {
			nodes = append(nodes, next.node)
			offered += offer
		}
	}
	if offered < d.Need {
		return nil
	}
	if a := s.within(nodes, try); a != nil {
		return a
	}
	return try()
}

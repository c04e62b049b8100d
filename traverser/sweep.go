package traverser

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// sweep follows what the nodes offer to one demand, as the job's start moves into the future.
// A node is looked at only when its offer may change, and its calendar rules most of those times out.
type sweep struct {
	s      *search
	demand *plan.Demand
	room   ledger.Room
	latest int64

	due     []look      // a heap by time; a node has at most one
	offers  []nodeOffer // by cell
	touched []layout.ID // the nodes that have had an offer
	total   int64
}

// look is a time at which a node's offer may change.
type look struct {
	at   int64
	node layout.ID
}

type nodeOffer struct {
	amount  int64
	since   int64 // when it last rose
	touched bool
}

// startSweep begins a sweep of the starts from one time up to another.
func (s *search) startSweep(d *plan.Demand, duration, from, latest int64) *sweep {
	w := &s.sweep
	if w.offers == nil {
		w.offers = make([]nodeOffer, s.layout.Upper)
	}
	for _, node := range w.touched {
		w.offers[node] = nodeOffer{}
	}
	*w = sweep{s: s, demand: d, room: roomFor(d, duration), latest: latest, due: w.due[:0], offers: w.offers, touched: w.touched[:0]}
	s.ledger.Openers(w.room, from, latest, func(node layout.ID, at int64) bool {
		w.due = append(w.due, look{at, node})
		return true
	})
	for i := len(w.due)/2 - 1; i >= 0; i-- {
		w.sink(i)
	}
	s.steps += s.scanSteps() + int64(len(w.due))/2
	return w
}

// next moves to the first time at which the nodes offer enough.
func (w *sweep) next() (start int64, ok bool) {
	for len(w.due) > 0 {
		if at := w.due[0].at; w.enoughAt(at) {
			return at, true
		}
	}
	return 0, false
}

// enoughAt moves on to a time, and reports whether the nodes offer enough from then.
func (w *sweep) enoughAt(start int64) bool {
	w.s.clear()
	w.s.variant = w.s.variant.plan.variants[0]
	for len(w.due) > 0 && w.due[0].at <= start {
		w.due[0].at = w.lookAt(w.due[0].node, start)
		if last := len(w.due) - 1; w.due[0].at > w.latest {
			w.due[0], w.due = w.due[last], w.due[:last]
		}
		w.sink(0)
	}
	return w.total >= w.demand.Need
}

// lookAt brings a node's offer up to date, and returns when to look again.
func (w *sweep) lookAt(node layout.ID, start int64) int64 {
	s, known, duration := w.s, &w.offers[node], w.room.Duration
	s.aim(start, duration)
	s.steps += 4
	amount := s.offerOf(node, w.demand)
	if s.atNow {
		s.soonest = start + 1 // the summaries of the present do not say when they will change
	}
	if amount > known.amount {
		if !known.touched {
			w.touched = append(w.touched, node)
		}
		known.since, known.touched = start, true
	}
	w.total += amount - known.amount
	known.amount = amount
	switch {
	case amount > 0:
		// It may rise when something in the way ends, and fall when the window reaches the next hold.
		return min(s.soonest, s.ledger.NextStart(node, start+duration)-duration+1)
	case s.soonest > w.latest:
		return s.soonest
	}
	return s.ledger.Opening(node, w.room, s.soonest)
}

// sink restores the heap below an entry. Package heap would cost a third of the sweep in calls.
func (w *sweep) sink(i int) {
	for child := 2*i + 1; child < len(w.due); i, child = child, 2*child+1 {
		if child+1 < len(w.due) && w.due[child+1].at < w.due[child].at {
			child++
		}
		if w.due[i].at <= w.due[child].at {
			return
		}
		w.due[i], w.due[child] = w.due[child], w.due[i]
	}
}

// offering returns the nodes that offer something, those first whose offer is newest.
func (w *sweep) offering() []layout.ID {
	nodes := slices.DeleteFunc(slices.Clone(w.touched), func(node layout.ID) bool { return w.offers[node].amount == 0 })
	slices.SortFunc(nodes, func(a, b layout.ID) int { return cmp.Compare(w.offers[b].since, w.offers[a].since) })
	return nodes
}

// allocate is the search's for the present time of the sweep.
func (w *sweep) allocate(p *prepared, start int64) *Allocation {
	s := w.s
	try := func() *Allocation {
		s.aim(start, w.room.Duration)
		return s.allocate(p)
	}
	if !w.demand.Sole {
		return try()
	}
	nodes := w.offering()
	if s.prefer.set && !p.HasRange {
		// The nodes that come free last are the least loss to those who could start sooner.
		count := 0
		for sum := int64(0); sum < w.demand.Need; count++ {
			sum += w.offers[nodes[count]].amount
		}
		since := w.offers[nodes[count-1]].since
		leftIdle := count == len(nodes) || w.offers[nodes[count]].since <= s.ledger.Now()+1
		for count < len(nodes) && w.offers[nodes[count]].since == since {
			count++
		}
		s.prefer.times[1] = since
		a := s.within(nodes[:count], try)
		if a != nil {
			a.leftIdle = leftIdle
		}
		if a != nil || count == len(nodes) {
			return a
		}
	}
	return s.within(nodes, try)
}

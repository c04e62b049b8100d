package traverser

import (
	"slices"

	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// watch knows which nodes may offer something to one jobspec. Time only lowers the offers, and so does
// every booking, so the list stays whole if what has been freed is added to it.
type watch struct {
	t    *Traverser
	spec *jobspec.Jobspec
	plan *prepared
	// The nodes are for windows of at least the duration, as of a position in the ledger's log, or 0 if some are missing.
	nodes          []layout.ID
	duration, seen int64
	offered        int64 // by those nodes, at most
}

func (w *watch) MayFit(duration int64) bool {
	t, s := w.t, &w.t.search
	if w.plan == nil || !t.isCurrent(w.plan) {
		w.seen = 0
		var err error
		w.plan, err = t.planFor(w.spec, t.options.Rules)
		if err != nil {
			return false
		}
	}
	s.begin(false)
	d := s.demandOf(w.plan)
	if d == nil {
		return true
	}
	freed, position, known := t.ledger.FreedSince(w.seen)
	w.seen = position
	if known && w.duration <= duration && s.fewerThanAScan(len(freed)+len(w.nodes)) {
		s.aim(t.Now(), w.duration)
		w.count(d, freed)
		if w.offered >= d.Need {
			// Some of what was counted has been taken since.
			nodes := w.nodes
			slices.Sort(nodes)
			w.nodes, w.offered = nodes[:0], 0
			w.count(d, slices.Compact(nodes))
		}
		return w.offered >= d.Need
	}
	w.nodes, w.duration, w.offered = w.nodes[:0], duration, 0
	s.aim(t.Now(), duration)
	s.steps += s.scanSteps()
	t.ledger.Openers(roomFor(d, duration), t.Now(), t.Now(), func(node layout.ID, _ int64) bool {
		w.add(d, node)
		return w.offered < d.Need
	})
	if w.offered >= d.Need {
		w.seen = 0
	}
	return w.offered >= d.Need
}

// count adds the nodes that offer something now.
func (w *watch) count(d *plan.Demand, nodes []layout.ID) {
	s, now, room, last := &w.t.search, w.t.Now(), roomFor(d, w.duration), layout.Top
	s.steps += 2 + int64(len(nodes))/2
	for _, node := range nodes {
		if node != last && s.ledger.Opening(node, room, now) == now {
			w.add(d, node)
		}
		last = node
	}
}

func (w *watch) add(d *plan.Demand, node layout.ID) {
	if offer := w.t.search.offerOf(node, d); offer > 0 {
		w.nodes = append(w.nodes, node)
		w.offered += offer
	}
}

// fewerThanAScan reports whether a look at so many nodes is quicker than a pass over the calendars.
func (s *search) fewerThanAScan(nodes int) bool { return int64(nodes) < 2*s.scanSteps()+64 }

func (p planner) Gain(spec *jobspec.Jobspec, a *Allocation, duration, since int64) planning.Gain {
	t, s := p.t, &p.t.search
	freed, _, known := t.ledger.FreedSince(since)
	prepared, err := t.planFor(spec, t.options.Rules)
	if err != nil || !known || !s.fewerThanAScan(4*len(freed)) {
		return planning.Exchange
	}
	s.begin(false)
	d := s.demandOf(prepared)
	if d == nil || !d.Sole {
		return planning.Exchange
	}
	room, gain := roomFor(d, duration), planning.NoGain
	s.steps += 2 + int64(len(freed))
	for _, node := range freed {
		// The hold that begins with the reservation may be its own.
		own := t.ledger.NextStart(node, a.start) == a.start
		opening := t.ledger.Opening(node, room, t.Now())
		switch {
		case own && !(a.leftIdle && room.Idle), t.Now() < opening && opening <= a.start:
			return planning.Exchange
		case own, opening <= a.start:
			gain = planning.SoonerStart
		}
	}
	return gain
}

package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet"
)

// stalledDataflow is one that lacks a slot which it needs to run, so that those it has are of no use to it.
type stalledDataflow struct {
	*dataflow
	waiting, granted []*fleet.Request
	since            time.Time
}

// watchForDeadlock has the stalled dataflows looked at by a time.
func (s *Scheduler) watchForDeadlock(at time.Time) {
	if !s.deadlockCheck.IsSet() || at.UnixMilli() < s.deadlockCheck.At() {
		s.timers.Start(&s.deadlockCheck, at, s.breakDeadlock)
	}
}

// breakDeadlock lets the oldest stalled dataflow run that can on the slots of younger stalled ones.
// It must have waited for ClaimAfter, and have no worker on its way.
func (s *Scheduler) breakDeadlock() {
	const maxTried, pause = 16, time.Second // each try costs as much as the slots of all
	stalled := s.stalledDataflows()
	if len(stalled) < 2 {
		return // the next to ask for a slot has them looked at again
	}
	for i, d := range stalled[:min(len(stalled)-1, maxTried)] {
		if ripe := d.since.Add(s.config.Workers.ClaimAfter); ripe.After(s.now) {
			s.watchForDeadlock(ripe)
		} else if s.runOnSlotsOf(d, stalled[i+1:]) {
			break
		}
	}
	s.watchForDeadlock(s.now.Add(pause))
}

// stalledDataflows returns them oldest first.
func (s *Scheduler) stalledDataflows() (list []stalledDataflow) {
	for _, id := range slices.Sorted(maps.Keys(s.dataflows)) {
		d := stalledDataflow{dataflow: s.dataflows[id], since: s.now}
		if d.stored.Failure != "" {
			continue
		}
		for _, slot := range d.stored.Slots {
			if r := s.requests[slot.Request]; r.state == Granted {
				d.granted = append(d.granted, r.ticket.demand)
			} else if !slot.Added {
				d.waiting = append(d.waiting, r.ticket.demand)
				d.since = slices.MinFunc([]time.Time{d.since, r.submitted}, time.Time.Compare)
			}
		}
		if d.waiting != nil {
			list = append(list, d)
		}
	}
	slices.SortStableFunc(list, func(a, b stalledDataflow) int { return cmp.Compare(a.stored.Created, b.stored.Created) })
	return list
}

// runOnSlotsOf takes the slots of as few of the youngest dataflows as d needs to run, and reports whether it could.
func (s *Scheduler) runOnSlotsOf(d stalledDataflow, younger []stalledDataflow) bool {
	if slices.ContainsFunc(d.waiting, func(r *fleet.Request) bool { return !r.LacksRoom() }) {
		return false
	}
	fitsWithout := func(youngest int) bool {
		var granted []*fleet.Request
		for _, other := range younger[len(younger)-youngest:] {
			granted = append(granted, other.granted...)
		}
		return s.fleet.FitsWithout(d.waiting, granted)
	}
	if !fitsWithout(len(younger)) {
		return false
	}
	youngest := sort.Search(len(younger), fitsWithout)
	if youngest == 0 {
		return false // only the line or a claim is in its way
	}
	cause := fmt.Sprintf("too few slots are left for all dataflows, and %q is older", d.id)
	for _, other := range younger[len(younger)-youngest:] {
		for _, slot := range other.stored.Slots {
			if r := s.requests[slot.Request]; r != nil && r.state == Granted {
				held := r.ticket.jobs[0].slot
				s.loseSlot(held, s.fleet.Worker(held.Worker), cause)
			}
		}
	}
	s.fleet.Serve(slices.DeleteFunc(d.waiting, func(r *fleet.Request) bool { return !r.LacksRoom() }))
	return true
}

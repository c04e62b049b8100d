package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

// batchClocks has the waiting tickets for jobspecs that are on the batch clock. Those that ask for the
// same thing are judged together.
type batchClocks struct {
	groups map[string]*batchGroup // by the key of their need
	// outdated says that what is held with no end, or is down, has changed since they were judged.
	outdated bool
}

type batchGroup struct {
	need    *machine.Need
	tickets map[int64]*ticket
	stuck   bool // it would not fit even once all bounded jobs have ended
}

func (b *batchClocks) outdate() { b.outdated = len(b.groups) > 0 }

func (b *batchClocks) remove(t *ticket) {
	if g := b.groups[t.need.Key]; g != nil {
		delete(g.tickets, t.sequence)
		if len(g.tickets) == 0 {
			delete(b.groups, t.need.Key)
		}
	}
}

// joinBatch returns the group of a ticket, which it makes if need be.
func (s *Scheduler) joinBatch(t *ticket) *batchGroup {
	g := s.batch.groups[t.need.Key]
	if g == nil {
		g = &batchGroup{need: t.need, tickets: map[int64]*ticket{}, stuck: !s.machine.FitsEventually(t.need, s.queue.Earmarks())}
		if s.batch.groups == nil {
			s.batch.groups = map[string]*batchGroup{}
		}
		s.batch.groups[t.need.Key] = g
	}
	g.tickets[t.sequence] = t
	return g
}

// judgeBatches runs the clocks of the tickets that have become fulfillable, or ceased to be.
func (s *Scheduler) judgeBatches() {
	if !s.batch.outdated {
		return
	}
	s.batch.outdated = false
	for _, key := range slices.Sorted(maps.Keys(s.batch.groups)) {
		g := s.batch.groups[key]
		if stuck := !s.machine.FitsEventually(g.need, s.queue.Earmarks()); stuck != g.stuck {
			g.stuck = stuck
			for _, sequence := range slices.Sorted(maps.Keys(g.tickets)) {
				s.setFulfillable(g.tickets[sequence], !stuck)
			}
		}
	}
}

// startClock starts the clock of a request that has begun to wait.
func (s *Scheduler) startClock(r *request) {
	if t := r.ticket; r.onBatchClock() && !t.onClock && r.timeout != NoTimeout {
		t.onClock = true
		if t.demand != nil {
			t.demand.OnClock = true
			s.setFulfillable(t, s.fleet.Fulfillable(t.demand))
		} else {
			s.setFulfillable(t, !s.joinBatch(t).stuck)
		}
	}
	s.setDeadline(r)
}

// setDeadline sets or stops the clock of a waiting request.
func (s *Scheduler) setDeadline(r *request) {
	from := r.submitted
	if r.timeout == NoTimeout || r.onBatchClock() && r.ticket.stuck.IsZero() {
		s.timers.Stop(&r.timer)
		return
	}
	if r.onBatchClock() && r.ticket.stuck.After(from) {
		from = r.ticket.stuck
	}
	s.timers.Start(&r.timer, from.Add(r.timeout), func() { s.finish(r, TimedOut, "") })
}

// setFulfillable starts or resets the batch clock of a waiting ticket.
func (s *Scheduler) setFulfillable(t *ticket, fulfillable bool) {
	if fulfillable == t.stuck.IsZero() {
		return
	}
	t.stuck = s.now
	if fulfillable {
		t.stuck = time.Time{}
	}
	for _, r := range t.sharers {
		if r.onBatchClock() {
			s.setDeadline(r)
			s.touch(r)
		}
	}
}

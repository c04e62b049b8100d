package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

// fleetHost is the scheduler as its fleet sees it.
type fleetHost struct{ s *Scheduler }

func (h fleetHost) Now() time.Time { return h.s.now }

func (h fleetHost) NextSequence() int64 {
	h.s.counters.Sequence++
	return h.s.counters.Sequence
}

func (h fleetHost) Grant(r *fleet.Request, cut []*fleet.Slot) error {
	err := h.s.checkSlots(r.Owner, cut)
	if err == nil {
		h.s.grantSlots(h.s.waitingTickets[r.ID], cut)
	}
	return err
}

func (s *Scheduler) checkSlots(owner string, cut []*fleet.Slot) error {
	sum := machine.Amounts{}
	for _, slot := range cut {
		sum.Add(machine.Amounts(slot.Profile), 1)
	}
	return s.machine.Accounts.Check(owner, sum, len(cut))
}

func (s *Scheduler) grantSlots(t *ticket, cut []*fleet.Slot) {
	jobs := make([]*job, len(cut))
	for i, slot := range cut {
		s.machine.LastJob++
		slot.Job = s.machine.LastJob
		jobs[i] = &job{id: slot.Job, owner: t.owner(), ticket: t, slot: slot, since: s.now.Unix(), submitted: t.sharers[0].submitted.Unix(), priority: t.priority}
		s.machine.Accounts.Charge(slot.Job, t.owner(), machine.Amounts(slot.Profile))
		s.addJob(jobs[i])
	}
	s.grant(t, jobs)
}

func (h fleetHost) Waits(r *fleet.Request) { h.s.republish(h.s.waitingTickets[r.ID]) }

func (h fleetHost) Fulfillable(r *fleet.Request, can bool) {
	h.s.setFulfillable(h.s.waitingTickets[r.ID], can)
}

func (h fleetHost) Fail(r *fleet.Request, cause string) {
	h.s.failTicket(h.s.waitingTickets[r.ID], cause)
}

func (h fleetHost) Lose(slot *fleet.Slot, from *Worker, cause string) {
	h.s.loseSlot(slot, from, cause)
}

// loseSlot ends the requests that a slot was granted to, and asks again for those of dataflows.
func (s *Scheduler) loseSlot(slot *fleet.Slot, from *Worker, cause string) {
	j := s.jobs[slot.Job]
	if j == nil {
		return // it went with another slot of its bulk
	}
	for _, r := range slices.Clone(j.ticket.sharers) {
		d := r.dataflow
		r.dataflow = nil
		s.finish(r, Lost, cause)
		if d != nil {
			s.replaceSlot(d, r.id, from)
		}
	}
}

func (h fleetHost) Announce(change fleet.Change, w *Worker, cause string) {
	switch {
	case change == fleet.Registered || change == fleet.Wanted:
		h.s.forgetLost(w.ID)
	case change == fleet.Lost || change == fleet.Removed && (cause != "" || len(w.Jobs) > 0):
		h.s.rememberLost(w, cmp.Or(cause, "it was removed"))
	}
	if needsBooking(w) || h.s.bookings.byWorker[w.ID] != nil {
		h.s.noteBookedWorker(change, w)
	}
	h.s.touch(workerRecord(w.ID))
	h.s.emit(Event{Kind: Kind(change), Worker: w.ID, WorkerType: w.Type, Hosts: w.Hosts, Owner: w.Owner, Cause: cause})
}

func (h fleetHost) Touch(worker string, store bool) { h.s.journal.note(workerRecord(worker), store) }

func (h fleetHost) Refused(cause string) { h.s.emit(Event{Kind: StrategyRefused, Cause: cause}) }

// demandOf returns a ticket for profiles as the fleet takes it.
func demandOf(t *ticket) *fleet.Request {
	first := t.sharers[0]
	t.demand = &fleet.Request{ID: t.sequence, Owner: first.owner, Job: t.ask.job, Members: t.ask.workerMembers(), Digest: t.ask.digest,
		Bulk: t.ask.bulk, Priority: t.priority, Held: t.held, Submitted: first.submitted, Queued: first.mode == Queued, Immediate: first.mode == Immediate}
	countTasks(t)
	return t.demand
}

func countTasks(t *ticket) {
	t.demand.Bounded = t.bounded()
	t.demand.Tasks = make([]int, len(t.ask.members))
	for _, r := range t.sharers {
		for i := range t.demand.Tasks {
			t.demand.Tasks[i] += max(r.ask.members[i].tasks, 1)
		}
	}
}

// recountTasks follows a change in who shares a ticket.
func (s *Scheduler) recountTasks(t *ticket) {
	if t.demand != nil {
		countTasks(t)
		s.fleet.Recount(t.demand)
	}
}

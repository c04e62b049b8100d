package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/internal/scheduler/queue"
)

// ticket is the need for one slot, or one bulk. The requests of a sharing group share tickets.
type ticket struct {
	sharers  []*request
	ask      *Ask
	sequence int64
	priority int    // as it was asked for
	jobs     []*job // nil while it waits

	onClock bool      // a request on the batch clock shares it, or did
	stuck   time.Time // since when it has been unfulfillable; zero while it is not

	demand *fleet.Request // for profiles

	// For jobspecs.
	need  *machine.Need
	queue string
	boost int   // the priority that its queue adds
	order int64 // among equal priorities
	rank  queue.Rank
	held  bool // it is out of the queue until it is released
	// heldByAdmin says that its owner cannot release it.
	heldByAdmin bool
}

func (t *ticket) owner() string { return t.sharers[0].owner }

// bounded reports whether all who share a ticket are batch requests, which are sure to end.
func (t *ticket) bounded() bool {
	return !slices.ContainsFunc(t.sharers, func(r *request) bool { return r.mode != Batch })
}

func (t *ticket) application() application {
	return application{owner: t.owner(), specs: t.ask.specs(), bounded: t.bounded(), priority: t.priority, confined: t.sharers[0].confined}
}

func (t *ticket) accept(terms terms) {
	t.need, t.queue, t.boost = terms.need, terms.queue.Name, terms.queue.Priority
}

// rankOf is the order that the queue is given.
func (s *Scheduler) rankOf(r *queue.Request) queue.Rank {
	t := s.waitingTickets[r.ID]
	if rank := s.rank(t); rank != t.rank {
		t.rank = rank
		s.republish(t)
	}
	return t.rank
}

func (s *Scheduler) rank(t *ticket) queue.Rank {
	rank := queue.Rank{-int64(t.priority + t.boost), t.order}
	if s.config.FairShare != nil {
		rank[1] = t.sharers[0].submitted.Add(s.delayOf(t.owner())).UnixMilli()
	}
	return rank
}

// enqueue puts a waiting ticket for jobspecs in its line, unless it is held.
func (s *Scheduler) enqueue(t *ticket) {
	t.rank = s.rank(t)
	if !t.held {
		s.queue.Add(&queue.Request{ID: t.sequence, Line: t.queue, Need: t.need})
	}
}

// republish has the next view show a ticket's requests and jobs anew.
func (s *Scheduler) republish(t *ticket) {
	for _, r := range t.sharers {
		s.journal.note(r, false)
	}
	for _, j := range t.jobs {
		s.journal.note(j, false)
	}
}

// grantJobs gives a ticket the jobs that have been booked for it on the machine.
func (s *Scheduler) grantJobs(t *ticket, ids []int64) {
	jobs := make([]*job, len(ids))
	for i, id := range ids {
		jobs[i] = &job{id: id, owner: t.owner(), ticket: t, submitted: t.sharers[0].submitted.Unix(), priority: t.priority + t.boost}
		if spec := t.ask.members[i].spec; spec != nil {
			jobs[i].preemptibleAfter = spec.PreemptibleAfter
		}
		s.addJob(jobs[i])
	}
	s.grant(t, jobs)
}

func (s *Scheduler) grant(t *ticket, jobs []*job) {
	s.stopWaiting(t)
	t.jobs = jobs
	for _, r := range t.sharers {
		s.enter(r, Granted, "")
	}
}

func (s *Scheduler) stopWaiting(t *ticket) {
	delete(s.waitingTickets, t.sequence)
	if t.onClock && t.need != nil {
		s.batch.remove(t)
	}
	t.need = nil
}

// endTicket ends a ticket whose last sharer has gone.
func (s *Scheduler) endTicket(t *ticket, state State, cause string) {
	s.stopWaiting(t)
	s.queue.Remove(t.sequence)
	if t.demand != nil {
		s.fleet.Drop(t.demand)
	}
	for _, j := range t.jobs {
		s.endJob(j, state, cause)
	}
}

func (s *Scheduler) finishTicket(t *ticket, state State, cause string) {
	for _, r := range slices.Clone(t.sharers) {
		s.finish(r, state, cause)
	}
}

// failTicket ends the requests for what can never be granted. Batch requests are left to their
// clock, as the machine may grow.
func (s *Scheduler) failTicket(t *ticket, cause string) {
	for _, r := range slices.Clone(t.sharers) {
		if r.mode != Batch {
			s.finish(r, Failed, cause)
		}
	}
}

// inOrder returns the waiting tickets for jobspecs, by their arrival.
func (s *Scheduler) inOrder() (tickets []*ticket) {
	for _, sequence := range slices.Sorted(maps.Keys(s.waitingTickets)) {
		if t := s.waitingTickets[sequence]; t.need != nil {
			tickets = append(tickets, t)
		}
	}
	return tickets
}

// failImpossible ends the queued requests that the machine, as it now is, can never hold.
// A property may come back, like a node that is down, so the lack of one fails nobody.
func (s *Scheduler) failImpossible() {
	verdicts := map[string]error{}
	for _, t := range s.inOrder() {
		err, known := verdicts[t.need.Key]
		if !known {
			err = s.machine.Impossible(t.need)
			verdicts[t.need.Key] = err
		}
		if err != nil {
			s.failTicket(t, err.Error())
		}
	}
}

// ChangeRequest holds a waiting request, releases it, or gives it another priority. All who share its slot go with it.
type ChangeRequest struct {
	Actor    Actor
	ID       string
	Held     *bool // nil leaves it
	Priority *int
}

func (c ChangeRequest) apply(s *Scheduler, out *Outcome) error {
	r := s.requests[c.ID]
	if r == nil {
		return failf(NotFound, "there is no request %q", c.ID)
	}
	if err := cmp.Or(c.Actor.mayChange(r.owner, fmt.Sprintf("request %q", c.ID)), c.check(s, r)); err != nil {
		return err
	}
	t := r.ticket
	s.queue.Remove(t.sequence)
	if c.Held != nil {
		t.held = *c.Held
		t.heldByAdmin = t.held && (t.heldByAdmin || c.Actor.Admin && c.Actor.Name != r.owner)
	}
	if c.Priority != nil {
		t.priority = *c.Priority
	}
	for _, sharer := range t.sharers {
		if c.Priority != nil {
			sharer.priority = *c.Priority
		}
		s.touch(sharer)
	}
	if t.demand != nil {
		s.fleet.Change(t.demand, t.priority, t.held)
	} else {
		s.enqueue(t)
	}
	s.emit(Event{Kind: RequestChanged, Request: r.id, Owner: r.owner})
	out.Request = r.describe()
	return nil
}

func (c ChangeRequest) check(s *Scheduler, r *request) error {
	switch {
	case c.Held == nil && c.Priority == nil:
		return failf(Invalid, `give "held", or a priority`)
	case r.state != Pending:
		return failf(Invalid, "request %q is %s; only one that waits can be changed", c.ID, r.state)
	case c.Held != nil && !*c.Held && r.ticket.heldByAdmin && !c.Actor.Admin:
		return failf(Forbidden, "request %q was held by an admin; only an admin can release it", c.ID)
	case c.Priority == nil:
		return nil
	}
	if err := checkPriority(*c.Priority); err != nil || c.Actor.Admin {
		return err
	}
	_, err := s.admit(application{owner: r.owner, priority: *c.Priority})
	return err
}

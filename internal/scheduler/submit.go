package scheduler

import (
	"cmp"
	"fmt"
	"time"

	"github.com/slotwise/slotwise/traverser"
)

// Submit asks for a slot under the caller's id. The same content again is the same request.
// One that can never be granted, or is immediate and does not fit, is an error and leaves nothing behind.
type Submit struct {
	Actor    Actor
	ID       string
	Ask      *Ask
	Mode     Mode          // default: Queued
	Timeout  time.Duration // 0 for the configured one
	Priority int           // the higher goes first
	Group    string        // the sharing group
	// Lease, if not 0, ends the request unless a Renew comes that often, whether it waits or is granted.
	Lease time.Duration

	// These are for a job that another system keeps, and are not stored.
	// Submitted orders it among equal priorities, in place of its arrival.
	Submitted time.Time
	// Replace lets it take the id of a request that has finished.
	Replace bool
	// Confined says that the jobspec has its queue's properties in it, as they were when it was submitted.
	Confined bool
	// Running takes up a job that runs already. The Ask may then be nil.
	Running *Running
}

// Running is where and when a job runs.
type Running struct {
	Picks      []traverser.Pick // as for Traverser.Place
	Start, End int64            // End may have passed, or be 0 for none
}

// maxPriority leaves room for all of Flux's.
const maxPriority = 1 << 32

func checkPriority(priority int) error {
	if priority < -maxPriority || priority > maxPriority {
		return failf(Invalid, "the priority is from %d to %d", -maxPriority, maxPriority)
	}
	return nil
}

func (c Submit) apply(s *Scheduler, out *Outcome) error {
	c.Mode = cmp.Or(c.Mode, Queued)
	if c.Running != nil {
		c.Ask = cmp.Or(c.Ask, unreadAsk(nil, 1, false))
	}
	if err := c.check(); err != nil {
		return err
	}
	digest := fmt.Sprintf("%s %s %d %d %s", c.Ask.digest, c.Mode, c.Timeout.Milliseconds(), c.Priority, c.Group)
	if c.Lease != 0 {
		digest += fmt.Sprint(" ", c.Lease)
	}
	if old := s.requests[c.ID]; old != nil && !(c.Replace && old.ticket == nil) {
		if old.digest != "" && (old.owner != c.Actor.Name || old.digest != digest) {
			return failf(DuplicateID, "request %q already exists, with another body, mode, timeout, priority, group or owner; use a new id", c.ID)
		}
		// Someone else's early cancel, an admin's aside, does not count.
		if old.owner == c.Actor.Name || old.binding {
			out.Request, out.Repeated, out.Warnings = old.describe(), true, s.warningsOf(c.Ask)
			return nil
		}
	}
	r := &request{id: c.ID, owner: c.Actor.Name, group: c.Group, mode: c.Mode, priority: c.Priority,
		timeout: c.Timeout, lease: c.Lease, submitted: c.Submitted, confined: c.Confined, digest: digest, ask: c.Ask}
	if err := s.submit(r, c.Running); err != nil {
		return err
	}
	out.Request, out.Warnings = r.describe(), s.warningsOf(c.Ask)
	return nil
}

func (c Submit) check() error {
	switch {
	case c.Ask == nil:
		return failf(Invalid, "the request asks for nothing")
	case c.Mode != Immediate && c.Mode != Queued && c.Mode != Batch:
		return failf(Invalid, "there is no mode %q; use immediate, queued or batch", c.Mode)
	case c.Lease != 0 && c.Lease < time.Second:
		return failf(Invalid, "a lease is at least a second")
	case c.Timeout < 0:
		return failf(Invalid, "the timeout cannot be negative")
	case c.Group != "" && c.Ask.bulk:
		return failf(Invalid, "a bulk cannot be in a sharing group")
	}
	return cmp.Or(checkPriority(c.Priority), checkID("the request's id", c.ID), checkText("the group", c.Group, maxName))
}

// submit does all that can fail first, so that a refused request leaves nothing behind.
func (s *Scheduler) submit(r *request, running *Running) error {
	t, err := s.ticketToShare(r)
	if err != nil {
		return err
	}
	if t != nil {
		return s.share(r, t)
	}
	t = &ticket{sharers: []*request{r}, ask: r.ask, priority: r.priority}
	if running != nil {
		return s.takeUp(r, t, running)
	}
	asked := t.application()
	asked.waits = r.mode != Immediate
	terms, err := s.admit(asked)
	if err != nil {
		return err
	}
	t.accept(terms)
	r.timeout = s.timeoutOf(r, terms.queue)
	if r.ask.onWorkers {
		return s.submitToFleet(r, t)
	}
	return s.submitToQueue(r, t)
}

func (s *Scheduler) timeoutOf(r *request, q *QueueConfig) time.Duration {
	usual := s.config.Timeout
	if r.onBatchClock() {
		usual = s.config.BatchTimeout
	}
	timeout := cmp.Or(r.timeout, q.Timeout, usual)
	if timeout == NoTimeout {
		return timeout
	}
	return max(timeout.Truncate(time.Millisecond), time.Millisecond) // as it is stored
}

// list enters a new request, which has not yet been announced.
func (s *Scheduler) list(r *request, t *ticket) {
	if early := s.requests[r.id]; early != nil {
		s.forget(early)
	}
	s.counters.Sequence++
	r.sequence, r.state, r.ticket = s.counters.Sequence, Pending, t
	if t.sequence == 0 {
		t.sequence, t.order = r.sequence, r.sequence
		if !r.submitted.IsZero() {
			t.order = r.submitted.UnixNano()
		}
		s.waitingTickets[t.sequence] = t
		s.offerToShare(t)
	}
	r.submitted = cmp.Or(r.submitted, s.now)
	s.requests[r.id] = r
	s.countWaiting(r, 1)
	s.renew(r, s.now)
}

// announceWait tells of a new request that has not been granted at once.
func (s *Scheduler) announceWait(r *request) {
	if r.state == Pending {
		s.enter(r, Pending, "")
		s.startClock(r)
	}
}

func (s *Scheduler) share(r *request, t *ticket) error {
	if t.jobs == nil && r.mode == Immediate {
		return failf(NoResources, "the slot of group %q has not been granted yet", r.group)
	}
	terms, err := s.admit(application{owner: r.owner, specs: r.ask.specs(), priority: r.priority, waits: t.jobs == nil, confined: r.confined})
	if err != nil {
		return err
	}
	r.timeout = s.timeoutOf(r, terms.queue)
	t.sharers = append(t.sharers, r)
	s.list(r, t)
	s.recountTasks(t)
	if t.jobs != nil {
		s.enter(r, Granted, "")
	}
	s.announceWait(r)
	return nil
}

func (s *Scheduler) submitToQueue(r *request, t *ticket) error {
	// The machine may grow, so a batch request is left to its clock.
	if err := s.machine.Satisfiable(t.need); err != nil && (codeOf(err) == Invalid || r.mode != Batch) {
		return refused(err)
	}
	if r.mode == Immediate {
		return s.startAtOnce(r, t)
	}
	s.list(r, t)
	s.enqueue(t)
	if !s.together {
		s.schedule()
	}
	s.announceWait(r)
	return nil
}

func (s *Scheduler) startAtOnce(r *request, t *ticket) error {
	s.schedule()
	var jobs []int64
	p, err := s.machine.Place(t.need, 0, s.now.Unix(), nil)
	if err == nil {
		jobs, err = s.machine.Start(t.need, p, nil)
	}
	if err != nil && codeOf(err) == Busy {
		return &Error{NoResources, err}
	} else if err != nil {
		return refused(err)
	}
	s.queue.Taken(s.now.Unix() + t.need.Duration)
	s.list(r, t)
	s.grantJobs(t, jobs)
	return nil
}

// takeUp books a job that runs already. It is a fact, so neither limits nor reservations are in its way.
func (s *Scheduler) takeUp(r *request, t *ticket, running *Running) error {
	id, err := s.machine.TakeUp(r.owner, running.Picks, running.Start, running.End)
	if err != nil {
		return refused(err)
	}
	if spec := r.ask.members[0].spec; spec != nil {
		t.queue = spec.Queue
	}
	s.queue.Changed()
	s.list(r, t)
	s.grantJobs(t, []int64{id})
	return nil
}

func (s *Scheduler) submitToFleet(r *request, t *ticket) error {
	demand := demandOf(t)
	if err := s.fleet.Conflict(demand); err != nil {
		return &Error{ConflictingConstraints, err}
	}
	if r.mode != Immediate {
		s.list(r, t)
		demand.ID, demand.Submitted = t.sequence, r.submitted
		s.fleet.Add(demand)
		s.announceWait(r)
		return nil
	}
	s.fleet.Run()
	cut, err := s.fleet.Place(demand)
	if err != nil {
		return &Error{NoResources, err}
	}
	if err := s.checkSlots(r.owner, cut); err != nil {
		return refused(err)
	}
	s.list(r, t)
	demand.ID = t.sequence
	s.grantSlots(t, cut)
	s.fleet.Take(demand, cut)
	return nil
}

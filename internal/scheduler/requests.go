package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet/strategy"
)

// State is where a slot request stands.
type State string

// A request goes from Pending to Granted and then to Released or Lost, or from Pending to one of the last three.
const (
	Pending   State = "pending"
	Granted   State = "granted"
	Released  State = "released"
	Lost      State = "lost"
	TimedOut  State = "timed_out"
	Cancelled State = "cancelled"
	Failed    State = "failed"
)

// Mode says how long a request waits.
type Mode string

const (
	// Immediate does not wait.
	Immediate Mode = "immediate"
	// Queued waits until its timeout.
	Queued Mode = "queued"
	// Batch waits until it has been unfulfillable for its timeout without interruption. So does a queued bulk.
	Batch Mode = "batch"
)

// The reasons for which a request waits.
const (
	ReasonResources = "no_resources"       // too little is free
	ReasonBehind    = "behind_others"      // earlier requests come first
	ReasonBlocked   = "blocked"            // it needs what is down, absent or held with no end
	ReasonWorker    = "waiting_for_worker" // one is being started for it
	ReasonAtMax     = "at_max"             // a worker for it would pass the maximum
	ReasonGathering = "gathering"          // more requests of its job may be on their way
)

// Request is a slot request.
type Request struct {
	ID, Owner, Group string
	Mode             Mode
	Priority         int
	State            State
	Submitted        time.Time
	Deadline         time.Time // zero if no clock is running
	Bulk             bool
	Jobs             []*Job // while it is granted: one, or one for each member of a bulk
	Cause            string // why it ended, if that was said
	// While it is among the first that wait. EstimatedStart is in Unix seconds, and 0 if unknown.
	Reason         string
	EstimatedStart int64
	// While it waits. Ask is for an explanation.
	Ask      *Ask
	Position Position
}

// request is one caller's share of a claim.
type request struct {
	id, owner, group string
	mode             Mode
	priority         int
	timeout          time.Duration
	digest           string // "" if it was cancelled before it arrived
	binding          bool   // an admin cancelled it before it arrived, which counts whoever sends it
	sequence         int64
	submitted        time.Time
	dataflow         *dataflow // takes it back after a loss

	state   State
	cause   string
	ask     *Ask   // until it is finished
	claim   *claim // likewise
	timer   timer  // its deadline, or when it is forgotten
	removed bool
}

// claim is the need for one slot, or one bulk. The requests of a sharing group share claims.
type claim struct {
	sharers  []*request
	ask      *Ask
	sequence int64
	priority int
	jobs     []*job // nil while it waits
	ended    bool

	reason   string
	estimate int64
	// stuck is since when it has been unfulfillable; zero while it is not.
	stuck time.Time

	flow *flow // for profiles

	// For jobspecs.
	class    *class
	duration int64
	batch    bool    // a request on the batch clock shares it, or did
	pencil   []int64 // the ids of its pencil marks in the traverser
}

func (c *claim) waits() bool { return c.jobs == nil && !c.ended }

// bounded reports whether all who share a claim are batch requests, which are sure to end.
func (c *claim) bounded() bool {
	return !slices.ContainsFunc(c.sharers, func(r *request) bool { return r.mode != Batch })
}

func (r *request) onBatchClock() bool { return r.mode == Batch || r.ask.bulk }

// Request returns a request that is live or finished not long ago, or nil.
func (s *Scheduler) Request(id string) *Request {
	r := s.requests[id]
	if r == nil {
		return nil
	}
	view := &Request{ID: id, Owner: r.owner, Group: r.group, Mode: r.mode, Priority: r.priority, State: r.state, Submitted: r.submitted, Cause: r.cause}
	if r.claim == nil {
		return view
	}
	view.Bulk = r.ask.bulk
	for _, j := range r.claim.jobs {
		view.Jobs = append(view.Jobs, s.Job(j.id))
	}
	if r.state == Pending {
		view.Reason, view.Ask, view.Position = r.claim.reason, r.ask, r.position()
		if r.claim.estimate != 0 {
			view.EstimatedStart = max(r.claim.estimate, s.now.Unix())
		}
		if r.timer.isSet() {
			view.Deadline = time.UnixMilli(r.timer.at)
		}
	}
	return view
}

// Position orders waiting requests, entry by entry. A request keeps its own while others come and go.
// The zero value comes before all.
type Position [4]int64

func (r *request) position() Position {
	if c := r.claim; !c.ask.onWorkers() {
		return Position{1, int64(-c.priority), c.sequence, r.sequence}
	}
	return Position{2, 0, r.claim.sequence, r.sequence}
}

// Waiting returns up to limit waiting requests after a position: those for jobspecs in the
// queue's order, then those for workers.
func (s *Scheduler) Waiting(after Position, limit int) []*Request {
	var page []*Request
	for _, line := range []*line{&s.queue.line, &s.fleet.line} {
		for c := range line.all() {
			for _, r := range c.sharers {
				if len(page) == limit {
					return page
				}
				if at := r.position(); slices.Compare(at[:], after[:]) > 0 {
					page = append(page, s.Request(r.id))
				}
			}
		}
	}
	return page
}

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
}

const maxPriority = 1_000_000_000

func (c Submit) apply(s *Scheduler, out *Outcome) error {
	c.Mode = cmp.Or(c.Mode, Queued)
	if err := c.check(); err != nil {
		return err
	}
	digest := fmt.Sprintf("%s %s %d %d %s", c.Ask.digest, c.Mode, c.Timeout.Milliseconds(), c.Priority, c.Group)
	if old := s.requests[c.ID]; old != nil {
		if old.digest != "" && (old.owner != c.Actor.Name || old.digest != digest) {
			return failf(DuplicateID, "request %q already exists, with another body, mode, timeout, priority, group or owner; use a new id", c.ID)
		}
		// Someone else's early cancel, an admin's aside, does not count.
		if old.owner == c.Actor.Name || old.binding {
			out.Request, out.Repeated = s.Request(c.ID), true
			return nil
		}
	}
	r := &request{id: c.ID, owner: c.Actor.Name, group: c.Group, mode: c.Mode, priority: c.Priority,
		timeout: c.Timeout, digest: digest, ask: c.Ask}
	if err := s.submit(r); err != nil {
		return err
	}
	out.Request = s.Request(c.ID)
	return nil
}

func (c Submit) check() error {
	switch {
	case c.Ask == nil:
		return failf(Invalid, "the request asks for nothing")
	case c.Mode != Immediate && c.Mode != Queued && c.Mode != Batch:
		return failf(Invalid, "there is no mode %q; use immediate, queued or batch", c.Mode)
	case c.Timeout < 0:
		return failf(Invalid, "the timeout cannot be negative")
	case c.Priority < -maxPriority || c.Priority > maxPriority:
		return failf(Invalid, "the priority is from %d to %d", -maxPriority, maxPriority)
	case c.Group != "" && c.Ask.bulk:
		return failf(Invalid, "a bulk cannot be in a sharing group")
	}
	return cmp.Or(checkID("the request's id", c.ID), checkText("the group", c.Group, maxName))
}

func (s *Scheduler) submit(r *request) error {
	r.sequence, r.submitted, r.state = s.counters.Sequence+1, s.now, Pending
	if r.timeout == 0 && r.onBatchClock() {
		r.timeout = s.config.BatchTimeout
	}
	r.timeout = max(cmp.Or(r.timeout, s.config.Timeout).Truncate(time.Millisecond), time.Millisecond) // as it is stored
	c, err := s.claimToShare(r)
	if err != nil {
		return err
	}
	if c != nil && c.waits() && r.mode == Immediate {
		return failf(NoResources, "the slot of group %q has not been granted yet", r.group)
	}
	fresh := c == nil
	if fresh {
		c = &claim{ask: r.ask, sequence: r.sequence, priority: r.priority}
	}
	if s.waiting >= s.config.MaxWaiting && r.mode != Immediate && c.waits() {
		return failf(QueueFull, "the queue is at its limit of %d waiting requests", s.config.MaxWaiting)
	}
	c.sharers, r.claim = append(c.sharers, r), c
	// admit does all that can fail, and returns the rest.
	proceed := func() {}
	if fresh && r.ask.onWorkers() {
		proceed, err = s.admitToWorkers(c, r.mode)
	} else if fresh {
		proceed, err = s.admitToQueue(c, r.mode)
	}
	if err != nil {
		return err
	}
	if early := s.requests[r.id]; early != nil {
		s.forget(early)
	}
	s.counters.Sequence++
	s.requests[r.id] = r
	s.waiting++
	if fresh {
		s.offerToShare(c)
	}
	if proceed(); c.jobs != nil && r.state == Pending {
		s.enter(r, Granted, "")
		s.recountTasks(c)
	} else if r.state == Pending {
		s.enter(r, Pending, "")
		s.startClock(r)
	}
	return nil
}

// startClock starts the clock of a request that has begun to wait.
func (s *Scheduler) startClock(r *request) {
	if c := r.claim; r.onBatchClock() && !c.batch {
		var stuck bool
		if c.batch = true; c.ask.onWorkers() {
			stuck = !strategy.Fulfillable(s.snapshot(), s.appendDemands(nil, c))
		} else {
			if c.class.onClock++; c.class.onClock == 1 {
				c.class.stuck = !s.fulfillable(c)
			}
			stuck = c.class.stuck
		}
		if stuck && c.stuck.IsZero() {
			c.stuck = s.now
		}
	}
	s.setDeadline(r)
}

// setDeadline sets or stops the clock of a waiting request.
func (s *Scheduler) setDeadline(r *request) {
	from := r.submitted
	if r.onBatchClock() {
		if r.claim.stuck.IsZero() {
			s.timers.stop(&r.timer)
			return
		}
		if r.claim.stuck.After(from) {
			from = r.claim.stuck
		}
	}
	s.timers.start(&r.timer, from.Add(r.timeout), func() { s.finish(r, TimedOut, "") })
}

// setFulfillable starts or resets the batch clock of a waiting claim.
func (s *Scheduler) setFulfillable(c *claim, fulfillable bool) {
	if fulfillable == c.stuck.IsZero() {
		return
	}
	if c.stuck = s.now; fulfillable {
		c.stuck = time.Time{}
	}
	for _, r := range c.sharers {
		if r.onBatchClock() {
			s.setDeadline(r)
			s.touch(r)
		}
	}
}

func (s *Scheduler) enter(r *request, state State, cause string) {
	if r.state == Pending && state != Pending {
		s.waiting--
	}
	r.state, r.cause = state, cause
	s.timers.stop(&r.timer)
	s.touch(r)
	e := Event{Kind: KindOf(state), Request: r.id, Owner: r.owner, Cause: cause}
	if r.claim != nil && r.claim.jobs != nil {
		e.Job = r.claim.jobs[0].id
	}
	s.emit(e)
}

// grant gives a claim the jobs that have been booked for it.
func (s *Scheduler) grant(c *claim, jobs []*job) {
	c.jobs = jobs
	for _, r := range c.sharers {
		s.enter(r, Granted, "")
	}
}

// finish ends one request. Its claim goes with its last sharer.
func (s *Scheduler) finish(r *request, state State, cause string) {
	s.enter(r, state, cause)
	c := r.claim
	s.stopSharing(r)
	if len(c.sharers) > 1 {
		c.sharers = slices.DeleteFunc(c.sharers, func(other *request) bool { return other == r })
		s.recountTasks(c)
	} else {
		s.endClaim(c, cause)
	}
	d := r.dataflow
	r.ask, r.claim, r.dataflow = nil, nil, nil
	s.remember(r, s.now.Add(s.config.Remember))
	if d != nil {
		s.failDataflow(d, strings.TrimSuffix(fmt.Sprintf("request %q is %s: %s", r.id, state, cause), ": "))
	}
}

func (s *Scheduler) endClaim(c *claim, cause string) {
	waited := c.waits()
	c.ended = true
	switch {
	case waited && c.ask.onWorkers():
		s.leaveWorkers()
	case waited:
		s.leaveQueue(c)
		s.queue.replan = s.queue.replan || s.config.Queue == FCFS
	}
	for _, j := range c.jobs {
		s.endJob(j, cause)
	}
	if c.flow != nil {
		s.leaveFlow(c)
	}
}

func (s *Scheduler) finishClaim(c *claim, state State, cause string) {
	for _, r := range slices.Clone(c.sharers) {
		s.finish(r, state, cause)
	}
}

// failClaim ends the requests for what can never be granted. Batch requests are left to their
// clock, as the machine may grow.
func (s *Scheduler) failClaim(c *claim, cause string) {
	for _, r := range slices.Clone(c.sharers) {
		if r.mode != Batch {
			s.finish(r, Failed, cause)
		}
	}
}

// remember keeps a finished request for a while, so that its id is not taken for a new one.
func (s *Scheduler) remember(r *request, until time.Time) {
	s.timers.start(&r.timer, until, func() { s.forget(r) })
	s.finished = append(s.finished, r)
	for len(s.finished) > 0 && (s.finished[0].removed || len(s.finished) > s.config.MaxWaiting) {
		s.forget(s.finished[0])
		s.finished[0], s.finished = nil, s.finished[1:]
	}
}

func (s *Scheduler) forget(r *request) {
	if !r.removed {
		r.removed = true
		delete(s.requests, r.id)
		s.timers.stop(&r.timer)
		s.touch(r)
	}
}

// Cancel ends a waiting request, or releases a granted one. An id that is finished is left alone.
// One that is unknown is remembered, so that a request which the cancel overtook ends at once.
type Cancel struct {
	Actor Actor
	ID    string
	Group string // if given, it must be the request's
	Cause string
}

func (c Cancel) apply(s *Scheduler, out *Outcome) error {
	if err := cmp.Or(checkID("the request's id", c.ID), checkText("the cause", c.Cause, maxCause)); err != nil {
		return err
	}
	r := s.requests[c.ID]
	switch {
	case r == nil:
		r = &request{id: c.ID, owner: c.Actor.Name, submitted: s.now, binding: c.Actor.Admin}
		s.requests[c.ID] = r
		s.enter(r, Cancelled, c.Cause)
		s.remember(r, s.now.Add(s.config.Remember))
	case r.claim == nil:
		out.Repeated = true
	case !c.Actor.Admin && c.Actor.Name != r.owner:
		return c.Actor.mayChange(r.owner, fmt.Sprintf("request %q", c.ID))
	case c.Group != "" && c.Group != r.group:
		return failf(GroupMismatch, "request %q is not in group %q", c.ID, c.Group)
	default:
		s.cancel(r, c.Cause)
	}
	out.Request = s.Request(c.ID)
	return nil
}

func (s *Scheduler) cancel(r *request, cause string) {
	if r.state == Granted {
		s.finish(r, Released, cause)
	} else {
		s.finish(r, Cancelled, cause)
	}
}

package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/timer"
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
	ReasonQuota     = "over_quota"         // its owner holds too much
	ReasonHeld      = "held"               // until someone releases it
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
	Held     bool

	Queue string // the named queue that it is in, if any

	ticket   int64
	jobs     []int64
	dataflow string
}

var reasonWords = map[string]string{
	ReasonResources: "too little is free",
	ReasonBehind:    "earlier requests come first",
	ReasonBlocked:   "it needs what is down, absent, or held with no end",
	ReasonWorker:    "a worker is being started for it",
	ReasonAtMax:     "a worker for it would pass the maximum",
	ReasonGathering: "more requests of its job may be on their way",
	ReasonQuota:     "its owner's quota leaves no room for it",
	ReasonHeld:      "it is held",
}

// Detail returns a waiting request's reason in words.
func (r *Request) Detail() string { return cmp.Or(reasonWords[r.Reason], "it waits in the queue") }

// Warnings lists what its owner should know of a request that waits.
func (r *Request) Warnings() []string {
	if r.Deadline.IsZero() || r.EstimatedStart <= r.Deadline.Unix() {
		return nil
	}
	return []string{fmt.Sprintf("the request will time out %v before its estimated start; give it a longer timeout, or none",
		time.Unix(r.EstimatedStart, 0).Sub(r.Deadline).Round(time.Second))}
}

// request is one caller's share of a ticket.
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
	worker           string    // whose booking it is
	confined         bool      // as in Submit; not stored, as only Flux sets it, and Flux is its own store

	state   State
	cause   string
	ask     *Ask        // until it is finished
	ticket  *ticket     // likewise
	timer   timer.Timer // its deadline, or when it is forgotten
	removed bool

	lease    time.Duration // 0 for none
	leaseEnd timer.Timer
}

func (r *request) onBatchClock() bool { return r.mode == Batch || r.ask.bulk }

func (r *request) describe() *Request {
	view := &Request{ID: r.id, Owner: r.owner, Group: r.group, Mode: r.mode, Priority: r.priority, State: r.state, Submitted: r.submitted, Cause: r.cause}
	t := r.ticket
	if t == nil {
		return view
	}
	view.Bulk, view.Queue, view.ticket = r.ask.bulk, t.queue, t.sequence
	for _, j := range t.jobs {
		view.jobs = append(view.jobs, j.id)
	}
	if r.dataflow != nil {
		view.dataflow = r.dataflow.id
	}
	if r.state != Pending {
		return view
	}
	view.Ask, view.Held = r.ask, t.held
	view.Position = Position{1, t.rank[0], t.rank[1], r.sequence}
	if t.demand != nil {
		view.Position, view.Reason = Position{2, -int64(t.priority), t.sequence, r.sequence}, string(t.demand.Reason())
	}
	if t.held {
		view.Reason = ReasonHeld
	}
	if r.timer.IsSet() {
		view.Deadline = time.UnixMilli(r.timer.At())
	}
	return view
}

// Position orders waiting requests, entry by entry. A request keeps its own while others come and go.
// The zero value comes before all.
type Position [4]int64

func (s *Scheduler) countWaiting(r *request, change int) {
	s.journal.owners[r.owner] = true
	s.waiting += change
	s.waitingOf[r.owner] += change
	if s.waitingOf[r.owner] == 0 {
		delete(s.waitingOf, r.owner)
	}
}

func (s *Scheduler) enter(r *request, state State, cause string) {
	if r.state == Pending && state != Pending {
		s.countWaiting(r, -1)
	}
	r.state, r.cause = state, cause
	s.bookings.outdate(r.worker)
	s.timers.Stop(&r.timer)
	s.touch(r)
	e := Event{Kind: KindOf(state), Request: r.id, Owner: r.owner, Cause: cause}
	if r.ticket != nil && r.ticket.jobs != nil {
		e.Job = r.ticket.jobs[0].id
	}
	s.emit(e)
}

// finish ends one request. Its ticket goes with its last sharer.
func (s *Scheduler) finish(r *request, state State, cause string) {
	s.enter(r, state, cause)
	t := r.ticket
	s.timers.Stop(&r.leaseEnd)
	s.stopSharing(r)
	if len(t.sharers) > 1 {
		t.sharers = slices.DeleteFunc(t.sharers, func(other *request) bool { return other == r })
		s.recountTasks(t)
		s.republish(t)
	} else {
		s.endTicket(t, state, cause)
	}
	d := r.dataflow
	r.ask, r.ticket, r.dataflow = nil, nil, nil
	s.remember(r, s.now.Add(s.config.Remember))
	if d != nil {
		s.failDataflow(d, strings.TrimSuffix(fmt.Sprintf("request %q is %s: %s", r.id, state, cause), ": "))
	}
}

// remember keeps a finished request for a while, so that its id is not taken for a new one.
func (s *Scheduler) remember(r *request, until time.Time) {
	s.timers.Start(&r.timer, until, func() { s.forget(r) })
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
		s.timers.Stop(&r.timer)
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
	case r.ticket == nil:
		out.Repeated = true
	case !c.Actor.Admin && c.Actor.Name != r.owner:
		return c.Actor.mayChange(r.owner, fmt.Sprintf("request %q", c.ID))
	case c.Group != "" && c.Group != r.group:
		return failf(GroupMismatch, "request %q is not in group %q", c.ID, c.Group)
	default:
		s.cancel(r, c.Cause)
	}
	out.Request = r.describe()
	return nil
}

func (s *Scheduler) cancel(r *request, cause string) {
	if r.state == Granted {
		s.finish(r, Released, cause)
	} else {
		s.finish(r, Cancelled, cause)
	}
}

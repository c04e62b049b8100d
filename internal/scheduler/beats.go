package scheduler

import (
	"fmt"
	"time"
)

// Beat is a command that only says that its sender lives. It stores nothing, so a service can answer
// it from a view, and count it later, without waiting for the scheduler. Beats are comparable.
type Beat interface {
	Command
	// Answer returns the outcome.
	Answer(v *View) (Outcome, error)
	// Count enters a beat that was answered without an error at a time. No time passes.
	Count(s *Scheduler, at time.Time)
}

func applyBeat(b Beat, s *Scheduler, out *Outcome) (err error) {
	*out, err = b.Answer(s.view)
	if err == nil {
		b.Count(s, s.now)
	}
	return err
}

// Renew extends the lease of a request. The outcome has the request, whatever its state.
type Renew struct {
	Actor Actor
	ID    string
}

func (c Renew) apply(s *Scheduler, out *Outcome) error { return applyBeat(c, s, out) }

// Answer implements Beat.
func (c Renew) Answer(v *View) (Outcome, error) {
	r := v.Request(c.ID)
	if r == nil {
		return Outcome{}, failf(NotFound, "there is no request %q", c.ID)
	}
	return Outcome{Request: r}, c.Actor.mayChange(r.Owner, fmt.Sprintf("request %q", c.ID))
}

// Count implements Beat.
func (c Renew) Count(s *Scheduler, at time.Time) {
	if r := s.requests[c.ID]; r != nil && r.ticket != nil {
		s.renew(r, at)
	}
}

// renew ends a request with a lease unless it is renewed again in time.
func (s *Scheduler) renew(r *request, at time.Time) {
	if r.lease == 0 {
		return
	}
	s.timers.Start(&r.leaseEnd, at.Add(r.lease), func() {
		state := Cancelled
		if r.state == Granted {
			state = Lost
		}
		s.finish(r, state, "its lease ran out")
	})
}

package server

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/traverser"
)

func (s *Server) submit(c *call) error {
	q := &c.query
	submit := scheduler.Submit{Actor: c.actor, ID: c.id(), Mode: scheduler.Mode(q.text("mode")), Timeout: q.timeout(),
		Priority: int(q.integer("priority", 0, math.MinInt32, math.MaxInt32)), Group: q.text("group"), Lease: q.lease()}
	wait, explain := q.duration("wait"), q.flag("explain", true)
	r, err := c.renderer()
	if err != nil {
		return err
	}
	ask, err := s.ask(c)
	if err != nil {
		return err
	}
	for _, class := range ask.Classes() {
		if err := s.checkClass(class); err != nil {
			return err
		}
	}
	submit.Ask = ask.Ask
	var why question
	if explain {
		why = questionOf(ask.Ask, "")
	}
	key, ending := ownedID{c.actor.Name, submit.ID}, putFailed
	s.submitters.join(key)
	defer func() {
		if s.submitters.leave(key, ending) {
			s.abandon(c, submit.ID)
		}
	}()
	// The command runs to its end even if the caller leaves, so that we know whether there is a request to cancel.
	out, err := c.svc.Do(context.WithoutCancel(c.r.Context()), submit)
	if err != nil {
		return s.explained(c, err, why)
	}
	request := out.Request
	// If a repeat finds its request granted, an earlier call may have delivered the grant. This one must not free it.
	blocks := wait > 0 && (request.State == scheduler.Pending || !out.Repeated)
	if blocks && request.State == scheduler.Pending {
		request, err = awaitRequest(c, submit.ID, wait)
	}
	if blocks && c.r.Context().Err() != nil {
		ending = putDeserted
		return c.r.Context().Err()
	} else if err != nil {
		return err
	}
	status := http.StatusOK
	switch request.State {
	case scheduler.Pending:
		status = http.StatusAccepted
	case scheduler.Granted:
		status = http.StatusCreated
	case scheduler.Failed:
		return s.explained(c, failf(api.CodeUnsatisfiable, "%s", cmp.Or(request.Cause, "the request can never be granted")), why)
	}
	r.sendRequest(c, status, request, api.Refusal{}, out.Warnings)
	ending = putAnswered
	if blocks && c.FlushError() != nil {
		ending = putDeserted
	}
	return nil
}

// abandon cancels the request of a blocking call whose caller has gone, or frees its grant.
// Nobody else would, so it keeps trying while the service is overloaded.
func (s *Server) abandon(c *call, id string) {
	cancel := scheduler.Cancel{Actor: c.actor, ID: id, Cause: "the caller disconnected"}
	for {
		_, err := c.svc.Do(context.Background(), cancel)
		if err == nil {
			return
		} else if !errors.Is(err, service.ErrOverloaded) {
			s.options.Logger.Warn("an abandoned request was not cancelled", "request", id, "error", err)
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// awaitRequest returns a request once it is not pending, or as it stands after the wait.
func awaitRequest(c *call, id string, wait time.Duration) (request *scheduler.Request, err error) {
	if wait > 0 {
		ctx, cancel := c.waiting(wait)
		defer cancel()
		request, err = c.svc.Await(ctx, id)
	} else {
		err = c.read(func(s *scheduler.View) { request = s.Request(id) })
	}
	if err == nil && request == nil {
		err = failf(api.CodeNotFound, "there is no request %q", text.Excerpt(id))
	}
	return request, err
}

func (s *Server) getRequest(c *call) error {
	wait, explain := c.query.duration("wait"), c.query.flag("explain", false)
	r, err := c.renderer()
	if err != nil {
		return err
	}
	request, err := awaitRequest(c, c.id(), wait)
	if err != nil {
		return err
	}
	var why api.Refusal
	if explain && request.State == scheduler.Pending {
		why = s.refusal(c, questionOf(request.Ask, request.ID), request.Detail(), traverser.Busy, traverser.Unsatisfiable)
	}
	r.sendRequest(c, http.StatusOK, request, why, nil)
	return nil
}

func (s *Server) listRequests(c *call) error {
	after, limit := c.query.position(), c.query.limit()
	only := c.query.filter(api.StatePending, api.StatusHeld)
	r, err := c.renderer()
	if err != nil {
		return err
	}
	var page []*scheduler.Request
	var total int
	if err := c.read(func(s *scheduler.View) { page, total = only.requests(s, after, limit+1) }); err != nil {
		return err
	}
	page, next := cut(page, limit, func(last *scheduler.Request) string { return positionCursor(last.Position) })
	r.begin(c, http.StatusOK)
	r.raw(`{"requests": [`)
	for _, request := range page {
		if r.nextItem() {
			r.request(request, api.Refusal{}, nil)
		}
	}
	r.raw("]")
	if only.counts {
		r.number("total", int64(total))
	}
	r.textIfAny("next", next)
	r.raw("}")
	r.end(c)
	return nil
}

func (s *Server) changeRequest(c *call) error {
	var body api.RequestChange
	if err := c.decode(&body); err != nil {
		return err
	}
	return c.replyWithRequest(scheduler.ChangeRequest{Actor: c.actor, ID: c.id(), Held: body.Held, Priority: body.Priority})
}

func (s *Server) renew(c *call) error {
	return c.replyWithRequest(scheduler.Renew{Actor: c.actor, ID: c.id()})
}

// replyWithRequest applies a command, and answers with the request that it was about.
func (c *call) replyWithRequest(command scheduler.Command) error {
	r, err := c.renderer()
	if err != nil {
		return err
	}
	out, err := c.do(command)
	if err == nil {
		r.sendRequest(c, http.StatusOK, out.Request, api.Refusal{}, nil)
	}
	return err
}

func (s *Server) cancel(c *call) error {
	return c.finish(scheduler.Cancel{Actor: c.actor, ID: c.id(), Group: c.query.text("group"), Cause: c.query.text("cause")})
}

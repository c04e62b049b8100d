package server

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/text"
)

const eventsPath = "/v1/events"

// resumeAfter returns the id of the last event that the caller has, or -1 if they name none.
func resumeAfter(c *call) (int64, error) {
	after := c.query.integer("after", -1, 0, math.MaxInt64)
	// The header wins, as a browser reconnects to the URL that it began with.
	if header := c.r.Header.Get("Last-Event-ID"); header != "" {
		var err error
		after, err = strconv.ParseInt(header, 10, 64)
		if err != nil || after < 0 {
			return 0, failf(api.CodeInvalid, "Last-Event-ID is %q; use the id of an event, or 0 for all that are kept", text.Excerpt(header))
		}
	}
	return after, c.query.err
}

func (s *Server) events(c *call) error {
	job := c.query.integer("job", 0, 1, math.MaxInt64)
	back := c.query.integer("back", 0, 0, math.MaxInt64)
	after, err := resumeAfter(c)
	if err != nil {
		return err
	}
	var latest int64
	if err := c.read(func(s *scheduler.View) { latest = s.LastEvent() }); err != nil {
		return err
	}
	missed := after > latest // the id is of another history, as before a restore
	if missed {
		after = latest
	} else if after < 0 {
		after = max(latest-back, 0)
	}
	c.Header().Set("Content-Type", "text/event-stream")
	c.Header().Set("Cache-Control", "no-store")
	c.Header().Set(api.KeepAliveHeader, fmt.Sprint(s.options.Limits.KeepAlive.Seconds()))
	// An id with no data fires no event, but sets where the client resumes.
	out := fmt.Appendf(nil, ": open\nid: %d\n\n", after)
	if forgotten := c.svc.Forgotten(); after < forgotten {
		after, missed = forgotten, true // said at once, as the next event may be long in coming
	}
	var events []scheduler.Event
	var speakBy time.Time // or the reader would take the stream for dead
	for {
		if missed {
			out = appendEvent(out, api.Event{Kind: api.KindMissed})
		}
		for _, e := range events {
			after = e.ID
			if job != 0 && e.Job != job {
				continue
			}
			out = appendEvent(out, api.Event{ID: e.ID, Time: e.Time.Unix(), Kind: string(e.Kind), Owner: e.Owner, Job: e.Job,
				Request: e.Request, Worker: e.Worker, WorkerType: e.WorkerType, Hosts: e.Hosts, Dataflow: e.Dataflow, Cause: e.Cause})
		}
		if len(out) == 0 && !time.Now().Before(speakBy) {
			out = append(out, ": alive\n\n"...)
		}
		if len(out) > 0 {
			if _, err := c.Write(out); err != nil || c.FlushError() != nil {
				return nil
			}
			out, speakBy = out[:0], time.Now().Add(s.options.Limits.KeepAlive)
		}
		ctx, cancel := c.waiting(time.Until(speakBy))
		events, missed, err = c.svc.Events(ctx, after)
		quiet := ctx.Err() == context.DeadlineExceeded
		cancel()
		if err != nil && !quiet || s.draining.Err() != nil || c.r.Context().Err() != nil {
			return nil // the client resumes, here or with the next leader
		}
		if err := s.admit(c, Read); err != nil {
			return nil // its token has been withdrawn
		}
	}
}

func appendEvent(dst []byte, e api.Event) []byte {
	if e.ID != 0 {
		dst = fmt.Appendf(dst, "id: %d\n", e.ID)
	}
	data, _ := encode(e) // it has only strings and numbers, and JSON keeps them on one line
	return fmt.Appendf(dst, "event: %s\ndata: %s\n\n", e.Kind, data)
}

package server

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
)

// Header values that every answer shares.
var (
	noSniff  = []string{"nosniff"}
	jsonType = []string{"application/json"}
)

// call is one request, and the writer of its answer. Every write has a deadline.
type call struct {
	http.ResponseWriter
	r     *http.Request
	svc   *service.Service // nil on a local route
	actor scheduler.Actor
	role  Role
	query query

	server   *Server
	watches  bool  // it is a long poll or a stream
	buffered int64 // the bytes of its body that count in Server.buffered
	planned  int   // the status that the first write sends; 0 for 200
	status   int   // that has been sent
	problem  *api.Problem
}

func (c *call) WriteHeader(status int) {
	if c.status < http.StatusOK {
		c.status = status
	}
	c.ResponseWriter.WriteHeader(status)
}

// Write sends part of the body. A reader who stalls for the write timeout is dropped.
func (c *call) Write(data []byte) (written int, err error) {
	const piece = 64 << 10
	if c.status == 0 {
		c.WriteHeader(cmp.Or(c.planned, http.StatusOK))
	}
	if c.r.Method == http.MethodHead {
		return 0, http.ErrBodyNotAllowed // so that the rest of the body is not made
	}
	for written < len(data) && err == nil {
		c.writeBy(time.Now().Add(c.server.options.Limits.WriteTimeout))
		var n int
		n, err = c.ResponseWriter.Write(data[written:min(written+piece, len(data))])
		written += n
	}
	return written, err
}

// FlushError sends what has been written. It then lifts the deadline, which under HTTP/2 would
// otherwise end a stream that is merely quiet.
func (c *call) FlushError() error {
	c.writeBy(time.Now().Add(c.server.options.Limits.WriteTimeout))
	defer c.writeBy(time.Time{})
	return http.NewResponseController(c.ResponseWriter).Flush()
}

func (c *call) writeBy(deadline time.Time) {
	_ = http.NewResponseController(c.ResponseWriter).SetWriteDeadline(deadline) // a writer without deadlines has no connection to stall
}

// reads reports whether the method changes nothing.
func (c *call) reads() bool { return c.r.Method == http.MethodGet || c.r.Method == http.MethodHead }

// id returns the {id} of the path.
func (c *call) id() string {
	id := chi.URLParam(c.r, "id")
	if c.r.URL.RawPath != "" { // the router then matched the escaped path
		id, _ = url.PathUnescape(id) // net/http has checked the escapes
	}
	return id
}

// do applies a command, and returns once it is stored.
func (c *call) do(command scheduler.Command) (scheduler.Outcome, error) {
	return c.svc.Do(c.r.Context(), command)
}

// read shows look what is stored. It waits for no command.
func (c *call) read(look func(*scheduler.View)) error {
	view, err := c.svc.View(c.r.Context())
	if err == nil {
		look(view)
	}
	return err
}

// inspect gives look a turn at the scheduler, for what needs the ledger.
func (c *call) inspect(look func(*scheduler.Scheduler)) error { return c.svc.Read(c.r.Context(), look) }

// waiting returns a context that ends after a time, when the caller leaves, or when the server drains.
func (c *call) waiting(limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(c.r.Context(), limit)
	stop := context.AfterFunc(c.server.draining, cancel)
	return ctx, func() { stop(); cancel() }
}

// finish applies a command, and answers 204.
func (c *call) finish(command scheduler.Command) error {
	_, err := c.do(command)
	if err == nil {
		c.WriteHeader(http.StatusNoContent)
	}
	return err
}

package server

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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
	query query

	server   *Server
	watches  bool  // it may wait for long
	buffered int64 // its part of Server.buffered
	status   int
	problem  *api.Problem
}

func (c *call) WriteHeader(status int) {
	if c.status < http.StatusOK {
		c.status = status
	}
	c.ResponseWriter.WriteHeader(status)
}

func (c *call) Write(data []byte) (written int, err error) {
	const piece = 64 << 10
	if c.status == 0 {
		c.status = http.StatusOK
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
	if c.r.URL.RawPath != "" { // which the router then went by
		id, _ = url.PathUnescape(id) // the URL has been parsed
	}
	return id
}

// do applies a command, and returns once it is stored.
func (c *call) do(command scheduler.Command) (scheduler.Outcome, error) {
	return c.svc.Do(c.r.Context(), command)
}

// read runs look under the service's lock.
func (c *call) read(look func(*scheduler.Scheduler)) error { return c.svc.Read(c.r.Context(), look) }

// waiting returns a context that ends after a time, when the caller leaves, or when the server drains.
func (c *call) waiting(limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(c.r.Context(), limit)
	stop := context.AfterFunc(c.server.draining, cancel)
	return ctx, func() { stop(); cancel() }
}

// reply answers with a value as JSON.
func (c *call) reply(status int, value any) error {
	body, err := encode(value)
	if err == nil {
		c.send(status, body)
	}
	return err
}

func encode(value any) ([]byte, error) {
	return json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
}

// send answers with JSON text, to which it appends a newline.
func (c *call) send(status int, body []byte) {
	header := c.Header()
	if header["Content-Type"] == nil {
		header["Content-Type"] = jsonType
	}
	header["Content-Length"] = []string{strconv.Itoa(len(body) + 1)}
	c.WriteHeader(status)
	_, _ = c.Write(append(body, '\n')) // there is no one to tell that the caller has gone
}

// finish applies a command whose success needs no words.
func (c *call) finish(command scheduler.Command) error {
	_, err := c.do(command)
	if err == nil {
		c.WriteHeader(http.StatusNoContent)
	}
	return err
}

package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/slotwise/slotwise/internal/format/timespan"
	"github.com/slotwise/slotwise/internal/httpapi/api"
)

// View says how an answer shows resources.
type View struct {
	Format string // a writer's name; "" for the service's default
	Brief  bool   // a summary instead
}

func (v View) query() url.Values {
	query := url.Values{"format": {v.Format}}
	if v.Brief {
		query.Set("brief", "true")
	}
	return query
}

func fetch[T any](ctx context.Context, c *Client, call Call) (*T, error) {
	answer := new(T)
	if err := c.Do(ctx, call, answer); err != nil {
		return nil, err
	}
	return answer, nil
}

// list follows the pages of a list to its end.
func list[Page, Item any](ctx context.Context, c *Client, path string, query url.Values, open func(*Page) ([]Item, string)) ([]Item, error) {
	all := []Item{}
	query.Set("limit", "1000")
	for {
		page, err := fetch[Page](ctx, c, Call{Method: http.MethodGet, Path: path, Query: query})
		if err != nil {
			return nil, err
		}
		items, next := open(page)
		all = append(all, items...)
		if next == "" || next == query.Get("after") {
			return all, nil
		}
		query.Set("after", next)
	}
}

// encode returns a body as JSON. These types hold only strings and numbers, so it cannot fail.
func encode[T api.Registration | api.ResourceChange | api.RequestChange](body T) []byte {
	encoded, _ := json.Marshal(body)
	return encoded
}

// named calls a route that ends in an id, or has one before a suffix.
func (c *Client) named(ctx context.Context, call Call, id, suffix string, answer any) error {
	if id == "" || id == "." || id == ".." {
		return &api.Problem{Status: http.StatusBadRequest, Code: api.CodeInvalid, Detail: fmt.Sprintf("%q cannot be an id; use letters, digits and dashes", id)}
	}
	call.Path += "/" + url.PathEscape(id) + suffix
	return c.Do(ctx, call, answer)
}

func fetchNamed[T any](ctx context.Context, c *Client, call Call, id, suffix string) (*T, error) {
	answer := new(T)
	if err := c.named(ctx, call, id, suffix, answer); err != nil {
		return nil, err
	}
	return answer, nil
}

// Match runs an operation on a jobspec; at is the time for "reserve_at", and otherwise 0. However
// often it has to try, it makes one job at most.
func (c *Client) Match(ctx context.Context, op string, at int64, jobspec []byte, view View) (*api.Job, error) {
	call := Call{Method: http.MethodPost, Path: "/v1/match", Query: view.query(), Body: jobspec}
	if c.options.Patience > 0 || len(c.servers) > 1 {
		call.Header = http.Header{"Idempotency-Key": {rand.Text()}}
	}
	call.Query.Set("op", op)
	if at != 0 {
		call.Query.Set("at", strconv.FormatInt(at, 10))
	}
	return fetch[api.Job](ctx, c, call)
}

// Job returns a live job.
func (c *Client) Job(ctx context.Context, id int64, view View) (*api.Job, error) {
	return fetch[api.Job](ctx, c, Call{Method: http.MethodGet, Path: fmt.Sprint("/v1/jobs/", id), Query: view.query()})
}

// Filter narrows a list of jobs or requests. An empty field passes all.
type Filter struct {
	Owner, Queue, Status string
	Node                 string // a hostlist; for jobs only
}

func (f Filter) addTo(query url.Values) url.Values {
	query.Set("owner", f.Owner)
	query.Set("queue", f.Queue)
	query.Set("status", f.Status)
	query.Set("node", f.Node)
	if f != (Filter{}) {
		query.Set("total", "false") // or each page would cost as much as the whole list
	}
	return query
}

// Jobs returns the live jobs that pass a filter, in order of id.
func (c *Client) Jobs(ctx context.Context, only Filter, view View) ([]api.Job, error) {
	return list(ctx, c, "/v1/jobs", only.addTo(view.query()), func(page *api.JobList) ([]api.Job, string) { return page.Jobs, page.Next })
}

// EndJob frees a job, or cancels a reservation.
func (c *Client) EndJob(ctx context.Context, id int64) error {
	return c.Do(ctx, Call{Method: http.MethodDelete, Path: fmt.Sprint("/v1/jobs/", id), Once: true}, nil)
}

// Submission is a slot request. A zero field takes the service's default.
type Submission struct {
	ID, Mode, Group string
	Timeout         time.Duration // timespan.Forever for none
	Lease           time.Duration // it ends unless it is renewed this often
	Priority        int
	Body            []byte // a jobspec, or an api.Ask
}

// Submit sends a slot request, and does not wait for it.
func (c *Client) Submit(ctx context.Context, s Submission, view View) (*api.Request, error) {
	query := view.query()
	query.Set("mode", s.Mode)
	query.Set("group", s.Group)
	if s.Timeout == timespan.Forever {
		query.Set("timeout", api.NoTimeout)
	} else if s.Timeout != 0 {
		query.Set("timeout", s.Timeout.String())
	}
	if s.Lease != 0 {
		query.Set("lease", s.Lease.String())
	}
	if s.Priority != 0 {
		query.Set("priority", strconv.Itoa(s.Priority))
	}
	return fetchNamed[api.Request](ctx, c, Call{Method: http.MethodPut, Path: "/v1/requests", Query: query, Body: s.Body}, s.ID, "")
}

// Request returns a slot request as soon as it is not pending, or when the wait, which may be 0, is over.
func (c *Client) Request(ctx context.Context, id string, wait time.Duration, view View) (*api.Request, error) {
	return fetchNamed[api.Request](ctx, c, Call{Method: http.MethodGet, Path: "/v1/requests", Query: view.query(), Wait: wait}, id, "")
}

// ExplainRequest returns a slot request, with why its jobspec does not match if it waits.
func (c *Client) ExplainRequest(ctx context.Context, id string) (*api.Request, error) {
	query := View{Brief: true}.query()
	query.Set("explain", "true")
	return fetchNamed[api.Request](ctx, c, Call{Method: http.MethodGet, Path: "/v1/requests", Query: query}, id, "")
}

// Waiting returns the waiting requests that pass a filter, in the queue's order. If the queue moves between two pages,
// some may be missed.
func (c *Client) Waiting(ctx context.Context, only Filter) ([]api.Request, error) {
	return list(ctx, c, "/v1/requests", only.addTo(url.Values{}), func(page *api.RequestList) ([]api.Request, string) { return page.Requests, page.Next })
}

// ChangeRequest holds a waiting request, releases it, or gives it another priority.
func (c *Client) ChangeRequest(ctx context.Context, id string, change api.RequestChange) (*api.Request, error) {
	return fetchNamed[api.Request](ctx, c, Call{Method: http.MethodPatch, Path: "/v1/requests", Body: encode(change)}, id, "")
}

// Renew starts a request's lease afresh, and returns the request in brief. A server that is silent for the timeout is passed over.
func (c *Client) Renew(ctx context.Context, id string, timeout time.Duration) (*api.Request, error) {
	return fetchNamed[api.Request](ctx, c, Call{Method: http.MethodPost, Path: "/v1/requests", Query: View{Brief: true}.query(), Timeout: timeout}, id, "/renew")
}

// Cancel cancels or releases a slot request. An unknown id is no error.
func (c *Client) Cancel(ctx context.Context, id, group, cause string) error {
	return c.named(ctx, Call{Method: http.MethodDelete, Path: "/v1/requests", Query: url.Values{"group": {group}, "cause": {cause}}}, id, "", nil)
}

// Resources returns the vertices for which an expression holds; all of them for "".
func (c *Client) Resources(ctx context.Context, where string, view View) (*api.Resources, error) {
	query := view.query()
	query.Set("where", where)
	return fetch[api.Resources](ctx, c, Call{Method: http.MethodGet, Path: "/v1/resources", Query: query})
}

// Usage returns what each type in the machine is doing, in alphabetical order.
func (c *Client) Usage(ctx context.Context) ([]api.Usage, error) {
	var root api.Map
	err := c.Do(ctx, Call{Method: http.MethodGet, Path: "/v1/map", Query: url.Values{"count": {"1"}, "limit": {"2"}}}, &root)
	return root.Usage, err
}

// ChangeResources sets the status or properties of vertices.
func (c *Client) ChangeResources(ctx context.Context, change api.ResourceChange) error {
	return c.Do(ctx, Call{Method: http.MethodPatch, Path: "/v1/resources", Body: encode(change)}, nil)
}

// Workers returns all workers, in order of registration.
func (c *Client) Workers(ctx context.Context) ([]api.Worker, error) {
	return list(ctx, c, "/v1/workers", url.Values{}, func(page *api.WorkerList) ([]api.Worker, string) { return page.Workers, page.Next })
}

// Worker returns one worker.
func (c *Client) Worker(ctx context.Context, id string) (*api.Worker, error) {
	return fetchNamed[api.Worker](ctx, c, Call{Method: http.MethodGet, Path: "/v1/workers"}, id, "")
}

// RegisterWorker announces a worker.
func (c *Client) RegisterWorker(ctx context.Context, id string, r api.Registration) (*api.Worker, error) {
	return fetchNamed[api.Worker](ctx, c, Call{Method: http.MethodPut, Path: "/v1/workers", Body: encode(r)}, id, "")
}

// Heartbeat says that a worker lives. One that has been lost gets api.CodeNotFound.
// A server that is silent for the timeout is passed over.
func (c *Client) Heartbeat(ctx context.Context, id string, timeout time.Duration) (*api.Worker, error) {
	return fetchNamed[api.Worker](ctx, c, Call{Method: http.MethodPost, Path: "/v1/workers", Timeout: timeout}, id, "/heartbeat")
}

// RemoveWorker says that a worker has stopped. One that is gone already gets api.CodeNotFound.
func (c *Client) RemoveWorker(ctx context.Context, id, cause string) error {
	return c.named(ctx, Call{Method: http.MethodDelete, Path: "/v1/workers", Query: url.Values{"cause": {cause}}}, id, "", nil)
}

// LoseWorker is RemoveWorker for one that may still run.
func (c *Client) LoseWorker(ctx context.Context, id, cause string) error {
	return c.named(ctx, Call{Method: http.MethodDelete, Path: "/v1/workers", Query: url.Values{"cause": {cause}, "running": {"true"}}}, id, "", nil)
}

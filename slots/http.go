package slots

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/httpapi/futures"
)

// ConnectOptions configures [Connect]. The zero value suits a server on loopback.
type ConnectOptions struct {
	// Token is sent as a bearer token. It needs the role "submit".
	Token string
	// RootCAs are trusted for https; nil means the system's.
	RootCAs *x509.CertPool
	// Patience is how long a request or a cancel is tried again while the service is away, before it
	// fails with [ErrUnavailable]; 0 means a minute. What the service has accepted outlasts any absence.
	Patience time.Duration
}

// Connect returns a provider that uses the service at a URL such as "http://127.0.0.1:8080", or at
// several with commas between them. It sends nothing yet, so the only errors are malformed arguments.
//
// The provider outlasts a restart or a failover of the server. It repeats a call under the same id,
// so nothing is granted twice. However many requests wait, they share one connection.
func Connect(server string, options ConnectOptions) (Provider, error) {
	c, err := client.New(client.Options{Server: server, Token: options.Token, Roots: options.RootCAs,
		Patience: cmp.Or(options.Patience, time.Minute), Timeout: 10 * time.Second})
	if err != nil {
		return nil, err
	}
	return &httpProvider{futures.New(httpBackend{c}), c}, nil
}

type httpProvider struct {
	*futures.Tracker[*Grant]
	client *client.Client
}

func (p *httpProvider) Request(ctx context.Context, r Request) Future {
	body, _ := json.Marshal(r) // it holds only strings and integers
	return p.Submit(ctx, futures.Submission{ID: r.ID, Mode: string(r.Mode), Group: r.Group, Timeout: r.Timeout, Priority: r.Priority, Body: body})
}

func (p *httpProvider) Close() error {
	p.Tracker.Close()
	p.client.Close()
	return nil
}

type httpBackend struct{ client *client.Client }

// plainView is the one format that can show any job, and that shares' fields are named after.
var plainView = client.View{Format: "json"}

func (b httpBackend) Submit(ctx context.Context, s futures.Submission) (futures.Status[*Grant], error) {
	submission := client.Submission{ID: s.ID, Mode: s.Mode, Group: s.Group, Timeout: s.Timeout, Priority: s.Priority, Body: s.Body}
	return statusOf(b.client.Submit(ctx, submission, plainView))
}

func (b httpBackend) Status(ctx context.Context, id string) (futures.Status[*Grant], error) {
	r, err := b.client.Request(ctx, id, 0, plainView)
	if client.Code(err) == api.CodeNotFound {
		return futures.Status[*Grant]{State: futures.Unknown}, nil
	}
	return statusOf(r, err)
}

func (b httpBackend) Cancel(ctx context.Context, id, group, cause string) error {
	return errorOf(b.client.Cancel(ctx, id, group, cause))
}

func (b httpBackend) Watch(ctx context.Context, entered func(id, state string), resumed func()) error {
	return errorOf(b.client.Events(ctx, func(e api.Event) {
		if state, found := strings.CutPrefix(e.Kind, "request_"); found {
			entered(e.Request, state)
		} else if e.Kind == api.KindMissed {
			resumed()
		}
	}))
}

func errorOf(err error) error {
	problem, refused := errors.AsType[*api.Problem](err)
	switch {
	case err == nil:
		return nil
	case !refused || client.Temporary(err) || problem.Code == api.CodeInternal:
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	case problem.Code == api.CodeUnauthorized:
		return futures.Because(ErrDenied, problem.Detail)
	case problem.Code == api.CodeTooLarge:
		return futures.Because(ErrInvalid, problem.Detail)
	}
	return futures.Refused(problem.Code, problem.Detail)
}

func statusOf(r *api.Request, err error) (futures.Status[*Grant], error) {
	if err != nil {
		return futures.Status[*Grant]{}, errorOf(err)
	}
	jobs := r.Jobs
	if jobs == nil && r.Job != nil {
		jobs = []api.Job{*r.Job}
	}
	return futures.Status[*Grant]{State: r.State, Cause: r.Cause, Grant: func(held context.Context) *Grant {
		grant := &Grant{ID: r.ID, Context: held}
		for _, job := range jobs {
			grant.Slots = append(grant.Slots, slotOf(job))
		}
		return grant
	}}, nil
}

func slotOf(job api.Job) Slot {
	slot := Slot{ID: job.ID, Start: time.Unix(job.Start, 0)}
	if job.End != nil {
		slot.End = time.Unix(*job.End, 0)
	}
	if cut := job.WorkerSlot; cut != nil {
		slot.Worker, slot.Profile, slot.Alternative, slot.Locality = cut.Worker, maps.Clone(cut.Profile), cut.Alternative, cut.Locality
		for _, rule := range cut.Broken {
			slot.Broken = append(slot.Broken, Rule(rule))
		}
		return slot
	}
	slot.Parts, slot.Resources = futures.ReadPlain[Part, Share](job.Resources)
	return slot
}

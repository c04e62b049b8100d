package bridge

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/slots"
)

// worker is one of the service's that offers the cluster's resource.
type worker struct {
	id      string
	state   slots.WorkerState
	started bool     // by the service, which can therefore replace it
	slots   int      // that it offers
	held    []string // the bridge's requests that are granted there
}

// bookState is the cluster's part of the service at one moment.
type bookState struct {
	workers []worker
	waiting []string // the bridge's pending requests, oldest first
	reason  string   // why the newest of them waits
	// stuck are pending requests, not among those above, that name the job and wait at the maximum. In
	// mode tasks the service starts workers for all of a job's requests or none, so they are sent again alone.
	stuck   []string
	failure string // the cause of one that has failed since the last reading
}

// books reads and changes the bridge's slot requests, which it knows by the prefix of their ids.
type books struct {
	client *client.Client
	name   string

	// These spare the service, whose other jobs and requests may be many.
	requestOf map[int64]string // by the id of each job on the cluster's workers
	unsettled []string         // the requests that may be waiting
	current   bool             // no request waits that is not in unsettled
}

func newBooks(c *client.Client, name string) *books { return &books{client: c, name: name} }

func (b *books) prefix() string { return Resource(b.name) + "-" }

// forget drops what is remembered, after a call whose outcome is unknown.
func (b *books) forget() {
	b.requestOf = nil
	b.current = false
}

// read lists the waiting requests before the workers, so that one which is granted in between is not missed.
func (b *books) read(ctx context.Context) (state bookState, err error) {
	var waiting []api.Request
	if !b.current || len(b.unsettled) > 0 {
		waiting, err = b.client.Waiting(ctx, client.Filter{})
		if err != nil {
			return state, err
		}
	}
	state.workers, err = b.readWorkers(ctx)
	if err != nil {
		return state, err
	}
	live := map[string]bool{}
	for _, w := range state.workers {
		for _, id := range w.held {
			live[id] = true
		}
	}
	for _, r := range waiting {
		if !strings.HasPrefix(r.ID, b.prefix()) || live[r.ID] {
			continue
		}
		live[r.ID] = true
		state.reason = r.Reason
		if r.Reason == "at_max" && !strings.HasSuffix(r.ID, aloneSuffix) {
			state.stuck = append(state.stuck, r.ID)
		} else {
			state.waiting = append(state.waiting, r.ID)
		}
	}
	// A list of several pages can miss a request while the queue moves.
	for _, id := range b.unsettled {
		if live[id] {
			continue
		}
		r, err := b.client.Request(ctx, id, 0, client.View{Brief: true})
		switch {
		case client.Code(err) == api.CodeNotFound:
		case err != nil:
			return state, err
		case r.State == api.StatePending:
			state.waiting = append(state.waiting, id)
		case r.State == api.StateFailed:
			state.failure = r.Cause
		}
	}
	b.unsettled = slices.Concat(state.waiting, state.stuck)
	b.current = true
	return state, nil
}

func (b *books) readWorkers(ctx context.Context) (workers []worker, err error) {
	all, err := b.client.Workers(ctx)
	if err != nil {
		return nil, err
	}
	requestOf := map[int64]string{}
	for _, listed := range all {
		w := worker{id: listed.ID, state: slots.WorkerState(listed.State), started: listed.Type != "", slots: int(listed.Total[Resource(b.name)])}
		if w.slots == 0 {
			continue
		}
		for _, id := range listed.Jobs {
			request, known := b.requestOf[id]
			if !known {
				job, err := b.client.Job(ctx, id, client.View{Brief: true})
				if client.Code(err) == api.CodeNotFound {
					continue
				} else if err != nil {
					return nil, err
				}
				request = job.Request
			}
			requestOf[id] = request
			if strings.HasPrefix(request, b.prefix()) {
				w.held = append(w.held, request)
			}
		}
		workers = append(workers, w)
	}
	b.requestOf = requestOf
	return workers, nil
}

// aloneSuffix ends the id of a request that names no job.
const aloneSuffix = "-alone"

// submission returns a new request for one slot.
func (b *books) submission(locality *api.Locality, alone bool) client.Submission {
	id := b.prefix() + strings.ToLower(rand.Text())
	ask := api.Ask{Member: api.Member{Profile: map[string]int64{Resource(b.name): 1}, Locality: locality}}
	if alone {
		id += aloneSuffix
	} else {
		ask.Job = b.name
	}
	body, _ := json.Marshal(ask) // it holds only strings and integers
	return client.Submission{ID: id, Body: body}
}

// pin holds more slots on a worker, at once or not at all.
func (b *books) pin(ctx context.Context, worker string, count int) error {
	for range count {
		s := b.submission(&api.Locality{Worker: worker}, false)
		s.Mode = string(slots.Immediate)
		if _, err := b.client.Submit(ctx, s, client.View{Brief: true}); err != nil {
			return err
		}
	}
	return nil
}

// ask requests slots on any worker. The service chooses types for all the requests of a job that
// arrive together, so they are sent side by side.
func (b *books) ask(ctx context.Context, count int, alone bool) error {
	const (
		atOnce = 32
		// A request that times out has its pending worker called off, so this outlasts any start.
		timeout = 30 * 24 * time.Hour
	)
	errs := make([]error, count)
	turns := make(chan struct{}, atOnce)
	var sending sync.WaitGroup
	for i := range count {
		s := b.submission(nil, alone)
		s.Timeout = timeout
		b.unsettled = append(b.unsettled, s.ID)
		turns <- struct{}{}
		sending.Go(func() {
			_, errs[i] = b.client.Submit(ctx, s, client.View{Brief: true})
			<-turns
		})
	}
	sending.Wait()
	return cmp.Or(errs...)
}

func (b *books) cancel(ctx context.Context, ids []string) error {
	for _, id := range ids {
		if err := b.client.Cancel(ctx, id, "", "Flink does not need the slot"); err != nil {
			return err
		}
	}
	return nil
}

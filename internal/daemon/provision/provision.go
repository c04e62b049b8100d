// Package provision starts and stops the workers that the service asks for and gives up.
package provision

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/slots"
)

// Worker is one that the service asked for, from its catalogue.
type Worker struct {
	ID, Type string
	Hosts    string // a hostlist, if it is booked on the machine
}

// Provisioner makes and ends workers. Its methods are safe for concurrent use.
type Provisioner interface {
	// Manages reports whether it can start workers of a type. Others are left to whoever follows the events.
	Manages(workerType string) bool
	// Start begins to start a worker. The channel gets one value: nil when the provisioner's part is
	// done, or why the worker failed. That may be as late as the worker's own end.
	Start(Worker) <-chan error
	// Stop ends a worker, or the attempt to start it. It returns in bounded time, and may be called
	// for a worker that is gone, or that another process started.
	Stop(Worker) error
}

// Options configures [Run]. Only Provisioner is required.
type Options struct {
	Provisioner Provisioner
	// Concurrency is how many starts may be under way, and likewise stops; default: 16. A start is
	// under way until it returns or its worker registers.
	Concurrency int
	// Patience is how long a pending worker that an earlier leader may have started gets to register,
	// before it is stopped and started anew; default: 1 minute.
	Patience time.Duration
	Retry    time.Duration // before a failed stop is tried again, doubling each time; default: 1 second
	// StopAll stops the workers when Run ends. It is for a service whose state ends with it.
	// Otherwise they go on, for the next leader.
	StopAll bool
	Logger  *slog.Logger
}

// shutdownWait is how long Run waits at its end for the stops that are under way.
const shutdownWait = 15 * time.Second

// manager holds a goroutine for each worker, and tells it what the service has decided.
type manager struct {
	Options
	svc           *service.Service
	starts, stops chan struct{} // hold a value for each that is under way
	workers       map[Worker]*managed
	lifecycles    sync.WaitGroup
}

// Run follows the service until ctx ends, which is no error, or the service stops. Only a leader runs it.
func Run(ctx context.Context, svc *service.Service, o Options) error {
	if o.Provisioner == nil || o.Concurrency < 0 || o.Patience < 0 || o.Retry < 0 {
		return errors.New("provisioning needs a provisioner, and limits that are not negative")
	}
	o.Concurrency = cmp.Or(o.Concurrency, 16)
	o.Patience = cmp.Or(o.Patience, time.Minute)
	o.Retry = cmp.Or(o.Retry, time.Second)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	m := &manager{Options: o, svc: svc, workers: map[Worker]*managed{},
		starts: make(chan struct{}, o.Concurrency), stops: make(chan struct{}, o.Concurrency)}
	following, cancel := context.WithCancel(ctx)
	err := m.follow(following)
	cancel()
	finished := make(chan struct{})
	go func() { m.lifecycles.Wait(); close(finished) }()
	select {
	case <-finished:
	case <-time.After(shutdownWait):
		o.Logger.Warn("some workers are still being stopped")
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (m *manager) follow(ctx context.Context) error {
	seen, err := m.reconcile(ctx, true)
	// The service keeps only its own events, so those from before this moment tell which of the
	// pending workers no earlier leader can have started.
	for after := int64(0); err == nil; {
		var events []scheduler.Event
		events, _, err = m.svc.Events(ctx, after)
		if err != nil {
			break
		}
		if events[0].ID > max(after, seen)+1 {
			seen, err = m.reconcile(ctx, false)
		}
		for _, e := range events {
			m.handle(ctx, e, e.ID <= seen)
			after = e.ID
		}
	}
	return err
}

// handle passes an event on. An old one is already reflected in m.workers, unless its worker has gone.
func (m *manager) handle(ctx context.Context, e scheduler.Event, old bool) {
	w := Worker{e.Worker, e.WorkerType, e.Hosts}
	if w.Type == "" || !m.Provisioner.Manages(w.Type) {
		return
	}
	c := m.workers[w]
	switch e.Kind {
	case scheduler.WorkerWanted:
		if c != nil {
			c.neverStarted.set()
		} else if !old {
			m.track(ctx, w, slots.WorkerPending, false)
		}
	case scheduler.WorkerRegistered:
		if c != nil {
			c.registered.set()
		}
	case scheduler.WorkerReleased:
		if c != nil {
			c.unwanted.set()
		}
	case scheduler.WorkerLost, scheduler.WorkerRemoved:
		if c == nil && old {
			m.track(ctx, w, scheduler.WorkerDraining, true)
		}
		m.forget(w)
	}
}

// forget has a worker stopped, if it has not been, and forgets it.
func (m *manager) forget(w Worker) {
	if c := m.workers[w]; c != nil {
		c.unwanted.set()
		c.gone.set()
		delete(m.workers, w)
	}
}

// reconcile brings m.workers in line with the service's workers, and returns the id of the last
// event that led to those. At first, any of them may have been started by an earlier leader.
func (m *manager) reconcile(ctx context.Context, first bool) (seen int64, err error) {
	var workers []*scheduler.Worker
	if err := m.retryWhileUnavailable(ctx, func() error {
		view, err := m.svc.View(ctx)
		if err == nil {
			workers, seen = view.Workers(0, math.MaxInt), view.LastEvent()
		}
		return err
	}); err != nil {
		return 0, err
	}
	present := map[Worker]bool{}
	for _, listed := range workers {
		w := Worker{listed.ID, listed.Type, listed.Hosts}
		if w.Type == "" || listed.State == scheduler.WorkerQueued || !m.Provisioner.Manages(w.Type) {
			continue
		}
		present[w] = true
		if m.workers[w] == nil {
			m.track(ctx, w, listed.State, first)
		} else {
			m.workers[w].observe(listed.State)
		}
	}
	for w := range m.workers {
		if !present[w] {
			m.forget(w)
		}
	}
	return seen, nil
}

// retryWhileUnavailable repeats a call while the service is unavailable or overloaded.
func (m *manager) retryWhileUnavailable(ctx context.Context, call func() error) error {
	const pause = 200 * time.Millisecond
	for {
		err := call()
		if !errors.Is(err, service.ErrUnavailable) && !errors.Is(err, service.ErrOverloaded) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-m.svc.Done():
			return err
		case <-ctx.Done():
			return err
		}
	}
}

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
type Worker struct{ ID, Type string }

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

// lastStops is how long Run waits at its end for the stops that are under way.
const lastStops = 15 * time.Second

// follower holds a goroutine for each worker, and tells it what the service has decided.
type follower struct {
	Options
	svc           *service.Service
	starts, stops chan struct{} // hold a value for each that is under way
	charges       map[Worker]*charge
	tending       sync.WaitGroup
}

// Run follows the service until ctx ends, which is no error, or the service stops. Only a leader runs it.
func Run(ctx context.Context, svc *service.Service, o Options) error {
	if o.Provisioner == nil || o.Concurrency < 0 || o.Patience < 0 || o.Retry < 0 {
		return errors.New("provisioning needs a provisioner, and limits that are not negative")
	}
	o.Concurrency, o.Patience, o.Retry = cmp.Or(o.Concurrency, 16), cmp.Or(o.Patience, time.Minute), cmp.Or(o.Retry, time.Second)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	f := &follower{Options: o, svc: svc, charges: map[Worker]*charge{},
		starts: make(chan struct{}, o.Concurrency), stops: make(chan struct{}, o.Concurrency)}
	following, cancel := context.WithCancel(ctx)
	err := f.follow(following)
	cancel()
	finished := make(chan struct{})
	go func() { f.tending.Wait(); close(finished) }()
	select {
	case <-finished:
	case <-time.After(lastStops):
		o.Logger.Warn("some workers are still being stopped")
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (f *follower) follow(ctx context.Context) error {
	seen, err := f.reconcile(ctx, true)
	// The service keeps only its own events, so those from before this moment tell which of the
	// pending workers no earlier leader can have started.
	for after := int64(0); err == nil; {
		var events []scheduler.Event
		if events, _, err = f.svc.Events(ctx, after); err != nil {
			break
		}
		if events[0].ID > max(after, seen)+1 {
			seen, err = f.reconcile(ctx, false)
		}
		for _, e := range events {
			f.hear(ctx, e, e.ID <= seen)
			after = e.ID
		}
	}
	return err
}

// hear passes an event on. An old one is already accounted for in the charges, unless its worker has gone.
func (f *follower) hear(ctx context.Context, e scheduler.Event, old bool) {
	w := Worker{e.Worker, e.WorkerType}
	if w.Type == "" || !f.Provisioner.Manages(w.Type) {
		return
	}
	c := f.charges[w]
	switch e.Kind {
	case scheduler.WorkerWanted:
		if c != nil {
			c.unstarted.raise()
		} else if !old {
			f.take(ctx, w, slots.WorkerPending, false)
		}
	case scheduler.WorkerRegistered:
		if c != nil {
			c.registered.raise()
		}
	case scheduler.WorkerReleased:
		if c != nil {
			c.unwanted.raise()
		}
	case scheduler.WorkerLost, scheduler.WorkerRemoved:
		if c == nil && old {
			f.take(ctx, w, scheduler.WorkerDraining, true)
		}
		f.drop(w)
	}
}

// drop has a worker stopped, if it has not been, and forgets it.
func (f *follower) drop(w Worker) {
	if c := f.charges[w]; c != nil {
		c.unwanted.raise()
		delete(f.charges, w)
	}
}

// reconcile brings the charges in line with the service's workers, and returns the id of the last
// event that led to those. At first, any of them may have been started by an earlier leader.
func (f *follower) reconcile(ctx context.Context, first bool) (seen int64, err error) {
	var workers []*scheduler.Worker
	if err := f.insist(ctx, func() error {
		return f.svc.Read(ctx, func(s *scheduler.Scheduler) { workers, seen = s.Workers(0, math.MaxInt), s.LastEvent() })
	}); err != nil {
		return 0, err
	}
	present := map[Worker]bool{}
	for _, listed := range workers {
		w := Worker{listed.ID, listed.Type}
		if w.Type == "" || !f.Provisioner.Manages(w.Type) {
			continue
		}
		if present[w] = true; f.charges[w] == nil {
			f.take(ctx, w, listed.State, first)
		} else {
			f.charges[w].learn(listed.State)
		}
	}
	for w := range f.charges {
		if !present[w] {
			f.drop(w)
		}
	}
	return seen, nil
}

// insist repeats a call for as long as the service is away for a moment.
func (f *follower) insist(ctx context.Context, call func() error) error {
	const pause = 200 * time.Millisecond
	for {
		err := call()
		if !errors.Is(err, service.ErrUnavailable) && !errors.Is(err, service.ErrOverloaded) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-f.svc.Done():
			return err
		case <-ctx.Done():
			return err
		}
	}
}

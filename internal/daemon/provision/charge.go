package provision

import (
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/slots"
)

// flag is closed once something has become true. Only the follower's goroutine raises one.
type flag chan struct{}

func (f flag) raise() {
	if !f.raised() {
		close(f)
	}
}

func (f flag) raised() bool {
	select {
	case <-f:
		return true
	default:
		return false
	}
}

// charge is one worker in the provisioner's care.
type charge struct {
	Worker
	unstarted  flag // no earlier leader can have started it
	registered flag
	unwanted   flag // it is draining or gone
	launched   bool // by this leader; only its own goroutine knows
}

func (c *charge) learn(state slots.WorkerState) {
	switch state {
	case slots.WorkerRegistered:
		c.registered.raise()
	case scheduler.WorkerDraining:
		c.unwanted.raise()
	}
}

func (f *follower) take(ctx context.Context, w Worker, state slots.WorkerState, inherited bool) {
	c := &charge{Worker: w, unstarted: make(flag), registered: make(flag), unwanted: make(flag)}
	if c.learn(state); !inherited {
		c.unstarted.raise()
	}
	f.charges[w] = c
	f.tending.Go(func() { f.tend(ctx, c) })
}

// tend sees a worker through its whole life, so that its stop never overtakes its start.
func (f *follower) tend(ctx context.Context, c *charge) {
	if f.needsStart(ctx, c) {
		f.start(ctx, c)
	}
	select {
	case <-c.unwanted:
	case <-ctx.Done():
		if !c.unwanted.raised() && !f.StopAll {
			return
		}
	}
	if c.launched || c.registered.raised() || !c.unstarted.raised() {
		f.stop(ctx, c.Worker)
	}
	f.remove(ctx, c.Worker, "")
}

// needsStart waits until it is known whether a worker is on its way. If that stays in doubt,
// whatever there is of it is stopped, so that there are never two.
func (f *follower) needsStart(ctx context.Context, c *charge) bool {
	select {
	case <-c.unstarted:
		return true
	case <-time.After(f.Patience):
		f.Logger.Warn("a worker from before the restart has not registered", "worker", c.ID)
		f.stop(ctx, c.Worker)
		return true
	case <-c.registered:
	case <-c.unwanted:
	case <-ctx.Done():
	}
	return false
}

// start starts a worker when its turn comes, and watches for its failure.
func (f *follower) start(ctx context.Context, c *charge) {
	select {
	case f.starts <- struct{}{}:
	case <-c.unwanted:
		return
	case <-ctx.Done():
		return
	}
	if c.unwanted.raised() || c.registered.raised() || ctx.Err() != nil {
		<-f.starts
		return
	}
	f.Logger.Info("starting a worker", "worker", c.ID, "type", c.Type)
	c.launched = true
	result := f.Provisioner.Start(c.Worker)
	// wait reports whether the start's result is still to come, and still matters.
	var failure error
	wait := func(until flag) bool {
		select {
		case <-until:
			return true
		case failure = <-result:
		case <-c.unwanted:
		case <-ctx.Done():
		}
		return false
	}
	open := wait(c.registered)
	if <-f.starts; open {
		wait(nil)
	}
	if failure != nil {
		f.Logger.Error("a worker failed", "worker", c.ID, "error", failure)
		f.remove(ctx, c.Worker, failure.Error())
	}
}

func (f *follower) stop(ctx context.Context, w Worker) {
	const attempts = 5
	f.Logger.Info("stopping a worker", "worker", w.ID, "type", w.Type)
	for attempt := 1; ; attempt++ {
		f.stops <- struct{}{}
		err := f.Provisioner.Stop(w)
		if <-f.stops; err == nil {
			return
		}
		if attempt == attempts || ctx.Err() != nil {
			f.Logger.Error("a worker could not be stopped, and may still be running", "worker", w.ID, "type", w.Type, "error", err)
			return
		}
		f.Logger.Warn("stopping a worker failed, and will be tried again", "worker", w.ID, "error", err)
		select {
		case <-time.After(f.Retry << (attempt - 1)):
		case <-ctx.Done():
		}
	}
}

// remove tells the service that a worker is no more, unless it knows. If that fails, the worker's
// silence tells it later.
func (f *follower) remove(ctx context.Context, w Worker, cause string) {
	const longestCause = 512
	cause = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == unicode.ReplacementChar { // which the scheduler refuses
			return ' '
		}
		return r
	}, cause[:min(len(cause), longestCause)])
	_ = f.insist(ctx, func() error {
		var listed *scheduler.Worker
		err := f.svc.Read(ctx, func(s *scheduler.Scheduler) { listed = s.Worker(w.ID) })
		if err == nil && listed != nil && listed.Type == w.Type { // one with no type has only taken its id
			_, err = f.svc.Do(ctx, scheduler.RemoveWorker{Actor: scheduler.Actor{Admin: true}, ID: w.ID, Cause: cause})
		}
		return err
	})
}

package provision

import (
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/slots"
)

// latch is closed once something has become true. Only the goroutine that follows the events sets one.
type latch chan struct{}

func (l latch) set() {
	if !l.isSet() {
		close(l)
	}
}

func (l latch) isSet() bool {
	select {
	case <-l:
		return true
	default:
		return false
	}
}

// managed is a worker that the provisioner starts and stops.
type managed struct {
	Worker
	neverStarted latch // no earlier leader can have started it
	registered   latch
	unwanted     latch // it is draining or gone
	gone         latch
	launched     bool // by this leader; only runLifecycle's goroutine uses it
}

func (c *managed) observe(state slots.WorkerState) {
	switch state {
	case slots.WorkerRegistered:
		c.registered.set()
	case scheduler.WorkerDraining:
		c.unwanted.set()
	}
}

func (m *manager) track(ctx context.Context, w Worker, state slots.WorkerState, inherited bool) {
	c := &managed{Worker: w, neverStarted: make(latch), registered: make(latch), unwanted: make(latch), gone: make(latch)}
	c.observe(state)
	if !inherited {
		c.neverStarted.set()
	}
	m.workers[w] = c
	m.lifecycles.Go(func() { m.runLifecycle(ctx, c) })
}

// runLifecycle starts a worker and later stops it. One goroutine does both, so the stop never overtakes the start.
func (m *manager) runLifecycle(ctx context.Context, c *managed) {
	if m.needsStart(ctx, c) {
		m.start(ctx, c)
	}
	select {
	case <-c.unwanted:
	case <-ctx.Done():
		if !c.unwanted.isSet() && !m.StopAll {
			return
		}
	}
	if c.launched || c.registered.isSet() || !c.neverStarted.isSet() {
		m.stop(ctx, c.Worker)
	}
	// The end of a command such as ssh does not say that the worker has left its hosts. Its agent
	// says that, or else its silence.
	if c.Hosts != "" && (c.registered.isSet() || !c.neverStarted.isSet()) {
		select {
		case <-c.gone:
		case <-ctx.Done():
			return
		}
	}
	m.remove(ctx, c.Worker, "")
}

// needsStart waits until it is known whether an earlier leader started the worker. If that is still
// unknown after Patience, the worker is stopped before it is started, so that there are never two.
func (m *manager) needsStart(ctx context.Context, c *managed) bool {
	select {
	case <-c.neverStarted:
		return true
	case <-time.After(m.Patience):
		m.Logger.Warn("a worker from before the restart has not registered", "worker", c.ID)
		m.stop(ctx, c.Worker)
		return true
	case <-c.registered:
	case <-c.unwanted:
	case <-ctx.Done():
	}
	return false
}

// start starts a worker once fewer than Concurrency starts are under way, and watches for its failure.
func (m *manager) start(ctx context.Context, c *managed) {
	select {
	case m.starts <- struct{}{}:
	case <-c.unwanted:
		return
	case <-ctx.Done():
		return
	}
	if c.unwanted.isSet() || c.registered.isSet() || ctx.Err() != nil {
		<-m.starts
		return
	}
	m.Logger.Info("starting a worker", "worker", c.ID, "type", c.Type)
	c.launched = true
	result := m.Provisioner.Start(c.Worker)
	// wait reports whether the start's result is still to come, and still matters.
	var failure error
	wait := func(until latch) bool {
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
	<-m.starts
	if open {
		wait(nil)
	}
	if failure != nil {
		m.Logger.Error("a worker failed", "worker", c.ID, "error", failure)
		m.remove(ctx, c.Worker, failure.Error())
	}
}

func (m *manager) stop(ctx context.Context, w Worker) {
	const attempts = 5
	m.Logger.Info("stopping a worker", "worker", w.ID, "type", w.Type)
	for attempt := 1; ; attempt++ {
		m.stops <- struct{}{}
		err := m.Provisioner.Stop(w)
		<-m.stops
		if err == nil {
			return
		}
		if attempt == attempts || ctx.Err() != nil {
			m.Logger.Error("a worker could not be stopped, and may still be running", "worker", w.ID, "type", w.Type, "error", err)
			return
		}
		m.Logger.Warn("stopping a worker failed, and will be tried again", "worker", w.ID, "error", err)
		select {
		case <-time.After(m.Retry << (attempt - 1)):
		case <-ctx.Done():
		}
	}
}

// remove deregisters a worker that is still listed, and frees the hosts of one that was lost.
// If that fails, the heartbeat timeout does it.
func (m *manager) remove(ctx context.Context, w Worker, cause string) {
	const longestCause = 512
	cause = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == unicode.ReplacementChar { // which the scheduler refuses
			return ' '
		}
		return r
	}, cause[:min(len(cause), longestCause)])
	_ = m.retryWhileUnavailable(ctx, func() error {
		view, err := m.svc.View(ctx)
		if err != nil {
			return err
		}
		// A worker of another type merely reuses the id.
		if listed := view.Worker(w.ID); listed != nil && listed.Type == w.Type || listed == nil && w.Hosts != "" {
			_, err = m.svc.Do(ctx, scheduler.RemoveWorker{Actor: scheduler.Actor{Admin: true}, ID: w.ID, Cause: cause})
		}
		return err
	})
}

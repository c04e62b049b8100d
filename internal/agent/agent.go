// Package agent keeps one host registered as a worker, and holds its workloads to their QoS limits.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/qos/actuator"
)

// Options says what to register and to run.
type Options struct {
	// Client should not retry, as the agent does.
	Client       *client.Client
	ID           string
	Registration api.Registration
	// Type is set for a worker that the service asked for. Such a worker registers only while the service
	// waits for it, since the service would never stop one that it has given up.
	Type string

	// Command, if not nil, is the worker's own process, with which it begins and ends.
	Command      []string
	Ready        Check // if not nil, must pass after the command has started and before the worker registers
	ReadyTimeout time.Duration

	Workloads      []Workload
	Actuator       actuator.Actuator // is needed with Workloads; the caller closes it
	Server         string            // the URL that the command and the workloads are given
	Stdout, Stderr *os.File          // of the command and the workloads

	Logger *slog.Logger
}

const (
	beatsPerTimeout   = 4
	longestPause      = time.Second // between tries of a call or of the readiness check
	shortestTry       = 250 * time.Millisecond
	deregisterTimeout = 3 * time.Second
	processGrace      = 5 * time.Second // from SIGTERM to SIGKILL; less than the provisioner gives the agent
)

// errReleased says that the service has no more use for this worker.
var errReleased = errors.New("the service has no more use for this worker")

type agent struct {
	Options
	interval    time.Duration // between heartbeats; 0 until it has registered
	unreachable bool          // the last call found no service
	booked      bool          // on the machine, so that its hosts are held until it says that it has stopped

	mustDeregister bool
	cause          string // that it then gives
}

// Run registers the worker and keeps it so. When ctx ends it stops its processes and deregisters.
// It also returns nil when the service releases the worker, and an error if it refuses it.
func Run(ctx context.Context, o Options) error {
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler)).With("worker", o.ID)
	a := &agent{Options: o, cause: "its agent stopped"}
	// This comes last, as the service may give what the worker held to others at once.
	defer func() {
		if a.mustDeregister {
			a.deregister(ctx)
		}
	}()
	if o.Command != nil {
		return a.runWithCommand(ctx)
	}
	return a.run(ctx)
}

func (a *agent) run(ctx context.Context) error {
	err := a.retry(ctx, a.register, client.Temporary)
	if err == nil {
		err = a.serve(ctx)
		a.mustDeregister = client.Code(err) != api.CodeDuplicateID
	}
	if errors.Is(err, errReleased) {
		// The provisioner removes any other, once whatever it runs on has been stopped too.
		a.mustDeregister = a.booked
		a.Logger.Info("stopping", "reason", err)
		return nil
	} else if ctx.Err() != nil {
		return nil
	}
	return err
}

// serve runs the workloads and sends heartbeats, until ctx ends or either fails.
func (a *agent) serve(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := a.supervise(ctx); err != nil {
			fail(err)
		}
	}()
	// The address has worked, so even an error from a proxy or an internal one is worth another try.
	transient := func(err error) bool {
		_, unreachable := errors.AsType[*client.Unreachable](err)
		return unreachable || client.Temporary(err) || client.Code(err) == api.CodeInternal
	}
	for sleep(ctx, a.interval) {
		if err := a.retry(ctx, a.heartbeat, transient); err != nil {
			fail(err)
		}
	}
	<-stopped
	return context.Cause(ctx)
}

// retry repeats a call while its error is transient.
func (a *agent) retry(ctx context.Context, call func(context.Context) error, transient func(error) bool) error {
	for pause := 50 * time.Millisecond; ; pause *= 2 {
		err := call(ctx)
		if err == nil && a.unreachable {
			a.Logger.Info("the service answers again")
		}
		if !transient(err) {
			a.unreachable = false
			return err
		}
		if !a.unreachable {
			a.Logger.Warn("the service is away; trying on", "error", err)
		}
		a.unreachable = true
		pause = min(pause, longestPause)
		wait := max(pause, client.RetryAfter(err))
		if a.interval > 0 {
			wait = min(wait, a.interval) // a longer silence could cost the worker its slots
		}
		if !sleep(ctx, wait) {
			return ctx.Err()
		}
	}
}

func (a *agent) register(ctx context.Context) error {
	if a.Type != "" {
		w, err := a.Client.Worker(ctx, a.ID)
		if client.Code(err) == api.CodeNotFound || err == nil && w.Type != a.Type {
			return fmt.Errorf("%w: it waits for no worker of type %q with this id", errReleased, a.Type)
		} else if err != nil {
			return err
		}
	}
	// Were this call cut short, the agent would not know that it has to deregister.
	w, err := a.Client.RegisterWorker(context.WithoutCancel(ctx), a.ID, a.Registration)
	if err != nil {
		return fmt.Errorf("registering worker %q: %w", a.ID, err)
	}
	if a.Type != "" && w.Type == "" {
		a.deregister(ctx)
		return fmt.Errorf("%w: it has just given it up", errReleased)
	}
	a.Type = w.Type
	err = a.observe(w)
	if err == nil {
		a.Logger.Info("registered", "total", w.Total, "heartbeat", a.interval)
	}
	return err
}

func (a *agent) heartbeat(ctx context.Context) error {
	// A server that hangs must leave time to reach another.
	w, err := a.Client.Heartbeat(ctx, a.ID, max(a.interval, shortestTry))
	switch lost := client.Code(err) == api.CodeNotFound; {
	case lost && a.Type != "":
		return fmt.Errorf("%w: it has given it up, and starts another if it needs one", errReleased)
	case lost:
		a.Logger.Warn("the service has lost this worker, with its slots; registering again")
		return a.register(ctx)
	case err != nil:
		return fmt.Errorf("the heartbeat of worker %q: %w", a.ID, err)
	}
	return a.observe(w)
}

// observe acts on the state and the heartbeat timeout that the service gives.
func (a *agent) observe(w *api.Worker) error {
	a.booked = w.Hosts != ""
	if w.State != "registered" {
		return fmt.Errorf("%w: its state is %q", errReleased, w.State)
	}
	a.interval = max(seconds(w.TimeoutSeconds)/beatsPerTimeout, time.Millisecond)
	return nil
}

func (a *agent) deregister(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deregisterTimeout)
	defer cancel()
	if err := a.Client.RemoveWorker(ctx, a.ID, a.cause); err != nil && client.Code(err) != api.CodeNotFound {
		a.Logger.Warn("could not deregister; the service will notice the silence", "error", err)
		return
	}
	a.Logger.Info("deregistered")
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// sleep reports whether ctx outlasted the time.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

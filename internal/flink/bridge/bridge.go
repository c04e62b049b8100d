// Package bridge keeps a standalone Flink session cluster as large as its jobs need.
//
// Flink alone places tasks, and cannot be asked to give up a TaskManager. So the bridge only keeps
// the service's books: each TaskManager is a worker, and each slot that Flink uses or lacks is a slot
// request. The service starts workers for the requests that wait, and stops those that hold none.
//
// A pass reads the books (books.go) and the cluster (cluster.go), pairs workers with TaskManagers
// (fleet.go), works out the difference (changes.go), and applies it.
// All that must outlast a restart is in the service.
package bridge

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/flink/rest"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

// Options configures [Run]. All are required.
type Options struct {
	Flink   *rest.Client
	Service *client.Client // should not retry, as the next pass does
	// Name tells this cluster from others on the service. Its workers offer the resource Resource(Name).
	Name     string
	Interval time.Duration // between passes
	// MissingTimeout is how long Flink may not list a worker before that is replaced.
	MissingTimeout time.Duration
	Logger         *slog.Logger
}

// Resource returns the name under which the workers of a cluster offer their slots.
func Resource(name string) string { return name + "_slots" }

type bridge struct {
	Options
	books   *books
	flink   *clusterReader
	history *history

	// atOutage has the workers that there were when Flink stopped answering. It is nil while Flink answers.
	atOutage []worker

	summary  summary
	warnings map[string]bool // of this pass
	warned   map[string]bool // of the pass before, which are not logged again
}

func newBridge(o Options) *bridge {
	return &bridge{Options: o, books: newBooks(o.Service, o.Name), flink: &clusterReader{client: o.Flink}, history: newHistory()}
}

// Run makes passes until ctx ends, which is no error, or the service refuses the token.
func Run(ctx context.Context, o Options) error {
	b := newBridge(o)
	for ctx.Err() == nil {
		err := b.pass(ctx, time.Now())
		if code := client.Code(err); code == api.CodeUnauthorized || code == api.CodeForbidden || client.Untrusted(err) {
			return err
		}
		select {
		case <-time.After(o.Interval):
		case <-ctx.Done():
		}
	}
	// While no bridge runs, Flink may come to use a TaskManager that is idle now.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	state, err := b.books.read(ctx)
	if err == nil {
		err = b.apply(ctx, keepRunning(state.workers, state.workers))
	}
	if err != nil {
		b.Logger.Warn("the service may stop TaskManagers that were idle", "error", err)
	}
	return nil
}

// pass brings the books in line with the cluster. Its error is the service's, and has been logged.
func (b *bridge) pass(ctx context.Context, now time.Time) error {
	b.warned = b.warnings
	b.warnings = map[string]bool{}
	err := b.reconcile(ctx, now)
	if err != nil && ctx.Err() == nil {
		b.books.forget()
		b.warn("a call to the service failed; trying on", "error", err)
	}
	return err
}

func (b *bridge) reconcile(ctx context.Context, now time.Time) error {
	state, err := b.books.read(ctx)
	if err != nil {
		return err
	}
	if state.failure != "" {
		b.warn("a request for a slot failed; a type of the catalogue must offer "+Resource(b.Name), "cause", state.failure)
	}
	cluster, err := b.flink.read(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		b.warn("Flink cannot be read; stopping nothing until it can", "error", err)
		b.summary = summary{}
		b.history.interrupt()
		if b.atOutage == nil {
			b.atOutage = append([]worker{}, state.workers...)
		}
		return b.apply(ctx, keepRunning(state.workers, b.atOutage))
	}
	b.atOutage = nil
	fleet := b.history.match(state.workers, cluster.taskManagers, now, b.MissingTimeout)
	for _, warning := range fleet.warnings {
		b.warn(warning)
	}
	b.report(state, cluster)
	c := decide(fleet, state.waiting, cluster.demand)
	c.alone = len(state.stuck) > 0
	c.cancel = slices.Concat(c.cancel, state.stuck)
	return b.apply(ctx, c)
}

// apply frees nothing until all that is in use is held.
func (b *bridge) apply(ctx context.Context, c changes) error {
	for _, id := range slices.Sorted(maps.Keys(c.pin)) {
		err := b.books.pin(ctx, id, c.pin[id])
		if client.Code(err) == api.CodeNoResources {
			b.warn(fmt.Sprintf("no slot can be held on worker %q, which may be blocked; the service may stop it while Flink uses it", id))
		} else if err != nil {
			return err
		}
	}
	for _, id := range c.remove {
		b.warn(fmt.Sprintf("replacing worker %q, which Flink does not list", id))
		err := b.Service.LoseWorker(ctx, id, "Flink does not list its TaskManager")
		if client.Code(err) == api.CodeForbidden {
			b.warn(fmt.Sprintf("worker %q cannot be removed; give the bridge the token of the workers", id))
		} else if err != nil && client.Code(err) != api.CodeNotFound {
			return err
		}
	}
	if err := b.books.ask(ctx, c.ask, c.alone); err != nil {
		return err
	}
	return b.books.cancel(ctx, c.cancel)
}

// warn logs a message, unless the pass before had it too.
func (b *bridge) warn(message string, args ...any) {
	if !b.warned[message] && !b.warnings[message] {
		b.Logger.Warn(message, args...)
	}
	b.warnings[message] = true
}

// summary is what the log says of the cluster, whenever that changes.
type summary struct {
	read                                bool
	needed, used, taskManagers, waiting int
	reason                              string
}

func (b *bridge) report(state bookState, cluster cluster) {
	s := summary{read: true, needed: cluster.demand.slots, taskManagers: len(cluster.taskManagers), waiting: len(state.waiting) + len(state.stuck), reason: state.reason}
	for _, t := range cluster.taskManagers {
		s.used += t.Used()
	}
	if s != b.summary {
		b.Logger.Info("slots", "needed", s.needed, "used", s.used, "taskmanagers", s.taskManagers, "waiting", s.waiting, "reason", s.reason)
	}
	b.summary = s
}

package slots_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/testutil"
	"github.com/slotwise/slotwise/internal/testutil/servertest"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/slots/local"
)

// rig is a provider of the tiny machine, and what a test does behind its back.
type rig struct {
	slots.Provider
	t            *testing.T
	ctx          context.Context // ends a test that would hang
	addWorker    func(local.Worker)
	removeWorker func(id string)
}

func newRig(t *testing.T, p slots.Provider, err error) *rig {
	t.Helper()
	must(t, err)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(func() {
		stop()
		must(t, p.Close())
	})
	return &rig{Provider: p, t: t, ctx: ctx}
}

func connect(t *testing.T, url string, options slots.ConnectOptions) *rig {
	t.Helper()
	p, err := slots.Connect(url, options)
	return newRig(t, p, err)
}

// onBoth runs a test on each provider.
func onBoth(t *testing.T, test func(*testing.T, *rig)) {
	t.Run("local", func(t *testing.T) {
		p, err := local.New(servertest.Tiny(t), local.Options{})
		r := newRig(t, p, err)
		r.addWorker = func(w local.Worker) { must(t, p.AddWorker(w)) }
		r.removeWorker = func(id string) { must(t, p.RemoveWorker(id)) }
		test(t, r)
	})
	t.Run("http", func(t *testing.T) {
		server := servertest.New(t)
		r := connect(t, server.URL, slots.ConnectOptions{})
		r.addWorker = func(w local.Worker) {
			server.Do(scheduler.RegisterWorker{ID: w.ID, Total: w.Total, DefaultSlots: w.DefaultSlots, Place: w.Place})
		}
		r.removeWorker = func(id string) { server.Do(scheduler.RemoveWorker{ID: id}) }
		test(t, r)
	})
}

// nodes is a jobspec for n of the machine's two nodes, for an hour.
func nodes(n int) string {
	return fmt.Sprintf("resources: [{type: slot, count: %d, with: [{type: node, count: 1}]}]\nattributes: {system: {duration: 1h}}", n)
}

func cpu(milli int64) slots.Profile { return slots.Profile{slots.CPUMilli: milli} }

var must = testutil.Check

func wantError(t *testing.T, err error, kinds ...error) {
	t.Helper()
	for _, kind := range kinds {
		if !errors.Is(err, kind) {
			t.Fatalf("the error is %v, want one that wraps %q", err, kind)
		}
	}
}

// now returns a grant that must be there when the call returns.
func (r *rig) now(request slots.Request) *slots.Grant {
	r.t.Helper()
	grant, err := r.Request(r.ctx, request).Result()
	must(r.t, err)
	return grant
}

// refused wants an error that is there when the call returns.
func (r *rig) refused(request slots.Request, kinds ...error) {
	r.t.Helper()
	_, err := r.Request(r.ctx, request).Result()
	wantError(r.t, err, kinds...)
}

// waits returns the future of a request that must not have a result yet.
func (r *rig) waits(request slots.Request) slots.Future {
	r.t.Helper()
	future := r.Request(r.ctx, request)
	_, err := future.Result()
	wantError(r.t, err, slots.ErrPending)
	return future
}

func (r *rig) granted(future slots.Future) *slots.Grant {
	r.t.Helper()
	grant, err := future.Wait(r.ctx)
	must(r.t, err)
	return grant
}

func (r *rig) fails(future slots.Future, kinds ...error) {
	r.t.Helper()
	_, err := future.Wait(r.ctx)
	wantError(r.t, err, kinds...)
}

func (r *rig) ends(grant *slots.Grant, kinds ...error) {
	r.t.Helper()
	select {
	case <-grant.Context.Done():
	case <-r.ctx.Done():
	}
	wantError(r.t, context.Cause(grant.Context), kinds...)
}

func (r *rig) cancel(id string) {
	r.t.Helper()
	must(r.t, r.Cancel(r.ctx, id, "", nil))
}

// wantIdle shows that nothing holds a node, or is first in line for one.
func (r *rig) wantIdle() {
	r.t.Helper()
	r.cancel(r.now(slots.Request{Mode: slots.Immediate, Jobspec: nodes(2)}).ID)
}

package slots_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/slots/local"
)

var ignoreTimes = cmpopts.IgnoreFields(slots.Slot{}, "Start", "End")

func TestGrantOfAJobspec(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		grant := r.now(slots.Request{ID: "a b%?#é", Mode: slots.Immediate, Jobspec: `
resources:
  - {type: or_slot, count: 1, label: big, with: [{type: gpu, count: 9}]}
  - {type: or_slot, count: 1, label: small, with: [{type: gpu, count: 1}]}
attributes: {system: {duration: 90s, constraints: {hostlist: [node0]}}}`})
		gpu := []slots.Share{{Path: "/tiny0/rack0/node0/socket1/gpu1", Type: "gpu", Amount: 1}}
		want := []slots.Slot{{ID: 1, Resources: gpu, Parts: []slots.Part{{Label: "small", Alternative: 1, Resources: gpu}}}}
		if diff := cmp.Diff(want, grant.Slots, ignoreTimes); diff != "" {
			t.Errorf("slots (-want +got):\n%s", diff)
		}
		if slot := grant.Slots[0]; grant.ID != "a b%?#é" || slot.End.Sub(slot.Start) != 90*time.Second {
			t.Errorf("request %q holds from %v to %v, want 90 seconds", grant.ID, slot.Start, slot.End)
		}
	})
}

func TestGrantOfAProfile(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.addWorker(local.Worker{ID: "a", Total: cpu(4000), DefaultSlots: 8})
		r.addWorker(local.Worker{ID: "b", Total: cpu(1000)})
		together := slots.Rule{Relation: slots.RelationSame, Level: slots.LevelWorker, Label: "x"}
		first := r.now(slots.Request{Profiles: []slots.Profile{{"gpu": 1}, cpu(1000)},
			Locality: slots.Locality{Preferred: []string{"b"}, Rules: []slots.Rule{together}}})
		second := r.now(slots.Request{Locality: slots.Locality{Labels: []string{"x"}}})
		third := r.now(slots.Request{})
		want := []slots.Slot{
			{ID: 1, Worker: "b", Profile: cpu(1000), Alternative: 1, Locality: slots.LocalityLocal},
			{ID: 2, Worker: "a", Profile: cpu(500), Locality: slots.LocalityUnconstrained, Broken: []slots.Rule{together}},
			{ID: 3, Worker: "a", Profile: cpu(500), Locality: slots.LocalityUnconstrained},
		}
		if diff := cmp.Diff(want, []slots.Slot{first.Slots[0], second.Slots[0], third.Slots[0]}, ignoreTimes); diff != "" {
			t.Errorf("slots (-want +got):\n%s", diff)
		}
		if !first.Slots[0].End.IsZero() || first.ID == second.ID {
			t.Errorf("the ids are %q and %q and the end is %v, want two ids and no end", first.ID, second.ID, first.Slots[0].End)
		}
	})
}

func TestRefusals(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		apart := slots.Rule{Relation: slots.RelationDifferent, Level: slots.LevelWorker, Label: "x", Hard: true}
		together := apart
		together.Relation = slots.RelationSame
		conflict := slots.Member{Locality: slots.Locality{Rules: []slots.Rule{apart, together}}}
		for _, request := range []slots.Request{
			{Jobspec: "resources: []"},
			{Jobspec: nodes(1) + strings.Repeat("\n#", 1<<20)},
			{Jobspec: nodes(1), Profile: cpu(1)},
			{Profile: slots.Profile{}},
			{Profile: cpu(-1)},
			{Bulk: []slots.Member{}},
			{Bulk: []slots.Member{{}, {Jobspec: nodes(1)}}},
			{Bulk: []slots.Member{{}}, Group: "g"},
			{Bulk: []slots.Member{conflict, conflict}},
			{Mode: "soon"},
			{Timeout: -time.Second},
			{ID: "a/b"},
			{ID: ".."},
			{ID: "a\nb"},
		} {
			r.refused(request, slots.ErrInvalid)
		}
		r.refused(slots.Request{Jobspec: nodes(3)}, slots.ErrUnsatisfiable)
		r.wantIdle()
	})
}

func TestImmediateLeavesNothingBehind(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		holder := r.now(slots.Request{Jobspec: nodes(2)})
		r.refused(slots.Request{ID: "x", Mode: slots.Immediate, Jobspec: nodes(1)}, slots.ErrNoResources)
		r.refused(slots.Request{Mode: slots.Immediate, Profile: cpu(1)}, slots.ErrNoResources)
		r.cancel(holder.ID)
		r.now(slots.Request{ID: "x", Mode: slots.Immediate, Jobspec: nodes(2)})
	})
}

func TestQueueGoesByPriority(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		holder := r.now(slots.Request{Jobspec: nodes(2)})
		low, high := r.waits(slots.Request{Jobspec: nodes(2)}), r.waits(slots.Request{Jobspec: nodes(2), Priority: 1})
		r.cancel(holder.ID)
		r.ends(holder, slots.ErrCancelled)
		r.cancel(r.granted(high).ID)
		r.granted(low)
	})
}

func TestTimeouts(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		const brief = 20 * time.Millisecond
		holder := r.now(slots.Request{Jobspec: nodes(2)})
		batch := r.waits(slots.Request{Mode: slots.Batch, Jobspec: nodes(2), Timeout: brief})
		r.fails(r.Request(r.ctx, slots.Request{Jobspec: nodes(2), Timeout: brief}), slots.ErrTimedOut)
		r.fails(r.Request(r.ctx, slots.Request{Mode: slots.Batch, Jobspec: nodes(3), Timeout: brief}), slots.ErrTimedOut)
		// The holder has an end, so the first batch request's clock has not been running.
		r.cancel(holder.ID)
		r.granted(batch)
	})
}

func TestBulkIsGrantedWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.addWorker(local.Worker{ID: "a", Total: cpu(3)})
		bulk := r.waits(slots.Request{Bulk: []slots.Member{{Profile: cpu(3)}, {Profile: cpu(2)}}})
		r.cancel(r.now(slots.Request{Mode: slots.Immediate, Profile: cpu(3)}).ID)
		r.addWorker(local.Worker{ID: "b", Total: cpu(2)})
		grant := r.granted(bulk)
		if got := grant.Slots; len(got) != 2 || got[0].Worker != "a" || got[1].Worker != "b" {
			t.Errorf("the bulk got %+v, want a slot on a and one on b", got)
		}
		both := r.now(slots.Request{Bulk: []slots.Member{{Jobspec: nodes(1)}, {Jobspec: nodes(1)}}})
		if got := both.Slots; len(got) != 2 || cmp.Equal(got[0].Resources, got[1].Resources) {
			t.Errorf("the bulk got %+v, want two nodes", got)
		}
		r.removeWorker("b")
		r.ends(grant, slots.ErrLost)
	})
}

func TestSharingGroup(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		task := func(name string) slots.Request {
			return slots.Request{ID: name, Group: "g", Job: "j", Task: name, Jobspec: nodes(2)}
		}
		source, sink := r.now(task("source#0")), r.now(task("sink#0"))
		if source.Slots[0].ID != sink.Slots[0].ID {
			t.Errorf("the tasks have slots %d and %d, want one", source.Slots[0].ID, sink.Slots[0].ID)
		}
		sibling := r.waits(task("source#1"))
		r.cancel(sibling.ID())
		r.refused(slots.Request{Group: "g", Job: "j", Jobspec: nodes(1)}, slots.ErrInvalid)
		wantError(t, r.Cancel(r.ctx, source.ID, "other", nil), slots.ErrGroupMismatch)
		must(t, source.Context.Err())

		must(t, r.Cancel(r.ctx, source.ID, "g", nil))
		must(t, sink.Context.Err())
		r.refused(slots.Request{Mode: slots.Immediate, Jobspec: nodes(1)}, slots.ErrNoResources)
		must(t, r.Cancel(r.ctx, sink.ID, "g", nil))
		r.wantIdle()
	})
}

func TestCancelWrapsAnyCause(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		holder := r.now(slots.Request{Jobspec: nodes(2)})
		for _, text := range []string{"restarting", "", "two\nlines & \xff", strings.Repeat("é", 5000)} {
			cause, future := errors.New(text), r.waits(slots.Request{Jobspec: nodes(1)})
			must(t, r.Cancel(r.ctx, future.ID(), "", cause))
			_, err := future.Result()
			wantError(t, err, slots.ErrCancelled, cause)
		}
		first, second := errors.New("first"), errors.New("second")
		must(t, r.Cancel(r.ctx, holder.ID, "", first))
		must(t, r.Cancel(r.ctx, holder.ID, "", second))
		wantError(t, context.Cause(holder.Context), slots.ErrCancelled, first)
	})
}

func TestWaitThatEndsLeavesTheRequest(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		holder := r.now(slots.Request{Jobspec: nodes(2)})
		ctx, stop := context.WithCancel(r.ctx)
		future := r.Request(ctx, slots.Request{Jobspec: nodes(1)})
		stop()
		_, err := future.Wait(ctx)
		wantError(t, err, context.Canceled)
		r.cancel(holder.ID)
		grant := r.granted(future)
		if again, err := future.Wait(ctx); again != grant || err != nil {
			t.Errorf("Wait with an ended context = %v, %v; want the grant", again, err)
		}
		r.fails(r.Request(ctx, slots.Request{Jobspec: nodes(1)}), context.Canceled)
		r.now(slots.Request{Mode: slots.Immediate, Jobspec: nodes(1)})
	})
}

func TestClose(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		holder, future := r.now(slots.Request{Jobspec: nodes(2)}), r.waits(slots.Request{Jobspec: nodes(1)})
		must(t, r.Close())
		r.ends(holder, slots.ErrClosed)
		r.fails(future, slots.ErrClosed)
		r.refused(slots.Request{Jobspec: nodes(1)}, slots.ErrClosed)
		wantError(t, r.Cancel(r.ctx, holder.ID, "", nil), slots.ErrClosed)
	})
}

func TestClassAndTasksAreSent(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		for want, request := range map[string]slots.Request{
			"tasks":   {Tasks: -1},
			"class":   {Class: "gold\n"},
			"bulk[0]": {Bulk: []slots.Member{{Tasks: -1}}},
		} {
			if _, err := slots.Acquire(t.Context(), r, request); !errors.Is(err, slots.ErrInvalid) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error about %s", err, want)
			}
		}
	})
}

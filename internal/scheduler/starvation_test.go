package scheduler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/store"
)

// Small jobs with no end come and go, and there are always more of them waiting.
func TestTheFirstRequestIsProtectedBehindJobsWithNoEnd(t *testing.T) {
	for name, c := range map[string]struct{ small, wide string }{
		"nodes behind nodes": {slotsOf(1, 0, wholeNode), slotsOf(6, 60, wholeNode)},
		"nodes behind cores": {cores(2, 0), slotsOf(3, 0, wholeNode)},
		"cores behind cores": {cores(1, 0), cores(30, 60)},
		"a pool":             {slotsOf(1, 0, some(4, "memory")), slotsOf(2, 60, some(30, "memory"))},
		"a bulk":             {cores(2, 0), bulkOf(slotsOf(1, 60, wholeNode), slotsOf(1, 60, wholeNode), slotsOf(1, 60, some(7, "core")))},
	} {
		for seed, queue := range []QueuePolicy{FCFS, EASY, Hybrid, Conservative} {
			t.Run(fmt.Sprint(name, "/", queue), func(t *testing.T) {
				r, rng := newRigOn(t, rich(t, 6), Config{Queue: queue, Volatile: true}), rand.New(rand.NewPCG(uint64(seed), 1))
				sent := 0
				for ; r.View().Stats().Waiting == 0; sent++ {
					r.submit(fmt.Sprint(sent), c.small)
				}
				r.submit("wide", c.wide, atPriority(1))
				for ended := 0; r.View().Request("wide").State == Pending; ended++ {
					if ended > 15*sent {
						t.Fatalf("%d jobs have ended, and it still waits", ended)
					}
					r.submit(fmt.Sprint("more", ended), c.small)
					jobs := r.View().Jobs(0, -1)
					r.do(EndJob{ID: jobs[rng.IntN(len(jobs))].ID})
					r.wait(time.Second)
				}
			})
		}
	}
}

func TestProtectionIdlesOnlyWhatTheFirstRequestCanUse(t *testing.T) {
	r := newRigOn(t, rich(t, 6), Config{})
	r.submit("service", slotsOf(1, 0, some(2, "gpu")))
	r.submit("gpus", slotsOf(6, 60, some(1, "gpu")))
	r.submit("cores", cores(48, 0))
	r.submit("gpu", slotsOf(1, 60, some(1, "gpu")))
	r.expect("gpus=pending cores=granted gpu=pending")
	r.cancel("service")
	r.expect("gpus=granted")
}

func (r *rig) explains(id string, words ...string) {
	r.tb.Helper()
	for _, want := range words {
		if got := r.ExplainRequest(id).String(); !strings.Contains(got, want) {
			r.tb.Errorf("the explanation of %s does not say %q:\n%s", id, want, got)
		}
	}
}

func TestReasonsNameTheCause(t *testing.T) {
	r := newRig(t, 2, Config{})
	r.submit("late", cores(1, 10))
	r.submit("first", cores(2, 0))
	r.submit("second", cores(2, 60))
	r.explains("second", `Request "first" is ahead of it, and has no end`)
	if _, err := r.try(ChangeJob{ID: 1, End: epoch + 20}); err == nil || !strings.Contains(err.Error(), `kept for request "first"`) {
		t.Errorf("an extension gave %v", err)
	}
	r.wait(time.Minute)
	r.explains("first", "overdue: job 1")
	r.cancel("late")
	r.explains("second", "no end: job 2")
}

func TestAPropertyThatChangesFailsNobody(t *testing.T) {
	r := newRig(t, 2, Config{})
	r.submit("busy", cores(2, 60))
	r.submit("sound", needing(2, "core", 60, `"constraints": {"properties": ["^repair"]}`))
	r.do(ChangeResources{Targets: Targets{Ranks: ranks(t, "1")}, Properties: map[string]*string{"repair": new("")}})
	r.restart()
	r.cancel("busy")
	r.expect("sound=pending")
	r.do(ChangeResources{Targets: Targets{Ranks: ranks(t, "1")}, Properties: map[string]*string{"repair": nil}})
	r.expect("sound=granted")
}

func TestAReservationLeavesWhatIsDrained(t *testing.T) {
	r := newRig(t, 2, Config{})
	ask := r.ask(cores(1, 60))
	r.submit("other", onRanks(1, 500, "0"))
	r.do(Match{Spec: ask.Spec(), Source: ask.source, At: epoch + 100})
	r.do(ChangeResources{Targets: Targets{Ranks: ranks(t, "1")}, Down: new(true)})
	r.restart()
	r.wait(110 * time.Second)
	r.same("reserved /cluster0/node1 is down at its time, and nothing else is free for it", fmt.Sprint(r.View().Job(2).Status, " ", r.View().Job(2).Reason))
	r.cancel("other")
	moved := r.View().Job(2)
	r.same("allocated  [1] 60", fmt.Sprint(moved.Status, " ", moved.Reason, " ", slices.Collect(moved.Allocation.Nodes()), " ", moved.End-moved.Start))
}

func TestAStoredTextThatNoLongerParsesDamagesNothingElse(t *testing.T) {
	r := withWorkers(t, WorkerConfig{}, 4)
	for _, id := range []string{"granted", "waits", "next"} {
		r.submit(id, cores(1, 60))
	}
	r.submit("slot", profile(3))
	for _, id := range []string{"granted", "waits", "slot"} {
		r.requests[id].ask = &Ask{source: []byte("resources: [what?]")}
		if err := r.store.Commit([]store.Change{r.requests[id].change(r.Scheduler)}); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 {
		r.restart()
		r.expect("granted=granted waits=failed next=pending slot=granted")
	}
	if cause := r.View().Request("waits").Cause; !strings.Contains(cause, "invalid YAML") {
		t.Errorf("the cause is %q", cause)
	}
	r.cancel("granted")
	r.cancel("slot")
	r.expect("next=granted")
	r.same("w0:registered:4", r.workers())
}

func TestAReservationGetsBackWhatWasDownInItsNode(t *testing.T) {
	r := newRigOn(t, rich(t, 2), Config{})
	ask := r.ask(slotsOf(1, 60, wholeNode, `"constraints": {"ranks": ["0"]}`))
	r.do(Match{Spec: ask.Spec(), Source: ask.source, At: epoch + 600})
	cores := func() string { return fmt.Sprint(r.View().Job(1).Allocation.Totals()["core"]) }
	socket := Targets{Paths: []string{"/cluster0/node0/socket0"}}
	r.do(ChangeResources{Targets: socket, Down: new(true)})
	r.same("4", cores())
	r.restart()
	r.do(ChangeResources{Targets: socket, Down: new(false)})
	r.same("8", cores())
}

func TestAReservationDoesNotGetBackANodeThatItGaveUp(t *testing.T) {
	r := newRigOn(t, rich(t, 3), Config{})
	r.do(Match{Spec: r.ask(slotsOf(2, 60, wholeNode, `"constraints": {"ranks": ["0-1"]}`)).Spec(), At: epoch + 600})
	r.do(ChangeJob{ID: 1, Release: ranks(t, "1")})
	r.do(ChangeResources{Targets: Targets{Ranks: ranks(t, "2")}, Down: new(true)})
	r.same("8", fmt.Sprint(r.View().Job(1).Allocation.Totals()["core"]))
}

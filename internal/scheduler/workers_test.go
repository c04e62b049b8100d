package scheduler

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet/strategy"
	"github.com/slotwise/slotwise/slots"
)

func cpu(amount int64) slots.Profile { return slots.Profile{slots.CPUMilli: amount} }

func profile(amount int, more ...string) string {
	return fmt.Sprintf(`{%s}`, strings.Join(append(more, fmt.Sprintf(`"profile": {"cpu_milli": %d}`, amount)), ", "))
}

// withWorkers returns a rig whose workers need no heartbeats.
func withWorkers(tb testing.TB, config WorkerConfig, totals ...int64) *rig {
	config.HeartbeatTimeout = cmp.Or(config.HeartbeatTimeout, 1000*time.Hour)
	r := newRig(tb, 1, Config{Workers: config})
	for i, total := range totals {
		r.register(fmt.Sprint("w", i), total)
	}
	return r
}

func (r *rig) register(id string, total int64) *Worker {
	r.tb.Helper()
	return r.do(RegisterWorker{ID: id, Total: cpu(total), DefaultSlots: 2, Place: map[string]string{"node": "host-" + id}}).Worker
}

func (r *rig) workers() string {
	var all []string
	for _, w := range r.View().Workers(0, -1) {
		all = append(all, fmt.Sprintf("%s:%s:%d", w.ID, w.State, w.Free[slots.CPUMilli]))
	}
	return strings.Join(all, " ")
}

func catalogue(policy slots.Snapshot) WorkerConfig {
	policy.Catalogue = []slots.WorkerType{{Name: "small", Total: cpu(4), DefaultSlots: 2, Cost: 1}}
	return WorkerConfig{Policy: policy}
}

func TestSlotsAreCutToSize(t *testing.T) {
	r := withWorkers(t, WorkerConfig{}, 10)
	r.same("gold", r.submit("exact", profile(3, `"class": "gold"`)).Jobs[0].Slot.Class)
	r.submit("share", `{"profile": null}`)
	either := r.submit("either", `{"profiles": [{"cpu_milli": 3}, {"cpu_milli": 2}]}`).Jobs[0].Slot
	r.same("w0:registered:0 1", fmt.Sprint(r.workers(), " ", either.Alternative))
	r.fails(Submit{ID: "now", Ask: r.ask(profile(1)), Mode: Immediate}, NoResources)
	r.submit("big", profile(6))
	r.submit("little", profile(1))
	r.restart()
	r.cancel("exact")
	r.expect("big=pending little=granted") // one that does not fit is passed over
}

func TestALongWaitClaimsAWorker(t *testing.T) {
	r := withWorkers(t, WorkerConfig{}, 4)
	r.submit("a", profile(2))
	r.submit("big", profile(4))
	r.wait(30 * time.Second)
	r.submit("young", profile(1))
	r.expect("young=pending")
	r.cancel("a")
	r.expect("big=granted young=pending")
}

func TestWorkersStartOnDemandAndStopWhenIdle(t *testing.T) {
	r := withWorkers(t, catalogue(slots.Snapshot{Maximum: cpu(4)}))
	r.fails(Submit{ID: "now", Ask: r.ask(profile(3)), Mode: Immediate}, NoResources)
	r.same("", r.workers())
	r.same("failed", string(r.submit("huge", profile(5)).State))
	r.same(ReasonWorker, r.submit("a", profile(3)).Reason)
	r.same(ReasonAtMax, r.submit("b", profile(3), within(10*time.Second)).Reason)
	id := r.View().Workers(0, 1)[0].ID
	r.restart()
	r.fails(RegisterWorker{ID: id, Total: cpu(9)}, DuplicateID)
	r.register(id, 4)
	r.wait(10 * time.Second)
	r.expect("a=granted b=timed_out")
	r.cancel("a")
	r.wait(29 * time.Second)
	r.restart()
	r.same(id+":registered:4", r.workers())
	r.wait(time.Second)
	r.same("draining", string(r.do(Heartbeat{ID: id}).Worker.State))
	r.submit("c", profile(1))
	r.expect("c=pending") // a draining worker takes no slots
	r.do(RemoveWorker{ID: id})
	r.same("1", fmt.Sprint(r.View().Stats().Workers))
}

func TestAWorkerThatNobodyWaitsForIsCalledOff(t *testing.T) {
	r := withWorkers(t, catalogue(slots.Snapshot{}))
	r.submit("a", profile(3), within(time.Second))
	r.wait(time.Second)
	r.same("draining", string(r.register(r.View().Workers(0, 1)[0].ID, 4).State))
}

func TestFailedStartsAreRetriedAndSlowed(t *testing.T) {
	r := withWorkers(t, catalogue(slots.Snapshot{}))
	deadline := r.submit("a", profile(3)).Deadline
	first := r.View().Workers(0, 1)[0].ID
	r.wait(5 * time.Minute)
	r.same("true", fmt.Sprint(r.View().Worker(first) == nil))
	for range 9 {
		r.do(RemoveWorker{Actor: admin, ID: r.View().Workers(0, 1)[0].ID, Cause: "no such program"})
	}
	r.wait(3*time.Second - time.Millisecond)
	r.same("", r.workers())
	r.wait(time.Millisecond)
	r.same("1 true", fmt.Sprint(r.View().Stats().Workers, r.View().Request("a").Deadline.Equal(deadline)))
}

func TestASilentWorkerIsLost(t *testing.T) {
	r := withWorkers(t, WorkerConfig{HeartbeatTimeout: 10 * time.Second}, 4, 4)
	r.submit("a", profile(4))
	r.submit("b", profile(4))
	r.wait(9 * time.Second)
	r.do(Heartbeat{ID: "w1"})
	r.wait(time.Second)
	r.expect("a=lost b=granted")
	r.fails(Heartbeat{ID: "w0"}, NotFound)
	r.clock = r.clock.Add(time.Hour) // the service was down, which is not the worker's fault
	r.restart()
	r.expect("b=granted")
}

func TestTheBatchClockCoversWorkers(t *testing.T) {
	r := withWorkers(t, WorkerConfig{}, 4)
	r.submit("turn", profile(4), in(Batch))
	r.submit("next", profile(4), in(Batch), within(time.Minute))
	r.wait(time.Hour)
	r.do(BlockWorker{ID: "w0", Blocked: true})
	r.wait(time.Minute - time.Millisecond)
	r.expect("next=pending")
	r.wait(time.Millisecond)
	r.expect("next=timed_out")
}

func TestLocalityRules(t *testing.T) {
	r := withWorkers(t, WorkerConfig{Quiet: -1}, 4, 4)
	rule := func(relation string) string {
		return profile(1, `"job": "j"`, `"locality": {"rules": [{"relation": "`+relation+`", "level": "node", "label": "x", "hard": true}]}`)
	}
	for _, id := range []string{"a", "b", "c"} {
		r.submit(id, rule("different"))
	}
	r.expect("a=granted b=granted c=pending")
	r.fails(Submit{ID: "d", Ask: r.ask(rule("same"))}, ConflictingConstraints)
	near := r.submit("e", profile(1, `"locality": {"preferred": ["w1"]}`)).Jobs[0].Slot
	r.same("w1 LOCAL", near.Worker+" "+near.Locality)
}

func TestTheGates(t *testing.T) {
	r := withWorkers(t, WorkerConfig{Policy: slots.Snapshot{Mode: slots.BalanceTasks}}, 2)
	r.submit("a", profile(1, `"job": "j"`))
	r.wait(19 * time.Millisecond)
	r.submit("b", profile(1, `"job": "j"`))
	r.submit("c", profile(1, `"job": "j"`))
	r.wait(19 * time.Millisecond)
	r.same(ReasonGathering, r.View().Request("a").Reason)
	r.wait(time.Second)
	r.expect("a=pending b=pending c=pending") // only two fit
	r.cancel("c")
	r.expect("a=granted b=granted")

	r = withWorkers(t, WorkerConfig{}, 1000)
	for i := range 100 {
		r.expect("0=" + []string{"none", "pending"}[min(i, 1)])
		r.submit(fmt.Sprint(i), profile(1, `"job": "trickle"`))
		r.wait(10 * time.Millisecond)
	}
	r.expect("0=granted")
}

func TestADataflowOutlivesAWorker(t *testing.T) {
	r := withWorkers(t, WorkerConfig{Policy: slots.Snapshot{Mode: slots.BalanceTasks}}, 4, 4)
	start := StartDataflow{ID: "d", Digest: "x", Slots: []DataflowSlot{{Load: 3}, {Load: 3}, {Load: 1}, {Load: 1}}}
	r.do(start)
	r.wait(time.Second)
	describe := func() string { return fmt.Sprint(r.View().Dataflow("d").State, r.View().Dataflow("d").Workers) }
	r.same("granted[w0 w1 w0 w1]", describe())
	r.same("true", fmt.Sprint(r.do(start).Repeated))
	r.restart()
	r.do(RemoveWorker{ID: "w0"})
	r.wait(time.Second)
	r.restart()
	r.same("pending[ w1  w1]", describe())
	r.register("w2", 4)
	r.same("granted[w2 w1 w2 w1]", describe())
	r.do(RemoveWorker{ID: "w2"})
	r.wait(5 * time.Minute)
	r.same("failed[   ] w1:registered:4", describe()+" "+r.workers())
	r.do(EndDataflow{ID: "d"})
	r.fails(EndDataflow{ID: "d"}, NotFound)
}

// greedy places every demand on the first worker, whether it fits or not.
type greedy struct{}

func (greedy) Decide(_ slots.Snapshot, demands []slots.Demand) (d slots.Decision) {
	for _, demand := range demands {
		d.Placements = append(d.Placements, slots.Placement{Demand: demand.ID, Profile: demand.Profiles[0]})
	}
	return d
}

func TestAStrategyCannotOverbook(t *testing.T) {
	r := withWorkers(t, WorkerConfig{Strategy: greedy{}}, 4)
	r.submit("a", profile(3))
	r.submit("b", profile(3))
	r.expect("a=granted b=pending")
	r.same("strategy_refused", string(r.log[len(r.log)-1].Kind))
}

func TestAClaimOnAWorkerEndsWithItsGrant(t *testing.T) {
	r := withWorkers(t, WorkerConfig{ClaimAfter: 30*time.Second + time.Microsecond}, 8)
	r.submit("a", profile(6))
	r.submit("big", profile(4))
	r.wait(31 * time.Second)
	r.submit("young", profile(1))
	r.cancel("a")
	r.expect("big=granted young=granted")
}

func TestWhatAFailedDataflowFreesIsUsed(t *testing.T) {
	r := withWorkers(t, catalogue(slots.Snapshot{Maximum: cpu(4)}), 4)
	r.do(StartDataflow{ID: "d", Slots: []DataflowSlot{{Profile: cpu(4)}, {Profile: cpu(100)}}})
	r.submit("other", profile(4, `"job": "j"`))
	r.wait(time.Second)
	r.expect("other=granted")
	r.restart()
	r.wait(5 * time.Minute)
	r.same("[]", fmt.Sprint(r.View().DataflowIDs()))
}

// counting is first_fit, and counts the demands that it is shown.
type counting struct {
	slots.Strategy
	demands *int
}

func (c counting) Decide(s slots.Snapshot, demands []slots.Demand) slots.Decision {
	*c.demands += len(demands)
	return c.Strategy.Decide(s, demands)
}

func TestALongLineIsNotDecidedAtEveryCommand(t *testing.T) {
	firstFit, err := strategy.Named("first_fit")
	if err != nil {
		t.Fatal(err)
	}
	var shown int
	r := withWorkers(t, WorkerConfig{Strategy: counting{firstFit, &shown}}, 5)
	r.submit("a", profile(2))
	r.submit("b", profile(2))
	for i := range 2000 {
		r.submit(fmt.Sprint(i), profile(5))
	}
	r.submit("last", profile(2))
	shown = 0
	r.submit("fits", profile(1))
	r.expect("fits=granted")
	r.cancel("a")
	r.submit("young", profile(2))
	if shown > 128 {
		t.Errorf("three commands showed the strategy %d demands", shown)
	}
	r.wait(time.Second)
	r.expect("last=granted young=pending")
}

func TestADataflowOverTheLimitIsRefusedByName(t *testing.T) {
	r := withWorkers(t, WorkerConfig{})
	_, err := r.Apply(r.clock, StartDataflow{ID: "d", Slots: make([]DataflowSlot, maxDataflowSlots+1)})
	if codeOf(err) != Invalid || !strings.Contains(err.Error(), "limit of 100000") {
		t.Errorf("got %v", err)
	}
}

func TestALostWorkerStaysListedForAWhile(t *testing.T) {
	r := withWorkers(t, WorkerConfig{HeartbeatTimeout: 10 * time.Second}, 4, 4, 4, 4)
	lost := func() (list string) {
		for _, w := range r.View().LostWorkers() {
			list += fmt.Sprintf("%s%v: %s; ", w.ID, w.Jobs, w.Cause)
		}
		return list
	}
	r.submit("a", profile(4))
	r.do(RemoveWorker{ID: "w0"})
	r.do(RemoveWorker{ID: "w1"}) // it has stopped in good order
	r.do(RemoveWorker{ID: "w2", Cause: "out of memory"})
	r.wait(10 * time.Second)
	r.same("w3[]: its heartbeats stopped; w2[]: out of memory; w0[1]: it was removed; ", lost())
	r.register("w2", 4)
	r.do(RemoveWorker{ID: "w2"})
	r.wait(5*time.Minute - time.Second)
	r.same("w3[]: its heartbeats stopped; ", lost())
}

// lack explains a new request for profiles.
func (r *rig) lack(body string) string {
	why, _ := r.ExplainWorkers(r.ask(body), "", "")
	return why
}

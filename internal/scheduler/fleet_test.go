package scheduler

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet/strategy"
	"github.com/slotwise/slotwise/slots"
)

var (
	strategies = []string{"first_fit", "best_fit", "optimal"}
	modes      = []slots.Balance{slots.BalanceNone, slots.BalanceSlots, slots.BalanceMinResources, slots.BalanceTasks}
)

// eachPlacer runs a test under each strategy and mode.
func eachPlacer(t *testing.T, test func(*testing.T, WorkerConfig)) {
	for _, name := range strategies {
		for _, mode := range modes {
			t.Run(name+" "+string(mode), func(t *testing.T) {
				s, err := strategy.Named(name)
				if err != nil {
					t.Fatal(err)
				}
				test(t, WorkerConfig{Strategy: s, Policy: slots.Snapshot{Mode: mode}})
			})
		}
	}
}

func profiles(amounts ...int) string {
	var members []string
	for _, amount := range amounts {
		members = append(members, profile(amount))
	}
	return `{"bulk": [` + strings.Join(members, ", ") + `]}`
}

func ruled(amount int, relation, level string) string {
	return profile(amount, `"job": "db"`, fmt.Sprintf(`"locality": {"rules": [{"relation": %q, "level": %q, "label": "replica", "hard": true}]}`, relation, level))
}

// obey stands in for a provisioner, and returns how many workers it started. Each is on a node of its own.
func (r *rig) obey(rack func(id string) string) (started int) {
	for busy := true; busy; {
		r.wait(time.Second)
		busy = false
		for _, w := range r.View().Workers(0, -1) {
			switch w.State {
			case slots.WorkerPending:
				r.do(RegisterWorker{ID: w.ID, Total: w.Total, Place: map[string]string{"node": w.ID, "rack": rack(w.ID)}})
				started++
				busy = true
			case WorkerDraining:
				r.do(RemoveWorker{Actor: admin, ID: w.ID})
				busy = true
			}
		}
	}
	return started
}

func ownRack(id string) string { return "rack-" + id }
func oneRack(string) string    { return "rack" }

func (r *rig) why(id string) string {
	why, _ := r.ExplainWorkers(r.View().Request(id).Ask, id, "")
	return why
}

func TestACommandCostsTheSameBesideTenTimesTheWorkers(t *testing.T) {
	eachPlacer(t, func(t *testing.T, config WorkerConfig) {
		bytesBeside := func(workers int) uint64 {
			config.Quiet = -1
			r := withWorkers(t, config)
			var fill []Command
			for i := range workers {
				fill = append(fill, RegisterWorker{ID: fmt.Sprint("w", i), Total: cpu(8), Place: map[string]string{"node": fmt.Sprint("n", i)}})
			}
			r.together(append(fill, Submit{ID: "all", Ask: r.ask(profiles(slices.Repeat([]int{8}, workers)...))})...)
			var before, after runtime.MemStats
			for i := range 8 {
				if i == 2 { // the first two make what is kept, and room for more of it
					runtime.ReadMemStats(&before)
				}
				id := fmt.Sprint("new", i)
				r.register(id, 8)
				r.submit(id, ruled(8, "different", "node"), in(Batch))
				r.expect(id + "=granted")
				r.cancel(id)
				r.do(RemoveWorker{ID: id})
			}
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if few, many := bytesBeside(70), bytesBeside(700); many > 2*few {
			t.Errorf("%d bytes beside 70 workers, and %d beside 700", few, many)
		}
	})
}

func TestAGangClaimsAllThatItNeeds(t *testing.T) {
	eachPlacer(t, func(t *testing.T, config WorkerConfig) {
		r := withWorkers(t, config, 2, 2, 2)
		for i := range 6 {
			r.submit(fmt.Sprint("old", i), profile(1), in(Batch))
		}
		r.submit("gang", profiles(2, 2))
		r.wait(30 * time.Second)
		for i := range 6 {
			r.submit(fmt.Sprint("young", i), profile(1), in(Batch))
			r.cancel(fmt.Sprint("old", i))
		}
		r.expect("gang=granted young0=granted young1=granted young2=pending")
	})
}

func TestPriorityAndHoldCountForProfiles(t *testing.T) {
	eachPlacer(t, func(t *testing.T, config WorkerConfig) {
		r := withWorkers(t, config, 4)
		r.submit("first", profile(4))
		r.submit("large", profile(4))
		r.submit("a", profile(1))
		r.submit("b", profile(2))
		r.submit("high", profile(3), atPriority(9))
		r.submit("held", profile(4), atPriority(10))
		r.same(ReasonHeld, r.do(ChangeRequest{ID: "held", Held: new(true)}).Request.Reason)
		r.restart()
		r.cancel("first")
		r.expect("held=pending high=granted large=pending a=granted b=pending")
		r.do(ChangeRequest{ID: "held", Held: new(false)})
		r.do(ChangeRequest{ID: "large", Priority: new(11)})
		r.same("large", r.View().Waiting(Position{}, 1)[0].ID)
		r.together(Cancel{ID: "high"}, Cancel{ID: "a"})
		r.expect("large=granted held=pending")
		r.cancel("large")
		r.expect("held=granted")
	})
}

func (r *rig) dataflow(id string) string {
	d := r.View().Dataflow(id)
	return fmt.Sprint(d.State, d.Workers)
}

func TestTheOlderOfTwoStalledDataflowsRuns(t *testing.T) {
	eachPlacer(t, func(t *testing.T, config WorkerConfig) {
		r := withWorkers(t, config)
		for _, id := range []string{"whole", "z", "a"} {
			r.register(id+"0", 4)
			r.register(id+"1", 4)
			r.do(StartDataflow{ID: id, Slots: make([]DataflowSlot, 4)})
			r.wait(time.Second)
		}
		r.together(RemoveWorker{ID: "a0"}, RemoveWorker{ID: "z1"})
		r.restart()
		r.wait(30 * time.Second)
		r.same("granted granted pending[   ]", fmt.Sprint(r.View().Dataflow("whole").State, " ", r.View().Dataflow("z").State, " ", r.dataflow("a")))
		r.register("more", 4)
		r.register("still more", 4)
		r.wait(time.Second)
		r.same("granted", string(r.View().Dataflow("a").State))
	})
}

func TestSlotsReturnToTheirNodes(t *testing.T) {
	eachPlacer(t, func(t *testing.T, config WorkerConfig) {
		const workers = 34 // their slots make a line that is not decided whole at every command
		r := withWorkers(t, config, slices.Repeat([]int64{4}, workers)...)
		r.do(StartDataflow{ID: "d", Slots: make([]DataflowSlot, 2*workers)})
		r.wait(time.Second)
		before := r.dataflow("d")
		for i := range workers {
			r.do(RemoveWorker{ID: fmt.Sprint("w", i)})
		}
		for i := range workers {
			r.wait(time.Second)
			r.register(fmt.Sprint("w", workers-1-i), 4)
		}
		r.same(before, r.dataflow("d"))
	})
}

func TestAHardRuleStartsWorkers(t *testing.T) {
	eachPlacer(t, func(t *testing.T, config WorkerConfig) {
		config.Policy = catalogue(config.Policy).Policy
		for _, c := range []struct {
			relation string
			rack     func(string) string
		}{{"different", ownRack}, {"same", oneRack}} {
			r := withWorkers(t, config)
			for _, id := range []string{"a", "b", "c"} {
				r.submit(id, ruled(3, c.relation, "rack"))
			}
			r.same("3", fmt.Sprint(r.obey(c.rack)))
			r.expect("a=granted b=granted c=granted")
		}
	})
}

func TestWorkersThatMissARuleAreNotStartedForEver(t *testing.T) {
	r := withWorkers(t, catalogue(slots.Snapshot{}))
	r.submit("a", ruled(1, "different", "rack"))
	r.obey(oneRack)
	r.submit("b", ruled(1, "different", "rack"))
	r.same("3", fmt.Sprint(r.obey(oneRack)))
	r.same(`there is room, but only where it would break the rule hard different "rack" for label "replica"`, r.why("b"))
	r.wait(5 * time.Minute)
	r.same("1", fmt.Sprint(r.obey(ownRack)))
	r.expect("b=granted")
}

func TestAMistypedLevelAndAPinAreNamed(t *testing.T) {
	r := withWorkers(t, WorkerConfig{Quiet: -1}, 4)
	const rule, meant = `the rule hard different "nod" for label "replica"`, `no worker has a place at the level "nod" (did you mean "node"?)`
	r.same("["+rule+" cannot be kept yet: "+meant+"]", fmt.Sprint(r.do(Submit{ID: "a", Ask: r.ask(ruled(1, "different", "nod"))}).Warnings))
	r.same("there is room, but it is bound by "+rule+", and "+meant, r.why("a"))
	r.cancel("a")
	r.same("[]", fmt.Sprint(r.do(Submit{ID: "b", Ask: r.ask(ruled(1, "different", "node"))}).Warnings))
	r.submit("c", profile(4, `"locality": {"worker": "w1"}`))
	r.same(`it is pinned to worker "w1", which is not registered`, r.why("c"))
	r.register("w1", 2)
	r.same(`it is pinned to worker "w1", which has cpu_milli=2 free`, r.why("c"))
}

func TestAnIdleMinimumMakesWay(t *testing.T) {
	eachPlacer(t, func(t *testing.T, config WorkerConfig) {
		config.Policy.Catalogue = []slots.WorkerType{{Name: "small", Total: cpu(2), Cost: 1}, {Name: "large", Total: cpu(6), Cost: 9}}
		config.Policy.Minimum, config.Policy.Maximum = cpu(7), cpu(8)
		r := withWorkers(t, config)
		r.obey(oneRack)
		r.same(ReasonAtMax, r.submit("a", profile(5)).Reason)
		r.wait(30 * time.Second)
		r.same("1 2", fmt.Sprint(r.obey(oneRack), r.View().Stats().Workers)) // one of the four small ones stays
		r.expect("a=granted")
	})
}

func TestADrainReachesWorkers(t *testing.T) {
	r := newRig(t, 2, Config{})
	register := func(id, node string) {
		r.do(RegisterWorker{ID: id, Total: cpu(1), Place: map[string]string{"node": node}})
	}
	register("early", "node0")
	r.do(ChangeResources{Targets: Targets{Paths: []string{"/cluster0"}}, Down: new(true)})
	register("late", "node1")
	r.submit("a", profile(1))
	r.submit("b", profile(1))
	r.restart()
	r.expect("a=pending b=pending")
	r.same("no worker is registered and unblocked (workers on drained nodes: 2)", r.why("a"))
	r.do(ChangeResources{Targets: Targets{Paths: []string{"/cluster0"}}, Down: new(false)})
	r.expect("a=granted b=granted")
}

func TestStartsThatLandOnADrainedNodeAreSlowed(t *testing.T) {
	r := withWorkers(t, catalogue(slots.Snapshot{}))
	r.do(ChangeResources{Targets: Targets{Paths: []string{"/cluster0"}}, Down: new(true)})
	r.submit("a", profile(4))
	for i := 0; i < 30 && i < r.View().Stats().Workers; i++ {
		r.do(RegisterWorker{Actor: admin, ID: r.View().Workers(0, -1)[i].ID, Total: cpu(4), Place: map[string]string{"node": "node0"}})
	}
	r.same("10", fmt.Sprint(r.View().Stats().Workers))
}

func TestWorkersThatDieAtOnceAreNotReplacedAtOnceForEver(t *testing.T) {
	for lifetime, want := range map[time.Duration]int{0: 10, 5 * time.Second: 30} {
		r, starts := withWorkers(t, catalogue(slots.Snapshot{Minimum: cpu(1)})), 0
		for ; starts < 30 && r.View().Stats().Workers > 0; starts++ {
			id := r.View().Workers(0, 1)[0].ID
			r.register(id, 4)
			r.wait(lifetime)
			r.do(RemoveWorker{Actor: admin, ID: id, Cause: "it crashed"})
		}
		r.same(fmt.Sprint(want), fmt.Sprint(starts))
	}
}

func TestADataflowIsResizedInPlace(t *testing.T) {
	config := catalogue(slots.Snapshot{Maximum: cpu(8)})
	r := withWorkers(t, config, 4, 4)
	resize := func(n int, slot DataflowSlot) ResizeDataflow {
		return ResizeDataflow{ID: "d", Digest: fmt.Sprint(n, slot), Slots: slices.Repeat([]DataflowSlot{slot}, n)}
	}
	r.fails(resize(1, DataflowSlot{}), NotFound)
	r.do(StartDataflow{ID: "d", Slots: make([]DataflowSlot, 2)})
	r.wait(time.Second)
	r.fails(resize(1, DataflowSlot{Profile: cpu(5)}), Unsatisfiable)
	r.fails(resize(0, DataflowSlot{}), Invalid)
	r.do(resize(5, DataflowSlot{Load: 3}))
	r.restart()
	r.wait(time.Hour)
	r.same("pending[w0 w0 w1 w1 ] [1 2] 6", fmt.Sprint(r.dataflow("d"), " ", r.View().Worker("w0").Jobs, r.View().Worker("w0").Tasks))
	r.do(RemoveWorker{ID: "w0"})
	r.do(resize(2, DataflowSlot{}))
	r.restart()
	r.same("granted[w1 w1] [3 4] 0", fmt.Sprint(r.dataflow("d"), " ", r.View().Worker("w1").Jobs, r.View().Stats().Waiting))
}

// onMachine returns a rig of two nodes, whose workers each take one.
func onMachine(t *testing.T, spec string) *rig {
	config := catalogue(slots.Snapshot{})
	config.Jobspecs = map[string]string{"small": spec}
	return newRig(t, 2, Config{Workers: config})
}

func (r *rig) bookedWorkers() (list string) {
	for _, w := range r.View().Workers(0, -1) {
		list += fmt.Sprintf("%s@%s ", w.State, w.Hosts)
	}
	return list
}

func TestWorkersAreBookedOnTheMachine(t *testing.T) {
	r := onMachine(t, slotsOf(1, 0, wholeNode))
	r.submit("job", cores(2, 3600))
	r.submit("slot", profile(4))
	id := r.View().Workers(0, 1)[0].ID
	r.restart()
	r.wait(10 * time.Minute)
	r.same("queued@ ", r.bookedWorkers())
	r.same(fmt.Sprintf("worker %q waits in the queue for its part of the machine", id), r.why("slot"))
	r.fails(RegisterWorker{ID: id, Total: cpu(4)}, DuplicateID)
	r.cancel("job")
	wanted := r.log[len(r.log)-1]
	r.same("worker_wanted pending@"+wanted.Hosts+" ", fmt.Sprint(wanted.Kind, " ", r.bookedWorkers()))
	r.restart()
	r.same(wanted.Hosts, r.register(id, 4).Place["node"])
	r.submit("next", cores(2, 3600))
	r.restart()
	r.expect("slot=granted next=pending")
	r.cancel("slot")
	r.wait(30 * time.Second)
	r.same("draining@"+wanted.Hosts+" ", r.bookedWorkers())
	r.expect("next=pending")
	r.do(RemoveWorker{ID: id})
	r.expect("next=granted")

	r.submit("impatient", profile(4))
	r.cancel("impatient")
	r.same(" 0", fmt.Sprint(r.bookedWorkers(), " ", r.View().Stats().Waiting))
}

func TestALostWorkerKeepsItsHostsUntilItHasStopped(t *testing.T) {
	for _, confirmed := range []bool{true, false} {
		r := onMachine(t, cores(1, 0))
		r.submit("slot", profile(4))
		id := r.View().Workers(0, 1)[0].ID
		r.register(id, 4)
		r.submit("job", cores(2, 60))
		r.wait(50 * time.Second)
		r.restart()
		r.expect("slot=lost job=pending")
		if confirmed {
			r.do(RemoveWorker{Actor: admin, ID: id})
		} else {
			r.wait(50 * time.Second)
		}
		r.expect("job=granted")
	}
}

func TestAWorkerThatIsRemovedWhileItRunsKeepsItsHosts(t *testing.T) {
	r := onMachine(t, cores(1, 0))
	r.submit("slot", profile(4))
	id := r.View().Workers(0, 1)[0].ID
	r.register(id, 4)
	r.submit("job", cores(2, 60))
	r.do(RemoveWorker{ID: id, Running: true})
	r.expect("slot=lost job=pending")
	r.do(RemoveWorker{Actor: admin, ID: id})
	r.expect("job=granted")
}

func TestAPreemptedWorkerIsStoppedInItsGrace(t *testing.T) {
	config := catalogue(slots.Snapshot{})
	config.Jobspecs = map[string]string{"small": slotsOf(2, 0, some(1, "core"), `"preemptible-after": 0`)}
	r := newRig(t, 2, Config{Workers: config, Sharing: Sharing{PreemptGrace: time.Minute}})
	r.submit("slot", profile(4))
	id := r.View().Workers(0, 1)[0].ID
	r.register(id, 4)
	r.submit("urgent", cores(2, 60), atPriority(5))
	r.expect("slot=lost urgent=pending")
	r.do(RemoveWorker{Actor: admin, ID: id})
	r.expect("urgent=granted")
}

func TestAWorkerGoesWithItsBooking(t *testing.T) {
	r := onMachine(t, cores(2, 0))
	r.submit("slot", profile(4))
	r.same("pending@node[0-1] ", r.bookedWorkers())
	id := r.View().Workers(0, 1)[0].ID
	r.register(id, 4)
	r.do(Cancel{Actor: admin, ID: "worker:" + id, Cause: "maintenance"})
	r.expect("slot=lost")
	r.same("its booking is released: maintenance", r.View().LostWorkers()[0].Cause)

	r = onMachine(t, cores(3, 0))
	r.submit("slot", profile(4))
	r.wait(time.Second)
	if lost := r.View().LostWorkers(); len(lost) != 10 || !strings.HasPrefix(lost[0].Cause, "it cannot be booked on the machine: ") {
		t.Errorf("%d workers were given up, want 10 that cannot be booked", len(lost))
	}
}

func TestRandomCommandsKeepWorkersAndBookingsPaired(t *testing.T) {
	booked := 0
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 10))
		config := catalogue(slots.Snapshot{Mode: modes[seed%4], Maximum: cpu(16)})
		config.Jobspecs, config.ClaimAfter = map[string]string{"small": cores(3, 0)}, 3*time.Second
		r := newRigOn(t, rich(t, 6), Config{Workers: config})
		for step := range 250 {
			r.wait(time.Duration(rng.IntN(3000)) * time.Millisecond)
			c := randomCommand(r, rng, step)
			if rng.IntN(8) == 0 {
				c = ResizeDataflow{ID: fmt.Sprint("d", rng.IntN(3)), Digest: fmt.Sprint(step), Slots: make([]DataflowSlot, rng.IntN(5))}
			} else if end, ok := c.(EndJob); ok {
				end.Actor = admin
				c = end
			}
			before := r.dump()
			if _, err := r.try(c); err != nil {
				r.same(before, r.dump())
			}
			if step%25 == 0 {
				r.restart()
			}
			r.wait(0)
			r.checkBooks()
			paired := 0
			for _, w := range r.View().Workers(0, -1) {
				if w.Type == "" {
					continue
				}
				paired++
				want := Granted
				if w.State == WorkerQueued {
					want = Pending
				} else {
					booked++
				}
				r.expect(fmt.Sprintf("worker:%s=%s", w.ID, want))
			}
			for _, b := range r.bookings.byWorker {
				if !b.stopping.IsSet() {
					paired--
				}
			}
			r.same("0", fmt.Sprint(paired))
		}
		if slices.ContainsFunc(r.log, func(e Event) bool { return e.Kind == StrategyRefused }) {
			t.Errorf("seed %d: a decision of the built-in strategy was refused", seed)
		}
	}
	if booked < 500 {
		t.Errorf("booked workers were seen only %d times, so the test shows little", booked)
	}
}

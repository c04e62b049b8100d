package scheduler

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/slots"
)

func by(owner string) func(*Submit) { return func(c *Submit) { c.Actor.Name = owner } }

func inQueue(name string) string { return fmt.Sprintf(`"queue": %q`, name) }

func (r *rig) label(ranksText, property string) {
	r.do(ChangeResources{Targets: Targets{Ranks: ranks(r.tb, ranksText)}, Properties: map[string]*string{property: new("")}})
}

func TestQueuesHaveTheirOwnNodesLinesAndLimits(t *testing.T) {
	queues := []QueueConfig{
		{Name: "batch", Default: true, Requires: []string{"cpu"}, DefaultTime: time.Hour, MaxTime: 2 * time.Hour, Max: machine.Amounts{"core": 2}},
		{Name: "accel", Requires: []string{"fast"}, Owners: []string{"ann"}, Priority: 5, Timeout: NoTimeout},
	}
	r := newRig(t, 4, Config{Queue: FCFS, Sharing: Sharing{Queues: queues}})
	r.label("0-2", "cpu")
	r.label("2-3", "fast")
	job := r.submit("a", cores(2, 0)).Jobs[0]
	r.same("batch 3600", fmt.Sprint(job.Queue, " ", job.End-job.Start))
	r.submit("b", cores(2, 60))
	r.submit("c", needing(1, "core", 60, inQueue("accel")), by("ann"))
	r.same("true", fmt.Sprint(r.submit("d", needing(2, "core", 60, inQueue("accel")), by("ann"), within(0)).Deadline.IsZero()))
	r.expect("b=pending c=granted d=pending")
	r.fails(Submit{ID: "e", Ask: r.ask(cores(1, 7201))}, OverLimit)
	r.fails(Submit{ID: "e", Ask: r.ask(bulkOf(cores(2, 1), cores(1, 1)))}, OverLimit)
	r.fails(Match{Spec: r.ask(needing(1, "core", 60, inQueue("accel"))).Spec()}, Forbidden)
	r.fails(Match{Spec: r.ask(needing(1, "core", 60, inQueue("nosuch"))).Spec()}, Invalid)
	r.fails(ChangeJob{ID: job.ID, End: epoch + 7201}, OverLimit)
	r.restart()
	r.do(Reconfigure{Sharing{Queues: queues[:1]}})
	r.expect("b=pending c=granted d=failed")
	r.cancel("a")
	r.expect("b=granted")
}

func TestAnOwnersLimitsHoldOnEveryWayIn(t *testing.T) {
	limits := OwnerConfig{Name: "*", Max: machine.Amounts{"core": 2, slots.CPUMilli: 3}, MaxWaiting: 2, MaxPriority: new(10), MaxAhead: time.Hour}
	r := newRig(t, 4, Config{Queue: FCFS, Sharing: Sharing{Owners: []OwnerConfig{limits, {Name: "free"}}}})
	one := r.ask(cores(1, 60))
	r.fails(Match{Spec: one.Spec(), At: epoch + 3601}, OverLimit)
	r.fails(Submit{ID: "x", Ask: one, Priority: 11}, OverLimit)
	r.fails(Submit{ID: "x", Ask: r.ask(cores(3, 60))}, OverLimit)
	r.same("map[core:1 node:1]", fmt.Sprint(machine.Held(r.submit("range", strings.Replace(cores(1, 60), `"count": 1`, `"count": "1-4"`, 1)).Jobs[0].Allocation)))
	r.do(Match{Spec: one.Spec(), At: epoch + 100})
	r.fails(Match{Spec: one.Spec()}, OverQuota)
	r.fails(Submit{ID: "x", Ask: one, Mode: Immediate}, OverQuota)
	r.register("w", 8)
	r.same(ReasonQuota+" "+ReasonQuota, r.submit("waits", cores(1, 60)).Reason+" "+r.submit("slot", profile(4)).Reason)
	r.fails(Submit{ID: "x", Ask: one}, OverLimit)
	r.fails(ChangeRequest{ID: "waits", Priority: new(11)}, OverLimit)
	r.submit("other", cores(3, 60), by("free"), atPriority(-1))
	r.expect("waits=pending other=granted")
	r.explains("waits", `quota of owner "" for "core" is 2`)
	r.cancel("range")
	r.expect("waits=granted")
}

func TestNoQuotaIsEverExceeded(t *testing.T) {
	quota, full := machine.Amounts{"core": 12, "gpu": 2, "memory": 40, "node": 4, slots.CPUMilli: 5}, 0
	for seed := range uint64(30) {
		rng := rand.New(rand.NewPCG(seed, 13))
		config := Config{Queue: []QueuePolicy{FCFS, EASY, Conservative}[seed%3]}
		config.Owners = []OwnerConfig{{Name: "*", Max: quota, MaxRunning: 5}}
		r := newRigOn(t, rich(t, 6), config)
		for step := range 200 {
			r.wait(time.Duration(rng.IntN(4000)) * time.Millisecond)
			c, owner := randomCommand(r, rng, step), Actor{Name: fmt.Sprint(rng.IntN(3)), Admin: true}
			switch command := c.(type) {
			case Submit:
				command.Actor, c = owner, nil
				_, _ = r.try(command)
			case Match:
				command.Actor, c = owner, nil
				_, _ = r.try(command)
			case EndJob:
				c = EndJob{owner, command.ID}
			}
			if c != nil {
				_, _ = r.try(c)
			}
			held, jobs := map[string]machine.Amounts{}, map[string]int{}
			for _, j := range r.View().Jobs(0, -1) {
				if held[j.Owner] == nil {
					held[j.Owner] = machine.Amounts{}
				}
				if j.Slot != nil {
					held[j.Owner].Add(machine.Amounts(j.Slot.Profile), 1)
				} else {
					held[j.Owner].Add(machine.Held(j.Allocation), 1)
				}
				jobs[j.Owner]++
				if typ, over := held[j.Owner].Over(quota); over || jobs[j.Owner] > 5 {
					t.Fatalf("seed %d, step %d: owner %q holds %v in %d jobs, over its quota of %s", seed, step, j.Owner, held[j.Owner], jobs[j.Owner], typ)
				}
			}
			if slices.ContainsFunc(r.View().Explained(), func(q *Request) bool { return q.Reason == ReasonQuota }) {
				full++
			}
		}
	}
	if full < 1000 {
		t.Errorf("a quota held something back only %d times, so the test shows little", full)
	}
}

func TestARequestIsHeldAndMoved(t *testing.T) {
	r := newRig(t, 1, Config{})
	for _, id := range []string{"a", "b", "c", "d"} {
		r.submit(id, cores(1, 60))
	}
	r.do(ChangeRequest{ID: "b", Held: new(true)})
	r.do(ChangeRequest{ID: "d", Priority: new(5)})
	r.restart()
	r.cancel("a")
	r.expect("b=pending c=pending d=granted")
	r.cancel("d")
	r.cancel("c")
	r.same(ReasonHeld, r.View().Request("b").Reason)
	r.do(ChangeRequest{ID: "b", Held: new(false)})
	r.expect("b=granted")
}

// A small share comes out high by about one job in each half-life, so jobs must be small against that.
func TestUseConvergesOnTheShares(t *testing.T) {
	shares := map[string]float64{"a": 1, "b": 2, "c": 5}
	for seed, queue := range []QueuePolicy{FCFS, EASY, Conservative} {
		rng := rand.New(rand.NewPCG(uint64(seed), 14))
		config := Config{Queue: queue, Volatile: true, NoEstimates: true, Unpaced: true}
		config.FairShare = &FairShare{HalfLife: 24 * time.Hour}
		for _, name := range slices.Sorted(maps.Keys(shares)) {
			config.Owners = append(config.Owners, OwnerConfig{Name: name, Share: shares[name]})
		}
		r, used := newRig(t, 16, config), map[string]float64{}
		for minute := range 2000 {
			var commands []Command
			for _, j := range r.View().Jobs(0, -1) {
				used[j.Owner] += float64(j.Allocation.Totals()["core"])
				if j.End <= r.clock.Unix() {
					commands = append(commands, EndJob{Actor: admin, ID: j.ID})
				}
			}
			for _, o := range r.View().Owners() {
				for n := o.Waiting; n < 8; n++ {
					commands = append(commands, Submit{Actor: Actor{Name: o.Name}, ID: fmt.Sprint(o.Name, minute, "-", n), Timeout: NoTimeout,
						Ask: r.ask(cores(1+rng.IntN(4), 60*(1+rng.IntN(20))))})
				}
			}
			r.together(commands...)
			r.clock = r.clock.Add(time.Minute)
		}
		for name, share := range shares {
			if got := used[name] / (used["a"] + used["b"] + used["c"]); math.Abs(got/(share/8)-1) > 0.05 {
				t.Errorf("%s: owner %s has used %.3f of all, and its share is %.3f", queue, name, got, share/8)
			}
		}
	}
}

func TestFairShareSurvivesARestartAndIsExplained(t *testing.T) {
	r := newRig(t, 1, Config{Sharing: Sharing{FairShare: &FairShare{HalfLife: time.Hour, Period: time.Second, Ageing: time.Hour}}})
	for _, id := range []string{"a", "b"} {
		r.submit(id, cores(1, 0), by("hog"))
	}
	r.wait(time.Minute)
	r.submit("late", cores(1, 0), by("new"))
	r.restart()
	r.wait(2 * time.Second)
	r.explains("b", "counts as having come 30m later", "100.0% of recent use")
	r.wait(time.Hour)
	r.submit("later", cores(1, 0), by("new"))
	r.same("late b later", strings.Join(r.waitingIDs(), " "))
}

func (r *rig) waitingIDs() (ids []string) {
	for _, q := range r.View().Waiting(Position{}, -1) {
		ids = append(ids, q.ID)
	}
	return ids
}

func TestOverdueJobsAndSilentLeasesEnd(t *testing.T) {
	r := newRig(t, 2, Config{Sharing: Sharing{OverdueGrace: time.Minute}})
	r.submit("late", cores(1, 10))
	r.submit("leased", cores(1, 0), func(c *Submit) { c.Lease = time.Minute })
	r.wait(59 * time.Second)
	r.do(Renew{ID: "leased"})
	r.restart()
	r.wait(11*time.Second - time.Millisecond)
	r.expect("late=granted leased=granted")
	r.clock = r.clock.Add(time.Millisecond)
	past := r.do(Tick{}).Past[0]
	r.same("1 70 late lost map[core:1 node:1] node1", fmt.Sprint(past.ID, past.Ended-epoch, " ", past.Job.Request, " ", past.Job.State, " ", past.Job.Totals, " ", past.Job.Nodes))
	r.wait(49 * time.Second)
	r.expect("late=lost leased=lost")
}

func TestMaintenanceIsPlannedAround(t *testing.T) {
	r := newRig(t, 2, Config{})
	r.submit("running", onRanks(1, 700, "1"))
	all := Targets{Ranks: ranks(t, "0-1")}
	r.fails(ChangeResources{Targets: all, Down: new(true), From: epoch + 9, Until: epoch + 9}, Invalid)
	r.do(ChangeResources{Targets: all, Down: new(true), From: epoch + 600, Until: epoch + 1200, Reason: "firmware"})
	r.restart()
	r.same("0", fmt.Sprint(r.Usage(0)[1].Reserved))
	r.submit("long", cores(2, 900))
	r.submit("behind", cores(1, 900))
	r.same("granted", string(r.submit("short", cores(1, 600)).State))
	r.same(fmt.Sprint(epoch+1200, epoch+2100), fmt.Sprint(r.View().Request("long").EstimatedStart, r.View().Request("behind").EstimatedStart))
	r.explains("long", `maintenance window (node[0-1], for "firmware")`)
	r.wait(700 * time.Second)
	r.cancel("short")
	r.cancel("running")
	r.same("firmware 2", fmt.Sprint(r.DrainReason(1), " ", r.Usage(0)[1].Down))
	r.wait(500 * time.Second)
	r.expect("long=granted")
	r.same("[]", fmt.Sprint(r.View().Drains()))
}

func TestADrainKeepsItsReasonUntilItsLastNodeIsBack(t *testing.T) {
	r := newRig(t, 3, Config{})
	r.do(ChangeResources{Targets: Targets{Ranks: ranks(t, "0-2")}, Down: new(true), Reason: "fans"})
	r.do(ChangeResources{Targets: Targets{Ranks: ranks(t, "1")}, Down: new(true)})
	r.same("node0", r.do(ChangeResources{Targets: Targets{Ranks: ranks(t, "0")}, Down: new(false)}).Past[0].Drain.Hosts)
	r.do(Shrink{Targets{Ranks: ranks(t, "2")}})
	r.restart()
	r.submit("a", cores(2, 60))
	r.explains("a", `Drained: node1, for "fans"`)
}

func TestAQueuesMaximumBoundsWhatIsHeld(t *testing.T) {
	for name, body := range map[string]string{
		"range":      strings.Replace(cores(1, 60), `"count": 1`, `"count": "1-40"`, 1),
		"whole node": slotsOf(1, 60, wholeNode),
		"nodes":      slotsOf(4, 60, some(1, "gpu")),
	} {
		limit := machine.Amounts{"core": 2, "node": 1}
		r := newRigOn(t, rich(t, 6), Config{Sharing: Sharing{Queues: []QueueConfig{{Name: "q", Default: true, Max: limit}}}})
		if out, err := r.try(Submit{ID: "a", Ask: r.ask(body)}); err == nil && len(out.Request.Jobs) > 0 {
			held := machine.Held(out.Request.Jobs[0].Allocation)
			if _, over := held.Over(limit); over {
				t.Errorf("%s holds %v", name, held)
			}
		}
	}
}

func TestASlotsEndFreesQuotaForAJob(t *testing.T) {
	r := newRig(t, 2, Config{Sharing: Sharing{Owners: []OwnerConfig{{Name: "*", MaxRunning: 1}}}})
	r.register("w", 8)
	r.submit("slot", profile(1))
	r.submit("job", cores(1, 60))
	r.expect("slot=granted job=pending")
	r.cancel("slot")
	r.wait(5 * time.Second)
	r.expect("job=granted")
}

func TestAJobsEndFreesQuotaForASlot(t *testing.T) {
	r := newRig(t, 2, Config{Sharing: Sharing{Owners: []OwnerConfig{{Name: "*", MaxRunning: 1}}}})
	r.register("w", 8)
	r.submit("job", cores(1, 60))
	r.submit("slot", profile(1))
	r.expect("slot=pending job=granted")
	r.cancel("job")
	r.wait(5 * time.Second)
	r.expect("slot=granted")
}

func TestARaisedQuotaLetsASlotThrough(t *testing.T) {
	r := newRig(t, 2, Config{Sharing: Sharing{Owners: []OwnerConfig{{Name: "*", MaxRunning: 1}}}})
	r.register("w", 8)
	r.submit("a", profile(1))
	r.submit("slot", profile(1))
	r.do(Reconfigure{})
	r.wait(5 * time.Second)
	r.expect("slot=granted")
}

func TestAnOwnerCannotUndoAnAdminsHold(t *testing.T) {
	r := newRig(t, 1, Config{})
	r.submit("a", cores(1, 60))
	r.submit("b", cores(1, 60), by("ann"))
	r.do(ChangeRequest{Actor: Actor{Name: "root", Admin: true}, ID: "b", Held: new(true)})
	r.fails(ChangeRequest{Actor: Actor{Name: "ann"}, ID: "b", Held: new(false)}, Forbidden)
}

func TestTheMachinesQueuesAreNotTakenForConfiguredOnes(t *testing.T) {
	node := "NodeName=n[1-2] CPUs=1"
	r := newRigOn(t, slurm(t, node, "PartitionName=a Nodes=n[1-2] Default=YES MaxTime=10"), Config{})
	r.config.Sharing = r.View().Sharing()
	r.restart()
	r.do(ReplaceMachine{Graph: slurm(t, node, "PartitionName=b Nodes=n[1-2] Default=YES MaxTime=20")})
	r.same("b", r.View().Queues()[0].Name)
}

func TestANewPropertyLetsARequestBackfill(t *testing.T) {
	r := newRig(t, 2, Config{})
	r.label("0", "x")
	x := `"constraints": {"properties": ["x"]}`
	r.submit("long", needing(1, "core", 1000, x))
	r.submit("wide", needing(2, "core", 1000, `"constraints": {"ranks": ["0-1"]}`))
	r.submit("short", needing(1, "core", 10, x))
	r.label("1", "x")
	r.wait(5 * time.Second)
	r.expect("short=granted")
}

func TestWholeNodesCountWithAllThatIsInThem(t *testing.T) {
	for _, node := range []string{wholeNode, `{"type": "node", "count": 1, "with": [` + some(1, "core") + `]}`} {
		r := newRigOn(t, rich(t, 2), Config{Sharing: Sharing{Owners: []OwnerConfig{{Name: "*", Max: machine.Amounts{"core": 7}}, {Name: "free"}}}})
		r.fails(Submit{ID: "a", Ask: r.ask(slotsOf(1, 60, node))}, OverLimit)
		r.submit("b", slotsOf(1, 60, node), by("free"))
		r.same("8", fmt.Sprint(r.View().Owners()[0].Held["core"]))
	}
}

func TestARequestOverItsQuotaKeepsItsEstimate(t *testing.T) {
	r := newRig(t, 2, Config{Sharing: Sharing{FairShare: &FairShare{}, Owners: []OwnerConfig{{Name: "*", MaxRunning: 1}}}})
	r.submit("a", cores(1, 600))
	r.submit("b", cores(1, 600), within(NoTimeout))
	r.wait(3 * time.Minute)
	r.same(fmt.Sprint(epoch+600), fmt.Sprint(r.View().Request("b").EstimatedStart))
}

func TestAReasonDoesNotOutliveTheQuotaThatGaveIt(t *testing.T) {
	r := newRig(t, 2, Config{Sharing: Sharing{Owners: []OwnerConfig{{Name: "ada", MaxRunning: 1}}}})
	r.submit("own", cores(1, 600), by("ada"))
	r.submit("other", slotsOf(1, 900, wholeNode))
	r.submit("first", slotsOf(2, 600, wholeNode), by("ada"), within(NoTimeout))
	r.submit("second", slotsOf(2, 600, wholeNode), by("ada"), within(NoTimeout))
	reasons := func() string { return r.View().Request("first").Reason + " " + r.View().Request("second").Reason }
	r.same("over_quota over_quota", reasons())
	r.do(Cancel{Actor: admin, ID: "own"})
	r.same("no_resources behind_others", reasons())
}

package strategy

import (
	"slices"
	"testing"

	"github.com/slotwise/slotwise/slots"
)

func TestModesChooseTheWorker(t *testing.T) {
	fleet := workers(cpu(10), cpu(10), slots.Profile{slots.CPUMilli: 10, slots.HeapMiB: 10, slots.NetworkMiB: 10})
	hold(&fleet[0], slots.HeldSlot{Job: "j", Profile: cpu(2), Tasks: 3})
	hold(&fleet[1], slots.HeldSlot{Job: "other", Profile: cpu(1), Tasks: 9})
	hold(&fleet[2], slots.HeldSlot{Job: "j", Profile: slots.Profile{slots.HeapMiB: 6}, Tasks: 2})
	list := cpuDemands(2, 2)
	list[1].Tasks = 4
	for _, c := range []struct {
		snap slots.Snapshot
		want on
	}{
		{slots.Snapshot{}, on{"d0": 0, "d1": 0}},
		{slots.Snapshot{Mode: slots.BalanceSlots}, on{"d0": 1, "d1": 0}},
		{slots.Snapshot{Mode: slots.BalanceMinResources}, on{"d0": 2, "d1": 2}},
		{slots.Snapshot{Mode: slots.BalanceTasks}, on{"d1": 1, "d0": 2}},
		{slots.Snapshot{Mode: slots.BalanceTasks, CountAllJobs: true}, on{"d1": 2, "d0": 0}},
	} {
		c.snap.Workers = fleet
		expect(t, c.snap, list, outcome{Placed: c.want}, "first_fit", "optimal")
	}
}

func TestModeTasksBalancesEachJobByItself(t *testing.T) {
	list := cpuDemands(1, 1, 1, 1)
	list[1].Job, list[3].Job = "k", "k"
	expect(t, slots.Snapshot{Workers: cpuWorkers(9, 9, 9), Mode: slots.BalanceTasks}, list,
		outcome{Placed: on{"d0": 0, "d2": 1, "d1": 0, "d3": 1}}, "first_fit")
}

func TestBestFitTakesTheTightestWorker(t *testing.T) {
	expect(t, slots.Snapshot{Workers: cpuWorkers(9, 5, 2)}, cpuDemands(2, 4), outcome{Placed: on{"d0": 2, "d1": 1}}, "best_fit")
}

func TestAlternativesAreTakenInOrder(t *testing.T) {
	gpu := slots.Profile{"gpu": 1}
	list := demands(nil, nil)
	for i := range list {
		list[i].Profiles = []slots.Profile{{"tpu": 1}, gpu, cpu(4)}
	}
	equal(t, "placements", []slots.Placement{
		{Demand: "d0", Worker: 1, Alternative: 1, Profile: gpu}, {Demand: "d1", Worker: 0, Alternative: 2, Profile: cpu(4)},
	}, decide(t, "first_fit", slots.Snapshot{Workers: workers(cpu(8), gpu)}, list).Placements)
}

func TestDefaultShareIsThatOfTheWorker(t *testing.T) {
	fleet := cpuWorkers(1, 7, 4)
	fleet[0].DefaultSlots, fleet[1].DefaultSlots = 2, 2
	equal(t, "placements", []slots.Placement{
		{Demand: "d0", Worker: 1, Profile: cpu(3)}, {Demand: "d1", Worker: 1, Profile: cpu(3)}, {Demand: "d2", Worker: 2, Profile: cpu(4)},
	}, decide(t, "first_fit", slots.Snapshot{Workers: fleet}, demands(nil, nil, nil, nil)).Placements)
}

func TestOneKindOfMemoryDoesNotStandInForAnother(t *testing.T) {
	total := slots.Profile{slots.HeapMiB: 100, slots.ManagedMiB: 1}
	expect(t, slots.Snapshot{Workers: workers(total), Catalogue: oneType(total)}, demands(slots.Profile{slots.ManagedMiB: 2}),
		outcome{Unfulfillable: []string{"d0"}})
}

func TestWithoutACatalogueDemandsWait(t *testing.T) {
	expect(t, slots.Snapshot{Workers: cpuWorkers(1)}, cpuDemands(2), outcome{})
	expect(t, slots.Snapshot{}, demands(nil), outcome{})
}

func TestNowOrNeverLeavesNothingBehind(t *testing.T) {
	snap := slots.Snapshot{Workers: cpuWorkers(4), Catalogue: oneType(cpu(4))}
	makePending(&snap.Workers[0])
	list := cpuDemands(1)
	list[0].NoNewWorkers = true
	expect(t, snap, list, outcome{Release: []string{"w0"}})
}

func TestBulks(t *testing.T) {
	t.Run("one that does not fit is passed over", func(t *testing.T) {
		list := cpuDemands(3, 3, 4)
		inBulk(list[:2])
		expect(t, slots.Snapshot{Workers: cpuWorkers(4)}, list, outcome{Placed: on{"d2": 0}})
	})
	t.Run("workers start for the shortfall only", func(t *testing.T) {
		snap := slots.Snapshot{Workers: cpuWorkers(4), Catalogue: oneType(cpu(4))}
		snap.Workers[0].Releasable, snap.Workers[0].IdleExpired = true, true
		expect(t, snap, inBulk(cpuDemands(3, 3)), outcome{Pencilled: on{"d0": 0, "d1": 1}, Start: []string{"t"}})
	})
	t.Run("none start for one that the cap or its size stops", func(t *testing.T) {
		snap := slots.Snapshot{Catalogue: oneType(cpu(4)), Maximum: cpu(8)}
		expect(t, snap, inBulk(cpuDemands(3, 3, 2)), outcome{AtMax: []string{"d0", "d1", "d2"}})
		expect(t, snap, inBulk(cpuDemands(1, 5)), outcome{Unfulfillable: []string{"d1"}})
	})
	t.Run("one that fits is found in any order", func(t *testing.T) {
		for _, name := range strategyNames {
			d := decide(t, name, slots.Snapshot{Workers: cpuWorkers(10, 10)}, inBulk(cpuDemands(5, 4, 4, 3, 2, 2)))
			equal(t, name, 6, len(d.Placements))
		}
	})
}

func TestClaimedWorkerTakesNoYoungerDemand(t *testing.T) {
	snap := slots.Snapshot{Workers: cpuWorkers(4)}
	hold(&snap.Workers[0], slots.HeldSlot{Profile: cpu(1)})
	snap.Workers[0].ClaimedBy = "d1"
	expect(t, snap, cpuDemands(1, 4, 1), outcome{Placed: on{"d0": 0}})
	expect(t, snap, cpuDemands(1), outcome{})
	snap.Workers[0].ClaimedBy = "d0"
	expect(t, snap, inBulk(cpuDemands(2, 1)), outcome{Placed: on{"d0": 0, "d1": 0}})
}

func TestLimitsStopStarts(t *testing.T) {
	total := slots.Profile{slots.CPUMilli: 4, slots.HeapMiB: 3, slots.NetworkMiB: 1}
	want := outcome{Pencilled: on{"d0": 1}, Start: []string{"t"}, AtMax: []string{"d1"}}
	for _, limit := range []func(*slots.Snapshot){
		func(s *slots.Snapshot) { s.Maximum = cpu(11) },
		func(s *slots.Snapshot) { s.Maximum = slots.Profile{"memory_mib": 11} },
		func(s *slots.Snapshot) { s.Catalogue[0].Max = 2 },
	} {
		snap := slots.Snapshot{Workers: workers(total), Catalogue: oneType(total)}
		snap.Workers[0].Type, snap.Workers[0].Blocked = "t", true
		limit(&snap)
		expect(t, snap, cpuDemands(4, 4), want)
	}
}

func TestCheapestTypesAreStarted(t *testing.T) {
	snap := slots.Snapshot{Catalogue: []slots.WorkerType{{Name: "small", Total: cpu(2), Cost: 3}, {Name: "large", Total: cpu(8), Cost: 8}}}
	expect(t, snap, cpuDemands(2, 4, 4), outcome{Pencilled: on{"d1": 0, "d2": 0, "d0": 1}, Start: []string{"large", "small"}})
	snap.Catalogue[1].Max = 1
	equal(t, "at the type's limit", []string{"large", "small", "small", "small", "small"},
		decide(t, "first_fit", snap, cpuDemands(2, 2, 2, 2, 2, 2, 2, 2)).Start)
	// The large type gives more for the money, but the one default share fits a small one.
	expect(t, snap, demands(nil), outcome{Pencilled: on{"d0": 0}, Start: []string{"small"}})
}

func TestReleaseKeepsTheTargets(t *testing.T) {
	snap := slots.Snapshot{Workers: cpuWorkers(4, 4, 4, 4, 4), Catalogue: oneType(cpu(4)), Minimum: cpu(12)}
	for w := range snap.Workers {
		snap.Workers[w].Releasable, snap.Workers[w].IdleExpired = true, true
	}
	makePending(&snap.Workers[0])
	snap.Workers[3].Releasable = false
	snap.Workers[4].IdleExpired = false
	expect(t, snap, nil, outcome{Release: []string{"w0", "w2"}})
	snap.Workers[4].Blocked = true
	expect(t, snap, nil, outcome{Release: []string{"w0"}})
}

func TestMinimumCountsAllKindsOfMemory(t *testing.T) {
	snap := slots.Snapshot{Catalogue: oneType(slots.Profile{slots.HeapMiB: 3, slots.ManagedMiB: 2}), Minimum: slots.Profile{"memory_mib": 11}}
	expect(t, snap, nil, outcome{Start: []string{"t", "t", "t"}})
}

func TestOptimalKeepsItsSpareAndNoMore(t *testing.T) {
	snap := slots.Snapshot{Workers: cpuWorkers(4, 4, 4, 4, 4, 4), Catalogue: oneType(cpu(4)), Redundancy: 1}
	for w := range snap.Workers {
		if w < 4 {
			hold(&snap.Workers[w], slots.HeldSlot{Profile: cpu(3)})
		}
		snap.Workers[w].Releasable, snap.Workers[w].IdleExpired = true, w >= 4
	}
	expect(t, snap, nil, outcome{Release: []string{"w5"}}, "optimal")
	expect(t, snap, nil, outcome{Release: []string{"w4", "w5"}}, "first_fit")
	for w := range 4 {
		snap.Workers[w].Slots = slices.Repeat([]slots.HeldSlot{{Profile: cpu(1)}}, 3)
	}
	expect(t, snap, nil, outcome{Release: []string{"w4", "w5"}}, "optimal")
}

func TestOptimalAdmitsWhenItsBudgetRunsOut(t *testing.T) {
	snap, list := slots.Snapshot{Catalogue: oneType(cpu(10))}, cpuDemands(5, 4, 4, 3, 2, 2)
	d := optimal{budget: 1}.Decide(snap, list)
	equal(t, "decision", decide(t, "first_fit", snap, list), d)
}

func TestUnknownStrategyIsRefused(t *testing.T) {
	_, err := Named("worst_fit")
	wantError(t, err, `"worst_fit"; use first_fit, best_fit or optimal`)
}

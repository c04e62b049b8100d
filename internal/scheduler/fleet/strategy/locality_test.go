package strategy

import (
	"slices"
	"testing"

	"github.com/slotwise/slotwise/slots"
)

const (
	same, different    = slots.RelationSame, slots.RelationDifferent
	worker, node, rack = slots.LevelWorker, slots.LevelNode, slots.LevelRack
)

func TestPreferredWorkers(t *testing.T) {
	for _, c := range []struct {
		preferred []string
		worker    int
		locality  string
	}{
		{nil, 0, slots.LocalityUnconstrained},
		{[]string{"w3"}, 3, slots.LocalityLocal},
		{[]string{"w1", "w3", "w3"}, 3, slots.LocalityLocal},
		{[]string{"w1", "w2", "w3"}, 2, slots.LocalityLocal},
		{[]string{"w4"}, 5, slots.LocalityHostLocal},
		{[]string{"n1"}, 2, slots.LocalityHostLocal},
		{append(slices.Repeat([]string{"w4"}, 12), "w1"), 5, slots.LocalityHostLocal},
		{[]string{"w6"}, 0, slots.LocalityNonLocal},
		{[]string{"gone"}, 0, slots.LocalityNonLocal},
	} {
		snap, list := slots.Snapshot{Workers: cpuWorkers(2, 2, 2, 2, 1, 2, 1)}, cpuDemands(2)
		list[0].Locality.Preferred = c.preferred
		expect(t, snap, list, outcome{Placed: on{"d0": c.worker}})
		equal(t, "grants", []Grant{{Locality: c.locality}}, NewIndex(snap).Describe(list, decide(t, "first_fit", snap, list)))
	}
}

func TestHardRules(t *testing.T) {
	eight := slots.Snapshot{Workers: cpuWorkers(2, 1, 2, 2, 4, 4, 4, 4)}
	for _, c := range []struct {
		rule slots.Rule
		want on
	}{
		{hard(different, worker, "x"), on{"d0": 0, "d1": 2}},
		{hard(different, rack, "x"), on{"d0": 0, "d1": 4}},
		{hard(same, worker, "x"), on{"d0": 4, "d1": 4}},
		{hard(same, node, "x"), on{"d0": 2, "d1": 3}},
		{hard(same, rack, "x"), on{"d0": 0, "d1": 2}},
		{hard(same, "row", "x"), nil},
	} {
		expect(t, eight, ruled(cpuDemands(2, 2), c.rule), outcome{Placed: c.want}, "first_fit", "optimal")
	}
}

func TestRulesBindTheLabelWithinOneJob(t *testing.T) {
	snap := slots.Snapshot{Workers: cpuWorkers(9, 9)}
	hold(&snap.Workers[0], slots.HeldSlot{Job: "j", Profile: cpu(1), Rules: []slots.Rule{hard(different, worker, "x")}})
	list := cpuDemands(1, 1, 1)
	list[0].Locality.Labels, list[1].Locality.Labels, list[1].Job = []string{"x"}, []string{"x"}, "other"
	expect(t, snap, list, outcome{Placed: on{"d0": 1, "d1": 0, "d2": 0}}, "first_fit")
}

func TestSameSetsMergeAndStartOneWorker(t *testing.T) {
	list := cpuDemands(2, 2, 2)
	ruled(list[:1], hard(same, worker, "a"))
	ruled(list[2:], hard(same, worker, "b"))
	list[1].Locality.Labels = []string{"a", "b"}
	snap := slots.Snapshot{Workers: cpuWorkers(5), Catalogue: oneType(cpu(6))}
	expect(t, snap, list, outcome{Pencilled: on{"d0": 1, "d1": 1, "d2": 1}, Start: []string{"t"}})
	snap.Catalogue = oneType(cpu(5))
	expect(t, snap, list, outcome{Unfulfillable: []string{"d0", "d1", "d2"}})
}

func TestNoWorkerStartsThatCannotHelp(t *testing.T) {
	snap := slots.Snapshot{Workers: cpuWorkers(8), Catalogue: oneType(cpu(4))}
	hold(&snap.Workers[0], slots.HeldSlot{Job: "j", Profile: cpu(7), Labels: []string{"x"}})
	expect(t, snap, ruled(cpuDemands(2), hard(same, worker, "x")), outcome{})
	expect(t, snap, ruled(cpuDemands(5), hard(same, worker, "x")), outcome{})
	expect(t, snap, ruled(cpuDemands(1), hard(different, node, "x")), outcome{})
	expect(t, snap, ruled(cpuDemands(1), soft(different, worker, "x", 1)), outcome{Placed: on{"d0": 0}})
	expect(t, snap, ruled(cpuDemands(1, 1), hard(different, worker, "x")),
		outcome{Pencilled: on{"d0": 1, "d1": 2}, Start: []string{"t", "t"}})
}

func TestOptimalStartsNoWorkerForASoftRule(t *testing.T) {
	snap := slots.Snapshot{Workers: cpuWorkers(6, 1), Catalogue: oneType(cpu(6))}
	makePending(&snap.Workers[1])
	list := cpuDemands(3, 3, 1)
	ruled(list[:2], soft(different, worker, "x", 1))
	expect(t, snap, list, outcome{Placed: on{"d0": 0, "d1": 0}, Pencilled: on{"d2": 1}}, "optimal")
}

func TestLighterSoftRuleBreaksAndOutranksPreference(t *testing.T) {
	snap := slots.Snapshot{Workers: cpuWorkers(4, 4, 4)}
	hold(&snap.Workers[1], slots.HeldSlot{Job: "j", Profile: cpu(1), Labels: []string{"x"}})
	apart := soft(different, node, "x", 0)
	list := ruled(cpuDemands(1), apart, soft(same, worker, "x", 2))
	list[0].Locality.Preferred = []string{"w2"}
	expect(t, snap, list, outcome{Placed: on{"d0": 1}})
	equal(t, "grants", []Grant{{slots.LocalityNonLocal, []slots.Rule{apart}}}, NewIndex(snap).Describe(list, decide(t, "first_fit", snap, list)))
}

func TestConflict(t *testing.T) {
	states := func(rules ...slots.Rule) slots.Locality { return slots.Locality{Rules: rules} }
	carries := func(labels ...string) slots.Locality { return slots.Locality{Labels: labels} }
	pair := func(a, b slots.Rule) []slots.Locality { return []slots.Locality{states(a, b), carries("a", "b")} }
	for name, c := range map[string]struct {
		job    []slots.Locality
		levels []string
		want   string
	}{
		"one level": {
			job:  pair(hard(same, node, "a"), hard(different, node, "b")),
			want: `hard same "node" for label "a" puts two slots together that the rule hard different "node" for label "b"`,
		},
		"wider":           {job: pair(hard(same, node, "a"), hard(different, rack, "b")), want: `"rack"`},
		"narrower":        {job: pair(hard(same, rack, "a"), hard(different, node, "b"))},
		"soft":            {job: pair(hard(same, node, "a"), soft(different, node, "b", 1))},
		"above a worker":  {job: pair(hard(same, worker, "a"), hard(different, "row", "b")), want: `"row"`},
		"unordered level": {job: pair(hard(same, rack, "a"), hard(different, "row", "b"))},
		"ordered level":   {pair(hard(same, rack, "a"), hard(different, "row", "b")), []string{node, rack, "row"}, `"row"`},
		"one slot":        {job: []slots.Locality{states(hard(same, node, "a"), hard(different, node, "a"))}},
		"by way of a third": {
			job: []slots.Locality{
				states(hard(same, worker, "a"), hard(different, node, "c")), carries("a", "b"),
				{Labels: []string{"c"}, Rules: []slots.Rule{hard(same, node, "b")}},
			},
			want: `label "c"`,
		},
	} {
		t.Run(name, func(t *testing.T) { wantError(t, Conflict(c.job, c.levels...), c.want) })
	}
}

func TestFulfillable(t *testing.T) {
	snap := slots.Snapshot{Workers: cpuWorkers(4, 4, 9, 9), Catalogue: oneType(cpu(9))}
	hold(&snap.Workers[0], slots.HeldSlot{Job: "j", Profile: cpu(4), Bounded: true, Labels: []string{"x"}})
	hold(&snap.Workers[1], slots.HeldSlot{Job: "j", Profile: cpu(1), Labels: []string{"x"}})
	snap.Workers[0].ClaimedBy, snap.Workers[2].Blocked = "another", true
	makePending(&snap.Workers[3])
	for name, c := range map[string]struct {
		members []slots.Demand
		want    bool
	}{
		"behind a bounded slot":        {cpuDemands(4), true},
		"default share":                {demands(nil), true},
		"on blocked or pending":        {cpuDemands(5), false},
		"at once":                      {cpuDemands(3, 4), true},
		"only in turn":                 {cpuDemands(4, 4), false},
		"apart from a bounded slot":    {ruled(cpuDemands(1), hard(different, worker, "x")), true},
		"apart from an indefinite one": {ruled(cpuDemands(1), hard(different, node, "x")), false},
	} {
		equal(t, name, c.want, NewIndex(snap).Fulfillable(c.members))
	}
	equal(t, "the snapshot's free amount", cpu(0), snap.Workers[0].Free)
}

func TestCouldHold(t *testing.T) {
	w := cpuWorkers(4)[0]
	hold(&w, slots.HeldSlot{Profile: cpu(4)})
	equal(t, "its total", true, CouldHold(w, cpuDemands(4)[0]))
	equal(t, "more", false, CouldHold(w, cpuDemands(5)[0]))
	equal(t, "a later alternative", true, CouldHold(w, slots.Demand{Profiles: cpus(5, 4)}))
	equal(t, "an unknown level", false, CouldHold(w, ruled(cpuDemands(1), hard(same, "row", "x"))[0]))
	w.DefaultSlots = 5
	equal(t, "an empty share", false, CouldHold(w, slots.Demand{}))
}

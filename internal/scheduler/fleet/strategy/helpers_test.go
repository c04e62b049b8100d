package strategy

import (
	"fmt"
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/slotwise/slotwise/slots"
)

var strategyNames = []string{"first_fit", "best_fit", "optimal"}

func cpu(n int64) slots.Profile { return slots.Profile{slots.CPUMilli: n} }

// workers returns empty registered workers w0, w1, ..., two to a node and four to a rack.
func workers(totals ...slots.Profile) []slots.Worker {
	var list []slots.Worker
	for w, total := range totals {
		list = append(list, slots.Worker{
			ID: fmt.Sprint("w", w), State: slots.WorkerRegistered, Total: total, Free: maps.Clone(total),
			Place: map[string]string{slots.LevelNode: fmt.Sprint("n", w/2), slots.LevelRack: fmt.Sprint("r", w/4)},
		})
	}
	return list
}

func cpus(amounts ...int64) (profiles []slots.Profile) {
	for _, n := range amounts {
		profiles = append(profiles, cpu(n))
	}
	return profiles
}

func cpuWorkers(amounts ...int64) []slots.Worker { return workers(cpus(amounts...)...) }

// demands returns the demands d0, d1, ... of job "j". A nil profile asks for the default share.
func demands(profiles ...slots.Profile) []slots.Demand {
	var list []slots.Demand
	for i, p := range profiles {
		list = append(list, slots.Demand{ID: fmt.Sprint("d", i), Job: "j"})
		if p != nil {
			list[i].Profiles = []slots.Profile{p}
		}
	}
	return list
}

func cpuDemands(amounts ...int64) []slots.Demand { return demands(cpus(amounts...)...) }

func inBulk(list []slots.Demand) []slots.Demand {
	for i := range list {
		list[i].Bulk = "b"
	}
	return list
}

func ruled(list []slots.Demand, rules ...slots.Rule) []slots.Demand {
	for i := range list {
		list[i].Locality.Rules = rules
	}
	return list
}

func hard(relation, level, label string) slots.Rule {
	return slots.Rule{Relation: relation, Level: level, Label: label, Hard: true}
}

func soft(relation, level, label string, weight int) slots.Rule {
	return slots.Rule{Relation: relation, Level: level, Label: label, Weight: weight}
}

func oneType(total slots.Profile) []slots.WorkerType {
	return []slots.WorkerType{{Name: "t", Total: total, Cost: 1}}
}

func hold(w *slots.Worker, s slots.HeldSlot) {
	w.Slots = append(w.Slots, s)
	for name, amount := range s.Profile {
		w.Free[name] -= amount
	}
}

func makePending(w *slots.Worker) { w.State, w.Place, w.Releasable = slots.WorkerPending, nil, true }

// decide runs a strategy, and holds its decision to Check.
func decide(t testing.TB, name string, snap slots.Snapshot, list []slots.Demand) slots.Decision {
	t.Helper()
	strategy, err := Named(name)
	if err != nil {
		t.Fatal(err)
	}
	d := strategy.Decide(snap, list)
	if err := check(snap, list, d); err != nil {
		t.Fatalf("%s: %v\nsnapshot %+v\ndemands %+v\ndecision %+v", name, err, snap, list, d)
	}
	return d
}

// outcome is a decision in short: where each demand is placed, or waits.
type outcome struct {
	Placed, Pencilled                    on
	Start, Release, Unfulfillable, AtMax []string
}

type on = map[string]int

func outcomeOf(d slots.Decision) outcome {
	o := outcome{on{}, on{}, d.Start, d.Release, d.Unfulfillable, d.AtMax}
	for _, p := range d.Placements {
		o.Placed[p.Demand] = p.Worker
	}
	for _, p := range d.Pencilled {
		o.Pencilled[p.Demand] = p.Worker
	}
	return o
}

func equal[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// expect compares the outcomes of some strategies, or of all.
func expect(t *testing.T, snap slots.Snapshot, list []slots.Demand, want outcome, names ...string) {
	t.Helper()
	if names == nil {
		names = strategyNames
	}
	for _, name := range names {
		equal(t, name, want, outcomeOf(decide(t, name, snap, list)))
	}
}

func check(snap slots.Snapshot, list []slots.Demand, d slots.Decision) error {
	return NewIndex(snap).Check(list, d)
}

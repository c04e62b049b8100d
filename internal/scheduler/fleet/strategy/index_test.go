package strategy

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/slotwise/slotwise/slots"
)

// byID describes a decision with ids in place of positions.
func byID(x *Index, d slots.Decision) string {
	var places []string
	for _, p := range slices.Concat(d.Placements, d.Pencilled) {
		id, start := x.Locate(p.Worker)
		places = append(places, fmt.Sprint(p.Demand, " ", id, start, p.Alternative))
	}
	return fmt.Sprint(len(d.Placements), places, d.Start, slices.Sorted(slices.Values(d.Release)), d.Unfulfillable, d.AtMax)
}

// pluggedIn hides that a strategy can decide on an index.
type pluggedIn struct{ slots.Strategy }

// An index that has followed many changes and rounds must answer as one that is made anew.
func TestAnIndexThatIsKeptEqualsANewOne(t *testing.T) {
	for seed := range 48 {
		g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 2))}
		snap, _ := randomRound(seed, 40, 3)
		if seed%3 == 0 {
			snap.Redundancy, snap.Minimum, snap.CountAllJobs = seed%4, cpu(int64(seed%50)), seed%2 == 0
		}
		kept := NewIndex(snap)
		for step := range 40 {
			other, list := randomRound(1000*step+seed, 6, 3)
			for i, w := range other.Workers {
				w.ID = fmt.Sprint("w", g.IntN(45))
				at := slices.IndexFunc(snap.Workers, func(old slots.Worker) bool { return old.ID == w.ID })
				switch {
				case at < 0:
					snap.Workers = append(snap.Workers, w)
					kept.Set(w)
				case i%2 == 0:
					snap.Workers = slices.Delete(snap.Workers, at, at+1)
					kept.Remove(w.ID)
				case snap.Workers[at].State == slots.WorkerRegistered:
					old := &snap.Workers[at]
					old.Free, old.Slots, old.Blocked, old.IdleExpired, old.ClaimedBy = maps.Clone(old.Total), nil, w.Blocked, w.IdleExpired, w.ClaimedBy
					for _, held := range w.Slots {
						hold(old, held)
					}
					kept.Set(*old)
				}
			}
			for i := range list {
				list[i].AssumePlace, list[i].Priority = g.chance(2), g.IntN(8)/7
			}
			what := fmt.Sprintf("seed %d, step %d", seed, step)
			for _, s := range []slots.Strategy{firstFit{}, bestFit{}, optimal{budget: 2000}} {
				fresh, d := NewIndex(snap), kept.Decide(s, list)
				equal(t, what, byID(fresh, fresh.Decide(s, list)), byID(kept, d))
				if err := kept.Check(list, d); err != nil {
					t.Fatalf("%s, %T: %v", what, s, err)
				}
			}
			equal(t, what+", plugged in", byID(kept, kept.Decide(firstFit{}, list)), byID(kept, kept.Decide(pluggedIn{firstFit{}}, list)))
			equal(t, what+", fulfillable", NewIndex(snap).Fulfillable(list), kept.Fulfillable(list))
			equal(t, what+", to empty", NewIndex(snap).WorkersToEmpty(list, step%2 == 0), kept.WorkersToEmpty(list, step%2 == 0))
			if t.Failed() {
				return
			}
		}
	}
}

func TestARoundLooksAtFewWorkers(t *testing.T) {
	looks := func(size int, mode slots.Balance) (n int) {
		snap := slots.Snapshot{Mode: mode, Workers: cpuWorkers(slices.Repeat([]int64{8}, size)...)}
		for w := range snap.Workers[:size-1] {
			hold(&snap.Workers[w], slots.HeldSlot{Job: "other", Profile: cpu(7)})
		}
		r := newRound(NewIndex(snap), ruled(cpuDemands(4, 4), hard(same, node, "x")))
		r.optimise(optimalSteps)
		equal(t, "granted", -2, r.score[byGranted])
		return r.steps + r.open.visits
	}
	for _, mode := range []slots.Balance{slots.BalanceNone, slots.BalanceSlots, slots.BalanceMinResources, slots.BalanceTasks} {
		if few, many := looks(200, mode), looks(2000, mode); many > 2*few {
			t.Errorf("mode %s: %d looks beside 200 workers, and %d beside 2,000", mode, few, many)
		}
	}
}

package strategy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/slotwise/slotwise/slots"
)

func machine(cores int64) slots.Profile {
	return slots.Profile{slots.CPUMilli: 1000 * cores, slots.HeapMiB: 4096 * cores, slots.ManagedMiB: 1024 * cores}
}

// largeRound has workers of 16 cores that hold up to four slots, and demands that all differ in size.
func largeRound(nWorkers, nDemands int) (slots.Snapshot, []slots.Demand) {
	g := rand.New(rand.NewPCG(1, 1))
	size := func() slots.Profile {
		return slots.Profile{slots.CPUMilli: 250 + g.Int64N(3500), slots.HeapMiB: 512 + g.Int64N(14000), slots.ManagedMiB: g.Int64N(2048)}
	}
	snap := slots.Snapshot{Workers: workers(slices.Repeat([]slots.Profile{machine(16)}, nWorkers)...), Catalogue: oneType(machine(16))}
	for w := range snap.Workers {
		for range g.IntN(5) {
			hold(&snap.Workers[w], slots.HeldSlot{Job: fmt.Sprint("job", g.IntN(100)), Profile: size()})
		}
	}
	profiles := make([]slots.Profile, nDemands)
	for i := range profiles {
		profiles[i] = size()
	}
	return snap, demands(profiles...)
}

func BenchmarkDecide(b *testing.B) {
	type setup func(*slots.Snapshot, []slots.Demand)
	mode := func(mode slots.Balance) setup { return func(s *slots.Snapshot, _ []slots.Demand) { s.Mode = mode } }
	inTens := func(rule func(label string) slots.Rule) setup {
		return func(_ *slots.Snapshot, list []slots.Demand) {
			for i := range list {
				ruled(list[i:i+1], rule(fmt.Sprint(i/10)))
			}
		}
	}
	for _, c := range []struct {
		name  string
		setup setup
	}{
		{"none", mode(slots.BalanceNone)},
		{"slots", mode(slots.BalanceSlots)},
		{"min_resources", mode(slots.BalanceMinResources)},
		{"tasks", mode(slots.BalanceTasks)},
		{"bulk", func(_ *slots.Snapshot, list []slots.Demand) { inBulk(list) }},
		{"redundancy", func(s *slots.Snapshot, _ []slots.Demand) { s.Redundancy = 1 }},
		{"different_node", inTens(func(label string) slots.Rule { return hard(different, node, label) })},
		{"same_rack", inTens(func(label string) slots.Rule { return hard(same, rack, label) })},
		{"soft_spread", inTens(func(string) slots.Rule { return soft(different, worker, "all", 1) })},
		{"start_three_types", func(s *slots.Snapshot, _ []slots.Demand) {
			s.Workers = nil
			s.Catalogue = []slots.WorkerType{
				{Name: "s", Total: machine(4), Cost: 5}, {Name: "m", Total: machine(8), Cost: 9}, {Name: "l", Total: machine(16), Cost: 17},
			}
		}},
	} {
		for _, n := range []int{1, 10_000} {
			for _, name := range strategyNames {
				b.Run(fmt.Sprintf("%s/demands=%d/%s", c.name, n, name), func(b *testing.B) {
					snap, list := largeRound(2000, n)
					c.setup(&snap, list)
					decide(b, name, snap, list)
					strategy, _ := Named(name)
					for b.Loop() {
						strategy.Decide(snap, list)
					}
				})
			}
		}
	}
}

func BenchmarkCheckAndDescribe(b *testing.B) {
	for _, n := range []int{1, 10_000} {
		b.Run(fmt.Sprint("demands=", n), func(b *testing.B) {
			snap, list := largeRound(2000, n)
			d := decide(b, "first_fit", snap, list)
			for b.Loop() {
				if err := check(snap, list, d); err != nil {
					b.Fatal(err)
				}
				NewIndex(snap).Describe(list, d)
			}
		})
	}
}

// Nine demands of a little over half a worker fit eight workers in sum only, so a search finds nothing.
func BenchmarkHopelessSearch(b *testing.B) {
	snap := slots.Snapshot{Workers: cpuWorkers(100, 101, 102, 103, 104, 105, 106, 107)}
	list := inBulk(cpuDemands(54, 55, 56, 57, 58, 59, 60, 61, 62))
	for _, name := range strategyNames {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				decide(b, name, snap, list)
			}
		})
	}
}

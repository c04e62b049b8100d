package level

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/slotwise/slotwise/internal/solve"
)

func randomProblem(r *rand.Rand) (p Problem) {
	slots := 0
	for g := range 1 + r.IntN(2) {
		size := 1 + r.IntN(4)
		slots += size
		for u := range 1 + r.IntN(3) {
			items, weight := 1+r.IntN(size), 3+r.Int64N(12)
			if u == 0 {
				items = size
			}
			heavy := items - r.IntN(items)*r.IntN(2)
			p.Kinds = append(p.Kinds, Kind{g, 10*g + u, weight, heavy})
			if heavy < items {
				p.Kinds = append(p.Kinds, Kind{g, 10*g + u, weight - 2, items - heavy})
			}
		}
	}
	p.Workers = make([]Worker, 1+r.IntN(4))
	for range slots + r.IntN(4) {
		p.Workers[r.IntN(len(p.Workers))].Room++
	}
	p.Workers[0].Base = r.Int64N(2) * r.Int64N(20)
	return p
}

// fits reports whether the workers have slots for what they hold of the first n kinds.
// counts is by worker and kind.
func fits(p Problem, counts [][]int, n int) bool {
	for w, ofKind := range counts {
		slots, groupSlots, inUnit, anchor := 0, 0, 0, 0
		for k, kind := range p.Kinds[:n] {
			if k == 0 || kind.Group != p.Kinds[k-1].Group {
				groupSlots = 0
				anchor = kind.Unit
			}
			if k == 0 || kind.Unit != p.Kinds[k-1].Unit {
				inUnit = 0
			}
			inUnit += ofKind[k]
			if kind.Unit == anchor {
				slots += ofKind[k]
				groupSlots = inUnit
			}
			if inUnit > groupSlots || slots > p.Workers[w].Room {
				return false
			}
		}
	}
	return true
}

func noCounts(p Problem) [][]int {
	counts := make([][]int, len(p.Workers))
	for w := range counts {
		counts[w] = make([]int, len(p.Kinds))
	}
	return counts
}

func exhaust(p Problem) (lightest, heaviest int64) {
	counts, loads := noCounts(p), p.loads(make(Counts, len(p.Workers)))
	heaviest = 1 << 60
	var give func(k, given, from int)
	give = func(k, given, from int) {
		switch {
		case k == len(p.Kinds):
			if low, high := slices.Min(loads), slices.Max(loads); high < heaviest || high == heaviest && low > lightest {
				lightest, heaviest = low, high
			}
		case given == p.Kinds[k].Count:
			give(k+1, 0, 0)
		default:
			for w := from; w < len(loads); w++ {
				counts[w][k]++
				loads[w] += p.Kinds[k].Weight
				if loads[w] <= heaviest && fits(p, counts, k+1) {
					give(k, given+1, w)
				}
				counts[w][k]--
				loads[w] -= p.Kinds[k].Weight
			}
		}
	}
	give(0, 0, 0)
	return lightest, heaviest
}

func checkHoldings(t *testing.T, p Problem, held Counts) {
	t.Helper()
	counts, totals := noCounts(p), make([]int, len(p.Kinds))
	for w, shares := range held {
		for _, share := range shares {
			counts[w][share.Kind] += share.Count
			totals[share.Kind] += share.Count
		}
	}
	if !fits(p, counts, len(p.Kinds)) || !slices.EqualFunc(totals, p.Kinds, func(n int, kind Kind) bool { return n == kind.Count }) {
		t.Fatalf("%v is no answer to %v", held, p)
	}
}

func TestImproveEqualsExhaustiveSearch(t *testing.T) {
	for seed := range uint64(1500) {
		p := randomProblem(rand.New(rand.NewPCG(seed, 1)))
		held := p.Greedy()
		checkHoldings(t, p, held)
		proved := p.Improve(held, &solve.Budget{Left: 10_000_000})
		checkHoldings(t, p, held)
		low, high := p.Spread(held)
		if wantLow, wantHigh := exhaust(p); low != wantLow || high != wantHigh || !proved {
			t.Fatalf("seed %d: got %d to %d (proved: %t), want %d to %d for %v", seed, low, high, proved, wantLow, wantHigh, p)
		}
	}
}

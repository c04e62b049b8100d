// Package level evens out the loads of workers.
//
// For that it does not matter which task is where, only how many of each kind a worker holds: given
// s slots of a group, a worker can hold up to s items of each of the group's units. Counts are far
// fewer than placements, so this reaches and proves optima that a search over tasks cannot.
package level

import (
	"math/rand/v2"
	"slices"

	"github.com/slotwise/slotwise/internal/dataflow/tournament"
	"github.com/slotwise/slotwise/internal/solve"
)

// Kind is some items of equal weight. A slot holds at most one item of a unit.
//
// In a list of kinds, those of a group are together, and so are those of a unit, heaviest first.
// The first unit of a group is its anchor, which has exactly one item in each slot.
type Kind struct {
	Group, Unit int
	Weight      int64 // above 0 in an anchor
	Count       int
}

// Worker has Room for some slots, and carries Base whatever it gets.
type Worker struct {
	Room int
	Base int64
}

// Share is the number of items of one kind that a worker holds.
type Share struct{ Kind, Count int }

// Counts lists the shares of each worker.
type Counts [][]Share

// Problem is items to spread over workers that have room for all their slots.
type Problem struct {
	Kinds   []Kind
	Workers []Worker
}

// Spread returns the least and the greatest load.
func (p Problem) Spread(held Counts) (lightest, heaviest int64) {
	loads := p.loads(held)
	return slices.Min(loads), slices.Max(loads)
}

func (p Problem) loads(held Counts) []int64 {
	loads := make([]int64, len(held))
	for w, shares := range held {
		loads[w] = p.load(w, shares)
	}
	return loads
}

func (p Problem) load(worker int, shares []Share) int64 {
	load := p.Workers[worker].Base
	for _, share := range shares {
		load += int64(share.Count) * p.Kinds[share.Kind].Weight
	}
	return load
}

// Within runs work on a part of the budget, and charges the budget with what it used.
func Within(budget *solve.Budget, steps int64, work func(*solve.Budget)) {
	steps = max(0, min(steps, budget.Left))
	part := solve.Budget{Left: steps}
	work(&part)
	budget.Left -= steps - max(0, part.Left)
}

// goal is the direction in which an extreme load is to move.
type goal int64

const (
	lowerHeaviest goal = -1
	raiseLightest goal = 1
)

// better reports whether load a is strictly nearer the goal than b.
func (g goal) better(a, b int64) bool { return int64(g)*a > int64(g)*b }

const (
	mostFailures  = 400     // in a row, after which all workers are repacked at once
	firstEffort   = 2_000   // steps for one try at a few workers, which grow with the failures
	largestSearch = 200_000 // workers times kinds; it bounds the depth of the recursion
)

type improver struct {
	Problem
	held     Counts
	loads    []int64
	heaviest *tournament.Tree
	lightest *tournament.Tree
	random   *rand.Rand
}

// Improve lowers the heaviest load of held and then raises the lightest. It reports whether both
// are proved to be the best.
func (p Problem) Improve(held Counts, budget *solve.Budget) (proved bool) {
	l := &improver{Problem: p, held: held, loads: p.loads(held), random: rand.New(rand.NewPCG(1, 1))}
	l.heaviest = tournament.New(len(held), func(a, b int) bool { return l.loads[a] > l.loads[b] })
	l.lightest = tournament.New(len(held), func(a, b int) bool { return l.loads[a] < l.loads[b] })
	everyone := make([]int, len(held))
	for w := range everyone {
		everyone[w] = w
	}
	all := p.newPool(everyone, held)
	Within(budget, budget.Left/3*2, func(part *solve.Budget) {
		proved = l.tighten(lowerHeaviest, all.heaviestAtLeast(), all, part)
	})
	return l.tighten(raiseLightest, all.lightestAtMost(l.loads[l.heaviest.Winner()]), all, budget) && proved
}

// tighten moves the extreme load towards a bound that it cannot pass. It repacks the extreme
// worker with a few others, and in the end all workers together, which may prove the result.
func (l *improver) tighten(g goal, bound int64, all *pool, budget *solve.Budget) (proved bool) {
	worst, best := l.heaviest, l.lightest
	if g == raiseLightest {
		worst, best = best, worst
	}
	for failures := 0; failures < mostFailures && len(l.held) > 2; failures++ {
		w := worst.Winner()
		before := l.loads[w]
		if !g.better(bound, before) {
			return true
		}
		members := l.neighbourhood(g, w, best.Winner(), failures)
		cost := 0
		for _, member := range members {
			cost += 8 * (1 + len(l.held[member]))
		}
		if !budget.Spend(cost) {
			return false
		}
		few := l.newPool(members, l.held)
		if l.repack(g, few, int64(cost+firstEffort*(1+failures/16)), budget) && len(members) == len(l.held) {
			return true
		}
		if l.loads[w] != before {
			failures = -1
		}
	}
	return !g.better(bound, l.loads[worst.Winner()]) || l.repack(g, all, budget.Left/4*3, budget)
}

// neighbourhood picks workers to repack with w: at first the one at the other extreme, then more and more at random.
func (l *improver) neighbourhood(g goal, w, opposite, failures int) []int {
	members := []int{w}
	if failures == 0 && opposite != w {
		return append(members, opposite)
	}
	size := min(len(l.held), 2+l.random.IntN(1+min(failures/4, 4+failures/32)))
	for len(members) < size {
		a, b := l.random.IntN(len(l.held)), l.random.IntN(len(l.held))
		if g.better(l.loads[b], l.loads[a]) && !slices.Contains(members, b) {
			a = b
		}
		if !slices.Contains(members, a) {
			members = append(members, a)
		}
	}
	return members
}

// repack moves the extreme load of a pool as far as it can, by bisection, spending at most
// effort on each try. It reports whether the pool is proved to allow no better.
func (l *improver) repack(g goal, p *pool, effort int64, budget *solve.Budget) (proved bool) {
	if len(p.members)*len(p.kinds) > largestSearch {
		return false
	}
	ceiling := l.loads[l.heaviest.Winner()]
	bound := p.heaviestAtLeast()
	if g == raiseLightest {
		bound = p.lightestAtMost(0)
	}
	proved = true
	stride := int64(g) * p.gcd
	for first := true; ; first = false {
		extreme := l.loads[p.members[0]]
		for _, w := range p.members {
			if g.better(extreme, l.loads[w]) {
				extreme = l.loads[w]
			}
		}
		if !g.better(bound, extreme) {
			return proved
		}
		// Most pools allow no gain at all, and one try shows that.
		target := extreme + stride
		if !first {
			target += (bound - target) / stride / 2 * stride
		}
		low, high := int64(0), target
		if g == raiseLightest {
			low, high = target, ceiling
		}
		var found Counts
		Within(budget, effort, func(part *solve.Budget) {
			found = p.pack(low, high, part)
			if found == nil {
				bound = target - stride
				proved = part.Left > 0
			}
		})
		for i, shares := range found {
			w := p.members[i]
			l.held[w] = shares
			l.loads[w] = l.load(w, shares)
			l.heaviest.Update(w)
			l.lightest.Update(w)
		}
	}
}

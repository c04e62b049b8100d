package strategy

import (
	"math"

	"github.com/slotwise/slotwise/slots"
)

// Two orders beside the modes.
const (
	tightest slots.Balance = "tightest" // that of best_fit: the least room first
	emptiest slots.Balance = "emptiest" // that of claims: the fewest slots with no end first, then the fewest slots
)

// pendingKey ranks pending workers after all registered ones, and among themselves by position.
const pendingKey = math.MaxFloat64

// ranking finds the first worker in one order that has room for something.
type ranking struct {
	x  *Index
	by slots.Balance
	// open has the workers that may still take something: their free amounts, then the default
	// shares that they have room for. room sums their free amounts by class.
	open *tree
	room [2]amounts

	job      string  // whose tasks the keys count
	scaledBy amounts // the scale that the keys were worked out with
	// usable tells whether a worker with so much free, and room for so many default shares, is open.
	usable func(free amounts, shares int64) bool
}

func newRanking(x *Index, by slots.Balance, usable func(amounts, int64) bool) *ranking {
	r := &ranking{x: x, by: by, scaledBy: x.scale, usable: usable}
	r.build()
	return r
}

// rankingBy returns the ranking that the index keeps for an order.
func (x *Index) rankingBy(by slots.Balance) *ranking {
	if x.rankings[by] == nil {
		x.rankings[by] = newRanking(x, by, func(amounts, int64) bool { return true })
	}
	return x.rankings[by]
}

func (r *ranking) build() {
	x := r.x
	r.open = newTree(max(len(x.class), x.sizes.leaves), len(x.names)+1)
	r.room = [2]amounts{x.zero(), x.zero()}
	for w := range x.class {
		r.enter(w)
	}
	r.open.build()
}

// key ranks a worker for a job's slots; less is better.
func (r *ranking) key(w int, job string) float64 {
	x := r.x
	if x.class[w] == pending {
		return pendingKey
	}
	switch r.by {
	case slots.BalanceSlots:
		return x.utilisation(w)
	case slots.BalanceMinResources:
		return -x.utilisation(w)
	case slots.BalanceTasks:
		return float64(x.tasks[x.counter(job)][w])
	case tightest:
		return x.freeFraction(w)
	case emptiest:
		return timeToEmpty(x.workers[w].Slots)
	}
	return 0
}

// timeToEmpty orders workers by how soon their slots are likely to be gone.
func timeToEmpty(held []slots.HeldSlot) (key float64) {
	const endless = 1 << 20
	for i := range held {
		key++
		if !held[i].Bounded {
			key += endless
		}
	}
	return key
}

// enter fills the leaf of a worker that is absent from open, unless it can take nothing.
func (r *ranking) enter(w int) {
	x := r.x
	if x.class[w] >= blocked {
		return
	}
	if free, shares := x.free.row(w), x.sharesFree(w); r.usable(free, shares) {
		leaf, key := r.open.entry(w)
		copy(leaf, free)
		leaf[len(free)] = shares
		*key = r.key(w, r.job)
		r.room[x.class[w]].add(free, 1)
	}
}

// leave takes a worker out of the sums. It must come before a change of the worker's class.
func (r *ranking) leave(w int) {
	if leaf, key := r.open.entry(w); *key != absent {
		r.room[r.x.class[w]].add(leaf, -1)
		*key = absent
	}
}

func (r *ranking) reindex(w int) {
	if w >= r.open.leaves {
		r.build()
		return
	}
	r.leave(w)
	r.enter(w)
	r.open.update(w)
}

// focus makes the keys count the tasks of a job.
func (r *ranking) focus(job string) {
	before, now := r.job, r.x.counter(job)
	if r.by != slots.BalanceTasks || now == before {
		return
	}
	r.job = now
	for _, counts := range [...]map[int]int{r.x.tasks[before], r.x.tasks[now]} {
		for w := range counts {
			r.reindex(w)
		}
	}
}

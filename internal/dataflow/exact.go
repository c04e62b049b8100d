package dataflow

import (
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
)

// mostExactPieces is the size beyond which trying every arrangement has no chance.
const mostExactPieces = 96

// enumeration is a branch and bound over the places of all pieces, with the loads in a window.
type enumeration struct {
	*tracker
	window
	search     *search
	budget     *solve.Budget
	breakTies  bool  // whether a lighter heaviest slot counts as better
	used       []int // by worker: the slots opened there
	equivalent []int // by worker: the last one before it that differs in nothing, or nowhere
	loadLeft   []int64
}

// enumerate offers the search ever better arrangements, and reports whether it has seen all.
func (s *search) enumerate(breakTies bool, budget *solve.Budget) bool {
	e := &enumeration{
		tracker:    s.newTracker(),
		window:     s.window(),
		search:     s,
		budget:     budget,
		breakTies:  breakTies,
		used:       make([]int, len(s.workers)),
		equivalent: slices.Repeat([]int{nowhere}, len(s.workers)),
		loadLeft:   make([]int64, len(s.pieces)+1),
	}
	hasPins := make([]bool, len(s.workers))
	for _, w := range s.pinned {
		if w != nowhere {
			hasPins[w] = true
		}
	}
	last := map[Worker]int{}
	for w, worker := range s.workers {
		if hasPins[w] {
			continue
		}
		key := Worker{Free: min(worker.Free, s.Slots()), Load: worker.Load}
		if before, seen := last[key]; seen {
			e.equivalent[w] = before
		}
		last[key] = w
	}
	for i := len(s.pieces) - 1; i >= 0; i-- {
		e.loadLeft[i] = e.loadLeft[i+1] + s.pieces[i].load
	}
	e.place(0, s.leastHeavySlot)
	return budget.Left > 0
}

// place tries every place for piece i and those after it. Of arrangements that differ only by
// swapping symmetric pieces or equivalent workers, it tries the one that comes first.
func (e *enumeration) place(i int, heavySlot int64) {
	if !e.budget.Spend(2+len(e.workers)/4+2*len(e.edges)) || !e.promising(i, heavySlot) {
		return
	}
	if i == len(e.pieces) {
		if e.budget.Spend(e.Tasks() + len(e.workers)) {
			e.search.offer(e.arrangement.clone())
		}
		return
	}
	p := &e.pieces[i]
	u := e.units[p.unit]
	if !u.anchor {
		first := e.firstSlot[u.group]
		if p.symmetric {
			first = e.slotOfPiece(e.arrangement, &e.pieces[i-1]) + 1
		}
		for slot := first; slot < e.firstSlot[u.group+1]; slot++ {
			if e.occupant(slot, p.unit) == nowhere {
				e.descend(i, slot, heavySlot)
			}
		}
		return
	}
	first := 0
	if p.symmetric {
		first = e.workerOf[e.pieces[i-1].ownSlot]
	}
	for w := first; w < len(e.workers) && e.budget.Spend(1); w++ {
		if like := e.equivalent[w]; e.used[w] < e.workers[w].Free && (like == nowhere || e.used[like] > 0) {
			e.workerOf[p.ownSlot] = w
			e.used[w]++
			e.descend(i, p.ownSlot, heavySlot)
			e.used[w]--
		}
	}
}

func (e *enumeration) descend(i, slot int, heavySlot int64) {
	p := &e.pieces[i]
	if e.loads[e.workerOf[slot]]+p.load <= e.high && e.budget.Spend(p.steps) {
		e.put(p, slot)
		e.place(i+1, max(heavySlot, e.slotLoads[slot]))
		e.remove(p)
	}
}

// promising reports whether the pieces from i on could yet be placed so as to beat the best.
func (e *enumeration) promising(i int, heavySlot int64) bool {
	spare := e.loadLeft[i]
	for _, load := range e.loads {
		spare -= max(0, e.low-load)
		if spare < 0 {
			return false
		}
	}
	var least crossing
	for n := range e.edges {
		least.add(e.leastOf(n))
	}
	least.slots = max(least.slots, e.search.leastCrossing.slots)
	best := e.search.score
	return least.less(best.crossing()) || e.breakTies && least == best.crossing() && heavySlot < int64(best.HeaviestSlot)
}

// leastOf returns how many channels of an edge must cross, given the tasks that have a place.
func (e *enumeration) leastOf(n int) crossing {
	least, floor := e.byEdge[n], e.search.floors[n]
	if edge := &e.edges[n]; !edge.pointwise {
		// A task to come can be with no more peers than one worker, or one slot, holds.
		producers, consumers := e.placed[edge.from], e.placed[edge.to]
		beyond := func(together int) int64 {
			return int64(edge.producers-producers)*int64(max(0, edge.consumers-together)) +
				int64(edge.consumers-consumers)*int64(max(0, producers-together))
		}
		least.add(crossing{beyond(e.search.widestWorker), beyond(1)})
	}
	return crossing{max(least.workers, floor.workers), max(least.slots, floor.slots)}
}

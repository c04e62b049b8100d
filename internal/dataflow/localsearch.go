package dataflow

import (
	"math/rand/v2"
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
)

// localSearch shortens channels and evens out slots by moves and swaps that keep every load in a window.
// It also makes those that gain nothing, to cross plateaus.
type localSearch struct {
	*tracker
	window
	budget   *solve.Budget
	random   *rand.Rand
	contents partition // the pieces in each slot
	slotsOn  partition // the slots on each worker, but for pinned ones
	swapped  []int     // the units of the current swap
	moved    []int     // their pieces
}

// window is the loads that a worker may have.
type window struct{ low, high int64 }

func (w window) holds(load int64) bool { return w.low <= load && load <= w.high }

// searchLocally returns an arrangement that is no worse than the best so far in loads and channels.
func (s *search) searchLocally(budget *solve.Budget) arrangement {
	p := &localSearch{
		tracker:  s.newTracker(),
		window:   s.window(),
		budget:   budget,
		random:   rand.New(rand.NewPCG(1, 1)),
		contents: newPartition(s.Slots(), len(s.pieces)),
		slotsOn:  newPartition(len(s.workers), s.Slots()),
	}
	start := s.canonical(s.best)
	copy(p.workerOf, start.workerOf)
	for i := range s.pieces {
		piece := &s.pieces[i]
		slot := s.slotOfPiece(start, piece)
		p.put(piece, slot)
		p.contents.add(slot, i)
		if s.units[piece.unit].anchor {
			p.slotsOn.add(p.workerOf[slot], slot)
		}
	}
	// Gains get rarer as the arrangement improves, so the tries allowed without one grow with those made.
	for tries, lastGain := 0, 0; tries-lastGain < 4_000+8*len(s.pieces)+lastGain; {
		for i := range s.pieces {
			tries++
			if !budget.Spend(6) {
				return p.arrangement
			}
			if p.try(&s.pieces[i]) {
				lastGain = tries
			}
		}
		if p.crossing == s.leastCrossing && slices.Max(p.slotLoads) <= s.leastHeavySlot {
			break
		}
	}
	return p.arrangement
}

// try looks for a better place for a piece, mostly near a peer. It reports a gain.
func (p *localSearch) try(piece *piece) bool {
	from := p.slotOfPiece(p.arrangement, piece)
	t := piece.tasks[p.random.IntN(len(piece.tasks))]
	g := p.groupOf[t.Vertex]
	near := from
	if edges := p.touching[t.Vertex]; len(edges) > 0 {
		vertex, first, end := p.edges[p.pick(edges)].peers(t)
		near = p.pick(p.tasksOf(vertex, p.slotOf)[first:end])
	}
	choice := p.random.IntN(16)
	switch {
	case choice == 0:
		return p.moveSlot(from, p.random.IntN(len(p.workers)))
	case choice == 1 || p.fixedSlots != nil:
		return p.moveSlot(from, p.workerOf[near])
	case choice < 5:
		near = p.firstSlot[g] + p.random.IntN(p.groups[g].Slots)
	case choice < 9:
		near = p.pick(p.slotsOn.members[p.workerOf[near]])
	}
	if near < p.firstSlot[g] || near >= p.firstSlot[g+1] {
		return p.moveSlot(from, p.workerOf[near])
	}
	return near != from && p.swap(piece.unit, from, near)
}

func (p *localSearch) pick(choices []int) int { return choices[p.random.IntN(len(choices))] }

// allows reports whether one worker may hand another so much load.
func (p *localSearch) allows(from, to int, load int64) bool {
	return from == to || p.holds(p.loads[from]-load) && p.holds(p.loads[to]+load)
}

// moveSlot takes a slot to another worker, into free room or in exchange for one there.
func (p *localSearch) moveSlot(slot, to int) bool {
	from, slotsOn := p.workerOf[slot], p.slotsOn.members[to]
	choices := min(len(slotsOn)+1, p.workers[to].Free)
	if from == to || choices == 0 {
		return false
	}
	slots, load := []int{slot}, p.slotLoads[slot]
	if i := p.random.IntN(choices); i < len(slotsOn) {
		slots = append(slots, slotsOn[i])
		load -= p.slotLoads[slotsOn[i]]
	}
	if !p.allows(from, to, load) {
		return false
	}
	for _, s := range slots {
		if !p.spendOn(p.contents.members[s]) {
			return false
		}
	}
	before := p.crossing
	p.flipSlots(slots, from, to)
	if before.less(p.crossing) {
		p.flipSlots(slots, from, to)
	}
	return p.crossing.less(before)
}

// spendOn charges the budget for moving the pieces, and for moving them back.
func (p *localSearch) spendOn(pieces []int) bool {
	steps := 0
	for _, i := range pieces {
		steps += 2 * p.pieces[i].steps
	}
	return p.budget.Spend(steps)
}

// flipSlots takes each slot from whichever of two workers it is on to the other.
func (p *localSearch) flipSlots(slots []int, a, b int) {
	for _, s := range slots {
		for _, i := range p.contents.members[s] {
			p.remove(&p.pieces[i])
		}
		p.slotsOn.remove(p.workerOf[s], s)
		p.workerOf[s] = a + b - p.workerOf[s]
		p.slotsOn.add(p.workerOf[s], s)
		for _, i := range p.contents.members[s] {
			p.put(&p.pieces[i], s)
		}
	}
}

// swap exchanges what two slots of a group hold of one unit, and of as many more as even out the loads.
func (p *localSearch) swap(unit, a, b int) bool {
	const mostOffsets = 3
	p.swapped = p.swapped[:0]
	p.moved = p.moved[:0]
	withLinks := p.random.IntN(2) == 0
	load := p.addToSwap(unit, a, b, withLinks)
	wanted := p.random.IntN(4) / 3 // now and then, an offset that the workers' loads do not call for
	for offsets := 0; offsets < wanted || !p.allows(p.workerOf[a], p.workerOf[b], load); offsets++ {
		if offsets == mostOffsets || !p.budget.Spend(4) {
			return false
		}
		giver := b
		if load < 0 {
			giver = a
		}
		load += p.addToSwap(p.pieces[p.pick(p.contents.members[giver])].unit, a, b, withLinks)
	}
	if !p.spendOn(p.moved) {
		return false
	}
	before, heavier := p.crossing, max(p.slotLoads[a], p.slotLoads[b])
	p.flipPieces(a, b)
	change := max(p.slotLoads[a], p.slotLoads[b]) - heavier
	if before.less(p.crossing) || before == p.crossing && change > 0 {
		p.flipPieces(a, b)
		return false
	}
	return p.crossing.less(before) || change < 0
}

// addToSwap adds a unit to the swap, and if asked those that are linked with it and share one of
// the slots with it. It returns the load that this takes from a to b.
func (p *localSearch) addToSwap(unit, a, b int, withLinks bool) (load int64) {
	const mostUnits = 32
	if len(p.swapped) == mostUnits || slices.Contains(p.swapped, unit) {
		return 0
	}
	p.swapped = append(p.swapped, unit)
	inA, inB := p.occupant(a, unit), p.occupant(b, unit)
	if inA != nowhere {
		p.moved = append(p.moved, inA)
		load += p.pieces[inA].load
	}
	if inB != nowhere {
		p.moved = append(p.moved, inB)
		load -= p.pieces[inB].load
	}
	linked := p.units[unit].linked
	if withLinks && p.budget.Spend(len(linked)) {
		for _, other := range linked {
			if inA != nowhere && p.occupant(a, other) != nowhere || inB != nowhere && p.occupant(b, other) != nowhere {
				load += p.addToSwap(other, a, b, true)
			}
		}
	}
	return load
}

// flipPieces takes each piece of the swap from whichever of two slots it is in to the other.
func (p *localSearch) flipPieces(a, b int) {
	for _, i := range p.moved {
		piece := &p.pieces[i]
		from := p.slotOfPiece(p.arrangement, piece)
		p.remove(piece)
		p.contents.remove(from, i)
		p.put(piece, a+b-from)
		p.contents.add(a+b-from, i)
	}
}

// partition keeps numbered members in lists, each in at most one.
type partition struct {
	members  [][]int // by list
	position []int   // by member
}

func newPartition(lists, members int) partition {
	return partition{make([][]int, lists), make([]int, members)}
}

func (r partition) add(list, member int) {
	r.position[member] = len(r.members[list])
	r.members[list] = append(r.members[list], member)
}

func (r partition) remove(list, member int) {
	members := r.members[list]
	last := members[len(members)-1]
	members[r.position[member]] = last
	r.position[last] = r.position[member]
	r.members[list] = members[:len(members)-1]
}

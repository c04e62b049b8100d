package dataflow

import (
	"math/rand/v2"
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
)

// polisher shortens channels and evens out slots by small trades that keep every load in a window.
// It also makes trades that gain nothing, since they open the way to others.
type polisher struct {
	*board
	window
	budget   *solve.Budget
	random   *rand.Rand
	contents roster // the pieces in each slot
	tenants  roster // the slots on each worker, but for pinned ones
	traded   []int  // the units of the current exchange
	moved    []int  // their pieces
}

// window is the loads that a worker may have.
type window struct{ low, high int64 }

func (w window) holds(load int64) bool { return w.low <= load && load <= w.high }

// polish returns an arrangement that is no worse than the best so far in loads and channels.
func (s *search) polish(budget *solve.Budget) arrangement {
	p := &polisher{
		board:    s.newBoard(),
		window:   s.window(),
		budget:   budget,
		random:   rand.New(rand.NewPCG(1, 1)),
		contents: newRoster(s.Slots(), len(s.pieces)),
		tenants:  newRoster(len(s.workers), s.Slots()),
	}
	start := s.homed(s.best)
	copy(p.workerOf, start.workerOf)
	for i := range s.pieces {
		piece := &s.pieces[i]
		slot := s.slotOfPiece(start, piece)
		p.put(piece, slot)
		p.contents.add(slot, i)
		if s.units[piece.unit].anchor {
			p.tenants.add(p.workerOf[slot], slot)
		}
	}
	// Trades get rarer as the arrangement gets better, so the wait grows with the time spent.
	for tries, lastGain := 0, 0; tries-lastGain < 4_000+8*len(s.pieces)+lastGain; {
		for i := range s.pieces {
			if tries++; !budget.Spend(6) {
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
func (p *polisher) try(piece *piece) bool {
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
		near = p.pick(p.tenants.members[p.workerOf[near]])
	}
	if near < p.firstSlot[g] || near >= p.firstSlot[g+1] {
		return p.moveSlot(from, p.workerOf[near])
	}
	return near != from && p.exchange(piece.unit, from, near)
}

func (p *polisher) pick(choices []int) int { return choices[p.random.IntN(len(choices))] }

// allows reports whether one worker may hand another so much load.
func (p *polisher) allows(from, to int, load int64) bool {
	return from == to || p.holds(p.loads[from]-load) && p.holds(p.loads[to]+load)
}

// moveSlot takes a slot to another worker, into free room or in exchange for one there.
func (p *polisher) moveSlot(slot, to int) bool {
	from, tenants := p.workerOf[slot], p.tenants.members[to]
	choices := min(len(tenants)+1, p.workers[to].Free)
	if from == to || choices == 0 {
		return false
	}
	slots, load := []int{slot}, p.slotLoads[slot]
	if i := p.random.IntN(choices); i < len(tenants) {
		slots, load = append(slots, tenants[i]), load-p.slotLoads[tenants[i]]
	}
	if !p.allows(from, to, load) {
		return false
	}
	for _, s := range slots {
		if !p.afford(p.contents.members[s]) {
			return false
		}
	}
	before := p.crossing
	if p.flipSlots(slots, from, to); before.less(p.crossing) {
		p.flipSlots(slots, from, to)
	}
	return p.crossing.less(before)
}

// afford pays for moving the pieces, and for moving them back.
func (p *polisher) afford(pieces []int) bool {
	steps := 0
	for _, i := range pieces {
		steps += 2 * p.pieces[i].steps
	}
	return p.budget.Spend(steps)
}

// flipSlots takes each slot from whichever of two workers it is on to the other.
func (p *polisher) flipSlots(slots []int, a, b int) {
	for _, s := range slots {
		for _, i := range p.contents.members[s] {
			p.lift(&p.pieces[i])
		}
		p.tenants.remove(p.workerOf[s], s)
		p.workerOf[s] = a + b - p.workerOf[s]
		p.tenants.add(p.workerOf[s], s)
		for _, i := range p.contents.members[s] {
			p.put(&p.pieces[i], s)
		}
	}
}

// exchange swaps what two slots of a group hold of one unit, and of as many more as even out the loads.
func (p *polisher) exchange(unit, a, b int) bool {
	const mostOffsets = 3
	p.traded, p.moved = p.traded[:0], p.moved[:0]
	withLinks := p.random.IntN(2) == 0
	load := p.trade(unit, a, b, withLinks)
	wanted := p.random.IntN(4) / 3 // now and then, an offset that the workers' loads do not call for
	for offsets := 0; offsets < wanted || !p.allows(p.workerOf[a], p.workerOf[b], load); offsets++ {
		if offsets == mostOffsets || !p.budget.Spend(4) {
			return false
		}
		giver := b
		if load < 0 {
			giver = a
		}
		load += p.trade(p.pieces[p.pick(p.contents.members[giver])].unit, a, b, withLinks)
	}
	if !p.afford(p.moved) {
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

// trade adds a unit to the exchange, and if asked those that are linked with it and share one of
// the slots with it. It returns the load that this takes from a to b.
func (p *polisher) trade(unit, a, b int, withLinks bool) (load int64) {
	const mostUnits = 32
	if len(p.traded) == mostUnits || slices.Contains(p.traded, unit) {
		return 0
	}
	p.traded = append(p.traded, unit)
	inA, inB := p.occupant(a, unit), p.occupant(b, unit)
	if inA != nowhere {
		p.moved, load = append(p.moved, inA), load+p.pieces[inA].charge
	}
	if inB != nowhere {
		p.moved, load = append(p.moved, inB), load-p.pieces[inB].charge
	}
	if linked := p.units[unit].linked; withLinks && p.budget.Spend(len(linked)) {
		for _, other := range linked {
			if inA != nowhere && p.occupant(a, other) != nowhere || inB != nowhere && p.occupant(b, other) != nowhere {
				load += p.trade(other, a, b, true)
			}
		}
	}
	return load
}

// flipPieces takes each piece of the exchange from whichever of two slots it is in to the other.
func (p *polisher) flipPieces(a, b int) {
	for _, i := range p.moved {
		piece := &p.pieces[i]
		from := p.slotOfPiece(p.arrangement, piece)
		p.lift(piece)
		p.contents.remove(from, i)
		p.put(piece, a+b-from)
		p.contents.add(a+b-from, i)
	}
}

// roster keeps numbered members in lists, each in at most one.
type roster struct {
	members  [][]int // by list
	position []int   // by member
}

func newRoster(lists, members int) roster { return roster{make([][]int, lists), make([]int, members)} }

func (r roster) add(list, member int) {
	r.position[member] = len(r.members[list])
	r.members[list] = append(r.members[list], member)
}

func (r roster) remove(list, member int) {
	members := r.members[list]
	last := members[len(members)-1]
	members[r.position[member]], r.position[last] = last, r.position[member]
	r.members[list] = members[:len(members)-1]
}

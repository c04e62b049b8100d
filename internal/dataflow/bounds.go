package dataflow

import (
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
)

// bounds holds lower bounds on the crossing channels and on the heaviest slot.
type bounds struct {
	floors         []crossing // by edge
	leastCrossing  crossing   // their sum
	leastHeavySlot int64
	widestWorker   int // the most slots that the job can have on one worker
}

// findBounds takes the score of any arrangement. When tasks cannot change slots, the channels across
// slots and the heaviest slot are the same in all.
func (m *model) findBounds(score Score) bounds {
	rooms := make([]int, len(m.workers))
	for w, worker := range m.workers {
		rooms[w] = worker.Free
	}
	for _, w := range m.pinned {
		if w != nowhere {
			rooms[w]++
		}
	}
	slices.Sort(rooms)
	slices.Reverse(rooms)
	b := bounds{widestWorker: rooms[0]}
	for _, e := range m.edges {
		floor := m.floor(e, rooms)
		b.floors = append(b.floors, floor)
		b.leastCrossing.add(floor)
	}
	if m.fixedSlots != nil {
		b.leastCrossing.slots = score.AcrossSlots
		b.leastHeavySlot = int64(score.HeaviestSlot)
		return b
	}
	weights, gcds := make([]int64, len(m.groups)), make([]int64, len(m.groups))
	for _, kind := range m.problem.Kinds {
		weights[kind.Group] += int64(kind.Count) * kind.Weight
		gcds[kind.Group] = solve.GCD(gcds[kind.Group], kind.Weight)
		heavySlot := kind.Weight
		if anchor := m.units[kind.Group]; kind.Unit != kind.Group {
			heavySlot += m.pieces[anchor.end-1].load
		}
		b.leastHeavySlot = max(b.leastHeavySlot, heavySlot)
	}
	for g, group := range m.groups {
		mean := (weights[g]/gcds[g]-1)/int64(group.Slots) + 1
		b.leastHeavySlot = max(b.leastHeavySlot, mean*gcds[g])
	}
	return b
}

// floor returns the channels of an edge that must cross on workers with these rooms, largest first.
func (j *Job) floor(e edge, rooms []int) crossing {
	few, many := min(e.producers, e.consumers), max(e.producers, e.consumers)
	var inWorker, inSlot int64
	if j.groupOf[e.from] == j.groupOf[e.to] {
		inSlot = int64(few)
	} else if rooms[0] == 1 {
		return crossing{e.channels(), e.channels()}
	}
	if e.pointwise {
		inWorker = min(int64(many), int64(few)*int64(rooms[0]))
	} else {
		for _, room := range rooms[:min(few, len(rooms))] {
			inWorker += int64(min(few, room)) * int64(min(many, room))
			few, many = max(0, few-room), max(0, many-room)
		}
	}
	return crossing{e.channels() - inWorker, e.channels() - inSlot}
}

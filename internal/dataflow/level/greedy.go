package level

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/internal/dataflow/tournament"
)

// group is the kinds of one group, from first up to end.
type group struct {
	first, end int
	slots      int
	weight     int64 // of all its items
	floor      int64 // the least that one of its slots weighs
}

func groupsOf(kinds []Kind) []group {
	var groups []group
	for i, kind := range kinds {
		if i == 0 || kind.Group != kinds[i-1].Group {
			groups = append(groups, group{first: i})
		}
		g := &groups[len(groups)-1]
		g.end = i + 1
		g.weight += int64(kind.Count) * kind.Weight
		if kind.Unit == kinds[g.first].Unit {
			g.slots += kind.Count
			g.floor = kind.Weight
		}
	}
	return groups
}

func (g group) meanSlot() int64 { return g.weight / int64(g.slots) }

// slotCount is the slots that one worker has of a group.
type slotCount struct{ worker, slots int }

// Greedy returns a good start: each slot, and then each item, goes to the lightest worker with room.
func (p Problem) Greedy() Counts {
	groups := groupsOf(p.Kinds)
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b.meanSlot(), a.meanSlot()) })
	held := make(Counts, len(p.Workers))
	loads := p.loads(held)
	for g, holders := range p.assignSlots(groups, loads) {
		p.assignItems(groups[g], holders, loads, held)
	}
	return held
}

// assignSlots returns who has the slots of each group. It adds their mean weight to loads.
func (p Problem) assignSlots(groups []group, loads []int64) [][]slotCount {
	lightest := tournament.New(len(loads), func(a, b int) bool { return loads[a] < loads[b] })
	for w, worker := range p.Workers {
		if worker.Room == 0 {
			lightest.Withdraw(w)
		}
	}
	holders := make([][]slotCount, len(groups))
	used, ofGroup := make([]int, len(loads)), make([]int, len(loads))
	for g, group := range groups {
		for range group.slots {
			w := lightest.Winner()
			ofGroup[w]++
			if ofGroup[w] == 1 {
				holders[g] = append(holders[g], slotCount{worker: w})
			}
			loads[w] += group.meanSlot()
			used[w]++
			if used[w] == p.Workers[w].Room {
				lightest.Withdraw(w)
			} else {
				lightest.Update(w)
			}
		}
		for i, holder := range holders[g] {
			holders[g][i].slots = ofGroup[holder.worker]
			ofGroup[holder.worker] = 0
		}
	}
	return holders
}

// assignItems hands out the items of a group, and puts their weight in loads in place of the mean.
func (p Problem) assignItems(g group, holders []slotCount, loads []int64, held Counts) {
	for _, holder := range holders {
		loads[holder.worker] -= int64(holder.slots) * (g.meanSlot() - g.floor)
	}
	lightest := tournament.New(len(holders), func(a, b int) bool { return loads[holders[a].worker] < loads[holders[b].worker] })
	ofUnit := make([]int, len(holders))
	var served []int // the holders of the current unit
	for k := g.first; k < g.end; k++ {
		kind := p.Kinds[k]
		if kind.Unit == p.Kinds[g.first].Unit {
			kind.Weight -= g.floor
		}
		for range kind.Count {
			h := lightest.Winner()
			w := holders[h].worker
			held.Add(w, k)
			loads[w] += kind.Weight
			ofUnit[h]++
			if ofUnit[h] == 1 {
				served = append(served, h)
			}
			if ofUnit[h] == holders[h].slots {
				lightest.Withdraw(h)
			} else {
				lightest.Update(h)
			}
		}
		if k+1 < g.end && p.Kinds[k+1].Unit != kind.Unit {
			for _, h := range served {
				if ofUnit[h] == holders[h].slots {
					lightest.Update(h)
				}
				ofUnit[h] = 0
			}
			served = served[:0]
		}
	}
}

// Add gives a worker one more item. The items of a kind must be added one after another.
func (h Counts) Add(worker, kind int) {
	if last := len(h[worker]) - 1; last >= 0 && h[worker][last].Kind == kind {
		h[worker][last].Count++
	} else {
		h[worker] = append(h[worker], Share{kind, 1})
	}
}

package level

import (
	"cmp"
	"slices"
	"sort"

	"github.com/slotwise/slotwise/internal/solve"
)

// pool is all that some workers hold, put together to be shared out among them again.
type pool struct {
	members []int    // smallest first
	workers []Worker // by member
	kinds   []Kind
	origin  []int // by kind: its index in the Problem
	groups  []group
	layers  []layer
	slots   int
	weight  int64
	gcd     int64 // every load is a multiple of it
}

// layer is a run of slots of equal weight, when each unit has its items in the first slots of its
// group, heaviest first. No s slots can weigh more than the heaviest s of those.
type layer struct {
	weight       int64 // of one slot
	slots        int
	slotsBefore  int
	weightBefore int64
}

func (p Problem) newPool(members []int, held Counts) *pool {
	slices.SortFunc(members, func(a, b int) int {
		x, y := p.Workers[a], p.Workers[b]
		return cmp.Or(cmp.Compare(x.Room, y.Room), cmp.Compare(y.Base, x.Base), cmp.Compare(a, b))
	})
	q := &pool{members: members}
	counts := map[int]int{}
	for _, w := range members {
		q.workers = append(q.workers, p.Workers[w])
		q.gcd = solve.GCD(q.gcd, p.Workers[w].Base)
		for _, share := range held[w] {
			if counts[share.Kind] == 0 {
				q.origin = append(q.origin, share.Kind)
			}
			counts[share.Kind] += share.Count
		}
	}
	slices.Sort(q.origin)
	for _, k := range q.origin {
		kind := p.Kinds[k]
		kind.Count = counts[k]
		q.kinds = append(q.kinds, kind)
		q.gcd = solve.GCD(q.gcd, kind.Weight)
	}
	q.gcd = max(q.gcd, 1)
	q.groups = groupsOf(q.kinds)
	for _, g := range q.groups {
		q.layers = append(q.layers, layersOf(q.kinds[g.first:g.end])...)
	}
	slices.SortFunc(q.layers, func(a, b layer) int { return cmp.Compare(b.weight, a.weight) })
	for i := range q.layers {
		l := &q.layers[i]
		l.slotsBefore = q.slots
		l.weightBefore = q.weight
		q.slots += l.slots
		q.weight += int64(l.slots) * l.weight
	}
	for i := range q.workers {
		q.workers[i].Room = min(q.workers[i].Room, q.slots)
	}
	return q
}

// layersOf returns the layers of one group.
func layersOf(kinds []Kind) []layer {
	type change struct {
		slot int
		by   int64
	}
	changes := make([]change, 0, 2*len(kinds))
	slot := 0
	for i, kind := range kinds {
		if i > 0 && kind.Unit != kinds[i-1].Unit {
			slot = 0
		}
		changes = append(changes, change{slot, kind.Weight}, change{slot + kind.Count, -kind.Weight})
		slot += kind.Count
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.slot, b.slot) })
	var layers []layer
	var weight int64
	for i, c := range changes[:len(changes)-1] {
		weight += c.by
		if run := changes[i+1].slot - c.slot; run > 0 {
			layers = append(layers, layer{weight: weight, slots: run})
		}
	}
	return layers
}

// most returns the most that so many slots can weigh.
func (p *pool) most(slots int) int64 {
	if slots >= p.slots {
		return p.weight
	}
	l := p.layers[sort.Search(len(p.layers), func(i int) bool { return p.layers[i].slotsBefore > slots })-1]
	return l.weightBefore + int64(slots-l.slotsBefore)*l.weight
}

// least returns the least that so many slots can weigh.
func (p *pool) least(slots int) int64 { return p.weight - p.most(p.slots-slots) }

func (p *pool) bases() (least, most, sum int64) {
	least = p.workers[0].Base
	for _, worker := range p.workers {
		least = min(least, worker.Base)
		most = max(most, worker.Base)
		sum += worker.Base
	}
	return least, most, sum
}

// heaviestAtLeast returns a load that some worker must reach.
func (p *pool) heaviestAtLeast() int64 {
	leastBase, bound, bases := p.bases()
	// No more workers carry weight than there are slots.
	bound = max(bound, leastBase+divideUp(p.weight, int64(max(p.slots, 1))))
	// What the smallest workers cannot take, in weight or in slots, falls to the others.
	room := 0
	for i, worker := range p.workers {
		others := int64(len(p.workers) - i)
		slots := int(divideUp(int64(p.slots-room), others))
		bound = max(bound, divideUp(p.weight-p.most(room)+bases, others), leastBase+p.least(slots))
		room = min(p.slots, room+worker.Room)
		bases -= worker.Base
	}
	// Some worker has its share of the heaviest items, and slots to hold them.
	var items []Kind
	for _, g := range p.groups {
		for _, kind := range p.kinds[g.first:g.end] {
			if kind.Unit == p.kinds[g.first].Unit {
				kind.Weight -= g.floor
			}
			each := divideUp(int64(kind.Count), int64(len(p.workers)))
			bound = max(bound, leastBase+each*(kind.Weight+g.floor))
			items = append(items, kind)
		}
	}
	slices.SortFunc(items, func(a, b Kind) int { return cmp.Compare(b.Weight, a.Weight) })
	var count int64
	for _, kind := range items {
		count += int64(kind.Count)
		bound = max(bound, leastBase+divideUp(count, int64(len(p.workers)))*kind.Weight)
	}
	return divideUp(bound, p.gcd) * p.gcd
}

// lightestAtMost returns a load that some worker cannot pass, if another has at least heaviest.
func (p *pool) lightestAtMost(heaviest int64) int64 {
	_, mostBase, sum := p.bases()
	bound := mostBase + p.most(p.slots/len(p.workers))
	if others := int64(len(p.workers) - 1); others > 0 {
		bound = min(bound, (sum+p.weight-heaviest)/others)
	}
	room, bases := 0, int64(0)
	for i, worker := range p.workers {
		room = min(p.slots, room+worker.Room)
		bases += worker.Base
		bound = min(bound, worker.Base+p.most(worker.Room), (bases+p.most(room))/int64(i+1))
	}
	return bound / p.gcd * p.gcd
}

// divideUp divides by a positive number, and rounds up.
func divideUp(a, b int64) int64 {
	if a <= 0 {
		return a / b
	}
	return (a-1)/b + 1
}

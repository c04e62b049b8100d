package strategy

import (
	"cmp"
	"slices"
)

// failover checks that the slots of any one worker would fit on the others. Free amounts that are
// enough in sum may be fragments that hold no slot. It weighs sizes only, not rules.
type failover struct {
	*round
	hosts  []int // the workers that are kept
	sorted bool
	next   int             // the workers before this one have passed
	added  map[int][]*item // what this round put on each worker
}

// newFailover returns nil if the round asks for no redundancy.
func newFailover(r *round, released []int) *failover {
	if r.policy.Redundancy <= 0 || len(r.types) == 0 {
		return nil
	}
	f := &failover{round: r, added: map[int][]*item{}}
	released = slices.Sorted(slices.Values(released))
	for w, class := range r.class {
		if _, gone := slices.BinarySearch(released, w); !gone && class < blocked {
			f.hosts = append(f.hosts, w)
		}
	}
	for i, s := range r.assignments {
		if s != unassigned {
			f.added[s.worker] = append(f.added[s.worker], r.items[i])
		}
	}
	return f
}

// unplaceable returns a slot that the hosts could not take in if its worker were lost, or nil.
func (f *failover) unplaceable() amounts {
	if !f.sorted {
		f.sortHosts()
	}
	used := f.zero()
	for ; f.next < len(f.class); f.next++ {
		copy(used, f.total.row(f.next))
		used.add(f.free.row(f.next), -1)
		if used.isZero() || f.movesWhole(f.next, used) {
			continue
		}
		if slot := f.relocate(f.next, f.slotsOf(f.next, used)); slot != nil {
			return slot
		}
	}
	return nil
}

// giveUp skips the worker whose slot was last found to have no room.
func (f *failover) giveUp() { f.next++ }

// sortHosts puts the roomiest first, so that most slots find room at the first look.
func (f *failover) sortHosts() {
	room := make([]float64, len(f.class))
	for _, w := range f.hosts {
		room[w] = f.freeFraction(w)
	}
	slices.SortFunc(f.hosts, func(a, b int) int { return cmp.Or(cmp.Compare(room[b], room[a]), cmp.Compare(a, b)) })
	f.sorted = true
}

// movesWhole is the short cut for the usual case: the roomiest host, or the latest, could take all.
func (f *failover) movesWhole(lost int, used amounts) bool {
	takes := func(w int) bool { return w != lost && used.within(f.free.row(w)) }
	return len(f.hosts) > 0 && (takes(f.hosts[0]) || takes(f.hosts[len(f.hosts)-1]))
}

// slotsOf lists a worker's slots, largest first. What is used beyond the known slots counts as one more.
func (f *failover) slotsOf(w int, used amounts) []amounts {
	var list []amounts
	if w < len(f.workers) {
		for _, held := range f.workers[w].Slots {
			slot := f.zero()
			f.read(slot, held.Profile)
			list = append(list, slot)
		}
	}
	for _, it := range f.added[w] {
		list = append(list, sized(f.zero(), it.variants[f.assignments[it.index].variant].need, f.share.row(w)))
	}
	rest := slices.Clone(used)
	for _, slot := range list {
		rest.add(slot, -1)
	}
	if !rest.isZero() {
		list = append(list, rest)
	}
	slices.SortStableFunc(list, func(a, b amounts) int { return cmp.Compare(f.dominantShare(b), f.dominantShare(a)) })
	return list
}

// relocate tries the slots of a lost worker on the other hosts. It returns the first that finds no room
// although a new worker would hold it, or nil.
func (f *failover) relocate(lost int, list []amounts) amounts {
	for _, slot := range list {
		i := slices.IndexFunc(f.hosts, func(w int) bool { return w != lost && slot.within(f.free.row(w)) })
		if i >= 0 {
			free := f.free.row(f.hosts[i])
			free.add(slot, -1)
			defer free.add(slot, 1)
		} else if slices.ContainsFunc(f.types, func(t workerType) bool { return slot.within(t.total) }) {
			return slot
		}
	}
	return nil
}

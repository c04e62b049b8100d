package strategy

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// targets tracks the minimum and the redundancy over the workers that are kept.
type targets struct {
	*round
	floors            []bound
	spare             amounts // what must be free in sum
	sumTotal, sumFree amounts
	failover          *failover // nil unless the strategy asks for it
}

// meetTargets keeps idle workers while a target is unmet, starts workers if that is not enough, and
// returns the workers to release. As one pass, it never releases a worker and starts its like.
func (r *round) meetTargets(f *failover) (release []int) {
	t := targets{round: r, floors: r.bounds(r.snap.Minimum), spare: r.zero(), sumTotal: r.zero(), sumFree: r.zero(), failover: f}
	if len(r.types) > 0 {
		t.spare.add(r.types[0].total, int64(r.snap.Redundancy))
	}
	var idle, unneeded []int
	for w := range r.class {
		switch {
		case !r.dispensable(w):
			t.keep(w)
		case r.snap.Workers[w].State == slots.WorkerPending:
			unneeded = append(unneeded, w)
		default:
			idle = append(idle, w)
		}
	}
	for _, w := range append(idle, unneeded...) {
		if t.sumsMet() && (f == nil || f.homeless() == nil) {
			release = append(release, w)
		} else {
			t.keep(w)
		}
	}
	for t.startOne(t.helpsSums) {
	}
	for f != nil {
		slot := f.homeless()
		if slot == nil {
			break
		}
		if !t.startOne(slot.within) {
			f.giveUp()
		}
	}
	slices.Sort(release)
	return release
}

// dispensable reports whether a worker may be released if no target needs it.
func (r *round) dispensable(w int) bool {
	if w >= len(r.snap.Workers) {
		return false
	}
	worker := &r.snap.Workers[w]
	return worker.Releasable && (worker.IdleExpired || worker.State == slots.WorkerPending) &&
		worker.ClaimedBy == "" && len(worker.Slots) == 0 && r.total.row(w).within(r.free.row(w))
}

func (t *targets) keep(w int) {
	if t.class[w] == blocked {
		return
	}
	t.sumTotal.add(t.total.row(w), 1)
	t.sumFree.add(t.free.row(w), 1)
	if t.failover != nil {
		t.failover.hosts = append(t.failover.hosts, w)
	}
}

func (t *targets) unmet(floor bound) bool { return t.sumTotal.sum(floor.dims) < floor.amount }

func (t *targets) sumsMet() bool {
	return t.spare.within(t.sumFree) && !slices.ContainsFunc(t.floors, t.unmet)
}

// helpsSums reports whether a worker with this total would bring an unmet sum closer.
func (t *targets) helpsSums(total amounts) bool {
	for d, amount := range total {
		if amount > 0 && t.sumFree[d] < t.spare[d] {
			return true
		}
	}
	return slices.ContainsFunc(t.floors, func(floor bound) bool { return t.unmet(floor) && total.sum(floor.dims) > 0 })
}

// startOne starts a worker of the first type that helps and that the limits allow.
func (t *targets) startOne(helps func(total amounts) bool) bool {
	for i := range t.types {
		if helps(t.types[i].total) && t.allowance(i) > 0 {
			t.keep(t.start(i))
			return true
		}
	}
	return false
}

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
func newFailover(r *round) *failover {
	if r.snap.Redundancy <= 0 || len(r.types) == 0 {
		return nil
	}
	f := &failover{round: r, added: map[int][]*item{}}
	for i, s := range r.seats {
		if s != noSeat {
			f.added[s.worker] = append(f.added[s.worker], r.items[i])
		}
	}
	return f
}

// homeless returns a slot that the hosts could not take in if its worker were lost, or nil.
func (f *failover) homeless() amounts {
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
		if slot := f.rehouse(f.next, f.slotsOf(f.next, used)); slot != nil {
			return slot
		}
	}
	return nil
}

// giveUp accepts that the slot last found homeless stays so.
func (f *failover) giveUp() { f.next++ }

// sortHosts puts the roomiest first, so that most slots find room at the first look.
func (f *failover) sortHosts() {
	room := make([]float64, len(f.class))
	for _, w := range f.hosts {
		room[w] = f.roominess(w)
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
	if w < len(f.snap.Workers) {
		for _, held := range f.snap.Workers[w].Slots {
			slot := f.zero()
			f.read(slot, held.Profile)
			list = append(list, slot)
		}
	}
	for _, it := range f.added[w] {
		list = append(list, sized(f.zero(), it.shapes[f.seats[it.index].shape].need, f.share.row(w)))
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

// rehouse tries the slots of a lost worker on the other hosts. It returns the first that finds no room
// although a new worker would hold it, or nil.
func (f *failover) rehouse(lost int, list []amounts) amounts {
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

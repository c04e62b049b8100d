package level

import (
	"encoding/binary"
	"iter"

	"github.com/slotwise/slotwise/internal/solve"
)

// packer searches depth first for counts that put every load of a pool in a window.
// It fills one worker after another, and tries even shares first.
type packer struct {
	*pool
	low, high  int64
	budget     *solve.Budget
	left       []int // by kind
	slotsLeft  []int // by group
	stages     []stage
	found      Counts
	infeasible map[string]bool // states known to fail: a worker, and the items left for it and those after it
	key        []byte
}

// stage is the filling of one worker.
type stage struct {
	member int

	// Of this worker and those after it.
	need, capacity, bases int64
	room                  int
	alike                 bool

	rest           int64 // the weight that is left at its start
	low, high, aim int64 // for the weight that it takes
	share          float64
	leastSlots     int
	mustTake       int // a kind, or -1
	byGroup        []groupsLeft
	byKind         []kindsLeft
}

// groupsLeft is what is left of the groups after one.
type groupsLeft struct {
	slots                int
	weight               int64
	lightSlot, heavySlot int64
}

// kindsLeft is what the kinds after one have left, and the least and most that the worker can take of it.
type kindsLeft struct{ weight, least, most int64 }

// progress is how far the filling of a worker has come.
type progress struct {
	load              int64
	slots             int // in all, with those of the current group
	group, groupSlots int // the current group, and the slots taken of it
	taken, passed     int // items of the current unit
}

// pack returns what each member holds, or nil if there is no way or the budget has run out.
func (p *pool) pack(low, high int64, budget *solve.Budget) Counts {
	if !budget.Spend(len(p.members) * (4 + len(p.kinds)/4)) {
		return nil
	}
	k := &packer{pool: p, low: low, high: high, budget: budget, infeasible: map[string]bool{}}
	for _, kind := range p.kinds {
		k.left = append(k.left, kind.Count)
	}
	for _, g := range p.groups {
		k.slotsLeft = append(k.slotsLeft, g.slots)
	}
	k.found = make(Counts, len(p.members))
	k.stages = make([]stage, len(p.members)+1)
	for i := len(p.members) - 1; i >= 0; i-- {
		worker, next := p.workers[i], &k.stages[i+1]
		need, capacity := max(0, low-worker.Base), min(high-worker.Base, p.most(worker.Room))
		if need > capacity || need+next.need > p.weight {
			return nil
		}
		k.stages[i] = stage{
			member:   i,
			need:     next.need + need,
			capacity: min(next.capacity+capacity, p.weight),
			bases:    next.bases + worker.Base,
			room:     min(next.room+worker.Room, p.slots),
			alike:    i == len(p.members)-1 || next.alike && worker == p.workers[i+1],
		}
	}
	if !k.fillWorker(0, p.weight) {
		return nil
	}
	return k.found
}

func (k *packer) fillWorker(member int, rest int64) bool {
	if member == len(k.members) {
		return true
	}
	t, next, base := &k.stages[member], &k.stages[member+1], k.workers[member].Base
	t.rest = rest
	t.low = max(0, k.low-base, rest-next.capacity)
	t.high = min(k.high-base, rest-next.need)
	if t.low > t.high || !k.budget.Spend(8+len(k.kinds)) {
		return false
	}
	k.key = binary.AppendUvarint(k.key[:0], uint64(member))
	for _, count := range k.left {
		k.key = binary.AppendUvarint(k.key, uint64(count))
	}
	if k.infeasible[string(k.key)] {
		return false
	}
	key := string(k.key)
	t.aim = min(max((rest+t.bases)/int64(len(k.members)-member)-base, t.low), t.high)
	t.share = float64(t.aim) / float64(max(rest, 1))
	t.leastSlots = k.summarize(t) - next.room
	if k.fillGroup(t, progress{}) {
		return true
	}
	k.infeasible[key] = true
	return false
}

// summarize fills in what a stage knows of the groups, and returns the slots that are left.
func (k *packer) summarize(t *stage) int {
	if t.byKind == nil {
		t.byGroup = make([]groupsLeft, len(k.groups))
		t.byKind = make([]kindsLeft, len(k.kinds))
	}
	t.mustTake = -1
	after := groupsLeft{lightSlot: k.weight}
	for g := len(k.groups) - 1; g >= 0; g-- {
		t.byGroup[g] = after
		if k.slotsLeft[g] == 0 {
			continue
		}
		var heavySlot int64
		for i := k.groups[g].first; i < k.groups[g].end; i++ {
			if k.left[i] == 0 {
				continue
			}
			after.weight += int64(k.left[i]) * k.kinds[i].Weight
			heavySlot += k.kinds[i].Weight
			// One of several like workers gets the heaviest item, and it may as well be the first.
			if t.alike && (t.mustTake < 0 || k.kinds[i].Weight > k.kinds[t.mustTake].Weight) {
				t.mustTake = i
			}
		}
		after.slots += k.slotsLeft[g]
		after.lightSlot = min(after.lightSlot, k.groups[g].floor)
		after.heavySlot = max(after.heavySlot, heavySlot)
	}
	return after.slots
}

// fillGroup chooses how many slots of the current group the worker takes.
func (k *packer) fillGroup(t *stage, at progress) bool {
	if at.group == len(k.groups) {
		return at.load >= t.low && k.fillWorker(t.member+1, t.rest-at.load)
	}
	g, later, slots := k.groups[at.group], t.byGroup[at.group], k.slotsLeft[at.group]
	room := k.workers[t.member].Room - at.slots
	least, most := max(0, t.leastSlots-at.slots-later.slots), min(slots, room)
	if t.mustTake >= g.first && t.mustTake < g.end {
		least = max(least, 1)
	}
	most = int(min(int64(most), (t.high-at.load)/g.floor))
	wanted := t.aim - at.load - int64(t.share*float64(later.weight))
	for groupSlots := range outwards(nearest(wanted, g.meanSlot()), int64(least), int64(most)) {
		if !k.budget.Spend(1 + g.end - g.first) {
			break
		}
		after := kindsLeft{
			weight: later.weight,
			least:  timesUpTo(max(0, t.leastSlots-at.slots-groupSlots), later.lightSlot, later.weight),
			most:   timesUpTo(room-groupSlots, later.heavySlot, later.weight),
		}
		for i := g.end - 1; i >= g.first; i-- {
			t.byKind[i] = after
			after.weight += int64(k.left[i]) * k.kinds[i].Weight
			after.least += int64(max(0, k.left[i]-(slots-groupSlots))) * k.kinds[i].Weight
			after.most += int64(min(k.left[i], groupSlots)) * k.kinds[i].Weight
		}
		k.slotsLeft[at.group] = slots - groupSlots
		if k.fillKind(t, g.first, progress{load: at.load, slots: at.slots + groupSlots, group: at.group, groupSlots: groupSlots}) {
			return true
		}
	}
	k.slotsLeft[at.group] = slots
	return false
}

// fillKind chooses how many items of kind i the worker takes.
func (k *packer) fillKind(t *stage, i int, at progress) bool {
	if i == k.groups[at.group].end {
		at.group++
		return k.fillGroup(t, at)
	}
	kind, later, left := k.kinds[i], t.byKind[i], k.left[i]
	if i > 0 && kind.Unit != k.kinds[i-1].Unit {
		at.taken = 0
		at.passed = 0
	}
	// What the worker passes over must fit in the slots that it leaves.
	least, most := int64(max(0, left+at.passed-k.slotsLeft[at.group])), int64(min(left, at.groupSlots-at.taken))
	if i == t.mustTake {
		least = max(least, 1)
	}
	short, spare := t.low-at.load-later.most, t.high-at.load-later.least
	if spare < 0 || short > most*kind.Weight {
		return false
	}
	var middle int64
	if kind.Weight > 0 {
		least, most = max(least, divideUp(short, kind.Weight)), min(most, spare/kind.Weight)
		expected := min(max(int64(t.share*float64(later.weight)), later.least), later.most)
		middle = nearest(t.aim-at.load-expected, kind.Weight)
	}
	for count := range outwards(middle, least, most) {
		if !k.budget.Spend(2) {
			break
		}
		next := at
		next.load += int64(count) * kind.Weight
		next.taken = at.taken + count
		next.passed = at.passed + left - count
		k.left[i] = left - count
		if k.fillKind(t, i+1, next) {
			if count > 0 {
				k.found[t.member] = append(k.found[t.member], Share{k.origin[i], count})
			}
			return true
		}
	}
	k.left[i] = left
	return false
}

// outwards yields the numbers from least to most, those nearest to middle first.
func outwards(middle, least, most int64) iter.Seq[int] {
	return func(yield func(int) bool) {
		up := max(min(middle, most), least)
		for down := up - 1; up <= most || down >= least; up, down = up+1, down-1 {
			if up <= most && !yield(int(up)) || down >= least && !yield(int(down)) {
				return
			}
		}
	}
}

func nearest(a, b int64) int64 { return (a + b/2) / b }

// timesUpTo returns count times weight, or limit if that is less.
func timesUpTo(count int, weight, limit int64) int64 {
	if count > 0 && weight > limit/int64(count) {
		return limit
	}
	return int64(count) * weight
}

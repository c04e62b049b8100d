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
	low, high int64
	budget    *solve.Budget
	left      []int // by kind
	slotsLeft []int // by group
	turns     []turn
	found     Holdings
	hopeless  map[string]bool // a worker and what was left for it and those after it
	key       []byte
}

// turn is the filling of one worker.
type turn struct {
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
	byGroup        []groupOutlook
	byKind         []kindOutlook
}

// groupOutlook is what is left of the groups after one.
type groupOutlook struct {
	slots                int
	weight               int64
	lightSlot, heavySlot int64
}

// kindOutlook is what the kinds after one have left, and the least and most that the worker can take of it.
type kindOutlook struct{ weight, least, most int64 }

// progress is how far the filling of a worker has come.
type progress struct {
	load          int64
	slots         int // in all, with those of the current group
	group, seats  int // the current group, and the slots taken of it
	taken, passed int // items of the current unit
}

// pack returns what each member holds, or nil if there is no way or the budget has run out.
func (p *pool) pack(low, high int64, budget *solve.Budget) Holdings {
	if !budget.Spend(len(p.members) * (4 + len(p.kinds)/4)) {
		return nil
	}
	k := &packer{pool: p, low: low, high: high, budget: budget, hopeless: map[string]bool{}}
	for _, kind := range p.kinds {
		k.left = append(k.left, kind.Count)
	}
	for _, g := range p.groups {
		k.slotsLeft = append(k.slotsLeft, g.slots)
	}
	k.found = make(Holdings, len(p.members))
	k.turns = make([]turn, len(p.members)+1)
	for i := len(p.members) - 1; i >= 0; i-- {
		worker, next := p.workers[i], &k.turns[i+1]
		need, capacity := max(0, low-worker.Base), min(high-worker.Base, p.most(worker.Room))
		if need > capacity || need+next.need > p.weight {
			return nil
		}
		k.turns[i] = turn{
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
	t, next, base := &k.turns[member], &k.turns[member+1], k.workers[member].Base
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
	if k.hopeless[string(k.key)] {
		return false
	}
	key := string(k.key)
	t.aim = min(max((rest+t.bases)/int64(len(k.members)-member)-base, t.low), t.high)
	t.share = float64(t.aim) / float64(max(rest, 1))
	t.leastSlots = k.survey(t) - next.room
	if k.fillGroup(t, progress{}) {
		return true
	}
	k.hopeless[key] = true
	return false
}

// survey fills in what a turn knows of the groups, and returns the slots that are left.
func (k *packer) survey(t *turn) int {
	if t.byKind == nil {
		t.byGroup, t.byKind = make([]groupOutlook, len(k.groups)), make([]kindOutlook, len(k.kinds))
	}
	t.mustTake = -1
	after := groupOutlook{lightSlot: k.weight}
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
		after.lightSlot, after.heavySlot = min(after.lightSlot, k.groups[g].floor), max(after.heavySlot, heavySlot)
	}
	return after.slots
}

// fillGroup chooses how many slots of the current group the worker takes.
func (k *packer) fillGroup(t *turn, at progress) bool {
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
	for seats := range outwards(nearest(wanted, g.meanSlot()), int64(least), int64(most)) {
		if !k.budget.Spend(1 + g.end - g.first) {
			break
		}
		after := kindOutlook{
			weight: later.weight,
			least:  timesUpTo(max(0, t.leastSlots-at.slots-seats), later.lightSlot, later.weight),
			most:   timesUpTo(room-seats, later.heavySlot, later.weight),
		}
		for i := g.end - 1; i >= g.first; i-- {
			t.byKind[i] = after
			after.weight += int64(k.left[i]) * k.kinds[i].Weight
			after.least += int64(max(0, k.left[i]-(slots-seats))) * k.kinds[i].Weight
			after.most += int64(min(k.left[i], seats)) * k.kinds[i].Weight
		}
		k.slotsLeft[at.group] = slots - seats
		if k.fillKind(t, g.first, progress{load: at.load, slots: at.slots + seats, group: at.group, seats: seats}) {
			return true
		}
	}
	k.slotsLeft[at.group] = slots
	return false
}

// fillKind chooses how many items of kind i the worker takes.
func (k *packer) fillKind(t *turn, i int, at progress) bool {
	if i == k.groups[at.group].end {
		at.group++
		return k.fillGroup(t, at)
	}
	kind, later, left := k.kinds[i], t.byKind[i], k.left[i]
	if i > 0 && kind.Unit != k.kinds[i-1].Unit {
		at.taken, at.passed = 0, 0
	}
	// What the worker passes over must fit in the slots that it leaves.
	least, most := int64(max(0, left+at.passed-k.slotsLeft[at.group])), int64(min(left, at.seats-at.taken))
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
		next.taken, next.passed = at.taken+count, at.passed+left-count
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

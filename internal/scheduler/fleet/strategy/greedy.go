package strategy

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// A unit that does not fit at the first attempt is tried in other ways. All units of a round share
// retrySteps for that; each gets a few looks at every worker even so, or hopeless units could starve
// younger ones.
const (
	retrySteps          = 200_000
	retryStepsPerWorker = 4
)

// order sorts items of one priority; equals keep their order.
type order func(a, b *item) int

// sorted returns the items, the highest priority first.
func (o order) sorted(items []*item) []*item {
	compare := func(a, b *item) int { return cmp.Or(cmp.Compare(b.priority, a.priority), o(a, b), olderFirst(a, b)) }
	if slices.IsSortedFunc(items, compare) {
		return items
	}
	return slices.SortedFunc(slices.Values(items), compare)
}

// units sorts the units by their foremost items.
func (o order) units(items []*item) []*unit {
	var units []*unit
	seen := make([]bool, len(items))
	for _, it := range o.sorted(items) {
		if oldest := it.unit.items[0].index; !seen[oldest] {
			seen[oldest] = true
			units = append(units, it.unit)
		}
	}
	return units
}

func (r *round) firstFit() {
	if r.policy.Mode != slots.BalanceTasks {
		r.greedy(r.policy.Mode, olderFirst)
		return
	}
	oldest, turn := map[string]int{}, make([]int, len(r.items))
	for i, it := range r.items {
		if _, seen := oldest[it.job]; !seen {
			oldest[it.job] = i
		}
		turn[i] = oldest[it.job]
	}
	r.greedy(slots.BalanceTasks, func(a, b *item) int {
		return cmp.Or(cmp.Compare(turn[a.index], turn[b.index]), heavierFirst(a, b))
	})
}

func (r *round) bestFit() { r.greedy(tightest, largerFirst) }

// greedy grants what it can, then assigns the rest tentatively. A unit that waits for a new worker thus keeps no
// younger one from a registered worker.
func (r *round) greedy(by slots.Balance, o order) {
	r.rankBy(by)
	r.retries = retrySteps
	var waiting []*unit
	for _, u := range o.units(r.items) {
		if !r.assignUnit(u, granted, o) && !u.nowOrNever {
			waiting = append(waiting, u)
		}
	}
	if !r.elastic() {
		return
	}
	var left []*item
	for _, u := range waiting {
		if len(u.items) > 1 {
			r.startFor(left)
			left = left[:0]
			r.assignUnit(u, tentative, o)
		} else if it := u.items[0]; !r.assignItem(it, tentative, o) && r.startable(it) {
			left = r.awaitWorker(left, it)
		}
	}
	r.startFor(left)
	r.swapForCheaper()
}

// elastic reports whether more workers may come.
func (r *round) elastic() bool { return len(r.types) > 0 || r.pendingWorkers > 0 }

// awaitWorker adds an item to those left for startFor. With one type there is nothing to choose, so
// the worker starts at once, and the items that follow are assigned to it in their order.
func (r *round) awaitWorker(left []*item, it *item) []*item {
	if len(r.types) > 1 || r.allowance(0) == 0 {
		return append(left, it)
	}
	r.assignTo(it, r.start(0))
	return left
}

// assignUnit assigns all items of a unit, or none. If one order fails it tries another, and then a search:
// a bulk that could fit never times out, so one that is missed here would wait for ever.
func (r *round) assignUnit(u *unit, t tier, o order) bool {
	if len(u.items) == 1 {
		return r.assigned(u.items[0]) || r.assignItem(u.items[0], t, o)
	}
	need := r.zero()
	for _, it := range u.items {
		need.add(it.least, 1)
	}
	if !need.within(r.capacity(r.zero(), t)) {
		return false
	}
	r.retries = max(r.retries, retryStepsPerWorker*(len(r.byID)+len(r.started)+len(u.items)))
	if r.assignInOrder(u.items, t, o) {
		return true
	}
	for _, it := range u.items {
		if !r.couldAssign(it, t) {
			return false
		}
	}
	return r.assignInOrder(u.items, t, largerFirst) || r.searchUnit(u, t)
}

// couldAssign reports whether an item could be assigned if it came next.
func (r *round) couldAssign(it *item, t tier) bool {
	if t == tentative && it.acceptsNewWorker() {
		for i := range r.types {
			if r.allowance(i) > 0 && r.types[i].holds(it) {
				return true
			}
		}
	}
	_, ok := r.pick(it, t, nil)
	return ok
}

// assignInOrder gives each item that has no assignment yet its best one, or changes nothing.
func (r *round) assignInOrder(items []*item, t tier, o order) bool {
	mark := len(r.trail)
	var left []*item
	for _, it := range o.sorted(items) {
		if r.assigned(it) || r.assignItem(it, t, o) {
			continue
		}
		if t == granted || !r.startable(it) {
			r.rewind(mark)
			return false
		}
		left = r.awaitWorker(left, it)
	}
	r.startFor(left)
	if slices.ContainsFunc(left, func(it *item) bool { return !r.assigned(it) }) {
		r.rewind(mark)
		return false
	}
	return true
}

// assignItem gives an item its best assignment on the present workers. If that chooses the node or rack of
// other items, it assigns them too.
func (r *round) assignItem(it *item, t tier, o order) bool {
	var opened []*constraint
	for _, b := range it.constraints {
		if b.ties() && b.members+b.unplaced == 0 && len(b.items) > 1 {
			opened = append(opened, b)
		}
	}
	if opened != nil {
		return r.assignWithPeers(it, opened, t, o)
	}
	for {
		s, ok := r.pick(it, t, nil)
		if !ok {
			return false
		}
		if !r.yieldToPreference(it, s) {
			r.put(it, s)
			return true
		}
	}
}

// yieldToPreference lets an item go first that prefers the worker of an assignment more than the given item of its
// job does. Slots that are asked for again thus return to where their state is, in whatever order
// the workers come back. It reports whether there was such an item.
func (r *round) yieldToPreference(it *item, s assignment) bool {
	if s.tier != granted || it.preference == nil {
		return false
	}
	for _, other := range r.preferring[jobWorker{it.job, s.worker}] {
		if other.preference[s.worker] <= it.preference[s.worker] {
			break
		}
		independent := other.unit == it.unit || len(other.unit.items) == 1 && len(it.unit.items) == 1
		if r.assigned(other) || !independent || other.priority < it.priority || slices.ContainsFunc(other.constraints, (*constraint).ties) {
			continue
		}
		if own, ok := r.pick(other, granted, nil); ok && own.worker == s.worker {
			r.put(other, own)
			return true
		}
	}
	return false
}

// assignWithPeers tries one ancestor after another for an item and those that the opened constraints tie to it.
func (r *round) assignWithPeers(it *item, opened []*constraint, t tier, o order) bool {
	narrowest := slices.MaxFunc(opened, func(a, b *constraint) int { return cmp.Compare(a.level.count, b.level.count) })
	level, need, room := narrowest.level, r.zero(), r.zero()
	for _, peer := range narrowest.items {
		need.add(peer.least, 1)
	}
	var peers []*item
	for _, b := range opened {
		peers = append(peers, b.items...)
	}
	failed := map[int]bool{}
	promising := func(w int) bool {
		ancestor, _ := level.ancestor(w)
		if failed[ancestor] {
			return false
		} else if narrowest.mayMeet(w) {
			return true
		}
		clear(room)
		for w := range level.under(ancestor) {
			room.add(r.free.row(w), 1)
			if need.within(room) {
				return true
			}
		}
		return false
	}
	for mark := len(r.trail); ; {
		before := r.steps
		s, ok := r.pick(it, t, promising)
		if !ok {
			return false
		}
		r.put(it, s)
		if r.assignInOrder(peers, t, o) {
			return true
		}
		r.rewind(mark)
		ancestor, _ := level.ancestor(s.worker)
		failed[ancestor] = true
		r.retries -= r.steps - before
		if r.retries <= 0 {
			return false
		}
	}
}

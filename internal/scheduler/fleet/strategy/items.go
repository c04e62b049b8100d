package strategy

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// maxVariants bounds the mixes of alternatives that are tried for demands that must share a worker.
const maxVariants = 64

// The scores of a preferred worker and of a worker on its node.
const (
	localScore = 10
	hostScore  = 1
)

// variant is one choice of alternatives for an item's demands.
type variant struct {
	// need is the summed profiles, with one more entry: the number of default shares.
	need         amounts
	alternatives []int // for each demand
	rank         int64 // their sum
}

// fits reports whether a variant's need fits on a worker with the given room and default share.
func fits(need, free, share amounts) bool {
	shares := need[len(free)]
	for d := range free {
		if need[d]+shares*share[d] > free[d] {
			return false
		}
	}
	return shares == 0 || !share.isZero()
}

// sized writes what a variant's need takes from a worker with the given default share.
func sized(into, need, share amounts) amounts {
	copy(into, need)
	into.add(share, need[len(share)])
	return into
}

// item is what goes onto one worker: a demand, or several that hard rules put on the same worker.
type item struct {
	index       int
	unit        *unit
	demands     []int
	job         string
	variants    []variant     // best first; none if the item can lie nowhere
	constraints []*constraint // once for each demand that they bind
	preference  map[int]int64 // the preference score of each worker that has one
	pin         int           // the only worker that it may lie on, or unpinned, or pinnedToAbsent
	tasks       int
	priority    int     // the highest of its demands
	least       amounts // no variant takes less, on any worker
	size        float64 // the dominant share of the first variant
}

const (
	unpinned       = -1
	pinnedToAbsent = -2 // to an id that no worker has, or to two different ones
)

// unit is a set of items that are placed all or none.
type unit struct {
	items      []*item
	nowOrNever bool
}

// member finds a demand in its item.
type member struct {
	item     *item
	position int
}

func largerFirst(a, b *item) int  { return cmp.Compare(b.size, a.size) }
func heavierFirst(a, b *item) int { return cmp.Compare(b.tasks, a.tasks) }
func olderFirst(a, b *item) int   { return cmp.Compare(a.index, b.index) }

// acceptsNewWorker reports whether its pin and the hard rules let the item lie on an empty worker of unknown place.
func (it *item) acceptsNewWorker() bool {
	return it.pin == unpinned && !slices.ContainsFunc(it.constraints, func(b *constraint) bool {
		return b.rule.Hard && !b.assumesPlace && (!b.level.isWorker || b.same && b.members > 0)
	})
}

func (it *item) fits(free, share amounts) bool {
	return slices.ContainsFunc(it.variants, func(s variant) bool { return fits(s.need, free, share) })
}

func (t *workerType) holds(it *item) bool { return it.fits(t.total, t.share) }

func (f *fleet) someTypeHolds(it *item) bool {
	return slices.ContainsFunc(f.types, func(t workerType) bool { return t.holds(it) })
}

// startable reports whether a new worker could take the item, limits aside.
func (f *fleet) startable(it *item) bool { return it.acceptsNewWorker() && f.someTypeHolds(it) }

// groupDemands makes the items and the units, both oldest first.
func (r *round) groupDemands(rules *ruleSet, together partition) {
	oneWorker := rules.tied(func(b *constraint) bool { return b.level.isWorker })
	r.members = make([]member, len(r.demands))
	for i := range r.demands {
		d := &r.demands[i]
		it := r.members[oneWorker.find(i)].item
		if it == nil {
			it = &item{index: len(r.items), job: d.Job, pin: unpinned, priority: d.Priority}
			if oldest := r.members[together.find(i)].item; oldest != nil {
				it.unit = oldest.unit
			} else {
				it.unit = &unit{}
				r.units = append(r.units, it.unit)
			}
			it.unit.items = append(it.unit.items, it)
			r.items = append(r.items, it)
		}
		r.members[i] = member{it, len(it.demands)}
		it.demands = append(it.demands, i)
		it.constraints = append(it.constraints, rules.of[i]...)
		it.priority = max(it.priority, d.Priority)
		it.tasks += max(d.Tasks, 1)
		it.unit.nowOrNever = it.unit.nowOrNever || d.NoNewWorkers
	}
	for _, it := range r.items {
		if !it.contradictsItself() {
			r.listVariants(it)
		}
		for _, b := range it.constraints {
			if b.ties() && (len(b.items) == 0 || b.items[len(b.items)-1] != it) {
				b.items = append(b.items, it)
			}
		}
	}
}

// contradictsItself reports whether a hard rule keeps two of the item's demands apart.
func (it *item) contradictsItself() bool {
	for i, b := range it.constraints {
		if b.rule.Hard && !b.same && slices.Contains(it.constraints[:i], b) {
			return true
		}
	}
	return false
}

func (r *round) listVariants(it *item) {
	it.variants = r.alternatives(&r.demands[it.demands[0]])
	for _, i := range it.demands[1:] {
		it.variants = combine(it.variants, r.alternatives(&r.demands[i]))
		if last := len(it.variants) - 1; last >= maxVariants {
			// The last mix stays: later alternatives tend to be the ones that fit anywhere.
			it.variants = append(it.variants[:maxVariants-1], it.variants[last])
			r.incomplete = true
		}
	}
}

// alternatives returns the variants of one demand, less those that ask for what no worker has.
func (f *fleet) alternatives(d *slots.Demand) []variant {
	width := len(f.names)
	if len(d.Profiles) == 0 {
		need := make(amounts, width+1)
		need[width] = 1
		return []variant{{need: need, alternatives: []int{0}}}
	}
	var variants []variant
	for i, p := range d.Profiles {
		if need := make(amounts, width+1); f.read(need, p) {
			variants = append(variants, variant{need, []int{i}, int64(i)})
		}
	}
	return variants
}

// combine returns the sums of one variant from each list, best first, and each size only once.
func combine(left, right []variant) []variant {
	var sums []variant
	for _, a := range left {
		for _, b := range right {
			need := slices.Clone(a.need)
			need.add(b.need, 1)
			if len(right) > 1 {
				a.alternatives = slices.Clip(a.alternatives)
			}
			sums = append(sums, variant{need, append(a.alternatives, b.alternatives...), a.rank + b.rank})
		}
	}
	slices.SortStableFunc(sums, func(a, b variant) int { return cmp.Compare(a.rank, b.rank) })
	var distinct []variant
	for _, s := range sums {
		if !slices.ContainsFunc(distinct, func(seen variant) bool { return slices.Equal(seen.need, s.need) }) {
			distinct = append(distinct, s)
		}
	}
	return distinct
}

// measureItems sets the items' sizes, and the least that any of them needs.
func (r *round) measureItems() {
	size := r.zero()
	for _, it := range r.items {
		for k, s := range it.variants {
			it.least = lowest(it.least, sized(size, s.need, r.leastShare))
			if k == 0 {
				it.size = r.dominantShare(size)
			}
			if s.need[len(size)] > 0 {
				r.anyShares = true
			} else {
				r.smallest = lowest(r.smallest, size)
			}
		}
		if it.least == nil {
			it.least = r.zero()
		}
	}
}

// pinItems sets the items' pins.
func (r *round) pinItems() {
	for i := range r.demands {
		id, it := r.demands[i].Locality.Worker, r.members[i].item
		switch w, known := r.byID[id]; {
		case id == "":
		case !known || it.pin != unpinned && it.pin != w:
			it.pin = pinnedToAbsent
		default:
			it.pin = w
		}
	}
}

type jobWorker struct {
	job    string
	worker int
}

// scorePreferences sets the items' preference, and lists them by the workers that they prefer.
func (r *round) scorePreferences() {
	for i := range r.demands {
		it := r.members[i].item
		for _, name := range r.demands[i].Locality.Preferred {
			if it.preference == nil {
				it.preference = map[int]int64{}
			}
			nodes := r.level(slots.LevelNode)
			node, found := nodes.named[name]
			if w, known := r.byID[name]; known {
				it.preference[w] += localScore
				node, _ = nodes.ancestor(w)
			} else if !found {
				continue
			}
			for w := range nodes.under(node) {
				if r.class[w] != gap {
					it.preference[w] += hostScore
				}
			}
		}
	}
	r.preferring = map[jobWorker][]*item{}
	for _, it := range r.items {
		for w := range it.preference {
			key := jobWorker{it.job, w}
			r.preferring[key] = append(r.preferring[key], it)
		}
	}
	for key, items := range r.preferring {
		slices.SortStableFunc(items, func(a, b *item) int { return cmp.Compare(b.preference[key.worker], a.preference[key.worker]) })
	}
}

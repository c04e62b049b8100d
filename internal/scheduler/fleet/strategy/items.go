package strategy

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// maxShapes bounds the mixes of alternatives that are tried for demands that must share a worker.
const maxShapes = 64

// The scores of a preferred worker and of a worker on its node.
const (
	localScore = 10
	hostScore  = 1
)

// shape is one choice of alternatives for an item's demands.
type shape struct {
	// need is the summed profiles, with one more entry: the number of default shares.
	need         amounts
	alternatives []int // for each demand
	rank         int64 // their sum
}

// fits reports whether a shape's need fits on a worker with the given room and default share.
func fits(need, free, share amounts) bool {
	shares := need[len(free)]
	for d := range free {
		if need[d]+shares*share[d] > free[d] {
			return false
		}
	}
	return shares == 0 || !share.isZero()
}

// sized writes what a shape's need takes from a worker with the given default share.
func sized(into, need, share amounts) amounts {
	copy(into, need)
	into.add(share, need[len(share)])
	return into
}

// item is what goes onto one worker: a demand, or several that hard rules put on the same worker.
type item struct {
	index    int
	unit     *unit
	demands  []int
	job      string
	shapes   []shape       // best first; none if the item can lie nowhere
	bonds    []*bond       // once for each demand that they bind
	favour   map[int]int64 // the preference score of each worker that has one
	pin      int           // the only worker that it may lie on, or unpinned, or pinnedToAbsent
	tasks    int
	priority int     // the highest of its demands
	least    amounts // no shape takes less, on any worker
	size     float64 // the dominant share of the first shape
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
	return it.pin == unpinned && !slices.ContainsFunc(it.bonds, func(b *bond) bool {
		return b.rule.Hard && !b.assumesPlace && (!b.level.isWorker || b.same && b.members > 0)
	})
}

func (it *item) fits(free, share amounts) bool {
	return slices.ContainsFunc(it.shapes, func(s shape) bool { return fits(s.need, free, share) })
}

func (t *workerType) holds(it *item) bool { return it.fits(t.total, t.share) }

func (f *fleet) someTypeHolds(it *item) bool {
	return slices.ContainsFunc(f.types, func(t workerType) bool { return t.holds(it) })
}

// startable reports whether a new worker could take the item, limits aside.
func (f *fleet) startable(it *item) bool { return it.acceptsNewWorker() && f.someTypeHolds(it) }

// groupDemands makes the items and the units, both oldest first.
func (r *round) groupDemands(book *ruleBook, together partition) {
	oneWorker := book.tied(func(b *bond) bool { return b.level.isWorker })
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
		it.bonds = append(it.bonds, book.of[i]...)
		it.priority = max(it.priority, d.Priority)
		it.tasks += max(d.Tasks, 1)
		it.unit.nowOrNever = it.unit.nowOrNever || d.NoNewWorkers
	}
	for _, it := range r.items {
		if !it.contradictsItself() {
			r.shapeItem(it)
		}
		for _, b := range it.bonds {
			if b.ties() && (len(b.items) == 0 || b.items[len(b.items)-1] != it) {
				b.items = append(b.items, it)
			}
		}
	}
}

// contradictsItself reports whether a hard rule keeps two of the item's demands apart.
func (it *item) contradictsItself() bool {
	for i, b := range it.bonds {
		if b.rule.Hard && !b.same && slices.Contains(it.bonds[:i], b) {
			return true
		}
	}
	return false
}

func (r *round) shapeItem(it *item) {
	it.shapes = r.alternatives(&r.demands[it.demands[0]])
	for _, i := range it.demands[1:] {
		it.shapes = combine(it.shapes, r.alternatives(&r.demands[i]))
		if last := len(it.shapes) - 1; last >= maxShapes {
			// The last mix stays: later alternatives tend to be the ones that fit anywhere.
			it.shapes = append(it.shapes[:maxShapes-1], it.shapes[last])
			r.incomplete = true
		}
	}
}

// alternatives returns the shapes of one demand, less those that ask for what no worker has.
func (f *fleet) alternatives(d *slots.Demand) []shape {
	width := len(f.names)
	if len(d.Profiles) == 0 {
		need := make(amounts, width+1)
		need[width] = 1
		return []shape{{need: need, alternatives: []int{0}}}
	}
	var shapes []shape
	for i, p := range d.Profiles {
		if need := make(amounts, width+1); f.read(need, p) {
			shapes = append(shapes, shape{need, []int{i}, int64(i)})
		}
	}
	return shapes
}

// combine returns the sums of one shape from each list, best first, and each size only once.
func combine(left, right []shape) []shape {
	var sums []shape
	for _, a := range left {
		for _, b := range right {
			need := slices.Clone(a.need)
			need.add(b.need, 1)
			if len(right) > 1 {
				a.alternatives = slices.Clip(a.alternatives)
			}
			sums = append(sums, shape{need, append(a.alternatives, b.alternatives...), a.rank + b.rank})
		}
	}
	slices.SortStableFunc(sums, func(a, b shape) int { return cmp.Compare(a.rank, b.rank) })
	var distinct []shape
	for _, s := range sums {
		if !slices.ContainsFunc(distinct, func(seen shape) bool { return slices.Equal(seen.need, s.need) }) {
			distinct = append(distinct, s)
		}
	}
	return distinct
}

// measureItems sets the items' sizes, and the least that any of them needs.
func (r *round) measureItems() {
	size := r.zero()
	for _, it := range r.items {
		for k, s := range it.shapes {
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

// scorePreferences sets the items' favour, and lists them by the workers that they prefer.
func (r *round) scorePreferences() {
	for i := range r.demands {
		it := r.members[i].item
		for _, name := range r.demands[i].Locality.Preferred {
			if it.favour == nil {
				it.favour = map[int]int64{}
			}
			nodes := r.level(slots.LevelNode)
			node, found := nodes.named[name]
			if w, known := r.byID[name]; known {
				it.favour[w] += localScore
				node, _ = nodes.ancestor(w)
			} else if !found {
				continue
			}
			for w := range nodes.under(node) {
				if r.class[w] != gap {
					it.favour[w] += hostScore
				}
			}
		}
	}
	r.preferring = map[jobWorker][]*item{}
	for _, it := range r.items {
		for w := range it.favour {
			key := jobWorker{it.job, w}
			r.preferring[key] = append(r.preferring[key], it)
		}
	}
	for key, items := range r.preferring {
		slices.SortStableFunc(items, func(a, b *item) int { return cmp.Compare(b.favour[key.worker], a.favour[key.worker]) })
	}
}

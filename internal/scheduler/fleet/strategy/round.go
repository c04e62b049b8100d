package strategy

import (
	"math"
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// tier is what a unit gets, best first.
type tier uint8

const (
	granted   tier = iota // registered workers only
	pencilled             // pending and new workers too
	passedOver
)

// seat is where an item lies.
type seat struct {
	tier          tier
	shape, worker int
}

var noSeat = seat{tier: passedOver}

// score measures a round's answer; the entries count in order, and less is better. Cost comes before
// soft rules, because those must never start a worker.
type score [7]int64

const (
	byGranted      = iota // demands on registered workers, negated
	byServed              // demands granted or pencilled, negated
	byCost                // of the new workers
	byStarts              // their number
	byStrain              // of the soft rules
	byAlternatives        // the sum of their indexes
	byFavour              // the preference scores, negated
)

func (s score) beats(other score) bool { return slices.Compare(s[:], other[:]) < 0 }

// tightest is the ranking of best_fit, which takes the place of the mode.
const tightest = "tightest"

// pendingKey ranks pending workers after all registered ones, and among themselves by index.
const pendingKey = math.MaxFloat64

// round is the working state of one decision. Every put and start can be rewound.
type round struct {
	*fleet
	snap    *slots.Snapshot
	demands []slots.Demand
	claims  claims

	members    []member // for each demand
	items      []*item
	units      []*unit
	smallest   amounts // no shape without default shares needs less; nil if there is none
	anyShares  bool
	incomplete bool // some mixes of alternatives were left out

	seats []seat  // for each item
	trail []*item // what was put, in order; nil stands for a start
	score score

	ranking slots.Balance
	// open has the workers that may still take something: their free amounts, then the default
	// shares that they have room for. room sums their free amounts by class.
	open  *tree
	room  [2]amounts
	tasks map[string]map[int]int // in mode tasks: for each job, its tasks on each worker
	job   string                 // whose tasks the keys of open count

	steps   int // the work done so far
	retries int // the steps left for second attempts at units
}

func newRound(snap *slots.Snapshot, demands []slots.Demand) *round {
	r := &round{fleet: newFleet(snap), snap: snap, demands: demands}
	book := newRuleBook(snap.Workers, demands)
	together := book.together(demands)
	r.claims = newClaims(snap.Workers, demands, together)
	r.groupDemands(book, together)
	r.measureItems()
	byID := namedWorkers(snap.Workers, demands)
	r.pinItems(byID)
	r.scorePreferences(book, byID)
	r.seats = slices.Repeat([]seat{noSeat}, len(r.items))
	if snap.Mode == slots.BalanceTasks && len(demands) > 0 {
		r.countTasks()
	}
	return r
}

// counter names the count that a job's tasks go into.
func (r *round) counter(job string) string {
	if r.snap.CountAllJobs {
		return ""
	}
	return job
}

func (r *round) countTasks() {
	r.tasks, r.job = map[string]map[int]int{}, r.counter(r.items[0].job)
	for _, it := range r.items {
		if job := r.counter(it.job); r.tasks[job] == nil {
			r.tasks[job] = map[int]int{}
		}
	}
	for w := range r.snap.Workers {
		held := r.snap.Workers[w].Slots
		for i := range held {
			if counts := r.tasks[r.counter(held[i].Job)]; counts != nil {
				counts[w] += max(held[i].Tasks, 1)
			}
		}
	}
}

// key ranks a worker for a job's slots; less is better.
func (r *round) key(w int, job string) float64 {
	if r.class[w] == pending {
		return pendingKey
	}
	switch r.ranking {
	case slots.BalanceSlots:
		return r.utilisation(w)
	case slots.BalanceMinResources:
		return -r.utilisation(w)
	case slots.BalanceTasks:
		return float64(r.tasks[r.counter(job)][w])
	case tightest:
		return r.roominess(w)
	}
	return 0
}

// rankBy indexes the workers under a mode, or under tightest.
func (r *round) rankBy(ranking slots.Balance) {
	r.ranking = ranking
	r.open = newTree(len(r.class), len(r.names)+1)
	r.room = [2]amounts{r.zero(), r.zero()}
	for w := range r.class {
		r.enter(w)
	}
	r.open.build()
}

// enter fills the leaf of a worker that is absent from open, unless it can take nothing.
func (r *round) enter(w int) {
	if r.class[w] == blocked {
		return
	}
	free, shares := r.free.row(w), int64(0)
	if r.anyShares {
		shares = r.sharesFree(w)
	}
	if shares > 0 || r.smallest != nil && r.smallest.within(free) {
		leaf, key := r.open.entry(w)
		leaf[copy(leaf, free)], *key = shares, r.key(w, r.job)
		r.room[r.class[w]].add(free, 1)
	}
}

func (r *round) leave(w int) {
	if leaf, key := r.open.entry(w); *key != absent {
		r.room[r.class[w]].add(leaf, -1)
		*key = absent
	}
}

func (r *round) reindex(w int) {
	r.leave(w)
	r.enter(w)
	r.open.update(w)
}

// focus makes the keys of open count the tasks of a job.
func (r *round) focus(job string) {
	if job = r.counter(job); r.ranking != slots.BalanceTasks || job == r.job {
		return
	}
	before := r.job
	r.job = job
	for _, counts := range [...]map[int]int{r.tasks[before], r.tasks[job]} {
		for w := range counts {
			r.reindex(w)
		}
	}
}

func (r *round) seated(it *item) bool { return r.seats[it.index].tier != passedOver }

func (r *round) put(it *item, s seat) {
	r.seats[it.index] = s
	r.trail = append(r.trail, it)
	r.book(it, s, 1)
}

// book enters a seat in every account, or with a sign of -1 takes it out.
func (r *round) book(it *item, s seat, sign int64) {
	w, shape := s.worker, &it.shapes[s.shape]
	free := r.free.row(w)
	free.add(shape.need, -sign)
	free.add(r.share.row(w), -sign*shape.need[len(free)])
	demands := sign * int64(len(it.demands))
	r.score[byServed] -= demands
	r.score[byAlternatives] += sign * shape.rank
	if s.tier == granted {
		r.score[byGranted] -= demands
		r.score[byFavour] -= sign * it.favour[w]
		if r.tasks != nil {
			r.tasks[r.counter(it.job)][w] += int(sign) * it.tasks
		}
	}
	for _, b := range it.bonds {
		if b.rule.Hard {
			b.add(w, int(sign))
		} else if s.tier == granted {
			before := b.strain()
			b.add(w, int(sign))
			r.score[byStrain] += b.strain() - before
		}
	}
	r.reindex(w)
}

// start adds a worker of a type.
func (r *round) start(t int) (worker int) {
	w := r.push(t)
	r.trail = append(r.trail, nil)
	r.score[byCost] += r.types[t].cost
	r.score[byStarts]++
	if w < r.open.leaves {
		r.reindex(w)
	} else {
		r.rankBy(r.ranking)
	}
	return w
}

// rewind undoes the puts and starts since the trail had the length mark.
func (r *round) rewind(mark int) {
	for _, it := range slices.Backward(r.trail[mark:]) {
		if it != nil {
			r.book(it, r.seats[it.index], -1)
			r.seats[it.index] = noSeat
			continue
		}
		w := len(r.class) - 1
		r.score[byCost] -= r.types[r.started[len(r.started)-1]].cost
		r.score[byStarts]--
		r.leave(w)
		r.open.update(w)
		r.pop()
	}
	r.trail = r.trail[:mark]
}

// plan is a round's answer, kept while others are tried.
type plan struct {
	seats   []seat
	started []int
	score   score
}

func (r *round) plan() plan { return plan{slices.Clone(r.seats), slices.Clone(r.started), r.score} }

// follow applies a plan to a round that is rewound.
func (r *round) follow(p plan) {
	for _, t := range p.started {
		r.start(t)
	}
	for i, s := range p.seats {
		if s != noSeat {
			r.put(r.items[i], s)
		}
	}
}

// capacity is at least what the workers of a tier, started or not, can still take.
func (r *round) capacity(into amounts, t tier) amounts {
	copy(into, r.room[registered])
	if t == pencilled {
		into.add(r.room[pending], 1)
		for i := range r.types {
			into.add(r.types[i].total, min(r.allowance(i), int64(len(r.items))))
		}
	}
	return into
}

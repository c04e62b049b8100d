package strategy

import (
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// tier is what a unit gets, best first. A tentative assignment books nothing, and is made anew in each round.
type tier uint8

const (
	granted   tier = iota // registered workers only
	tentative             // pending and new workers too
	passedOver
)

// assignment is where an item lies, and in which variant.
type assignment struct {
	tier            tier
	variant, worker int
}

var unassigned = assignment{tier: passedOver}

// score measures a round's answer; the entries count in order, and less is better. Cost comes before
// soft rules, because those must never start a worker.
type score [7]int64

const (
	byGranted      = iota // demands on registered workers, negated
	byServed              // demands granted or tentative, negated
	byCost                // of the new workers
	byStarts              // their number
	byPenalty             // of the soft rules
	byAlternatives        // the sum of their indexes
	byPreference          // the preference scores, negated
)

func (s score) beats(other score) bool { return slices.Compare(s[:], other[:]) < 0 }

// round is the working state of one decision. It changes the index in place. Every put and start can
// be rewound, and all must be before the index is used again.
type round struct {
	*Index
	*ranking // nil until rankBy
	demands  []slots.Demand
	claims   claims

	members    []member // for each demand
	items      []*item
	units      []*unit
	smallest   amounts // no variant without default shares needs less; nil if there is none
	anyShares  bool
	incomplete bool                  // some mixes of alternatives were left out
	preferring map[jobWorker][]*item // the items of a job that prefer a worker, the strongest preference first

	assignments []assignment // for each item
	trail       []*item      // what was put, in order; nil stands for a start
	score       score

	steps   int // the work done so far
	retries int // the steps left for second attempts at units
}

func newRound(x *Index, demands []slots.Demand) *round {
	r := &round{Index: x, demands: demands}
	rules := newRuleSet(x, demands)
	together := rules.together(demands)
	r.claims = newClaims(x, demands, together)
	r.groupDemands(rules, together)
	r.measureItems()
	r.pinItems()
	r.scorePreferences()
	r.assignments = slices.Repeat([]assignment{unassigned}, len(r.items))
	return r
}

// rankBy chooses the order in which workers are tried. The round must be rewound.
//
// A round that is large beside the fleet can afford a ranking of its own. That leaves out the workers
// with too little free for any of its items, which tightens the bounds of a search.
func (r *round) rankBy(by slots.Balance) {
	const workersPerItem = 8
	if len(r.byID) >= workersPerItem*len(r.items) {
		r.ranking = r.rankingBy(by)
		return
	}
	r.ranking = newRanking(r.Index, by, func(free amounts, shares int64) bool {
		return r.anyShares && shares > 0 || r.smallest != nil && r.smallest.within(free)
	})
}

func (r *round) assigned(it *item) bool { return r.assignments[it.index].tier != passedOver }

func (r *round) put(it *item, s assignment) {
	r.assignments[it.index] = s
	r.trail = append(r.trail, it)
	r.enterAssignment(it, s, 1)
}

// enterAssignment enters an assignment in every sum, or with a sign of -1 takes it out.
func (r *round) enterAssignment(it *item, s assignment, sign int64) {
	w, variant := s.worker, &it.variants[s.variant]
	free := r.free.row(w)
	free.add(variant.need, -sign)
	free.add(r.share.row(w), -sign*variant.need[len(free)])
	demands := sign * int64(len(it.demands))
	r.score[byServed] -= demands
	r.score[byAlternatives] += sign * variant.rank
	if s.tier == granted {
		r.score[byGranted] -= demands
		r.score[byPreference] -= sign * it.preference[w]
		if r.policy.Mode == slots.BalanceTasks {
			r.tasks.add(r.counter(it.job), w, int(sign)*it.tasks)
		}
	}
	for _, b := range it.constraints {
		if b.rule.Hard {
			b.add(w, int(sign))
		} else if s.tier == granted {
			before := b.penalty()
			b.add(w, int(sign))
			r.score[byPenalty] += b.penalty() - before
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
	r.reindex(w)
	return w
}

// rewind undoes the puts and starts since the trail had the length mark.
func (r *round) rewind(mark int) {
	for _, it := range slices.Backward(r.trail[mark:]) {
		if it != nil {
			r.enterAssignment(it, r.assignments[it.index], -1)
			r.assignments[it.index] = unassigned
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
	assignments []assignment
	started     []int
	score       score
}

func (r *round) plan() plan {
	return plan{slices.Clone(r.assignments), slices.Clone(r.started), r.score}
}

// follow applies a plan to a round that has been rewound.
func (r *round) follow(p plan) {
	for _, t := range p.started {
		r.start(t)
	}
	for i, s := range p.assignments {
		if s != unassigned {
			r.put(r.items[i], s)
		}
	}
}

// capacity is at least what the workers of a tier, started or not, can still take.
func (r *round) capacity(into amounts, t tier) amounts {
	copy(into, r.room[registered])
	if t == tentative {
		into.add(r.room[pending], 1)
		for i := range r.types {
			into.add(r.types[i].total, min(r.allowance(i), int64(len(r.items))))
		}
	}
	return into
}

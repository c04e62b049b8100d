package strategy

import (
	"cmp"
	"math"
	"slices"
)

// relaxation bounds the score that a search can still reach, by treating all workers' room as one pool.
type relaxation struct {
	round         *round
	items         []*item
	possible      [][2]bool // for each item and tier: each item of its unit fitted before anything was placed
	preference    []int64   // for each item, the best preference score of a worker that admits it
	smallestFirst [][]int   // for each resource, the items by rising need for each demand; made on demand

	need, room amounts
}

func newRelaxation(r *round, items []*item) *relaxation {
	o := &relaxation{
		round: r, items: items, possible: make([][2]bool, len(items)), preference: make([]int64, len(items)),
		smallestFirst: make([][]int, len(r.names)), need: r.zero(), room: r.zero(),
	}
	for i := 0; i < len(items); {
		u := items[i].unit
		all := func(t tier) bool {
			return !slices.ContainsFunc(u.items, func(it *item) bool { return !r.couldAssign(it, t) })
		}
		possible := [2]bool{granted: all(granted)}
		possible[tentative] = r.elastic() && !u.nowOrNever && (possible[granted] || all(tentative))
		for range u.items {
			o.possible[i], o.preference[i] = possible, r.bestPreference(items[i])
			i++
		}
	}
	return o
}

func (r *round) bestPreference(it *item) (best int64) {
	for w, preference := range it.preference {
		for variant := range it.variants {
			if r.admits(it, assignment{granted, variant, w}) {
				best = max(best, preference)
			}
		}
	}
	return best
}

// bound returns a score that no answer beats which keeps the present assignments and gives the unit of item
// from a tier no better than t.
func (o *relaxation) bound(from int, t tier) score {
	r, bound := o.round, o.round.score
	r.steps += len(o.items) - from
	grantable := func(i int) bool {
		return o.possible[i][granted] && (t == granted || o.items[i].unit != o.items[from].unit)
	}
	for i := from; i < len(o.items); i++ {
		if grantable(i) {
			bound[byPreference] -= o.preference[i]
		}
	}
	most, _ := o.mostDemands(from, granted, grantable)
	bound[byGranted] -= most
	most, all := o.mostDemands(from, tentative, func(i int) bool { return o.possible[i] != [2]bool{} })
	bound[byServed] -= most
	// Cost counts only among answers that serve as many demands, so it is bounded only if all may be served.
	if all {
		cost, starts := o.leastToStart()
		bound[byCost] += cost
		bound[byStarts] += starts
	}
	return bound
}

// mostDemands bounds how many demands of the items that count fit in a tier's summed capacity, and
// reports whether that is all of them. It leaves their summed need in o.need.
func (o *relaxation) mostDemands(from int, t tier, counts func(int) bool) (most int64, all bool) {
	clear(o.need)
	for i := from; i < len(o.items); i++ {
		if counts(i) {
			o.need.add(o.items[i].least, 1)
			most += int64(len(o.items[i].demands))
		}
	}
	all = true
	for d, room := range o.round.capacity(o.room, t) {
		if o.need[d] <= room {
			continue
		}
		all = false
		var fit int64
		for _, i := range o.byNeed(d) {
			if i < from || !counts(i) {
				continue
			}
			need, demands := o.items[i].least[d], int64(len(o.items[i].demands))
			if need > room {
				fit += demands - 1 // keeps it a bound: smaller items may fit in the room that is left
				break
			}
			fit, room = fit+demands, room-need
		}
		o.round.steps += len(o.items) - from
		most = min(most, fit)
	}
	return most, all
}

func (o *relaxation) byNeed(d int) []int {
	if o.smallestFirst[d] == nil {
		each := make([]float64, len(o.items))
		for i, it := range o.items {
			each[i] = float64(it.least[d]) / float64(len(it.demands))
			o.smallestFirst[d] = append(o.smallestFirst[d], i)
		}
		slices.SortFunc(o.smallestFirst[d], func(a, b int) int { return cmp.Compare(each[a], each[b]) })
	}
	return o.smallestFirst[d]
}

// leastToStart bounds the cost and the number of the workers that o.need calls for.
func (o *relaxation) leastToStart() (cost, starts int64) {
	r := o.round
	for d, need := range o.need {
		short := need - r.room[registered][d] - r.room[pending][d]
		if short <= 0 {
			continue
		}
		var largest int64
		cheapest, price := int64(math.MaxInt64), absent
		for _, t := range r.types {
			if t.total[d] > 0 {
				largest, cheapest = max(largest, t.total[d]), min(cheapest, t.cost)
				price = min(price, float64(t.cost)/float64(t.total[d]))
			}
		}
		n := (short + largest - 1) / largest
		starts = max(starts, n)
		// The factor keeps rounding from lifting the bound above the truth.
		cost = max(cost, n*cheapest, int64(math.Ceil(float64(short)*price*(1-1e-12))))
	}
	return cost, starts
}

package traverser

import (
	"cmp"
	"math/bits"
	"slices"
)

// kind is what all vertices with the same free resources have in common. Each kind is worked out
// once, so the cost of the exact search follows the number of kinds, not of vertices.
type kind struct {
	id      int
	site    *site
	answers goodSet
	options []option // all that it can supply at once, less what another option contains
	tooBig  bool     // it has too many options to list, so the program takes its insides instead
	unknown bool     // the options are still to be listed

	solved map[int64]solution // by option, or for a scope, by the weight needed
	tables map[int64]*table   // by the lightest weight allowed
}

// option is one way to use a vertex.
type option struct {
	goods  []int64
	answer int // the good that the vertex itself is, or noAnswer if the goods come from within
}

const (
	noAnswer   = -1
	maxOptions = 600
	maxTries   = 30_000
	// maxChoosers is the most children with a choice of their own that are worth combining.
	maxChoosers = 12
)

// unitGroup is the units of one kind in a stock.
type unitGroup struct {
	kind  *kind
	count int64
}

// groupUnits returns the groups by ascending kind, so that equal stocks give equal programs.
func groupUnits(units []unit) []unitGroup {
	var groups []unitGroup
	var at []int32 // by kind: one more than its group's index
	for _, u := range units {
		if missing := u.kind.id + 1 - len(at); missing > 0 {
			at = append(at, make([]int32, missing)...)
		}
		if at[u.kind.id] == 0 {
			groups = append(groups, unitGroup{kind: u.kind})
			at[u.kind.id] = int32(len(groups))
		}
		groups[at[u.kind.id]-1].count++
	}
	slices.SortFunc(groups, func(a, b unitGroup) int { return a.kind.id - b.kind.id })
	return groups
}

// listOptions works out what a vertex of kind k, with the given stock, can supply.
func (s *exactSearch) listOptions(m *menu, k *kind, st *stock) {
	k.options, k.tooBig = nil, true
	if s.budget.Left <= 0 {
		return
	}
	k.unknown = slices.ContainsFunc(st.units, func(u unit) bool { return u.kind.unknown })
	inside, ok := s.addUp(m, st)
	cook := cook{menu: m, kind: k}
	for _, o := range inside {
		ok = ok && cook.follow(0, slices.Clone(o.goods), false)
	}
	s.budget.Spend(8 * len(m.goods) * len(cook.results))
	if !ok {
		return
	}
	for left := k.answers &^ m.made; left != 0; left &= left - 1 {
		o := option{make([]int64, len(m.goods)), bits.TrailingZeros64(uint64(left))}
		o.goods[o.answer] = 1
		cook.results = append(cook.results, o)
	}
	options, ok := s.greatest(cook.results)
	if k.tooBig = !ok; ok && len(options) > 0 && slices.Max(options[0].goods) > 0 {
		k.options = options
		s.bytes += len(options) * (48 + 8*len(m.goods))
	}
}

// addUp returns all that the leaves and units of a stock can supply together.
func (s *exactSearch) addUp(m *menu, st *stock) (sums []option, ok bool) {
	add := func(a, b option, repeat int64) option {
		sum := option{make([]int64, len(m.goods)), noAnswer}
		for g := range sum.goods {
			sum.goods[g] = min(plus(a.goods[g], times(b.goods[g], repeat)), m.goods[g].most)
		}
		return sum
	}
	sums = []option{{st.base, noAnswer}}
	groups, choosers := groupUnits(st.units), int64(0)
	for _, group := range groups {
		if group.kind.tooBig {
			return nil, false
		} else if len(group.kind.options) > 1 {
			choosers += group.count
		} else {
			sums[0] = add(sums[0], group.kind.options[0], group.count)
		}
	}
	if choosers > maxChoosers {
		return nil, false
	}
	for _, group := range groups {
		for n := group.count; n > 0 && len(group.kind.options) > 1; n-- {
			if len(sums)*len(group.kind.options) > maxTries {
				return nil, false
			}
			var more []option
			for _, sum := range sums {
				for _, o := range group.kind.options {
					more = append(more, add(sum, o, 1))
				}
			}
			if sums, ok = s.greatest(more); !ok {
				return nil, false
			}
		}
	}
	return sums, true
}

// greatest drops each option that another contains. It fails if too many are left.
func (s *exactSearch) greatest(options []option) (kept []option, ok bool) {
	// What contains an option comes before it in this order.
	slices.SortStableFunc(options, func(a, b option) int {
		return cmp.Or(slices.Compare(b.goods, a.goods), b.answer-a.answer)
	})
	for _, o := range options {
		contains := func(other option) bool {
			for g, amount := range o.goods {
				if other.goods[g] < amount {
					return false
				}
			}
			return true
		}
		// The nearest in order is the likeliest to contain it.
		i := len(kept) - 1
		for i >= 0 && !contains(kept[i]) {
			i--
		}
		if s.budget.Spend(len(kept) - i); i >= 0 {
			continue
		}
		if kept = append(kept, option{slices.Clone(o.goods), o.answer}); len(kept) > maxOptions {
			return nil, false
		}
	}
	return kept, true
}

// cook follows a site's recipes in every useful combination.
type cook struct {
	menu    *menu
	kind    *kind
	results []option
	slab    []int64
}

// follow tries each number of times to follow the recipes from the given one on. It leaves goods
// as it found them, and fails if there are too many combinations. A vertex answers at most once.
func (c *cook) follow(index int, goods []int64, answered bool) bool {
	at := c.kind.site
	if index == len(at.recipes) {
		if len(c.slab) < len(goods) {
			c.slab = make([]int64, len(goods)*(1+len(c.results)))
		}
		o := option{c.slab[:len(goods)], noAnswer}
		c.slab = c.slab[len(goods):]
		for g := range goods {
			o.goods[g] = goods[g] * int64(at.exports>>g&1)
		}
		c.results = append(c.results, o)
		return len(c.results) <= maxTries
	}
	r := at.recipes[index]
	most, answers := min(r.timesFrom(goods), c.menu.goods[r.makes].most-goods[r.makes]), c.menu.goods[r.makes].want != nil
	if answers && (answered || c.kind.answers>>r.makes&1 == 0) {
		most = 0
	} else if answers {
		most = min(most, 1)
	}
	// With no later use for its ingredients, it is followed as often as it can be.
	least, later := int64(0), at.exports
	for _, next := range at.recipes[index+1:] {
		later |= next.uses()
	}
	if r.uses()&later == 0 && !answers {
		least = most
	}
	for n := most; n >= least; n-- {
		r.apply(goods, n)
		ok := c.follow(index+1, goods, answered || answers && n > 0)
		r.apply(goods, -n)
		if !ok {
			return false
		}
	}
	return true
}

// timesFrom returns how often the goods allow r to be followed.
func (r *recipe) timesFrom(goods []int64) int64 {
	most := int64(unlimited)
	for _, st := range r.steps {
		var amount int64
		for _, other := range r.steps {
			if other.good == st.good {
				amount = plus(amount, other.amount)
			}
		}
		most = min(most, goods[st.good]/amount)
	}
	return most
}

func (r *recipe) apply(goods []int64, n int64) {
	for _, st := range r.steps {
		goods[st.good] -= n * st.amount
	}
	goods[r.makes] += n
}

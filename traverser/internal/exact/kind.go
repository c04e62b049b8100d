package exact

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// kind is what all vertices with the same free resources have in common. Each kind is worked out
// once, so the cost of the exact search follows the number of kinds, not of vertices.
type kind struct {
	id       int
	position *position
	answers  classSet
	options  []option // all that it can supply at once, less what another option contains
	tooBig   bool     // it has too many options to list, so the program takes its insides instead
	unknown  bool     // the options are still to be listed

	solved map[int64]solution // by option, or for a scope, by the weight needed
	tables map[int64]*table   // by the lightest weight allowed
}

// option is one way to use a vertex.
type option struct {
	classes []int64
	answer  int // the class that the vertex itself is, or noAnswer if the classes come from within
}

const (
	noAnswer   = -1
	maxOptions = 600
	maxTries   = 30_000
	// maxChoosers is the most children with a choice of their own that are worth combining.
	maxChoosers = 12
)

// branchGroup is the branches of one kind in a stock.
type branchGroup struct {
	kind  *kind
	count int64
}

// groupBranches returns the groups by ascending kind, so that equal stocks give equal programs.
func groupBranches(branches []branch) []branchGroup {
	var groups []branchGroup
	var at []int32 // by kind: one more than its group's index
	for _, u := range branches {
		if missing := u.kind.id + 1 - len(at); missing > 0 {
			at = append(at, make([]int32, missing)...)
		}
		if at[u.kind.id] == 0 {
			groups = append(groups, branchGroup{kind: u.kind})
			at[u.kind.id] = int32(len(groups))
		}
		groups[at[u.kind.id]-1].count++
	}
	slices.SortFunc(groups, func(a, b branchGroup) int { return a.kind.id - b.kind.id })
	return groups
}

// listOptions works out what a vertex of kind k, with the given stock, can supply.
func (s *Search) listOptions(m *model, k *kind, st *stock) {
	k.options, k.tooBig = nil, true
	if s.budget.Left <= 0 {
		return
	}
	k.unknown = slices.ContainsFunc(st.branches, func(u branch) bool { return u.kind.unknown })
	inside, ok := s.addUp(m, st)
	enumerator := enumerator{model: m, kind: k}
	for _, o := range inside {
		ok = ok && enumerator.follow(0, slices.Clone(o.classes), false)
	}
	s.budget.Spend(8 * len(m.classes) * len(enumerator.results))
	if !ok {
		return
	}
	for left := k.answers &^ m.made; left != 0; left &= left - 1 {
		o := option{make([]int64, len(m.classes)), bits.TrailingZeros64(uint64(left))}
		o.classes[o.answer] = 1
		enumerator.results = append(enumerator.results, o)
	}
	options, ok := s.greatest(enumerator.results)
	k.tooBig = !ok
	if ok && len(options) > 0 && slices.Max(options[0].classes) > 0 {
		k.options = options
		s.Bytes += len(options) * (48 + 8*len(m.classes))
	}
}

// addUp returns all that the leaves and branches of a stock can supply together.
func (s *Search) addUp(m *model, st *stock) (sums []option, ok bool) {
	add := func(a, b option, repeat int64) option {
		sum := option{make([]int64, len(m.classes)), noAnswer}
		for g := range sum.classes {
			sum.classes[g] = min(sat.Add(a.classes[g], sat.Mul(b.classes[g], repeat)), m.classes[g].most)
		}
		return sum
	}
	sums = []option{{st.base, noAnswer}}
	groups, choosers := groupBranches(st.branches), int64(0)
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
			sums, ok = s.greatest(more)
			if !ok {
				return nil, false
			}
		}
	}
	return sums, true
}

// greatest drops each option that another contains. It fails if too many are left.
func (s *Search) greatest(options []option) (kept []option, ok bool) {
	// What contains an option comes before it in this order.
	slices.SortStableFunc(options, func(a, b option) int {
		return cmp.Or(slices.Compare(b.classes, a.classes), b.answer-a.answer)
	})
	for _, o := range options {
		contains := func(other option) bool {
			for g, amount := range o.classes {
				if other.classes[g] < amount {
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
		s.budget.Spend(len(kept) - i)
		if i >= 0 {
			continue
		}
		kept = append(kept, option{slices.Clone(o.classes), o.answer})
		if len(kept) > maxOptions {
			return nil, false
		}
	}
	return kept, true
}

// enumerator follows a position's productions in every useful combination.
type enumerator struct {
	model   *model
	kind    *kind
	results []option
	slab    []int64
}

// follow tries each number of times to follow the productions from the given one on. It leaves classes
// as it found them, and fails if there are too many combinations. A vertex answers at most once.
func (c *enumerator) follow(index int, classes []int64, answered bool) bool {
	at := c.kind.position
	if index == len(at.productions) {
		if len(c.slab) < len(classes) {
			c.slab = make([]int64, len(classes)*(1+len(c.results)))
		}
		o := option{c.slab[:len(classes)], noAnswer}
		c.slab = c.slab[len(classes):]
		for g := range classes {
			o.classes[g] = classes[g] * int64(at.exports>>g&1)
		}
		c.results = append(c.results, o)
		return len(c.results) <= maxTries
	}
	r := at.productions[index]
	most, answers := min(r.timesFrom(classes), c.model.classes[r.makes].most-classes[r.makes]), c.model.classes[r.makes].want != nil
	if answers && (answered || c.kind.answers>>r.makes&1 == 0) {
		most = 0
	} else if answers {
		most = min(most, 1)
	}
	// With no later use for its inputs, it is followed as often as it can be.
	least, later := int64(0), at.exports
	for _, next := range at.productions[index+1:] {
		later |= next.uses()
	}
	if r.uses()&later == 0 && !answers {
		least = most
	}
	for n := most; n >= least; n-- {
		r.apply(classes, n)
		ok := c.follow(index+1, classes, answered || answers && n > 0)
		r.apply(classes, -n)
		if !ok {
			return false
		}
	}
	return true
}

// timesFrom returns how often the classes allow r to be followed.
func (r *production) timesFrom(classes []int64) int64 {
	most := int64(sat.Unlimited)
	for _, st := range r.steps {
		var amount int64
		for _, other := range r.steps {
			if other.class == st.class {
				amount = sat.Add(amount, other.amount)
			}
		}
		most = min(most, classes[st.class]/amount)
	}
	return most
}

func (r *production) apply(classes []int64, n int64) {
	for _, st := range r.steps {
		classes[st.class] -= n * st.amount
	}
	classes[r.makes] += n
}

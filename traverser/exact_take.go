package traverser

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// item is one of a good: a vertex or an amount of one, or what a recipe made.
type item struct {
	want   *want // is set when it is used
	amount int64
	link   layout.ID
	bit    uint8
	score  int64
	// Of what a recipe made.
	parts []item
	made  bool
	shape *shape // if it is a slot
	hosts bool   // it is the shared vertex that its parts lie in
}

// shelves holds the items of each good, best first.
type shelves [][]item

// depotOf numbers a stock's variables again as they were when it was solved.
func (s *exactSearch) depotOf(m *menu, st stock) *depot {
	if len(st.units) > 0 {
		b := programBuilder{s: s, menu: m}
		return b.add(st, 0, nil)
	}
	d := &depot{stock: st, recipes: make([]solve.Var, len(st.site.recipes))}
	for i := range d.recipes {
		d.recipes[i] = solve.Var(i)
	}
	return d
}

// produce returns the items that are left at a depot once the values have been acted on.
func (s *exactSearch) produce(m *menu, d *depot, values []int64) (shelves, bool) {
	have := make(shelves, len(m.goods))
	for _, supply := range d.leaves {
		s.shelveLeaves(m, have, supply)
	}
	if !s.shelveUnits(m, have, d, values) {
		return nil, false
	}
	for g := range have {
		if m.made>>g&1 == 0 {
			slices.SortStableFunc(have[g], func(a, b item) int { return cmp.Compare(b.score, a.score) })
		}
	}
	for i, r := range d.site.recipes {
		for range values[d.recipes[i]] {
			made, ok := have.follow(m, r)
			if !ok {
				return nil, false
			}
			made.link = d.link
			have[r.makes] = append(have[r.makes], made)
		}
	}
	return have, true
}

func (s *exactSearch) shelveLeaves(m *menu, have shelves, supply leafSupply) {
	const plenty = 1024 // to choose the best from; leaves come in the policy's order anyway
	good, cell, shelf := &m.goods[supply.good], &s.cells[supply.link], &have[supply.good]
	if len(*shelf) >= plenty && int64(len(*shelf)) >= good.most {
		return
	}
	free, partly := s.walk.FreeLeaves(cell.Real, good.want)
	*shelf = slices.Grow(*shelf, bits.OnesCount64(free|partly))
	for left := free | partly; left != 0; left &= left - 1 {
		bit := uint8(bits.TrailingZeros64(left))
		it := item{amount: cell.Size, link: supply.link, bit: bit, score: s.walk.Score(supply.link, bit)}
		if partly>>bit&1 != 0 {
			it.amount = s.walk.LeftOf(cell.Real, 1<<bit)
		}
		if it.amount > 0 {
			*shelf = append(*shelf, it)
		}
	}
}

// shelveUnits gives each option to as many units as the values say, the policy's first ones first.
func (s *exactSearch) shelveUnits(m *menu, have shelves, d *depot, values []int64) bool {
	if len(d.units) == 0 {
		return true
	}
	left := make([][]int64, d.groups[len(d.groups)-1].kind.id+1) // by kind and option
	for i, group := range d.groups {
		if uses := values[d.options[i]:][:len(group.kind.options)]; slices.ContainsFunc(uses, isPositive) {
			left[group.kind.id] = slices.Clone(uses)
		}
	}
	for _, u := range d.units {
		if o := slices.IndexFunc(left[u.kind.id], isPositive); o >= 0 {
			if left[u.kind.id][o]--; !s.shelveOption(m, have, u, o) {
				return false
			}
		}
	}
	for _, inner := range d.inner {
		if i := slices.IndexFunc(inner.answers, func(a solve.Term) bool { return values[a.Var] > 0 }); i >= 0 {
			s.shelveVertex(have, inner.link, int(inner.answers[i].Factor))
		} else if !s.shelveExports(m, have, inner, values) {
			return false
		}
	}
	return true
}

func isPositive(n int64) bool { return n > 0 }

func (s *exactSearch) shelveVertex(have shelves, link layout.ID, good int) {
	have[good] = append(have[good], item{amount: s.cells[link].Size, link: link, score: s.walk.Score(link, 0)})
}

func (s *exactSearch) shelveExports(m *menu, have shelves, d *depot, values []int64) bool {
	made, ok := s.produce(m, d, values)
	for g, items := range made {
		if d.site.exports>>g&1 != 0 {
			have[g] = append(have[g], items...)
		}
	}
	return ok
}

// shelveOption finds how a unit supplies one of its options, and shelves the result.
func (s *exactSearch) shelveOption(m *menu, have shelves, u unit, index int) bool {
	o := u.kind.options[index]
	if o.answer != noAnswer {
		s.shelveVertex(have, u.link, o.answer)
		return true
	}
	defer s.stores.release(s.stores.mark())
	st := s.survey(m, u.link, u.kind.site, u.depth)
	found := s.solveOnce(m, &st, u.kind, int64(index), func() (found solution) {
		b := programBuilder{s: s, menu: m}
		b.leave(b.add(st, u.kind.answers&m.made, nil), o.goods)
		// The option is known to be possible, so the match's budget has no say here.
		found.values, found.status = b.Solve(&solve.Budget{Left: optionSteps})
		return found
	})
	if found.values == nil {
		s.walk.GiveUp()
		return false
	}
	return s.shelveExports(m, have, s.depotOf(m, st), found.values)
}

// follow makes one item from the fronts of the shelves.
func (have shelves) follow(m *menu, r *recipe) (made item, ok bool) {
	made = item{made: true, shape: r.shape, hosts: r.place.rule == atType}
	for _, st := range r.steps {
		shelf := &have[st.good]
		byAmount := m.made>>st.good&1 == 0 && m.goods[st.good].size == 0
		made.parts = slices.Grow(made.parts, int(min(st.amount, int64(len(*shelf)))))
		for need := st.amount; need > 0; {
			if len(*shelf) == 0 {
				return made, false
			}
			part, used := (*shelf)[0], int64(1)
			if byAmount {
				used = min(part.amount, need)
				part.amount = used
				(*shelf)[0].amount -= used
			}
			if !byAmount || (*shelf)[0].amount == 0 {
				*shelf = (*shelf)[1:]
			}
			part.want, need = st.want, need-used
			made.parts, made.score = append(made.parts, part), plus(made.score, part.score)
		}
	}
	return made, true
}

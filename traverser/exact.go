package traverser

import (
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
)

// solution says how a stock meets what was asked of it.
type solution struct {
	values []int64   // by variable of the stock's depot; nil if none was found
	mixes  [][]int64 // by want of the list: how many of each of its goods
	status solve.Status
}

// depot is a stock whose choices are variables of a program.
type depot struct {
	stock
	groups  []unitGroup
	options []solve.Var  // by group: how many units take the first option; the other options follow
	answers []solve.Term // whether the vertex itself is a good, which the factor names
	recipes []solve.Var  // by recipe of the site
	inner   []*depot     // for the units that are too big
	// What is left of each good: a constant, and terms. No more than most can be.
	base  []int64
	terms [][]solve.Term
	most  []int64
}

// maxInner bounds the units that one program takes apart. Each adds rows to a dense table.
const maxInner = 48

type programBuilder struct {
	solve.Program
	s       *exactSearch
	menu    *menu
	inner   int
	partial bool
}

// add turns a stock into variables. While any of the above is 1, an ancestor is held whole.
func (b *programBuilder) add(st stock, answers goodSet, above []solve.Term) *depot {
	goods := b.menu.goods
	d := &depot{stock: st, groups: groupUnits(st.units), base: st.base, most: slices.Clone(st.base), terms: make([][]solve.Term, len(goods))}
	held := slices.Clip(above)
	for left := answers &^ b.menu.made; left != 0; left &= left - 1 {
		v := b.Var(1, nil)
		d.answers = append(d.answers, solve.Term{Var: v, Factor: int64(bits.TrailingZeros64(uint64(left)))})
		held = append(held, solve.Term{Var: v, Factor: 1})
	}
	for g, amount := range st.base {
		if amount > 0 {
			d.terms[g] = scaled(held, -amount)
		}
	}
	for _, group := range d.groups {
		b.addGroup(d, group, held)
	}
	for _, u := range st.units {
		if u.kind.tooBig {
			b.addInner(d, u, held)
		}
	}
	once := slices.Clip(held)
	for _, r := range st.site.recipes {
		most := min(r.timesFrom(d.most), goods[r.makes].most)
		if goods[r.makes].want != nil {
			most = min(most, int64(answers>>r.makes&1))
		}
		v := b.Var(most, nil)
		d.recipes = append(d.recipes, v)
		d.supply(r.makes, v, 1, most)
		for _, step := range r.steps {
			d.terms[step.good] = append(d.terms[step.good], solve.Term{Var: v, Factor: -step.amount})
		}
		if goods[r.makes].want != nil {
			once = append(once, solve.Term{Var: v, Factor: 1})
		}
	}
	if len(once) > max(len(above), 1) {
		b.AtMost(1, once...)
	}
	return d
}

func scaled(terms []solve.Term, factor int64) []solve.Term {
	result := make([]solve.Term, len(terms))
	for i, t := range terms {
		result[i] = solve.Term{Var: t.Var, Factor: factor}
	}
	return result
}

// supply adds amount of a good for each unit of v, and at most limit of it in all.
func (d *depot) supply(good int, v solve.Var, amount, limit int64) {
	d.terms[good] = append(d.terms[good], solve.Term{Var: v, Factor: amount})
	d.most[good] = plus(d.most[good], limit)
}

func (b *programBuilder) addGroup(d *depot, group unitGroup, held []solve.Term) {
	capacity := scaled(held, group.count)
	d.options = append(d.options, 0)
	for i, o := range group.kind.options {
		v := b.Var(group.count, nil)
		if i == 0 {
			d.options[len(d.options)-1] = v
		}
		capacity = append(capacity, solve.Term{Var: v, Factor: 1})
		for g, amount := range o.goods {
			if amount > 0 {
				d.supply(g, v, amount, times(amount, group.count))
			}
		}
	}
	if len(capacity) > 1 {
		b.AtMost(group.count, capacity...)
	}
}

func (b *programBuilder) addInner(d *depot, u unit, held []solve.Term) {
	if b.inner++; b.inner > maxInner {
		b.partial = true
		return
	}
	inner := b.add(b.s.survey(b.menu, u.link, u.kind.site, u.depth), u.kind.answers, held)
	d.inner = append(d.inner, inner)
	for _, answer := range inner.answers {
		d.supply(int(answer.Factor), answer.Var, 1, 1)
	}
	for g := range b.menu.goods {
		if most := min(inner.most[g], b.menu.goods[g].most); most > 0 && inner.site.exports>>g&1 != 0 {
			v := b.Var(most, nil)
			d.supply(g, v, 1, most)
			inner.terms[g] = append(inner.terms[g], solve.Term{Var: v, Factor: -1})
		}
	}
	b.leave(inner, nil)
}

// leave demands that the given amounts, or else nothing less than none, be left of the goods.
func (b *programBuilder) leave(d *depot, amounts []int64) {
	for g, terms := range d.terms {
		least := -d.base[g]
		if amounts != nil {
			least += amounts[g]
		}
		if len(terms) > 0 || least > 0 {
			b.AtLeast(least, terms...)
		}
	}
}

// smallStock is the most units that a stock may have for its solutions to be kept.
const smallStock = 16

// solveOnce returns what find does, or what it did before for the same key and an equal stock.
func (s *exactSearch) solveOnce(m *menu, st *stock, k *kind, key int64, find func() solution) solution {
	if k == nil {
		if len(st.units) > smallStock || slices.ContainsFunc(st.units, func(u unit) bool { return u.kind.tooBig }) {
			return find()
		}
		k = s.kindOf(m, st, 0)
	}
	found, ok := k.solved[key]
	if !ok {
		if found = find(); found.status != solve.Exhausted {
			if k.solved == nil {
				k.solved = map[int64]solution{}
			}
			k.solved[key] = found
			s.bytes += 200 + 8*len(found.values)
		}
	}
	return found
}

// solveScope finds the least costly way to meet a list from a stock.
func (s *exactSearch) solveScope(m *menu, l *list, st stock, enough int64) solution {
	return s.solveOnce(m, &st, nil, enough, func() solution {
		// A list has at most one set of alternatives whose weights differ.
		lightests := []int64{1}
		if i := slices.IndexFunc(l.slots, func(w *want) bool { return w.enough > 0 }); i >= 0 {
			lightests = l.slots[i].lightestWeights()
		}
		best, doubt := solution{status: solve.Infeasible}, m.partial
		for _, lightest := range lightests {
			var found solution
			if enough > 0 && hostsSuffice(&st) {
				found = s.solveByHosts(m, l.slots[0], st, enough, lightest)
			} else {
				found = s.solveByProgram(m, l, st, enough, lightest)
			}
			doubt = doubt || found.status == solve.Exhausted
			if found.values != nil && (best.values == nil || solve.Compare(l.costOf(found.mixes), l.costOf(best.mixes)) < 0) {
				best = found
			}
		}
		if doubt {
			best.status = solve.Exhausted
		}
		return best
	})
}

func (s *exactSearch) solveByProgram(m *menu, l *list, st stock, enough, lightest int64) solution {
	b := programBuilder{s: s, menu: m}
	d := b.add(st, 0, nil)
	amounts, firsts := make([]int64, len(m.goods)), make([]solve.Var, len(l.wants))
	for i, w := range l.wants {
		if !w.isSlot() {
			amounts[m.demands[i][0]] = 1
			continue
		}
		least := int64(1)
		if w.enough > 0 {
			least = lightest
		}
		firsts[i] = demandSlots(&b.Program, w, max(enough, w.weightFor(w.min)), least)
		for n, g := range m.demands[i] {
			d.terms[g] = append(d.terms[g], solve.Term{Var: firsts[i] + solve.Var(n), Factor: -1})
		}
	}
	b.leave(d, amounts)
	var found solution
	if found.values, found.status = b.Solve(s.budget); b.partial {
		found.status = solve.Exhausted
	}
	for i, w := range l.wants {
		if mix := []int64{1}; found.values != nil {
			if w.isSlot() {
				mix = found.values[firsts[i]:][:len(w.shapes)]
			}
			found.mixes = append(found.mixes, mix)
		}
	}
	return found
}

// demandSlots adds a variable for the number of slots of each shape, and returns the first.
func demandSlots(p *solve.Program, w *want, enough, lightest int64) solve.Var {
	terms := make([]solve.Term, len(w.shapes))
	for i, sh := range w.shapes {
		most := divideUp(enough, sh.weight)
		if sh.weight < lightest {
			most = 0
		}
		terms[i] = solve.Term{Var: p.Var(most, sh.cost), Factor: sh.weight}
	}
	p.AtLeast(enough, terms...)
	p.AtMost(enough+lightest-1, terms...)
	return terms[0].Var
}

func (s *exactSearch) heaviestMix(m *menu, w *want, st stock) (found solution) {
	b := programBuilder{s: s, menu: m}
	d := b.add(st, 0, nil)
	var first solve.Var
	for n, g := range m.demands[0] {
		v := b.Var(d.most[g], append(solve.Cost{-float64(w.shapes[n].weight)}, w.shapes[n].cost...))
		d.terms[g] = append(d.terms[g], solve.Term{Var: v, Factor: -1})
		if n == 0 {
			first = v
		}
	}
	b.leave(d, nil)
	if found.values, found.status = b.Solve(s.offerBudget); found.values != nil {
		found.mixes = [][]int64{found.values[first:]}
	}
	return found
}

package exact

import (
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/plan"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// solution says how a stock meets what was asked of it.
type solution struct {
	values []int64   // by variable of the stock's block; nil if none was found
	mixes  [][]int64 // by want of the list: how many of each of its classes
	status solve.Status
}

// block is a stock whose choices are variables of a program.
type block struct {
	stock
	groups      []branchGroup
	options     []solve.Var  // by group: how many branches take the first option; the other options follow
	answers     []solve.Term // whether the vertex itself is a class, which the factor names
	productions []solve.Var  // by production of the position
	inner       []*block     // for the branches that are too big
	// What is left of each class: a constant, and terms. No more than most can be.
	base  []int64
	terms [][]solve.Term
	most  []int64
}

// maxInner bounds the branches that one program takes apart. Each adds rows to a dense table.
const maxInner = 48

type programBuilder struct {
	solve.Program
	s       *Search
	model   *model
	inner   int
	partial bool
}

// add turns a stock into variables. While any of the above is 1, an ancestor is held whole.
func (b *programBuilder) add(st stock, answers classSet, above []solve.Term) *block {
	classes := b.model.classes
	d := &block{stock: st, groups: groupBranches(st.branches), base: st.base, most: slices.Clone(st.base), terms: make([][]solve.Term, len(classes))}
	held := slices.Clip(above)
	for left := answers &^ b.model.made; left != 0; left &= left - 1 {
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
	for _, u := range st.branches {
		if u.kind.tooBig {
			b.addInner(d, u, held)
		}
	}
	once := slices.Clip(held)
	for _, r := range st.position.productions {
		most := min(r.timesFrom(d.most), classes[r.makes].most)
		if classes[r.makes].want != nil {
			most = min(most, int64(answers>>r.makes&1))
		}
		v := b.Var(most, nil)
		d.productions = append(d.productions, v)
		d.supply(r.makes, v, 1, most)
		for _, step := range r.steps {
			d.terms[step.class] = append(d.terms[step.class], solve.Term{Var: v, Factor: -step.amount})
		}
		if classes[r.makes].want != nil {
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

// supply adds amount of a class for each unit of v, and at most limit of it in all.
func (d *block) supply(class int, v solve.Var, amount, limit int64) {
	d.terms[class] = append(d.terms[class], solve.Term{Var: v, Factor: amount})
	d.most[class] = sat.Add(d.most[class], limit)
}

func (b *programBuilder) addGroup(d *block, group branchGroup, held []solve.Term) {
	capacity := scaled(held, group.count)
	d.options = append(d.options, 0)
	for i, o := range group.kind.options {
		v := b.Var(group.count, nil)
		if i == 0 {
			d.options[len(d.options)-1] = v
		}
		capacity = append(capacity, solve.Term{Var: v, Factor: 1})
		for g, amount := range o.classes {
			if amount > 0 {
				d.supply(g, v, amount, sat.Mul(amount, group.count))
			}
		}
	}
	if len(capacity) > 1 {
		b.AtMost(group.count, capacity...)
	}
}

func (b *programBuilder) addInner(d *block, u branch, held []solve.Term) {
	b.inner++
	if b.inner > maxInner {
		b.partial = true
		return
	}
	inner := b.add(b.s.survey(b.model, u.link, u.kind.position, u.depth), u.kind.answers, held)
	d.inner = append(d.inner, inner)
	for _, answer := range inner.answers {
		d.supply(int(answer.Factor), answer.Var, 1, 1)
	}
	for g := range b.model.classes {
		if most := min(inner.most[g], b.model.classes[g].most); most > 0 && inner.position.exports>>g&1 != 0 {
			v := b.Var(most, nil)
			d.supply(g, v, 1, most)
			inner.terms[g] = append(inner.terms[g], solve.Term{Var: v, Factor: -1})
		}
	}
	b.leave(inner, nil)
}

// leave demands that the given amounts, or else nothing less than none, be left of the classes.
func (b *programBuilder) leave(d *block, amounts []int64) {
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

// smallStock is the most branches that a stock may have for its solutions to be kept.
const smallStock = 16

// solveOnce returns what find does, or what it did before for the same key and an equal stock.
func (s *Search) solveOnce(m *model, st *stock, k *kind, key int64, find func() solution) solution {
	if k == nil {
		if len(st.branches) > smallStock || slices.ContainsFunc(st.branches, func(u branch) bool { return u.kind.tooBig }) {
			return find()
		}
		k = s.kindOf(m, st, 0)
	}
	found, ok := k.solved[key]
	if !ok {
		found = find()
		if found.status != solve.Exhausted {
			if k.solved == nil {
				k.solved = map[int64]solution{}
			}
			k.solved[key] = found
			s.Bytes += 200 + 8*len(found.values)
		}
	}
	return found
}

// solveScope finds the least costly way to meet a list from a stock.
func (s *Search) solveScope(m *model, l *plan.List, st stock, enough int64) solution {
	return s.solveOnce(m, &st, nil, enough, func() solution {
		// A list has at most one set of alternatives whose weights differ.
		lightests := []int64{1}
		if i := slices.IndexFunc(l.Slots, func(w *plan.Want) bool { return w.Enough > 0 }); i >= 0 {
			lightests = l.Slots[i].LightestWeights()
		}
		best, doubt := solution{status: solve.Infeasible}, m.partial
		for _, lightest := range lightests {
			var found solution
			if enough > 0 && hostsSuffice(&st) {
				found = s.solveByHosts(m, l.Slots[0], st, enough, lightest)
			} else {
				found = s.solveByProgram(m, l, st, enough, lightest)
			}
			doubt = doubt || found.status == solve.Exhausted
			if found.values != nil && (best.values == nil || solve.Compare(l.CostOf(found.mixes), l.CostOf(best.mixes)) < 0) {
				best = found
			}
		}
		if doubt {
			best.status = solve.Exhausted
		}
		return best
	})
}

func (s *Search) solveByProgram(m *model, l *plan.List, st stock, enough, lightest int64) solution {
	b := programBuilder{s: s, model: m}
	d := b.add(st, 0, nil)
	amounts, firsts := make([]int64, len(m.classes)), make([]solve.Var, len(l.Wants))
	for i, w := range l.Wants {
		if !w.IsSlot() {
			amounts[m.demands[i][0]] = 1
			continue
		}
		least := int64(1)
		if w.Enough > 0 {
			least = lightest
		}
		firsts[i] = DemandSlots(&b.Program, w, max(enough, w.WeightFor(w.Min)), least)
		for n, g := range m.demands[i] {
			d.terms[g] = append(d.terms[g], solve.Term{Var: firsts[i] + solve.Var(n), Factor: -1})
		}
	}
	b.leave(d, amounts)
	var found solution
	found.values, found.status = b.Solve(s.budget)
	if b.partial {
		found.status = solve.Exhausted
	}
	for i, w := range l.Wants {
		if mix := []int64{1}; found.values != nil {
			if w.IsSlot() {
				mix = found.values[firsts[i]:][:len(w.Patterns)]
			}
			found.mixes = append(found.mixes, mix)
		}
	}
	return found
}

// DemandSlots adds a variable for the number of slots of each pattern, and returns the first.
func DemandSlots(p *solve.Program, w *plan.Want, enough, lightest int64) solve.Var {
	terms := make([]solve.Term, len(w.Patterns))
	for i, pattern := range w.Patterns {
		most := sat.DivUp(enough, pattern.Weight)
		if pattern.Weight < lightest {
			most = 0
		}
		terms[i] = solve.Term{Var: p.Var(most, pattern.Cost), Factor: pattern.Weight}
	}
	p.AtLeast(enough, terms...)
	p.AtMost(enough+lightest-1, terms...)
	return terms[0].Var
}

func (s *Search) heaviestMix(m *model, w *plan.Want, st stock) (found solution) {
	b := programBuilder{s: s, model: m}
	d := b.add(st, 0, nil)
	var first solve.Var
	for n, g := range m.demands[0] {
		v := b.Var(d.most[g], append(solve.Cost{-float64(w.Patterns[n].Weight)}, w.Patterns[n].Cost...))
		d.terms[g] = append(d.terms[g], solve.Term{Var: v, Factor: -1})
		if n == 0 {
			first = v
		}
	}
	b.leave(d, nil)
	found.values, found.status = b.Solve(s.offerBudget)
	if found.values != nil {
		found.mixes = [][]int64{found.values[first:]}
	}
	return found
}

package exact

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// When hosts make whole slots and nothing above them has a choice, all that matters about a host
// is the least cost of each weight that it can supply. That needs no program, however many kinds
// there are.

// table is the best mix for each weight that a kind can supply. Many kinds share one.
type table struct {
	options []solve.Option
	mixes   [][]int64
}

func hostsSuffice(st *stock) bool {
	return len(st.position.productions) == 0 && !slices.ContainsFunc(st.branches, func(u branch) bool { return u.kind.tooBig })
}

func (s *Search) solveByHosts(m *model, w *plan.Want, st stock, enough, lightest int64) solution {
	groups := groupBranches(st.branches)
	var kinds []solve.Kind
	var tables []*table
	var members [][]int // by table: its groups
	index := map[*table]int{}
	for g, group := range groups {
		t := s.tableOf(m, w, group.kind, lightest)
		if t == nil {
			return solution{status: solve.Exhausted}
		}
		i, ok := index[t]
		if !ok {
			i, index[t] = len(kinds), len(kinds)
			kinds, tables, members = append(kinds, solve.Kind{Options: t.options}), append(tables, t), append(members, nil)
		}
		kinds[i].Count, members[i] = kinds[i].Count+group.count, append(members[i], g)
	}
	uses, status := solve.Cover(kinds, enough, enough+lightest-1, s.budget)
	if uses == nil {
		return solution{status: status}
	}
	// The values are those of the variables that a program would have: each group's options in turn.
	firsts, left := make([]int, len(groups)+1), make([]int64, len(groups))
	for g, group := range groups {
		firsts[g+1], left[g] = firsts[g]+len(group.kind.options), group.count
	}
	found := solution{values: make([]int64, firsts[len(groups)]), mixes: [][]int64{make([]int64, len(w.Patterns))}, status: status}
	for i, t := range tables {
		for o := 1; o < len(t.options); o++ {
			for n, count := range t.mixes[o] {
				found.mixes[0][n] += count * uses[i][o]
			}
			for _, g := range members[i] {
				if hosts := min(uses[i][o], left[g]); hosts > 0 {
					found.values[firsts[g]+optionWith(groups[g].kind, m.demands[0], t.mixes[o])] += hosts
					uses[i][o], left[g] = uses[i][o]-hosts, left[g]-hosts
				}
			}
		}
	}
	return found
}

// optionWith returns the first option of k that has the given amounts of the given classes.
func optionWith(k *kind, classes []int, amounts []int64) int {
	return slices.IndexFunc(k.options, func(o option) bool {
		for n, g := range classes {
			if o.classes[g] < amounts[n] {
				return false
			}
		}
		return true
	})
}

// tableOf returns nil if the budget runs out.
func (s *Search) tableOf(m *model, w *plan.Want, k *kind, lightest int64) *table {
	if t, ok := k.tables[lightest]; ok {
		return t
	}
	b := tableBuilder{s: s, w: w, classes: m.demands[0], lightest: lightest, best: map[int64]tableRow{}, mix: make([]int64, len(w.Patterns))}
	for _, pattern := range w.Patterns {
		b.cost = b.cost.Plus(pattern.Cost, 0)
	}
	for _, o := range k.options {
		if !b.try(o, 0, 0) {
			return nil
		}
	}
	t := &table{options: []solve.Option{{}}, mixes: [][]int64{nil}}
	var key []byte
	for _, row := range slices.SortedFunc(maps.Values(b.best), func(a, b tableRow) int { return cmp.Compare(a.Weight, b.Weight) }) {
		t.options, t.mixes = append(t.options, row.Option), append(t.mixes, row.mix)
		for _, count := range row.mix {
			key = binary.AppendVarint(key, count)
		}
	}
	if same, ok := m.tables[string(key)]; ok {
		t = same
	} else {
		m.tables[string(key)] = t
		s.Bytes += len(t.options) * (100 + 16*len(w.Patterns))
	}
	if k.tables == nil {
		k.tables = map[int64]*table{}
	}
	k.tables[lightest] = t
	return t
}

type tableRow struct {
	solve.Option
	mix []int64
}

type tableBuilder struct {
	s        *Search
	w        *plan.Want
	classes  []int
	lightest int64
	best     map[int64]tableRow
	mix      []int64
	cost     solve.Cost
}

// try goes through the mixes within an option, from the rank-th cheapest pattern on.
func (b *tableBuilder) try(o option, rank int, weight int64) bool {
	if rank == len(b.w.Patterns) {
		return true
	}
	i := b.w.ByCost[rank]
	pattern, most := b.w.Patterns[i], o.classes[b.classes[i]]
	if pattern.Weight < b.lightest {
		most = 0
	}
	defer func() { b.mix[i] = 0 }()
	for ; b.mix[i] <= most; b.mix[i]++ {
		total := weight + b.mix[i]*pattern.Weight
		if b.mix[i] > 0 {
			b.consider(total)
		}
		// Of equal weights, a costlier pattern is of use only once the cheaper have run out.
		if (b.w.Enough > 0 || b.mix[i] == most) && !b.try(o, rank+1, total) || !b.s.budget.Spend(8+len(b.mix)) {
			return false
		}
	}
	return true
}

func (b *tableBuilder) consider(weight int64) {
	clear(b.cost)
	for i, count := range b.mix {
		for n, entry := range b.w.Patterns[i].Cost {
			b.cost[n] += float64(entry * float64(count))
		}
	}
	if old, ok := b.best[weight]; !ok || solve.Compare(b.cost, old.Cost) < 0 {
		b.best[weight] = tableRow{solve.Option{Weight: weight, Cost: slices.Clone(b.cost)}, slices.Clone(b.mix)}
	}
}

package exact

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// Item is one of a class: a vertex or an amount of one, or what a production made.
type Item struct {
	Want   *plan.Want // is set when it is used
	Amount int64
	Link   layout.ID
	Bit    uint8
	Score  int64
	// Of what a production made.
	Parts   []Item
	Made    bool
	Pattern *plan.Pattern // if it is a slot
	Hosts   bool          // it is the shared vertex that its parts lie in
}

// inventory holds the items of each class, best first.
type inventory [][]Item

// blockOf numbers a stock's variables again as they were when it was solved.
func (s *Search) blockOf(m *model, st stock) *block {
	if len(st.branches) > 0 {
		b := programBuilder{s: s, model: m}
		return b.add(st, 0, nil)
	}
	d := &block{stock: st, productions: make([]solve.Var, len(st.position.productions))}
	for i := range d.productions {
		d.productions[i] = solve.Var(i)
	}
	return d
}

// produce returns the items that are left at a block once the values have been acted on.
func (s *Search) produce(m *model, d *block, values []int64) (inventory, bool) {
	have := make(inventory, len(m.classes))
	for _, supply := range d.leaves {
		s.stockLeaves(m, have, supply)
	}
	if !s.stockBranches(m, have, d, values) {
		return nil, false
	}
	for g := range have {
		if m.made>>g&1 == 0 {
			slices.SortStableFunc(have[g], func(a, b Item) int { return cmp.Compare(b.Score, a.Score) })
		}
	}
	for i, r := range d.position.productions {
		for range values[d.productions[i]] {
			made, ok := have.follow(m, r)
			if !ok {
				return nil, false
			}
			made.Link = d.link
			have[r.makes] = append(have[r.makes], made)
		}
	}
	return have, true
}

func (s *Search) stockLeaves(m *model, have inventory, supply leafSupply) {
	const plenty = 1024 // to choose the best from; leaves come in the policy's order anyway
	class, cell, items := &m.classes[supply.class], &s.cells[supply.link], &have[supply.class]
	if len(*items) >= plenty && int64(len(*items)) >= class.most {
		return
	}
	free, partly := s.walk.FreeLeaves(cell.Real, class.want)
	*items = slices.Grow(*items, bits.OnesCount64(free|partly))
	first, rising := len(*items), true
	for left := free | partly; left != 0; left &= left - 1 {
		bit := uint8(bits.TrailingZeros64(left))
		it := Item{Amount: cell.Size, Link: supply.link, Bit: bit, Score: s.walk.Score(supply.link, bit)}
		if partly>>bit&1 != 0 {
			it.Amount = s.walk.LeftOf(cell.Real, 1<<bit)
		}
		if it.Amount > 0 {
			rising = rising && (len(*items) == first || it.Score > (*items)[len(*items)-1].Score)
			*items = append(*items, it)
		}
	}
	if rising {
		slices.Reverse((*items)[first:]) // the worst order for the sort that follows, and a common one
	}
}

// stockBranches gives each option to as many branches as the values say, the policy's first ones first.
func (s *Search) stockBranches(m *model, have inventory, d *block, values []int64) bool {
	if len(d.branches) == 0 {
		return true
	}
	left := make([][]int64, d.groups[len(d.groups)-1].kind.id+1) // by kind and option
	for i, group := range d.groups {
		if uses := values[d.options[i]:][:len(group.kind.options)]; slices.ContainsFunc(uses, isPositive) {
			left[group.kind.id] = slices.Clone(uses)
		}
	}
	for _, u := range d.branches {
		if o := slices.IndexFunc(left[u.kind.id], isPositive); o >= 0 {
			left[u.kind.id][o]--
			if !s.stockOption(m, have, u, o) {
				return false
			}
		}
	}
	for _, inner := range d.inner {
		if i := slices.IndexFunc(inner.answers, func(a solve.Term) bool { return values[a.Var] > 0 }); i >= 0 {
			s.stockVertex(have, inner.link, int(inner.answers[i].Factor))
		} else if !s.stockExports(m, have, inner, values) {
			return false
		}
	}
	return true
}

func isPositive(n int64) bool { return n > 0 }

func (s *Search) stockVertex(have inventory, link layout.ID, class int) {
	have[class] = append(have[class], Item{Amount: s.cells[link].Size, Link: link, Score: s.walk.Score(link, 0)})
}

func (s *Search) stockExports(m *model, have inventory, d *block, values []int64) bool {
	made, ok := s.produce(m, d, values)
	for g, items := range made {
		if d.position.exports>>g&1 != 0 {
			have[g] = append(have[g], items...)
		}
	}
	return ok
}

// stockOption finds how a branch supplies one of its options, and stocks the result.
func (s *Search) stockOption(m *model, have inventory, u branch, index int) bool {
	o := u.kind.options[index]
	if o.answer != noAnswer {
		s.stockVertex(have, u.link, o.answer)
		return true
	}
	defer s.stores.release(s.stores.mark())
	st := s.survey(m, u.link, u.kind.position, u.depth)
	found := s.solveOnce(m, &st, u.kind, int64(index), func() (found solution) {
		b := programBuilder{s: s, model: m}
		b.leave(b.add(st, u.kind.answers&m.made, nil), o.classes)
		// The option is known to be possible, so the match's budget has no say here.
		found.values, found.status = b.Solve(&solve.Budget{Left: optionSteps})
		return found
	})
	if found.values == nil {
		s.walk.GiveUp()
		return false
	}
	return s.stockExports(m, have, s.blockOf(m, st), found.values)
}

// follow makes one item from the fronts of the inventory.
func (have inventory) follow(m *model, r *production) (made Item, ok bool) {
	made = Item{Made: true, Pattern: r.pattern, Hosts: r.place.rule == atType}
	for _, st := range r.steps {
		items := &have[st.class]
		byAmount := m.made>>st.class&1 == 0 && m.classes[st.class].size == 0
		made.Parts = slices.Grow(made.Parts, int(min(st.amount, int64(len(*items)))))
		for need := st.amount; need > 0; {
			if len(*items) == 0 {
				return made, false
			}
			part, used := (*items)[0], int64(1)
			if byAmount {
				used = min(part.Amount, need)
				part.Amount = used
				(*items)[0].Amount -= used
			}
			if !byAmount || (*items)[0].Amount == 0 {
				*items = (*items)[1:]
			}
			part.Want, need = st.want, need-used
			made.Parts, made.Score = append(made.Parts, part), sat.Add(made.Score, part.Score)
		}
	}
	return made, true
}

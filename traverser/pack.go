package traverser

import (
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// offerMix is offerSlots for alternatives under Pack. The host offers the set of slots that weighs
// most, and of such sets the least costly.
func (s *search) offerMix(f *frame, link layout.ID) (best int64) {
	defer s.stores.release(s.stores.mark())
	w := f.buckets[0].want
	m := s.menuOf(w.only(), true)
	if m.goods == nil {
		return barren // the exact search takes over
	}
	st := s.surveyScope(m, s.cells[link].Real)
	found := s.solveOnce(m, &st, nil, 0, func() solution { return s.heaviestMix(m, w, st) })
	if found.values == nil {
		s.gaveUp = true
		return barren
	}
	s.unproved = s.unproved || found.status == solve.Exhausted || m.partial
	if !slices.ContainsFunc(found.mixes[0], isPositive) {
		return barren
	}
	made, _ := s.produce(m, s.depotOf(m, st), found.values)
	best, index := barren, 0
	for n, sh := range w.shapes {
		for i := 0; made != nil && i < len(made[m.demands[0][n]]); i++ {
			it := &made[m.demands[0][n]][i]
			slot := candidate{score: it.score, amount: sh.weight, link: link, shape: int32(n), from: int32(len(s.members))}
			for _, part := range it.parts {
				s.members = append(s.members, part.member)
			}
			s.offerSlot(f, slot, index)
			best, index = max(best, it.score), index+1
		}
	}
	return best
}

func (s *search) heaviestMix(m *menu, w *want, st stock) (found solution) {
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
	if found.values, found.status = b.Solve(&s.offerBudget); found.values != nil {
		found.mixes = [][]int64{found.values[first:]}
	}
	return found
}

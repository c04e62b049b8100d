package traverser

import (
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/exact"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// Alternatives, and requests that compete for the same vertices, are placed in two steps. The
// ordinary walk tries the answer that would be best if it fitted. Only if that fails does the
// exact search (exact.go) look at the whole scope.

// alternatives is satisfy for a slot that is not simple.
func (s *search) alternatives(scope layout.ID, w *plan.Want, take bool) bool {
	count := w.Min
	if w.Min != w.Max {
		fits := func(n int64) bool { return s.mix(scope, w, n, false) }
		if !fits(count) {
			return false
		}
		if !take {
			return true
		}
		count = largest(w.Count, fits)
		s.noteCount(w, count)
		s.refill()
	}
	before := s.checkpoint()
	if !s.mix(scope, w, w.WeightFor(count), take) {
		return false
	}
	if take {
		s.noteMix(w, w.WeightFor(count), before)
	}
	return true
}

// mix is satisfy for slots of w that weigh enough.
func (s *search) mix(scope layout.ID, w *plan.Want, enough int64, take bool) bool {
	greedy := w.Method == policy.Greedy && len(w.Patterns) > 1
	// Within a node, the exact answer is quicker, as it is nearly always known already.
	exactFirst := !take && !greedy && scope != layout.Top && s.cells[scope].Flags&layout.AboveNodes == 0
	if !exactFirst && s.tentatively(take, func() bool { return s.quickMix(scope, w, enough) }) {
		return true
	}
	return !greedy && s.exactly(scope, w.Only(), enough, take)
}

// quickMix picks the selector's mix if the walk alone can find it.
func (s *search) quickMix(scope layout.ID, w *plan.Want, enough int64) bool {
	switch {
	case w.Method == policy.Greedy:
		return s.greedyMix(scope, w, enough)
	case w.Method == policy.Pack && w.Packable:
		return s.packedMix(scope, w, enough)
	}
	best := s.idealOf(w, enough)
	s.unproved = s.unproved || !best.proved
	return s.placeMix(scope, w, best.mix)
}

// packedMix picks from the hosts' offers.
func (s *search) packedMix(scope layout.ID, w *plan.Want, enough int64) bool {
	before := s.checkpoint()
	return s.fill(scope, w, enough, enough) >= enough && plan.IsLean(s.mixSince(w, before), w.Weights(), enough)
}

// placeMix picks so many slots of each pattern, one pattern after another. The cheapest goes first:
// a best mix has as many of it as there is room for, so it has the least choice.
func (s *search) placeMix(scope layout.ID, w *plan.Want, mix []int64) bool {
	for _, i := range w.ByCost {
		if count := mix[i]; count > 0 && s.fill(scope, w.Patterns[i].Alone, count, count) < count {
			return false
		}
	}
	return true
}

// greedyMix picks as many of the cheapest pattern as fit, then of the next, and drops what is needless.
func (s *search) greedyMix(scope layout.ID, w *plan.Want, enough int64) bool {
	before, mix, left := s.checkpoint(), make([]int64, len(w.Patterns)), enough
	for _, i := range w.ByCost {
		if pattern := w.Patterns[i]; left > 0 {
			mix[i] = s.fill(scope, pattern.Alone, 0, sat.DivUp(left, pattern.Weight))
			left -= mix[i] * pattern.Weight
		}
	}
	if left > 0 || plan.IsLean(mix, w.Weights(), enough) {
		return left <= 0
	}
	for _, i := range slices.Backward(w.ByCost) {
		needless := min(mix[i], -left/w.Patterns[i].Weight)
		mix[i], left = mix[i]-needless, left+needless*w.Patterns[i].Weight
	}
	s.rollback(before)
	return s.placeMix(scope, w, mix)
}

// mixSince counts the slots of each of w's patterns that have been picked since a checkpoint.
func (s *search) mixSince(w *plan.Want, before checkpoint) []int64 {
	mix := make([]int64, len(w.Patterns))
	for _, slot := range s.slots[before.slots:] {
		if i := slices.Index(w.Patterns, slot.pattern); i >= 0 {
			mix[i]++
		}
	}
	return mix
}

// noteMix records the slots just picked for w, and how far they are from the ideal, so that the
// vertices above can compete on it.
func (s *search) noteMix(w *plan.Want, enough int64, before checkpoint) {
	if len(w.Entries) > 1 && len(s.variant.Open) > 0 {
		chosen := chosenMix{w.At, make([]plan.ChosenCount, len(w.Entries))}
		for i, at := range w.Entries {
			chosen.slots[i].At = at
		}
		for i, count := range s.mixSince(w, before) {
			chosen.slots[w.Patterns[i].Alternative].Value += count
		}
		s.mixes = append(s.mixes, chosen)
	}
	if len(w.Patterns) < 2 || w.Method != policy.Optimal {
		return
	}
	got, best := w.CostOf(s.mixSince(w, before)), w.CostOf(s.idealOf(w, enough).mix)
	if solve.Compare(got, best) != 0 {
		s.excess = append(s.excess, got.Plus(best, -1))
	}
	// The cost of an alternative counts those within it that were too many to settle as their cheapest.
	s.unproved = s.unproved || slices.ContainsFunc(w.Patterns, func(pattern *plan.Pattern) bool { return pattern.Alone.Costed })
}

// excessAt returns by how much the alternatives within w, at a cell where it fits, miss the ideal.
func (s *search) excessAt(c layout.ID, w *plan.Want) (sum solve.Cost) {
	alike, shape := s.alike(c), s.cells[c].Shape
	if known, ok := s.learntOf(w).idleCost[shape]; ok && alike {
		return known
	}
	before, members := s.checkpoint(), len(s.members)
	s.satisfy(c, w.With, true)
	for _, excess := range s.excess[before.excess:] {
		sum = sum.Plus(excess, 1)
	}
	s.rollback(before)
	s.members = s.members[:members]
	if alike && !s.gaveUp && !s.unproved {
		if s.learntOf(w).idleCost == nil {
			s.learntOf(w).idleCost = map[int32]solve.Cost{}
		}
		s.learntOf(w).idleCost[shape] = sum
	}
	return sum
}

// idealOf returns the best mix of w's patterns if the machine set no limit.
func (s *search) idealOf(w *plan.Want, enough int64) ideal {
	if known, ok := s.learntOf(w).ideals[enough]; ok {
		return known
	}
	first := w.ByCost[0]
	best := ideal{mix: make([]int64, len(w.Patterns)), proved: true}
	best.mix[first] = sat.DivUp(enough, w.Patterns[first].Weight)
	// With equal weights, the cheapest pattern alone is best. Otherwise a mix may overshoot usefully.
	if w.Enough > 0 {
		const steps = 1 << 20
		for _, lightest := range w.LightestWeights() {
			var p solve.Program
			exact.DemandSlots(&p, w, enough, lightest)
			mix, status := p.Solve(&solve.Budget{Left: steps})
			if mix != nil && solve.Compare(w.CostOf(mix), w.CostOf(best.mix)) < 0 {
				best.mix = mix
			}
			best.proved = best.proved && status != solve.Exhausted
		}
	}
	if s.learntOf(w).ideals == nil {
		s.learntOf(w).ideals = map[int64]ideal{}
	}
	s.learntOf(w).ideals[enough] = best
	s.t.cache.bytes += 64
	return best
}

// together is satisfy for a contended list.
func (s *search) together(scope layout.ID, l *plan.List, take bool) bool {
	before := s.checkpoint()
	quick := func(w *plan.Want, _ int) bool { return s.quickMix(scope, w, w.WeightFor(w.Min)) }
	if !s.tentatively(take, func() bool { return s.inTurn(scope, l, quick) }) && !s.exactly(scope, l, 0, take) {
		return false
	}
	for _, w := range l.Slots {
		if take {
			s.noteMix(w, w.WeightFor(w.Min), before)
		}
	}
	return true
}

// inTurn picks one want after another, each from what the earlier ones left.
// It leaves slots that are not simple to mix, which gets their index.
func (s *search) inTurn(scope layout.ID, l *plan.List, mix func(w *plan.Want, index int) bool) bool {
	for i, w := range l.Wants {
		if w.IsSlot() && !w.Simple() {
			if !mix(w, i) {
				return false
			}
		} else if !s.satisfy(scope, w.Only(), true) {
			return false
		}
	}
	return true
}

package traverser

import (
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/exact"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

func (s *search) exact() *exact.Search {
	return s.t.cache.exact.Under(s.variant.plan.Full(), &s.budget, &s.offerBudget)
}

// exactly is satisfy by a search of all that is free below scope. For a list of one slot, enough
// is the weight needed; otherwise it is 0.
func (s *search) exactly(scope layout.ID, l *plan.List, enough int64, take bool) bool {
	found := s.exact().Solve(scope, l, enough)
	defer found.Close()
	needed := func(w *plan.Want) int64 { return max(enough, w.WeightFor(w.Min)) }
	if found.Status == solve.Infeasible {
		return false
	}
	if found.Status == solve.Exhausted {
		s.unproved = s.unproved || take
		before := s.checkpoint()
		greedy := func(w *plan.Want, _ int) bool { return s.greedyMix(scope, w, needed(w)) }
		packed := func(w *plan.Want, i int) bool {
			return w.Packable && s.packedMix(scope, w, needed(w)) || !w.Packable && greedy(w, i)
		}
		for _, mix := range []func(*plan.Want, int) bool{greedy, packed} {
			if s.tentatively(take, func() bool {
				return s.inTurn(scope, l, mix) && (found.Mixes == nil || solve.Compare(s.costSince(l, before), l.CostOf(found.Mixes)) <= 0)
			}) {
				return true
			}
		}
		if found.Mixes == nil {
			s.gaveUp = true
			return false
		}
	}
	if !take {
		return true
	}
	// With the mix known, the walk usually finds room for it, and then the policy decides where.
	given := func(w *plan.Want, i int) bool { return s.placeMix(scope, w, found.Mixes[i]) }
	if slices.ContainsFunc(l.Slots, func(w *plan.Want) bool { return len(w.Patterns) > 1 }) &&
		s.tentatively(true, func() bool { return s.inTurn(scope, l, given) }) {
		return true
	}
	items, ok := found.Items()
	return ok && s.takeItems(items)
}

func (s *search) costSince(l *plan.List, before checkpoint) (sum solve.Cost) {
	for _, w := range l.Slots {
		sum = sum.Plus(w.CostOf(s.mixSince(w, before)), 1)
	}
	return sum
}

func (s *search) takeItems(items []exact.Item) bool {
	for i := range items {
		it := &items[i]
		ok := true
		switch {
		case !it.Made:
			ok = s.takeVertex(memberOf(it))
		case it.Pattern != nil:
			ok = s.takeSlot(it.Pattern, func() bool { return s.takeItems(it.Parts) })
		case it.Hosts:
			s.add(pick{want: it.Want, mask: 1, link: it.Link})
			fallthrough
		default:
			ok = s.takeItems(it.Parts)
		}
		if !ok {
			return false
		}
	}
	return true
}

func memberOf(it *exact.Item) member {
	return member{want: it.Want, amount: it.Amount, link: it.Link, bit: it.Bit}
}

// offerMix is offerSlots for alternatives under Pack.
func (s *search) offerMix(f *frame, link layout.ID) int64 {
	w := f.buckets[0].want
	best, index := int64(noOffer), 0
	proved := s.exact().Offer(s.cells[link].Real, w, func(n int, it *exact.Item) {
		slot := candidate{score: it.Score, amount: w.Patterns[n].Weight, link: link, pattern: int32(n), from: int32(len(s.members))}
		for i := range it.Parts {
			s.members = append(s.members, memberOf(&it.Parts[i]))
		}
		s.steps += 8 * int64(len(it.Parts))
		s.offerSlot(f, slot, index)
		best = max(best, it.Score)
		index++
	})
	s.unproved = s.unproved || !proved
	return best
}

// surveyor is the walk as the exact search sees it.
type surveyor struct{ s *search }

// descent is the children that a survey is going through, and how many ids were in use before.
type descent struct {
	children
	ids int
}

func (v surveyor) Descend(c layout.ID, w *plan.Want) {
	ids := len(v.s.ids)
	v.s.descents = append(v.s.descents, descent{v.s.byPolicy(c, w), ids})
}

func (v surveyor) Next() layout.ID {
	link := v.s.descents[len(v.s.descents)-1].next()
	if link != layout.Top {
		v.s.visited++
	}
	return link
}

func (v surveyor) Ascend() {
	last := len(v.s.descents) - 1
	v.s.ids = v.s.ids[:v.s.descents[last].ids]
	v.s.descents = v.s.descents[:last]
}

func (v surveyor) NodeStamp(c layout.ID) (stamp uint64, stable bool) {
	s := v.s
	stable = s.cells[c].Flags&layout.Node != 0 && s.atNow && s.ledger == s.t.ledger && !s.fence.up && !s.layout.HasJoins() &&
		s.ledger.Steady(c) && s.marks[c].inside == 0 && s.marks[c].taken == 0
	return s.ledger.Stamp(c), stable
}

func (v surveyor) Reach(link layout.ID) bool                             { return v.s.reach(link) }
func (v surveyor) LinkTo(c layout.ID) layout.ID                          { return v.s.linkTo(c) }
func (v surveyor) Open(c layout.ID) bool                                 { return v.s.open(c) }
func (v surveyor) Available(c layout.ID, w *plan.Want) bool              { return v.s.available(c, w) }
func (v surveyor) Fits(c layout.ID, w *plan.Want) bool                   { return v.s.fits(c, w) }
func (v surveyor) FreeLeaves(c layout.ID, w *plan.Want) (uint64, uint64) { return v.s.freeLeaves(c, w) }
func (v surveyor) LeftOf(c layout.ID, bit uint64) int64                  { return v.s.leftOf(c, bit) }
func (v surveyor) Score(link layout.ID, bit uint8) int64                 { return v.s.score(link, bit) }
func (v surveyor) GiveUp()                                               { v.s.gaveUp = true }
func (v surveyor) GaveUp() bool                                          { return v.s.gaveUp }

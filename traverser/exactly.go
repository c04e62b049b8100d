package traverser

import (
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

func (s *search) exact() *exactSearch {
	return s.t.cache.exact.under(s.variant.plan.full(), &s.budget, &s.offerBudget)
}

// exactly is satisfy by a search of all that is free below scope. For a list of one slot, enough
// is the weight needed; otherwise it is 0.
func (s *search) exactly(scope layout.ID, l *list, enough int64, take bool) bool {
	found := s.exact().solve(scope, l, enough)
	defer found.close()
	needed := func(w *want) int64 { return max(enough, w.weightFor(w.min)) }
	if found.status == solve.Infeasible {
		return false
	}
	if found.status == solve.Exhausted {
		s.unproved = s.unproved || take
		before := s.checkpoint()
		greedy := func(w *want, _ int) bool { return s.greedyMix(scope, w, needed(w)) }
		packed := func(w *want, i int) bool {
			return w.packable && s.packedMix(scope, w, needed(w)) || !w.packable && greedy(w, i)
		}
		for _, mix := range []func(*want, int) bool{greedy, packed} {
			if s.tentatively(take, func() bool {
				return s.inTurn(scope, l, mix) && (found.mixes == nil || solve.Compare(s.costSince(l, before), l.costOf(found.mixes)) <= 0)
			}) {
				return true
			}
		}
		if found.mixes == nil {
			s.gaveUp = true
			return false
		}
	}
	if !take {
		return true
	}
	// With the mix known, the walk usually finds room for it, and then the policy decides where.
	given := func(w *want, i int) bool { return s.placeMix(scope, w, found.mixes[i]) }
	if slices.ContainsFunc(l.slots, func(w *want) bool { return len(w.shapes) > 1 }) &&
		s.tentatively(true, func() bool { return s.inTurn(scope, l, given) }) {
		return true
	}
	items, ok := found.items()
	return ok && s.takeItems(items)
}

func (s *search) costSince(l *list, before checkpoint) (sum solve.Cost) {
	for _, w := range l.slots {
		sum = sum.Plus(w.costOf(s.mixSince(w, before)), 1)
	}
	return sum
}

func (s *search) takeItems(items []item) bool {
	for i := range items {
		it := &items[i]
		ok := true
		switch {
		case !it.made:
			ok = s.takeVertex(memberOf(it))
		case it.shape != nil:
			ok = s.takeSlot(it.shape, func() bool { return s.takeItems(it.parts) })
		case it.hosts:
			s.add(pick{want: it.want, mask: 1, link: it.link})
			fallthrough
		default:
			ok = s.takeItems(it.parts)
		}
		if !ok {
			return false
		}
	}
	return true
}

func memberOf(it *item) member {
	return member{want: it.want, amount: it.amount, link: it.link, bit: it.bit}
}

// offerMix is offerSlots for alternatives under Pack.
func (s *search) offerMix(f *frame, link layout.ID) int64 {
	w := f.buckets[0].want
	best, index := int64(barren), 0
	proved := s.exact().offer(s.cells[link].Real, w, func(n int, it *item) {
		slot := candidate{score: it.score, amount: w.shapes[n].weight, link: link, shape: int32(n), from: int32(len(s.members))}
		for i := range it.parts {
			s.members = append(s.members, memberOf(&it.parts[i]))
		}
		s.offerSlot(f, slot, index)
		best = max(best, it.score)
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

func (v surveyor) Descend(c layout.ID, w *want) {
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
	stable = s.cells[c].Flags&layout.Node != 0 && s.atNow && s.ledger == s.t.ledger && !s.layout.HasJoins() &&
		s.ledger.Steady(c) && s.marks[c].inside == 0 && s.marks[c].taken == 0
	return s.ledger.Stamp(c), stable
}

func (v surveyor) Reach(link layout.ID) bool                        { return v.s.claim(link) }
func (v surveyor) LinkTo(c layout.ID) layout.ID                     { return v.s.linkTo(c) }
func (v surveyor) Open(c layout.ID) bool                            { return v.s.open(c) }
func (v surveyor) Available(c layout.ID, w *want) bool              { return v.s.available(c, w) }
func (v surveyor) Fits(c layout.ID, w *want) bool                   { return v.s.fits(c, w) }
func (v surveyor) FreeLeaves(c layout.ID, w *want) (uint64, uint64) { return v.s.freeLeaves(c, w) }
func (v surveyor) LeftOf(c layout.ID, bit uint64) int64             { return v.s.leftOf(c, bit) }
func (v surveyor) Score(link layout.ID, bit uint8) int64            { return v.s.score(link, bit) }
func (v surveyor) GiveUp()                                          { v.s.gaveUp = true }
func (v surveyor) GaveUp() bool                                     { return v.s.gaveUp }

package traverser

import (
	"cmp"
	"math"
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// hosts reports whether slots of w are cut from what is below the real cell c.
func (s *search) hosts(c layout.ID, w *plan.Want, tier int) bool {
	host := s.layout.Shape(c)
	if homes := w.Patterns[0].Homes; homes != nil {
		return homes[s.cells[c].Shape]
	}
	if s.variant.plan.Full() {
		return host.Height <= tier && !(w.Patterns[0].InNode && s.cells[c].Flags&layout.AboveNodes != 0)
	}
	return c != layout.Top && slices.ContainsFunc(w.Patterns, func(pattern *plan.Pattern) bool { return pattern.HostedBy(host) })
}

// tiers returns the heights of host to try for w below scope: the smallest subtrees come first.
// Without Full there is one tier, as hosts are known by their children.
func (s *search) tiers(scope layout.ID, w *plan.Want) (lowest, highest int) {
	lowest = math.MaxInt
	for _, pattern := range w.Patterns {
		lowest, highest = min(lowest, pattern.Lowest), max(highest, pattern.Highest)
	}
	return lowest, min(highest, s.layout.Shape(scope).Height)
}

// gatherSlots returns a frame, which the caller pops, with slots of w worth up to goal.
func (s *search) gatherSlots(scope layout.ID, w *plan.Want, tier int, goal int64, take bool) *frame {
	f := s.push(w.Only().Wants, w.Deep, take)
	f.tier = tier
	s.aimAt(&f.buckets[0], goal)
	if s.hosts(scope, w, tier) {
		s.offerSlots(f, s.linkTo(scope))
	} else {
		s.walk(f, scope)
	}
	return f
}

// simpleSlots is satisfy for a simple slot.
func (s *search) simpleSlots(scope layout.ID, w *plan.Want, take bool) bool {
	lowest, highest := s.tiers(scope, w)
	if lowest > highest {
		return false
	}
	if take {
		before := s.checkpoint()
		if s.fill(scope, w, w.Min, w.Max) >= w.Min {
			return true
		}
		s.rollback(before)
		// The lower tiers can waste whole pools, which the highest alone does not.
		return s.variant.OrderMatters && lowest < highest && s.fillTier(scope, w, highest, w.Min, w.Max) >= w.Min
	}
	defer s.pop()
	goal := w.Min
	if s.variant.OrderMatters {
		goal = w.Max
	}
	return s.gatherSlots(scope, w, highest, goal, false).buckets[0].total >= w.Min
}

// fill takes slots of w worth up to most, and returns their weight. Below least, it may stop early.
func (s *search) fill(scope layout.ID, w *plan.Want, least, most int64) (got int64) {
	lowest, highest := s.tiers(scope, w)
	for tier := lowest; tier <= highest && got < most; tier++ {
		var short int64
		if tier == highest {
			short = least - got
		}
		if w.Simple() || len(w.Patterns) > 1 {
			got += s.fillTier(scope, w, tier, short, most-got)
		} else {
			got += s.fillOneByOne(scope, w, tier, most-got)
		}
	}
	return got
}

func (s *search) fillTier(scope layout.ID, w *plan.Want, tier int, least, most int64) (got int64) {
	f := s.gatherSlots(scope, w, tier, most, true)
	defer s.pop()
	b := &f.buckets[0]
	need := min(b.total, most)
	if w.Simple() && w.Min != w.Max && least > 0 {
		need, _ = w.Count.Fit(need)
		s.noteCount(w, need)
	}
	if need < max(least, 1) {
		return 0
	}
	s.rank(f, 0, need, scope == layout.Top)
	n := 0
	for ; got < need; n++ {
		got += b.candidates[n].amount
	}
	for i := n - 1; i >= 0 && got > need; i-- {
		if c := &b.candidates[i]; got-c.amount >= need {
			got, c.amount = got-c.amount, 0
		}
	}
	for _, c := range b.candidates[:n] {
		if c.amount > 0 && !s.takeOffer(w.Patterns[c.pattern], c) {
			return 0
		}
	}
	return got
}

func (s *search) takeOffer(pattern *plan.Pattern, offer candidate) bool {
	return s.takeSlot(pattern, func() bool {
		for i := offer.from; i < offer.to; i++ {
			if !s.takeVertex(s.members[i]) {
				return false
			}
		}
		return true
	})
}

// offerSlots adds the slots of a host to the frame's one bucket, and returns the best one's score.
func (s *search) offerSlots(f *frame, link layout.ID) int64 {
	b := &f.buckets[0]
	if len(b.want.Patterns) > 1 {
		return s.offerMix(f, link)
	}
	parts := b.want.Patterns[0].Parts
	wanted := b.goal
	if f.mode == counting {
		wanted -= b.credit
	} else if f.mode == seekBest && (s.t.traits.WorstFirstSlots || s.variant.OrderMatters || s.t.traits.EverySlot && s.variant.plan.Rules == plan.Simple) {
		wanted = sat.Unlimited // a later slot may be a better one
	}
	inner := s.push(parts.Wants, parts.Deep, f.mode != counting)
	defer s.pop()
	for i, part := range parts.Wants {
		pb := &inner.buckets[i]
		// Rounding up to whole pools wastes less than the largest in each slot.
		waste := part.Info.Largest() - 1
		s.aimAt(pb, sat.Mul(sat.Add(part.Max, waste), wanted))
		pb.goal = sat.Mul(part.Max, wanted)
		if !part.Split {
			pb.per = part.Max
		}
	}
	s.walk(inner, s.cells[link].Real)
	for i, part := range parts.Wants {
		// From here on, per is the amount in each slot.
		pb := &inner.buckets[i]
		var ok bool
		pb.per, ok = part.Count.Fit(pb.total)
		if !ok {
			return noOffer
		}
	}
	if f.mode != counting {
		return s.cutSlots(f, inner, link, wanted)
	}
	for i, part := range parts.Wants {
		pb := &inner.buckets[i]
		if !part.Split {
			pb.per = sat.DivUp(pb.per, pb.size) * pb.size
		}
		wanted = min(wanted, pb.total/pb.per)
	}
	b.count(1, wanted)
	return 0
}

// cutSlots cuts up to wanted slots from the fronts of a host's sorted candidates.
func (s *search) cutSlots(f, inner *frame, link layout.ID, wanted int64) (best int64) {
	for i := range inner.buckets {
		pb := &inner.buckets[i]
		if s.t.traits.WorstFirstSlots {
			slices.SortFunc(pb.candidates, func(a, b candidate) int {
				return cmp.Or(solve.Compare(inner.excessOf(&a), inner.excessOf(&b)), cmp.Compare(a.score, b.score), cmp.Compare(a.key, b.key))
			})
		} else {
			s.rank(inner, i, min(sat.Mul(pb.per, wanted), pb.total), false)
		}
		pb.kept = 0 // from here on, how many are used up
	}
	best = noOffer
	for index := 0; int64(index) < wanted; index++ {
		slot := candidate{amount: 1, link: link, from: int32(len(s.members))}
		var excess solve.Cost
		for i := range inner.buckets {
			if !s.cutPart(inner, i, &slot, &excess) {
				s.members = s.members[:slot.from]
				return best
			}
		}
		if excess != nil {
			slot.excess = f.noteExcess(excess)
		}
		best = max(best, slot.score)
		s.offerSlot(f, slot, index)
	}
	return best
}

// cutPart moves one slot's share of a bucket to the members.
func (s *search) cutPart(inner *frame, index int, slot *candidate, excess *solve.Cost) bool {
	pb := &inner.buckets[index]
	for need := pb.per; need > 0; {
		if pb.kept == len(pb.candidates) {
			return false
		}
		next := &pb.candidates[pb.kept]
		member := member{want: pb.want, amount: next.amount, link: next.link, bit: next.bit}
		if need == pb.per {
			member.chosen = pb.per
		}
		if pb.want.Split {
			member.amount = min(member.amount, need)
		}
		next.amount -= member.amount
		if next.amount == 0 {
			pb.kept++
		}
		if next.excess != 0 {
			*excess = excess.Plus(inner.excessOf(next), 1)
		}
		s.members, slot.score, need = append(s.members, member), sat.Add(slot.score, next.score), need-member.amount
	}
	return true
}

// offerSlot adds a slot whose members end s.members, unless it is beaten already.
func (s *search) offerSlot(f *frame, slot candidate, index int) {
	b := &f.buckets[0]
	slot.to, slot.key = int32(len(s.members)), s.nextKey(f, slot.link, index)
	if b.beaten(slot.score, slot.key) {
		s.members = s.members[:slot.from]
		return
	}
	b.add(slot)
	if f.mode == seekBest {
		f.trim(b)
	}
}

// fillOneByOne takes up to most slots whose parts must be placed together, host by host.
func (s *search) fillOneByOne(c layout.ID, w *plan.Want, tier int, most int64) (got int64) {
	pattern := w.Patterns[0]
	var below func(c layout.ID, deep bool)
	below = func(c layout.ID, deep bool) {
		hosts := s.hosts(c, w, tier)
		if deep && (!hosts || pattern.NestedHomes) {
			ids := len(s.ids)
			kids := s.byPolicy(c, pattern.Parts.Wants[0])
			for link := kids.next(); link != layout.Top && got < most; link = kids.next() {
				s.visited++
				if k := s.cells[link].Real; !s.cells[k].Leaf() && s.hasRoom(k, pattern.Parts.Needs) && s.open(k) && s.reach(link) {
					below(k, w.Deep)
				}
			}
			s.ids = s.ids[:ids]
		}
		one := func() bool { return s.takeSlot(pattern, func() bool { return s.satisfy(c, pattern.Parts, true) }) }
		for hosts && got < most && s.tentatively(true, one) {
			got++
		}
	}
	below(c, true)
	return got
}

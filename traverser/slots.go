package traverser

import (
	"cmp"
	"math"
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// hosts reports whether slots of w are cut from what is below the real cell c.
func (s *search) hosts(c layout.ID, w *want, tier int) bool {
	host := s.layout.Shape(c)
	if s.variant.plan.full() {
		return host.Height <= tier && !(w.shapes[0].inNode && s.cells[c].Flags&layout.AboveNodes != 0)
	}
	return c != layout.Top && slices.ContainsFunc(w.shapes, func(sh *shape) bool { return sh.hostedBy(host) })
}

// tiers returns the heights of host to try for w below scope: the smallest subtrees come first.
// Without Full there is one tier, as hosts are known by their children.
func (s *search) tiers(scope layout.ID, w *want) (lowest, highest int) {
	lowest = math.MaxInt
	for _, sh := range w.shapes {
		lowest, highest = min(lowest, sh.lowest), max(highest, sh.highest)
	}
	return lowest, min(highest, s.layout.Shape(scope).Height)
}

// gatherSlots returns a frame, which the caller pops, with slots of w worth up to goal.
func (s *search) gatherSlots(scope layout.ID, w *want, tier int, goal int64, take bool) *frame {
	f := s.push(w.only().wants, w.deep, take)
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
func (s *search) simpleSlots(scope layout.ID, w *want, take bool) bool {
	lowest, highest := s.tiers(scope, w)
	if lowest > highest {
		return false
	}
	if take {
		before := s.checkpoint()
		if s.fill(scope, w, w.min, w.top) >= w.min {
			return true
		}
		s.rollback(before)
		// The lower tiers can waste whole pools, which the highest alone does not.
		return s.variant.literal && lowest < highest && s.fillTier(scope, w, highest, w.min, w.top) >= w.min
	}
	defer s.pop()
	goal := w.min
	if s.variant.literal {
		goal = w.top
	}
	return s.gatherSlots(scope, w, highest, goal, false).buckets[0].total >= w.min
}

// fill takes slots of w worth up to most, and returns their weight. Below least, it may stop early.
func (s *search) fill(scope layout.ID, w *want, least, most int64) (got int64) {
	lowest, highest := s.tiers(scope, w)
	for tier := lowest; tier <= highest && got < most; tier++ {
		var short int64
		if tier == highest {
			short = least - got
		}
		if w.simple() || len(w.shapes) > 1 {
			got += s.fillTier(scope, w, tier, short, most-got)
		} else {
			got += s.fillOneByOne(scope, w, tier, most-got)
		}
	}
	return got
}

func (s *search) fillTier(scope layout.ID, w *want, tier int, least, most int64) (got int64) {
	f := s.gatherSlots(scope, w, tier, most, true)
	defer s.pop()
	b := &f.buckets[0]
	need := min(b.total, most)
	if w.simple() && w.min != w.top && least > 0 {
		need, _ = w.count.Fit(need)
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
		if c.amount > 0 && !s.takeOffer(w.shapes[c.shape], c) {
			return 0
		}
	}
	return got
}

func (s *search) takeOffer(sh *shape, offer candidate) bool {
	return s.takeSlot(sh, func() bool {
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
	if len(b.want.shapes) > 1 {
		return s.offerMix(f, link)
	}
	parts := b.want.shapes[0].parts
	wanted := b.goal
	if f.mode == counting {
		wanted -= b.credit
	} else if f.mode == seekBest && (s.t.traits.WorstFirstSlots || s.variant.literal || s.t.traits.EverySlot && s.variant.plan.rules == simpleRules) {
		wanted = unlimited // a later slot may be a better one
	}
	inner := s.push(parts.wants, parts.deep, f.mode != counting)
	defer s.pop()
	for i, part := range parts.wants {
		pb := &inner.buckets[i]
		// Rounding up to whole pools wastes less than the largest in each slot.
		waste := part.info.Largest() - 1
		s.aimAt(pb, times(plus(part.top, waste), wanted))
		if pb.goal = times(part.top, wanted); !part.split {
			pb.per = part.top
		}
	}
	s.walk(inner, s.cells[link].Real)
	for i, part := range parts.wants {
		// From here on, per is the amount in each slot.
		pb := &inner.buckets[i]
		var ok bool
		if pb.per, ok = part.count.Fit(pb.total); !ok {
			return barren
		}
	}
	if f.mode != counting {
		return s.cutSlots(f, inner, link, wanted)
	}
	for i, part := range parts.wants {
		pb := &inner.buckets[i]
		if !part.split {
			pb.per = divideUp(pb.per, pb.size) * pb.size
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
			s.rank(inner, i, min(times(pb.per, wanted), pb.total), false)
		}
		pb.kept = 0 // from here on, how many are used up
	}
	best = barren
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
		if pb.want.split {
			member.amount = min(member.amount, need)
		}
		if next.amount -= member.amount; next.amount == 0 {
			pb.kept++
		}
		if next.excess != 0 {
			*excess = excess.Plus(inner.excessOf(next), 1)
		}
		s.members, slot.score, need = append(s.members, member), plus(slot.score, next.score), need-member.amount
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
func (s *search) fillOneByOne(c layout.ID, w *want, tier int, most int64) (got int64) {
	sh := w.shapes[0]
	var below func(c layout.ID, deep bool)
	below = func(c layout.ID, deep bool) {
		if s.hosts(c, w, tier) {
			one := func() bool { return s.takeSlot(sh, func() bool { return s.satisfy(c, sh.parts, true) }) }
			for got < most && s.tentatively(true, one) {
				got++
			}
			return
		}
		if !deep {
			return
		}
		ids := len(s.ids)
		kids := s.byPolicy(c, sh.parts.wants[0])
		for link := kids.next(); link != layout.Top && got < most; link = kids.next() {
			s.visited++
			if k := s.cells[link].Real; !s.cells[k].Leaf() && s.hasRoom(k, sh.parts.needs) && s.open(k) && s.claim(link) {
				below(k, w.deep)
			}
		}
		s.ids = s.ids[:ids]
	}
	below(c, true)
	return got
}

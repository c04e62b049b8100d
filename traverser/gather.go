package traverser

import (
	"math"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
	"github.com/slotwise/slotwise/traverser/internal/plan"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// mode is how much of a scope a walk must see.
type mode uint8

const (
	counting  mode = iota // only whether there is enough, in any order
	earlyStop             // the least used children first, until each vertex has given enough
	seekBest              // everything that could beat what has been found
)

// noOffer is the best score of a subtree that offers nothing.
const noOffer = math.MinInt64

// frame is one walk below one scope. It fills a bucket for each want: either for some resources,
// or for one slot.
type frame struct {
	buckets []bucket
	excess  []solve.Cost
	mode    mode
	deep    bool
	tier    int     // under Full, the greatest height of a host
	memory  *memory // of earlier walks for the same want, if it can be used
	inVain  bool    // something above nodes has turned out to offer nothing
	bounds  bounds  // on scores, if the policy gives any
}

// push returns a frame with an empty bucket for each want. Frames are popped in reverse order.
func (s *search) push(wants []*plan.Want, deep, take bool) *frame {
	if s.depth == len(s.frames) {
		s.frames = append(s.frames, &frame{})
	}
	f := s.frames[s.depth]
	s.depth++
	f.deep, f.tier, f.excess, f.memory, f.inVain, f.bounds = deep, 0, f.excess[:0], nil, false, bounds{}
	switch {
	case !take && !s.variant.OrderMatters:
		f.mode = counting
	case s.t.traits.EarlyStop && s.t.chooser == nil:
		f.mode = earlyStop
	default:
		f.mode = seekBest
	}
	for cap(f.buckets) < len(wants) {
		f.buckets = append(f.buckets[:cap(f.buckets)], bucket{})
	}
	f.buckets = f.buckets[:len(wants)]
	for i, w := range wants {
		f.buckets[i] = bucket{want: w, candidates: f.buckets[i].candidates[:0]}
	}
	return f
}

func (s *search) pop() { s.depth-- }

// aimAt sets how much a bucket needs.
func (s *search) aimAt(b *bucket, goal int64) {
	b.goal, b.keep = goal, goal
	if s.t.chooser != nil || s.variant.OrderMatters {
		b.keep = math.MaxInt64
	}
}

// resources is satisfy for the wants of l that are not slots.
func (s *search) resources(scope layout.ID, l *plan.List, take bool) bool {
	f := s.push(l.Resources, l.Deep, take)
	defer s.pop()
	for i, w := range l.Resources {
		if f.mode == counting {
			s.aimAt(&f.buckets[i], w.Min)
		} else {
			s.aimAt(&f.buckets[i], w.Max)
		}
	}
	s.walk(f, scope)
	for i, w := range l.Resources {
		if f.buckets[i].total < w.Min {
			return false
		}
	}
	for i, w := range l.Resources {
		if !take {
			break
		}
		need, _ := w.Count.Fit(f.buckets[i].total)
		s.noteCount(w, need)
		s.rank(f, i, need, scope == layout.Top)
		for c := 0; need > 0; c++ {
			next := &f.buckets[i].candidates[c]
			amount := next.amount
			if w.Split {
				amount = min(amount, need)
			}
			need -= amount
			if !s.takeVertex(member{want: w, amount: amount, link: next.link, bit: next.bit}) {
				return false
			}
		}
	}
	return true
}

// walk fills the frame's buckets from below scope.
func (s *search) walk(f *frame, scope layout.ID) {
	wide := scope == layout.Top || s.cells[scope].Flags&layout.AboveNodes != 0
	if !wide || s.variant.OrderMatters || f.mode == earlyStop && len(f.buckets) > 1 && !slices.ContainsFunc(f.buckets, avoidsAny) {
		s.gather(f, scope, nil)
		return
	}
	// Where the order of the walk is free, each want can skip what it has no use for.
	all := f.buckets
	for i := range all {
		f.buckets = all[i : i+1]
		if s.shortlist > 0 {
			all[i].keep = sat.Mul(all[i].goal, s.shortlist)
		}
		f.memory, f.bounds = s.memoryOf(all[i].want, f.tier), s.boundsOf(f, all[i].want)
		s.gather(f, scope, all)
	}
	f.buckets = all
}

func avoidsAny(b bucket) bool { return b.want.Avoids != nil }

// gather visits the children of the real cell c, and returns a score that nothing on offer
// below c beats. It does not pass through vertices that answer one of the others.
func (s *search) gather(f *frame, c layout.ID, others []bucket) (best int64) {
	credits, ids := len(s.credits), len(s.ids)
	for i := range f.buckets {
		var before int64
		if f.mode == earlyStop {
			before = f.buckets[i].credit
		}
		s.credits = append(s.credits, sat.Add(before, f.buckets[i].goal))
	}
	best = noOffer
	first := &f.buckets[0]
	kids := s.children(f, c)
	for link := kids.next(); link != layout.Top; link = kids.next() {
		if f.bounds.first != nil {
			bound := f.bounds.of(link)
			if bound == noOffer || first.beaten(bound, s.keyAt(link)) {
				best = max(best, bound)
				if f.bounds.sorted {
					break
				}
				continue
			}
		}
		if score := s.visit(f, link, credits, others); score != noOffer {
			best = max(best, score)
			s.fruitful++
		}
		if f.mode != seekBest && s.satisfied(f, credits) {
			break
		}
	}
	s.credits, s.ids = s.credits[:credits], s.ids[:ids]
	return best
}

// satisfied reports whether each bucket has reached its entry in s.credits.
func (s *search) satisfied(f *frame, credits int) bool {
	for i := range f.buckets {
		if f.buckets[i].credit < s.credits[credits+i] {
			return false
		}
	}
	return true
}

// keyAt returns the least key that anything found at or below link can have.
func (s *search) keyAt(link layout.ID) int64 { return int64(s.cells[link].Order) << 32 }

// nextKey returns the key of the index-th candidate found at link.
func (s *search) nextKey(f *frame, link layout.ID, index int) int64 {
	if f.mode == earlyStop || s.variant.OrderMatters {
		s.found++
		return s.found
	}
	return s.keyAt(link) | int64(index)
}

// bucketFor returns the index of the bucket that vertices of a type answer, or -1.
func bucketFor(buckets []bucket, typ graph.Type) int {
	for i := range buckets {
		if w := buckets[i].want; w.Type == typ && !w.IsSlot() {
			return i
		}
	}
	return -1
}

func (s *search) visit(f *frame, link layout.ID, credits int, others []bucket) int64 {
	s.visited++
	cell := &s.cells[link]
	var b *bucket
	if i := bucketFor(f.buckets, cell.Type); i >= 0 {
		b = &f.buckets[i]
		if f.mode != seekBest && b.credit >= s.credits[credits+i] {
			return noOffer
		}
		if b.want.Outside && cell.Flags&layout.InNode != 0 {
			return noOffer
		}
		if cell.Flags&layout.Node == 0 && s.cells[cell.Real].Leaf() {
			return s.offerLeaves(f, b, link, s.credits[credits+i])
		}
	} else if s.cells[cell.Real].Leaf() || len(others) > 1 && bucketFor(others, cell.Type) >= 0 {
		return noOffer
	}
	if f.memory == nil || cell.Flags&(layout.Node|layout.AboveNodes) == 0 || s.marks[link].inside != 0 || s.marks[link].taken != 0 {
		return s.enter(f, b, link, others)
	}
	if best, known := s.recall(f, link); known {
		return best
	}
	soonest := s.soonest
	s.soonest = ledger.Never
	best := s.enter(f, b, link, others)
	s.remember(f, link, best)
	s.soonest = min(s.soonest, soonest)
	return best
}

// enter lets an inner vertex or a node answer b, or host slots, or else passes through it.
func (s *search) enter(f *frame, b *bucket, link layout.ID, others []bucket) int64 {
	c := s.cells[link].Real
	if b != nil {
		return s.offerVertex(f, b, link)
	}
	if avoids := f.buckets[0].want.Avoids; avoids != nil && avoids[s.cells[c].Shape] {
		return noOffer
	}
	if !s.mayOffer(f, c) || !s.open(c) {
		return noOffer
	}
	if first := &f.buckets[0]; first.want.IsSlot() && s.hosts(c, first.want, f.tier) {
		if !s.reach(link) {
			return noOffer
		}
		return s.offerSlots(f, link)
	}
	if !f.deep || !s.reach(link) {
		return noOffer
	}
	return s.gather(f, c, others)
}

// mayOffer is a quick test that something for the frame may be free below the real cell c.
func (s *search) mayOffer(f *frame, c layout.ID) bool {
	for i := range f.buckets {
		w := f.buckets[i].want
		if w.IsSlot() && s.hasRoomForSlot(c, w) || !w.IsSlot() && w.Type != plan.NoType && s.hasRoom(c, w.Reach) {
			return true
		}
	}
	return false
}

func (s *search) hasRoomForSlot(c layout.ID, w *plan.Want) bool {
	for _, pattern := range w.Patterns {
		if s.hasRoom(c, pattern.Parts.Needs) {
			return true
		}
	}
	return false
}

func (s *search) offerVertex(f *frame, b *bucket, link layout.ID) int64 {
	w, cell := b.want, &s.cells[link]
	c := cell.Real
	if w.With != nil && !s.hasRoom(c, w.With.Needs) || !s.open(c) || !s.available(c, w) || !s.reach(link) {
		return noOffer
	}
	var score int64
	if f.mode != counting {
		score = s.score(link, 0)
		if b.beaten(score, s.keyAt(link)) {
			return score
		}
	}
	if !s.fits(c, w) {
		return noOffer
	}
	if f.mode == counting {
		b.count(1, cell.Size)
		return score
	}
	offer := candidate{score: score, key: s.nextKey(f, link, 0), amount: cell.Size, link: link}
	if w.Costed {
		offer.excess = f.noteExcess(s.excessAt(c, w))
	}
	if offer.excess == 0 {
		offer.excess = f.noteExcess(s.reluctanceAt(link, w))
	}
	b.add(offer)
	if f.mode == seekBest {
		f.trim(b)
	}
	return score
}

// offerLeaves offers a run's free vertices to b, up to the credit at which b is satisfied.
func (s *search) offerLeaves(f *frame, b *bucket, link layout.ID, satisfied int64) (best int64) {
	cell := &s.cells[link]
	if b.want.With != nil || !s.reach(link) {
		return noOffer
	}
	free, partly := s.freeLeaves(cell.Real, b.want)
	best = noOffer
	if f.mode == counting && free != 0 {
		b.count(bits.OnesCount64(free), cell.Size)
		best, free = 0, 0
	}
	var unwanted marksAgainst
	if f.mode != counting {
		unwanted = s.unwanted(link)
	}
	var unwantedOffered [len(reluctance)]int64 // by how many marks they have
	for left := free | partly; left != 0 && (f.mode == seekBest || b.credit < satisfied); {
		bit := uint8(bits.TrailingZeros64(left))
		if f.mode == earlyStop {
			bit = uint8(bits.Len64(left) - 1)
		}
		left &^= 1 << bit
		offer := candidate{amount: cell.Size, link: link, bit: bit}
		if partly>>bit&1 != 0 {
			offer.amount = s.leftOf(cell.Real, 1<<bit)
			if offer.amount <= 0 {
				continue
			}
		}
		if f.mode == counting {
			b.count(1, offer.amount)
			best = 0
			continue
		}
		offer.score, offer.key = s.score(link, bit), s.nextKey(f, link, int(bit))
		if cost := unwanted.cost(bit); cost != nil {
			offer.excess = f.noteExcess(cost)
			// These earn no credit, so an early stop would otherwise go through them all.
			marks, alike := unwanted.like(bit)
			unwantedOffered[marks] += offer.amount
			if f.mode == earlyStop && cell.Size == 1 && unwantedOffered[marks] >= b.goal {
				left &^= alike
			}
		}
		best = max(best, offer.score)
		if !b.beaten(offer.score, offer.key) {
			b.add(offer)
		}
	}
	if f.mode == seekBest {
		f.trim(b)
	}
	return best
}

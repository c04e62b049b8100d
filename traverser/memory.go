package traverser

import (
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// memory is what earlier walks for one want found at each node and above. An entry stands until
// something changes below its cell, so a search pays for what changed, not for the machine.
type memory struct {
	now, later pages
}

type pages []*[pageSize]finding

const pageSize = 128

// finding is about now: a score that nothing on offer beats, as of a ledger stamp. Or it is about
// later: the time before which nothing is on offer, during the match with a serial number.
type finding struct {
	asOf  uint64 // one more than the stamp or serial
	value int64
}

func (p pages) get(c layout.ID) finding {
	if int(c/pageSize) >= len(p) || p[c/pageSize] == nil {
		return finding{}
	}
	return p[c/pageSize][c%pageSize]
}

func (s *search) put(p *pages, c layout.ID, f finding) {
	if *p == nil {
		*p = make(pages, s.layout.Upper/pageSize+1)
		s.t.cache.bytes += 8 * len(*p)
	}
	page := &(*p)[c/pageSize]
	if *page == nil {
		*page = new([pageSize]finding)
		s.t.cache.bytes += 16 * pageSize
	}
	(*page)[c%pageSize] = f
}

func (s *search) memoryOf(w *plan.Want, tier int) *memory {
	if s.ledger != s.t.ledger || s.fence.up {
		return nil
	}
	known := s.learntOf(w)
	for len(known.memos) <= tier {
		known.memos = append(known.memos, &memory{})
	}
	return known.memos[tier]
}

// recall reports whether an earlier walk shows that c has nothing that the frame needs.
func (s *search) recall(f *frame, c layout.ID) (best int64, known bool) {
	if !s.atNow {
		if found := f.memory.later.get(c); found.asOf == s.serial+1 && found.value > s.window.Start {
			s.soonest = min(s.soonest, found.value)
			return noOffer, true
		}
		return 0, false
	}
	found := f.memory.now.get(c)
	// Peaks cost something to renew, so they wait until a walk of one rack has been in vain.
	if found.asOf == 0 && f.inVain && s.cells[c].Flags&layout.AboveNodes != 0 && !s.ledger.Pristine(c) && !s.peaksSuffice(c, f.buckets[0].want) {
		s.remember(f, c, noOffer)
		return noOffer, true
	}
	if found.asOf != s.ledger.Stamp(c)+1 {
		return 0, false
	}
	return found.value, found.value == noOffer || f.buckets[0].beaten(found.value, s.keyAt(c))
}

func (s *search) remember(f *frame, c layout.ID, best int64) {
	f.inVain = f.inVain || best == noOffer && s.cells[c].Flags&layout.AboveNodes != 0
	switch {
	case s.gaveUp:
	case !s.atNow:
		if best == noOffer && !s.variant.NonMonotone {
			s.put(&f.memory.later, c, finding{s.serial + 1, s.soonest})
		}
	case !s.ledger.Steady(c):
		// What is free depends on the job's duration.
	case best == noOffer || f.mode == seekBest && s.t.traits.Reads != policy.ReadsAnything:
		s.put(&f.memory.now, c, finding{s.ledger.Stamp(c) + 1, best})
	}
}

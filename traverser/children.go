package traverser

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// children steps through the children of one cell in some order. Exactly one source is set.
type children struct {
	s        *search
	from, to layout.ID   // in cell order
	list     []layout.ID // in the order listed

	// By weight: few are scanned, and many are indexed by level.
	base   layout.ID
	few    uint64
	levels []level
	word   int
	bits   uint64
}

// children returns the order in which a frame's walk tries the children of the real cell c.
// It may append to s.ids.
func (s *search) children(f *frame, c layout.ID) children {
	cell := &s.cells[c]
	switch {
	case f.mode == earlyStop:
		return s.byWeight(c)
	case f.bounds.first != nil:
		return children{list: s.ranked(f.bounds.first, c)}
	case s.variant.OrderMatters:
		from := len(s.ids)
		s.ids = s.layout.InEdgeOrder(s.ids, c)
		return children{list: s.ids[from:]}
	}
	return children{s: s, from: cell.Kids, to: cell.End}
}

// byPolicy returns the children of c with those first that the policy would prefer for w.
// It may append to s.ids.
func (s *search) byPolicy(c layout.ID, w *plan.Want) children {
	if s.t.traits.EarlyStop {
		return s.byWeight(c)
	}
	for w.IsSlot() {
		w = w.Patterns[0].Parts.Wants[0]
	}
	cell := &s.cells[c]
	if wide := c == layout.Top || cell.Flags&layout.AboveNodes != 0; wide {
		if r := s.rankingOf(w.Type); r != nil {
			return children{list: s.ranked(r, c)}
		}
	}
	type scored struct {
		score int64
		link  layout.ID
	}
	from := len(s.ids)
	s.ids = s.layout.InEdgeOrder(s.ids, c)
	list := s.ids[from:]
	all := make([]scored, 0, 8)
	for _, link := range list {
		all = append(all, scored{s.score(link, 0), link})
	}
	slices.SortStableFunc(all, func(a, b scored) int { return cmp.Compare(b.score, a.score) })
	for i := range all {
		list[i] = all[i].link
	}
	return children{list: list}
}

func (s *search) byWeight(c layout.ID) children {
	cell := &s.cells[c]
	if n := cell.End - cell.Kids; n <= fewChildren {
		return children{s: s, base: cell.Kids, few: 1<<n - 1}
	}
	levels := s.t.order.levelsOf(c)
	return children{s: s, base: cell.Kids &^ 63, levels: levels, word: len(levels[0].bits)}
}

// next returns Top when there are no more.
func (k *children) next() layout.ID {
	switch {
	case len(k.list) > 0:
		link := k.list[0]
		k.list = k.list[1:]
		return link
	case k.few != 0:
		best, weights := bits.Len64(k.few)-1, k.s.t.order.weights
		for left := k.few &^ (1 << best); left != 0 && weights != nil; {
			i := bits.Len64(left) - 1
			left &^= 1 << i
			if weights[k.base+layout.ID(i)].value() > weights[k.base+layout.ID(best)].value() {
				best = i
			}
		}
		k.few &^= 1 << best
		return k.base + layout.ID(best)
	case k.levels != nil:
		return k.nextByLevel()
	}
	for k.from < k.to {
		open := ^k.s.closed(int(k.from/64)) >> (k.from % 64)
		if open == 0 {
			k.from = k.from&^63 + 64
			continue
		}
		link := k.from + layout.ID(bits.TrailingZeros64(open))
		k.from = link + 1
		if link < k.to {
			return link
		}
	}
	return layout.Top
}

func (k *children) nextByLevel() layout.ID {
	for k.bits == 0 {
		if k.word == 0 {
			k.levels = k.levels[1:]
			if len(k.levels) == 0 {
				k.levels = nil
				return layout.Top
			}
			k.word = len(k.levels[0].bits)
		}
		k.word--
		k.bits = k.levels[0].bits[k.word]
		if k.bits != 0 {
			k.bits &^= k.s.closed(int(k.base/64) + k.word)
		}
	}
	i := bits.Len64(k.bits) - 1
	k.bits &^= 1 << i
	return k.base + layout.ID(k.word*64+i)
}

// closed returns a bit for each of 64 cells that is known to be of no use, to skip them at once.
func (s *search) closed(word int) (set uint64) {
	if s.atNow {
		set = s.ledger.Held()[word]
	}
	if excluded := s.variant.plan.excluded; excluded != nil {
		set |= excluded[word]
	}
	if s.fence.up {
		set |= s.fence.bits[word]
	}
	return set
}

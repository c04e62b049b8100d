package traverser

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// emitter turns picks, which come in any order, into the entries of an allocation.
type emitter struct {
	items   []emitted
	entries []allocated
	labels  []string
	whole   []bool // by type, if any
	// sound leaves what is down out of all that is taken whole, and trimmed says that there was some.
	sound, trimmed bool
	done           map[layout.ID]bool // the joined cells that have been written
}

// emitted is a pick, or a cell on the way to one.
type emitted struct {
	position uint64 // its parent, then its place in edge order
	link     layout.ID
	pick     int32 // -1 on the way
}

// allocation returns the selection as an allocation, or nil if it holds nothing.
func (s *search) allocation() *Allocation {
	v := s.variant
	a := s.emit(v.plan.Whole)
	if a == nil {
		return nil
	}
	a.start, a.end, a.unproved, a.rootAmount = s.window.Start, s.window.End, s.unproved || s.gaveUp, 1
	for _, p := range s.picks {
		if p.link == layout.Root {
			a.rootAmount, _ = p.want.Count.Fit(s.cells[layout.Root].Size)
			a.rootAmount = max(a.rootAmount, 1)
		}
	}
	a.fields = v.plan.Fields
	if len(s.slots) > 0 {
		s.recordSlots(a)
	}
	a.counts = slices.Clone(s.counts)
	for at, value := range v.choice.Fixed {
		if s.uses(at) {
			a.counts = append(a.counts, plan.ChosenCount{At: at, Value: value})
		}
	}
	return a
}

func (s *search) recordSlots(a *Allocation) {
	a.slots, a.answer = make([]slotRecord, 0, len(s.slots)), make([]answer, len(s.picks))
	for i, p := range s.picks {
		cell := &s.cells[p.link]
		a.answer[i] = answer{p.mask, p.part, cell.First, p.whole || s.variant.plan.Whole[cell.Type]}
	}
	for _, slot := range s.slots {
		if pattern := slot.pattern; !pattern.Bundle {
			a.slots = append(a.slots, slotRecord{pattern.Label, int32(pattern.At), int32(pattern.Alternative), slot.from, slot.to})
		}
	}
}

// emit returns an allocation of the picks, with all that is below those of whole types, or nil.
func (s *search) emit(whole []bool) *Allocation {
	e := &s.emitter
	*e = emitter{items: e.items[:0], entries: e.entries[:0], whole: whole, sound: whole != nil && s.variant.plan.Full()}
	add := func(link layout.ID, pick int) {
		cell := &s.cells[link]
		e.items = append(e.items, emitted{uint64(cell.Parent)<<32 | uint64(cell.Order), link, int32(pick)})
	}
	for i, p := range s.picks {
		add(p.link, i)
		s.marks[s.cells[p.link].Real].listed = true
		for c := s.cells[p.link].Parent; c != layout.Top && !s.marks[c].listed; c = s.cells[s.linkTo(c)].Parent {
			s.marks[c].listed = true
			add(s.linkTo(c), -1)
		}
	}
	slices.SortFunc(e.items, func(a, b emitted) int {
		if a.position != b.position {
			return cmp.Compare(a.position, b.position)
		}
		return int(a.pick - b.pick)
	})
	for i, it := range slices.Backward(e.items) {
		s.marks[it.position>>32].first = int32(i + 1)
	}
	held := s.emitChildren(layout.Top, 1, false)
	for _, it := range e.items {
		s.marks[it.position>>32].first, s.marks[s.cells[it.link].Real].listed = 0, false
	}
	if !held {
		return nil
	}
	return &Allocation{layout: s.layout, rules: s.t.options.Rules, version: s.t.version, entries: slices.Clone(e.entries), labels: e.labels, trimmed: e.trimmed}
}

// itemsBelow returns the items that are children of the real cell c.
func (s *search) itemsBelow(c layout.ID) []emitted {
	if s.marks[c].first == 0 {
		return nil
	}
	items := s.emitter.items[s.marks[c].first-1:]
	n := 1
	for n < len(items) && items[n].position>>32 == uint64(c) {
		n++
	}
	return items[:n]
}

// emitChildren writes the picked children of c, or with whole, all. It reports whether any is held.
func (s *search) emitChildren(c layout.ID, depth int16, whole bool) (held bool) {
	items := s.itemsBelow(c)
	emit := func(link layout.ID) {
		n := 0
		for n < len(items) && items[n].link == link {
			n++
		}
		held, items = s.emitCell(link, items[:n], depth, whole) || held, items[n:]
	}
	if whole {
		for _, link := range s.layout.InEdgeOrder(nil, c) {
			emit(link)
		}
	}
	for len(items) > 0 {
		emit(items[0].link)
	}
	return held
}

func (s *search) emitCell(link layout.ID, items []emitted, depth int16, whole bool) (held bool) {
	e, c := &s.emitter, s.cells[link].Real
	cell := &s.cells[c]
	if cell.Flags&layout.Joined != 0 {
		if e.done[c] {
			return true
		} else if e.done == nil {
			e.done = map[layout.ID]bool{}
		}
		defer func() { e.done[c] = held }()
	}
	if e.sound && whole && s.ledger.Down(c) == cell.Mask() {
		e.trimmed = true
		return false
	}
	if cell.Leaf() {
		return s.emitLeaves(link, items, depth, whole)
	}
	whole = whole || e.whole != nil && e.whole[cell.Type]
	entry := allocated{mask: 1, link: link, depth: depth, exclusive: whole}
	for _, it := range items {
		if it.pick >= 0 {
			entry.exclusive, entry.label = entry.exclusive || s.picks[it.pick].exclusive, s.labelOf(it)
			whole = whole || s.picks[it.pick].whole
		}
	}
	entry.whole = whole && cell.Flags&layout.AboveJoins == 0 && !s.labelledBelow(c) && (!e.sound || s.ledger.Sound(c))
	if !entry.whole {
		held = s.emitChildren(c, depth+1, whole)
	}
	// What was given is written as it stands, whether or not it holds anything.
	held = held || entry.exclusive
	if held || e.whole == nil {
		e.entries = append(e.entries, entry)
	}
	return held
}

func (s *search) labelledBelow(c layout.ID) bool {
	return slices.ContainsFunc(s.itemsBelow(c), func(it emitted) bool {
		return s.labelOf(it) != 0 || s.labelledBelow(it.link)
	})
}

func (s *search) labelOf(it emitted) int32 {
	if it.pick < 0 {
		return 0
	}
	w := s.picks[it.pick].want
	if w == nil || w.Label == "" {
		return 0
	}
	e := &s.emitter
	if !slices.Contains(e.labels, w.Label) {
		e.labels = append(e.labels, w.Label)
	}
	return int32(slices.Index(e.labels, w.Label) + 1)
}

func (s *search) emitLeaves(link layout.ID, items []emitted, depth int16, whole bool) (held bool) {
	e, cell := &s.emitter, &s.cells[link]
	all, alike := allocated{link: link, depth: depth, exclusive: true}, true
	if whole {
		all.mask = cell.Mask()
		if down := s.ledger.Down(cell.Real); e.sound && down != 0 {
			all.mask &^= down
			e.trimmed = true
		}
	}
	var shared uint64
	for _, it := range items {
		p := &s.picks[it.pick]
		if p.exclusive || e.whole != nil && e.whole[cell.Type] {
			all.mask |= p.mask
		} else if e.whole == nil {
			shared |= p.mask
		}
		alike = alike && (p.part == 0 || whole) && (p.want == nil || p.want.Label == "")
	}
	if alike && shared == 0 {
		if all.mask != 0 {
			e.entries = append(e.entries, all)
		}
		return all.mask != 0
	}
	for left := all.mask | shared; left != 0; left &= left - 1 {
		one := allocated{mask: 1 << bits.TrailingZeros64(left), link: link, depth: depth}
		one.exclusive = all.mask&one.mask != 0
		for _, it := range items {
			if p := &s.picks[it.pick]; p.mask&one.mask != 0 {
				one.label = cmp.Or(one.label, s.labelOf(it))
				if p.exclusive || e.whole != nil && e.whole[cell.Type] {
					one.part += cmp.Or(p.part, cell.Size)
				}
			}
		}
		if whole || one.part >= cell.Size {
			one.part = 0
		}
		e.entries = append(e.entries, one)
	}
	return all.mask != 0
}

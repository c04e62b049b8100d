package traverser

import (
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// selection is what a search has picked so far. Its lists double as the log for rolling back.
type selection struct {
	picks  []pick
	slots  []pickedSlot
	counts []plan.ChosenCount
	mixes  []chosenMix  // only while ranges are open
	excess []solve.Cost // by how much each mix is worse than the ideal one

	marks []mark         // by real cell
	parts map[pool]int64 // the amounts picked of pools
}

// pick is some vertices of one cell that answer a want.
type pick struct {
	want      *plan.Want // nil for a placement that was given
	mask      uint64
	part      int64 // if not 0, this much of the one vertex in mask
	link      layout.ID
	exclusive bool
	whole     bool // with all that is below it, whatever its type
}

// pickedSlot is one slot, whose vertices are picks[from:to].
type pickedSlot struct {
	pattern  *plan.Pattern
	from, to int32
}

// chosenMix is how many slots each of a set of alternatives got in one place.
type chosenMix struct {
	group int
	slots []plan.ChosenCount
}

// mark keeps one job from using a vertex twice.
type mark struct {
	taken  uint64 // the vertices that already answer a want
	split  uint64 // the pools of which a part is picked
	inside int32  // how many picks lie below
	first  int32  // for the emitter: where the cell's children start among its items, from 1
	held   bool   // the inner vertex is exclusive, so nothing else may enter it
	listed bool   // for the emitter
}

type pool struct {
	cell layout.ID
	bit  uint64
}

type checkpoint struct{ picks, slots, counts, mixes, excess int }

func (s *search) checkpoint() checkpoint {
	return checkpoint{len(s.picks), len(s.slots), len(s.counts), len(s.mixes), len(s.excess)}
}

func (s *search) rollback(to checkpoint) {
	for _, p := range s.picks[to.picks:] {
		s.mark(p, -1)
	}
	s.picks, s.slots, s.counts = s.picks[:to.picks], s.slots[:to.slots], s.counts[:to.counts]
	s.mixes, s.excess = s.mixes[:to.mixes], s.excess[:to.excess]
}

// tentatively runs a step that picks, and keeps the picks only if it succeeds and take is set.
func (s *search) tentatively(take bool, step func() bool) bool {
	before := s.checkpoint()
	ok := step()
	if !ok || !take {
		s.rollback(before)
	}
	return ok
}

func (s *search) add(p pick) {
	s.picks = append(s.picks, p)
	s.mark(p, 1)
}

func (s *search) mark(p pick, sign int32) {
	c := s.cells[p.link].Real
	m := &s.marks[c]
	switch {
	case p.part != 0:
		if s.parts == nil {
			s.parts = map[pool]int64{}
		}
		at := pool{c, p.mask}
		m.split |= p.mask
		s.parts[at] += int64(sign) * p.part
		if s.parts[at] == 0 {
			delete(s.parts, at)
			m.split &^= p.mask
		}
	case sign > 0:
		m.taken |= p.mask
	default:
		m.taken &^= p.mask
	}
	if !s.cells[c].Leaf() {
		m.held = sign > 0 && p.exclusive
	}
	for above := s.cells[p.link].Parent; above != layout.Top; above = s.cells[s.linkTo(above)].Parent {
		s.marks[above].inside += sign
	}
}

// takeVertex picks a member, and then what its want asks for below it.
func (s *search) takeVertex(c member) bool {
	w := c.want
	if c.chosen > 0 {
		s.noteCount(w, c.chosen)
	}
	cell, bit := &s.cells[c.link], uint64(1)<<c.bit
	p := pick{want: w, mask: bit, link: c.link, exclusive: w.Exclusive, whole: w.Whole}
	if c.amount < cell.Size {
		p.part = c.amount
	}
	if n := len(s.picks) - 1; cell.Count > 1 && p.part == 0 && n >= s.barrier() {
		if last := &s.picks[n]; last.link == c.link && last.want == w && last.part == 0 {
			last.mask |= bit
			s.marks[cell.Real].taken |= bit
			return true
		}
	}
	s.add(p)
	if w.With == nil || w.Plain && (w.Whole || w.Exclusive && s.variant.plan.Whole[cell.Type]) {
		return true // all that is below comes with it anyway
	}
	if s.prefer.set && cell.Flags&layout.Node != 0 && (w.Whole || w.Exclusive || s.variant.plan.Whole[cell.Type]) {
		// Nothing in this node can be spared for others, so any of it will do.
		s.prefer.set = false
		defer func() { s.prefer.set = true }()
	}
	return s.satisfy(cell.Real, w.With, true)
}

// barrier returns the first pick that may still grow: one in an earlier slot must not.
func (s *search) barrier() int {
	if len(s.slots) == 0 {
		return 0
	}
	last := s.slots[len(s.slots)-1]
	return int(max(last.from, last.to))
}

// takeSlot records the picks of fill as one slot.
func (s *search) takeSlot(pattern *plan.Pattern, fill func() bool) bool {
	index := len(s.slots)
	s.slots = append(s.slots, pickedSlot{pattern: pattern, from: int32(len(s.picks))})
	ok := fill()
	s.slots[index].to = int32(len(s.picks))
	return ok
}

// noteCount records the value that a range took.
func (s *search) noteCount(w *plan.Want, value int64) {
	if w.Min != w.Max {
		s.counts = append(s.counts, plan.ChosenCount{At: w.At, Value: value})
	}
}

// uses reports whether the entry with the given number has a part in the selection.
func (s *search) uses(at int) bool {
	return slices.ContainsFunc(s.picks, func(p pick) bool { return p.want.At == at }) ||
		slices.ContainsFunc(s.slots, func(slot pickedSlot) bool {
			return slot.pattern.Group == at || slices.ContainsFunc(slot.pattern.Nested, func(n plan.ChosenCount) bool { return n.At == at })
		})
}

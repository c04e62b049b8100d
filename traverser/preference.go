package traverser

import (
	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// preference ranks vertices by whether they are busy at two times. It comes before the policy.
type preference struct {
	set   bool
	busy  bool // it is the busy ones that are preferred
	times [2]int64
}

// marksAgainst has, for each of a preference's times, the vertices of a cell that go against it.
type marksAgainst [2]uint64

// reluctance is the excess cost of a vertex, by how many marks it has. A drained part counts for more than both.
var reluctance = [...]solve.Cost{nil, {1}, {2}, {3}}

func (m marksAgainst) cost(bit uint8) solve.Cost { return reluctance[m[0]>>bit&1+m[1]>>bit&1] }

// like returns how many marks a vertex that has some has, and the vertices with as many.
func (m marksAgainst) like(bit uint8) (marks int, alike uint64) {
	if both := m[0] & m[1]; both>>bit&1 != 0 {
		return 2, both
	}
	return 1, m[0] ^ m[1]
}

// reluctanceAt returns the excess cost of letting an inner vertex or a node answer w.
func (s *search) reluctanceAt(link layout.ID, w *plan.Want) solve.Cost {
	c, p := s.cells[link].Real, s.variant.plan
	if p.Full() && (w.Whole || p.Whole[w.Type]) && !s.ledger.Sound(c) {
		return reluctance[len(reluctance)-1]
	}
	return s.unwanted(link).cost(0)
}

func (s *search) unwanted(link layout.ID) (marks marksAgainst) {
	if !s.prefer.set || s.prefer.busy && s.atNow {
		return marks
	}
	for i, at := range s.prefer.times {
		marks[i] = s.busyAt(link, at)
		if s.prefer.busy {
			marks[i] = ^marks[i]
		}
	}
	return marks
}

// busyAt returns the vertices of a cell at, above or below which something is held at a time.
func (s *search) busyAt(link layout.ID, at int64) uint64 {
	c, l, moment := s.cells[link].Real, s.t.ledger, ledger.Window{Start: at, End: at + 1}
	if touched, _ := l.Touched(c, moment); touched {
		return 1
	}
	for above := s.cells[link].Parent; above != layout.Top; above = s.cells[above].Parent {
		if held, _ := l.Busy(above, moment); held != 0 {
			return s.cells[c].Mask()
		}
	}
	busy, _ := l.Busy(c, moment)
	return busy
}

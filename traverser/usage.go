package traverser

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
)

// Usage divides the total of one type by what it is doing now. An amount counts once, under the
// first that holds of allocated, down and reserved; the rest is free. What lies below a held or
// down vertex counts as that does.
type Usage struct {
	Type, Unit                       string
	Total, Allocated, Down, Reserved int64
	Draining                         int64 // the part of Allocated that is down too
}

// Usage returns the usage of each type at and below v, in alphabetical order. Its cost follows the
// part of the machine that has jobs.
func (t *Traverser) Usage(v graph.Vertex) []Usage {
	c, bit := t.layout.CellOf(v)
	if c == layout.Top {
		return nil
	}
	m := meter{t: t, usage: make([]Usage, len(t.layout.Types)), seen: map[layout.ID]bool{}}
	var above states
	for up := t.layout.Cells[c].Parent; up != layout.Top; up = t.layout.Cells[up].Parent {
		above = m.statesOf(up, above)
	}
	m.add(c, bit, above)
	for typ := range m.usage {
		m.usage[typ].Type = t.Graph().Types()[typ]
		if len(t.layout.Types[typ].Units) == 1 {
			m.usage[typ].Unit = t.layout.Types[typ].Units[0]
		}
	}
	usage := slices.DeleteFunc(m.usage, func(u Usage) bool { return u.Total == 0 })
	slices.SortFunc(usage, func(a, b Usage) int { return strings.Compare(a.Type, b.Type) })
	return usage
}

// states has a bit for each vertex of a cell that is wholly so.
type states struct{ allocated, down, reserved uint64 }

type meter struct {
	t     *Traverser
	usage []Usage // by type
	seen  map[layout.ID]bool
}

// statesOf returns the states of a cell whose parent has the given ones.
func (m *meter) statesOf(c layout.ID, above states) states {
	// Negation spreads the parent's one bit over all of the cell's.
	s := states{-(above.allocated & 1), -(above.down & 1) | m.t.ledger.DownNow(c), -(above.reserved & 1)}
	for booking, share := range m.t.ledger.Holds(c) {
		if share.Part == 0 && booking.Running {
			s.allocated |= share.Mask
		} else if share.Part == 0 && booking.Role != ledger.Outage { // which keeps nothing until it begins
			s.reserved |= share.Mask
		}
	}
	return s
}

func (m *meter) add(c layout.ID, mask uint64, above states) {
	l := m.t.layout
	cell := &l.Cells[c]
	if cell.Flags&layout.Joined != 0 {
		if m.seen[c] {
			return
		}
		m.seen[c] = true
	}
	s := m.statesOf(c, above)
	m.usage[cell.Type].count(mask, s, cell.Size)
	if cell.Size > 1 && m.t.ledger.Booked(c) {
		m.addParts(c, mask, s)
	}
	if m.t.ledger.Pristine(c) && cell.Flags&layout.AboveJoins == 0 && l.CountsAll() {
		for typ := range m.usage {
			if column := l.Types[typ].Column; column >= 0 {
				m.usage[typ].count(1, s, l.Shape(c).Below[column])
			}
		}
		return
	}
	for k := cell.Kids; k < cell.End; k++ {
		m.add(l.Cells[k].Real, l.Cells[k].Mask(), s)
	}
}

func (u *Usage) count(mask uint64, s states, size int64) {
	amount := func(set uint64) int64 { return size * int64(bits.OnesCount64(mask&set)) }
	u.Total, u.Allocated = u.Total+amount(mask), u.Allocated+amount(s.allocated)
	u.Down, u.Reserved = u.Down+amount(s.down&^s.allocated), u.Reserved+amount(s.reserved&^s.down&^s.allocated)
	u.Draining += amount(s.down & s.allocated)
}

// addParts corrects the count of a cell for the pools that are held in part.
func (m *meter) addParts(c layout.ID, mask uint64, s states) {
	cell := &m.t.layout.Cells[c]
	var now, later [64]int64
	for booking, share := range m.t.ledger.Holds(c) {
		if i := bits.TrailingZeros64(share.Mask); booking.Running {
			now[i] += share.Part
		} else {
			later[i] += share.Part
		}
	}
	u := &m.usage[cell.Type]
	for left := mask &^ s.allocated; left != 0; left &= left - 1 {
		i := bits.TrailingZeros64(left)
		u.Allocated += now[i]
		switch {
		case s.down>>i&1 != 0:
			u.Down -= now[i]
			u.Draining += now[i]
		case s.reserved>>i&1 != 0:
			u.Reserved -= now[i]
		default:
			u.Reserved += min(later[i], cell.Size-now[i])
		}
	}
}

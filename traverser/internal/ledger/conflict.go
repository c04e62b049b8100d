package ledger

import (
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// Conflict returns a vertex at or in which another booking holds what b needs, or None if b fits.
func (l *Ledger) Conflict(b *Booking) graph.Vertex {
	w := Window{max(b.Start, l.now), max(b.End, l.now+1)}
	for _, s := range b.Shares {
		if busy, _ := l.Busy(s.Cell, w); busy&s.Mask != 0 && (s.Part == 0 || l.Left(s.Cell, s.Mask, w) < s.Part) {
			return l.layout.Cells[s.Cell].First + graph.Vertex(bits.TrailingZeros64(busy&s.Mask))
		}
		if touched, _ := l.Touched(s.Cell, w); touched {
			return l.layout.Cells[s.Cell].First
		}
		// A vertex with several parents stays within reach while one of them is held.
		for c := s.Cell; c != layout.Root && l.layout.Cells[c].Flags&layout.Joined == 0; {
			c = l.layout.Cells[c].Parent
			if busy, _ := l.Busy(c, w); busy != 0 {
				return l.layout.Cells[c].First
			}
		}
	}
	return graph.None
}

// CanStart reports whether no running booking stands in the way of b, which waits in the ledger.
func (l *Ledger) CanStart(b *Booking) bool {
	for _, s := range b.Shares {
		c := &l.cells[s.Cell]
		if c.runningBelow > 0 {
			return false
		}
		if c.busy&s.Mask != 0 {
			parts, i := l.accounts[c.account].parts, bits.TrailingZeros64(s.Mask)
			if s.Part == 0 || i >= len(parts) || parts[i] == 0 || parts[i]+s.Part > l.layout.Cells[s.Cell].Size {
				return false
			}
		}
		for c := s.Cell; c != layout.Root && l.layout.Cells[c].Flags&layout.Joined == 0; {
			c = l.layout.Cells[c].Parent
			if l.cells[c].busy != 0 {
				return false
			}
		}
	}
	return true
}

// Blockers returns the ids of the bookings that hold what b needs, ascending.
func (l *Ledger) Blockers(b *Booking) []int64 {
	var ids []int64
	l.eachBlocker(b, func(h *hold, _ layout.ID) { ids = append(ids, h.id) })
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (l *Ledger) eachBlocker(b *Booking, visit func(*hold, layout.ID)) {
	w := Window{max(b.Start, l.now), max(b.End, l.now+1)}
	note := func(c layout.ID, mask uint64) {
		holds := l.accounts[l.cells[c].account].holds
		for i := range holds {
			if h := &holds[i]; h.mask&mask != 0 && h.Start < w.End && l.end(h) > w.Start && !l.gone.has(h.id) {
				visit(h, c)
			}
		}
	}
	for _, s := range b.Shares {
		if s.Part == 0 || l.Left(s.Cell, s.Mask, w) < s.Part {
			note(s.Cell, s.Mask)
		}
		l.eachBookedBelow(s.Cell, func(c layout.ID) { note(c, ^uint64(0)) })
		for c := s.Cell; c != layout.Root && l.layout.Cells[c].Flags&layout.Joined == 0; {
			c = l.layout.Cells[c].Parent
			note(c, 1)
		}
	}
}

// eachBookedBelow visits the cells strictly below c that have holds. It does not pass through joins.
func (l *Ledger) eachBookedBelow(c layout.ID, visit func(layout.ID)) {
	if s := &l.cells[c]; s.runningBelow|s.waitingBelow == 0 {
		return
	}
	for link := l.layout.Cells[c].Kids; link < l.layout.Cells[c].End; link++ {
		if k := l.layout.Cells[link].Real; l.cells[k].account != 0 {
			visit(k)
		}
		l.eachBookedBelow(link, visit)
	}
}

// AnyDown reports whether anything is down, or has an outage to come.
func (l *Ledger) AnyDown() bool { return !l.Sound(layout.Top) || l.outages > 0 }

// DownNow returns the cell's vertices that are themselves down, or in an outage.
func (l *Ledger) DownNow(c layout.ID) uint64 {
	down := l.cells[c].down
	if l.outages > 0 {
		for b, share := range l.Holds(c) {
			if b.Role == Outage && b.Start <= l.now {
				down |= share.Mask
			}
		}
	}
	return down
}

// DownIn returns a vertex that b holds, or holds something in, and that is down or has an outage in b's time; or None.
func (l *Ledger) DownIn(b *Booking) graph.Vertex {
	closed := graph.None
	if l.outages > 0 {
		l.eachBlocker(b, func(h *hold, c layout.ID) {
			if h.owner.Role == Outage {
				closed = l.layout.Cells[c].First + graph.Vertex(bits.TrailingZeros64(h.mask))
			}
		})
	}
	if closed != graph.None || l.Sound(layout.Top) {
		return closed
	}
	for _, s := range b.Shares {
		if down := l.cells[s.Cell].down & s.Mask; down != 0 {
			return l.layout.Cells[s.Cell].First + graph.Vertex(bits.TrailingZeros64(down))
		}
		if s.Whole && !l.Sound(s.Cell) {
			return l.downBelow(s.Cell)
		}
		for c := s.Cell; c != layout.Root && l.layout.Cells[c].Flags&layout.Joined == 0; {
			c = l.layout.Cells[c].Parent
			if l.cells[c].down != 0 {
				return l.layout.Cells[c].First
			}
		}
	}
	return graph.None
}

// downBelow needs a cell that is not sound, and is above no joins.
func (l *Ledger) downBelow(c layout.ID) graph.Vertex {
	for k := l.layout.Cells[c].Kids; ; k++ {
		if down := l.cells[k].down; down != 0 {
			return l.layout.Cells[k].First + graph.Vertex(bits.TrailingZeros64(down))
		}
		if !l.Sound(k) {
			return l.downBelow(k)
		}
	}
}

package ledger

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// Down returns the cell's vertices that are themselves down.
func (l *Ledger) Down(c layout.ID) uint64 { return l.cells[c].down }

// Sound reports whether everything strictly below c is up.
func (l *Ledger) Sound(c layout.ID) bool { return l.cells[c].downBelow == 0 }

// Load returns how many holds of running bookings there are at and below c.
func (l *Ledger) Load(c layout.ID) int {
	return int(l.cells[c].runningBelow) + bits.OnesCount64(l.cells[c].busy)
}

// Stamp differs from every earlier value once something has changed at or below c.
func (l *Ledger) Stamp(c layout.ID) uint64 { return l.cells[c].stamp }

// Pristine reports whether everything strictly below c is up and has no hold at any time.
func (l *Ledger) Pristine(c layout.ID) bool {
	s := &l.cells[c]
	return s.runningBelow|s.waitingBelow|s.downBelow == 0
}

// Steady reports whether nothing waits to start at or below c. If so, what is free there now
// is free for any length of time.
func (l *Ledger) Steady(c layout.ID) bool { return l.cells[c].waiting|l.cells[c].waitingBelow == 0 }

// Booked reports whether anything at or below c has a hold at any time.
func (l *Ledger) Booked(c layout.ID) bool {
	s := &l.cells[c]
	return s.account|s.runningBelow|s.waitingBelow != 0
}

// Used returns, by column, what running bookings hold strictly below c, which must have children.
// A Whole share counts only above its cell.
func (l *Ledger) Used(c layout.ID) []int64 {
	at := int(l.layout.Cells[c].Row) * l.layout.Columns
	return l.used[at : at+l.layout.Columns]
}

// Held returns a bit for each cell. Where it is set, nothing of the cell is left now.
func (l *Ledger) Held() []uint64 { return l.held }

// Holds yields each booking that holds some of c itself, at any time, and its share.
func (l *Ledger) Holds(c layout.ID) iter.Seq2[*Booking, Share] {
	return func(yield func(*Booking, Share) bool) {
		holds := l.accounts[l.cells[c].account].holds
		for i := range holds {
			if h := &holds[i]; !yield(h.owner, Share{h.mask, h.part, c, h.whole}) {
				return
			}
		}
	}
}

// end is when h is expected to be over. One that is overdue may go at any moment, but not now.
func (l *Ledger) end(h *hold) int64 { return max(h.End, l.now+1) }

// summaryTells reports whether what runs now is sure to be in the way of w.
func (l *Ledger) summaryTells(w Window) bool { return w.Start <= l.now && !l.gone.running }

// Busy returns the vertices of c that are held, even in part, at some moment of w.
// If there are any, none of them is free for a window of that length that starts before until.
func (l *Ledger) Busy(c layout.ID, w Window) (mask uint64, until int64) {
	s := &l.cells[c]
	if s.account == 0 {
		return 0, Never
	}
	if l.summaryTells(w) && s.waiting == 0 {
		return s.busy, l.now + 1
	}
	until = Never
	holds := l.accounts[s.account].holds
	lone := l.layout.Cells[c].Count == 1
	for i := range holds {
		h := &holds[i]
		if h.Start >= w.End {
			break
		}
		end := l.end(h)
		if end <= w.Start || l.gone.has(h.id) {
			continue
		}
		mask |= h.mask
		if lone && h.part == 0 {
			// Slide the window past this hold, to find the first gap that is long enough.
			w, until = Window{end, end + (w.End - w.Start)}, end
		} else {
			until = min(until, end)
		}
	}
	return mask, until
}

// Firm returns the vertices of c that a Firm booking waits for.
func (l *Ledger) Firm(c layout.ID) (mask uint64) {
	if s := &l.cells[c]; s.waiting > 0 {
		holds := l.accounts[s.account].holds
		for i := range holds {
			if holds[i].firm && !l.gone.has(holds[i].id) {
				mask |= holds[i].mask
			}
		}
	}
	return mask
}

// Touched reports whether anything strictly below c is held at some moment of w.
// If so, the same goes for every window of that length that starts before until.
func (l *Ledger) Touched(c layout.ID, w Window) (touched bool, until int64) {
	s := &l.cells[c]
	if s.runningBelow > 0 && l.summaryTells(w) {
		return true, l.now + 1
	}
	if s.runningBelow|s.waitingBelow == 0 {
		return false, Never
	}
	cell := &l.layout.Cells[c]
	if cell.Flags&layout.AboveJoins != 0 {
		return l.touchedOnce(c, w, map[layout.ID]bool{})
	}
	for k := cell.Kids; k < cell.End; k++ {
		if mask, until := l.Busy(k, w); mask != 0 {
			return true, until
		}
		if touched, until := l.Touched(k, w); touched {
			return true, until
		}
	}
	return false, Never
}

// touchedOnce is Touched above joins, where the number of paths can be exponential.
func (l *Ledger) touchedOnce(c layout.ID, w Window, seen map[layout.ID]bool) (bool, int64) {
	for link := l.layout.Cells[c].Kids; link < l.layout.Cells[c].End; link++ {
		k := l.layout.Cells[link].Real
		if seen[k] || !l.Booked(k) {
			continue
		}
		seen[k] = true
		if mask, until := l.Busy(k, w); mask != 0 {
			return true, until
		}
		if touched, until := l.touchedOnce(k, w, seen); touched {
			return true, until
		}
	}
	return false, Never
}

// Left returns how much of one vertex of c stays free throughout w.
func (l *Ledger) Left(c layout.ID, bit uint64, w Window) int64 {
	s, size := &l.cells[c], l.layout.Cells[c].Size
	a := &l.accounts[s.account]
	if l.summaryTells(w) && s.waiting == 0 {
		if s.busy&bit == 0 {
			return size
		}
		if i := bits.TrailingZeros64(bit); i < len(a.parts) && a.parts[i] > 0 {
			return size - a.parts[i]
		}
		return 0
	}
	type step struct{ time, change int64 }
	steps := make([]step, 0, 16)
	for i := range a.holds {
		h := &a.holds[i]
		if h.mask&bit == 0 || h.Start >= w.End || l.end(h) <= w.Start || l.gone.has(h.id) {
			continue
		}
		if h.part == 0 {
			return 0
		}
		steps = append(steps, step{max(h.Start, w.Start), h.part}, step{l.end(h), -h.part})
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.change, b.change)) })
	var level, peak int64
	for _, st := range steps {
		level += st.change
		peak = max(peak, level)
	}
	// An overdue job may overlap a reservation.
	return max(size-peak, 0)
}

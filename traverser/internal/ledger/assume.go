package ledger

import "slices"

// absence is the bookings that queries take to be gone.
type absence struct {
	bookings []*Booking
	ids      []int64 // ascending
	running  bool    // some of them run
}

func (a *absence) has(id int64) bool {
	if len(a.ids) == 0 || id < a.ids[0] || id > a.ids[len(a.ids)-1] {
		return false
	}
	_, found := slices.BinarySearch(a.ids, id)
	return found
}

// AssumeGone has all queries about a window answer as if the given bookings were gone, until the
// next call. No hold or stamp changes. Used and Held still count those that run.
func (l *Ledger) AssumeGone(bookings []*Booking) {
	for _, list := range [][]*Booking{l.gone.bookings, bookings} {
		for _, b := range list {
			for _, s := range b.Shares {
				l.outdate(s.Cell)
			}
		}
	}
	l.gone = absence{bookings: bookings, ids: l.gone.ids[:0]}
	for _, b := range bookings {
		l.gone.ids = append(l.gone.ids, b.ID)
		l.gone.running = l.gone.running || b.Running
	}
	slices.Sort(l.gone.ids)
}

// Assuming reports whether any booking is taken to be gone, and whether one that runs is.
func (l *Ledger) Assuming() (some, running bool) { return len(l.gone.ids) > 0, l.gone.running }

package ledger

import (
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/layout"
)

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
	l.tellCalendars(false)
	defer l.tellCalendars(true)
	l.gone = absence{bookings: bookings, ids: l.gone.ids[:0]}
	for _, b := range bookings {
		l.gone.ids = append(l.gone.ids, b.ID)
		l.gone.running = l.gone.running || b.Running
	}
	slices.Sort(l.gone.ids)
}

// lone reports whether all that is gone is one reservation, as when that is being moved. Calendars
// then stay as they are, and only rule out no time within its window.
func (a *absence) lone() bool { return len(a.bookings) == 1 && a.bookings[0].Role == Reservation }

// tellCalendars is for the beginning or the end of an assumption.
func (l *Ledger) tellCalendars(begins bool) {
	for _, b := range l.gone.bookings {
		for _, s := range b.Shares {
			if !l.gone.lone() {
				l.outdate(s.Cell)
			} else if node := l.nodeOf(s.Cell); node != layout.Top {
				l.makeCalendars()
				l.calendars[node].excused = begins
			}
		}
	}
}

// Assuming reports whether any booking is taken to be gone, and whether one that runs is.
func (l *Ledger) Assuming() (some, running bool) { return len(l.gone.ids) > 0, l.gone.running }

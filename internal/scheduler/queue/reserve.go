package queue

import (
	"errors"
	"math"
	"slices"

	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

// walk is how far the first phase has come in one line.
type walk struct {
	line *line
	// next is nil until it has been looked up, as the first entry after last.
	next *entry
	last place
	// Of the entries so far: those with a reservation, and those with no start time.
	reserved, blocked int
	earmarked         bool
}

// verdict is what the last search for an entry found, if it found no start.
type verdict uint8

const (
	undecided verdict = iota
	blocked           // it needs what is down, or held with no end
	overQuota
)

// startDue starts the reservations whose time has come, where they are.
func (q *Queue) startDue() {
	now := q.machine.Now()
	var due []*entry
	q.reserved.Scan(func(e *entry) bool {
		if e.reservation.Start <= now {
			due = append(due, e)
		}
		return e.reservation.Start <= now
	})
	for _, e := range due {
		gone := q.ignoredBy(e, true)
		if e.reservation.Start == now && q.machine.Intact(e.reservation, gone) && q.start(e, e.reservation, gone) {
			q.pass.reserveDue, q.pass.tidying = true, false
		}
	}
}

// ignoredBy returns the reservations that are not in an entry's way: its own, and earmarks that come after it.
// One that has its own already was promised its start before any earmark came.
func (q *Queue) ignoredBy(e *entry, promised bool) (gone []int64) {
	if e.reservation != nil {
		gone = append(gone, e.reservation.IDs...)
	}
	for _, l := range q.lines {
		if other := l.earmarked; other != nil && other != e && (promised || e.before(other.place)) {
			gone = append(gone, other.reservation.IDs...)
		}
	}
	return gone
}

// reserveOne plans for the next entry at the front of any line.
func (q *Queue) reserveOne() {
	p := &q.pass
	if len(p.walks) == 0 {
		p.reserveDue = false
		for _, l := range q.lines {
			p.walks = append(p.walks, walk{line: l, last: place{rank: Rank{math.MinInt64}}})
		}
	}
	w := q.firstWalk()
	if w == nil {
		return
	}
	e := w.next
	w.next, w.last = nil, e.place
	if q.setAside(e) || q.plan(e, w.reserved == 0 && !w.earmarked) {
		return
	}
	if e.verdict != overQuota {
		q.activateNext(e)
	}
	switch {
	case e.verdict == overQuota:
	case e.verdict == blocked:
		w.blocked++
		w.earmarked = w.earmarked || e.reservation != nil
	default:
		w.reserved++
	}
}

// setAside makes an entry inactive, and reports so, if the one before it in its class is over its quota.
func (q *Queue) setAside(e *entry) (over bool) {
	e.class.entries.Descend(e, func(earlier *entry) bool {
		over = earlier != e && earlier.verdict == overQuota
		return earlier == e
	})
	if over {
		q.settle(e, nil, machine.ErrOverQuota, false, nil)
		e.line.active.Delete(e)
	}
	return over
}

// activateNext undoes setAside for the entry that follows one in its class.
func (q *Queue) activateNext(e *entry) {
	if e.line.active.Len() == e.line.entries.Len() {
		return
	}
	if next := after(e.class.entries, e.place); next != nil {
		e.line.active.Set(next)
		for i := range q.pass.walks {
			q.pass.walks[i].next = nil
		}
	}
}

// firstWalk returns the walk whose next entry comes first, or nil. It ends those that are through.
func (q *Queue) firstWalk() (first *walk) {
	p := &q.pass
	for i := range p.walks {
		if w := &p.walks[i]; w.next == nil || q.entries[w.next.ID] != w.next {
			w.next = after(w.line.active, w.last)
		}
	}
	p.walks = slices.DeleteFunc(p.walks, func(w walk) bool {
		full := w.reserved >= w.line.Policy.Reservations || w.blocked >= w.line.Policy.patience()
		if full {
			w.line.reached = w.last
			q.dropBehind(w.line, w.last)
		} else if w.next == nil {
			w.line.reached = place{rank: Rank{math.MaxInt64}}
		}
		return full || w.next == nil
	})
	for i := range p.walks {
		if first == nil || p.walks[i].next.before(first.next.place) {
			first = &p.walks[i]
		}
	}
	return first
}

// plan starts an entry and reports so, or else leaves it with the best reservation that it can have.
// A reservation that still holds only ever moves forward, so no promise is broken.
func (q *Queue) plan(e *entry, mayEarmark bool) (started bool) {
	now := q.machine.Now()
	own, timed := q.reservedEntry(e)
	earmarkOK := e.verdict != blocked || e.earmarkBarred != mayEarmark
	if e.planned == q.gains && e.verdict != overQuota && earmarkOK && (!timed || own.Start > now) {
		return false
	}
	gone := q.ignoredBy(e, false)
	onlyFreed := timed && own.Start > now+1 && e.planned >= q.upset && len(gone) == len(own.IDs)
	gain := planning.Exchange
	if onlyFreed {
		gain = q.machine.Gain(e.Need, own, e.freed)
	}
	e.planned, e.freed = q.gains, q.machine.Freed()
	if gain == planning.NoGain {
		return false
	}
	e.tight = false
	var p *machine.Placement
	var err error
	switch {
	case timed && own.Start >= now && q.machine.Intact(own, q.ignoredBy(e, true)):
		// With one reservation, another place at the same time may leave more for backfill.
		latest := own.Start - 1
		if gain == planning.Exchange && e.line.Policy.Reservations == 1 && e.line.Policy.Backfill {
			latest = own.Start
		}
		p, err = q.place(e, max(latest, now), gone)
		if p == nil && !errors.Is(err, machine.ErrOverQuota) {
			return false
		}
	case timed:
		// It is late, or has lost resources. Those behind it make way, unless it can do as well around them.
		p, err = q.place(e, max(own.Start, now+1), gone)
		if p == nil {
			p, err = q.placeBeforeOthers(e)
		}
	default:
		p, err = q.place(e, now, gone)
		if p == nil && !errors.Is(err, machine.ErrOverQuota) {
			p, err = q.placeBeforeOthers(e)
		}
	}
	gone = q.ignoredBy(e, false)
	if p != nil && p.Start == now && q.start(e, p, gone) {
		return true
	}
	q.settle(e, p, err, mayEarmark, gone)
	return false
}

// placeBeforeOthers returns the soonest placement of an entry that cannot start now. Those that yield to it
// lose their reservations, unless it has been found blocked before and would be even without them.
func (q *Queue) placeBeforeOthers(e *entry) (*machine.Placement, error) {
	yielding, earliest := q.yieldingTo(e), q.machine.Now()+1
	if len(yielding) > 0 {
		earliest = 0
	}
	p, err := q.machine.Place(e.Need, earliest, machine.Far-1, q.NotInTheWay(e.ID))
	if p == nil && e.verdict == blocked || len(yielding) == 0 {
		return p, err
	}
	for _, other := range yielding {
		q.drop(other)
	}
	return q.place(e, machine.Far-1, q.ignoredBy(e, false))
}

// yieldingTo returns the entries whose reservations give way to one: those behind it in its line, and those of a lower priority.
func (q *Queue) yieldingTo(e *entry) []*entry {
	return slices.DeleteFunc(append(q.reserved.Items(), q.earmarked()...), func(other *entry) bool {
		return !e.before(other.place) || other.line != e.line && (other.rank[0] == e.rank[0] || other.reservation.Earmark)
	})
}

// NotInTheWay returns the ids of the reservations that a request need not respect.
func (q *Queue) NotInTheWay(id int64) []int64 {
	gone := q.ignoredBy(q.entries[id], false)
	for _, other := range q.yieldingTo(q.entries[id]) {
		if !other.reservation.Earmark { // which is ignored anyway
			gone = append(gone, other.reservation.IDs...)
		}
	}
	return gone
}

// settle keeps a placement for an entry, or notes why it has none.
func (q *Queue) settle(e *entry, p *machine.Placement, err error, mayEarmark bool, gone []int64) {
	e.verdict, e.earmarkBarred = undecided, !mayEarmark
	if p == nil && mayEarmark && !errors.Is(err, machine.ErrOverQuota) {
		p, err = q.machine.Earmark(e.Need, gone)
		if err != nil {
			p = nil
		}
	}
	switch {
	case errors.Is(err, machine.ErrOverQuota):
		e.verdict = overQuota
	case p == nil || p.Earmark:
		e.verdict = blocked
	}
	if e.reservation != nil {
		q.pass.backfillDue = true
	}
	q.setReservation(e, p)
	e.freed = q.machine.Freed()
	q.outlook.note(e)
}

func (q *Queue) setReservation(e *entry, p *machine.Placement) {
	if old, timed := q.reservedEntry(e); old != nil {
		if timed {
			q.reserved.Delete(e)
		} else {
			e.line.earmarked = nil
		}
		q.machine.Unreserve(old)
	}
	e.reservation = nil
	if p == nil {
		return
	}
	if p.Earmark && e.line.earmarked != nil {
		q.drop(e.line.earmarked)
	}
	e.reservation, e.tight = q.machine.Reserve(p), p.Tight
	q.listReservation(e)
}

func (q *Queue) listReservation(e *entry) {
	if e.reservation.Earmark {
		e.line.earmarked = e
	} else {
		q.reserved.Set(e)
	}
}

// dropBehind ends the reservations that come after a place in a line.
func (q *Queue) dropBehind(l *line, p place) {
	if after(l.entries, p) == nil {
		return
	}
	for _, e := range append(q.reserved.Items(), q.earmarked()...) {
		if e.line == l && p.before(e.place) {
			q.drop(e)
		}
	}
}

func (q *Queue) drop(e *entry) {
	q.setReservation(e, nil)
	e.planned = 0
	q.pass.backfillDue = true
}

// loosen has each lone reservation placed again that could use the nodes of a new job with that end.
// It may then give up nodes that are idle.
func (q *Queue) loosen(end int64) {
	if q.reserved.Len() > len(q.lines) {
		return
	}
	q.reserved.Scan(func(e *entry) bool {
		if policy := e.line.Policy; policy.Reservations == 1 && policy.Backfill && !e.tight && end <= e.reservation.Start {
			e.planned = 0
			q.pass.reserveDue = true
		}
		return true
	})
}

package queue

import (
	"math"
	"time"

	"github.com/tidwall/btree"

	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

// pass is what is left to do. While nothing is, every request that the policies let start has started.
type pass struct {
	// reserveDue and backfillDue say that a phase must begin again, as something has happened since it
	// last did. One that was interrupted is finished first, so that a busy site never starves a line's end.
	reserveDue, backfillDue bool

	// walks has the lines that the first phase has yet to finish.
	walks []walk
	// untried has the next entry to try of each class that the second phase has yet to finish.
	untried     *btree.BTreeG[*entry]
	interrupted bool // a slice has ended in the middle of the second phase
	// fronts has the first entry of every class that may backfill, which is what untried begins as.
	fronts *btree.BTreeG[*entry]

	searches  int       // for backfill, in this call of Run
	notBefore time.Time // when it may go on
	// tidying says that all that is left follows from requests that were removed. Those often go in
	// crowds, as their deadlines pass, so such work has a smaller share, and rests until a time.
	tidying bool
	rested  time.Time
}

// resumeAt returns when the pass may go on.
func (p *pass) resumeAt() time.Time {
	if p.tidying && p.rested.After(p.notBefore) {
		return p.rested
	}
	return p.notBefore
}

func (p *pass) reserving() bool   { return p.reserveDue || len(p.walks) > 0 }
func (p *pass) backfilling() bool { return p.backfillDue || p.untried.Len() > 0 }

// restart forgets how far the phases had come.
func (p *pass) restart() {
	p.walks, p.untried = nil, inOrder()
	p.reserveDue, p.backfillDue, p.tidying = true, true, false
}

// Started is a request that has left the queue for its jobs.
type Started struct {
	ID   int64
	Jobs []int64
}

// Run starts what can start, as far as its share of the time allows, and then sees to the estimates.
func (q *Queue) Run(now time.Time) []Started {
	if len(q.entries) == 0 {
		q.pass.walks, q.pass.reserveDue, q.pass.backfillDue = nil, false, false
		q.pass.untried.Clear()
		q.outlook.forecast = nil
		return nil
	}
	q.startDue()
	if !now.Before(q.pass.resumeAt()) {
		q.pace.refill(now, passRate)
		credit := q.pace.credit
		q.runSlice()
		if q.pass.tidying && !q.config.Unpaced {
			q.pass.rested = now.Add(time.Duration((credit-q.pace.credit)*1000/tidyRate) * time.Millisecond)
		}
		q.pass.interrupted = q.pass.untried.Len() > 0 && (q.pass.interrupted || !q.pass.backfillDue)
		if q.pass.reserving() || q.pass.backfilling() {
			q.pass.notBefore = q.pace.resumeAt(now, passRate)
		}
	}
	q.startNewFirsts()
	q.estimate(now)
	started := q.started
	q.started = nil
	return started
}

// startNewFirsts lets a request that has moved up to the front start without waiting for the pass,
// as its own deadline may be next.
func (q *Queue) startNewFirsts() {
	for _, l := range q.lines {
		for l.newFirst {
			e, ok := l.entries.Min()
			l.newFirst = ok && q.pass.reserving() && e.planned != q.gains && q.startAtOnce(e)
		}
	}
}

func (q *Queue) startAtOnce(e *entry) bool {
	if !q.hopeful(e.class) {
		return false
	}
	gone := q.ignoredBy(e, false)
	p, _ := q.place(e, q.machine.Now(), gone)
	return p != nil && q.start(e, p, gone)
}

// runSlice works on the pass until it is done, or has had its share.
func (q *Queue) runSlice() {
	p := &q.pass
	p.searches = 0
	floor := max(q.pace.credit-sliceSteps, 0)
	allowed := func() bool { return q.config.Unpaced || q.pace.credit > floor && p.searches < q.config.Lookahead }
	for allowed() && (p.reserving() || p.backfilling()) {
		if !p.reserving() {
			q.charged(q.backfillOne)
			continue
		}
		q.charged(q.reserveOne)
		if len(p.walks) == 0 && p.backfilling() {
			q.charged(q.backfillOne) // or reservations that are always due would leave no time for it
		}
	}
}

// charged does one step of a pass. Only a step that starts nothing counts against the queue's share:
// the others are the work that was asked for.
func (q *Queue) charged(step func()) {
	const overhead = 4
	steps, started := q.machine.Steps(), len(q.started)
	step()
	cost := q.machine.Steps() - steps + overhead
	q.pace.spent += cost
	if len(q.started) == started {
		q.pace.credit -= cost
	}
}

// Defer keeps the next pass from beginning before a time, or with the zero time lets it. Reservations still start.
func (q *Queue) Defer(until time.Time) { q.pass.notBefore = until }

// Next returns when Run has work to go on with, if it has any.
func (q *Queue) Next() (time.Time, bool) {
	if len(q.entries) == 0 {
		return time.Time{}, false
	}
	at, ok := q.outlook.next()
	if (q.pass.reserving() || q.pass.backfilling()) && (!ok || q.pass.resumeAt().Before(at)) {
		return q.pass.resumeAt(), true
	}
	return at, ok
}

// NextStart returns when the next reservation is to start, or Far.
func (q *Queue) NextStart() int64 {
	next := int64(machine.Far)
	q.reserved.Ascend(&entry{reservation: &machine.Placement{Start: q.machine.Now()}, place: place{rank: Rank{math.MaxInt64}}}, func(e *entry) bool {
		next = e.reservation.Start
		return false
	})
	return next
}

// start books a placement for an entry, which then leaves the queue.
func (q *Queue) start(e *entry, p *machine.Placement, gone []int64) bool {
	jobs, err := q.machine.Start(e.Need, p, gone)
	if err != nil {
		return false
	}
	// What it gives up, by starting sooner or elsewhere, may be another's gain.
	if e.reservation != nil && e.reservation != p {
		q.pass.backfillDue = true
	}
	q.remove(e)
	q.started = append(q.started, Started{e.ID, jobs})
	return true
}

func (q *Queue) place(e *entry, latest int64, gone []int64) (*machine.Placement, error) {
	return q.machine.Place(e.Need, 0, latest, gone)
}

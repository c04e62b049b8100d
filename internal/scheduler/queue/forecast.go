package queue

import (
	"iter"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

// forecast is a copy of the queue on a fork of the machine, which is played forward in slices.
type forecast struct {
	queue  *Queue
	future *machine.Future
	of     int64          // the count of changes that it starts from
	open   map[int64]bool // the requests whose starts it has yet to find
}

const (
	// playedDepths is how many times Depth of each line take part. Those further back could backfill too, but seldom do.
	playedDepths, leastPlayed = 10, 10_000
	// A forecast that is out of date is still finished, as a busy site would otherwise never see the
	// end of one. But once nothing has changed for this long, a new one takes its place.
	quiet = time.Second
	// Until then its steps count this many times, as what it finds is no longer exact.
	outdatedPrice = 4
	// After a forecast that took more than a slice, the next waits for a lull in the changes, but not for ever.
	lull, longestWait = 100 * time.Millisecond, 3 * time.Second
)

// estimate works on the forecast, in a bounded share of the time.
func (q *Queue) estimate(now time.Time) {
	o := &q.outlook
	if o.noticed != o.changes {
		if o.noticed == o.asOf {
			o.outdatedAt = now
		}
		o.noticed, o.noticedAt = o.changes, now
	}
	if q.config.NoEstimates {
		o.asOf = o.changes
	}
	if o.asOf == o.changes || now.Before(o.notBefore) {
		return
	}
	if o.forecast != nil && o.forecast.of != o.changes && now.Sub(o.noticedAt) >= quiet {
		o.forecast = nil
	}
	if q.awaitsLull(now) {
		return
	}
	o.pace.refill(now, forecastRate)
	floor := max(o.pace.credit-sliceSteps, 0)
	for o.asOf != o.changes && (o.pace.credit > floor || q.config.Unpaced) {
		if o.forecast == nil && len(q.pass.walks) > 0 {
			break // half of the reservations are new, and half are not
		}
		price := int64(1)
		if o.forecast != nil && o.forecast.of != o.changes {
			price = outdatedPrice
		}
		steps := q.forecastSome()
		o.pace.credit -= price * steps
		o.pace.spent += steps
		o.cost += steps
		if o.forecast == nil {
			o.lastCost, o.cost, o.outdatedAt = o.cost, 0, now
			if q.awaitsLull(now) {
				return
			}
		}
	}
	if o.asOf != o.changes {
		o.notBefore = o.pace.resumeAt(now, forecastRate)
		if o.forecast == nil && len(q.pass.walks) > 0 && q.pass.resumeAt().After(o.notBefore) {
			o.notBefore = q.pass.resumeAt()
		}
	}
}

// awaitsLull puts off the next forecast, and reports so, if it would most likely be out of date before its end.
func (q *Queue) awaitsLull(now time.Time) bool {
	o := &q.outlook
	until := slices.MinFunc([]time.Time{o.noticedAt.Add(lull), o.outdatedAt.Add(longestWait)}, time.Time.Compare)
	if o.forecast != nil || o.lastCost <= sliceSteps || q.config.Unpaced || !now.Before(until) {
		return false
	}
	o.notBefore = until
	return true
}

// forecastSome begins a forecast, or plays one a little further, and returns the steps that this took.
func (q *Queue) forecastSome() (steps int64) {
	o := &q.outlook
	if o.forecast == nil {
		before := q.machine.Steps()
		o.forecast = q.newForecast()
		steps = q.machine.Steps() - before + 4*int64(min(len(q.entries), len(q.lines)*q.config.Depth))
		if o.forecast == nil {
			o.asOf = o.changes
			return steps
		}
		return steps + 32*int64(len(o.forecast.queue.entries)) + 2*o.forecast.future.Steps()
	}
	f := o.forecast
	before, overhead := f.future.Steps(), f.queue.pace.spent
	more := f.play(func(id, start int64) { q.foresee(id, standing{start: start}) })
	if !more {
		for id := range f.open {
			q.foresee(id, standing{verdict: f.queue.entries[id].verdict})
		}
		o.forecast, o.asOf = nil, f.of
	}
	return 1 + max(f.future.Steps()-before, f.queue.pace.spent-overhead)
}

// foresee publishes a finding of the forecast, unless the request has gone, or has a reservation to go by.
func (q *Queue) foresee(id int64, s standing) {
	e := q.entries[id]
	if e == nil || e.reservation != nil {
		return
	}
	if e.verdict == overQuota && !e.line.reached.before(e.place) {
		s.verdict = overQuota
	}
	q.outlook.standings.Set(id, s)
}

// newForecast returns nil if the reservations say all that there is to say.
func (q *Queue) newForecast() *forecast {
	f := &forecast{of: q.outlook.changes, open: map[int64]bool{}}
	for _, l := range q.lines {
		for e := range firstOf(l, q.config.Depth) {
			if e.reservation == nil && (e.verdict != blocked || e.planned != q.gains) {
				f.open[e.ID] = true
			}
		}
	}
	if len(f.open) == 0 {
		return nil
	}
	config := q.config
	config.Unpaced, config.NoEstimates = true, true
	f.future = q.machine.Future()
	f.queue = New(f.future, config)
	f.queue.gains, f.queue.upset = q.gains, q.upset
	for i, l := range q.lines {
		for e := range firstOf(l, max(playedDepths*q.config.Depth, leastPlayed)) {
			copied := new(*e)
			copied.line = f.queue.lines[i]
			f.queue.insert(copied)
			if e.reservation != nil {
				f.queue.listReservation(copied)
			}
		}
	}
	f.queue.Ended()
	return f
}

func firstOf(l *line, n int) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		l.entries.Scan(func(e *entry) bool {
			n--
			return yield(e) && n > 0
		})
	}
}

// play does one step of what the queue would do, and reports whether there is more to find.
func (f *forecast) play(starts func(id, at int64)) (more bool) {
	q := f.queue
	switch {
	case q.pass.reserving():
		q.charged(q.reserveOne)
	case q.pass.backfilling():
		q.charged(q.backfillOne)
	default:
		next := min(f.future.Next(), q.NextStart())
		if next >= machine.Far {
			return false
		}
		if overdue := f.future.MoveTo(next); overdue {
			q.Changed()
		}
		q.Ended()
		q.startDue()
	}
	for _, started := range q.started {
		f.future.Started(started.Jobs)
		if f.open[started.ID] {
			delete(f.open, started.ID)
			starts(started.ID, f.future.Now())
		}
	}
	q.started = q.started[:0]
	return len(f.open) > 0
}

package history

import (
	"cmp"
	"context"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

// A Sum is what some jobs used in a span of time.
type Sum struct {
	Jobs    int64              // that ran in it
	Started int64              // in it; the waits are theirs
	Waited  float64            // seconds, from submission to start
	MaxWait int64              // likewise
	Seconds map[string]float64 // amount × time held, by type
}

func (s *Sum) addWait(wait int64) {
	s.Started++
	s.Waited += float64(wait)
	s.MaxWait = max(s.MaxWait, wait)
}

func (s *Sum) addUse(jobs int64, totals map[string]int64, seconds int64) {
	if s.Seconds == nil {
		s.Seconds = map[string]float64{}
	}
	s.Jobs += jobs
	for typ, amount := range totals {
		s.Seconds[typ] += float64(amount) * float64(seconds)
	}
}

// Usage is the sums of the jobs that pass a filter.
type Usage struct {
	Since, Until   int64
	Ended          int64 // the jobs that List gives
	Total          Sum
	Owners, Queues map[string]*Sum
	// Periods cut the time from Since into steps of Step seconds. The last may be shorter.
	Step    int64
	Periods []Sum

	// spanning is how the jobs that span the whole of each period differ from those of the period before.
	spanning []load
}

// A load is some jobs, and what they hold.
type load struct {
	jobs int64
	held machine.Amounts
}

func (l *load) add(held machine.Amounts, sign int64) {
	if l.held == nil {
		l.held = machine.Amounts{}
	}
	l.jobs += sign
	l.held.Add(held, sign)
}

// Usage sums the history and the jobs that still run, in at most so many periods. The span defaults to all that
// is kept, and does not reach past now.
func (l *Log) Usage(ctx context.Context, now time.Time, f Filter, running []Job, periods int) (*Usage, error) {
	f.Until = min(cmp.Or(f.Until, never), now.Unix())
	horizon := l.horizon(now)
	parts := l.parts(&Filter{Since: max(f.Since, horizon), Until: f.Until})
	if f.Since == 0 {
		f.Since = f.Until
		for _, part := range parts {
			f.Since = min(f.Since, max(part.Earliest, horizon))
		}
		for _, j := range running {
			f.Since = min(f.Since, j.Start)
		}
	}
	u := newUsage(min(f.Since, f.Until), f.Until, int64(periods))
	for _, part := range parts {
		entries, err := l.entriesOf(ctx, part)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if e.Job != nil && e.Ended >= horizon && f.passes(&e) {
				u.Ended++
				u.add(e.Job, e.Ended)
			}
		}
	}
	for _, j := range running {
		if f.passes(&Entry{Job: &j, Ended: now.Unix()}) {
			u.add(&j, now.Unix())
		}
	}
	u.addSpanning()
	return u, nil
}

func newUsage(since, until, periods int64) *Usage {
	span := max(until-since, 1)
	step := (span + periods - 1) / periods
	periods = (span + step - 1) / step
	return &Usage{Since: since, Until: until, Owners: map[string]*Sum{}, Queues: map[string]*Sum{},
		Step: step, Periods: make([]Sum, periods), spanning: make([]load, periods)}
}

// Bounds returns the start and the end of a period.
func (u *Usage) Bounds(period int) (start, end int64) {
	start = u.Since + int64(period)*u.Step
	return start, min(start+u.Step, u.Until)
}

func (u *Usage) periodAt(second int64) int {
	return min(int((second-u.Since)/u.Step), len(u.Periods)-1)
}

func sumOf(sums map[string]*Sum, name string) *Sum {
	if sums[name] == nil {
		sums[name] = &Sum{}
	}
	return sums[name]
}

func (u *Usage) add(j *Job, ended int64) {
	from, to := max(j.Start, u.Since), min(ended, u.Until)
	starts := j.Start >= u.Since
	if from > to || from == to && !starts {
		return
	}
	first, last := u.periodAt(from), u.periodAt(max(from, to-1))
	wait := max(j.Start-j.Submitted, 0)
	for _, sum := range []*Sum{&u.Total, sumOf(u.Owners, j.Owner), sumOf(u.Queues, j.Queue)} {
		sum.addUse(1, j.Totals, to-from)
		if starts {
			sum.addWait(wait)
		}
	}
	if starts {
		u.Periods[first].addWait(wait)
	}
	_, firstEnd := u.Bounds(first)
	u.Periods[first].addUse(1, j.Totals, min(to, firstEnd)-from)
	if last > first {
		lastStart, _ := u.Bounds(last)
		u.Periods[last].addUse(1, j.Totals, to-lastStart)
		u.spanning[first+1].add(j.Totals, 1)
		u.spanning[last].add(j.Totals, -1)
	}
}

// addSpanning gives each period the jobs that span the whole of it. So a job costs the same however long it is.
func (u *Usage) addSpanning() {
	jobs, held := int64(0), machine.Amounts{}
	for i, change := range u.spanning {
		jobs += change.jobs
		held.Add(change.held, 1)
		u.Periods[i].addUse(jobs, held, u.Step)
	}
	u.spanning = nil
}

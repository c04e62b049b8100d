package queue

import "time"

// A step is the machine's unit of work, of about 40 ns. The rates are in steps a second.
const (
	passRate     = 4_000_000 // about a sixth of a core
	forecastRate = 2_500_000
	tidyRate     = 500_000
	// burstSteps is what can be saved up, and sliceSteps what may be spent before other commands get their turn.
	burstSteps = 4_000_000
	sliceSteps = 400_000
)

// pace keeps work that nobody waits for to a share of the time. It counts steps, so equal inputs give equal outputs.
type pace struct {
	credit int64 // negative after a step that cost more than was left
	asOf   time.Time
	spent  int64 // in all, with what was not charged
}

func (p *pace) refill(now time.Time, rate int64) {
	const longest = time.Hour // so that the product fits
	earned := min(now.Sub(p.asOf), longest).Milliseconds() * rate / 1000
	p.credit = min(p.credit+earned, burstSteps)
	p.asOf = now
}

// resumeAt returns when there will be credit for a slice that is worth waking for.
func (p *pace) resumeAt(now time.Time, rate int64) time.Time {
	lacking := max(sliceSteps/4-p.credit, 0)
	return now.Add(time.Duration(1+lacking*1000/rate) * time.Millisecond)
}

// Steps returns the work done on the machine and on its forks, in all.
func (q *Queue) Steps() int64 { return q.machine.Steps() + q.outlook.pace.spent }

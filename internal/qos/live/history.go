package live

import (
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/qos"
)

const (
	historyPeriods = 300
	recentPeriods  = 30
)

// history is one class's latest periods, by their number modulo its length.
type history [historyPeriods]struct {
	period int64
	used   bool
	point  api.QoSPoint
}

// add counts one workload's step. Periods may arrive out of order, as each worker catches up at its own time.
func (h *history) add(period int64, r qos.WorkloadRecord, reported bool) {
	entry := &h[period%historyPeriods]
	if entry.period > period {
		return
	} else if entry.period < period {
		entry.period, entry.point = period, api.QoSPoint{}
	}
	entry.used = true
	p := &entry.point
	p.Cap += r.Choice.Cap
	if reported {
		p.Reports++
	}
	if m := r.Input; m != nil {
		p.Arrivals += m.Arrivals
		p.Completions += m.Completions
		p.Violations += m.Violations
		p.Queue += m.Queue
		p.Cores += m.CPUSeconds / m.Seconds
	}
}

// before returns the points that precede a period, and the violation rate over the most recent.
func (h *history) before(now int64, endOf func(period int64) time.Time) (points []api.QoSPoint, recent *float64) {
	points = []api.QoSPoint{}
	var violations, completions int64
	for period := max(now-historyPeriods, 0); period < now; period++ {
		entry := h[period%historyPeriods]
		if !entry.used || entry.period != period {
			continue
		}
		p := entry.point
		p.Time, p.ViolationRate = unixSeconds(endOf(period)), rate(p.Violations, p.Completions)
		points = append(points, p)
		if now-period <= recentPeriods {
			violations, completions = violations+p.Violations, completions+p.Completions
		}
	}
	return points, rate(violations, completions)
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

func rate(violations, completions int64) *float64 {
	if completions == 0 {
		return nil
	}
	return new(float64(violations) / float64(completions))
}

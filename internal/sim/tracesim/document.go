package tracesim

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/slotwise/slotwise/internal/sim/report"
	"github.com/slotwise/slotwise/internal/text"
)

var figureHeadings = []string{"mean wait (s)", "median", "95%", "longest", "mean bounded slowdown", "utilisation"}

func (f *Figures) cells() []string {
	return []string{fmt.Sprintf("%.1f", f.MeanWait), fmt.Sprint(f.MedianWait), fmt.Sprint(f.P95Wait), fmt.Sprint(f.MaxWait),
		fmt.Sprintf("%.2f", f.MeanBoundedSlowdown), fmt.Sprintf("%.1f%%", 100*f.Utilisation)}
}

// Document returns the tables and the plots.
func (r *Result) Document() report.Document {
	table := report.Table{Labels: 1, Header: append([]string{"queue"}, figureHeadings...)}
	for _, replay := range r.Replays {
		table.Rows = append(table.Rows, append([]string{string(replay.Queue)}, replay.cells()...))
	}
	sections := []report.Section{{Tables: []report.Table{table}, Plots: r.plots()}}
	if r.Replays[0].Owners != nil {
		sections = append(sections, report.Section{Heading: "By owner", Tables: []report.Table{r.ownerTable()}})
	}
	return report.Document{Title: fmt.Sprintf("Replay of %q", r.name), Intro: r.intro(), Sections: sections}
}

func (r *Result) intro() []string {
	first := r.Replays[0]
	size := fmt.Sprintf("Jobs: %d. Nodes: %d.", len(r.jobs), first.Nodes)
	if first.Cores > 0 {
		size += fmt.Sprintf(" Cores: %d, one for each processor.", first.Cores)
	}
	intro := []string{size, fmt.Sprintf("Skipped: %v.", first.Skipped)}
	if len(r.unknownQueues) > 0 {
		intro = append(intro, fmt.Sprintf("The configuration lacks these queues, so their jobs go to the default one: %s.",
			text.Excerpt(strings.Join(r.unknownQueues, ", "))))
	}
	for _, replay := range r.Replays {
		if replay.Refused > 0 {
			intro = append(intro, fmt.Sprintf("Refused under %s: %d, the first because %s.", replay.Queue, replay.Refused, replay.FirstRefusal))
		}
	}
	return intro
}

// ownerTable has each owner's rows together, in the order of the first replay.
func (r *Result) ownerTable() report.Table {
	rows := map[string][][]string{}
	for _, replay := range r.Replays {
		for _, owner := range replay.Owners {
			row := []string{cmp.Or(owner.Name, "-"), string(replay.Queue), fmt.Sprint(owner.Jobs), fmt.Sprint(owner.Refused)}
			rows[owner.Name] = append(rows[owner.Name], append(row, owner.cells()...))
		}
	}
	table := report.Table{Labels: 2, Header: append([]string{"owner", "queue", "jobs", "refused"}, figureHeadings...)}
	for _, owner := range r.Replays[0].Owners {
		table.Rows = append(table.Rows, rows[owner.Name]...)
	}
	return table
}

func (r *Result) plots() []report.Plot {
	var span, longestWait int64
	for _, replay := range r.Replays {
		span, longestWait = max(span, replay.Makespan), max(longestWait, replay.MaxWait)
	}
	clock, wait := unitFor(span), unitFor(longestWait)
	axis := timeline{origin: r.jobs[0].Submit, span: span, width: (span + periods - 1) / periods, unit: clock.seconds}
	since := clock.name + " since the first job"
	busy := report.Plot{Title: "Utilisation", XLabel: since, YLabel: "nodes in use (%)"}
	if r.Replays[0].Cores > 0 {
		busy.YLabel = "cores in use (%)"
	}
	queued := report.Plot{Title: "Queue length", XLabel: since, YLabel: "jobs waiting"}
	waits := report.Plot{Title: "Mean wait by submit time", XLabel: since, YLabel: wait.name}
	spread := report.Plot{Title: "Waits, shortest first", XLabel: "jobs (%)", YLabel: wait.name}
	for _, replay := range r.Replays {
		add := func(plot *report.Plot, points []report.Point) {
			plot.Lines = append(plot.Lines, report.Line{Name: string(replay.Queue), Points: points})
		}
		var inUse, waiting, waited, submitted sums
		for i, job := range r.jobs {
			start, period := replay.starts[i], (job.Submit-axis.origin)/axis.width
			if start == refused {
				continue
			}
			axis.spread(&inUse, start, start+job.Run, 100*float64(job.Processors)/float64(replay.processors()))
			axis.spread(&waiting, job.Submit, start, 1)
			waited[period] += float64(start-job.Submit) / wait.seconds
			submitted[period]++
		}
		var lengths sums
		axis.spread(&lengths, axis.origin, axis.origin+span, 1)
		add(&busy, axis.means(&inUse, &lengths))
		add(&queued, axis.means(&waiting, &lengths))
		add(&waits, axis.means(&waited, &submitted))

		var ranked []report.Point
		for percent := int64(1); percent <= 100; percent++ {
			ranked = append(ranked, report.Point{X: float64(percent), Y: float64(replay.waitAt(percent)) / wait.seconds})
		}
		add(&spread, ranked)
	}
	return []report.Plot{busy, queued, waits, spread}
}

type unit struct {
	name    string
	seconds float64
}

// unitFor returns the largest unit of which a time holds at least three.
func unitFor(seconds int64) unit {
	for _, u := range []unit{{"days", 86400}, {"hours", 3600}, {"minutes", 60}} {
		if float64(seconds) >= 3*u.seconds {
			return u
		}
	}
	return unit{"seconds", 1}
}

// periods is how many means a plot over time shows: few enough to tell three lines apart.
const periods = 100

// sums holds a total for each period.
type sums [periods]float64

// timeline cuts span seconds from origin into periods of width seconds. The last may be shorter.
type timeline struct {
	origin, span, width int64
	unit                float64 // seconds in one unit of X
}

// spread adds rate for each second between two times.
func (t timeline) spread(totals *sums, from, to int64, rate float64) {
	from, to = from-t.origin, to-t.origin
	for p := from / t.width; p*t.width < to; p++ {
		totals[p] += rate * float64(min(to, (p+1)*t.width)-max(from, p*t.width))
	}
}

// means returns a point in the middle of each period that has any weight.
func (t timeline) means(totals, weights *sums) []report.Point {
	var points []report.Point
	for p, weight := range weights {
		if weight > 0 {
			from := float64(int64(p) * t.width)
			to := min(from+float64(t.width), float64(t.span))
			points = append(points, report.Point{X: (from + to) / 2 / t.unit, Y: totals[p] / weight})
		}
	}
	return points
}

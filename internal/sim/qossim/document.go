package qossim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/sim/report"
)

const (
	title = "QoS simulation"
	plant = "A simulation of slotwise's own plant: 10 nodes of 8 cores, each with one gold, one silver and two bronze instances. " +
		"rr is round robin, cbwfq is class-based weighted fair queueing, priority is strict class order, " +
		"fixed is cbwfq with the highest constant cap on bronze that keeps gold's target, and mpc is the controller."
)

// Document lays the result out as tables and plots.
func (r *Result) Document() report.Document {
	window := r.scenario.Pattern.window()
	return report.Document{
		Title: title,
		Intro: []string{plant, r.scenario.describe() + " " + r.describeSeeds()},
		Sections: []report.Section{
			{
				Heading: fmt.Sprintf("Burst window (%d to %d s)", window.from, window.to),
				Text:    "Events count by their arrival time. Throughput is completions a second on one node.",
				Tables:  []report.Table{r.classTable(func(o *outcome) *byClass[classFigures[Estimate]] { return &o.summary.Window })},
			},
			{Heading: "What gold gained and bronze paid under mpc", Tables: []report.Table{r.comparisonTable()}, Text: r.describeInfeasible()},
			{Heading: "Over time", Text: "Each point is a mean over nodes and seeds.", Plots: r.plots()},
			{
				Heading: fmt.Sprintf("Whole run (%d to %d s)", measured.from, measured.to),
				Tables:  []report.Table{r.classTable(func(o *outcome) *byClass[classFigures[Estimate]] { return &o.summary.Whole }), r.runTable()},
			},
		},
	}
}

func (s Scenario) describe() string {
	parts := []string{fmt.Sprintf("Pattern %s, burst factor %v, interference %v, %s work", s.Pattern, s.Burst, s.Interference, s.Work)}
	add := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	add(s.Memory, "1 MiB for each queued event")
	add(s.GoldDoubles, "gold doubling")
	add(s.Headroom != DefaultScenario().Headroom, fmt.Sprintf("headroom %v", s.Headroom))
	add(s.WorkError != 0, fmt.Sprintf("model error in work %+.0f%%", 100*s.WorkError))
	add(s.InterferenceError != 0, fmt.Sprintf("model error in interference %+.0f%%", 100*s.InterferenceError))
	add(s.Late, "actuation one period late")
	add(s.NoFeedback, "feedback off")
	return strings.Join(parts, ", ") + "."
}

func (r *Result) describeSeeds() string {
	if r.seeds == 1 {
		return fmt.Sprintf("Seed %d.", r.seed)
	}
	return fmt.Sprintf("Means of %d seeds from %d, with 95%% confidence intervals; comparisons are paired by seed.", r.seeds, r.seed)
}

func (r *Result) describeInfeasible() string {
	var shares []string
	for class := range classCount {
		if share := r.controller().summary.Window.of(class).Infeasible.Mean; share >= 0.005 {
			shares = append(shares, fmt.Sprintf("%s in %.0f%%", classes[class].Name, 100*share))
		}
	}
	if len(shares) == 0 {
		return ""
	}
	return "No caps could meet the target of " + strings.Join(shares, " and of ") + " of the window's steps."
}

// Show writes an estimate, scaled, with a verb such as "%.1f". A "+" in the verb signs only the mean.
func (e Estimate) Show(verb string, scale float64) string {
	text := fmt.Sprintf(verb, e.Mean*scale)
	if strings.Trim(text, "-0.") == "" { // no "-0.0"
		text = fmt.Sprintf(verb, 0.0)
	}
	if e.CI95 != nil {
		text += " ±" + fmt.Sprintf(strings.Replace(verb, "+", "", 1), *e.CI95*scale)
	}
	return text
}

func (e Estimate) milliseconds() string {
	if e.Mean >= 1000 {
		return e.Show("%.0f", 1)
	}
	return e.Show("%.1f", 1)
}

func (p policy) label() string {
	switch {
	case p.name == tunedName:
		return fmt.Sprintf("tuned %v:%v:%v", p.weights[gold], p.weights[silver], p.weights[bronze])
	case p.name == fixedName && p.bronzeCap == 0:
		return "fixed, no cap"
	case p.name == fixedName:
		return fmt.Sprintf("fixed at %.2f", p.bronzeCap)
	}
	return p.name
}

func (r *Result) classTable(period func(*outcome) *byClass[classFigures[Estimate]]) report.Table {
	t := report.Table{Labels: 2, Header: []string{"class", "policy", "mean ms", "p95 ms", "p99 ms", "violations %", "target %", "throughput", "peak backlog"}}
	for class := range classCount {
		for _, o := range r.outcomes {
			f := period(o).of(class)
			t.Rows = append(t.Rows, []string{
				classes[class].Name, o.label(), f.MeanMS.milliseconds(), f.P95MS.milliseconds(), f.P99MS.milliseconds(),
				f.ViolationRate.Show("%.2f", 100), fmt.Sprintf("%.0f", 100*classes[class].Target),
				f.Throughput.Show("%.1f", 1), f.PeakBacklog.Show("%.0f", 1),
			})
		}
	}
	return t
}

func (r *Result) comparisonTable() report.Table {
	t := report.Table{Labels: 1, Header: []string{"against", "gold mean %", "gold violations, points", "bronze throughput %", "bronze mean s"}}
	for _, o := range r.baselines() {
		c := compare(r.controller().runs, o.runs)
		t.Rows = append(t.Rows, []string{
			o.label(), c.GoldMeanChange.Show("%+.1f", 100), c.GoldViolationDifference.Show("%+.2f", 100),
			c.BronzeThroughputChange.Show("%+.1f", 100), c.BronzeMeanDifferenceMS.Show("%+.1f", 1e-3),
		})
	}
	return t
}

func (r *Result) runTable() report.Table {
	t := report.Table{Labels: 1, Header: []string{"policy", "CPU used %", "gold settles s", "drain s", "cap movement, cores"}}
	for _, o := range r.outcomes {
		f := &o.summary
		settles := f.SettleS.Show("%.0f", 1)
		if int(f.SettleS.Mean) == arrivalsEnd-r.scenario.Pattern.window().from {
			settles = "never"
		}
		t.Rows = append(t.Rows, []string{o.label(), f.Utilisation.Show("%.1f", 100), settles, f.DrainS.Show("%.1f", 1), f.CapMovement.Show("%.1f", 1)})
	}
	return t
}

// overTime plots a figure of one class under each policy, taken over a trailing number of seconds.
func (r *Result) overTime(class int, what, unit string, trailing int, value func(s second, nodeSeconds float64) float64) report.Plot {
	p := report.Plot{Title: classes[class].Name + ": " + what, XLabel: "time, s", YLabel: unit}
	if w := r.scenario.Pattern.window(); w != measured && r.scenario.Pattern != None {
		p.Band = report.Band{Name: "burst", From: float64(w.from), To: float64(w.to)}
	}
	// The searched baselines go last, so that the others have the same colours in every report.
	for _, o := range slices.Concat(r.outcomes[:len(baselines)], []*outcome{r.controller()}, r.baselines()[len(baselines):]) {
		line := report.Line{Name: o.label()}
		for end := 1; end <= arrivalsEnd; end++ {
			over := span{max(0, end-trailing), end}
			line.Points = append(line.Points, report.Point{X: float64(end), Y: value(o.timeline.sum(class, over), over.seconds()*float64(nodes*r.seeds))})
		}
		p.Lines = append(p.Lines, line)
	}
	return p
}

func (r *Result) responsePlot(class int) report.Plot {
	p := r.overTime(class, "mean response time", "ms", 1, func(s second, _ float64) float64 { return 1000 * s.response / s.events })
	p.LogY = class == bronze
	return p
}

func (r *Result) violationPlot(class int) report.Plot {
	p := r.overTime(class, "violation rate over 10 s", "%", 10, func(s second, _ float64) float64 { return 100 * s.late / s.events })
	p.Level = report.Level{Name: "target", Y: 100 * classes[class].Target}
	return p
}

func (r *Result) capPlot(class int) report.Plot {
	return r.overTime(class, "CPU cap of an instance (4 is no cap)", "cores", 1, func(s second, n float64) float64 { return s.caps / n / perNode(class) })
}

func (r *Result) plots() []report.Plot {
	var plots []report.Plot
	for class := range classCount {
		plots = append(plots, r.responsePlot(class), r.violationPlot(class))
	}
	return append(plots,
		r.capPlot(bronze),
		r.overTime(bronze, "throughput on one node", "events a second", 1, func(s second, n float64) float64 { return s.completions / n }),
		r.capPlot(silver),
		r.overTime(bronze, "memory limit of an instance", "GiB", 1, func(s second, n float64) float64 { return s.memory / n / perNode(bronze) / (1 << 30) }),
	)
}

// Document lays the suite out as tables, with plots for each pattern.
func (s *Suite) Document() report.Document {
	d := report.Document{Title: title, Intro: []string{
		plant,
		"Figures are for the burst window, and throughput is completions a second on one node. " + s.Patterns[0].Result.describeSeeds(),
	}}
	d.Sections = append(d.Sections,
		report.Section{Heading: "Each pattern", Tables: experimentTables("pattern", s.Patterns)},
		report.Section{Heading: "One factor at a time, on the step", Tables: experimentTables("factor", s.Factors)},
	)
	for _, e := range s.Patterns {
		r := e.Result
		d.Sections = append(d.Sections, report.Section{
			Heading: "Over time: " + e.Name,
			Plots:   []report.Plot{r.responsePlot(gold), r.violationPlot(gold), r.responsePlot(bronze), r.capPlot(bronze)},
		})
	}
	return d
}

// experimentTables gives each policy's figures, and then the controller against each baseline.
func experimentTables(kind string, experiments []experiment) []report.Table {
	own := report.Table{Labels: 2, Header: []string{kind, "policy", "gold mean ms", "gold violations %", "silver violations %", "bronze throughput", "bronze mean s", "cap movement"}}
	against := report.Table{Labels: 2}
	for _, e := range experiments {
		for _, o := range e.Result.outcomes {
			w := &o.summary.Window
			own.Rows = append(own.Rows, []string{
				e.Name, o.label(), w.Gold.MeanMS.milliseconds(), w.Gold.ViolationRate.Show("%.2f", 100), w.Silver.ViolationRate.Show("%.2f", 100),
				w.Bronze.Throughput.Show("%.1f", 1), w.Bronze.MeanMS.Show("%.2f", 1e-3), o.summary.CapMovement.Show("%.1f", 1),
			})
		}
		t := e.Result.comparisonTable()
		against.Header = append([]string{kind, "mpc against"}, t.Header[1:]...)
		for _, row := range t.Rows {
			against.Rows = append(against.Rows, append([]string{e.Name}, row...))
		}
	}
	return []report.Table{own, against}
}

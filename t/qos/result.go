//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/sim/qossim"
	"github.com/slotwise/slotwise/internal/sim/report"
)

// result is one run's figures for the burst.
type result struct {
	goldMeanMS, goldLate   float64   // of the events that arrived in it
	bronzeDone             float64   // events a second
	goldCores, bronzeCores float64   // used
	foreign                float64   // the share of the workloads' core that went to anything else
	driverBusy             float64   // the share of the other core that was in use
	caps                   []float64 // that the controller gave bronze, period by period
}

func newResult(goldEvents, bronzeEvents []event, before, after clocks, caps []float64) result {
	share := func(d time.Duration) float64 { return d.Seconds() / after.wall.Sub(before.wall).Seconds() }
	r := result{
		goldCores:   share(after.gold - before.gold),
		bronzeCores: share(after.bronze - before.bronze),
		driverBusy:  1 - share(after.driverIdle-before.driverIdle),
		caps:        caps,
	}
	r.foreign = max(0, 1-share(after.sharedIdle-before.sharedIdle)-r.goldCores-r.bronzeCores)
	counted := slices.DeleteFunc(goldEvents, func(e event) bool { return e.arrival < burstStart })
	for _, e := range counted {
		response := e.done - e.arrival
		r.goldMeanMS += 1000 * response.Seconds() / float64(len(counted))
		if response > gold.Deadline {
			r.goldLate += 1 / float64(len(counted))
		}
	}
	for _, e := range bronzeEvents {
		if e.done >= burstStart && e.done < arrivalsEnd {
			r.bronzeDone += 1 / (arrivalsEnd - burstStart).Seconds()
		}
	}
	return r
}

func (r result) String() string {
	text := fmt.Sprintf("gold %5.1f ms, %5.2f%% late, %.2f cores; bronze %4.1f/s, %.2f cores; foreign %4.1f%%, other core %3.0f%% busy",
		r.goldMeanMS, 100*r.goldLate, r.goldCores, r.bronzeDone, r.bronzeCores, 100*r.foreign, 100*r.driverBusy)
	if slices.ContainsFunc(r.caps, func(cores float64) bool { return cores > 0 }) {
		text += fmt.Sprintf("; caps %.2g", r.caps)
	}
	return text
}

type figure func(result) float64

func goldMean(r result) float64    { return r.goldMeanMS }
func goldLate(r result) float64    { return r.goldLate }
func goldCores(r result) float64   { return r.goldCores }
func bronzeDone(r result) float64  { return r.bronzeDone }
func bronzeCores(r result) float64 { return r.bronzeCores }
func foreign(r result) float64     { return r.foreign }

func (a *arm) mean(f figure) qossim.Estimate {
	return qossim.EstimateOf(len(a.results), func(i int) float64 { return f(a.results[i]) })
}

// change is relative to another arm, repeat by repeat.
func (a *arm) change(f figure, from *arm) qossim.Estimate {
	return qossim.EstimateOf(len(a.results), func(i int) float64 { return f(a.results[i])/f(from.results[i]) - 1 })
}

// bestFixed returns the cap that keeps gold's target and lets bronze do most, or nil if none keeps it.
func bestFixed(fixed []*arm) (best *arm) {
	for _, a := range fixed {
		if a.mean(goldLate).Mean <= gold.Target && (best == nil || a.mean(bronzeDone).Mean > best.mean(bronzeDone).Mean) {
			best = a
		}
	}
	return best
}

func summary(none, nice, controller *arm, fixed []*arm) report.Document {
	figures := report.Table{Labels: 1, Header: []string{"arm", "gold mean ms", "gold late %", "gold cores", "bronze events/s", "bronze cores", "foreign CPU %"}}
	for _, a := range slices.Concat([]*arm{none, nice}, fixed, []*arm{controller}) {
		figures.Rows = append(figures.Rows, []string{
			a.name, a.mean(goldMean).Show("%.1f", 1), a.mean(goldLate).Show("%.2f", 100), a.mean(goldCores).Show("%.2f", 1),
			a.mean(bronzeDone).Show("%.1f", 1), a.mean(bronzeCores).Show("%.2f", 1), a.mean(foreign).Show("%.1f", 100),
		})
	}
	baselines, verdict := []*arm{none, nice}, "No fixed cap keeps gold's target."
	if best := bestFixed(fixed); best != nil {
		baselines, verdict = append(baselines, best), "The best fixed cap that keeps gold's target is "+best.name+"."
	}
	changes := report.Table{Labels: 1, Header: []string{"against", "gold mean %", "bronze events %"}}
	for _, a := range baselines {
		changes.Rows = append(changes.Rows, []string{a.name, controller.change(goldMean, a).Show("%+.1f", 100), controller.change(bronzeDone, a).Show("%+.1f", 100)})
	}
	return report.Document{
		Title: "QoS on real processes",
		Intro: []string{fmt.Sprintf("Means of %d repeats in the burst, with 95%% confidence intervals. At most %v%% of gold's events may take over %v.",
			len(none.results), 100*gold.Target, gold.Deadline)},
		Sections: []report.Section{
			{Heading: "Each arm", Tables: []report.Table{figures}},
			{Heading: "The controller, paired by repeat", Text: verdict, Tables: []report.Table{changes}},
		},
	}
}

package qossim

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
)

// shared remembers runs, so that tests which need the same one pay for it once.
var shared = &runner{outcomes: map[trial]*outcome{}}

func runs(t *testing.T, p policy, seeds int, change func(*Scenario)) *outcome {
	t.Helper()
	s := DefaultScenario()
	if change != nil {
		change(&s)
	}
	o, err := shared.outcome(t.Context(), s, p, 1, seeds)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func atMost(t *testing.T, what string, got, limit float64) {
	t.Helper()
	t.Logf("%s: %.4g (at most %.4g)", what, got, limit)
	if !(got <= limit) {
		t.Errorf("%s is %.4g, want at most %.4g", what, got, limit)
	}
}

var goldTolerance = 1.25 * classes[gold].Target

func TestDefaultBurst(t *testing.T) {
	mpc, rr, cbwfq := runs(t, controlled, 10, nil), runs(t, roundRobin, 10, nil), runs(t, weighted, 10, nil)
	cautious := runs(t, controlled, 3, func(s *Scenario) { s.Headroom = 0.25 })
	atMost(t, "gold's mean against rr's, with a headroom", compare(cautious.runs, rr.runs).GoldMeanChange.Mean, -0.53)
	atMost(t, "bronze's throughput with a headroom, over the default's", 1+compare(cautious.runs, mpc.runs).BronzeThroughputChange.Mean, 0.8)
	atMost(t, "gold's mean", mpc.summary.Window.Gold.MeanMS.Mean, cbwfq.summary.Window.Gold.MeanMS.Mean)
	atMost(t, "gold's violation rate", mpc.summary.Window.Gold.ViolationRate.Mean, goldTolerance)
	atMost(t, "silver's violation rate", mpc.summary.Window.Silver.ViolationRate.Mean, classes[silver].Target)

	// Only completed events are counted, so this also shows that none is dropped.
	for class := range classCount {
		for at, s := range mpc.timeline[class] {
			if s.events != rr.timeline[class][at].events {
				t.Fatalf("%s has other arrivals in second %d under mpc than under rr", classes[class].Name, at)
			}
		}
	}
}

func TestBronzePaysNothingWithoutInterference(t *testing.T) {
	none := func(s *Scenario) { s.Interference = 0 }
	change := compare(runs(t, controlled, 3, none).runs, runs(t, weighted, 3, none).runs).BronzeThroughputChange
	atMost(t, "the change in bronze's throughput", math.Abs(change.Mean), 0.02)
}

func TestBronzePaysNothingWithoutABurst(t *testing.T) {
	calm := runs(t, controlled, 1, func(s *Scenario) { s.Pattern = None })
	atMost(t, "bronze's violation rate", calm.summary.Whole.Bronze.ViolationRate.Mean, 0.01)
}

func TestStrongInterferenceNeedsCaps(t *testing.T) {
	strong := func(s *Scenario) { s.Interference = 0.6 }
	mpc, cbwfq := runs(t, controlled, 10, strong), runs(t, weighted, 10, strong)
	atMost(t, "gold's violation rate", mpc.summary.Window.Gold.ViolationRate.Mean, goldTolerance)
	difference := compare(mpc.runs, cbwfq.runs).GoldViolationDifference
	atMost(t, "the top of the interval of its difference from cbwfq's", difference.Mean+*difference.CI95, 0)
}

// Stable means that gold keeps its promise, and that the caps settle. Bronze's two caps, going down once
// and up again, move 12 cores; swinging every period, they would move 900.
func TestLoopStaysStable(t *testing.T) {
	for name, change := range map[string]func(*Scenario){
		"work low":          func(s *Scenario) { s.WorkError = -0.5 },
		"work high":         func(s *Scenario) { s.WorkError = 0.5 },
		"interference low":  func(s *Scenario) { s.InterferenceError = -0.5 },
		"interference high": func(s *Scenario) { s.InterferenceError = 0.5 },
		"late":              func(s *Scenario) { s.Late = true },
		// Without headroom the caps sit in mid-range, where no floor hides a swing.
		"late, with a high loop gain": func(s *Scenario) { s.Headroom, s.InterferenceError, s.Late = 0, -0.5, true },
		"all at once": func(s *Scenario) {
			s.Interference, s.WorkError, s.InterferenceError, s.Late = 0.6, -0.5, -0.5, true
		},
	} {
		f := runs(t, controlled, 1, change).summary
		atMost(t, name+": gold's violation rate", f.Window.Gold.ViolationRate.Mean, goldTolerance)
		atMost(t, name+": cap movement", f.CapMovement.Mean, 45)
	}
}

func TestTheFixedCapIsTheHighestThatKeepsGoldsTarget(t *testing.T) {
	busier := func(s *Scenario) { s.Interference = 0.5 }
	s := DefaultScenario()
	busier(&s)
	r := &runner{Options: Options{Seed: 1, Seeds: 1}, outcomes: shared.outcomes}
	fixed, err := r.bestFixedCap(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	late := func(p policy) float64 { return runs(t, p, 1, busier).summary.Window.Gold.ViolationRate.Mean }
	atMost(t, "gold's violation rate", late(fixed), classes[gold].Target)
	fixed.bronzeCap += float64(threads-lowestFixedCap) / (1 << capHalvings)
	atMost(t, "the target over the rate under the next cap", classes[gold].Target/late(fixed), 1)
}

func TestControllerSparesBronzeFromPaging(t *testing.T) {
	memory := func(s *Scenario) { s.Memory = true }
	throughput := func(p policy, seeds int, change func(*Scenario)) float64 {
		return runs(t, p, seeds, change).runs[0].Window.Bronze.Throughput
	}
	atMost(t, "what paging leaves under cbwfq", throughput(weighted, 1, memory)/throughput(weighted, 10, nil), 0.8)
	atMost(t, "what paging takes under mpc", 1-throughput(controlled, 1, memory)/throughput(controlled, 10, nil), 0.05)
}

func TestTuningAndProgress(t *testing.T) {
	var done, total int
	options := Options{Seed: 1, Seeds: 1, Tune: true, Progress: func(d, all int) { done, total = d, all }}
	scenario := DefaultScenario()
	scenario.Pattern = None
	result, err := Run(t.Context(), scenario, options)
	if err != nil {
		t.Fatal(err)
	}
	if done != 21 || total != 21 {
		t.Errorf("progress ended at %d of %d, want 5 policies, 6 trials of a cap, 9 tuning runs and the winner", done, total)
	}
	suite := newSuite()
	for _, list := range [][]experiment{suite.Patterns, suite.Factors} {
		for i := range list {
			if err := list[i].scenario.validate(); err != nil {
				t.Errorf("%s: %v", list[i].Name, err)
			}
			list[i].Result = result
		}
	}
	var page strings.Builder
	if err := suite.Document().WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	if got, want := strings.Count(page.String(), `">tuned `), 2*(len(suite.Patterns)+len(suite.Factors)); got != want {
		t.Errorf("the tuned baseline has %d rows, want %d", got, want)
	}
}

func TestACancelledRunStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := RunSuite(ctx, Options{Seeds: maxSeeds}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

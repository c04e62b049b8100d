package qossim

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/slotwise/slotwise/internal/qos"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*math.Abs(want)) {
		t.Errorf("%s is %.5g, want %.5g within %v%%", what, got, want, 100*tolerance)
	}
}

func TestPlantMatchesQueueingTheory(t *testing.T) {
	for _, c := range []struct {
		name         string
		threads      int
		rate, wantMS float64
		seeds        uint64
	}{{"M/M/1", 1, 25, 40, 200}, {"M/M/8", 8, 300, 23.6, 20}} {
		sums := &tally{window: measured}
		for seed := range c.seeds {
			arrivals := source{random: stream(seed, 0), work: Exponential, base: c.rate, peak: c.rate, end: arrivalsEnd}
			n := &node{cores: nodeCores, tally: sums, instances: []instance{{threads: c.threads, source: arrivals, limits: qos.Limits{Weight: 1, Memory: ownMemory}}}}
			n.start()
			n.runUntil(2 * arrivalsEnd)
		}
		f := sums.figures().Whole.Gold
		t.Logf("%s: mean %.2f ms", c.name, f.MeanMS)
		near(t, c.name+"'s mean", f.MeanMS, c.wantMS, 0.03)
		if c.threads == 1 { // its response time is exponential
			near(t, "p99", f.P99MS, c.wantMS*math.Log(100), 0.03)
			near(t, "the violation rate", f.ViolationRate, math.Exp(-100/c.wantMS), 0.03)
		}
	}
}

func TestSpeeds(t *testing.T) {
	speed := func(cores, busy, others float64) float64 { return cores / busy / (1 + 0.4*others/8) }
	for _, c := range []struct {
		name   string
		policy policy
		change func(*node)
		want   []float64
	}{
		{"rr", roundRobin, nil, []float64{speed(2, 3, 6), speed(2, 4, 6), speed(2, 4, 6), speed(2, 4, 6)}},
		{"cbwfq", weighted, nil, []float64{speed(3, 3, 5), speed(10.0/3, 4, 14.0/3), speed(5.0/6, 4, 43.0/6), speed(5.0/6, 4, 43.0/6)}},
		{"priority", priority, nil, []float64{speed(3, 3, 5), speed(4, 4, 4), speed(0.5, 4, 7.5), speed(0.5, 4, 7.5)}},
		{"caps and twice the memory limit", roundRobin, func(n *node) {
			for i := range n.instances {
				n.instances[i].limits.Cap = 1.5
			}
			n.instances[3].waiting.events = make([]event, 12<<10)
		}, []float64{speed(1.5, 3, 4.5), speed(1.5, 4, 4.5), speed(1.5, 4, 4.5), speed(1.5, 4, 4.5) / 2}},
	} {
		s := DefaultScenario()
		s.Memory = true
		n := newNode(s, c.policy, 1, 0, nil)
		for i, busy := range []int{3, 4, 4, 4} {
			n.instances[i].running = make([]event, busy)
		}
		if c.change != nil {
			c.change(n)
		}
		n.setSpeeds()
		var got []float64
		for _, in := range n.instances {
			got = append(got, in.speed)
		}
		if diff := cmp.Diff(c.want, got, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
			t.Errorf("%s: %s", c.name, diff)
		}
	}
}

func TestPatternsOfferTheirLoad(t *testing.T) {
	// The mean of the shape over the burst window.
	for pattern, share := range map[Pattern]float64{None: 0, Step: 1, Spikes: 1.0 / 6, Ramp: 0.5, Sine: 0.5, OnOff: 1.0 / 3} {
		const seeds = 100
		var events float64
		for seed := range uint64(seeds) {
			s := source{random: stream(seed, 1), work: Constant, base: 5, peak: 20, shape: pattern.shape(stream(seed, 0)), end: arrivalsEnd}
			for e := s.after(0); e.arrival < arrivalsEnd; e = s.after(e.arrival) {
				events += indicator(pattern.window().holds(e.arrival))
			}
		}
		near(t, string(pattern), events/seeds/pattern.window().seconds(), 5+15*share, 0.05)
	}
}

func TestWorkHasItsMeanAndVariation(t *testing.T) {
	for work, variation := range map[Work]float64{Constant: 0, Exponential: 1, Lognormal: 2} {
		const draws = 500_000
		random, sum, squares := stream(1, 0), 0.0, 0.0
		for range draws {
			x := work.draw(random) / meanWork
			sum, squares = sum+x, squares+x*x
		}
		near(t, string(work)+"'s mean", sum/draws, 1, 0.01)
		near(t, string(work)+"'s mean square", squares/draws, 1+variation*variation, 0.1)
	}
}

func TestIntervals(t *testing.T) {
	for degrees, want := range map[int]float64{1: 12.706, 7: 2.365, 9: 2.262, 29: 2.045, 999: 1.962} {
		near(t, "Student's t", student975(degrees), want, 3e-4)
	}
	e := EstimateOf(3, func(i int) float64 { return float64(2 * i) })
	if got, want := e.Show("%+.2f", 1), "+2.00 ±4.97"; got != want {
		t.Errorf("0, 2 and 4 give %s, want %s", got, want)
	}
	if got := (Estimate{Mean: -0.001}).Show("%+.1f", 1); got != "+0.0" {
		t.Errorf("a tiny loss shows as %s", got)
	}
}

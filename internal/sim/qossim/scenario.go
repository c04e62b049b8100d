// Package qossim simulates a small cluster whose low-priority load bursts, under the QoS controller and four
// baselines. The plant is this project's own; docs/qos.md describes it.
package qossim

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/qos"
)

// Pattern is how bronze's load varies.
type Pattern string

const (
	None   Pattern = "none"
	Step   Pattern = "step"
	Spikes Pattern = "spikes"
	Ramp   Pattern = "ramp"
	Sine   Pattern = "sine"
	OnOff  Pattern = "onoff"
)

var patterns = []Pattern{None, Step, Spikes, Ramp, Sine, OnOff}

// Work is the distribution of an event's CPU time.
type Work string

const (
	Exponential Work = "exponential"
	Constant    Work = "constant"
	Lognormal   Work = "lognormal" // with a coefficient of variation of 2
)

// Scenario is one experiment. Its last five fields concern only the controller.
type Scenario struct {
	Pattern      Pattern `json:"pattern"`
	Burst        float64 `json:"burst"` // bronze's peak load over its base load
	Interference float64 `json:"interference"`
	Work         Work    `json:"work"`
	Memory       bool    `json:"memory"` // queued events take memory
	GoldDoubles  bool    `json:"gold_doubles"`

	Headroom          float64 `json:"headroom"`
	WorkError         float64 `json:"work_error"` // of the model: 0.5 makes its figure 50% too high
	InterferenceError float64 `json:"interference_error"`
	Late              bool    `json:"late"` // limits take effect one period after they are chosen
	NoFeedback        bool    `json:"no_feedback"`
}

// DefaultScenario is a fourfold step in bronze's load.
func DefaultScenario() Scenario {
	return Scenario{Pattern: Step, Burst: 4, Interference: 0.4, Work: Exponential, Headroom: qos.DefaultConfig().Headroom}
}

// The bounds keep the backlog, and so a run's time and memory, modest.
func (s Scenario) validate() error {
	return cmp.Or(
		oneOf("pattern", s.Pattern, patterns),
		oneOf("work", s.Work, []Work{Exponential, Constant, Lognormal}),
		within("burst", s.Burst, 1, 16),
		within("interference", s.Interference, 0, 2),
		within("headroom", s.Headroom, 0, 0.9),
		within("work error", s.WorkError, -0.9, 3),
		within("interference error", s.InterferenceError, -1, 3),
	)
}

func oneOf[T ~string](name string, value T, known []T) error {
	if slices.Contains(known, value) {
		return nil
	}
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = string(k)
	}
	return fmt.Errorf("unknown %s %q; use one of %s", name, value, strings.Join(names, ", "))
}

func within(name string, value, low, high float64) error {
	if value >= low && value <= high {
		return nil
	}
	return fmt.Errorf("%s is %v; give a number from %v to %v", name, value, low, high)
}

// span is a range of whole seconds of virtual time.
type span struct{ from, to int }

func (s span) holds(t float64) bool { return t >= float64(s.from) && t < float64(s.to) }
func (s span) seconds() float64     { return float64(s.to - s.from) }

const arrivalsEnd = 180

var (
	measured   = span{30, arrivalsEnd} // what comes before is warm-up
	singleSpan = span{60, 120}
)

// window is the burst window. A pattern that recurs has no single burst, so all of the measured time counts.
func (p Pattern) window() span {
	if p == Spikes || p == Sine || p == OnOff {
		return measured
	}
	return singleSpan
}

// shape returns how far into its burst the load is at each time, from 0 to 1.
func (p Pattern) shape(random *rand.Rand) func(t float64) float64 {
	switch p {
	case Step:
		return func(t float64) float64 { return indicator(singleSpan.holds(t)) }
	case Spikes:
		return func(t float64) float64 { return indicator(int(t)%30 < 5) }
	case Ramp:
		return func(t float64) float64 {
			return indicator(singleSpan.holds(t)) * (t - float64(singleSpan.from)) / singleSpan.seconds()
		}
	case Sine:
		return func(t float64) float64 { return (1 - math.Cos(2*math.Pi*t/60)) / 2 }
	case OnOff:
		const meanOff, meanOn = 20, 10
		var switches []float64
		for t := 0.0; t < arrivalsEnd; {
			on := t + meanOff*random.ExpFloat64()
			t = on + meanOn*random.ExpFloat64()
			switches = append(switches, on, t)
		}
		return func(t float64) float64 {
			passed, _ := slices.BinarySearch(switches, t)
			return float64(passed % 2)
		}
	}
	return func(float64) float64 { return 0 }
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// draw returns one event's CPU seconds.
func (w Work) draw(random *rand.Rand) float64 {
	switch w {
	case Constant:
		return meanWork
	case Lognormal:
		variance := math.Log(1 + 2*2)
		return meanWork * math.Exp(math.Sqrt(variance)*random.NormFloat64()-variance/2)
	}
	return meanWork * random.ExpFloat64()
}

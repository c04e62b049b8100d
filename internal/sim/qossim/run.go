package qossim

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
)

const (
	maxSeeds    = 1000
	tuningSeeds = 3
	tunedName   = "cbwfq_tuned"
	fixedName   = "fixed_cap"

	// The search for the best fixed cap halves the range from the controller's floor to no cap this often.
	capHalvings    = 5
	capTrials      = capHalvings + 1 // it tries no cap first
	lowestFixedCap = 1
)

var tuningWeights = [][classCount]float64{classWeights, {8, 3, 1}, {16, 4, 1}}

// Options says how often to run a scenario.
type Options struct {
	Seed     uint64 // the first
	Seeds    int
	Tune     bool                  // add cbwfq with the best of three sets of weights
	Progress func(done, total int) // may be nil
}

// Result is one scenario under every policy.
type Result struct {
	scenario Scenario
	seed     uint64
	seeds    int
	outcomes []*outcome // the controller's is last
}

// outcome is one policy's runs.
type outcome struct {
	policy
	runs     []figures[float64] // by seed
	summary  figures[Estimate]
	timeline timeline // summed over the seeds
}

// runner counts runs for the progress report, and repeats none.
type runner struct {
	Options
	done, total int
	outcomes    map[trial]*outcome
}

type trial struct {
	scenario Scenario
	policy   policy
	seed     uint64
}

func newRunner(o Options, scenarios int) (*runner, error) {
	if o.Seeds < 1 || o.Seeds > maxSeeds {
		return nil, fmt.Errorf("seeds is %d; give a number from 1 to %d", o.Seeds, maxSeeds)
	}
	runs := (len(baselines) + 2 + capTrials) * o.Seeds // the 2 are the fixed cap and the controller
	if o.Tune {
		runs += len(tuningWeights)*tuningSeeds + o.Seeds
	}
	return &runner{Options: o, total: runs * scenarios, outcomes: map[trial]*outcome{}}, nil
}

// Run simulates a scenario under rr, cbwfq, priority, the best fixed cap and mpc, all on the same arrivals.
func Run(ctx context.Context, s Scenario, o Options) (*Result, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	r, err := newRunner(o, 1)
	if err != nil {
		return nil, err
	}
	return r.result(ctx, s)
}

func (r *runner) result(ctx context.Context, s Scenario) (*Result, error) {
	fixed, err := r.bestFixedCap(ctx, s)
	if err != nil {
		return nil, err
	}
	policies := append(slices.Clone(baselines), fixed)
	if r.Tune {
		tuned, err := r.tune(ctx, s)
		if err != nil {
			return nil, err
		}
		policies = append(policies, tuned)
	}
	result := &Result{scenario: s, seed: r.Seed, seeds: r.Seeds}
	for _, p := range append(policies, controlled) {
		o, err := r.outcome(ctx, s, p, r.Seed, r.Seeds)
		if err != nil {
			return nil, err
		}
		result.outcomes = append(result.outcomes, o)
	}
	return result, nil
}

// bestFixedCap returns cbwfq with the highest cap on bronze under which gold keeps its target in the burst
// window, or with the lowest cap if none does. It chooses on the seeds that are reported, which favours it.
func (r *runner) bestFixedCap(ctx context.Context, s Scenario) (policy, error) {
	capped := func(cores float64) policy { return policy{name: fixedName, weights: classWeights, bronzeCap: cores} }
	keeps := func(o *outcome) bool { return o.summary.Window.Gold.ViolationRate.Mean <= classes[gold].Target }
	uncapped, err := r.outcome(ctx, s, weighted, r.Seed, r.Seeds)
	if err != nil {
		return policy{}, err
	}
	if keeps(uncapped) {
		r.count(capHalvings * r.Seeds)
		return capped(0), nil
	}
	low, high := float64(lowestFixedCap), float64(threads)
	for range capHalvings {
		middle := (low + high) / 2
		o, err := r.outcome(ctx, s, capped(middle), r.Seed, r.Seeds)
		if err != nil {
			return policy{}, err
		}
		if keeps(o) {
			low = middle
		} else {
			high = middle
		}
	}
	return capped(low), nil
}

// tune picks the weights that give gold the fewest violations, on the seeds after those that are reported.
func (r *runner) tune(ctx context.Context, s Scenario) (best policy, err error) {
	fewest := math.Inf(1)
	for _, weights := range tuningWeights {
		p := policy{name: tunedName, weights: weights}
		o, err := r.outcome(ctx, s, p, r.Seed+uint64(r.Seeds), tuningSeeds)
		if err != nil {
			return policy{}, err
		}
		if rate := o.summary.Window.Gold.ViolationRate.Mean; rate < fewest {
			best, fewest = p, rate
		}
	}
	return best, nil
}

func (r *runner) outcome(ctx context.Context, s Scenario, p policy, seed uint64, seeds int) (*outcome, error) {
	if !p.controlled {
		s.Headroom, s.WorkError, s.InterferenceError, s.Late, s.NoFeedback = 0, 0, 0, false, false
	}
	key := trial{s, p, seed}
	if o := r.outcomes[key]; o != nil {
		r.count(seeds)
		return o, nil
	}
	o := &outcome{policy: p}
	for i := range uint64(seeds) {
		t, err := simulate(ctx, s, p, seed+i)
		if err != nil {
			return nil, err
		}
		o.runs = append(o.runs, t.figures())
		for class := range t.timeline {
			for at, sums := range t.timeline[class] {
				o.timeline[class][at].add(sums)
			}
		}
		r.count(1)
	}
	o.summary = summarise(o.runs)
	r.outcomes[key] = o
	return o, nil
}

func (r *runner) count(runs int) {
	r.done += runs
	if r.Progress != nil {
		r.Progress(r.done, r.total)
	}
}

func (r *Result) controller() *outcome  { return r.outcomes[len(r.outcomes)-1] }
func (r *Result) baselines() []*outcome { return r.outcomes[:len(r.outcomes)-1] }

// MarshalJSON gives the burst window's means under "policies", and every figure with its interval under "details".
func (r *Result) MarshalJSON() ([]byte, error) {
	type headline struct {
		MeanMS        float64 `json:"mean_ms"`
		P99MS         float64 `json:"p99_ms"`
		ViolationRate float64 `json:"violation_rate"`
		Throughput    float64 `json:"throughput"`
	}
	type detail struct {
		Weights   [classCount]float64 `json:"class_weights"`
		BronzeCap float64             `json:"bronze_cap_cores,omitempty"`
		figures[Estimate]
	}
	policies, details, against := map[string]*byClass[headline]{}, map[string]detail{}, map[string]comparison{}
	for _, o := range r.outcomes {
		details[o.name] = detail{o.weights, o.bronzeCap, o.summary}
		if !o.controlled {
			against[o.name] = compare(r.controller().runs, o.runs)
		}
		if o.name == tunedName {
			continue
		}
		policies[o.name] = &byClass[headline]{}
		for class := range classCount {
			f := o.summary.Window.of(class)
			*policies[o.name].of(class) = headline{f.MeanMS.Mean, f.P99MS.Mean, f.ViolationRate.Mean, f.Throughput.Mean}
		}
	}
	window := r.scenario.Pattern.window()
	return json.Marshal(struct {
		Scenario Scenario                      `json:"scenario"`
		Seed     uint64                        `json:"seed"`
		Seeds    int                           `json:"seeds"`
		Window   [2]int                        `json:"burst_window_s"`
		Policies map[string]*byClass[headline] `json:"policies"`
		Against  map[string]comparison         `json:"mpc_against"`
		Details  map[string]detail             `json:"details"`
	}{r.scenario, r.seed, r.seeds, [2]int{window.from, window.to}, policies, against, details})
}

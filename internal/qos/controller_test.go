package qos

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const gib = 1 << 30

func newController(t testing.TB, config Config, node Node, workloads ...Workload) *Controller {
	t.Helper()
	c, err := New(config, node)
	if err == nil {
		err = c.SetWorkloads(workloads)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

var standard = []Workload{{"g", "gold", 4, 4 * gib}, {"s", "silver", 4, 4 * gib}, {"b1", "bronze", 4, 4 * gib}, {"b2", "bronze", 4, 4 * gib}}

func newStandard(t testing.TB) *Controller {
	return newController(t, DefaultConfig(), Node{8, 32 * gib}, standard...)
}

// cautious has a headroom, so that a burst is capped although gold is just within its target.
func cautious() Config {
	config := DefaultConfig()
	config.Headroom = 0.25
	return config
}

// load has steady gold and silver, and bronze at the given rate, of which it serves at most 90 a second.
func load(bronzeRate int64) map[string]Measurement {
	served := min(bronzeRate, 90)
	bronze := Measurement{Arrivals: bronzeRate, Completions: served, Queue: bronzeRate - served, CPUSeconds: 0.024 * float64(served)}
	return map[string]Measurement{
		"g": {Arrivals: 60, Completions: 60, Violations: 1, CPUSeconds: 1.45}, "s": {Arrivals: 60, Completions: 60, CPUSeconds: 1.45},
		"b1": bronze, "b2": bronze,
	}
}

func steps(c *Controller, n int, m map[string]Measurement) (last Record) {
	for range n {
		last = c.Step(m)
	}
	return last
}

func capped(r Record) (names []string) {
	for _, w := range r.Workloads {
		if w.Choice.Cap > 0 {
			names = append(names, w.Name)
		}
	}
	return names
}

func expectCapped(t *testing.T, r Record, want ...string) {
	t.Helper()
	if got := capped(r); !slices.Equal(got, want) {
		t.Errorf("step %d caps %q, want %q", r.Step, got, want)
	}
}

func TestStartsAsWeightedFairQueueing(t *testing.T) {
	share := func(weight float64) Limits { return Limits{Weight: weight, Memory: 4*gib + int64(16*gib*weight/7)} }
	if diff := cmp.Diff([]Limits{share(4), share(2), share(0.5), share(0.5)}, newStandard(t).Limits()); diff != "" {
		t.Error(diff)
	}
}

func TestCapsABurstAtOnceAndLiftsTheCapAfterIt(t *testing.T) {
	c := newStandard(t)
	expectCapped(t, steps(c, 20, load(50)))
	burst := c.Step(load(200))
	expectCapped(t, burst, "b1", "b2")
	if diff := cmp.Diff([]string{"bronze"}, burst.Infeasible); diff != "" {
		t.Error(diff)
	}
	if p := burst.Workloads[0].Prediction; p.ViolationRate > 0.02 || p.ArrivalRate != 60 {
		t.Errorf("gold's prediction is %+v", p)
	}
	expectCapped(t, steps(c, 30, load(50)))
}

func TestCapsNothingWithoutAReason(t *testing.T) {
	config := DefaultConfig()
	config.Interference = 0
	expectCapped(t, steps(newController(t, config, Node{Cores: 8}, standard...), 10, load(200)))

	idleAbove := load(200)
	idleAbove["g"], idleAbove["s"] = Measurement{}, Measurement{}
	expectCapped(t, steps(newStandard(t), 10, idleAbove))
}

func TestCapsAreLiftedSoonAfterALightLoadHasStopped(t *testing.T) {
	for _, rate := range []int64{1, 4, 12} {
		c := newController(t, cautious(), Node{Cores: 8}, standard[0], standard[2], standard[3])
		m := load(200)
		m["g"] = Measurement{Arrivals: rate, Completions: rate, CPUSeconds: 0.028 * float64(rate)}
		expectCapped(t, steps(c, 20, m), "b1", "b2")
		m["g"] = Measurement{}
		expectCapped(t, c.Step(m), "b1", "b2") // one empty period may be chance
		expectCapped(t, steps(c, int(15/rate), m))
	}
}

func TestReportsAPromiseThatNoCapCanKeep(t *testing.T) {
	m := load(50)
	m["g"] = Measurement{Arrivals: 30, Completions: 30, Violations: 8, CPUSeconds: 2.4}
	if r := steps(newStandard(t), 10, m); !slices.Contains(r.Infeasible, "gold") {
		t.Errorf("80 ms of work in 100 ms is not infeasible: %q", r.Infeasible)
	}
}

func TestFeedbackCorrectsTheModel(t *testing.T) {
	for _, feedback := range []bool{true, false} {
		config := DefaultConfig()
		config.Feedback, config.Interference, config.Classes[0].Work = feedback, 0, 5*time.Millisecond
		c := newController(t, config, Node{Cores: 8}, standard[0])
		p := steps(c, 400, map[string]Measurement{"g": {Arrivals: 50, Completions: 50, Violations: 1, CPUSeconds: 1}}).Workloads[0].Prediction
		if feedback && (math.Abs(p.WorkSeconds-0.02) > 1e-4 || math.Abs(p.ViolationRate-0.02) > 0.003) {
			t.Errorf("with feedback: %+v; want 20 ms and 2%%", p)
		}
		if !feedback && (p.WorkSeconds != 0.005 || p.Correction != 1) {
			t.Errorf("without feedback: %+v", p)
		}
	}
}

func TestMeasurementsMayCoverAnyTime(t *testing.T) {
	r := newStandard(t).Step(map[string]Measurement{"g": {Seconds: 2.5, Arrivals: 150, Completions: 150}})
	if got := r.Workloads[0].Prediction.ArrivalRate; got != 60 {
		t.Errorf("150 arrivals in 2.5 s are %v a second", got)
	}
}

func TestHoldsAndThenFallsBackWithoutMeasurements(t *testing.T) {
	c := newController(t, cautious(), Node{8, 32 * gib}, standard...)
	initial := c.Limits()
	steps(c, 5, load(200))
	held := c.Limits()
	for range heldPeriods {
		if r := c.Step(nil); r.Mode != Held || !slices.Equal(held, c.Limits()) {
			t.Fatalf("step %d is %s with %v, want %v held", r.Step, r.Mode, c.Limits(), held)
		}
	}
	r := c.Step(map[string]Measurement{"g": {CPUSeconds: math.NaN()}})
	if g := r.Workloads[0]; r.Mode != Fallback || g.Input != nil || !strings.HasPrefix(g.Rejected, "cpu_seconds: is NaN") {
		t.Errorf("got %+v", r)
	}
	if diff := cmp.Diff(initial, c.Limits()); diff != "" {
		t.Error(diff)
	}
	expectCapped(t, c.Step(load(200)), "b1", "b2")
}

func TestANeighbourCannotEscapeByKeepingQuiet(t *testing.T) {
	m := load(200)
	m["g"] = Measurement{Arrivals: 60, Completions: 60, Violations: 2, CPUSeconds: 1.7}
	delete(m, "b1")
	delete(m, "b2")
	expectCapped(t, steps(newStandard(t), 20, m), "b1", "b2")

	m["b1"], m["b2"] = Measurement{CPUSeconds: 2.4}, Measurement{CPUSeconds: 2.4}
	expectCapped(t, steps(newStandard(t), 20, m), "b1", "b2")
}

func TestOneWildReportIsSoonForgotten(t *testing.T) {
	for _, wild := range []Measurement{
		{Arrivals: 1e12, Completions: 1e12, Violations: 1e12, Queue: 1e12, CPUSeconds: 1e-9, Memory: maxMemory},
		{Seconds: 86400, Arrivals: 1, CPUSeconds: 1e9},
	} {
		c := newStandard(t)
		steps(c, 100, load(50))
		m := load(50)
		m["g"] = wild
		c.Step(m)
		r := steps(c, 30, load(50))
		expectCapped(t, r)
		if work := r.Workloads[0].Prediction.WorkSeconds; math.Abs(work-0.02) > 0.002 {
			t.Errorf("after %+v, the work is %v", wild, work)
		}
	}
}

func TestMemoryRunsAheadOfAGrowingQueue(t *testing.T) {
	c := newStandard(t)
	m := load(200)
	for queue := int64(110); queue < 7000; queue += 110 {
		b, set := m["b1"], 4*gib+queue<<20
		if limit := c.Limits()[2].Memory; limit < set {
			t.Fatalf("the limit is %d with a working set of %d", limit, set)
		}
		b.Queue, b.Memory = queue, set
		m["b1"] = b
		c.Step(m)
	}
	if l := c.Limits()[2]; math.Abs(float64(l.MaxQueue-(l.Memory-4*gib)>>20)) > 1 {
		t.Errorf("at 1 MiB an event, got %+v", l)
	}
}

func TestScarceMemoryGoesInClassOrder(t *testing.T) {
	c := newStandard(t)
	steps(c, 30, map[string]Measurement{"s": {Memory: 20 * gib}, "b1": {Memory: 20 * gib}})
	for i, want := range []int64{4, 20, 4, 4} {
		if got := c.Limits()[i].Memory; got != want*gib {
			t.Errorf("%s has %d bytes, want %d GiB", standard[i].Name, got, want)
		}
	}
}

func TestWorkloadsComeAndGo(t *testing.T) {
	c := newStandard(t)
	steps(c, 5, load(200))
	before := c.Limits()
	for want, bad := range map[string]Workload{
		`unknown class "tin"; use one of gold, silver, bronze`: {Name: "x", Class: "tin"},
		"a name of its own":            {Name: "g", Class: "gold"},
		"threads: is -1":               {Name: "x", Class: "gold", Threads: -1},
		"the others leave 17179869184": {Name: "x", Class: "gold", Memory: 17 * gib},
	} {
		if err := c.SetWorkloads(append(slices.Clone(standard), bad)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %s", err, want)
		}
	}
	if err := c.SetWorkloads(standard); err != nil || !slices.Equal(before, c.Limits()) {
		t.Errorf("refusals and a repeat changed the limits to %v (%v)", c.Limits(), err)
	}

	if err := c.SetWorkloads([]Workload{standard[2], standard[0]}); err != nil {
		t.Fatal(err)
	}
	if b := c.Limits()[0]; b.Weight != 1 || b.Cap != before[2].Cap {
		t.Errorf("the bronze that stayed has %+v", b)
	}
	r := c.Step(map[string]Measurement{"b1": load(200)["b1"]})
	if got := r.Workloads[1].Prediction.ArrivalRate; got != 60 {
		t.Errorf("gold's rate was forgotten: %v", got)
	}
}

// crowd is a busy node with the standard mix many times over.
func crowd(t testing.TB, copies int) (*Controller, map[string]Measurement) {
	var workloads []Workload
	m := map[string]Measurement{}
	for i := range copies {
		for _, w := range standard {
			m[fmt.Sprint(w.Name, "/", i)] = load(200)[w.Name]
			w.Name = fmt.Sprint(w.Name, "/", i)
			workloads = append(workloads, w)
		}
	}
	return newController(t, cautious(), Node{float64(8 * copies), int64(copies) * 32 * gib}, workloads...), m
}

func TestALargeNodeIsSteeredLikeASmallOne(t *testing.T) {
	c, m := crowd(t, 1)
	small := steps(c, 10, m)
	c, m = crowd(t, 32)
	large := steps(c, 10, m)
	want, got := small.Workloads[2].Choice.Cap, large.Workloads[2].Choice.Cap
	if want == 0 || got == 0 || got > 1.05*want || large.Candidates > 2*small.Candidates {
		t.Errorf("8 cores: cap %v from %d candidates; 256 cores: %v from %d", want, small.Candidates, got, large.Candidates)
	}
}

func TestViolationRateMatchesQueueingTheory(t *testing.T) {
	for _, c := range []struct{ load, cores, want, tolerance float64 }{
		{0.5, 1, math.Exp(-2.5), 1e-9},
		{0.25, 0.5, math.Exp(-1.25), 1e-9},
		{0, 4, math.Exp(-5), 1e-9},
		{1, 2, math.Exp(-5) * (1 + 5.0/3), 0.07}, // Erlang C is 1/3, and the two rates are equal
		{4, 4, 1, 0},
	} {
		if got := violationRate(c.load, c.cores, 0.02, 0.1); math.Abs(got/c.want-1) > c.tolerance {
			t.Errorf("%v on %v cores: got %v, want %v", c.load, c.cores, got, c.want)
		}
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func hostileMeasurement(random *rand.Rand) Measurement {
	count := func() int64 { return pick(random, 0, 0, 1, random.Int64N(300), random.Int64N(300), 1e12) }
	m := Measurement{
		Seconds: pick(random, 0, 0, 0.001, 86400), Arrivals: count(), Completions: count(), Queue: count(),
		CPUSeconds: pick(random, 0, 5e-324, 4*random.Float64(), 1e10), Memory: pick(random, 0, random.Int64N(8*gib), maxMemory),
	}
	m.Violations = min(count(), m.Completions)
	switch random.IntN(12) {
	case 0:
		*pick(random, &m.Seconds, &m.CPUSeconds) = pick(random, math.NaN(), math.Inf(1), -1, math.MaxFloat64)
	case 1:
		*pick(random, &m.Arrivals, &m.Completions, &m.Violations, &m.Queue, &m.Memory) = pick[int64](random, -1, math.MinInt64, math.MaxInt64)
	}
	return m
}

// hostileRun drives a random node with hostile measurements, checks every step, and returns them all as JSON.
func hostileRun(t *testing.T, seed uint64) (log []byte) {
	random := rand.New(rand.NewPCG(seed, 0))
	config := Config{Period: pick(random, 10*time.Millisecond, time.Second, time.Hour), Horizon: 1 + random.IntN(5),
		Interference: pick(random, 0, 0.4, 10), Headroom: pick(random, 0, 0.9), Feedback: random.IntN(4) > 0}
	for i := range 1 + random.IntN(6) {
		config.Classes = append(config.Classes, Class{
			fmt.Sprint("c", i), pick(random, minWork, time.Second/10, maxWork), pick(random, 1e-9, 0.02, 0.99), pick(random, 0.01, 1, maxWeight),
			pick(random, 1e-6, 1, maxPenalty), pick(random, minWork, time.Second/50, maxWork), pick(random, 0, 0, minCores, 0.5, maxCores),
		})
	}
	node := Node{pick(random, 0.01, 1, 8, 512, maxCores), pick[int64](random, 0, 8*gib, maxMemory)}
	c := newController(t, config, node)
	c.SetSharing(pick(random, ByWeight, ByPriority, ByThread))
	var workloads []Workload
	for step := range 40 {
		if step%10 == 0 {
			workloads = workloads[random.IntN(len(workloads)+1):]
			for range random.IntN(8 - len(workloads)) {
				workloads = append(workloads, Workload{fmt.Sprint(random.Uint64()), pick(random, config.Classes...).Name, pick(random, 0, 1, 4), pick[int64](random, 0, gib)})
			}
			if err := c.SetWorkloads(workloads); err != nil {
				t.Fatal(err)
			}
		}
		m := map[string]Measurement{"stranger": hostileMeasurement(random)}
		for _, w := range workloads {
			if random.IntN(5) > 0 {
				m[w.Name] = hostileMeasurement(random)
			}
		}
		before := c.Limits()
		queues := make([]float64, len(workloads))
		for i, w := range c.workloads {
			queues[i] = w.queue
		}
		record := c.Step(m)
		behind := len(config.Classes)
		for i, r := range record.Workloads {
			if in := r.Input; in != nil && in.Violations == in.Completions && float64(in.Queue) > queues[i] {
				behind = min(behind, c.workloads[i].rank)
			}
		}
		text, err := json.Marshal(record)
		if err != nil {
			t.Fatalf("seed %d, step %d: %v", seed, step, err)
		}
		log = append(log, text...)
		free := node.Memory
		for i, l := range c.Limits() {
			rank, _ := config.Rank(workloads[i].Class)
			free -= l.Memory
			capOK := l.Cap == 0 || l.Cap >= config.Classes[rank].MinCores && l.Cap < node.Cores && rank > 0
			memoryOK := node.Memory == 0 || l.Memory >= max(1, workloads[i].Memory) && float64(l.Memory) >= memoryKept*float64(before[i].Memory)-2
			if rank > behind && before[i].Cap > 0 {
				capOK = capOK && l.Cap > 0 && l.Cap <= before[i].Cap
			}
			if !capOK || !memoryOK || free < 0 || l.MaxQueue < 0 || l != record.Workloads[i].Choice {
				t.Fatalf("seed %d, step %d: %+v on %+v went from %+v to %+v", seed, step, workloads[i], node, before[i], l)
			}
		}
	}
	return log
}

func TestHostileMeasurementsGiveSafeAndRepeatableLimits(t *testing.T) {
	for seed := range uint64(150) {
		if first := hostileRun(t, seed); seed < 20 && !slices.Equal(first, hostileRun(t, seed)) {
			t.Errorf("seed %d gave two different runs", seed)
		}
	}
}

func BenchmarkStep(b *testing.B) {
	for _, copies := range []int{1, 64} {
		b.Run(fmt.Sprint(4*copies, "-workloads"), func(b *testing.B) {
			c, m := crowd(b, copies)
			for b.Loop() {
				c.Step(m)
			}
		})
	}
}

// tightPair is gold beside a bronze that wants the whole of one core.
func tightPair(t *testing.T, sharing Sharing, bronzeThreads int) (*Controller, map[string]Measurement) {
	config := DefaultConfig()
	config.Interference = 0
	c := newController(t, config, Node{Cores: 1}, Workload{"g", "gold", 1, 0}, Workload{"b", "bronze", bronzeThreads, 0})
	c.SetSharing(sharing)
	return c, map[string]Measurement{"g": {Arrivals: 100, Completions: 100, Violations: 1, CPUSeconds: 0.45}, "b": {CPUSeconds: 0.55}}
}

func TestCapsMakeUpForWeightsThatDoNotExist(t *testing.T) {
	for _, test := range []struct {
		sharing       Sharing
		bronzeThreads int
		capped        []string
	}{
		{ByWeight, 1, nil}, {ByWeight, 8, nil},
		{ByPriority, 1, nil}, {ByPriority, 8, []string{"b"}},
		{ByThread, 1, []string{"b"}},
	} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			c, m := tightPair(t, test.sharing, test.bronzeThreads)
			expectCapped(t, steps(c, 20, m), test.capped...)
		})
	}
}

// When no cap can save gold, the model sees no use in one. The caps must hold all the same.
func TestNoLowerCapRisesWhileGoldFallsBehind(t *testing.T) {
	for _, sharing := range []Sharing{ByWeight, ByPriority, ByThread} {
		c := newController(t, DefaultConfig(), Node{Cores: 4}, standard...)
		c.SetSharing(sharing)
		m := load(200)
		steps(c, 5, m)
		m["s"], m["b1"], m["b2"] = Measurement{}, Measurement{}, Measurement{}
		last := c.Limits()[2].Cap
		check := func(when string) {
			t.Helper()
			now := c.Limits()[2].Cap
			if now == 0 || now > last {
				t.Fatalf("sharing %d, %s: bronze's cap went from %v to %v", sharing, when, last, now)
			}
			last = now
		}
		for i := range int64(30) {
			m["g"] = Measurement{Arrivals: 20, Completions: 10, Violations: 10, Queue: 10 * (i + 1), CPUSeconds: 0.2}
			if i%7 == 6 {
				delete(m, "g")
			}
			c.Step(m)
			check(fmt.Sprint("step ", i))
			if i == 15 {
				if err := c.SetWorkloads(standard[:3]); err != nil {
					t.Fatal(err)
				}
				check("when a workload left")
			}
		}
		m["g"] = Measurement{Arrivals: 20, Completions: 20, CPUSeconds: 0.4}
		expectCapped(t, steps(c, 30, m))
	}
}

func TestAClassThatFillsItsLimitLeavesAnotherWhatItUses(t *testing.T) {
	const mib = 1 << 20
	gold := Workload{Name: "g", Class: "gold"}
	for _, test := range []struct{ reserved, used, want int64 }{
		{0, 500 * mib, 550 * mib},
		{0, 3 * gib, 3 * gib},
		{mib, 500 * mib, 550 * mib},
		{0, 4096, leastMemory},
		{0, 0, 2 * gib},
	} {
		for _, goldFirst := range []bool{false, true} {
			if goldFirst && test.used > 2*gib {
				continue // a newcomer takes no more than its floor from what gold uses
			}
			c := newController(t, DefaultConfig(), Node{4, 8 * gib}, gold)
			if goldFirst {
				steps(c, 3, map[string]Measurement{"g": {Memory: 8 * gib}})
			}
			if err := c.SetWorkloads([]Workload{gold, {Name: "b", Class: "bronze", Memory: test.reserved}}); err != nil {
				t.Fatal(err)
			}
			for i := range int64(100) {
				c.Step(map[string]Measurement{"g": {Memory: min((i+1)*500*mib, c.Limits()[0].Memory)}, "b": {Memory: test.used}})
				if got := c.Limits()[1].Memory; i > 5 && got < test.want {
					t.Fatalf("%+v, step %d: bronze's limit is %d", test, i, got)
				}
			}
			if got := c.Limits()[0].Memory; got < 8*gib-test.want-mib {
				t.Errorf("%+v: gold grew to %d only", test, got)
			}
		}
	}
}

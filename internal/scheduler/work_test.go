package scheduler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/store"
)

// These tests bound the steps and the stored bytes of a busy machine, at one size and at ten times that.
// The benchmark times the same states at full size.

// racks returns nodes of four sockets, each with 24 cores, a GPU and four pools of memory.
func racks(tb testing.TB, nodes int) *graph.Graph {
	return build(tb, nodes, func(_ int64, add adder) {
		add("socket", 4, 1, func(add adder) {
			add("core", 24, 1, nil)
			add("gpu", 1, 1, nil)
			add("memory", 4, 32, nil)
		})
	})
}

// busyState makes a busy machine, and returns the change that is measured on it.
type busyState struct {
	name   string
	config Config
	enter  func(r *rig, rng *rand.Rand, nodes int) (change func())
	// The most that one change may cost on 1,280 nodes, with all work that it puts off, and how that may have grown from 128.
	steps, bytes int64
	growth       float64
}

func hours(rng *rand.Rand) int { return 600 + rng.IntN(42600) }

// fill books jobs, and returns what ends the next of them.
func (r *rig) fill(rng *rand.Rand, count int, job func() string) (endOne func()) {
	ids := make([]int64, count)
	for i := range ids {
		ids[i] = r.do(Match{Spec: r.ask(job()).Spec()}).Job.ID
	}
	rng.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	return func() {
		r.do(EndJob{ID: ids[0]})
		ids = ids[1:]
	}
}

func mixedJob(rng *rand.Rand) string {
	if rng.IntN(2) == 0 {
		return slotsOf(1+rng.IntN(16), hours(rng), wholeNode)
	}
	inside := slotsOf(1+rng.IntN(4), 0, some(1+rng.IntN(24), "core")+", "+some(1+rng.IntN(128), "memory"))
	inside = inside[len(`{"resources": `):strings.Index(inside, `, "attributes"`)]
	return fmt.Sprintf(`{"resources": [{"type": "node", "count": %d, "with": %s}], "attributes": {"system": {"duration": %d}}}`, 1+rng.IntN(16), inside, hours(rng))
}

// deepQueue fills the machine, and has so many requests wait. It returns what ends the oldest job.
func deepQueue(depth int) func(*rig, *rand.Rand, int) func() {
	return func(r *rig, rng *rand.Rand, _ int) func() {
		for i := 0; r.View().Stats().Waiting < depth; i++ {
			r.submit(fmt.Sprint(i), mixedJob(rng), within(NoTimeout))
			r.clock = r.clock.Add(time.Millisecond)
		}
		return func() { r.do(EndJob{ID: r.View().Jobs(0, 1)[0].ID}) }
	}
}

func wideBehind(duration func(*rand.Rand) int) func(*rig, *rand.Rand, int) func() {
	return func(r *rig, rng *rand.Rand, nodes int) func() {
		endOne := r.fill(rng, 4*nodes, func() string { return cores24(duration(rng)) })
		r.submit("wide", slotsOf(nodes/8, 3600, wholeNode), within(NoTimeout))
		return endOne
	}
}

func cores24(seconds int) string { return slotsOf(1, seconds, some(24, "core")) }

var busyStates = []busyState{
	{"a release with a wide job waiting", Config{}, wideBehind(hours), 1000, 400, 11},
	{"the same behind jobs with no end", Config{}, wideBehind(func(*rand.Rand) int { return 0 }), 5000, 400, 11},
	{"a release with 100 reservations", Config{Queue: Conservative}, deepQueue(100), 60_000, 4000, 2},
	{"a release with 300 waiting", Config{NoEstimates: true}, deepQueue(300), 6000, 4000, 2},
	{"the same with their estimates", Config{}, deepQueue(300), 2_500_000, 4000, 3},
	{"a release with 300 whole-node jobs of all widths waiting", Config{NoEstimates: true}, func(r *rig, rng *rand.Rand, nodes int) func() {
		submitted := 0
		topUp := func() {
			for ; r.View().Stats().Waiting < 300; submitted++ {
				widths := []int{1, 2, 4, nodes / 64, nodes / 32, nodes / 16}
				r.submit(fmt.Sprint(submitted), slotsOf(widths[rng.IntN(len(widths))], hours(rng), wholeNode), within(NoTimeout))
			}
		}
		topUp()
		return func() {
			oldest := r.View().Jobs(0, 50)
			r.do(EndJob{ID: oldest[rng.IntN(len(oldest))].ID})
			topUp()
		}
	}, 2300, 4000, 11},
	{"a release with a bulk waiting", Config{}, func(r *rig, rng *rand.Rand, nodes int) func() {
		endOne := r.fill(rng, nodes/2, func() string { return slotsOf(2, hours(rng), wholeNode) })
		r.submit("bulk", bulkOf(slices.Repeat([]string{slotsOf(1, 3600, wholeNode)}, nodes/2)...))
		return endOne
	}, 15_000, 400, 11},
	{"a job gives back one node", Config{}, func(r *rig, _ *rand.Rand, nodes int) func() {
		r.do(Match{Spec: r.ask(slotsOf(nodes, 3600, wholeNode)).Spec()})
		rank := 0
		return func() {
			rank++
			r.do(ChangeJob{ID: 1, Release: ranks(r.tb, fmt.Sprint(rank))})
		}
	}, 10, 200, 1.1},
	{"a node goes beside many jobs", Config{}, func(r *rig, rng *rand.Rand, nodes int) func() {
		r.fill(rng, 2*nodes, func() string { return cores24(hours(rng)) })
		rank := 0
		return func() {
			rank++
			r.do(Shrink{Targets{Ranks: ranks(r.tb, fmt.Sprint(rank))}})
		}
	}, 20, 2000, 1.1},
}

// quiesce lets the work that has been put off be done.
func (r *rig) quiesce() {
	for at, ok := r.queue.Next(); ok; at, ok = r.queue.Next() {
		r.wait(max(at.Sub(r.clock), time.Millisecond))
	}
	r.clock = r.clock.Add(2 * time.Second)
}

func (s busyState) on(tb testing.TB, nodes int) (*rig, func()) {
	r := newRigOn(tb, racks(tb, nodes), s.config)
	change := s.enter(r, rand.New(rand.NewPCG(1, 16)), nodes)
	r.quiesce()
	return r, func() {
		change()
		r.quiesce()
	}
}

func TestWorkOnABusyMachine(t *testing.T) {
	const changes = 10
	for _, s := range busyStates {
		t.Run(s.name, func(t *testing.T) {
			var steps, bytes [2]int64
			for i, nodes := range []int{128, 1280} {
				r, change := s.on(t, nodes)
				r.store.BeforeCommit(func(changes []store.Change) error {
					for _, c := range changes {
						bytes[i] += int64(len(c.Key) + len(c.Value))
					}
					return nil
				})
				steps[i] = -r.queue.Steps()
				for range changes {
					change()
				}
				steps[i], bytes[i] = (steps[i]+r.queue.Steps())/changes, bytes[i]/changes
			}
			t.Logf("%d steps and %d bytes", steps, bytes)
			if steps[1] > s.steps || bytes[1] > s.bytes || float64(steps[1]) > s.growth*float64(steps[0]) || bytes[1] > 3*bytes[0] {
				t.Errorf("want at most %d steps and %d bytes, and at most %v times the steps of the small machine", s.steps, s.bytes, s.growth)
			}
		})
	}
}

func TestEstimatesGoOnAtALowCostWhileTheMachineKeepsChanging(t *testing.T) {
	const seconds = 30
	r := newRigOn(t, racks(t, 1280), Config{Volatile: true})
	endOne := deepQueue(900)(r, rand.New(rand.NewPCG(1, 18)), 0)
	r.submit("last", slotsOf(16, 3600, wholeNode), within(NoTimeout))
	before := r.queue.Steps()
	for range 2 * seconds {
		endOne()
		r.wait(time.Second / 2)
	}
	if rate := (r.queue.Steps() - before) / seconds; rate > 1_250_000 { // half of what a current forecast may take
		t.Errorf("it took %d steps a second", rate)
	}
	if r.View().Request("last").EstimatedStart == 0 {
		t.Error("the last request has no estimate")
	}
}

func TestACrowdThatTimesOutCostsFewPasses(t *testing.T) {
	const nodes, crowd = 1280, 200
	r, rng := newRigOn(t, racks(t, nodes), Config{Volatile: true, NoEstimates: true}), rand.New(rand.NewPCG(1, 17))
	r.fill(rng, nodes-1, func() string { return slotsOf(1, hours(rng), wholeNode) })
	steps := r.queue.Steps()
	r.submit("wide", slotsOf(nodes, 60, wholeNode), within(time.Minute))
	onePass := r.queue.Steps() - steps
	for i := 1; i <= crowd; i++ {
		r.submit(fmt.Sprint(i), slotsOf(nodes-i, 60, wholeNode), within(time.Minute+time.Duration(i)*time.Millisecond))
	}
	// It is too long to backfill, and is first for one millisecond.
	r.submit("last", slotsOf(1, 100_000, wholeNode), within(time.Minute+(crowd+1)*time.Millisecond))
	r.expect("last=pending")
	steps = r.queue.Steps()
	r.wait(2 * time.Minute)
	r.expect("last=granted")
	if passes := (r.queue.Steps() - steps) / onePass; passes > crowd/10 {
		t.Errorf("%d timeouts cost as much as %d passes", crowd, passes)
	}
}

func TestABacklogOverItsQuotaCostsOthersNothing(t *testing.T) {
	var steps [2]int64
	for i, backlog := range []int{100, 1000} {
		limits := []OwnerConfig{{Name: "hog", MaxRunning: 1}}
		r := newRig(t, 4, Config{Queue: FCFS, Volatile: true, NoEstimates: true, Sharing: Sharing{Owners: limits}})
		for n := range backlog {
			r.submit(fmt.Sprint(n), cores(1, 60+n), by("hog"))
		}
		before := r.queue.Steps()
		r.submit("other", cores(1, 60))
		for _, id := range []string{"0", "2", "1"} {
			r.do(Cancel{Actor: admin, ID: id})
		}
		r.expect("other=granted 3=granted 4=pending")
		steps[i] = r.queue.Steps() - before
	}
	if steps[0] != steps[1] {
		t.Errorf("the same commands took %d steps beside 100 requests, and %d beside 1,000", steps[0], steps[1])
	}
}

func BenchmarkBusyMachine(b *testing.B) {
	for _, s := range busyStates {
		b.Run(s.name, func(b *testing.B) {
			r, change := s.on(b, 11264)
			before := r.queue.Steps()
			for b.Loop() {
				change()
			}
			b.ReportMetric(float64(r.queue.Steps()-before)/float64(b.N), "steps/op")
		})
	}
}

package tracesim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/sim/report"
	"github.com/slotwise/slotwise/internal/sim/swf"
	"github.com/slotwise/slotwise/policy"
)

var allQueues = []scheduler.QueuePolicy{scheduler.FCFS, scheduler.EASY, scheduler.Conservative}

func cluster(t testing.TB, nodes int) *graph.Graph {
	t.Helper()
	g, err := Cluster(nodes)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func run(t testing.TB, trace *swf.Trace, g *graph.Graph, queues ...scheduler.QueuePolicy) *Result {
	t.Helper()
	result, err := Run(t.Context(), trace, g, Options{Queues: queues})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func job(submit, run, processors int64) swf.Job {
	return swf.Job{Submit: submit, Run: run, Asked: run, Processors: processors}
}

func TestQueuesDiffer(t *testing.T) {
	// On 4 nodes, the fourth job would delay the third but not the second. The last delays nobody.
	trace := &swf.Trace{Jobs: []swf.Job{job(0, 100, 2), job(1, 100, 3), job(2, 100, 4), job(3, 300, 1), job(4, 50, 1)}}
	got := map[scheduler.QueuePolicy][]int64{}
	for _, replay := range run(t, trace, cluster(t, 4), allQueues...).Replays {
		got[replay.Queue] = replay.starts
	}
	want := map[scheduler.QueuePolicy][]int64{
		scheduler.FCFS:         {0, 100, 200, 300, 300},
		scheduler.EASY:         {0, 100, 303, 3, 4},
		scheduler.Conservative: {0, 100, 200, 300, 4},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("starts (-want +got):\n%s", diff)
	}
}

// twoJobs has, on 2 nodes, one job that starts at once, one that waits 95 s, and one that is too wide.
func twoJobs() *swf.Trace {
	return &swf.Trace{Jobs: []swf.Job{job(900, 10, 3), job(1000, 95, 2), job(1000, 5, 1)}, Skipped: swf.Skipped{NoRunTime: 4}}
}

func TestJSON(t *testing.T) {
	figures := func(queue string) string {
		return `{"queue":"` + queue + `","nodes":2,"jobs":2,"mean_wait_s":47.5,"median_wait_s":0,"p95_wait_s":95,"max_wait_s":95,` +
			`"mean_bounded_slowdown":5.5,"utilisation":0.975,"makespan_s":100,` +
			`"skipped":{"no_run_time":4,"no_processors":0,"no_submit_time":0,"too_wide":1}}`
	}
	for i, want := range []string{figures("fcfs"), `{"queues":{"easy":` + figures("easy") + `,"fcfs":` + figures("fcfs") + `}}`} {
		got, err := json.Marshal(run(t, twoJobs(), cluster(t, 2), allQueues[:i+1]...))
		if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
			t.Errorf("error %v (-want +got):\n%s", err, diff)
		}
	}
}

func TestPlots(t *testing.T) {
	got := map[string][]report.Point{}
	for _, plot := range run(t, twoJobs(), cluster(t, 2), scheduler.FCFS).plots() {
		points := plot.Lines[0].Points
		got[plot.Title] = []report.Point{points[0], points[len(points)-1]}
	}
	want := map[string][]report.Point{
		"Utilisation":              {{X: 0.5, Y: 100}, {X: 99.5, Y: 50}},
		"Queue length":             {{X: 0.5, Y: 1}, {X: 99.5, Y: 0}},
		"Mean wait by submit time": {{X: 0.5, Y: 47.5}, {X: 0.5, Y: 47.5}},
		"Waits, shortest first":    {{X: 1, Y: 0}, {X: 100, Y: 95}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("first and last points (-want +got):\n%s", diff)
	}
}

func TestNoWaitTimesOut(t *testing.T) {
	const century = 100 * 365 * 86400
	trace := &swf.Trace{Jobs: []swf.Job{job(0, century, 1), job(0, century, 1), job(0, century, 1), job(0, century, 1), job(0, 1, 1)}}
	for _, replay := range run(t, trace, cluster(t, 1), allQueues...).Replays {
		if replay.MaxWait != 4*century {
			t.Errorf("%s: the longest wait is %d, want four centuries", replay.Queue, replay.MaxWait)
		}
	}
}

func TestMachineShapeAndMatchPolicyLeaveFCFSAlone(t *testing.T) {
	trace, err := swf.File("../../../data/traces/sample.swf", swf.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	mixed, err := load.File("../../../data/mixed.graphml", load.Options{})
	if err != nil {
		t.Fatal(err)
	}
	want := run(t, trace, cluster(t, 6), scheduler.FCFS).Replays
	for _, name := range policy.Names() {
		options := Options{Queues: allQueues[:1]}
		options.Site.Matching.Policy, err = policy.Named(name)
		if err != nil {
			t.Fatal(err)
		}
		got, err := Run(t.Context(), trace, mixed, options)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(want, got.Replays, cmpopts.IgnoreUnexported(Replay{}, Figures{})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestDownNodesDoNotCount(t *testing.T) {
	b := cluster(t, 2).Edit()
	b.AddEdge(graph.Containment, 0, b.Add(graph.Spec{Type: "node", Basename: "node", ID: 2, UniqID: 3, Rank: 2, Size: 1, Down: true}))
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	if got := run(t, twoJobs(), g, scheduler.EASY).Replays[0]; got.Nodes != 2 || got.Skipped.TooWide != 1 || got.MaxWait != 95 {
		t.Errorf("got %+v, want 2 nodes, one job too wide and a wait of 95", got)
	}
}

func TestErrors(t *testing.T) {
	replay := func(ctx context.Context, jobs ...swf.Job) error {
		_, err := Run(ctx, &swf.Trace{Jobs: jobs}, cluster(t, 1), Options{Queues: allQueues})
		return err
	}
	var ages []swf.Job
	for range 40 {
		ages = append(ages, job(0, 1<<32, 1))
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, noNodes := Cluster(0)
	_, noQueue := ParseQueues("easy,sjf")
	for want, err := range map[string]error{
		"1 wider than the machine": replay(t.Context(), job(0, 1, 2)),
		"simulated seconds":        replay(t.Context(), ages...),
		"context canceled":         replay(cancelled, job(0, 1, 1)),
		"cannot simulate 0 nodes":  noNodes,
		`no queue policy "sjf"`:    noQueue,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

func TestParseQueues(t *testing.T) {
	for list, want := range map[string][]scheduler.QueuePolicy{"all": allQueues, "easy, fcfs,easy": {scheduler.EASY, scheduler.FCFS}} {
		if got, err := ParseQueues(list); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%q gives %v, %v; want %v", list, got, err, want)
		}
	}
}

// The figures come from an independent replay that only counts processors.
func TestKTH(t *testing.T) {
	trace, err := swf.File("../../../../shared/traces/KTH-SP2.swf.gz", swf.Limits{})
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the KTH trace is not beside this checkout")
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		queue                     scheduler.QueuePolicy
		wait, slowdown, tolerance float64
	}{{scheduler.FCFS, 353776, 6815, 0.001}, {scheduler.EASY, 6835, 92.7, 0.03}} {
		got := run(t, trace, cluster(t, 100), c.queue).Replays[0]
		if got.Jobs != 28481 || math.Abs(got.MeanWait/c.wait-1) > c.tolerance || math.Abs(got.MeanBoundedSlowdown/c.slowdown-1) > c.tolerance {
			t.Errorf("%s: %d jobs, mean wait %.1f, mean bounded slowdown %.2f; want 28481, %v, %v",
				c.queue, got.Jobs, got.MeanWait, got.MeanBoundedSlowdown, c.wait, c.slowdown)
		}
	}
}

// BenchmarkLength replays ever longer traces of one load, about two thirds, on 100 nodes. Its ratio is the
// time for a job over that in the shortest trace, and stays near 1 if time grows in proportion to length.
func BenchmarkLength(b *testing.B) {
	const shortest = 5000
	g := cluster(b, 100)
	jobs := randomJobs(rand.New(rand.NewPCG(1, 0)), 16*shortest, 100, 5)
	for _, queue := range allQueues {
		var base float64
		for length := shortest; length <= len(jobs); length *= 4 {
			b.Run(fmt.Sprintf("%s/%d", queue, length), func(b *testing.B) {
				for b.Loop() {
					run(b, &swf.Trace{Jobs: jobs[:length]}, g, queue)
				}
				perJob := float64(b.Elapsed().Nanoseconds()) / float64(b.N) / float64(length)
				if base == 0 {
					base = perJob
				}
				b.ReportMetric(perJob, "ns/job")
				b.ReportMetric(perJob/base, "ratio")
			})
		}
	}
}

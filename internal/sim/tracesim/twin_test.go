package tracesim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/sim/swf"
	"github.com/slotwise/slotwise/traverser"
)

// countingReplay returns each job's start under FCFS or EASY. It knows only how many nodes are
// free, and shares no code with the scheduler.
func countingReplay(jobs []swf.Job, nodes int64, backfill bool) []int64 {
	starts := make([]int64, len(jobs))
	var running, waiting []int
	freeAt := func(at int64) int64 { // going by the times asked for
		free := nodes
		for _, i := range running {
			if starts[i]+jobs[i].Asked > at {
				free -= jobs[i].Processors
			}
		}
		return free
	}
	for next := 0; next < len(jobs) || len(waiting) > 0; {
		var instants []int64
		for _, i := range running {
			instants = append(instants, starts[i]+jobs[i].Run)
		}
		if next < len(jobs) {
			instants = append(instants, jobs[next].Submit)
		}
		now := slices.Min(instants)
		running = slices.DeleteFunc(running, func(i int) bool { return starts[i]+jobs[i].Run == now })
		for ; next < len(jobs) && jobs[next].Submit == now; next++ {
			waiting = append(waiting, next)
		}

		var left []int
		var shadow int64 // when the first of those left can start
		for _, i := range waiting {
			job := jobs[i]
			harmless := len(left) == 0 ||
				backfill && (now+job.Asked <= shadow || freeAt(shadow)-job.Processors >= jobs[left[0]].Processors)
			if harmless && job.Processors <= freeAt(now) {
				starts[i], running = now, append(running, i)
				continue
			}
			left = append(left, i)
			if len(left) == 1 {
				shadow = never
				for _, r := range running {
					if at := starts[r] + jobs[r].Asked; freeAt(at) >= job.Processors {
						shadow = min(shadow, at)
					}
				}
			}
		}
		waiting = left
	}
	return starts
}

// randomJobs has small times, so that ends, limits and arrivals often fall on one instant.
func randomJobs(random *rand.Rand, count int, nodes, longestGap int64) []swf.Job {
	jobs := make([]swf.Job, count)
	var now int64
	for i := range jobs {
		now += random.Int64N(longestGap + 1)
		run := 1 + random.Int64N(12)
		spare := max(0, random.Int64N(16)-4)
		jobs[i] = swf.Job{Submit: now, Run: run, Asked: run + spare, Processors: 1 + random.Int64N(1+random.Int64N(nodes))}
	}
	return jobs
}

// checkRandomTraces fails with the first trace that shows a fault, less every job that is not needed for it.
func checkRandomTraces(t *testing.T, fault func(jobs []swf.Job, nodes int64) string) {
	t.Helper()
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		nodes := 1 + random.Int64N(12)
		jobs := randomJobs(random, 1+random.IntN(40), nodes, random.Int64N(6))
		if fault(jobs, nodes) == "" {
			continue
		}
		for i := 0; i < len(jobs); i++ {
			if fewer := slices.Delete(slices.Clone(jobs), i, i+1); fault(fewer, nodes) != "" {
				jobs, i = fewer, -1
			}
		}
		t.Fatalf("seed %d, %d nodes, jobs %+v:\n%s", seed, nodes, jobs, fault(jobs, nodes))
	}
}

// replayOn returns each job's start, and the start that it was promised on arrival.
func replayOn(t *testing.T, jobs []swf.Job, nodes int64, queue scheduler.QueuePolicy) (starts, promises []int64) {
	t.Helper()
	r, err := newReplay(cluster(t, int(nodes)), jobs, scheduler.Config{Queue: queue, Matching: traverser.Options{Rules: traverser.Full}}, Node)
	for err == nil && !r.done() {
		err = r.step()
		for i := len(promises); i < r.arrived; i++ {
			promises = append(promises, max(jobs[i].Submit, r.scheduler.View().Request(strconv.Itoa(i)).EstimatedStart))
		}
	}
	if err != nil {
		t.Fatalf("%d nodes, jobs %+v: %v", nodes, jobs, err)
	}
	return r.starts, promises
}

func TestStartsAgreeWithCountingReplay(t *testing.T) {
	for _, queue := range []scheduler.QueuePolicy{scheduler.FCFS, scheduler.EASY} {
		t.Run(string(queue), func(t *testing.T) {
			checkRandomTraces(t, func(jobs []swf.Job, nodes int64) string {
				starts, _ := replayOn(t, jobs, nodes, queue)
				if want := countingReplay(jobs, nodes, queue == scheduler.EASY); !cmp.Equal(want, starts) {
					return fmt.Sprintf("starts are %v, want %v", starts, want)
				}
				return ""
			})
		})
	}
}

func TestConservativeKeepsPromises(t *testing.T) {
	checkRandomTraces(t, func(jobs []swf.Job, nodes int64) string {
		starts, promises := replayOn(t, jobs, nodes, scheduler.Conservative)
		for i, start := range starts {
			if start < jobs[i].Submit || start > promises[i] {
				return fmt.Sprintf("job %d starts at %d; starts are %v, promises %v", i, start, starts, promises)
			}
			var inUse int64
			for k, other := range jobs {
				if starts[k] <= start && start < starts[k]+other.Run {
					inUse += other.Processors
				}
			}
			if inUse > nodes {
				return fmt.Sprintf("%d nodes are in use at %d; starts are %v", inUse, start, starts)
			}
		}
		return ""
	})
}

// At 18, two reservations come due, and the third job's needs the nodes of one that ends at its limit just then.
func TestConservativeSeesEndsBeforeReservations(t *testing.T) {
	var jobs []swf.Job
	for _, v := range [][4]int64{
		{2, 12, 20, 9}, {4, 3, 14, 6}, {4, 12, 16, 6}, {5, 11, 11, 3}, {7, 6, 12, 2},
		{8, 5, 14, 5}, {10, 3, 3, 2}, {14, 12, 21, 2}, {14, 1, 1, 5}, {15, 3, 8, 5},
	} {
		jobs = append(jobs, swf.Job{Submit: v[0], Run: v[1], Asked: v[2], Processors: v[3]})
	}
	if starts, promises := replayOn(t, jobs, 12, scheduler.Conservative); starts[2] > promises[2] {
		t.Errorf("the third job starts at %d, but was promised %d", starts[2], promises[2])
	}
}

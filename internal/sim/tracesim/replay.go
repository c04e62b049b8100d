package tracesim

import (
	"container/heap"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/sim/swf"
	"github.com/slotwise/slotwise/traverser"
)

const (
	never = math.MaxInt64
	// lastSecond is short of where the scheduler's clock stops, some 8,700 years on.
	lastSecond = 1 << 37
)

// replay is the world around a scheduler: it keeps the clock, submits jobs and ends them.
// When a job starts is for the scheduler alone to say.
type replay struct {
	scheduler *scheduler.Scheduler
	jobs      []swf.Job // a job's index is its request's id
	starts    []int64
	running   endHeap

	arrived, started int
}

func newReplay(g *graph.Graph, jobs []swf.Job, queue scheduler.QueuePolicy, matching traverser.Options) (*replay, error) {
	s, _, err := scheduler.New(g, scheduler.Config{
		Matching: matching, Queue: queue, MaxWaiting: len(jobs), Volatile: true, NoEstimates: true, Unpaced: true,
	})
	return &replay{scheduler: s, jobs: jobs, starts: make([]int64, len(jobs))}, err
}

func (r *replay) done() bool { return r.started == len(r.jobs) }

// step moves to the next instant at which anything happens.
func (r *replay) step() error {
	now := int64(never)
	if r.arrived < len(r.jobs) {
		now = r.jobs[r.arrived].Submit
	}
	if len(r.running) > 0 {
		now = min(now, r.running[0].at)
	}
	if at, ok := r.scheduler.Next(); ok && at.Unix() < now {
		return r.apply(at, scheduler.Tick{})
	}
	if now == never {
		return errors.New("jobs wait on an idle machine, but the scheduler starts none")
	}
	if now > lastSecond {
		return fmt.Errorf("the replay passes the limit of %d simulated seconds", int64(lastSecond))
	}

	var instant []scheduler.Command
	for len(r.running) > 0 && r.running[0].at == now {
		instant = append(instant, scheduler.EndJob{ID: heap.Pop(&r.running).(end).job})
	}
	for ; r.arrived < len(r.jobs) && r.jobs[r.arrived].Submit == now; r.arrived++ {
		job := r.jobs[r.arrived]
		// A batch request's timeout runs only while the machine could never hold it.
		instant = append(instant, scheduler.Submit{
			ID: strconv.Itoa(r.arrived), Mode: scheduler.Batch, Ask: scheduler.AskFor(wholeNodes(job.Processors, job.Asked)),
		})
	}
	return r.apply(time.Unix(now, 0), instant...)
}

func (r *replay) apply(now time.Time, commands ...scheduler.Command) error {
	_, errs, outcome := r.scheduler.ApplyAll(now, commands...)
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("at second %d: %w", now.Unix(), err)
	}
	granted := scheduler.KindOf(scheduler.Granted)
	for _, event := range outcome.Events {
		if event.Kind != granted {
			continue
		}
		i, err := strconv.Atoi(event.Request)
		if err != nil {
			return err
		}
		r.starts[i] = event.Time.Unix()
		r.started++
		heap.Push(&r.running, end{at: r.starts[i] + r.jobs[i].Run, job: event.Job})
	}
	return nil
}

// end is when one of the scheduler's jobs will be over.
type end struct{ at, job int64 }

type endHeap []end

func (h endHeap) Len() int      { return len(h) }
func (h endHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *endHeap) Push(e any)   { *h = append(*h, e.(end)) }

func (h endHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].job < h[j].job
}

func (h *endHeap) Pop() any {
	e := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return e
}

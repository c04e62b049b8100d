package tracesim

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/sim/swf"
)

const (
	never = math.MaxInt64
	// lastSecond is short of where the scheduler's clock stops, some 8,700 years on.
	lastSecond = 1 << 37
	// refused is the start of a job that the site's limits keep from running.
	refused = -1
)

// replay is the world around a scheduler: it keeps the clock, submits jobs and ends them.
// When a job starts is for the scheduler alone to say.
type replay struct {
	scheduler *scheduler.Scheduler
	jobs      []swf.Job // a job's index is its request's id
	starts    []int64
	running   endHeap

	processor string

	arrived, settled, refused int // a job is settled once it has started or been refused
	firstRefusal              string
}

func newReplay(g *graph.Graph, jobs []swf.Job, site scheduler.Config, processor string) (*replay, error) {
	site.MaxWaiting = cmp.Or(site.MaxWaiting, len(jobs))
	site.Volatile, site.NoEstimates, site.Unpaced = true, true, true
	s, _, err := scheduler.New(g, site)
	return &replay{scheduler: s, jobs: jobs, starts: make([]int64, len(jobs)), processor: processor}, err
}

func (r *replay) done() bool { return r.settled == len(r.jobs) }

func (r *replay) run(ctx context.Context, afterStep func()) error {
	for !r.done() {
		if err := cmp.Or(ctx.Err(), r.step()); err != nil {
			return err
		}
		afterStep()
	}
	return nil
}

// step moves to the next instant at which anything happens.
func (r *replay) step() error {
	now := int64(never)
	if r.arrived < len(r.jobs) {
		now = r.jobs[r.arrived].Submit
	}
	if len(r.running) > 0 {
		now = min(now, r.running[0].at)
	}
	if at, ok := r.scheduler.Next(); ok && at.Unix() < min(now, lastSecond) {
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
		instant = append(instant, scheduler.EndJob{Actor: scheduler.Actor{Admin: true}, ID: heap.Pop(&r.running).(end).job})
	}
	for ; r.arrived < len(r.jobs) && r.jobs[r.arrived].Submit == now; r.arrived++ {
		job := r.jobs[r.arrived]
		spec := jobspecFor(r.processor, job.Processors, job.Asked)
		spec.Queue = job.Queue
		// A batch request's timeout runs only while the machine could never hold it.
		instant = append(instant, scheduler.Submit{
			Actor: scheduler.Actor{Name: job.Owner}, ID: strconv.Itoa(r.arrived), Mode: scheduler.Batch, Ask: scheduler.AskFor(spec),
		})
	}
	return r.apply(time.Unix(now, 0), instant...)
}

func (r *replay) apply(now time.Time, commands ...scheduler.Command) error {
	_, errs, outcome := r.scheduler.ApplyAll(now, commands...)
	for i, err := range errs {
		if err == nil {
			continue
		}
		submit, ok := commands[i].(scheduler.Submit)
		if !ok {
			return fmt.Errorf("at second %d: %w", now.Unix(), err)
		}
		r.refuse(submit.ID, err.Error())
	}
	for _, event := range outcome.Events {
		switch event.Kind {
		case granted:
			i := indexOf(event.Request)
			r.starts[i] = event.Time.Unix()
			r.settled++
			heap.Push(&r.running, end{at: r.starts[i] + r.jobs[i].Run, job: event.Job})
		case failed, timedOut:
			r.refuse(event.Request, event.Cause)
		}
	}
	return nil
}

var (
	granted  = scheduler.KindOf(scheduler.Granted)
	failed   = scheduler.KindOf(scheduler.Failed)
	timedOut = scheduler.KindOf(scheduler.TimedOut)
)

func indexOf(request string) int {
	i, _ := strconv.Atoi(request) // step made it
	return i
}

func (r *replay) refuse(request, why string) {
	r.starts[indexOf(request)] = refused
	r.settled++
	r.refused++
	r.firstRefusal = cmp.Or(r.firstRefusal, why)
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

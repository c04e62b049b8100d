// Package tracesim replays a job trace through the service's state machine and matcher on a virtual clock.
package tracesim

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/sim/swf"
	"github.com/slotwise/slotwise/traverser"
)

// Options says how to replay.
type Options struct {
	Name   string                  // of the trace, for the title
	Queues []scheduler.QueuePolicy // one replay for each
	// Site is the service's configuration. Queues replaces its Queue, but not the policy of a named queue.
	Site      scheduler.Config
	Processor string                // Node, the default, or Core
	ByOwner   bool                  // also give each owner's figures
	Progress  func(done, total int) // may be nil
}

// ParseQueues reads queue policies separated by commas, or "all".
func ParseQueues(list string) ([]scheduler.QueuePolicy, error) {
	all := []scheduler.QueuePolicy{scheduler.FCFS, scheduler.EASY, scheduler.Conservative}
	if list == "all" {
		return all, nil
	}
	var queues []scheduler.QueuePolicy
	for name := range strings.SplitSeq(list, ",") {
		queue := scheduler.QueuePolicy(strings.TrimSpace(name))
		if !slices.Contains(all, queue) && queue != scheduler.Hybrid {
			return nil, fmt.Errorf("there is no queue policy %q; use fcfs, easy, hybrid or conservative, several with commas, or all", name)
		}
		if !slices.Contains(queues, queue) {
			queues = append(queues, queue)
		}
	}
	return queues, nil
}

// Skipped counts the jobs that were left out, by cause.
type Skipped struct {
	swf.Skipped
	TooWide int `json:"too_wide"`
}

func (s Skipped) String() string {
	return fmt.Sprintf("%d with no run time, %d with no processors, %d with no submit time, %d wider than the machine",
		s.NoRunTime, s.NoProcessors, s.NoSubmitTime, s.TooWide)
}

// Result is one trace under one or more queue policies.
type Result struct {
	Replays []Replay

	name          string
	jobs          []swf.Job
	unknownQueues []string // that the trace names and the site lacks
}

// MarshalJSON writes a lone replay as it is, and several under "queues" by name.
func (r *Result) MarshalJSON() ([]byte, error) {
	if len(r.Replays) == 1 {
		return json.Marshal(r.Replays[0])
	}
	queues := map[scheduler.QueuePolicy]Replay{}
	for _, replay := range r.Replays {
		queues[replay.Queue] = replay
	}
	return json.Marshal(map[string]map[scheduler.QueuePolicy]Replay{"queues": queues})
}

// Run replays a trace on a machine.
func Run(ctx context.Context, trace *swf.Trace, g *graph.Graph, options Options) (*Result, error) {
	site, processor := options.Site, cmp.Or(options.Processor, Node)
	site.Matching.Rules = traverser.Full // a traced job means the same under all rules
	size, err := sizeOf(g, site.Matching, processor)
	if err != nil {
		return nil, err
	}
	jobs := slices.DeleteFunc(slices.Clone(trace.Jobs), func(j swf.Job) bool { return j.Processors > int64(size.processors()) })
	skipped := Skipped{trace.Skipped, len(trace.Jobs) - len(jobs)}
	if len(jobs) == 0 {
		return nil, fmt.Errorf("no job is left to replay on %d %ss: skipped %v", size.processors(), processor, skipped)
	}

	result := &Result{name: options.Name, jobs: jobs, unknownQueues: keepKnownQueues(jobs, site.Queues)}
	for i, queue := range options.Queues {
		site.Queue = queue
		r, err := newReplay(g, jobs, site, processor)
		if err == nil {
			err = r.run(ctx, func() {
				if options.Progress != nil {
					options.Progress(i*len(jobs)+r.settled, len(options.Queues)*len(jobs))
				}
			})
		}
		if err != nil {
			return nil, fmt.Errorf("replaying under %s: %w", queue, err)
		}
		if r.refused == len(jobs) {
			return nil, fmt.Errorf("the configuration refuses every job, the first because %s", r.firstRefusal)
		}
		figures := measure(jobs, r.starts, size)
		figures.Queue, figures.Skipped, figures.FirstRefusal = queue, skipped, r.firstRefusal
		if options.ByOwner {
			figures.Owners = measureOwners(jobs, r.starts, float64(size.processors())*float64(figures.Makespan))
		}
		result.Replays = append(result.Replays, figures)
	}
	return result, nil
}

func sizeOf(g *graph.Graph, matching traverser.Options, processor string) (size Size, err error) {
	size.Nodes, err = usable(g, matching, Node)
	if err == nil && processor == Core {
		size.Cores, err = usable(g, matching, Core)
	}
	if err == nil && (processor == Core && size.Cores == 0 || size.processors() == 0) {
		err = fmt.Errorf("the machine has no vertex of type %q that is up", processor)
	}
	return size, err
}

// keepKnownQueues takes each job out of a queue that the site lacks. If the site has any, it returns those that it lacks.
func keepKnownQueues(jobs []swf.Job, queues []scheduler.QueueConfig) []string {
	unknown := map[string]bool{}
	for i, job := range jobs {
		if job.Queue != "" && !slices.ContainsFunc(queues, func(q scheduler.QueueConfig) bool { return q.Name == job.Queue }) {
			unknown[job.Queue] = true
			jobs[i].Queue = ""
		}
	}
	if len(queues) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(unknown))
}

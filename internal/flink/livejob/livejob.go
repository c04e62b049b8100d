// Package livejob observes a job that runs in Flink: its plan, how busy its tasks are, and where they run.
package livejob

import (
	"context"
	"fmt"
	"time"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/flink/rest"
	"github.com/slotwise/slotwise/internal/text"
)

// Observation is a running job at one moment.
type Observation struct {
	Plan    []byte                     // the answer of /jobs/ID
	Weights map[string]dataflow.Weight // by vertex id; nil if they were not measured

	TaskManagers []string          // their ids, in order
	Workers      []dataflow.Worker // by TaskManager; the job's own slots count as free
	// WorkerOf has, by vertex id and then by task, an index into Workers, or -1 for a task that is on none.
	WorkerOf map[string][]int

	Warnings []string
}

// Observe reads a job, and measures its busy time for at least the window, unless that is 0.
func Observe(ctx context.Context, c *rest.Client, id string, window time.Duration) (*Observation, error) {
	job, err := c.Job(ctx, id)
	if err != nil {
		return nil, err
	}
	if job.State != rest.Running {
		return nil, fmt.Errorf("the job is %s, not RUNNING; to place it anyway, save its plan to a file", text.Printable(string(job.State)))
	}
	o := &Observation{}
	if window > 0 {
		m := meter{window, map[string]*reading{}}
		job, err = m.measure(ctx, c, id)
		if err != nil {
			return nil, err
		}
		o.Weights, o.Warnings = m.weights(job)
	}
	o.Plan = job.JSON
	if err := o.readWorkers(ctx, c, id); err != nil {
		return nil, err
	}
	if err := o.readTasks(ctx, c, job); err != nil {
		return nil, err
	}
	return o, nil
}

func (o *Observation) readWorkers(ctx context.Context, c *rest.Client, job string) error {
	taskManagers, err := c.TaskManagers(ctx)
	if err != nil {
		return err
	}
	for _, t := range taskManagers {
		own := 0
		if t.Used() > 0 {
			own, err = c.SlotsOfJob(ctx, t.ID, job)
			if err != nil {
				return err
			}
		}
		o.TaskManagers = append(o.TaskManagers, t.ID)
		o.Workers = append(o.Workers, dataflow.Worker{Slots: t.Slots, Free: min(t.Free+own, t.Slots)})
	}
	return nil
}

func (o *Observation) readTasks(ctx context.Context, c *rest.Client, job *rest.Job) error {
	index := map[string]int{}
	for w, id := range o.TaskManagers {
		index[id] = w
	}
	o.WorkerOf = map[string][]int{}
	for _, v := range job.Vertices {
		subtasks, err := c.Subtasks(ctx, job.ID, v.ID)
		if err != nil {
			return err
		}
		for i, subtask := range subtasks {
			w, known := index[subtask.TaskManager]
			if !known || subtask.Index != i {
				w = -1
			}
			o.WorkerOf[v.ID] = append(o.WorkerOf[v.ID], w)
		}
	}
	return nil
}

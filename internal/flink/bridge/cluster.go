package bridge

import (
	"context"
	"errors"

	"github.com/slotwise/slotwise/internal/flink/rest"
)

// cluster is what Flink says at one moment.
type cluster struct {
	demand       demand
	taskManagers []rest.TaskManager
}

// demand is what all jobs together need.
type demand struct {
	slots int // with those that they have
	// keepIdle says that a TaskManager with no slot in use may yet be needed: it may hold a batch
	// job's intermediate results, or a job has not yet said what it needs.
	keepIdle bool
}

type clusterReader struct {
	client *rest.Client
	// fixed has the jobs that are known not to be adaptive. Each question about one puts an error in Flink's log.
	fixed map[string]bool
}

func (r *clusterReader) read(ctx context.Context) (c cluster, err error) {
	jobs, err := r.client.Jobs(ctx)
	if err != nil {
		r.fixed = nil // the JobManager may come back with another scheduler
		return c, err
	}
	fixed := map[string]bool{}
	for _, listed := range jobs {
		if listed.State.Over() {
			continue
		}
		if listed.State == rest.Initializing {
			c.demand.keepIdle = true
			continue
		}
		job, bounds, err := r.readJob(ctx, listed.ID)
		if rest.IsNotFound(err) {
			continue
		} else if err != nil {
			return c, err
		}
		fixed[listed.ID] = bounds == nil
		c.demand.slots += slotsNeeded(job, bounds)
		c.demand.keepIdle = c.demand.keepIdle || isBatch(job)
	}
	r.fixed = fixed
	// Use is read last, so that it is as fresh as can be when slots are freed.
	c.taskManagers, err = r.client.TaskManagers(ctx)
	return c, err
}

// readJob returns a job, and its upper bounds if it is adaptive.
func (r *clusterReader) readJob(ctx context.Context, id string) (job *rest.Job, bounds map[string]int, err error) {
	job, err = r.client.Job(ctx, id)
	if err != nil || r.fixed[id] || isBatch(job) {
		return job, nil, err
	}
	bounds, err = r.client.UpperBounds(ctx, id)
	if errors.Is(err, rest.ErrNotAdaptive) {
		return job, nil, nil
	}
	return job, bounds, err
}

func isBatch(job *rest.Job) bool { return job.Type == "BATCH" }

// slotsNeeded sums, over a job's slot sharing groups, the most tasks that one vertex wants to run at once.
func slotsNeeded(job *rest.Job, bounds map[string]int) (slots int) {
	widest := map[string]int{}
	for _, v := range job.Vertices {
		tasks := v.Parallelism - v.Tasks[rest.Finished]
		if isBatch(job) {
			tasks = v.Tasks[rest.Scheduled] + v.Tasks[rest.Deploying] + v.Tasks[rest.Initializing] + v.Tasks[rest.Running]
		} else if bounds[v.ID] > 0 {
			tasks = bounds[v.ID]
		}
		widest[v.SharingGroup] = max(widest[v.SharingGroup], tasks)
	}
	for _, tasks := range widest {
		slots += tasks
	}
	return slots
}

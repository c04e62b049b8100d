package livejob

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/flink/rest"
	"github.com/slotwise/slotwise/internal/text"
)

// refreshWait is how long Flink gets to refresh its counters, which by default it does every 10 s.
const refreshWait = 30 * time.Second

// Flink begins no fetch of counters until the last has ended, and one that a TaskManager did not
// live to answer ends only by its timeout.
const frozenWarning = "Flink's counters stand still, as they may for its web.timeout (10 minutes by default) after a TaskManager has died; try again later"

// meter measures the busy time of a job's vertices as the difference of two readings of Flink's
// counters. One reading would count the tasks' start, and Flink's own rate is wrong for the first minute.
type meter struct {
	window   time.Duration
	vertices map[string]*reading
}

type reading struct {
	start       int64 // of the vertex
	first, last rest.Times
}

func total(t rest.Times) float64 { return float64(t.Busy + t.Idle + t.BackPressured) }

// measure reads the job until every vertex is measured, or it is plain that some will not be. It
// returns the last reading.
func (m *meter) measure(ctx context.Context, c *rest.Client, id string) (*rest.Job, error) {
	pause := min(m.window, time.Second)
	// The caller's reading has made Flink fetch fresh counters, which are there after the first pause.
	for began := time.Now(); ; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		job, err := c.Job(ctx, id)
		if err != nil {
			return nil, err
		}
		done, err := m.add(job)
		if err != nil || done || time.Since(began)-m.window > refreshWait {
			return job, err
		}
	}
}

// add takes a reading in, and reports whether no more are needed.
func (m *meter) add(job *rest.Job) (done bool, err error) {
	if job.State != rest.Running {
		return false, fmt.Errorf("the job became %s while it was measured; try again", text.Printable(string(job.State)))
	}
	done = true
	for _, v := range job.Vertices {
		r := m.vertices[v.ID]
		if r == nil || total(r.first) == 0 { // the counters are 0 until Flink has first fetched them
			r = &reading{start: v.Start, first: v.Times}
			m.vertices[v.ID] = r
		}
		if v.Start != r.start {
			return false, errors.New("the job restarted while it was measured; try again")
		}
		r.last = v.Times
		running := v.Tasks[rest.Running] + v.Tasks[rest.Initializing] + v.Tasks[rest.Deploying]
		elapsed := total(r.last) - total(r.first)
		measured := running == 0 || math.IsNaN(elapsed) || elapsed > 0 && elapsed >= float64(running)*float64(m.window.Milliseconds())
		done = done && measured
	}
	return done, nil
}

// weights returns the milliseconds in each second for which a task of each vertex was busy, and at
// least 1. A vertex that was not measured gets the mean of the others, and a warning.
func (m *meter) weights(job *rest.Job) (weights map[string]dataflow.Weight, warnings []string) {
	weights = map[string]dataflow.Weight{}
	var unmeasured []rest.Vertex
	var sum, count int64
	frozen := false
	for _, v := range job.Vertices {
		r := m.vertices[v.ID]
		switch elapsed := total(r.last) - total(r.first); {
		case v.State == rest.Finished:
			weights[v.ID] = dataflow.Unit
		case elapsed > 0:
			busy := int64(min(max(math.Round(1000*float64(r.last.Busy-r.first.Busy)/elapsed), 1), 1000))
			weights[v.ID] = dataflow.Weight(busy) * dataflow.Unit
			sum += busy
			count++
		default:
			unmeasured = append(unmeasured, v)
			frozen = frozen || elapsed == 0 && v.Tasks[rest.Running] > 0
		}
	}
	if unmeasured == nil {
		return weights, nil
	}
	mean := max(sum/max(count, 1), 1)
	var names []string
	for _, v := range unmeasured {
		weights[v.ID] = dataflow.Weight(mean) * dataflow.Unit
		names = append(names, fmt.Sprintf("%q", text.Excerpt(v.Name)))
	}
	warnings = []string{fmt.Sprintf("Flink gives no busy time for %s; using the weight %d, which an overlay can change", strings.Join(names, ", "), mean)}
	if frozen {
		warnings = append(warnings, frozenWarning)
	}
	return weights, warnings
}

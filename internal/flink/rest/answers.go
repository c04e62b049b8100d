package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// TaskManager is one that is registered with the JobManager.
type TaskManager struct {
	ID      string `json:"id"`
	Slots   int    `json:"slotsNumber"`
	Free    int    `json:"freeSlots"`
	Blocked bool   `json:"blocked"` // Flink gives it no new slots
}

// Used returns the number of slots that jobs hold.
func (t TaskManager) Used() int { return max(t.Slots-t.Free, 0) }

// TaskManagers returns them in order of id. It leaves out one that is connecting, which Flink lists
// with no slots until it has reported them.
func (c *Client) TaskManagers(ctx context.Context) ([]TaskManager, error) {
	var answer struct{ TaskManagers []TaskManager }
	if err := c.get(ctx, &answer, "taskmanagers"); err != nil {
		return nil, err
	}
	if answer.TaskManagers == nil {
		return nil, c.lacks("taskmanagers")
	}
	connected := slices.DeleteFunc(answer.TaskManagers, func(t TaskManager) bool { return t.Slots == 0 })
	slices.SortFunc(connected, func(a, b TaskManager) int { return strings.Compare(a.ID, b.ID) })
	return connected, nil
}

// lacks is the error for an answer without its list, which must not be taken for an empty one.
func (c *Client) lacks(key string) error {
	return fmt.Errorf("an answer of %s is not Flink's: it has no %q", c.base.Redacted(), key)
}

// SlotsOfJob returns how many of a TaskManager's slots a job holds.
func (c *Client) SlotsOfJob(ctx context.Context, taskManager, job string) (count int, err error) {
	var answer struct{ AllocatedSlots []struct{ JobID string } }
	err = c.get(ctx, &answer, "taskmanagers", taskManager)
	for _, slot := range answer.AllocatedSlots {
		if slot.JobID == job {
			count++
		}
	}
	return count, err
}

// State is that of a job, a vertex or a task.
type State string

// Some of the states.
const (
	Initializing State = "INITIALIZING"
	Scheduled    State = "SCHEDULED"
	Deploying    State = "DEPLOYING"
	Running      State = "RUNNING"
	Finished     State = "FINISHED"
	Cancelling   State = "CANCELLING"
	Canceled     State = "CANCELED"
	Failing      State = "FAILING"
	Failed       State = "FAILED"
)

// Over reports whether a job in this state will never ask for a slot again.
func (s State) Over() bool {
	return slices.Contains([]State{Finished, Cancelling, Canceled, Failing, Failed}, s)
}

// JobStatus is an entry in the list of jobs.
type JobStatus struct {
	ID    string `json:"jid"`
	State State  `json:"state"`
}

// Jobs returns the jobs that the JobManager knows, with those that have ended lately.
func (c *Client) Jobs(ctx context.Context) ([]JobStatus, error) {
	var answer struct{ Jobs []JobStatus }
	if err := c.get(ctx, &answer, "jobs", "overview"); err != nil {
		return nil, err
	}
	if answer.Jobs == nil {
		return nil, c.lacks("jobs")
	}
	return answer.Jobs, nil
}

// Job is the answer of /jobs/ID.
type Job struct {
	JobStatus
	Type     string   `json:"job-type"` // STREAMING or BATCH
	Vertices []Vertex `json:"vertices"`
	JSON     []byte   `json:"-"` // the whole answer, which has the plan
}

// Vertex is a vertex of a Job.
type Vertex struct {
	ID           string        `json:"id"`
	Name         string        `json:"name"`
	SharingGroup string        `json:"slotSharingGroupId"`
	Parallelism  int           `json:"parallelism"` // -1 until a batch job has decided it
	State        State         `json:"status"`
	Start        int64         `json:"start-time"` // changes when its tasks restart
	Tasks        map[State]int `json:"tasks"`
	Times        Times         `json:"metrics"`
}

// Times is how the tasks of a vertex have spent their time since they started, in sum.
type Times struct {
	Busy          Milliseconds `json:"accumulated-busy-time"`
	Idle          Milliseconds `json:"accumulated-idle-time"`
	BackPressured Milliseconds `json:"accumulated-backpressured-time"`
}

// Milliseconds is NaN if Flink cannot measure it.
type Milliseconds float64

// UnmarshalJSON reads a number, or the string "NaN".
func (m *Milliseconds) UnmarshalJSON(data []byte) error {
	number, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	if err != nil || math.IsInf(number, 0) {
		number = math.NaN()
	}
	*m = Milliseconds(number)
	return nil
}

// Job returns a job with its vertices.
func (c *Client) Job(ctx context.Context, id string) (*Job, error) {
	var raw json.RawMessage
	if err := c.get(ctx, &raw, "jobs", id); err != nil {
		return nil, err
	}
	job := &Job{JSON: raw}
	if err := json.Unmarshal(raw, job); err != nil {
		return nil, fmt.Errorf("the answer of %s for a job is not Flink's: %w", c.base.Redacted(), err)
	}
	if job.State == "" {
		return nil, c.lacks("state")
	}
	return job, nil
}

// ErrNotAdaptive says that a job does not run under the adaptive scheduler.
var ErrNotAdaptive = errors.New("the job's parallelism is fixed")

// UpperBounds returns the parallelism that the adaptive scheduler wants for each vertex of a job.
func (c *Client) UpperBounds(ctx context.Context, job string) (map[string]int, error) {
	var answer map[string]struct{ Parallelism struct{ UpperBound int } }
	err := c.get(ctx, &answer, "jobs", job, "resource-requirements")
	// Flink gives the status 500 for this, as for any fault that may pass.
	if refusal, ok := errors.AsType[*Error](err); ok && strings.Contains(refusal.Message, "UnsupportedOperationException") {
		return nil, ErrNotAdaptive
	} else if err != nil {
		return nil, err
	}
	bounds := make(map[string]int, len(answer))
	for vertex, requirement := range answer {
		bounds[vertex] = requirement.Parallelism.UpperBound
	}
	return bounds, nil
}

// Subtask is one task of a vertex.
type Subtask struct {
	Index       int    `json:"subtask"`
	TaskManager string `json:"taskmanager-id"`
}

// Subtasks returns where the tasks of a vertex run, or last ran.
func (c *Client) Subtasks(ctx context.Context, job, vertex string) ([]Subtask, error) {
	var answer struct{ Subtasks []Subtask }
	err := c.get(ctx, &answer, "jobs", job, "vertices", vertex)
	return answer.Subtasks, err
}

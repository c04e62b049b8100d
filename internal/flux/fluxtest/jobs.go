package fluxtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/flux/broker"
	"github.com/slotwise/slotwise/internal/format/idset"
)

// State is where a job stands with the job manager.
type State string

const (
	Waiting   State = "waiting"
	Running   State = "running"
	Denied    State = "denied"
	Cancelled State = "cancelled"
	Done      State = "done"
)

// Job is what the job manager knows of a job. Read it under the lock.
type Job struct {
	State       State
	Note        string         // of a denial
	Annotations map[string]any // under sched
	Annotated   int            // how often
	Execution   Execution

	priority uint32
	jobspec  string
	freed    []int64
}

// Execution is that part of a job's R.
type Execution struct {
	Entries []struct {
		Rank     string            `json:"rank"`
		Children map[string]string `json:"children"`
	} `json:"R_lite"`
	Nodelist   []string `json:"nodelist"`
	Slots      int      `json:"nslots"`
	Start      float64  `json:"starttime"`
	Expiration float64  `json:"expiration"`
}

// Nodes returns the hostlist.
func (e Execution) Nodes() string { return strings.Join(e.Nodelist, ",") }

// Held lists each core and GPU, as in "2/gpu1".
func (e Execution) Held() (held []string) {
	for _, entry := range e.Entries {
		ranks, _ := idset.Parse(entry.Rank)
		for rank := range ranks.All() {
			for _, typ := range slices.Sorted(maps.Keys(entry.Children)) {
				ids, _ := idset.Parse(entry.Children[typ])
				for id := range ids.All() {
					held = append(held, fmt.Sprintf("%d/%s%d", rank, typ, id))
				}
			}
		}
	}
	return held
}

// Job returns a job that has been submitted. Like the rest of this file, it needs the lock.
func (b *Broker) Job(id int) *Job { return b.jobs[id] }

// Alloc asks for a job's resources, now or once there is a scheduler. Its id is its time of submission.
func (b *Broker) Alloc(id int, priority uint32, jobspec string) {
	b.jobs[id] = &Job{State: Waiting, Annotations: map[string]any{}, priority: priority, jobspec: jobspec}
	if b.ready {
		b.sendAlloc(id)
	}
}

func (b *Broker) sendAlloc(id int) {
	j := b.jobs[id]
	b.Send("sched.alloc", 0, `{"id": %d, "priority": %d, "userid": 54321, "t_submit": %d.5, "jobspec": %s}`, id, j.priority, 1_700_000_000+id, j.jobspec)
}

// resend asks a new scheduler for all that waits.
func (b *Broker) resend() {
	for _, id := range slices.Sorted(maps.Keys(b.jobs)) {
		if j := b.jobs[id]; j.State == Waiting {
			clear(j.Annotations)
			b.sendAlloc(id)
		}
	}
}

// Cancel asks the scheduler to give up a request.
func (b *Broker) Cancel(id int) { b.Send("sched.cancel", broker.NoResponse, `{"id": %d}`, id) }

// Free gives back some of a job's ranks, or with none all that is left. As in Flux, a scheduler that
// is not ready is not told.
func (b *Broker) Free(id int, ranks ...int64) {
	j := b.jobs[id]
	j.freed = append(j.freed, ranks...)
	maps.DeleteFunc(b.users, func(resource string, user int) bool {
		return user == id && (ranks == nil || slices.ContainsFunc(ranks, func(rank int64) bool { return strings.HasPrefix(resource, fmt.Sprint(rank, "/")) }))
	})
	if ranks == nil && j.State == Running {
		j.State = Done
	}
	if b.ready {
		b.Send("sched.free", 0, `{"id": %d, "final": %t, "R": {"version": 1, "execution": {"R_lite": [{"rank": "%s", "children": {"core": "0"}}]}}}`,
			id, ranks == nil, idset.Of(ranks...))
	}
}

// Place makes a job run on an R that another scheduler wrote.
func (b *Broker) Place(id int, r string) {
	b.jobs[id] = &Job{State: Running}
	if r != "" {
		b.kvs[keyOfR(id)] = []byte(r)
	}
}

func (b *Broker) hello(m *broker.Message) {
	var request struct {
		PartialOK bool `json:"partial-ok"`
	}
	if m.Decode(&request) != nil || !request.PartialOK {
		b.t.Errorf("this hello would have Flux kill housekeeping: %s", m.Payload)
	}
	for id, j := range b.jobs {
		freed := ""
		if j.freed != nil {
			freed = fmt.Sprintf(`, "free": "%s"`, idset.Of(j.freed...))
		}
		if j.State == Running {
			b.Reply(m, 0, `{"id": %d, "priority": 16, "userid": 54321, "t_submit": 1700000000.0%s}`, id, freed)
		}
	}
	b.Reply(m, broker.ENODATA, "")
}

func (b *Broker) allocResponse(m *broker.Message) {
	var response struct {
		ID          int                       `json:"id"`
		Type        int                       `json:"type"`
		Note        string                    `json:"note"`
		Annotations map[string]map[string]any `json:"annotations"`
		R           jsontext.Value            `json:"R"`
	}
	err := m.Decode(&response)
	j := b.jobs[response.ID]
	if err != nil || j == nil || j.State != Waiting {
		b.t.Errorf("a response for no waiting job (%v): %s", err, m.Payload)
		return
	}
	maps.Copy(j.Annotations, response.Annotations["sched"])
	maps.DeleteFunc(j.Annotations, func(_ string, value any) bool { return value == nil })
	switch response.Type {
	case 0:
		b.start(response.ID, response.R)
	case 1:
		j.Annotated++
	case 2:
		j.State, j.Note = Denied, response.Note
	case 3:
		j.State = Cancelled
	default:
		b.t.Errorf("a response of an unknown type: %s", m.Payload)
	}
}

func (b *Broker) start(id int, r []byte) {
	var given, stored struct {
		Execution Execution `json:"execution"`
	}
	if json.Unmarshal(r, &given) != nil || json.Unmarshal(b.kvs[keyOfR(id)], &stored) != nil || !cmp.Equal(given, stored) {
		b.t.Errorf("job %d is granted %s, and the KVS has %q", id, r, b.StoredR(id))
	}
	j := b.jobs[id]
	j.State, j.Execution = Running, given.Execution
	for _, resource := range j.Execution.Held() {
		if other, used := b.users[resource]; used {
			b.t.Errorf("job %d is granted %s, which job %d has", id, resource, other)
		}
		b.users[resource] = id
	}
}

package scheduler

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/graphcodec"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/slots"
)

// The records of the store. Users keep them for good: add fields, but change or drop none.
// They hold placements, never requests to replay. Times ending in _ms are Unix milliseconds.
const (
	countersKey     = "counters"
	OriginKey       = "origin" // the digests that IsOrigin takes
	graphKey        = "graph"  // in graphcodec's form
	editPrefix      = "edit/"  // then its number: what has changed in the graph since
	drainPrefix     = "drain/"
	usePrefix       = "use/" // then the owner
	vertexPrefix    = "vertex/"
	jobPrefix       = "job/"
	amendmentPrefix = "amendment/" // then the job's id, a slash and its number
	keyPrefix       = "key/"
	requestPrefix   = "request/"
	workerPrefix    = "worker/"
	dataflowPrefix  = "dataflow/"
)

type vertexJSON struct {
	Down       bool              `json:"down"`
	Properties map[string]string `json:"properties"`
}

type jobJSON struct {
	Owner            string      `json:"owner,omitzero"`
	Placement        []byte      `json:"placement,omitzero"` // as Traverser.SaveJob writes it
	Slot             *WorkerSlot `json:"slot,omitzero"`
	Since            int64       `json:"since,omitzero"`
	Jobspec          []byte      `json:"jobspec,omitzero"`   // of a reservation
	Submitted        int64       `json:"submitted,omitzero"` // if that is not its start
	Priority         int         `json:"priority,omitzero"`
	PreemptibleAfter *int64      `json:"preemptible_after,omitzero"`
	PreemptedFor     string      `json:"preempted_for,omitzero"` // the request for which it ends
}

// amendmentJSON is a change to a job since its placement was written, which may be far larger.
type amendmentJSON struct {
	End      int64  `json:"end,omitzero"`
	Released string `json:"released,omitzero"` // ranks
}

type keyJSON struct {
	Digest string `json:"digest"`
	Job    int64  `json:"job"`
	Expiry int64  `json:"expiry_ms,omitzero"`
}

type requestJSON struct {
	Owner     string `json:"owner,omitzero"`
	Group     string `json:"group,omitzero"`
	Mode      Mode   `json:"mode,omitzero"`
	Priority  int    `json:"priority,omitzero"`
	Timeout   int64  `json:"timeout_ms,omitzero"`
	Lease     int64  `json:"lease_ms,omitzero"`
	Digest    string `json:"digest,omitzero"`
	Binding   bool   `json:"binding,omitzero"`
	Sequence  int64  `json:"sequence,omitzero"`
	Submitted int64  `json:"submitted_ms"`
	State     State  `json:"state"`
	Cause     string `json:"cause,omitzero"`
	Expiry    int64  `json:"expiry_ms,omitzero"` // once it is finished
	// While it is not. Requests with one ticket share a slot.
	Ask           []byte  `json:"ask,omitzero"`
	Claim         int64   `json:"claim,omitzero"`
	ClaimPriority int     `json:"claim_priority,omitzero"`
	Jobs          []int64 `json:"jobs,omitzero"`
	Stuck         int64   `json:"stuck_ms,omitzero"`
	Dataflow      string  `json:"dataflow,omitzero"`
	Held          bool    `json:"held,omitzero"`
	HeldByAdmin   bool    `json:"held_by_admin,omitzero"`
	Queue         string  `json:"queue,omitzero"`
	Worker        string  `json:"worker,omitzero"` // whose booking it is
}

type workerJSON struct {
	Owner        string            `json:"owner,omitzero"`
	Type         string            `json:"type,omitzero"`
	State        slots.WorkerState `json:"state"`
	Blocked      bool              `json:"blocked,omitzero"`
	Total        slots.Profile     `json:"total"`
	DefaultSlots int               `json:"default_slots"`
	Place        map[string]string `json:"place,omitzero"`
	Sequence     int64             `json:"sequence"`
	IdleSince    int64             `json:"idle_since_ms,omitzero"`
	Hosts        string            `json:"hosts,omitzero"`
}

type dataflowJSON struct {
	Owner   string         `json:"owner,omitzero"`
	Digest  string         `json:"digest"`
	Timeout int64          `json:"timeout_ms,omitzero"`
	Created int64          `json:"created,omitzero"` // the id of its event, which tells its age
	Failure string         `json:"failure,omitzero"`
	Expiry  int64          `json:"expiry_ms,omitzero"` // once it has failed
	Slots   []DataflowSlot `json:"slots"`
}

type storable interface {
	counters | vertexJSON | jobJSON | amendmentJSON | drainJSON | useJSON | keyJSON | requestJSON | workerJSON | dataflowJSON
}

var storeOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

func put[T storable](key string, value *T) store.Change {
	data, _ := json.Marshal(value, storeOptions) // these types hold nothing that JSON cannot
	return store.Change{Key: key, Value: data}
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// Digest tells graphs apart by their content.
func Digest(g *graph.Graph) string {
	sum := sha256.Sum256(graphcodec.Encode(g))
	return hex.EncodeToString(sum[:])
}

type originRecord struct{}

func (originRecord) change(s *Scheduler) store.Change {
	return store.Change{Key: OriginKey, Value: []byte(s.origin)}
}

type graphRecord struct{}

func (graphRecord) change(s *Scheduler) store.Change {
	return store.Change{Key: graphKey, Value: graphcodec.Encode(s.Graph())}
}

// editRecord is the number of an edit of the graph, which is gone once there are fewer.
type editRecord int

func (r editRecord) change(s *Scheduler) store.Change {
	change := store.Change{Key: fmt.Sprintf("%s%08d", editPrefix, r)}
	if int(r) < len(s.journal.edits) {
		change.Value = s.journal.edits[r]
	}
	return change
}

// storeEdit stores the change from one graph to the next. Now and then the whole graph takes the place of all edits.
func (s *Scheduler) storeEdit(before, after *graph.Graph) {
	const mostEdits, mostBytes = 1000, 4 << 20
	if s.config.Volatile {
		return
	}
	j := &s.journal
	edit, err := graphcodec.EncodeEdit(before, after)
	size := len(edit)
	for _, earlier := range j.edits {
		size += len(earlier)
	}
	if err == nil && !j.stored[graphRecord{}] && len(j.edits) < mostEdits && size < mostBytes {
		j.edits = append(j.edits, edit)
		s.touch(editRecord(len(j.edits) - 1))
		return
	}
	for i := range j.edits {
		s.touch(editRecord(i))
	}
	j.edits = nil
	s.touch(graphRecord{})
}

func (c *counters) change(s *Scheduler) store.Change {
	c.Job, c.Now = s.machine.LastJob, s.now.UnixMilli()
	return put(countersKey, c)
}

// vertexRecord is the status and properties of a vertex for which either has been set.
type vertexRecord graph.Vertex

func (r vertexRecord) change(s *Scheduler) store.Change {
	v, key := graph.Vertex(r), vertexPrefix+strconv.Itoa(int(r))
	if !s.Graph().Has(v) {
		delete(s.journal.vertices, v)
		return store.Change{Key: key}
	}
	s.journal.vertices[v] = true
	stored := vertexJSON{Down: s.machine.Down(v), Properties: map[string]string{}}
	for _, p := range s.Graph().Properties(v) {
		stored.Properties[p.Key] = p.Value
	}
	return put(key, &stored)
}

func (j *job) change(s *Scheduler) store.Change {
	key := fmt.Sprintf("%s%016d", jobPrefix, j.id)
	if j.ended {
		return store.Change{Key: key}
	}
	stored := jobJSON{Owner: j.owner, Jobspec: j.source, Submitted: j.submitted, Priority: j.priority,
		PreemptibleAfter: j.preemptibleAfter, PreemptedFor: j.preemptedFor}
	if j.slot != nil {
		stored.Slot, stored.Since = &j.slot.Cut, j.since
	} else {
		stored.Placement, _ = s.machine.SaveJob(nil, j.id) // it has not ended
	}
	return put(key, &stored)
}

// amendmentRecord is one of a job's, which is gone once the job has fewer.
type amendmentRecord struct {
	job   *job
	index int
}

func (r amendmentRecord) change(*Scheduler) store.Change {
	key := fmt.Sprintf("%s%016d/%08d", amendmentPrefix, r.job.id, r.index)
	if r.index >= len(r.job.amendments) {
		return store.Change{Key: key}
	}
	return put(key, &r.job.amendments[r.index])
}

// amend stores a change to a job by itself, unless the whole job is being stored anyway.
func (s *Scheduler) amend(j *job, change amendmentJSON) {
	const most = 1 << 14 // bounds the time to restore a job that is changed again and again
	s.journal.note(j, false)
	if s.config.Volatile || s.journal.stored[j] || len(j.amendments) == most {
		s.rewrite(j)
		return
	}
	j.amendments = append(j.amendments, change)
	if change.Released != "" {
		s.released[j.id] = true
	}
	s.touch(amendmentRecord{j, len(j.amendments) - 1})
}

// rewrite stores the whole of a job, in place of its amendments.
func (s *Scheduler) rewrite(j *job) {
	for index := range j.amendments {
		s.touch(amendmentRecord{j, index})
	}
	j.amendments = nil
	delete(s.released, j.id)
	s.touch(j)
}

func (k *usedKey) change(*Scheduler) store.Change {
	if k.gone {
		return store.Change{Key: keyPrefix + k.name}
	}
	return put(keyPrefix+k.name, &keyJSON{k.digest, k.job, k.expiry.At()})
}

func (r *request) change(*Scheduler) store.Change {
	if r.removed {
		return store.Change{Key: requestPrefix + r.id}
	}
	stored := requestJSON{Owner: r.owner, Group: r.group, Mode: r.mode, Priority: r.priority, Timeout: r.timeout.Milliseconds(),
		Lease: r.lease.Milliseconds(), Digest: r.digest, Binding: r.binding, Sequence: r.sequence, Submitted: millis(r.submitted), State: r.state, Cause: r.cause, Worker: r.worker}
	if c := r.ticket; c == nil {
		stored.Expiry = r.timer.At()
	} else {
		stored.Ask, stored.Claim, stored.ClaimPriority, stored.Stuck = r.ask.source, c.sequence, c.priority, millis(c.stuck)
		stored.Held, stored.HeldByAdmin, stored.Queue = c.held, c.heldByAdmin, c.queue
		for _, j := range c.jobs {
			stored.Jobs = append(stored.Jobs, j.id)
		}
	}
	if r.dataflow != nil {
		stored.Dataflow = r.dataflow.id
	}
	return put(requestPrefix+r.id, &stored)
}

// workerRecord is a worker's id.
type workerRecord string

func (id workerRecord) change(s *Scheduler) store.Change {
	key, w := workerPrefix+string(id), s.fleet.Worker(string(id))
	if w == nil {
		return store.Change{Key: key}
	}
	return put(key, &workerJSON{w.Owner, w.Type, w.State, w.Blocked, w.Total, w.DefaultSlots, w.Place, w.Sequence, millis(w.IdleSince), w.Hosts})
}

func (d *dataflow) change(*Scheduler) store.Change {
	if d.removed {
		return store.Change{Key: dataflowPrefix + d.id}
	}
	return put(dataflowPrefix+d.id, &d.stored)
}

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}

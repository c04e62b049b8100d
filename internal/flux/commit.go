package flux

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/slotwise/slotwise/internal/flux/broker"
	"github.com/slotwise/slotwise/internal/flux/inventory"
	"github.com/slotwise/slotwise/internal/scheduler"
)

// A grant is answered only once its R is in the KVS. Commits overlap, and all that is granted while
// they are under way shares the next. The KVS applies them in the order sent.
const (
	commitsInFlight = 4
	commitWrites    = 512
	commitBytes     = 4 << 20
)

type commits struct {
	ready    []*write
	failed   []*write // they are tried again after a pause
	inFlight int
}

// write puts a job's R in the KVS or, with no R, takes it out.
type write struct {
	job          *job
	r            *inventory.R
	duration     int64
	alternatives string
	alone        bool // it has been in a commit that failed, perhaps through another's fault
}

func (w *write) obsolete() bool { return w.r != nil && w.job.state != storing }

type commitRequest struct {
	Namespace  string      `json:"namespace"`
	Flags      int         `json:"flags"`
	Operations []operation `json:"ops"`
}

type operation struct {
	Key   string     `json:"key"`
	Flags int        `json:"flags"`
	Value *treeValue `json:"dirent"` // null unlinks the key
}

// treeValue is a value in the KVS (RFC 11).
type treeValue struct {
	Version int    `json:"ver"`
	Type    string `json:"type"`
	Data    []byte `json:"data"`
}

// grant starts to store what the scheduler has given a job.
func (s *session) grant(j *job, granted *scheduler.Job) {
	taskSlots, alternatives := j.shape.outcome(granted.Allocation)
	r, err := s.encoder.Job(granted.Allocation, taskSlots)
	if err != nil {
		s.deny(j, err.Error())
		return
	}
	w := &write{job: j, r: r, duration: j.shape.spec.Duration, alternatives: alternatives}
	j.state, j.number, j.endless = storing, granted.ID, w.duration == 0
	s.startWindow(w)
	s.commits.ready = append(s.commits.ready, w)
}

// startWindow has a job's time start now. The scheduler's whole seconds would cut it short.
func (s *session) startWindow(w *write) {
	window := inventory.Window{Start: float64(time.Now().UnixMilli()) / 1000}
	if w.duration > 0 {
		window.Expiration = window.Start + float64(w.duration)
	}
	window.Expiration = s.withinInstance(window.Expiration)
	if window.Expiration != 0 {
		window.Expiration = max(window.Expiration, window.Start+0.001) // even in an instance whose time is up
	}
	w.r.Execution.Window = window
}

// unstore takes out the R of a job that has lost its grant, so that no one is misled by it.
func (s *session) unstore(j *job) {
	s.commits.ready = append(s.commits.ready, &write{job: j})
}

func (s *session) sendCommits() {
	for c := &s.commits; c.inFlight < commitsInFlight && len(c.ready) > 0; {
		writes, operations := s.nextCommit()
		if len(writes) == 0 {
			continue
		}
		c.inFlight++
		s.client.Call("kvs.commit", 0, commitRequest{Namespace: "primary", Operations: operations}, func(m *broker.Message) error {
			c.inFlight--
			s.committed(writes, m.Decode(nil))
			return nil
		})
	}
}

// nextCommit takes from the ready writes as many as may go together.
func (s *session) nextCommit() (writes []*write, operations []operation) {
	c := &s.commits
	for size := 0; len(c.ready) > 0 && len(writes) < commitWrites && size < commitBytes; {
		w := c.ready[0]
		if len(writes) > 0 && (w.alone || writes[0].alone) {
			break
		}
		c.ready[0], c.ready = nil, c.ready[1:]
		if w.obsolete() {
			continue
		}
		op := operation{Key: w.job.id.keyOfR()}
		if w.r != nil {
			data, err := json.Marshal(w.r, json.Deterministic(true))
			if err != nil {
				s.deny(w.job, "its R cannot be written: "+err.Error())
				continue
			}
			op.Value = &treeValue{Version: 1, Type: "val", Data: data}
			size += len(data)
		}
		writes, operations = append(writes, w), append(operations, op)
	}
	return writes, operations
}

// committed answers the jobs of a commit. If that failed they keep their resources, and it is tried
// again: denying them would empty the whole queue while a disk is full.
func (s *session) committed(writes []*write, err error) {
	for _, w := range writes {
		switch j := w.job; {
		case w.r == nil || w.obsolete():
			// An unlink is never repeated, as the job may have a new R by now.
		case err == nil:
			w.r.Scheduling = nil // the job manager would only throw it away
			s.client.Respond(j.alloc, allocResponse{ID: j.id, Type: allocSuccess, R: w.r, Annotations: j.note.atStart(w.alternatives)})
			j.state, j.alloc, j.shape = running, nil, nil
		case !w.alone:
			w.alone = true
			s.commits.ready = append(s.commits.ready, w)
		default:
			if len(s.commits.failed) == 0 {
				s.log.Error("R cannot be stored in the KVS; trying again", "job", j.name, "error", err)
			}
			s.commits.failed = append(s.commits.failed, w)
			s.tell(j, note{reason: "its resources are ready, but cannot be recorded: " + err.Error()})
		}
	}
}

func (s *session) retryCommits() {
	for _, w := range s.commits.failed {
		if !w.obsolete() {
			s.startWindow(w)
			s.moveEnd(w.job, w.r.Execution.Expiration)
			s.commits.ready = append(s.commits.ready, w)
		}
	}
	s.commits.failed = nil
}

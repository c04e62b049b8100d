package scheduler

import (
	"fmt"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/internal/scheduler/timer"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/traverser"
)

// Status is where a job stands.
type Status string

// The statuses. Matched is that of a dry run, which has no id.
const (
	Allocated Status = "allocated"
	Reserved  Status = "reserved"
	Overdue   Status = "overdue" // past its end, and still holding its resources
	Matched   Status = "matched"
)

// Job is what a job holds.
type Job struct {
	ID         int64
	Owner      string
	Request    string // the slot request that it was granted to, if any
	Queue      string // the named queue that it is in, or that its jobspec named
	PreemptAt  int64  // if not 0, it has been preempted, and ends then
	Status     Status
	Start, End int64  // Unix seconds; End is 0 if it has none
	Reason     string // why a reservation cannot start, if something of it is down
	// A job has either resources of the machine, or a slot that was cut from a worker.
	Allocation *traverser.Allocation
	Slot       *WorkerSlot
	place      map[string]string // of the slot's worker
	total      slots.Profile     // likewise
}

type job struct {
	id     int64
	owner  string
	ticket *ticket
	key    *usedKey
	ended  bool

	submitted int64 // 0 if that is its start
	priority  int

	// On a worker.
	slot  *fleet.Slot
	since int64

	// On the machine.
	end              int64 // as it is counted in endingAt
	amendments       []amendmentJSON
	deadline         timer.Timer
	preemptibleAfter *int64
	preemptedFor     string // the request, once it has been warned
	// Until a reservation starts: its timer, and its jobspec and the text of that, by which it can move.
	start  timer.Timer
	spec   *jobspec.Jobspec
	source []byte
}

func (s *Scheduler) describeJob(j *job) *Job {
	view := &Job{Status: Allocated, Start: j.since}
	if j.slot != nil {
		view.Slot = &j.slot.Cut
		view.place, view.total = j.slot.Host()
	} else {
		a, running := s.machine.Job(j.id)
		view = describeAllocation(a, Allocated)
		if !running {
			view.Status, view.Reason = Reserved, s.whyStranded(a)
		}
	}
	view.ID, view.Owner, view.Request = j.id, j.owner, j.request()
	if view.Queue == "" && j.ticket != nil { // it was taken up, not matched
		view.Queue = j.ticket.queue
	}
	if j.preemptedFor != "" {
		view.PreemptAt = j.end
	}
	return view
}

// request returns the id of the one that the job was granted to, or "".
func (j *job) request() string {
	if j.ticket == nil {
		return ""
	}
	return j.ticket.sharers[0].id
}

func describeAllocation(a *traverser.Allocation, status Status) *Job {
	view := &Job{Status: status, Start: a.Start(), Queue: a.Queue(), Allocation: a}
	if a.End() < machine.Far {
		view.End = a.End()
	}
	return view
}

// addJob records a job that has just been booked.
func (s *Scheduler) addJob(j *job) {
	kind := JobAllocated
	if running := s.listJob(j); !running {
		kind = JobReserved
	}
	s.touch(j)
	s.emit(Event{Kind: kind, Job: j.id, Owner: j.owner})
}

// listJob notes what a job means for the future, and reports whether it is running.
func (s *Scheduler) listJob(j *job) (running bool) {
	s.jobs[j.id] = j
	s.countUse(j.owner)
	if j.slot != nil {
		return true
	}
	a, running := s.machine.Job(j.id)
	if !running {
		s.timers.Start(&j.start, time.Unix(a.Start(), 0), func() {}) // settling starts it
	}
	if j.preemptibleAfter != nil && j.preemptedFor == "" {
		s.preemption.allowing[j.id] = j
	}
	s.noteEnd(j, a.End())
	return running
}

// noteEnd follows a change in when a job on the machine ends. 0 is for one that has ended.
func (s *Scheduler) noteEnd(j *job, end int64) {
	if j.end != 0 {
		s.endingAt[j.end]--
		if s.endingAt[j.end] == 0 {
			delete(s.endingAt, j.end)
		}
	}
	if end != 0 {
		s.endingAt[end]++
	}
	if max(j.end, end) > machine.Eventually {
		s.batch.outdate()
	}
	j.end = end
	s.watchEnd(j)
}

// endJob frees a job. Whatever request it was granted to is the caller's business, and so is a worker's slot.
func (s *Scheduler) endJob(j *job, state State, cause string) {
	s.recordEnd(j, state, cause)
	s.machine.End(j.id)
	s.countUse(j.owner)
	s.quotaFreed(j.owner)
	delete(s.preemption.allowing, j.id)
	if j.slot == nil {
		s.tellQueueOfEnd(j)
	}
	j.ended = true
	delete(s.jobs, j.id)
	s.timers.Stop(&j.start)
	s.rewrite(j)
	if j.key != nil {
		s.expireKey(j.key, s.now.Add(s.config.Remember))
	}
	s.emit(Event{Kind: JobEnded, Job: j.id, Owner: j.owner, Cause: cause})
}

func (s *Scheduler) tellQueueOfEnd(j *job) {
	now, onTime := s.now.Unix(), j.end == s.now.Unix()
	s.noteEnd(j, 0)
	if !onTime {
		s.queue.Released()
		return
	}
	s.queue.Ended()
	// Jobs that end in the same second share a pass, as they do in a forecast. It waits no longer than that second.
	if s.endingAt[now] > 0 {
		s.queue.Defer(time.Unix(now+1, 0))
	} else {
		s.queue.Defer(time.Time{})
	}
}

func (s *Scheduler) jobFor(actor Actor, id int64) (*job, error) {
	j := s.jobs[id]
	if j == nil {
		return nil, failf(NotFound, "there is no job %d", id)
	}
	if actor.Admin {
		return j, nil
	}
	return j, actor.mayChange(j.owner, fmt.Sprint("job ", id))
}

// EndJob frees a job or cancels a reservation. If it was granted to a request, that is released,
// with the rest of its bulk.
type EndJob struct {
	Actor Actor
	ID    int64
}

func (e EndJob) apply(s *Scheduler, _ *Outcome) error {
	j, err := s.jobFor(e.Actor, e.ID)
	if err == nil {
		s.dropJob(j, Released, "")
	}
	return err
}

func (s *Scheduler) dropJob(j *job, state State, cause string) {
	if j.ticket == nil {
		s.endJob(j, state, cause)
		return
	}
	s.finishTicket(j.ticket, state, cause)
}

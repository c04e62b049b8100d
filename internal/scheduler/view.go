package scheduler

import (
	"iter"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/slotwise/slotwise/internal/scheduler/queue"
)

// View is the jobs, requests, workers and dataflows at one moment. It never changes, so it can be read
// while the scheduler goes on. Its trees are copied on write, so a new one costs what has changed.
type View struct {
	now         time.Time
	lastEvent   int64
	stats       Stats
	outlook     queue.Outlook
	sharing     Sharing
	listsQueues bool

	jobs      *btree.Map[int64, *Job]
	requests  *btree.Map[string, *Request]
	waiting   *btree.BTreeG[*Request] // by Position
	workers   *btree.Map[string, *Worker]
	workerIDs *btree.Map[int64, string] // by Sequence
	dataflows *btree.Map[string, *Dataflow]
	drains    *btree.Map[int64, *Drain]
	owners    *btree.Map[string, *Owner]

	lost     []*LostWorker // oldest first
	remember time.Duration // for how long those are shown
}

func newView() View {
	const degree = 8 // a write copies one node of each level
	byPosition := func(a, b *Request) bool { return slices.Compare(a.Position[:], b.Position[:]) < 0 }
	return View{jobs: btree.NewMap[int64, *Job](degree), requests: btree.NewMap[string, *Request](degree),
		waiting: btree.NewBTreeGOptions(byPosition, btree.Options{NoLocks: true, Degree: degree}),
		workers: btree.NewMap[string, *Worker](degree), workerIDs: btree.NewMap[int64, string](degree), dataflows: btree.NewMap[string, *Dataflow](degree),
		drains: btree.NewMap[int64, *Drain](degree), owners: btree.NewMap[string, *Owner](degree)}
}

// publish makes a view of the draft.
func (s *Scheduler) publish() {
	d := &s.draft
	s.view = &View{now: s.now, lastEvent: s.counters.Event, outlook: s.queue.Outlook(), sharing: s.config.Sharing, listsQueues: s.listsQueues,
		stats: Stats{Jobs: len(s.jobs), Waiting: s.waiting, Workers: s.fleet.Size(), Matches: s.machine.Searches, Steps: s.queue.Steps()},
		jobs:  d.jobs.Copy(), requests: d.requests.Copy(), waiting: d.waiting.Copy(),
		workers: d.workers.Copy(), workerIDs: d.workerIDs.Copy(), dataflows: d.dataflows.Copy(),
		drains: d.drains.Copy(), owners: d.owners.Copy(), lost: d.lost, remember: s.config.Remember}
}

// At returns the view as of a later time, at which nothing has happened but that jobs may be overdue.
func (v *View) At(now time.Time) *View {
	if !now.After(v.now) {
		return v
	}
	later := *v
	later.now = now
	return &later
}

// Now returns the time of the view.
func (v *View) Now() time.Time { return v.now }

// LastEvent returns the id of the latest event, or 0.
func (v *View) LastEvent() int64 { return v.lastEvent }

// Sharing returns the settings that are in force.
func (v *View) Sharing() Sharing {
	configured := v.sharing
	if !v.listsQueues {
		configured.Queues = nil // they are the machine's
	}
	return configured
}

// Queue is a named queue, and how many requests wait in it that are not held.
type Queue struct {
	QueueConfig
	Waiting int
}

// Queues returns the named queues.
func (v *View) Queues() (queues []Queue) {
	for _, q := range v.sharing.Queues {
		queues = append(queues, Queue{q, v.outlook.Length(q.Name)})
	}
	return queues
}

// Stats counts what there is now.
type Stats struct {
	Jobs, Waiting, Workers int
	// Matches counts the searches made for requests since this process started, and Steps all work on the machine.
	Matches, Steps int64
}

// Stats returns the counts.
func (v *View) Stats() Stats { return v.stats }

// Job returns a live job, or nil.
func (v *View) Job(id int64) *Job {
	j, _ := v.jobs.Get(id)
	return v.current(j)
}

func (v *View) current(j *Job) *Job {
	if j == nil || j.Status != Allocated || j.End == 0 || j.End >= v.now.Unix() {
		return j
	}
	overdue := *j
	overdue.Status = Overdue
	return &overdue
}

// Jobs returns up to limit live jobs whose ids come after the given one, in order.
func (v *View) Jobs(after int64, limit int) (page []*Job) {
	v.jobs.Ascend(after, func(id int64, j *Job) bool {
		if id > after && len(page) != limit {
			page = append(page, v.current(j))
		}
		return len(page) != limit
	})
	return page
}

// JobsAfter yields the live jobs whose ids come after the given one, in order.
func (v *View) JobsAfter(after int64) iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		v.jobs.Ascend(after, func(id int64, j *Job) bool { return id == after || yield(v.current(j)) })
	}
}

// Request returns a request that is live or finished not long ago, or nil.
func (v *View) Request(id string) *Request {
	r, _ := v.requests.Get(id)
	if r == nil {
		return nil
	}
	return v.complete(r)
}

// complete adds what a request's record leaves out, as it changes without the request.
func (v *View) complete(stored *Request) *Request {
	r := new(*stored)
	for _, id := range r.jobs {
		r.Jobs = append(r.Jobs, v.Job(id))
	}
	if r.State == Pending && r.Reason == "" {
		reason, start := v.outlook.Of(r.ticket, r.Queue, queue.Rank(r.Position[1:3]))
		r.Reason = queueReasons[reason]
		if start != 0 {
			r.EstimatedStart = max(start, v.now.Unix())
		}
	}
	return r
}

var queueReasons = [...]string{queue.Resources: ReasonResources, queue.Behind: ReasonBehind, queue.Blocked: ReasonBlocked, queue.OverQuota: ReasonQuota}

// Waiting returns up to limit waiting requests after a position: those for jobspecs in the
// queue's order, then those for workers.
func (v *View) Waiting(after Position, limit int) (page []*Request) {
	v.waiting.Ascend(&Request{Position: after}, func(r *Request) bool {
		if r.Position != after && len(page) != limit {
			page = append(page, v.complete(r))
		}
		return len(page) != limit
	})
	return page
}

// WaitingAfter yields the waiting requests after a position. To be cheap it leaves out reasons and estimates, which [View.Request] has.
func (v *View) WaitingAfter(after Position) iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		v.waiting.Ascend(&Request{Position: after}, func(r *Request) bool { return r.Position == after || yield(r) })
	}
}

// Explained returns the requests at the front of each queue, which have a reason.
func (v *View) Explained() (list []*Request) {
	last, ok := v.outlook.LastRank()
	v.waiting.Scan(func(r *Request) bool {
		if !ok || slices.Compare(r.Position[:3], []int64{1, last[0], last[1]}) > 0 {
			return false
		}
		if reason, _ := v.outlook.Of(r.ticket, r.Queue, queue.Rank(r.Position[1:3])); reason != queue.Unknown {
			list = append(list, v.complete(r))
		}
		return true
	})
	return list
}

// Worker returns a worker, or nil.
func (v *View) Worker(id string) *Worker {
	w, _ := v.workers.Get(id)
	return w
}

// Workers returns up to limit workers whose Sequence comes after the given one, in order of registration.
func (v *View) Workers(after int64, limit int) (page []*Worker) {
	v.workerIDs.Ascend(after, func(sequence int64, id string) bool {
		if sequence > after && len(page) != limit {
			page = append(page, v.Worker(id))
		}
		return len(page) != limit
	})
	return page
}

// Dataflow returns a dataflow, or nil.
func (v *View) Dataflow(id string) *Dataflow {
	stored, _ := v.dataflows.Get(id)
	if stored == nil {
		return nil
	}
	d := new(*stored)
	d.State, d.Workers = Granted, make([]string, len(d.Slots))
	for i, slot := range d.Slots {
		if r, _ := v.requests.Get(slot.Request); r != nil && r.dataflow == id && r.State == Granted {
			d.Workers[i] = v.Job(r.jobs[0]).Slot.Worker
		} else {
			d.State = Pending
		}
	}
	if d.Cause != "" {
		d.State = Failed
	}
	return d
}

// DataflowIDs lists the dataflows in alphabetical order.
func (v *View) DataflowIDs() []string { return v.dataflows.Keys() }

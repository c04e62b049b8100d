package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/jobspec"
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
	Status     Status
	Start, End int64 // Unix seconds; End is 0 if it has none
	Allocation *traverser.Allocation
	Slot       *WorkerSlot // if it was cut from a worker
}

type job struct {
	id    int64
	owner string
	claim *claim
	key   *usedKey
	slot  *workerSlot
	start timer
	ended bool
}

// jobTable finds jobs by id, and lists them in order.
type jobTable struct {
	byID  map[int64]*job
	order []int64 // ascending, with some that have ended
}

func (t *jobTable) add(j *job) { t.byID[j.id], t.order = j, append(t.order, j.id) }

func (t *jobTable) remove(id int64) {
	if delete(t.byID, id); len(t.order) > 2*len(t.byID)+64 {
		t.order = slices.DeleteFunc(t.order, func(id int64) bool { return t.byID[id] == nil })
	}
}

// holder returns the traverser in which a job is booked.
func (s *Scheduler) holder(j *job) *traverser.Traverser {
	if j.slot != nil {
		return s.fleet.machine
	}
	return s.machine
}

// Job returns a live job, or nil.
func (s *Scheduler) Job(id int64) *Job {
	j := s.jobs.byID[id]
	if j == nil {
		return nil
	}
	a, running := s.holder(j).Job(id)
	view := viewOf(a, Reserved)
	view.ID, view.Owner = id, j.owner
	if j.claim != nil {
		view.Request = j.claim.sharers[0].id
	}
	if j.slot != nil {
		view.Slot, view.Start, view.End = &j.slot.WorkerSlot, j.slot.since, 0
	}
	if running {
		view.Status = Allocated
	}
	if running && view.End != 0 && view.End < s.now.Unix() {
		view.Status = Overdue
	}
	return view
}

func viewOf(a *traverser.Allocation, status Status) *Job {
	view := &Job{Status: status, Start: a.Start(), Allocation: a}
	if a.End() < far {
		view.End = a.End()
	}
	return view
}

// Jobs returns up to limit live jobs whose ids come after the given one, in order.
func (s *Scheduler) Jobs(after int64, limit int) []*Job {
	var page []*Job
	from, found := slices.BinarySearch(s.jobs.order, after)
	if found {
		from++
	}
	for _, id := range s.jobs.order[from:] {
		if len(page) == limit {
			break
		}
		if j := s.Job(id); j != nil {
			page = append(page, j)
		}
	}
	return page
}

// Match is one of the REPL's operations, or a reservation at a chosen time. It does not wait in
// the queue, and delays no request that the queue policy protects.
type Match struct {
	Actor Actor
	Op    traverser.Op
	Spec  *jobspec.Jobspec
	At    int64 // if not 0, the job starts at this time; Op must then be Allocate
	// Key makes the command safe to send again. Digest stands for all else in it.
	Key, Digest string
}

// usedKey is an idempotency key. It is kept while its job lives, and a little longer.
type usedKey struct {
	name, digest string
	job          int64
	expiry       timer
	gone         bool
}

func (m Match) apply(s *Scheduler, out *Outcome) error {
	if err := checkSpec(m.Spec); err != nil {
		return err
	}
	if err := checkText("the idempotency key", m.Key, maxName); err != nil {
		return err
	}
	name := fmt.Sprintf("%q %s", m.Actor.Name, m.Key)
	if key := s.keys[name]; m.Key != "" && m.Op.Books() && key != nil {
		if key.digest != m.Digest {
			return failf(KeyReused, "the idempotency key %q was used for a different request", m.Key)
		}
		if out.Job, out.Repeated = s.Job(key.job), true; out.Job == nil {
			return failf(KeyReused, "the idempotency key %q made job %d, which has ended", m.Key, key.job)
		}
		return nil
	}
	s.schedule()
	a, err := m.match(s)
	if a == nil {
		return err
	}
	if !m.Op.Books() {
		out.Job = viewOf(a, Matched)
		return nil
	}
	if err := s.machine.Commit(s.counters.Job+1, a); err != nil {
		return refused(err)
	}
	j := s.addJob(m.Actor.Name, nil, nil)
	if m.Key != "" {
		j.key = &usedKey{name: name, digest: m.Digest, job: j.id}
		s.keys[name] = j.key
		s.touch(j.key)
	}
	out.Job = s.Job(j.id)
	return nil
}

func (m Match) match(s *Scheduler) (a *traverser.Allocation, err error) {
	// A client's clock, or the time in transit, may put "now" a little in the past.
	const grace = 60
	switch {
	case m.At == 0:
		a, err = s.machine.Match(m.Op, m.Spec)
	case m.Op != traverser.Allocate || m.At < s.now.Unix()-grace || m.At > maxTime:
		return nil, failf(Invalid, "a reservation's time is in Unix seconds, from now (%d) up to %d; it was %d", s.now.Unix(), maxTime, m.At)
	default:
		a, err = s.machine.MatchAt(m.Spec, m.At)
	}
	if err == nil && a != nil && a.Start() >= far {
		err = &traverser.Refusal{Verdict: traverser.Busy} // behind a batch job, whose end nobody knows
	}
	if err != nil {
		return nil, refused(err)
	}
	return a, nil
}

func checkSpec(spec *jobspec.Jobspec) error {
	const century = 3153600000
	if spec == nil {
		return failf(Invalid, "there is no jobspec")
	}
	if spec.Duration > century {
		return failf(Invalid, "%s: attributes.system.duration is over the limit of %d seconds; use 0 for a job with no end", spec.File, century)
	}
	return nil
}

// addJob records the job that has just been booked under the next id.
func (s *Scheduler) addJob(owner string, c *claim, slot *workerSlot) *job {
	s.counters.Job++
	j := &job{id: s.counters.Job, owner: owner, claim: c, slot: slot}
	s.jobs.add(j)
	s.touch(j)
	kind := JobAllocated
	if slot == nil && !s.watchJob(j) {
		kind = JobReserved
	}
	s.emit(Event{Kind: kind, Job: j.id, Owner: owner})
	return j
}

// watchJob notes what a job on the machine means for the future, and reports whether it is running.
func (s *Scheduler) watchJob(j *job) bool {
	a, running := s.machine.Job(j.id)
	if !running {
		s.timers.start(&j.start, time.Unix(a.Start(), 0), func() {}) // settling starts it
	}
	s.queue.rejudge = s.queue.rejudge || a.End() > eventually
	s.queue.changed = true
	return running
}

// endJob frees a job. Whatever request it was granted to is the caller's business.
func (s *Scheduler) endJob(j *job, cause string) {
	if j.slot != nil {
		s.freeSlot(j)
	} else if a, _ := s.machine.Job(j.id); a != nil {
		s.wake(a)
		_ = s.machine.Cancel(j.id) // it was just found
	}
	j.ended = true
	s.jobs.remove(j.id)
	s.timers.stop(&j.start)
	s.touch(j)
	if j.key != nil {
		s.expireKey(j.key, s.now.Add(s.config.Remember))
	}
	s.emit(Event{Kind: JobEnded, Job: j.id, Owner: j.owner, Cause: cause})
}

func (s *Scheduler) expireKey(key *usedKey, at time.Time) {
	s.timers.start(&key.expiry, at, func() {
		key.gone = true
		delete(s.keys, key.name)
		s.touch(key)
	})
	s.touch(key)
}

func (s *Scheduler) jobFor(actor Actor, id int64) (*job, error) {
	j := s.jobs.byID[id]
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
	if j.claim == nil {
		s.endJob(j, cause)
		return
	}
	s.finishClaim(j.claim, state, cause)
}

// ChangeJob moves a job's end, or frees what it holds at and below some ranks, or both.
// The outcome has no job if nothing of it is left.
type ChangeJob struct {
	Actor   Actor
	ID      int64
	End     int64 // 0 leaves it
	Release idset.Set
}

func (c ChangeJob) apply(s *Scheduler, out *Outcome) error {
	j, err := s.jobFor(c.Actor, c.ID)
	if err != nil {
		return err
	}
	switch {
	case j.slot != nil:
		return failf(Invalid, "job %d is a worker's slot, which never changes", j.id)
	case c.End == 0 && c.Release.Len() == 0:
		return failf(Invalid, "give a new end, or ranks to release")
	case c.End > maxTime:
		return failf(Invalid, "the end is in Unix seconds, up to %d; it was %d", maxTime, c.End)
	}
	before, _ := s.machine.Job(j.id)
	vertices, err := heldAtRanks(before, c.Release)
	if err != nil {
		return failf(Invalid, "job %d %w", j.id, err)
	}
	if c.End != 0 {
		if err := s.machine.SetEnd(j.id, c.End); err != nil {
			return refused(err)
		}
	}
	if len(vertices) > 0 {
		_ = s.machine.Release(j.id, vertices) // it holds them all
	}
	s.wake(before)
	if a, _ := s.machine.Job(j.id); a == nil {
		s.dropJob(j, Released, "")
		return nil
	}
	s.touch(j)
	s.emit(Event{Kind: JobChanged, Job: j.id, Owner: j.owner})
	out.Job = s.Job(j.id)
	return nil
}

// heldAtRanks returns the vertices that a holds at or below those with the given ranks.
func heldAtRanks(a *traverser.Allocation, ranks idset.Set) ([]graph.Vertex, error) {
	if ranks.Len() == 0 {
		return nil, nil
	}
	picks := slices.Collect(a.Picks())
	var vertices []graph.Vertex
	rankOf, found := map[graph.Vertex]int64{}, map[int64]bool{}
	for _, p := range slices.Backward(picks) { // parents first
		for v := p.Vertex; v < p.Vertex+graph.Vertex(p.Count); v++ {
			rank, inside := rankOf[p.Parent]
			if own := a.Graph().Rank(v); ranks.Has(own) {
				rank, inside = own, true
			}
			if inside {
				rankOf[v] = rank
			}
			if inside && p.Exclusive {
				vertices, found[rank] = append(vertices, v), true
			}
		}
	}
	for rank := range ranks.All() {
		if !found[rank] {
			return nil, fmt.Errorf("holds nothing at rank %d", rank)
		}
	}
	return vertices, nil
}

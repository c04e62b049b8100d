package scheduler

import (
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/traverser"
)

// stranded is the jobs that are reserved on something that is down. Each moves as soon as it can have
// other resources at its time, and until then it does not start.
type stranded struct {
	jobs  []*job
	tried int64 // the machine's Freed when they last could not
}

// findStranded follows a change in what is down.
func (s *Scheduler) findStranded() {
	for _, j := range s.stranded.jobs {
		s.journal.note(j, false)
	}
	s.stranded = stranded{}
	for _, id := range s.machine.Waiting() {
		if a, _ := s.machine.Job(id); s.machine.DownIn(a) != graph.None {
			s.stranded.jobs = append(s.stranded.jobs, s.jobs[id])
			s.journal.note(s.jobs[id], false)
		}
	}
}

func (s *Scheduler) whyStranded(a *traverser.Allocation) string {
	if v := s.machine.DownIn(a); v != graph.None {
		return fmt.Sprintf("%s is down at its time, and nothing else is free for it", s.Edges().Path(v))
	}
	return ""
}

func (s *Scheduler) moveStranded() {
	if len(s.stranded.jobs) == 0 || s.stranded.tried == s.machine.Freed() {
		return
	}
	s.stranded.jobs = slices.DeleteFunc(s.stranded.jobs, func(j *job) bool {
		_, running := s.machine.Job(j.id)
		return j.ended || running || s.move(j)
	})
	s.stranded.tried = s.machine.Freed()
	s.advance(s.now)
}

// move books a reservation on other resources. It was promised its time, so it comes before those of the queue.
func (s *Scheduler) move(j *job) bool {
	if j.spec == nil {
		return false
	}
	before, _ := s.machine.Job(j.id)
	q := planning.Query{Earliest: before.Start(), Duration: before.End() - before.Start(), Gone: []int64{j.id}}
	a, err := s.machine.Search(j.spec, q)
	if err != nil {
		q.Gone = append(q.Gone, s.queueReservations()...)
		a, err = s.machine.Search(j.spec, q)
	}
	if err != nil || s.machine.Move(j.id, j.owner, a) != nil {
		return false
	}
	s.queue.Changed()
	s.rewrite(j)
	s.emit(Event{Kind: JobChanged, Job: j.id, Owner: j.owner, Cause: "it has moved, as some of its resources are down"})
	if s.listJob(j) {
		j.source, j.spec = nil, nil
		s.emit(Event{Kind: JobStarted, Job: j.id, Owner: j.owner})
	}
	return true
}

// queueReservations returns the ids of all that is kept for waiting requests.
func (s *Scheduler) queueReservations() (ids []int64) {
	for _, p := range s.queue.Reservations() {
		ids = append(ids, p.IDs...)
	}
	return ids
}

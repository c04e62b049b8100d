package scheduler

import (
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/traverser"
)

// stranded is the jobs that are reserved on something that is down. Each moves as soon as it can have
// other resources at its time, and until then it does not start.
type stranded struct {
	jobs  []*job
	tried int64 // the machine's Freed when they last could not
	// trimmed has the reservations on nodes that were partly down, which may now get whole ones.
	trimmed []*job
}

// findStranded follows a change in what is down.
func (s *Scheduler) findStranded() {
	for _, j := range s.stranded.jobs {
		s.journal.note(j, false)
	}
	s.stranded = stranded{}
	for _, id := range s.machine.Waiting() {
		a, _ := s.machine.Job(id)
		j := s.jobs[id]
		if s.machine.DownIn(a) != graph.None {
			s.stranded.jobs = append(s.stranded.jobs, j)
			s.journal.note(j, false)
		} else if s.machine.Trimmed(a) {
			s.stranded.trimmed = append(s.stranded.trimmed, j)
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
	s.completeTrimmed()
	if len(s.stranded.jobs) == 0 || s.stranded.tried == s.machine.Freed() {
		return
	}
	s.stranded.jobs = slices.DeleteFunc(s.stranded.jobs, func(j *job) bool {
		_, running := s.machine.Job(j.id)
		return j.ended || running || s.rescue(j)
	})
	s.stranded.tried = s.machine.Freed()
	s.advance(s.now)
}

func (s *Scheduler) completeTrimmed() {
	for _, j := range s.stranded.trimmed {
		if _, running := s.machine.Job(j.id); j.ended || running {
			continue
		}
		a := s.otherPlace(j, nil)
		// One that has given back nodes must not get those again.
		if a != nil && !s.machine.Trimmed(a) && machine.Held(a)[slots.LevelNode] == s.machine.Accounts.HeldBy(j.id)[slots.LevelNode] {
			s.move(j, a, "it has whole nodes now, in place of some that were partly down")
		}
	}
	s.stranded.trimmed = nil
}

// rescue moves a stranded job. It was promised its time, so it comes before the reservations of the queue.
func (s *Scheduler) rescue(j *job) bool {
	a := s.otherPlace(j, nil)
	if a == nil {
		a = s.otherPlace(j, s.queueReservations())
	}
	return a != nil && s.move(j, a, "it has moved, as some of its resources are down")
}

// otherPlace returns what a reservation would get at its time if it were made anew, or nil.
func (s *Scheduler) otherPlace(j *job, gone []int64) *traverser.Allocation {
	if j.spec == nil {
		return nil
	}
	before, _ := s.machine.Job(j.id)
	a, _ := s.machine.Search(j.spec, planning.Query{Earliest: before.Start(), Duration: before.End() - before.Start(), Gone: append(gone, j.id)})
	return a
}

// move books a reservation on other resources, if its owner's quota allows.
func (s *Scheduler) move(j *job, a *traverser.Allocation, cause string) bool {
	if s.machine.Move(j.id, j.owner, a) != nil {
		return false
	}
	s.queue.Changed()
	s.rewrite(j)
	s.emit(Event{Kind: JobChanged, Job: j.id, Owner: j.owner, Cause: cause})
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

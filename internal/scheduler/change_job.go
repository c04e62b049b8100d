package scheduler

import (
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/jobspec"
)

// NoEnd is the end of a job that has none.
const NoEnd = machine.Horizon

// ChangeJob moves a job's end, or frees what it holds at and below some ranks, or both.
// The outcome has no job if nothing of it is left.
type ChangeJob struct {
	Actor   Actor
	ID      int64
	End     int64 // 0 leaves it
	Release idset.Set
	// Force takes an end that has been decided elsewhere, whatever the limits and the reservations.
	// It may be in the past, or NoEnd.
	Force bool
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
	case c.End != 0 && !c.Force:
		if err := s.checkEnd(j, c.End); err != nil {
			return err
		}
	}
	if c.Release.Len() > 0 {
		if err := s.machine.ReleaseRanks(j.id, c.Release); err != nil {
			return &Error{Invalid, err}
		}
	}
	s.queue.Changed()
	a, _ := s.machine.Job(j.id)
	if a == nil {
		s.dropJob(j, Released, "")
		return nil
	}
	if c.End != 0 {
		s.machine.ForceEnd(j.id, c.End)
		s.noteEnd(j, c.End)
	}
	if c.Release.Len() > 0 {
		s.machine.Accounts.Charge(j.id, j.owner, machine.Held(a))
		s.countUse(j.owner)
		s.quotaFreed(j.owner)
		s.batch.outdate()
	}
	s.amend(j, amendmentJSON{End: c.End, Released: c.Release.String()})
	s.emit(Event{Kind: JobChanged, Job: j.id, Owner: j.owner})
	out.Job = s.describeJob(j)
	return nil
}

// checkEnd admits a new end like a new job of that length, and names what is in its way.
func (s *Scheduler) checkEnd(j *job, end int64) error {
	a, _ := s.machine.Job(j.id)
	if earliest := max(a.Start(), s.now.Unix()); end <= earliest {
		return failf(Invalid, "the end must be after both the job's start and the present time, so after %d", earliest)
	} else if end > maxTime {
		return failf(Invalid, "the end is in Unix seconds, up to %d; it was %d", maxTime, end)
	} else if end <= a.End() {
		return nil
	} else if j.preemptedFor != "" {
		return failf(Busy, "job %d cannot be extended: it has been %s", j.id, j.preemptionCause())
	}
	if _, err := s.queueFor([]*jobspec.Jobspec{{Queue: a.Queue()}}); err == nil {
		if _, err := s.admit(application{owner: j.owner, specs: []*jobspec.Jobspec{{Queue: a.Queue(), Duration: end - a.Start()}}, direct: true}); err != nil {
			return err
		}
	}
	if blockers := s.machine.Blockers(a, max(a.End(), s.now.Unix()), end, []int64{j.id}); len(blockers) > 0 {
		return failf(Busy, "job %d cannot be extended: in the added time, some of its resources are %s", j.id, s.holderOf(blockers[0]))
	}
	return nil
}

// LimitTime says when the machine itself ends, or with 0 that it does not. Jobs that start later are cut there.
type LimitTime struct{ Until int64 }

func (c LimitTime) apply(s *Scheduler, _ *Outcome) error {
	s.machine.Until = c.Until
	s.queue.Changed()
	return nil
}

package scheduler

import (
	"cmp"

	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

// Past is a job or a drain that has ended, for the history.
type Past struct {
	// ID ascends, across restarts too.
	ID    int64
	Ended int64 // Unix seconds
	Job   *PastJob
	Drain *Drain // with the vertices that left it
}

// PastJob is a job as it was when it ended.
type PastJob struct {
	ID                    int64
	Owner, Request, Queue string
	Priority              int
	// Start is after the job's end for a reservation that never started. End is the one it was booked with, or 0.
	Submitted, Start, End int64
	Nodes                 string // a hostlist
	Totals                machine.Amounts
	Worker                string // if it was a slot on one
	State                 State  // Released, or Lost if the scheduler ended it
	Cause                 string
}

// recordEnd needs a job that still has its resources, or that a view has.
func (s *Scheduler) recordEnd(j *job, state State, cause string) {
	last := s.view.Job(j.id)
	if a, _ := s.machine.Job(j.id); a != nil || j.slot != nil {
		last = s.describeJob(j)
	} else if last == nil {
		return // it came and went within one instant
	}
	past := &PastJob{ID: j.id, Owner: j.owner, Request: last.Request, Queue: last.Queue, Priority: j.priority, Submitted: cmp.Or(j.submitted, last.Start),
		Start: last.Start, End: last.End, Totals: s.machine.Accounts.HeldBy(j.id), State: state, Cause: cause}
	if j.slot != nil {
		past.Worker = j.slot.Worker
	} else {
		var hosts hostlist.Encoder
		var name []byte
		for node := range last.Allocation.Nodes() {
			name = last.Allocation.Graph().AppendName(name[:0], node)
			hosts.Add(name)
		}
		past.Nodes = string(hosts.Append(nil))
	}
	s.past = append(s.past, Past{Ended: s.now.Unix(), Job: past})
}

// takePast numbers what has ended during a command.
func (s *Scheduler) takePast() []Past {
	past := s.past
	for i := range past {
		s.counters.Past++
		past[i].ID = s.counters.Past
		s.touch(&s.counters)
	}
	s.past = nil
	return past
}

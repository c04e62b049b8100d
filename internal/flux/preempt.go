package flux

import (
	"fmt"

	"github.com/slotwise/slotwise/internal/flux/broker"
	"github.com/slotwise/slotwise/internal/scheduler"
)

// preemption is how much a job has been told of its own.
type preemption int

const (
	notPreempted preemption = iota
	warned
	ended
)

// The severities of an exception (RFC 21). Only the first ends the job.
const (
	fatal   = 0
	warning = 4
)

// preempt warns a job that the scheduler has preempted, and has Flux end it when its grace is over.
// Its resources stay booked until Flux frees them.
func (s *session) preempt(j *job, view *scheduler.View) {
	held := view.Job(j.number)
	if held == nil || held.PreemptAt == 0 {
		return
	}
	switch left := held.PreemptAt - view.Now().Unix(); {
	case left > 0 && j.preempted < warned:
		j.preempted = warned
		s.raise(j.id, "preempt", warning, fmt.Sprintf("it will be ended in %d s, for a job of higher priority", left))
	case left <= 0 && j.preempted < ended:
		j.preempted = ended
		s.raise(j.id, "preempt", fatal, "ended for a job of higher priority")
	}
}

// raise posts an exception to a job's event log.
func (s *session) raise(id jobID, typ string, severity int, note string) {
	s.client.Call("job-manager.raise", 0, map[string]any{"id": id, "type": typ, "severity": severity, "note": note}, func(m *broker.Message) error {
		if err := m.Decode(nil); err != nil {
			s.log.Warn("an exception could not be raised", "job", id.String(), "type", typ, "error", err)
		}
		return nil
	})
}

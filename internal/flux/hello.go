package flux

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/internal/flux/broker"
	"github.com/slotwise/slotwise/internal/scheduler"
)

// holder is a job that has resources, as the job manager lists it.
type holder struct {
	jobHeader
	Freed ranks `json:"free"`
}

// listHolders asks the job manager which jobs have resources, and calls then with them all.
func (s *session) listHolders(then func(map[jobID]holder)) {
	holders := map[jobID]holder{}
	s.client.Call("job-manager.sched-hello", broker.Streaming, map[string]bool{"partial-ok": true}, func(m *broker.Message) error {
		var h holder
		err := m.Decode(&h)
		if errors.Is(err, broker.ENODATA) {
			then(holders)
			return nil
		}
		holders[h.ID] = h
		return err
	})
}

// takeUpJobs books what the running jobs hold, whichever scheduler gave it to them.
func (s *session) takeUpJobs() error {
	var holders map[jobID]holder
	s.listHolders(func(all map[jobID]holder) { holders = all })
	if err := s.client.Wait(s.ctx, func() bool { return holders != nil }); err != nil {
		return err
	}
	// What the job manager has sent so far was meant for the last scheduler. The list has the frees in
	// it, and the jobs that wait will be sent again.
	s.client.DropRequests(func(m *broker.Message) bool {
		return m.Roles&broker.Owner != 0 && slices.Contains([]string{"sched.alloc", "sched.cancel", "sched.prioritize", "sched.free"}, m.Topic)
	})

	const window = 256            // lookups in flight
	const decoded, current = 1, 2 // with the latter, R has the expiration of the latest `flux update`
	keys := []string{"R"}
	if s.Service.Config.PreemptGrace > 0 || len(s.site.Queues) > 0 {
		keys = append(keys, "jobspec")
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(holders)), window) {
		answers := map[jobID]*broker.Message{}
		for _, id := range ids {
			s.client.Call("job-info.lookup", 0, map[string]any{"id": id, "keys": keys, "flags": decoded | current}, func(m *broker.Message) error {
				answers[id] = m
				return nil
			})
		}
		if err := s.client.Wait(s.ctx, func() bool { return len(answers) == len(ids) }); err != nil {
			return err
		}
		for _, id := range ids {
			if err := s.takeUp(holders[id], answers[id]); err != nil {
				return err
			}
		}
		if err := s.apply(); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) takeUp(h holder, lookup *broker.Message) error {
	var answer struct {
		R       jsontext.Value `json:"R"`
		Jobspec jsontext.Value `json:"jobspec"` // only where there are queues or preemption
	}
	err := lookup.Decode(&answer)
	if errors.Is(err, broker.ENOENT) {
		s.evict(h.ID, errors.New("its R is not in the KVS"))
		return nil
	} else if err != nil {
		return fmt.Errorf("reading the R of job %s: %w", h.ID, err)
	}
	picks, window, err := s.machine.Held(answer.R, h.Freed.Set)
	if err != nil {
		s.evict(h.ID, fmt.Errorf("its R: %w", err))
		return nil
	}
	if len(picks) == 0 {
		return nil // its nodes have all been excluded or lost
	}
	j := &job{id: h.ID, name: h.ID.String(), state: running, inherited: true}
	// A job with no duration was given the instance's end, by Fluxion in whole seconds.
	j.endless = window.Expiration == 0 || math.Abs(window.Expiration-s.machine.Expiration) < 1
	j.release(h.Freed.Set)
	s.jobs[j.name] = j
	submit := s.submission(h.jobHeader)
	submit.Running = &scheduler.Running{Picks: picks, Start: int64(window.Start), End: int64(window.Expiration)}
	if shape, err := s.readJobspec(answer.Jobspec); err == nil {
		submit.Ask = scheduler.AskFor(shape.spec)
	}
	s.do(submit, func(out scheduler.Outcome, err error) {
		if err != nil {
			delete(s.jobs, j.name)
			s.evict(h.ID, err)
		} else {
			j.number = out.Request.Jobs[0].ID
		}
	})
	return nil
}

// evict ends a job whose resources cannot be booked, as Flux's own schedulers do. Left alone, it
// would share them with the next job.
func (s *session) evict(id jobID, cause error) {
	s.log.Error("a running job cannot be taken up, so it is being ended", "job", id.String(), "cause", cause)
	s.raise(id, "scheduler-restart", fatal, "the scheduler cannot take up this job: "+oneLine(cause.Error()))
}

// findMissedFrees asks for the list once more. The job manager sends no free until the scheduler is
// ready, so what was released since the first list would otherwise stay booked for good.
func (s *session) findMissedFrees() {
	s.listHolders(func(holders map[jobID]holder) {
		for _, name := range slices.Sorted(maps.Keys(s.jobs)) {
			j := s.jobs[name]
			if h, holds := holders[j.id]; j.inherited && holds {
				s.freeRanks(j, h.Freed.Set)
			} else if j.inherited {
				s.drop(j)
			}
		}
	})
}

package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet"
)

// doomed is a stored request that waits, but that this release or configuration cannot take up.
type doomed struct {
	request *request
	cause   string
}

func (s *Scheduler) restoreDataflows(c *contents) {
	for _, id := range slices.Sorted(maps.Keys(c.dataflows)) {
		stored := c.dataflows[id]
		d := &dataflow{id: id, stored: *stored, index: map[string]int{}}
		for i, slot := range stored.Slots {
			d.index[slot.Request] = i
		}
		s.dataflows[id] = d
		s.journal.note(d, false)
		if stored.Failure != "" {
			s.expireDataflow(d)
		}
		s.watchForDeadlock(s.resumed.Add(s.config.Workers.ClaimAfter))
	}
}

func (s *Scheduler) restoreRequests(c *contents) error {
	s.restoreDataflows(c)
	// Those that share a ticket come together.
	ids := slices.SortedFunc(maps.Keys(c.requests), func(a, b string) int {
		x, y := c.requests[a], c.requests[b]
		return cmp.Or(cmp.Compare(x.Expiry, y.Expiry), cmp.Compare(x.Claim, y.Claim), cmp.Compare(x.Sequence, y.Sequence), cmp.Compare(a, b))
	})
	asks := map[string]*Ask{} // many requests are the same
	var last *ticket
	for _, id := range ids {
		stored := c.requests[id]
		r := s.restoreRequest(id, stored)
		if r.state != Pending && r.state != Granted {
			s.remember(r, time.UnixMilli(stored.Expiry))
			continue
		}
		var unread error
		r.ask = asks[string(stored.Ask)]
		if r.ask == nil {
			r.ask, unread = ParseAsk(stored.Ask, storedLimits)
		}
		if unread == nil {
			asks[string(stored.Ask)] = r.ask
		} else {
			// An upgrade must not depend on the parser. What has been granted needs no text.
			r.ask = unreadAsk(stored.Ask, max(len(stored.Jobs), 1), len(stored.Jobs) > 0 && s.onWorker(stored.Jobs[0]))
		}
		var err error
		if last != nil && last.sequence == stored.Claim {
			last.sharers, r.ticket = append(last.sharers, r), last
			s.recountTasks(last)
		} else if r.state == Granted {
			err = s.restoreGranted(r, stored, unread == nil)
		} else if cause := cmp.Or(unread, s.restoreWaiting(r, stored, unread == nil)); cause != nil {
			c.doomed = append(c.doomed, doomed{r, "it was stored by another release or configuration, and cannot be taken up: " + cause.Error()})
		}
		if err != nil {
			return fmt.Errorf("request %q: %w", id, err)
		}
		last = r.ticket
		if r.state == Pending {
			s.countWaiting(r, 1)
			if r.onBatchClock() && stored.Stuck != 0 {
				last.stuck = time.UnixMilli(stored.Stuck)
			}
			s.setDeadline(r)
		}
	}
	for id, j := range s.jobs {
		if j.slot != nil && j.ticket == nil {
			return fmt.Errorf("no request has the slot of job %d", id)
		}
	}
	return nil
}

func (s *Scheduler) onWorker(job int64) bool { return s.jobs[job] != nil && s.jobs[job].slot != nil }

func (s *Scheduler) restoreRequest(id string, stored *requestJSON) *request {
	r := &request{id: id, owner: stored.Owner, group: stored.Group, mode: stored.Mode, priority: stored.Priority,
		timeout: time.Duration(stored.Timeout) * time.Millisecond, digest: stored.Digest, binding: stored.Binding, sequence: stored.Sequence,
		submitted: time.UnixMilli(stored.Submitted), state: stored.State, cause: stored.Cause, dataflow: s.dataflows[stored.Dataflow], worker: stored.Worker}
	if stored.Timeout == NoTimeout.Milliseconds() {
		r.timeout = NoTimeout
	}
	s.requests[id] = r
	r.lease = time.Duration(stored.Lease) * time.Millisecond
	if r.state == Pending || r.state == Granted {
		s.renew(r, s.resumed)
	}
	s.journal.note(r, false)
	return r
}

func (s *Scheduler) restoreTicket(r *request, stored *requestJSON, read bool) *ticket {
	r.ticket = &ticket{sharers: []*request{r}, ask: r.ask, sequence: stored.Claim, order: stored.Claim, priority: stored.ClaimPriority,
		held: stored.Held, heldByAdmin: stored.HeldByAdmin, queue: stored.Queue}
	if read {
		s.offerToShare(r.ticket)
	}
	return r.ticket
}

// restoreWaiting returns an error for a ticket that no queue takes now.
func (s *Scheduler) restoreWaiting(r *request, stored *requestJSON, read bool) error {
	t := s.restoreTicket(r, stored, read)
	s.waitingTickets[t.sequence] = t
	if !read {
		return nil
	} else if r.ask.onWorkers {
		s.fleet.Restore(demandOf(t), nil)
		return nil
	}
	terms, err := s.termsOf(t.application())
	if err == nil {
		t.accept(terms)
		s.enqueue(t)
	}
	return err
}

func (s *Scheduler) restoreGranted(r *request, stored *requestJSON, read bool) error {
	t := s.restoreTicket(r, stored, read)
	if len(stored.Jobs) != len(r.ask.members) {
		return errors.New("it is granted, but lacks its jobs")
	}
	var cut []*fleet.Slot
	for _, id := range stored.Jobs {
		j := s.jobs[id]
		if j == nil || j.ticket != nil || (j.slot != nil) != r.ask.onWorkers {
			return fmt.Errorf("job %d is missing, or is not its own", id)
		}
		j.ticket, t.jobs = t, append(t.jobs, j)
		if j.slot != nil {
			if err := s.fleet.CheckStored(j.slot); err != nil {
				return err
			}
			cut = append(cut, j.slot)
		}
	}
	if cut != nil {
		s.fleet.Restore(demandOf(t), cut)
	}
	return nil
}

// startClocks fails the requests that could not be taken up, and puts the others on the batch clock.
func (s *Scheduler) startClocks(c *contents) {
	for _, d := range c.doomed {
		if d.request.state == Pending {
			s.finishTicket(d.request.ticket, Failed, d.cause)
		}
	}
	for _, sequence := range slices.Sorted(maps.Keys(s.waitingTickets)) {
		for _, r := range s.waitingTickets[sequence].sharers {
			s.startClock(r)
		}
	}
}

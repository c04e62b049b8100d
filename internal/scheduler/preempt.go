package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/internal/scheduler/timer"
	"github.com/slotwise/slotwise/jobspec"
)

// preemption ends running jobs for the first request of a line. Only jobs that allow it are taken, and
// only for a higher priority. They are warned by a new end, around which the queue then plans.
type preemption struct {
	allowing map[int64]*job // the jobs that allow it and have not been warned
	// It is looked into at most once a second, and only if something has happened since the event in seen.
	seen      int64
	notBefore time.Time
	again     timer.Timer
}

// victim is what can be preempted as one: a job, or all of a bulk.
type victim struct {
	jobs []int64
	loss float64 // the work that it has done by the end of its grace, in seconds of the whole machine
}

func (s *Scheduler) preempt() {
	p := &s.preemption
	if s.config.PreemptGrace == 0 || len(p.allowing) == 0 || len(s.waitingTickets) == 0 || p.seen == s.counters.Event {
		return
	}
	if s.now.Before(p.notBefore) {
		s.timers.Start(&p.again, p.notBefore, func() { p.seen = 0 })
		return
	}
	for _, head := range s.queue.Heads() {
		if t := s.waitingTickets[head.ID]; t != nil { // or it has started, as another made way
			s.preemptFor(t)
		}
	}
	p.seen = s.counters.Event
}

func (s *Scheduler) preemptFor(t *ticket) {
	end := s.now.Add(s.config.PreemptGrace + time.Second - 1).Unix()
	own := s.queue.Reservation(t.sequence)
	if own != nil && !own.Earmark {
		s.preemptAgainAt(own.Start + 1) // a job that it counts on may be overdue by then
	}
	candidates := s.victimsBelow(t.priority+t.boost, end)
	if len(candidates) == 0 {
		return
	}
	s.preemption.notBefore = s.now.Add(time.Second)
	ignored := s.queue.NotInTheWay(t.sequence)
	var chosen []victim
	if own != nil && !own.Earmark && own.Start <= end {
		// It has its place, and lacks nothing but what overdue jobs hold.
		inTheWay := s.machine.InTheWay(own, ignored)
		chosen = slices.DeleteFunc(candidates, func(v victim) bool {
			return !slices.ContainsFunc(v.jobs, func(id int64) bool { return s.jobs[id].end < s.now.Unix() && slices.Contains(inTheWay, id) })
		})
	} else {
		chosen = s.cheapestFor(t, candidates, end, ignored)
	}
	for _, v := range chosen {
		for _, id := range v.jobs {
			s.warn(s.jobs[id], end, t.sharers[0].id)
		}
	}
	if len(chosen) > 0 {
		s.queue.Changed()
		s.schedule()
	}
}

// cheapestFor returns the victims without which a ticket could start by a time.
func (s *Scheduler) cheapestFor(t *ticket, candidates []victim, latest int64, ignored []int64) []victim {
	const budget = 4_000_000 // steps
	limit := s.machine.Steps() + budget
	return cheapestSet(candidates, func() bool { return s.machine.Steps() < limit }, func(set []victim) bool {
		gone := slices.Clone(ignored)
		for _, v := range set {
			gone = append(gone, v.jobs...)
		}
		_, err := s.machine.Place(t.need, 0, latest, gone)
		return err == nil
	})
}

func (s *Scheduler) preemptAgainAt(second int64) {
	if p := &s.preemption; second < maxTime && (!p.again.IsSet() || second*1000 < p.again.At()) {
		s.timers.Start(&p.again, time.Unix(max(second, s.now.Unix()+1), 0), func() { p.seen = 0 })
	}
}

// victimsBelow returns what may be preempted now for a priority and is overdue or would run past an end, the least loss first.
func (s *Scheduler) victimsBelow(priority int, end int64) (victims []victim) {
	p, ripe := &s.preemption, int64(machine.Far)
	for _, j := range p.allowing {
		together := []*job{j}
		if j.ticket != nil {
			together = j.ticket.jobs
		}
		if j.priority >= priority || j != together[0] || j.ticket != nil && !j.ticket.sharersYield() {
			continue
		}
		v, from := victim{}, int64(0)
		for _, member := range together {
			a, running := s.machine.Job(member.id)
			if member.preemptibleAfter == nil || !running {
				from = machine.Far
				break
			}
			from = max(from, a.Start()+min(*member.preemptibleAfter, machine.Far))
			v.jobs = append(v.jobs, member.id)
			v.loss += float64(end-a.Start()) * s.partOfMachine(s.machine.Accounts.HeldBy(member.id))
		}
		if from > s.now.Unix() {
			ripe = min(ripe, from)
		} else if slices.ContainsFunc(together, func(j *job) bool { return j.end > end || j.end < s.now.Unix() }) {
			victims = append(victims, v)
		}
	}
	s.preemptAgainAt(ripe)
	slices.SortFunc(victims, func(a, b victim) int { return cmp.Or(cmp.Compare(a.loss, b.loss), cmp.Compare(b.jobs[0], a.jobs[0])) })
	return victims
}

// cheapestSet returns the set of least loss that suffices, or nil if none does or none is needed. The candidates
// are by rising loss. A greedy answer comes first, and a branch and bound improves it while there are steps left.
func cheapestSet(candidates []victim, stepsLeft func() bool, suffices func([]victim) bool) []victim {
	if !suffices(candidates) {
		return nil
	}
	best := needed(nil, candidates[:sort.Search(len(candidates), func(n int) bool { return suffices(candidates[:n]) })], suffices)
	least := lossOf(best)
	var extend func(set, rest []victim, loss float64)
	extend = func(set, rest []victim, loss float64) {
		// Without the dearest of the rest, and then with it.
		last := len(rest) - 1
		if last < 0 || loss+rest[0].loss >= least || !stepsLeft() || !suffices(slices.Concat(set, rest)) {
			return
		}
		extend(set, rest[:last], loss)
		with, more := append(slices.Clip(set), rest[last]), loss+rest[last].loss
		if more < least && suffices(with) {
			best, least = with, more
		} else {
			extend(with, rest[:last], more)
		}
	}
	extend(nil, candidates[:sort.Search(len(candidates), func(i int) bool { return candidates[i].loss >= least })], 0)
	return best
}

// needed returns a part of some victims, from which none can be left out, that suffices with those that are kept.
// All of them must. It drops them by halves, the dearer first, so its cost follows the number that it returns.
func needed(kept, some []victim, suffices func([]victim) bool) []victim {
	if len(some) == 0 || len(kept) > 0 && suffices(kept) {
		return nil
	} else if len(some) == 1 {
		return some
	}
	cheap, dear := some[:len(some)/2], some[len(some)/2:]
	dear = needed(slices.Concat(kept, cheap), dear, suffices)
	return slices.Concat(needed(slices.Concat(kept, dear), cheap, suffices), dear)
}

func lossOf(set []victim) (loss float64) {
	for _, v := range set {
		loss += v.loss
	}
	return loss
}

func (s *Scheduler) warn(j *job, end int64, request string) {
	j.preemptedFor = request
	delete(s.preemption.allowing, j.id)
	if j.end >= s.now.Unix() { // one that is overdue has its grace too
		end = min(end, j.end)
	}
	s.machine.ForceEnd(j.id, end)
	s.noteEnd(j, end)
	s.rewrite(j)
	if j.ticket != nil {
		s.bookings.outdate(j.ticket.sharers[0].worker)
	}
	s.emit(Event{Kind: JobPreempting, Job: j.id, Owner: j.owner, Request: j.request(), Cause: j.preemptionCause()})
}

func (j *job) preemptionCause() string {
	return fmt.Sprintf("preempted for request %q", j.preemptedFor)
}

// watchEnd ends a job on the machine when its time is up, if it has been preempted or overdue jobs have a grace.
func (s *Scheduler) watchEnd(j *job) {
	s.timers.Stop(&j.deadline)
	if j.end == 0 {
		return
	}
	end := time.Unix(min(j.end, maxTime), 0)
	switch grace := s.config.OverdueGrace; {
	case j.preemptedFor != "" && s.config.OnlyWarns:
		s.timers.Start(&j.deadline, end, func() {
			s.emit(Event{Kind: JobPreempted, Job: j.id, Owner: j.owner, Request: j.request(), Cause: j.preemptionCause()})
		})
	case j.preemptedFor != "":
		s.timers.Start(&j.deadline, end, func() { s.takeBack(j, j.preemptionCause()) })
	case grace > 0 && j.end < machine.Far && !s.config.OnlyWarns:
		s.timers.Start(&j.deadline, end.Add(grace), func() { s.takeBack(j, fmt.Sprintf("it was overdue by %v", grace)) })
	}
}

// takeBack ends a job whose time is up. A bulk ends as one, so that is left to its last member.
func (s *Scheduler) takeBack(j *job, cause string) {
	if j.ticket == nil || !slices.ContainsFunc(j.ticket.jobs, func(other *job) bool { return other.end > j.end }) {
		s.dropJob(j, Lost, cause)
	}
}

// sharersYield reports whether all who have come to share a slot allow preemption too.
func (t *ticket) sharersYield() bool {
	firm := func(spec *jobspec.Jobspec) bool { return spec.PreemptibleAfter == nil }
	return !slices.ContainsFunc(t.sharers, func(r *request) bool { return r.group != "" && slices.ContainsFunc(r.ask.specs(), firm) })
}

package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

// Explanation says why something cannot start.
type Explanation struct {
	Verdict    traverser.Verdict
	Shortfalls []traverser.Shortfall
	// EarliestStart is when it could, or -1 if nobody can tell. For a request it is the estimated start.
	EarliestStart int64
	sentences     []string
}

// String returns the explanation as a few lines of plain sentences.
func (e *Explanation) String() string { return strings.Join(e.sentences, "\n") }

func (e *Explanation) add(format string, args ...any) {
	e.sentences = append(e.sentences, fmt.Sprintf(format, args...))
}

// Explain says why spec does not match at a time (0 is now), or returns nil if it does.
// What is kept for a waiting request is as busy to it as a job.
func (s *Scheduler) Explain(spec *jobspec.Jobspec, at int64) (*Explanation, error) {
	terms, err := s.termsOf(application{specs: []*jobspec.Jobspec{spec}})
	if err != nil {
		return nil, err
	}
	why, err := s.machine.ExplainAt(terms.need.Members[0].Spec, at)
	if why == nil {
		return nil, refused(err)
	}
	if why.EarliestStart >= machine.Far {
		why.EarliestStart = -1 // behind something whose end nobody knows
	}
	e := &Explanation{Verdict: why.Verdict, Shortfalls: why.Shortfalls, EarliestStart: why.EarliestStart, sentences: []string{why.String()}}
	if why.Verdict == traverser.Busy {
		s.explainKept(e, terms.need, at, nil)
		s.explainDrains(e, terms.need, at, nil)
	}
	return e, nil
}

// ExplainRequest says why a request for jobspecs waits, or returns nil if there is no such request.
func (s *Scheduler) ExplainRequest(id string) *Explanation {
	r := s.requests[id]
	if r == nil || r.state != Pending || r.ticket.need == nil {
		return nil
	}
	t, now := r.ticket, s.view.Request(id)
	e := &Explanation{EarliestStart: cmp.Or(now.EstimatedStart, -1)}
	var own []int64
	kept := s.queue.Reservation(t.sequence)
	if kept != nil {
		own = kept.IDs
	}
	if t.held {
		e.add("The request is held.")
	} else if err := s.machine.Accounts.Check(t.owner(), t.need.Least, len(t.need.Members)); err != nil {
		e.add("It waits for its owner's other jobs: %v.", err)
	} else if !s.explainShortage(e, t.need, own) && now.Reason != ReasonQuota { // of which explainDelay has the figures
		e.add("It waits as %s.", now.Detail())
	}
	if e.Verdict == traverser.Unsatisfiable {
		e.add("It can start only if the machine changes.")
	}
	if e.Verdict == traverser.Busy && !t.held {
		s.explainKept(e, t.need, 0, own)
		s.explainDelay(e, t, kept, own)
		s.explainDrains(e, t.need, 0, own)
	}
	s.explainRank(e, t)
	if now.EstimatedStart > 0 {
		e.add("It could start in %s.", text.Seconds(max(now.EstimatedStart-s.now.Unix(), 1)))
	}
	return e
}

// explainShortage adds what is lacking for the first member that does not fit alone, and reports whether there is one.
func (s *Scheduler) explainShortage(e *Explanation, n *machine.Need, own []int64) bool {
	const maxMembers = 16
	var why *traverser.Explanation
	s.machine.Assuming(own, func() {
		for i := 0; why == nil && i < min(len(n.Members), maxMembers); i++ {
			why, _ = s.machine.Explain(n.Members[i].Spec) // a jobspec that has become invalid has no explanation
		}
	})
	if why == nil {
		return false
	}
	e.Verdict, e.Shortfalls = why.Verdict, why.Shortfalls
	// The matcher's outlook knows nothing of the queue, and for a search that gave up it has none.
	why.Verdict = traverser.GaveUp
	e.add("%s", why)
	return true
}

// explainKept says if a need would fit but for what is kept for others.
func (s *Scheduler) explainKept(e *Explanation, n *machine.Need, at int64, own []int64) {
	others := s.queueReservations()
	if len(others) == len(own) || len(n.Members) > 1 {
		return
	}
	a, err := s.machine.Search(n.Members[0].Spec, planning.Query{Earliest: at, Gone: others})
	if err != nil {
		return
	}
	if blockers := s.machine.Blockers(a, a.Start(), a.End(), own); len(blockers) > 0 {
		e.add("Enough is idle, but it is %s.", s.holderOf(blockers[0]))
	}
}

// explainDelay names what makes a waiting ticket's start late or unknown: jobs that are overdue, and what has no end.
func (s *Scheduler) explainDelay(e *Explanation, t *ticket, p *machine.Placement, own []int64) {
	var err error
	if p == nil {
		p, err = s.machine.Place(t.need, 0, machine.Far-1, nil)
		if err != nil {
			p, err = s.machine.Earmark(t.need, nil)
		}
	}
	if err != nil {
		if !errors.Is(err, machine.ErrOverQuota) {
			e.add("It cannot start until something that is down comes up.")
		} else if s.machine.Accounts.Check(t.owner(), t.need.Least, len(t.need.Members)) == nil { // or that has been said
			e.add("It waits, as %v.", err)
		}
		return
	}
	var overdue, endless []int64
	for _, id := range s.machine.InTheWay(p, own) {
		if a, running := s.machine.Job(id); running && a.End() < s.now.Unix() {
			overdue = append(overdue, id)
		} else if running && a.End() >= machine.Far {
			endless = append(endless, id)
		}
	}
	if len(overdue) > 0 {
		e.add("It waits for what is overdue: %s.", s.jobList(overdue))
	}
	if len(endless) > 0 {
		e.add("It waits for what has no end: %s.", s.jobList(endless))
	}
	if e.EarliestStart >= 0 || len(endless) > 0 {
		return
	}
	looked := 0
	for ahead := range s.queue.Ahead(t.sequence) {
		looked++
		if ahead.Need.Endless() {
			e.add("Request %q is ahead of it, and has no end.", s.waitingTickets[ahead.ID].sharers[0].id)
			return
		} else if looked == s.config.Depth {
			return
		}
	}
}

// jobName adds a job's request to its number, as under Flux that is the only id that users know.
func (s *Scheduler) jobName(id int64) string {
	if j := s.jobs[id]; j != nil && j.request() != "" {
		return fmt.Sprintf("job %d (request %q)", id, j.request())
	}
	return fmt.Sprint("job ", id)
}

func (s *Scheduler) jobList(ids []int64) string {
	const shown = 3
	var names []string
	for _, id := range ids[:min(len(ids), shown)] {
		names = append(names, s.jobName(id))
	}
	if len(ids) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(ids)-shown))
	}
	return strings.Join(names, ", ")
}

// holderOf says whose a job's or a reservation's resources are.
func (s *Scheduler) holderOf(id int64) string {
	for r, p := range s.queue.Reservations() {
		if slices.Contains(p.IDs, id) {
			return fmt.Sprintf("kept for request %q, which waits in the queue", s.waitingTickets[r.ID].sharers[0].id)
		}
	}
	for _, d := range s.view.Drains() {
		if kept := s.drains[d.ID]; kept != nil && kept.outage == id {
			return fmt.Sprintf("in a maintenance window (%s)", d.inWords())
		}
	}
	return "booked by " + s.jobName(id)
}

package flux

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler"
)

// notesPerRound bounds the annotations of one round. Each costs the job manager an event, and the
// estimates of a whole line move whenever a job ends early.
const notesPerRound = 200

// note is what users are told of a waiting job.
type note struct {
	reason   string
	estimate int64 // of its start; 0 for none
	round    int64 // in which it was sent
}

type notes struct {
	round int64
	noted []*job // all waiting jobs that have a note, and some that no longer wait
	// paidUntil is when the time spent on finding what jobs lack will have been earned.
	paidUntil time.Time
}

// lack is what the matcher last found to be short for a job.
type lack struct {
	text   string // the whole reason; "" if there is no more to say than the scheduler's
	reason string // for which the job waited then
	round  int64
}

// Finding what a job lacks takes several matches. So it is done for the jobs at the front and those that
// are blocked, within a share of the time, and is not repeated at once. The others get the scheduler's reason alone.
const (
	lackFront  = 16
	lackShare  = 100
	lackRounds = 10
)

// annotations updates those of a job. A null removes a key.
type annotations struct {
	Sched map[string]any `json:"sched"`
}

// changesTo returns the annotations that turn one note into another.
func (n note) changesTo(next note) map[string]any {
	changes := map[string]any{}
	if next.reason != n.reason {
		changes["reason_pending"] = orNull(next.reason)
	}
	if next.estimate != n.estimate {
		changes["t_estimate"] = orNull(next.estimate)
	}
	return changes
}

func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

// atStart returns the annotations for a grant, if it needs any.
func (n note) atStart(alternatives string) *annotations {
	changes := n.changesTo(note{})
	if alternatives != "" {
		changes["alternatives"] = alternatives
	}
	if len(changes) == 0 {
		return nil
	}
	return &annotations{changes}
}

// tell sends a job's note, if it has changed.
func (s *session) tell(j *job, next note) {
	if changes := j.note.changesTo(next); len(changes) > 0 {
		s.client.Respond(j.alloc, allocResponse{ID: j.id, Type: allocAnnotate, Annotations: &annotations{changes}})
		j.note = note{next.reason, next.estimate, s.notes.round}
	}
}

// annotate sends the notes that have changed, starting with those that have been left longest.
func (s *session) annotate() error {
	s.notes.round++
	view, err := s.service.View(s.ctx)
	if err != nil {
		return err
	}
	type change struct {
		job  *job
		note note
	}
	var changes []change
	var noted []*job
	consider := func(j *job, next note) {
		noted = append(noted, j)
		if next.reason != j.note.reason || next.estimate != j.note.estimate {
			changes = append(changes, change{j, next})
		}
	}
	explained := map[*job]bool{}
	requests := view.Explained()
	if err := s.findLacks(requests); err != nil {
		return err
	}
	for _, request := range requests {
		if j := s.jobs[request.ID]; j != nil && j.state == waiting {
			explained[j] = true
			consider(j, note{reason: cmp.Or(j.lack.text, request.Detail()), estimate: request.EstimatedStart})
		}
	}
	// A job that others have pushed far back loses its note, which would no longer be kept true.
	for _, j := range s.notes.noted {
		if j.state == waiting && !explained[j] && j.note.reason != "" {
			consider(j, note{})
		}
	}
	s.notes.noted = noted
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.job.note.round, b.job.note.round) })
	for _, c := range changes[:min(len(changes), notesPerRound)] {
		s.tell(c.job, c.note)
	}
	return nil
}

// findLacks renews what some of the waiting jobs lack, starting with the oldest findings.
func (s *session) findLacks(requests []*scheduler.Request) error {
	type waiter struct {
		*job
		request *scheduler.Request
	}
	var due []waiter
	for i, request := range requests {
		j := s.jobs[request.ID]
		if j == nil || j.state != waiting {
			continue
		}
		if j.lack.reason != request.Reason {
			j.lack = lack{reason: request.Reason}
		}
		worthIt := i < lackFront || request.Reason != scheduler.ReasonBehind
		if worthIt && (j.lack.round == 0 || j.lack.round+lackRounds <= s.notes.round) {
			due = append(due, waiter{j, request})
		}
	}
	slices.SortStableFunc(due, func(a, b waiter) int { return cmp.Compare(a.lack.round, b.lack.round) })
	if now := time.Now(); s.notes.paidUntil.Before(now) {
		s.notes.paidUntil = now
	}
	for _, j := range due {
		if time.Until(s.notes.paidUntil) > s.Pace {
			break
		}
		var why *scheduler.Explanation
		if err := s.service.Read(s.ctx, func(state *scheduler.Scheduler) {
			began := time.Now()
			why = state.ExplainRequest(j.name)
			s.notes.paidUntil = s.notes.paidUntil.Add(lackShare * time.Since(began))
		}); err != nil {
			return err
		}
		j.lack.text, j.lack.round = oneLine(reasonFor(j.request, why)), s.notes.round
	}
	return nil
}

// reasonFor puts an explanation in a job's note. One that has an estimate counts down to it, and
// would have to be sent again and again, so only its shortfalls are given.
func reasonFor(request *scheduler.Request, why *scheduler.Explanation) string {
	switch {
	case why == nil:
		return ""
	case request.Reason == scheduler.ReasonBlocked && why.EarliestStart < 0:
		return why.String() // it names the jobs that are in the way
	case len(why.Shortfalls) == 0:
		return ""
	}
	var sentences []string
	for _, shortfall := range why.Shortfalls {
		sentences = append(sentences, shortfall.Text)
	}
	return request.Detail() + ": " + strings.Join(sentences, ". ")
}

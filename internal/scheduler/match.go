package scheduler

import (
	"cmp"
	"fmt"
	"time"

	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/internal/scheduler/timer"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

// Match is one of the REPL's operations, or a reservation at a chosen time. It does not wait in
// the queue, and delays no request that the queue policy protects.
type Match struct {
	Actor Actor
	Op    traverser.Op
	Spec  *jobspec.Jobspec
	// Source is the text of Spec. A reservation keeps it, so that it can move even after a restart.
	Source []byte
	At     int64 // if not 0, the job starts at this time; Op must then be Allocate
	// Key makes the command safe to send again. Digest stands for all else in it.
	Key, Digest string
	// A store may have those two as they were sent, not made canonical. A repeat must still find that job.
	SentKey, SentDigest string
}

// usedKey is an idempotency key. It is kept while its job lives, and a little longer.
type usedKey struct {
	name, digest string
	job          int64
	expiry       timer.Timer
	gone         bool
}

func keyName(actor Actor, key string) string { return fmt.Sprintf("%q %s", actor.Name, key) }

func (m Match) apply(s *Scheduler, out *Outcome) error {
	if err := cmp.Or(checkSpec(m.Spec), checkText("the idempotency key", m.Key, maxName)); err != nil {
		return err
	}
	if m.Key != "" && m.Op.Books() {
		if key := cmp.Or(s.keys[keyName(m.Actor, m.SentKey)], s.keys[keyName(m.Actor, m.Key)]); key != nil {
			return m.repeat(s, key, out)
		}
	}
	if err := m.checkTime(s.now.Unix()); err != nil {
		return err
	}
	asked := application{owner: m.Actor.Name, specs: []*jobspec.Jobspec{m.Spec}, start: m.At, direct: true}
	terms, err := s.admit(asked)
	if err != nil {
		return err
	}
	out.Warnings = s.warningsFor(asked.specs)
	if m.Op == traverser.Satisfiability {
		return refused(s.machine.Satisfiable(terms.need))
	}
	s.schedule()
	a, err := m.search(s, terms.need)
	if err != nil {
		return refused(err)
	}
	asked.start = a.Start()
	if asked.start > s.now.Unix() {
		if _, err := s.admit(asked); err != nil {
			return err
		}
	}
	if !m.Op.Books() {
		out.Job = describeAllocation(a, Matched)
		return nil
	}
	return m.book(s, a, terms, out)
}

func (m Match) checkTime(now int64) error {
	// A client's clock, or the time in transit, may put "now" a little in the past.
	const grace = 60
	if m.Op < traverser.Allocate || m.Op > traverser.WithoutAllocatingFuture {
		return failf(Invalid, "there is no operation %d", m.Op)
	}
	if m.At != 0 && (m.Op != traverser.Allocate || m.At < now-grace || m.At > maxTime) {
		return failf(Invalid, "a reservation's time is in Unix seconds, from now (%d) up to %d; it was %d", now, maxTime, m.At)
	}
	return nil
}

func (m Match) repeat(s *Scheduler, key *usedKey, out *Outcome) error {
	if key.digest != m.Digest && (key.digest != m.SentDigest || m.SentDigest == "") {
		return failf(KeyReused, "the idempotency key %q was used for a different request", m.Key)
	}
	j := s.jobs[key.job]
	if j == nil {
		return failf(KeyReused, "the idempotency key %q made job %d, which has ended", m.Key, key.job)
	}
	out.Job, out.Repeated = s.describeJob(j), true
	out.Warnings = s.warningsFor([]*jobspec.Jobspec{m.Spec})
	return nil
}

func (m Match) search(s *Scheduler, n *machine.Need) (*traverser.Allocation, error) {
	q := planning.Query{Earliest: m.At}
	if m.Op == traverser.AllocateOrElseReserve || m.Op == traverser.WithoutAllocatingFuture {
		q.Latest = machine.Far - 1 // later than that is behind a job whose end nobody knows
	}
	return s.machine.Find(n, q)
}

func (m Match) book(s *Scheduler, a *traverser.Allocation, terms terms, out *Outcome) error {
	id, err := s.machine.Enter(m.Actor.Name, a)
	if err != nil {
		return refused(err)
	}
	j := &job{id: id, owner: m.Actor.Name, priority: terms.queue.Priority, preemptibleAfter: m.Spec.PreemptibleAfter}
	if a.Start() > s.now.Unix() {
		j.spec, j.source, j.submitted = terms.need.Members[0].Spec, m.Source, s.now.Unix()
	}
	s.addJob(j)
	s.queue.Taken(a.End())
	if m.Key != "" {
		j.key = &usedKey{name: keyName(m.Actor, m.Key), digest: m.Digest, job: j.id}
		s.keys[j.key.name] = j.key
		s.touch(j.key)
	}
	out.Job = s.describeJob(j)
	return nil
}

func checkSpec(spec *jobspec.Jobspec) error {
	const century = 3153600000
	if spec == nil {
		return failf(Invalid, "there is no jobspec")
	}
	if spec.Duration > century {
		return failf(Invalid, "%s: attributes.system.duration is over the limit of %d seconds; use 0 for a job with no end", spec.File, century)
	}
	return nil
}

func (s *Scheduler) expireKey(key *usedKey, at time.Time) {
	s.timers.Start(&key.expiry, at, func() {
		key.gone = true
		delete(s.keys, key.name)
		s.touch(key)
	})
	s.touch(key)
}

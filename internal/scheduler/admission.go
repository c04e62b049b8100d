package scheduler

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/jobspec"
)

// application is what someone asks to hold, by whatever way: a match, a reservation, a request, a bulk,
// a slot of a dataflow, an extension, or a change of priority.
type application struct {
	owner    string
	specs    []*jobspec.Jobspec // none for profiles
	bounded  bool
	priority int
	waits    bool  // it is one more request that may wait
	start    int64 // if it is for a set time
	// direct says that it does not pass through the queue, so that it has no priority.
	direct   bool
	confined bool // as in Submit
}

// terms is how an application has been admitted.
type terms struct {
	queue *QueueConfig // never nil
	need  *machine.Need
}

// admit is the one admission step. It applies the named queues and the limits. A quota depends on what
// is held at the moment of a start, so the machine's accounts apply that.
func (s *Scheduler) admit(a application) (terms, error) {
	t, err := s.termsOf(a)
	if err != nil {
		return t, err
	}
	return t, cmp.Or(s.checkOwner(a, t), s.checkQueue(a, t))
}

// termsOf is admit without the limits, for what was admitted under those of its day.
func (s *Scheduler) termsOf(a application) (t terms, err error) {
	t = terms{queue: &QueueConfig{}}
	if len(a.specs) == 0 {
		return t, nil
	}
	t.queue, err = s.queueFor(a.specs)
	if err != nil {
		return t, err
	}
	members, confined := make([]machine.Member, len(a.specs)), map[*jobspec.Jobspec]*jobspec.Jobspec{}
	for i, spec := range a.specs {
		if confined[spec] == nil {
			confined[spec] = t.queue.confine(spec, a.confined)
		}
		members[i] = machine.Member{Spec: confined[spec], Duration: durationOf(confined[spec], a.bounded)}
	}
	t.need = machine.NewNeed(a.owner, members, t.queue.Max)
	return t, nil
}

// durationOf returns how long a job is booked for. One with no end of its own holds its resources
// indefinitely, unless it is bounded.
func durationOf(spec *jobspec.Jobspec, bounded bool) int64 {
	switch {
	case spec.Duration > 0:
		return spec.Duration
	case bounded:
		return machine.Far
	}
	return machine.Horizon
}

func (s *Scheduler) queueFor(specs []*jobspec.Jobspec) (*QueueConfig, error) {
	queues, name := s.config.Queues, specs[0].Queue
	if len(queues) == 0 {
		return &QueueConfig{}, nil
	}
	if slices.ContainsFunc(specs, func(spec *jobspec.Jobspec) bool { return spec.Queue != name }) {
		return nil, failf(Invalid, "the members of a bulk must name the same queue")
	}
	names := make([]string, len(queues))
	for i := range queues {
		names[i] = queues[i].Name
		if names[i] == name || name == "" && queues[i].Default {
			return &queues[i], nil
		}
	}
	if name == "" {
		return nil, failf(Invalid, "there is no default queue; name one of %s in attributes.system.queue", strings.Join(names, ", "))
	}
	return nil, failf(Invalid, "jobspec: attributes.system.queue: there is no queue %q; use one of %s", text.Excerpt(name), strings.Join(names, ", "))
}

// confine returns a jobspec as it runs in the queue: on its nodes, and with its time if it gives none.
func (q *QueueConfig) confine(spec *jobspec.Jobspec, hasNodes bool) *jobspec.Jobspec {
	if q.Name == "" {
		return spec
	}
	confined := *spec
	confined.Queue = q.Name
	if !hasNodes {
		confined.Constraint = spec.Constraint.Requiring(q.Requires...)
	}
	confined.Duration = cmp.Or(spec.Duration, seconds(q.DefaultTime), seconds(q.MaxTime))
	return &confined
}

func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

func (s *Scheduler) checkQueue(a application, t terms) error {
	q := t.queue
	if len(q.Owners) > 0 && !slices.Contains(q.Owners, a.owner) {
		return failf(Forbidden, "owner %q may not use queue %q", a.owner, q.Name)
	}
	if t.need == nil {
		return nil
	}
	for _, m := range t.need.Members {
		if q.MaxTime > 0 && m.Duration > seconds(q.MaxTime) {
			return failf(OverLimit, "the job would last %s, over the limit of %s in queue %q", text.Seconds(m.Duration), text.Seconds(seconds(q.MaxTime)), q.Name)
		}
	}
	least := s.machine.Least(t.need, q.Max)
	if typ, over := least.Over(q.Max); over {
		return failf(OverLimit, "the job needs %d of %q, over the limit of %d in queue %q", least[typ], typ, q.Max[typ], q.Name)
	}
	return nil
}

func (s *Scheduler) checkOwner(a application, t terms) error {
	o := s.limitsOf(a.owner)
	switch {
	case a.waits && s.waiting >= s.config.MaxWaiting:
		return failf(QueueFull, "the queue is at its limit of %d waiting requests", s.config.MaxWaiting)
	case o == nil:
		return nil
	case a.waits && o.MaxWaiting > 0 && s.waitingOf[a.owner] >= o.MaxWaiting:
		return failf(OverLimit, "owner %q is at its limit of %d waiting requests", a.owner, o.MaxWaiting)
	case o.MaxPriority != nil && !a.direct && a.priority > *o.MaxPriority:
		return failf(OverLimit, "priority %d is over the limit of %d for owner %q", a.priority, *o.MaxPriority, a.owner)
	case o.MaxAhead > 0 && a.start > s.now.Unix()+seconds(o.MaxAhead):
		return failf(OverLimit, "owner %q may reserve no more than %s ahead", a.owner, text.Seconds(seconds(o.MaxAhead)))
	case t.need == nil:
		return nil
	case o.MaxRunning > 0 && len(t.need.Members) > o.MaxRunning:
		return failf(OverLimit, "the bulk has %d members, over the limit of %d running jobs for owner %q", len(t.need.Members), o.MaxRunning, a.owner)
	}
	least := s.machine.Least(t.need, o.Max)
	if typ, over := least.Over(o.Max); over {
		return failf(OverLimit, "the job alone needs %d of %q, over the quota of %d for owner %q", least[typ], typ, o.Max[typ], a.owner)
	}
	return nil
}

// limitsOf returns nil for an owner who has none.
func (s *Scheduler) limitsOf(owner string) *OwnerConfig {
	return cmp.Or(s.owners[owner], s.owners[everyone])
}

// quotaFreed has both placers look again, as an owner's jobs and slots count towards one quota.
func (s *Scheduler) quotaFreed(owner string) {
	if s.machine.Accounts.Limited(owner) {
		s.queue.Ended()
		s.fleet.Reconsider()
	}
}

// applyOwners indexes the owners' limits, and gives the machine their quotas.
func (s *Scheduler) applyOwners() {
	s.owners = map[string]*OwnerConfig{}
	quotas, limited := map[string]*machine.Quota{}, false
	for i, o := range s.config.Owners {
		s.owners[o.Name], quotas[o.Name] = &s.config.Owners[i], nil
		if len(o.Max) > 0 || o.MaxRunning > 0 {
			quotas[o.Name], limited = &machine.Quota{Amounts: o.Max, Jobs: o.MaxRunning}, true
		}
	}
	s.machine.Accounts.QuotaOf = nil
	if limited {
		s.machine.Accounts.QuotaOf = func(owner string) *machine.Quota {
			if quota, named := quotas[owner]; named {
				return quota
			}
			return quotas[everyone]
		}
	}
}

// warningsFor lists what in some jobspecs is accepted but may not do what their author meant.
func (s *Scheduler) warningsFor(specs []*jobspec.Jobspec) (warnings []string) {
	const most = 16
	honoured := s.config.Honoured
	if len(s.config.Queues) > 0 {
		honoured = append(slices.Clip(honoured), "queue")
	}
	for i, spec := range specs {
		if i == 0 || spec != specs[i-1] {
			warnings = slices.Concat(warnings, s.machine.Warnings(spec), spec.Warnings(honoured...))
		}
		if len(warnings) > most {
			break
		}
	}
	return slices.Compact(warnings)
}

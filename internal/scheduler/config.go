package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/internal/scheduler/queue"
	"github.com/slotwise/slotwise/traverser"
)

// QueuePolicy says which waiting jobspec requests may pass which.
type QueuePolicy string

const (
	// FCFS lets none pass.
	FCFS QueuePolicy = "fcfs"
	// EASY lets one pass if that does not delay the first.
	EASY QueuePolicy = "easy"
	// Hybrid lets one pass if that delays none of the first Config.Reservations.
	Hybrid QueuePolicy = "hybrid"
	// Conservative lets one pass if that delays none of the first Config.Depth.
	Conservative QueuePolicy = "conservative"
)

// NoTimeout is the timeout of a request that waits for as long as it takes.
const NoTimeout time.Duration = math.MaxInt64

// Config is what an operator chooses. A zero field takes its default.
type Config struct {
	Matching     traverser.Options // its Horizon is ignored
	Graph        graph.Limits      // for a stored graph
	Queue        QueuePolicy       // default: EASY
	Reservations int               // under Hybrid; default: 64
	Sharing

	MaxWaiting int // requests; default: 1 million. As many finished ones are remembered.
	// Depth is how many waiting requests of each queue have a reason and an estimated start, and under
	// Conservative a reservation; default: 1,000.
	Depth int
	// Lookahead is how many matches a pass over the queue may try before it lets other commands in;
	// default: 1,000.
	Lookahead int

	Timeout      time.Duration // of a queued request that gives none; default: 5 minutes
	BatchTimeout time.Duration // default: 5 minutes
	Remember     time.Duration // how long finished requests and used keys are kept; default: 5 minutes

	Workers WorkerConfig

	// Until, if not 0, is when the machine itself ends, as [LimitTime] sets it.
	Until int64

	// Honoured names the wishes of a jobspec that whoever submits it has seen to, as jobspec.Warnings does.
	Honoured []string

	// Used is where fair share starts from, in a scheduler that is not restored.
	Used Uses

	// OnlyWarns leaves it to others to end a job whose grace is over. It gets the event JobPreempted instead.
	OnlyWarns bool

	Volatile    bool // nothing is stored, so no changes are worked out
	NoEstimates bool // only reservations have a start time
	Unpaced     bool // the queue's work takes no time, as in a simulator
}

// Sharing is how many users share one machine. It can be changed while the scheduler runs.
type Sharing struct {
	// Queues are the named queues. With none, there is one line, and a jobspec's queue has no effect.
	Queues []QueueConfig
	// Owners limits each owner that it names. The name "*" stands for all others.
	Owners []OwnerConfig
	// FairShare, if set, orders requests of equal priority by what their owners have used.
	FairShare *FairShare
	// PreemptGrace, if not 0, lets jobs be preempted that allow it. They end that long after their warning.
	PreemptGrace time.Duration
	// OverdueGrace, if not 0, ends a job that long after its time.
	OverdueGrace time.Duration
}

// QueueConfig is one named queue. A zero field sets no limit, or takes the service's value.
type QueueConfig struct {
	Name     string
	Default  bool     // it takes the jobs that name no queue
	Requires []string // the properties of its nodes

	DefaultTime, MaxTime time.Duration
	Max                  machine.Amounts // of one job
	Priority             int             // is added to that of its requests
	Owners               []string        // who may use it
	Timeout              time.Duration

	Policy       QueuePolicy
	Reservations int
}

// OwnerConfig is one owner's limits. A zero field sets none.
type OwnerConfig struct {
	Name                   string
	Max                    machine.Amounts // what it may hold at once
	MaxRunning, MaxWaiting int             // jobs; requests
	MaxPriority            *int
	MaxAhead               time.Duration // how far ahead it may reserve
	Share                  float64       // of the machine, against the other owners'; default: 1
}

const everyone = "*"

func (c *Config) complete() error {
	c.Queue, c.Reservations = cmp.Or(c.Queue, EASY), cmp.Or(c.Reservations, 64)
	c.Matching.Subsystem = cmp.Or(c.Matching.Subsystem, graph.Containment)
	c.MaxWaiting, c.Depth, c.Lookahead = cmp.Or(c.MaxWaiting, 1_000_000), cmp.Or(c.Depth, 1000), cmp.Or(c.Lookahead, 1000)
	c.Timeout, c.BatchTimeout = cmp.Or(c.Timeout, 5*time.Minute), cmp.Or(c.BatchTimeout, 5*time.Minute)
	c.Remember = cmp.Or(c.Remember, 5*time.Minute)
	if min(c.MaxWaiting, c.Depth, c.Lookahead, c.Reservations) < 0 || min(c.Timeout, c.BatchTimeout, c.Remember) < 0 {
		return errors.New("limits and timeouts cannot be negative")
	}
	_, err := c.lines()
	return cmp.Or(err, c.Sharing.Check(), c.Workers.Complete())
}

// lines returns those of the queue: one for each named queue, or else one with no name.
func (c *Config) lines() ([]queue.Line, error) {
	named := c.Queues
	if len(named) == 0 {
		named = []QueueConfig{{}}
	}
	lines := make([]queue.Line, len(named))
	for i, q := range named {
		policy, err := queue.PolicyNamed(string(cmp.Or(q.Policy, c.Queue)), c.Depth, cmp.Or(q.Reservations, c.Reservations))
		if err != nil {
			return nil, err
		}
		lines[i] = queue.Line{Name: q.Name, Policy: policy}
	}
	return lines, nil
}

// Check returns the first fault of the queues and the owners.
func (s *Sharing) Check() error {
	if f := cmp.Or(s.FairShare, &FairShare{}); min(f.HalfLife, f.Period, f.Ageing, s.PreemptGrace, s.OverdueGrace) < 0 {
		return errors.New("the times of fair share and the graces cannot be negative")
	}
	var names []string
	defaults := 0
	for _, q := range s.Queues {
		_, err := queue.PolicyNamed(string(cmp.Or(q.Policy, EASY)), 1, 1)
		switch {
		case slices.Contains(names, q.Name):
			err = errors.New("it is listed twice")
		case min(q.DefaultTime, q.MaxTime, q.Timeout) < 0 || q.Reservations < 0 || hasNegative(q.Max):
			err = errors.New("its limits and times cannot be negative")
		case q.MaxTime > 0 && q.DefaultTime > q.MaxTime:
			err = errors.New("its default time is over its maximum")
		case max(q.Priority, -q.Priority) > maxPriority:
			err = fmt.Errorf("its priority is from %d to %d", -maxPriority, maxPriority)
		}
		if err := cmp.Or(checkID("its name", q.Name), err); err != nil {
			return fmt.Errorf("queue %q: %w", q.Name, err)
		}
		names = append(names, q.Name)
		if q.Default {
			defaults++
		}
	}
	if defaults > 1 {
		return errors.New("only one queue can be the default")
	}
	seen := map[string]bool{}
	for _, o := range s.Owners {
		if seen[o.Name] {
			return fmt.Errorf("owner %q is listed twice", o.Name)
		} else if min(o.MaxRunning, o.MaxWaiting) < 0 || o.MaxAhead < 0 || !(o.Share >= 0 && o.Share <= 1e12) || hasNegative(o.Max) {
			return fmt.Errorf("owner %q: its limits cannot be negative, and its share is from 0 to 1e12", o.Name)
		}
		seen[o.Name] = true
	}
	return nil
}

func hasNegative(amounts machine.Amounts) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(amounts)), func(n int64) bool { return n < 0 })
}

// Reconfigure replaces the settings for sharing. Jobs stay as they are, and so do the requests that wait,
// but for those whose queue is gone. Nothing of it is stored.
type Reconfigure struct{ Sharing Sharing }

func (c Reconfigure) apply(s *Scheduler, _ *Outcome) error {
	if err := c.Sharing.Check(); err != nil {
		return &Error{Invalid, err}
	}
	s.listsQueues = len(c.Sharing.Queues) > 0
	if !s.listsQueues {
		c.Sharing.Queues, _ = queuesOf(s.Graph()) // they were checked when they came
	}
	sameQueues := reflect.DeepEqual(c.Sharing.Queues, s.config.Queues)
	s.config.Sharing = c.Sharing
	s.applyOwners()
	if !sameQueues {
		s.requeue()
	}
	for _, id := range slices.Sorted(maps.Keys(s.jobs)) {
		s.watchEnd(s.jobs[id])
		s.countUse(s.jobs[id].owner)
	}
	s.rerank()
	s.queue.Changed()
	s.fleet.Reconsider()
	s.preemption.seen = 0
	return nil
}

// requeue puts all that waits in a new queue.
func (s *Scheduler) requeue() {
	tickets := s.inOrder()
	for _, t := range tickets {
		s.queue.Remove(t.sequence)
	}
	s.queue = s.newQueue()
	for _, t := range tickets {
		terms, err := s.termsOf(t.application())
		if err != nil {
			s.finishTicket(t, Failed, err.Error())
			continue
		}
		s.batch.remove(t)
		t.accept(terms)
		t.onClock = false
		s.enqueue(t)
		for _, r := range t.sharers {
			s.startClock(r)
			s.touch(r)
		}
	}
}

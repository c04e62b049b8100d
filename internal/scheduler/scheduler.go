package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/scheduler/fleet"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/internal/scheduler/queue"
	"github.com/slotwise/slotwise/internal/scheduler/timer"
	"github.com/slotwise/slotwise/internal/store"
)

// maxTime is the last time that a command may name, in Unix seconds.
const maxTime = 1 << 38

// Scheduler is the state of one service.
type Scheduler struct {
	config  Config
	now     time.Time
	resumed time.Time // when it was restored; nothing is granted in the time before, when it was down
	origin  string    // see IsOrigin

	machine *machine.Machine
	queue   *queue.Queue
	fleet   *fleet.Fleet
	owners  map[string]*OwnerConfig
	// listsQueues says that the queues are the configuration's, and not the machine's.
	listsQueues bool

	jobs       map[int64]*job
	endingAt   map[int64]int  // how many jobs end in each second
	released   map[int64]bool // the jobs whose stored placements have more than they do
	stranded   stranded
	preemption preemption
	shares     shares
	drains     map[int64]*drain
	keys       map[string]*usedKey

	requests       map[string]*request
	finished       []*request // oldest first; some may be forgotten already
	waiting        int        // requests
	waitingOf      map[string]int
	waitingTickets map[int64]*ticket // by sequence
	shared         map[groupKey]*sharingGroup
	batch          batchClocks
	dataflows      map[string]*dataflow
	deadlockCheck  timer.Timer // of the dataflows
	bookings       bookings
	nodes          nodeIndex

	counters  counters
	timers    timer.Set
	nextStart timer.Timer // of the queue's reservations
	// together says that more commands follow at this instant, so that nothing is to be scheduled yet.
	together bool

	events  []Event
	past    []Past
	journal journal
	draft   View  // is kept up to date by the journal
	view    *View // its copy as of the last command
}

// counters only go up, so that no number is used twice.
type counters struct {
	Job      int64 `json:"job"`
	Sequence int64 `json:"sequence"` // of requests and workers
	Event    int64 `json:"event"`
	Past     int64 `json:"past,omitzero"`
	Now      int64 `json:"now_ms"`
}

// New returns a scheduler of an idle machine, and the changes that make an empty store its own.
func New(g *graph.Graph, config Config) (*Scheduler, []store.Change, error) {
	s, err := newScheduler(g, config)
	if err != nil {
		return nil, nil, err
	}
	if err := s.takeMachineQueues(); err != nil {
		return nil, nil, err
	}
	if !config.Volatile {
		s.origin = Digest(g)
		s.touch(originRecord{})
		s.touch(graphRecord{})
	}
	s.restoreUses(config.Used)
	if config.FairShare != nil {
		s.weighUses(config.FairShare)
	}
	s.listUnexplained()
	return s, s.flush(), nil
}

func newScheduler(g *graph.Graph, config Config) (*Scheduler, error) {
	if err := config.complete(); err != nil {
		return nil, err
	}
	m, err := machine.New(g, config.Matching)
	if err != nil {
		return nil, err
	}
	m.Until = config.Until
	s := &Scheduler{
		config: config, machine: m, now: time.UnixMilli(0), draft: newView(), listsQueues: len(config.Queues) > 0,
		jobs: map[int64]*job{}, endingAt: map[int64]int{}, released: map[int64]bool{}, keys: map[string]*usedKey{},
		requests: map[string]*request{}, waitingOf: map[string]int{}, waitingTickets: map[int64]*ticket{},
		shared: map[groupKey]*sharingGroup{}, dataflows: map[string]*dataflow{},
		drains: map[int64]*drain{}, shares: shares{uses: map[string]*use{}}, preemption: preemption{allowing: map[int64]*job{}},
		journal: journal{vertices: map[graph.Vertex]bool{}, owners: map[string]bool{}},
	}
	s.applyOwners()
	s.queue = s.newQueue()
	s.fleet = fleet.New(fleetHost{s}, config.Workers, &s.timers)
	return s, nil
}

func (s *Scheduler) newQueue() *queue.Queue {
	c := &s.config
	lines, _ := c.lines() // the configuration has been checked
	return queue.New(s.machine, queue.Config{Lines: lines, RankOf: s.rankOf, Depth: c.Depth, Lookahead: c.Lookahead,
		NoEstimates: c.NoEstimates, Unpaced: c.Unpaced})
}

// Command is one of this package's types that change the state.
type Command interface {
	apply(s *Scheduler, out *Outcome) error
}

// Outcome is what a command led to.
type Outcome struct {
	// What the command was about, as it stands afterwards.
	Job      *Job
	Request  *Request
	Worker   *Worker
	Dataflow *Dataflow
	// Repeated says that the command had been applied before, and changed nothing now.
	Repeated bool
	// Warnings lists what was accepted but may not do what its author meant.
	Warnings []string
	Effects
}

// Effects come even with an error, as time may have passed. No one may hear of an outcome before the changes are stored.
type Effects struct {
	Events  []Event
	Changes []store.Change
	Past    []Past
}

// Tick lets time pass. Send one at [Scheduler.Next].
type Tick struct{}

func (Tick) apply(*Scheduler, *Outcome) error { return nil }

// Apply carries out a command at a time. A command that fails changes nothing, and its error is an
// [*Error]. Time never goes back: an earlier one is taken as the latest so far.
func (s *Scheduler) Apply(now time.Time, c Command) (Outcome, error) {
	outcomes, errs, effects := s.ApplyAll(now, c)
	outcomes[0].Effects = effects
	return outcomes[0], errs[0]
}

// ApplyAll carries out commands that happen at one instant, and then schedules once for all of them.
// Each succeeds or fails by itself.
func (s *Scheduler) ApplyAll(now time.Time, commands ...Command) ([]Outcome, []error, Effects) {
	now = time.UnixMilli(min(max(now.UnixMilli(), s.now.UnixMilli()), maxTime*1000))
	if !now.Before(s.resumed) {
		s.advance(s.resumed)
	}
	// What was due earlier comes first, each at its own time. A deadline of this very instant
	// comes last, so that a grant wins over it.
	for at, ok := s.timers.Next(); ok && at.Before(now); at, ok = s.timers.Next() {
		if at.After(s.now) {
			s.settle(at)
		}
		s.fireTimers()
	}
	// A command may be the very release that a waiting request counts on, so it comes before the queue.
	s.advance(now)
	outcomes, errs := make([]Outcome, len(commands)), make([]error, len(commands))
	s.together = len(commands) > 1
	for i, c := range commands {
		errs[i] = c.apply(s, &outcomes[i])
	}
	s.together = false
	s.settle(now)
	s.fireTimers()
	effects := Effects{Events: s.events, Past: s.takePast()}
	effects.Changes = s.flush()
	s.events = nil
	for i := range outcomes {
		s.refresh(&outcomes[i])
	}
	return outcomes, errs, effects
}

// Next returns when something will next happen by itself, if ever.
func (s *Scheduler) Next() (time.Time, bool) {
	soonest := slices.MaxFunc([]time.Time{s.now, s.resumed}, time.Time.Compare)
	if s.fleet.Due() || len(s.bookings.outdated) > 0 || s.batch.outdated {
		return soonest, true
	}
	at, ok := s.timers.Next()
	if resume, busy := s.queue.Next(); busy && (!ok || resume.Before(at)) {
		return slices.MaxFunc([]time.Time{soonest, resume}, time.Time.Compare), true
	}
	return at, ok
}

// settle moves to a time, and starts all that can start then.
func (s *Scheduler) settle(now time.Time) {
	s.advance(now)
	if s.now.Before(s.resumed) {
		return
	}
	s.moveStranded()
	s.schedule()
	s.preempt()
	s.watchShares()
	s.judgeBatches()
	s.runFleet()
}

// schedule runs the queue, and grants what it starts.
func (s *Scheduler) schedule() {
	for _, started := range s.queue.Run(s.now) {
		s.grantJobs(s.waitingTickets[started.ID], started.Jobs)
	}
	if at := s.queue.NextStart(); at == machine.Far {
		s.timers.Stop(&s.nextStart)
	} else if !s.nextStart.IsSet() || s.nextStart.At() != at*1000 {
		s.timers.Start(&s.nextStart, time.Unix(at, 0), func() {}) // settling starts it
	}
}

// advance moves to a time, and starts the jobs that were reserved for it.
func (s *Scheduler) advance(now time.Time) {
	if now.After(s.now) {
		s.now = now
	}
	for _, id := range s.machine.Advance(s.now.Unix()) {
		j := s.jobs[id]
		j.source, j.spec = nil, nil
		s.rewrite(j)
		s.emit(Event{Kind: JobStarted, Job: id, Owner: j.owner})
	}
}

func (s *Scheduler) fireTimers() {
	for at, ok := s.timers.Next(); ok && !at.After(s.now); at, ok = s.timers.Next() {
		s.timers.FireNext()
		// Deadlines of one instant pass together, so that none of them makes room for another.
		if at, ok := s.timers.Next(); !ok || at.After(s.now) {
			s.settle(s.now)
		}
	}
}

// refresh brings an outcome up to date with what was scheduled after the command.
func (s *Scheduler) refresh(out *Outcome) {
	if out.Job != nil {
		out.Job = cmp.Or(s.view.Job(out.Job.ID), out.Job)
	}
	if out.Request != nil {
		out.Request = cmp.Or(s.view.Request(out.Request.ID), out.Request)
	}
	if out.Worker != nil {
		out.Worker = cmp.Or(s.view.Worker(out.Worker.ID), out.Worker)
	}
	if out.Dataflow != nil {
		out.Dataflow = cmp.Or(s.view.Dataflow(out.Dataflow.ID), out.Dataflow)
	}
}

// View returns the state as of the last command.
func (s *Scheduler) View() *View { return s.view }

// Now returns the time of the latest command.
func (s *Scheduler) Now() time.Time { return s.now }

// Graph returns the machine as it is now.
func (s *Scheduler) Graph() *graph.Graph { return s.machine.Graph() }

package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/scheduler/fleet/strategy"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/traverser"
)

// WorkerConfig says how slots are placed on workers, and how workers come and go.
// A zero field takes its default.
type WorkerConfig struct {
	Strategy slots.Strategy // default: first_fit
	// Policy has the catalogue, the mode and the targets. Its Workers are ignored.
	Policy slots.Snapshot

	HeartbeatTimeout time.Duration // default: 50 seconds
	StartTimeout     time.Duration // for a worker that was asked for to register; default: 5 minutes
	IdleTimeout      time.Duration // default: 30 seconds
	ClaimAfter       time.Duration // of waiting, a request has a worker emptied for it; default: 30 seconds
	// Quiet is how long a job must ask for nothing more before its demand counts; default: 20 ms.
	// A negative one turns this gate off.
	Quiet      time.Duration
	MaxWorkers int // default: 100,000
}

func (c *WorkerConfig) complete() (err error) {
	if c.Strategy == nil {
		if c.Strategy, err = strategy.Named("first_fit"); err != nil {
			return err
		}
	}
	c.HeartbeatTimeout, c.StartTimeout = cmp.Or(c.HeartbeatTimeout, 50*time.Second), cmp.Or(c.StartTimeout, 5*time.Minute)
	c.IdleTimeout, c.ClaimAfter = cmp.Or(c.IdleTimeout, 30*time.Second), cmp.Or(c.ClaimAfter, 30*time.Second)
	c.Quiet, c.MaxWorkers, c.Policy.Workers = cmp.Or(c.Quiet, 20*time.Millisecond), cmp.Or(c.MaxWorkers, 100_000), nil
	if min(c.HeartbeatTimeout, c.StartTimeout, c.IdleTimeout, c.ClaimAfter) < 0 || c.MaxWorkers < 0 {
		return errors.New("the workers' limits and timeouts cannot be negative")
	}
	return strategy.ValidateConfig(c.Policy)
}

// WorkerDraining is the state of a worker that has been released and is still to stop.
const WorkerDraining slots.WorkerState = "draining"

// Worker is a host's capacity, from which slots are cut.
type Worker struct {
	ID, Owner    string
	Sequence     int64
	Type         string // if the service started it
	State        slots.WorkerState
	Blocked      bool
	Total, Free  slots.Profile
	DefaultSlots int
	Place        map[string]string
	Jobs         []int64 // its slots
	Tasks        int
	// Timeout is how long it may stay silent before it is lost.
	Timeout time.Duration
}

type worker struct {
	slots.Worker // as strategies see it; Slots follows jobs
	owner        string
	sequence     int64
	jobs         []*job
	pools        map[string]graph.Vertex // nil until it is in the fleet's graph
	idleSince    time.Time
	silence      timer // gives it up
	idle         timer
	removed      bool
}

// fleet is the workers, and the claims for profiles that wait for them.
//
// Workers come and go far more often than racks do, so they have a resource graph of their own:
// a change then costs in proportion to the fleet, not to the machine.
type fleet struct {
	workers map[string]*worker
	order   []*worker // by when they registered, or if they have not, were asked for
	machine *traverser.Traverser

	line      line
	flows     map[flowKey]*flow
	dataflows map[string]*dataflow
	claimant  *claim

	// What has to be done.
	fresh               []*claim // have arrived since the last round
	due, whole, rejudge bool
	behind              bool // something was freed that only the front of the line has seen

	failures  []time.Time // of starts, in the last minute
	lastStart time.Time
	again     timer
}

func newFleet() fleet {
	// The first round starts the minimum of workers.
	return fleet{workers: map[string]*worker{}, flows: map[flowKey]*flow{}, dataflows: map[string]*dataflow{}, due: true}
}

// Worker returns a worker, or nil.
func (s *Scheduler) Worker(id string) *Worker {
	w := s.fleet.workers[id]
	if w == nil {
		return nil
	}
	view := &Worker{ID: id, Owner: w.owner, Sequence: w.sequence, Type: w.Type, State: w.State, Blocked: w.Blocked, Total: w.Total, Free: maps.Clone(w.Free),
		DefaultSlots: w.DefaultSlots, Place: w.Place, Timeout: s.config.Workers.HeartbeatTimeout}
	for i, j := range w.jobs {
		view.Jobs, view.Tasks = append(view.Jobs, j.id), view.Tasks+max(w.Slots[i].Tasks, 1)
	}
	slices.Sort(view.Jobs)
	return view
}

// Workers returns up to limit workers whose Sequence comes after the given one, in order of registration.
func (s *Scheduler) Workers(after int64, limit int) []*Worker {
	var page []*Worker
	order := s.fleet.order
	for _, w := range order[sort.Search(len(order), func(i int) bool { return order[i].sequence > after }):] {
		if len(page) == limit {
			break
		}
		page = append(page, s.Worker(w.ID))
	}
	return page
}

// RegisterWorker announces a worker. The same again counts as a heartbeat. One that the service
// asked for must use the id that it was given. If it has been called off, it is told so by its state.
type RegisterWorker struct {
	Actor        Actor
	ID           string
	Total        slots.Profile
	DefaultSlots int // 0 means 1
	// Place names its ancestors by level. If "node" names a node of the machine, those above that are added.
	Place map[string]string
}

func (c RegisterWorker) check() error {
	const maxLevels, maxSlots = 16, 1 << 20
	if err := c.Total.Validate(); err != nil {
		return &Error{Invalid, err}
	}
	if c.DefaultSlots < 0 || c.DefaultSlots > maxSlots || len(c.Place) > maxLevels {
		return failf(Invalid, "a worker has from 1 to %d default slots, and at most %d levels in its place", maxSlots, maxLevels)
	}
	for _, level := range slices.Sorted(maps.Keys(c.Place)) {
		if err := cmp.Or(checkID("a level", level), checkID("the name of a level", c.Place[level])); err != nil {
			return err
		}
	}
	return checkID("the worker's id", c.ID)
}

func (c RegisterWorker) apply(s *Scheduler, out *Outcome) error {
	if err := c.check(); err != nil {
		return err
	}
	c.DefaultSlots = max(c.DefaultSlots, 1)
	w := s.fleet.workers[c.ID]
	switch {
	case w == nil && len(s.fleet.workers) >= s.config.Workers.MaxWorkers:
		return failf(QueueFull, "the service is at its limit of %d workers", s.config.Workers.MaxWorkers)
	case w == nil:
		w = &worker{Worker: slots.Worker{ID: c.ID}}
	case w.State == slots.WorkerPending && !c.Actor.Admin && !maps.Equal(w.Total, c.Total):
		return failf(DuplicateID, "worker %q was asked for with another capacity; give that of its type %q", c.ID, w.Type)
	case w.State == slots.WorkerPending:
		s.unlist(w)
	case w.State == slots.WorkerRegistered && (w.owner != c.Actor.Name || !maps.Equal(w.Total, c.Total) || w.DefaultSlots != c.DefaultSlots):
		return failf(DuplicateID, "worker %q is already registered, with another capacity or by someone else", c.ID)
	default:
		out.Repeated = true
		return Heartbeat{Actor{Admin: true}, c.ID}.apply(s, out)
	}
	s.counters.Sequence++
	w.owner, w.sequence, w.idleSince = c.Actor.Name, s.counters.Sequence, s.now
	w.State, w.Total, w.DefaultSlots, w.Place = slots.WorkerRegistered, maps.Clone(c.Total), c.DefaultSlots, s.placeOf(c.Place)
	s.addWorker(w, s.now)
	s.emitWorker(WorkerRegistered, w, "")
	out.Worker = s.Worker(c.ID)
	return nil
}

// placeOf completes a worker's place from the machine.
func (s *Scheduler) placeOf(given map[string]string) map[string]string {
	place := map[string]string{}
	g := s.Graph()
	edges := s.Edges()
	var find func(v graph.Vertex) bool
	seen := map[graph.Vertex]bool{}
	find = func(v graph.Vertex) bool {
		if g.TypeName(v) == slots.LevelNode {
			return g.Name(v) == given[slots.LevelNode]
		}
		if seen[v] || len(edges.Children(v)) == 0 {
			return false
		}
		if seen[v] = true; !slices.ContainsFunc(edges.Children(v), find) {
			return false
		}
		place[g.TypeName(v)] = g.Name(v)
		return true
	}
	if given[slots.LevelNode] != "" {
		find(edges.Root())
	}
	maps.Copy(place, given)
	return place
}

// addWorker lists a worker with no slots, and waits to hear from it.
func (s *Scheduler) addWorker(w *worker, heard time.Time) {
	f := &s.fleet
	w.Free, w.Releasable = maps.Clone(w.Total), w.Type != ""
	f.workers[w.ID], f.order = w, append(f.order, w)
	f.due, f.rejudge = true, true
	s.listenTo(w, heard)
	s.watchIdle(w)
}

func (s *Scheduler) unlist(w *worker) {
	delete(s.fleet.workers, w.ID)
	s.fleet.order = slices.DeleteFunc(s.fleet.order, func(other *worker) bool { return other == w })
}

func (s *Scheduler) listenTo(w *worker, heard time.Time) {
	patience, cause := s.config.Workers.HeartbeatTimeout, "its heartbeats stopped"
	if w.State == slots.WorkerPending {
		patience, cause = s.config.Workers.StartTimeout, "it did not register in time"
	}
	s.timers.start(&w.silence, heard.Add(patience), func() { s.removeWorker(w, WorkerLost, cause) })
}

func (s *Scheduler) watchIdle(w *worker) {
	w.IdleExpired = false
	if s.timers.stop(&w.idle); len(w.jobs) == 0 && w.Releasable && w.State == slots.WorkerRegistered {
		s.timers.start(&w.idle, w.idleSince.Add(s.config.Workers.IdleTimeout), func() { w.IdleExpired, s.fleet.due = true, true })
	}
}

func (s *Scheduler) emitWorker(kind Kind, w *worker, cause string) {
	s.touch(w)
	s.emit(Event{Kind: kind, Worker: w.ID, WorkerType: w.Type, Owner: w.owner, Cause: cause})
}

// removeWorker takes a worker out. Its slots are lost, and their owners told.
func (s *Scheduler) removeWorker(w *worker, kind Kind, cause string) {
	f := &s.fleet
	if w.State == slots.WorkerPending {
		f.failures = append(f.failures, s.now)
	} else if w.State == WorkerDraining {
		kind, cause = WorkerRemoved, ""
	}
	w.removed = true
	s.unlist(w)
	s.emitWorker(kind, w, cause)
	for _, j := range slices.Clone(w.jobs) {
		if !j.ended {
			s.loseSlot(j, fmt.Sprintf("worker %q is gone: %s", w.ID, cmp.Or(cause, "it was removed")))
		}
	}
	s.timers.stop(&w.silence)
	s.timers.stop(&w.idle)
	f.due, f.rejudge = true, true
}

func (s *Scheduler) workerFor(actor Actor, id string) (*worker, error) {
	w := s.fleet.workers[id]
	if w == nil {
		return nil, failf(NotFound, "there is no worker %q", id)
	}
	return w, actor.mayChange(w.owner, fmt.Sprintf("worker %q", id))
}

// Heartbeat says that a worker lives. It stores nothing. A worker that is not found has been
// lost, with its slots, and may register again.
type Heartbeat struct {
	Actor Actor
	ID    string
}

func (c Heartbeat) apply(s *Scheduler, out *Outcome) error {
	w, err := s.workerFor(c.Actor, c.ID)
	if err != nil {
		return err
	}
	// One that is draining must go, heartbeats or not.
	if w.State == slots.WorkerRegistered {
		s.listenTo(w, s.now)
	}
	out.Worker = s.Worker(c.ID)
	return nil
}

// Stalled says that the service has taken no commands for a while. That time is no worker's silence.
type Stalled struct{ For time.Duration }

func (c Stalled) apply(s *Scheduler, _ *Outcome) error {
	for _, w := range s.fleet.order {
		s.timers.start(&w.silence, time.UnixMilli(w.silence.at).Add(max(c.For, 0)), w.silence.fire)
	}
	return nil
}

// RemoveWorker says that a worker has stopped, or that a pending one failed to start.
type RemoveWorker struct {
	Actor     Actor
	ID, Cause string
}

func (c RemoveWorker) apply(s *Scheduler, _ *Outcome) error {
	w, err := s.workerFor(c.Actor, c.ID)
	if err = cmp.Or(err, checkText("the cause", c.Cause, maxCause)); err == nil {
		s.removeWorker(w, WorkerRemoved, c.Cause)
	}
	return err
}

// BlockWorker keeps new slots off a worker, or lets them on again.
type BlockWorker struct {
	Actor   Actor
	ID      string
	Blocked bool
}

func (c BlockWorker) apply(s *Scheduler, out *Outcome) error {
	w, err := s.workerFor(c.Actor, c.ID)
	if err != nil {
		return err
	}
	w.Blocked, s.fleet.due, s.fleet.rejudge = c.Blocked, true, true
	s.emitWorker(WorkerChanged, w, "")
	out.Worker = s.Worker(c.ID)
	return nil
}

// startWorkers asks for workers of the given types. After many failures it asks for one every few seconds.
func (s *Scheduler) startWorkers(types []string) {
	const manyFailures, pause = 10, 3 * time.Second
	f := &s.fleet
	f.failures = slices.DeleteFunc(f.failures, func(at time.Time) bool { return s.now.Sub(at) > time.Minute })
	for _, name := range types {
		if n := len(f.failures); n >= manyFailures {
			if next := slices.MaxFunc([]time.Time{f.failures[n-1], f.lastStart}, time.Time.Compare).Add(pause); next.After(s.now) {
				s.roundAt(next)
				return
			}
		}
		if len(f.workers) >= s.config.Workers.MaxWorkers {
			return
		}
		catalogue := s.config.Workers.Policy.Catalogue
		kind := catalogue[slices.IndexFunc(catalogue, func(t slots.WorkerType) bool { return t.Name == name })]
		w := &worker{Worker: slots.Worker{Type: name, State: slots.WorkerPending, Total: kind.Total, DefaultSlots: kind.DefaultSlots}}
		for w.ID == "" || f.workers[w.ID] != nil {
			s.counters.Sequence++
			w.ID, w.sequence = fmt.Sprintf("%s-%d", name, s.counters.Sequence), s.counters.Sequence
		}
		f.lastStart = s.now
		s.addWorker(w, s.now)
		s.emitWorker(WorkerWanted, w, "")
	}
}

// releaseWorker marks a worker draining in the very step that chose it, so that it takes no more slots.
func (s *Scheduler) releaseWorker(w *worker) {
	w.State = WorkerDraining
	s.listenTo(w, s.now)
	s.watchIdle(w)
	s.fleet.rejudge = true
	s.emitWorker(WorkerReleased, w, "")
}

package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet"
	"github.com/slotwise/slotwise/slots"
)

// WorkerConfig says how slots are placed on workers, and how workers come and go.
type WorkerConfig = fleet.Config

// Worker is a host's capacity, from which slots are cut.
type Worker = fleet.Worker

// WorkerSlot is what was cut from a worker. It keeps its size until it is freed.
type WorkerSlot = fleet.Cut

// The states of a worker beside those of package slots.
const (
	WorkerQueued   = fleet.Queued   // it waits for its part of the machine
	WorkerDraining = fleet.Draining // it has been released, and is still to stop
)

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
	w := s.fleet.Worker(c.ID)
	switch {
	case w == nil && s.fleet.Size() >= s.config.Workers.MaxWorkers:
		return failf(QueueFull, "the service is at its limit of %d workers", s.config.Workers.MaxWorkers)
	case w != nil && w.State == WorkerQueued:
		return failf(DuplicateID, "worker %q still waits for its part of the machine; start it once it is pending", c.ID)
	case w != nil && w.State == slots.WorkerPending && !c.Actor.Admin && !maps.Equal(w.Total, c.Total):
		return failf(DuplicateID, "worker %q was asked for with another capacity; give that of its type %q", c.ID, w.Type)
	case w == nil || w.State == slots.WorkerPending:
		if needsBooking(w) {
			c.Place = placeOnHosts(c.Place, w.Hosts)
		}
		s.fleet.Register(c.ID, c.Actor.Name, c.Total, c.DefaultSlots, s.placeOf(c.Place))
	case w.State == slots.WorkerRegistered && (w.Owner != c.Actor.Name || !maps.Equal(w.Total, c.Total) || w.DefaultSlots != c.DefaultSlots):
		return failf(DuplicateID, "worker %q is already registered, with another capacity or by someone else", c.ID)
	default:
		out.Repeated = true
		s.fleet.Heard(c.ID, s.now)
	}
	out.Worker = s.fleet.Worker(c.ID)
	return nil
}

func mayChangeWorker(actor Actor, id string, w *Worker) error {
	if w == nil {
		return failf(NotFound, "there is no worker %q", id)
	}
	return actor.mayChange(w.Owner, fmt.Sprintf("worker %q", id))
}

// Heartbeat says that a worker lives. It stores nothing. A worker that is not found has been
// lost, with its slots, and may register again.
type Heartbeat struct {
	Actor Actor
	ID    string
}

func (c Heartbeat) apply(s *Scheduler, out *Outcome) error { return applyBeat(c, s, out) }

// Answer implements Beat.
func (c Heartbeat) Answer(v *View) (Outcome, error) {
	w := v.Worker(c.ID)
	if err := mayChangeWorker(c.Actor, c.ID, w); err != nil {
		return Outcome{}, err
	}
	return Outcome{Worker: w}, nil
}

// Count implements Beat.
func (c Heartbeat) Count(s *Scheduler, at time.Time) { s.fleet.Heard(c.ID, at) }

// RemoveWorker says that a worker has stopped, or that a pending one failed to start.
// For one that was lost, an admin thereby frees what it held of the machine.
type RemoveWorker struct {
	Actor     Actor
	ID, Cause string
	Running   bool // it may not have stopped, so it is taken as lost
}

func (c RemoveWorker) apply(s *Scheduler, _ *Outcome) error {
	w := s.fleet.Worker(c.ID)
	if w == nil && c.Actor.Admin && !c.Running && s.confirmStop(c.ID) {
		return nil
	}
	err := cmp.Or(mayChangeWorker(c.Actor, c.ID, w), checkText("the cause", c.Cause, maxCause))
	switch {
	case err != nil:
	case c.Running:
		s.fleet.Lose(c.ID, c.Cause)
	default:
		s.fleet.Remove(c.ID, c.Cause)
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
	if err := mayChangeWorker(c.Actor, c.ID, s.fleet.Worker(c.ID)); err != nil {
		return err
	}
	s.fleet.Block(c.ID, c.Blocked)
	out.Worker = s.fleet.Worker(c.ID)
	return nil
}

// ExplainWorkers says why an ask for profiles does not get its slots: that of the waiting request with
// an id, or else a new one of an owner. With addition, the text goes on from the words of the request's reason.
// It returns "" if it has nothing to add, and for jobspecs.
func (s *Scheduler) ExplainWorkers(ask *Ask, id, owner string) (why string, addition bool) {
	if !ask.onWorkers {
		return "", true
	}
	if r := s.requests[id]; r != nil && r.state == Pending && r.ticket.demand != nil {
		return s.fleet.Explain(r.ticket.demand)
	}
	return s.fleet.Explain(demandOf(&ticket{ask: ask, sharers: []*request{{owner: owner, mode: Immediate, ask: ask}}}))
}

// warningsOf lists what in an ask is accepted but may not do what its author meant.
func (s *Scheduler) warningsOf(ask *Ask) []string {
	if ask.onWorkers {
		return s.fleet.Warnings(ask.workerMembers())
	}
	return s.warningsFor(ask.specs())
}

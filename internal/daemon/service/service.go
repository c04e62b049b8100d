// Package service drives the scheduler with a clock, timers and a store, for many callers at once.
//
// Commands are applied one at a time, under a lock, and their changes join the open batch. One
// goroutine commits batch after batch, while later commands fill the next. Whoever has seen the
// state waits for the newest batch, so that nothing leaves before all that it rests on is stored.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
)

var (
	// ErrUnavailable says that there is no answer for now. A command may or may not have taken effect.
	ErrUnavailable = errors.New("the service is unavailable")
	// ErrOverloaded says that a command was not tried, as too many are in hand.
	ErrOverloaded = errors.New("too many commands are in progress; try again shortly")
	// ErrOtherGraph is Open's refusal of a store that belongs to another machine.
	ErrOtherGraph = errors.New("the store was made with a different graph; give that graph or none, or use a new store")
	// ErrNoStore is Backup's refusal of a service that runs in memory.
	ErrNoStore = errors.New("this service runs in memory only, so it has no store to back up")

	errClosed = fmt.Errorf("%w: it is shutting down", ErrUnavailable)
)

// DefaultMaxPending is the default of Options.MaxPending.
const DefaultMaxPending = 10_000

// Options says what to serve. Only Graph is required.
type Options struct {
	Config scheduler.Config // its Volatile is ignored
	// Graph is the machine of a new store. With no store, the service takes it over and changes it.
	Graph *graph.Graph
	// GraphGiven refuses a store that was made with another graph.
	GraphGiven bool
	// Store is nil for a service in memory only. The caller closes it, after the service.
	Store store.Store
	// Confirm shows that no one else has taken over the store. It precedes any answer that needed no write.
	Confirm func(context.Context) error
	Clock   Clock // nil for the real one
	// MaxPending is how many commands may be waiting for their turn or for the store.
	MaxPending int
	Logger     *slog.Logger // nil for none
	// OnCommit is told how each commit went, by one goroutine.
	OnCommit func(time.Duration, error)
}

// Service is a running scheduler. Its methods are safe for concurrent use.
type Service struct {
	options Options
	events  eventRing
	pending atomic.Int64 // calls of Do

	life    context.Context // ends with Close, or with a fault in memory mode
	end     context.CancelFunc
	wake    chan struct{} // the committer has work
	stopped chan struct{} // the committer has returned

	mu      sync.Mutex
	state   *scheduler.Scheduler
	refusal error  // while set, state is not to be used
	open    *batch // is being filled, or nil
	syncing *batch // is being committed, or nil
	alarm   alarm
	watches map[string]*watch // by request id
}

// Open starts a service on what its store holds, or on an idle machine. It writes nothing to a store that it refuses.
func Open(o Options) (*Service, error) {
	if o.Graph == nil {
		return nil, errors.New("a service needs a graph")
	}
	if o.MaxPending < 0 {
		return nil, errors.New("the limit on pending commands cannot be negative")
	}
	o.Config.Volatile = o.Store == nil
	o.MaxPending = cmp.Or(o.MaxPending, DefaultMaxPending)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Clock == nil {
		o.Clock = realClock{}
	}
	s := &Service{options: o, wake: make(chan struct{}, 1), stopped: make(chan struct{}), watches: map[string]*watch{}}
	var err error
	if s.state, err = s.firstState(); err != nil {
		return nil, err
	}
	s.options.Graph = nil // it may be large
	s.life, s.end = context.WithCancel(context.Background())
	s.events.last = s.state.LastEvent()
	go s.commitBatches()
	s.tick()
	return s, nil
}

func (s *Service) firstState() (*scheduler.Scheduler, error) {
	o := &s.options
	if o.Store == nil {
		state, _, err := scheduler.New(o.Graph, o.Config)
		return state, err
	}
	state, err := s.restore()
	if err == nil && o.GraphGiven && state.Origin() != scheduler.Digest(o.Graph) {
		return nil, ErrOtherGraph
	}
	if !errors.Is(err, scheduler.ErrEmpty) {
		return state, err
	}
	_, changes, err := scheduler.New(o.Graph, o.Config)
	if err != nil {
		return nil, err
	}
	if err := o.Store.Commit(changes); err != nil {
		return nil, fmt.Errorf("storing the graph: %w", err)
	}
	// Reading it back leaves the caller's graph as it is, to be compared with the store another time.
	return s.restore()
}

func (s *Service) restore() (state *scheduler.Scheduler, err error) {
	defer s.catch(&err)
	return scheduler.Restore(s.options.Store.Load, s.options.Config, s.options.Clock.Now())
}

// errFault marks a panic of the scheduler.
var errFault = errors.New("internal fault")

// catch turns a panic into an error. It must itself be deferred.
func (s *Service) catch(err *error) {
	if fault := recover(); fault != nil {
		s.options.Logger.Error("the scheduler panicked", "panic", fault, "stack", string(debug.Stack()))
		*err = fmt.Errorf("%w: %v", errFault, fault)
	}
}

// Do applies a command, and returns once all that the outcome rests on is stored. An error is a
// [*scheduler.Error], or wraps [ErrUnavailable] or [ErrOverloaded]. The end of ctx undoes nothing.
func (s *Service) Do(ctx context.Context, c scheduler.Command) (scheduler.Outcome, error) {
	defer s.pending.Add(-1)
	if s.pending.Add(1) > int64(s.options.MaxPending) {
		return scheduler.Outcome{}, ErrOverloaded
	}
	s.mu.Lock()
	if err := s.admit(ctx); err != nil {
		s.mu.Unlock()
		return scheduler.Outcome{}, err
	}
	out, err := s.apply(s.options.Clock.Now(), c)
	seen := s.barrier()
	s.mu.Unlock()
	if errors.Is(err, ErrUnavailable) {
		return scheduler.Outcome{}, err
	}
	if err := seen.wait(ctx); err != nil {
		return scheduler.Outcome{}, err
	}
	return out, err
}

func (s *Service) admit(ctx context.Context) error {
	switch {
	case s.refusal != nil:
		return s.refusal
	case ctx.Err() != nil:
		return unavailable(ctx.Err())
	case s.open != nil && s.open.commands >= s.options.MaxPending:
		// Callers who give up on a stalled store leave their changes behind.
		return ErrOverloaded
	}
	return nil
}

func unavailable(cause error) error { return fmt.Errorf("%w: %w", ErrUnavailable, cause) }

// longCommand is how long one command may keep heartbeats waiting before the workers are given that time back.
const longCommand = 100 * time.Millisecond

// apply carries out a command under the lock, and sends on all that follows from it.
func (s *Service) apply(now time.Time, c scheduler.Command) (scheduler.Outcome, error) {
	began := time.Now()
	out, err := s.applyGuarded(now, c)
	if errors.Is(err, errFault) {
		s.abandon(err)
		return scheduler.Outcome{}, s.refusal
	}
	if s.options.Store == nil {
		s.events.publish(out.Events)
	} else if len(out.Changes) > 0 || len(out.Events) > 0 {
		s.openBatch().add(out.Changes, out.Events)
	}
	s.notifyWatches(out.Events)
	if _, again := c.(scheduler.Stalled); !again && time.Since(began) > longCommand {
		_, _ = s.apply(now, scheduler.Stalled{For: min(time.Since(began), s.options.Clock.Now().Sub(now))})
		return out, err
	}
	s.setAlarm()
	return out, err
}

func (s *Service) applyGuarded(now time.Time, c scheduler.Command) (out scheduler.Outcome, err error) {
	defer s.catch(&err)
	return s.state.Apply(now, c)
}

// Read calls look under the lock, so look must be quick and must not keep its argument. What it
// saw may be passed on only if Read returns nil, which it does once all of that is stored.
func (s *Service) Read(ctx context.Context, look func(*scheduler.Scheduler)) error {
	seen, err := s.look(look)
	if err != nil {
		return err
	}
	return seen.wait(ctx)
}

func (s *Service) look(look func(*scheduler.Scheduler)) (*batch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// No timer marks a job's end, yet its status and all estimates depend on the present second.
	// What is due is left to the alarm, so that a read never needs a write of its own.
	if now := s.options.Clock.Now(); s.refusal == nil && now.Unix() > s.state.Now().Unix() {
		if at, ok := s.state.Next(); !ok || at.After(now) {
			_, _ = s.apply(now, scheduler.Tick{}) // a fault sets the refusal
		}
	}
	if s.refusal != nil {
		return nil, s.refusal
	}
	look(s.state)
	return s.barrier(), nil
}

// Backup writes a snapshot that holds all that has been acknowledged. A slow w holds up nothing.
func (s *Service) Backup(w io.Writer) error {
	if s.options.Store == nil {
		return ErrNoStore
	}
	if err := s.Read(s.life, func(*scheduler.Scheduler) {}); err != nil {
		return err
	}
	return store.Backup(w, s.options.Store)
}

// Ready returns why commands are refused just now, or nil.
func (s *Service) Ready() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusal
}

// Done is closed once the service has stopped for good: through Close, or through an internal fault
// when there is no store to start afresh from. Ready then says which.
func (s *Service) Done() <-chan struct{} { return s.life.Done() }

// Close stores what has been applied, and stops. It returns the error of that last commit, if it fails.
func (s *Service) Close() error {
	s.mu.Lock()
	last := cmp.Or(s.open, s.syncing)
	if s.life.Err() == nil {
		s.refusal = errClosed
		s.alarm.clear()
		s.end()
	}
	s.mu.Unlock()
	<-s.stopped
	if last == nil || len(last.changes) == 0 {
		return nil
	}
	return last.err
}

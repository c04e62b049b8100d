// Package service drives the scheduler with a clock, timers and a store, for many callers at once.
//
// Commands take turns at the scheduler, and their changes join the open batch. One goroutine commits
// batch after batch, while later commands fill the next. Whoever has had a turn waits for the newest
// batch, so that nothing leaves before all that it rests on is stored. Each stored batch publishes a
// view, which serves reads and heartbeats without a turn, however long the present one takes.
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
	"github.com/slotwise/slotwise/internal/daemon/history"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
)

var (
	// ErrUnavailable says that there is no answer for now. A command may or may not have taken effect.
	ErrUnavailable = errors.New("the service is unavailable")
	// ErrOverloaded says that a command was not tried, as too many are in hand.
	ErrOverloaded = errors.New("too many commands are in progress; try again shortly")
	// ErrOtherGraph is Open's refusal of a store that belongs to another machine.
	ErrOtherGraph = errors.New("the store was made with a different graph; give that graph or none, and then `slotwise apply` this one; or use a new store")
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
	// History bounds what is kept of ended jobs and drains.
	History history.Retention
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
	options  Options
	volatile *store.Memory // holds the history if there is no store
	events   eventRing
	pending  atomic.Int64 // calls of Do

	life    context.Context // ends with Close, or with a fault in memory mode
	end     context.CancelFunc
	wake    chan struct{} // the committer has work
	stopped chan struct{} // the committer has returned

	// turn has a value while someone uses the scheduler. It may be held for long, so mu is taken after it.
	turn chan struct{}

	mu        sync.Mutex
	state     *scheduler.Scheduler
	view      *scheduler.View // of what is stored
	history   *history.Log    // likewise
	refusal   error           // while set, state and view are not to be used
	open      *batch          // is being filled, or nil
	syncing   *batch          // is being committed, or nil
	alarm     alarm
	watches   map[string]*watch            // by request id
	heard     map[scheduler.Beat]time.Time // the heartbeats and renewals that the scheduler has yet to be told of
	lastHeard map[string]time.Time         // of each worker that has been heard since the service opened
	opened    time.Time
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
	s := &Service{options: o, wake: make(chan struct{}, 1), stopped: make(chan struct{}), turn: make(chan struct{}, 1), watches: map[string]*watch{}}
	s.lastHeard, s.opened = map[string]time.Time{}, o.Clock.Now()
	var err error
	s.state, s.history, err = s.firstState()
	if err != nil {
		return nil, err
	}
	s.options.Graph = nil // it may be large
	s.life, s.end = context.WithCancel(context.Background())
	s.view = s.state.View()
	s.events.last = s.view.LastEvent()
	go s.commitBatches()
	// The first view has what time has brought since the last stop. A store that fails now is tried again.
	if first, changed := s.tickAt(s.catchUp); changed {
		_ = first.wait(s.life)
	}
	return s, nil
}

func (s *Service) firstState() (*scheduler.Scheduler, *history.Log, error) {
	o := &s.options
	if o.Store == nil {
		state, _, err := scheduler.New(o.Graph, o.Config)
		s.volatile = store.NewMemory()
		return state, history.New(s.volatile, o.History), err
	}
	state, log, err := s.restore()
	if err == nil && o.GraphGiven && !scheduler.IsOrigin(state.Origin(), o.Graph) {
		return nil, nil, ErrOtherGraph
	}
	if !errors.Is(err, scheduler.ErrEmpty) {
		return state, log, err
	}
	_, changes, err := scheduler.New(o.Graph, o.Config)
	if err != nil {
		return nil, nil, err
	}
	if err := o.Store.Commit(changes); err != nil {
		return nil, nil, fmt.Errorf("storing the graph: %w", err)
	}
	// Reading it back leaves the caller's graph as it is, to be compared with the store another time.
	return s.restore()
}

func (s *Service) restore() (state *scheduler.Scheduler, log *history.Log, err error) {
	defer s.catch(&err)
	config := s.options.Config
	s.mu.Lock()
	if s.view != nil {
		config.Sharing = s.view.Sharing() // it may have been reconfigured
	}
	s.mu.Unlock()
	log = history.New(s.options.Store, s.options.History)
	state, err = scheduler.Restore(log.Load, config, s.options.Clock.Now())
	return state, log, err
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

// Backup writes a snapshot that holds all that has been acknowledged. A slow w holds up nothing.
func (s *Service) Backup(w io.Writer) error {
	if s.options.Store == nil {
		return ErrNoStore
	}
	if _, err := s.View(s.life); err != nil {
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

// Close stores what has been applied, and stops. A command that is still being applied is not waited for, and fails.
// It returns the error of that last commit, if it fails.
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

package service

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/history"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
)

const (
	// confirmTimeout bounds the wait for proof that this process still leads.
	confirmTimeout = 5 * time.Second
	// A store that keeps failing is tried again after a pause that doubles between these.
	firstPause, longestPause = 10 * time.Millisecond, time.Second
)

// batch is what one commit stores. With no changes, it stands for one call of Options.Confirm.
type batch struct {
	commands int
	changes  []store.Change
	index    map[string]int // of each key in changes
	events   []scheduler.Event
	past     []scheduler.Past
	view     *scheduler.View // to publish once it is stored; nil if it has nothing to store

	done chan struct{}
	err  error // is set before done is closed
}

func (b *batch) add(effects scheduler.Effects) {
	b.commands++
	b.events = append(b.events, effects.Events...)
	b.past = append(b.past, effects.Past...)
	for _, c := range effects.Changes {
		if i, ok := b.index[c.Key]; ok {
			b.changes[i] = c
		} else {
			b.index[c.Key], b.changes = len(b.changes), append(b.changes, c)
		}
	}
}

func (b *batch) finish(err error) {
	b.err = err
	close(b.done)
}

// wait returns nil once the batch, if there is one, is stored.
func (b *batch) wait(ctx context.Context) error {
	if b == nil {
		return nil
	}
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
}

func (s *Service) openBatch() *batch {
	if s.open == nil {
		s.open = &batch{index: map[string]int{}, done: make(chan struct{})}
		s.wakeCommitter()
	}
	return s.open
}

func (s *Service) wakeCommitter() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// barrier returns the batch that must be stored before anyone hears of the present state, or nil.
func (s *Service) barrier() *batch {
	switch {
	case s.refusal != nil:
		return nil
	case s.open != nil:
		return s.open
	case s.options.Confirm != nil:
		// A commit that is under way may have been accepted before another leader took over.
		return s.openBatch()
	}
	return s.syncing
}

// commitBatches is the only writer to the store. It returns when the service has ended and no batch is left.
func (s *Service) commitBatches() {
	defer close(s.stopped)
	var doubtful []scheduler.Event // of a commit that failed, and may yet have taken effect
	for {
		// Callers that are ready to run join the batch first, or the one who woke us would get a sync to itself.
		runtime.Gosched()
		s.mu.Lock()
		b, abandoned, ended := s.open, s.refusal != nil, s.life.Err() != nil
		s.open, s.syncing = nil, b
		s.mu.Unlock()
		switch {
		case b != nil && b.commands == 0:
			b.finish(s.confirm())
		case b != nil:
			if !s.commit(b) {
				doubtful = b.events
			}
		case ended:
			return
		case abandoned:
			s.rebuild(doubtful)
			doubtful = nil
		default:
			select {
			case <-s.wake:
			case <-s.life.Done():
			}
		}
	}
}

func (s *Service) confirm() error {
	if s.options.Confirm == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.life, confirmTimeout)
	defer cancel()
	if err := s.options.Confirm(ctx); err != nil {
		return unavailable(err)
	}
	return nil
}

func (s *Service) commit(b *batch) (stored bool) {
	start := time.Now()
	log, logged := s.withPast(b.past)
	err := s.options.Store.Commit(slices.Concat(b.changes, logged))
	if s.options.OnCommit != nil {
		s.options.OnCommit(time.Since(start), err)
	}
	if err == nil {
		s.mu.Lock()
		s.syncing = nil
		s.history = log
		s.publish(b.events, b.view)
		s.mu.Unlock()
		b.finish(nil)
		return true
	}
	s.options.Logger.Error("a write to the store failed", "error", err)
	err = fmt.Errorf("a write to the store failed: %w", err)
	s.mu.Lock()
	s.abandon(err)
	s.mu.Unlock()
	b.finish(unavailable(err))
	return false
}

// abandon gives up the state, which is no longer what the store will hold, and all that waits to be committed.
func (s *Service) abandon(cause error) {
	s.state, s.refusal = nil, unavailable(cause)
	s.alarm.clear()
	if s.open != nil {
		s.open.finish(s.refusal)
		s.open = nil
	}
	if s.options.Store == nil {
		s.end()
	}
	s.wakeCommitter()
}

// rebuild reads the state from the store, however many tries that takes, unless the service ends first.
func (s *Service) rebuild(doubtful []scheduler.Event) {
	state, log, err := s.restore()
	for pause := firstPause; err != nil; pause = min(2*pause, longestPause) {
		s.options.Logger.Error("the store cannot be read; trying again", "error", err)
		if !s.sleep(pause) {
			return
		}
		state, log, err = s.restore()
	}
	if n := len(doubtful); n > 0 && doubtful[n-1].ID == state.View().LastEvent() {
		s.events.publish(doubtful)
	}
	s.options.Logger.Info("the state has been rebuilt from the store")
	if !s.resume(state, log) {
		s.sleep(longestPause) // or a store that takes no writes would have this run without a break
	}
}

// resume serves a restored state, and reports whether it can be read without a write first.
func (s *Service) resume(state *scheduler.Scheduler, log *history.Log) bool {
	s.mu.Lock()
	if s.life.Err() != nil {
		s.mu.Unlock()
		return true
	}
	s.state, s.view, s.refusal = state, state.View(), nil
	s.history = log
	s.wakeWatches() // a write that failed may have taken effect
	// What time brings waits a little, so that reads are answered while the store takes no writes.
	s.alarm.notBefore = s.options.Clock.Now().Add(longestPause)
	s.mu.Unlock()
	// This collects what restoring itself has changed.
	_, changed := s.tickAt((*scheduler.Scheduler).Now)
	return !changed
}

// sleep reports whether the service still runs after a pause.
func (s *Service) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-s.life.Done():
		return false
	}
}

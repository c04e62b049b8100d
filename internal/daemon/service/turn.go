package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/slotwise/slotwise/internal/daemon/history"
	"github.com/slotwise/slotwise/internal/scheduler"
)

// Do applies a command, and returns once all that the outcome rests on is stored. An error is a
// [*scheduler.Error], or wraps [ErrUnavailable] or [ErrOverloaded]. The end of ctx undoes nothing.
func (s *Service) Do(ctx context.Context, c scheduler.Command) (scheduler.Outcome, error) {
	if beat, ok := c.(scheduler.Beat); ok {
		return s.beat(ctx, beat)
	}
	outcomes, errs, err := s.DoAll(ctx, c)
	if err != nil {
		return scheduler.Outcome{}, err
	}
	return outcomes[0], errs[0]
}

// DoAll is Do for commands that share one turn, and one pass over the queue. Each has its own outcome
// and error, unless the last result says that the service could not take them.
func (s *Service) DoAll(ctx context.Context, commands ...scheduler.Command) ([]scheduler.Outcome, []error, error) {
	defer s.pending.Add(-1)
	if s.pending.Add(1) > int64(s.options.MaxPending) {
		return nil, nil, ErrOverloaded
	}
	var outcomes []scheduler.Outcome
	var errs []error
	err := s.inTurn(ctx, func(state *scheduler.Scheduler) (effects scheduler.Effects) {
		outcomes, errs, effects = state.ApplyAll(s.catchUp(state), commands...)
		if len(outcomes) == 1 {
			outcomes[0].Effects = effects
		}
		return effects
	})
	return outcomes, errs, err
}

// Read gives look a turn at the scheduler, for what a view does not have. It holds up all commands, so look
// must be quick, and must not keep its argument. What it saw may be passed on only if Read returns nil,
// which it does once all of that is stored.
func (s *Service) Read(ctx context.Context, look func(*scheduler.Scheduler)) error {
	return s.inTurn(ctx, func(state *scheduler.Scheduler) (effects scheduler.Effects) {
		// No timer marks a job's end, yet explanations depend on the present second.
		// What is due is left to the alarm, so that a read never needs a write of its own.
		if now := s.options.Clock.Now(); now.Unix() > state.Now().Unix() {
			if at, ok := state.Next(); !ok || at.After(now) {
				_, _, effects = state.ApplyAll(now)
			}
		}
		look(state)
		return effects
	})
}

// inTurn runs a step on the scheduler, and returns once its effects, and all before them, are stored.
func (s *Service) inTurn(ctx context.Context, step func(*scheduler.Scheduler) scheduler.Effects) error {
	seen, err := s.takeTurn(ctx, true, step)
	if err != nil {
		return err
	}
	return seen.wait(ctx)
}

// takeTurn returns the batch to wait for, or nil.
func (s *Service) takeTurn(ctx context.Context, answers bool, step func(*scheduler.Scheduler) scheduler.Effects) (*batch, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, unavailable(ctx.Err())
	case <-s.life.Done():
		return nil, s.Ready()
	}
	state, err := s.usable(ctx)
	if err != nil {
		return nil, err
	}
	effects, err := s.guarded(state, step)
	var log *history.Log
	if s.options.Store == nil {
		log = s.keepInMemory(effects.Past)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.state != state || s.refusal != nil: // it was given up, or closed, during the step
		return nil, cmp.Or(s.refusal, unavailable(errors.New("a write to the store failed")))
	case err != nil:
		s.abandon(err)
		return nil, s.refusal
	}
	if log != nil {
		s.history = log
	}
	s.record(effects, state.View())
	s.setAlarm()
	if !answers { // so it needs no proof that this service still leads
		return cmp.Or(s.open, s.syncing), nil
	}
	return s.barrier(), nil
}

func (s *Service) usable(ctx context.Context) (*scheduler.Scheduler, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.refusal != nil:
		return nil, s.refusal
	case ctx.Err() != nil:
		return nil, unavailable(ctx.Err())
	case s.open != nil && s.open.commands >= s.options.MaxPending:
		// Callers who give up on a stalled store leave their changes behind.
		return nil, ErrOverloaded
	}
	return s.state, nil
}

func unavailable(cause error) error { return fmt.Errorf("%w: %w", ErrUnavailable, cause) }

func (s *Service) guarded(state *scheduler.Scheduler, step func(*scheduler.Scheduler) scheduler.Effects) (effects scheduler.Effects, err error) {
	defer s.catch(&err)
	return step(state), nil
}

// record puts a step's effects on their way to the store. Its view is published once nothing in it is unstored.
func (s *Service) record(effects scheduler.Effects, view *scheduler.View) {
	changed := len(effects.Changes) > 0 || len(effects.Events) > 0
	if s.options.Store != nil && changed {
		s.openBatch().add(effects)
	}
	switch {
	case s.open != nil && s.open.view != nil || s.open != nil && changed:
		s.open.view = view
	case s.syncing != nil && s.syncing.view != nil:
		s.syncing.view = view
	default:
		s.publish(effects.Events, view)
	}
}

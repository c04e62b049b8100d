package service

import (
	"errors"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler"
)

// alarm is the one timer that sends the scheduler its ticks.
type alarm struct {
	at        time.Time
	stop      func() // nil unless it is set
	notBefore time.Time
}

func (a *alarm) clear() {
	if a.stop != nil {
		a.stop()
		a.stop = nil
	}
}

// setAlarm needs the turn and the lock. It only ever moves the alarm forward: a tick too many costs less than a new timer for each command.
func (s *Service) setAlarm() {
	at, ok := s.state.Next()
	if !ok {
		return
	}
	if !at.After(s.state.Now()) {
		at = s.options.Clock.Now() // which may be behind the scheduler's time
	}
	if at.Before(s.alarm.notBefore) {
		at = s.alarm.notBefore
	}
	if s.alarm.stop == nil || at.Before(s.alarm.at) {
		s.alarm.clear()
		s.alarm.at, s.alarm.stop = at, s.options.Clock.At(at, s.tick)
	}
}

func (s *Service) tick() {
	s.mu.Lock()
	s.alarm.clear()
	s.mu.Unlock()
	s.tickAt(s.catchUp)
}

// tickAt lets time pass. It reports whether that changed anything, and returns the batch that has it.
func (s *Service) tickAt(now func(*scheduler.Scheduler) time.Time) (b *batch, changed bool) {
	b, err := s.takeTurn(s.life, false, func(state *scheduler.Scheduler) scheduler.Effects {
		_, _, effects := state.ApplyAll(now(state))
		changed = len(effects.Changes) > 0
		return effects
	})
	// Any other failure has given the state up, and the one that follows it sets its own alarm.
	if errors.Is(err, ErrOverloaded) {
		s.options.Clock.At(s.options.Clock.Now().Add(firstPause), s.tick)
	}
	return b, changed || err != nil
}

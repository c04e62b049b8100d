package service

import (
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

// setAlarm only ever moves the alarm forward: a tick too many costs less than a new timer for each command.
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
	defer s.mu.Unlock()
	if s.refusal == nil {
		s.alarm.clear()
		_, _ = s.apply(s.options.Clock.Now(), scheduler.Tick{}) // only a fault fails it, and apply deals with that
	}
}

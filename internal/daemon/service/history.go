package service

import (
	"context"

	"github.com/slotwise/slotwise/internal/daemon/history"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
)

// History is View, with the history of the same moment: each job is in one of the two. Reading it holds up nothing.
func (s *Service) History(ctx context.Context) (log *history.Log, view *scheduler.View, err error) {
	view, err = s.look(ctx, func(*scheduler.View) { log = s.history })
	return log, view, err
}

// withPast returns the history once some more has ended, and the changes that store it. It is for whoever
// alone replaces s.history: the committer, or in memory mode the holder of the turn.
func (s *Service) withPast(past []scheduler.Past) (*history.Log, []store.Change) {
	return s.history.Append(s.options.Clock.Now(), history.Entries(past))
}

// keepInMemory is withPast for a service with no store.
func (s *Service) keepInMemory(past []scheduler.Past) *history.Log {
	log, changes := s.withPast(past)
	if len(changes) > 0 {
		_ = s.volatile.Commit(changes) // it fails only once it is closed
	}
	return log
}

package service

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler"
)

// publish lets everyone see what is stored. It needs the lock.
func (s *Service) publish(events []scheduler.Event, view *scheduler.View) {
	s.view = view
	s.events.publish(events)
	s.notifyWatches(events)
	for _, e := range events {
		switch e.Kind {
		case scheduler.WorkerRegistered:
			s.lastHeard[e.Worker] = e.Time
		case scheduler.WorkerLost, scheduler.WorkerRemoved:
			delete(s.lastHeard, e.Worker)
		}
	}
}

// Silence returns when a worker was last heard from, and how long ago that is. Heartbeats are not
// stored, so for one that has sent none to this service it counts from when the service opened.
func (s *Service) Silence(worker string) (since time.Time, lasted time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	since = cmp.Or(s.lastHeard[worker], s.opened)
	return since, max(s.options.Clock.Now().Sub(since), 0)
}

// View returns all that has been stored, as of now. It never waits for a command. An error wraps [ErrUnavailable].
func (s *Service) View(ctx context.Context) (*scheduler.View, error) {
	return s.look(ctx, func(*scheduler.View) {})
}

// look is View, and first shows the view to a function that runs under the lock.
func (s *Service) look(ctx context.Context, locked func(*scheduler.View)) (*scheduler.View, error) {
	s.mu.Lock()
	view, err := s.view, s.refusal
	var confirmed *batch
	if err == nil {
		locked(view)
		if s.options.Confirm != nil {
			confirmed = s.openBatch() // another leader may have changed the store since
		}
	}
	s.mu.Unlock()
	if err = cmp.Or(err, confirmed.wait(ctx)); err != nil {
		return nil, err
	}
	return view.At(s.options.Clock.Now()), nil
}

// beat counts a heartbeat from when it arrives, whatever the scheduler is busy with.
func (s *Service) beat(ctx context.Context, beat scheduler.Beat) (out scheduler.Outcome, refused error) {
	now := s.options.Clock.Now()
	_, err := s.look(ctx, func(view *scheduler.View) {
		out, refused = beat.Answer(view)
		if refused != nil {
			return
		}
		if s.heard == nil {
			s.heard = map[scheduler.Beat]time.Time{}
		}
		s.heard[beat] = now
		if worker, ok := beat.(scheduler.Heartbeat); ok {
			s.lastHeard[worker.ID] = now
		}
	})
	return out, cmp.Or(err, refused)
}

// catchUp returns the time, and tells the scheduler of every heartbeat up to then. It needs the turn.
func (s *Service) catchUp(state *scheduler.Scheduler) time.Time {
	now := s.options.Clock.Now()
	s.mu.Lock()
	heard := s.heard
	s.heard = nil
	s.mu.Unlock()
	for _, beat := range slices.SortedFunc(maps.Keys(heard), func(a, b scheduler.Beat) int { return heard[a].Compare(heard[b]) }) {
		beat.Count(state, heard[beat])
	}
	return now
}

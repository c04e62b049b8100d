package service

import (
	"context"

	"github.com/slotwise/slotwise/internal/scheduler"
)

// watch is shared by all who wait for one request.
type watch struct {
	changed chan struct{}
	waiters int
}

func (s *Service) notifyWatches(events []scheduler.Event) {
	if len(s.watches) == 0 {
		return
	}
	for i := range events {
		if w := s.watches[events[i].Request]; w != nil {
			close(w.changed)
			delete(s.watches, events[i].Request)
		}
	}
}

// Await returns a request once it is no longer pending, or as it stands when ctx ends. It returns
// nil for one that is unknown. An error wraps [ErrUnavailable].
func (s *Service) Await(ctx context.Context, requestID string) (*scheduler.Request, error) {
	for {
		var w *watch
		// The answer is wanted even after ctx has ended.
		view, err := s.look(context.WithoutCancel(ctx), func(view *scheduler.View) {
			if request := view.Request(requestID); request != nil && request.State == scheduler.Pending && ctx.Err() == nil {
				w = s.joinWatch(requestID)
			}
		})
		if w != nil {
			if err == nil {
				select {
				case <-w.changed:
				case <-ctx.Done():
				case <-s.life.Done():
				}
			}
			s.leaveWatch(requestID, w)
		}
		if err != nil {
			return nil, err
		}
		if w == nil {
			return view.Request(requestID), nil
		}
	}
}

// joinWatch needs the lock.
func (s *Service) joinWatch(requestID string) *watch {
	w := s.watches[requestID]
	if w == nil {
		w = &watch{changed: make(chan struct{})}
		s.watches[requestID] = w
	}
	w.waiters++
	return w
}

func (s *Service) leaveWatch(requestID string, w *watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.waiters--
	if w.waiters == 0 && s.watches[requestID] == w {
		delete(s.watches, requestID)
	}
}

// wakeWatches has all who wait look again. It needs the lock.
func (s *Service) wakeWatches() {
	for _, w := range s.watches {
		close(w.changed)
	}
	clear(s.watches)
}

package service

import (
	"context"
	"sync"

	"github.com/slotwise/slotwise/internal/scheduler"
)

const (
	ringSize    = 1 << 14 // events kept for readers who fall behind
	mostPerRead = 1 << 10
)

// eventRing holds the latest stored events. Their ids are consecutive, and end with last.
type eventRing struct {
	mu      sync.Mutex
	slots   []scheduler.Event // by id modulo ringSize
	last    int64
	held    int64
	arrival chan struct{} // is closed by the next publish; nil if no one waits
}

func (r *eventRing) publish(events []scheduler.Event) {
	if len(events) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.slots == nil {
		r.slots = make([]scheduler.Event, ringSize)
	}
	if events[0].ID != r.last+1 {
		r.held = 0
	}
	for _, e := range events {
		r.slots[e.ID%ringSize], r.last = e, e.ID
	}
	r.held = min(r.held+int64(len(events)), ringSize)
	if r.arrival != nil {
		close(r.arrival)
		r.arrival = nil
	}
}

func (r *eventRing) latest() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.last
}

// since returns the oldest events that it holds after an id, or else a channel to wait on.
func (r *eventRing) since(after int64) ([]scheduler.Event, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	after = max(after, r.last-r.held)
	if after >= r.last {
		if r.arrival == nil {
			r.arrival = make(chan struct{})
		}
		return nil, r.arrival
	}
	events := make([]scheduler.Event, min(r.last-after, mostPerRead))
	for i := range events {
		events[i] = r.slots[(after+1+int64(i))%ringSize]
	}
	return events, nil
}

// Forgotten returns the id of the last event that is no longer kept, or 0.
func (s *Service) Forgotten() int64 {
	s.events.mu.Lock()
	defer s.events.mu.Unlock()
	return s.events.last - s.events.held
}

// Events waits for stored events after an id, or from now on if that is negative, and returns at
// least one, in order. missed says that the first is not the very next: those between are no longer
// kept, or the id is none of this store's. The error is that of ctx, or wraps [ErrUnavailable] once
// the service has stopped.
func (s *Service) Events(ctx context.Context, after int64) (events []scheduler.Event, missed bool, err error) {
	if latest := s.events.latest(); after < 0 || after > latest {
		after, missed = latest, after > latest
	}
	for {
		events, arrival := s.events.since(after)
		if len(events) > 0 {
			return events, missed || events[0].ID != after+1, nil
		}
		select {
		case <-arrival:
		case <-ctx.Done():
			return nil, false, ctx.Err()
		case <-s.life.Done():
			return nil, false, s.Ready()
		}
	}
}

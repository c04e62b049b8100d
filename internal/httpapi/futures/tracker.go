// Package futures turns a service's requests, states and events into futures. It is the common
// part of the slot providers, which differ only in their [Backend].
//
// One stream of events serves all requests, however many wait. An event is only a hint to read a
// request again, so missed and repeated events do no harm.
package futures

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Submission is a slot request as the service takes it.
type Submission struct {
	ID, Mode, Group string
	Timeout         time.Duration
	Priority        int
	Body            []byte
}

// Unknown is the state of a request that the service does not have.
const Unknown = "unknown"

// Status is where a request stands.
type Status[G any] struct {
	State, Cause string
	// Grant is set in the state "granted". Each call makes a grant that shares no memory with another.
	Grant func(held context.Context) G
}

// Backend is a service. Its calls return when their context ends.
type Backend[G any] interface {
	Submit(ctx context.Context, s Submission) (Status[G], error)
	Status(ctx context.Context, id string) (Status[G], error)
	Cancel(ctx context.Context, id, group, cause string) error
	// Watch calls entered for each state that a request enters. It calls resumed once it is
	// listening, and again after each gap. It returns when trying again would not help.
	Watch(ctx context.Context, entered func(id, state string), resumed func()) error
}

// stage orders the states, so that a status which was overtaken by a later one is ignored.
type stage int

const (
	waiting stage = iota
	granted
	ended
)

func stageOf(state string) stage {
	switch state {
	case "pending":
		return waiting
	case "granted":
		return granted
	}
	return ended
}

const (
	maxReads = 16 // at once
	// rememberCauses is how long the service remembers a cancel that overtook its request, by default.
	rememberCauses = 5 * time.Minute
	pause          = time.Second
)

// Tracker follows requests until they end.
type Tracker[G any] struct {
	backend Backend[G]
	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	live     map[string][]*Future[G] // an id that is sent twice has two
	watching bool
	stale    []string // the ids to read again
	readers  int
	causes   map[causeKey]*givenCause
	given    []*givenCause // oldest first
}

type causeKey struct{ id, text string }

// givenCause keeps the error behind a cancel, of which the service has only the text.
type givenCause struct {
	key causeKey
	err error
	at  time.Time
}

// New returns a tracker, which must be closed.
func New[G any](backend Backend[G]) *Tracker[G] {
	t := &Tracker[G]{backend: backend, live: map[string][]*Future[G]{}, causes: map[causeKey]*givenCause{}}
	t.life, t.stop = context.WithCancel(context.Background())
	return t
}

// Submit returns once the service has answered or ctx has ended. The submission goes on in either
// case, so that a caller is never left in doubt about a request that may have arrived.
func (t *Tracker[G]) Submit(ctx context.Context, s Submission) *Future[G] {
	if s.ID == "" {
		s.ID = rand.Text()
	}
	f := &Future[G]{id: s.ID, done: make(chan struct{})}
	if ctx.Err() != nil {
		f.end(contextError(ctx))
		return f
	}
	t.mu.Lock()
	if t.life.Err() != nil {
		t.mu.Unlock()
		f.end(ErrClosed)
		return f
	}
	t.live[f.id] = append(t.live[f.id], f)
	answered := make(chan struct{})
	t.running.Go(func() {
		defer close(answered)
		status, err := t.backend.Submit(t.life, s)
		t.accept(f, status, err)
	})
	t.mu.Unlock()
	select {
	case <-answered:
	case <-ctx.Done():
	}
	return f
}

func (t *Tracker[G]) accept(f *Future[G], status Status[G], err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.dropEnded(f.id)
	if t.life.Err() != nil {
		f.end(ErrClosed)
		return
	} else if err != nil {
		f.end(fmt.Errorf("request %q: %w", f.id, err))
		return
	}
	f.accepted = true
	t.advance(f, status)
	if f.heard > f.stage {
		t.readAgain(f.id)
	}
	if !t.watching && f.stage != ended {
		t.watching = true
		t.running.Go(t.watch)
	}
}

func (t *Tracker[G]) advance(f *Future[G], status Status[G]) {
	switch next := stageOf(status.State); {
	case next <= f.stage:
	case next == granted:
		f.hold(status.Grant)
	default:
		var own error
		if given := t.causes[causeKey{f.id, status.Cause}]; given != nil {
			own = given.err
		}
		f.end(endError(f.id, status.State, status.Cause, own))
	}
}

func (t *Tracker[G]) dropEnded(id string) {
	t.live[id] = slices.DeleteFunc(t.live[id], func(f *Future[G]) bool { return f.stage == ended })
	if len(t.live[id]) == 0 {
		delete(t.live, id)
	}
}

// Cancel returns once the request has ended and its futures know it, or ctx has ended. Like a
// submission, it goes on in either case: a slot must not leak for want of patience.
func (t *Tracker[G]) Cancel(ctx context.Context, id, group string, cause error) error {
	text := causeText(cause)
	result := make(chan error, 1)
	t.mu.Lock()
	if t.life.Err() != nil {
		t.mu.Unlock()
		return ErrClosed
	}
	if cause != nil {
		t.remember(&givenCause{causeKey{id, text}, cause, time.Now()})
	}
	t.running.Go(func() {
		err := t.backend.Cancel(t.life, id, group, text)
		if err == nil {
			t.read(id)
		} else if t.life.Err() != nil {
			err = ErrClosed
		}
		result <- err
	})
	t.mu.Unlock()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return contextError(ctx)
	}
}

func (t *Tracker[G]) remember(cause *givenCause) {
	for len(t.given) > 0 && cause.at.Sub(t.given[0].at) > rememberCauses {
		if old := t.given[0]; t.causes[old.key] == old {
			delete(t.causes, old.key)
		}
		t.given[0], t.given = nil, t.given[1:]
	}
	t.causes[cause.key], t.given = cause, append(t.given, cause)
}

func (t *Tracker[G]) watch() {
	err := t.backend.Watch(t.life, t.entered, t.resumed)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.watching = false
	if t.life.Err() != nil {
		return
	}
	// Nobody would hear of these again.
	for id, futures := range t.live {
		for _, f := range futures {
			if f.accepted {
				f.end(fmt.Errorf("request %q cannot be followed: %w", id, err))
			}
		}
		t.dropEnded(id)
	}
}

func (t *Tracker[G]) entered(id, state string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hear(id, stageOf(state))
}

func (t *Tracker[G]) resumed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id := range t.live {
		t.hear(id, ended)
	}
}

// hear takes note that a request may have reached a stage.
func (t *Tracker[G]) hear(id string, reached stage) {
	behind := false
	for _, f := range t.live[id] {
		f.heard = max(f.heard, reached)
		behind = behind || f.accepted && f.stage < reached
	}
	if behind {
		t.readAgain(id)
	}
}

func (t *Tracker[G]) readAgain(id string) {
	t.stale = append(t.stale, id)
	if t.readers < maxReads {
		t.readers++
		t.running.Go(t.readStale)
	}
}

func (t *Tracker[G]) readStale() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.stale) > 0 && t.life.Err() == nil {
		id := t.stale[0]
		t.stale = t.stale[1:]
		t.mu.Unlock()
		t.read(id)
		t.mu.Lock()
	}
	t.readers--
}

// read brings the futures of an id up to date, however long the service is away.
func (t *Tracker[G]) read(id string) {
	for t.life.Err() == nil {
		// To a future that is accepted later, this status may be from before its request arrived.
		t.mu.Lock()
		futures := slices.DeleteFunc(slices.Clone(t.live[id]), func(f *Future[G]) bool { return !f.accepted })
		t.mu.Unlock()
		if len(futures) == 0 {
			return
		}
		status, err := t.backend.Status(t.life, id)
		if t.life.Err() == nil && !errors.Is(err, ErrUnavailable) {
			t.update(futures, status, err)
			return
		}
		select {
		case <-t.life.Done():
		case <-time.After(pause):
		}
	}
}

func (t *Tracker[G]) update(futures []*Future[G], status Status[G], err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range futures {
		if err != nil {
			f.end(fmt.Errorf("request %q cannot be followed: %w", f.id, err))
		} else {
			t.advance(f, status)
		}
	}
	t.dropEnded(futures[0].id)
}

// Close ends every future and grant with ErrClosed, and waits for the calls under way. It cancels
// nothing in the service.
func (t *Tracker[G]) Close() {
	t.mu.Lock()
	t.stop()
	for _, futures := range t.live {
		for _, f := range futures {
			f.end(ErrClosed)
		}
	}
	clear(t.live)
	t.mu.Unlock()
	t.running.Wait()
}

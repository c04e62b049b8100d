package service

import (
	"slices"
	"sync"
	"time"
)

// Clock is the service's source of time.
type Clock interface {
	Now() time.Time
	// At has f called at about a time, but never from within At itself. A call that comes early does no harm.
	At(t time.Time, f func()) (stop func())
}

type realClock struct{}

// longestWait bounds how late a timer is when the system's time is set forward, or the host was suspended.
const longestWait = 10 * time.Second

func (realClock) Now() time.Time { return time.Now() }

func (realClock) At(t time.Time, f func()) func() {
	timer := time.AfterFunc(min(time.Until(t), longestWait), f)
	return func() { timer.Stop() }
}

// FakeClock is a Clock for tests, which moves only when it is told to.
type FakeClock struct {
	mu     sync.Mutex
	now    time.Time
	timers []*fakeTimer
}

type fakeTimer struct {
	at time.Time
	f  func()
}

// NewFakeClock returns a clock that stands at a time.
func NewFakeClock(start time.Time) *FakeClock { return &FakeClock{now: start} }

// Now implements Clock.
func (c *FakeClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// At implements Clock.
func (c *FakeClock) At(t time.Time, f func()) func() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !t.After(c.now) {
		go f()
		return func() {}
	}
	timer := &fakeTimer{t, f}
	c.timers = append(c.timers, timer)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.timers = slices.DeleteFunc(c.timers, func(t *fakeTimer) bool { return t == timer })
	}
}

// Advance moves the time on, and returns once it has run the timers that this made due.
func (c *FakeClock) Advance(d time.Duration) {
	c.mu.Lock()
	c.now = c.now.Add(d)
	var due, later []*fakeTimer
	for _, t := range c.timers {
		if t.at.After(c.now) {
			later = append(later, t)
		} else {
			due = append(due, t)
		}
	}
	c.timers = later
	c.mu.Unlock()
	slices.SortStableFunc(due, func(a, b *fakeTimer) int { return a.at.Compare(b.at) })
	for _, t := range due {
		t.f()
	}
}

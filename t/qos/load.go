//go:build linux

package main

import (
	"context"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/qos"
)

// The burst lasts from burstStart until the arrivals end. Gold's load doubles in every other phase of it.
const (
	burstStart  = 3 * time.Second
	arrivalsEnd = 15 * time.Second
	goldPhase   = 3 * time.Second
)

// load is Poisson arrivals, each with an exponential amount of work.
type load struct {
	qos.Class
	meanWork   time.Duration
	base, peak float64 // arrivals a second
	atPeak     func(time.Duration) bool
}

// As in the simulator, bronze asks for a quarter of the node, and for all of it in the burst.
var (
	classes = qos.DefaultConfig().Classes
	gold    = load{classes[0], 4 * time.Millisecond, 50, 100, func(t time.Duration) bool { return t > burstStart && (t-burstStart)/goldPhase%2 == 1 }}
	bronze  = load{classes[2], 10 * time.Millisecond, 25, 100, func(t time.Duration) bool { return t > burstStart }}
)

// event has its times from the start of the run.
type event struct {
	arrival, done time.Duration
	steps         int64
}

func (l load) events(random *rand.Rand, stepsPerSecond float64) (events []event) {
	for t := time.Duration(0); ; {
		t += time.Duration(random.ExpFloat64() / l.peak * float64(time.Second))
		if t >= arrivalsEnd {
			return events
		}
		if l.atPeak(t) || random.Float64() < l.base/l.peak {
			events = append(events, event{arrival: t, steps: int64(random.ExpFloat64() * l.meanWork.Seconds() * stepsPerSecond)})
		}
	}
}

// stream feeds one workload. The loop is open: an event is sent at its time whatever has become of the
// others, and its response time counts from then even if it was sent late.
type stream struct {
	load
	listener *net.TCPListener
	conn     net.Conn
	pid      int

	mu              sync.Mutex
	events          []event
	sent, completed int
	unreported      api.QoSEvents
}

// accept waits until the workload is ready.
func (s *stream) accept() (err error) {
	if err := s.listener.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		return err
	}
	s.conn, err = s.listener.Accept()
	if err != nil {
		return err
	}
	pid, err := receive(s.conn)
	s.pid = int(pid)
	return err
}

func (s *stream) feed(ctx context.Context, start time.Time) {
	for i := range s.events {
		if !sleep(ctx, time.Until(start.Add(s.events[i].arrival))) {
			return
		}
		s.mu.Lock()
		s.sent++
		s.unreported.Arrivals++
		s.mu.Unlock()
		if send(s.conn, s.events[i].steps) != nil {
			return // collect fails too
		}
	}
}

// collect returns once every event is done, or the connection has ended.
func (s *stream) collect(start time.Time) error {
	for i := range s.events {
		done, err := receive(s.conn)
		if err != nil {
			return err
		}
		s.mu.Lock()
		e := &s.events[i]
		e.done = time.Unix(0, done).Sub(start)
		s.completed++
		s.unreported.Completions++
		if e.done-e.arrival > s.Deadline {
			s.unreported.Violations++
		}
		s.mu.Unlock()
	}
	return nil
}

// measurement returns what has happened since the last one.
func (s *stream) measurement(seconds float64) api.QoSMeasurement {
	s.mu.Lock()
	defer s.mu.Unlock()
	events := s.unreported
	events.Queue = int64(max(0, s.sent-s.completed-1)) // one is being served
	s.unreported = api.QoSEvents{}
	return api.QoSMeasurement{Name: s.Name, Class: s.Name, Seconds: seconds, Events: &events}
}

// sleep reports whether ctx outlasted the time.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

package service

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/slots"
)

func TestAwait(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(t *testing.T, s *Service, cancel func())
		want      scheduler.State
		wantErr   error
	}{
		"granted":   {func(t *testing.T, s *Service, _ func()) { do(t, s, scheduler.EndJob{ID: 1}) }, scheduler.Granted, nil},
		"cancelled": {func(t *testing.T, s *Service, _ func()) { do(t, s, scheduler.Cancel{ID: "r"}) }, scheduler.Cancelled, nil},
		"timed out": {func(*testing.T, *Service, func()) { time.Sleep(time.Hour) }, scheduler.TimedOut, nil},
		"given up":  {func(_ *testing.T, _ *Service, cancel func()) { cancel() }, scheduler.Pending, nil},
		"closed":    {func(_ *testing.T, s *Service, _ func()) { s.Close() }, "", ErrUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := open(t, Options{Store: store.NewMemory()})
				do(t, s, match(t, 72))
				do(t, s, submit(t, "r", 1, time.Hour))
				if r, err := s.Await(t.Context(), "unknown"); r != nil || err != nil {
					t.Errorf("an unknown id gave %v, %v", r, err)
				}
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				await := func() error {
					r, err := s.Await(ctx, "r")
					if err == nil && r.State != c.want {
						t.Errorf("got state %q, want %q", r.State, c.want)
					}
					return err
				}
				first, second := start(await), start(await)
				c.meanwhile(t, s, cancel)
				wantError(t, "the first", <-first, c.wantErr)
				wantError(t, "the second", <-second, c.wantErr)
				if len(s.watches) > 0 {
					t.Error("a watch is left behind")
				}
			})
		})
	}
}

func TestFakeClockFiresDeadlines(t *testing.T) {
	clock := NewFakeClock(time.Unix(1000, 0))
	s := open(t, Options{Clock: clock})
	do(t, s, match(t, 72))
	do(t, s, submit(t, "later", 1, time.Minute))
	do(t, s, submit(t, "sooner", 1, time.Second))
	for _, step := range []struct {
		by      time.Duration
		waiting int
	}{{999 * time.Millisecond, 2}, {time.Millisecond, 1}, {58 * time.Second, 1}, {time.Second, 0}} {
		clock.Advance(step.by)
		wantError(t, "read", s.Read(t.Context(), func(state *scheduler.Scheduler) {
			if got := state.View().Stats().Waiting; got != step.waiting {
				t.Errorf("at %v, %d wait; want %d", clock.Now(), got, step.waiting)
			}
		}), nil)
	}
}

func TestEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, Options{})
		one := match(t, 1)
		const total = ringSize + 10
		for range total / 2 {
			do(t, s, scheduler.EndJob{ID: do(t, s, one).Job.ID})
		}
		var results []<-chan error
		for _, c := range []struct {
			after, first int64
			missed       bool
		}{{0, 11, true}, {9, 11, true}, {10, 11, false}, {total - 1, total, false}, {total, total + 1, false}, {-1, total + 1, false}, {total + 5, total + 1, true}} {
			results = append(results, start(func() error {
				events, missed, err := s.Events(t.Context(), c.after)
				if err == nil && (events[0].ID != c.first || missed != c.missed || events[len(events)-1].ID != c.first+int64(len(events)-1)) {
					t.Errorf("after %d: got %d events from %d, missed %v; want from %d, missed %v", c.after, len(events), events[0].ID, missed, c.first, c.missed)
				}
				return err
			}))
		}
		do(t, s, one)
		for _, result := range results {
			wantError(t, "events", <-result, nil)
		}
		last := start(func() error {
			_, _, err := s.Events(t.Context(), -1)
			return err
		})
		s.Close()
		wantError(t, "after Close", <-last, ErrUnavailable)
	})
}

// slowStrategy places nothing, and takes a minute over any demand.
type slowStrategy struct{}

func (slowStrategy) Decide(_ slots.Snapshot, demands []slots.Demand) slots.Decision {
	if len(demands) > 0 {
		time.Sleep(time.Minute)
	}
	return slots.Decision{}
}

// startLong registers a worker, and starts a command that takes a minute.
func startLong(t *testing.T) (*Service, <-chan error) {
	workers := scheduler.WorkerConfig{Strategy: slowStrategy{}, HeartbeatTimeout: 20 * time.Second}
	s := open(t, Options{Store: store.NewMemory(), Config: scheduler.Config{Workers: workers}})
	do(t, s, scheduler.RegisterWorker{ID: "w", Total: slots.Profile{"gpu": 1}})
	ask, err := scheduler.ParseAsk([]byte(`{"profile": null}`), jobspec.Limits{})
	wantError(t, "the ask", err, nil)
	return s, startDo(s, scheduler.Submit{ID: "a", Ask: ask, Mode: scheduler.Immediate})
}

func TestALongCommandHoldsUpNoReadAndLosesNoWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, long := startLong(t)
		var behind []<-chan error
		for range 50 {
			behind = append(behind, startDo(s, match(t, 1)))
		}
		for len(long) == 0 {
			began := time.Now()
			do(t, s, scheduler.Heartbeat{ID: "w"})
			if view, err := s.View(t.Context()); err != nil || view.Worker("w") == nil || s.Ready() != nil || time.Since(began) > 0 {
				t.Fatalf("a heartbeat and a read took %v, with the error %v", time.Since(began), err)
			}
			time.Sleep(7 * time.Second)
		}
		if <-long == nil {
			t.Fatal("it was granted")
		}
		for _, result := range behind {
			wantError(t, "a command behind it", <-result, nil)
		}
		do(t, s, scheduler.Heartbeat{ID: "w"})
		time.Sleep(21 * time.Second)
		if _, err := s.Do(t.Context(), scheduler.Heartbeat{ID: "w"}); err == nil {
			t.Error("a worker that fell silent was not lost")
		}
	})
}

func TestCloseDoesNotWaitForALongCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, long := startLong(t)
		began := time.Now()
		if err := s.Close(); err != nil || time.Since(began) > 0 {
			t.Errorf("Close took %v, with the error %v", time.Since(began), err)
		}
		wantError(t, "the long command", <-long, ErrUnavailable)
	})
}

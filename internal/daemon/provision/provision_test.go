package provision

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/testutil"
	"github.com/slotwise/slotwise/slots"
)

var (
	oneCore = slots.Profile{slots.CPUMilli: 1000}
	admin   = scheduler.Actor{Admin: true}
)

// fake notes its calls. A start returns when the test says so.
type fake struct {
	mu        sync.Mutex
	calls     []string
	results   map[string]chan error
	stopFails int
}

func (f *fake) Manages(workerType string) bool { return workerType == "w" }

func (f *fake) Start(w Worker) <-chan error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, strings.TrimSpace("start "+w.ID+" "+w.Hosts))
	f.results[w.ID] = make(chan error, 1)
	return f.results[w.ID]
}

func (f *fake) Stop(w Worker) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, "stop "+w.ID)
	f.stopFails--
	if f.stopFails >= 0 {
		return errors.New("the cloud is busy")
	}
	return nil
}

// site is a service in a synctest bubble, whose time passes only in time.Sleep.
type site struct {
	*testing.T
	*fake
	disk     store.Store
	svc      *service.Service
	jobspecs map[string]string
}

func inBubble(t *testing.T, test func(*site)) {
	synctest.Test(t, func(t *testing.T) {
		test(&site{T: t, fake: &fake{results: map[string]chan error{}}, disk: store.NewMemory()})
	})
}

var check = testutil.Check

// open starts or restarts the service, which wants some workers.
func (s *site) open(minimum int64) {
	if s.svc != nil {
		check(s, s.svc.Close())
	}
	g, err := load.Read(data.Tiny(), load.Options{})
	check(s, err)
	workers := scheduler.WorkerConfig{HeartbeatTimeout: time.Hour, Policy: slots.Snapshot{Catalogue: []slots.WorkerType{{Name: "w", Total: oneCore}}}}
	workers.Jobspecs = s.jobspecs
	if minimum > 0 {
		workers.Policy.Minimum = slots.Profile{slots.CPUMilli: 1000 * minimum}
	}
	svc, err := service.Open(service.Options{Graph: g, Store: s.disk, Config: scheduler.Config{Workers: workers}})
	check(s, err)
	s.Cleanup(func() { svc.Close() })
	s.svc = svc
}

func (s *site) lead(o Options) (resign func()) {
	ctx, cancel := context.WithCancel(s.Context())
	o.Provisioner = s.fake
	result := make(chan error)
	go func(svc *service.Service) { result <- Run(ctx, svc, o) }(s.svc)
	resign = sync.OnceFunc(func() { cancel(); check(s, <-result) })
	s.Cleanup(resign)
	return resign
}

func (s *site) do(c scheduler.Command) {
	s.Helper()
	_, err := s.svc.Do(s.Context(), c)
	check(s, err)
}

func (s *site) register(id string) { s.do(scheduler.RegisterWorker{ID: id, Total: oneCore}) }

func (s *site) takeCalls() []string {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := s.calls
	s.calls = nil
	return calls
}

// expect checks the calls since the last time, in any order.
func (s *site) expect(want ...string) {
	s.Helper()
	if diff := cmp.Diff(want, slices.Sorted(slices.Values(s.takeCalls()))); diff != "" {
		s.Fatalf("calls (-want +got):\n%s", diff)
	}
}

func (s *site) workers() (n int) {
	check(s, s.svc.Read(s.Context(), func(s *scheduler.Scheduler) { n = s.View().Stats().Workers }))
	return n
}

func TestFailedStartIsReportedAndCleanedUp(t *testing.T) {
	inBubble(t, func(s *site) {
		s.open(1)
		s.lead(Options{})
		s.expect("start w-1")
		s.results["w-1"] <- errors.New("no\nquota" + strings.Repeat("é", 1000))
		s.expect("start w-2", "stop w-1")
		events, _, err := s.svc.Events(s.Context(), 1)
		check(s, err)
		if events[0].Kind != scheduler.WorkerRemoved || !strings.HasPrefix(events[0].Cause, "no quota") {
			s.Errorf("got the event %+v, want the removal with its cause", events[0])
		}
		s.results["w-2"] <- nil
		s.expect()
		time.Sleep(5 * time.Minute)
		s.expect("start w-3", "stop w-2")
	})
}

func TestWorkerThatDiesIsReplacedAtOnce(t *testing.T) {
	inBubble(t, func(s *site) {
		s.open(1)
		s.lead(Options{})
		s.expect("start w-1")
		s.register("w-1")
		s.expect()
		s.results["w-1"] <- errors.New("killed")
		s.expect("start w-3", "stop w-1")
	})
}

func TestStartsTakeTurns(t *testing.T) {
	inBubble(t, func(s *site) {
		s.open(5)
		s.lead(Options{Concurrency: 2})
		next := func(n int) (id string) {
			calls := s.takeCalls()
			if len(calls) != n {
				s.Fatalf("got %v, want %d starts", calls, n)
			}
			return strings.TrimPrefix(calls[0], "start ")
		}
		s.register(next(2))
		id := next(1)
		s.results[id] <- nil
		next(1)
	})
}

func TestRestartStartsNothingTwice(t *testing.T) {
	inBubble(t, func(s *site) {
		s.open(3)
		resign := s.lead(Options{})
		s.expect("start w-1", "start w-2", "start w-3")
		s.register("w-1")
		resign()
		s.open(4)
		s.lead(Options{})
		s.expect("start w-5")
		s.register("w-2")
		time.Sleep(time.Minute)
		if diff := cmp.Diff([]string{"stop w-3", "start w-3"}, s.takeCalls()); diff != "" {
			s.Errorf("calls for the worker that never came (-want +got):\n%s", diff)
		}
	})
}

func TestRestartLeaksNothing(t *testing.T) {
	inBubble(t, func(s *site) {
		s.open(2)
		s.register("w-1")
		s.register("w-2")
		s.open(1)
		time.Sleep(time.Minute) // one is released, while no one provisions
		s.open(1)
		s.do(scheduler.RemoveWorker{Actor: admin, ID: "w-1"})
		s.lead(Options{})
		s.expect("start w-5", "stop w-1", "stop w-2")
		if n := s.workers(); n != 1 {
			s.Errorf("%d workers are left, want 1", n)
		}
	})
}

func TestFailedStopIsTriedAgain(t *testing.T) {
	inBubble(t, func(s *site) {
		s.open(1)
		s.register("w-1")
		s.open(0)
		s.stopFails = 2
		s.lead(Options{})
		time.Sleep(31 * time.Second)
		s.expect("stop w-1", "stop w-1")
		if s.workers() != 1 {
			s.Error("it was removed before it had stopped")
		}
		time.Sleep(time.Minute)
		s.expect("stop w-1")
		if s.workers() != 0 {
			s.Error("it was not removed")
		}
	})
}

func TestMissedEventsAreMadeUpFor(t *testing.T) {
	inBubble(t, func(s *site) {
		s.open(1)
		s.lead(Options{})
		s.expect("start w-1")
		s.do(scheduler.RegisterWorker{ID: "own", Total: slots.Profile{"gpu": 1}})
		flood := []scheduler.Command{scheduler.RemoveWorker{Actor: admin, ID: "w-1"}}
		for range 20_000 {
			flood = append(flood, scheduler.BlockWorker{Actor: admin, ID: "own", Blocked: true})
		}
		_, errs, err := s.svc.DoAll(s.Context(), flood...)
		check(s, errors.Join(append(errs, err)...))
		s.expect("start w-3", "stop w-1")
	})
}

func TestStopAllLeavesOthersWorkersAlone(t *testing.T) {
	inBubble(t, func(s *site) {
		s.open(2)
		resign := s.lead(Options{StopAll: true})
		s.expect("start w-1", "start w-2")
		s.do(scheduler.RegisterWorker{ID: "own", Total: slots.Profile{"gpu": 1}})
		resign()
		s.expect("stop w-1", "stop w-2")
	})
}

func TestAWorkerOnTheMachineStartsOnceItHasHosts(t *testing.T) {
	inBubble(t, func(s *site) {
		s.jobspecs = map[string]string{"w": "resources: [{type: slot, count: 2, with: [{type: node, count: 1}]}]"}
		s.open(2)
		s.lead(Options{})
		s.expect("start w-1 node[0-1]")
		s.register("w-1")
		time.Sleep(time.Hour + time.Second)
		s.expect("start w-2 node[0-1]", "stop w-1")
	})
}

func TestAReleasedWorkerKeepsItsHostsUntilItHasLeftThem(t *testing.T) {
	for name, leave := range map[string]func(*site){
		"it says so":   func(s *site) { s.do(scheduler.RemoveWorker{ID: "w-1"}) },
		"it is silent": func(*site) { time.Sleep(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(s *site) {
				s.jobspecs = map[string]string{"w": "resources: [{type: slot, count: 1, with: [{type: node, count: 1}]}]"}
				s.open(1)
				s.register("w-1")
				s.open(0)
				s.lead(Options{})
				time.Sleep(time.Minute)
				s.expect("stop w-1")
				if s.workers() != 1 {
					s.Error("it was removed while it might still run")
				}
				leave(s)
				s.expect()
				if s.workers() != 0 {
					s.Error("it was not removed")
				}
			})
		})
	}
}

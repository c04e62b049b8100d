package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

// Most tests run in a synctest bubble, where synctest.Wait shows that a caller is being held back,
// and the real clock jumps ahead whenever all are waiting.

var errDisk = errors.New("no space left")

func tiny(t testing.TB) *graph.Graph {
	t.Helper()
	g, err := load.Read(data.Tiny(), load.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func open(t testing.TB, o Options) *Service {
	t.Helper()
	if o.Graph == nil {
		o.Graph = tiny(t)
	}
	o.Config.Matching.Rules = traverser.Full
	s, err := Open(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func coresText(n int) []byte {
	return fmt.Appendf(nil, `{"resources": [{"type": "slot", "count": %d, "label": "a", "with": [{"type": "core", "count": 1}]}]}`, n)
}

// match asks for some of tiny's 72 cores.
func match(t testing.TB, cores int) scheduler.Match {
	t.Helper()
	spec, err := jobspec.Limits{}.Parse("", coresText(cores))
	if err != nil {
		t.Fatal(err)
	}
	return scheduler.Match{Op: traverser.Allocate, Spec: spec}
}

func submit(t testing.TB, id string, cores int, timeout time.Duration) scheduler.Submit {
	t.Helper()
	ask, err := scheduler.ParseAsk(coresText(cores), jobspec.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return scheduler.Submit{ID: id, Ask: ask, Timeout: timeout}
}

func do(t testing.TB, s *Service, c scheduler.Command) scheduler.Outcome {
	t.Helper()
	out, err := s.Do(context.Background(), c)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func wantJobs(t *testing.T, s *Service, want ...int64) {
	t.Helper()
	var got []int64
	if err := s.Read(t.Context(), func(state *scheduler.Scheduler) {
		for _, j := range state.View().Jobs(0, 1000) {
			got = append(got, j.ID)
		}
	}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("jobs (-want +got):\n%s", diff)
	}
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got error %v, want %v", what, got, want)
	}
}

// start runs a call until it ends or blocks.
func start(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	synctest.Wait()
	return result
}

func startDo(s *Service, c scheduler.Command) <-chan error {
	return start(func() error {
		_, err := s.Do(context.Background(), c)
		return err
	})
}

func startRead(s *Service) <-chan error {
	return start(func() error { return s.Read(context.Background(), func(*scheduler.Scheduler) {}) })
}

// stall makes each commit wait for its verdict.
func stall(m *store.Memory) (verdicts chan error, batches *[][]store.Change) {
	verdicts, batches = make(chan error), new([][]store.Change)
	m.BeforeCommit(func(changes []store.Change) error {
		*batches = append(*batches, changes)
		return <-verdicts
	})
	return verdicts, batches
}

func TestNothingLeavesBeforeItIsStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := store.NewMemory()
		s := open(t, Options{Store: m})
		verdicts, _ := stall(m)
		wantError(t, "a read with nothing pending", <-startRead(s), nil)
		calls := map[string]<-chan error{}
		calls["events"] = start(func() error {
			_, _, err := s.Events(t.Context(), 0)
			return err
		})
		calls["submit"] = startDo(s, submit(t, "all", 72, 0))
		calls["read"] = startRead(s)
		// A view waits for nothing, and has only what is stored.
		if view, err := s.View(t.Context()); err != nil || view.Request("all") != nil || view.Stats().Jobs > 0 {
			t.Errorf("a view has what is not stored, or failed: %v", err)
		}
		if r, err := s.Await(t.Context(), "all"); r != nil || err != nil {
			t.Errorf("a request that is not stored gave %v, %v", r, err)
		}
		refused := startDo(s, match(t, 1))
		for name, result := range calls {
			if len(result) > 0 {
				t.Errorf("%s returned before the commit", name)
			}
		}
		if len(refused) > 0 {
			t.Error("a refusal that rests on an unstored job came before the commit")
		}
		close(verdicts)
		for name, result := range calls {
			wantError(t, name, <-result, nil)
		}
		if r, err := s.Await(t.Context(), "all"); err != nil || r.State != scheduler.Granted {
			t.Errorf("a request that is stored gave %v, %v", r, err)
		}
		if e, ok := errors.AsType[*scheduler.Error](<-refused); !ok || e.Code != scheduler.Busy {
			t.Errorf("got %v, want busy", e)
		}
	})
}

func TestCommandsShareTheNextCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := store.NewMemory()
		s := open(t, Options{Store: m})
		verdicts, batches := stall(m)
		results := []<-chan error{startDo(s, match(t, 1)), startDo(s, match(t, 1)), startDo(s, match(t, 1)), startDo(s, scheduler.EndJob{ID: 2})}
		verdicts <- nil
		synctest.Wait()
		if len(results[0]) != 1 || len(results[1]) != 0 {
			t.Error("the first commit must answer the first command alone")
		}
		verdicts <- nil
		for _, result := range results {
			wantError(t, "a command", <-result, nil)
		}
		var got []string
		for _, c := range (*batches)[1] {
			got = append(got, fmt.Sprint(c.Key, " ", c.Value != nil))
		}
		want := []string{"counters true", "job/0000000000000002 false", "job/0000000000000003 true", "past/0000000000000001 true"}
		if diff := cmp.Diff(want, slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("the second commit (-want +got):\n%s", diff)
		}
		s.Close()
		wantJobs(t, open(t, Options{Store: m}), 1, 3)
	})
}

func TestFailedWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := store.NewMemory()
		var failures int
		s := open(t, Options{Store: m, OnCommit: func(_ time.Duration, err error) {
			if err != nil {
				failures++
			}
		}})
		seen := do(t, s, match(t, 1)).Events
		verdicts, _ := stall(m)
		m.FailLoads(errDisk)
		unsynced := []<-chan error{startDo(s, match(t, 1)), startDo(s, scheduler.EndJob{ID: 1}), startDo(s, match(t, 72)), startRead(s)}
		verdicts <- errDisk
		for _, result := range unsynced {
			wantError(t, "an unsynced call", <-result, ErrUnavailable)
		}
		time.Sleep(time.Minute)
		wantError(t, "Ready", s.Ready(), errDisk)
		wantError(t, "a command meanwhile", <-startDo(s, match(t, 1)), ErrUnavailable)
		wantError(t, "a read meanwhile", <-startRead(s), ErrUnavailable)

		m.FailLoads(nil)
		m.BeforeCommit(nil)
		time.Sleep(longestPause)
		wantJobs(t, s, 1)
		seen = append(seen, do(t, s, scheduler.EndJob{ID: 1}).Events...)
		events, missed, err := s.Events(t.Context(), 0)
		if diff := cmp.Diff(seen, events); diff != "" || missed || err != nil || failures != 1 {
			t.Errorf("missed %v, error %v, %d failed commits, events (-want +got):\n%s", missed, err, failures, diff)
		}
	})
}

// doubtfulStore reports a failure of a commit that it has made.
type doubtfulStore struct {
	store.Store
	lie atomic.Bool
}

func (d *doubtfulStore) Commit(changes []store.Change) error {
	err := d.Store.Commit(changes)
	if d.lie.Swap(false) {
		return errDisk
	}
	return err
}

func TestFailedWriteThatTookEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &doubtfulStore{Store: store.NewMemory()}
		s := open(t, Options{Store: d})
		d.lie.Store(true)
		wantError(t, "the command", <-startDo(s, match(t, 1)), ErrUnavailable)
		wantJobs(t, s, 1)
		if events, missed, _ := s.Events(t.Context(), 0); missed || events[0].Job != 1 {
			t.Errorf("got events %v, missed %v; want that of job 1", events, missed)
		}
	})
}

func TestReadsAreAnsweredWhileTimersCannotBeStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := store.NewMemory()
		s := open(t, Options{Store: m})
		do(t, s, match(t, 72))
		do(t, s, submit(t, "late", 1, time.Second))
		var tries atomic.Int32
		m.BeforeCommit(func([]store.Change) error { tries.Add(1); return errDisk })
		time.Sleep(10*time.Second + longestPause/2)
		wantJobs(t, s, 1)
		if n := tries.Load(); n != 10 {
			t.Errorf("%d commits were tried in 10 s, want one a second", n)
		}
		m.BeforeCommit(nil)
		if r, err := s.Await(t.Context(), "late"); err != nil || r.State != scheduler.TimedOut {
			t.Errorf("got %+v, %v; want it timed out", r, err)
		}
	})
}

// startFaulty sends commands that change the state and then panic.
func startFaulty(t *testing.T, s *Service) <-chan error {
	return start(func() error {
		_, _, err := s.DoAll(context.Background(), match(t, 1), nil)
		return err
	})
}

func TestPanicIsUndoneFromTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		m := store.NewMemory()
		s := open(t, Options{Store: m, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		verdicts, _ := stall(m)
		syncing, waiting := startDo(s, match(t, 1)), startDo(s, match(t, 1))
		wantError(t, "the faulty command", <-startFaulty(t, s), ErrUnavailable)
		wantError(t, "a command of the open batch", <-waiting, ErrUnavailable)
		close(verdicts)
		wantError(t, "a command that was being stored", <-syncing, nil)
		synctest.Wait()
		wantJobs(t, s, 1)
		if !strings.Contains(log.String(), "panicked") {
			t.Errorf("the log does not tell of the panic:\n%s", &log)
		}
	})
}

func TestPanicEndsAServiceInMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, Options{})
		wantError(t, "the faulty command", <-startFaulty(t, s), ErrUnavailable)
		<-s.Done()
		wantError(t, "Ready", s.Ready(), errFault)
		wantError(t, "a read", <-startRead(s), ErrUnavailable)
	})
}

func TestOverload(t *testing.T) {
	for name, giveUp := range map[string]bool{"callers wait": false, "callers give up": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := store.NewMemory()
				s := open(t, Options{Store: m, MaxPending: 3})
				verdicts, _ := stall(m)
				admitted := []int64{1, 2, 3}
				if giveUp {
					admitted = append(admitted, 4) // one being stored, and a full batch
				}
				for range admitted {
					ctx, cancel := context.WithCancel(t.Context())
					defer cancel()
					result := start(func() error {
						_, err := s.Do(ctx, match(t, 1))
						return err
					})
					if giveUp {
						cancel()
						wantError(t, "a caller who gave up", <-result, ErrUnavailable)
					}
				}
				wantError(t, "one more", <-startDo(s, match(t, 1)), ErrOverloaded)
				close(verdicts)
				synctest.Wait()
				wantJobs(t, s, admitted...)
				do(t, s, match(t, 1))
			})
		})
	}
}

func TestConfirmPrecedesAnswersThatNeedNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deposed := errors.New("deposed")
		m, confirmations := store.NewMemory(), make(chan error)
		s := open(t, Options{Store: m, Confirm: func(context.Context) error { return <-confirmations }})
		do(t, s, match(t, 71))

		read := startRead(s)
		others := []<-chan error{startRead(s), startDo(s, match(t, 2))}
		confirmations <- nil
		wantError(t, "a confirmed read", <-read, nil)
		confirmations <- deposed // those who came during a round trip share the next
		for _, result := range others {
			wantError(t, "an unconfirmed answer", <-result, ErrUnavailable)
		}

		verdicts, _ := stall(m)
		write, read := startDo(s, match(t, 1)), startRead(s)
		verdicts <- nil
		confirmations <- deposed
		wantError(t, "a stored write", <-write, nil)
		wantError(t, "a read that began during a commit", <-read, deposed)
	})
}

func TestOtherGraph(t *testing.T) {
	m, g := store.NewMemory(), tiny(t)
	s := open(t, Options{Store: m, Graph: g, GraphGiven: true})
	do(t, s, match(t, 1))
	do(t, s, scheduler.ChangeResources{Targets: scheduler.Targets{Paths: []string{"/tiny0"}}, Properties: map[string]*string{"a": new("b")}})
	s.Close()

	other := tiny(t)
	other.SetProperty(0, "other", "")
	m.BeforeCommit(func([]store.Change) error { t.Error("a refused store was written to"); return nil })
	_, err := Open(Options{Store: m, Graph: other, GraphGiven: true})
	wantError(t, "another graph", err, ErrOtherGraph)
	m.BeforeCommit(nil)
	wantJobs(t, open(t, Options{Store: m, Graph: other}), 1)
	wantJobs(t, open(t, Options{Store: m, Graph: g, GraphGiven: true}), 1)
}

func TestBackup(t *testing.T) {
	var backup bytes.Buffer
	wantError(t, "in memory", open(t, Options{}).Backup(&backup), ErrNoStore)
	s := open(t, Options{Store: store.NewMemory()})
	do(t, s, match(t, 1))
	restored := store.NewMemory()
	wantError(t, "backup", s.Backup(&backup), nil)
	wantError(t, "restore", store.Restore(&backup, restored), nil)
	wantJobs(t, open(t, Options{Store: restored}), 1)
}

func TestCloseStoresWhatWasApplied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := store.NewMemory()
		s := open(t, Options{Store: m})
		verdicts, _ := stall(m)
		applied := []<-chan error{startDo(s, match(t, 1)), startDo(s, match(t, 1)), start(s.Close)}
		wantError(t, "a later command", <-startDo(s, match(t, 1)), ErrUnavailable)
		close(verdicts)
		for _, result := range applied {
			wantError(t, "an earlier call", <-result, nil)
		}
		wantJobs(t, open(t, Options{Store: m}), 1, 2)
	})
}

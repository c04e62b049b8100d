package bridge

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/slotwise/slotwise/internal/flink/rest"
	"github.com/slotwise/slotwise/slots"
)

// requests returns the ids prefix0, prefix1 and so on.
func requests(prefix string, count int) (ids []string) {
	for i := range count {
		ids = append(ids, fmt.Sprint(prefix, i))
	}
	return ids
}

func registered(id string, offered, held int) worker {
	return worker{id: id, state: slots.WorkerRegistered, started: true, slots: offered, held: requests(id, held)}
}

func taskManager(id string, all, used int) rest.TaskManager {
	return rest.TaskManager{ID: id, Slots: all, Free: all - used}
}

func expect(t *testing.T, what string, want, got changes) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(changes{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestChanges(t *testing.T) {
	type (
		workers = []worker
		listed  = []rest.TaskManager
	)
	pending := worker{id: "p", state: slots.WorkerPending, started: true, slots: 2}
	draining := worker{id: "d", state: "draining", started: true, slots: 2}
	for what, c := range map[string]struct {
		workers workers
		listed  listed
		waiting int
		demand  demand
		want    changes
	}{
		"a slot moves to where Flink took it": {workers{registered("a", 2, 1), registered("b", 2, 0)}, listed{taskManager("a", 2, 0), taskManager("b", 2, 1)},
			0, demand{slots: 1}, changes{pin: map[string]int{"b": 1}, cancel: []string{"a0"}}},
		"use beyond the demand is held": {workers{registered("a", 2, 2)}, listed{taskManager("a", 2, 2)}, 0, demand{}, changes{}},
		"waiting requests go before held ones": {workers{registered("a", 2, 2)}, listed{taskManager("a", 2, 0)},
			2, demand{slots: 3}, changes{cancel: []string{"w1"}}},
		"an idle worker is emptied first": {workers{registered("a", 2, 2), registered("b", 2, 1)}, listed{taskManager("a", 2, 1), taskManager("b", 2, 0)},
			0, demand{slots: 2}, changes{cancel: []string{"b0"}}},
		"intermediate results are kept": {workers{registered("a", 2, 2), registered("b", 2, 0)}, listed{taskManager("a", 2, 0), taskManager("b", 2, 0)},
			0, demand{keepIdle: true}, changes{cancel: []string{"a1"}}},
		"a pending worker in use is not called off": {workers{pending}, listed{taskManager("p", 2, 1)}, 4, demand{slots: 1}, changes{}},
		"a pending worker that is idle is":          {workers{pending}, listed{taskManager("p", 2, 0)}, 1, demand{}, changes{cancel: []string{"w0"}}},
		"a draining worker's slots do not count":    {workers{draining}, listed{taskManager("d", 2, 2)}, 0, demand{slots: 2}, changes{ask: 2}},
		"slots that a TaskManager lacks do not count": {workers{registered("a", 4, 4)}, listed{taskManager("a", 2, 2)},
			0, demand{slots: 4}, changes{ask: 2}},
		"slots beyond the worker's offer count": {workers{registered("a", 2, 2)}, listed{taskManager("a", 4, 4)}, 0, demand{slots: 4}, changes{}},
		"slots that Flink has blocked do not":   {nil, listed{{ID: "x", Slots: 4, Free: 3, Blocked: true}}, 0, demand{slots: 4}, changes{ask: 3}},
		"a huge demand is asked for in parts":   {nil, nil, 24, demand{slots: 32768}, changes{ask: maxWaiting - 24}},
	} {
		f := newHistory().match(c.workers, c.listed, time.Time{}, time.Minute)
		expect(t, what, c.want, decide(f, requests("w", c.waiting), c.demand))
	}
}

func TestWorkersThatFlinkDoesNotList(t *testing.T) {
	workers, start := []worker{registered("a", 2, 2)}, time.Unix(0, 0)
	at := func(h *history, seconds int, listed ...rest.TaskManager) changes {
		return decide(h.match(workers, listed, start.Add(time.Duration(seconds)*time.Second), time.Minute), nil, demand{slots: 2})
	}
	h := newHistory()
	expect(t, "at first", changes{}, at(h, 0))
	h.interrupt()
	expect(t, "after an outage", changes{}, at(h, 600))
	expect(t, "just in time", changes{}, at(h, 659))
	expect(t, "too late", changes{remove: []string{"a"}, ask: 2}, at(h, 660))

	h = newHistory()
	misnamed := taskManager("127.0.0.1:40000-abcdef", 2, 2)
	at(h, 0, misnamed)
	expect(t, "perhaps at work under another id", changes{}, at(h, 60, misnamed))
	if f := h.match(workers, []rest.TaskManager{misnamed}, start.Add(time.Hour), time.Minute); !strings.Contains(fmt.Sprint(f.warnings), "resource-id") {
		t.Errorf("the warnings are %q, want one that names the setting", f.warnings)
	}

	workers[0].started = false
	h = newHistory()
	at(h, 0)
	expect(t, "started by hand", changes{ask: 2}, at(h, 60))
}

func TestOnlyTheWorkersOfTheOutageAreKeptRunning(t *testing.T) {
	before := []worker{registered("busy", 2, 1), registered("idle", 2, 0)}
	expect(t, "pins", changes{pin: map[string]int{"idle": 1}}, keepRunning(append(before, registered("spare", 2, 0)), before))
}

// From any books, passes must come to rest with the demand covered, and never free a slot that is in use.
func TestPassesComeToRest(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 1))
		var workers []worker
		var listed []rest.TaskManager
		for _, id := range requests("tm", r.IntN(5)) {
			offered, actual := 1+r.IntN(4), 1+r.IntN(4)
			workers = append(workers, registered(id+".", offered, r.IntN(offered+1)))
			listed = append(listed, taskManager(id+".", actual, r.IntN(actual+1)))
		}
		waiting, d := requests("w", r.IntN(4)), demand{slots: r.IntN(16), keepIdle: r.IntN(4) == 0}
		for pass := 0; ; pass++ {
			// The service grants waiting requests wherever there is room.
			for i := range workers {
				w := &workers[i]
				granted := min(len(waiting), w.slots-len(w.held))
				w.held = append(w.held, waiting[:granted]...)
				waiting = waiting[granted:]
			}
			c := decide(newHistory().match(workers, listed, time.Time{}, time.Minute), waiting, d)
			cancelled := func(id string) bool { return slices.Contains(c.cancel, id) }
			waiting = append(slices.DeleteFunc(slices.Clone(waiting), cancelled), requests(fmt.Sprint("asked", pass, "."), c.ask)...)
			covered := len(waiting)
			for i := range workers {
				w := &workers[i]
				w.held = slices.DeleteFunc(append(w.held, requests(fmt.Sprint("pin", pass, w.id), c.pin[w.id])...), cancelled)
				if len(w.held) < min(listed[i].Used(), w.slots) || len(w.held) > w.slots {
					t.Fatalf("seed %d: %+v holds too few or too many for %+v", seed, *w, listed[i])
				}
				covered += min(len(w.held), listed[i].Slots) + max(listed[i].Slots-w.slots, 0)
			}
			if len(c.pin)+c.ask+len(c.cancel) == 0 {
				if covered < d.slots || len(waiting) > 0 && covered > d.slots {
					t.Fatalf("seed %d: %d slots are covered with %d waiting, for a demand of %d", seed, covered, len(waiting), d.slots)
				}
				break
			}
			if pass > 16 {
				t.Fatalf("seed %d: still changing: %+v", seed, c)
			}
		}
	}
}

func TestSlotsNeeded(t *testing.T) {
	job := &rest.Job{Type: "STREAMING", Vertices: []rest.Vertex{
		{ID: "a", SharingGroup: "x", Parallelism: 5, Tasks: map[rest.State]int{rest.Finished: 4, rest.Running: 1}},
		{ID: "b", SharingGroup: "x", Parallelism: 3, Tasks: map[rest.State]int{rest.Scheduled: 1, rest.Deploying: 1}},
		{ID: "c", SharingGroup: "y", Parallelism: 2},
	}}
	fixed, adaptive := slotsNeeded(job, nil), slotsNeeded(job, map[string]int{"a": 5, "b": 3, "c": 7})
	job.Type = "BATCH"
	if batch := slotsNeeded(job, nil); fixed != 3+2 || adaptive != 5+7 || batch != 2 {
		t.Errorf("got %d, %d when adaptive and %d as a batch job; want 5, 12 and 2", fixed, adaptive, batch)
	}
}

package scheduler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/traverser"
)

// slotsOf returns a jobspec for so many slots, each with the given requests.
func slotsOf(count, seconds int, with string, system ...string) string {
	return fmt.Sprintf(`{"resources": [{"type": "slot", "count": %d, "with": [%s]}], "attributes": {"system": {%s}}}`,
		count, with, strings.Join(append(system, fmt.Sprintf(`"duration": %d`, seconds)), ", "))
}

func some(count int, typ string) string { return fmt.Sprintf(`{"type": %q, "count": %d}`, typ, count) }

const wholeNode = `{"type": "node", "count": 1, "exclusive": true}`

// richJob returns a jobspec that fits a rich machine of six nodes.
func richJob(rng *rand.Rand, seconds int) string {
	cores := some(1+rng.IntN(6), "core")
	switch rng.IntN(6) {
	case 0, 1:
		return slotsOf(1+rng.IntN(5), seconds, wholeNode)
	case 2:
		return slotsOf(1+rng.IntN(3), seconds, cores+", "+some(1, "gpu"))
	case 3:
		return slotsOf(1+rng.IntN(4), seconds, cores+", "+some(1+rng.IntN(24), "memory"))
	case 4:
		return slotsOf(1+rng.IntN(2), seconds, `{"type": "socket", "count": 1, "with": [`+some(3, "core")+`]}`, `"constraints": {"ranks": ["1-3"]}`)
	}
	return slotsOf(1+rng.IntN(6), seconds, cores)
}

func randomCommand(r *rig, rng *rand.Rand, step int) Command {
	id, worker := fmt.Sprint(rng.IntN(step+1)), fmt.Sprint("w", rng.IntN(4))
	job := func() string { return richJob(rng, 10*rng.IntN(8)) }
	target := Targets{Ranks: ranks(r.tb, fmt.Sprint(rng.IntN(6)))}
	if all := r.View().Workers(0, -1); len(all) > 0 && rng.IntN(2) == 0 {
		worker = all[rng.IntN(len(all))].ID
	}
	switch n := rng.IntN(40); {
	case n < 14:
		body := []string{job(), job(), bulkOf(job(), job()), profile(1 + rng.IntN(5)), profile(2, `"job": "j"`),
			`{"bulk": [{"profile": null}, {"profile": {"cpu_milli": 3}}]}`}[rng.IntN(6)]
		return Submit{ID: fmt.Sprint(step), Ask: r.ask(body), Mode: []Mode{Immediate, Queued, Queued, Batch}[rng.IntN(4)],
			Timeout: time.Duration(rng.IntN(90)) * time.Second, Priority: rng.IntN(5) / 3, Group: []string{"", "", "g"}[rng.IntN(3)]}
	case n < 15:
		return ChangeRequest{ID: id, Held: new(rng.IntN(2) == 0), Priority: new(rng.IntN(3))}
	case n < 20:
		return Cancel{ID: id}
	case n < 23:
		return Match{Op: traverser.Op(rng.IntN(6)), Spec: r.ask(job()).Spec(), Key: id}
	case n < 28:
		return EndJob{ID: r.machine.LastJob - rng.Int64N(6)}
	case n < 30:
		return ChangeJob{ID: r.machine.LastJob - rng.Int64N(3), End: r.clock.Unix() + rng.Int64N(50)}
	case n < 31:
		return ChangeJob{ID: r.machine.LastJob - rng.Int64N(3), Release: target.Ranks}
	case n < 33:
		down := rng.IntN(3) == 0
		return ChangeResources{Targets: target, Down: &down}
	case n < 34:
		return []Command{Grow{newNode(100 + step)}, Shrink{target}}[rng.IntN(2)]
	case n < 37:
		return RegisterWorker{ID: worker, Total: cpu(4), DefaultSlots: 2}
	case n < 38:
		return []Command{RemoveWorker{ID: worker}, BlockWorker{ID: worker, Blocked: rng.IntN(2) == 0}}[rng.IntN(2)]
	case n < 39:
		return StartDataflow{ID: fmt.Sprint("d", step%3), Slots: []DataflowSlot{{Load: 2}, {Profile: cpu(1)}}, Timeout: time.Minute}
	}
	return EndDataflow{ID: fmt.Sprint("d", step%3)}
}

// checkBooks fails if anything is held twice, or a worker's slots and free amount miss its total.
func (r *rig) checkBooks() {
	r.tb.Helper()
	held, onWorker := map[graph.Vertex]int64{}, map[string]int64{}
	for _, j := range r.View().Jobs(0, -1) {
		if j.Slot != nil {
			onWorker[j.Slot.Worker] += j.Slot.Profile[slots.CPUMilli]
			continue
		}
		for p := range j.Allocation.Picks() {
			for v := p.Vertex; p.Exclusive && j.Status != Reserved && v < p.Vertex+graph.Vertex(p.Count); v++ {
				held[v] += p.Amount
				if held[v] > j.Allocation.Graph().Size(v) {
					r.tb.Fatalf("with job %d, more of vertex %d is held than there is", j.ID, v)
				}
			}
		}
	}
	for _, w := range r.View().Workers(0, -1) {
		if free := w.Free[slots.CPUMilli]; free < 0 || free+onWorker[w.ID] != w.Total[slots.CPUMilli] {
			r.tb.Fatalf("worker %s has %d free and %d in slots, of %v", w.ID, free, onWorker[w.ID], w.Total)
		}
	}
	if waiting := len(r.View().Waiting(Position{}, -1)); waiting != r.View().Stats().Waiting {
		r.tb.Fatalf("%d requests are listed as waiting, but %d are counted", waiting, r.View().Stats().Waiting)
	}
}

func TestRandomCommandsKeepThePromises(t *testing.T) {
	kinds := map[Kind]int{}
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 9))
			config := Config{Queue: []QueuePolicy{FCFS, EASY, Conservative}[seed%3], Depth: 1 + rng.IntN(6)}
			if seed%2 == 0 {
				config.Workers = catalogue(slots.Snapshot{Mode: []slots.Balance{slots.BalanceSlots, slots.BalanceTasks}[seed/2%2]})
			}
			r := newRigOn(t, rich(t, 6), config)
			for step := range 200 {
				r.wait(time.Duration(rng.IntN(4000)) * time.Millisecond)
				before, c := r.dump(), randomCommand(r, rng, step)
				if _, err := r.try(c); err != nil {
					r.same(before, r.dump())
				}
				r.checkBooks()
				// What is stored is all of the state, whenever the process dies.
				if live := r.Scheduler; step%5 == 0 {
					before = r.dump()
					var err error
					r.Scheduler, err = Restore(r.store.Load, r.config, r.clock)
					if err != nil {
						t.Fatal(err)
					}
					r.now = live.now
					r.flush()
					r.same(before, r.dump())
					if rng.IntN(4) > 0 {
						r.Scheduler = live
					}
				}
			}
			for i, e := range r.log {
				kinds[e.Kind]++
				if e.ID != int64(i+1) {
					t.Fatalf("event %d has the id %d", i+1, e.ID)
				}
			}
		})
	}
	for _, kind := range []Kind{JobStarted, JobChanged, WorkerLost, WorkerReleased, KindOf(Lost), KindOf(TimedOut), KindOf(Failed), KindOf(Released)} {
		if kinds[kind] < 10 {
			t.Errorf("only %d events were %s, so the test shows little", kinds[kind], kind)
		}
	}
	if kinds[StrategyRefused] > 0 {
		t.Errorf("%d decisions of the built-in strategy were refused", kinds[StrategyRefused])
	}
}

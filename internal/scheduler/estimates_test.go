package scheduler

import (
	"fmt"
	"testing"
	"time"

	"math/rand/v2"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/policy"
)

// playOut ends every job on time, one command each, until nothing waits. It returns when each request started.
func (r *rig) playOut() map[string]int64 {
	starts := map[string]int64{}
	for r.log = nil; r.View().Stats().Waiting > 0; {
		next, ok := r.Next()
		for _, j := range r.View().Jobs(0, -1) {
			if !ok || j.End < next.Unix() {
				next, ok = time.Unix(j.End, 0), true
			}
		}
		if !ok {
			r.tb.Fatal("requests wait, and nothing is to happen")
		}
		r.wait(max(next.Sub(r.clock), 0))
		for _, j := range r.View().Jobs(0, -1) {
			if j.End <= r.clock.Unix() && r.View().Job(j.ID) != nil {
				r.do(EndJob{ID: j.ID})
			}
		}
		r.wait(100 * time.Millisecond)
	}
	for _, e := range r.log {
		if e.Kind == KindOf(Granted) {
			starts[e.Request] = e.Time.Unix()
		}
	}
	return starts
}

func TestEstimatesComeTrue(t *testing.T) {
	compared := 0
	for seed := range uint64(240) {
		rng := rand.New(rand.NewPCG(seed, 11))
		match, _ := policy.Named([]string{"first", "bestfit", "lonode"}[seed/4%3])
		config := Config{Queue: []QueuePolicy{FCFS, EASY, Hybrid, Conservative}[seed%4], Reservations: 3, Volatile: true}
		config.Matching.Policy = match
		r := newRigOn(t, rich(t, 6), config)
		for i := range 30 {
			r.submit(fmt.Sprint(i), richJob(rng, 10*(1+rng.IntN(30))), atPriority(rng.IntN(8)/6), within(NoTimeout))
			if rng.IntN(5) == 0 {
				r.cancel(fmt.Sprint(rng.IntN(i + 1)))
			}
		}
		r.wait(5 * time.Second)
		told := map[string]int64{}
		for _, q := range r.View().Waiting(Position{}, -1) {
			told[q.ID] = q.EstimatedStart
			if explained := r.ExplainRequest(q.ID).EarliestStart; explained != q.EstimatedStart {
				t.Fatalf("seed %d: request %s is told %d, and its explanation says %d", seed, q.ID, q.EstimatedStart, explained)
			}
		}
		if diff := gocmp.Diff(told, r.playOut()); diff != "" {
			t.Fatalf("seed %d, %s (-told +started):\n%s", seed, config.Queue, diff)
		}
		compared += len(told)
	}
	if compared < 3000 {
		t.Errorf("only %d requests waited, so the test shows little", compared)
	}
}

// A plan that is kept and mended must be as good as its promises: no request is put off by a change that
// takes nothing away, and the first starts when it would in a plan made afresh.
func TestAnIncrementalPlanKeepsItsPromises(t *testing.T) {
	moved := 0
	for seed := range uint64(80) {
		rng := rand.New(rand.NewPCG(seed, 12))
		r := newRigOn(t, rich(t, 6), Config{Queue: []QueuePolicy{EASY, Conservative}[seed%2]})
		promised := map[string]int64{}
		for step := range 60 {
			switch jobs := r.View().Jobs(0, -1); {
			case step < 20 || rng.IntN(3) == 0:
				r.submit(fmt.Sprint(step), richJob(rng, 1000+rng.IntN(5000)), within(NoTimeout))
			case rng.IntN(4) == 0:
				r.do(ChangeResources{Targets: Targets{Ranks: ranks(t, "1")}, Properties: map[string]*string{"note": new(fmt.Sprint(step))}})
			case rng.IntN(6) == 0:
				r.do(Grow{newNode(100 + step)})
			case rng.IntN(3) == 0 || len(jobs) == 0:
				r.cancel(fmt.Sprint(rng.IntN(step)))
			default:
				r.do(EndJob{ID: jobs[rng.IntN(len(jobs))].ID})
			}
			r.wait(time.Second)
			for i, q := range r.View().Waiting(Position{}, -1) {
				if at, ok := promised[q.ID]; ok && (q.EstimatedStart > at || q.EstimatedStart == 0) {
					t.Fatalf("seed %d, step %d: request %s was promised %d, and is told %d", seed, step, q.ID, at, q.EstimatedStart)
				} else if ok && q.EstimatedStart < at {
					moved++
				}
				if i == 0 || r.config.Queue == Conservative {
					promised[q.ID] = q.EstimatedStart
				}
			}
			if first := r.View().Waiting(Position{}, 1); r.config.Queue == EASY && first != nil {
				fresh, err := Restore(r.store.Load, r.config, r.clock)
				if err != nil {
					t.Fatal(err)
				}
				fresh.ApplyAll(r.clock)
				if want := fresh.View().Request(first[0].ID).EstimatedStart; first[0].EstimatedStart != want {
					t.Fatalf("seed %d, step %d: the first is told %d, and in a new plan %d", seed, step, first[0].EstimatedStart, want)
				}
			}
			r.checkBooks()
		}
	}
	if moved < 500 {
		t.Errorf("only %d reservations moved, so the test shows little", moved)
	}
}

func TestADeadlineBeforeTheEstimateIsWarnedOf(t *testing.T) {
	r := newRig(t, 1, Config{})
	r.submit("running", cores(1, 600))
	r.same("[the request will time out 9m0s before its estimated start; give it a longer timeout, or none] []",
		fmt.Sprint(r.submit("a", cores(1, 60), within(time.Minute)).Warnings(), r.submit("b", cores(1, 60), within(time.Hour)).Warnings()))
}

func TestARequestBehindABlockedOneIsNotCalledBlocked(t *testing.T) {
	r := newRig(t, 2, Config{Queue: FCFS})
	r.do(ChangeResources{Targets: Targets{Ranks: ranks(t, "0")}, Down: new(true)})
	r.submit("wide", cores(2, 60))
	r.submit("small", cores(1, 60))
	r.same("blocked behind_others", r.View().Request("wide").Reason+" "+r.View().Request("small").Reason)
}

package scheduler

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// A request that was blocked by a job with no end must not stay blocked by the reservations that others got meanwhile.
func TestNothingWaitsForAnIdleMachine(t *testing.T) {
	for seed := range 60 {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		r := newRig(t, 4, Config{Queue: []QueuePolicy{EASY, Hybrid, Conservative}[seed%3], Unpaced: true})
		for step := range 200 {
			if step < 40 {
				r.submit(fmt.Sprint(step), cores(1+random.IntN(3), 600*random.IntN(4)), within(NoTimeout))
			}
			if jobs := r.View().Jobs(0, 4); len(jobs) > 0 && random.IntN(2) == 0 {
				r.cancel(jobs[random.IntN(len(jobs))].Request)
			}
			r.wait(time.Second)
			if stats := r.View().Stats(); stats.Jobs == 0 && stats.Waiting > 0 {
				t.Fatalf("seed %d, step %d: %d requests wait, and nothing runs", seed, step, stats.Waiting)
			}
		}
	}
}

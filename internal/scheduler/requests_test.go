package scheduler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/graph/load"
)

func TestAnImmediateRequestLeavesNothingBehind(t *testing.T) {
	r := newRig(t, 1, Config{})
	r.same("granted", string(r.submit("a", cores(1, 60), in(Immediate)).State))
	before := r.dump()
	r.fails(Submit{ID: "b", Ask: r.ask(cores(1, 60)), Mode: Immediate}, NoResources)
	r.fails(Submit{ID: "b", Ask: r.ask(cores(2, 60))}, Unsatisfiable)
	r.fails(Submit{ID: "b", Ask: r.ask(needing(1, "Core", 60)), Mode: Batch}, Invalid)
	r.fails(Submit{ID: "a/b", Ask: r.ask(cores(1, 60))}, Invalid)
	r.same(before, r.dump())
}

func TestAQueuedRequestTimesOutFromItsSubmission(t *testing.T) {
	r := newRig(t, 1, Config{})
	r.submit("a", cores(1, 0))
	r.submit("b", cores(1, 60), within(0))
	r.wait(5*time.Minute - time.Millisecond)
	r.expect("b=pending")
	r.wait(time.Millisecond)
	r.expect("b=timed_out")
	r.cancel("a")
	r.same("0", fmt.Sprint(r.View().Stats().Jobs))
	r.wait(5 * time.Minute)
	r.expect("a=none b=none")
}

func TestBatchRequestsTakeTurnsForHours(t *testing.T) {
	r := newRig(t, 1, Config{})
	for i := range 100 {
		r.submit(fmt.Sprint(i), cores(1, 0), in(Batch), within(0))
	}
	for i := range 100 {
		r.wait(time.Hour)
		r.expect(fmt.Sprintf("%d=granted", i))
		r.cancel(fmt.Sprint(i))
	}
}

func TestTheBatchClockRunsOnlyWhileUnfulfillable(t *testing.T) {
	r := newRig(t, 2, Config{})
	r.submit("bounded", cores(1, 1e6))
	r.submit("forever", cores(1, 0))
	r.submit("batch", cores(2, 60), in(Batch), within(time.Minute))
	r.wait(59 * time.Second)
	r.cancel("forever") // a fulfillable moment resets the clock
	r.wait(time.Hour)
	down := true
	r.do(ChangeResources{Targets: Targets{Paths: []string{"/cluster0/node0"}}, Down: &down})
	r.wait(time.Minute - time.Millisecond)
	r.expect("batch=pending")
	r.restart()
	r.wait(time.Millisecond)
	r.expect("batch=timed_out")
}

func TestABulkIsGrantedWholeOrNotAtAll(t *testing.T) {
	r := newRig(t, 3, Config{})
	r.submit("one", cores(1, 100))
	r.submit("two", cores(1, 200))
	x := r.submit("x", bulkOf(cores(1, 50), cores(2, 50)), within(time.Second))
	r.submit("y", bulkOf(cores(2, 50), cores(1, 50)))
	r.same(fmt.Sprint("2 ", epoch+200), fmt.Sprint(r.View().Stats().Jobs, x.EstimatedStart))
	r.wait(100 * time.Second) // it is fulfillable, so its clock does not run
	r.cancel("one")
	r.expect("x=pending y=pending")
	r.cancel("two")
	r.expect("x=granted y=pending")
	r.do(EndJob{ID: r.View().Request("x").Jobs[1].ID})
	r.expect("x=released y=granted")
}

func TestABulkFitsWhereverItsHardestMembersStand(t *testing.T) {
	const nodes = 7
	for at := range nodes - 2 {
		for rank := range nodes - 2 {
			r := newRig(t, nodes, Config{})
			members := slices.Repeat([]string{cores(1, 60)}, nodes-3)
			pair := onRanks(1, 60, fmt.Sprint(rank+1, "-", rank+2))
			members = slices.Insert(members, at, pair, onRanks(1, 60, fmt.Sprint(rank)), pair)
			r.same("granted", string(r.submit("a", bulkOf(members...), in(Immediate)).State))
		}
	}
}

func TestATightBulkOnAnIdleMachineIsGranted(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	ends := map[State]int{}
	for round := range 300 {
		g, err := load.Read(data.Tiny(), load.Options{})
		if err != nil {
			t.Fatal(err)
		}
		r := newRigOn(t, g, Config{Queue: []QueuePolicy{FCFS, EASY, Conservative}[round%3]})
		var members []string
		for range 2 { // the nodes, of 36 cores
			a, b := 1+rng.IntN(17), 1+rng.IntN(17)
			for _, n := range []int{a, b, 36 - a - b} {
				members = append(members, fmt.Sprintf(`{"resources": [{"type": "slot", "count": 1, "with": [{"type": "core", "count": %d}]}]}`, n))
			}
		}
		rng.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		r.submit("a", bulkOf(members...), within(time.Second))
		r.wait(2 * time.Second)
		ends[r.View().Request("a").State]++
	}
	if ends[Granted] != 300 {
		t.Errorf("the bulks ended as %v", ends)
	}
}

func TestTheSameJSONInAnotherLayoutIsTheSameRequest(t *testing.T) {
	r := newRig(t, 1, Config{})
	r.submit("a", `{"job": "j", "profile": {"gpu": 1, "cpu_milli": 5}}`)
	r.submit("a", "{\"profile\":{\"cpu_milli\":5,\"gpu\":1},\n\t\"job\":\"j\"}\n")
	r.fails(Submit{ID: "a", Ask: r.ask(`{"job": "j", "profile": {"gpu": 2, "cpu_milli": 5}}`)}, DuplicateID)
}

func TestABulkIsTriedInAnotherOrder(t *testing.T) {
	r := newRig(t, 2, Config{})
	onLast := needing(1, "core", 60, `"constraints": {"ranks": ["1"]}`) // which the default policy takes first
	r.same("granted", string(r.submit("a", bulkOf(cores(1, 60), onLast), in(Immediate)).State))
}

func TestASharedSlotGoesWithItsLastTask(t *testing.T) {
	r := newRig(t, 1, Config{})
	task := func(name string) string {
		return fmt.Sprintf(`{"job": "j", "task": %q, "jobspec": %s}`, name, cores(1, 60))
	}
	r.submit("a0", task("A#0"), sharing("g"))
	r.submit("a1", task("A#1"), sharing("g"))
	r.submit("b0", task("B#0"), sharing("g"))
	r.submit("b1", task("B#1"), sharing("g"))
	r.expect("a0=granted b0=granted a1=pending b1=pending")
	r.fails(Submit{ID: "c", Ask: r.ask(`{"job": "j", "jobspec": ` + cores(1, 99) + `}`), Group: "g"}, GroupConflict)
	r.fails(Cancel{ID: "a0", Group: "other"}, GroupMismatch)
	r.restart()
	r.do(Cancel{ID: "a0", Group: "g", Cause: "task failed"})
	r.cancel("a1")
	r.expect("a0=released b0=granted a1=cancelled b1=pending")
	r.same("task failed", r.View().Request("a0").Cause)
	r.cancel("b0")
	r.expect("b1=granted")
}

func TestRaces(t *testing.T) {
	for name, race := range map[string]func(r *rig){
		"cancel, then grant": func(r *rig) {
			r.submit("c", cores(1, 60))
			r.together(Cancel{ID: "b"}, Cancel{ID: "a"})
			r.expect("b=cancelled c=granted")
		},
		"grant, then cancel": func(r *rig) {
			r.cancel("a")
			r.cancel("b")
			r.expect("b=released")
		},
		"grant, then a late timer": func(r *rig) {
			r.cancel("a")
			r.wait(time.Minute)
			r.expect("b=granted")
		},
		"grant and deadline at one instant": func(r *rig) {
			r.clock = r.clock.Add(10 * time.Second)
			r.cancel("a")
			r.expect("b=granted")
		},
		"deadline, then room, with no tick between": func(r *rig) {
			r.clock = r.clock.Add(10*time.Second + time.Millisecond)
			r.cancel("a")
			r.expect("b=timed_out")
		},
		"a cancel overtakes its request": func(r *rig) {
			r.do(Cancel{ID: "late", Cause: "changed my mind"})
			r.cancel("a")
			r.cancel("b")
			r.restart()
			r.same("cancelled changed my mind", fmt.Sprint(r.submit("late", cores(1, 60)).State, " ", r.View().Request("late").Cause))
			r.wait(5 * time.Minute)
			r.same("granted", string(r.submit("late", cores(1, 60)).State))
		},
		"someone else's early cancel": func(r *rig) {
			r.do(Cancel{Actor: Actor{Name: "other"}, ID: "mine"})
			r.fails(Submit{ID: "mine", Ask: r.ask(cores(2, 60))}, Unsatisfiable)
			r.expect("mine=cancelled")
			r.same("pending", string(r.submit("mine", cores(1, 60)).State))
			r.fails(Cancel{Actor: Actor{Name: "other"}, ID: "mine"}, Forbidden)
			r.fails(EndJob{Actor: Actor{Name: "other"}, ID: 1}, Forbidden)
		},
		"one id twice": func(r *rig) {
			r.same("true", fmt.Sprint(r.do(Submit{ID: "b", Ask: r.ask(cores(1, 60)), Timeout: 10 * time.Second}).Repeated))
			r.fails(Submit{ID: "b", Ask: r.ask(cores(1, 61)), Timeout: 10 * time.Second}, DuplicateID)
			r.same("1", fmt.Sprint(r.View().Stats().Waiting))
		},
		"a second cancel": func(r *rig) {
			r.cancel("b")
			r.do(Cancel{ID: "b", Cause: "again"})
			r.same("1", fmt.Sprint(len(slices.DeleteFunc(r.log, func(e Event) bool { return e.Kind != KindOf(Cancelled) }))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1, Config{})
			r.submit("a", cores(1, 60))
			r.submit("b", cores(1, 60), within(10*time.Second))
			race(r)
		})
	}
}

func TestTheQueueHasALimit(t *testing.T) {
	r := newRig(t, 1, Config{MaxWaiting: 1})
	r.submit("a", cores(1, 60))
	r.submit("b", cores(1, 60))
	r.fails(Submit{ID: "c", Ask: r.ask(cores(1, 60))}, QueueFull)
}

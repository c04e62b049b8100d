package scheduler

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/traverser"
)

const preemptible = `"preemptible-after": 0`

func TestPreemptionWarnsFirst(t *testing.T) {
	r := newRig(t, 4, Config{Sharing: Sharing{PreemptGrace: 10 * time.Second}})
	r.submit("firm", cores(1, 0))
	r.submit("young", needing(1, "core", 0, `"preemptible-after": 100`))
	r.submit("large", needing(2, "core", 0, preemptible), atPriority(3))
	r.submit("equal", cores(1, 60), atPriority(0))
	r.submit("urgent", cores(1, 60), atPriority(2))
	r.wait(100 * time.Second)
	r.same(fmt.Sprint(JobPreempting, epoch+110, epoch+110), fmt.Sprint(r.log[len(r.log)-1].Kind, r.View().Job(2).PreemptAt, r.View().Request("urgent").EstimatedStart))
	r.fails(ChangeJob{ID: 2, End: epoch + 500}, Busy)
	r.restart()
	r.wait(10*time.Second - time.Millisecond)
	r.expect("young=granted urgent=pending")
	r.wait(time.Millisecond)
	r.expect("firm=granted young=lost large=granted urgent=granted equal=pending")
	r.same(`preempted for request "urgent"`, r.View().Request("young").Cause)
}

// The exhaustive search ends each set of jobs on a fork of the machine, and tries a plain match.
func TestPreemptionLosesAsLittleAsAnExhaustiveSearch(t *testing.T) {
	const grace = 5
	several := 0
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 15))
		r := newRigOn(t, rich(t, 6), Config{Volatile: true, Sharing: Sharing{PreemptGrace: grace * time.Second}})
		var allowing []*Job
		for i := 0; i < 40 && len(allowing) < 8; i++ {
			body := richJob(rng, 0)
			if rng.IntN(5) > 0 {
				body = strings.Replace(body, `"duration"`, preemptible+`, "duration"`, 1)
			}
			if out, _ := r.try(Match{Spec: r.ask(body).Spec()}); out.Job != nil && strings.Contains(body, preemptible) {
				allowing = append(allowing, out.Job)
			}
			r.wait(time.Duration(rng.IntN(50)) * time.Second)
		}
		lossOf := func(j *Job) float64 {
			return float64(r.clock.Unix()+grace-j.Start) * r.partOfMachine(machine.Held(j.Allocation))
		}
		urgent, least := richJob(rng, 60), math.Inf(1)
		for set := range 1 << len(allowing) {
			fork, loss := r.machine.Fork(), 0.0
			for i, j := range allowing {
				if set>>i&1 != 0 && fork.Cancel(j.ID) == nil {
					loss += lossOf(j)
				}
			}
			if _, err := fork.Match(traverser.Allocate, r.ask(urgent).Spec()); err == nil {
				least = min(least, loss)
			}
		}
		r.submit("urgent", urgent, atPriority(1))
		lost, count := 0.0, 0
		for _, j := range allowing {
			if r.View().Job(j.ID).PreemptAt != 0 {
				lost, count = lost+lossOf(j), count+1
			}
		}
		r.wait(grace * time.Second)
		if granted := r.View().Request("urgent").State == Granted; granted == math.IsInf(least, 1) || granted && math.Abs(lost-least) > 1e-6 || !granted && count > 0 {
			t.Fatalf("seed %d: granted is %t with a loss of %v, and the least loss is %v", seed, granted, lost, least)
		}
		if count > 1 {
			several++
		}
	}
	if several < 20 {
		t.Errorf("only %d cases needed several jobs, so the test shows little", several)
	}
}

func TestPreemptionMayStartAnotherQueuesHead(t *testing.T) {
	r := newRig(t, 3, Config{Sharing: Sharing{PreemptGrace: 10 * time.Second, Queues: []QueueConfig{{Name: "a", Default: true}, {Name: "b"}}}})
	on := func(set string) string { return fmt.Sprintf(`"constraints": {"ranks": [%q]}`, set) }
	r.submit("other", needing(1, "core", 1000, on("2")))
	r.submit("victim", needing(1, "core", 0, `"preemptible-after": 5`, on("0")))
	r.submit("wide", needing(2, "core", 60, on("0-1")), atPriority(5))
	r.submit("small", needing(1, "core", 3, inQueue("b")))
	r.expect("wide=pending small=pending")
	r.wait(8 * time.Second)
	r.expect("wide=pending small=granted")
	r.cancel("small")
	r.wait(12 * time.Second)
	r.expect("wide=granted")
}

func TestAnotherQueuesEarmarkDoesNotStopPreemption(t *testing.T) {
	r := newRig(t, 2, Config{Sharing: Sharing{PreemptGrace: 10 * time.Second, Queues: []QueueConfig{{Name: "a", Default: true}, {Name: "b"}}}})
	r.submit("victim", needing(1, "core", 0, `"preemptible-after": 5`))
	r.submit("wide", cores(2, 60), atPriority(5))
	r.submit("small", needing(1, "core", 3, inQueue("b")))
	r.expect("wide=pending small=pending")
	r.wait(8 * time.Second)
	r.expect("wide=pending small=granted")
	r.cancel("small")
	r.wait(12 * time.Second)
	r.expect("wide=granted")
}

func TestAnotherQueuesReservationDoesNotStopPreemption(t *testing.T) {
	r := newRig(t, 1, Config{Sharing: Sharing{PreemptGrace: 10 * time.Second, Queues: []QueueConfig{{Name: "a", Default: true}, {Name: "b"}}}})
	r.submit("victim", needing(1, "core", 1000, preemptible))
	r.submit("low", needing(1, "core", 1000, inQueue("b")))
	r.submit("urgent", cores(1, 2000), atPriority(9))
	r.wait(100 * time.Second)
	r.expect("urgent=granted")
}

func TestAnOverdueJobIsPreempted(t *testing.T) {
	r := newRig(t, 1, Config{Sharing: Sharing{PreemptGrace: 10 * time.Second}})
	r.submit("victim", needing(1, "core", 60, preemptible))
	r.wait(100 * time.Second)
	r.submit("urgent", cores(1, 60), atPriority(9))
	r.wait(time.Hour)
	r.expect("urgent=granted")
}

func TestAHeadThatCannotRunDoesNotStopPreemption(t *testing.T) {
	r := newRig(t, 2, Config{Sharing: Sharing{PreemptGrace: 10 * time.Second}})
	r.do(ChangeResources{Targets: Targets{Ranks: ranks(t, "1")}, Down: new(true)})
	r.submit("victim", needing(1, "core", 0, preemptible))
	r.submit("wide", cores(2, 60), atPriority(9))
	r.submit("urgent", cores(1, 60), atPriority(9))
	r.wait(time.Hour)
	r.expect("urgent=granted")
}

func TestABulkKeepsItsGrace(t *testing.T) {
	r := newRig(t, 2, Config{Sharing: Sharing{PreemptGrace: 60 * time.Second}})
	r.submit("bulk", bulkOf(needing(1, "core", 10, preemptible), needing(1, "core", 1000, preemptible)))
	r.wait(20 * time.Second)
	r.submit("urgent", cores(2, 60), atPriority(9))
	r.wait(time.Second)
	r.expect("bulk=granted")
}

func TestABulkIsOverdueWithItsLastMember(t *testing.T) {
	r := newRig(t, 2, Config{Sharing: Sharing{OverdueGrace: 5 * time.Second}})
	r.submit("bulk", bulkOf(cores(1, 10), cores(1, 1000)))
	r.wait(20 * time.Second)
	r.expect("bulk=granted")
}

func TestASharerMustAllowPreemptionToo(t *testing.T) {
	r := newRig(t, 1, Config{Sharing: Sharing{PreemptGrace: time.Second}})
	r.submit("a", needing(1, "core", 0, preemptible), sharing("g"))
	if _, err := r.try(Submit{ID: "b", Ask: r.ask(cores(1, 0)), Group: "g"}); err != nil {
		return
	}
	r.submit("urgent", cores(1, 60), atPriority(9))
	r.wait(5 * time.Second)
	r.expect("b=granted")
}

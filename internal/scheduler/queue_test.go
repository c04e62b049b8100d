package scheduler

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// crowded has 4 nodes: 2 are busy for 100 s, and a job for 3 waits.
func crowded(t *testing.T, policy QueuePolicy) *rig {
	r := newRig(t, 4, Config{Queue: policy})
	r.submit("running", cores(2, 100))
	r.submit("first", cores(3, 100))
	return r
}

func TestWhoMayPass(t *testing.T) {
	for policy, want := range map[QueuePolicy]string{
		FCFS:         "second=pending long=pending longer=pending short=pending",
		EASY:         "second=pending long=granted longer=pending short=granted",
		Conservative: "second=pending long=pending longer=pending short=granted",
	} {
		t.Run(string(policy), func(t *testing.T) {
			r := crowded(t, policy)
			r.submit("second", cores(4, 100))
			r.submit("long", cores(1, 1000))   // delays only the second
			r.submit("longer", cores(1, 2000)) // would then delay the first
			r.submit("short", cores(1, 100))
			r.expect(want)
		})
	}
}

func TestAMatchDoesNotDelayTheFirstRequest(t *testing.T) {
	r := crowded(t, EASY)
	r.fails(Match{Spec: r.ask(cores(2, 1000)).Spec()}, Busy)
	r.do(Match{Spec: r.ask(cores(2, 100)).Spec()})
}

func TestARequestsOwnReservationIsNotInItsWay(t *testing.T) {
	r := crowded(t, EASY)
	first := r.View().Request("first")
	if e := r.ExplainRequest("first"); e.EarliestStart != first.EstimatedStart || e.Shortfalls[0].Offered != 2 {
		t.Fatalf("got %v, want 2 on offer and a start at %d", e, first.EstimatedStart)
	}
	r.fails(Match{Spec: r.ask(cores(2, 1000)).Spec()}, Busy) // it is still protected
}

func TestPriorityComesBeforeArrival(t *testing.T) {
	for _, policy := range []QueuePolicy{FCFS, EASY, Conservative} {
		r := crowded(t, policy)
		r.submit("urgent", cores(4, 100), atPriority(5))
		r.submit("small", cores(1, 5000), atPriority(9))
		r.expect("small=granted")
		r.cancel("small")
		r.cancel("running")
		r.expect("urgent=granted first=pending")
	}
}

func TestTheFirstRequestsHaveReasonsAndEstimates(t *testing.T) {
	for _, policy := range []QueuePolicy{FCFS, EASY, Conservative} {
		r := newRig(t, 1, Config{Queue: policy, Depth: 20})
		for i := range 30 {
			r.submit(fmt.Sprint(i), cores(1, 100))
		}
		r.wait(time.Second)
		describe := func(id string) string {
			return fmt.Sprint(r.View().Request(id).Reason, " ", max(r.View().Request(id).EstimatedStart-epoch, 0))
		}
		r.same("no_resources 100, behind_others 2000,  0", describe("1")+", "+describe("20")+", "+describe("21"))
		r.cancel("5")
		r.same("true", fmt.Sprint(r.View().Request("21").Reason == ReasonBehind && r.View().Request("21").EstimatedStart > 0))
	}
}

func TestAFreedResourceWakesOnlyThoseThatItCouldHelp(t *testing.T) {
	r := newRig(t, 4, Config{NoEstimates: true})
	r.submit("gpu", needing(1, "gpu", 0))
	r.submit("node0", needing(1, "core", 0, `"constraints": {"ranks": ["0"]}`))
	r.submit("others", cores(3, 100))
	r.submit("first", needing(1, "core", 100, `"constraints": {"ranks": ["1"]}`))
	for i := range 200 { // each of a class of its own
		r.submit(fmt.Sprint("g", i), needing(1, "gpu", 60, distinct(i)))
		r.submit(fmt.Sprint("c", i), needing(1, "core", 60, distinct(i), `"constraints": {"ranks": ["0"]}`))
	}
	r.submit("helped", cores(1, 60))
	r.do(ChangeJob{ID: 3, Release: ranks(t, "3")})
	r.expect("helped=granted")
	r.submit("next", cores(1, 60))
	before := r.View().Stats().Matches
	r.cancel("helped")
	r.expect("next=granted")
	if tried := r.View().Stats().Matches - before; tried > 10 {
		t.Errorf("freeing a core on node3 led to %d matches", tried)
	}
}

func TestALongBackfillPassGoesOnLater(t *testing.T) {
	r := newRig(t, 10, Config{Lookahead: 2})
	r.submit("most", cores(9, 100))
	r.submit("rest", cores(1, 1000))
	r.submit("first", cores(10, 100))
	for i := range 9 {
		r.submit(fmt.Sprint(i), cores(1, 10))
	}
	r.cancel("most")
	r.expect("0=granted 8=pending")
	r.wait(time.Second)
	r.expect("8=granted")
}

// Jobs end on time or early, so a protected request must start no later than it was promised.
func TestBackfillNeverDelaysWhatItProtects(t *testing.T) {
	passed := 0
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 5))
		policy := []QueuePolicy{EASY, Conservative}[seed%2]
		r := newRig(t, 8, Config{Queue: policy, Volatile: true})
		promised, ends := map[string]int64{}, map[string]int64{}
		for step := range 150 {
			var now []Command
			for _, id := range slices.Sorted(maps.Keys(ends)) {
				if ends[id] <= r.clock.Unix() {
					now = append(now, Cancel{ID: id})
					delete(ends, id)
				}
			}
			if step < 80 && rng.IntN(3) == 0 {
				var where []string
				count := 1 + rng.IntN(8)
				if count <= 3 && rng.IntN(2) == 0 {
					where = []string{fmt.Sprintf(`"constraints": {"ranks": ["%d-%d"]}`, step%4, step%4+3)}
				}
				now = append(now, Submit{ID: fmt.Sprint(step), Ask: r.ask(needing(count, "core", 1+rng.IntN(20), where...)), Timeout: time.Hour})
			}
			for _, e := range r.together(now...).Events {
				if e.Kind != KindOf(Granted) {
					continue
				}
				j := r.View().Job(e.Job)
				ends[e.Request] = j.End - rng.Int64N(j.End-j.Start)
				if r.View().Stats().Waiting > 0 && r.View().Waiting(Position{}, 1)[0].Submitted.Before(r.View().Request(e.Request).Submitted) {
					passed++
				}
			}
			for i, q := range r.View().Waiting(Position{}, -1) {
				if at, ok := promised[q.ID]; ok && (r.clock.Unix() >= at || q.EstimatedStart > at) {
					t.Fatalf("seed %d, %s: request %s was promised %d, but at %d still waits for %d", seed, policy, q.ID, at, r.clock.Unix(), q.EstimatedStart)
				} else if i == 0 || policy == Conservative {
					promised[q.ID] = q.EstimatedStart
				}
			}
			r.clock = r.clock.Add(time.Second)
		}
	}
	if passed < 500 {
		t.Errorf("only %d jobs passed others, so the test shows little", passed)
	}
}

func onRanks(count, seconds int, set string) string {
	return needing(count, "core", seconds, `"constraints": {"ranks": ["`+set+`"]}`)
}

func TestABulkIsProtectedWhateverItsOrder(t *testing.T) {
	for _, rank := range []string{"0", "1"} {
		r := newRig(t, 2, Config{})
		r.submit("a", onRanks(1, 10, rank))
		r.submit("bulk", bulkOf(cores(1, 10), onRanks(1, 10, rank)))
		r.submit("long", cores(1, 100000))
		r.wait(10 * time.Second)
		r.cancel("a")
		r.expect("bulk=granted long=pending")
	}
}

func TestABulkOfRangesFitsAtItsMinimums(t *testing.T) {
	r := newRig(t, 4, Config{})
	ranged := strings.Replace(cores(1, 10), `"count": 1`, `"count": "1-4"`, 1)
	r.same("granted", string(r.submit("a", bulkOf(ranged, ranged)).State))
}

func TestTheEndOfAVariedQueueIsNotOvertaken(t *testing.T) {
	r := newRig(t, 2, Config{NoEstimates: true, Volatile: true})
	r.submit("forever", onRanks(1, 0, "0"))
	r.submit("running", onRanks(1, 100, "1"))
	for i := range 3000 {
		r.submit(fmt.Sprint(i), needing(1, "core", 60, distinct(i), `"constraints": {"ranks": ["0"]}`))
	}
	r.submit("old", cores(1, 60))
	before := r.View().Stats().Matches
	r.cancel("running")
	r.submit("young", cores(1, 50))
	if tried := r.View().Stats().Matches - before; tried > 64 {
		t.Errorf("one release led to %d matches at once", tried)
	}
	r.wait(time.Second)
	r.expect("old=granted young=pending")
}

func TestNothingIsGrantedInTheTimeThatTheServiceWasDown(t *testing.T) {
	r := newRig(t, 2, Config{Queue: FCFS})
	r.submit("running", cores(1, 0))
	r.submit("first", cores(2, 60), within(time.Minute))
	r.submit("second", cores(1, 600))
	r.clock = r.clock.Add(time.Hour)
	r.restart()
	r.same(fmt.Sprint(epoch+3600), fmt.Sprint(r.View().Request("second").Jobs[0].Start))
}

// distinct returns an attribute that puts a jobspec in a class of its own.
func distinct(i int) string { return fmt.Sprintf(`"prices": {"core": %d}`, i) }

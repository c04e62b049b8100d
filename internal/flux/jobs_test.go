package flux

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/flux/broker"
	"github.com/slotwise/slotwise/internal/flux/fluxtest"
	"github.com/slotwise/slotwise/internal/scheduler"
)

func TestIDs(t *testing.T) {
	// The example of RFC 19.
	id := jobID(6731191091817518)
	if id.String() != "fuZZybuNNy" || id.keyOfR() != "job.0017.e9fb.8df1.6c2e.R" || jobID(0).String() != "f1" {
		t.Errorf("got %s, %s and %s", id, id.keyOfR(), jobID(0))
	}
}

func TestGrantAndFree(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	r := in.run(1, spec(slots(2, amount("core", 2), amount("gpu", 1)), lasting(90), on("n3"))).Execution
	if diff := cmp.Diff([]string{"3/core0", "3/core1", "3/core2", "3/core3", "3/gpu0", "3/gpu1"}, r.Held()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if r.Slots != 2 || math.Abs(r.Expiration-r.Start-90) > 0.01 || time.Since(time.Unix(int64(r.Start), 0)).Abs() > time.Minute {
		t.Errorf("R is %+v", r)
	}
	if request := in.settled().Request("f2"); request.Owner != "54321" {
		t.Errorf("the scheduler has it as %+v", request)
	}
	in.submit(2, spec(nodes(4)))
	in.waits(2)
	in.free(1)
	if r := in.runsOn(2, "n[0-3]").Execution; r.Expiration != 0 || len(r.Held()) != 20 {
		t.Errorf("four whole nodes with no end are %+v", r)
	}
}

func TestNodesComeBackOneByOne(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	in.run(1, spec(nodes(4)))
	in.submit(2, spec(nodes(2)))
	in.free(1, 3)
	in.waits(2)
	in.free(1, 1)
	in.runsOn(2, "n[1,3]")
	in.submit(3, spec(nodes(2)))
	in.free(1, 0, 2) // all that is left, before the last word
	in.runsOn(3, "n[0,2]")
	in.free(1)
	in.submit(4, spec(cores(1)))
	in.waits(4)
}

func TestPriorityThenTimeOfSubmission(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	in.run(1, spec(nodes(4)))
	for _, id := range []int{5, 3, 4, 2} {
		in.submit(id, spec(nodes(4)))
	}
	in.Change(func() {
		in.Send("sched.prioritize", broker.NoResponse, `{"jobs": [[4, 4294967295], [2, 1], [1, 7], [99, 7]]}`)
	})
	order := []int{1, 4, 3, 5, 2}
	for i, id := range order[1:] {
		in.waits(order[i+1:]...)
		in.free(order[i])
		in.runsOn(id, "")
	}
}

func TestCancelledJobMayAskAgain(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	in.run(1, spec(nodes(3)))
	in.submit(2, spec(nodes(4)))
	in.Change(func() {
		in.Cancel(2)
		in.Cancel(77)
	})
	in.reaches(2, fluxtest.Cancelled)
	in.run(2, spec(nodes(1))) // as after `flux update`
}

func TestDenials(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	in.update(`{"down": "0-3"}`)
	if m := in.Call(broker.User, "feasibility.check", `{"jobspec": `+spec(nodes(4))+`, "userid": 5}`); m.Errno != 0 {
		t.Errorf("a job that must only wait is refused: %s", m.Payload)
	}
	for id, c := range []struct{ jobspec, want string }{
		{spec(nodes(5)), "unsatisfiable: the job needs 5 nodes"},
		{spec(cores(1), `"constraints": {"properties": ["nosuch"]}`), `"nosuch"`},
		{spec(`{"type": "slot", "count": -1}`), "resources[0].count: "},
		{spec(cores(1), `"slotwise": {"or": "core=x"}`), "slotwise.or: "},
		{`{"tasks": 3}`, "malformed"},
	} {
		in.submit(id, c.jobspec)
		if note := in.reaches(id, fluxtest.Denied).Note; !strings.Contains(note, c.want) || strings.ContainsAny(note, "\n") || strings.Contains(note, "line ") {
			t.Errorf("denied with %q, want %q", note, c.want)
		}
		if err := in.Call(broker.User, "feasibility.check", `{"jobspec": `+c.jobspec+`}`).Decode(nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("feasibility says %v, want %q", err, c.want)
		}
	}
}

func TestJobWithNoCoreIsDeniedAndFreed(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	in.submit(1, spec(slots(4, amount("gpu", 1))))
	if note := in.reaches(1, fluxtest.Denied).Note; !strings.Contains(note, "needs a core") {
		t.Errorf("denied with %q", note)
	}
	in.run(2, spec(nodes(4)))
}

func TestWhatOnlyFluxReadsHasNoLimitHere(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	in.run(1, spec(cores(1), fmt.Sprintf(`"files": {"script": {"data": %q}}`, strings.Repeat("x", 2<<20)), `"queues": 1`))
}

func TestExpirationMovesTheEstimate(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	end := in.run(1, spec(nodes(4), lasting(3600))).Execution.Expiration
	in.submit(2, spec(nodes(4), lasting(60)))
	in.estimateIs(2, end)
	move := func(id int, to float64) error {
		return in.Call(broker.Owner, "sched.expiration", fmt.Sprintf(`{"id": %d, "expiration": %f}`, id, to)).Decode(nil)
	}
	for _, to := range []float64{end + 3600, end - 1800, 0, end} {
		if err := move(1, to); err != nil {
			t.Fatal(err)
		}
		if to != 0 {
			in.estimateIs(2, to)
		} else {
			in.annotation(2, "t_estimate", func(value any) bool { return value == nil })
		}
	}
	if err := move(2, end); !errors.Is(err, broker.ENOENT) {
		t.Errorf("for a job that waits: %v", err)
	}
}

func TestAnnotations(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	gpus := spec(slots(4, amount("core", 1), amount("gpu", 1)), lasting(3600))
	end := in.run(1, gpus).Execution.Expiration
	in.submit(2, gpus)
	in.annotation(2, "reason_pending", containing("gpu"))
	in.estimateIs(2, end)

	// Rounds pass, as the notes of other jobs show, and this one's is not repeated.
	var before, after int
	in.Change(func() { before = in.Job(2).Annotated })
	for id := 3; id < 8; id++ {
		in.submit(id, gpus)
		in.estimateIs(id, end+3600*float64(id-2))
	}
	in.Change(func() { after = in.Job(2).Annotated })
	if after > before+1 { // its sentence may count minutes
		t.Errorf("annotated %d times more, with nothing new to say", after-before)
	}
	in.free(1)
	if left := in.runsOn(2, "").Annotations; len(left) > 0 {
		t.Errorf("a running job still has %v", left)
	}
}

func TestJobWithNoEstimateIsToldWhoIsInItsWay(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	in.run(1, spec(nodes(1)))
	in.submit(2, spec(nodes(4), lasting(3600)))
	in.submit(3, spec(nodes(1), lasting(3600))) // three nodes are idle
	in.annotation(2, "reason_pending", containing(`no end: job 1 (request "`+jobID(1).String()))
	in.annotation(3, "reason_pending", containing(`kept for request "`+jobID(2).String()))
}

func TestTheFirstThousandAreAnnotatedAtABoundedRate(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	const jobs = 1200
	in.Change(func() {
		for id := range jobs {
			in.Alloc(id, 16, spec(nodes(4), lasting(3600)))
		}
	})
	// The configuration is asked for in every fourth round.
	noted, most := 0, 0
	count := func() (n int) {
		for id := range jobs {
			if in.Job(id).Annotations["reason_pending"] != nil && in.Job(id).Annotations["t_estimate"] != nil {
				n++
			}
		}
		return n
	}
	in.Intercept = func(m *broker.Message) bool {
		if m.Topic == "config.get" {
			most = max(most, count()-noted)
			noted = count()
		}
		return false
	}
	in.start()
	in.Until("1,000 jobs have notes", func() bool { return noted == 1000 })
	// A job that is pushed out of the first 1,000 keeps no stale note.
	in.Change(func() {
		if most > 4*notesPerRound {
			t.Errorf("%d jobs were annotated in four rounds", most)
		}
		in.Send("sched.prioritize", broker.NoResponse, `{"jobs": [[%d, 31]]}`, jobs-1)
	})
	in.annotation(jobs-1, "reason_pending", containing(""))
	in.annotation(1000, "reason_pending", func(value any) bool { return value == nil })
}

func TestAlternatives(t *testing.T) {
	orSlot := func(label string, with ...string) string {
		return strings.NewReplacer(`"slot"`, `"or_slot"`, `"task"`, `"`+label+`"`).Replace(slots(6, with...))
	}
	for name, jobspec := range map[string]string{
		"or_slot":   spec(orSlot("task", amount("core", 4)) + ", " + orSlot("other", amount("core", 2), amount("gpu", 1))),
		"attribute": spec(slots(6, amount("core", 4)), `"slotwise": {"or": "core=5 | core=2, gpu=1"}`),
	} {
		t.Run(name, func(t *testing.T) {
			job := newInstance(t, fluxtest.FourNodes).start().run(1, jobspec)
			if got := job.Annotations["alternatives"]; got != "2 x core=4 + 4 x core=2,gpu=1" || job.Execution.Slots != 6 || len(job.Execution.Held()) != 20 {
				t.Errorf("it got %v, as %+v", got, job.Execution)
			}
		})
	}
}

func TestAlternativesAttribute(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	in.Config = `{"policy": {"limits": {"job-size": {"max": {"ngpus": 2}}}}}`
	in.start()
	for id, c := range []struct{ attribute, want string }{
		{`{"or": "core=1,slot=3"}`, "3 x core=1"},
		{`{"or": "core=1,gpu=1"}`, "2 x core=1,gpu=1"},
		{`{"or": "core=1,gpu=2"}`, "comes to 4 of type gpu, and the site's limit for a job is 2"},
		{`{"or": "gpu=1"}`, "has no core"},
		{`{"or": "core=1,core=2"}`, "has core twice"},
		{`{"or": "core=0"}`, "an amount from 1"},
		{`{"or": "core=1|"}`, "an amount from 1"},
		{`{"or": "core=1,node=1"}`, "cannot be part of a slot"},
		{`{"or": "` + strings.Repeat("core=1|", 64) + `core=1"}`, "limit of 64"},
		{`{"ro": "core=1"}`, "has one key"},
		{`{"or": 2}`, "takes text"},
	} {
		in.submit(id, spec(slots(2, amount("core", 9)), `"slotwise": `+c.attribute))
		var got string
		in.Until("it is answered", func() bool {
			got = fmt.Sprint(in.Job(id).Note, in.Job(id).Annotations["alternatives"])
			return in.Job(id).State != fluxtest.Waiting
		})
		if !strings.Contains(got, c.want) {
			t.Errorf("%s gives %q, want %q", c.attribute, got, c.want)
		}
	}
}

func TestOnlySlotsForTasksAreCounted(t *testing.T) {
	in := newInstance(t, fluxtest.WithStorage).start()
	storage := strings.Replace(slots(2, amount("ssd", 10)), "task", "scratch", 1)
	if r := in.run(1, spec(`{"type": "node", "count": 1, "with": [`+cores(3)+", "+storage+`]}`)).Execution; r.Slots != 3 {
		t.Errorf("nslots is %d, want 3", r.Slots)
	}
	if r := in.run(2, spec(strings.Replace(cores(1), "1", `"2-16"`, 1))).Execution; r.Slots != 5 {
		t.Errorf("a range has nslots %d, want 5", r.Slots)
	}
}

func TestGuests(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	in.options.MessageBytes = 64 << 10
	in.start()
	in.run(1, spec(nodes(4), lasting(60)))
	in.submit(2, spec(nodes(4)))
	const localUser = broker.User | 4
	for topic, payload := range map[string]string{
		"sched.alloc":      `{"id": 3, "priority": 1, "userid": 1000, "jobspec": ` + spec(cores(1)) + `}`,
		"sched.free":       `{"id": 1, "final": true}`,
		"sched.cancel":     `{"id": 2}`,
		"sched.prioritize": `{"jobs": [[2, 0]]}`,
		"sched.expiration": `{"id": 1, "expiration": 0}`,
	} {
		if m := in.Call(localUser, topic, payload); m.Errno != broker.EPERM {
			t.Errorf("%s: %v", topic, m.Errno)
		}
	}
	for _, c := range []struct {
		roles          broker.Roles
		topic, payload string
		want           broker.Errno
	}{
		{localUser, "sched.resource-status", "", 0},
		{0, "sched.resource-status", "", broker.EPERM},
		{localUser, "sched.nosuch", "{}", broker.ENOSYS},
		{localUser, "feasibility.check", "[", broker.EPROTO},
		{localUser, "feasibility.check", "{}", broker.EINVAL},
		{localUser, "feasibility.check", strings.Repeat(" ", 1<<20), broker.EMSGSIZE},
		{broker.Owner, "sched.expiration", `{"id": "x"}`, broker.EPROTO},
	} {
		if m := in.Call(c.roles, c.topic, c.payload); m.Errno != c.want {
			t.Errorf("%s with roles %d: %v, want %v", c.topic, c.roles, m.Errno, c.want)
		}
	}
	in.waits(2)
	if view := in.settled(); view.Request("f3").Priority != 16 || view.Request("f4") != nil || view.Request("f2").Jobs[0].End == 0 {
		t.Error("a guest has changed something")
	}
}

func TestCommitsAreBatchedAndPipelined(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	commits := in.hold("kvs.commit")
	for id := range 16 {
		in.submit(id, spec(cores(1)))
		commits.await(min(id+1, commitsInFlight))
	}
	in.settled()
	commits.release()
	for id := range 16 {
		in.runsOn(id, "")
	}
	in.Change(func() {
		if want := append(slices.Repeat([]int{1}, commitsInFlight), 16-commitsInFlight); !slices.Equal(in.Commits, want) {
			t.Errorf("the commits have %v writes, want %v", in.Commits, want)
		}
	})
}

func TestGrantIsWithdrawnWhileItIsBeingStored(t *testing.T) {
	for name, withdraw := range map[string]func(*instance){
		"cancel": func(in *instance) { in.Cancel(1) },
		"free":   func(in *instance) { in.Free(1) },
	} {
		t.Run(name, func(t *testing.T) {
			in := newInstance(t, fluxtest.FourNodes).start()
			commits := in.hold("kvs.commit")
			in.submit(1, spec(nodes(4)))
			commits.await(1)
			in.Change(func() { withdraw(in) })
			in.reaches(1, fluxtest.Cancelled)
			in.submit(2, spec(nodes(4)))
			commits.await(2)
			commits.release()
			in.runsOn(2, "n[0-3]")
			in.Until("the R of job 1 is gone", func() bool { return in.StoredR(1) == "" })
		})
	}
}

func TestAnswerToAnOldCommitDoesNotStartTheNewRequest(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	commits := in.hold("kvs.commit")
	in.submit(1, spec(nodes(1), on("n0")))
	commits.await(1)
	in.Change(func() { in.Cancel(1) })
	in.reaches(1, fluxtest.Cancelled)
	in.submit(1, spec(nodes(1), on("n1")))
	in.settled()
	commits.release()
	in.runsOn(1, "n1")
}

func TestCancelThatCrossesTheGrantChangesNothing(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	in.run(1, spec(nodes(4)))
	in.Change(func() { in.Cancel(1) })
	in.submit(2, spec(cores(1)))
	in.waits(2)
	in.free(1)
	in.runsOn(2, "")
}

func TestFailedCommit(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes).start()
	const noSpace = 28
	in.Change(func() {
		in.Intercept = func(m *broker.Message) bool {
			fails := m.Topic == "kvs.commit" && strings.Contains(string(m.Payload), "0002.R")
			if fails {
				in.Reply(m, noSpace, "No space left on device")
			}
			return fails
		}
		for id := 1; id <= 4; id++ {
			in.Alloc(id, 16, spec(nodes(1), lasting(60)))
		}
	})
	for _, id := range []int{1, 3, 4} {
		in.runsOn(id, "")
	}
	in.annotation(2, "reason_pending", containing("No space left"))
	in.wantLogged("R cannot be stored")
	in.submit(5, spec(cores(1)))
	in.waits(5) // job 2 keeps its node

	repaired := float64(time.Now().UnixMilli()) / 1000
	in.Change(func() { in.Intercept = nil })
	if job := in.runsOn(2, ""); job.Execution.Start < repaired-1 || len(job.Annotations) > 0 {
		t.Errorf("repaired at %f, it runs as %+v", repaired, job)
	}
}

func TestPreemptionIsLeftToFlux(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	in.options.Service.Config.PreemptGrace = time.Second
	in.start().run(1, spec(nodes(2)))
	in.run(2, spec(nodes(2), `"preemptible-after": 0.0`))
	in.HangUp() // it is still preemptible after a restart
	in.Session(2)
	in.Change(func() { in.Alloc(3, 20, spec(nodes(2))) })
	in.Until("job 2 is warned, and then ended", func() bool { return slices.Equal(in.Raised, []string{"2 preempt 4", "2 preempt 0"}) })
	in.waits(3)
	in.free(2)
	in.runsOn(3, "")
}

func TestOwnersLimitsApplyToFluxsUsers(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	in.options.Service.Config.Owners = []scheduler.OwnerConfig{{Name: "54321", Max: map[string]int64{"core": 4}}}
	in.start().run(1, spec(cores(3)))
	in.submit(2, spec(cores(2)))
	in.annotation(2, "reason_pending", containing("quota"))
	in.submit(3, spec(cores(5)))
	if note := in.reaches(3, fluxtest.Denied).Note; !strings.Contains(note, "quota of 4") {
		t.Errorf("denied with %q", note)
	}
}

func TestReloadedLimitsApplyNowAndToLaterSessions(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	reloaded := make(chan scheduler.Sharing)
	in.options.Reloaded = reloaded
	in.options.Service.Config.Owners = []scheduler.OwnerConfig{{Name: "54321", MaxRunning: 1}}
	in.start().run(1, spec(cores(1)))
	in.submit(2, spec(cores(1)))
	in.submit(3, spec(cores(1)))
	in.waits(2, 3)
	reloaded <- scheduler.Sharing{Owners: []scheduler.OwnerConfig{{Name: "54321", MaxRunning: 2}}}
	in.runsOn(2, "")
	in.HangUp()
	in.Session(2)
	in.waits(3)
	in.free(1)
	in.runsOn(3, "")
}

func TestPastUseOutlastsASession(t *testing.T) {
	in := newInstance(t, fluxtest.FourNodes)
	in.options.Service.Config.FairShare = &scheduler.FairShare{}
	in.start().run(1, spec(nodes(4)))
	time.Sleep(5 * time.Millisecond) // of use
	in.free(1)
	in.settled()
	in.HangUp()
	in.Session(2)
	if owners := in.settled().Owners(); len(owners) != 1 || owners[0].Name != "54321" || owners[0].Use != 1 {
		t.Errorf("the owners are %+v", owners)
	}
}

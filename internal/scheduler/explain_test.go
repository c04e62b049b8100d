package scheduler

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/slots"
)

func TestAnExplanationNamesTheQueueAndNoImaginaryTime(t *testing.T) {
	for _, c := range []struct {
		waitsFor, needs int
		start           int64
		kept            bool
	}{{waitsFor: 0, needs: 1, start: -1, kept: true}, {50, 1, epoch + 150, true}, {0, 2, -1, false}} {
		r := newRig(t, 2, Config{})
		r.submit("running", cores(1, 100))
		r.submit("waiting", cores(2, c.waitsFor))
		marks := fmt.Sprint(r.machine.Freed(), r.queueReservations())
		e, err := r.Explain(r.ask(cores(c.needs, 1000)).Spec(), 0)
		if err != nil {
			t.Fatal(err)
		}
		words := e.String()
		r.same(fmt.Sprint(c.start, c.start > 0, c.kept), fmt.Sprint(e.EarliestStart, strings.Contains(words, "could start"), strings.Contains(words, "kept for")))
		r.same(marks, fmt.Sprint(r.machine.Freed(), r.queueReservations()))
	}
}

func TestAnExplanationNamesAJobByItsRequestToo(t *testing.T) {
	r := newRig(t, 2, Config{})
	r.submit("f2Ab", cores(2, 0))
	r.submit("waiting", cores(1, 10))
	if words := r.ExplainRequest("waiting").String(); !strings.Contains(words, `has no end: job 1 (request "f2Ab").`) {
		t.Errorf("the explanation is: %s", words)
	}
}

func TestWhatWorkersLackIsExplained(t *testing.T) {
	r := withWorkers(t, WorkerConfig{})
	r.same("no worker is registered and unblocked", r.lack(profile(1)))
	r.register("big", 10)
	r.do(RegisterWorker{ID: "gpus", Total: slots.Profile{slots.CPUMilli: 2, "gpu": 1}, DefaultSlots: 1})
	r.submit("a", profile(6))
	r.submit("b", `{"profile": {"cpu_milli": 1, "gpu": 1}}`)
	r.do(RegisterWorker{ID: "disks", Total: slots.Profile{"disk": 4}, DefaultSlots: 1})
	r.submit("c", `{"profile": {"disk": 1}}`)
	for ask, want := range map[string]string{
		profile(4):                     "",
		cores(9, 1):                    "",
		profile(5):                     `it needs cpu_milli=5, and the most free is 4, on worker "big"`,
		`{"profile": null}`:            "no worker has its default share free",
		`{"profile": {"cpu_mili": 1}}`: `it needs "cpu_mili", which no worker has (did you mean "cpu_milli"?)`,
		`{"profile": {"cpu_milli": 1, "disk": 1}}`: "it needs cpu_milli=1,disk=1, and no one worker has all of that free",
		`{"bulk": [` + profile(1) + `, {"profiles": [{"fpga": 1}, {"disk": 4}]}]}`: `bulk[1]: it needs "fpga", which no worker has; ` +
			`or it needs disk=4, and the most free is 3, on worker "disks"`,
	} {
		r.same(want, r.lack(ask))
	}
}

func TestABatchRequestIsNotToldThatWaitingIsInVain(t *testing.T) {
	r := newRig(t, 2, Config{})
	r.submit("wide", slotsOf(3, 60, wholeNode), in(Batch))
	if words := r.ExplainRequest("wide").String(); !strings.HasSuffix(words, "only if the machine changes.") || strings.Contains(words, "will not help") {
		t.Errorf("the explanation is: %s", words)
	}
}

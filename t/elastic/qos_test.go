//go:build unix

package elastic

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

func TestMeasurementsMoveACapThatTheAgentApplies(t *testing.T) {
	s := serve(t, "qos: {period: 100ms}", "--memory")
	w := run(t, "worker", "--server", s.URL, "--id", "w", "--total", "cpu_milli=4000", "--run", "bronze=sleep 600")
	pid, err := strconv.Atoi(w.AwaitLog(t, `group "bronze": attach process (\d+)\n`))
	check(t, err)
	w.AwaitLog(t, `group "bronze": weight 1, no cap`)
	slot, err := s.Submit(t.Context(), client.Submission{ID: "api", Body: []byte(`{"profile": {"cpu_milli": 1000}, "class": "gold"}`)}, client.View{})
	check(t, err)

	// reportUntil plays both workloads, a second's worth at a time, until the agent's last word suits.
	reportUntil := func(gold, bronze api.QoSEvents, word string) {
		eventually(t, "the agent applied "+word, func() bool {
			_, err := s.ReportQoS(t.Context(), api.QoSReport{Worker: "w", Workloads: []api.QoSMeasurement{
				{Job: slot.Job.ID, Seconds: 1, Events: &gold}, {Name: "bronze", Class: "bronze", Seconds: 1, Events: &bronze}}})
			check(t, err)
			log := w.Log()
			return strings.HasPrefix(log[strings.LastIndex(log, "weight 1, "):], "weight 1, "+word)
		})
	}
	burst := func() {
		reportUntil(api.QoSEvents{Arrivals: 60, Completions: 60, Violations: 12}, api.QoSEvents{Arrivals: 400, Completions: 100, Violations: 100, Queue: 2000}, "cap ")
	}
	burst()
	var status api.QoSStatus
	check(t, s.Do(t.Context(), client.Call{Method: "GET", Path: "/v1/qos"}, &status))
	if gold := status.Classes[0]; gold.ViolationRate == nil || *gold.ViolationRate != 0.2 || gold.Workloads != 1 || gold.Capped != 0 {
		t.Errorf("gold is %+v, want one workload with no cap that misses a fifth", gold)
	}
	reportUntil(api.QoSEvents{}, api.QoSEvents{Arrivals: 150, Completions: 150, Queue: 500}, "no cap")

	burst()
	s.Stop(time.Minute)
	eventually(t, "the cap was lifted for want of a service", func() bool { return strings.HasSuffix(w.Log(), "no cap, no memory limit\n") })
	w.Stop(time.Minute)
	if check(t, w.Wait()); alive(pid) {
		t.Error("the workload outlived its agent")
	}
}

func TestUnknownClassStartsNothing(t *testing.T) {
	s := serve(t, "", "--memory")
	w := run(t, "worker", "--server", s.URL, "--run", "gold=sleep 600", "--run", "tin=sleep 600")
	w.AwaitLog(t, `unknown class "tin"; use one of gold, silver, bronze`)
	if w.Wait() == nil || strings.Contains(w.Log(), "started a workload") || len(s.workers(t)) > 0 {
		t.Error("want a failure, with no workload started and no worker left")
	}
}

package live

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/qos"
)

var node = qos.Node{Cores: 4, Memory: 1 << 30}

type rig struct {
	*testing.T
	*Hub
	clock time.Time
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, clock: time.Unix(1000, 0)}
	var err error
	if r.Hub, err = New(qos.DefaultConfig(), func() time.Time { return r.clock }); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) pass(periods int) { r.clock = r.clock.Add(time.Duration(periods) * time.Second) }

func (r *rig) report(worker string, workloads ...api.QoSMeasurement) api.QoSWorker {
	r.Helper()
	limits, err := r.Report(api.QoSReport{Worker: worker, Workloads: workloads}, node)
	if err != nil {
		r.Fatal(err)
	}
	return limits
}

func same[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func events(class string, arrivals, completions, violations, queue int64) api.QoSMeasurement {
	return api.QoSMeasurement{Name: class, Class: class,
		Events: &api.QoSEvents{Arrivals: arrivals, Completions: completions, Violations: violations, Queue: queue}}
}

func usage(class string, cpu float64) api.QoSMeasurement {
	return api.QoSMeasurement{Name: class, Class: class, CPUSeconds: &cpu}
}

func TestLimitsAreTheControllers(t *testing.T) {
	r := newRig(t)
	twin, _ := qos.New(qos.DefaultConfig(), node)
	if err := twin.SetWorkloads([]qos.Workload{{Name: "bronze", Class: "bronze"}, {Name: "gold", Class: "gold"}}); err != nil {
		t.Fatal(err)
	}
	twin.SetSharing(qos.ByThread) // no actuator reports
	for i := range int64(10) {
		r.report("w", events("gold", 60, 60, 12, 0))
		r.report("w", events("bronze", 400, 100, 100, 300*i))
		r.report("w", usage("gold", 1.5), usage("bronze", 2.5))
		r.report("calm", events("bronze", 1, 1, 0, 0))
		r.pass(1)
		twin.Step(map[string]qos.Measurement{
			"gold":   {Arrivals: 60, Completions: 60, Violations: 12, CPUSeconds: 1.5},
			"bronze": {Arrivals: 400, Completions: 100, Violations: 100, Queue: 300 * i, CPUSeconds: 2.5}})
		var got []qos.Limits
		for _, w := range r.Limits("w").Workloads {
			got = append(got, qos.Limits{Weight: w.Weight, Cap: w.Cap, Memory: w.Memory, MaxQueue: w.MaxQueue})
		}
		same(t, "the limits", twin.Limits(), got)
	}
	status := r.Status()
	same(t, "workers, bronze workloads, and those capped", []int{2, 2, 1}, []int{status.Workers, status.Classes[2].Workloads, status.Classes[2].Capped})
	same(t, "gold's rate", new(0.2), status.Classes[0].ViolationRate)
	same(t, "silver", api.QoSClass{Name: "silver", DeadlineSeconds: 0.2, Target: 0.05, History: []api.QoSPoint{}}, status.Classes[1])

	r.pass(1)
	held := r.Limits("w")
	r.pass(10)
	if fallback := r.Limits("w"); held.Mode != "held" || held.Workloads[0].Cap == 0 || fallback.Mode != "fallback" || fallback.Workloads[0].Cap != 0 {
		t.Errorf("in silence the limits were %+v and then %+v; want the cap held and then lifted", held, fallback)
	}
}

func TestReportersOutOfStep(t *testing.T) {
	r := newRig(t)
	r.report("w", events("gold", 10, 10, 1, 7), events("bronze", 0, 0, 0, 0))
	r.report("w", usage("gold", 0.5))
	r.pass(1)
	r.report("w", usage("gold", 0.25))
	r.pass(1)
	same(t, "the mode while events are late", "held", r.report("w", events("gold", 10, 10, 0, 9)).Mode)
	r.report("w", events("gold", 10, 10, 5, 2))
	r.pass(1)
	same(t, "gold's history", []api.QoSPoint{
		{Time: 1001, QoSEvents: api.QoSEvents{Arrivals: 10, Completions: 10, Violations: 1, Queue: 7}, Reports: 1, ViolationRate: new(0.1), Cores: 0.5},
		{Time: 1002},
		{Time: 1003, QoSEvents: api.QoSEvents{Arrivals: 20, Completions: 20, Violations: 5, Queue: 2}, Reports: 1, ViolationRate: new(0.25), Cores: 0.25},
	}, r.Status().Classes[0].History)
}

func TestMemoryStaysBounded(t *testing.T) {
	r := newRig(t)
	for i := range 1000 {
		r.report(fmt.Sprint("w", i), events("gold", 1, 1, 0, 0))
		r.pass(1)
	}
	if len(r.workers) > forgetAfter+1 || r.workloads != len(r.workers) {
		t.Errorf("%d workers and %d workloads are kept, of which no one has heard for long", len(r.workers), r.workloads)
	}
	same(t, "the history's length", historyPeriods, len(r.Status().Classes[0].History))
	r.report("w999", api.QoSMeasurement{Name: "gold", Class: "gold", Ended: true})
	same(t, "a worker whose workload has ended", nil, r.workers["w999"])
	r.pass(1e9)
	same(t, "workers and workloads, years later", []int{0, 0}, []int{r.Status().Workers, r.workloads})
}

func TestBadReportChangesNothing(t *testing.T) {
	r := newRig(t)
	before := r.report("w", events("gold", 1, 1, 0, 0))
	var many []api.QoSMeasurement
	for i := range MaxPerWorker - 1 {
		many = append(many, api.QoSMeasurement{Name: fmt.Sprint(i), Class: "gold"})
	}
	for want, workloads := range map[string][]api.QoSMeasurement{
		`unknown class "tin"`:   {events("tin", 0, 0, 0, 0)},
		"violations":            {events("gold", 1, 1, 2, 0)},
		"cpu_seconds":           {usage("gold", math.NaN())},
		"give each once":        {events("silver", 0, 0, 0, 0)},
		`the name is "job:1"`:   {{Name: SlotName(1), Class: "gold"}},
		"threads":               {{Name: "a", Class: "gold", Threads: -1}},
		"bytes of memory":       {{Name: "a", Class: "gold", Reserved: 2 << 30}},
		"over the limit of 128": many,
	} {
		_, err := r.Report(api.QoSReport{Worker: "w", Workloads: append(workloads, events("silver", 5, 5, 0, 0))}, node)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q in it", err, want)
		}
		same(t, "the limits", before, r.Limits("w"))
	}
}

func TestWeightsCountOnlyWhereAnActuatorEnforcesThem(t *testing.T) {
	both := []api.QoSMeasurement{usage("gold", 1.8), usage("bronze", 2.2)}
	for _, test := range []struct {
		actuator *api.QoSActuator
		holds    []api.QoSMeasurement
		capped   bool
	}{
		{&api.QoSActuator{Name: "cgroup v2"}, both, false},
		{&api.QoSActuator{Name: "cgroup v2"}, both[1:], true},
		{&api.QoSActuator{Name: "portable", Caveats: []string{"weights are not enforced"}}, both, true},
		{nil, both, true},
	} {
		r := newRig(t)
		r.config.Interference = 0
		for range 10 {
			r.report("w", both...)
			r.report("w", events("gold", 100, 100, 1, 0), events("bronze", 400, 100, 100, 300))
			if _, err := r.Report(api.QoSReport{Worker: "w", Actuator: test.actuator, Workloads: test.holds}, node); err != nil {
				t.Fatal(err)
			}
			r.pass(1)
		}
		same(t, fmt.Sprint("a cap under ", test.actuator, " for ", len(test.holds)), test.capped, r.Limits("w").Workloads[0].Cap > 0)
	}
}

package server

import (
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/qos"
	"github.com/slotwise/slotwise/internal/qos/live"
)

func TestQoS(t *testing.T) {
	newSite(t).refused(api.CodeNotFound, "GET /v1/qos", "")
	s := newSite(t, func(o *Options, b *service.Options) {
		o.QoS, _ = live.New(qos.DefaultConfig(), b.Clock.Now)
		o.Tokens = []Token{{"host", "h", Submit}, {"ann", "a", Submit}, {"bob", "b", Submit}}
	})
	host, ann, bob := s.with("Authorization", "Bearer h"), s.with("Authorization", "Bearer a"), s.with("Authorization", "Bearer b")
	host.must(201, "PUT /v1/workers/w", `{"total": {"cpu_milli": 4000, "heap_mib": 4}}`)
	host.must(201, "PUT /v1/workers/other", `{"total": {"gpu": 1}}`)
	slot := fetch[api.Request](ann, 201, "PUT /v1/requests/a", `{"profile": {"cpu_milli": 1, "heap_mib": 3}, "class": "gold"}`)
	same(t, "the slot's class", "gold", slot.Job.WorkerSlot.Class)
	ann.must(400, "PUT /v1/requests/b", `{"profile": {"cpu_milli": 1}, "class": "golden"}`)
	ann.must(201, "PUT /v1/requests/plain", `{"profile": {"cpu_milli": 1}}`)
	same(t, "workloads before any report", []api.QoSWorkload{}, fetch[api.QoSWorker](bob, 200, "GET /v1/qos/workers/w", "").Workloads)

	report := func(workload string) string { return `{"worker": "w", "workloads": [` + workload + `]}` }
	ann.must(200, "POST /v1/qos", report(`{"job": 1, "events": {"arrivals": 10, "completions": 10, "violations": 1}}`))
	host.must(200, "POST /v1/qos", `{"worker": "w", "actuator": {"name": "dry-run"}, "workloads": [{"name": "batch", "class": "bronze", "cpu_seconds": 1}]}`)
	for _, test := range []struct {
		from       *site
		code, body string
	}{
		{bob, api.CodeForbidden, report(`{"job": 1}`)},
		{ann, api.CodeForbidden, report(`{"name": "batch", "class": "bronze"}`)},
		{ann, api.CodeForbidden, `{"worker": "w", "actuator": {"name": "other"}, "workloads": [{"job": 1}]}`},
		{ann, api.CodeInvalid, report(`{"job": 1, "class": "silver"}`)},
		{ann, api.CodeInvalid, report(`{"job": 2}`)},
		{ann, api.CodeNotFound, report(`{"job": 9}`)},
		{ann, api.CodeInvalid, report(`{"job": 1, "arrivals": 1}`)},
		{ann, api.CodeInvalid, report(``)},
		{host, api.CodeInvalid, `{}`},
		{host, api.CodeInvalid, `{"worker": "other", "workloads": [{"name": "a", "class": "gold"}]}`},
		{host, api.CodeNotFound, `{"worker": "none", "workloads": [{"name": "a", "class": "gold"}]}`},
	} {
		test.from.refused(test.code, "POST /v1/qos", test.body)
	}
	s.clock.Advance(1250 * time.Millisecond)
	limits := fetch[api.QoSWorker](bob, 200, "GET /v1/qos/workers/w", "")
	if gold := limits.Workloads[1]; gold.Name != "job:1" || gold.Memory < 3<<20 || limits.Mode != "planned" || limits.NextStepSeconds != 0.75 || limits.Actuator.Name != "dry-run" {
		t.Errorf("the limits are %+v, want a plan in which the slot keeps its memory", limits)
	}
	same(t, "gold's rate", new(0.1), fetch[api.QoSStatus](bob, 200, "GET /v1/qos", "").Classes[0].ViolationRate)

	const flow = `{"vertices": [{"id": "a", "parallelism": 1, "profile": {"cpu_milli": 1}}]}`
	ann.refused(api.CodeInvalid, "POST /v1/dataflows?class=tin", flow)
	same(t, "a dataflow's class", "silver", fetch[api.Dataflow](ann, 201, "POST /v1/dataflows?class=silver", flow).Slots[0].Class)
}

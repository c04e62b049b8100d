package server

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/slots"
)

func (s *site) addWorker(id string, defaultSlots int) {
	s.t.Helper()
	s.must(201, "PUT /v1/workers/"+id, fmt.Sprintf(`{"total": {"cpu_milli": %d}, "default_slots": %d}`, 1000*defaultSlots, defaultSlots))
}

func TestWorkerAndItsSlots(t *testing.T) {
	s := newSite(t)
	const registration = `{"total": {"cpu_milli": 2000}, "default_slots": 2, "place": {"node": "node1"}}`
	s.must(201, "PUT /v1/workers/w", registration)
	s.must(200, "PUT /v1/workers/w", registration)
	s.refused(api.CodeDuplicateID, "PUT /v1/workers/w", `{"total": {"cpu_milli": 1}}`)
	grant := fetch[api.Request](s, 201, "PUT /v1/requests/a", `{"profile": {"cpu_milli": 500}, "locality": {"preferred": ["w"]}}`)
	same(t, "the slot", &api.WorkerSlot{Worker: "w", Profile: map[string]int64{"cpu_milli": 500}, Locality: "LOCAL"}, grant.Job.WorkerSlot)
	want := api.Worker{ID: "w", State: "registered", Blocked: true, Total: map[string]int64{"cpu_milli": 2000}, Free: map[string]int64{"cpu_milli": 1500},
		DefaultSlots: 2, Place: map[string]string{"cluster": "cluster0", "rack": "rack0", "node": "node1"}, Jobs: []int64{1}, Tasks: 1, TimeoutSeconds: 50,
		LastHeard: s.clock.Now().Unix()}
	same(t, "when blocked", want, fetch[api.Worker](s, 200, "PATCH /v1/workers/w", `{"blocked": true}`))
	s.refused(api.CodeNoResources, "PUT /v1/requests/b?mode=immediate", `{"profile": null}`)
	s.clock.Advance(40 * time.Second)
	s.must(200, "POST /v1/workers/w/heartbeat", "")
	s.clock.Advance(40 * time.Second)
	want.LastHeard, want.SilentSeconds = want.LastHeard+40, 40
	want.Silent = true
	same(t, "after a heartbeat", want, fetch[api.Worker](s, 200, "GET /v1/workers/w", ""))

	s.addWorker("x", 1)
	want.TaskCount = 1
	first := fetch[api.WorkerList](s, 200, "GET /v1/workers?limit=1", "")
	same(t, "the first page", api.WorkerList{Workers: []api.Worker{want}, Total: 2, Next: "1"}, first)
	for _, status := range []string{"silent", "blocked"} {
		same(t, status, api.WorkerList{Workers: []api.Worker{want}, Total: 1}, fetch[api.WorkerList](s, 200, "GET /v1/workers?status="+status, ""))
	}
	same(t, "the second", "x", fetch[api.WorkerList](s, 200, "GET /v1/workers?after=1", "").Workers[0].ID)
	s.must(204, "DELETE /v1/workers/w?cause=reboot", "")
	holds(t, "the cause of the loss", fetch[api.Request](s, 200, "GET /v1/requests/a", "").Cause, "reboot")
	s.refused(api.CodeNotFound, "POST /v1/workers/w/heartbeat", "")
	s.refused(api.CodeNotFound, "GET /v1/workers/w", "")
	same(t, "the lost", []api.LostWorker{{ID: "w", Total: want.Total, Place: want.Place, Jobs: want.Jobs, LostAt: s.clock.Now().Unix(), Cause: "reboot"}},
		fetch[api.WorkerList](s, 200, "GET /v1/workers", "").Lost)
}

func TestPagesSkipNothingWhenEarlierItemsGo(t *testing.T) {
	s := newSite(t)
	s.must(201, "POST /v1/match", cores(8, 100))
	s.must(202, "PUT /v1/requests/c", `{"profile": {"cpu_milli": 9000}}`)
	s.must(202, "PUT /v1/requests/b?priority=-1", cores(1, 10))
	s.must(202, "PUT /v1/requests/a?priority=1", cores(1, 10))
	var request, worker string
	ids := []string{"a", "b", "c"}
	for _, id := range ids {
		s.addWorker(id, 1)
	}
	for _, id := range ids {
		requests := fetch[api.RequestList](s, 200, "GET /v1/requests?limit=1"+request, "")
		workers := fetch[api.WorkerList](s, 200, "GET /v1/workers?limit=1"+worker, "")
		same(t, "the pages", []string{id, id}, []string{requests.Requests[0].ID, workers.Workers[0].ID})
		s.must(204, "DELETE /v1/requests/"+id, "")
		s.must(204, "DELETE /v1/workers/"+id, "")
		request, worker = "&after="+requests.Next, "&after="+workers.Next
	}
	s.refused(api.CodeInvalid, "GET /v1/requests?after=3", "")
}

func TestRequestsForProfilesAreExplained(t *testing.T) {
	s := newSite(t)
	s.addWorker("w", 1)
	const ask, want = `{"profile": {"cpu_milli": 1500}}`, `the most free is 1000, on worker "w"`
	holds(t, "the refusal", s.refused(api.CodeNoResources, "PUT /v1/requests/a?mode=immediate", ask).Explanation, want)
	s.must(202, "PUT /v1/requests/a", ask)
	holds(t, "the wait", fetch[api.Request](s, 200, "GET /v1/requests/a?explain=true", "").Explanation, want)
}

// lopsided has slots of 3, 3, 2, 2 and 2 tasks, which only the search splits evenly over two workers.
const lopsided = `{"vertices": [{"id": "a", "parallelism": 5}, {"id": "b", "parallelism": 5}, {"id": "c", "parallelism": 2}]}`

func TestDataflowModes(t *testing.T) {
	for mode, want := range map[string][]int{"": {4, 8}, "tasks": {5, 7}, "optimal": {6, 6}} {
		s := newSite(t)
		s.addWorker("x", 3)
		s.addWorker("y", 3)
		tasks := map[string]int{}
		for _, slot := range fetch[api.Dataflow](s, 201, "POST /v1/dataflows?mode="+mode, lopsided).Slots {
			tasks[slot.Worker] += len(slot.Tasks)
		}
		same(t, "tasks on each worker in mode "+mode, want, slices.Sorted(slices.Values([]int{tasks["x"], tasks["y"]})))
	}
}

func TestDataflowWaitsForWorkersAndOutlivesOne(t *testing.T) {
	s := newSite(t)
	s.must(202, "POST /v1/dataflows?id=d&mode=optimal", lopsided)
	s.must(202, "POST /v1/dataflows?id=d&mode=optimal&wait=1ms", lopsided)
	s.refused(api.CodeDuplicateID, "POST /v1/dataflows?id=d", lopsided)
	poll := s.later("GET /v1/dataflows/d?wait=1h", "")
	s.addWorker("x", 3)
	s.addWorker("y", 5)
	same(t, "the long poll", api.StateGranted, parsed[api.Dataflow](t, (<-poll).body).State)
	s.must(204, "DELETE /v1/workers/x", "")
	for _, slot := range fetch[api.Dataflow](s, 200, "GET /v1/dataflows/d", "").Slots {
		same(t, "the worker of "+slot.Request, "y", slot.Worker)
	}

	s.must(202, "POST /v1/dataflows?id=e&timeout=5s", lopsided)
	s.clock.Advance(5 * time.Second)
	first := fetch[api.DataflowList](s, 200, "GET /v1/dataflows?limit=1", "")
	last := fetch[api.DataflowList](s, 200, "GET /v1/dataflows?after="+first.Next, "")
	same(t, "the pages", []string{"d", "e", "failed", ""}, []string{first.Dataflows[0].ID, last.Dataflows[0].ID, last.Dataflows[0].State, last.Next})
	s.must(204, "DELETE /v1/dataflows/d", "")
	s.refused(api.CodeNotFound, "GET /v1/dataflows/d", "")
	same(t, "the tasks left", 0, fetch[api.Worker](s, 200, "GET /v1/workers/y", "").Tasks)
}

func TestFlinkPlan(t *testing.T) {
	s := newSite(t)
	s.addWorker("x", 2)
	const plan = `{"nodes": [{"id": 1, "type": "Source", "pact": "Data Source", "parallelism": -1},
		{"id": 2, "type": "Map", "pact": "Operator", "parallelism": -1, "predecessors": [{"id": 1, "ship_strategy": "FORWARD"}]}]}`
	s.refused(api.CodeInvalid, "POST /v1/dataflows", plan)
	same(t, "the load when chained", 1, fetch[api.Dataflow](s, 201, "POST /v1/dataflows?parallelism=1", plan).Slots[0].Load)
	same(t, "the load when not", 2, fetch[api.Dataflow](s, 201, "POST /v1/dataflows?parallelism=1&chain=false", plan).Slots[0].Load)
}

func TestWhatNoWorkerCouldHoldIsUnsatisfiable(t *testing.T) {
	s := newSite(t, func(_ *Options, b *service.Options) {
		b.Config.Workers.Policy.Catalogue = []slots.WorkerType{{Name: "small", Total: slots.Profile{"cpu_milli": 1000}}}
	})
	s.refused(api.CodeUnsatisfiable, "PUT /v1/requests/a", `{"profile": {"cpu_milli": 2000}}`)
	s.refused(api.CodeUnsatisfiable, "POST /v1/dataflows?id=d", `{"vertices": [{"id": "a", "parallelism": 1, "profile": {"cpu_milli": 2000}}]}`)
	s.refused(api.CodeNotFound, "GET /v1/dataflows/d", "")
}

func TestDataflowIsResized(t *testing.T) {
	s := newSite(t)
	s.addWorker("x", 3)
	const plan = `{"nodes": [{"id": 1, "type": "Source", "pact": "Data Source", "parallelism": -1},
		{"id": 2, "type": "Map", "pact": "Operator", "parallelism": -1, "predecessors": [{"id": 1, "ship_strategy": "HASH"}]}]}`
	s.refused(api.CodeNotFound, "PUT /v1/dataflows/d?parallelism=2", plan)
	before := fetch[api.Dataflow](s, 201, "POST /v1/dataflows?id=d&parallelism=2", plan)
	same(t, "the warnings", 1, len(before.Warnings))
	same(t, "the slots", 4, len(fetch[api.Dataflow](s, 202, "PUT /v1/dataflows/d?parallelism=4", plan).Slots))
	same(t, "the first slot", before.Slots[:1], fetch[api.Dataflow](s, 200, "PUT /v1/dataflows/d?parallelism=1", plan).Slots)
	same(t, "the slots held", 1, len(fetch[api.Worker](s, 200, "GET /v1/workers/x", "").Jobs))
}

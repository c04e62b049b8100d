package server

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/jobspec"
)

func TestEveryBodyMayHaveWhatAJobspecMay(t *testing.T) {
	node := `{"resources": [{"type": "node", "count": 1, "exclusive": true}]}`
	for _, test := range []struct {
		line   string
		bodies []string // the first is strict JSON
	}{
		{"PUT /v1/requests/a", []string{
			`{"profile": {"cpu_milli": 500}, "task": "7"}`,
			"// caf\xe9\n{\"profile\": /* half */ {\"cpu_milli\": 500}, \"task\": \"7\"} # done",
			`{"profile": {"cpu_milli": "500",}, "task": 7, "locality": null,}`,
			"profile:\r\n  cpu_milli: 5e2\r\ntask: 7\r\n",
		}},
		{"PUT /v1/requests/a", []string{
			`{"bulk": [{"jobspec": ` + node + `}, {"jobspec": ` + node + `}]}`,
			"bulk:\n- jobspec: &one\n    resources: [{type: node, count: 1, exclusive: yes}]\n- jobspec: *one\n",
		}},
		{"PUT /v1/workers/v", []string{
			`{"total": {"cpu_milli": 1000}, "default_slots": 2}`,
			"{\"total\": {\"cpu_milli\": 1000}, // a core\n\"default_slots\": 2.0,}",
			"total: {cpu_milli: 1000}\ndefault_slots: 2",
		}},
	} {
		var want string
		for i, body := range test.bodies {
			s := newSite(t)
			s.addWorker("w", 5)
			got := string(s.must(201, test.line, body).body)
			if i == 0 {
				want = got
			}
			same(t, body, want, got)
		}
	}
}

func TestFaultsOfARequestAreLocated(t *testing.T) {
	s := newSite(t)
	for body, says := range map[string]string{
		"// a slot\n{\"profile\": {},\n\"taks\": \"x\"}":                           `line 3: taks: unknown key; did you mean "task"?`,
		"{\"profile\": {}, \"task\": \"caf\xe9\"}":                                 "not valid UTF-8",
		"{\"jobspec\": {\n\"resources\": [\n{\"type\": \"core\", \"cuont\": 1}]}}": "jobspec:3: resources[0].cuont",
		"jobspec:\n  resources:\n  - type: core\n    count:\n":                     "jobspec:4: resources[0].count: has no value",
		"jobspec:\n  resources: !include other.yaml\n":                             `the YAML tag "!include"`,
		`{"jobspec": null}`:      "the jobspec is empty",
		"profile:\ncpu_milli: 1": "profile: has no value",
	} {
		holds(t, body, s.refused(api.CodeInvalid, "PUT /v1/requests/a", body).Detail, says)
	}
}

// A store holds requests as they were sent, so what was once accepted must always be.
func TestOddButStrictJSONStaysAccepted(t *testing.T) {
	for _, body := range []string{
		`{"profile": {"cpu_milli": 1, "gpu": null}, "tasks": null}`,
		`{"profile": null, "locality": {"preferred": ["\ufffd"], "labels": null}}`,
		`{"bulk": [null, {}]}`,
	} {
		if _, err := scheduler.ParseAsk([]byte(body), jobspec.Limits{}); err != nil {
			t.Errorf("%s: %v", body, err)
		}
	}
}

const (
	spacedNode  = `{"resources": [{"type": "node", "count": 1, "exclusive": true}]}`
	compactNode = `{"resources":[{"count":1,"exclusive":true,"type":"node"}]}`
)

func TestRepeatsIgnoreQuotesAndLayout(t *testing.T) {
	s := newSite(t)
	s.with("Idempotency-Key", `a"b`).must(201, "POST /v1/match", spacedNode)
	again := s.with("Idempotency-Key", `"a\"b"`).must(201, "POST /v1/match", compactNode)
	same(t, "the repeat", "true", again.header.Get("Idempotent-Replayed"))
	s.with("Idempotency-Key", `"a\"b"`).refused(api.CodeKeyReused, "POST /v1/match", cores(1, 10))

	s.must(202, "POST /v1/dataflows?id=d", `{"vertices": [{"id": "map", "parallelism": 2}]}`)
	s.must(202, "POST /v1/dataflows?id=d", `{"vertices":[{"parallelism":2,"id":"map"}]}`)
	s.refused(api.CodeDuplicateID, "POST /v1/dataflows?id=d", `{"vertices": [{"id": "map", "parallelism": 3}]}`)
}

func TestKeysStoredAsSentStillFindTheirJobs(t *testing.T) {
	s := newSite(t)
	spec, err := jobspec.Parse("", []byte(spacedNode))
	if err != nil {
		t.Fatal(err)
	}
	plan := `{"vertices": [{"id": "map", "parallelism": 1}]}`
	digest := fmt.Sprintf("allocate 0 %x", sha256.Sum256([]byte(spacedNode)))
	for _, command := range []scheduler.Command{
		scheduler.Match{Spec: spec, Key: "plain", Digest: digest},
		scheduler.Match{Spec: spec, Key: `"quoted"`, Digest: digest},
		scheduler.StartDataflow{ID: "d", Digest: fmt.Sprintf(`%x   false 0 0s ""`, sha256.Sum256([]byte(plan))), Slots: []scheduler.DataflowSlot{{Load: 1}}},
	} {
		if _, err := s.svc.Do(t.Context(), command); err != nil {
			t.Fatal(err)
		}
	}
	for i, key := range []string{"plain", `"quoted"`} {
		same(t, key, int64(i+1), fetch[api.Job](s.with("Idempotency-Key", key), 201, "POST /v1/match", spacedNode).ID)
		s.with("Idempotency-Key", key).refused(api.CodeKeyReused, "POST /v1/match", cores(1, 10))
	}
	s.must(202, "POST /v1/dataflows?id=d", plan)
}

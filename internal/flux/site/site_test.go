package site

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/traverser"
)

func TestRead(t *testing.T) {
	fcfs := Line{Policy: "fcfs", Reservations: 64}
	for name, c := range map[string]struct {
		config string
		change func(*Settings)
	}{
		"nothing gives Fluxion's defaults": {`{"resource": {"noverify": true}}`, func(*Settings) {}},
		"both tables": {`{
			"sched-fluxion-qmanager": {"queue-policy": "hybrid", "queue-params": {"queue-depth": 8192, "max-queue-depth": 1000000},
				"policy-params": {"reservation-depth": 128, "max-reservation-depth": 100}},
			"sched-fluxion-resource": {"match-policy": "policy=high set_stop_on_1_matches=true", "match-format": "rv1", "prune-filters": "ALL:core,rack:node"}}`,
			func(s *Settings) {
				s.Line = Line{Policy: "hybrid", Depth: 8192, Reservations: 100}
				s.MatchPolicy = "policy=high stop_on_1_matches=true"
				s.Format = "rv1"
				s.Filters = []traverser.Filter{{At: "ALL", Counts: "core"}, {At: "rack", Counts: "node"}}
			}},
		"conservative with few reservations": {`{"sched-fluxion-qmanager": {"queue-policy": "conservative", "policy-params": {"max-reservation-depth": 5}}}`,
			func(s *Settings) { s.Line = Line{Policy: "hybrid", Reservations: 5} }},
		"queues": {`{
			"policy": {"jobspec": {"defaults": {"system": {"queue": "fast"}}}, "limits": {"job-size": {"max": {"ngpus": 0}}}},
			"queues": {"batch": {"requires": ["b"], "policy": {"limits": {"job-size": {"max": {"ncores": 8, "ngpus": -1}}}}}, "debug": {}, "fast": {"parent": "batch"}},
			"sched-fluxion-qmanager": {"queue-policy": "easy", "queue-policy-per-queue": "batch:hybrid",
				"policy-params-per-queue": "batch:max-reservation-depth=100000,reservation-depth=3", "queue-params-per-queue": "debug:queue-depth=16"}}`,
			func(s *Settings) {
				s.Line.Policy = "easy"
				s.DefaultQueue = "fast"
				s.Size = Size{"gpu": 0}
				s.Queues = []Queue{
					{Name: "batch", Requires: []string{"b"}, Line: Line{Policy: "hybrid", Reservations: 3}, Size: Size{"core": 8}},
					{Name: "debug", Line: Line{Policy: "easy", Depth: 16, Reservations: 64}, Size: Size{"gpu": 0}},
					{Name: "fast", Parent: "batch", Line: s.Line, Size: Size{"core": 8}},
				}
			}},
		"keys with no effect, and bad values": {`{
			"policy": {"scheduler": {"x": 1}},
			"sched-fluxion-qmanager": {"foo": 1, "queue-policy": "eazy", "queue-policy-per-queue": "gone:easy", "queue-params": {"queue-depth": -1, "bar": 2}},
			"sched-fluxion-resource": {"load-allowlist": "node,core", "match-format": 3, "prune-filters": "core"}}`,
			func(s *Settings) {
				s.Warnings = []string{
					"policy.scheduler has no effect in slotwise",
					"sched-fluxion-qmanager.foo has no effect in slotwise",
					"sched-fluxion-qmanager.queue-params.bar has no effect in slotwise",
					`sched-fluxion-qmanager.queue-params.queue-depth is "-1", which is not a whole number from 1, so it is ignored`,
					`sched-fluxion-qmanager.queue-policy is "eazy", which is not one of fcfs, easy, hybrid, conservative, so it is ignored`,
					`sched-fluxion-qmanager.queue-policy-per-queue is "gone:easy", which is not for a queue that [queues] has, so it is ignored`,
					"sched-fluxion-resource.load-allowlist has no effect in slotwise",
					`sched-fluxion-resource.match-format is "3", which is not one of rv1_nosched, rv1, rv1_shorthand, so it is ignored`,
					`sched-fluxion-resource.prune-filters is "core", which is not of the form ALL:core, so it is ignored`,
				}
			}},
	} {
		var config map[string]any
		if err := json.Unmarshal([]byte(c.config), &config); err != nil {
			t.Fatal(err)
		}
		want := &Settings{Line: fcfs, Size: Size{}, MatchPolicy: "first", Format: "rv1_nosched"}
		c.change(want)
		if diff := cmp.Diff(want, Read(config)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestUnknownMatchPolicyTakesTheDefault(t *testing.T) {
	s := Read(table{matchTable: table{"match-policy": "nosuch"}})
	if s.MatchPolicy != "first" || len(s.Warnings) != 1 {
		t.Errorf("got %+v", s)
	}
}

package config

import (
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

func TestSharing(t *testing.T) {
	c := mustParse(t, "--memory", "--overdue-grace", "5m", "--config", write(t, t.TempDir(), "c.yaml", `
request_timeout: none
queues:
  - {name: batch, default: yes, requires: [cpu], default_time: 1h, max_time: 2d, max: {node: 4, gpu: 0}, timeout: none}
  - {name: low, priority: -5, owners: [a], max_time: none, policy: hybrid, reservation_depth: 8}
owners:
  - {name: "*", max: {core: 64}, max_running: 2, max_waiting: 3, max_priority: 0, max_ahead: 7d}
  - {name: a, share: 2.5}
fair_share: {half_life: 1d, ageing: 12h}
preempt_grace: 30s
`))
	same(t, "the timeout", c.Scheduler.Timeout, scheduler.NoTimeout)
	same(t, "the settings", c.Scheduler.Sharing, scheduler.Sharing{
		Queues: []scheduler.QueueConfig{
			{Name: "batch", Default: true, Requires: []string{"cpu"}, DefaultTime: time.Hour, MaxTime: 48 * time.Hour,
				Max: machine.Amounts{"node": 4, "gpu": 0}, Timeout: scheduler.NoTimeout},
			{Name: "low", Priority: -5, Owners: []string{"a"}, Policy: scheduler.Hybrid, Reservations: 8}},
		Owners: []scheduler.OwnerConfig{
			{Name: "*", Max: machine.Amounts{"core": 64}, MaxRunning: 2, MaxWaiting: 3, MaxPriority: new(0), MaxAhead: 7 * 24 * time.Hour},
			{Name: "a", Share: 2.5}},
		FairShare:    &scheduler.FairShare{HalfLife: 24 * time.Hour, Ageing: 12 * time.Hour},
		PreemptGrace: 30 * time.Second, OverdueGrace: 5 * time.Minute})
	for text, on := range map[string]bool{"fair_share: true": true, "fair_share: {}": true, "fair_share: no": false, "": false} {
		same(t, text, mustParse(t, "--memory", "--config", write(t, t.TempDir(), "c.yaml", text)).Scheduler.FairShare != nil, on)
	}
}

func TestBadSharing(t *testing.T) {
	for text, want := range map[string]string{
		"queues:\n- name: a\n- name: a":                                 "line 3",
		"queues: [{name: a, default: true}, {name: b, default: true}]":  "only one",
		"queues: [{max_time: 1h}]":                                      "needs a name",
		"queues: [{name: a, max_time: 60}]":                             "with its unit",
		"queues: [{name: a, maxtime: 1h}]":                              `did you mean "max_time"`,
		"queues: [{name: a, default_time: 2h, max_time: 1h}]":           "over its maximum",
		"queues: [{name: a, owners: []}]":                               "leave it out",
		"queues: {a: {}}":                                               "list",
		"owners: [{name: a, max: {core: -1}}]":                          "from 0",
		"owners: [{name: a, max_running: 0}]":                           "from 1",
		"owners: [{name: a, share: 0}]":                                 "above 0",
		"owners: [{name: a}, {name: a}]":                                "twice",
		"fair_share: {half_life: 7}":                                    "with its unit",
		"preempt_grace: 0":                                              "at least 1s",
		"flux_uri: local:///absent\nqueues: [{name: a, default: true}]": "leave out queues",
	} {
		if _, err := parse("--config", write(t, t.TempDir(), "c.yaml", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

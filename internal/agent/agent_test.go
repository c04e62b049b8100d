//go:build unix

package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/slots"
)

// The agent's dealings with a server are tested in t/elastic.

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q in it", err, want)
	}
}

func TestFlagsOutrankTheEnvironment(t *testing.T) {
	for name, value := range map[string]string{"ID": "big-1", "TYPE": "big", "TOTAL": "cpu_milli=8000", "DEFAULT_SLOTS": "8", "NODE": "", "RACK": "r1"} {
		t.Setenv("SLOTWISE_WORKER_"+name, value)
	}
	got, err := Host{Total: "cpu_milli=500, gpu=2", Node: "n1"}.Options()
	want := Options{ID: "big-1", Type: "big", Registration: api.Registration{Total: map[string]int64{"cpu_milli": 500, "gpu": 2},
		DefaultSlots: 8, Place: map[string]string{"node": "n1", "rack": "r1"}}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v; options (-want +got):\n%s", err, diff)
	}
	for want, host := range map[string]Host{"NAME=NUMBER": {Total: "cpu_milli=1.5"}, "once": {Total: "a=1,a=2"},
		"no amount above 0": {Total: "gpu=0"}, "from 1": {DefaultSlots: "0"}} {
		_, err := host.Options()
		wantError(t, err, want)
	}
}

func TestCapacity(t *testing.T) {
	got := []slots.Profile{capacity(2, "MemTotal:        8388608 kB\nMemFree: 1 kB\n"), capacity(1, "")}
	if diff := cmp.Diff([]slots.Profile{{"cpu_milli": 2000, "memory_mib": 8192}, {"cpu_milli": 1000}}, got); diff != "" {
		t.Errorf("capacities (-want +got):\n%s", diff)
	}
}

func load(t *testing.T, content string, runs ...string) ([]Workload, error) {
	file := filepath.Join(t.TempDir(), "workloads.yaml")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadWorkloads(file, runs)
}

func TestLoadWorkloads(t *testing.T) {
	got, err := load(t, `
- {class: gold, command: [sh, -c, "a | b"], threads: 2, memory_mib: 3}
- {name: gold, class: silver, command: [true]}`, "gold=env A=b  true")
	want := []Workload{
		{Name: "gold-2", Class: "gold", Command: []string{"sh", "-c", "a | b"}, Threads: 2, Memory: 3 << 20},
		{Name: "gold", Class: "silver", Command: []string{"true"}},
		{Name: "gold-3", Class: "gold", Command: []string{"env", "A=b", "true"}},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v; workloads (-want +got):\n%s", err, diff)
	}
}

func TestBadWorkloadsAreRefused(t *testing.T) {
	const good = "- {name: a, class: gold, command: [true]}\n"
	for want, input := range map[string][]string{
		"give a list":       {""},
		"give a class":      {"- {command: [true]}"},
		"[0].command":       {"- {class: gold, command: sleep 1}"},
		"unknown key":       {"- {class: gold, comand: [true]}"},
		"from 0":            {"- {class: gold, command: [true], memory_mib: -1}"},
		`the name is "a/b"`: {"- {name: a/b, class: gold, command: [true]}"},
		"two workloads":     {good + good},
		"CLASS=PROGRAM":     {good, "sleep 1"},
		"meant for a shell": {good, "gold=sh -c 'sleep 1'"},
		"no such file":      {good, "gold=./absent"},
	} {
		_, err := load(t, input[0], input[1:]...)
		wantError(t, err, want)
	}
}

//go:build unix

package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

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

// fileSystem returns a host with 8 GiB of memory and some more files, as paths and contents in turn.
func fileSystem(files ...string) fstest.MapFS {
	root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal:        8388608 kB\nMemFree: 1 kB\n")}}
	for pair := range slices.Chunk(files, 2) {
		root[pair[0]] = &fstest.MapFile{Data: []byte(pair[1] + "\n")}
	}
	return root
}

func TestContainersMemoryLimitIsOffered(t *testing.T) {
	const self, top, gib, unlimitedV1 = "proc/self/cgroup", "sys/fs/cgroup/", "1073741824", "9223372036854771712"
	for name, c := range map[string]struct {
		root fstest.MapFS
		want int64
	}{
		"v2 in its own namespace":      {fileSystem(self, "0::/", top+"memory.max", gib), 1024},
		"v2 with no limit":             {fileSystem(self, "0::/a", top+"a/memory.max", "max"), 8192},
		"v2 with a lower limit above":  {fileSystem(self, "0::/pod/a:b", top+"pod/a:b/memory.max", "2147483648", top+"pod/memory.max", gib), 1024},
		"v2 with a sibling's limit":    {fileSystem(self, "0::/a", top+"b/memory.max", gib), 8192},
		"a limit above the host's":     {fileSystem(self, "0::/", top+"memory.max", gib+"0"), 8192},
		"v1 mounted at its own cgroup": {fileSystem(self, "5:cpu,cpuacct:/docker/x\n4:memory:/docker/x\n0::/", top+"memory/memory.limit_in_bytes", gib), 1024},
		"v1 on a host":                 {fileSystem(self, "4:memory:/slurm/job", top+"memory/slurm/job/memory.limit_in_bytes", gib, top+"memory/memory.limit_in_bytes", unlimitedV1), 1024},
		"v1 with no limit":             {fileSystem(self, "4:memory:/", top+"memory/memory.limit_in_bytes", unlimitedV1), 8192},
	} {
		if got := capacity(1, c.root)[slots.MemoryMiB]; got != c.want {
			t.Errorf("%s: offered %d MiB, want %d", name, got, c.want)
		}
	}
}

func TestCapacity(t *testing.T) {
	got := []slots.Profile{capacity(2, fileSystem()), capacity(1, fstest.MapFS{})}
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

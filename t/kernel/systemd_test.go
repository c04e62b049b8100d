//go:build kernel

package kernel

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const workerCgroup = "/sys/fs/cgroup/system.slice/slotwise-worker.service"

func systemctl(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.Command("systemctl", args...).CombinedOutput(); err != nil {
		t.Fatalf("systemctl %s: %v: %s", args, err, output)
	}
}

// startUnit starts a unit from data/ with some more settings, and returns the file that has its log.
func startUnit(t *testing.T, name, settings string) (log string) {
	if !v2 {
		t.Skip("the sample units are for cgroup v2")
	}
	log = filepath.Join(t.TempDir(), "log")
	write(t, "/etc/systemd/system/"+name+".service.d/test.conf", "[Service]\nStandardOutput=append:"+log+"\n"+settings)
	systemctl(t, "daemon-reload")
	systemctl(t, "start", name)
	t.Cleanup(func() {
		systemctl(t, "stop", name)
		if t.Failed() {
			t.Logf("the log of %s:\n%s", name, read(log))
		}
	})
	return log
}

func serve(t *testing.T, config, settings string) {
	must(t, os.RemoveAll("/var/lib/slotwise"))
	write(t, "/etc/slotwise/slotwise.yaml", "data: /var/lib/slotwise\n"+config)
	log := startUnit(t, "slotwise", settings)
	eventually(t, "the service listens", func() bool { return strings.Contains(read(log), "listening on") })
}

func serveWorkloads(t *testing.T) {
	serve(t, "", "")
	write(t, "/etc/slotwise/workloads.yaml", `[{class: gold, command: [sleep, "600"]}, {class: bronze, command: [sleep, "600"]}]`)
}

func TestTheWorkersUnitHoldsItsWorkloads(t *testing.T) {
	serveWorkloads(t)
	startUnit(t, "slotwise-worker", "")
	gold := func() string { return read(workerCgroup, "slotwise-gold/cgroup.procs") }
	held := func() bool { return gold() != "" && read(workerCgroup, "slotwise-gold/cpu.weight") == "400" }
	eventually(t, "gold has its weight", held)
	if limit := read(workerCgroup, "pids.max"); limit == "" || limit == "max" {
		t.Errorf("the unit's pids.max is %q, and not systemd's default limit", limit)
	}

	first := gold()
	systemctl(t, "kill", "--kill-who=main", "--signal=KILL", "slotwise-worker")
	eventually(t, "a new gold has its weight", func() bool { return held() && gold() != first })

	systemctl(t, "stop", "slotwise-worker")
	if exec.Command("systemctl", "is-failed", "slotwise-worker").Run() == nil || gold() != "" {
		t.Error("the worker did not stop cleanly")
	}
}

func TestAParentOutsideTheUnitIsRefusedWithTheRemedy(t *testing.T) {
	serveWorkloads(t)
	const parent = "/sys/fs/cgroup/outside"
	must(t, os.Mkdir(parent, 0o755))
	log := startUnit(t, "slotwise-worker", "User=root\nRestart=no\nExecStart=\n"+
		"ExecStart=/usr/local/bin/slotwise worker --workloads /etc/slotwise/workloads.yaml --actuator cgroup --cgroup-parent "+parent)
	eventually(t, "the worker named the limit and the remedy", func() bool {
		return strings.Contains(read(log), "escape pids.max") && strings.Contains(read(log), "Delegate=yes")
	})
}

func TestAWorkerKeepsItsTmpAfterTheServiceHasStopped(t *testing.T) {
	const state = "/var/lib/slotwise/"
	const config = `minimum: {cpu_milli: 1000}
catalogue:
  - name: probe
    total: {cpu_milli: 1000}
    start: [sh, -c, "cd ` + state + `; echo yes >/tmp/own; echo yes >started; until [ -e stopped ]; do sleep 0.2; done; cat /tmp/own >kept || echo no >kept"]
`
	// The second case shows that the first can fail.
	for _, test := range []struct{ settings, want string }{{"", "yes"}, {"PrivateTmp=yes", "no"}} {
		t.Run(test.want, func(t *testing.T) {
			serve(t, config, test.settings)
			eventually(t, "the worker started", func() bool { return read(state, "started") != "" })
			systemctl(t, "stop", "slotwise")
			write(t, state+"stopped", "")
			eventually(t, "the worker looked for its file", func() bool { return read(state, "kept") != "" })
			if got := read(state, "kept"); got != test.want {
				t.Errorf("with %q, the worker kept its file: %s", test.settings, got)
			}
		})
	}
}

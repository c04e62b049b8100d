//go:build kernel

package kernel

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/agent/child"
	"github.com/slotwise/slotwise/internal/qos"
	"github.com/slotwise/slotwise/internal/qos/actuator"
)

const (
	spin = "while :; do :; done"
	mib  = 1 << 20
)

// rig is an actuator whose parents lie in the cgroups that systemd has delegated to these tests.
type rig struct {
	*testing.T
	actuator.Actuator
	memoryParent string
}

func newRig(t *testing.T, hardMemory bool) rig {
	const unit = "/system.slice/test.service/"
	parents := []string{"/sys/fs/cgroup/memory" + unit + "parent", "/sys/fs/cgroup/cpu" + unit + "parent"}
	if v2 {
		const own = "/sys/fs/cgroup" + unit
		write(t, own+"tests/cgroup.procs", strconv.Itoa(os.Getpid()))
		write(t, own+"cgroup.subtree_control", "+cpu +memory")
		parents = []string{own + "parent"}
	}
	for _, parent := range parents {
		must(t, os.Mkdir(parent, 0o755))
	}
	a, err := actuator.Open(actuator.Options{Kind: actuator.Cgroup, Parents: parents, HardMemory: hardMemory})
	must(t, err)
	t.Cleanup(func() {
		must(t, a.Close())
		for _, parent := range parents {
			must(t, os.Remove(parent)) // fails if the actuator has left a cgroup in it
		}
	})
	return rig{t, a, parents[0]}
}

func (r rig) start(script string) *child.Process {
	p, err := child.Start(child.Command{Args: []string{"sh", "-c", script}, Stderr: os.Stderr})
	must(r.T, err)
	r.Cleanup(func() { p.Stop(time.Minute) })
	return p
}

// run starts a script, which waits until it is in its group.
func (r rig) run(group string, limits qos.Limits, script string) *child.Process {
	attached := filepath.Join(r.TempDir(), "attached")
	p := r.start("until [ -e " + attached + " ]; do sleep 0.1; done; " + script)
	must(r.T, r.Attach(group, p.PID()))
	must(r.T, r.Apply(group, limits))
	write(r.T, attached, "")
	return p
}

func (r rig) usage(group string) actuator.Usage {
	usage, err := r.Sample(group)
	must(r.T, err)
	return usage
}

// cores measures what the groups use over a few seconds.
func (r rig) cores(groups ...string) []float64 {
	time.Sleep(time.Second / 2)
	used, start := make([]float64, len(groups)), time.Now()
	for i, group := range groups {
		used[i] = -r.usage(group).CPU.Seconds()
	}
	time.Sleep(4 * time.Second)
	for i, group := range groups {
		used[i] = (used[i] + r.usage(group).CPU.Seconds()) / time.Since(start).Seconds()
	}
	return used
}

func (r rig) near(what string, got, want, tolerance float64) {
	r.Helper()
	r.Logf("%s: %.3f", what, got)
	if !(math.Abs(got-want) <= tolerance) {
		r.Errorf("%s is %.3f, want %v ± %v", what, got, want, tolerance)
	}
}

func (r rig) memoryFile(group, onV2, onV1 string) int64 {
	name := onV1
	if v2 {
		name = onV2
	}
	n, err := strconv.ParseInt(read(r.memoryParent, "slotwise-"+group, name), 10, 64)
	must(r.T, err)
	return n
}

func TestACapHoldsAndIsLifted(t *testing.T) {
	r := newRig(t, false)
	r.run("g", qos.Limits{Weight: 1, Cap: 0.25}, spin)
	r.near("cores under a cap of 0.25", r.cores("g")[0], 0.25, 0.05)
	must(t, r.Apply("g", qos.Limits{Weight: 1}))
	r.near("cores without it", r.cores("g")[0], 1, 0.2)
}

func TestWeightsHoldWhateverTheNumberOfThreads(t *testing.T) {
	r := newRig(t, false)
	r.run("gold", qos.Limits{Weight: 4}, spin)
	r.run("bronze", qos.Limits{Weight: 1}, strings.Repeat("("+spin+") & ", 4)+"wait")
	used := r.cores("gold", "bronze")
	r.near("gold's share at 4:1", used[0]/(used[0]+used[1]), 0.8, 0.05)
}

func TestChildrenThatStartedFirstAreAttachedToo(t *testing.T) {
	r := newRig(t, false)
	started := filepath.Join(t.TempDir(), "started")
	p := r.start("(sleep 600 & echo $! >" + started + "; wait) & wait")
	eventually(t, "the grandchild started", func() bool { return read(started) != "" })
	must(t, r.Attach("g", p.PID()))
	if cgroups := read("/proc", read(started), "cgroup"); !strings.Contains(cgroups, "/slotwise-g") {
		t.Errorf("the grandchild is in %q", cgroups)
	}
}

func TestPageCacheIsNotCountedAsMemoryInUse(t *testing.T) {
	r := newRig(t, false)
	done := filepath.Join(t.TempDir(), "done")
	// It holds 16 MiB of its own, and reads 128 MiB from a disk, whose cache lasts while the disk is open.
	r.run("g", qos.Limits{Weight: 1}, "busybox dd if=/dev/zero bs=16M count=1 | (exec 3</dev/nvme0n1; "+
		"busybox dd bs=1M count=128 <&3 >/dev/null 2>&1; touch "+done+"; sleep 600)")
	eventually(t, "the disk was read", func() bool { _, err := os.Stat(done); return err == nil })
	time.Sleep(2 * time.Second) // the kernel gathers its statistics this often
	if charged := r.memoryFile("g", "memory.current", "memory.usage_in_bytes"); charged < 128*mib {
		t.Fatalf("the kernel charges only %d bytes, so the test shows nothing", charged)
	}
	r.near("the working set in MiB", float64(r.usage("g").Memory)/mib, 20, 5)

	must(t, r.Apply("g", qos.Limits{Weight: 1, Memory: 64 * mib}))
	if !v2 {
		const file = "/memory.soft_limit_in_bytes"
		write(t, r.memoryParent+file, "1073741824")
		if read(r.memoryParent+file) != "1073741824" {
			t.Log("this kernel discards soft limits, even one that is written directly")
			return
		}
	}
	if limit := r.memoryFile("g", "memory.high", "memory.soft_limit_in_bytes"); limit != 64*mib {
		t.Errorf("the limit is %d", limit)
	}
	if charged := r.memoryFile("g", "memory.current", "memory.usage_in_bytes"); v2 && charged > 64*mib {
		t.Errorf("%d bytes are charged under a limit of 64 MiB", charged)
	}
}

func TestAHardLimitKillsOnlyWhatGrowsPastIt(t *testing.T) {
	r := newRig(t, true)
	holds := r.run("holds", qos.Limits{Weight: 1}, "busybox dd if=/dev/zero bs=32M count=1 | sleep 600")
	eventually(t, "the memory was taken", func() bool { return r.usage("holds").Memory > 32*mib })
	must(t, r.Apply("holds", qos.Limits{Weight: 1, Memory: 8 * mib}))
	if hard := r.memoryFile("holds", "memory.max", "memory.limit_in_bytes"); hard < 32*mib || holds.Ended() {
		t.Errorf("the hard limit of a process with 32 MiB is %d; ended: %v", hard, holds.Ended())
	}
	must(t, r.Apply("holds", qos.Limits{Weight: 1}))

	grows := r.run("grows", qos.Limits{Weight: 1, Memory: 16 * mib}, "exec busybox dd if=/dev/zero of=/dev/null bs=64M count=1")
	eventually(t, "the process ended", grows.Ended)
	if err := grows.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("64 MiB under a limit of 16 ended with %v", err)
	}
}

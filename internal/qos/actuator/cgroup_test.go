//go:build unix

package actuator

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/qos"
)

// These tests work only in a temporary folder that is laid out like a host. No process has this id.
const fakePID = 1 << 30

const (
	fakeProc = "proc/1073741824"
	v2Parent = "sys/fs/cgroup/site/jobs"
)

// files maps a path to its content. A path that ends in "/" is a folder.
type files = map[string]string

var v2Host = files{
	"proc/self/mountinfo":               "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n",
	fakeProc + "/cgroup":                "0::/site/worker\n",
	"sys/fs/cgroup/site/memory.max":     "1000000",
	"sys/fs/cgroup/site/worker/cpu.max": "max 100000",
	v2Parent + "/cgroup.controllers":    "cpuset cpu io memory pids\n",
	v2Parent + "/cgroup.procs":          "",
}

// hybridHost mounts v2 without controllers, cpu and cpuacct apart, and shows only a container's part of memory.
var hybridHost = files{
	"proc/self/mountinfo": `31 25 0:27 / /cg/unified rw - cgroup2 cgroup2 rw
32 25 0:28 / /cg/cpu rw - cgroup cgroup rw,cpu
33 25 0:29 / /cg/cpuacct rw - cgroup cgroup rw,cpuacct
34 25 0:30 /box /cg/my\040memory rw - cgroup cgroup rw,memory
35 25 0:31 / /cg/cpuset rw - cgroup cgroup rw,cpuset
`,
	fakeProc + "/cgroup":                       "4:cpuset:/x\n3:memory:/box/shell\n2:cpuacct:/\n1:cpu:/\n0::/\n",
	"cg/my memory/shell/memory.limit_in_bytes": "9223372036854771712",
	"cg/unified/p/cgroup.controllers":          "",
	"cg/cpu/p/":                                "",
	"cg/cpu/q/":                                "",
	"cg/cpuacct/p/":                            "",
	"cg/cpuset/p/":                             "",
	"cg/my memory/p/":                          "",
}

var v1Parents = []string{"/cg/cpu/p", "/cg/cpuacct/p", "/cg/my memory/p"}

type host struct {
	*testing.T
	root string
}

func newHost(t *testing.T, layers ...files) host {
	h := host{t, t.TempDir()}
	for _, layer := range layers {
		h.put(layer)
	}
	return h
}

func (h host) put(layer files) {
	for name, content := range layer {
		dir, file := filepath.Split(name)
		must(h, os.MkdirAll(filepath.Join(h.root, dir), 0o755))
		if file != "" {
			must(h, os.WriteFile(filepath.Join(h.root, name), []byte(content), 0o644))
		}
	}
}

func (h host) options(parents ...string) Options {
	return Options{Kind: Cgroup, Root: h.root, Parents: parents}
}

// read returns the files whose path holds part.
func (h host) read(part string) files {
	found := files{}
	must(h, fs.WalkDir(os.DirFS(h.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !strings.Contains(name, part) {
			return err
		}
		content, err := os.ReadFile(filepath.Join(h.root, name))
		found[name] = strings.TrimSpace(string(content))
		return err
	}))
	return found
}

func (h host) expect(part string, want files) {
	h.Helper()
	if diff := cmp.Diff(want, h.read(part)); diff != "" {
		h.Errorf("files (-want +got):\n%s", diff)
	}
}

func (h host) endProcess() { must(h, os.RemoveAll(filepath.Join(h.root, fakeProc))) }

func (h host) expectUsage(a Actuator, want Usage) {
	h.Helper()
	if got, err := a.Sample("g"); got != want || err != nil {
		h.Errorf("Sample gave %v, %v; want %v", got, err, want)
	}
}

var bronze = qos.Limits{Weight: 0.5, Cap: 1.25, Memory: 1 << 30}

func TestCgroupContract(t *testing.T) {
	testContract(t, open(t, newHost(t, v2Host).options("/"+v2Parent)))
	testContract(t, open(t, newHost(t, hybridHost).options(v1Parents...)))
}

func TestCgroupV2(t *testing.T) {
	h := newHost(t, v2Host)
	want := h.read("sys/")
	a := open(t, h.options("/"+v2Parent))
	must(t, a.Attach("g", fakePID))
	must(t, a.Apply("g", bronze))
	const g = v2Parent + "/slotwise-g/"
	h.expect("slotwise-", files{g + "cgroup.procs": "1073741824", g + "cpu.weight": "50", g + "cpu.max": "25000 20000", g + "memory.high": "1073741824"})

	h.put(files{g + "cpu.stat": "user_usec 7\nusage_usec 1500000\n", g + "memory.current": "4096\n"})
	h.expectUsage(a, Usage{CPU: 1500 * time.Millisecond, Memory: 4096})
	h.put(files{g + "memory.stat": "anon 1000\nfile 3096\nactive_file 96\ninactive_file 3000\n"})
	h.expectUsage(a, Usage{CPU: 1500 * time.Millisecond, Memory: 1096})
	h.put(files{g + "memory.current": "lots"})
	_, err := a.Sample("g")
	wantError(t, err, `memory.current holds "lots"`)

	must(t, a.Apply("g", qos.Limits{Weight: 500, Cap: 0.001}))
	h.expect("slotwise-g/cpu.max", files{g + "cpu.max": "1000 20000"})
	h.expect("cpu.weight", files{g + "cpu.weight": "10000"})
	h.expect("memory.high", files{g + "memory.high": "max"})

	wantCan := Capabilities{"cgroup v2", true, true, true, true, true, []string{}}
	if diff := cmp.Diff(wantCan, a.Capabilities()); diff != "" {
		t.Error(diff)
	}
	h.endProcess()
	must(t, a.Close())
	want[v2Parent+"/cgroup.subtree_control"] = "+cpu +memory"
	h.expect("sys/", want)
}

func TestCgroupV1(t *testing.T) {
	h := newHost(t, hybridHost)
	before := h.read("cg/")
	a := open(t, h.options(v1Parents...))
	must(t, a.Apply("g", bronze))
	must(t, a.Attach("g", fakePID))
	const cpu, acct, memory = "cg/cpu/p/slotwise-g/", "cg/cpuacct/p/slotwise-g/", "cg/my memory/p/slotwise-g/"
	h.expect("slotwise-", files{
		cpu + "cgroup.procs": "1073741824", acct + "cgroup.procs": "1073741824", memory + "cgroup.procs": "1073741824",
		cpu + "cpu.shares": "512", cpu + "cpu.cfs_period_us": "20000", cpu + "cpu.cfs_quota_us": "25000",
		memory + "memory.soft_limit_in_bytes": "1073741824",
	})
	h.put(files{acct + "cpuacct.usage": "2500000000\n", memory + "memory.usage_in_bytes": "8192\n"})
	h.expectUsage(a, Usage{CPU: 2500 * time.Millisecond, Memory: 8192})
	h.put(files{memory + "memory.stat": "inactive_file 1\ntotal_inactive_file 8000\n"})
	h.expectUsage(a, Usage{CPU: 2500 * time.Millisecond, Memory: 192})

	must(t, a.Apply("g", qos.Limits{Weight: 0.0001}))
	h.expect("quota", files{cpu + "cpu.cfs_quota_us": "-1"})
	h.expect("shares", files{cpu + "cpu.shares": "2"})
	h.endProcess()
	must(t, a.Close())
	h.expect("cg/", before)
}

func TestCapabilitiesFollowTheParents(t *testing.T) {
	mixed := newHost(t, hybridHost, files{"cg/unified/p/cgroup.controllers": "memory", "cg/unified/p/cgroup.procs": ""})
	joint := newHost(t, files{"proc/self/mountinfo": "1 0 0:1 / /cg/cpu,cpuacct rw - cgroup none rw,cpu,cpuacct", "cg/cpu,cpuacct/p/": ""})
	must(t, os.Symlink("cpu,cpuacct", filepath.Join(joint.root, "cg/cpu")))
	const noMemory = "memory limits are not enforced: no parent has the memory controller"
	for _, c := range []struct {
		options Options
		want    Capabilities
	}{
		{newHost(t, hybridHost).options(v1Parents...), Capabilities{"cgroup v1", true, true, true, true, true, []string{"memory limits are advisory, and some kernels ignore them"}}},
		{newHost(t, hybridHost).options("/cg/cpu/p"), Capabilities{"cgroup v1", true, true, false, false, false, []string{"CPU time is not measured: no parent has the cpuacct controller", noMemory}}},
		{mixed.options("/cg/cpu/p", "/cg/unified/p"), Capabilities{"cgroup v1 and v2", true, true, true, true, true, []string{}}},
		{joint.options("/cg/cpu/p", "/cg/cpu,cpuacct/p/"), Capabilities{"cgroup v1", true, true, false, true, false, []string{noMemory}}},
	} {
		if diff := cmp.Diff(c.want, open(t, c.options).Capabilities()); diff != "" {
			t.Errorf("%q: %s", c.options.Parents, diff)
		}
	}
	testSharing(t, open(t, newHost(t, hybridHost).options("/cg/my memory/p")).Capabilities())
}

func TestBadParentsChangeNothing(t *testing.T) {
	for _, c := range []struct {
		want    string
		layer   files
		parents []string
	}{
		{"whole path", nil, []string{"cg/cpu/p"}},
		{"create it first", nil, []string{"/cg/cpu/missing"}},
		{"top of its hierarchy", nil, []string{"/cg/cpu"}},
		{"top of its hierarchy", nil, []string{"/cg/cpu/p/.."}},
		{"not in a mounted cgroup", files{"cg/cpu2/p/": ""}, []string{"/cg/cpu2/p"}},
		{"neither the cpu nor the memory", nil, []string{"/cg/cpu/p", "/cg/unified/p"}},
		{"neither the cpu nor the memory", nil, []string{"/cg/cpuset/p"}},
		{"in one hierarchy", nil, []string{"/cg/cpu/p", "/cg/cpu/q"}},
		{"holds processes", files{"cg/unified/p/cgroup.controllers": "memory", "cg/unified/p/cgroup.procs": "77\n"}, []string{"/cg/cpu/p", "/cg/unified/p"}},
		{"leads out", nil, []string{"/cg/cpu/link"}},
	} {
		h := newHost(t, hybridHost, files{"cg/cpu/p/slotwise-old/cpu.shares": "7"}, c.layer)
		must(t, os.Symlink(t.TempDir(), filepath.Join(h.root, "cg/cpu/link")))
		before := h.read("")
		_, err := Open(h.options(c.parents...))
		wantError(t, err, c.want)
		h.expect("", before)
	}
}

func TestAttachNeverLiftsAProcessOutOfALimit(t *testing.T) {
	const worker = "sys/fs/cgroup/site/worker/"
	for want, layer := range map[string]files{
		`escape cpu.max of "/sys/fs/cgroup/site/worker"`: {worker + "cpu.max": "5000 100000"},
		"escape cpuset.cpus":                             {worker + "cpuset.cpus": "0"},
		"escape pids.max":                                {worker + "pids.max": "100", fakeProc + "/cgroup": "0::/site/worker/deeper"},
		"limits cannot be checked":                       {fakeProc + "/cgroup": "0::/../outside"},
	} {
		h := newHost(t, v2Host, layer)
		wantError(t, open(t, h.options("/"+v2Parent)).Attach("g", fakePID), want)
		h.expect("slotwise-", files{})
	}

	h := newHost(t, hybridHost, files{"cg/my memory/shell/memory.limit_in_bytes": "1048576"})
	wantError(t, open(t, h.options(v1Parents...)).Attach("g", fakePID), "escape memory.limit_in_bytes")
	h.expect("slotwise-", files{})

	h = newHost(t, v2Host, files{fakeProc + "/cgroup": "0::/site/jobs/slotwise-first"})
	a := open(t, h.options("/"+v2Parent))
	must(t, a.Apply("first", bronze))
	must(t, a.Attach("second", fakePID)) // our own limits are ours to change
}

func TestAWorkerAloneInItsParentMovesDown(t *testing.T) {
	self := strconv.Itoa(os.Getpid())
	h := newHost(t, v2Host, files{
		v2Parent + "/cgroup.procs": self + "\n", v2Parent + "/pids.max": "4915", fakeProc + "/cgroup": "0::/site/jobs/worker",
	})
	must(t, open(t, h.options("/"+v2Parent)).Attach("g", fakePID))
	h.expect("jobs/worker", files{v2Parent + "/worker/cgroup.procs": self})
}

func TestHardMemoryStaysAboveUse(t *testing.T) {
	const g = v2Parent + "/slotwise-g/"
	h := newHost(t, v2Host)
	o := h.options("/" + v2Parent)
	o.HardMemory = true
	a := open(t, o)
	must(t, a.Apply("g", unlimited))
	h.put(files{g + "memory.current": "1000"})
	for limit, want := range map[int64]string{500: "1100", 2000: "2000", 0: "max"} {
		must(t, a.Apply("g", qos.Limits{Weight: 1, Memory: limit}))
		h.expect("slotwise-g/memory.max", files{g + "memory.max": want})
	}
}

func TestLeftoversAreClearedAndOthersLeftAlone(t *testing.T) {
	const busy = v2Parent + "/slotwise-busy/"
	others := files{v2Parent + "/other/cpu.max": "1000 20000"}
	h := newHost(t, v2Host, others, files{
		v2Parent + "/slotwise-old/cpu.max": "1000 20000",
		busy + "cpu.max":                   "1000 20000", busy + "memory.max": "5", busy + "cgroup.procs": "1073741824",
	})
	a := open(t, h.options("/"+v2Parent))
	lifted := files{busy + "cpu.max": "max 20000", busy + "cpu.weight": "100", busy + "memory.high": "max", busy + "memory.max": "max", busy + "cgroup.procs": "1073741824"}
	h.expect("slotwise-", lifted)

	must(t, a.Apply("busy", bronze))
	wantError(t, a.Remove("busy"), "stays until its processes have ended")
	h.expect("slotwise-", lifted)
	h.endProcess()
	must(t, a.Remove("busy"))
	h.expect("slotwise-", files{})
	h.expect("other", others)
}

func TestGroupNamesStayBelowTheParent(t *testing.T) {
	h := newHost(t, hybridHost)
	a := open(t, h.options("/cg/cpu/p"))
	for _, name := range []string{"/../../q", "a\nb"} {
		must(t, a.Apply(name, unlimited))
	}
	wantError(t, a.Apply(strings.Repeat("x", 300), unlimited), "too long")
	h.expect("shares", files{"cg/cpu/p/slotwise-%2F..%2F..%2Fq/cpu.shares": "1024", "cg/cpu/p/slotwise-a%0Ab/cpu.shares": "1024"})
}

func TestTwoWorkersCannotShareAParent(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("parents are locked only on Linux")
	}
	h := newHost(t, v2Host)
	first := open(t, h.options("/"+v2Parent))
	must(t, first.Apply("g", bronze))
	before := h.read("")
	_, err := Open(h.options("/" + v2Parent))
	wantError(t, err, "another worker")
	h.expect("", before)
	must(t, first.Close())
	open(t, h.options("/"+v2Parent))
}

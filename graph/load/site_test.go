package load_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/format/queuedoc"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

// outline has a line for the root and each node, with its amounts and properties, and then the queues and the warnings.
func outline(t *testing.T, text string, others ...string) string {
	t.Helper()
	dir := t.TempDir()
	for files := append(others, "site", text); len(files) > 0; files = files[2:] {
		if err := os.WriteFile(filepath.Join(dir, files[0]), []byte(files[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var lines, warnings []string
	g, err := load.File(filepath.Join(dir, "site"), load.Options{Warn: func(w string) { warnings = append(warnings, w) }})
	if err != nil {
		return "error " + strings.ReplaceAll(err.Error(), dir, "")
	}
	edges := g.Subsystem(graph.Containment)
	var visit func(v graph.Vertex, above map[string]int64)
	visit = func(v graph.Vertex, amounts map[string]int64) {
		own := g.TypeName(v) == "node" || v == edges.Root()
		if own {
			amounts = map[string]int64{}
		} else {
			amounts[g.TypeName(v)+g.Unit(v)] += g.Size(v)
		}
		for _, child := range edges.Children(v) {
			visit(child, amounts)
		}
		if !own {
			return
		}
		line := fmt.Sprint(g.Name(v), " ", g.Rank(v), " ", strings.TrimPrefix(fmt.Sprint(amounts), "map"))
		for _, p := range g.Properties(v) {
			if v != edges.Root() {
				line += " " + strings.TrimSuffix(p.Key+"="+p.Value, "=")
			}
		}
		if g.Down(v) {
			line += " DOWN"
		}
		lines = append(lines, line)
	}
	visit(edges.Root(), nil)
	queues, err := queuedoc.Read(g)
	if err != nil {
		t.Fatal(err)
	}
	for _, q := range queues {
		lines = append(lines, fmt.Sprint(q))
	}
	return strings.Join(append(lines, warnings...), "\n")
}

func wantOutline(t *testing.T, want, text string, others ...string) {
	t.Helper()
	ways := graphtest.Saved(text)
	ways["as it is"] = text
	if !strings.Contains(text, "[resource]") { // TOML forbids it
		ways["CR"] = strings.ReplaceAll(text, "\n", "\r")
	}
	delete(ways, "blank lines") // they move the lines that warnings name
	for way, saved := range ways {
		if diff := cmp.Diff(strings.TrimSpace(want), outline(t, saved, others...)); diff != "" {
			t.Fatalf("%s (-want +got):\n%s", way, diff)
		}
	}
}

func TestSlurmConf(t *testing.T) {
	wantOutline(t, `
cn01 0 [core:8 memoryMiB:63000 socket:2] partition.gpu
cn02 1 [core:8 memoryMiB:63000 socket:2] DOWN
r1n8 2 [bandwidth:4096 core:6 gpu:4 memoryMiB:63000 socket:2] a100 fast lustre partition.gpu weight=10
r2n8 3 [bandwidth:4096 core:6 gpu:4 memoryMiB:63000 socket:2] a100 fast lustre partition.gpu weight=10
lab -1 [mesher:1 solver:20]
{batch true [] 1800 172800 map[] 0  0}
{gpu false [partition.gpu] 120 120 map[node:2] 4  0}
{none false [partition.none] 1800 129600 map[] 0  0}
line 3: PreemptType=preempt/qos has no effect in slotwise
line 10 and 1 more: AllowGroups=staff has no effect in slotwise
line 12: State=DOWN has no effect in slotwise`, `ClusterName = Lab
Licenses=solver:20,mesher
PreemptType=preempt/qos
SelectType=select/cons_tres
RebootProgram=/sbin/shutdown -r now
include %c.nodes
DownNodes=cn02 Reason="bad fan \# 2"
PartitionName=DEFAULT DefaultTime=30 OverSubscribe=NO
PartitionName=batch Nodes=ALL Default=YES MaxTime=2-00:00:00 # all of it
PartitionName=gpu Nodes=quick,cn01 MaxTime=1:30 \
  MaxNodes=2 PriorityTier=5 AllowGroups=staff
PartitionName=none Nodes= MaxTime=1-12 State=DOWN AllowGroups=staff
NodeSet=quick Feature=fast
`, "lab.nodes", `NodeName=DEFAULT Sockets=2 CoresPerSocket=4 ThreadsPerCore=2
NodeName=DEFAULT RealMemory=64000 MemSpecLimit=1000
NodeName=cn[01-02] Weight=1
nodename=r[1-2]n[8] Gres=gpu:a100:4,bandwidth:4K,lustre:no_consume:1 Features="fast" Weight=10 CoreSpecCount=2
`)
}

func TestSlurmCountsCores(t *testing.T) {
	for fields, want := range map[string]string{
		"":                         "[core:1 socket:1]",
		"Procs=16":                 "[core:16 socket:1]",
		"CPUs=16 ThreadsPerCore=2": "[core:8 socket:1]",
		"CPUs=16 CoresPerSocket=4": "[core:16 socket:4]",
		"CPUs=16 Sockets=2":        "[core:16 socket:2]",
		"Boards=2 SocketsPerBoard=2 CoresPerSocket=3":        "[core:12 socket:4]",
		"CPUs=4 Sockets=1 CoresPerSocket=4 ThreadsPerCore=2": "[core:4 socket:1]",
		"CoresPerSocket=4 ThreadsPerCore=2 CpuSpecList=0-2":  "[core:2 socket:1]",
		"CPUs=7 Sockets=2 CoresPerSocket=2":                  "[core:4 socket:2]\ncluster0 -1 []\nline 1: CPUs=7 does not agree",
	} {
		if got := outline(t, "NodeName=n "+fields); !strings.HasPrefix(got, "n 0 "+want) {
			t.Errorf("%s gave %q, want %q", fields, got, want)
		}
	}
}

func TestScontrol(t *testing.T) {
	const nodes = `$ scontrol show nodes
NodeName=a1 Arch=x86_64 CoresPerSocket=4
   CPUAlloc=2 CPUEfctv=16 CPUTot=16 CPULoad=0.02
   AvailableFeatures=ib,new
   Gres=gpu:t4:2(S:0,1)
   OS=Linux 6.1.0 #1 SMP Tue Aug 13
   RealMemory=8000 AllocMem=0 FreeMem=N/A Sockets=2 Boards=1
   State=MIXED ThreadsPerCore=2 TmpDisk=500 Weight=3 Owner=N/A
   Partitions=short,long
   Comment=was Gres=gpu:8 and MemSpecLimit=100

NodeName=a2 CoresPerSocket=4 CPUAlloc=0 CPUTot=4 AvailableFeatures=(null) Gres=(null) Sockets=1 State=IDLE+DRAIN Weight=1 Reason=set State=IDLE
NodeName=a3 CoresPerSocket=4 CPUAlloc=0 CPUTot=4 Sockets=1 State=IDLE+CLOUD+POWERED_DOWN Weight=1
`
	const machine = `
a1 0 [core:8 gpu:2 memoryMiB:8000 socket:2 tmpdiskMiB:500] ib new partition.long partition.short t4 weight=3
a2 1 [core:4 socket:1] DOWN
a3 2 [core:4 socket:1]
cluster0 -1 []
`
	const busy = "\nline 3: CPUAlloc=2 is Slurm's jobs; what they hold is free here"
	wantOutline(t, machine+"partitions are only properties, such as partition.NAME; for queues, add the output of `scontrol show partitions`"+busy, nodes)
	wantOutline(t, machine+"{short true [partition.short] 0 3600 map[] 0  0}"+busy, nodes+`PartitionName=short
   AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL
   AllocNodes=ALL Default=YES QoS=N/A
   DefaultTime=NONE DisableRootJobs=NO ExclusiveUser=NO GraceTime=0 Hidden=NO
   MaxNodes=UNLIMITED MaxTime=01:00:00 MinNodes=0 LLN=NO MaxCPUsPerNode=UNLIMITED
   Nodes=a1
   PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO
   State=UP TotalCPUs=16 TotalNodes=1 SelectTypeParameters=NONE
`)
}

func TestFluxTOML(t *testing.T) {
	wantOutline(t, `
n1 1 [core:6 gpu:2] debug
n2 2 [core:4]
cluster0 -1 []
{batch true [] 3600 0 map[core:8 node:2] 0 easy 0}
{debug false [debug] 1800 1800 map[core:8] 0 fcfs 0}
policy.limits.job-size.min has no effect in slotwise`, `# A small site.
[resource]
exclude = "login"

[[resource.config]]
hosts = "login,n[1-2]"
cores = "0-3"

[[resource.config]]
hosts = "n1"
cores = "2-5"
gpus = "0-1"
properties = ["debug"]

[policy]
jobspec.defaults.system = {duration = "1h", queue = "batch"}
limits.job-size = {max = {nnodes = 2, ncores = 8}, min.nnodes = 1}

[queues.batch]
[queues.debug]
requires = ["debug"]
policy.limits = {duration = "30m", job-size.max.nnodes = -1}

[sched-fluxion-qmanager]
queue-policy-per-queue = "batch:easy"
`)
	wantOutline(t, "h0 0 [core:2]\ncluster0 -1 []\n{default true [] 0 60 map[] 0  0}",
		"[resource]\npath = 'R'\nexclude = '1'\n[policy.limits]\nduration = 60\n",
		"R", `{"version": 1, "execution": {"R_lite": [{"rank": "0-1", "children": {"core": "0-1"}}], "nodelist": ["h[0-1]"]}}`)
}

func TestBadSiteFiles(t *testing.T) {
	for text, want := range map[string]string{
		"ClusterName=x":                             "no NodeName line",
		"NodeName=a\nNodeName=a":                    `line 2: node "a" is defined twice`,
		"NodeName=a RealMemory=64G":                 `line 1: RealMemory is "64G"`,
		"NodeName=a Features=x y":                   `"y" is not of the form Key=Value`,
		"NodeName=a[1-3":                            "never closed",
		"NodeName={{host}}":                         "placeholder",
		"NodeName=a[1-9999][1-9999]":                "at most 1048576 names",
		"NodeName=a[1-99999] CPUs=60000":            "over the limit of 50000000 vertices",
		"NodeName=a Sockets=999 CoresPerSocket=999": "over the limit of 65535",
		"NodeName=a Gres=gpu:a:b:c":                 "entries such as gpu:4",
		"NodeName=a Gres=tape:9000P":                "counts below",
		"NodeName=a\nPartitionName=p Nodes=b":       `line 2: Nodes names "b"`,
		"NodeName=a\nPartitionName=p MaxTime=4h":    `MaxTime is "4h"`,
		"Include gone":                              `line 1: Include "gone": open /gone`,
		"resource.config = [{hosts = 'a', cores = '0'}]\nqueues.q.parent = 'p'": `the parent "p"`,
		"Include site":                                                 "does a file include itself?",
		"[resource]\nnoverify = true":                                  "names no machine",
		"[[resource.config]]\nhosts = a":                               "line 2",
		"[[resource.config]]\nhosts = 'a'\ncores = 4":                  "line 3",
		"[[resource.config]]\nhosts = 'a'":                             `gives host "a" no cores`,
		"[[resource.config]]\nhosts = 'a[1-99999999999]'\ncores = '0'": "fewer than",
	} {
		if got := outline(t, text); !strings.HasPrefix(got, "error") || !strings.Contains(got, want) {
			t.Errorf("%q gave %q, want an error with %q", text, got, want)
		}
	}
}

func TestReadOpensNoFile(t *testing.T) {
	for _, text := range []string{"Include site_test.go", "[resource]\npath = 'site_test.go'"} {
		_, err := load.Read(strings.NewReader(text), load.Options{})
		graphtest.WantError(t, err, "only a machine that is read from a file")
	}
}

package hwloc_test

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/hwloc"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

// object writes an element on a line of its own. head is its type, then attributes such as cpuset=0x1.
func object(head string, content ...string) string {
	words := strings.Fields(head)
	tag := fmt.Sprintf("\n<object type=%q", words[0])
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, "=")
		tag += fmt.Sprintf(" %s=%q", name, value)
	}
	return tag + ">" + strings.Join(content, "") + "</object>"
}

func info(name, value string) string { return fmt.Sprintf("<info name=%q value=%q/>", name, value) }

func topology(version string, content ...string) string {
	if version != "" {
		version = fmt.Sprintf(" version=%q", version)
	}
	return "<topology" + version + ">" + strings.Join(content, "") + "</topology>"
}

// core has one processor.
func core(cpu int) string {
	cpuset := fmt.Sprintf(" cpuset=%#x", 1<<cpu)
	return object("Core"+cpuset, object("PU"+cpuset))
}

func read(t *testing.T, source, allowlist string) *graph.Graph {
	t.Helper()
	g, err := hwloc.Read(strings.NewReader(source), strings.Fields(allowlist), graph.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// outline writes the tree below v, such as "node0(core0 disk0:500)", with the sizes that are not 1.
func outline(g *graph.Graph, v graph.Vertex) string {
	var parts []string
	for _, child := range g.Subsystem(graph.Containment).Children(v) {
		part := g.Name(child)
		if g.Size(child) != 1 {
			part += fmt.Sprint(":", g.Size(child))
		}
		if below := outline(g, child); below != "" {
			part += "(" + below + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func ExampleRead() {
	g, err := hwloc.Read(strings.NewReader(`<topology version="2.0">
	  <object type="Machine" cpuset="0x3">
	    <info name="HostName" value="host07"/>
	    <object type="Core" cpuset="0x1"><object type="PU" cpuset="0x1"/></object>
	    <object type="Core" cpuset="0x2"><object type="PU" cpuset="0x2"/></object>
	  </object>
	</topology>`), []string{"node", "core"}, graph.Limits{})
	if err != nil {
		log.Fatal(err)
	}
	for v := range graph.Vertex(g.Len()) {
		fmt.Println(g.Subsystem(graph.Containment).Path(v))
	}
	// Output:
	// /cluster0
	// /cluster0/host07
	// /cluster0/host07/core0
	// /cluster0/host07/core1
}

// server returns one machine as each version of the format describes it.
func server() map[string]string {
	host := info("HostName", "n08")
	devices := func(size string, dma, net, disk, cuda, nvml int) string {
		device := func(name string, typ int, content ...string) string {
			return object(fmt.Sprintf("OSDev name=%s osdev_type=%d", name, typ), content...)
		}
		return object("Bridge", object("PCIDev",
			device("dma0", dma), device("eth0", net), device("sr0", disk),
			device("sda", disk, info("Size", size), info("LinuxDeviceID", "8:0")),
			device("cuda3", cuda), device("nvml3 subtype=NVML", nvml)),
			object("PCIDev", device("ze0", cuda)))
	}
	old := func(cpuset string, first int, content ...string) string {
		return object("NUMANode cpuset="+cpuset, object("Socket cpuset="+cpuset,
			object("Cache depth=3 cpuset="+cpuset, core(first), core(first+1))), strings.Join(content, ""))
	}
	socket := func(cpuset string, first int, content ...string) string {
		return object("Package cpuset="+cpuset, object("NUMANode"), object("Die cpuset="+cpuset,
			object("L3Cache cpuset="+cpuset, core(first), core(first+1))), strings.Join(content, ""))
	}
	return map[string]string{
		"1": topology("", object("Machine cpuset=0xf", host, old("0xc", 2), old("0x3", 0, devices("500000000", 4, 2, 0, 5, 1)))),
		"2": topology("2.0", object("Machine cpuset=0xf", host, socket("0xc", 2), socket("0x3", 0, devices("500000000", 4, 2, 0, 5, 1)))),
		"3": topology("3.0", object("Machine cpuset=0xf", socket("0xc", 2), socket("0x3", 0, devices("500000000KiB", 64, 16, 1, 12, 12))), host),
	}
}

func TestVersionsGiveOneGraph(t *testing.T) {
	for version, source := range server() {
		g := read(t, source, "")
		const want = "n08(socket0(core0(pu0) core1(pu1) numanode0 storage2:500 gpu3 gpu5) socket1(core2(pu2) core3(pu3) numanode1))"
		if diff := cmp.Diff(want, outline(g, 0)); diff != "" {
			t.Fatalf("version %s (-want +got):\n%s", version, diff)
		}
		got := fmt.Sprintln(g.Basename(1), g.ID(1), g.Rank(1), g.Rank(2), g.Properties(g.Lookup("/cluster0/n08/socket0/storage2")[0]))
		if want := "n 8 0 -1 [{LinuxDeviceID 8:0}]\n"; got != want {
			t.Errorf("version %s: got %q, want %q", version, got, want)
		}
	}
}

func TestOneCardIsOneGPU(t *testing.T) {
	// devices takes names, each perhaps followed by a colon and its vendor.
	devices := func(names string) (all string) {
		for _, word := range strings.Fields(names) {
			name, vendor, _ := strings.Cut(word, ":")
			typ := 1
			if strings.HasPrefix(name, "cuda") || strings.HasPrefix(name, "opencl") {
				typ = 5
			}
			all += object(fmt.Sprintf("OSDev name=%s osdev_type=%d", name, typ), info("GPUVendor", vendor))
		}
		return all
	}
	card := func(names string) string { return object("PCIDev", devices(names)) }
	tiled := object("OSDev name=ze0 osdev_type=5", object("OSDev name=ze0.0 osdev_type=5"), object("OSDev name=ze0.1 osdev_type=5"))
	for name, c := range map[string]struct{ content, want string }{
		"three libraries":          {card("opencl0d1 cuda0 nvml0") + card("opencl0d0 nvml1 cuda1"), "gpu0 gpu1"},
		"CUDA's numbers are used":  {card("nvml0 cuda1") + card("nvml1 cuda0"), "gpu1 gpu0"},
		"only NVML":                {card("card0 nvml4") + card("nvml5"), "gpu4 gpu5"},
		"a card hidden from CUDA":  {card("nvml0") + card("cuda0 opencl0d0 nvml1"), "gpu0 gpu1"},
		"partitions":               {card("opencl0d0 rsmi0 rsmi1 rsmi2") + card("opencl0d1 rsmi3"), "gpu0 gpu1 gpu2 gpu3"},
		"partitions beside a card": {card("nvml0 cuda0 cuda1"), "gpu0 gpu1"},
		"two OpenCL platforms":     {card("opencl0d0 opencl1d0"), "gpu0"},
		"tiles":                    {object("PCIDev", tiled, devices("opencl0d0")), "gpu0"},
		"a display":                {card("card0 renderD128"), ""},
		"no PCI devices":           {devices("cuda0 nvml0 opencl0d0:NVIDIA cuda1 nvml1 opencl0d1:NVIDIA"), "gpu0 gpu1"},
		"no PCI, two vendors":      {devices("cuda0 rsmi1 opencl0d0:AMD"), "gpu0 gpu1"},
	} {
		if got := outline(read(t, topology("2.0", object("Machine", core(0), c.content)), "gpu"), 0); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestGPUsOfRealMachines(t *testing.T) {
	for name, want := range map[string]int{
		"corona": 8, "cts1-pascal": 2, "epyc-corona-p2": 8, "g4dnmetal": 8, "ipa20": 4, "tuolumne-cpx": 24, "v2-dgx2": 16, "v3-power8-gpu": 4,
	} {
		source, err := os.ReadFile("../../../shared/wild/hwloc/" + name + ".xml")
		if err != nil {
			t.Skipf("other projects' files are not at hand: %v", err)
		}
		gpus := strings.Fields(outline(read(t, string(source), "gpu"), 0))
		if distinct := slices.Compact(slices.Sorted(slices.Values(gpus))); len(gpus) != want || len(distinct) != want {
			t.Errorf("%s: got %v, want %d different GPUs", name, gpus, want)
		}
	}
}

func TestAllowlist(t *testing.T) {
	for allowlist, want := range map[string]string{
		"cluster node core gpu": "n08(core0 core1 gpu3 gpu5 core2 core3)",
		"socket":                "socket0 socket1",
		"rack":                  "",
	} {
		if got := outline(read(t, server()["2"], allowlist), 0); got != want {
			t.Errorf("%s: got %s, want %s", allowlist, got, want)
		}
	}
	_, err := hwloc.Read(strings.NewReader(server()["2"]), []string{"Core"}, graph.Limits{})
	graphtest.WantError(t, err, `did you mean "core"?`)
}

func TestNormalisation(t *testing.T) {
	v1 := func(content ...string) string { return topology("", object("Machine cpuset=0x3", content...)) }
	v2 := func(head string, content ...string) string {
		return topology("2.0", object("Machine "+head, append(content, object("NUMANode nodeset=0x1"))...))
	}
	pair := func(first int) string {
		return object("L2Cache cache_size=2097152", object("L1Cache cache_size=32768", object("L1iCache", core(first), core(first+1))))
	}
	for name, c := range map[string]struct{ source, want string }{
		"no input": {"", ""},
		"of two shared caches the upper stays": {v2("", pair(0), pair(2)),
			"node0(L2cache0:2048(core0 core1) L2cache1:2048(core2 core3) numanode0)"},
		"a level stays or goes as a whole": {v2("", object("L2Cache cache_size=1024", core(0)), object("L2Cache cache_size=1024", core(1), core(2))),
			"node0(L2cache0(core0) L2cache1(core1 core2) numanode0)"},
		"a cache outranks a group": {v2("", object("Group", pair(0)), object("Group", pair(2))),
			"node0(L2cache0:2048(core0 core1) L2cache1:2048(core2 core3) numanode0)"},
		"a pinned group stays": {v2("", object("Group dont_merge=1", core(0))), "node0(group0(core0) numanode0)"},
		"an uneven tree is numbered left to right": {
			v2("", object("Package cpuset=0x1", core(0)), object("Group cpuset=0x6", object("Package", core(1)), object("Package", core(2)))),
			"node0(socket0(core0) group0(socket1(core1) socket2(core2)) numanode0)"},
		"what is not allowed goes": {v2("allowed_cpuset=0x5 allowed_nodeset=0x1", core(0), core(1), core(2), object("NUMANode nodeset=0x2")),
			"node0(core0 core1 numanode0)"},
		"a device keeps its socket": {v2("allowed_cpuset=0x1", object("Package cpuset=0x1", core(0)),
			object("Package cpuset=0x2", core(1), object("PCIDev pci_type=0200")), object("Package cpuset=0x4", object("PCIDev pci_type=0880"))),
			"node0(socket0(core0) socket1 numanode0)"},
		"wide bitmaps": {v2("allowed_cpuset=0xf...f,0x0", object("Package cpuset=0x1,,0x0"), object("Core cpuset=0x1,0x0"), core(0)),
			"node0(core0 socket0 numanode0)"},
		"a NUMA node without processors keeps the groups": {
			v1(object("NUMANode cpuset=0x0"), object("NUMANode cpuset=0x1", core(0)), object("NUMANode cpuset=0x2", core(1))),
			"node0(group0(core0 numanode0) group1(core1 numanode1) group2(numanode2))"},
		"fast memory stays beside the ordinary": {
			v1(object("NUMANode cpuset=0x3", core(0), core(1)), object("NUMANode cpuset=0x0", info("Type", "MCDRAM"))),
			"node0(core0 core1 numanode0 numanode1)"},
		"uniform memory":        {v1(object("Socket", core(0), core(1))), "node0(socket0(core0 core1 numanode0))"},
		"a NUMA node outermost": {topology("", object("NUMANode cpuset=0x3", core(0), core(1))), "node0(core0 core1 numanode0)"},
		"several machines": {
			topology("", object("System", object("Machine", core(0), core(1)), object("Machine", core(0), core(1)))),
			"node0(core0 core1 numanode0) node1(core0 core1 numanode0)"},
	} {
		if got := outline(read(t, c.source, "node group numanode socket L1cache L2cache core"), 0); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	var groups []string
	for i := range 300 {
		groups = append(groups, object(fmt.Sprint("Group kind=", i)))
	}
	within := func(content ...string) string { return topology("2.0", object("Machine", content...)) }
	for want, source := range map[string]string{
		`line 1: hwloc XML version "4" is not 1, 2 or 3`:            topology("4.0"),
		"line 1: <topology> holds no":                               topology("2.0"),
		`line 2: object "Core": the outermost object`:               topology("2.0", core(0)),
		`line 3: object "Chip": hwloc has no such type`:             within(object("Chip")),
		`line 3: object "Core": cpuset: "0-3" is not a bitmap`:      within(object("Core cpuset=0-3")),
		`line 3: object "L2Cache": cache_size is -1; it cannot be`:  within(object("L2Cache cache_size=-1")),
		`line 3: object "OSDev": Size is "1TB"; use a whole number`: within(object("OSDev osdev_type=0", info("Size", "1TB"))),
		"limit of 256 levels":                                       within(groups...),
		"expected <topology>":                                       "<graphml/>",
	} {
		_, err := hwloc.Read(strings.NewReader(source), nil, graph.Limits{})
		graphtest.WantError(t, err, want)
	}
	_, err := hwloc.Read(strings.NewReader(server()["2"]), nil, graph.Limits{Vertices: 5})
	graphtest.WantError(t, err, "limit of 5 vertices")
}

func TestLstopo(t *testing.T) {
	if _, err := exec.LookPath("lstopo"); err != nil {
		t.Skip("lstopo is not installed")
	}
	for _, flags := range []string{"0", "v1"} {
		out, err := exec.Command("lstopo", "--input", "pack:2 numa:1 l3:1 l2:2 core:2 pu:2", "--of", "xml", "--export-xml-flags", flags).Output()
		if err != nil {
			t.Skipf("this lstopo cannot export with flags %s: %v", flags, err)
		}
		const want = "socket0(core0 core1 core2 core3 numanode0) socket1(core4 core5 core6 core7 numanode1)"
		if got := outline(read(t, string(out), "socket numanode group L3cache core"), 0); got != want {
			t.Errorf("flags %s:\n got %s\nwant %s", flags, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range server() {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		g, err := hwloc.Read(strings.NewReader(source), nil, graph.Limits{})
		if err == nil && len(graphtest.Paths(g, graph.Containment)) != g.Len() {
			t.Error("a vertex is not under the root")
		}
	})
}

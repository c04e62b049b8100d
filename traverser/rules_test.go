package traverser_test

import (
	"fmt"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser"
)

const twoNodes = "rack(node[2](socket[2](core[4], gpu, memory[2x8 GB])))"

// outcomes runs jobs one after another, and returns the totals or the verdict of each.
func outcomes(t *testing.T, tr *traverser.Traverser, jobs string) string {
	var all []string
	for i, text := range strings.Split(jobs, ";") {
		a, err := tr.Run(traverser.Allocate, int64(i), job(t, text))
		if a != nil {
			all = append(all, totals(a))
		} else {
			all = append(all, verdictOf(err))
		}
	}
	return strings.Join(all, "; ")
}

func TestRules(t *testing.T) {
	const no = "unsatisfiable"
	for _, c := range []struct{ name, jobs, simple, flexible, full string }{
		{"a slot below a node's sockets", "node(slot[2](core[4]))", "core=8", "", ""},
		{"sibling slots", "slot(core[2]), slot(gpu)", no, "gpu=1", "core=2 gpu=1"},
		{"xor_slot", "xor_slot(core[9]), xor_slot(gpu)", no, "gpu=1", ""},
		{"xor_slot never mixes", "xor_slot[5](core[4]), xor_slot[5](gpu)", no, "", ""},
		{"same-type siblings", "node(slot(core)), node(slot(gpu))", no, "", "core=1 gpu=1"},
		{"a resource beside a slot", "socket(slot(core), memory[8]!)", no, "", "core=1 memory=8"},
		{"a level left out", "slot(node(core[2]))", no, "", "core=2"},
		{"a slot that spans sockets", "slot(core[6])", no, "", "core=6"},
		{"a slot stays in one node", "slot(core[9])", no, "", ""},
		{"pools", "slot(memory[3]); slot(memory[13])", "memory=8; memory=16", "", "memory=3; memory=13"},
		{"a pool runs out", "slot[2](memory[31]); slot(memory[2]); slot(memory[1])", no + "; memory=8; memory=8", "", "memory=62; busy; memory=1"},
		{"units", "slot(memory[1 GiB])", "memory=8", "", "memory=2"},
		{"too much of a larger unit", "slot(memory[1 TB])", "memory=8", "", no},
		{"a unit that cannot be converted", "slot(memory[1 W])", "memory=8", "", "invalid"},
		{"a range in several slots", "socket(slot[2](core[1-3]))", no, "", "core=4"},
		{"a shared node in a slot", "slot(node?(socket?(core))); slot[2](node?(socket?(core)))", no + "; " + no, "", "core=1; core=2"},
		{"a slot in a slot", "slot[2](slot[2](core))", no, "", "core=4"},
		{"an exclusive node comes whole", "node!(slot(core))", "core=8 gpu=2 memory=32", "", ""},
		{"a whole node must be untouched", "slot[2](core[1], gpu); node!(slot(core)); node!(slot(core))", "core=2 gpu=2; busy; busy", "", ""},
		{"nothing held", "node(socket)", no, "", ""},
		{"an amount outside any slot", "node(socket(core))", no, "", "core=1"},
		{"an amount beside a slot", "node(memory[20], slot(core)); node(memory[20], slot(core)); node(memory[20], slot(core))",
			no + "; " + no + "; " + no, "", "core=1 memory=20; core=1 memory=20; busy"},
		{"a bare node", "slot(node)", "", "", "core=8 gpu=2 memory=32"},
		{"a huge range", "slot[2-2000000000000000:2:^](core)", "core=16", "", ""},
		{"a doubling range with no end", "slot[3+:2:*](core)", "core=12", "", ""},
		{"an unknown type", "slot(fpga)", "invalid", "", ""},
		{"an unknown type in one alternative", "or_slot(fpga), or_slot(core)", "core=1", "", ""},
		{"a misspelt type in one alternative", "or_slot(cores), or_slot(gpu)", "invalid", "", ""},
	} {
		want := c.simple
		for rules, differs := range []string{"", c.flexible, c.full} {
			if differs != "" {
				want = differs
			}
			t.Run(fmt.Sprint(c.name, "/", traverser.Rules(rules)), func(t *testing.T) {
				tr := open(t, machine(t, twoNodes), "low", traverser.Rules(rules))
				if diff := gocmp.Diff(want, outcomes(t, tr, c.jobs)); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

// parents returns the paths of the vertices of a type that an allocation touches.
func parents(a *traverser.Allocation, typ string) string {
	var paths []string
	for p := range a.Picks() {
		if a.Graph().TypeName(p.Vertex) == typ {
			paths = append(paths, strings.TrimPrefix(pathOf(a.Graph(), p.Vertex), "/cluster0/"))
		}
	}
	return strings.Join(paths, " ")
}

func TestWherePoliciesPlace(t *testing.T) {
	for _, c := range []struct{ name, policy, machine, job, typ, want string }{
		{"bestfit takes the tightest node", "bestfit", "node(core[8]), node(core[3]), node(core[5]), node(core[4])", "slot(core[4])", "node", "node3"},
		{"bestfit ranks nodes too", "bestfit", "node(core[8]), node(core[3]), node(core[5])", "node(slot(core[4]))", "node", "node2"},
		{"compact takes one rack", "compact", "rack(node[2](core)), rack(node[3](core))", "node[3](slot(core))", "rack", "rack1"},
		{"compact takes the fewest nodes", "compact", "rack(node[4](core[2])), rack(node(core[2]), node(core[4]))", "slot[6](core)", "node", "rack1/node4 rack1/node5"},
		{"compact weighs racks together", "compact", "rack(node[6](core)), rack(node(core[4])), rack(node(core[4]))", "slot[8](core)", "rack", "rack1 rack2"},
		{"a slot prefers one socket", "low", "node(socket[2](core[3])), node(socket(core[4]))", "slot(core[4])", "socket", "node1/socket0"},
		{"a slot prefers one rack", "low", "rack(node(core)), rack(node[2](core))", "slot(node[2](core))", "rack", "rack1"},
		{"a slot's drive is near its cores", "low", "rack(ssd[1x9], node(core)), rack(ssd[1x9], node(core[2]))", "slot(core[2], ssd[3])", "rack", "rack1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := mustRun(t, open(t, machine(t, c.machine), c.policy, traverser.Full), traverser.Allocate, 1, job(t, c.job))
			if diff := gocmp.Diff(c.want, parents(a, c.typ)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRangesAreReported(t *testing.T) {
	g := machine(t, "node(core[8]), node(core[4])")
	for rules, want := range map[traverser.Rules][]traverser.Count{
		traverser.Simple: {{Request: "resources[0]", Values: []int64{2}}, {Request: "resources[0].with[0].with[0]", Values: []int64{8, 4}}},
		traverser.Full:   {{Request: "resources[0]", Values: []int64{2}}, {Request: "resources[0].with[0].with[0]", Values: []int64{4}}},
	} {
		a := mustRun(t, open(t, g, "low", rules), traverser.Allocate, 1, job(t, "node[1+](slot(core[2+]))"))
		if diff := gocmp.Diff(want, a.Counts()); diff != "" {
			t.Errorf("%s: %s", rules, diff)
		}
	}
}

func TestSiblingRangesGrowTogether(t *testing.T) {
	tr := open(t, machine(t, "node(core[13], gpu)"), "low", traverser.Full)
	a := mustRun(t, tr, traverser.Allocate, 1, job(t, "slot(gpu[1+]), slot(core[1+]), slot(core[1-2]), slot(core[1+])"))
	var got []int64
	for _, c := range a.Counts() {
		got = append(got, c.Values...)
	}
	if diff := gocmp.Diff([]int64{1, 6, 2, 5}, got); diff != "" {
		t.Error(diff)
	}
}

func TestLocalitySeesEverySlot(t *testing.T) {
	// The scores of all four slots are consecutive, so they tie, and the first found wins.
	tr := open(t, machine(t, "rack[2](node[2](core))"), "locality", traverser.Simple)
	if a := mustRun(t, tr, traverser.Allocate, 1, job(t, "slot(node)")); parents(a, "node") != "rack0/node1" {
		t.Errorf("got %s", parents(a, "node"))
	}
}

func TestUsage(t *testing.T) {
	g := machine(t, "node[3](core[2], memory[1x8 GB])")
	tr := open(t, g, "lonode", traverser.Full)
	mustRun(t, tr, traverser.Allocate, 1, job(t, "slot(core, memory[3])", lasting(10)))
	tr.SetDown(vertexAt(t, g, "node2"), true)
	mustRun(t, tr, traverser.AllocateOrElseReserve, 2, job(t, "node[2]!(slot(core))"))
	want := []traverser.Usage{
		{Type: "cluster", Total: 1},
		{Type: "core", Total: 6, Allocated: 1, Down: 2, Reserved: 3},
		{Type: "memory", Unit: "GB", Total: 24, Allocated: 3, Down: 8, Reserved: 13},
		{Type: "node", Total: 3, Down: 1, Reserved: 2},
	}
	if diff := gocmp.Diff(want, tr.Usage(0)); diff != "" {
		t.Error(diff)
	}
	if diff := gocmp.Diff([]traverser.Usage{{Type: "core", Total: 1, Reserved: 1}}, tr.Usage(vertexAt(t, g, "node0/core1"))); diff != "" {
		t.Error(diff)
	}
}

func TestPoolsAreSharedOverTime(t *testing.T) {
	tr := open(t, machine(t, "node(memory[1x10])"), "low", traverser.Full)
	var starts []int64
	for id, c := range []struct{ amount, seconds int }{{6, 100}, {6, 100}, {4, 300}, {5, 50}, {6, 10}} {
		spec := job(t, fmt.Sprintf("slot(memory[%d])", c.amount), lasting(c.seconds))
		starts = append(starts, mustRun(t, tr, traverser.AllocateOrElseReserve, int64(id), spec).Start())
	}
	if diff := gocmp.Diff([]int64{0, 100, 0, 200, 250}, starts); diff != "" {
		t.Error(diff)
	}
}

// withSharedDrive returns two nodes that both contain one drive.
func withSharedDrive(t *testing.T) *graph.Graph {
	g := machine(t, "node(core, ssd), node(core)")
	b := g.Edit()
	b.AddEdge(graph.Containment, vertexAt(t, g, "node1"), vertexAt(t, g, "node0/ssd0"))
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestAVertexWithTwoParentsIsBookedOnce(t *testing.T) {
	for jobs, want := range map[string]string{
		"slot(ssd); slot(ssd)":                     "ssd=1; busy",
		"slot[2](ssd)":                             "unsatisfiable",
		"node!(slot(core)); slot(ssd); slot(core)": "core=1 ssd=1; busy; core=1",
		"slot(ssd); node!(slot(core))":             "ssd=1; busy",
		"node[2]!(slot(core))":                     "core=2 ssd=1",
	} {
		for _, name := range []string{"first", "low", "high"} {
			if got := outcomes(t, open(t, withSharedDrive(t), name, traverser.Simple), jobs); got != want {
				t.Errorf("%s under %s gave %q, want %q", jobs, name, got, want)
			}
		}
	}
}

func TestTheStepBudgetIsOwnedUpTo(t *testing.T) {
	g := machine(t, "node(core[4], gpu[2])")
	tr, err := traverser.New(g, traverser.Options{Steps: 1, Alternatives: "order"})
	if err != nil {
		t.Fatal(err)
	}
	// Greedy finds the first mix, but not the second; and the hosts' offers have no steps either.
	a, err := tr.Match(traverser.Allocate, job(t, "or_slot[2](core[3]), or_slot[2](core[1], gpu)"))
	if err != nil || a.Optimal() || totals(a) != "core=4 gpu=1" {
		t.Errorf("got %v, want the best mix so far, not proved optimal", err)
	}
	if _, err := tr.Match(traverser.Allocate, job(t, "or_slot[2](core[4]), or_slot[2](core[1], gpu)")); verdictOf(err) != "gave_up" {
		t.Errorf("got %v, want it to give up", err)
	}
}

func TestLimitsAreNamed(t *testing.T) {
	tr := open(t, machine(t, twoNodes), "low", traverser.Full)
	for text, want := range map[string]string{
		strings.Repeat("node(xor_slot(core), xor_slot(gpu)), ", 10):                       "limit of 1000 variants",
		strings.Repeat("xor_slot(core), ", 500) + strings.Repeat("slot(core), ", 500):     "limit of 100000 requests",
		"slot(or_slot[5000](core), or_slot[5000](gpu))":                                   "limit of 1000 variants",
		"or_slot[1000003](core), or_slot[1000033](gpu), or_slot[1000037](memory)":         "limit of 2^40",
		"slot[2000000000000000000](node[2000000000000000000](core[2000000000000000000]))": "does not fit the machine",
	} {
		if _, err := tr.Match(traverser.Allocate, job(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gave %v, want %q", text, err, want)
		}
	}
}

package traverser_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/traverser"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestExplanations(t *testing.T) {
	var got strings.Builder
	for _, c := range []struct {
		rules                     traverser.Rules
		before, down, job, system string
		machine                   string
	}{
		{job: "node(socket(slot(core[6])))"},
		{job: "slot(core[6])"},
		{job: "slot(core[9])", rules: traverser.Full},
		{job: "node[3](slot(core))"},
		{job: "slot[20](core)"},
		{job: "slot(node(core))"},
		{job: "slot(node[3])"},
		{job: "slot(core, ssd)"},
		{job: "slot(core, socket)"},
		{job: "slot(core, memory[20])"},
		{job: "slot(core), slot(gpu)"},
		{job: "node(socket(core))"},
		{job: "node[2](slot(core))", down: "rack0/node1"},
		{job: "node[2](slot(core))", system: `"constraints": {"ranks": ["1"]}`},
		{job: "node[2]!(slot(core))", before: "slot(core)"},
		{job: "slot(core[3])", before: "slot[4](core[2], gpu)"},
		{job: "node(socket(slot(core, gpu)))", before: "slot[4](gpu)"},
		{job: "slot[3](core[4])", before: "slot[2](core[3])"},
		{job: "or_slot[2](core[5]), or_slot[2](core, gpu)", before: "slot[3](gpu)"},
		{job: "xor_slot(core[5]), xor_slot[5](gpu)", rules: traverser.Flexible},
		{job: "node[2](slot(core)), node(slot(gpu))", rules: traverser.Full},
		{job: "slot[5+](core, gpu)"},
		{job: "or_slot[8](core[4]), or_slot[8](core[2])", system: selecting("greedy")},
		{job: "slot[4](core[4])", down: "rack0/node0/socket0/core0"},
		{job: "node[2](slot(core[8]))", rules: traverser.Full, down: "rack0/node0/socket0/core0"},
		{job: "slot(core[8]), slot(core[8])", rules: traverser.Full, down: "rack0/node0/socket0/core0"},
		{job: "node(slot(core[4], memory))", machine: "node(core[4]), node(core, memory[1x2])"},
		{job: "slot(node(core[4], memory))", machine: "node(core[4]), node(core, memory[1x2])"},
		{job: "core(slot(node))"},
		{job: "slot(core)"},
	} {
		g := machine(t, cmp.Or(c.machine, twoNodes))
		tr := open(t, g, "lonode", c.rules)
		fmt.Fprintf(&got, "== %s, under %s", c.job, c.rules)
		if c.before != "" {
			mustRun(t, tr, traverser.Allocate, 1, job(t, c.before, lasting(5400)))
			fmt.Fprintf(&got, ", after %s", c.before)
		}
		if c.down != "" {
			tr.SetDown(vertexAt(t, g, c.down), true)
			fmt.Fprintf(&got, ", with %s down", c.down)
		}
		e, err := tr.Explain(job(t, c.job, c.system))
		if err != nil {
			t.Fatal(err)
		}
		if e == nil {
			got.WriteString("\nIt matches.\n")
		} else {
			fmt.Fprintf(&got, "\n%s\n", e)
		}
	}
	const golden = "testdata/explanations.txt"
	if *update {
		if err := os.WriteFile(golden, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if diff := gocmp.Diff(string(want), got.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAShortfallIsData(t *testing.T) {
	g := machine(t, "node[3](core[4]), node(core), node(core[4])")
	tr := open(t, g, "lonode", traverser.Simple)
	mustRun(t, tr, traverser.Allocate, 1, job(t, "slot(core[3])", lasting(60)))
	tr.SetDown(vertexAt(t, g, "node1"), true)
	e, err := tr.Explain(job(t, "node[2](slot(core[2]))", `"constraints": {"ranks": ["0-3"]}`))
	if err != nil {
		t.Fatal(err)
	}
	got := e.Shortfalls[0]
	want := traverser.Shortfall{Request: "resources[0]", Line: 2, Type: "node", Needed: 2, Offered: 1, Down: 1, Busy: 1, Excluded: 1, TooSmall: 1, Text: got.Text}
	if diff := gocmp.Diff(want, got); diff != "" || e.EarliestStart != 60 || e.Verdict != traverser.Busy {
		t.Errorf("%s, start %d\n%s", e.Verdict, e.EarliestStart, diff)
	}
}

func TestWhatIsDownIsBlamedOnlyIfItCouldServe(t *testing.T) {
	for down, blamed := range map[string]bool{"node0/gpu0": false, "node1": true, "node0/core0": true} {
		g := machine(t, "node[2](core[2], gpu)")
		tr := open(t, g, "lonode", traverser.Simple)
		mustRun(t, tr, traverser.Allocate, 1, job(t, "slot(core)", lasting(0)))
		tr.SetDown(vertexAt(t, g, down), true)
		e, err := tr.Explain(job(t, "slot[4](core)"))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Contains(e.String(), "something that is down"); got != blamed {
			t.Errorf("with %s down, the explanation is: %s", down, e)
		}
	}
}

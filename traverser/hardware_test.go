package traverser_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/traverser"
)

func TestADrainedPartIsNeverGivenUnderFull(t *testing.T) {
	for _, name := range everyPolicy {
		for _, text := range []string{"slot(node!)", "slot(node)", "node!(slot(core))"} {
			for _, node := range []string{"node0", "node1"} {
				g := machine(t, twoNodes)
				tr := open(t, g, name, traverser.Full)
				tr.SetDown(vertexAt(t, g, "rack0/"+node+"/socket0/gpu0"), true)
				tr.SetDown(vertexAt(t, g, "rack0/"+node+"/socket1"), true)
				if got, want := outcomes(t, tr, text+";"+text), "core=8 gpu=2 memory=32; core=4 memory=16"; got != want {
					t.Errorf("%s under %s, with parts of %s down: got %s, want %s", text, name, node, got, want)
				}
			}
		}
	}
}

func TestAReservationDoesNotStartOnWhatIsDown(t *testing.T) {
	g := machine(t, "node(core[2])")
	tr, core := open(t, g, "low", traverser.Full), vertexAt(t, g, "node0/core1")
	a, err := tr.MatchAt(job(t, "slot(node!)", lasting(100)), 10)
	if err := errors.Join(err, tr.Commit(1, a)); err != nil {
		t.Fatal(err)
	}
	tr.SetDown(core, true)
	if started := tr.Advance(10); len(started) > 0 || tr.Planner().DownIn(a) != core {
		t.Errorf("jobs %v started, and vertex %d is said to be down", started, tr.Planner().DownIn(a))
	}
	tr.SetDown(core, false)
	if started := tr.Advance(11); len(started) != 1 {
		t.Error("it did not start once the core was up")
	}
}

func TestStorageComesFromTheNearestAncestorThatHasAny(t *testing.T) {
	const chassis = "chassis(node[2](core[2]), ssd[1x8])"
	for _, c := range []struct{ machine, rank, want string }{
		{chassis + ", " + chassis, "0-1", "chassis0; busy"},
		{chassis + ", " + chassis, "0-3", "chassis0; chassis1"},
		{chassis + ", chassis(node(core[2])), " + chassis, "0-1", "chassis0; busy"},
		{chassis + ", chassis(node[2](core[2])), " + chassis, "2-3", "chassis0 chassis1; chassis1 chassis2"},
		{"chassis(node[2](core[2]), storage_node(ssd[1x8])), chassis(node(core), storage_node(ssd[1x8]))", "0-1", "chassis0; busy"},
	} {
		for _, text := range []string{"slot(node!, ssd[8])", "slot(node(slot(core)), ssd[8])", "or_slot(node!, ssd[8]), or_slot(node[9]!)"} {
			tr := open(t, machine(t, c.machine), "lonode", traverser.Full)
			var got []string
			for id := range int64(2) {
				allowed := `"constraints": {"or": [{"ranks": ["` + c.rank + `"]}, {"hostlist": ["storage_node[0-1]"]}]}`
				a, err := tr.Run(traverser.Allocate, id, job(t, text, allowed))
				if err != nil {
					got = append(got, verdictOf(err))
				} else {
					got = append(got, strings.ReplaceAll(parents(a, "chassis"), "/cluster0/", ""))
				}
			}
			if strings.Join(got, "; ") != c.want {
				t.Errorf("%s on ranks %s of %s: got %q, want %s", text, c.rank, c.machine, got, c.want)
			}
		}
	}
}

func TestPropertiesMatchAsTheyArePrinted(t *testing.T) {
	g := machine(t, "node[3](core)")
	for i, model := range []string{"a", "b", "b=c"} {
		g.SetProperty(vertexAt(t, g, fmt.Sprint("node", i)), "model", model)
	}
	tr := open(t, g, "low", traverser.Full)
	for property, want := range map[string]int{"model": 3, "model=b": 1, "model=b=c": 1, "model=": 0, "mode": 0} {
		spec := job(t, "slot[1+](node!)", `"constraints": {"properties": ["`+property+`"]}`)
		matched := 0
		if a, _ := tr.Match(traverser.Allocate, spec); a != nil {
			matched = a.SlotCount()
		} else if why, _ := tr.Explain(spec); !strings.Contains(why.String(), fmt.Sprintf("No node has the property %q", property)) {
			t.Errorf("the refusal does not name %s: %s", property, why)
		}
		found, err := tr.Find("property=" + property)
		if err != nil || matched != want || found.Totals()["node"] != int64(want) {
			t.Errorf("%s: %d nodes match and %d are found (%v), want %d", property, matched, found.Totals()["node"], err, want)
		}
	}
}

func TestARequestThatHoldsNothingIsWarnedOf(t *testing.T) {
	for text, want := range map[string]int{"node(socket(core!, memory[8]))": 1, "node(socket!(memory[8]))": 0, "node(socket(core!, memory[8]?))": 0} {
		if got := open(t, machine(t, twoNodes), "low", traverser.Simple).Warnings(job(t, text)); len(got) != want {
			t.Errorf("%s: got %q, want %d warnings", text, got, want)
		}
	}
}

// Releasing by rank is a shortcut for releasing each vertex there.
func TestReleasingRanksAgreesWithReleasingVertices(t *testing.T) {
	released := 0
	for seed := range 300 {
		d := newDice(seed)
		quick := open(t, machine(t, d.varied()), "low", traverser.Full)
		a, _ := quick.Run(traverser.Allocate, 1, job(t, d.of("slot[2-5](node!)", "node[2-4](slot(core))", "slot(rack!)", "slot[2-9](core), license")))
		if a == nil {
			continue
		}
		g, slow, nodes := a.Graph(), quick.Fork(), slices.Collect(a.Nodes())
		node := nodes[d.IntN(len(nodes))]
		vertices := slices.DeleteFunc(slices.Collect(maps.Keys(held(a))), func(v graph.Vertex) bool {
			return !strings.HasPrefix(pathOf(g, v)+"/", pathOf(g, node)+"/")
		})
		ranks, err := idset.Parse(fmt.Sprint(g.Rank(node)))
		if err := errors.Join(err, quick.Planner().ReleaseRanks(1, ranks), slow.Release(1, vertices)); err != nil {
			t.Fatal(err)
		}
		describe := func(tr *traverser.Traverser) string {
			text := fmt.Sprint(tr.Usage(g.Subsystem(graph.Containment).Root()))
			if rest, _ := tr.Job(1); rest != nil {
				text += fmt.Sprint(describePlain(g, asPlain(rest)), rest.Totals(), rest.Slots(), tr.Cancel(1))
			}
			return text + cancelAll(tr, nil)
		}
		if got, want := describe(quick), describe(slow); got != want {
			t.Fatalf("seed %d: got\n%s\nwant\n%s", seed, got, want)
		}
		released++
	}
	if released < 100 {
		t.Errorf("only %d jobs fitted, so the test shows little", released)
	}
}

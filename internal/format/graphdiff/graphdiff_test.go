package graphdiff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/format/graphcodec"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

// randomMachine has some of six nodes in two racks, with pools, properties and a second subsystem.
func randomMachine(t *testing.T, random *rand.Rand) *graph.Graph {
	b := graph.NewBuilder(graph.Limits{})
	add := func(subsystem string, parent graph.Vertex, typ string, id int, rank, size int64) graph.Vertex {
		spec := graph.Spec{Type: typ, Basename: typ, ID: int64(id), UniqID: int64(b.Len()), Rank: rank, Size: size}
		if random.IntN(4) == 0 {
			spec.Properties = []graph.Property{{Key: "k", Value: fmt.Sprint(random.IntN(2))}}
		}
		v := b.Add(spec)
		if parent == graph.None {
			b.SetRoot(subsystem, v)
		} else {
			b.AddEdge(subsystem, parent, v)
		}
		return v
	}
	root := add(graph.Containment, graph.None, "cluster", 0, -1, 1)
	racks := []graph.Vertex{add(graph.Containment, root, "rack", 0, -1, 1), add(graph.Containment, root, "rack", 1, -1, 1)}
	var feeds []graph.Vertex
	if random.IntN(3) > 0 {
		panel := add("power", graph.None, "panel", 0, -1, 1)
		feeds = []graph.Vertex{add("power", panel, "feed", 0, -1, 1), add("power", panel, "feed", 1, -1, 1)}
	}
	for rank, id := range random.Perm(6)[:1+random.IntN(6)] {
		node := add(graph.Containment, racks[(id+random.IntN(8)/7)%2], "node", id, int64(rank), 1)
		for core := range 1 + random.IntN(3) {
			add(graph.Containment, node, "core", core, int64(rank), 1)
		}
		add(graph.Containment, node, "memory", 0, int64(rank), 8+random.Int64N(2))
		if feeds != nil {
			b.AddEdge("power", feeds[random.IntN(8)/7], node)
		}
	}
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// contents is all of g but for order, numbers and ranks.
func contents(g *graph.Graph) (lines []string) {
	for v := range graph.Vertex(g.Len()) {
		if !g.Has(v) {
			continue
		}
		line := fmt.Sprint(g.Name(v), g.Size(v), g.Properties(v))
		for _, s := range g.Subsystems() {
			if s.Path(v) != "" {
				line += fmt.Sprint(s.Path(v), len(s.Parents(v)))
			}
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func allUp(graph.Vertex) bool { return false }

func TestAnEditEqualsItsFile(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		live := randomMachine(t, random)
		for range 5 {
			file, before := randomMachine(t, random), graphtest.Describe(live)
			e, err := New(live, file, allUp)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			if diff := cmp.Diff(contents(file), contents(e.Graph)) + cmp.Diff(before, graphtest.Describe(live)); diff != "" {
				t.Fatalf("seed %d (-want +got):\n%s", seed, diff)
			}
			edit, err := graphcodec.EncodeEdit(live, e.Graph)
			if err == nil {
				_, err = graphcodec.ApplyEdit(live, edit)
			}
			if err != nil {
				t.Fatalf("seed %d: storing it: %v", seed, err)
			}
			live = e.Graph
			nodeAt := map[int64]string{}
			for v := range graph.Vertex(live.Len()) {
				if !live.Has(v) {
					continue
				}
				if node, seen := nodeAt[live.Rank(v)]; seen && node != nodeOf(live, v) {
					t.Fatalf("seed %d: rank %d is in %q and %q", seed, live.Rank(v), node, nodeOf(live, v))
				}
				nodeAt[live.Rank(v)] = nodeOf(live, v)
			}
			if again, err := New(live, file, allUp); err != nil || again.Reshaped || len(again.Changes()) > 0 {
				t.Fatalf("seed %d: a second time gave %v, %v", seed, again, err)
			}
		}
	}
}

func TestChangesAreGrouped(t *testing.T) {
	read := func(text string) *graph.Graph {
		g, err := load.Read(strings.NewReader(text), load.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return g
	}
	e, err := New(read("Licenses=cad:2\nNodeName=n[8-12] CPUs=2 Features=old"),
		read("ClusterName=new\nLicenses=cad:5\nNodeName=n[1-2] CPUs=2\nNodeName=n[9-12] CPUs=2 Gres=gpu:1 Weight=5\nDownNodes=n9"), allUp)
	if err != nil {
		t.Fatal(err)
	}
	want := []Change{
		{"remove", "core=2 node=1 socket=1", "n8"},
		{"add", "cad=3", ""}, {"add", "core=2 node=1 socket=1", "n[1-2]"}, {"add", "gpu=1", "n[9-12]"},
		{"unset", "old", "n[9-12]"}, {"set", "weight=5", "n[9-12]"}, {"drain", "", "n9"},
	}
	if diff := cmp.Diff(want, e.Changes()); diff != "" || len(e.Warnings) != 2 {
		t.Errorf("warnings %q; changes (-want +got):\n%s", e.Warnings, diff)
	}
}

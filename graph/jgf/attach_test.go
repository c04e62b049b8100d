package jgf_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/jgf"
)

func attach(t testing.TB, g *graph.Graph, doc string) *graph.Graph {
	t.Helper()
	grown, err := jgf.Attach(g, strings.NewReader(doc))
	if err != nil {
		t.Fatal(err)
	}
	return grown
}

func TestAttachAddsOnlyWhatIsNew(t *testing.T) {
	g := read(t, small)
	grown := attach(t, g, document([]string{
		node(10, "qpu", "/cluster0/n07/qpu10", `"rank": 4`),
		node(11, "node", "/cluster0/n07", `"rank": 4`, `"name": "n07"`),
		node(12, "changed", "/cluster0", `"size": 9`),
		node(13, "memory", "/cluster0/n07/memory2"),
	}, "11>10", "12>11", "12>13", "11>13"))
	check(t, grown,
		"0 cluster cluster0 id=0 rank=-1 1 c:/cluster0[1 4]",
		smallLines[1], smallLines[2],
		"10 qpu qpu10 id=10 rank=4 1 c:/cluster0/n07/qpu10[]",
		"11 node n07 id=7 rank=4 1 c:/cluster0/n07[3 2]")
	check(t, g, smallLines...)
}

func TestAttachGivesAnOldVertexNoNewPath(t *testing.T) {
	grown := attach(t, read(t, small), document([]string{
		`{"id": "3", "metadata": {"type": "panel", "paths": {"power": "/panel3"}}}`, host,
	}, `{"source": "3", "target": "1", "metadata": {"subsystem": "power"}}`))
	check(t, grown, append(smallLines[:3:3], "3 panel panel3 id=3 rank=-1 1 p:/panel3[1]")...)
}

func TestAttachRestoresARemovedVertex(t *testing.T) {
	b := read(t, small).Edit()
	b.Remove(2)
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	check(t, attach(t, g, small), smallLines[0], strings.Replace(smallLines[1], "[2]", "[3]", 1), smallLines[2])
}

func TestAFailedAttachChangesNothing(t *testing.T) {
	g := read(t, small)
	gpu := node(3, "gpu", "/cluster0/gpu3")
	for doc, want := range map[string]string{
		document([]string{gpu, node(4, "cluster", "/other")}):                "two roots",
		document([]string{cluster, gpu}, "0>3", "3>9"):                       `no node has the id "9"`,
		document([]string{cluster, memory, gpu}, "2>3", "3>0"):               "has a cycle",
		document([]string{cluster, node(1, "gpu", "/cluster0/gpu1")}, "0>1"): "have the uniq_id 1",
	} {
		if _, err := jgf.Attach(g, strings.NewReader(doc)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", doc, err, want)
		}
		check(t, g, smallLines...)
	}
}

func TestAttachFindsVerticesAtUnusualPaths(t *testing.T) {
	b := read(t, small).Edit()
	b.SetPath(graph.Containment, 1, "/moved/far/host")
	b.AddEdge(graph.Containment, 1, b.Add(graph.Spec{Type: "disk", Name: "a/b", UniqID: 3, Rank: -1, Size: 1}))
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	grown := attach(t, g, document([]string{
		node(3, "disk", "/moved/far/host/a/b"), node(4, "gpu", "/moved/far/host/a/b/gpu4"),
	}, "3>4"))
	if got := grown.Subsystem(graph.Containment).Children(3); grown.Len() != 5 || len(got) != 1 {
		t.Errorf("there are %d vertices, and the disk has the children %v", grown.Len(), got)
	}
}

// grid has racks of nodes with 120 cores each, and a document that adds a node to the first.
func grid(t testing.TB, racks, nodes int) (*graph.Graph, string) {
	b := graph.NewBuilder(graph.Limits{})
	add := func(typ string, id int, parent graph.Vertex) graph.Vertex {
		v := b.Add(graph.Spec{Type: typ, Basename: typ, ID: int64(id), UniqID: int64(b.Len()), Rank: -1, Size: 1})
		if parent != graph.None {
			b.AddEdge(graph.Containment, parent, v)
		}
		return v
	}
	b.SetRoot(graph.Containment, add("cluster", 0, graph.None))
	for r := range racks {
		rack := add("rack", r, 0)
		for n := range nodes {
			host := add("node", r*nodes+n, rack)
			for c := range 120 {
				add("core", c, host)
			}
		}
	}
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	const id, path = 9_000_000, "/cluster0/rack0/node9000000"
	vertices, edges := []string{node(1, "rack", "/cluster0/rack0"), node(id, "node", path)}, []string{fmt.Sprint("1>", id)}
	for c := id + 1; c <= id+120; c++ {
		vertices, edges = append(vertices, node(c, "core", fmt.Sprint(path, "/core", c))), append(edges, fmt.Sprint(id, ">", c))
	}
	return g, document(vertices, edges...)
}

func TestAttachAllocatesForTheDocument(t *testing.T) {
	cost := func(racks int) float64 {
		g, doc := grid(t, racks, 64)
		return testing.AllocsPerRun(1, func() { attach(t, g, doc) })
	}
	if small, large := cost(2), cost(20); large > 1.2*small {
		t.Errorf("%v allocations, and %v on ten times the machine", small, large)
	}
}

func BenchmarkAttachANode(b *testing.B) {
	for _, racks := range []int{176, 1} {
		b.Run(fmt.Sprint("racks=", racks), func(b *testing.B) {
			g, doc := grid(b, racks, 11264/racks)
			b.ReportAllocs()
			for b.Loop() {
				attach(b, g, doc)
			}
		})
	}
}

package graph_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

// history makes the same calls on an edit and on a list, from which it can build the graph whole.
type history struct {
	edit  *graph.Builder
	calls []func(*graph.Builder)
}

func (h *history) do(call func(*graph.Builder)) {
	call(h.edit)
	h.calls = append(h.calls, call)
}

// keepPaths notes the paths that an edit of g keeps, whatever happens to the edges.
func (h *history) keepPaths(g *graph.Graph) {
	for _, s := range g.Subsystems() {
		unusual := s.UnusualPaths()
		for v := range graph.Vertex(g.Len()) {
			if path := s.Path(v); len(s.Parents(v)) > 1 || slices.Contains(unusual, v) {
				h.calls = append(h.calls, func(b *graph.Builder) { b.SetPath(s.Name(), v, path) })
			}
		}
	}
}

// change makes one random call. Paths are given anew for each edit, so those go to paths.
func (h *history) change(rng *rand.Rand, paths *history) {
	subsystem := []string{graph.Containment, graph.Containment, "power"}[rng.IntN(3)]
	v, w := graph.Vertex(rng.IntN(h.edit.Len())), graph.Vertex(rng.IntN(h.edit.Len()))
	switch id := rng.Int64N(3); rng.IntN(8) {
	case 0:
		h.do(func(b *graph.Builder) { b.Remove(max(v, 1)) })
	case 1:
		h.do(func(b *graph.Builder) { b.AddEdge(subsystem, min(v, w), max(v, w)) })
	case 2:
		h.do(func(b *graph.Builder) { b.AddEdge(subsystem, v, w) })
	case 3:
		h.do(func(b *graph.Builder) { b.DeclareSubsystem(subsystem) })
		paths.do(func(b *graph.Builder) { b.SetPath(subsystem, v, []string{"", "/cluster0/box1", "/x"}[id]) })
	default:
		h.do(func(b *graph.Builder) { b.AddEdge(subsystem, v, add(b, "box", id)) })
	}
}

func TestEditsGiveWhatAWholeBuildGives(t *testing.T) {
	limits, refused := graph.Limits{Levels: 5}, 0
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 0))
		h := history{edit: graph.NewBuilder(limits)}
		h.do(func(b *graph.Builder) { b.SetRoot(graph.Containment, add(b, "cluster", 0)) })
		h.do(func(b *graph.Builder) { add(b, "rack", 0, 0) })
		g := build(t, h.edit)
		for range 15 {
			before := graphtest.Describe(g)
			next := history{g.Edit(), slices.Clone(h.calls)}
			paths := history{edit: next.edit}
			paths.keepPaths(g)
			for range rng.IntN(6) {
				next.change(rng, &paths)
			}
			whole := graph.NewBuilder(limits)
			for _, call := range slices.Concat(next.calls, paths.calls) {
				call(whole)
			}
			want, wantErr := whole.Build()
			got, err := next.edit.Build()
			equal(t, fmt.Sprint("error of seed ", seed), fmt.Sprint(wantErr), fmt.Sprint(err))
			equal(t, "the old graph", before, graphtest.Describe(g))
			if err != nil || wantErr != nil {
				refused++
				continue
			}
			equal(t, fmt.Sprint("seed ", seed), graphtest.Describe(want), graphtest.Describe(got))
			for i, s := range got.Subsystems() {
				equal(t, "unusual paths", want.Subsystems()[i].UnusualPaths(), s.UnusualPaths())
				equal(t, "edges", cap(must(want.Subsystems()[i].Store().ListEdges())), cap(must(s.Store().ListEdges())))
			}
			equal(t, "lookup", want.Lookup("/cluster0/box1"), got.Lookup("/cluster0/box1"))
			g, h = got, next
		}
	}
	if refused == 0 {
		t.Error("no edit made a cycle or too many levels")
	}
}

// addNode adds a node with 120 cores.
func addNode(b *graph.Builder, parent graph.Vertex, id int) graph.Vertex {
	node := add(b, "node", int64(id), parent)
	for core := range int64(120) {
		add(b, "core", core, node)
	}
	return node
}

func removeNode(b *graph.Builder, node graph.Vertex) {
	for v := node; v <= node+120; v++ {
		b.Remove(v)
	}
}

// racks starts a machine whose vertex 1 is the first rack of 64 nodes, and whose vertex 2 is its first node.
func racks(n int) *graph.Builder {
	b := graph.NewBuilder(graph.Limits{})
	b.SetRoot(graph.Containment, add(b, "cluster", 0))
	for r := range n {
		rack := add(b, "rack", int64(r), 0)
		for id := range 64 {
			addNode(b, rack, 64*r+id)
		}
	}
	return b
}

// The edits fill pages of added vertices, and pass the point at which the graph gets new arrays.
func TestManyEditsInARow(t *testing.T) {
	g, whole := build(t, racks(1)), racks(1)
	for i := range 12 {
		edit := g.Edit()
		for _, b := range []*graph.Builder{edit, whole} {
			removeNode(b, graph.Vertex(2+121*i))
			b.AddEdge(graph.Containment, 0, addNode(b, 1, i))
			b.Add(graph.Spec{Type: "pdu", Name: "odd", UniqID: 7, Rank: int64(i), Down: true})
		}
		g = build(t, edit)
	}
	if !slices.Equal(graphtest.Describe(build(t, whole)), graphtest.Describe(g)) {
		t.Error("the edited graph differs from the one that was built whole")
	}
}

func TestEditsOfOneGraphAreIndependent(t *testing.T) {
	b := sample()
	b.Remove(ssd)
	b = build(t, b).Edit()
	gpu := add(b, "gpu", 0, node)
	g := build(t, b)
	g.SetProperty(node, "colour", "red")
	before := graphtest.Describe(g)
	edit := func(i int64) *graph.Graph {
		b := g.Edit()
		b.Remove([]graph.Vertex{core, gpu}[i%2])
		add(b, fmt.Sprint("type", i), i, node)
		edited := must(b.Build())
		edited.SetProperty(node, "colour", fmt.Sprint(i))
		return edited
	}
	edits := make([]*graph.Graph, 4)
	var group sync.WaitGroup
	for i := range edits {
		group.Go(func() { edits[i] = edit(int64(i)) })
	}
	equal(t, "the old graph meanwhile", before, graphtest.Describe(g))
	group.Wait()
	equal(t, "the old graph", before, graphtest.Describe(g))
	for i, edited := range edits {
		want := vertices{[]graph.Vertex{gpu, core}[i%2], gpu + 1}
		equal(t, "children", want, edited.Subsystem(graph.Containment).Children(node))
		equal(t, "type", fmt.Sprint("type", i), edited.TypeName(gpu+1))
		equal(t, "property", []graph.Property{{Key: "colour", Value: fmt.Sprint(i)}}, edited.Properties(node))
	}
}

func TestAnEditMovesAnOldEdge(t *testing.T) {
	b := build(t, sample()).Edit()
	b.MoveEdge("power", node, core)
	b.MoveEdge("power", rack0, node)
	b.MoveEdge(graph.Containment, rack0, node)
	g := build(t, b)
	equal(t, "containment", 0, len(g.Subsystem(graph.Containment).Children(node)))
	equal(t, "an edge that moved back", vertices{node, shelf}, g.Subsystem(graph.Containment).Children(rack0))
	equal(t, "paths in power", []string{"/panel0/node0", "/panel0/node0/core0", "/panel0"}, graphtest.Paths(g, "power"))
}

func TestChangesFrom(t *testing.T) {
	g := build(t, sample())
	b := g.Edit()
	gpu, gone := add(b, "gpu", 0, rack1), add(b, "gpu", 1, rack1)
	b.SetPath("power", gpu, "/p")
	for _, v := range (vertices{ssd, gone, core, ssd}) {
		b.Remove(v)
	}
	edited := build(t, b)
	changes, _ := edited.ChangesFrom(g)
	equal(t, "changes", graph.Changes{
		Removed: vertices{core, ssd},
		Edges:   []graph.AddedEdge{{Subsystem: graph.Containment, Parent: rack1, Child: gpu}},
		Paths:   []graph.GivenPath{{Subsystem: "power", Vertex: gpu, Path: "/p"}},
	}, changes)
	for _, other := range []*graph.Graph{nil, edited, build(t, sample())} {
		if _, ok := edited.ChangesFrom(other); ok {
			t.Error("there are changes from a graph that was not edited")
		}
	}
}

func replaceNode(g *graph.Graph, node graph.Vertex) *graph.Graph {
	b := g.Edit()
	removeNode(b, node)
	addNode(b, 1, 0)
	return must(b.Build())
}

func TestAnEditAllocatesForTheChange(t *testing.T) {
	cost := func(n int) uint64 {
		g := build(t, racks(n))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		replaceNode(g, 2)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if small, large := cost(2), cost(20); large > 2*small {
		t.Errorf("an edit takes %d bytes, and %d on ten times the machine", small, large)
	}
}

func BenchmarkBuild(b *testing.B) {
	b.Run("whole", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			must(racks(176).Build())
		}
	})
	b.Run("edits in a row", func(b *testing.B) {
		g, node := must(racks(176).Build()), graph.Vertex(2)
		b.ReportAllocs()
		for b.Loop() {
			g, node = replaceNode(g, node), graph.Vertex(g.Len())
		}
	})
}

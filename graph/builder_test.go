package graph_test

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

type vertices = []graph.Vertex

// add makes a vertex under the given parents in containment.
func add(b *graph.Builder, typ string, id int64, parents ...graph.Vertex) graph.Vertex {
	v := b.Add(graph.Spec{Type: typ, Basename: typ, ID: id, UniqID: int64(b.Len()), Rank: -1, Size: 1})
	for _, parent := range parents {
		b.AddEdge(graph.Containment, parent, v)
	}
	return v
}

// The vertices of sample.
const (
	cluster graph.Vertex = iota
	rack0
	rack1
	node
	core
	shelf
	ssd
	panel
)

// sample has a shelf that two racks share, and a panel that powers the node.
func sample() *graph.Builder {
	b := graph.NewBuilder(graph.Limits{})
	b.SetRoot(graph.Containment, add(b, "cluster", 0))
	add(b, "rack", 0, cluster)
	add(b, "rack", 1, cluster)
	add(b, "node", 0, rack0)
	add(b, "core", 0, node)
	add(b, "shelf", -1, rack1, rack0)
	add(b, "ssd", 0, shelf)
	b.SetRoot("power", add(b, "panel", 0))
	b.AddEdge("power", panel, node)
	return b
}

func build(t *testing.T, b *graph.Builder) *graph.Graph {
	t.Helper()
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestVerticesKeepTheirSpecs(t *testing.T) {
	specs := []graph.Spec{
		{Type: "cluster", Basename: "lab", Name: "lab0", Rank: -1, Size: 1},
		{Type: "node", Basename: "n", Name: "n08", ID: 8, UniqID: 1, Rank: 3, Size: 1, Down: true},
		{Type: "memory", Basename: "dimm", Name: "dimm", ID: -1, UniqID: 70, Rank: 3, Size: 1 << 40, Unit: "B"},
		{Type: "memory", Basename: "dimm", Name: "dimm1", ID: 1, UniqID: 3, Unit: "B", Properties: []graph.Property{{Key: "ecc"}}},
	}
	b := graph.NewBuilder(graph.Limits{})
	for _, spec := range specs {
		b.Add(spec)
	}
	g := build(t, b)
	var got []graph.Spec
	for v := range graph.Vertex(g.Len()) {
		got = append(got, graph.Spec{
			Type: g.TypeName(v), Basename: g.Basename(v), Name: g.Name(v), ID: g.ID(v), UniqID: g.UniqID(v),
			Rank: g.Rank(v), Size: g.Size(v), Unit: g.Unit(v), Down: g.Down(v), Properties: g.Properties(v),
		})
	}
	equal(t, "specs", specs, got)
}

func TestTypesAndSubsystemsKeepTheirOrder(t *testing.T) {
	b := graph.NewBuilder(graph.Limits{})
	b.DeclareType("zone")
	b.DeclareSubsystem("power")
	b.SetRoot("network", add(b, "switch", 0))
	add(b, "zone", 0)
	g := build(t, b)
	equal(t, "types", "cluster core socket gpu node rack slot xor_slot ssd storage_node zone switch", strings.Join(g.Types(), " "))
	var names []string
	for _, s := range g.Subsystems() {
		names = append(names, s.Name())
	}
	equal(t, "subsystems", []string{"containment", "power", "network"}, names)
	if typ, ok := g.TypeNamed("switch"); !ok || typ != g.Type(0) {
		t.Errorf("TypeNamed(switch) = %d, %t, want %d", typ, ok, g.Type(0))
	}
	if _, ok := g.TypeNamed("pdu"); ok || g.Subsystem("water") != nil {
		t.Error("found a type or subsystem that was never named")
	}
}

func TestProperties(t *testing.T) {
	b := graph.NewBuilder(graph.Limits{})
	v := b.Add(graph.Spec{Type: "node", Properties: []graph.Property{{Key: "z", Value: "1"}, {Key: "a", Value: ""}, {Key: "z", Value: "2"}}})
	g := build(t, b)
	edited := build(t, g.Edit())
	g.SetProperty(v, "m", "3")
	g.SetProperty(v, "a", "4")
	equal(t, "properties", []graph.Property{{Key: "a", Value: "4"}, {Key: "m", Value: "3"}, {Key: "z", Value: "2"}}, g.Properties(v))
	equal(t, "revision", 2, g.Revision())
	equal(t, "properties of the copy", []graph.Property{{Key: "a", Value: ""}, {Key: "z", Value: "2"}}, edited.Properties(v))
	if value, ok := edited.Property(v, "a"); value != "" || !ok {
		t.Errorf("Property(a) = %q, %t, want an empty value", value, ok)
	}
	if _, ok := edited.Property(v, "m"); ok {
		t.Error("the copy has a property that was set later")
	}
}

func TestEdgesKeepTheirOrderAndCountOnce(t *testing.T) {
	b := sample()
	b.AddEdge(graph.Containment, rack1, shelf)
	b.AddEdge(graph.Containment, rack0, shelf)
	b.AddEdge(graph.Containment, rack0, core)
	s := build(t, b).Subsystem(graph.Containment)
	equal(t, "children", vertices{node, shelf, core}, s.Children(rack0))
	equal(t, "parents", vertices{rack1, rack0}, s.Parents(shelf))
	equal(t, "parents of the root", nil, s.Parents(cluster))
}

func TestMoveEdge(t *testing.T) {
	b := sample()
	b.MoveEdge("power", node, core)
	b.MoveEdge("power", node, ssd)
	g := build(t, b)
	equal(t, "containment", vertices{}, g.Subsystem(graph.Containment).Children(node))
	equal(t, "power", vertices{core, ssd}, g.Subsystem("power").Children(node))
}

func TestBuilderRefuses(t *testing.T) {
	chain := func(n int) func(*graph.Builder) {
		return func(b *graph.Builder) {
			for v := add(b, "box", 0); int(v) < n-1 && b.Err() == nil; {
				v = add(b, "box", int64(v)+1, v)
			}
		}
	}
	ring := func(n int) func(*graph.Builder) {
		return func(b *graph.Builder) {
			chain(n)(b)
			b.AddEdge(graph.Containment, graph.Vertex(n-1), 0)
		}
	}
	for want, c := range map[string]struct {
		limits graph.Limits
		fill   func(*graph.Builder)
	}{
		"limit of 3 vertices":        {graph.Limits{Vertices: 3}, chain(4)},
		"limit of 3 levels":          {graph.Limits{Levels: 3}, chain(4)},
		"limit of 256 levels":        {fill: chain(100_000)},
		"limit of 50000000 vertices": {fill: func(b *graph.Builder) { b.Grow(1e12, 0) }},
		"limit of 100000000 edges":   {fill: func(b *graph.Builder) { b.Grow(0, math.MaxInt64) }},
		"limit of 64 subsystems": {fill: func(b *graph.Builder) {
			for i := range 64 {
				b.DeclareSubsystem(strings.Repeat("s", i+1))
			}
		}},
		"limit of 2^61": {fill: func(b *graph.Builder) {
			b.Add(graph.Spec{Type: "pool", Size: 1 << 61})
			b.Add(graph.Spec{Type: "pool", Size: 1})
		}},
		`cycle: "box0" -> "box0";`:                     {fill: ring(1)},
		`cycle: "box0" -> "box1" -> "box2" -> "box0";`: {fill: ring(3)},
		`"box7" -> ...;`:                               {fill: ring(1000)},
		`"x0" has no type`:                             {fill: func(b *graph.Builder) { b.Add(graph.Spec{Basename: "x"}) }},
		"cannot be negative":                           {fill: func(b *graph.Builder) { b.Add(graph.Spec{Type: "x", Size: -1}) }},
		"has rank 4294967296":                          {fill: func(b *graph.Builder) { b.Add(graph.Spec{Type: "x", Rank: 1 << 32}) }},
		"there is no vertex 5":                         {fill: func(b *graph.Builder) { add(b, "x", 0, 5) }},
		`two roots, "a0" and "b0"`: {fill: func(b *graph.Builder) {
			b.SetRoot("power", add(b, "a", 0))
			b.SetRoot("power", add(b, "b", 0))
		}},
		"already been built": {fill: func(b *graph.Builder) { b.Build() }},
	} {
		b := graph.NewBuilder(c.limits)
		c.fill(b)
		_, err := b.Build()
		graphtest.WantError(t, err, want)
	}
	b := graph.NewBuilder(graph.Limits{Vertices: 3, Levels: 3})
	chain(3)(b)
	equal(t, "vertices at the limits", 3, build(t, b).Len())
}

func TestEditLeavesTheOriginal(t *testing.T) {
	g := build(t, sample())
	before := graphtest.Describe(g)
	b := g.Edit()
	b.Remove(node)
	b.Remove(core)
	b.Remove(panel)
	gpu := add(b, "gpu", 0, rack0)
	edited := build(t, b)

	equal(t, "original", before, graphtest.Describe(g))
	equal(t, "new vertex", panel+1, gpu)
	equal(t, "has", []bool{false, true, false}, []bool{edited.Has(node), edited.Has(shelf), edited.Has(gpu + 1)})
	equal(t, "children", vertices{shelf, gpu}, edited.Subsystem(graph.Containment).Children(rack0))
	equal(t, "root of power", graph.None, edited.Subsystem("power").Root())
	equal(t, "paths", []string{
		"/cluster0", "/cluster0/rack0", "/cluster0/rack1", "/cluster0/rack1/shelf", "/cluster0/rack1/shelf/ssd0", "/cluster0/rack0/gpu0",
	}, graphtest.Paths(edited, graph.Containment))
	equal(t, "lookup of a removed vertex", nil, edited.Lookup("/cluster0/rack0/node0"))
}

package graph_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

func TestPathsFollowTheFirstParent(t *testing.T) {
	g := build(t, sample())
	equal(t, "containment", []string{
		"/cluster0", "/cluster0/rack0", "/cluster0/rack1", "/cluster0/rack0/node0", "/cluster0/rack0/node0/core0",
		"/cluster0/rack1/shelf", "/cluster0/rack1/shelf/ssd0",
	}, graphtest.Paths(g, graph.Containment))
	equal(t, "power", []string{"/panel0/node0", "/panel0"}, graphtest.Paths(g, "power"))
	equal(t, "appended", "at /panel0", string(g.Subsystem("power").AppendPath([]byte("at "), panel)))
	equal(t, "nothing appended", "at ", string(g.Subsystem("power").AppendPath([]byte("at "), core)))
}

func TestGivenPaths(t *testing.T) {
	b := sample()
	b.SetPath(graph.Containment, node, "/elsewhere/n")
	b.SetPath(graph.Containment, rack1, "")
	b.SetPath("power", ssd, "/panel0/unwired")
	g := build(t, b)
	equal(t, "paths", []string{"/cluster0", "/cluster0/rack0", "/elsewhere/n", "/elsewhere/n/core0"}, graphtest.Paths(g, graph.Containment))
	equal(t, "below a given path", vertices{core}, g.Lookup("/elsewhere/n/core0"))
	equal(t, "the replaced path", nil, g.Lookup("/cluster0/rack0/node0"))
	equal(t, "a path without edges", vertices{ssd}, g.Lookup("/panel0/unwired"))
}

func TestLookup(t *testing.T) {
	b := sample()
	twin := add(b, "core", 0, node)
	slashed := add(b, "a/b", 0, node)
	g := build(t, b)
	for path, want := range map[string]vertices{
		"/cluster0":                   {cluster},
		"/cluster0/rack0/node0/core0": {core, twin},
		"/cluster0/rack0/node0/a/b0":  {slashed},
		"/cluster0/rack0/shelf/ssd0":  {ssd},
		"/cluster0/rack1/shelf/ssd0":  {ssd},
		"/panel0/node0":               {node},
		"/panel0/node0/core0":         nil,
		"/cluster0/":                  nil,
		"/cluster0/rack":              nil,
		"/cluster00":                  nil,
		"cluster0":                    nil,
		"":                            nil,
	} {
		equal(t, path, want, g.Lookup(path))
	}
}

// Whatever the shape and the given paths, a vertex is found by its path, and Edit keeps that path.
func TestRandomGraphsKeepTheirPaths(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		b := graph.NewBuilder(graph.Limits{})
		b.SetRoot(graph.Containment, add(b, "cluster", 0))
		given := map[graph.Vertex]string{}
		for range 20 {
			earlier := func() graph.Vertex { return graph.Vertex(random.IntN(b.Len())) }
			v := add(b, "box", random.Int64N(3), vertices{earlier(), earlier(), earlier()}[:random.IntN(4)]...)
			if random.IntN(4) == 0 {
				given[v] = []string{"", "/cluster0/box1", "/x", fmt.Sprint("/x/", v)}[random.IntN(4)]
				b.SetPath(graph.Containment, v, given[v])
			}
		}
		g := build(t, b)
		edited := build(t, g.Edit())
		for v := range graph.Vertex(g.Len()) {
			path := g.Subsystem(graph.Containment).Path(v)
			if want, ok := given[v]; ok && path != want {
				t.Fatalf("seed %d: vertex %d has path %q, want %q", seed, v, path, want)
			}
			if path != "" && !slices.Contains(g.Lookup(path), v) {
				t.Fatalf("seed %d: vertex %d is not found at %q", seed, v, path)
			}
			if after := edited.Subsystem(graph.Containment).Path(v); after != path {
				t.Fatalf("seed %d: Edit moved vertex %d from %q to %q", seed, v, path, after)
			}
		}
	}
}

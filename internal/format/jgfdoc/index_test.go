package jgfdoc

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/slotwise/slotwise/graph"
)

// tangle builds a graph with repeated names, second parents and paths that ignore the edges.
func tangle(t *testing.T, rng *rand.Rand) *graph.Graph {
	b := graph.NewBuilder(graph.Limits{})
	for i := range 40 {
		v := b.Add(graph.Spec{Type: "x", Basename: "x", ID: rng.Int64N(3), UniqID: int64(100 - i), Rank: rng.Int64N(2), Size: 1})
		if i == 0 {
			b.SetRoot(graph.Containment, v)
			continue
		}
		for range 1 + rng.IntN(2) {
			b.AddEdge(graph.Containment, graph.Vertex(rng.IntN(i)), v)
		}
		if rng.IntN(6) == 0 {
			b.SetPath(graph.Containment, v, fmt.Sprintf("/elsewhere%d/y", i))
		}
	}
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestIndexFindsEveryVertex(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		g := tangle(t, rng)
		x, s := NewIndex(g), g.Subsystem(graph.Containment)
		for _, i := range rng.Perm(g.Len()) {
			v := graph.Vertex(i)
			if got := x.Find(s.AppendPath(nil, v), g.Rank(v), g.UniqID(v)); got != v {
				t.Fatalf("seed %d: %s gave vertex %d, want %d", seed, s.Path(v), got, v)
			}
			if got := x.Find(s.AppendPath(nil, v), g.Rank(v), -1); got == graph.None || s.Path(got) != s.Path(v) || g.Rank(got) != g.Rank(v) {
				t.Fatalf("seed %d: %s with another uniq_id gave vertex %d", seed, s.Path(v), got)
			}
		}
		for _, path := range []string{"", "/", "x0", s.Path(0) + "/", s.Path(0) + "/x9/x0"} {
			if got := x.Find([]byte(path), g.Rank(0), 0); got != graph.None {
				t.Errorf("seed %d: %q gave vertex %d", seed, path, got)
			}
		}
		if got := x.Find([]byte(s.Path(0)), 5, 100); got != graph.None {
			t.Errorf("seed %d: another rank gave vertex %d", seed, got)
		}
	}
}

func TestIndexListsOnlyTheParentsOnThePath(t *testing.T) {
	b := graph.NewBuilder(graph.Limits{})
	add := func(typ string, id int64) graph.Vertex {
		return b.Add(graph.Spec{Type: typ, Basename: typ, ID: id, Size: 1})
	}
	b.SetRoot(graph.Containment, add("cluster", 0))
	for id := range int64(100) {
		node := add("node", id)
		b.AddEdge(graph.Containment, 0, node)
		b.AddEdge(graph.Containment, node, add("core", 0))
	}
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	x := NewIndex(g)
	if got := x.Find([]byte("/cluster0/node50/core0"), 0, 0); got != 102 || len(x.folders) != 3 {
		t.Errorf("got vertex %d from %d folders, want 102 from 3", got, len(x.folders))
	}
}

package tracesim

import (
	"fmt"
	"sort"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

const (
	maxNodes      = 10_000_000
	maxProcessors = 1 << 30
)

// Cluster returns a machine of n nodes and nothing else.
func Cluster(n int) (*graph.Graph, error) {
	if n < 1 || n > maxNodes {
		return nil, fmt.Errorf("cannot simulate %d nodes; use from 1 to %d", n, maxNodes)
	}
	b := graph.NewBuilder(graph.Limits{})
	root := b.Add(graph.Spec{Type: "cluster", Basename: "cluster", Rank: -1, Size: 1})
	b.SetRoot(graph.Containment, root)
	for id := range int64(n) {
		b.AddEdge(graph.Containment, root, b.Add(graph.Spec{Type: "node", Basename: "node", ID: id, UniqID: id + 1, Rank: id, Size: 1}))
	}
	return b.Build()
}

// The types of vertex that a trace's processor can stand for.
const (
	Node = "node"
	Core = "core"
)

// HasCores reports whether a machine is described down to its cores.
func HasCores(g *graph.Graph) bool {
	for v := range graph.Vertex(g.Len()) {
		if g.Has(v) && g.TypeName(v) == Core {
			return true
		}
	}
	return false
}

// jobspecFor asks for so many processors, wherever they are.
func jobspecFor(processor string, n, seconds int64) *jobspec.Jobspec {
	return &jobspec.Jobspec{Duration: seconds, Resources: []jobspec.Resource{{
		Type: jobspec.Slot, Count: jobspec.Exactly(n), Label: "task",
		With: []jobspec.Resource{{Type: processor, Count: jobspec.Exactly(1)}},
	}}}
}

// usable returns the most of a type that one job can start with on the idle machine. The matcher is
// asked, since some may be down, under something that is down, or out of the root's reach.
func usable(g *graph.Graph, matching traverser.Options, typ string) (int, error) {
	idle, err := traverser.New(g, matching)
	if err != nil {
		return 0, err
	}
	fails := func(n int) bool {
		_, err := idle.MatchAt(jobspecFor(typ, int64(n)+1, 1), 0)
		return err != nil
	}
	// A pool has more than its one vertex.
	most := g.Len()
	for most < maxProcessors && !fails(most) {
		most *= 2
	}
	return sort.Search(most, fails), nil
}

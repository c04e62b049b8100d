package scheduler

import (
	"maps"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/traverser"
)

// Resources returns a job's resources. A slot's are pools in a graph of its worker alone, so that every format can show them.
func (j *Job) Resources() *traverser.Allocation {
	if j.Slot == nil {
		return j.Allocation
	}
	b := graph.NewBuilder(graph.Limits{})
	add := func(parent graph.Vertex, typ, name string, size int64) graph.Vertex {
		v := b.Add(graph.Spec{Type: typ, Basename: typ, Name: name, ID: -1, UniqID: int64(b.Len()), Rank: -1, Size: size})
		if parent != graph.None {
			b.AddEdge(graph.Containment, parent, v)
		}
		return v
	}
	parent := add(graph.None, "cluster", "workers", 1)
	b.SetRoot(graph.Containment, parent)
	for _, level := range []string{slots.LevelRack, slots.LevelNode} {
		if j.place[level] != "" {
			parent = add(parent, level, j.place[level], 1)
		}
	}
	parent = add(parent, slots.LevelWorker, j.Slot.Worker, 1)
	var picks []traverser.Pick
	for _, name := range slices.Sorted(maps.Keys(j.Slot.Profile)) {
		if amount := j.Slot.Profile[name]; amount > 0 {
			picks = append(picks, traverser.Pick{Vertex: add(parent, name, name, j.total[name]), Amount: amount, Exclusive: true})
		}
	}
	if picks == nil {
		picks = []traverser.Pick{{Vertex: parent, Exclusive: true}}
	}
	// A worker's names and amounts were checked when it registered, so none of these can fail.
	g, _ := b.Build()
	t, _ := traverser.New(g, traverser.Options{Rules: traverser.Full})
	a, _ := t.Place(picks, 0, 0)
	return a
}

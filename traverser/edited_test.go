package traverser_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser"
)

// edit removes some subtrees of g, and adds copies of some of the first graph's.
func (d dice) edit(tb testing.TB, first, g *graph.Graph) *graph.Graph {
	b, was := g.Edit(), first.Subsystem(graph.Containment)
	var remove func(v graph.Vertex)
	remove = func(v graph.Vertex) {
		b.Remove(v)
		for _, child := range g.Subsystem(graph.Containment).Children(v) {
			remove(child)
		}
	}
	var graft func(parent, v graph.Vertex, shift int64)
	graft = func(parent, v graph.Vertex, shift int64) {
		twin := b.Add(graph.Spec{Type: first.TypeName(v), Basename: first.Basename(v), ID: first.ID(v),
			UniqID: first.UniqID(v) + shift, Rank: first.Rank(v), Size: first.Size(v)})
		b.AddEdge(graph.Containment, parent, twin)
		for _, child := range was.Children(v) {
			graft(twin, child, shift)
		}
	}
	v := graph.Vertex(d.upTo(first.Len() - 1))
	for range d.IntN(4) {
		if parent := was.Parents(v)[0]; parent != 0 {
			v = parent
		}
	}
	switch parent := was.Parents(v)[0]; {
	case !g.Has(v):
		graft(parent, v, 0)
	case d.IntN(3) == 0:
		graft(parent, v, int64(g.Len()*(d.IntN(2)*2-1)))
	case d.IntN(3) == 0:
		remove(v)
		graft(parent, v, 0)
	default:
		remove(v)
	}
	edited, err := b.Build()
	if err != nil {
		tb.Fatal(err)
	}
	return edited
}

func TestAnEditedMachineMatchesAsAFreshOne(t *testing.T) {
	for seed := range 500 {
		d := newDice(seed)
		contents, rules := d.varied(), []traverser.Rules{traverser.Simple, traverser.Full, traverser.Full}[d.IntN(3)]
		if d.IntN(2) == 0 {
			contents = d.small(d.IntN(2) == 0)
		}
		first, name := machine(t, contents), d.of("first", "firstnodex", "low", "high", "hinodex", "bestfit", "compact", "locality")
		edited := open(t, first, name, rules)
		// Early-stop policies remember earlier jobs, which a fresh traverser would not.
		busy := !named(t, name).Traits().EarlyStop
		for id := range int64(d.upTo(10)) {
			if busy {
				_, _ = edited.Run(traverser.AllocateOrElseReserve, -id, job(t, d.of("slot(node!)", "slot[2](core)", "slot(rack!)"), lasting(300))) // if it fits
			}
			if err := edited.SetGraph(d.edit(t, first, edited.Graph())); err != nil {
				t.Fatal(err)
			}
		}
		fresh := open(t, edited.Graph(), name, rules)
		for id := range int64(10) {
			if saved, err := edited.SaveJob(nil, -id); err == nil {
				if err := fresh.RestoreJob(-id, saved); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
		}
		for id := range int64(12) {
			text := d.simpleJob()
			if rules == traverser.Full && d.IntN(3) > 0 {
				text = d.fullJob(d.IntN(2) == 0)
			}
			spec, op := job(t, text, lasting(100*d.upTo(5))), []traverser.Op{traverser.Allocate, traverser.AllocateOrElseReserve}[d.IntN(2)]
			answer := func(tr *traverser.Traverser) string {
				a, err := tr.Run(op, id+1, spec)
				if err != nil {
					why, _ := tr.Explain(spec)
					return fmt.Sprintf("%v %+v", err, why)
				}
				free, _ := tr.Find("sched-now=free")
				return fmt.Sprint(a.Start(), slices.Collect(a.Picks()), a.Slots(), tr.Usage(0), held(free))
			}
			if want, got := answer(fresh), answer(edited); want != got {
				t.Errorf("seed %d, %s, %v, machine %s, job %s:\nfresh  %.600s\nedited %.600s", seed, name, rules, contents, text, want, got)
				break
			}
		}
	}
}

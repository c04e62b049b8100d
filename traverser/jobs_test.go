package traverser_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

func TestAStaleAllocationIsRefused(t *testing.T) {
	tr := open(t, machine(t, "node(core[2])"), "high", traverser.Simple)
	spec := job(t, "slot(core)")
	stale, err := tr.Match(traverser.Allocate, spec)
	if err != nil {
		t.Fatal(err)
	}
	mustRun(t, tr, traverser.Allocate, 1, spec)
	if err := tr.Commit(2, stale); err == nil || !strings.Contains(err.Error(), "node0/core1") {
		t.Errorf("booking core1 twice gave %v", err)
	}
	if _, err := tr.Run(traverser.Allocate, 1, spec); err == nil {
		t.Error("one id was used twice")
	}
	if err := errors.Join(tr.Cancel(1), tr.Commit(2, stale)); err != nil {
		t.Errorf("the core is free again, but: %v", err)
	}
	if err := tr.Cancel(1); !errors.Is(err, traverser.ErrNoJob) {
		t.Errorf("a second cancel gave %v", err)
	}
}

func TestAnOverdueJobKeepsItsResources(t *testing.T) {
	tr := open(t, machine(t, "node(core)"), "low", traverser.Simple)
	spec := job(t, "slot(core)", lasting(100))
	mustRun(t, tr, traverser.Allocate, 1, spec)
	mustRun(t, tr, traverser.AllocateOrElseReserve, 2, spec)
	if started := tr.Advance(500); started != nil {
		t.Errorf("job %v started on a core that job 1 still has", started)
	}
	if _, err := tr.Run(traverser.Allocate, 3, spec); verdictOf(err) != "busy" {
		t.Errorf("got %v, want busy", err)
	}
	if a := mustRun(t, tr, traverser.WithoutAllocatingFuture, 0, spec); a.Start() != 501 {
		t.Errorf("the earliest start is %d, want the next second", a.Start())
	}
	if err := tr.Cancel(1); err != nil {
		t.Fatal(err)
	}
	if diff := gocmp.Diff([]int64{2}, tr.Advance(500)); diff != "" {
		t.Error(diff)
	}
}

func TestReleaseFreesExactlyWhatIsListed(t *testing.T) {
	g := machine(t, "node[2](core[2])")
	tr := open(t, g, "low", traverser.Simple)
	mustRun(t, tr, traverser.Allocate, 1, job(t, "node[2]!(slot(core))"))
	first := []graph.Vertex{vertexAt(t, g, "node0"), vertexAt(t, g, "node0/core0"), vertexAt(t, g, "node0/core1")}
	if err := tr.Release(1, first); err != nil {
		t.Fatal(err)
	}
	if tr.Release(1, []graph.Vertex{vertexAt(t, g, "node1"), first[0]}) == nil {
		t.Error("a vertex was released twice")
	}
	rest, _ := tr.Job(1)
	if got := parents(rest, "node") + " " + totals(rest); got != "node1 core=2" || len(rest.Slots()[0].Shares) != 0 {
		t.Errorf("the job has %s and the slots %v", got, rest.Slots())
	}
	if a := mustRun(t, tr, traverser.Allocate, 2, job(t, "node!(slot(core))")); parents(a, "node") != "node0" {
		t.Errorf("the next job got %s", parents(a, "node"))
	}
}

func TestJobsSurviveChangesToTheMachine(t *testing.T) {
	g := machine(t, "node[3](core[2])")
	tr := open(t, g, "lonode", traverser.Simple)
	mustRun(t, tr, traverser.Allocate, 1, job(t, "slot(core)"))
	mustRun(t, tr, traverser.Allocate, 2, job(t, "slot[3](core)"))
	tr.SetDown(vertexAt(t, g, "node2/core0"), true)

	b := g.Edit()
	b.Remove(vertexAt(t, g, "node0"))
	b.AddEdge(graph.Containment, vertexAt(t, g, "node1"), b.Add(graph.Spec{Type: "core", Basename: "core", ID: 2, UniqID: 99, Size: 1}))
	changed, err := b.Build()
	if err == nil {
		err = tr.SetGraph(changed)
	}
	if err != nil {
		t.Fatal(err)
	}
	if a, _ := tr.Job(1); a != nil {
		t.Error("job 1 lost its only core, but lives")
	}
	if a, _ := tr.Job(2); totals(a) != "core=2" {
		t.Errorf("job 2 has %s, want its two cores on node1", totals(a))
	}
	if a := mustRun(t, tr, traverser.Allocate, 3, job(t, "slot[1+](core)")); totals(a) != "core=2" {
		t.Errorf("%s is free, want the new core and the one that is up", totals(a))
	}
}

func TestAChangedPropertyIsSeen(t *testing.T) {
	g := machine(t, "node[2](core)")
	tr := open(t, g, "low", traverser.Simple)
	spec := job(t, "slot(core)", `"constraints": {"properties": ["fast"]}`)
	if _, err := tr.Match(traverser.Allocate, spec); verdictOf(err) != "unsatisfiable" {
		t.Fatalf("got %v", err)
	}
	g.SetProperty(vertexAt(t, g, "node1"), "fast", "")
	if a := mustRun(t, tr, traverser.Allocate, 1, spec); parents(a, "node") != "node1" {
		t.Errorf("got %s", parents(a, "node"))
	}
}

func TestSavedJobsComeBackAsTheyWere(t *testing.T) {
	g := machine(t, twoNodes)
	before, after := open(t, g, "first", traverser.Full), open(t, g, "low", traverser.Simple)
	labelled := job(t, "socket(slot(core))")
	labelled.Resources[0].Label = "near"
	for id, spec := range []*jobspec.Jobspec{
		job(t, "node!(slot[2](core[1+]))", lasting(50)),
		job(t, "or_slot[2](core[3], memory[3]), or_slot[2](gpu)", lasting(50)),
		job(t, "slot[2](node(core))", lasting(70)),
		labelled,
	} {
		want := mustRun(t, before, traverser.AllocateOrElseReserve, int64(id), spec)
		saved, err := before.SaveJob(nil, int64(id))
		if err != nil {
			t.Fatal(err)
		}
		for n := range saved {
			if after.RestoreJob(int64(id), saved[:n]) == nil {
				t.Fatalf("job %d was restored from %d of its %d bytes", id, n, len(saved))
			}
		}
		if err := after.RestoreJob(int64(id), saved); err != nil {
			t.Fatal(err)
		}
		got, running := after.Job(int64(id))
		describe := func(a *traverser.Allocation) string {
			return fmt.Sprint(a.Start(), a.End(), a.Endless(), slices.Collect(a.Picks()), a.Slots(), a.Counts())
		}
		if diff := gocmp.Diff(describe(want), describe(got)); diff != "" || running != (want.Start() == 0) {
			t.Errorf("job %d, running %t: %s", id, running, diff)
		}
		if running && after.RestoreJob(99, saved) == nil {
			t.Errorf("job %d runs twice", id)
		}
	}
}

func TestSetEndStopsAtTheNextReservation(t *testing.T) {
	tr := open(t, machine(t, "node(core)"), "low", traverser.Simple)
	spec := job(t, "slot(core)", lasting(100))
	mustRun(t, tr, traverser.Allocate, 1, spec)
	later, err := tr.MatchAt(spec, 300)
	if err := errors.Join(err, tr.Commit(2, later), tr.SetEnd(1, 300)); err != nil {
		t.Fatal(err)
	}
	if err := tr.SetEnd(1, 301); verdictOf(err) != "busy" {
		t.Errorf("got %v, want busy", err)
	}
	if e, err := tr.ExplainAt(spec, 350); err != nil || e.EarliestStart != 400 || !strings.Contains(e.String(), "no node has any free") {
		t.Errorf("at 350: %v (%v)", e, err)
	}
	if a, _ := tr.Job(1); a.End() != 300 {
		t.Errorf("the job ends at %d", a.End())
	}
}

func TestMatchAfterPrefersWhatIsBusyNow(t *testing.T) {
	for _, name := range []string{"first", "low", "high", "lonodex"} {
		for _, text := range []string{"slot[3](node(core))", "node[3]!(slot(core))", "slot[3](core)"} {
			g := machine(t, "node[4](core)")
			tr := open(t, g, name, traverser.Simple)
			for id, path := range []string{"node1/core0", "node2/core0"} {
				a, err := tr.Place([]traverser.Pick{{Vertex: vertexAt(t, g, path), Exclusive: true}}, 0, 100)
				if err := errors.Join(err, tr.Commit(int64(id), a)); err != nil {
					t.Fatal(err)
				}
			}
			a, err := tr.MatchAfter(job(t, text), 0)
			if err != nil || a.Start() != 100 || !strings.Contains(parents(a, "node"), "node1 node2") {
				t.Fatalf("%s under %s: got %s (%v), want both busy nodes", text, name, parents(a, "node"), err)
			}
			a, _ = tr.MatchAfter(job(t, strings.Replace(text, "3", "2", 1)), 100)
			if parents(a, "node") != "node1 node2" {
				t.Errorf("%s under %s: got %s, want only the busy nodes", text, name, parents(a, "node"))
			}
		}
	}
}

package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/flux/fluxtest"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// listing gives each vertex but the root as its path, with its rank and properties.
func listing(g *graph.Graph) (lines []string) {
	for v := graph.Vertex(1); int(v) < g.Len(); v++ {
		if !g.Has(v) {
			continue
		}
		line := fmt.Sprint(g.Subsystem(graph.Containment).Path(v), " ", g.Rank(v))
		for _, p := range g.Properties(v) {
			line += " " + p.Key
		}
		lines = append(lines, strings.TrimPrefix(line, "/cluster0/"))
	}
	return lines
}

func TestExecutionOverrulesTheGraph(t *testing.T) {
	for name, c := range map[string]struct {
		execution string
		graph     []string
		want      []string
		warning   string
	}{
		"a nested instance has its own ranks, core ids and properties": {
			execution: `"R_lite": [{"rank": "0", "children": {"core": "0-1", "gpu": "3"}}], "nodelist": ["n5"], "properties": {"fast": "0"}`,
			graph:     []string{"n5 5", "n5/socket1 5", "n5/socket1/core7 5", "n5/socket1/core6 5", "n5/gpu3 5"},
			want:      []string{"n5 0 fast", "n5/socket1 0", "n5/socket1/core1 0", "n5/socket1/core0 0", "n5/gpu3 0"},
		},
		"brokers that share a host keep their order": {
			execution: `"R_lite": [{"rank": "0", "children": {"core": "0"}}, {"rank": "1", "children": {"core": "1"}}], "nodelist": ["n0,n0"]`,
			graph:     []string{"n0 2", "n0 1"},
			want:      []string{"n0 1", "n0 0", "n0/core1 1", "n0/core0 0"},
		},
		"excluded nodes and reserved cores are left out": {
			execution: `"R_lite": [{"rank": "1", "children": {"core": "1"}}], "nodelist": ["n1"]`,
			graph:     []string{"n0 0", "n0/core0 0", "n0/ssd0 0", "n1 1", "n1/core0 1", "n1/core1 1", "n1/gpu0 1", "ssd1 -1"},
			want:      []string{"n1 1", "n1/core1 1", "ssd1 -1"},
		},
		"shorthand gets its cores": {
			execution: `"R_lite": [{"rank": "0", "children": {"core": "0-1"}}], "nodelist": ["n3"]`,
			graph:     []string{"rack0 -1", "rack0/n3 3"},
			want:      []string{"rack0 -1", "rack0/n3 0", "rack0/n3/core0 0", "rack0/n3/core1 0"},
		},
		"hosts with other names go by their order": {
			execution: `"R_lite": [{"rank": "0", "children": {"core": "0"}}], "nodelist": ["real"]`,
			graph:     []string{"n0 0", "n0/core0 0"},
			want:      []string{"n0 0", "n0/core0 0"},
			warning:   `calls the host "real" by the name "n0"`,
		},
	} {
		m, err := Read(fmt.Appendf(nil, `{"version": 1, "execution": {%s}, "scheduling": %s}`, c.execution, fluxtest.Graph(c.graph...)), graph.Limits{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if diff := cmp.Diff(c.want, listing(m.Graph)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if got := strings.Join(m.Warnings, "\n"); !strings.Contains(got, c.warning) || (got == "") != (c.warning == "") {
			t.Errorf("%s: warnings %q", name, got)
		}
	}
}

func TestUnusualDocuments(t *testing.T) {
	const execution = `"execution": {"R_lite": [{"rank": "0", "children": {"core": "0"}}], "nodelist": ["n0"], "expiration": 9223372036.0}`
	m := must(Read([]byte(`{"version": 1, `+execution+`, "scheduling": {"writer": "other", "children": []}}`), graph.Limits{}))
	if len(m.Warnings) != 1 || m.Expiration != 0 || m.Graph.Len() != 3 {
		t.Errorf("with another scheduler's key and Fluxion's time for no end: %+v", m)
	}
	for r, want := range map[string]string{
		`{"version": 1}`: `"execution" is missing`,
		`{"version": 1, ` + execution + `, "scheduling": {"graph": {"nodes": []}}}`:           `"scheduling" key`,
		`{"version": 1, ` + execution + `, "scheduling": ` + fluxtest.Graph("rack0 -1") + `}`: "lacks 1 of the nodes",
	} {
		if _, err := Read([]byte(r), graph.Limits{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", r, err, want)
		}
	}
}

func held(a *traverser.Allocation) (names []string) {
	for p := range a.Picks() {
		for v := p.Vertex; p.Exclusive && v < p.Vertex+graph.Vertex(p.Count); v++ {
			names = append(names, fmt.Sprint(strings.TrimPrefix(a.Subsystem().Path(v), "/cluster0/"), "=", p.Amount))
		}
	}
	slices.Sort(names)
	return names
}

func TestAJobsRSaysWhatItHolds(t *testing.T) {
	const (
		cores   = `{type: slot, count: 3, label: t, with: [{type: core, count: 1}]}`
		node    = `{type: node, count: 1, exclusive: true, with: [{type: slot, count: 1, label: t, with: [{type: core, count: 1}]}]}`
		storage = `{type: slot, count: 1, label: t, with: [{type: core, count: 1}, {type: ssd, count: 60}]}`
	)
	for _, format := range Formats {
		for _, resources := range []string{cores, storage, node} {
			m := must(Read([]byte(fluxtest.WithStorage), graph.Limits{}))
			tr := must(traverser.New(m.Graph, traverser.Options{Rules: traverser.Full}))
			a := must(tr.Match(traverser.Allocate, must(jobspec.Parse("", []byte("resources: ["+resources+"]")))))
			r := must(must(NewEncoder(format)).Job(a, 7))
			r.Execution.Window = Window{Start: 10.5, Expiration: 20.5}
			if want := format != NoGraph || resources == storage; (r.Scheduling != nil) != want || r.Execution.Slots != 7 {
				t.Errorf("%s of %s: the graph is %s, with %d slots", format, resources, r.Scheduling, r.Execution.Slots)
			}
			picks, window, err := m.Held(must(json.Marshal(r)), idset.Set{})
			if err != nil || window != r.Execution.Window {
				t.Fatalf("%s of %s: window %v, %v", format, resources, window, err)
			}
			want, got := held(a), held(must(tr.Place(picks, 0, 0)))
			// Of a whole node, only the full graph has all the parts.
			if resources == node && format != FullGraph {
				notCore := func(name string) bool { return !strings.Contains(name, "core") }
				want, got = slices.DeleteFunc(want, notCore), slices.DeleteFunc(got, notCore)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s of %s (-want +got):\n%s", format, resources, diff)
			}
		}
	}
}

func TestHeldLeavesOutFreedAndUnknownRanks(t *testing.T) {
	m := must(Read([]byte(fluxtest.FourNodes), graph.Limits{}))
	picks, _, err := m.Held([]byte(`{"version": 1, "execution": {"R_lite": [{"rank": "0-1,9", "children": {"core": "0-3"}},
		{"rank": "2", "children": {"core": "1,3,8", "gpu": "1"}}], "nodelist": ["n[0-2,9]"]}}`), idset.Of(0))
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"n1/core0=1", "n1/core1=1", "n1/core2=1", "n1/core3=1", "n1=1", "n2/core1=1", "n2/core3=1", "n2/gpu1=1"}
	if diff := cmp.Diff(want, held(must(must(traverser.New(m.Graph, traverser.Options{})).Place(picks, 0, 0)))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWhatFluxCannotTakeIsLeftOutOrRefused(t *testing.T) {
	m := must(Read([]byte(fluxtest.FourNodes), graph.Limits{}))
	for _, name := range []string{"+batch", "a|b"} {
		m.Graph.SetProperty(m.hosts[2], name, "")
	}
	tr, encoder := must(traverser.New(m.Graph, traverser.Options{})), must(NewEncoder(NoGraph))
	job := func(with string) (*R, error) {
		spec := "{resources: [{type: slot, count: 1, label: t, with: [" + with + "]}], attributes: {system: {constraints: {ranks: ['2']}}}}"
		return encoder.Job(must(tr.Match(traverser.Allocate, must(jobspec.Parse("", []byte(spec))))), 1)
	}
	if diff := cmp.Diff(map[string]string{"gpu": "2"}, must(job("{type: core, count: 1}")).Execution.Properties); diff != "" {
		t.Errorf("properties (-want +got):\n%s", diff)
	}
	if _, err := job("{type: gpu, count: 1}"); !errors.Is(err, ErrNoCore) {
		t.Errorf("a job with no core: %v", err)
	}
}

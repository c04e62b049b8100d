package writers_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
	"github.com/slotwise/slotwise/traverser"
)

const (
	clusterNode = `{"id": "100", "metadata": {"type": "cluster", "id": 0, "rank": -1, "paths": {"containment": "/cluster0"}}}`
	heldNode    = `{"id": "101", "metadata": {"type": "node", "id": 3, "rank": 3, "exclusive": true, "paths": {"containment": "/cluster0/node3"}}}`
	nodeEdge    = `{"source": "100", "target": "101"}`
	wholeNode   = `resources: [{type: node, count: 1, exclusive: true}]`
)

func document(nodes []string, edges ...string) string {
	return `{"graph": {"nodes": [` + strings.Join(nodes, ", ") + `], "edges": [` + strings.Join(edges, ", ") + "]}}\n"
}

func TestJGFKeys(t *testing.T) {
	m := newMachine()
	node := m.child(m.root, graph.Spec{Type: "node", Basename: "n", Name: "n08", ID: 8, Rank: 2,
		Properties: []graph.Property{{Key: "b", Value: "1"}, {Key: "a"}}})
	ssd := m.child(node, graph.Spec{Type: "ssd", ID: -1, Rank: 2, Size: 500, Unit: "GiB"})
	m.SetRoot("power", node)
	m.AddEdge("power", node, ssd)
	a := match(t, m.traverser(t, traverser.Options{Subsystem: "power"}),
		`resources: [{type: slot, count: 1, label: task, with: [{type: ssd, count: 500, label: scratch}]}]`)
	wantOutput(t, "jgf", a, document([]string{
		`{"id": "102", "metadata": {"type": "ssd", "name": "ssd", "id": -1, "rank": 2, "unit": "GiB", "exclusive": true, "size": 500, ` +
			`"paths": {"containment": "/cluster0/n08/ssd", "power": "/n08/ssd"}, "ephemeral": {"label": "scratch"}}}`,
		`{"id": "101", "metadata": {"type": "node", "basename": "n", "name": "n08", "id": 8, "rank": 2, "properties": {"a": "", "b": "1"}, ` +
			`"paths": {"containment": "/cluster0/n08", "power": "/n08"}}}`,
	}, `{"source": "101", "target": "102", "metadata": {"subsystem": "power"}}`))
}

func TestJGFOfTheRootAlone(t *testing.T) {
	wantOutput(t, "jgf", find(t, oneNode(t, traverser.Options{}), "names=cluster0"), document([]string{
		`{"id": "100", "metadata": {"type": "cluster", "id": 0, "rank": -1, "exclusive": true, "paths": {"containment": "/cluster0"}}}`,
	}))
}

func TestJGFCounters(t *testing.T) {
	tr := oneNode(t, traverser.Options{})
	if err := tr.Commit(1, match(t, tr, `resources: [{type: core, count: 1, exclusive: true}]`)); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, "jgf", find(t, tr, "agfilter=true"), document([]string{
		strings.TrimSuffix(heldNode, "}}") + `, "agfilter": {"core": "used:1, total:2"}}}`,
		`{"id": "100", "metadata": {"type": "cluster", "id": 0, "rank": -1, "exclusive": true, "paths": {"containment": "/cluster0"}, ` +
			`"agfilter": {"core": "used:1, total:2", "memory": "used:0, total:8", "node": "used:0, total:1"}}}`,
	}, nodeEdge))
}

func TestShorthand(t *testing.T) {
	tr := oneNode(t, traverser.Options{})
	short := document([]string{heldNode, clusterNode}, nodeEdge)
	wantOutput(t, "jgf_shorthand", match(t, tr, wholeNode), strings.TrimSuffix(short, "}\n")+`, "writer": "fluxion:jgf_shorthand"}`+"\n")
	wantOutput(t, "jgf_shorthand", place(t, tr, node3), short)
	for _, a := range []*traverser.Allocation{place(t, tr, core0, memory0), find(t, tr, "status=up")} {
		wantOutput(t, "jgf_shorthand", a, write(t, "jgf", a))
	}
}

func TestShorthandLeavesNoEdgeDangling(t *testing.T) {
	m := newMachine()
	node := m.node(3)
	core := m.parts(m.parts(node, "socket", 0), "core", 0)
	got := write(t, "jgf_shorthand", place(t, m.traverser(t, traverser.Options{}), node, core))
	if want := strings.TrimSuffix(document([]string{heldNode, clusterNode}, nodeEdge), "}\n"); !strings.HasPrefix(got, want) {
		t.Errorf("got %s, want it to start with %s", got, want)
	}
}

func TestJGFLoadsAgain(t *testing.T) {
	tr := racks(t, 2)
	whole := write(t, "jgf", find(t, tr, "status=up"))
	g, err := load.Read(strings.NewReader(whole), load.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := graphtest.Count(g, "core"); got != 2*96 {
		t.Errorf("got %d cores, want %d", got, 2*96)
	}
	again, err := traverser.New(g, traverser.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(whole, write(t, "jgf", find(t, again, "status=up"))); diff != "" {
		t.Errorf("(-first +second):\n%s", diff)
	}
}

package writers_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
	"github.com/slotwise/slotwise/traverser"
)

func TestRLiteSortsByTheTextOfChildren(t *testing.T) {
	m := newMachine()
	m.parts(m.node(0), "core", 2)
	m.parts(m.node(1), "core", 10)
	m.parts(m.node(2), "core", 0, 1, 2, 3)
	both := m.node(3)
	m.parts(both, "gpu", 0)
	m.parts(both, "core", 0, 1, 2, 3)
	m.parts(m.node(7), "core", 2)
	m.parts(m.node(6), "core", 2)
	m.parts(m.child(m.root, graph.Spec{Type: "storage_node", Rank: 9}), "gpu", 1, 3)
	wantOutput(t, "rlite", m.leaves(t), `[{"rank": "3", "children": {"core": "0-3", "gpu": "0"}}, {"rank": "2", "children": {"core": "0-3"}}, `+
		`{"rank": "1", "children": {"core": "10"}}, {"rank": "0,6-7", "children": {"core": "2"}}, {"rank": "9", "children": {"gpu": "1,3"}}]`+"\n")
}

func TestRLiteShowsOnlyWhatIsInsideNodes(t *testing.T) {
	m := newMachine()
	m.parts(m.root, "core", -1)
	m.parts(m.parts(m.parts(m.root, "chassis", 0), "socket", 0), "gpu", 5)
	node := m.node(0)
	m.parts(m.parts(node, "socket", 0), "core", 0, 1)
	m.parts(m.parts(m.parts(node, "socket", 1), "core", 0, 1, 2), "pu", 8, 9)
	m.parts(m.node(-1), "memory", 0)
	wantOutput(t, "rlite", m.leaves(t), `[{"rank": "0", "children": {"core": "0-2"}}]`+"\n")
}

func TestWithoutCores(t *testing.T) {
	a := place(t, oneNode(t, traverser.Options{}), node3, memory0)
	_, err := newWriter(t, "rlite").Append(nil, a)
	graphtest.WantError(t, err, "only the cores and GPUs of nodes")
	for _, format := range []string{"rv1", "rv1_nosched", "rv1_shorthand"} {
		wantOutput(t, format, a, "")
	}
}

func TestNegativeRanksAndIDs(t *testing.T) {
	for _, c := range []struct {
		rank, core, gpu int64
		want            string
	}{
		{-1, 0, 0, `by rank, and "node" has none`},
		{1, -1, 0, `by id, and one in "node1" has none`},
		{1, 0, -2, `by id, and one in "node1" has none`},
	} {
		m := newMachine()
		node := m.node(c.rank)
		m.parts(node, "core", 5, c.core)
		m.parts(node, "gpu", 5, c.gpu)
		a := m.leaves(t)
		for _, format := range []string{"rlite", "rv1", "rv1_nosched", "rv1_shorthand"} {
			_, err := newWriter(t, format).Append(nil, a)
			graphtest.WantError(t, err, c.want)
		}
	}
}

func TestRV1(t *testing.T) {
	m := newMachine()
	m.parts(m.node(2, graph.Property{Key: "a", Value: "z"}, graph.Property{Key: "a-b"}), "core", 0)
	m.parts(m.node(0, graph.Property{Key: "a"}, graph.Property{Key: "a-b"}), "core", 0)
	m.parts(m.node(1, graph.Property{Key: "a-b"}), "core", 1)
	m.parts(m.node(3, graph.Property{Key: "unlisted"}), "memory", 0)
	m.parts(m.child(m.root, graph.Spec{Type: "node", Name: "login", Rank: 4}), "core", 0)
	wantOutput(t, "rv1_nosched", m.leaves(t), `{"version": 1, "execution": {`+
		`"R_lite": [{"rank": "0,2,4", "children": {"core": "0"}}, {"rank": "1", "children": {"core": "1"}}], "nodelist": ["node[0-2],login"], `+
		`"properties": {"a": "0", "a-b": "0-2", "a=z": "2"}, "starttime": 10, "expiration": 70}}`+"\n")
}

func TestRV1SchedulingAndQueue(t *testing.T) {
	const execution = `{"version": 1, "execution": {"R_lite": [{"rank": "3", "children": {"core": "0-1"}}], "nodelist": ["node3"], "starttime": 0, `
	tr := oneNode(t, traverser.Options{})
	job, found := match(t, tr, wholeNode+"\nattributes: {system: {duration: 5, queue: batch}}"), find(t, tr, "status=up")
	wantOutput(t, "rv1_nosched", job, execution+`"expiration": 5}}`+"\n")
	for format, inner := range map[string]string{"rv1": "jgf", "rv1_shorthand": "jgf_shorthand"} {
		wantOutput(t, format, job, execution+`"expiration": 5}, "scheduling": `+strings.TrimSpace(write(t, inner, job))+
			`, "attributes": {"system": {"scheduler": {"queue": "batch"}}}}`+"\n")
		wantOutput(t, format, found, execution+`"expiration": 0}, "scheduling": `+strings.TrimSpace(write(t, "jgf", found))+"}\n")
	}
}

func TestRV1FollowsTheRFCOnlyUnderFull(t *testing.T) {
	const (
		job    = `resources: [{type: slot, count: "1+", with: [{type: core, count: 2}]}]`
		start  = `{"version": 1, "execution": {"R_lite": [{"rank": "0", "children": {"core": "0-3"}}], "nodelist": ["node0"], `
		theirs = `"properties": {"+local": "0", "a|b": "0", "model=b": "0", "repair=fan (rear)": "0"}, "starttime": 0, "expiration": 3153600000}}`
		rfc    = `"nslots": 2, "properties": {"model=b": "0", "repair": "0"}, "starttime": 0, "expiration": 0}}`
	)
	for rules, want := range map[traverser.Rules]string{traverser.Simple: theirs, traverser.Flexible: theirs, traverser.Full: rfc} {
		m := newMachine()
		node := m.node(0, graph.Property{Key: "+local"}, graph.Property{Key: "a|b"}, graph.Property{Key: "model", Value: "b"},
			graph.Property{Key: "repair", Value: "fan (rear)"})
		m.parts(node, "core", 0, 1, 2, 3)
		tr := m.traverser(t, traverser.Options{Rules: rules})
		a := match(t, tr, job)
		wantOutput(t, "rv1_nosched", a, start+want+"\n")
		for format, want := range map[string]bool{"rv1": rules != traverser.Full, "rv1_shorthand": rules != traverser.Full, "jgf": true} {
			if got := write(t, format, a); strings.Contains(got, "+local") != want {
				t.Errorf("%s under %v: +local should be there: %t; got %s", format, rules, want, got)
			}
		}
		if got := write(t, "rv1_nosched", find(t, tr, "status=up")); !strings.Contains(got, "+local") || strings.Contains(got, "nslots") {
			t.Errorf("under %v, an inventory keeps +local and has no slots; got %s", rules, got)
		}
	}
}

func TestRV1OfAJobWithNoSlotAndAnEnd(t *testing.T) {
	a := match(t, oneNode(t, traverser.Options{Rules: traverser.Full}), wholeNode+"\nattributes: {system: {duration: 5}}")
	wantOutput(t, "rv1_nosched", a, `{"version": 1, "execution": {"R_lite": [{"rank": "3", "children": {"core": "0-1"}}], `+
		`"nodelist": ["node3"], "starttime": 0, "expiration": 5}}`+"\n")
}

func TestRLiteAgreesWithAPlainOne(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		m := newMachine()
		m.parts(m.node(0), "core", 0)
		inner := []graph.Vertex{m.root}
		for range r.IntN(40) {
			parent, first := inner[r.IntN(len(inner))], r.Int64N(11)
			switch typ := []string{"node", "node", "socket", "core", "core", "gpu", "memory"}[r.IntN(7)]; typ {
			case "node", "socket":
				inner = append(inner, m.child(parent, graph.Spec{Type: typ, Rank: first}))
			default:
				m.parts(parent, typ, []int64{first, first + 1, first + 2}[r.IntN(3):]...)
			}
		}
		a := m.leaves(t)
		wantOutput(t, "rlite", a, plainRLite(a.Graph()))
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

// plainRLite describes a whole machine, crediting each vertex to the nearest node above it.
func plainRLite(g *graph.Graph) string {
	ids := map[graph.Vertex]map[string][]int64{}
	var walk func(v, node graph.Vertex)
	walk = func(v, node graph.Vertex) {
		if typ := g.TypeName(v); typ == "node" {
			node, ids[v] = v, map[string][]int64{}
		} else if node != graph.None {
			ids[node][typ] = append(ids[node][typ], g.ID(v))
		}
		for _, child := range g.Subsystem(graph.Containment).Children(v) {
			walk(child, node)
		}
	}
	walk(0, graph.None)

	ranks := map[string][]int64{}
	for node, byType := range ids {
		var members []string
		for _, typ := range []string{"core", "gpu"} {
			if len(byType[typ]) > 0 {
				members = append(members, fmt.Sprintf("%q: %q", typ, idset.Of(byType[typ]...)))
			}
		}
		if children := "{" + strings.Join(members, ", ") + "}"; len(members) > 0 {
			ranks[children] = append(ranks[children], g.Rank(node))
		}
	}
	var entries []string
	for _, children := range slices.Sorted(maps.Keys(ranks)) {
		entries = append(entries, fmt.Sprintf(`{"rank": %q, "children": %s}`, idset.Of(ranks[children]...), children))
	}
	return "[" + strings.Join(entries, ", ") + "]\n"
}

package rset_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/jgf"
	"github.com/slotwise/slotwise/graph/rv1"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/format/rset"
)

// metadata describes the test machine's vertices, whose names end in their numbers.
var metadata = []string{
	`"type": "cluster", "paths": {"containment": "/cluster0"}`,
	`"type": "node", "rank": 0, "paths": {"containment": "/cluster0/node1", "power": "/panel7/node1"}`,
	`"type": "core", "rank": 0, "paths": {"containment": "/cluster0/node1/core2"}`,
	`"type": "memory", "rank": 0, "size": 4, "paths": {"containment": "/cluster0/node1/memory3"}`,
	`"type": "node", "rank": 1, "paths": {"containment": "/cluster0/node4"}`,
	`"type": "core", "rank": 1, "paths": {"containment": "/cluster0/node4/core5"}`,
	`"type": "core", "rank": 1, "paths": {"containment": "/cluster0/node4/core6"}`,
	`"type": "panel", "paths": {"power": "/panel7"}`,
	`"type": "ssd", "paths": {"containment": "/cluster0/node1/ssd8"}`,
}

// listing writes JGF from words: "2" is a shared vertex, "2x" an exclusive one and "1>2" an edge.
func listing(words string, edits ...string) string {
	var nodes, edges []string
	for word := range strings.FieldsSeq(words) {
		source, target, isEdge := strings.Cut(word, ">")
		switch {
		case word == "7>1":
			edges = append(edges, `{"source": "7", "target": "1", "metadata": {"subsystem": "power"}}`)
		case isEdge:
			edges = append(edges, fmt.Sprintf(`{"source": %q, "target": %q}`, source, target))
		default:
			nodes = append(nodes, fmt.Sprintf(`{"id": "%c", "metadata": {%s, "exclusive": %t}}`, word[0], metadata[word[0]-'0'], len(word) > 1))
		}
	}
	doc := `{"graph": {"nodes": [` + strings.Join(nodes, ",\n") + `], "edges": [` + strings.Join(edges, ",") + `]}}`
	return strings.NewReplacer(edits...).Replace(doc)
}

func freeing(ranks string) []string { return []string{"]}}", `]}, "free_ranks": "` + ranks + `"}`} }

func execution(entries, hosts string) string {
	return `{"version": 1, "execution": {"R_lite": [` + entries + `], "nodelist": ["` + hosts + `"]}}`
}

func machine(t testing.TB) *graph.Graph {
	g, err := jgf.Read(strings.NewReader(listing("0 1 2 3 4 5 6 7 8 0>1 1>2 1>3 0>4 4>5 4>6 7>1 1>8 4>8")), graph.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

var sets = []struct{ name, subsystem, format, doc, want string }{
	{"output order", "containment", rset.JGF, listing("0 4x 6x 5x 1 3x 0>4 4>6 4>5 0>1 1>3"),
		"1>3:4x 0>1:1s 4>5:1x 4>6:1x 0>4:1x -1>0:1s"},
	{"shared with nothing below", "containment", rset.JGF, listing("0 1x 2 4 0>1 1>2 0>4"), "0>1:1x -1>0:1s"},
	{"part of a pool", "containment", rset.JGF, listing("0 1 3x 0>1 1>3", `"size": 4`, `"size": 3`), "1>3:3x 0>1:1s -1>0:1s"},
	{"the second parent", "containment", rset.JGF, listing("0 4 8x 0>4 4>8"), "4>8:1x 0>4:1s -1>0:1s"},
	{"both parents", "containment", rset.JGF, listing("0 1 4 8x 0>4 4>8 0>1 1>8"), "1>8:1x 0>1:1s -1>0:1s"},
	{"back-references", "containment", rset.JGF, listing("0 4x 4>0 0>4"), "0>4:1x -1>0:1s"},
	{"a missing edge", "containment", rset.JGF, listing("0 1x 4 5x 0>1 4>5"), "0>1:1x -1>0:1s -1>5:1x?"},
	{"another subsystem", "power", rset.JGF, listing("7 1x 7>1"), "7>1:1x -1>7:1s"},
	{"edges of another subsystem", "power", rset.JGF, listing("0 1x 2x 0>1 1>2"), "-1>1:1x? -1>2:1x?"},
	{"free ranks", "containment", rset.JGF, listing("0 1x 2x 4x 0>1 1>2 0>4", freeing("0")...), "0>4:1x -1>0:1s"},
	{"a free rank that has gone", "containment", rset.JGF, listing("0 1x 4x 0>1 0>4", append(freeing("9"), `"rank": 0`, `"rank": 9`)...),
		"0>4:1x -1>0:1s"},
	{"shorthand", "containment", rset.JGFShorthand, listing("0 1 2x 4x 0>1 1>2 0>4"), "1>2:1x 0>1:1s 4>5:1x 4>6:1x 4>8:1x 0>4:1x -1>0:1s"},
	{"shorthand partly spelled out", "containment", rset.JGFShorthand, listing("0 1x 2 0>1 1>2"), "1>2:1x 1>3:4x 1>8:1x 0>1:1x -1>0:1s"},
	{"shorthand with free ranks", "containment", rset.JGFShorthand, listing("0x", freeing("0")...), "4>5:1x 4>6:1x 4>8:1x 0>4:1x -1>0:1x"},
	{"whole and partial nodes", "containment", rset.Rv1Exec,
		execution(`{"rank": "1", "children": {"core": "5-6"}}, {"rank": "0", "children": {"core": "2"}}`, "node[1,4]"),
		"1>2:1x 0>1:1shown 4>5:1x 4>6:1x 0>4:1x -1>0:1s"},
}

func TestRead(t *testing.T) {
	g := machine(t)
	for _, test := range sets {
		members, err := rset.Read(g, test.subsystem, test.format, strings.NewReader(test.doc))
		var got []string
		for _, m := range members {
			mark := map[[3]bool]string{{}: "s", {true}: "x", {false, true}: "shown", {true, false, true}: "x?"}
			got = append(got, fmt.Sprintf("%d>%d:%d%s", m.Parent, m.Vertex, m.Amount, mark[[3]bool{m.Exclusive, m.ShownExclusive, m.Unreached}]))
		}
		if diff := cmp.Diff(strings.Fields(test.want), got); err != nil || diff != "" {
			t.Errorf("%s: error %v, (-want +got):\n%s", test.name, err, diff)
		}
	}
}

func TestReadRefusals(t *testing.T) {
	g := machine(t)
	onNode1 := func(children string) string { return execution(`{"rank": "0", "children": {`+children+`}}`, "node1") }
	for _, test := range []struct{ format, doc, want string }{
		{"hwloc", "", `unsupported format "hwloc"`},
		{rset.JGF, listing("0 1 0>1"), "no exclusive resource"},
		{rset.JGF, listing("0 1x 0>1", freeing("0")...), "no exclusive resource"},
		{rset.JGF, listing("0 2x", "core2", "core9"), `line 2: node "2": the graph has no vertex with the path "/cluster0/node1/core9" and rank 0`},
		{rset.JGF, listing("2x", `"rank": 0`, `"rank": 1`), "and rank 1"},
		{rset.JGF, listing("2x", `"type": "core"`, `"type": "gpu", "basename": "core"`), `the type is "core", not "gpu"`},
		{rset.JGF, listing("2x", `"id": "2"`, `"id": "9"`), `the name is "core2", not "core9"; the id is 2, not 9`},
		{rset.JGF, listing("3x", `"size": 4`, `"size": 5`), "the size is 4, not 5"},
		{rset.JGF, listing("3x", `"size": 4`, `"size": 0`), "the size is 4, not 0"},
		{rset.JGF, listing("2x 3", `"size": 4`, `"size": 2`), "the size is 4, not 2"},
		{rset.JGF, listing("1x", `, "power": "/panel7/node1"`, ""), `the path in "power" is "/panel7/node1", not ""`},
		{rset.JGF, listing("1x", `"/panel7/node1"`, `"/panel7/node1", "net": "/a/b"`), `the path in "net" is "", not "/a/b"`},
		{rset.JGF, listing("5x 6x", "core6", "core5"), "list each vertex once"},
		{rset.JGF, listing("0 2x 0>2"), `edge from "0" to "2": in the graph, "core2" is not a child of "cluster0"`},
		{rset.Rv1Exec, execution("", ""), "no exclusive resource"},
		{rset.Rv1Exec, onNode1(""), "rank 0 has no children"},
		{rset.Rv1Exec, onNode1(`"core": "2-3"`), `no vertex with the path "/cluster0/node1/core3"`},
		{rset.Rv1Exec, onNode1(`"memory": "3"`), "has size 4"},
		{rset.Rv1Exec, onNode1(`"core": "0-99999999999"`), "over the limit of 9 resources"},
		{rset.Rv1Exec, execution(`{"rank": "1", "children": {"core": "2"}}`, "node1"), `"/cluster0/node1" and rank 1`},
	} {
		if _, err := rset.Read(g, graph.Containment, test.format, strings.NewReader(test.doc)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s\ngot %v, want %q", test.doc, err, test.want)
		}
	}
}

func TestReadReleased(t *testing.T) {
	g := machine(t)
	ranks := func(set string) string { return `{"version": 1, "execution": {"R_lite": [{"rank": "` + set + `"}]}}` }
	for _, test := range []struct{ format, doc, want string }{
		{rset.JGF, listing("5 4x 2 8>9"), "[5 4 2]"},
		{rset.JGF, listing("5 2", freeing("1")...), "[2]"},
		{rset.JGF, listing(""), "empty"},
		{rset.JGF, listing("5", "core5", "core9"), "bad"},
		{rset.Rv1Exec, ranks("1"), "[4 5 6]"},
		{rset.Rv1Exec, ranks(""), "empty"},
		{rset.Rv1Exec, ranks("-1"), "bad"},
		{rset.Rv1Exec, ranks("0-99999999999"), "no rank 99999999999"},
		{rset.JGFShorthand, listing("5"), "format"},
	} {
		vertices, err := rset.ReadReleased(g, test.format, strings.NewReader(test.doc))
		got := fmt.Sprint(vertices)
		switch unknown, isUnknown := errors.AsType[*rset.UnknownRankError](err); {
		case isUnknown:
			got = fmt.Sprint("no rank ", unknown.Rank)
		case errors.Is(err, rset.ErrEmpty):
			got = "empty"
		case errors.Is(err, rset.ErrFormat):
			got = "format"
		case err != nil:
			got = "bad"
		}
		if got != test.want {
			t.Errorf("%s\ngot %s (error %v), want %s", test.doc, got, err, test.want)
		}
	}
}

func TestWithRanksPassesOverRemovedVertices(t *testing.T) {
	b := machine(t).Edit()
	for _, v := range []graph.Vertex{2, 4, 5, 6} {
		b.Remove(v)
	}
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	got, err := rset.WithRanks(g, idset.Of(0))
	if diff := cmp.Diff([]graph.Vertex{1, 3}, got); err != nil || diff != "" {
		t.Errorf("error %v, (-want +got):\n%s", err, diff)
	}
	_, err = rset.WithRanks(g, idset.Of(0, 1))
	if diff := cmp.Diff(error(&rset.UnknownRankError{Rank: 1}), err); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func FuzzRead(f *testing.F) {
	for _, test := range sets {
		f.Add(test.doc)
	}
	g := machine(f)
	f.Fuzz(func(t *testing.T, doc string) {
		for _, format := range []string{rset.JGF, rset.JGFShorthand, rset.Rv1Exec} {
			members, _ := rset.Read(g, graph.Containment, format, strings.NewReader(doc))
			seen := map[graph.Vertex]bool{}
			for _, m := range members {
				if seen[m.Vertex] || seen[m.Parent] || m.Amount < 1 || m.Amount > g.Size(m.Vertex) {
					t.Errorf("%s: %+v is repeated, follows its parent or has a wrong amount", format, m)
				}
				seen[m.Vertex] = true
			}
			released, _ := rset.ReadReleased(g, format, strings.NewReader(doc))
			for _, v := range released {
				if !g.Has(v) {
					t.Errorf("%s: released vertex %d", format, v)
				}
			}
		}
	})
}

func BenchmarkReadOnAFlatMachine(b *testing.B) {
	all := execution(`{"rank": "0-15999", "children": {"core": "0-95", "gpu": "0-3"}}`, "node[0-15999]")
	g, err := rv1.Read(strings.NewReader(all), graph.Limits{})
	if err != nil {
		b.Fatal(err)
	}
	for _, nodes := range []int{1, 1000, 16000} {
		doc := strings.ReplaceAll(all, "15999", fmt.Sprint(nodes-1))
		b.Run(fmt.Sprintf("nodes=%d", nodes), func(b *testing.B) {
			for b.Loop() {
				if _, err := rset.Read(g, graph.Containment, rset.Rv1Exec, strings.NewReader(strings.ReplaceAll(doc, "0-0", "0"))); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

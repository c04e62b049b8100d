package jgf_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/jgf"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

// parentsGraph is two hosts, of ranks 7 and 4, that each lend the cores 2 and 3.
func parentsGraph(first, second string) string {
	nodes, edges := []string{cluster}, []string{}
	for i, name := range []string{first, second} {
		id, path, rank := 1+3*i, fmt.Sprintf("/cluster0/r%d/%s", i, name), fmt.Sprint(`"rank": `, 7-3*i)
		nodes = append(nodes,
			node(id+1, "core", path+"/core3", rank, `"id": 3`), node(id+2, "core", path+"/core2", rank, `"id": 2`),
			node(id, "node", path, rank, fmt.Sprintf(`"name": %q`, name), `"properties": {"+local": "", "batch": "", "model": "b"}`))
		edges = append(edges, fmt.Sprint("0>", id), fmt.Sprint(id, ">", id+1), fmt.Sprint(id, ">", id+2))
	}
	return document(nodes, edges...)
}

// hostLines gives each host's rank, status and properties, and the name and rank of its parts.
func hostLines(t *testing.T, g *graph.Graph) (lines []string) {
	s := g.Subsystem(graph.Containment)
	for _, host := range s.Children(s.Root()) {
		line := fmt.Sprintf("%s@%d", g.Name(host), g.Rank(host))
		if g.Down(host) {
			line += " down"
		}
		for _, p := range g.Properties(host) {
			line += " " + strings.TrimSuffix(p.Key+":"+p.Value, ":")
		}
		for _, part := range s.Children(host) {
			line += fmt.Sprintf(" %s@%d", g.Name(part), g.Rank(part))
			if path := s.Path(part); path != s.Path(host)+"/"+g.Name(part) || !strings.HasPrefix(path, "/cluster0/r") {
				t.Errorf("%s has the path %s", line, path)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func TestExecutionOutranksTheParentsGraph(t *testing.T) {
	const both = `"R_lite": [{"rank": "0-1", "children": {"core": "2-3"}}]`
	ab := parentsGraph("a", "b")
	inOrder := []string{"a@1 batch model:b core3@1 core2@1", "b@0 batch model:b core3@0 core2@0"}
	asWritten := []string{"a@7 +local batch model:b core3@7 core2@7", "b@4 +local batch model:b core3@4 core2@4"}
	for name, c := range map[string]struct {
		graph, execution string
		want             []string
	}{
		"by name": {ab, both + `, "nodelist": ["a,b"]`,
			[]string{"a@0 batch model:b core3@0 core2@0", "b@1 batch model:b core3@1 core2@1"}},
		"no nodelist": {ab, both, inOrder},
		"other names": {ab, both + `, "nodelist": ["x[0-1]"]`, inOrder},
		"two brokers on one host": {parentsGraph("a", "a"), both + `, "nodelist": ["a,a"]`,
			[]string{"a@1 batch model:b core3@1 core2@1", "a@0 batch model:b core3@0 core2@0"}},
		"cores and properties": {ab,
			`"R_lite": [{"rank": "0-1", "children": {"core": "0-1"}}], "nodelist": ["b,a"], "properties": {"fast": "0", "model=b": "0", "model=c": "1", "+own": "1"}`,
			[]string{"a@1 +own model=c core1@1 core0@1", "b@0 fast model:b core1@0 core0@0"}},
		"a host is left out": {ab, `"R_lite": [{"rank": "4", "children": {"core": "2-3"}}], "nodelist": ["a"]`,
			[]string{"a@4 batch model:b core3@4 core2@4", "b@-1 down +local batch model:b core3@-1 core2@-1"}},
		"no ranks":            {ab, `"R_lite": [{"rank": "-1", "children": {"core": "2-3"}}], "nodelist": ["a,b"]`, asWritten},
		"one rank, two hosts": {ab, `"R_lite": [{"rank": "0", "children": {"core": "2-3"}}], "nodelist": ["a,b"]`, asWritten},
	} {
		execution, scheduling := `"execution": {`+c.execution+`}`, `"scheduling": `+c.graph
		for _, doc := range []string{execution + ", " + scheduling, scheduling + ", " + execution} {
			if diff := cmp.Diff(c.want, hostLines(t, read(t, "{"+doc+"}"))); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
		}
	}
	for execution, want := range map[string]string{
		both + `, "nodelist": ["a,c"]`:        `lists the host "c", but the graph`,
		`"R_lite": [{"rank": "0-999999999"}]`: "has only 2 nodes",
		both + `, "expiration": "soon"`:       `execution.expiration: found "soon"`,
	} {
		_, err := jgf.Read(strings.NewReader(`{"execution": {`+execution+`}, "scheduling": `+ab+"}"), graph.Limits{})
		graphtest.WantError(t, err, want)
	}
}

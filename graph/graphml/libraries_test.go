package graphml_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/graphml"
)

func TestFilesSavedByGraphLibraries(t *testing.T) {
	const lab, host, core = "/lab0 1 -1 false", "/lab0/host1 1 0 false", "/lab0/host1/core0 1 -1 false"
	const memory = "/lab0/host1/memory0 64GB -1 false"
	ranked := []string{lab, "/lab0/host1 1 3 false", core, "/lab0/host1/memory0 68719476736B -1 true"}
	for name, want := range map[string][]string{
		"igraph":                 {lab, host, core, memory},
		"igraph-resaved":         {lab, host, core, memory},
		"igraph-partly-set":      {lab, "/lab0/host1 1 0 true", core, memory},
		"igraph-from-networkx":   ranked,
		"networkx-int-and-float": {lab, host, core, memory},
		"networkx-nan":           ranked,
	} {
		file, err := os.Open(filepath.Join("testdata", name+".graphml"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		g, err := graphml.Read(file, graph.Limits{})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var got []string
		for v := range graph.Vertex(g.Len()) {
			got = append(got, fmt.Sprintf("%s %d%s %d %t", g.Subsystem(graph.Containment).Path(v), g.Size(v), g.Unit(v), g.Rank(v), g.Down(v)))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

package grug_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
)

func TestRecipeSavedByGraphLibraries(t *testing.T) {
	var described [][]string
	for _, path := range []string{"../../data/tiny.graphml", "testdata/tiny-through-networkx-and-igraph.graphml"} {
		g, err := load.File(path, load.Options{})
		if err != nil {
			t.Fatal(err)
		}
		described = append(described, graphtest.Describe(g))
	}
	if diff := cmp.Diff(described[0], described[1]); diff != "" {
		t.Errorf("(-as written +as saved again):\n%s", diff)
	}
}

package data_test

import (
	"io/fs"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
	"github.com/slotwise/slotwise/jobspec"
)

func TestMachines(t *testing.T) {
	for name, c := range map[string]struct {
		counts map[string]int
		path   string
	}{
		"tiny.graphml":  {map[string]int{"rack": 1, "node": 2, "socket": 4, "core": 72, "gpu": 4, "memory": 16}, "/tiny0/rack0/node1/socket1/core35"},
		"mixed.graphml": {map[string]int{"rack": 2, "node": 6, "socket": 12, "core": 160, "gpu": 8, "memory": 48}, "/mixed0/rack1/node5/socket1/gpu3"},
	} {
		file, err := data.FS.Open(name)
		if err != nil {
			t.Fatal(err)
		}
		g, err := load.Read(file, load.Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]int{}
		for typ := range c.counts {
			got[typ] = graphtest.Count(g, typ)
		}
		if diff := cmp.Diff(c.counts, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if len(g.Lookup(c.path)) != 1 {
			t.Errorf("%s has no %s", name, c.path)
		}
	}
}

func TestJobsParse(t *testing.T) {
	names, err := fs.Glob(data.FS, "jobs/*")
	if err != nil || len(names) == 0 {
		t.Fatalf("found no jobs: %v", err)
	}
	for _, name := range names {
		source, err := data.FS.ReadFile(name)
		if err == nil {
			_, err = jobspec.Parse(name, source)
		}
		if err != nil {
			t.Error(err)
		}
	}
}

package dataflow

import (
	"fmt"
	"strings"
	"testing"
)

func TestObservedPlacement(t *testing.T) {
	job, err := NewJob([]Vertex{{ID: "A", Parallelism: 3}, {ID: "B", Parallelism: 2, Weight: 5 * Unit, Inputs: []Input{{ID: "A"}}}})
	if err != nil {
		t.Fatal(err)
	}
	workers := []Worker{{Slots: 2, Free: 2}, {Slots: 2, Free: 2}, {Slots: 1, Free: 1}}
	p, err := job.Observed(workers, map[string][]int{"A": {1, 0, 1}, "B": {1, 1}})
	if err != nil {
		t.Fatal(err)
	}
	if s := p.Score; s.Heaviest != 12*Unit || s.Gap != 12*Unit || s.AcrossWorkers != 2 || p.Workers[0].Tasks != 1 || len(p.Workers[1].Slots) != 2 {
		t.Errorf("got %+v", p)
	}
	for want, tasksOfB := range map[string][]int{"runs as 1 tasks": {0}, "on none of the workers": {0, -1}, "lie in 4 slots": {0, 2}} {
		if _, err := job.Observed(workers, map[string][]int{"A": {1, 0, 1}, "B": tasksOfB}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

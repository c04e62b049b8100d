package livejob

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/flink/rest"
)

// vertex returns one of two tasks, with its busy, idle and back-pressured time as Flink writes them.
func vertex(t *testing.T, id string, busy, idle, backPressured any) rest.Vertex {
	v := rest.Vertex{ID: id, Name: id, State: rest.Running, Tasks: map[rest.State]int{rest.Running: 2}}
	times := fmt.Sprintf(`{"accumulated-busy-time": %v, "accumulated-idle-time": %v, "accumulated-backpressured-time": %v}`, busy, idle, backPressured)
	if err := json.Unmarshal([]byte(times), &v.Times); err != nil {
		t.Fatal(err)
	}
	return v
}

func running(vertices ...rest.Vertex) *rest.Job {
	return &rest.Job{JobStatus: rest.JobStatus{State: rest.Running}, Vertices: vertices}
}

func TestBusyTimeIsADifferenceOfReadings(t *testing.T) {
	legacy, finished := vertex(t, "legacy", `"NaN"`, 0, 0), rest.Vertex{ID: "finished", State: rest.Finished}
	at := func(heavy, light [3]int) *rest.Job {
		return running(vertex(t, "heavy", heavy[0], heavy[1], heavy[2]), vertex(t, "light", light[0], light[1], light[2]), legacy, finished)
	}
	m := meter{time.Second, map[string]*reading{}}
	var job *rest.Job
	for i, next := range []*rest.Job{
		at([3]int{}, [3]int{}),                       // not fetched yet
		at([3]int{4000, 0, 0}, [3]int{4000, 0, 0}),   // starting counts as busy
		at([3]int{4900, 100, 0}, [3]int{4000, 1000}), // half the window
		at([3]int{5198, 302, 500}, [3]int{3990, 2010}),
	} {
		job = next
		if done, err := m.add(job); err != nil || done != (i == 3) {
			t.Fatalf("reading %d: done is %v, with the error %v", i, done, err)
		}
	}
	weights, warnings := m.weights(job)
	want := map[string]dataflow.Weight{"heavy": 599 * dataflow.Unit, "light": dataflow.Unit, "legacy": 300 * dataflow.Unit, "finished": dataflow.Unit}
	if diff := cmp.Diff(want, weights); diff != "" || !strings.Contains(fmt.Sprint(warnings), `no busy time for "legacy";`) {
		t.Errorf("warnings %q; weights (-want +got):\n%s", warnings, diff)
	}

	job.Vertices[0].Start++
	if _, err := m.add(job); !strings.Contains(fmt.Sprint(err), "restarted") {
		t.Errorf("got %v after a restart, want an error", err)
	}
}

func TestFrozenCountersAreExplained(t *testing.T) {
	for _, c := range []struct {
		vertex rest.Vertex
		frozen bool
	}{
		{vertex(t, "never fetched", 0, 0, 0), true},
		{vertex(t, "fetched long ago", 4000, 9000, 0), true},
		{vertex(t, "legacy source", `"NaN"`, 0, 0), false},
		{rest.Vertex{ID: "not yet scheduled"}, false},
	} {
		m := meter{time.Second, map[string]*reading{}}
		job := running(c.vertex)
		for range 2 {
			if done, err := m.add(job); err != nil || done == c.frozen {
				t.Fatalf("%s: done is %v, with the error %v", c.vertex.ID, done, err)
			}
		}
		if _, warnings := m.weights(job); slices.Contains(warnings, frozenWarning) != c.frozen {
			t.Errorf("%s: got the warnings %q", c.vertex.ID, warnings)
		}
	}
}

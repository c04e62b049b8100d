package dataflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestVectors(t *testing.T) {
	data, err := os.ReadFile("testdata/vectors.json")
	if err != nil {
		t.Fatal(err)
	}
	type result struct {
		TasksPerSlot   []int `json:"tasks_per_slot"`
		TasksPerWorker []int `json:"tasks_per_worker"`
		Slots          [][]string
	}
	var vectors []struct {
		ID    string
		Input struct {
			Options
			Vertices    []Vertex
			WorkerSlots []int `json:"worker_slots"`
		}
		Expect result
	}
	if err := json.Unmarshal(data, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("read no vectors: %v", err)
	}
	for _, vector := range vectors {
		job := mustJob(t, vector.Input.Vertices...)
		p := mustPlan(t, job, idle(vector.Input.WorkerSlots...), vector.Input.Options)
		expect(t, vector.ID, vector.Expect, result{tasksPerSlot(p), tasksPerWorker(p), taskNames(job, p.Slots)})
	}
}

func TestModesPickWorkers(t *testing.T) {
	job := mustJob(t, Vertex{ID: "A", Parallelism: 4}, Vertex{ID: "B", Parallelism: 1})
	workers := []Worker{{Slots: 2, Free: 2}, {Slots: 1}, {Slots: 8, Free: 7, Tasks: 3, Load: 3 * Unit}, {Slots: 4, Free: 2}}
	for mode, want := range map[Mode][]int{
		ModeNone:         {0, 0, 2, 2},
		ModeSlots:        {0, 2, 2, 2},
		ModeMinResources: {3, 3, 2, 2},
		ModeTasks:        {0, 3, 3, 0},
	} {
		expect(t, string(mode), want, mustPlan(t, job, workers, Options{Mode: mode}).WorkerOf)
	}
}

func TestAssignMovesOnlyTheSlotsOfALostWorker(t *testing.T) {
	job := mustJob(t, Vertex{ID: "A", Parallelism: 6}, Vertex{ID: "B", Parallelism: 3})
	before := mustPlan(t, job, idle(2, 2, 2), Options{Mode: ModeTasks})
	pinned := map[int]int{}
	for s, w := range before.WorkerOf {
		if w != 1 {
			pinned[s] = w
		}
	}
	workers := []Worker{{Slots: 3, Free: 1}, {}, {Slots: 2}, {Slots: 2, Free: 2}}
	for mode, want := range map[Mode][]int{ModeNone: {5, 0, 3, 1}, ModeTasks: {3, 0, 3, 3}, ModeOptimal: {3, 0, 3, 3}} {
		after, err := job.Assign(before.Slots, workers, pinned, Options{Mode: mode})
		if err != nil {
			t.Fatal(err)
		}
		checkRules(t, job, workers, pinned, after)
		expect(t, "slots", before.Slots, after.Slots)
		var got []int
		for _, usage := range after.Workers {
			got = append(got, usage.Tasks)
		}
		expect(t, string(mode), want, got)
	}
}

func TestTooFewSlots(t *testing.T) {
	job := mustJob(t, Vertex{ID: "A", Parallelism: 3}, Vertex{ID: "B", Parallelism: 2, SharingGroup: "g"})
	for _, mode := range Modes() {
		_, err := job.Plan(idle(2, 2), Options{Mode: mode})
		shortage, _ := errors.AsType[*ShortageError](err)
		expect(t, string(mode), &ShortageError{Need: 5, Free: 4}, shortage)
	}
}

func TestAssignErrors(t *testing.T) {
	job := mustJob(t, Vertex{ID: "A", Parallelism: 2})
	holding := func(first, second []Task) []Slot { return []Slot{{Tasks: first}, {Tasks: second}} }
	good := holding([]Task{{0, 0}}, []Task{{0, 1}})
	for want, c := range map[string]struct {
		slots   []Slot
		workers []Worker
		pinned  map[int]int
		options Options
	}{
		"has 2 slots, not 1":           {slots: good[:1]},
		"which the job does not have":  {slots: holding([]Task{{0, 2}}, nil)},
		`"A#0" is in the slots twice`:  {slots: holding([]Task{{0, 0}}, []Task{{0, 0}})},
		`"A#1" may not share slot 0`:   {slots: holding([]Task{{0, 0}, {0, 1}}, nil)},
		`"A#1" is in no slot`:          {slots: holding([]Task{{0, 0}}, nil)},
		"the workers have 0 free":      {slots: good},
		"3 of 2 slots free":            {slots: good, workers: []Worker{{Slots: 2, Free: 3}}},
		"neither can be negative":      {slots: good, workers: []Worker{{Load: -1}}},
		"pinned to worker 1":           {slots: good, workers: idle(2), pinned: map[int]int{0: 1}},
		"a pinned slot is not one of":  {slots: good, workers: idle(2), pinned: map[int]int{2: 0}},
		`unknown mode "best"`:          {options: Options{Mode: "best"}},
		`unknown sharing strategy "x"`: {options: Options{Sharing: "x"}},
		"the step budget is -1":        {options: Options{Steps: -1}},
	} {
		if _, err := job.Assign(c.slots, c.workers, c.pinned, c.options); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

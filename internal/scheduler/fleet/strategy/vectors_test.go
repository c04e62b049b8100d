package strategy

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/slots"
)

type vectorInput struct {
	Mode       string
	WorkerType slots.WorkerType `json:"worker_type"`
	Redundant  int
	MinCPU     int64 `json:"min_cpu_milli"`
	Workers    []struct {
		State        slots.WorkerState
		Total, Free  slots.Profile
		DefaultSlots int `json:"default_slots"`
		Blocked      bool
		IdleExpired  bool `json:"idle_expired"`
	}
	Requests []struct {
		Profile slots.Profile
		Count   int
	}
}

type vectorResult struct {
	Placed, Pending, Unfulfillable int
	NewWorkers                     int `json:"new_workers"`
	Released                       []int
	SlotsPerWorker                 []int `json:"slots_per_worker"`
	Free                           []slots.Profile
}

func (in vectorInput) run(t *testing.T) vectorResult {
	snap := slots.Snapshot{
		Catalogue: []slots.WorkerType{in.WorkerType}, Mode: slots.Balance(strings.ToLower(in.Mode)),
		Redundancy: in.Redundant, Minimum: cpu(in.MinCPU),
	}
	var result vectorResult
	for i, w := range in.Workers {
		snap.Workers = append(snap.Workers, slots.Worker{
			ID: fmt.Sprint(i), State: w.State, Total: w.Total, Free: w.Free, DefaultSlots: w.DefaultSlots,
			Blocked: w.Blocked, IdleExpired: w.IdleExpired, Releasable: true,
		})
		result.Free = append(result.Free, maps.Clone(w.Free))
	}
	var profiles []slots.Profile
	for _, r := range in.Requests {
		profiles = append(profiles, slices.Repeat([]slots.Profile{r.Profile}, r.Count)...)
	}
	d := decide(t, "first_fit", snap, demands(profiles...))
	result.Placed, result.Pending = len(d.Placements), len(d.Pencilled)
	result.Unfulfillable, result.NewWorkers = len(d.Unfulfillable), len(d.Start)
	for range d.Start {
		result.Free = append(result.Free, maps.Clone(in.WorkerType.Total))
	}
	result.SlotsPerWorker = make([]int, len(result.Free))
	for _, p := range slices.Concat(d.Placements, d.Pencilled) {
		result.SlotsPerWorker[p.Worker]++
		for name, amount := range p.Profile {
			result.Free[p.Worker][name] -= amount
		}
	}
	for _, id := range d.Release {
		w, err := strconv.Atoi(id)
		if err != nil {
			t.Fatal(err)
		}
		result.Released = append(result.Released, w)
	}
	return result
}

func TestFirstFitAnswersAsFlinkDoes(t *testing.T) {
	data, err := os.ReadFile("testdata/allocate.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []struct {
		ID     string
		Input  vectorInput
		Expect vectorResult
	}
	if err := json.Unmarshal(data, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("read %d vectors: %v", len(vectors), err)
	}
	for _, v := range vectors {
		t.Run(v.ID, func(t *testing.T) { equal(t, "result", v.Expect, v.Input.run(t)) })
	}
}

func TestOptimalSucceedsWhereGreedyFallsShort(t *testing.T) {
	type counts struct {
		Placed int
		Start  []string
	}
	heap := func(gib int64) slots.Profile { return slots.Profile{slots.HeapMiB: gib << 10} }
	sizes := []slots.WorkerType{{Name: "4G", Total: heap(4), Cost: 4}, {Name: "6G", Total: heap(6), Cost: 6}}
	fragments := cpuWorkers(4, 4, 4, 4)
	for w := range fragments {
		hold(&fragments[w], slots.HeldSlot{Profile: cpu(3)})
	}
	two, three := counts{Start: []string{"t", "t"}}, counts{Start: []string{"t", "t", "t"}}
	for _, c := range []struct {
		name                       string
		snap                       slots.Snapshot
		demands                    []slots.Demand
		firstFit, bestFit, optimal counts
	}{
		{"small requests first", slots.Snapshot{Catalogue: oneType(cpu(10))}, cpuDemands(4, 4, 6, 6), three, two, two},
		{"sorting is not enough", slots.Snapshot{Catalogue: oneType(cpu(10))}, cpuDemands(5, 4, 4, 3, 2, 2), three, three, two},
		{
			"stranded gpu", slots.Snapshot{Workers: workers(slots.Profile{slots.CPUMilli: 4, "gpu": 1}, cpu(4))},
			demands(cpu(4), slots.Profile{slots.CPUMilli: 1, "gpu": 1}), counts{Placed: 1}, counts{Placed: 2}, counts{Placed: 2},
		},
		{
			"spreading leaves no room", slots.Snapshot{Workers: cpuWorkers(4, 4), Mode: slots.BalanceSlots},
			cpuDemands(1, 1, 4), counts{Placed: 2}, counts{Placed: 3}, counts{Placed: 3},
		},
		{
			"one size", slots.Snapshot{Catalogue: sizes[:1]}, demands(heap(3), heap(3)),
			counts{Start: []string{"4G", "4G"}}, counts{Start: []string{"4G", "4G"}}, counts{Start: []string{"4G", "4G"}},
		},
		{
			"two sizes", slots.Snapshot{Catalogue: sizes}, demands(heap(3), heap(3)),
			counts{Start: []string{"6G"}}, counts{Start: []string{"6G"}}, counts{Start: []string{"6G"}},
		},
		{
			"redundancy in fragments", slots.Snapshot{Workers: fragments, Catalogue: oneType(cpu(4)), Redundancy: 1},
			nil, counts{}, counts{}, counts{Start: []string{"t"}},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			for i, want := range []counts{c.firstFit, c.bestFit, c.optimal} {
				name := strategyNames[i]
				d := decide(t, name, c.snap, c.demands)
				equal(t, name, want, counts{len(d.Placements), d.Start})
				equal(t, name+" proved", name == "optimal", d.Optimal)
			}
		})
	}
}

package dataflow

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func mustJob(t testing.TB, vertices ...Vertex) *Job {
	t.Helper()
	job, err := NewJob(vertices)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func idle(slots ...int) []Worker {
	workers := make([]Worker, len(slots))
	for w, n := range slots {
		workers[w] = Worker{Slots: n, Free: n}
	}
	return workers
}

// mustPlan also checks every rule that a placement must keep.
func mustPlan(t testing.TB, job *Job, workers []Worker, options Options) *Placement {
	t.Helper()
	p, err := job.Plan(workers, options)
	if err != nil {
		t.Fatal(err)
	}
	checkRules(t, job, workers, nil, p)
	return p
}

func expect[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func forward(id string) []Input { return []Input{{id, Pointwise}} }

func taskNames(job *Job, slots []Slot) [][]string {
	names := make([][]string, len(slots))
	for s, slot := range slots {
		for _, task := range slot.Tasks {
			names[s] = append(names[s], job.TaskName(task))
		}
	}
	return names
}

func largestFirst[T any](items []T, size func(T) int) []int {
	var sizes []int
	for _, item := range items {
		sizes = append(sizes, size(item))
	}
	slices.Sort(sizes)
	slices.Reverse(sizes)
	return sizes
}

func tasksPerSlot(p *Placement) []int {
	return largestFirst(p.Slots, func(s Slot) int { return len(s.Tasks) })
}

func loadPerSlot(p *Placement) []int {
	return largestFirst(p.Slots, func(s Slot) int { return int(s.Load / Unit) })
}

func tasksPerWorker(p *Placement) []int {
	return largestFirst(p.Workers, func(u Usage) int { return u.Tasks })
}

func checkRules(t testing.TB, job *Job, workers []Worker, pinned map[int]int, p *Placement) {
	t.Helper()
	slotOf, err := job.locate(p.Slots)
	if err != nil {
		t.Fatal(err)
	}
	type key struct {
		group string
		index int
	}
	fixed := map[key]int{}
	for v, vertex := range job.Vertices() {
		for i, s := range job.tasksOf(v, slotOf) {
			if other, seen := fixed[key{vertex.ColocationGroup, i}]; seen && other != s {
				t.Fatalf("%s#%d is in slot %d, and its co-location group in %d", vertex.ID, i, s, other)
			}
			if vertex.ColocationGroup != "" {
				fixed[key{vertex.ColocationGroup, i}] = s
			}
		}
	}
	taken := make([]int, len(workers))
	for s, w := range p.WorkerOf {
		if pin, isPinned := pinned[s]; isPinned && pin != w {
			t.Fatalf("slot %d is on worker %d, but pinned to %d", s, w, pin)
		} else if !isPinned {
			taken[w]++
			if taken[w] > workers[w].Free {
				t.Fatalf("worker %d got more than its %d free slots", w, workers[w].Free)
			}
		}
	}
	if p.Search.Steps < 0 || p.Search.Steps > p.Options.Steps {
		t.Fatalf("took %d steps of %d", p.Search.Steps, p.Options.Steps)
	}
	if job.Channels() < 100_000 {
		expect(t, "score", newJudge(job, workers).score(slotOf, p.WorkerOf), p.Score)
	}
}

// judge scores placements channel by channel, as the definition has it.
type judge struct {
	job      *Job
	workers  []Worker
	channels [][2]int // pairs of task numbers
}

func newJudge(job *Job, workers []Worker) judge {
	j := judge{job: job, workers: workers}
	for to, consumer := range job.Vertices() {
		for _, input := range consumer.Inputs {
			from := slices.IndexFunc(job.Vertices(), func(v Vertex) bool { return v.ID == input.ID })
			for i := range consumer.Parallelism {
				for _, p := range plainProducers(input.Pattern, job.Vertices()[from].Parallelism, consumer.Parallelism, i) {
					j.channels = append(j.channels, [2]int{job.number(Task{from, p}), job.number(Task{to, i})})
				}
			}
		}
	}
	return j
}

func plainProducers(pattern Pattern, producers, consumers, i int) (list []int) {
	first, end := 0, producers
	if pattern == Pointwise {
		first, end = i*producers/consumers, (i+1)*producers/consumers
		if producers < consumers {
			end = first + 1
		}
	}
	for p := first; p < end; p++ {
		list = append(list, p)
	}
	return list
}

func (j judge) score(slotOf, workerOf []int) (score Score) {
	slotLoads, loads := make([]Weight, len(workerOf)), make([]Weight, len(j.workers))
	for v, vertex := range j.job.Vertices() {
		for _, s := range j.job.tasksOf(v, slotOf) {
			slotLoads[s] += vertex.Weight
			loads[workerOf[s]] += vertex.Weight
		}
	}
	lightest := 2 * MaxWeight
	for w, worker := range j.workers {
		if load := loads[w] + worker.Load; load > 0 || worker.Free > 0 {
			score.Heaviest = max(score.Heaviest, load)
			lightest = min(lightest, load)
		}
	}
	score.Gap = score.Heaviest - lightest
	score.HeaviestSlot = slices.Max(slotLoads)
	for _, ends := range j.channels {
		a, b := slotOf[ends[0]], slotOf[ends[1]]
		if a != b {
			score.AcrossSlots++
		}
		if workerOf[a] != workerOf[b] {
			score.AcrossWorkers++
		}
	}
	return score
}

// randomJob has every feature: groups, co-location, weights and both patterns.
func randomJob(t testing.TB, r *rand.Rand, mostVertices, mostParallelism int) *Job {
	weights := [][]Weight{{Unit}, {Unit, 2 * Unit, 3 * Unit, 8 * Unit}, {Unit / 2, 1_300_000, 2_750_000, 7 * Unit}}[r.IntN(3)]
	groups, edges := 1+r.IntN(5)/3, r.IntN(3)
	vertices := make([]Vertex, 1+r.IntN(mostVertices))
	for i := range vertices {
		v := Vertex{
			ID:           fmt.Sprint("v", i),
			Parallelism:  1 + r.IntN(mostParallelism),
			Weight:       weights[r.IntN(len(weights))],
			SharingGroup: fmt.Sprint("g", r.IntN(groups)),
		}
		if r.IntN(4) == 0 {
			v.ColocationGroup = fmt.Sprint(v.SharingGroup, "-", r.IntN(3)/2)
		}
		for range min(i, r.IntN(edges+1)) {
			v.Inputs = append(v.Inputs, Input{vertices[r.IntN(i)].ID, []Pattern{Pointwise, Pointwise, AllToAll}[r.IntN(3)]})
		}
		vertices[i] = v
	}
	return mustJob(t, vertices...)
}

// randomWorkers have room for the slots, and now and then a load.
func randomWorkers(r *rand.Rand, mostWorkers, slots int) []Worker {
	workers := make([]Worker, 1+r.IntN(mostWorkers))
	spread := r.IntN(2) == 0
	for i := range slots + r.IntN(1+len(workers)) {
		w := i % len(workers)
		if !spread {
			w = r.IntN(len(workers))
		}
		workers[w].Free++
		workers[w].Slots++
	}
	if r.IntN(4) == 0 {
		w := &workers[r.IntN(len(workers))]
		w.Slots++
		w.Tasks = 1 + r.IntN(4)
		w.Load = Weight(w.Tasks) * Unit
	}
	return workers
}

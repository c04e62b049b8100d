package dataflow

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

var optimal = Options{Mode: ModeOptimal}

func TestOptimalEvensWorkersWhereTasksModeDoesNot(t *testing.T) {
	job := mustJob(t, Vertex{ID: "A", Parallelism: 5}, Vertex{ID: "B", Parallelism: 5}, Vertex{ID: "C", Parallelism: 2})
	expect(t, "greedy", []int{7, 5}, tasksPerWorker(mustPlan(t, job, idle(3, 3), Options{Mode: ModeTasks})))
	expect(t, "optimal", []int{6, 6}, tasksPerWorker(mustPlan(t, job, idle(3, 3), optimal)))
}

func TestOptimalEvensColocatedTasks(t *testing.T) {
	job := mustJob(t, Vertex{ID: "A", Parallelism: 2}, Vertex{ID: "B", Parallelism: 1}, Vertex{ID: "C", Parallelism: 1},
		Vertex{ID: "D", Parallelism: 1, ColocationGroup: "x"}, Vertex{ID: "E", Parallelism: 1, ColocationGroup: "x"})
	for _, workers := range [][]Worker{idle(1, 1), idle(2), idle(2, 2)} {
		expect(t, "greedy", []int{4, 2}, tasksPerSlot(mustPlan(t, job, workers, Options{Mode: ModeTasks})))
		expect(t, "optimal", []int{3, 3}, tasksPerSlot(mustPlan(t, job, workers, optimal)))
	}
}

// pairs is A, and two pairs of vertices of half its parallelism: B and C, D and E.
func pairs(t *testing.T, half int, weightOfBAndD Weight, joined bool) *Job {
	vertices := []Vertex{
		{ID: "A", Parallelism: 2 * half},
		{ID: "B", Parallelism: half, Weight: weightOfBAndD}, {ID: "C", Parallelism: half},
		{ID: "D", Parallelism: half, Weight: weightOfBAndD}, {ID: "E", Parallelism: half},
	}
	if joined {
		vertices[2].Inputs = forward("B")
		vertices[4].Inputs = forward("D")
	}
	return mustJob(t, vertices...)
}

var fourSlots = [][]Worker{idle(1, 1, 1, 1), idle(2, 2), idle(4)}

func TestOptimalWeighsTasks(t *testing.T) {
	job := pairs(t, 2, 8*Unit, false)
	for _, workers := range fourSlots {
		expect(t, "greedy", []int{17, 17, 3, 3}, loadPerSlot(mustPlan(t, job, workers, Options{Mode: ModeTasks})))
		expect(t, "optimal", []int{10, 10, 10, 10}, loadPerSlot(mustPlan(t, job, workers, optimal)))
	}
}

func TestOptimalKeepsChannelsInSlots(t *testing.T) {
	job := pairs(t, 2, Unit, true)
	for _, workers := range fourSlots {
		expect(t, "greedy", 4, mustPlan(t, job, workers, Options{Mode: ModeTasks}).Score.AcrossSlots)
		best := mustPlan(t, job, workers, optimal)
		expect(t, "optimal", 0, best.Score.AcrossSlots)
		expect(t, "tasks", []int{3, 3, 3, 3}, tasksPerSlot(best))
	}
}

func TestOptimalIsProvedOnLargeRegularJobs(t *testing.T) {
	p := mustPlan(t, pairs(t, 2000, 8*Unit, true), idle(slices.Repeat([]int{4}, 1000)...), optimal)
	expect(t, "score", Score{Heaviest: 40 * Unit, HeaviestSlot: 10 * Unit}, p.Score)
	expect(t, "proved", true, p.Search.Proved)
}

// Each worker's slots are first filled to the same load, so a perfect answer is known to exist.
func TestOptimalFindsAPlantedBalance(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 4))
		const slots, perWorker = 3, 100
		workers := 2 + r.IntN(12)
		counts := map[int]int{}
		for range workers {
			for left := perWorker; left > 0; {
				weight := min(left, 7+r.IntN(30))
				counts[weight]++
				left -= weight
			}
		}
		vertices := []Vertex{{ID: "source", Parallelism: workers * slots}}
		for weight := range perWorker {
			for count := counts[weight]; count > 0; count -= slots {
				vertices = append(vertices, Vertex{ID: fmt.Sprint(weight, "-", count), Parallelism: min(count, slots), Weight: Weight(weight) * Unit})
			}
		}
		p := mustPlan(t, mustJob(t, vertices...), idle(slices.Repeat([]int{slots}, workers)...), Options{Mode: ModeOptimal, Steps: 2_000_000})
		if p.Score.Gap != 0 || !p.Search.Proved {
			t.Errorf("seed %d: got %+v and %+v, want a proved gap of 0", seed, p.Score, p.Search)
		}
	}
}

// everyAssignment calls visit with each way to give workers to the slots that have none.
func everyAssignment(workers []Worker, workerOf []int, visit func()) {
	s := slices.Index(workerOf, nowhere)
	if s < 0 {
		visit()
		return
	}
	for w := range workers {
		if workers[w].Free > 0 {
			workers[w].Free--
			workerOf[s] = w
			everyAssignment(workers, workerOf, visit)
			workers[w].Free++
			workerOf[s] = nowhere
		}
	}
}

// everySharing calls visit with each legal way to put the tasks from t on into slots,
// apart from the numbering of the slots.
func everySharing(job *Job, t Task, slotOf, opened []int, visit func()) {
	if t.Vertex == len(job.vertices) {
		visit()
		return
	}
	v, g := job.vertices[t.Vertex], job.groupOf[t.Vertex]
	if t.Index == v.Parallelism {
		everySharing(job, Task{t.Vertex + 1, 0}, slotOf, opened, visit)
		return
	}
	mate := slices.IndexFunc(job.vertices[:t.Vertex], func(other Vertex) bool {
		return v.ColocationGroup != "" && other.ColocationGroup == v.ColocationGroup && t.Index < other.Parallelism
	})
	before := opened[g]
	for n := range min(before+1, job.groups[g].Slots) {
		s := job.firstSlot[g] + n
		if slices.Contains(job.tasksOf(t.Vertex, slotOf)[:t.Index], s) || mate >= 0 && slotOf[job.number(Task{mate, t.Index})] != s {
			continue
		}
		slotOf[job.number(t)] = s
		opened[g] = max(before, n+1)
		everySharing(job, Task{t.Vertex, t.Index + 1}, slotOf, opened, visit)
	}
	opened[g] = before
}

var worstScore = Score{Heaviest: 4 * MaxWeight}

func bestAssignment(j judge, slotOf, pins []int, best Score) Score {
	workerOf := slices.Clone(pins)
	everyAssignment(slices.Clone(j.workers), workerOf, func() {
		if score := j.score(slotOf, workerOf); score.Compare(best) < 0 {
			best = score
		}
	})
	return best
}

func TestOptimalEqualsExhaustiveSearch(t *testing.T) {
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 1))
		job := randomJob(t, r, 5, 4)
		if job.Tasks() > 11 || job.Slots() > 5 {
			continue
		}
		workers := randomWorkers(r, 3, job.Slots())
		want, j, slotOf := worstScore, newJudge(job, workers), make([]int, job.Tasks())
		everySharing(job, Task{}, slotOf, make([]int, len(job.groups)), func() {
			want = bestAssignment(j, slotOf, slices.Repeat([]int{nowhere}, job.Slots()), want)
		})
		if p := mustPlan(t, job, workers, optimal); p.Score != want || !p.Search.Proved {
			t.Fatalf("seed %d: got %+v and %+v, want %+v, proved", seed, p.Score, p.Search, want)
		}
		// With few steps the answer may be worse, but then it is not called proved.
		p := mustPlan(t, job, workers, Options{Mode: ModeOptimal, Steps: 1 + r.Int64N(1<<r.IntN(14))})
		got := p.Score
		got.HeaviestSlot = want.HeaviestSlot
		if p.Search.Proved && got != want || p.Search.LoadsProved && (got.Heaviest != want.Heaviest || got.Gap != want.Gap) {
			t.Fatalf("seed %d: got %+v and %+v, but %+v is possible", seed, p.Score, p.Search, want)
		}
	}
}

func TestOptimalAssignEqualsExhaustiveSearch(t *testing.T) {
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 2))
		job := randomJob(t, r, 6, 7)
		if job.Slots() > 7 {
			continue
		}
		workers := randomWorkers(r, 4, job.Slots())
		slotOf := job.share([]Sharing{LocalInput, TaskBalanced}[r.IntN(2)])
		pinned, pins := map[int]int{}, slices.Repeat([]int{nowhere}, job.Slots())
		for range r.IntN(2) * r.IntN(2*job.Slots()) {
			s, w := r.IntN(job.Slots()), r.IntN(len(workers))
			pinned[s] = w
			pins[s] = w
		}
		p, err := job.Assign(job.slots(slotOf), workers, pinned, optimal)
		if err != nil {
			t.Fatal(err)
		}
		checkRules(t, job, workers, pinned, p)
		expect(t, "slots", job.slots(slotOf), p.Slots)
		if want := bestAssignment(newJudge(job, workers), slotOf, pins, worstScore); p.Score != want || !p.Search.Proved {
			t.Fatalf("seed %d: got %+v and %+v, want %+v, proved", seed, p.Score, p.Search, want)
		}
	}
}

func TestOptimalIsNeverWorseThanGreedy(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 3))
		job := randomJob(t, r, 12, 40)
		workers := randomWorkers(r, 20, job.Slots())
		options := Options{Mode: ModeOptimal, Steps: 1 + r.Int64N(1<<r.IntN(20))}
		best := mustPlan(t, job, workers, options)
		expect(t, "a second run", best, mustPlan(t, job, workers, options))
		for _, mode := range Modes()[:4] {
			if greedy := mustPlan(t, job, workers, Options{Mode: mode}); greedy.Score.Compare(best.Score) < 0 {
				t.Fatalf("seed %d: %s gives %+v, and optimal %+v", seed, mode, greedy.Score, best.Score)
			}
		}
	}
}

func TestOptimalAtTheLimitOfWeights(t *testing.T) {
	job := mustJob(t, Vertex{ID: "A", Parallelism: 300, Weight: 1}, Vertex{ID: "B", Parallelism: 3, Weight: MaxWeight/3 - 200})
	workers := idle(slices.Repeat([]int{MaxWorkerSlots}, 50)...)
	workers[0].Load = MaxWeight
	p := mustPlan(t, job, workers, Options{Mode: ModeOptimal, Steps: 1_000_000})
	expect(t, "heaviest", MaxWeight, p.Score.Heaviest)
	expect(t, "lightest", 6, p.Score.Heaviest-p.Score.Gap)
}

func TestOptimalWithManyVerticesAndSlots(t *testing.T) {
	vertices := []Vertex{{ID: "0", Parallelism: 9000}}
	for i := 1; i < 1000; i++ {
		vertices = append(vertices, Vertex{ID: fmt.Sprint(i), Parallelism: 1 + i%3, Inputs: forward(fmt.Sprint(i - 1))})
	}
	job, workers := mustJob(t, vertices...), idle(slices.Repeat([]int{100}, 90)...)
	greedy, best := mustPlan(t, job, workers, Options{Mode: ModeTasks}), mustPlan(t, job, workers, Options{Mode: ModeOptimal, Steps: 3_000_000})
	if best.Score.Gap != Unit || best.Score.AcrossWorkers >= greedy.Score.AcrossWorkers {
		t.Errorf("got %+v, want a gap of 1 and shorter channels than %+v", best.Score, greedy.Score)
	}
}

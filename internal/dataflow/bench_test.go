package dataflow

import (
	"fmt"
	"slices"
	"testing"
)

// pipeline is a job of 20 vertices with both patterns, whose parallelism grows with the tasks.
func pipeline(b *testing.B, tasks int, weighted bool) *Job {
	percent := []int{10, 10, 5, 5, 8, 8, 3, 7, 7, 2, 4, 4, 6, 1, 3, 3, 9, 2, 2, 1}
	vertices := make([]Vertex, len(percent))
	for i := range vertices {
		vertices[i] = Vertex{ID: fmt.Sprint("v", i), Parallelism: tasks * percent[i] / 100}
		if weighted {
			vertices[i].Weight = Weight(2+i*i%13) * Unit / 2
		}
		if i > 0 {
			vertices[i].Inputs = []Input{{vertices[i-1].ID, []Pattern{AllToAll, Pointwise, Pointwise}[i%3]}}
		}
	}
	return mustJob(b, vertices...)
}

// BenchmarkPlan shows how the time grows from 10,000 to 100,000 tasks on 2,000 workers of 8 slots.
func BenchmarkPlan(b *testing.B) {
	workers := idle(slices.Repeat([]int{8}, 2000)...)
	run := func(name string, mode Mode, weighted bool) {
		for _, tasks := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/tasks=%d", name, tasks), func(b *testing.B) {
				job := pipeline(b, tasks, weighted)
				var p *Placement
				for b.Loop() {
					var err error
					p, err = job.Plan(workers, Options{Mode: mode})
					if err != nil {
						b.Fatal(err)
					}
				}
				checkRules(b, job, workers, nil, p)
				b.ReportMetric(float64(p.Score.Heaviest)/float64(Unit), "heaviest")
				b.ReportMetric(float64(p.Search.Steps), "steps")
			})
		}
	}
	for _, mode := range Modes() {
		run(string(mode), mode, true)
	}
	run("optimal_unweighted", ModeOptimal, false)
}

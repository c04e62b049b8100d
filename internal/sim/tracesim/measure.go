package tracesim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/sim/swf"
)

// Size is what is up of a machine.
type Size struct {
	Nodes int `json:"nodes"`
	Cores int `json:"cores,omitempty"` // if they are the processors
}

func (s Size) processors() int { return cmp.Or(s.Cores, s.Nodes) }

// Figures is how some jobs fared. Times are in seconds.
type Figures struct {
	Jobs                int     `json:"jobs"`              // those replayed
	Refused             int     `json:"refused,omitempty"` // by the site's limits; they are in no other figure
	MeanWait            float64 `json:"mean_wait_s"`
	MedianWait          int64   `json:"median_wait_s"`
	P95Wait             int64   `json:"p95_wait_s"`
	MaxWait             int64   `json:"max_wait_s"`
	MeanBoundedSlowdown float64 `json:"mean_bounded_slowdown"`
	Utilisation         float64 `json:"utilisation"` // of the machine, from 0 to 1, over the makespan of all jobs

	waits                  []int64 // ascending, once it is finished
	waited, slowdown, work float64 // sums
}

// Replay is the figures of one queue policy.
type Replay struct {
	Queue scheduler.QueuePolicy `json:"queue"`
	Size
	Figures
	Makespan     int64          `json:"makespan_s"` // from the first submission to the last end
	Skipped      Skipped        `json:"skipped"`
	FirstRefusal string         `json:"first_refusal,omitempty"`
	Owners       []OwnerFigures `json:"owners,omitempty"` // the largest user first

	starts []int64 // by job
}

// OwnerFigures is the figures of one owner's jobs.
type OwnerFigures struct {
	Name string `json:"name"`
	Figures
}

// shortRun keeps very short jobs from ruling the mean slowdown.
const shortRun = 10

func (f *Figures) add(job swf.Job, start int64) {
	if start == refused {
		f.Refused++
		return
	}
	wait := start - job.Submit
	f.Jobs++
	f.waits = append(f.waits, wait)
	f.waited += float64(wait)
	f.slowdown += max(1, float64(wait+job.Run)/float64(max(job.Run, shortRun)))
	f.work += float64(job.Run * job.Processors)
}

// finish takes the processor-seconds that the machine had to give.
func (f *Figures) finish(capacity float64) {
	if f.Jobs == 0 {
		return
	}
	slices.Sort(f.waits)
	f.MeanWait, f.MeanBoundedSlowdown = f.waited/float64(f.Jobs), f.slowdown/float64(f.Jobs)
	f.MedianWait, f.P95Wait, f.MaxWait = f.waitAt(50), f.waitAt(95), f.waitAt(100)
	f.Utilisation = f.work / capacity
}

// waitAt returns the least wait that so many percent of the jobs do not exceed.
func (f *Figures) waitAt(percent int64) int64 {
	return f.waits[(int64(len(f.waits))*percent+99)/100-1]
}

func measure(jobs []swf.Job, starts []int64, size Size) Replay {
	r := Replay{Size: size, starts: starts}
	for i, job := range jobs {
		r.add(job, starts[i])
		if starts[i] != refused {
			r.Makespan = max(r.Makespan, starts[i]+job.Run-jobs[0].Submit)
		}
	}
	r.finish(float64(size.processors()) * float64(r.Makespan))
	return r
}

func measureOwners(jobs []swf.Job, starts []int64, capacity float64) []OwnerFigures {
	byName := map[string]*Figures{}
	for i, job := range jobs {
		if byName[job.Owner] == nil {
			byName[job.Owner] = &Figures{}
		}
		byName[job.Owner].add(job, starts[i])
	}
	var owners []OwnerFigures
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		byName[name].finish(capacity)
		owners = append(owners, OwnerFigures{name, *byName[name]})
	}
	slices.SortStableFunc(owners, func(a, b OwnerFigures) int { return cmp.Compare(b.work, a.work) })
	return owners
}

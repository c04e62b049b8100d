package dataflow

import (
	"cmp"
	"fmt"
	"slices"
)

// DefaultSteps is the budget of ModeOptimal.
const DefaultSteps = 20_000_000

// Options chooses how a job is placed. The zero value is Flink's default.
type Options struct {
	Mode    Mode    // ModeNone if empty
	Sharing Sharing // that of the mode if empty; under ModeOptimal, it is only where the search starts
	Steps   int64   // the budget of ModeOptimal; DefaultSteps if 0
}

// Placement says where every task runs.
type Placement struct {
	Options  Options // with the defaults filled in
	Slots    []Slot
	WorkerOf []int   // by slot: an index into Workers
	Workers  []Usage // in the order given
	Score    Score
	Search   Search // zero unless the mode is ModeOptimal
}

// Usage is what a worker has after a placement.
type Usage struct {
	Slots []int  // indexes into Placement.Slots
	Tasks int    // with those that it had already
	Load  Weight // likewise
}

// Search tells how ModeOptimal fared.
type Search struct {
	Proved      bool  `json:"proved"`       // no placement is better in the first four fields of Score
	LoadsProved bool  `json:"loads_proved"` // none is better in the first two
	Steps       int64 `json:"steps"`        // never more than the budget
}

// Plan puts the tasks into slots and the slots onto workers. In Flink's modes it is Share and
// then Assign; ModeOptimal decides both at once. Too few free slots give a *ShortageError.
func (j *Job) Plan(workers []Worker, options Options) (*Placement, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	c, err := j.newCluster(workers, nil, nil)
	if err != nil {
		return nil, err
	}
	if options.Mode == ModeOptimal {
		best, search := j.optimize(c, options)
		return j.placement(c, workers, best, options, search), nil
	}
	return j.placement(c, workers, j.greedy(c, j.share(options.Sharing), options.Mode), options, Search{}), nil
}

// Assign puts slots onto workers, and leaves every task in its slot. The slots are all those of
// the job, from Share or from an earlier Placement. Those that are keys of pinned stay on the
// worker given there, so after the loss of a worker, pin all but its slots.
// Too few free slots for the others give a *ShortageError.
func (j *Job) Assign(slots []Slot, workers []Worker, pinned map[int]int, options Options) (*Placement, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	slotOf, err := j.locate(slots)
	if err != nil {
		return nil, err
	}
	slots = j.slots(slotOf)
	c, err := j.newCluster(workers, slots, pinned)
	if err != nil {
		return nil, err
	}
	if options.Mode == ModeOptimal {
		best, search := j.optimizeWorkers(c, slots, slotOf, options)
		return j.placement(c, workers, best, options, search), nil
	}
	return j.placement(c, workers, j.greedy(c, slotOf, options.Mode), options, Search{}), nil
}

func (o Options) withDefaults() (Options, error) {
	var err error
	o.Mode, err = ParseMode(string(cmp.Or(o.Mode, ModeNone)))
	if err != nil {
		return o, err
	}
	o.Steps = cmp.Or(o.Steps, DefaultSteps)
	if o.Steps < 0 {
		return o, fmt.Errorf("the step budget is %d; give a number above 0", o.Steps)
	}
	o.Sharing, err = ParseSharing(string(cmp.Or(o.Sharing, o.Mode.Sharing())))
	return o, err
}

func (j *Job) greedy(c *cluster, slotOf []int, mode Mode) arrangement {
	return arrangement{slotOf, c.assign(j.slotSizes(slotOf), mode)}
}

// locate returns the slot of each task, if the slots hold every task once.
func (j *Job) locate(slots []Slot) ([]int, error) {
	if len(slots) != j.Slots() {
		return nil, fmt.Errorf("the job has %d slots, not %d", j.Slots(), len(slots))
	}
	slotOf := slices.Repeat([]int{nowhere}, j.Tasks())
	lastSlot := slices.Repeat([]int{nowhere}, len(j.vertices))
	for s, slot := range slots {
		for _, t := range slot.Tasks {
			switch {
			case t.Vertex < 0 || t.Vertex >= len(j.vertices) || t.Index < 0 || t.Index >= j.vertices[t.Vertex].Parallelism:
				return nil, fmt.Errorf("slot %d holds task %d of vertex %d, which the job does not have", s, t.Index, t.Vertex)
			case slotOf[j.number(t)] != nowhere:
				return nil, fmt.Errorf("task %s is in the slots twice", quote(j.TaskName(t)))
			case j.groupOf[t.Vertex] != slot.Group || lastSlot[t.Vertex] == s:
				return nil, fmt.Errorf("task %s may not share slot %d", quote(j.TaskName(t)), s)
			}
			slotOf[j.number(t)] = s
			lastSlot[t.Vertex] = s
		}
	}
	for v := range j.vertices {
		if i := slices.Index(j.tasksOf(v, slotOf), nowhere); i >= 0 {
			return nil, fmt.Errorf("task %s is in no slot", quote(j.TaskName(Task{v, i})))
		}
	}
	return slotOf, nil
}

func (j *Job) placement(c *cluster, workers []Worker, a arrangement, options Options, search Search) *Placement {
	p := &Placement{
		Options:  options,
		Slots:    j.slots(a.slotOf),
		WorkerOf: make([]int, j.Slots()),
		Workers:  make([]Usage, len(workers)),
		Score:    j.score(c, a),
		Search:   search,
	}
	for w, worker := range workers {
		p.Workers[w] = Usage{Tasks: worker.Tasks, Load: worker.Load}
	}
	for s, slot := range p.Slots {
		p.WorkerOf[s] = c.listed[a.workerOf[s]]
		usage := &p.Workers[p.WorkerOf[s]]
		usage.Slots = append(usage.Slots, s)
		usage.Tasks += len(slot.Tasks)
		usage.Load += slot.Load
	}
	return p
}

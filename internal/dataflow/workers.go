package dataflow

import (
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/internal/dataflow/tournament"
)

// The limits of a list of workers.
const (
	MaxWorkers     = 100_000
	MaxWorkerSlots = 1_000_000_000
)

// Worker is a place for slots.
type Worker struct {
	Slots int // in all; ModeSlots and ModeMinResources compare the share of them that is not free
	Free  int // how many more it can take; a slot pinned to it needs none of these

	// What it runs already, apart from the slots that are given to Assign, pinned ones included.
	Tasks int    // ModeTasks goes by this
	Load  Weight // ModeOptimal goes by this
}

// ShortageError says that the workers have too few free slots.
type ShortageError struct{ Need, Free int }

func (e *ShortageError) Error() string {
	return fmt.Sprintf("too few slots: the job needs %d and the workers have %d free; add %d, or lower the parallelism",
		e.Need, e.Free, e.Need-e.Free)
}

// cluster is the workers that take part in a placement. One with no room and no load does not:
// it would be the lightest whatever is done.
type cluster struct {
	workers []Worker // with pinned slots counted in Tasks and Load
	listed  []int    // by worker: its position in the caller's list
	pinned  []int    // by slot: its worker, or nowhere
}

// newCluster checks the workers. The keys of pinned are indexes into slots.
func (j *Job) newCluster(workers []Worker, slots []Slot, pinned map[int]int) (*cluster, error) {
	if err := checkWorkers(workers); err != nil {
		return nil, err
	}
	workers = slices.Clone(workers)
	c := &cluster{pinned: slices.Repeat([]int{nowhere}, j.Slots())}
	need := j.Slots()
	for s, slot := range slots {
		w, isPinned := pinned[s]
		if !isPinned {
			continue
		}
		if w < 0 || w >= len(workers) {
			return nil, fmt.Errorf("slot %d is pinned to worker %d, but there are %d workers", s, w, len(workers))
		}
		c.pinned[s] = w
		workers[w].Tasks += len(slot.Tasks)
		workers[w].Load += slot.Load
		need--
	}
	if need != j.Slots()-len(pinned) {
		return nil, fmt.Errorf("a pinned slot is not one of the job's %d", j.Slots())
	}
	free := 0
	renumbered := make([]int, len(workers))
	for w, worker := range workers {
		if worker.Free > 0 || worker.Load > 0 {
			renumbered[w] = len(c.workers)
			c.workers = append(c.workers, worker)
			c.listed = append(c.listed, w)
			free += min(worker.Free, need-free)
		}
	}
	if free < need {
		return nil, &ShortageError{Need: need, Free: free}
	}
	for s, w := range c.pinned {
		if w != nowhere {
			c.pinned[s] = renumbered[w]
		}
	}
	return c, nil
}

func checkWorkers(workers []Worker) error {
	if len(workers) > MaxWorkers {
		return fmt.Errorf("there are %d workers, which is over the limit of %d", len(workers), MaxWorkers)
	}
	room := MaxWeight
	for w, worker := range workers {
		switch {
		case worker.Free < 0 || worker.Free > worker.Slots:
			return fmt.Errorf("worker %d has %d of %d slots free, which cannot be", w, worker.Free, worker.Slots)
		case worker.Slots > MaxWorkerSlots:
			return fmt.Errorf("worker %d has %d slots, which is over the limit of %d", w, worker.Slots, MaxWorkerSlots)
		case worker.Tasks < 0 || worker.Load < 0:
			return fmt.Errorf("worker %d has %d tasks and a load of %v; neither can be negative", w, worker.Tasks, worker.Load)
		case worker.Load > room:
			return fmt.Errorf("worker %d takes the workers' load past the limit of %v", w, MaxWeight)
		}
		room -= worker.Load
	}
	return nil
}

// assign returns the worker of each slot in one of Flink's modes. sizes has the tasks in each slot.
func (c *cluster) assign(sizes []int, mode Mode) []int {
	workers := slices.Clone(c.workers)
	lessUsed := func(a, b int) bool {
		return int64(workers[a].Free)*int64(workers[b].Slots) > int64(workers[b].Free)*int64(workers[a].Slots)
	}
	beats := func(a, b int) bool { return false }
	switch mode {
	case ModeSlots:
		beats = lessUsed
	case ModeMinResources:
		beats = func(a, b int) bool { return lessUsed(b, a) }
	case ModeTasks:
		beats = func(a, b int) bool { return workers[a].Tasks < workers[b].Tasks }
	}
	next := tournament.New(len(workers), beats)
	for w, worker := range workers {
		if worker.Free == 0 {
			next.Withdraw(w)
		}
	}
	rounds := [][]int{nil}
	if mode == ModeTasks {
		rounds = make([][]int, slices.Max(sizes)+1) // one for each size, largest first
	}
	for s, size := range sizes {
		if round := max(0, len(rounds)-1-size); c.pinned[s] == nowhere {
			rounds[round] = append(rounds[round], s)
		}
	}
	workerOf := slices.Clone(c.pinned)
	for _, s := range slices.Concat(rounds...) {
		w := next.Winner()
		workerOf[s] = w
		workers[w].Tasks += sizes[s]
		workers[w].Free--
		if workers[w].Free == 0 {
			next.Withdraw(w)
		} else {
			next.Update(w)
		}
	}
	return workerOf
}

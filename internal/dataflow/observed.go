package dataflow

import "fmt"

// Observed scores a placement that someone else has made. workerOf has the worker of each task, by
// vertex id and index. That does not tell which tasks of a worker share a slot, so they are packed
// in order, and what the result says of single slots is only one possibility.
func (j *Job) Observed(workers []Worker, workerOf map[string][]int) (*Placement, error) {
	type key struct{ worker, group, rank int }
	var slots []Slot
	slotAt, pinned := map[key]int{}, map[int]int{}
	for v, vertex := range j.vertices {
		if n := len(workerOf[vertex.ID]); n != vertex.Parallelism {
			return nil, fmt.Errorf("%v runs as %d tasks, not %d", vertex, n, vertex.Parallelism)
		}
		placed := map[int]int{} // by worker: the tasks of this vertex so far
		for i, w := range workerOf[vertex.ID] {
			if w < 0 || w >= len(workers) {
				return nil, fmt.Errorf("task %d of %v is on none of the workers", i, vertex)
			}
			at := key{w, j.groupOf[v], placed[w]}
			placed[w]++
			s, open := slotAt[at]
			if !open {
				s = len(slots)
				slotAt[at] = s
				pinned[s] = w
				slots = append(slots, Slot{Group: at.group})
			}
			slots[s].Tasks = append(slots[s].Tasks, Task{v, i})
		}
	}
	if len(slots) != j.Slots() {
		return nil, fmt.Errorf("the tasks lie in %d slots, and their sharing groups have %d", len(slots), j.Slots())
	}
	placement, err := j.Assign(slots, workers, pinned, Options{})
	if err != nil {
		return nil, err
	}
	placement.Options = Options{}
	return placement, nil
}

package dataflow

import (
	"cmp"
	"slices"
)

// Score rates a placement. Lower is better, and an earlier field outranks all later ones.
type Score struct {
	Heaviest      Weight `json:"heaviest_worker"` // the greatest load of a worker
	Gap           Weight `json:"gap"`             // from there to the least, which may be an idle worker's
	AcrossWorkers int64  `json:"channels_across_workers"`
	AcrossSlots   int64  `json:"channels_across_slots"` // those across workers included
	HeaviestSlot  Weight `json:"heaviest_slot"`         // only breaks ties
}

// Compare returns a negative number if s is better than other, and a positive one if it is worse.
func (s Score) Compare(other Score) int {
	return cmp.Or(
		cmp.Compare(s.Heaviest, other.Heaviest),
		cmp.Compare(s.Gap, other.Gap),
		cmp.Compare(s.AcrossWorkers, other.AcrossWorkers),
		cmp.Compare(s.AcrossSlots, other.AcrossSlots),
		cmp.Compare(s.HeaviestSlot, other.HeaviestSlot),
	)
}

// arrangement is a placement in the form that is worked on.
type arrangement struct {
	slotOf   []int // by task number
	workerOf []int // by slot
}

func (a arrangement) clone() arrangement {
	return arrangement{slices.Clone(a.slotOf), slices.Clone(a.workerOf)}
}

func (j *Job) score(c *cluster, a arrangement) Score {
	slotLoads := make([]Weight, j.Slots())
	for v, vertex := range j.vertices {
		for _, s := range j.tasksOf(v, a.slotOf) {
			slotLoads[s] += vertex.Weight
		}
	}
	loads := make([]Weight, len(c.workers))
	for w, worker := range c.workers {
		loads[w] = worker.Load
	}
	for s, w := range a.workerOf {
		if c.pinned[s] == nowhere {
			loads[w] += slotLoads[s]
		}
	}
	score := Score{Heaviest: slices.Max(loads), HeaviestSlot: slices.Max(slotLoads)}
	score.Gap = score.Heaviest - slices.Min(loads)

	onWorker, inSlot := make([]int32, len(c.workers)), make([]int32, j.Slots())
	for _, e := range j.edges {
		producers, consumers := j.tasksOf(e.from, a.slotOf), j.tasksOf(e.to, a.slotOf)
		score.AcrossWorkers += e.channels()
		score.AcrossSlots += e.channels()
		// Tasks that read the same producers are taken together: all of them, if the edge is all-to-all.
		for i := 0; i < len(consumers); {
			_, first, end := e.peers(Task{e.to, i})
			_, _, next := e.peers(Task{e.from, first})
			for _, s := range producers[first:end] {
				onWorker[a.workerOf[s]]++
				inSlot[s]++
			}
			for _, s := range consumers[i:next] {
				score.AcrossWorkers -= int64(onWorker[a.workerOf[s]])
				score.AcrossSlots -= int64(inSlot[s])
			}
			for _, s := range producers[first:end] {
				onWorker[a.workerOf[s]] = 0
				inSlot[s] = 0
			}
			i = next
		}
	}
	return score
}

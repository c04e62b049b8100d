package qos

import "cmp"

// Sharing is how a node's kernel divides the cores among workloads that want more than there are.
// The values run from the strongest isolation to the weakest.
type Sharing int

const (
	ByWeight   Sharing = iota // a workload has its weight, however many threads it runs
	ByPriority                // each thread has its workload's weight
	ByThread                  // all threads are equal, and weights do nothing
)

// priorityRange is how much more Linux gives a thread at nice 0 than one at nice 19.
const priorityRange = 1024.0 / 15

// realWeight is the weight that a workload has in the kernel, given the heaviest that was chosen for any.
func (c *Controller) realWeight(w *workload, heaviest float64) float64 {
	// Threads beyond the node's cores add no speed, but each still claims its share.
	threads := cmp.Or(float64(w.Threads), c.node.Cores)
	switch c.sharing {
	case ByPriority:
		return threads * max(w.limits.Weight, heaviest/priorityRange)
	case ByThread:
		return threads
	}
	return w.limits.Weight
}

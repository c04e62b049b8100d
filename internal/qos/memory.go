package qos

import "github.com/slotwise/slotwise/internal/qos/fairshare"

const (
	maxMemory      = 1 << 52  // float64 counts such bytes exactly
	leastMemory    = 64 << 20 // lets a small program load its code, or start another
	memoryHeadroom = 1.1
	memoryKept     = 0.9 // of a limit from one period to the next, so that reclaim is gradual
)

// memoryNeeds returns each workload's peak working set over the horizon, with headroom.
func (c *Controller) memoryNeeds() []float64 {
	needs := make([]float64, len(c.workloads))
	for i, w := range c.workloads {
		o := &c.outlooks[i]
		needs[i] = memoryHeadroom * (w.memory + w.bytesPerEvent()*max(0, o.peakBacklog/o.work-w.queue))
	}
	return needs
}

// planMemory hands out the node's memory. Floors come first, then what is in use, then the needs, and then
// the rest by weight. On the way to that aim a limit keeps the given share of its last value, unless a
// newcomer's own memory forbids it.
func (c *Controller) planMemory(needs []float64, kept float64) {
	if c.node.Memory == 0 {
		return
	}
	aim := c.ownMemory()
	aim.raise(c.memoryFloor)
	aim.raise(c.memoryHeld)
	aim.raiseInClassOrder(func(i int) float64 { return c.workloads[i].memory })
	aim.raiseInClassOrder(func(i int) float64 { return needs[i] })
	aim.raise(func(i int) float64 { return float64(aim.limits[i] + c.node.Memory) })

	next := c.ownMemory()
	next.raise(func(i int) float64 {
		last := float64(c.workloads[i].limits.Memory)
		return min(max(float64(aim.limits[i]), kept*last), last)
	})
	next.raise(c.memoryFloor)
	next.raiseInClassOrder(func(i int) float64 { return min(needs[i], float64(aim.limits[i])) })
	next.raise(func(i int) float64 { return float64(aim.limits[i]) })

	for i, w := range c.workloads {
		w.limits.Memory, w.limits.MaxQueue = next.limits[i], 0
		if perEvent := w.bytesPerEvent(); perEvent >= 1 {
			w.limits.MaxQueue = int64(max(1, w.queue+(float64(w.limits.Memory)-w.memory)/perEvent))
		}
	}
}

// memoryFloor is what a workload needs to live, and gets whatever its class: its use with room to grow.
// That is bounded by half an equal share of the node, so that all floors fit, and is the whole of that
// while its use is unknown.
func (c *Controller) memoryFloor(i int) float64 {
	most := float64(c.node.Memory) / float64(2*len(c.workloads))
	if used := c.workloads[i].memory; used > 0 {
		return min(max(memoryHeadroom*used, leastMemory), most)
	}
	return most
}

// memoryHeld is what a workload uses within its limit. One that has reserved nothing keeps that, since
// nothing says that it could live on less.
func (c *Controller) memoryHeld(i int) float64 {
	w := c.workloads[i]
	if w.Memory > 0 {
		return 0
	}
	return min(w.memory, float64(w.limits.Memory))
}

// budget is the node's memory while it is handed out.
type budget struct {
	*Controller
	limits []int64
	free   int64
}

func (c *Controller) ownMemory() *budget {
	b := &budget{Controller: c, limits: make([]int64, len(c.workloads)), free: c.node.Memory}
	for i, w := range c.workloads {
		b.limits[i] = w.ownMemory(c.node)
		b.free -= b.limits[i]
	}
	return b
}

// raise moves the limits up to their goals, by weight if the free memory does not reach.
func (b *budget) raise(goal func(i int) float64) {
	for i, w := range b.workloads {
		b.claims[i] = fairshare.Claim{Demand: max(0, goal(i)-float64(b.limits[i])), Weight: w.limits.Weight}
	}
	for i, granted := range b.division.Divide(float64(b.free), b.claims) {
		more := min(int64(granted), b.free)
		b.limits[i] += more
		b.free -= more
	}
}

func (b *budget) raiseInClassOrder(goal func(i int) float64) {
	for rank := range b.tiers {
		b.raise(func(i int) float64 {
			if b.workloads[i].rank != rank {
				return 0
			}
			return goal(i)
		})
	}
}

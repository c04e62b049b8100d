package qos

import "math"

// Costs are in units of the least important class's penalty, and cores count as shares of the node,
// so that a node of any size is steered alike.
const (
	withheldCost = 8   // a period in which a workload wants the whole node and gets none
	moveCost     = 6   // moving a class's caps by the whole node; it grows with the square
	idleCapCost  = 0.4 // caps that keep the whole node out of reach; it lifts those that serve no purpose

	gridPoints  = 8
	finestRatio = 1.03 // between two caps that the search tells apart
)

// tier is the workloads of one class on the node. They all get the same cap.
type tier struct {
	workloads      float64
	floor, ceiling float64 // a cap at the ceiling is no cap
}

// search moves each class's cap in turn, from the least important up, and leaves the outlooks of its choice.
func (c *Controller) search() (candidates int, infeasible []string) {
	feasible := make([]bool, len(c.tiers))
	misses := make([]bool, len(c.tiers))
	try := func(overload float64) float64 {
		candidates++
		cost := c.predict(c.caps, overload)
		clear(misses)
		for i, w := range c.workloads {
			misses[w.rank] = misses[w.rank] || c.outlooks[i].meanViolations > w.class.Target
		}
		for rank, missed := range misses {
			feasible[rank] = feasible[rank] || !missed
		}
		return cost
	}

	// Only a more important class that is promised something can be a reason for a cap.
	top := c.firstRank((*workload).promised)
	failing := c.firstRank((*workload).behind)
	for rank := range min(top+1, len(c.tiers)) {
		c.caps[rank] = c.tiers[rank].ceiling
	}
	for rank := len(c.tiers) - 1; rank > top; rank-- {
		t, before := c.tiers[rank], c.caps[rank]
		highest := t.ceiling
		if rank > failing {
			highest = before
		}
		if t.floor >= t.ceiling {
			c.caps[rank] = highest
			continue
		}
		c.caps[rank] = t.ceiling
		try(0)
		overload := c.overload(rank)
		share := t.workloads / c.node.Cores
		c.caps[rank] = minimise(min(t.floor, highest), highest, min(max(before, t.floor), highest), func(limit float64) float64 {
			c.caps[rank] = limit
			moved := min(1, math.Abs(limit-before)*share)
			return try(overload) + moveCost*moved*moved + idleCapCost*min(1, share*t.ceiling)*(1-limit/t.ceiling)
		})
	}
	try(0)

	infeasible = []string{}
	for rank, ok := range feasible {
		if !ok {
			infeasible = append(infeasible, c.config.Classes[rank].Name)
		}
	}
	return candidates, infeasible
}

// overload is 0 if the last prediction lets some workload of the class keep up with its arrivals. It rises to 1
// as all of them fall further behind, so that a load near the edge does not flip the caps to and fro.
// Backlog does not count: once a burst is over, the class gets the room to work it off.
func (c *Controller) overload(rank int) float64 {
	const fullAt = 1.5 // load over cores
	least := math.Inf(1)
	for i, w := range c.workloads {
		if o := &c.outlooks[i]; w.rank == rank && w.promised() && o.first.reach > 0 {
			least = min(least, o.load*o.first.slowdown/o.first.reach)
		}
	}
	return min(max((least-1)/(fullAt-1), 0), 1)
}

// minimise scans a coarse grid, as the cost has several dips, and then bisects around the best point.
// The grid is geometric, so that a large node takes hardly more work for the same relative precision.
// The present value wins ties, and then the higher one.
func minimise(low, high, present float64, cost func(float64) float64) float64 {
	best, least := present, cost(present)
	try := func(x float64) {
		x = min(max(x, low), high)
		if x != best {
			if c := cost(x); c < least {
				best, least = x, c
			}
		}
	}
	ratio := math.Pow(high/low, 1.0/(gridPoints-1))
	try(high)
	for i := gridPoints - 2; i >= 0; i-- {
		try(low * math.Pow(ratio, float64(i)))
	}
	for ratio > finestRatio {
		ratio = math.Sqrt(ratio)
		centre := best
		try(centre * ratio)
		try(centre / ratio)
	}
	return best
}

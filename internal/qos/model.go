package qos

import (
	"math"

	"github.com/slotwise/slotwise/internal/qos/fairshare"
)

// slowdown is the factor by which work takes longer while other workloads use so many cores.
func (c *Controller) slowdown(others float64) float64 {
	return 1 + c.config.Interference*min(1, others/c.node.Cores)
}

// outlook is one workload's course over the horizon under one set of caps.
type outlook struct {
	// Fixed for a step.
	work, load, correction float64
	weight                 float64 // that it really has against the others

	backlog, slowdown float64 // as the horizon goes by; backlog is in CPU seconds on a quiet node
	wanted            float64 // cores, if there were no cap and no neighbour took them
	peakBacklog       float64
	meanViolations    float64

	first forecast // of the period that will be applied
}

type forecast struct {
	cores, reach            float64 // what it gets, and could get if it asked
	slowdown                float64
	uncorrected, violations float64
}

// model predicts a node period by period. It holds only scratch space.
type model struct {
	outlooks []outlook
	claims   []fairshare.Claim
	reach    []float64
	division fairshare.Division
}

func newModel(workloads int) model {
	return model{
		outlooks: make([]outlook, workloads),
		claims:   make([]fairshare.Claim, workloads),
		reach:    make([]float64, workloads),
	}
}

// predict fills the outlooks for one cap a class, and returns the cost of what goes wrong under those caps.
// Overload, from 0 to 1, is that of the class being capped. At 0 a workload aims at its target plus its credit,
// and at 1 at its target less the headroom.
func (c *Controller) predict(caps []float64, overload float64) (cost float64) {
	period, horizon := c.config.Period.Seconds(), float64(c.config.Horizon)
	for i, w := range c.workloads {
		o := &c.outlooks[i]
		o.backlog, o.slowdown, o.meanViolations = w.queue*o.work, 1, 0
		o.peakBacklog = o.backlog
	}
	// Slowdown raises demand, which raises slowdown. Later periods start near the fixed point.
	const settlingRounds = 2
	for range settlingRounds {
		c.share(caps, period)
	}
	for t := range c.config.Horizon {
		granted := c.share(caps, period)
		c.division.Reach(c.reach)
		for i, w := range c.workloads {
			o := &c.outlooks[i]
			cores := min(c.reach[i], caps[w.rank], w.threads)
			var uncorrected float64
			if w.promised() {
				midway := max(0, o.backlog*o.slowdown+(o.load*o.slowdown-cores)*period/2)
				uncorrected = violationRate(o.load*o.slowdown, cores, o.work*o.slowdown, w.class.Deadline.Seconds()-midway/cores)
			}
			// The correction scales the odds and not the rate, so that a rate of 1 stays 1.
			violations := o.correction * uncorrected / (1 + (o.correction-1)*uncorrected)
			o.meanViolations += violations / horizon
			if t == 0 {
				o.first = forecast{granted[i], cores, o.slowdown, uncorrected, violations}
			}

			// Withheld cores have a cost too. Otherwise a workload that misses every deadline could be starved for free.
			withheld := o.wanted - granted[i]
			aim := w.class.Target * (1 - overload*c.config.Headroom + (1-overload)*w.credit())
			cost += w.penalty * (max(0, violations/aim-1) + withheldCost*withheld/c.node.Cores)

			o.backlog = max(0, o.backlog+(o.load-granted[i]/o.slowdown)*period)
			o.peakBacklog = max(o.peakBacklog, o.backlog)
		}
	}
	return cost
}

// share divides the cores at the present slowdowns, and updates those.
func (c *Controller) share(caps []float64, period float64) []float64 {
	for i, w := range c.workloads {
		o := &c.outlooks[i]
		o.wanted = w.threads
		if !w.lost() {
			o.wanted = min(w.threads, (o.load+o.backlog/period)*o.slowdown+w.opaque)
		}
		c.claims[i] = fairshare.Claim{Demand: min(o.wanted, caps[w.rank]), Weight: o.weight}
	}
	granted := c.division.Divide(c.node.Cores, c.claims)
	var total float64
	for _, g := range granted {
		total += g
	}
	for i, g := range granted {
		c.outlooks[i].slowdown = c.slowdown(total - g)
	}
	return granted
}

// violationRate is the share of events that spend longer than deadline in an M/M/c queue, where load and
// cores are in cores, and service is the mean time of an event on one of them.
func violationRate(load, cores, service, deadline float64) float64 {
	if load >= cores || deadline <= 0 {
		return 1
	}
	// The time in service and the wait are both exponential. These are their rates times the deadline.
	serve, wait := deadline/service, (cores-load)*deadline/service
	const negligible = 40
	switch {
	case min(serve, wait) > negligible:
		return 0
	case cores <= 1:
		return math.Exp(-wait)
	}
	waits := math.Pow(load/cores, math.Sqrt(2*(cores+1))-1) // Sakasegawa's form of Erlang C, for any real c
	serveTail := math.Exp(-serve)
	bothTail := serveTail * (1 + serve)
	if math.Abs(wait-serve) > 1e-6 {
		bothTail = (wait*serveTail - serve*math.Exp(-wait)) / (wait - serve)
	}
	return min(1, (1-waits)*serveTail+waits*bothTail)
}

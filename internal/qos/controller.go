// Package qos keeps latency promises on a shared node by moving CPU caps and memory limits.
//
// A Controller is a model-predictive loop. Each period it learns from the workloads' measurements, predicts
// their violation rates under candidate caps, and picks the cheapest. It has no clock and does no I/O,
// so the service and the simulator run the same code, and equal inputs give equal outputs.
package qos

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Node is what the workloads share.
type Node struct {
	Cores  float64
	Memory int64 // bytes; 0 leaves memory alone
}

// Workload is a queue of events, and the threads that serve it.
type Workload struct {
	Name    string
	Class   string
	Threads int   // the most cores that it can use; 0 for all
	Memory  int64 // bytes that it always keeps
}

// ownMemory is never 0 on a node whose memory is limited, as a limit of 0 means none.
func (w Workload) ownMemory(node Node) int64 { return max(w.Memory, min(1, node.Memory)) }

// heldPeriods is how long old measurements are trusted.
const heldPeriods = 5

type workload struct {
	Workload
	estimate
	class   *Class
	rank    int
	threads float64
	penalty float64 // relative to the least on the node
	limits  Limits
	silent  int  // periods since the last good measurement
	failing bool // at that measurement it was late, and its queue had not shrunk
}

// lost reports a workload of which nothing is known any more. It is taken to use all that it can,
// so that a neighbour does not escape its cap by keeping quiet.
func (w *workload) lost() bool { return w.silent > heldPeriods }

func (w *workload) promised() bool { return !w.lost() && (w.rate > 0 || w.queue > 0) }

// behind reports a workload whose promise is being broken right now. No lower class's cap rises meanwhile,
// whatever the model predicts.
func (w *workload) behind() bool { return w.failing && !w.lost() }

// Controller steers one node. It is not safe for concurrent use.
type Controller struct {
	config    Config
	node      Node
	workloads []*workload
	tiers     []tier    // by rank
	caps      []float64 // by rank
	sharing   Sharing
	steps     int64
	model
}

// New returns a controller for a node with no workloads yet.
func New(config Config, node Node) (*Controller, error) {
	if err := cmp.Or(
		config.Validate(),
		between("the node's cores", node.Cores, minCores, maxCores),
		between("the node's memory", node.Memory, 0, maxMemory),
	); err != nil {
		return nil, err
	}
	config.Classes = slices.Clone(config.Classes)
	classes := len(config.Classes)
	return &Controller{config: config, node: node, tiers: make([]tier, classes), caps: make([]float64, classes)}, nil
}

// SetSharing says what the weights achieve on the node. Until then they are taken to hold exactly.
func (c *Controller) SetSharing(s Sharing) { c.sharing = s }

// SetWorkloads says what runs on the node now. What was learnt of a workload stays while its name and class do.
// After an error nothing has changed.
func (c *Controller) SetWorkloads(workloads []Workload) error {
	ranks, err := c.rankWorkloads(workloads)
	if err != nil {
		return err
	}
	known := make(map[string]*workload, len(c.workloads))
	for _, w := range c.workloads {
		known[w.Name] = w
	}
	next, changed := make([]*workload, len(workloads)), len(workloads) != len(c.workloads)
	for i, spec := range workloads {
		w := known[spec.Name]
		if w == nil || w.Class != spec.Class {
			class := &c.config.Classes[ranks[i]]
			w = &workload{estimate: newEstimate(class), class: class, rank: ranks[i]}
		}
		changed = changed || w.Workload != spec
		w.Workload, w.threads = spec, c.node.Cores
		if spec.Threads > 0 {
			w.threads = min(w.threads, float64(spec.Threads))
		}
		next[i] = w
	}
	c.workloads = next
	if changed {
		c.regroup()
	}
	return nil
}

func (c *Controller) rankWorkloads(workloads []Workload) ([]int, error) {
	ranks, seen := make([]int, len(workloads)), make(map[string]bool, len(workloads))
	free := c.node.Memory
	for i, w := range workloads {
		var err error
		ranks[i], err = c.config.Rank(w.Class)
		err = cmp.Or(err, between("threads", w.Threads, 0, maxCores), between("memory", w.Memory, 0, maxMemory))
		switch {
		case err != nil:
		case w.Name == "" || seen[w.Name]:
			err = errors.New("each workload needs a name of its own")
		case c.node.Memory > 0 && w.ownMemory(c.node) > free:
			err = fmt.Errorf("needs %d bytes of memory, and the others leave %d", w.ownMemory(c.node), free)
		}
		if err != nil {
			return nil, fmt.Errorf("workload %q: %w", w.Name, err)
		}
		seen[w.Name] = true
		free -= w.ownMemory(c.node)
	}
	return ranks, nil
}

// regroup derives all that depends on who is on the node.
func (c *Controller) regroup() {
	c.model = newModel(len(c.workloads))
	before := slices.Clone(c.tiers)
	clear(c.tiers)
	leastPenalty := maxPenalty
	for _, w := range c.workloads {
		t := &c.tiers[w.rank]
		t.workloads++
		t.ceiling = max(t.ceiling, w.threads)
		t.floor = cmp.Or(w.class.MinCores, min(1, c.node.Cores/float64(2*len(c.workloads))))
		leastPenalty = min(leastPenalty, w.class.Penalty)
	}
	failing := c.firstRank((*workload).behind)
	for rank, t := range c.tiers {
		if c.caps[rank] >= before[rank].ceiling {
			c.caps[rank] = t.ceiling
		} else if rank <= failing {
			c.caps[rank] = max(c.caps[rank], t.floor)
		}
		c.caps[rank] = min(c.caps[rank], t.ceiling)
	}
	needs := make([]float64, len(c.workloads))
	for i, w := range c.workloads {
		w.limits.Weight = w.class.Weight / c.tiers[w.rank].workloads
		w.penalty = w.class.Penalty / leastPenalty
		needs[i] = memoryHeadroom * w.memory
	}
	c.applyCaps()
	c.planMemory(needs, 0)
}

// firstRank returns the most important class that has such a workload, or else the number of classes.
func (c *Controller) firstRank(such func(*workload) bool) int {
	first := len(c.tiers)
	for _, w := range c.workloads {
		if such(w) {
			first = min(first, w.rank)
		}
	}
	return first
}

func (c *Controller) applyCaps() {
	for _, w := range c.workloads {
		w.limits.Cap = 0
		if limit := c.caps[w.rank]; limit < w.threads {
			w.limits.Cap = limit
		}
	}
}

// Limits returns the limits in force, in the order of SetWorkloads. Until a step caps them,
// workloads have their class's weight, and memory by weight.
func (c *Controller) Limits() []Limits {
	limits := make([]Limits, len(c.workloads))
	for i, w := range c.workloads {
		limits[i] = w.limits
	}
	return limits
}

// Step takes one period's measurements, by workload name, and chooses the limits for the next period.
// A measurement that is not valid counts as missing, and one for an unknown name is ignored.
func (c *Controller) Step(measurements map[string]Measurement) Record {
	c.steps++
	record := Record{Step: c.steps, Mode: Fallback, Infeasible: []string{}, Workloads: make([]WorkloadRecord, len(c.workloads))}
	for i, w := range c.workloads {
		r := &record.Workloads[i]
		r.Name, r.Class = w.Name, w.Class
		w.silent = min(w.silent+1, heldPeriods+1)
		if m, ok := measurements[w.Name]; ok {
			if err := m.Validate(); err != nil {
				r.Rejected = err.Error()
			} else {
				r.Input, w.silent, record.Mode = &m, 0, Planned
			}
		}
		if !w.lost() && record.Mode == Fallback {
			record.Mode = Held
		}
	}

	switch record.Mode {
	case Planned:
		c.learn(record.Workloads)
		c.plan(&record)
	case Fallback:
		for rank, t := range c.tiers {
			c.caps[rank] = t.ceiling
		}
		c.applyCaps()
		c.planMemory(make([]float64, len(c.workloads)), memoryKept)
	}
	for i, w := range c.workloads {
		record.Workloads[i].Choice = w.limits
	}
	return record
}

func (c *Controller) learn(inputs []WorkloadRecord) {
	measured, used := make([]Measurement, len(inputs)), make([]float64, len(inputs))
	var total float64
	for i, w := range c.workloads {
		used[i] = c.outlooks[i].first.cores // for want of a measurement
		if inputs[i].Input != nil {
			m := *inputs[i].Input
			m.Seconds = cmp.Or(m.Seconds, c.config.Period.Seconds())
			m.CPUSeconds = min(m.CPUSeconds, w.threads*m.Seconds)
			measured[i] = m
			if m.CPUSeconds > 0 {
				used[i] = m.CPUSeconds / m.Seconds
			}
		}
		total += used[i]
	}
	for i, w := range c.workloads {
		if inputs[i].Input == nil {
			continue
		}
		m := measured[i]
		if c.config.Feedback {
			w.learnWork(m, c.slowdown(total-used[i]), c.config.Period.Seconds())
			w.learnViolations(m, w.class.Target)
		}
		late := m.Completions == 0 || float64(m.Violations) > w.class.Target*float64(m.Completions)
		w.failing = late && m.Queue > 0 && float64(m.Queue) >= w.queue
		w.learnRate(m)
		w.learnOpaque(m, cmp.Or(w.limits.Cap, w.threads), w.threads)
		w.learnQueue(m, float64(w.limits.Memory))
	}
}

func (c *Controller) plan(record *Record) {
	var heaviest float64
	for _, w := range c.workloads {
		heaviest = max(heaviest, w.limits.Weight)
	}
	for i, w := range c.workloads {
		work := w.work()
		c.outlooks[i] = outlook{work: work, load: w.rate * work, correction: w.correction(), weight: c.realWeight(w, heaviest)}
	}
	record.Candidates, record.Infeasible = c.search()
	c.applyCaps()
	c.planMemory(c.memoryNeeds(), memoryKept)
	for i, w := range c.workloads {
		o := &c.outlooks[i]
		w.expected = o.first.uncorrected
		record.Workloads[i].Prediction = &Prediction{
			ArrivalRate:   w.rate,
			WorkSeconds:   o.work,
			Slowdown:      o.first.slowdown,
			Cores:         o.first.cores,
			ViolationRate: o.first.violations,
			Correction:    o.correction,
		}
	}
}

package qossim

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/slotwise/slotwise/internal/qos"
)

// policy is a way to share a node.
type policy struct {
	name       string
	weights    [classCount]float64 // each is divided equally inside its class
	bronzeCap  float64             // cores for each bronze instance, all the time; 0 for none
	strict     bool
	controlled bool
}

var (
	classWeights = [classCount]float64{classes[gold].Weight, classes[silver].Weight, classes[bronze].Weight}

	// Bronze's weight is divided between its two instances, so every instance gets 1, and an equal share of memory.
	roundRobin = policy{name: "rr", weights: [classCount]float64{1, 1, 2}}
	weighted   = policy{name: "cbwfq", weights: classWeights}
	priority   = policy{name: "priority", weights: classWeights, strict: true}
	controlled = policy{name: "mpc", weights: classWeights, controlled: true}

	baselines = []policy{roundRobin, weighted, priority}
)

// perNode counts a class's instances on a node.
func perNode(class int) (count float64) {
	for _, p := range placement {
		count += indicator(p.class == class)
	}
	return count
}

// limits gives an instance its weight, its own memory, and of the rest a share by weight.
func (p policy) limits(class int) qos.Limits {
	weight := p.weights[class] / perNode(class)
	spare := float64(nodeMemory - int64(len(placement))*ownMemory)
	limits := qos.Limits{Weight: weight, Memory: ownMemory + int64(spare*weight/(p.weights[gold]+p.weights[silver]+p.weights[bronze]))}
	if class == bronze {
		limits.Cap = p.bronzeCap
	}
	return limits
}

// simulate runs the whole cluster once. Nodes do not affect one another, so they run one after the other.
func simulate(ctx context.Context, s Scenario, p policy, seed uint64) (*tally, error) {
	t := &tally{window: s.Pattern.window()}
	for index := range nodes {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := runNode(newNode(s, p, seed, index, t), s, p); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func newNode(s Scenario, p policy, seed uint64, index int, t *tally) *node {
	n := &node{cores: nodeCores, interference: s.Interference, strict: p.strict, tally: t}
	if s.Memory {
		n.eventMemory = eventMemory
	}
	for i, place := range placement {
		src := source{random: stream(seed, 1+index*len(placement)+i), work: s.Work, base: place.rate, peak: place.rate, end: arrivalsEnd}
		switch {
		case place.class == bronze:
			src.peak, src.shape = s.Burst*place.rate, s.Pattern.shape(stream(seed, 0)) // all of bronze bursts together
		case place.class == gold && s.GoldDoubles:
			src.peak, src.shape = 2*place.rate, Step.shape(nil)
		}
		n.instances = append(n.instances, instance{class: place.class, threads: threads, source: src, limits: p.limits(place.class)})
	}
	n.start()
	return n
}

// runNode goes on, a period of one second at a time, until the queues are empty.
func runNode(n *node, s Scenario, p policy) error {
	var controller *qos.Controller
	var pending []qos.Limits
	if p.controlled {
		var err error
		controller, err = newController(s)
		if err != nil {
			return err
		}
		pending = controller.Limits()
	}
	measurements := make(map[string]qos.Measurement, len(placement))
	for second := 0; !n.finished(); second++ {
		n.runUntil(float64(second + 1))
		for i := range n.instances {
			in := &n.instances[i]
			m := n.measure(in)
			measurements[placement[i].name] = m
			n.tally.sampled(in.class, second, m, in.limits)
		}
		if controller == nil {
			continue
		}
		n.tally.planned(second, controller.Step(measurements))
		limits := controller.Limits()
		if s.Late {
			limits, pending = pending, limits
		}
		for i := range n.instances {
			in := &n.instances[i]
			n.tally.moved(second, math.Abs(usable(limits[i])-usable(in.limits)))
			in.limits = limits[i]
		}
	}
	return nil
}

// usable is the most cores that an instance can use under its limits.
func usable(l qos.Limits) float64 { return cmp.Or(l.Cap, threads) }

func newController(s Scenario) (*qos.Controller, error) {
	config := qos.DefaultConfig()
	config.Interference = s.Interference * (1 + s.InterferenceError)
	config.Feedback, config.Headroom = !s.NoFeedback, s.Headroom
	for i := range config.Classes {
		config.Classes[i].Work = time.Duration(meanWork * (1 + s.WorkError) * float64(time.Second))
	}
	controller, err := qos.New(config, qos.Node{Cores: nodeCores, Memory: nodeMemory})
	if err != nil {
		return nil, err
	}
	workloads := make([]qos.Workload, len(placement))
	for i, p := range placement {
		workloads[i] = qos.Workload{Name: p.name, Class: classes[p.class].Name, Threads: threads, Memory: ownMemory}
	}
	return controller, controller.SetWorkloads(workloads)
}

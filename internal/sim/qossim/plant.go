package qossim

import (
	"math"
	"slices"

	"github.com/slotwise/slotwise/internal/qos"
	"github.com/slotwise/slotwise/internal/qos/fairshare"
)

const (
	nodes       = 10
	nodeCores   = 8
	nodeMemory  = 32 << 30
	threads     = 4
	ownMemory   = 4 << 30
	eventMemory = 1 << 20 // in the memory scenario
	meanWork    = 0.02
)

// The classes' ranks in qos.DefaultConfig.
const (
	gold = iota
	silver
	bronze
	classCount
)

var classes = qos.DefaultConfig().Classes

// placement is the instances on every node, under every policy.
var placement = []struct {
	name  string
	class int
	rate  float64
}{{"gold", gold, 60}, {"silver", silver, 60}, {"bronze-1", bronze, 50}, {"bronze-2", bronze, 50}}

// instance is a FIFO queue and its threads.
type instance struct {
	class, threads int
	source         source
	limits         qos.Limits

	next    event
	waiting fifo
	running []event // work is what is left to do

	cores, speed float64 // granted in all, and the work that each busy thread does in a second
	soonest      int     // of running
	period       qos.Measurement
}

// node is a discrete-event simulation of instances that share cores and slow one another.
type node struct {
	cores, interference float64
	eventMemory         int64
	strict              bool // a class gets only what those above it leave
	instances           []instance
	tally               *tally

	now      float64
	claims   []fairshare.Claim
	division fairshare.Division
}

func (n *node) start() {
	for i := range n.instances {
		n.instances[i].next = n.instances[i].source.after(0)
	}
}

// runUntil handles all events before end.
func (n *node) runUntil(end float64) {
	for {
		n.setSpeeds()
		at, completes := end, false
		var due *instance
		for i := range n.instances {
			in := &n.instances[i]
			if in.next.arrival < at {
				at, due, completes = in.next.arrival, in, false
			}
			if in.speed > 0 {
				if done := n.now + max(0, in.running[in.soonest].work)/in.speed; done < at {
					at, due, completes = done, in, true
				}
			}
		}
		n.advance(at)
		switch {
		case due == nil:
			return
		case completes:
			n.complete(due)
		default:
			n.arrive(due)
		}
		due.fillThreads()
	}
}

func (n *node) advance(to float64) {
	elapsed := to - n.now
	n.now = to
	for i := range n.instances {
		in := &n.instances[i]
		in.period.CPUSeconds += in.cores * elapsed
		for j := range in.running {
			in.running[j].work -= in.speed * elapsed
		}
	}
}

func (n *node) arrive(in *instance) {
	in.period.Arrivals++
	in.waiting.push(in.next)
	in.next = in.source.after(n.now)
	n.tally.queued(in.class, n.now, len(in.running)+in.waiting.len()-in.threads)
}

func (n *node) complete(in *instance) {
	arrival := in.running[in.soonest].arrival
	in.running = slices.Delete(in.running, in.soonest, in.soonest+1)
	late := n.now-arrival > classes[in.class].Deadline.Seconds()
	in.period.Completions++
	if late {
		in.period.Violations++
	}
	n.tally.completed(in.class, arrival, n.now, late)
}

func (in *instance) fillThreads() {
	if len(in.running) < in.threads && in.waiting.len() > 0 {
		in.running = append(in.running, in.waiting.pop())
	}
	in.soonest = 0
	for j := range in.running {
		if in.running[j].work < in.running[in.soonest].work {
			in.soonest = j
		}
	}
}

// setSpeeds shares out the cores, and works out how fast that lets each thread go.
func (n *node) setSpeeds() {
	var total float64
	for i := range n.instances {
		in := &n.instances[i]
		in.cores = float64(len(in.running))
		if limit := in.limits.Cap; limit > 0 && limit < in.cores {
			in.cores = limit
		}
		total += in.cores
	}
	if total > n.cores {
		n.contend()
		total = n.cores
	}
	for i := range n.instances {
		in := &n.instances[i]
		in.speed = 0
		if in.cores == 0 {
			continue
		}
		slowdown := 1 + n.interference*(total-in.cores)/n.cores
		if set := n.workingSet(in); set > in.limits.Memory {
			slowdown *= 1 + 2*(1-float64(in.limits.Memory)/float64(set))
		}
		in.speed = in.cores / (float64(len(in.running)) * slowdown)
	}
}

// contend cuts the instances' cores down to what the node has. They are in class order.
func (n *node) contend() {
	left := n.cores
	for rest := n.instances; len(rest) > 0; {
		n.claims = n.claims[:0]
		for i := 0; i < len(rest) && (!n.strict || rest[i].class == rest[0].class); i++ {
			n.claims = append(n.claims, fairshare.Claim{Demand: rest[i].cores, Weight: rest[i].limits.Weight})
		}
		for i, granted := range n.division.Divide(left, n.claims) {
			rest[i].cores = granted
			left -= granted
		}
		rest = rest[len(n.claims):]
	}
}

func (n *node) workingSet(in *instance) int64 {
	return ownMemory + n.eventMemory*int64(in.waiting.len())
}

// measure ends an instance's period. As on a real host, memory in use does not show what lies beyond the limit.
func (n *node) measure(in *instance) qos.Measurement {
	m := in.period
	in.period = qos.Measurement{}
	m.Queue, m.Memory = int64(in.waiting.len()), min(n.workingSet(in), in.limits.Memory)
	return m
}

func (n *node) finished() bool {
	for i := range n.instances {
		if in := &n.instances[i]; len(in.running) > 0 || !math.IsInf(in.next.arrival, 1) {
			return false
		}
	}
	return true
}

type fifo struct {
	events []event
	head   int
}

func (q *fifo) len() int     { return len(q.events) - q.head }
func (q *fifo) push(e event) { q.events = append(q.events, e) }

func (q *fifo) pop() event {
	e := q.events[q.head]
	q.head++
	if q.head == len(q.events) {
		q.events, q.head = q.events[:0], 0
	}
	return e
}

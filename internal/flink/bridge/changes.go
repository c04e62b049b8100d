package bridge

import (
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// maxWaiting bounds the requests that wait at once. An adaptive job may ask for 32,768 slots.
const maxWaiting = 1024

// changes is what one pass does to the books.
type changes struct {
	pin    map[string]int // by worker: how many more slots to hold there
	ask    int            // how many slots to request on any worker
	alone  bool           // those requests name no job
	cancel []string       // requests
	remove []string       // workers
}

// mustHold returns how many slots the books must hold on a worker, whatever the demand.
func (m member) mustHold(d demand) int {
	switch {
	case m.presence != listed:
		return len(m.held) // what Flink does there is not known
	case d.keepIdle:
		return max(m.used, min(len(m.held), 1))
	}
	return m.used
}

// decide returns the changes after which every slot in use is held on its own worker, and the slots
// that are held or waited for add up to the demand. Requests are alike, so only their numbers count:
// one that was granted on any worker stands for the next slot that Flink takes there.
func decide(f fleet, waiting []string, d demand) changes {
	c := changes{pin: map[string]int{}}
	supply, fixed, startingInUse := len(waiting), 0, false
	for _, m := range f.members {
		must := m.mustHold(d)
		fixed += min(must, m.usable)
		if m.state == slots.WorkerPending {
			// No slot can be held there yet. The requests that wait stand for those in use.
			startingInUse = startingInUse || m.used > 0
			continue
		}
		supply += min(max(must, len(m.held)), m.usable)
		if must > len(m.held) {
			c.pin[m.id] = must - len(m.held)
		}
		if m.presence == missing && m.started {
			c.remove = append(c.remove, m.id)
		}
	}
	surplus := supply - max(d.slots-f.otherSlots, fixed)
	if surplus < 0 {
		c.ask = max(min(-surplus, maxWaiting-len(waiting)), 0)
		return c
	}
	// With fewer requests waiting, the service might call off the very worker that is in use.
	if startingInUse {
		return c
	}
	if surplus < len(waiting) {
		c.cancel = waiting[len(waiting)-surplus:]
		return c
	}
	c.cancel = slices.Concat(waiting, spareSlots(f.members, surplus-len(waiting), d))
	return c
}

// spareSlots returns held slots that Flink cannot use, and up to surplus more that it does not use.
// It takes those of idle workers first, which can then stop.
func spareSlots(members []member, surplus int, d demand) (spare []string) {
	members = slices.Clone(members)
	slices.SortStableFunc(members, func(a, b member) int { return a.used - b.used })
	for _, m := range members {
		if m.presence != listed {
			continue
		}
		usable := min(len(m.held), m.usable)
		freed := min(max(usable-m.mustHold(d), 0), surplus)
		surplus -= freed
		spare = append(spare, m.held[usable-freed:]...)
	}
	return spare
}

// keepRunning returns the changes that keep the service from stopping some of the workers. Others,
// which it starts meanwhile for its redundancy, are left alone, or it would start ever more.
func keepRunning(workers, some []worker) changes {
	chosen := map[string]bool{}
	for _, w := range some {
		chosen[w.id] = true
	}
	c := changes{pin: map[string]int{}}
	for _, w := range workers {
		if chosen[w.id] && w.started && w.state == slots.WorkerRegistered && len(w.held) == 0 {
			c.pin[w.id] = 1
		}
	}
	return c
}

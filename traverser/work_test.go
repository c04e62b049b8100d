package traverser_test

import (
	"runtime"
	"testing"

	"github.com/slotwise/slotwise/traverser"
)

// These tests bound work, not time, so they mean the same on any machine.

func TestWorkPerMatch(t *testing.T) {
	const nodes, matches = 1024, 60
	g := deep(t, nodes)
	for _, s := range states {
		c := s.enter(t, g, nodes)
		before, _ := c.t.Visits()
		allocations := testing.AllocsPerRun(matches-1, c.step)
		after, _ := c.t.Visits()
		visits := float64(after-before) / matches
		t.Logf("%s: %.0f visits, %.0f allocations", s.name, visits, allocations)
		if visits > s.visits || allocations > s.allocations {
			t.Errorf("%s: want at most %.0f visits and %.0f allocations", s.name, s.visits, s.allocations)
		}
	}
}

func TestVisitsFollowTheJobNotTheMachine(t *testing.T) {
	small, large := deep(t, 256), deep(t, 2048)
	for _, s := range states[:3] {
		s.keep = 0
		visits := func(c *churn) int64 {
			before, _ := c.t.Visits()
			for c.keep = 1000; c.next < 200; {
				c.step()
			}
			after, _ := c.t.Visits()
			return after - before
		}
		if few, many := visits(s.enter(t, small, 256)), visits(s.enter(t, large, 2048)); many > few*5/4 {
			t.Errorf("%s: %d visits on 256 nodes, but %d on 2,048", s.name, few, many)
		}
	}
}

func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryDoesNotGrowWithHistory(t *testing.T) {
	s := state{policy: "first", op: traverser.AllocateOrElseReserve, jobs: smallJobs, keep: 11264}
	c := s.enter(t, deep(t, 64), 64)
	for c.next < 50_000 {
		c.step()
	}
	before := heapBytes()
	for c.next < 1_050_000 {
		c.step()
	}
	if grown := heapBytes() - before; grown > 64<<10 {
		t.Errorf("a million more matches and cancels left %d more bytes in use", grown)
	}
	runtime.KeepAlive(c)
}

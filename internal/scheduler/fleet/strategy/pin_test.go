package strategy

import (
	"testing"

	"github.com/slotwise/slotwise/slots"
)

func pinnedTo(list []slots.Demand, ids ...string) []slots.Demand {
	for i, id := range ids {
		list[i].Locality.Worker = id
	}
	return list
}

func TestPinnedDemands(t *testing.T) {
	snap := slots.Snapshot{Workers: cpuWorkers(2, 2, 2), Catalogue: oneType(cpu(2))}
	makePending(&snap.Workers[2])

	t.Run("wait for their worker, and start none", func(t *testing.T) {
		expect(t, snap, pinnedTo(cpuDemands(2, 2, 2, 2), "w1", "w1", "w2", "absent"), outcome{Placed: on{"d0": 1}, Pencilled: on{"d2": 2}})
	})
	t.Run("keep their room in a bulk", func(t *testing.T) {
		expect(t, snap, inBulk(pinnedTo(cpuDemands(2, 2), "", "w0")), outcome{Placed: on{"d0": 1, "d1": 0}, Release: []string{"w2"}})
	})
	t.Run("take along what must share their worker", func(t *testing.T) {
		together := hard(same, worker, "x")
		expect(t, snap, ruled(pinnedTo(cpuDemands(1, 1), "", "w1"), together), outcome{Placed: on{"d0": 1, "d1": 1}, Release: []string{"w2"}})
		expect(t, snap, ruled(pinnedTo(cpuDemands(1, 1), "w0", "w1"), together), outcome{Release: []string{"w2"}})
	})
	t.Run("are local", func(t *testing.T) {
		list := pinnedTo(cpuDemands(1), "w1")
		equal(t, "grants", []Grant{{Locality: slots.LocalityLocal}}, NewIndex(snap).Describe(list, decide(t, "first_fit", snap, list)))
	})
	t.Run("are checked", func(t *testing.T) {
		list := pinnedTo(cpuDemands(1, 1), "w1", "start[0]")
		wantError(t, check(snap, list, slots.Decision{Placements: []slots.Placement{{Demand: "d0", Profile: cpu(1)}}}), `pinned to worker "w1", not "w0"`)
		onNew := slots.Decision{Start: []string{"t"}, Pencilled: []slots.Placement{{Demand: "d1", Worker: 3, Profile: cpu(1)}}}
		wantError(t, check(snap, list, onNew), "pinned to")
	})
}

package traverser_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser"
)

// An alternative that takes nodes or sockets whole must not make the others do so.
func TestOnlyTheExclusiveAlternativeTakesItsVerticesWhole(t *testing.T) {
	var mixed int
	for seed := range 2500 {
		d := newDice(seed)
		rules, contents := traverser.Rules(d.IntN(3)), d.small(true)
		tr, x := partlyBusy(t, d, machine(t, contents), rules)
		count, cores := d.upTo(4), int64(d.upTo(3))
		alternatives := []string{
			fmt.Sprintf("or_slot[%d](%s)", count, d.of("node!", "socket!", "socket!(core[2])", "node!(socket(gpu))")),
			fmt.Sprintf("or_slot[%d](%s)", count, fmt.Sprintf(d.of("core[%d]", "socket(core[%d])"), cores)),
		}
		whole := d.IntN(2)
		alternatives[0], alternatives[whole] = alternatives[whole], alternatives[0]
		text := strings.Join(alternatives, ", ")
		spec := job(t, text, selecting(d.of("pack", "order", "cheapest")))
		fail := func(problem string) {
			t.Fatalf("seed %d, %s\nmachine %s\njob %s\n%s", seed, rules, contents, text, problem)
		}
		a, err := tr.Match(traverser.Allocate, spec)
		if x.fits(spec, nil) != (err == nil) {
			fail(fmt.Sprint("exhaustive search disagrees with ", verdictOf(err)))
		} else if err != nil {
			continue
		}
		shared, used := map[graph.Vertex]int64{}, map[int]bool{}
		for _, slot := range a.Slots() {
			used[slot.Alternative] = true
			var got int64
			for _, share := range slot.Shares {
				shared[share.Vertex] += share.Amount
				if x.g.TypeName(share.Vertex) == "core" {
					got++
				}
				if slot.Alternative == whole && slices.ContainsFunc(x.s.Children(share.Vertex), func(v graph.Vertex) bool {
					drained := rules == traverser.Full && tr.Down(v)
					return (held(a)[v] == 0) != drained
				}) {
					fail(pathOf(x.g, share.Vertex) + " is not taken whole")
				}
			}
			if slot.Alternative != whole && got != cores {
				fail(fmt.Sprintf("a slot has %d cores", got))
			}
		}
		if !maps.Equal(shared, held(a)) {
			fail(fmt.Sprintf("the slots have %v, and the job holds %v", shared, held(a)))
		}
		if len(used) == 2 {
			mixed++
		}
	}
	if mixed < 100 {
		t.Errorf("only %d jobs fitted by a mix, so the test shows little", mixed)
	}
}

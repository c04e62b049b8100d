package traverser_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

const exascale = 11264

// BenchmarkStates times a match, its commit and a cancel in each of the hard states.
func BenchmarkStates(b *testing.B) {
	g := deep(b, exascale)
	for _, s := range states {
		b.Run(s.name, func(b *testing.B) {
			c := s.enter(b, g, exascale)
			before, _ := c.t.Visits()
			b.ReportAllocs()
			for b.Loop() {
				c.step()
			}
			after, _ := c.t.Visits()
			b.ReportMetric(float64(after-before)/float64(b.N), "visits/op")
		})
	}
}

// BenchmarkFailure sets a match that fails beside one that succeeds, on a machine that is 99% full
// and changes between them. "first-time" is a request that has never been seen before.
func BenchmarkFailure(b *testing.B) {
	g := deep(b, exascale)
	for _, name := range []string{"succeeds", "fails", "succeeds-first-time", "fails-first-time"} {
		b.Run(name, func(b *testing.B) {
			c := state{policy: "lonode", free: 0.01, jobs: always("node(socket(slot(core[2])))"), keep: 100}.enter(b, g, exascale)
			spec, want := job(b, "node(socket(slot(core[5], gpu)))"), "busy"
			if strings.HasPrefix(name, "succeeds") {
				spec, want = job(b, "node(socket(slot(core, gpu)))"), "ok"
			}
			var spent time.Duration
			for b.Loop() {
				c.step()
				if strings.HasSuffix(name, "first-time") {
					spec.Resources[0].Label = fmt.Sprint(c.next)
				}
				start := time.Now()
				_, err := c.t.Match(traverser.Allocate, spec)
				spent += time.Since(start)
				if verdictOf(err) != want {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(spent.Nanoseconds())/float64(b.N), "ns/op")
		})
	}
}

// BenchmarkAlternatives solves 1,000 slots of 4 alternatives under cheapest, beside the same job with
// one. The machine is so fragmented that the cheapest alternative alone is not enough.
func BenchmarkAlternatives(b *testing.B) {
	g := deep(b, exascale)
	// Under Full a slot may take a whole node, so it must be larger to be as hard to place.
	shapes := map[traverser.Rules][]string{
		traverser.Simple: {"core[6], memory[32]", "core[2], gpu[1], memory[128]", "core[19]", "core[16], gpu[1]"},
		traverser.Full:   {"core[24], memory[128]", "core[8], gpu[2], memory[320]", "core[56]", "core[46], gpu[3]"},
	}
	const prices = `"prices": {"core": 1, "gpu": 2, "memory": 1}`
	for _, rules := range []traverser.Rules{traverser.Simple, traverser.Full} {
		for _, n := range []int{1, 4} {
			b.Run(fmt.Sprintf("%s/%d", rules, n), func(b *testing.B) {
				t := open(b, g, "lonode", rules)
				fragment(b, t, 0.3)
				text := "or_slot[1000](" + strings.Join(shapes[rules][:n], "), or_slot[1000](") + ")"
				c := churn{tb: b, t: t, specs: []*jobspec.Jobspec{job(b, text, selecting("cheapest"), prices)}}
				for b.Loop() {
					c.step()
				}
				a := mustRun(b, t, traverser.Allocate, 0, c.specs[0])
				used := map[int]bool{}
				for _, slot := range a.Slots() {
					used[slot.Alternative] = true
				}
				b.ReportMetric(float64(len(used)), "alternatives-used")
				if !a.Optimal() {
					b.Error("the mix is not proved optimal")
				}
			})
		}
	}
}

// BenchmarkWideAlternatives asks for 8 alternatives on fragmented nodes of 256 cores: some of the
// machine, most of it, and more than is free.
func BenchmarkWideAlternatives(b *testing.B) {
	g := machine(b, "node[256](socket(core[256], gpu[8], memory[16x64]))")
	shapes := []string{"core[37]", "core[29], gpu", "core[23], memory[128]", "core[17], gpu[2]",
		"core[13], gpu, memory[192]", "core[11], memory[320]", "core[7], gpu[3]", "core[5], gpu[2], memory[256]"}
	for _, rules := range []traverser.Rules{traverser.Simple, traverser.Full} {
		for _, selector := range []string{"pack", "order", "cheapest"} {
			for _, count := range []int{400, 1600, 3000} {
				b.Run(fmt.Sprintf("%s/%s/%d", rules, selector, count), func(b *testing.B) {
					t := open(b, g, "lonode", rules)
					fragment(b, t, 0.7)
					slot := fmt.Sprintf("or_slot[%d](", count)
					spec := job(b, slot+strings.Join(shapes, "), "+slot)+")", selecting(selector))
					var outcome string
					for b.Loop() {
						a, err := t.Match(traverser.Allocate, spec)
						outcome = verdictOf(err)
						if err == nil && !a.Optimal() {
							outcome = "unproved"
						}
					}
					b.ReportMetric(1, outcome)
				})
			}
		}
	}
}

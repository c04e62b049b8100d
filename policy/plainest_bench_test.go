package policy_test

import (
	"fmt"
	"testing"

	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser"
)

// BenchmarkPlainest starts one job and ends the oldest, on 11,264 nodes of three kinds.
func BenchmarkPlainest(b *testing.B) {
	kinds := make([]kind, 11264)
	for i := range kinds {
		kinds[i] = kind{cores: 32, memory: 256}
		if i%16 == 3 {
			kinds[i].gpus = 4
		} else if i%64 == 5 {
			kinds[i].memory = 4096
		}
	}
	for _, perRack := range []int{0, 64} {
		g := machine(b, perRack, kinds...)
		for _, load := range []struct {
			name, resources string
			running         int
		}{
			{"core", cores(1), 1000},
			{"socket", cores(16), 12000},
			{"nodes", wholeNodes(4), 1500},
		} {
			first := named(b, "first")
			for i, p := range []policy.Policy{first, policy.Plainest(first)} {
				b.Run(fmt.Sprintf("rack=%d/%s/%s", perRack, load.name, []string{"first", "plainest"}[i]), func(b *testing.B) {
					t, spec := matcher(b, g, p), parse(b, load.resources)
					var id int64
					start := func() {
						id++
						if _, err := t.Run(traverser.Allocate, id, spec); err != nil {
							b.Fatal(err)
						}
					}
					for range load.running {
						start()
					}
					for b.Loop() {
						start()
						if err := t.Cancel(id - int64(load.running)); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}

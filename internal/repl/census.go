package repl

import (
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"github.com/slotwise/slotwise/graph"
)

// printCensus prints what -e says of the machine before the first command.
func (s *session) printCensus(loadTime time.Duration) {
	g := s.graph()
	var vertices, edges int
	var names, paths distinct
	var scratch []byte
	types, ranks := map[graph.Type]bool{}, map[int64]int{}
	for v := range graph.Vertex(g.Len()) {
		if !g.Has(v) {
			continue
		}
		vertices++
		types[g.Type(v)] = true
		ranks[g.Rank(v)]++
		scratch = g.AppendName(scratch[:0], v)
		names.add(scratch)
		for _, subsystem := range g.Subsystems() {
			edges += len(subsystem.Children(v))
			scratch = subsystem.AppendPath(scratch[:0], v)
			if len(scratch) > 0 {
				paths.add(scratch)
			}
			if parents := subsystem.Parents(v); len(parents) > 1 {
				for _, parent := range parents {
					scratch = g.AppendName(append(subsystem.AppendPath(scratch[:0], parent), '/'), v)
					paths.add(scratch)
				}
			}
		}
	}
	s.out.printf(toStdout, "INFO: Graph Load Time: %.6g\nINFO: Vertex Count: %d\nINFO: Edge Count: %d\n", loadTime.Seconds(), vertices, edges)
	s.out.printf(toStdout, "INFO: by_type Key-Value Pairs: %d\nINFO: by_name Key-Value Pairs: %d\nINFO: by_path Key-Value Pairs: %d\n",
		len(types), names.count(), paths.count())
	for _, rank := range slices.Sorted(maps.Keys(ranks)) {
		s.out.printf(toStdout, "INFO: number of vertices with rank %d: %d\n", rank, ranks[rank])
	}
}

// distinct counts different texts by 128-bit hashes, since the paths of a large machine would take
// several times the memory of its graph.
type distinct struct {
	hashes [][2]uint64
}

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func (d *distinct) add(text []byte) {
	if len(d.hashes) == cap(d.hashes) {
		// Most texts repeat, so removing duplicates frees most of the slice. Growing it well past the rest keeps sorts rare.
		d.hashes = slices.Grow(d.hashes[:d.count()], 3*len(d.hashes)+1024)
	}
	d.hashes = append(d.hashes, [2]uint64{maphash.Bytes(seeds[0], text), maphash.Bytes(seeds[1], text)})
}

func (d *distinct) count() int {
	slices.SortFunc(d.hashes, func(a, b [2]uint64) int { return slices.Compare(a[:], b[:]) })
	d.hashes = slices.Compact(d.hashes)
	return len(d.hashes)
}

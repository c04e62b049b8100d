package writers

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"strconv"

	"github.com/slotwise/slotwise/internal/format/idset"
)

// ranksByKey gathers the ranks that have each key. Unlike a map, it does not allocate once it has grown.
type ranksByKey struct {
	keys  []byte
	runs  []keyedRun
	ranks []idset.Range
}

// keyedRun is consecutive ranks that have the key keys[from:to].
type keyedRun struct {
	from, to int
	ranks    idset.Range
}

func (r *ranksByKey) reset() { r.keys, r.runs = r.keys[:0], r.runs[:0] }

func (r *ranksByKey) key(run keyedRun) []byte { return r.keys[run.from:run.to] }

// add keeps no reference to key.
func (r *ranksByKey) add(key []byte, rank int64) {
	run := keyedRun{len(r.keys), len(r.keys) + len(key), idset.Range{First: rank, Last: rank}}
	// Neighbouring nodes are mostly alike, which leaves little to sort.
	if n := len(r.runs) - 1; n < 0 || !bytes.Equal(r.key(r.runs[n]), key) {
		r.keys = append(r.keys, key...)
	} else if last := &r.runs[n]; last.ranks.Last+1 == rank {
		last.ranks.Last = rank
		return
	} else {
		run.from, run.to = last.from, last.to
	}
	r.runs = append(r.runs, run)
}

// all yields the keys in byte order, each with its ranks, which may be out of order and overlap.
func (r *ranksByKey) all() iter.Seq2[[]byte, []idset.Range] {
	return func(yield func([]byte, []idset.Range) bool) {
		slices.SortFunc(r.runs, func(a, b keyedRun) int {
			return cmp.Or(bytes.Compare(r.key(a), r.key(b)), byFirst(a.ranks, b.ranks))
		})
		for rest := r.runs; len(rest) > 0; {
			key := r.key(rest[0])
			for r.ranks = r.ranks[:0]; len(rest) > 0 && bytes.Equal(r.key(rest[0]), key); rest = rest[1:] {
				r.ranks = append(r.ranks, rest[0].ranks)
			}
			if !yield(key, r.ranks) {
				return
			}
		}
	}
}

func byFirst(a, b idset.Range) int { return cmp.Compare(a.First, b.First) }

// appendIDSet appends the union of ranges as an idset in quotes. It sorts them in place,
// where [idset.OfRanges] would allocate.
func appendIDSet(dst []byte, ranges []idset.Range) []byte {
	if len(ranges) > 1 {
		slices.SortFunc(ranges, byFirst)
	}
	dst = append(dst, '"')
	for len(ranges) > 0 {
		run := ranges[0]
		for ranges = ranges[1:]; len(ranges) > 0 && ranges[0].First-1 <= run.Last; ranges = ranges[1:] {
			run.Last = max(run.Last, ranges[0].Last)
		}
		dst = strconv.AppendInt(dst, run.First, 10)
		if run.Last > run.First {
			dst = strconv.AppendInt(append(dst, '-'), run.Last, 10)
		}
		if len(ranges) > 0 {
			dst = append(dst, ',')
		}
	}
	return append(dst, '"')
}

// Package idset reads and writes RFC 22 sets of ids, such as "0-3,7".
package idset

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/text"
)

// Range is the ids from First to Last, both included.
type Range struct{ First, Last int64 }

// Set is an immutable set of non-negative ids, stored as ranges. The zero value is empty.
type Set struct {
	ranges []Range // ascending, with a gap between neighbours
}

// Parse reads ascending ids and ranges, separated by commas and optionally in brackets.
func Parse(s string) (Set, error) {
	ranges, err := parseRanges(strings.TrimSpace(s))
	if err != nil {
		return Set{}, fmt.Errorf("invalid idset %q: %w", text.Excerpt(s), err)
	}
	return Set{ranges}, nil
}

func parseRanges(s string) ([]Range, error) {
	if len(s) >= 2 && s[0] == '[' && s[len(s)-1] == ']' {
		s = s[1 : len(s)-1]
	}
	if s == "" {
		return nil, nil
	}
	var ranges []Range
	for item := range strings.SplitSeq(s, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, err := ParseID(from)
		if err != nil {
			return nil, err
		}
		last, err := ParseID(to)
		if err != nil {
			return nil, err
		}
		if last < first {
			return nil, fmt.Errorf("%d-%d runs backwards; write %[2]d-%[1]d", first, last)
		}
		if n := len(ranges); n > 0 && first <= ranges[n-1].Last {
			return nil, fmt.Errorf("%d comes after %d; list each id once, in ascending order", first, ranges[n-1].Last)
		}
		ranges = extend(ranges, Range{first, last})
	}
	return ranges, nil
}

// ParseID reads one id: decimal digits with no leading zero.
func ParseID(s string) (int64, error) {
	s = strings.TrimSpace(s)
	if s == "" || strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' }) {
		return 0, fmt.Errorf("%q is not a whole number; write numbers and ranges, as in \"1-3,7\"", text.Excerpt(s))
	}
	if len(s) > 1 && s[0] == '0' {
		return 0, fmt.Errorf("%q has a leading zero; drop it", text.Excerpt(s))
	}
	// The largest int64 is left out so that Len always fits in one.
	id, err := strconv.ParseInt(s, 10, 64)
	if err != nil || id == math.MaxInt64 {
		return 0, fmt.Errorf("%s is too large; the limit is %d", text.Excerpt(s), int64(math.MaxInt64-1))
	}
	return id, nil
}

// extend adds a range that starts no earlier than the last one.
func extend(ranges []Range, r Range) []Range {
	if n := len(ranges); n > 0 && r.First-1 <= ranges[n-1].Last {
		ranges[n-1].Last = max(ranges[n-1].Last, r.Last)
		return ranges
	}
	return append(ranges, r)
}

// Of returns the set of the given ids, which may come in any order and repeat.
func Of(ids ...int64) Set {
	if !slices.IsSorted(ids) {
		ids = slices.Clone(ids)
		slices.Sort(ids)
	}
	var ranges []Range
	for _, id := range ids {
		ranges = extend(ranges, Range{id, id})
	}
	return Set{ranges}
}

// OfRanges returns the union of the given ranges, which may come in any order and overlap.
func OfRanges(ranges ...Range) Set {
	sorted := slices.Clone(ranges)
	slices.SortFunc(sorted, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
	merged := sorted[:0]
	for _, r := range sorted {
		merged = extend(merged, r)
	}
	return Set{merged}
}

// Has reports whether id is in the set.
func (s Set) Has(id int64) bool {
	floor, ok := s.Floor(id)
	return ok && floor == id
}

// Floor returns the largest id of the set that is at most limit.
func (s Set) Floor(limit int64) (int64, bool) {
	i := sort.Search(len(s.ranges), func(i int) bool { return s.ranges[i].First > limit })
	if i == 0 {
		return 0, false
	}
	return min(limit, s.ranges[i-1].Last), true
}

// Len returns the number of ids.
func (s Set) Len() int64 {
	var n int64
	for _, r := range s.ranges {
		n += r.Last - r.First + 1
	}
	return n
}

// All yields the ids in ascending order. Check Len first if the set came from a user.
func (s Set) All() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for _, r := range s.ranges {
			for i := range r.Last - r.First + 1 {
				if !yield(r.First + i) {
					return
				}
			}
		}
	}
}

// Ranges returns the maximal runs of ids in ascending order. The caller must not change them.
func (s Set) Ranges() []Range { return s.ranges }

// String returns the set in its shortest form, without brackets: "0-1,3".
func (s Set) String() string { return string(s.Append(nil)) }

// Append appends the text that String returns.
func (s Set) Append(dst []byte) []byte {
	for i, r := range s.ranges {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = strconv.AppendInt(dst, r.First, 10)
		if r.Last > r.First {
			dst = strconv.AppendInt(append(dst, '-'), r.Last, 10)
		}
	}
	return dst
}

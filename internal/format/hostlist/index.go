package hostlist

import "github.com/slotwise/slotwise/internal/format/idset"

// index finds a name without expanding or scanning the list.
type index struct {
	names   map[string]struct{}
	numbers map[pattern]idset.Set
	// A prefix may end, and a suffix begin, with digits, so a name can be cut in many ways.
	// The lengths in use rule out most of them without a look-up.
	prefixLengths, suffixLengths lengthSet
}

// pattern is the names that differ only in their number.
type pattern struct {
	prefix, suffix string
	width          int // of numbers that have a leading zero; 0 for all others
}

// lengthSet holds lengths modulo 64.
type lengthSet uint64

func (s *lengthSet) add(n int)         { *s |= 1 << (n & 63) }
func (s lengthSet) mayHave(n int) bool { return s>>(n&63)&1 != 0 }

func newIndex(groups []group) index {
	x := index{names: map[string]struct{}{}, numbers: map[pattern]idset.Set{}}
	ranges := map[pattern][]idset.Range{}
	for _, g := range groups {
		if g.spans == nil {
			x.names[g.prefix] = struct{}{}
			continue
		}
		x.prefixLengths.add(len(g.prefix))
		x.suffixLengths.add(len(g.suffix))
		for _, s := range g.spans {
			unpadded := firstUnpadded(s.width)
			if s.first < unpadded {
				p := pattern{g.prefix, g.suffix, s.width}
				ranges[p] = append(ranges[p], idset.Range{First: s.first, Last: min(s.last, unpadded-1)})
			}
			if s.last >= unpadded {
				p := pattern{g.prefix, g.suffix, 0}
				ranges[p] = append(ranges[p], idset.Range{First: max(s.first, unpadded), Last: s.last})
			}
		}
	}
	for p, r := range ranges {
		x.numbers[p] = idset.OfRanges(r...)
	}
	return x
}

// firstUnpadded returns the least number that fills width without a leading zero.
func firstUnpadded(width int) int64 {
	if width == 1 {
		return 0
	}
	n := int64(1)
	for range width - 1 {
		n *= 10
	}
	return n
}

func (x *index) contains(name string) bool {
	if _, ok := x.names[name]; ok {
		return true
	}
	for start := range len(name) {
		if !x.prefixLengths.mayHave(start) {
			continue
		}
		for end := start + 1; end <= min(len(name), start+maxDigits) && isDigit(name[end-1]); end++ {
			if !x.suffixLengths.mayHave(len(name) - end) {
				continue
			}
			p := pattern{prefix: name[:start], suffix: name[end:]}
			if name[start] == '0' && end-start > 1 {
				p.width = end - start
			}
			if x.numbers[p].Has(number(name[start:end])) {
				return true
			}
		}
	}
	return false
}

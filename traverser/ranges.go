package traverser

import (
	"maps"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser/internal/plan"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// widest fixes each open range of a variant that fits at its largest value. Outer ranges come
// first, and those at one depth grow together. The mix of alternatives is chosen at their minimums.
func (s *search) widest(v *variant) *variant {
	depth := func(r plan.OpenRange) int { return strings.Count(v.plan.Fields[r.At], ".") }
	open := slices.Clone(v.Open)
	slices.SortStableFunc(open, func(a, b plan.OpenRange) int { return depth(a) - depth(b) })
	for len(open) > 0 {
		n := 1
		for n < len(open) && depth(open[n]) == depth(open[0]) {
			n++
		}
		level := open[:n]
		open = open[n:]
		fits := func(wider *variant) bool { return s.run(wider, false) }
		if slices.ContainsFunc(level, func(r plan.OpenRange) bool { return r.InAlternative }) && s.run(v, true) {
			level = slices.DeleteFunc(level, func(r plan.OpenRange) bool { return !s.uses(r.At) })
			mix := s.slotsByEntry()
			v = v.withMixes(s.mixes)
			fits = func(wider *variant) bool { return s.run(wider, true) && maps.Equal(mix, s.slotsByEntry()) }
		}
		v = grow(v, level, fits)
	}
	return v
}

// grow raises ranges in step, like a water level, and leaves each behind when it can go no higher.
func grow(v *variant, ranges []plan.OpenRange, fits func(*variant) bool) *variant {
	valueAt := func(r plan.OpenRange, level int64) int64 {
		value, _ := r.Count.Fit(max(level, r.Count.Min()))
		return value
	}
	at := func(level int64) *variant {
		raised := v
		for _, r := range ranges {
			raised = raised.narrowed(r.At, valueAt(r, level))
		}
		return raised
	}
	const together = 8 // each one that stops costs a search for all the others
	for level := int64(1); len(ranges) > 1 && len(ranges) <= together; {
		highest := slices.MaxFunc(ranges, func(a, b plan.OpenRange) int { return int(a.Count.Max() - b.Count.Max()) }).Count.Max()
		level = lastThat(level, highest, func(try int64) bool { return fits(at(try)) })
		// Those that cannot take the next step stay; if each can but not all, the last one does.
		all := at(level)
		stuck := func(r plan.OpenRange) bool {
			next := valueAt(r, level+1)
			return valueAt(r, level) == r.Count.Max() || next > valueAt(r, level) && !fits(all.narrowed(r.At, next))
		}
		stays := slices.IndexFunc(ranges, stuck)
		for i := len(ranges) - 1; stays < 0; i-- {
			if i == 0 || valueAt(ranges[i], level+1) > valueAt(ranges[i], level) {
				stays = i
			}
		}
		v, ranges = v.narrowed(ranges[stays].At, valueAt(ranges[stays], level)), slices.Delete(ranges, stays, stays+1)
	}
	for _, r := range ranges {
		v = v.narrowed(r.At, largest(r.Count, func(value int64) bool { return fits(v.narrowed(r.At, value)) }))
	}
	return v
}

func (s *search) slotsByEntry() map[int]int {
	counts := map[int]int{}
	for _, slot := range s.slots {
		counts[slot.pattern.At]++
	}
	return counts
}

// largest returns the greatest value of count that fits, given that its minimum does and that
// whatever fits also does so smaller.
func largest(count jobspec.Count, fits func(int64) bool) int64 {
	known := map[int64]bool{count.Min(): true}
	value, _ := count.Fit(lastThat(count.Min(), count.Max(), func(try int64) bool {
		value, _ := count.Fit(try)
		if _, ok := known[value]; !ok {
			known[value] = fits(value)
		}
		return known[value]
	}))
	return value
}

// lastThat returns the greatest number from low up to most for which a test holds that holds for low.
// It gallops up from below, as most ranges are open and a large try costs more than a small one.
func lastThat(low, most int64, holds func(int64) bool) int64 {
	for step, bad := low, most+1; low+1 < bad; step = sat.Add(step, step) {
		if try := min(low+step, low+(bad-low)/2); holds(try) {
			low = try
		} else {
			bad = try
		}
	}
	return low
}

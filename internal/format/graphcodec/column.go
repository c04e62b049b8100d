package graphcodec

import "encoding/binary"

// A run is length steps: all equal to step, or, if back is not 0, each equal to the one back places before.
type run struct {
	length, back int
	step         int64
}

// appendColumn appends the runs of values, which it overwrites.
func appendColumn(dst []byte, values []int64) []byte {
	steps := values
	for i := len(steps) - 1; i > 0; i-- {
		steps[i] -= steps[i-1]
	}
	// A run ends where a pattern breaks, as at the end of a rack. One of the places where the same break
	// occurred lies a whole larger pattern back.
	const tried = 16
	seen := map[run][]int{}
	for at := 0; at < len(steps); {
		plain := run{length: 1 + commonPrefix(steps[at+1:], steps[at:]), step: steps[at]}
		best, places := plain, seen[plain]
		for _, earlier := range places[max(0, len(places)-tried):] {
			if length := commonPrefix(steps[at:], steps[earlier:]); length > best.length {
				best = run{length: length, back: at - earlier}
			}
		}
		seen[plain] = append(places, at)
		dst = appendUint(appendUint(dst, best.length), best.back)
		if best.back == 0 {
			dst = binary.AppendVarint(dst, best.step)
		}
		at += best.length
	}
	return dst
}

func commonPrefix(shorter, longer []int64) int {
	for i, x := range shorter {
		if x != longer[i] {
			return i
		}
	}
	return len(shorter)
}

// A column is checked, but takes no more room than its encoding until it is expanded.
type column struct {
	size int
	runs []run
}

func (r *reader) column(size int) column {
	c := column{size: size}
	for at := 0; at < size && r.err == nil; {
		next := run{length: r.uint(size - at), back: r.uint(at)}
		if next.length == 0 {
			r.fail("an empty run")
		}
		if next.back == 0 {
			next.step = r.int()
		}
		c.runs = append(c.runs, next)
		at += next.length
	}
	return c
}

func (c column) expand() []int64 {
	values := make([]int64, 0, c.size)
	for _, r := range c.runs {
		for range r.length {
			if r.back > 0 {
				r.step = values[len(values)-r.back]
			}
			values = append(values, r.step)
		}
	}
	for i := 1; i < len(values); i++ {
		values[i] += values[i-1]
	}
	return values
}

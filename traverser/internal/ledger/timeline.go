package ledger

import (
	"cmp"
	"iter"
	"slices"
)

// Need is an amount of the type in one column.
type Need struct {
	Column int
	Amount int64
}

// timeline is the whole machine's use as a step function. It is built when a search first looks
// ahead, and dropped again when keeping it up costs more than building it would.
type timeline struct {
	live    bool
	unread  int // changes since it was last read
	steps   []step
	changes []int64 // by row and column
	spare   []int32
}

// step is a time at which some holds start or end.
type step struct {
	time         int64
	row          int32
	starts, ends int32
}

func (t *timeline) row(l *Ledger, row int32) []int64 {
	return t.changes[int(row)*l.layout.Columns:][:l.layout.Columns]
}

func (t *timeline) newRow(l *Ledger) int32 {
	if n := len(t.spare) - 1; n >= 0 {
		row := t.spare[n]
		t.spare = t.spare[:n]
		return row
	}
	t.changes = append(t.changes, make([]int64, l.layout.Columns)...)
	return int32(len(t.changes)/l.layout.Columns - 1)
}

func (t *timeline) change(l *Ledger, b *Booking, sign int32) {
	if !t.live || len(b.Shares) == 0 {
		return
	}
	t.unread++
	if t.unread > 1024+len(l.accounts) {
		*t = timeline{}
		return
	}
	t.changeStep(l, b, b.Start, sign, 0)
	t.changeStep(l, b, b.End, 0, sign)
}

func (t *timeline) changeStep(l *Ledger, b *Booking, time int64, starts, ends int32) {
	at, found := slices.BinarySearchFunc(t.steps, time, func(s step, time int64) int { return cmp.Compare(s.time, time) })
	if !found {
		t.steps = slices.Insert(t.steps, at, step{time: time, row: t.newRow(l)})
	}
	s := &t.steps[at]
	for _, share := range b.Shares {
		t.add(l, s.row, b, share, int64(starts-ends))
	}
	s.starts += starts * int32(len(b.Shares))
	s.ends += ends * int32(len(b.Shares))
	if s.starts == 0 && s.ends == 0 {
		t.spare = append(t.spare, s.row)
		t.steps = slices.Delete(t.steps, at, at+1)
	}
}

// add leaves out the amounts of a booking that may overlap others, as they would count twice.
func (t *timeline) add(l *Ledger, row int32, b *Booking, share Share, sign int64) {
	if !b.overlaps() {
		l.addAmounts(t.row(l, row), share, sign)
	}
}

func (t *timeline) build(l *Ledger) {
	index := map[int64]int{}
	stepAt := func(time int64) *step {
		i, ok := index[time]
		if !ok {
			i = len(t.steps)
			index[time], t.steps = i, append(t.steps, step{time: time, row: t.newRow(l)})
		}
		return &t.steps[i]
	}
	for c := range l.layout.Cells {
		for b, share := range l.Holds(l.layout.Cells[c].Real) {
			if int(share.Cell) != c {
				break
			}
			start := stepAt(b.Start)
			start.starts++
			t.add(l, start.row, b, share, 1)
			end := stepAt(b.End)
			end.ends++
			t.add(l, end.row, b, share, -1)
		}
	}
	slices.SortFunc(t.steps, func(a, b step) int { return cmp.Compare(a.time, b.time) })
	t.live = true
}

// Openings yields, in order, the later times at which some hold starts or ends and from which the
// machine as a whole has the needs free for the duration. The ledger must not change meanwhile.
// Bookings that are taken to be gone count like the rest, so with those, give no needs.
func (l *Ledger) Openings(duration int64, needs []Need) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		t := &l.timeline
		if !t.live {
			t.build(l)
		}
		t.unread = 0
		totals := l.layout.Shapes[l.layout.Cells[0].Shape].Below
		used := make([]int64, len(needs))
		// pending holds the times since the last shortage whose windows are still open.
		var pending []int64
		overdue := false
		for i, s := range t.steps {
			for len(pending) > 0 && s.time-pending[0] >= duration {
				if !yield(pending[0]) {
					return
				}
				pending = pending[1:]
			}
			short := false
			for n, need := range needs {
				used[n] += t.row(l, s.row)[need.Column]
				short = short || totals[need.Column]-used[n] < need.Amount
			}
			overdue = overdue || s.ends > 0
			switch {
			case short:
				pending = pending[:0]
			case s.time > l.now:
				pending = append(pending, s.time)
			case overdue && (i+1 == len(t.steps) || t.steps[i+1].time > l.now+1):
				pending = append(pending, l.now+1)
			}
		}
		for _, time := range pending {
			if !yield(time) {
				return
			}
		}
	}
}

package ledger

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// calendar is how much is held in one node over time. It goes by amounts, not by which vertices
// those are, so it can only rule a time out. It is built when it is read after a change.
type calendar struct {
	// room is the times at which the node is not held itself, and idle those at which nothing in it is.
	// They answer for most nodes without a look at the steps.
	room, idle gaps
	state      calendarState
	excused    bool    // the lone reservation that is taken to be gone is among its steps
	steps      []int64 // rows of stepHead and then the amount held of each column, by ascending time
}

type calendarState uint8

const (
	noNode calendarState = iota
	outdated
	current
)

// A step lasts until the next, and the last one for ever. Before the first, nothing is held.
const (
	stepTime     = iota
	stepHolds    // how many there are
	stepClosed   // how many of them are on the node itself
	stepStarting // not 0 if some begin with this step
	stepHead
)

// gaps sums up some spans of time, of which the last never ends.
type gaps struct {
	first   int64 // when the first begins
	last    int64 // when the last begins
	longest int64 // of the others
}

// soonest returns a time before which no window of a duration fits in the gaps.
func (g *gaps) soonest(duration int64) int64 {
	if g.longest < duration {
		return g.last
	}
	return g.first
}

// Room is what a job needs of one node, for a duration.
type Room struct {
	Needs    []Need
	Idle     bool // nothing at all may be held in it
	Duration int64
}

func (l *Ledger) outdate(c layout.ID) {
	if l.calendars == nil {
		return
	}
	if node := l.nodeOf(c); node != layout.Top {
		l.calendars[node].state = outdated
	}
}

func (l *Ledger) makeCalendars() {
	if l.calendars == nil {
		l.calendars = make([]calendar, l.layout.Upper)
		for c := range l.calendars {
			if l.layout.Cells[c].Flags&layout.Node != 0 {
				l.calendars[c].state = outdated
			}
		}
	}
}

func (l *Ledger) calendarOf(c layout.ID) *calendar {
	l.makeCalendars()
	k := &l.calendars[c]
	if k.state == outdated {
		l.builder.build(l, c, k)
	}
	return k
}

// Openers calls visit with each node that may have room at some time from one up to latest, and the first such time.
// It stops if visit returns false. The layout must have no joins, and no node within another.
func (l *Ledger) Openers(room Room, from, latest int64, visit func(node layout.ID, at int64) bool) {
	l.makeCalendars()
	for c := range l.calendars {
		k := &l.calendars[c]
		if k.state == noNode || k.state == current && !k.excused && k.gapsFor(room).soonest(room.Duration) > latest {
			continue
		}
		if at := l.Opening(layout.ID(c), room, from); at <= latest && !visit(layout.ID(c), at) {
			return
		}
	}
}

func (k *calendar) gapsFor(room Room) *gaps {
	if room.Idle {
		return &k.idle
	}
	return &k.room
}

// Opening returns a time, from the given one on, before which a node does not have room, or Never.
func (l *Ledger) Opening(node layout.ID, room Room, from int64) int64 {
	k, totals := l.calendarOf(node), l.layout.Shape(node).Below
	for _, need := range room.Needs {
		if totals[need.Column] < need.Amount {
			return Never
		}
	}
	at, excused := max(from, k.gapsFor(room).soonest(room.Duration)), Window{}
	if k.excused {
		at, excused = from, l.gone.bookings[0].Window
	}
	if at >= k.idle.last {
		return at
	}
	width := stepHead + l.layout.Columns
	for steps := k.steps; len(steps) > width && steps[stepTime]-at < room.Duration; steps = steps[width:] {
		short := steps[stepClosed] > 0 || room.Idle && steps[stepHolds] > 0
		for _, need := range room.Needs {
			short = short || totals[need.Column]-steps[stepHead+need.Column] < need.Amount
		}
		if short && (steps[stepTime] < excused.Start || steps[stepTime] >= excused.End) {
			at = max(at, steps[width+stepTime])
		}
	}
	return at
}

// NextStart returns the first time, from the given one on, at which a hold in a node begins, or Never.
func (l *Ledger) NextStart(node layout.ID, from int64) int64 {
	k := l.calendarOf(node)
	for steps := k.steps; from < k.idle.last && len(steps) > 0; steps = steps[stepHead+l.layout.Columns:] {
		if steps[stepTime] >= from && steps[stepStarting] != 0 {
			return steps[stepTime]
		}
	}
	return Never
}

// FreeFrom returns when the last hold in a node ends.
func (l *Ledger) FreeFrom(node layout.ID) int64 { return l.calendarOf(node).idle.last }

// calendarBuilder is scratch space.
type calendarBuilder struct {
	edges []edge
	level []int64
}

// edge is the start or the end of a hold.
type edge struct {
	time  int64
	share Share
	sign  int64
}

func (b *calendarBuilder) build(l *Ledger, node layout.ID, k *calendar) {
	b.edges = b.edges[:0]
	collect := func(c layout.ID) {
		holds := l.accounts[l.cells[c].account].holds
		for i := range holds {
			// What two bookings share would be counted twice.
			if h := &holds[i]; (l.gone.lone() || !l.gone.has(h.id)) && (c == node || !h.owner.overlaps()) {
				share := Share{h.mask, h.part, c, h.whole}
				b.edges = append(b.edges, edge{h.Start, share, 1}, edge{h.End, share, -1})
			}
		}
	}
	collect(node)
	l.eachBookedBelow(node, collect)
	slices.SortFunc(b.edges, func(x, y edge) int { return cmp.Compare(x.time, y.time) })

	b.level = append(b.level[:0], make([]int64, stepHead+l.layout.Columns)...)
	k.state, k.steps = current, k.steps[:0]
	for i, e := range b.edges {
		b.level[stepHolds] += e.sign
		b.level[stepStarting] += max(e.sign, 0)
		if e.share.Cell == node {
			b.level[stepClosed] += e.sign
		} else {
			l.addAmounts(b.level[stepHead:], e.share, e.sign)
		}
		if i+1 == len(b.edges) || b.edges[i+1].time != e.time {
			b.level[stepTime] = e.time
			k.steps = append(k.steps, b.level...)
			b.level[stepStarting] = 0
		}
	}
	k.room = gapsOf(k.steps, len(b.level), stepClosed, l.now)
	k.idle = gapsOf(k.steps, len(b.level), stepHolds, l.now)
}

// gapsOf sums up the spans, from now on, in which one field of the steps is 0.
func gapsOf(steps []int64, width, field int, now int64) gaps {
	g, open := gaps{first: Never}, true
	for ; len(steps) > 0; steps = steps[width:] {
		at, free := steps[stepTime], steps[field] == 0
		if length := at - max(g.last, now); open && !free && length > 0 {
			g.first, g.longest = min(g.first, g.last), max(g.longest, length)
		}
		if !open && free {
			g.last = at
		}
		open = free
	}
	g.first = min(g.first, g.last)
	return g
}

// Package ledger records who holds what, and when, and keeps the summaries that prune a search.
//
// Only holds are stored. A job touches a vertex when it holds something below it, which the
// summaries tell, so a cluster with 100,000 jobs has no list of 100,000 entries anywhere.
package ledger

import (
	"math"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// Never is later than every time.
const Never = math.MaxInt64

// Window is the time from Start up to End.
type Window struct{ Start, End int64 }

// Share is what a booking holds of one real cell.
type Share struct {
	Mask  uint64
	Part  int64 // if not 0, this much of the one vertex in Mask
	Cell  layout.ID
	Whole bool // with everything below it; not for a cell above joins
}

// Booking is what one job holds. It must not change while it is in a ledger.
type Booking struct {
	ID int64
	Window
	Shares []Share
	// Running says that the job has its resources now, and keeps them past its end until removed.
	Running bool
	// Firm keeps exclusive requests that start now away, however much later the booking starts.
	Firm bool
	Role Role
}

// Role is what a booking is for. Only a job ever runs.
type Role uint8

// The roles. The last two are made without regard to other bookings, and may share resources with them.
const (
	Job         Role = iota
	Reservation      // for a job that waits in a queue
	Earmark          // the same, for one whose start nobody can tell
	Outage           // of hardware, for maintenance
)

func (b *Booking) overlaps() bool { return b.Role >= Earmark }

type hold struct {
	Window
	mask  uint64
	part  int64
	id    int64
	owner *Booking // for its terms; its shares may be out of date
	firm  bool
	whole bool
}

// account is the holds on one cell.
type account struct {
	holds []hold  // by ascending start
	parts []int64 // by bit: the amount that running bookings hold in part
}

// summary answers most questions about a cell without a look at its holds.
type summary struct {
	busy, down   uint64 // its vertices that running bookings hold, even in part; those that are down
	stamp        uint64 // moves on with every change at or below the cell
	account      int32  // 0 if it has no holds
	waiting      int32  // its holds that are not running
	runningBelow int32
	waitingBelow int32
	downBelow    int32
}

// Ledger is the state of one layout. Its methods take real cells.
type Ledger struct {
	layout   *layout.Layout
	now      int64
	cells    []summary
	used     []int64  // by row and column: the amount that running bookings hold below the cell
	held     []uint64 // a bit a cell: nothing of it is left now
	accounts []account
	spare    []int32
	outages  int
	timeline timeline
	above    []layout.ID

	calendars []calendar // by cell, up to the last node; nil until one is read
	builder   calendarBuilder
	freed     freedLog
	gone      absence
}

// New returns a ledger in which everything is up and free.
func New(l *layout.Layout) *Ledger {
	return &Ledger{
		layout:   l,
		cells:    make([]summary, len(l.Cells)),
		used:     make([]int64, l.Rows*l.Columns),
		held:     make([]uint64, len(l.Cells)/64+1),
		accounts: make([]account, 1),
	}
}

// Now returns the present time.
func (l *Ledger) Now() int64 { return l.now }

// SetNow moves the present time. It starts and ends nothing.
func (l *Ledger) SetNow(now int64) { l.now = now }

// Add records b. The caller has made sure that it fits.
func (l *Ledger) Add(b *Booking) {
	for _, s := range b.Shares {
		c := &l.cells[s.Cell]
		if c.account == 0 {
			c.account = l.openAccount()
		}
		a := &l.accounts[c.account]
		at := len(a.holds)
		for at > 0 && a.holds[at-1].Start > b.Start {
			at--
		}
		a.holds = slices.Insert(a.holds, at, hold{b.Window, s.Mask, s.Part, b.ID, b, b.Firm, s.Whole})
		l.count(b, s, 1)
	}
	l.timeline.change(l, b, 1)
	if b.Role == Outage {
		l.outages++
	}
}

// Remove takes out a booking that Add recorded, or some of its shares under the same terms.
func (l *Ledger) Remove(b *Booking) {
	logged := layout.Top
	for _, s := range b.Shares {
		c := &l.cells[s.Cell]
		a := &l.accounts[c.account]
		at := 0
		for !a.holds[at].is(b, s) {
			at++
		}
		a.holds = slices.Delete(a.holds, at, at+1)
		l.count(b, s, -1)
		if node := l.nodeOf(s.Cell); node != logged || node == layout.Top {
			l.freed.add(l, node)
			logged = node
		}
		if len(a.holds) == 0 {
			l.spare, c.account = append(l.spare, c.account), 0
		}
	}
	l.timeline.change(l, b, -1)
	if b.Role == Outage {
		l.outages--
	}
}

func (h *hold) is(b *Booking, s Share) bool {
	return h.id == b.ID && h.Window == b.Window && h.mask == s.Mask && h.part == s.Part && h.whole == s.Whole
}

func (l *Ledger) openAccount() int32 {
	if n := len(l.spare) - 1; n >= 0 {
		index := l.spare[n]
		l.spare = l.spare[:n]
		return index
	}
	l.accounts = append(l.accounts, account{})
	return int32(len(l.accounts) - 1)
}

// count adds a share to the summaries of its cell and all ancestors, or with sign -1 takes it out.
func (l *Ledger) count(b *Booking, s Share, sign int32) {
	c := &l.cells[s.Cell]
	c.stamp++
	l.outdate(s.Cell)
	if b.Running {
		l.markBusy(s, sign)
	} else {
		c.waiting += sign
	}
	l.above = l.layout.Above(l.above[:0], s.Cell)
	for _, id := range l.above {
		a := &l.cells[id]
		a.stamp++
		if b.Running {
			a.runningBelow += sign
			l.addAmounts(l.Used(id), s, int64(sign))
		} else {
			a.waitingBelow += sign
		}
	}
}

func (l *Ledger) markBusy(s Share, sign int32) {
	c, cell := &l.cells[s.Cell], &l.layout.Cells[s.Cell]
	busy := sign > 0
	if s.Part != 0 {
		a := &l.accounts[c.account]
		if missing := int(cell.Count) - len(a.parts); missing > 0 {
			a.parts = append(a.parts, make([]int64, missing)...)
		}
		part := &a.parts[bits.TrailingZeros64(s.Mask)]
		*part += int64(sign) * s.Part
		busy = *part > 0
	}
	c.busy &^= s.Mask
	if busy {
		c.busy |= s.Mask
	}
	l.held[s.Cell/64] &^= 1 << (s.Cell % 64)
	if c.busy == cell.Mask() && cell.Size == 1 {
		l.held[s.Cell/64] |= 1 << (s.Cell % 64)
	}
}

// addAmounts adds what a share holds to totals by column.
func (l *Ledger) addAmounts(totals []int64, s Share, sign int64) {
	cell := &l.layout.Cells[s.Cell]
	if column := l.layout.Types[cell.Type].Column; column >= 0 {
		amount := s.Part
		if amount == 0 {
			amount = cell.Size * int64(bits.OnesCount64(s.Mask))
		}
		totals[column] += sign * amount
	}
	if s.Whole {
		for column, amount := range l.layout.Shapes[cell.Shape].Below {
			totals[column] += sign * amount
		}
	}
}

// Usage returns, by column, all that b holds.
func (l *Ledger) Usage(b *Booking) []int64 {
	totals := make([]int64, l.layout.Columns)
	for _, s := range b.Shares {
		l.addAmounts(totals, s, 1)
	}
	return totals
}

// SetDown marks some of a cell's vertices down or up.
func (l *Ledger) SetDown(id layout.ID, mask uint64, down bool) {
	c := &l.cells[id]
	before := bits.OnesCount64(c.down)
	c.down &^= mask
	if down {
		c.down |= mask
	} else {
		l.freed.add(l, l.nodeOf(id))
	}
	c.stamp++
	l.above = l.layout.Above(l.above[:0], id)
	for _, a := range l.above {
		l.cells[a].downBelow += int32(bits.OnesCount64(c.down) - before)
		l.cells[a].stamp++
	}
}

// Fork returns a copy that shares nothing which either may change.
func (l *Ledger) Fork() *Ledger {
	fork := &Ledger{layout: l.layout, now: l.now, outages: l.outages, cells: slices.Clone(l.cells), used: slices.Clone(l.used), held: slices.Clone(l.held),
		accounts: slices.Clone(l.accounts), spare: slices.Clone(l.spare), freed: freedLog{l.freed.first, slices.Clone(l.freed.nodes)}}
	total := 0
	for i := range l.accounts {
		total += len(l.accounts[i].holds)
	}
	holds := make([]hold, 0, total)
	for i := range fork.accounts {
		a, from := &fork.accounts[i], len(holds)
		holds = append(holds, a.holds...)
		a.holds = slices.Clip(holds[from:])
		a.parts = slices.Clone(a.parts)
	}
	return fork
}

// Follow moves to an edit of the layout. No booking may hold a cell that is gone or reshaped.
func (l *Ledger) Follow(edited *layout.Layout, change layout.Change) {
	for _, c := range change.Gone {
		l.SetDown(c, l.cells[c].down, false)
	}
	l.layout = edited
	l.cells = append(l.cells, make([]summary, len(edited.Cells)-len(l.cells))...)
	l.used = append(l.used, make([]int64, edited.Rows*edited.Columns-len(l.used))...)
	l.held = append(l.held, make([]uint64, len(edited.Cells)/64+1-len(l.held))...)
	l.freed.forget()
	if l.calendars == nil {
		return
	}
	l.calendars = append(l.calendars, make([]calendar, int(edited.Upper)-len(l.calendars))...)
	for _, c := range slices.Concat(change.Gone, change.New, change.Reshaped) {
		if c < edited.Upper && edited.Cells[c].Flags&layout.Node != 0 {
			l.calendars[c].state = outdated
		} else if c < edited.Upper {
			l.calendars[c].state = noNode
		}
	}
}

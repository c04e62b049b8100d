// Package queue decides when the requests for jobspecs start. It is given their order, and sees the
// machine through [Machine].
//
// Each named queue is a line. A pass over the lines has two phases. The first (reserve.go) starts the
// requests at the front of each line that fit, and gives the next ones reservations, as many as the
// line's [Policy] says. The second (backfill.go) starts any other that fits around those.
// A pass is counted in steps, and goes on in the next call of [Queue.Run] when it has had its share.
// Start times for the rest come from playing the same code forward on a fork (forecast.go).
package queue

import (
	"iter"
	"math"
	"slices"

	"github.com/tidwall/btree"

	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

// Machine is all that the queue knows of resources. The ids in gone are those of reservations.
type Machine interface {
	Now() int64
	// Place returns the soonest placement that starts no later than latest. The caller knows of none before earliest.
	Place(n *machine.Need, earliest, latest int64, gone []int64) (*machine.Placement, error)
	// Earmark returns a placement for a need that has no start time.
	Earmark(n *machine.Need, gone []int64) (*machine.Placement, error)
	// Start books a placement as jobs, from now on.
	Start(n *machine.Need, p *machine.Placement, gone []int64) (jobs []int64, err error)

	Reserve(p *machine.Placement) *machine.Placement
	Unreserve(p *machine.Placement)
	Intact(p *machine.Placement, gone []int64) bool

	// These spare a search that would end as the last one did.
	Watch(n *machine.Need) planning.Watch
	Freed() int64
	Gain(n *machine.Need, own *machine.Placement, since int64) planning.Gain
	// Steps counts the machine's work.
	Steps() int64
	Future() *machine.Future
}

// Request is what waits. It does not change while it is in a queue.
type Request struct {
	ID   int64
	Line string
	Need *machine.Need
}

// Rank is a place in the order. The lower goes first, and of equal ones the lower id. Its first number stands for priority.
type Rank [2]int64

// Config is fixed for the life of a queue.
type Config struct {
	Lines []Line // every request names one
	// RankOf is asked when a request is added, and again at Reorder.
	RankOf func(*Request) Rank
	// Depth is how many of each line have an estimated start.
	Depth int
	// Lookahead is how many searches for backfill a pass may make before it lets other commands in.
	Lookahead int

	NoEstimates bool // but for those that have a reservation
	Unpaced     bool // every pass runs to its end at once
}

// Line is one named queue.
type Line struct {
	Name   string
	Policy Policy
}

// Queue is not safe for concurrent use.
type Queue struct {
	machine Machine
	config  Config
	lines   []*line
	entries map[int64]*entry
	classes map[classKey]*class
	// reserved has the entries with a reservation, by its start. Earmarks are in their lines.
	reserved *btree.BTreeG[*entry]

	// gains counts the changes that a reservation could gain or lose by. An entry whose planned is
	// equal to it has the best reservation that it can have, or none is to be had.
	gains int64
	// upset is what gains was after the last change that did more than free something.
	upset int64
	pass  pass
	pace  pace

	started []Started
	outlook outlook
}

type line struct {
	Line
	entries *btree.BTreeG[*entry]
	// active lacks the entries that were found to follow one of their class that is over its quota.
	// So an owner's backlog costs the first phase nothing.
	active    *btree.BTreeG[*entry]
	earmarked *entry // the one that has an earmark, if any
	reached   place  // by the last first phase. The verdicts of those behind are older.
	newFirst  bool   // its first has been removed since the last Run
}

// entry is a request in its line.
type entry struct {
	*Request
	place
	line  *line
	class *class

	reservation *machine.Placement
	planned     int64 // the queue's gains when it was last planned for; 0 if never
	freed       int64 // the machine's Freed then
	tight       bool  // its reservation was Tight, and nothing of use to it has been freed since
	verdict     verdict
	// earmarkBarred says that, when it was last planned for, one ahead of it had a reservation or the earmark.
	earmarkBarred bool
}

// place is where an entry stands among all others.
type place struct {
	rank Rank
	id   int64
}

func (a place) before(b place) bool {
	return a.rank[0] < b.rank[0] || a.rank[0] == b.rank[0] && (a.rank[1] < b.rank[1] || a.rank[1] == b.rank[1] && a.id < b.id)
}

var treeOptions = btree.Options{NoLocks: true, Degree: 16}

func inOrder() *btree.BTreeG[*entry] {
	return btree.NewBTreeGOptions(func(a, b *entry) bool { return a.before(b.place) }, treeOptions)
}

// after returns the first entry of a tree that comes after a place, or nil.
func after(entries *btree.BTreeG[*entry], p place) (next *entry) {
	entries.Ascend(&entry{place: p}, func(e *entry) bool {
		if e.place != p {
			next = e
		}
		return next == nil
	})
	return next
}

// New returns an empty queue.
func New(m Machine, config Config) *Queue {
	q := &Queue{machine: m, config: config, entries: map[int64]*entry{}, classes: map[classKey]*class{}, gains: 1, upset: 1}
	q.reserved = btree.NewBTreeGOptions(func(a, b *entry) bool {
		return a.reservation.Start < b.reservation.Start || a.reservation.Start == b.reservation.Start && a.before(b.place)
	}, treeOptions)
	q.pass.fronts, q.pass.untried = inOrder(), inOrder()
	for _, l := range config.Lines {
		q.lines = append(q.lines, &line{Line: l, entries: inOrder(), active: inOrder()})
	}
	return q
}

// Add puts a request in its line. The next Run may start it.
func (q *Queue) Add(r *Request) {
	e := &entry{Request: r, place: place{q.config.RankOf(r), r.ID}}
	e.line = q.lines[slices.IndexFunc(q.lines, func(l *line) bool { return l.Name == r.Line })]
	q.insert(e)
	if e.line.Policy.Backfill {
		q.pass.untried.Set(e)
	}
	q.pass.reserveDue, q.pass.tidying = true, false
	q.outlook.changes++
}

func (q *Queue) insert(e *entry) {
	q.entries[e.ID] = e
	e.line.entries.Set(e)
	e.line.active.Set(e)
	q.joinClass(e)
}

func (q *Queue) extract(e *entry) {
	q.activateNext(e)
	delete(q.entries, e.ID)
	e.line.entries.Delete(e)
	e.line.active.Delete(e)
	q.leaveClass(e)
}

// Remove takes out a request that has not started, if it is in the queue.
func (q *Queue) Remove(id int64) {
	e := q.entries[id]
	if e == nil {
		return
	}
	tidying := q.pass.tidying || !q.pass.reserving() && !q.pass.backfilling()
	if e.reservation != nil {
		q.Released()
	}
	if first, _ := e.line.entries.Min(); first == e {
		e.line.newFirst = true
	}
	q.remove(e)
	q.pass.reserveDue, q.pass.tidying = true, tidying
	q.outlook.changes++
}

func (q *Queue) remove(e *entry) {
	q.setReservation(e, nil)
	q.extract(e)
	q.outlook.standings.Delete(e.ID)
}

// Changed says that the machine has changed in a way that no reservation foresaw.
func (q *Queue) Changed() {
	q.Released()
	q.upset = q.gains
}

// Released is Changed for a job that has ended early.
func (q *Queue) Released() {
	q.gains++
	q.outlook.changes++
	q.Ended()
}

// Ended says that a job has ended on time. Others may start, but no reservation can move.
func (q *Queue) Ended() {
	q.pass.reserveDue, q.pass.backfillDue, q.pass.tidying = true, true, false
}

// Taken says that a job which did not wait has been booked around the reservations.
func (q *Queue) Taken(end int64) {
	q.loosen(end)
	q.outlook.changes++
}

// Reorder asks for the rank of every request again. From the first that has changed places in a line, all are planned anew.
func (q *Queue) Reorder() {
	for _, l := range q.lines {
		before := l.entries.Items()
		for _, e := range before {
			if rank := q.config.RankOf(e.Request); rank != e.rank {
				q.rerank(e, rank)
			}
		}
		last := place{rank: Rank{math.MinInt64}}
		for i, e := range l.entries.Items() {
			if e != before[i] {
				q.dropBehind(l, last)
				q.outlook.changes++
				break
			}
			last = e.place
		}
	}
	q.pass.restart()
}

func (q *Queue) rerank(e *entry, rank Rank) {
	_, reserved := q.reservedEntry(e)
	if reserved {
		q.reserved.Delete(e)
	}
	q.extract(e)
	e.rank = rank
	q.insert(e)
	if reserved {
		q.reserved.Set(e)
	}
}

func (q *Queue) reservedEntry(e *entry) (*machine.Placement, bool) {
	return e.reservation, e.reservation != nil && !e.reservation.Earmark
}

// Reservation returns what is kept for a request, or nil.
func (q *Queue) Reservation(id int64) *machine.Placement {
	if e := q.entries[id]; e != nil {
		return e.reservation
	}
	return nil
}

// Reservations yields each request that something is kept for, and what that is.
func (q *Queue) Reservations() iter.Seq2[*Request, *machine.Placement] {
	return func(yield func(*Request, *machine.Placement) bool) {
		for _, e := range append(q.reserved.Items(), q.earmarked()...) {
			if !yield(e.Request, e.reservation) {
				return
			}
		}
	}
}

// Earmarks returns the ids of the reservations that have no start time.
func (q *Queue) Earmarks() (ids []int64) {
	for _, e := range q.earmarked() {
		ids = append(ids, e.reservation.IDs...)
	}
	return ids
}

func (q *Queue) earmarked() (entries []*entry) {
	for _, l := range q.lines {
		if l.earmarked != nil {
			entries = append(entries, l.earmarked)
		}
	}
	return entries
}

// Ahead yields the requests that come before one in its line, from the front.
func (q *Queue) Ahead(id int64) iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		if e := q.entries[id]; e != nil {
			e.line.entries.Scan(func(other *entry) bool { return other != e && yield(other.Request) })
		}
	}
}

// Heads returns, in order, the first request of each line that the end of some jobs could let start.
func (q *Queue) Heads() (heads []*Request) {
	firsts := inOrder()
	for _, l := range q.lines {
		l.active.Scan(func(e *entry) bool {
			passed := e.verdict == overQuota || e.verdict == blocked && e.reservation == nil && l.Policy.Backfill
			if !passed {
				firsts.Set(e)
			}
			return passed
		})
	}
	for _, e := range firsts.Items() {
		heads = append(heads, e.Request)
	}
	return heads
}

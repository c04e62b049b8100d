// Package planning is what the scheduler needs of the traverser beyond its public API: searches over
// time and under assumptions, and reservations for jobs that wait. It may change between releases.
package planning

import (
	"iter"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/jobspec"
)

// Query says when a job may start, and what to assume. The zero value asks about now, as things are.
type Query struct {
	// The job starts as soon as it can from Earliest, or from now if that is later, up to Latest.
	// With a Latest of 0, only the first of those times is tried.
	Earliest, Latest int64
	Duration         int64   // in place of the jobspec's, if not 0
	Gone             []int64 // the jobs and reservations to take as gone
	// Sparing prefers, for a later start, what stays busy longest until then. The reservation then
	// keeps as few others waiting as it can.
	Sparing bool
}

// Planner works on one traverser, whose allocations are of type A. Errors are as for its Match.
// Jobs and reservations share one space of ids, and the traverser's Cancel ends either.
type Planner[A any] interface {
	// Search returns the first allocation that answers a query, and changes nothing.
	Search(spec *jobspec.Jobspec, q Query) (A, error)
	// Assuming runs a step in which the traverser's own matches and explanations take some jobs as gone.
	Assuming(gone []int64, step func())
	// Earmark returns an allocation from now on, with no end, that the job could have if all
	// others had ended. It has as much of what is free now as it can, and if it can, no node of spare.
	Earmark(spec *jobspec.Jobspec, gone []int64, spare []A) (A, error)
	// Watch returns a quick test for a jobspec that is tried again and again.
	Watch(spec *jobspec.Jobspec) Watch
	// Freed moves on whenever something is freed or comes up.
	Freed() int64
	// Gain returns the most that a job with the sparing reservation a can get from what has been freed
	// since a value of Freed.
	Gain(spec *jobspec.Jobspec, a A, duration, since int64) Gain

	// Blockers returns the jobs and reservations that hold some of a from start to end.
	Blockers(a A, start, end int64, gone []int64) []int64
	// DownIn returns a vertex of a that is down, or will be in its time, or None.
	DownIn(a A) graph.Vertex
	// Tight reports that, when a was found, no other node could have taken the place of one of its own.
	Tight(a A) bool
	// Trimmed reports that a lacks some of what it would hold whole, such as the cores of its node that were down.
	Trimmed(a A) bool
	// Waiting returns the jobs that have not started, by their starts.
	Waiting() []int64
	// Booked yields all jobs and reservations, in no order.
	Booked() iter.Seq2[int64, A]

	// Reserve keeps a for a job that waits. Every match respects it, but it never starts, and Find does not show it.
	Reserve(id int64, a A)
	// Close is Reserve for an outage, whatever is there. While it lasts, its vertices are reported as down.
	Close(id int64, a A)
	// Book makes the resources of a into a job from start to end, whatever is reserved there. It fails
	// if the job would run now beside another that has the same resources.
	Book(id int64, a A, start, end int64) error
	// ForceEnd is the traverser's SetEnd, whatever is reserved in the added time.
	ForceEnd(id, end int64)
	// ReleaseRanks frees all that a job holds at and below the vertices with some ranks, at a cost
	// that follows what is freed. It must hold something at each. A job that is left with nothing ends.
	ReleaseRanks(id int64, ranks idset.Set) error
	// Regraph is the traverser's SetGraph. It also returns, in order, the jobs that lost vertices
	// or whose saved form no longer stands for them.
	// With renewed, the allocations of all others are new too, and the earlier ones should be let go.
	Regraph(g *graph.Graph) (changed []Change, renewed bool, err error)

	NodesNamed(name string) []graph.Vertex
	NodesOfRank(rank int64) []graph.Vertex
	// AllDown returns the vertices that are themselves down, in order.
	AllDown() []graph.Vertex
	// Total returns how much of a type the machine has.
	Total(typ string) int64
	// LeastInNode returns how much of a type there is within the node that has the least.
	LeastInNode(typ string) int64

	// Steps counts all work so far, in units of some tens of nanoseconds.
	Steps() int64
}

// Gain is what a new search could do for a reservation. Each includes those before it.
type Gain uint8

// The gains.
const (
	NoGain      Gain = iota
	SoonerStart      // it may move forward
	Exchange         // at the same start, it may give up what is idle for what is busy
)

// Watch follows what the nodes offer to one jobspec, at a cost that follows what has been freed.
type Watch interface {
	// MayFit returns false only if the job cannot start now for that long.
	MayFit(duration int64) bool
}

// Change is a job that a new graph has affected.
type Change struct {
	Job  int64
	Lost bool // some of its vertices are gone
}

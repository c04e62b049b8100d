// Package rset finds the vertices of a graph that a resource-set document lists.
// It knows nothing of jobs: whether they are free, or held by the right one, is for the caller to check.
package rset

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/format/rv1doc"
)

// Member is one vertex of a resource set.
type Member struct {
	Vertex graph.Vertex
	Parent graph.Vertex // through which the document reaches it; None for the root and if Unreached
	Amount int64

	Exclusive      bool // the job holds it
	ShownExclusive bool // it is printed as exclusive, though the job does not hold it
	// Unreached marks a vertex to which the document's edges do not lead from the subsystem's root.
	// It is held all the same, but not printed.
	Unreached bool
}

// The formats of a document.
const (
	JGF          = "jgf"
	JGFShorthand = "jgf_shorthand"
	Rv1Exec      = "rv1exec"
)

var (
	// ErrFormat is wrapped by the error for a format that cannot be read.
	ErrFormat = errors.New("unsupported format")
	// ErrEmpty is the error for a document that releases nothing.
	ErrEmpty = errors.New("the document lists no resources")
)

// UnknownRankError names the highest of the listed ranks that no vertex has.
type UnknownRankError struct{ Rank int64 }

func (e *UnknownRankError) Error() string { return fmt.Sprintf("no vertex has rank %d", e.Rank) }

// Read returns the resource set in r, as seen from the root of a subsystem of g.
//
// The members come in output order: children in edge order, then their parent, the root last.
// Each vertex appears once, and a shared one only if something below it is exclusive.
// The Unreached members, all exclusive, follow in the document's order.
func Read(g *graph.Graph, subsystem, format string, r io.Reader) ([]Member, error) {
	s := g.Subsystem(subsystem)
	if s == nil || s.Root() == graph.None {
		return nil, fmt.Errorf("the graph has no subsystem %q", subsystem)
	}
	set := newSelection(g, s)
	var err error
	switch format {
	case JGF, JGFShorthand:
		err = set.readJGF(r, format == JGFShorthand)
	case Rv1Exec:
		err = set.readRv1(r)
	default:
		err = fmt.Errorf("%w %q; use %s, %s or %s", ErrFormat, format, JGF, JGFShorthand, Rv1Exec)
	}
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(set.members, func(m Member) bool { return m.Exclusive }) {
		return nil, errors.New("the document lists no exclusive resource, so the job would hold nothing")
	}
	return set.inOutputOrder(), nil
}

// ReadReleased returns the vertices that r gives up: those that JGF lists, in its order, or all that
// have one of the ranks in an Rv1 document. Callers tell apart ErrFormat, ErrEmpty and *UnknownRankError.
func ReadReleased(g *graph.Graph, format string, r io.Reader) ([]graph.Vertex, error) {
	switch format {
	case JGF:
		return releasedByJGF(g, r)
	case Rv1Exec:
		ranks, err := rv1doc.DecodeRanks(r)
		if err != nil {
			return nil, err
		}
		return WithRanks(g, ranks)
	}
	return nil, fmt.Errorf("%w %q; use %s or %s", ErrFormat, format, JGF, Rv1Exec)
}

// WithRanks returns the vertices that have one of the ranks, in creation order.
// Its errors are ErrEmpty and *UnknownRankError.
func WithRanks(g *graph.Graph, ranks idset.Set) ([]graph.Vertex, error) {
	if ranks.Len() == 0 {
		return nil, ErrEmpty
	}
	vertices := ranked(g, ranks)
	found := map[int64]bool{}
	for _, v := range vertices {
		found[g.Rank(v)] = true
	}
	// This stops within len(found) steps, however many ranks were asked for.
	for _, run := range slices.Backward(ranks.Ranges()) {
		for rank := run.Last; rank >= run.First; rank-- {
			if !found[rank] {
				return nil, &UnknownRankError{rank}
			}
		}
	}
	return vertices, nil
}

func ranked(g *graph.Graph, ranks idset.Set) []graph.Vertex {
	var vertices []graph.Vertex
	// Vertices come in long runs of one rank.
	rank, wanted := int64(-1), false
	for v := range graph.Vertex(g.Len()) {
		if g.Rank(v) != rank {
			rank = g.Rank(v)
			wanted = ranks.Has(rank)
		}
		if wanted && g.Has(v) {
			vertices = append(vertices, v)
		}
	}
	return vertices
}

package repl

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/rset"
	"github.com/slotwise/slotwise/traverser"
)

func (s *session) partialCancel(operands []string) error {
	last := len(operands)
	stats := last > 3 && operands[last-1] == "stats"
	if stats {
		last--
	}
	format, path := operands[1], operands[2]
	if last > 3 {
		var plain bool
		path, plain = s.words.phrase(3, last)
		if !plain {
			return malformed(commandNamed("partial-cancel"))
		}
	}
	if err := checkChoice("reader", format, []string{rset.JGF, rset.Rv1Exec}); err != nil {
		return err
	}
	id, a, err := s.liveJob(operands[0])
	if err != nil {
		return err
	}
	if a.Start() > 0 {
		return fmt.Errorf("job %d is a reservation, which can only be canceled whole", id)
	}
	file, err := s.open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := s.release(id, a, format, file); err != nil {
		s.out.printf(toStdout, "%s\n", releaseDetail(err))
		s.complain(fmt.Errorf("can't release %q from job %d: %w", path, id, err))
	}
	if stats {
		s.printCancelStats("PARTIAL CANCEL", 0, 0) // as in Fluxion, a partial cancel walks nothing
	}
	return nil
}

func (s *session) release(id int64, a *traverser.Allocation, format string, document io.Reader) error {
	vertices, err := rset.ReadReleased(s.graph(), format, document)
	if err == nil && format == rset.Rv1Exec {
		vertices, err = heldOfRanks(a, vertices)
	}
	if err != nil {
		return err
	}
	return s.traverser.Release(id, vertices)
}

// unusedRankError names a rank in which a job has nothing.
type unusedRankError struct{ rank int64 }

func (e *unusedRankError) Error() string {
	return fmt.Sprintf("the job holds nothing of rank %d", e.rank)
}

// heldOfRanks returns those of the vertices of some ranks that a job holds. It must hold some of each rank.
func heldOfRanks(a *traverser.Allocation, vertices []graph.Vertex) ([]graph.Vertex, error) {
	g := a.Graph()
	var held []graph.Vertex
	used := map[int64]bool{}
	for p := range a.Picks() {
		for v := p.Vertex; p.Exclusive && v < p.Vertex+graph.Vertex(p.Count); v++ {
			if _, listed := slices.BinarySearch(vertices, v); listed {
				held, used[g.Rank(v)] = append(held, v), true
			}
		}
	}
	for _, v := range slices.Backward(vertices) {
		if !used[g.Rank(v)] {
			return nil, &unusedRankError{g.Rank(v)}
		}
	}
	return held, nil
}

// releaseDetail returns the line that Fluxion prints on stdout for a failed partial cancel.
func releaseDetail(err error) string {
	if unknown, ok := errors.AsType[*rset.UnknownRankError](err); ok {
		return fmt.Sprintf("remove%d not found in by_rank map.", unknown.Rank)
	}
	if unused, ok := errors.AsType[*unusedRankError](err); ok {
		return fmt.Sprintf("remove: %d not found in rank_to_counts.", unused.rank)
	}
	if errors.Is(err, rset.ErrEmpty) {
		return "remove: rank_to_root is empty."
	}
	return "remove: partial_cancel returned error."
}

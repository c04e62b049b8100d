package repl

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/rset"
	"github.com/slotwise/slotwise/traverser"
)

func (s *session) update(operands []string) error {
	format, path := operands[1], operands[2]
	id, idErr := number("job id", operands[3])
	start, startErr := number("start time in seconds", operands[4])
	duration, durationErr := number("duration in seconds", operands[5])
	if err := cmp.Or(
		checkChoice("operation", operands[0], []string{"allocate", "reserve"}),
		checkChoice("reader", format, []string{rset.JGF, rset.JGFShorthand, rset.Rv1Exec}),
		idErr, startErr, durationErr,
	); err != nil {
		return err
	}
	if s.isLive(id) {
		return fmt.Errorf("job %d exists; cancel it first, or choose another id", id)
	}
	if duration == 0 {
		return errors.New("the duration is 0; give it in seconds, from 1")
	}
	file, err := s.open(path)
	if err != nil {
		return err
	}
	defer file.Close()

	before := s.spent()
	err = s.book(id, format, file, start, duration)
	took := s.spent().since(before)
	if err != nil {
		s.complain(fmt.Errorf("can't record %q as job %d: %w", path, id, err))
		s.printFailure(id, false, took)
	} else {
		s.jobs.add(id, start, path, took.elapsed)
		s.printSuccess(id, stateAt(start), start, took)
	}
	s.continueAfter(id)
	return nil
}

// book commits the resource set in a document as a job, and prints it.
func (s *session) book(id int64, format string, document io.Reader, start, duration int64) error {
	members, err := rset.Read(s.graph(), s.config.subsystems[0], format, document)
	if err != nil {
		return err
	}
	heldPicks, shownPicks := s.picksOf(members)
	if !holdsAny(heldPicks) {
		return fmt.Errorf("none of its exclusive vertices is in subsystem %q, so the job would hold nothing", s.subsystem().Name())
	}
	held, err := s.traverser.Place(heldPicks, start, duration)
	if err != nil {
		return err
	}
	var shown *traverser.Allocation
	if holdsAny(shownPicks) {
		shown, err = s.traverser.Place(shownPicks, start, duration)
		if err != nil {
			return err
		}
	}
	if err := s.traverser.Commit(id, held); err != nil {
		return err
	}
	if err := s.printResources(shown); err != nil {
		// The job stays even if it cannot be printed, since the user already knows its resources.
		s.warn(fmt.Sprintf("job %d is recorded, but %v", id, err))
	}
	return nil
}

func holdsAny(picks []traverser.Pick) bool {
	return slices.ContainsFunc(picks, func(p traverser.Pick) bool { return p.Exclusive })
}

// picksOf returns what a job holds of a resource set, and what is printed for it. Under a
// node-exclusive policy that is the whole of each node, as in Fluxion.
func (s *session) picksOf(members []rset.Member) (held, shown []traverser.Pick) {
	p := s.config.matcher.Policy
	wholeNodes := p != nil && p.Traits().NodeExclusive
	inWholeNode := map[graph.Vertex]bool{}
	// Parents come first, so that a vertex with several is placed under the one that the document names.
	for _, m := range slices.Backward(members) {
		pick := traverser.Pick{Vertex: m.Vertex, Parent: m.Parent, Amount: m.Amount, Exclusive: m.Exclusive}
		// What lies outside the subsystem that is matched cannot be given to another job anyway.
		if !m.Unreached || isBelowRoot(s.subsystem(), m.Vertex, map[graph.Vertex]bool{}) {
			held = append(held, pick)
		}
		if m.Unreached || inWholeNode[m.Vertex] {
			continue
		}
		whole := wholeNodes && s.graph().TypeName(m.Vertex) == "node"
		pick.Exclusive = m.Exclusive || m.ShownExclusive || whole
		shown = append(shown, pick)
		if whole {
			walkBelow(s.subsystem(), m.Vertex, inWholeNode, func(v, parent graph.Vertex) {
				shown = append(shown, traverser.Pick{Vertex: v, Parent: parent, Exclusive: true})
			})
		}
	}
	return held, shown
}

func isBelowRoot(s *graph.Subsystem, v graph.Vertex, seen map[graph.Vertex]bool) bool {
	seen[v] = true
	return v == s.Root() || slices.ContainsFunc(s.Parents(v), func(p graph.Vertex) bool { return !seen[p] && isBelowRoot(s, p, seen) })
}

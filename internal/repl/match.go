package repl

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/slotwise/slotwise/traverser"
)

func operations() []string {
	var names []string
	for op := traverser.Allocate; op <= traverser.WithoutAllocatingFuture; op++ {
		names = append(names, op.String())
	}
	return names
}

func (s *session) match(operands []string) error {
	op, err := traverser.ParseOp(operands[0])
	if err == nil {
		_, err = s.matchFile(op, operands[1])
	}
	return err
}

func (s *session) multiMatch(operands []string) error {
	op, err := traverser.ParseOp(operands[0])
	if err != nil {
		return err
	}
	for at := 2; at < len(s.words.words) && s.out.err == nil; {
		var path string
		path, at = s.fileAt(at)
		if matched, err := s.matchFile(op, path); err != nil {
			s.complain(err)
		} else if !matched {
			break
		}
	}
	return nil
}

// fileAt returns the shortest run of words from a position that names a file, and the position
// after it. If there is none, it is the one word.
func (s *session) fileAt(at int) (path string, next int) {
	const mostWords = 16
	for last := at; last < min(at+mostWords, len(s.words.words)); last++ {
		if phrase, ok := s.words.phrase(at, last); ok {
			if info, err := os.Stat(phrase); err == nil && !info.IsDir() {
				return phrase, last + 1
			}
		}
	}
	return s.words.words[at], at + 1
}

// matchFile runs one operation and prints its answer. The only error is a file that cannot be
// read, which gets no answer.
func (s *session) matchFile(op traverser.Op, path string) (matched bool, err error) {
	spec, err := s.readJobspec(path)
	if _, unreadable := err.(*openError); unreadable {
		return false, err
	}
	before := s.spent()
	var a *traverser.Allocation
	if err == nil {
		a, err = s.traverser.Run(op, s.nextID, spec)
	}
	took := s.spent().since(before)

	if a != nil {
		err = s.printMatch(op, a, path)
	}
	refusal, _ := err.(*traverser.Refusal)
	if refusal == nil && err != nil {
		s.rejectJobspec(err)
	} else if refusal != nil && refusal.Reason != "" {
		s.out.printf(toStderr, "REFUSED: %s\n", refusal.Reason)
	}

	switch {
	case op == traverser.Satisfiability:
		s.printSatisfiability(err, took)
	case err != nil:
		s.printFailure(s.nextID, refusal != nil && refusal.Verdict == traverser.Unsatisfiable && tellsVerdict(op), took)
	case op.Books():
		s.jobs.add(s.nextID, a.Start(), path, took.elapsed)
		s.printSuccess(s.nextID, stateAt(a.Start()), a.Start(), took)
	default:
		s.printSuccess(s.nextID, "MATCHED", a.Start(), took)
	}
	if op.Books() && (err == nil || refusal != nil) {
		s.continueAfter(s.nextID)
	}
	return err == nil, nil
}

// printMatch prints what a match selected. If it cannot, the job is undone, as nobody would know what it got.
func (s *session) printMatch(op traverser.Op, a *traverser.Allocation, path string) error {
	if !a.Optimal() {
		s.warn(fmt.Sprintf("%q matches, but its mix of alternatives is not proved to be the best", path))
	}
	err := s.printResources(a)
	if err == nil {
		return nil
	}
	if op.Books() {
		err = errors.Join(err, s.traverser.Cancel(s.nextID))
	}
	return fmt.Errorf("%q matches, but %w", path, err)
}

// rejectJobspec is complain for an error that names a place in the jobspec, not in the script.
func (s *session) rejectJobspec(err error) { s.out.printf(toStderr, "ERROR: %v\n", err) }

// tellsVerdict reports whether Fluxion says so when a job is unsatisfiable under an operation.
func tellsVerdict(op traverser.Op) bool {
	return op != traverser.Allocate && op != traverser.WithoutAllocating
}

// continueAfter makes the next job id the first after id that no live job has.
func (s *session) continueAfter(id int64) {
	for {
		if id == math.MaxInt64 {
			id = 0
		}
		id++
		if id > s.jobs.highest() || !s.isLive(id) {
			s.nextID = id
			return
		}
	}
}

func (s *session) printResources(a *traverser.Allocation) error {
	buffer, err := s.writer.Append(s.out.begin(toResults), a)
	if err != nil {
		return fmt.Errorf("-F %s can't show the result: %w", s.config.matchFormat, err)
	}
	s.out.end(buffer)
	return nil
}

func (s *session) printSuccess(id int64, mode string, start int64, took cost) {
	b := append(s.out.begin(toResults), bar+"INFO: JOBID="...)
	b = append(strconv.AppendInt(b, id, 10), "\nINFO: RESOURCES="...)
	b = append(append(b, mode...), "\nINFO: SCHEDULED AT="...)
	if start == 0 {
		b = append(b, "Now"...)
	} else {
		b = strconv.AppendInt(b, start, 10)
	}
	s.out.end(append(b, '\n'))
	s.printCost(toStdout, took)
	s.out.end(append(s.out.begin(toResults), bar...))
}

func (s *session) printFailure(id int64, unsatisfiable bool, took cost) {
	b := append(s.out.begin(toResults), bar+"INFO: No matching resources found\n"...)
	if unsatisfiable {
		b = append(b, "INFO: Unsatisfiable request\n"...)
	}
	s.out.end(append(strconv.AppendInt(append(b, "INFO: JOBID="...), id, 10), '\n'))
	s.printCost(toResults, took)
	s.out.end(append(s.out.begin(toResults), bar...))
}

func (s *session) printSatisfiability(err error, took cost) {
	answer := bar + "INFO: Invalid request\n" + bar
	switch refusal, _ := err.(*traverser.Refusal); {
	case err == nil:
		answer = bar + "INFO: Satisfiable request\n" + bar
	case refusal != nil && refusal.Verdict == traverser.GaveUp:
		answer = bar + "INFO: Undecided request\n" + bar
	case refusal != nil:
		answer = bar + "INFO: Unsatisfiable request\n" + bar
	}
	s.out.end(append(s.out.begin(toResults), answer...))
	s.printCost(toStdout, took)
}

func (s *session) explain(operands []string) error {
	spec, err := s.readJobspec(operands[0])
	if _, unreadable := err.(*openError); unreadable {
		return err
	}
	var why *traverser.Explanation
	if err == nil {
		why, err = s.traverser.Explain(spec)
	}
	switch {
	case err != nil:
		s.rejectJobspec(err)
	case why == nil:
		s.out.printf(toResults, "%s: the job matches now.\n", operands[0])
	default:
		s.out.printf(toResults, "%s\n", why)
	}
	return nil
}

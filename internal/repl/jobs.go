package repl

import (
	"fmt"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/traverser"
)

func (s *session) isLive(id int64) bool {
	a, _ := s.traverser.Job(id)
	return a != nil
}

// stateAt returns the state of a live job with the given start. The clock stays at 0.
func stateAt(start int64) string {
	if start == 0 {
		return "ALLOCATED"
	}
	return "RESERVED"
}

// liveJob returns the job that an operand names.
func (s *session) liveJob(word string) (int64, *traverser.Allocation, error) {
	id, err := number("job id", word)
	if err != nil {
		return 0, nil, err
	}
	a, _ := s.traverser.Job(id)
	if a != nil {
		return id, a, nil
	}
	if _, listed := s.jobs.find(id); listed {
		return 0, nil, fmt.Errorf("nonexistent job %d: it has already been canceled", id)
	}
	return 0, nil, unlistedJob(id)
}

func unlistedJob(id int64) error { return fmt.Errorf(`nonexistent job %d; "list" shows the jobs`, id) }

func (s *session) cancel(operands []string) error {
	id, a, err := s.liveJob(operands[0])
	if err != nil {
		return err
	}
	if err := s.traverser.Cancel(id); err != nil || len(operands) == 1 {
		return err
	}
	if operands[1] != "stats" {
		s.warn(fmt.Sprintf("%q is ignored: cancel ends one job, and only stats may follow its id", text.Excerpt(operands[1])))
		return nil
	}
	reached, touched := 1, 0
	for p := range a.Picks() {
		touched += p.Count
		for i := range graph.Vertex(p.Count) {
			reached += len(a.Subsystem().Children(p.Vertex + i))
		}
	}
	s.printCancelStats("CANCEL", reached, touched)
	return nil
}

func (s *session) printCancelStats(kind string, preorder, postorder int) {
	s.out.printf(toResults, bar+"INFO: %s PREORDER COUNT=\"%d\"\nINFO: %[1]s POSTORDER COUNT=\"%[3]d\"\n"+bar, kind, preorder, postorder)
}

func (s *session) info(operands []string) error {
	id, err := number("job id", operands[0])
	if err != nil {
		return err
	}
	job, listed := s.jobs.find(id)
	if !listed {
		return unlistedJob(id)
	}
	s.printJob(job)
	return nil
}

func (s *session) list([]string) error {
	for job := range s.jobs.all() {
		s.printJob(job)
	}
	return nil
}

func (s *session) printJob(job listedJob) {
	state := "CANCELED"
	if s.isLive(job.id) {
		state = stateAt(job.start)
	}
	s.out.printf(toStdout, "INFO: %d, %s, %d, %s, %.6g\n", job.id, state, job.start, s.jobs.files[job.file], job.seconds)
}

func (s *session) stat([]string) error {
	var count int
	var least, most float32
	var sum float64
	for job := range s.jobs.all() {
		count++
		if count == 1 {
			least = job.seconds
		}
		least, most, sum = min(least, job.seconds), max(most, job.seconds), sum+float64(job.seconds)
	}
	s.out.printf(toStdout, "INFO: Num. of Jobs Matched: %d\nINFO: Min. Match Time: %.6g\nINFO: Max. Match Time: %.6g\nINFO: Avg. Match Time: %.6g\n",
		count, least, most, sum/float64(max(count, 1)))
	return nil
}

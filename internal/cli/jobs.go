package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

// Statuses is what a list can be narrowed to: first those of jobs, and then those of waiting requests.
var Statuses = slices.Concat(jobStatuses, requestStatuses)

var (
	jobStatuses     = []string{api.StatusAllocated, api.StatusReserved, api.StatusOverdue}
	requestStatuses = []string{api.StatePending, api.StatusHeld}
)

// Jobs lists the live jobs and the waiting requests that pass a filter, or those with the given ids.
func (s *Session) Jobs(ctx context.Context, ids []string, only client.Filter) error {
	var jobs []api.Job
	var waiting []api.Request
	var err error
	switch {
	case only.Status != "" && !slices.Contains(Statuses, only.Status):
		return Invalidf("--status is %q; use one of %s", only.Status, strings.Join(Statuses, ", "))
	case len(ids) == 0:
		jobs, waiting, err = s.list(ctx, only, s.jobView())
	case only != client.Filter{}:
		return Invalidf("give ids or filters, not both")
	default:
		jobs, waiting, err = s.lookUp(ctx, ids, s.jobView())
	}
	switch {
	case err != nil:
		return err
	case s.json:
		s.printJSON(struct {
			Jobs    []api.Job     `json:"jobs"`
			Waiting []api.Request `json:"waiting"`
		}{jobs, waiting})
		return nil
	}
	if len(jobs) > 0 || len(waiting) == 0 {
		s.printJobs(jobs)
	}
	if len(jobs) > 0 && len(waiting) > 0 {
		s.write("\n")
	}
	if len(waiting) > 0 {
		s.printRequests(waiting)
	}
	return nil
}

// list asks for requests before jobs, so that one granted in between shows twice rather than not at all.
func (s *Session) list(ctx context.Context, only client.Filter, view client.View) (jobs []api.Job, waiting []api.Request, err error) {
	jobs, waiting = []api.Job{}, []api.Request{}
	if only.Node == "" && !slices.Contains(jobStatuses, only.Status) {
		waiting, err = s.client.Waiting(ctx, only)
	}
	if err == nil && !slices.Contains(requestStatuses, only.Status) {
		jobs, err = s.client.Jobs(ctx, only, view)
	}
	return jobs, waiting, err
}

func (s *Session) lookUp(ctx context.Context, ids []string, view client.View) ([]api.Job, []api.Request, error) {
	jobs, waiting := []api.Job{}, []api.Request{}
	for _, id := range ids {
		if number, isJob := jobID(id); isJob {
			job, err := s.client.Job(ctx, number, view)
			if err != nil {
				return nil, nil, s.mentionRequest(ctx, id, err)
			}
			jobs = append(jobs, *job)
			continue
		}
		r, err := s.client.Request(ctx, id, 0, view)
		if err != nil {
			return nil, nil, err
		} else if endOf(r) != nil {
			return nil, nil, failf(exitNotFound, "%s", describeEnd(r))
		}
		jobs = append(jobs, jobsOf(r)...)
		if r.State == api.StatePending {
			waiting = append(waiting, *r)
		}
	}
	return jobs, waiting, nil
}

// mentionRequest adds to the error for a missing job that its number is a request's id, if it is.
func (s *Session) mentionRequest(ctx context.Context, id string, err error) error {
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code == api.CodeNotFound {
		if _, missing := s.client.Request(ctx, id, 0, client.View{Brief: true}); missing == nil {
			problem.Detail += fmt.Sprintf("\nThere is a request %s: name it with `slotwise explain --request %[1]s` or `slotwise cancel --request %[1]s`.", id)
		}
	}
	return err
}

// jobID reads an argument that is all digits. Any other names a request.
func jobID(text string) (int64, bool) {
	id, err := strconv.ParseInt(text, 10, 64)
	return id, err == nil && strings.Trim(text, "0123456789") == ""
}

func (s *Session) printJobs(jobs []api.Job) {
	rows := [][]string{{"JOB", "STATUS", "OWNER", "REQUEST", "START", "END", "WHERE", "RESOURCES"}}
	var queues, preemptions []string
	for _, job := range jobs {
		var id string
		if job.ID != 0 {
			id = strconv.FormatInt(job.ID, 10)
		}
		where, what := placement(job)
		rows = append(rows, []string{id, job.Status, job.Owner, job.Request, localTime(job.Start), optionalTime(job.End), where, what})
		queues = append(queues, job.Queue)
		preemptions = append(preemptions, timeIfAny(job.PreemptAt))
	}
	s.printTable(withColumn(withColumn(rows, "QUEUE", queues), "PREEMPT_AT", preemptions))
}

func placement(job api.Job) (where, what string) {
	if job.WorkerSlot != nil {
		return job.WorkerSlot.Worker, amounts(job.WorkerSlot.Profile)
	} else if job.Summary != nil {
		return job.Summary.Nodes, amounts(job.Summary.Totals)
	}
	return "", ""
}

func (s *Session) printRequests(requests []api.Request) {
	rows := [][]string{{"REQUEST", "MODE", "OWNER", "PRIORITY", "SUBMITTED", "EST_START", "DEADLINE", "REASON"}}
	var queues []string
	for _, r := range requests {
		rows = append(rows, []string{r.ID, r.Mode, r.Owner, strconv.Itoa(r.Priority), localTime(r.Submitted),
			optionalTime(r.EstimatedStart), optionalTime(r.Deadline), r.Reason})
		queues = append(queues, r.Queue)
	}
	s.printTable(withColumn(rows, "QUEUE", queues))
}

package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

// submission returns the slot request that the flags stand for.
func (o Submit) submission(spec []byte) client.Submission {
	r := client.Submission{ID: cmp.Or(o.ID, "r-"+strings.ToLower(rand.Text()[:10])), Priority: o.Priority, Body: spec}
	if o.Batch {
		r.Mode = "batch"
	}
	// The client takes a timeout of 0 for the service's default, so "do not wait" is put another way.
	switch {
	case o.Timeout == nil:
	case *o.Timeout != 0:
		r.Timeout = *o.Timeout
	case o.Batch:
		r.Timeout = time.Millisecond
	default:
		r.Mode = "immediate"
	}
	return r
}

// enqueue sends a slot request, and with --wait follows it.
func (s *Session) enqueue(ctx context.Context, o Submit, spec []byte) error {
	submission := o.submission(spec)
	r, err := s.client.Submit(ctx, submission, s.jobView())
	if client.Temporary(err) && !client.DidNothing(err) {
		s.notef("request %q may have arrived; to be sure of one job, repeat the command with that --id", submission.ID)
	}
	idIsSpent := err == nil && o.ID != "" && endOf(r) != nil
	if err == nil && o.Wait {
		s.bePatient(time.Minute)
		r, err = s.follow(ctx, r, o.Source)
	}
	if ctx.Err() != nil {
		return s.withdraw(ctx, submission.ID)
	} else if err != nil {
		return err
	}
	s.warn(o.Source, warningsOf(r))
	switch {
	case s.json:
		s.printJSON(r)
	case r.State == api.StatePending:
		s.printRequests([]api.Request{*r})
	case r.State == api.StateGranted:
		s.printJobs(jobsOf(r))
	}
	if idIsSpent {
		return failf(failureOf(endOf(r)).status, "%s\nThe service remembers a finished request's id for some minutes. To submit the job again now, give another --id.", describeEnd(r))
	}
	return endOf(r)
}

// follow returns a request once it no longer waits, and notes each change in why it does.
func (s *Session) follow(ctx context.Context, r *api.Request, source Source) (*api.Request, error) {
	const poll = 5 * time.Second // a long poll returns early when the request stops waiting, but not when its estimate changes
	id, said := r.ID, ""
	for r.State == api.StatePending {
		// The estimate of a request behind an overdue job is always "now", so it does not count as a change.
		if gist := r.Reason + "," + optionalTime(r.Deadline) + "," + futureEstimate(r); gist != said {
			s.notef("%s", describeWait(r))
			said = gist
		}
		s.warn(source, r.Warnings)
		var err error
		r, err = s.client.Request(ctx, id, poll, s.jobView())
		if err != nil {
			if client.Temporary(err) {
				s.notef("request %q is still with the service; repeat the command with that --id to go on waiting", id)
			}
			return nil, err
		}
	}
	return r, nil
}

func warningsOf(r *api.Request) []string {
	if r.Job == nil {
		return r.Warnings
	}
	return slices.Concat(r.Warnings, r.Job.Warnings)
}

func futureEstimate(r *api.Request) string {
	if r.EstimatedStart == nil || *r.EstimatedStart <= time.Now().Unix() {
		return ""
	}
	return localTime(*r.EstimatedStart)
}

// withdraw cancels after an interrupt, which also frees the job if it was granted meanwhile.
func (s *Session) withdraw(ctx context.Context, id string) error {
	if err := s.cancelPatiently(ctx, id, "interrupted"); err != nil {
		return failf(exitInterrupted, "interrupted, but request %q may remain: %v\nEnd it with `slotwise cancel`.", id, err)
	}
	return failf(exitInterrupted, "interrupted; request %q is cancelled", id)
}

// cancelPatiently ends a request even if ctx has ended.
func (s *Session) cancelPatiently(ctx context.Context, id, cause string) error {
	const patience = 10 * time.Second
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer stop()
	return s.client.Cancel(ctx, id, "", cause)
}

var reasons = map[string]string{
	"no_resources":       "too little is free",
	"behind_others":      "other requests come first",
	"blocked":            "it needs what is down, absent or held with no end",
	"waiting_for_worker": "a worker is being started for it",
	"at_max":             "a worker for it would pass the maximum",
	"gathering":          "more requests of its job may be on their way",
	"over_quota":         "its owner's quota leaves no room for it",
	"held":               "it is held",
	"":                   "it is far back in the queue",
}

func describeWait(r *api.Request) string {
	text := "request " + r.ID + " waits: " + cmp.Or(reasons[r.Reason], r.Reason)
	if r.EstimatedStart != nil {
		text += "; estimated start " + localTime(*r.EstimatedStart)
	}
	if r.Deadline != nil {
		text += "; times out " + localTime(*r.Deadline)
	}
	return text
}

func describeEnd(r *api.Request) string {
	verb := "was " + r.State
	if r.State == api.StateTimedOut || r.State == api.StateFailed {
		verb = strings.ReplaceAll(r.State, "_", " ")
	}
	return strings.TrimSuffix("request "+r.ID+" "+verb+": "+r.Cause, ": ")
}

// endOf returns the error for a request that neither waits nor holds anything.
func endOf(r *api.Request) error {
	status := exitOther
	switch r.State {
	case api.StatePending, api.StateGranted:
		return nil
	case api.StateTimedOut:
		status = exitBusy
	case api.StateFailed:
		status = exitUnsatisfiable
	}
	return failf(status, "%s", describeEnd(r))
}

func jobsOf(r *api.Request) []api.Job {
	if r.Jobs == nil && r.Job != nil {
		return []api.Job{*r.Job}
	}
	return r.Jobs
}

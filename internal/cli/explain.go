package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

// Explain says whether a jobspec fits now, and if not, why. A name that is no file's is tried as a
// request's id. The exit status is the one that `submit` would have.
func (s *Session) Explain(ctx context.Context, source Source, request string) error {
	if request != "" && source != (Source{}) {
		return Invalidf("--request goes with neither a file nor flags such as -N, -c and -t")
	} else if request != "" {
		return s.explainRequest(ctx, request)
	}
	if name := source.File; name != "" && name != "-" && !strings.Contains(name, "/") && source.Shorthand == (Shorthand{}) {
		if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			err = s.explainRequest(ctx, name)
			if client.Code(err) == api.CodeNotFound {
				return failf(exitNotFound, "there is no file and no request %q", name)
			}
			return err
		}
	}
	spec, err := s.readJobspec(ctx, source)
	if err != nil {
		return err
	}
	job, err := s.client.Match(ctx, "without_allocating", 0, spec, s.jobView())
	if problem, ok := errors.AsType[*api.Problem](source.blame(err)); ok && problem.Explanation != "" {
		if s.json {
			s.printJSON(problem)
		} else {
			s.printRefusal(problem.Refusal)
		}
		return failf(failureOf(err).status, "the job does not fit now (%s)", problem.Code)
	} else if err != nil {
		return err
	}
	if !s.json {
		s.printf("The job fits now. It would get:")
	}
	s.printMatch(job, source)
	return nil
}

func (s *Session) explainRequest(ctx context.Context, id string) error {
	r, err := s.client.ExplainRequest(ctx, id)
	if err != nil {
		return err
	}
	s.warn(Source{}, warningsOf(r))
	switch {
	case s.json:
		s.printJSON(r)
	case r.State == api.StateGranted:
		s.printf("request %s is granted:", id)
		s.printJobs(jobsOf(r))
	case r.State == api.StatePending:
		s.printf("%s", describeWait(r))
		s.printRefusal(r.Refusal)
	}
	if r.State == api.StatePending {
		return failf(exitBusy, "the request has not been granted yet")
	}
	return endOf(r)
}

func (s *Session) printRefusal(refusal api.Refusal) {
	if refusal.Explanation != "" {
		s.write(printableLines(refusal.Explanation) + earliestStart(refusal) + "\n")
	}
}

// earliestStart is a line to follow an explanation, as the service does not know the user's time zone.
func earliestStart(refusal api.Refusal) string {
	if refusal.EarliestStart == nil {
		return ""
	}
	return "\nThe earliest start is " + localTime(*refusal.EarliestStart) + "."
}

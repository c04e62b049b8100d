package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/format/timespan"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

// Submit is the flags of `slotwise submit`.
type Submit struct {
	Source
	DryRun, Reserve bool
	At              string

	// Wait, Queue and Batch each make it a slot request, which the rest are for.
	Wait, Queue, Batch bool
	ID                 string
	Priority           int
	Timeout            *time.Duration // nil for the service's default
}

func (o Submit) queues() bool { return o.Wait || o.Queue || o.Batch }

func (o Submit) check() error {
	switch {
	case o.queues() && (o.DryRun || o.Reserve || o.At != ""):
		return Invalidf("--wait, --queue and --batch do not go with --dry-run, --reserve or --at")
	case !o.queues() && (o.ID != "" || o.Priority != 0 || o.Timeout != nil && *o.Timeout != 0):
		return Invalidf("--id, --priority and --timeout are for a job that queues; add --wait or --queue")
	case o.DryRun && o.At != "":
		return Invalidf("--at has no dry run; --dry-run --reserve shows the earliest start")
	}
	return nil
}

func (o Submit) operation() string {
	switch {
	case o.At != "":
		return "reserve_at"
	case o.DryRun && o.Reserve:
		return "without_allocating_future"
	case o.DryRun:
		return "without_allocating"
	case o.Reserve:
		return "allocate_orelse_reserve"
	}
	return "allocate"
}

// jobView is the whole placement for a program, and a summary for a person.
func (s *Session) jobView() client.View {
	if s.json {
		return client.View{Format: "json"}
	}
	return client.View{Brief: true}
}

// Submit matches a job now, reserves it, or queues it.
func (s *Session) Submit(ctx context.Context, o Submit) error {
	if err := o.check(); err != nil {
		return err
	}
	at, err := parseStart("at", o.At, time.Now())
	if err != nil {
		return err
	}
	spec, err := s.readJobspec(ctx, o.Source)
	if err != nil {
		return err
	}
	if o.queues() {
		return o.blame(s.enqueue(ctx, o, spec))
	}
	job, err := s.client.Match(ctx, o.operation(), at, spec, s.jobView())
	if err != nil {
		return o.blame(err)
	}
	s.printMatch(job, o.Source)
	return nil
}

// warn prints those of the service's warnings that this command has not printed yet.
func (s *Session) warn(source Source, warnings []string) {
	for _, warning := range warnings {
		if !slices.Contains(s.warned, warning) {
			s.warned = append(s.warned, warning)
			s.notef("warning: %s", source.named(warning))
		}
	}
}

func (s *Session) printMatch(job *api.Job, source Source) {
	s.warn(source, job.Warnings)
	if s.json {
		s.printJSON(job)
	} else {
		s.printJobs([]api.Job{*job})
	}
}

// parseStart reads the value of a flag such as --at as Unix seconds, and "" as 0.
func parseStart(flag, text string, now time.Time) (int64, error) {
	const skew = time.Minute
	if text == "" {
		return 0, nil
	}
	start, ok := parseTime(strings.TrimSpace(text), now)
	if !ok {
		return 0, Invalidf("--%s is %q; use a local time such as %s, one with a zone, +2h, or Unix seconds", flag, text, now.Format("2006-01-02T15:04"))
	}
	if start.Before(now.Add(-skew)) {
		return 0, Invalidf("--%s %q is %s, which has passed", flag, text, start.Format(timeLayout))
	}
	return start.Unix(), nil
}

func parseTime(text string, now time.Time) (time.Time, bool) {
	if delay, relative := strings.CutPrefix(text, "+"); relative {
		d, err := timespan.Parse(delay)
		return now.Add(d), err == nil
	}
	// A longer number is milliseconds, or a date without its dashes.
	if unix, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(unix, 0), len(text) <= 10
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", timeLayout, "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

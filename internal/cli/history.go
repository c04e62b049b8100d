package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/format/timespan"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/sim/swf"
)

// HistoryFilter is the flags that narrow the history. An empty one passes all.
type HistoryFilter struct{ Owner, Queue, Node, Since, Until string }

func (f HistoryFilter) parse(now time.Time) (only client.HistoryFilter, err error) {
	only = client.HistoryFilter{Owner: f.Owner, Queue: f.Queue, Node: f.Node}
	only.Since, err = parsePastTime("--since", f.Since, now)
	if err != nil {
		return only, err
	}
	only.Until, err = parsePastTime("--until", f.Until, now)
	if err == nil && only.Until != 0 && only.Until < only.Since {
		err = Invalidf("--until is %s, which is before --since", localTime(only.Until))
	}
	return only, err
}

func parsePastTime(flag, text string, now time.Time) (int64, error) {
	if text == "" {
		return 0, nil
	}
	at, ok := parseTime(strings.TrimSpace(text), now)
	if ago, err := timespan.ParseWithUnit(strings.TrimPrefix(text, "-")); !ok && err == nil {
		at, ok = now.Add(-ago), true
	}
	if !ok {
		return 0, Invalidf("%s is %q; use a local time such as %s, one with a zone, a time ago such as 7d, or Unix seconds", flag, text, now.Format(time.DateOnly))
	}
	return max(at.Unix(), 1), nil
}

// History is the command that lists what has ended.
type History struct {
	HistoryFilter
	Last int  // how many of the latest jobs to list; 0 for all
	SWF  bool // print a trace
}

// History lists ended jobs and drains, in the order of ending.
func (s *Session) History(ctx context.Context, o History) error {
	past, err := s.readHistory(ctx, o)
	switch {
	case err != nil:
		return err
	case o.SWF:
		return s.printTrace(ctx, past.Jobs)
	case s.json:
		s.printJSON(past)
		return nil
	}
	rows := [][]string{{"JOB", "STATE", "OWNER", "QUEUE", "SUBMITTED", "START", "ENDED", "WHERE", "RESOURCES", "CAUSE"}}
	for _, j := range past.Jobs {
		var start string
		if j.Start <= j.Ended {
			start = localTime(j.Start)
		}
		rows = append(rows, []string{strconv.FormatInt(j.ID, 10), j.State, j.Owner, j.Queue, localTime(j.Submitted), start, localTime(j.Ended),
			cmp.Or(j.Worker, j.Summary.Nodes), amounts(j.Summary.Totals), j.Cause})
	}
	s.printTable(rows)
	if len(past.Drains) > 0 {
		rows = [][]string{{"DRAINED", "START", "ENDED", "REASON"}}
		for _, d := range past.Drains {
			where := strings.Trim(strings.Join(append(d.Paths, d.Hosts), ","), ",")
			rows = append(rows, []string{where, localTime(d.Start), localTime(d.Ended), d.Reason})
		}
		s.write("\n")
		s.printTable(rows)
	}
	return nil
}

// readHistory reads backwards, so that it comes to an end however fast jobs do.
func (s *Session) readHistory(ctx context.Context, o History) (past api.History, err error) {
	const pageLen = 1000
	only, err := o.parse(time.Now())
	if err != nil {
		return past, err
	}
	past = api.History{Jobs: []api.PastJob{}, Drains: []api.PastDrain{}}
	for page, err := range s.client.History(ctx, only, pageLen) {
		if err != nil {
			return past, err
		}
		past.Jobs = append(past.Jobs, page.Jobs...)
		past.Drains = append(past.Drains, page.Drains...)
		if o.Last > 0 && len(past.Jobs) >= o.Last {
			past.Jobs = past.Jobs[:o.Last]
			past.Drains = slices.DeleteFunc(past.Drains, func(d api.PastDrain) bool { return d.Ended < past.Jobs[o.Last-1].Ended })
			break
		}
	}
	slices.Reverse(past.Jobs)
	slices.Reverse(past.Drains)
	return past, nil
}

// printTrace writes the jobs of the machine. A processor is a core, or a node if the machine has no cores.
func (s *Session) printTrace(ctx context.Context, jobs []api.PastJob) error {
	present, err := s.client.HistoryUsage(ctx, client.HistoryFilter{Since: time.Now().Unix()}, 1)
	if err != nil {
		return err
	}
	log := swf.Log{Processor: "core", Nodes: present.Capacity["node"]}
	if present.Capacity[log.Processor] == 0 {
		log.Processor = "node"
	}
	log.Processors = present.Capacity[log.Processor]
	slices.SortFunc(jobs, func(a, b api.PastJob) int { return cmp.Compare(a.ID, b.ID) })
	for _, j := range jobs {
		if j.Worker != "" {
			continue
		}
		record := swf.Record{Submitted: j.Submitted, Start: j.Start, Ended: j.Ended, Processors: j.Summary.Totals[log.Processor],
			Owner: j.Owner, Queue: j.Queue, Status: swf.Failed}
		if j.End != nil {
			record.Asked = *j.End - j.Start
		}
		switch {
		case j.Start > j.Ended || j.State == api.StateCancelled:
			record.Status = swf.Cancelled
		case j.State == api.StateReleased:
			record.Status = swf.Completed
		}
		log.Records = append(log.Records, record)
	}
	if slots := len(jobs) - len(log.Records); slots > 0 {
		s.notef("Slots on workers are no jobs of the machine, so the trace leaves out %d.", slots)
	}
	s.outErr = cmp.Or(s.outErr, log.Write(s.out))
	return nil
}

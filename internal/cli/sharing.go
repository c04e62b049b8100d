package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/text"
)

// ChangeRequests holds, releases or reprioritises waiting requests. It goes on past one that it cannot change.
func (s *Session) ChangeRequests(ctx context.Context, ids []string, change api.RequestChange) error {
	changed := []api.Request{}
	err := forEach(ids, func(id string) error {
		r, err := s.client.ChangeRequest(ctx, id, change)
		if err == nil {
			changed = append(changed, *r)
		}
		return err
	})
	if s.json {
		s.printJSON(changed)
	} else if len(changed) > 0 {
		s.printRequests(changed)
	}
	return err
}

// Queues lists the named queues.
func (s *Session) Queues(ctx context.Context) error {
	queues, err := s.client.Queues(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"QUEUE", "JOBS", "WAITING", "PRIORITY", "DEFAULT_TIME", "MAX_TIME", "MAX", "REQUIRES", "OWNERS"}}
	for _, q := range queues {
		name := q.Name
		if q.Default {
			name += "*"
		}
		rows = append(rows, []string{name, strconv.Itoa(q.Jobs), strconv.Itoa(q.Waiting), strconv.Itoa(q.Priority), optionalSpan(q.DefaultTime),
			optionalSpan(q.MaxTime), againstLimits(nil, q.Max), strings.Join(q.Requires, ","), strings.Join(q.Owners, ",")})
	}
	s.printEither(api.QueueList{Queues: queues}, rows)
	return nil
}

// Owners lists what each owner holds against their quota, and uses against their share.
func (s *Session) Owners(ctx context.Context) error {
	owners, err := s.client.Owners(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"OWNER", "JOBS", "WAITING", "SHARE", "USE", "HELD"}}
	for _, o := range owners {
		rows = append(rows, []string{o.Name, outOf(o.Jobs, o.MaxRunning), outOf(o.Waiting, o.MaxWaiting), percent(o.Share), percent(o.Use), againstLimits(o.Held, o.Max)})
	}
	s.printEither(api.OwnerList{Owners: owners}, rows)
	return nil
}

func optionalSpan(seconds int64) string {
	if seconds == 0 {
		return ""
	}
	return text.Seconds(seconds)
}

// outOf returns "3/10", or "3" for a limit of 0, which is none.
func outOf(n, limit int) string {
	if limit == 0 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%d/%d", n, limit)
}

func percent(part *float64) string {
	if part == nil {
		return ""
	}
	return fmt.Sprintf("%.0f%%", *part*100)
}

// againstLimits returns "core=8/64,gpu=1", or with nil for what is held, the limits alone.
func againstLimits(held, limits map[string]int64) string {
	cells := map[string]string{}
	for typ, n := range held {
		cells[typ] = fmt.Sprintf("%s=%d", typ, n)
	}
	for typ, limit := range limits {
		cells[typ] = fmt.Sprintf("%s=%d/%d", typ, held[typ], limit)
		if held == nil {
			cells[typ] = fmt.Sprintf("%s=%d", typ, limit)
		}
	}
	var sorted []string
	for _, typ := range slices.Sorted(maps.Keys(cells)) {
		sorted = append(sorted, cells[typ])
	}
	return strings.Join(sorted, ",")
}

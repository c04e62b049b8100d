package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/text"
)

// Usage is the command that sums the history.
type Usage struct {
	HistoryFilter
	By      string // one of UsageGroups
	Periods int
}

// UsageGroups is what a row of the sums can be.
func UsageGroups() []string { return []string{"owner", "queue", "period"} }

// Usage prints what ended and running jobs have used, and how long they waited.
func (s *Session) Usage(ctx context.Context, o Usage) error {
	if !slices.Contains(UsageGroups(), o.By) {
		return Invalidf("--by is %q; use one of %s", o.By, strings.Join(UsageGroups(), ", "))
	}
	only, err := o.parse(time.Now())
	if err != nil {
		return err
	}
	report, err := s.client.HistoryUsage(ctx, only, o.Periods)
	if err != nil {
		return err
	}
	if s.json {
		s.printJSON(report)
		return nil
	}
	groups := report.Owners
	switch o.By {
	case "queue":
		groups = report.Queues
	case "period":
		groups = nil
		for _, p := range report.Periods {
			groups = append(groups, api.NamedUsage{Name: localTime(p.Start), UsageSum: p.UsageSum})
		}
	}
	s.printf("From %s to %s", localTime(report.Since), localTime(report.Until))
	s.printUsage(strings.ToUpper(o.By), append(groups, api.NamedUsage{Name: "(all)", UsageSum: report.Total}), report)
	return nil
}

func (s *Session) printUsage(heading string, groups []api.NamedUsage, report *api.UsageReport) {
	types := slices.Sorted(maps.Keys(report.Total.Seconds))
	rows := [][]string{{heading, "JOBS", "MEAN_WAIT", "MAX_WAIT"}}
	for _, typ := range types {
		rows[0] = append(rows[0], strings.ToUpper(typ)+"_HOURS")
	}
	measure := "core"
	if report.Capacity[measure] == 0 {
		measure = "node"
	}
	rows[0] = append(rows[0], "OF_"+strings.ToUpper(measure)+"S")
	wait := func(seconds int64) string { return cmp.Or(strings.ReplaceAll(text.Seconds(seconds), " ", ""), "0s") }
	for _, g := range groups {
		row := []string{cmp.Or(g.Name, "-"), fmt.Sprint(g.Jobs), "-", "-"}
		if g.Started > 0 {
			row[2], row[3] = wait(int64(g.MeanWait+0.5)), wait(g.MaxWait)
		}
		for _, typ := range types {
			row = append(row, fmt.Sprintf("%.2f", g.Seconds[typ]/time.Hour.Seconds()))
		}
		rows = append(rows, append(row, fmt.Sprintf("%.1f%%", 100*g.Utilisation[measure])))
	}
	s.write(text.Table{Rows: rows, Figures: len(rows[0]) - 1}.String())
}

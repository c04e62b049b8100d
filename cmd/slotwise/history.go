package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
)

func addHistoryFilter(cmd *cobra.Command, f *cli.HistoryFilter) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.Owner, "owner", "", "only the jobs of `NAME`")
	flags.StringVarP(&f.Queue, "queue", "q", "", "only the jobs of the queue `NAME`")
	flags.StringVar(&f.Node, "node", "", "only what was on one of these `HOSTS`, as node[0-3]")
	flags.StringVar(&f.Since, "since", "", "from a `TIME` such as 2026-01-31 or 2026-01-31T08:00, or 7d for so long ago")
	flags.StringVar(&f.Until, "until", "", "up to a `TIME`")
	for _, flag := range []string{"owner", "queue", "node", "since", "until"} {
		suggest(cmd, flag)
	}
}

func historyCommand() *cobra.Command {
	var (
		o    cli.History
		c    clientFlags
		last decimalFlag
	)
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List the jobs and drains that have ended",
		Example: `  slotwise history --owner ann --since 7d
  slotwise history --since 30d --format swf > month.swf`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if last.value != nil {
				o.Last = int(*last.value)
				if o.Last < 1 {
					return cli.Invalidf("--last must be at least 1")
				}
			}
			switch c.format {
			case "text", "json":
			case "swf":
				o.SWF = true
				c.format = "text" // of any error
			default:
				return cli.Invalidf("unknown format %q; use text, json or swf", c.format)
			}
			s, err := c.open(cmd)
			if err != nil {
				return err
			}
			return s.Finish(s.History(cmd.Context(), o))
		},
	}
	addHistoryFilter(cmd, &o.HistoryFilter)
	cmd.Flags().Var(&last, "last", "only the `N` jobs that ended last")
	cmd.Flags().StringVar(&c.format, "format", "text", "print text, json, or swf for a trace that sim trace replays")
	addConnectionFlags(cmd, &c.connection)
	suggest(cmd, "last")
	suggest(cmd, "format", "text", "json", "swf")
	return cmd
}

func usageCommand() *cobra.Command {
	var o cli.Usage
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Sum what jobs have used, and how long they waited",
		Example: `  slotwise usage --since 30d
  slotwise usage --since 7d --by period --periods 7`,
	}
	addHistoryFilter(cmd, &o.HistoryFilter)
	cmd.Flags().StringVar(&o.By, "by", "owner", "what a row is: "+strings.Join(cli.UsageGroups(), ", "))
	cmd.Flags().IntVar(&o.Periods, "periods", 10, "cut the time into at most `N` periods")
	asClient(cmd, func(ctx context.Context, s *cli.Session, _ []string) error { return s.Usage(ctx, o) })
	suggest(cmd, "by", cli.UsageGroups()...)
	suggest(cmd, "periods")
	return cmd
}

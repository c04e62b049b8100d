package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

func jobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs [ID...]",
		Short: "List jobs, reservations and waiting requests",
		Args:  cobra.ArbitraryArgs,
	}
	var only client.Filter
	flags := cmd.Flags()
	flags.StringVarP(&only.Owner, "owner", "u", "", "only those of the owner with this `NAME`")
	flags.StringVarP(&only.Queue, "queue", "q", "", "only those in the queue with this `NAME`")
	flags.StringVar(&only.Status, "status", "", "only those with this `STATUS`: "+strings.Join(cli.Statuses, ", "))
	flags.StringVar(&only.Node, "node", "", "only the jobs on a node or worker of this `HOSTLIST`")
	suggest(cmd, "status", cli.Statuses...)
	for _, flag := range []string{"owner", "queue", "node"} {
		suggest(cmd, flag)
	}
	c := asClient(cmd, func(ctx context.Context, s *cli.Session, ids []string) error { return s.Jobs(ctx, ids, only) })
	cmd.ValidArgsFunction = c.live(func(ctx context.Context, s *cli.Session, prefix string, given []string) []string {
		return s.CompleteIDs(ctx, prefix, given, false)
	})
	return cmd
}

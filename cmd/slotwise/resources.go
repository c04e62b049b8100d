package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
)

func resourcesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resources",
		Short:   "Show what is free, allocated and down, and the workers",
		Example: "  slotwise resources\n  slotwise resources --where 'status=down or property=old'",
		Args:    cobra.NoArgs,
	}
	where := cmd.Flags().String("where", "", "show only what passes an `EXPRESSION` of resource-query's find")
	suggest(cmd, "where", "status=up", "status=down", "sched-now=free", "sched-now=allocated", "sched-future=free", "sched-future=reserved")
	asClient(cmd, func(ctx context.Context, s *cli.Session, _ []string) error {
		if err := s.Resources(ctx, *where); err != nil || *where != "" {
			return err
		}
		return s.AppendDrains(ctx)
	})
	return cmd
}

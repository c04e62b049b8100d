package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/cli"
)

func applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "apply FILE",
		Short:   "Make the running machine equal to an edited file",
		Example: "  slotwise apply --dry-run /etc/slurm/slurm.conf\n  slotwise apply cluster.json",
		Args:    cobra.ExactArgs(1),
	}
	var o cli.Apply
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "only show the difference")
	cmd.Flags().BoolVar(&o.Force, "force", false, "go on even if jobs lose resources")
	cmd.Flags().StringVar(&o.Format, "graph-format", "", "the file's `FORMAT`, if not to be recognised")
	suggest(cmd, "graph-format", load.Formats()...)
	asClient(cmd, func(ctx context.Context, s *cli.Session, args []string) error { return s.Apply(ctx, args[0], o) })
	return cmd
}

package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
)

func drainCommand() *cobra.Command {
	o := cli.Drain{Down: true}
	cmd := statusCommand("drain", "Keep new jobs off nodes or parts of them, now or in a window; jobs that are there stay", &o)
	cmd.Example += "\n  slotwise drain 'node[0-3]' --reason firmware --from 2030-01-02T08:00 --until 2030-01-02T12:00"
	flags := cmd.Flags()
	flags.StringVar(&o.Reason, "reason", "", "the `TEXT` that users are shown")
	flags.StringVar(&o.From, "from", "", "start at `TIME`: 2030-01-02T15:04, +2h, or Unix seconds (default: now)")
	flags.StringVar(&o.Until, "until", "", "resume at `TIME` (default: not until it is asked for)")
	for _, flag := range []string{"reason", "from", "until"} {
		suggest(cmd, flag)
	}
	return cmd
}

func resumeCommand() *cobra.Command {
	return statusCommand("resume", "Let jobs onto what was drained, and call off its windows", new(cli.Drain))
}

func statusCommand(name, short string, o *cli.Drain) *cobra.Command {
	cmd := &cobra.Command{
		Use:     name + " [HOSTLIST | PATH]...",
		Short:   short,
		Example: "  slotwise " + name + " 'node[0-3]'\n  slotwise " + name + " /tiny0/rack0/node1/socket0/gpu0",
		Args:    cobra.ArbitraryArgs,
	}
	cmd.Flags().StringVar(&o.Ranks, "ranks", "", "also the nodes with these `RANKS`, such as 0-3,7")
	suggest(cmd, "ranks")
	c := asClient(cmd, func(ctx context.Context, s *cli.Session, names []string) error {
		o.Names = names
		return s.SetDown(ctx, *o)
	})
	cmd.ValidArgsFunction = c.live(func(ctx context.Context, s *cli.Session, prefix string, given []string) []string {
		return s.CompleteNodes(ctx, prefix, given, !o.Down)
	})
	return cmd
}

func drainsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "drains", Short: "List what is down and why, and the windows to come"}
	var cancel decimalFlag
	cmd.Flags().Var(&cancel, "cancel", "instead, call off the window with this `ID`")
	suggest(cmd, "cancel")
	asClient(cmd, func(ctx context.Context, s *cli.Session, _ []string) error {
		if cancel.value != nil {
			return s.EndWindow(ctx, *cancel.value)
		}
		return s.Drains(ctx)
	})
	return cmd
}

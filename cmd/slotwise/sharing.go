package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
	"github.com/slotwise/slotwise/internal/httpapi/api"
)

func holdCommand() *cobra.Command {
	return heldCommand("hold", "Keep waiting requests from starting", true)
}

func releaseCommand() *cobra.Command {
	return heldCommand("release", "Let held requests start again", false)
}

func heldCommand(name, short string, held bool) *cobra.Command {
	cmd := &cobra.Command{Use: name + " REQUEST...", Short: short, Args: cobra.MinimumNArgs(1)}
	c := asClient(cmd, func(ctx context.Context, s *cli.Session, ids []string) error {
		return s.ChangeRequests(ctx, ids, api.RequestChange{Held: &held})
	})
	cmd.ValidArgsFunction = c.live(waitingRequests)
	return cmd
}

func priorityCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "priority NUMBER REQUEST...",
		Short:   "Give waiting requests another priority; the higher goes first",
		Example: "  slotwise priority 10 nightly\n  slotwise priority -- -5 nightly",
		Args:    cobra.MinimumNArgs(2),
	}
	c := asClient(cmd, func(ctx context.Context, s *cli.Session, args []string) error {
		priority, err := strconv.Atoi(args[0])
		if err != nil {
			return cli.Invalidf("the priority is %q; give a whole number, and then the requests", args[0])
		}
		return s.ChangeRequests(ctx, args[1:], api.RequestChange{Priority: &priority})
	})
	cmd.ValidArgsFunction = c.live(waitingRequests)
	return cmd
}

func waitingRequests(ctx context.Context, s *cli.Session, prefix string, given []string) []string {
	return s.CompleteIDs(ctx, prefix, given, true)
}

func queuesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "queues", Short: "List the named queues, with their limits; * marks the default"}
	asClient(cmd, func(ctx context.Context, s *cli.Session, _ []string) error { return s.Queues(ctx) })
	return cmd
}

func ownersCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "owners", Short: "List what each owner holds and has used, against their quota and share"}
	asClient(cmd, func(ctx context.Context, s *cli.Session, _ []string) error { return s.Owners(ctx) })
	return cmd
}

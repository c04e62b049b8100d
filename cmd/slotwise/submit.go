package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
)

func submitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [FILE | -]",
		Short: "Get resources for a job: now, at a later time, or from the queue",
		Long: `Get resources for a job, given as a jobspec or by flags. They are held until "slotwise cancel".

The exit status is 2 for an invalid job, 3 if the machine is busy, 4 if the job
can never fit, and 5 if the service is out of reach.`,
		Example: `  slotwise submit job.yaml
  slotwise submit -N2 -c8 -g1 -t1h --wait
  slotwise submit job.yaml --dry-run --reserve`,
		Args: cobra.MaximumNArgs(1),
	}
	source := addSourceFlags(cmd)
	var o cli.Submit
	var timeout timeoutFlag
	flags := cmd.Flags()
	flags.BoolVar(&o.DryRun, "dry-run", false, "show what the job would get, and hold nothing")
	flags.BoolVar(&o.Reserve, "reserve", false, "if it does not fit now, reserve the earliest time")
	flags.StringVar(&o.At, "at", "", "reserve from `TIME`: 2030-01-02T15:04, +2h, or Unix seconds")
	flags.BoolVarP(&o.Wait, "wait", "w", false, "join the queue and wait; an interrupt cancels the request")
	flags.BoolVar(&o.Queue, "queue", false, "join the queue and return at once; -q says which queue")
	flags.BoolVar(&o.Batch, "batch", false, "join the queue, and time out only while no job's end would make room")
	flags.Var(&timeout, "timeout", "leave the queue after `DURATION`, or none; 0 does not wait (default: the service's, usually 5m)")
	flags.IntVar(&o.Priority, "priority", 0, "queue before requests with a lower `NUMBER`")
	flags.StringVar(&o.ID, "id", "", "the request's `ID`, which makes the command safe to repeat (default: a random one)")
	for _, flag := range []string{"at", "timeout", "priority", "id"} {
		suggest(cmd, flag)
	}
	asClient(cmd, func(ctx context.Context, s *cli.Session, args []string) error {
		o.Source = source(args)
		o.Timeout = timeout.value
		return s.Submit(ctx, o)
	})
	return cmd
}

package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARGUMENT...]",
		Short: "Wait for resources, run a command on this host, and release them",
		Long: `Wait for resources, run a command on this host, and release them when it ends.

The command finds its allocation in SLOTWISE_JOB, SLOTWISE_NODES and other variables. If this
host is in it, the command is bound to its cores and GPUs. The command is stopped when its job
ends, is cancelled or is preempted. Signals and the exit status are passed on.`,
		Example: `  slotwise run -c8 --mem 16G -t2h -- make -j8
  slotwise run -N4 -q batch -t1d -- sh -c 'pdsh -w $SLOTWISE_NODES ./solver'`,
		Args: cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // the command's own flags stay its own
	source := addSourceFlags(cmd)
	var o cli.Run
	var timeout timeoutFlag
	lease, grace := durationFlag{new(time.Minute)}, durationFlag{new(10 * time.Second)}
	file := flags.String("jobspec", "", "ask for the jobspec in `FILE`, in place of the flags above")
	flags.Var(&timeout, "timeout", "leave the queue after `DURATION`; 0 does not wait (default: none)")
	flags.IntVar(&o.Priority, "priority", 0, "queue before requests with a lower `NUMBER`")
	flags.StringVar(&o.ID, "id", "", "the request's `ID` (default: a random one)")
	flags.Var(&lease, "lease", "have the job freed if this process is silent for `DURATION`")
	flags.Var(&grace, "grace", "the `DURATION` between SIGTERM and SIGKILL when the command is stopped")
	flags.StringVar(&o.Node, "node", "", "this host's `NAME` in the machine (default: its host name)")
	for _, flag := range []string{"timeout", "priority", "id", "lease", "grace", "node"} {
		suggest(cmd, flag)
	}
	asClient(cmd, func(ctx context.Context, s *cli.Session, args []string) error {
		o.Source, o.Command = source([]string{*file}), args
		o.Timeout, o.Lease, o.Grace = timeout.value, *lease.value, *grace.value
		return s.Run(ctx, o)
	})
	flags.Lookup("format").Hidden = true // the output is the command's
	return cmd
}

// Command slotwise is the scheduler service, its clients, and its planner and simulators.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// exitCoder is an error that chooses the exit status.
type exitCoder interface{ ExitCode() int }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "slotwise",
		Short:         "Decide which resources of a cluster a job gets, and when",
		Version:       "(devel)",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		root.Version = info.Main.Version
	}
	root.AddCommand(serveCommand(), workerCommand(), flinkCommand(), backupCommand(), restoreCommand(), planCommand(), simCommand(),
		submitCommand(), jobsCommand(), cancelCommand(), explainCommand(), resourcesCommand(), applyCommand(), drainCommand(), resumeCommand())
	root.AddCommand(runCommand(), holdCommand(), releaseCommand(), priorityCommand(), queuesCommand(), ownersCommand(), drainsCommand())
	root.AddCommand(historyCommand(), usageCommand())
	unifyUsage(root)
	return root
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks a command to finish. A second one ends the process.
	context.AfterFunc(ctx, stop)
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		if err.Error() != "" { // the status of a command that was run speaks for itself
			fmt.Fprintln(os.Stderr, "slotwise:", err)
		}
		var coder exitCoder
		if errors.As(err, &coder) {
			os.Exit(coder.ExitCode())
		}
		os.Exit(1)
	}
}

package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
	"github.com/slotwise/slotwise/internal/daemon"
	"github.com/slotwise/slotwise/internal/daemon/config"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the scheduler service",
		Long: `Run the scheduler service until SIGINT or SIGTERM. SIGHUP reloads its tokens, certificates, queues and owners.

With no flags it serves the embedded tiny machine on 127.0.0.1:8080, and keeps its
store in the user's state folder. Each flag is also a key of the --config file,
with underscores for hyphens. Only that file holds tokens, queues,
owners, fair_share, catalogue and qos.`,
		Example: `  slotwise serve
  slotwise serve --graph cluster.json --data /var/lib/slotwise
  slotwise serve --config /etc/slotwise/slotwise.yaml --advertise https://host1:8080`,
		Args: cobra.NoArgs,
	}
	flags := config.AddFlags(cmd.Flags())
	for flag, values := range config.Choices() {
		suggest(cmd, flag, values...)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := flags.Load()
		if err != nil {
			return cli.Invalid(err)
		}
		return withExitStatus(daemon.Run(cmd.Context(), c, cmd.ErrOrStderr()))
	}
	return cmd
}

// withExitStatus gives the fault of a setting or a file the exit status for invalid input.
func withExitStatus(err error) error {
	if _, bad := errors.AsType[*daemon.InputError](err); bad {
		return cli.Invalid(err)
	}
	return err
}

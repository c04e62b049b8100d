package main

import (
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/agent"
	"github.com/slotwise/slotwise/internal/cli"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/qos/actuator"
)

type workerFlags struct {
	connection cli.Connection
	host       agent.Host
	runs       []string
	file       string
	actuator   actuator.Options
}

func workerCommand() *cobra.Command {
	var w workerFlags
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Offer this host's capacity to the service",
		Long: `Register this host as a worker, from which slots are cut, and send heartbeats until
SIGINT or SIGTERM, or until the service releases it.

The flags from --id to --rack default to $SLOTWISE_WORKER_ID, $SLOTWISE_WORKER_TOTAL
and so on. The service sets these variables for the workers that it starts itself.`,
		Example: `  slotwise worker
  slotwise worker --id w1 --total cpu_milli=4000,memory_mib=8192 --default-slots 4 --rack r1
  slotwise worker --run 'gold=./api --port 9000' --run bronze=./reindex --actuator portable`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return w.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&w.host.ID, "id", "", "the worker's `ID` (default: its node)")
	flags.StringVar(&w.host.Type, "type", "", "the catalogue's `TYPE`, if the service asked for this worker")
	flags.StringVar(&w.host.Total, "total", "", "offer these `AMOUNTS` (default: the host's cpu_milli and memory_mib)")
	flags.StringVar(&w.host.DefaultSlots, "default-slots", "", "split the total into `N` equal slots, for requests that name no amounts (default 1)")
	flags.StringVar(&w.host.Node, "node", "", "the `NAME` of its node (default: the host's)")
	flags.StringVar(&w.host.Rack, "rack", "", "the `NAME` of its rack (default: that of its node in the service's machine)")
	flags.StringArrayVar(&w.runs, "run", nil, "start a workload, as `CLASS=COMMAND`; the command is split at spaces (repeatable)")
	flags.StringVar(&w.file, "workloads", "", "start the workloads in this YAML `FILE`")
	flags.StringVar((*string)(&w.actuator.Kind), "actuator", string(actuator.DryRun), "the `KIND` that holds them to their limits: dry-run, portable or cgroup")
	flags.StringArrayVar(&w.actuator.Parents, "cgroup-parent", nil, "work below this cgroup `DIR`; on v1, give one for each hierarchy")
	flags.BoolVar(&w.actuator.HardMemory, "hard-memory", false, "also set the cgroup memory limits that kill")
	suggest(cmd, "actuator", string(actuator.DryRun), string(actuator.Portable), string(actuator.Cgroup))
	addConnectionFlags(cmd, &w.connection)
	return cmd
}

func (w *workerFlags) run(cmd *cobra.Command) (err error) {
	o, err := w.host.Options()
	if err != nil {
		return cli.Invalid(err)
	}
	o.Workloads, err = agent.LoadWorkloads(w.file, w.runs)
	if err != nil {
		return cli.Invalid(err)
	}
	connection, err := w.connection.Options()
	if err != nil {
		return cli.Invalid(err)
	}
	connection.Timeout = 5 * time.Second // so that a dead server leaves time to try the others
	o.Client, err = client.New(connection)
	if err != nil {
		return cli.Invalid(err)
	}
	defer o.Client.Close()
	if w.actuator.Kind == "" {
		return cli.Invalidf("--actuator is empty; use dry-run, portable or cgroup")
	}
	w.actuator.Log = cmd.ErrOrStderr()
	o.Actuator, err = actuator.Open(w.actuator)
	if err != nil {
		return cli.Invalid(err)
	}
	defer func() { err = errors.Join(err, o.Actuator.Close()) }()
	// A started worker shares the server's log, and must outlive whatever reads that.
	pipe := make(chan os.Signal, 1)
	signal.Notify(pipe, syscall.SIGPIPE)
	defer signal.Stop(pipe)
	o.Server = connection.Server
	o.Stdout = os.Stdout
	o.Stderr = os.Stderr
	o.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	return agent.Run(cmd.Context(), o)
}

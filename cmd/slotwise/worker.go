package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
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
	connection   cli.Connection
	host         agent.Host
	runs         []string
	file         string
	ready        string
	readyTimeout durationFlag
	actuator     actuator.Options
}

func workerCommand() *cobra.Command {
	w := workerFlags{readyTimeout: durationFlag{new(5 * time.Minute)}}
	cmd := &cobra.Command{
		Use:   "worker [-- COMMAND]",
		Short: "Offer this host's capacity to the service",
		Long: `Register this host as a worker, from which slots are cut, and send heartbeats until
SIGINT or SIGTERM, or until the service releases it.

With a COMMAND, the worker starts it, registers once the check of --ready passes, and ends
when it ends. The command gets $SLOTWISE_WORKER_ID, which may also be written in the check.

The flags from --id to --rack default to $SLOTWISE_WORKER_ID, $SLOTWISE_WORKER_TOTAL
and so on. The service sets these variables for the workers that it starts itself.`,
		Example: `  slotwise worker
  slotwise worker --id w1 --total cpu_milli=4000,memory_mib=8192 --default-slots 4 --rack r1
  slotwise worker --run 'gold=./api --port 9000' --run bronze=./reindex --actuator portable
  slotwise worker --ready http://127.0.0.1:9000/health -- ./executor --port 9000`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch dash := cmd.ArgsLenAtDash(); {
			case len(args) > 0 && dash != 0:
				return fmt.Errorf("unexpected argument %q; put -- before a command", args[0])
			case len(args) == 0 && (cmd.Flags().Changed("ready") || cmd.Flags().Changed("ready-timeout")):
				return errors.New("--ready and --ready-timeout are for a command; give one after --")
			}
			return nil
		},
		RunE: w.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&w.host.ID, "id", "", "the worker's `ID` (default: its node)")
	flags.StringVar(&w.host.Type, "type", "", "the catalogue's `TYPE`, if the service asked for this worker")
	flags.StringVar(&w.host.Total, "total", "", "offer these `AMOUNTS` (default: the host's cpu_milli and memory_mib)")
	flags.StringVar(&w.host.DefaultSlots, "default-slots", "", "split the total into `N` equal slots, for requests that name no amounts (default 1)")
	flags.StringVar(&w.host.Node, "node", "", "the `NAME` of its node (default: the host's)")
	flags.StringVar(&w.host.Rack, "rack", "", "the `NAME` of its rack (default: that of its node in the service's machine)")
	flags.StringVar(&w.ready, "ready", "", "register once this `CHECK` passes: an HTTP URL, tcp://HOST:PORT, or a command split at spaces")
	flags.Var(&w.readyTimeout, "ready-timeout", "give up if the check has not passed after this `TIME`")
	flags.StringArrayVar(&w.runs, "run", nil, "start a workload, as `CLASS=COMMAND`; the command is split at spaces (repeatable)")
	flags.StringVar(&w.file, "workloads", "", "start the workloads in this YAML `FILE`")
	flags.StringVar((*string)(&w.actuator.Kind), "actuator", string(actuator.DryRun), "the `KIND` that holds them to their limits: dry-run, portable or cgroup")
	flags.StringArrayVar(&w.actuator.Parents, "cgroup-parent", nil, "work below this cgroup `DIR`; on v1, give one for each hierarchy")
	flags.BoolVar(&w.actuator.HardMemory, "hard-memory", false, "also set the cgroup memory limits that kill")
	suggest(cmd, "actuator", string(actuator.DryRun), string(actuator.Portable), string(actuator.Cgroup))
	addConnectionFlags(cmd, &w.connection)
	return cmd
}

// setCommand checks the worker's command and its readiness check, before anything is started.
func (w *workerFlags) setCommand(cmd *cobra.Command, o *agent.Options, command []string) (err error) {
	if len(command) == 0 {
		return nil
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		return fmt.Errorf("the command: %w", err)
	}
	if *w.readyTimeout.value <= 0 {
		return errors.New("--ready-timeout must be above 0")
	}
	o.Command = command
	o.ReadyTimeout = *w.readyTimeout.value
	if !cmd.Flags().Changed("ready") {
		return nil
	}
	o.Ready, err = agent.ParseCheck(w.ready, o.ID)
	if err != nil {
		return fmt.Errorf("--ready: %w", err)
	}
	return nil
}

func (w *workerFlags) run(cmd *cobra.Command, command []string) (err error) {
	o, err := w.host.Options()
	if err != nil {
		return cli.Invalid(err)
	}
	o.Workloads, err = agent.LoadWorkloads(w.file, w.runs)
	if err != nil {
		return cli.Invalid(err)
	}
	if err := w.setCommand(cmd, &o, command); err != nil {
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

package main

import (
	"errors"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
	"github.com/slotwise/slotwise/internal/flink/bridge"
	"github.com/slotwise/slotwise/internal/flink/rest"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/slots"
)

type flinkFlags struct {
	connection               cli.Connection
	name                     string
	interval, missingTimeout durationFlag
}

func flinkCommand() *cobra.Command {
	f := flinkFlags{interval: durationFlag{new(time.Second)}, missingTimeout: durationFlag{new(2 * time.Minute)}}
	cmd := &cobra.Command{
		Use:   "flink URL",
		Short: "Keep a Flink session cluster as large as its jobs need",
		Long: `Follow the standalone Flink session cluster whose REST interface is at URL, until SIGINT
or SIGTERM. The service starts TaskManagers for the slots that its jobs lack, and stops
those that are idle.

Each TaskManager is a worker of the service that offers the resource flink_slots, and
whose taskmanager.resource-id is the worker's id. See docs/flink.md for a catalogue.`,
		Example: `  slotwise flink http://127.0.0.1:8081`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give Flink's URL, as in: slotwise flink http://127.0.0.1:8081")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			o, err := f.options(args[0])
			if err != nil {
				return cli.Invalid(err)
			}
			defer o.Service.Close()
			o.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			return bridge.Run(cmd.Context(), o)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.name, "name", "flink", "the cluster's `NAME`, if the service has several; its workers offer NAME_slots")
	flags.Var(&f.interval, "interval", "the `TIME` between readings; keep it well below the service's worker_idle_timeout")
	flags.Var(&f.missingTimeout, "missing-timeout", "replace a worker that Flink has not listed for this `TIME`")
	addConnectionFlags(cmd, &f.connection)
	return cmd
}

func (f *flinkFlags) options(address string) (o bridge.Options, err error) {
	o = bridge.Options{Name: f.name, Interval: *f.interval.value, MissingTimeout: *f.missingTimeout.value}
	if o.Interval <= 0 || o.MissingTimeout <= 0 {
		return o, errors.New("--interval and --missing-timeout must be above 0")
	}
	if f.name == "" || (slots.Profile{bridge.Resource(f.name): 1}).Validate() != nil {
		return o, errors.New("--name must be a short word of lower-case letters, digits and underscores")
	}
	o.Flink, err = rest.New(address)
	if err != nil {
		return o, err
	}
	connection, err := f.connection.Options()
	if err != nil {
		return o, err
	}
	connection.Timeout = 5 * time.Second // so that a dead server leaves time to try the others
	o.Service, err = client.New(connection)
	return o, err
}

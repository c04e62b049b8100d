package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/cli"
	"github.com/slotwise/slotwise/internal/cli/progress"
	"github.com/slotwise/slotwise/internal/daemon/config"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/sim/swf"
	"github.com/slotwise/slotwise/internal/sim/tracesim"
	"github.com/slotwise/slotwise/policy"
)

type simTraceFlags struct {
	nodes                 int
	graph, queues, policy string
	processor             string
	byOwner               bool
	site                  *config.Flags
	limits                swf.Limits
}

func simTraceCommand() *cobra.Command {
	var (
		output simOutput
		f      simTraceFlags
	)
	cmd := &cobra.Command{
		Use:   "trace FILE.swf[.gz] | -",
		Short: "Replay a job trace under a queue policy, or compare the policies",
		Long: `Replay a trace in the Standard Workload Format, plain or gzipped, through the service's own
scheduler and matcher on a virtual clock. --config gives it the queues, owners, fair share and
machine of a site, and "slotwise history --format swf" gives that site's own trace.
With -, the trace is read from standard input.`,
		Example: `  slotwise sim trace data/traces/sample.swf --queue all --report trace.html
  slotwise sim trace KTH-SP2.swf.gz --nodes 100 --queue fcfs --format json
  slotwise history --since 30d --format swf | slotwise sim trace - --config slotwise.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one trace file, as in: slotwise sim trace FILE.swf")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			site, err := f.loadSite(cmd)
			if err != nil {
				return cli.Invalid(err)
			}
			if err := cmp.Or(
				output.spare("the trace", func() (fs.FileInfo, error) { return statTrace(cmd, args[0]) }),
				output.spare("the machine", func() (fs.FileInfo, error) { return os.Stat(f.graph) }),
				output.spare("the configuration", func() (fs.FileInfo, error) { return os.Stat(f.site.File()) }),
			); err != nil {
				return err
			}
			return output.run(cmd, func() (simResult, error) { return f.replay(cmd, args[0], site) })
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&f.nodes, "nodes", 0, "simulate `N` nodes (default: the header's MaxProcs, or else MaxNodes)")
	flags.StringVar(&f.graph, "graph", "", "simulate the machine in `FILE`")
	f.site = config.AddFlags(flags, "config")
	flags.StringVar(&f.processor, "processor", "", "what a trace's processor is: a whole node, or a core (default: node, but core with --config or for a trace of cores from history)")
	flags.BoolVar(&f.byOwner, "by-owner", false, "also report by owner (default: with --config, or for a trace from history)")
	flags.StringVar(&f.queues, "queue", "easy", "fcfs, easy, hybrid or conservative; to compare, several with commas, or all")
	flags.StringVar(&f.policy, "policy", policy.Default, "the match policy: "+strings.Join(policy.Names(), ", "))
	output.addFlags(cmd)
	flags.IntVar(&f.limits.Lines, "max-lines", swf.DefaultLines, "refuse a trace of more than `N` lines")
	suggest(cmd, "processor", tracesim.Node, tracesim.Core)
	suggest(cmd, "queue", "fcfs", "easy", "hybrid", "conservative", "all")
	suggest(cmd, "policy", policy.Names()...)
	return cmd
}

// statTrace also finds a file that the shell has made the standard input.
func statTrace(cmd *cobra.Command, path string) (fs.FileInfo, error) {
	if path != "-" {
		return os.Stat(path)
	} else if file, ok := cmd.InOrStdin().(*os.File); ok {
		return file.Stat()
	}
	return nil, fs.ErrNotExist
}

func (f *simTraceFlags) read(cmd *cobra.Command, path string) (trace *swf.Trace, name string, err error) {
	if path != "-" {
		trace, err = swf.File(path, f.limits)
		return trace, filepath.Base(path), err
	}
	trace, err = cli.Interruptibly(cmd.Context(), func() (*swf.Trace, error) { return swf.Read(cmd.InOrStdin(), f.limits) })
	if err != nil {
		err = fmt.Errorf("standard input: %w", err)
	}
	return trace, "standard input", err
}

// loadSite returns the configuration, which is empty without --config. Its machine stands in for a missing --graph.
func (f *simTraceFlags) loadSite(cmd *cobra.Command) (*config.Config, error) {
	if !cmd.Flags().Changed("config") {
		return &config.Config{}, nil
	}
	site, err := f.site.Load()
	if err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("graph") || cmd.Flags().Changed("nodes") {
		site.Graph, site.GraphFormat = "", ""
	}
	f.graph = cmp.Or(f.graph, site.Graph)
	return site, nil
}

// options lays the flags over the site's configuration.
func (f *simTraceFlags) options(cmd *cobra.Command, site scheduler.Config) (options tracesim.Options, err error) {
	given := cmd.Flags().Changed
	switch {
	case given("nodes") && given("graph"):
		return options, errors.New("--nodes and --graph both give the machine; leave out one of the two")
	case f.limits.Lines < 1:
		return options, errors.New("--max-lines must be at least 1")
	case given("processor") && f.processor != tracesim.Node && f.processor != tracesim.Core:
		return options, fmt.Errorf("--processor is %q; use node or core", f.processor)
	}
	options = tracesim.Options{Site: site, Queues: []scheduler.QueuePolicy{site.Queue}}
	if given("queue") || !given("config") {
		options.Queues, err = tracesim.ParseQueues(f.queues)
		for i := range site.Queues {
			options.Site.Queues[i].Policy = ""
		}
	}
	if err == nil && (given("policy") || !given("config")) {
		options.Site.Matching.Policy, err = policy.Named(f.policy)
	}
	return options, err
}

func (f *simTraceFlags) replay(cmd *cobra.Command, path string, site *config.Config) (simResult, error) {
	options, err := f.options(cmd, site.Scheduler)
	if err != nil {
		return nil, err
	}
	trace, name, err := f.read(cmd, path)
	if err != nil {
		return nil, err
	}
	machine, err := f.machine(cmd, trace, site)
	if err != nil {
		return nil, err
	}
	given := cmd.Flags().Changed
	options.Name = name
	options.ByOwner = f.byOwner || !given("by-owner") && (given("config") || trace.NamesOwners())
	options.Processor = f.processor
	ofCores := trace.Processor == tracesim.Core || trace.Processor == "" && given("config")
	if !given("processor") && ofCores && tracesim.HasCores(machine) {
		options.Processor = tracesim.Core
	}
	line := progress.New(cmd.ErrOrStderr(), "replaying")
	defer line.Close()
	options.Progress = line.Update
	return tracesim.Run(cmd.Context(), trace, machine, options)
}

func (f *simTraceFlags) machine(cmd *cobra.Command, trace *swf.Trace, site *config.Config) (*graph.Graph, error) {
	switch {
	case cmd.Flags().Changed("graph") || f.graph != "":
		return load.File(f.graph, load.Options{Format: site.GraphFormat, Limits: site.Scheduler.Graph})
	case cmd.Flags().Changed("nodes"):
		return tracesim.Cluster(f.nodes)
	}
	nodes, err := trace.Processors()
	if err != nil {
		return nil, fmt.Errorf("%w; give the machine with --nodes or --graph", err)
	}
	return tracesim.Cluster(nodes)
}

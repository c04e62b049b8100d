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
	"github.com/slotwise/slotwise/internal/sim/swf"
	"github.com/slotwise/slotwise/internal/sim/tracesim"
	"github.com/slotwise/slotwise/policy"
)

type simTraceFlags struct {
	nodes                 int
	graph, queues, policy string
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
scheduler and matcher on a virtual clock. Each processor that a job asks for is one whole node.
With -, the trace is read from standard input.`,
		Example: `  slotwise sim trace data/traces/sample.swf --queue all --report trace.html
  slotwise sim trace KTH-SP2.swf.gz --nodes 100 --queue fcfs --format json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one trace file, as in: slotwise sim trace FILE.swf")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(
				output.spare("the trace", func() (fs.FileInfo, error) { return statTrace(cmd, args[0]) }),
				output.spare("the machine", func() (fs.FileInfo, error) { return os.Stat(f.graph) }),
			); err != nil {
				return err
			}
			return output.run(cmd, func() (simResult, error) { return f.replay(cmd, args[0]) })
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&f.nodes, "nodes", 0, "simulate `N` nodes (default: the header's MaxProcs, or else MaxNodes)")
	flags.StringVar(&f.graph, "graph", "", "simulate the machine in `FILE`")
	flags.StringVar(&f.queues, "queue", "easy", "fcfs, easy or conservative; to compare, several with commas, or all")
	flags.StringVar(&f.policy, "policy", policy.Default, "the match policy: "+strings.Join(policy.Names(), ", "))
	output.addFlags(cmd)
	flags.IntVar(&f.limits.Lines, "max-lines", swf.DefaultLines, "refuse a trace of more than `N` lines")
	suggest(cmd, "queue", "fcfs", "easy", "conservative", "all")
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

func (f *simTraceFlags) replay(cmd *cobra.Command, path string) (_ simResult, err error) {
	if cmd.Flags().Changed("nodes") && cmd.Flags().Changed("graph") {
		return nil, errors.New("--nodes and --graph both give the machine; leave out one of the two")
	}
	if f.limits.Lines < 1 {
		return nil, errors.New("--max-lines must be at least 1")
	}
	var options tracesim.Options
	if options.Queues, err = tracesim.ParseQueues(f.queues); err != nil {
		return nil, err
	}
	if options.Policy, err = policy.Named(f.policy); err != nil {
		return nil, err
	}
	var trace *swf.Trace
	if trace, options.Name, err = f.read(cmd, path); err != nil {
		return nil, err
	}
	machine, err := f.machine(cmd, trace)
	if err != nil {
		return nil, err
	}
	line := progress.New(cmd.ErrOrStderr(), "replaying")
	defer line.Close()
	options.Progress = line.Update
	return tracesim.Run(cmd.Context(), trace, machine, options)
}

func (f *simTraceFlags) machine(cmd *cobra.Command, trace *swf.Trace) (*graph.Graph, error) {
	switch {
	case cmd.Flags().Changed("graph"):
		return load.File(f.graph, load.Options{})
	case cmd.Flags().Changed("nodes"):
		return tracesim.Cluster(f.nodes)
	}
	nodes, err := trace.Processors()
	if err != nil {
		return nil, fmt.Errorf("%w; give the machine with --nodes or --graph", err)
	}
	return tracesim.Cluster(nodes)
}

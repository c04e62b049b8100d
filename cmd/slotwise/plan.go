package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/dataflow/planfile"
	"github.com/slotwise/slotwise/internal/dataflow/report"
)

type planFlags struct {
	workers, mode, sharing, format, overlay string
	steps                                   int64
	reading                                 planfile.Options
}

func planCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan FILE --workers 2,2,2",
		Short: "Place the tasks of a dataflow job on workers, offline",
		Long: `Place the tasks of a dataflow job in slots and the slots on workers. Nothing is run.

FILE is a Flink job plan, a Flink stream plan or a job graph such as
{"vertices": [{"id": "A", "parallelism": 6}, {"id": "B", "parallelism": 3}]}.
With -, it is read from standard input.`,
		Example: `  slotwise plan job.json --workers 2,2,2
  slotwise plan job.json --workers 2000x8 --mode optimal --format json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one plan, as in: slotwise plan job.json --workers 2,2,2")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.workers, "workers", "", "the slots of each worker, as a `LIST` such as 2,2,4; 2000x8 is 2000 workers of 8 slots")
	flags.StringVar(&f.mode, "mode", "", "none, slots, min_resources, tasks, optimal, or all side by side (default all; none for json)")
	flags.StringVar(&f.sharing, "sharing", "", "local_input or task_balanced (default: as the mode has it)")
	flags.StringVar(&f.format, "format", "text", "print text, json or svg")
	flags.StringVar(&f.overlay, "overlay", "", "take weights, groups and profiles from `FILE`, by the id or name of a node")
	flags.BoolVar(&f.reading.NoChaining, "no-chaining", false, "make each operator of a stream plan a vertex of its own")
	flags.IntVar(&f.reading.DefaultParallelism, "default-parallelism", 0, "the parallelism of nodes that leave it open")
	flags.Int64Var(&f.steps, "steps", dataflow.DefaultSteps, "the budget of the optimal mode")
	modes := []string{"all"}
	for _, mode := range dataflow.Modes() {
		modes = append(modes, string(mode))
	}
	suggest(cmd, "mode", modes...)
	suggest(cmd, "sharing", string(dataflow.LocalInput), string(dataflow.TaskBalanced))
	suggest(cmd, "format", "text", "json", "svg")
	return cmd
}

func (f *planFlags) run(cmd *cobra.Command, path string) error {
	write, err := report.ParseFormat(f.format)
	if err != nil {
		return cli.Invalid(err)
	}
	result, err := f.plan(cmd, path)
	if err != nil {
		return cli.Invalid(err)
	}
	return write(cmd.OutOrStdout(), result)
}

func (f *planFlags) plan(cmd *cobra.Command, path string) (result report.Report, err error) {
	if f.steps < 1 {
		return result, fmt.Errorf("--steps is %d; give 1 or more", f.steps)
	}
	if cmd.Flags().Changed("overlay") {
		f.reading.Overlay, err = readPlanInput(cmd, f.overlay, planfile.ParseOverlay)
		if err != nil {
			return result, err
		}
	}
	file, err := readPlanInput(cmd, path, func(data []byte) (*planfile.File, error) { return planfile.Parse(data, f.reading) })
	if err != nil {
		return result, err
	}
	for _, warning := range file.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
	}
	result = report.Report{Name: file.Name, Job: file.Job, Workers: file.Workers}
	if cmd.Flags().Changed("workers") {
		result.Workers, err = planfile.ParseWorkers(f.workers)
		if err != nil {
			return result, fmt.Errorf("--workers: %w", err)
		}
	} else if result.Workers == nil {
		return result, fmt.Errorf("--workers is missing; list the slots of each worker, such as --workers 2,2,2 (the job needs %d)", file.Job.Slots())
	}
	for _, options := range f.options(file) {
		placement, err := file.Job.Plan(result.Workers, options)
		if err != nil {
			return result, err
		}
		result.Placements = append(result.Placements, placement)
	}
	return result, nil
}

// options returns the placements to make. The mode and sharing of a file go together, and --mode sets both aside.
func (f *planFlags) options(file *planfile.File) []dataflow.Options {
	chosen := dataflow.Options{Mode: dataflow.Mode(f.mode), Sharing: dataflow.Sharing(f.sharing), Steps: f.steps}
	if f.mode == "" {
		chosen.Mode = file.Mode
		chosen.Sharing = cmp.Or(chosen.Sharing, file.Sharing)
	}
	if !strings.EqualFold(f.mode, "all") && (chosen.Mode != "" || strings.EqualFold(f.format, "json")) {
		return []dataflow.Options{chosen}
	}
	var all []dataflow.Options
	for _, chosen.Mode = range dataflow.Modes() {
		all = append(all, chosen)
	}
	return all
}

// readPlanInput parses a file, or standard input. It reads just enough to tell that one is over the limit.
func readPlanInput[T any](cmd *cobra.Command, path string, parse func([]byte) (*T, error)) (result *T, err error) {
	defer func() {
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = fmt.Errorf("can't read %q: %w", path, pathError.Err)
		} else if err != nil {
			err = fmt.Errorf("%q: %w", path, err)
		}
	}()
	input := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	data, err := cli.Interruptibly(cmd.Context(), func() ([]byte, error) { return io.ReadAll(io.LimitReader(input, planfile.MaxBytes+1)) })
	if err != nil {
		return nil, err
	}
	return parse(data)
}

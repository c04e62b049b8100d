package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/dataflow/planfile"
	"github.com/slotwise/slotwise/internal/dataflow/report"
)

type planFlags struct {
	workers, mode, sharing, format, overlay string
	steps                                   int64
	measure                                 durationFlag
	reading                                 planfile.Options
}

func planCommand() *cobra.Command {
	f := planFlags{measure: durationFlag{new(5 * time.Second)}}
	cmd := &cobra.Command{
		Use:   "plan FILE --workers 2,2,2",
		Short: "Place the tasks of a dataflow job on workers",
		Long: `Place the tasks of a dataflow job in slots and the slots on workers. Nothing is run.

FILE is a Flink job plan, a Flink stream plan or a job graph such as
{"vertices": [{"id": "A", "parallelism": 6}, {"id": "B", "parallelism": 3}]}.
With -, it is read from standard input.

In its place may stand the URL of a job that runs in Flink. Tasks then weigh their measured
busy time, the workers are Flink's TaskManagers, and Flink's own placement is shown too.`,
		Example: `  slotwise plan job.json --workers 2,2,2
  slotwise plan job.json --workers 2000x8 --mode optimal --format json
  slotwise plan http://127.0.0.1:8081/jobs/$JOB`,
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
	flags.Var(&f.measure, "measure", "measure a running job's busy time for at least this `TIME`; with 0, all tasks weigh 1")
	modes := []string{"all"}
	for _, mode := range dataflow.Modes() {
		modes = append(modes, string(mode))
	}
	suggest(cmd, "mode", modes...)
	suggest(cmd, "sharing", string(dataflow.LocalInput), string(dataflow.TaskBalanced))
	suggest(cmd, "format", "text", "json", "svg")
	return cmd
}

func (f *planFlags) run(cmd *cobra.Command, source string) error {
	write, err := report.ParseFormat(f.format)
	if err != nil {
		return cli.Invalid(err)
	}
	workers, err := f.check(cmd)
	if err != nil {
		return cli.Invalid(err)
	}
	read := f.readFile
	if isURL(source) {
		read = f.readRunningJob
	}
	file, result, err := read(cmd, source)
	if err != nil {
		return err
	}
	for _, warning := range file.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
	}
	if workers != nil {
		result.Workers = workers
	}
	if result.Workers == nil {
		return cli.Invalidf("--workers is missing; list the slots of each worker, such as --workers 2,2,2 (the job needs %d)", file.Job.Slots())
	}
	for _, options := range f.options(file) {
		placement, err := file.Job.Plan(result.Workers, options)
		if err != nil {
			return cli.Invalid(err)
		}
		result.Placements = append(result.Placements, placement)
	}
	return write(cmd.OutOrStdout(), result)
}

// check reads the overlay, and returns the workers of --workers, if that is given.
func (f *planFlags) check(cmd *cobra.Command) (workers []dataflow.Worker, err error) {
	if f.steps < 1 {
		return nil, fmt.Errorf("--steps is %d; give 1 or more", f.steps)
	}
	if cmd.Flags().Changed("overlay") {
		f.reading.Overlay, err = readPlanInput(cmd, f.overlay, planfile.ParseOverlay)
		if err != nil {
			return nil, err
		}
	}
	if !cmd.Flags().Changed("workers") {
		return nil, nil
	}
	workers, err = planfile.ParseWorkers(f.workers)
	if err != nil {
		return nil, fmt.Errorf("--workers: %w", err)
	}
	return workers, nil
}

// readFile returns a saved plan, and a report that has no placements yet.
func (f *planFlags) readFile(cmd *cobra.Command, path string) (*planfile.File, report.Report, error) {
	if cmd.Flags().Changed("measure") {
		return nil, report.Report{}, cli.Invalidf("--measure is for the URL of a running job")
	}
	file, err := readPlanInput(cmd, path, func(data []byte) (*planfile.File, error) { return planfile.Parse(data, f.reading) })
	if err != nil {
		return nil, report.Report{}, cli.Invalid(err)
	}
	return file, report.Report{Name: file.Name, Job: file.Job, Workers: file.Workers}, nil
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

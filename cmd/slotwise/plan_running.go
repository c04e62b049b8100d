package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
	"github.com/slotwise/slotwise/internal/dataflow/planfile"
	"github.com/slotwise/slotwise/internal/dataflow/report"
	"github.com/slotwise/slotwise/internal/flink/livejob"
	"github.com/slotwise/slotwise/internal/flink/rest"
)

func isURL(source string) bool {
	return strings.HasPrefix(source, "http://") || strings.HasPrefix(source, "https://")
}

// readRunningJob returns the plan of a job in Flink, and a report that has only Flink's placement yet.
func (f *planFlags) readRunningJob(cmd *cobra.Command, address string) (file *planfile.File, result report.Report, err error) {
	flink, id, err := rest.NewForJob(address)
	if err != nil {
		return nil, result, cli.Invalid(err)
	}
	job, err := livejob.Observe(cmd.Context(), flink, id, *f.measure.value)
	if err != nil {
		return nil, result, err
	}
	f.reading.Weights = job.Weights
	file, err = planfile.Parse(job.Plan, f.reading)
	if err != nil {
		return nil, result, cli.Invalid(err)
	}
	file.Warnings = append(file.Warnings, job.Warnings...)
	result = report.Report{Name: file.Name, Job: file.Job}
	if cmd.Flags().Changed("workers") {
		return file, result, nil
	}
	result.Workers = job.Workers
	result.WorkerNames = job.TaskManagers
	result.Flink, err = file.Job.Observed(job.Workers, job.WorkerOf)
	if err != nil {
		file.Warnings = append(file.Warnings, fmt.Sprintf("Flink's placement is left out: %v", err))
	}
	return file, result, nil
}

package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slotwise/slotwise/internal/cli"
	"github.com/slotwise/slotwise/internal/cli/progress"
	"github.com/slotwise/slotwise/internal/sim/qossim"
)

func simQoSCommand() *cobra.Command {
	var (
		output  simOutput
		options qossim.Options
		all     bool
	)
	scenario := qossim.DefaultScenario()
	factors := scenarioFlags(&scenario)
	cmd := &cobra.Command{
		Use:   "qos",
		Short: "Compare the QoS controller with four baselines while low-priority load bursts",
		Long: `Simulate 80 cores shared by gold, silver and bronze workloads while bronze's load bursts.
Round robin (rr), weighted fair queueing (cbwfq), strict priority, the best fixed cap on
bronze and the controller (mpc) get the same arrivals. The same flags always give the
same output.`,
		Example: `  slotwise sim qos --report qos.html
  slotwise sim qos --interference 0.6 --seeds 10
  slotwise sim qos --all --tune --seeds 10`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			factors.VisitAll(func(f *pflag.Flag) {
				if all && f.Changed {
					err = cli.Invalidf("--all varies --%s itself; leave out one of the two", f.Name)
				}
			})
			if err != nil {
				return err
			}
			return output.run(cmd, func() (simResult, error) {
				line := progress.New(cmd.ErrOrStderr(), "simulating")
				defer line.Close()
				options.Progress = line.Update
				if all {
					return qossim.RunSuite(cmd.Context(), options)
				}
				return qossim.Run(cmd.Context(), scenario, options)
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	output.addFlags(cmd)
	flags.Uint64Var(&options.Seed, "seed", 1, "the first random seed")
	flags.IntVar(&options.Seeds, "seeds", 1, "run this many seeds; two or more give 95% confidence intervals")
	flags.BoolVar(&options.Tune, "tune", false, "add cbwfq with the best of the weights 4:2:1, 8:3:1 and 16:4:1")
	flags.BoolVar(&all, "all", false, "run every pattern, then vary each factor below in turn")
	flags.AddFlagSet(factors)
	suggest(cmd, "pattern", "none", "step", "spikes", "ramp", "sine", "onoff")
	suggest(cmd, "work", "exponential", "constant", "lognormal")
	return cmd
}

func scenarioFlags(s *qossim.Scenario) *pflag.FlagSet {
	flags := pflag.NewFlagSet("scenario", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar((*string)(&s.Pattern), "pattern", string(s.Pattern), "bronze's load: none, step, spikes, ramp, sine or onoff")
	flags.Float64Var(&s.Burst, "burst", s.Burst, "bronze's peak load over its base load")
	flags.Float64Var(&s.Interference, "interference", s.Interference, "how much longer work takes when others use the whole node")
	flags.StringVar((*string)(&s.Work), "work", string(s.Work), "an event's CPU time: exponential, constant or lognormal")
	flags.BoolVar(&s.Memory, "memory", false, "each queued event takes 1 MiB")
	flags.BoolVar(&s.GoldDoubles, "gold-doubles", false, "gold's own load doubles from 60 to 120 s")
	flags.Float64Var(&s.Headroom, "headroom", s.Headroom, "how far below its target gold is steered while bronze is overloaded")
	flags.Float64Var(&s.WorkError, "work-error", 0, "the controller's error in work per event: 0.5 is 50% too high")
	flags.Float64Var(&s.InterferenceError, "interference-error", 0, "the controller's error in interference: -0.5 is 50% too low")
	flags.BoolVar(&s.Late, "late", false, "limits take effect one period late")
	flags.BoolVar(&s.NoFeedback, "no-feedback", false, "the controller does not correct its model")
	return flags
}

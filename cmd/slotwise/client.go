package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/slotwise/slotwise/internal/cli"
	"github.com/slotwise/slotwise/internal/format/timespan"
)

// clientFlags is the flags that all clients of the service have.
type clientFlags struct {
	connection cli.Connection
	format     string
}

// asClient gives a command those flags, and has it run in a session.
func asClient(cmd *cobra.Command, run func(ctx context.Context, s *cli.Session, args []string) error) *clientFlags {
	c := new(clientFlags)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&c.format, "format", "text", "print text or json")
	addConnectionFlags(cmd, &c.connection)
	suggest(cmd, "format", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := c.open(cmd)
		if err != nil {
			return err
		}
		return s.Finish(run(cmd.Context(), s, args))
	}
	return c
}

func addConnectionFlags(cmd *cobra.Command, c *cli.Connection) {
	flags := cmd.Flags()
	flags.StringVar(&c.Server, "server", "", "the service's `URL`, or several with commas (default $SLOTWISE_SERVER, or "+cli.DefaultServer+")")
	flags.StringVar(&c.TokenFile, "token-file", "", "read the token from `FILE` (default: the token in $SLOTWISE_TOKEN)")
	flags.StringVar(&c.CAFile, "ca-file", "", "trust the certificates in `FILE` (default $SLOTWISE_CA_FILE, or the system's)")
	suggest(cmd, "server")
}

func (c *clientFlags) open(cmd *cobra.Command) (*cli.Session, error) {
	return cli.Open(c.connection, c.format, cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr())
}

// live completes from what the service has now.
func (c *clientFlags) live(words func(ctx context.Context, s *cli.Session, prefix string, given []string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, prefix string) ([]string, cobra.ShellCompDirective) {
		s, err := c.open(cmd)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return words(cmd.Context(), s, prefix, given), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// suggest completes a flag with some values, and never with files.
func suggest(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// addSourceFlags adds the shorthand for simple jobs, and returns what reads it and the file's name.
func addSourceFlags(cmd *cobra.Command) func(args []string) cli.Source {
	flags := cmd.Flags()
	var h cli.Shorthand
	for _, f := range []struct {
		value              **string
		name, short, usage string
	}{
		{&h.Nodes, "nodes", "N", "ask for `N` nodes, or a range such as 2-8; whole ones, unless -n, -c, -g or --mem is given"},
		{&h.Tasks, "tasks", "n", "ask for room for `N` tasks (default: one on each node)"},
		{&h.Cores, "cores", "c", "ask for `N` cores for each task"},
		{&h.GPUs, "gpus", "g", "ask for `N` GPUs for each task"},
		{&h.Memory, "mem", "", "ask for memory of a `SIZE` such as 4G for each task"},
		{&h.Constraint, "constraint", "C", "use only nodes with these `PROPERTIES`, such as fast, 'fast&big', 'fast|big' or ^slow"},
		{&h.QueueName, "queue-name", "q", "use the queue with this `NAME` (default: the service's default queue)"},
		{&h.Time, "time", "t", "hold them for a `DURATION` such as 90m or 2d (default: the queue's, or no end)"},
		{&h.PreemptibleAfter, "preemptible-after", "", "let a job of higher priority end this one once it has run for `DURATION`"},
	} {
		flags.FuncP(f.name, f.short, f.usage, func(text string) error {
			*f.value = &text
			return nil
		})
		suggest(cmd, f.name)
	}
	return func(args []string) cli.Source {
		source := cli.Source{Shorthand: h}
		if len(args) > 0 {
			source.File = args[0]
		}
		return source
	}
}

// durationFlag is a duration that may be absent. pflag's own knows no days.
type durationFlag struct{ value *time.Duration }

func (f *durationFlag) Type() string { return "duration" }

func (f *durationFlag) String() string {
	if f.value == nil {
		return ""
	}
	return f.value.String()
}

func (f *durationFlag) Set(text string) error {
	d, err := timespan.Parse(text)
	f.value = &d
	return err
}

// timeoutFlag is a durationFlag that may be none.
type timeoutFlag struct{ durationFlag }

func (f *timeoutFlag) Set(text string) error {
	if text == "none" {
		text = "inf"
	}
	return f.durationFlag.Set(text)
}

// decimalFlag is a number that may be absent. pflag's own would read 010 as 8.
type decimalFlag struct{ value *int64 }

func (f *decimalFlag) Type() string { return "int" }

func (f *decimalFlag) String() string {
	if f.value == nil {
		return ""
	}
	return strconv.FormatInt(*f.value, 10)
}

func (f *decimalFlag) Set(text string) error {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return errors.New("use a whole number")
	}
	f.value = &n
	return nil
}

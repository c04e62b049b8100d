package repl

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser"
	"github.com/slotwise/slotwise/writers"
)

// config is what the flags say.
type config struct {
	loadFile      string
	load          load.Options
	subsystems    []string // the dominant one first
	matcher       traverser.Options
	jobspecLimits jobspec.Limits
	matchFormat   string
	testOutput    string
	graphFormat   string
	graphOutput   string

	elapse, noPrompt, help, version bool
	warnings                        []string
}

// option is one flag. Its set is called for each use, in the order given.
type option struct {
	short, long string
	value       string // what the usage calls the flag's value; "" if it takes none
	about       string
	set         func(c *config, value string) error
}

// options returns the flags in the order of the usage text. A new long name must not start like
// one of Fluxion's unique prefixes, or scripts that shorten that flag would break.
func options() []option {
	return []option{
		{"L", "load-file", "FILE", "the machine (default: the built-in one, tiny)", func(c *config, v string) error {
			c.loadFile = v
			if v == "" {
				return errors.New("the file name is empty; name a file, or leave the flag out for the built-in machine")
			}
			return nil
		}},
		{"f", "load-format", "FORMAT", "its format: " + strings.Join(load.Formats(), ", ") + " (default: recognised from the content)",
			func(c *config, v string) error { return choose(&c.load.Format, v, load.Formats()) }},
		{"W", "load-allowlist", "TYPE,...", "the hwloc objects to keep (default: all)",
			func(c *config, v string) error { c.load.Allowlist = commaList(v); return nil }},
		{"S", "match-subsystems", "NAME", "the edges to follow: a subsystem's name, or one of " + strings.Join(subsystemCodes(), ", ") + " (default: CA, containment)",
			func(c *config, v string) error { c.subsystems = subsystemsOf(v); return nil }},
		{"P", "match-policy", "POLICY", "which resources are preferred: " + strings.Join(policy.Names(), ", ") +
			`, or a string such as "policy=low node_centric=true" (default: ` + policy.Default + ")",
			func(c *config, v string) (err error) { c.matcher.Policy, err = policy.Named(v); return err }},
		{"T", "traverser-policy", "RULES", "how much of the jobspec language is honoured: simple, flexible, full (default: simple)",
			func(c *config, v string) (err error) { c.matcher.Rules, err = traverser.ParseRules(v); return err }},
		{"", "alternatives", "SELECTOR", "how to choose among a job's alternatives, unless the job says: " +
			strings.Join(policy.SelectorNames(), ", ") + " (default: " + policy.DefaultSelector + ")",
			func(c *config, v string) error { return choose(&c.matcher.Alternatives, v, policy.SelectorNames()) }},
		{"F", "match-format", "FORMAT", "how resources are printed: " + strings.Join(writers.Formats(), ", ") + " (default: simple)",
			func(c *config, v string) error { return choose(&c.matchFormat, v, writers.Formats()) }},
		{"p", "prune-filters", "AT:TYPE,...", "the types that vertices count below them; may be repeated (default: ALL:core,ALL:node)", addFilters},
		{"t", "test-output", "FILE", "write results to this file, not to stdout",
			func(c *config, v string) error { c.testOutput = v; return nil }},
		{"g", "graph-format", "FORMAT", "the format for -o: dot, graphml (default: by the file's extension, else dot)",
			func(c *config, v string) error { return choose(&c.graphFormat, strings.ToLower(v), graphFormats) }},
		{"o", "graph-output", "NAME", "write the machine to NAME.dot or NAME.graphml",
			func(c *config, v string) error { c.graphOutput = v; return nil }},
		{"r", "reserve-vtx-vec", "N", "accepted for Fluxion's scripts; has no effect", checkReserve},
		{"e", "elapse-time", "", "print the machine's size, and what each match cost", toggle(func(c *config) *bool { return &c.elapse })},
		{"d", "disable-prompt", "", "print no prompt on a terminal", toggle(func(c *config) *bool { return &c.noPrompt })},
		{"", "max-vertices", "N", "limit on the machine's vertices (default: 50000000)", limit(func(c *config) *int { return &c.load.Limits.Vertices })},
		{"", "max-levels", "N", "limit on the machine's depth (default: 256)", limit(func(c *config) *int { return &c.load.Limits.Levels })},
		{"", "max-jobspec-bytes", "N", "limit on a jobspec's size (default: 1048576)", limit(func(c *config) *int { return &c.jobspecLimits.Bytes })},
		{"", "max-jobspec-levels", "N", "limit on a jobspec's nesting (default: 64)", limit(func(c *config) *int { return &c.jobspecLimits.Levels })},
		{"", "max-jobspec-requests", "N", "limit on a jobspec's requests (default: 10000)", limit(func(c *config) *int { return &c.jobspecLimits.Requests })},
		{"", "max-variants", "N", "limit on the forms that xor_slots give one job (default: 1000)", limit(func(c *config) *int { return &c.matcher.Variants })},
		{"", "max-steps", "N", "limit on one match's search among alternatives (default: 200000000)", limit(func(c *config) *int64 { return &c.matcher.Steps })},
		{"h", "help", "", "print this text", toggle(func(c *config) *bool { return &c.help })},
		{"", "version", "", "print the version", toggle(func(c *config) *bool { return &c.version })},
	}
}

// parseFlags follows GNU getopt: short flags may be bundled, and long ones cut to a unique prefix.
func parseFlags(args []string) (*config, error) {
	c := &config{subsystems: subsystemsOf("CA"), jobspecLimits: jobspec.DefaultLimits(), matchFormat: "simple"}
	flags := pflag.NewFlagSet("resource-query", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	var names []string
	for _, o := range options() {
		set := func(value string) error { return o.set(c, value) }
		names = append(names, o.long)
		if o.value == "" {
			flags.BoolFuncP(o.long, o.short, "", set)
		} else {
			flags.FuncP(o.long, o.short, "", set)
		}
	}
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if found := withPrefix(names, name); len(found) == 1 {
			name = found[0]
		}
		return pflag.NormalizedName(name)
	})
	if err := flags.Parse(args); c.help {
		return c, nil
	} else if err != nil {
		return nil, flagError(err, names)
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q; name the machine with -L, and give commands on stdin", flags.Arg(0))
	}
	if c.graphFormat != "" && c.graphOutput == "" {
		c.warnings = append(c.warnings, "-g writes nothing without -o NAME")
	}
	c.matcher.Subsystem = c.subsystems[0]
	return c, nil
}

func flagError(err error, names []string) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s: %w", bad.GetFlag().Name, bad.Unwrap())
	}
	if bare, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return fmt.Errorf("--%s needs a value", bare.GetFlag().Name)
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := unknown.GetSpecifiedName()
	if shorts := unknown.GetSpecifiedShortnames(); shorts != "" {
		return fmt.Errorf("unknown flag %q", "-"+shorts)
	}
	if found := withPrefix(names, name); len(found) > 1 {
		return fmt.Errorf("flag %q is ambiguous; it could be --%s", "--"+name, strings.Join(found, ", --"))
	}
	if near, ok := text.Nearest(name, names); ok {
		return fmt.Errorf("unknown flag %q; did you mean --%s?", "--"+name, near)
	}
	return fmt.Errorf("unknown flag %q", "--"+name)
}

func withPrefix(words []string, prefix string) []string {
	var found []string
	for _, word := range words {
		if strings.HasPrefix(word, prefix) {
			found = append(found, word)
		}
	}
	return found
}

func choose(field *string, value string, choices []string) error {
	*field = value
	return checkChoice("value", value, choices)
}

// checkChoice returns an error, with a hint, unless word is one of the choices.
func checkChoice(what, word string, choices []string) error {
	if slices.Contains(choices, word) {
		return nil
	}
	if near, ok := text.Nearest(word, choices); ok {
		return fmt.Errorf("unknown %s %q; did you mean %q?", what, word, near)
	}
	return fmt.Errorf("unknown %s %q; use one of %s", what, text.Excerpt(word), strings.Join(choices, ", "))
}

func toggle(field func(*config) *bool) func(*config, string) error {
	return func(c *config, value string) (err error) {
		*field(c), err = strconv.ParseBool(value)
		if err != nil {
			return fmt.Errorf("it takes no value, but has %q", value)
		}
		return nil
	}
}

func limit[T int | int64](field func(*config) *T) func(*config, string) error {
	return func(c *config, value string) error {
		n, err := strconv.ParseInt(value, 10, 64)
		*field(c) = T(n)
		if err != nil || n < 1 || n > math.MaxInt64/4 || int64(T(n)) != n {
			return fmt.Errorf("%q is not a limit; use a whole number above 0, in digits", value)
		}
		return nil
	}
}

// commaList returns the items of a list, without white space and empty items.
func commaList(list string) []string {
	return strings.FieldsFunc(strings.Join(strings.Fields(list), ""), func(r rune) bool { return r == ',' })
}

func addFilters(c *config, list string) error {
	for _, pair := range commaList(list) {
		at, counts, _ := strings.Cut(pair, ":")
		if at == "" || counts == "" || strings.Contains(counts, ":") {
			return fmt.Errorf("%q is not a filter; write two types, as in ALL:core or rack:node", pair)
		}
		c.matcher.Filters = append(c.matcher.Filters, traverser.Filter{At: at, Counts: counts})
	}
	return nil
}

func checkReserve(c *config, value string) error {
	if n, err := strconv.Atoi(value); err != nil || n < 0 || n > 2_000_000 {
		c.warnings = append(c.warnings, fmt.Sprintf("--reserve-vtx-vec %q is out of range (0 to 2000000); the flag has no effect, so leave it out", value))
	}
	return nil
}

func usage() string {
	var b strings.Builder
	b.WriteString(`
usage: resource-query [OPTIONS...]

Loads a machine, then reads commands from stdin, one a line. For example:
  echo "match allocate job.yaml" | resource-query -L machine.graphml
The command "help" lists the others.

OPTIONS:
`)
	const indent, width = "        ", 80
	for _, o := range options() {
		b.WriteString("  ")
		if o.short != "" {
			b.WriteString("-" + o.short + ", ")
		}
		b.WriteString(strings.TrimSuffix("--"+o.long+"="+o.value, "="))
		column := width
		for word := range strings.FieldsSeq(o.about) {
			gap := " "
			column += 1 + len(word)
			if column > width {
				gap, column = "\n"+indent, len(indent)+len(word)
			}
			b.WriteString(gap + word)
		}
		b.WriteString("\n")
	}
	return b.String()
}

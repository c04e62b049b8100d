// Package fluxconf reads a machine and its queues from the TOML that configures a Flux instance.
package fluxconf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/queuedoc"
	"github.com/slotwise/slotwise/internal/text"
)

// Options says how to read. Both functions are required.
type Options struct {
	Limits graph.Limits
	Open   func(name string) (string, error) // returns the text of a file that the configuration names
	Warn   func(string)
}

var telltale = regexp.MustCompile(`(?m)^\s*(\[\[?\s*(resource|queues|bootstrap|policy|sched-fluxion-\w+)\s*[.\]]|resource\.\w+\s*=)`)

// Recognises reports whether a text is meant for Read.
func Recognises(content string) bool { return telltale.MatchString(content) }

// config is the keys that package site does not read.
type config struct {
	Resource struct {
		Path, Scheduling, Exclude string
		Config                    []entry
	}
	Bootstrap struct{ Hosts []struct{ Host string } }
	Policy    policy
	Queues    map[string]struct{ Policy policy }
	Manager   struct{ Plugins, Housekeeping any } `toml:"job-manager"`
}

// Read returns the machine that a text describes, with its queues as package queuedoc keeps them.
func Read(content string, options Options) (*graph.Graph, error) {
	var c config
	var tables map[string]any
	if err := cmp.Or(decode(content, &tables), decode(content, &c)); err != nil {
		return nil, err
	}
	// Package site reads the tables as a broker gives them.
	asJSON, err := json.Marshal(tables)
	if err == nil {
		tables = nil
		err = json.Unmarshal(asJSON, &tables)
	}
	if err != nil {
		return nil, err
	}
	warn := options.Warn
	options.Warn = func(warning string) { warn(text.Printable(warning)) }
	g, err := c.machine(options)
	if err != nil {
		return nil, err
	}
	queues, err := c.queues(tables, options.Warn)
	if err != nil {
		return nil, err
	}
	return g, queuedoc.Write(g, queues)
}

func decode(content string, into any) error {
	err := toml.Unmarshal([]byte(content), into)
	bad, positioned := errors.AsType[*toml.DecodeError](err)
	if !positioned {
		return err
	}
	line, _ := bad.Position()
	message, _, mistyped := strings.Cut(strings.TrimPrefix(bad.Error(), "toml: "), " into struct field")
	if mistyped {
		message += " here; see flux-config-resource(5) for the type of this key"
	}
	return fmt.Errorf("line %d: %s", line, text.Printable(message))
}

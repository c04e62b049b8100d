package provision

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/slotwise/slotwise/internal/agent/child"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/slots"
)

// TypeCommands is how the workers of one type are started and stopped.
type TypeCommands struct {
	Type slots.WorkerType
	// Start may be the worker itself, or may return once the worker is on its way. Stop may be nil.
	Start, Stop []string
}

// CommandOptions configures [Commands].
type CommandOptions struct {
	Types  []TypeCommands
	Server string   // the URL that workers are given
	Output *os.File // for all that the commands print; nil discards it

	StopTimeout time.Duration // of a stop command; default: 1 minute
	Grace       time.Duration // between SIGTERM and SIGKILL; default: 10 seconds
}

// Commands is the [Provisioner] that runs an operator's commands. All that it passes them comes
// from the configuration, but for the worker's id and hosts, which the scheduler chose.
type Commands struct {
	options CommandOptions
	byType  map[string]TypeCommands

	mu      sync.Mutex
	running map[Worker]*child.Process // start commands that have not returned
}

// NewCommands checks the commands' placeholders. It runs nothing.
func NewCommands(o CommandOptions) (*Commands, error) {
	o.StopTimeout = cmp.Or(o.StopTimeout, time.Minute)
	o.Grace = cmp.Or(o.Grace, 10*time.Second)
	c := &Commands{options: o, byType: map[string]TypeCommands{}, running: map[Worker]*child.Process{}}
	for _, r := range o.Types {
		c.byType[r.Type.Name] = r
		known := c.values(Worker{Type: r.Type.Name})
		if err := cmp.Or(checkPlaceholders(r.Start, known), checkPlaceholders(r.Stop, known)); err != nil {
			return nil, fmt.Errorf("worker type %q: %w", r.Type.Name, err)
		}
	}
	return c, nil
}

// placeholder leaves alone what follows a $ or a brace, which is some other program's notation.
var placeholder = regexp.MustCompile(`(?:^|[^${])(\{[a-z][a-z0-9_.]*\})`)

func checkPlaceholders(args []string, known map[string]string) error {
	for i, arg := range args {
		for _, match := range placeholder.FindAllStringSubmatch(arg, -1) {
			name := match[1]
			switch _, isKnown := known[name]; {
			case name == arg && i == 0:
				return errors.New("the program cannot be a placeholder")
			case name == arg && !isKnown:
				return fmt.Errorf("unknown placeholder %q; use one of %s", arg, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
			case name != arg && isKnown:
				return fmt.Errorf("%s is only a part of the argument %q; give it an argument of its own, or use the environment", name, arg)
			}
		}
	}
	return nil
}

func (c *Commands) values(w Worker) map[string]string {
	kind := c.byType[w.Type].Type
	values := map[string]string{"{id}": w.ID, "{type}": w.Type, "{server}": c.options.Server,
		"{total}": kind.Total.String(), "{default_slots}": strconv.Itoa(max(kind.DefaultSlots, 1)), "{hosts}": w.Hosts, "{host}": firstHost(w.Hosts)}
	for name, amount := range kind.Total {
		values["{total."+name+"}"] = strconv.FormatInt(amount, 10)
	}
	return values
}

// NeedsBooking reports whether an argument is a placeholder that only a worker on the machine has a value for.
func NeedsBooking(arg string) bool { return arg == "{host}" || arg == "{hosts}" }

func firstHost(hosts string) string {
	list, _ := hostlist.Parse(hosts) // the scheduler has written it
	for name := range list.All() {
		return name
	}
	return ""
}

func (c *Commands) launch(template []string, w Worker) (*child.Process, error) {
	values, args := c.values(w), slices.Clone(template)
	for i, arg := range args {
		if value, ok := values[arg]; ok {
			args[i] = value
		}
	}
	env := []string{
		"SLOTWISE_SERVER=" + values["{server}"],
		"SLOTWISE_WORKER_ID=" + values["{id}"],
		"SLOTWISE_WORKER_TYPE=" + values["{type}"],
		"SLOTWISE_WORKER_TOTAL=" + values["{total}"],
		"SLOTWISE_WORKER_DEFAULT_SLOTS=" + values["{default_slots}"],
	}
	if w.Hosts != "" {
		env = append(env, "SLOTWISE_WORKER_HOSTS="+w.Hosts, "SLOTWISE_WORKER_NODE="+values["{host}"])
	}
	return child.Start(child.Command{Args: args, Stdout: c.options.Output, Stderr: c.options.Output, Env: env})
}

// Manages implements [Provisioner].
func (c *Commands) Manages(workerType string) bool { return len(c.byType[workerType].Start) > 0 }

// Start implements [Provisioner].
func (c *Commands) Start(w Worker) <-chan error {
	result := make(chan error, 1)
	p, err := c.launch(c.byType[w.Type].Start, w)
	if err != nil {
		result <- fmt.Errorf("the start command cannot be run: %w", err)
		return result
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running[w] = p
	go func() {
		err := p.Wait()
		if err != nil {
			err = fmt.Errorf("the start command %w", err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.running[w] == p {
			delete(c.running, w)
		}
		result <- err
	}()
	return result
}

// Stop implements [Provisioner]. The start command is ended first, if it still runs: it might
// otherwise make a worker just after the stop command has found none.
func (c *Commands) Stop(w Worker) error {
	c.mu.Lock()
	starter := c.running[w]
	c.mu.Unlock()
	if starter != nil {
		starter.Stop(c.options.Grace)
	}
	template := c.byType[w.Type].Stop
	if len(template) == 0 {
		return nil
	}
	p, err := c.launch(template, w)
	if err != nil {
		return fmt.Errorf("the stop command cannot be run: %w", err)
	}
	select {
	case <-p.Done():
	case <-time.After(c.options.StopTimeout):
		p.Stop(c.options.Grace)
		return fmt.Errorf("the stop command did not finish within %s", c.options.StopTimeout)
	}
	if err := p.Wait(); err != nil {
		return fmt.Errorf("the stop command %w", err)
	}
	return nil
}

package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/format/timespan"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

var queuePolicies = []scheduler.QueuePolicy{scheduler.FCFS, scheduler.EASY, scheduler.Hybrid, scheduler.Conservative}

func (c *Config) readQueues(list *document.Node, dir string) error {
	return list.Items(func(_ int, item *document.Node) error {
		var q scheduler.QueueConfig
		if err := readEntry(item, dir, &q.Name,
			boolean(&q.Default, "default", ""),
			texts(&q.Requires, "requires"),
			span(&q.DefaultTime, "default-time"),
			span(&q.MaxTime, "max-time"),
			amounts(&q.Max, "max"),
			integer("priority", func(n int) { q.Priority = n }),
			texts(&q.Owners, "owners"),
			timeout(&q.Timeout, "timeout", "", ""),
			choice(&q.Policy, "policy", "", "", queuePolicies...),
			count(&q.Reservations, "reservation-depth", 0, ""),
		); err != nil {
			return err
		}
		c.Scheduler.Queues = append(c.Scheduler.Queues, q)
		// Checking as the list grows blames the line of the entry that is at fault.
		return (&scheduler.Sharing{Queues: c.Scheduler.Queues}).Check()
	})
}

func (c *Config) readOwners(list *document.Node, dir string) error {
	if err := list.Items(func(_ int, item *document.Node) error {
		var o scheduler.OwnerConfig
		err := readEntry(item, dir, &o.Name,
			amounts(&o.Max, "max"),
			count(&o.MaxRunning, "max-running", 0, ""),
			count(&o.MaxWaiting, "max-waiting", 0, ""),
			integer("max-priority", func(n int) { o.MaxPriority = &n }),
			span(&o.MaxAhead, "max-ahead"),
			share(&o.Share),
		)
		c.Scheduler.Owners = append(c.Scheduler.Owners, o)
		return err
	}); err != nil {
		return err
	}
	return (&scheduler.Sharing{Owners: c.Scheduler.Owners}).Check()
}

// readFairShare takes true, or {}, for the defaults.
func (c *Config) readFairShare(section *document.Node, dir string) error {
	f := new(scheduler.FairShare)
	if section.Kind == document.Scalar {
		on, err := section.Bool()
		if on {
			c.Scheduler.FairShare = f
		}
		return err
	}
	c.Scheduler.FairShare = f
	return readSection(section, dir, []setting{
		named(&f.HalfLife, "half-life", "", "", parseSpan),
		named(&f.Period, "period", "", "", parseSpan),
		named(&f.Ageing, "ageing", "", "", parseSpan),
	})
}

func share(field *float64) setting {
	return setting{name: "share", read: func(n *document.Node, _ string) (err error) {
		*field, err = n.Float()
		if err == nil && !(*field > 0 && *field <= 1e12) {
			return fmt.Errorf("got %v; give a number above 0, up to 1e12", *field)
		}
		return err
	}}
}

// readEntry reads an item of a list, which has a name and may have other settings.
func readEntry(item *document.Node, dir string, name *string, others ...setting) error {
	if err := readSection(item, dir, slices.Insert(others, 0, named(name, "name", "", "", nonEmpty))); err != nil {
		return err
	}
	if *name == "" {
		return errors.New("it needs a name")
	}
	return nil
}

// parseSpan reads a time on the scale of a job's. It needs a unit, as Slurm's users would mean minutes by a bare number.
func parseSpan(text string) (time.Duration, error) {
	d, err := timespan.ParseWithUnit(text)
	if err != nil || d < time.Second || d == timespan.Forever {
		return 0, fmt.Errorf("got %q; give a time of at least 1s with its unit, such as 30s, 12h or 2d", text)
	}
	return d, nil
}

// span is such a time, or 0 for none.
func span(field *time.Duration, name string) setting {
	return named(field, name, "", "", func(text string) (time.Duration, error) {
		if text == "none" {
			return 0, nil
		}
		return parseSpan(text)
	})
}

func grace(field *time.Duration, name, usage string) setting {
	s := span(field, name)
	s.kind, s.usage = "DURATION", usage
	return s
}

// timeout is a duration that may be none.
func timeout(field *time.Duration, name, initial, usage string) setting {
	s := named(field, name, initial, usage, func(text string) (time.Duration, error) {
		if text == "none" {
			return scheduler.NoTimeout, nil
		}
		d, err := parseDuration(text)
		if err != nil {
			return 0, fmt.Errorf("%w, or none", err)
		}
		return d, nil
	})
	s.kind = "DURATION"
	return s
}

// integer is a whole number of either sign.
func integer(name string, set func(int)) setting {
	return setting{name: name, read: func(n *document.Node, _ string) error {
		value, err := n.Int()
		if err == nil && (value < math.MinInt32 || value > math.MaxInt32) {
			return fmt.Errorf("got %d; give a whole number from %d to %d", value, math.MinInt32, math.MaxInt32)
		}
		set(int(value))
		return err
	}}
}

// texts is a list of names. An empty one is refused, as it could mean all or none.
func texts(field *[]string, name string) setting {
	return setting{name: name, read: func(n *document.Node, _ string) (err error) {
		*field, err = readTexts(n)
		if err == nil && (len(*field) == 0 || slices.Contains(*field, "")) {
			return errors.New("give a list of names, or leave it out")
		}
		return err
	}}
}

// amounts is a limit for each of some resource types.
func amounts(field *machine.Amounts, name string) setting {
	return setting{name: name, read: func(n *document.Node, _ string) error {
		*field = machine.Amounts{}
		return n.Members(func(m *document.Node) error {
			var amount int64
			err := number(&amount, "", 0, 0, "").read(m, "")
			(*field)[m.Key] = amount
			return err
		})
	}}
}

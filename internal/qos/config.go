package qos

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Class is a promise: at most Target of a workload's events take longer than Deadline.
type Class struct {
	Name     string
	Deadline time.Duration // for an event's waiting and service together
	Target   float64       // the share of events that may miss the deadline
	Weight   float64       // of the CPU, divided equally among the class's workloads on a node
	Penalty  float64       // the price of missing Target; only its ratio to the other classes' matters
	Work     time.Duration // a first estimate of one event's CPU time on a quiet node
	MinCores float64       // no cap is lower; 0 for half an equal share of the node, and at most 1
}

// Config is what all the controllers of a site have in common.
type Config struct {
	Classes      []Class // the most important first
	Period       time.Duration
	Horizon      int     // periods to look ahead
	Interference float64 // how much longer work takes when others use the whole node: 0.4 is 40%
	Feedback     bool    // correct the model from what is measured

	// Headroom is how far below their targets the classes above an overloaded class are steered: 0.25 aims at
	// three quarters. The overloaded class pays for that margin with its throughput.
	Headroom float64
}

// DefaultConfig has the classes gold, silver and bronze.
func DefaultConfig() Config {
	const work = 20 * time.Millisecond
	return Config{
		Classes: []Class{
			{Name: "gold", Deadline: 100 * time.Millisecond, Target: 0.02, Weight: 4, Penalty: 100, Work: work},
			{Name: "silver", Deadline: 200 * time.Millisecond, Target: 0.05, Weight: 2, Penalty: 10, Work: work},
			{Name: "bronze", Deadline: time.Second, Target: 0.2, Weight: 1, Penalty: 1, Work: work},
		},
		Period:       time.Second,
		Horizon:      5,
		Interference: 0.4,
		Feedback:     true,
	}
}

const (
	maxWeight  = 100 // cgroup v2 takes no more
	maxPenalty = 1e12
	minWork    = time.Microsecond
	maxWork    = 24 * time.Hour
	minCores   = 0.01
	maxCores   = 1e6
)

// Rank returns the position of the class with that name.
func (c Config) Rank(name string) (int, error) {
	names := make([]string, len(c.Classes))
	for i, class := range c.Classes {
		if class.Name == name {
			return i, nil
		}
		names[i] = class.Name
	}
	return 0, fmt.Errorf("unknown class %q; use one of %s", name, strings.Join(names, ", "))
}

// Validate reports the first setting that a controller cannot work with.
func (c Config) Validate() error {
	if err := cmp.Or(
		between("period", c.Period, 10*time.Millisecond, time.Hour),
		between("horizon", c.Horizon, 1, 100),
		between("interference", c.Interference, 0, 10),
		between("headroom", c.Headroom, 0, 0.9),
	); err != nil {
		return err
	}
	if len(c.Classes) == 0 {
		return &fieldError{"classes", errors.New("is empty; list at least one class")}
	}
	for i := range c.Classes {
		if err := validateClass(c.Classes[i], c.Classes[:i]); err != nil {
			return fmt.Errorf("classes[%d].%w", i, err)
		}
	}
	return nil
}

func validateClass(c Class, earlier []Class) error {
	foreign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	}
	if c.Name == "" || len(c.Name) > 63 || strings.ContainsFunc(c.Name, foreign) {
		return &fieldError{"name", fmt.Errorf(`is %.80q; use 1 to 63 letters, digits, "-", "_" and "."`, c.Name)}
	}
	if slices.ContainsFunc(earlier, func(e Class) bool { return e.Name == c.Name }) {
		return &fieldError{"name", fmt.Errorf("is %q, as in an earlier class; give each class its own name", c.Name)}
	}
	if !(c.Target >= 1e-9 && c.Target < 1) {
		return &fieldError{"target", fmt.Errorf("is %v; give a share above 0 and below 1, such as 0.02 or 2%%", c.Target)}
	}
	return cmp.Or(
		between("deadline", c.Deadline, minWork, maxWork),
		between("weight", c.Weight, 0.01, maxWeight),
		between("penalty", c.Penalty, 1e-6, maxPenalty),
		between("work", c.Work, minWork, maxWork),
		between("min_cores", cmp.Or(c.MinCores, 1), minCores, maxCores),
	)
}

// fieldError keeps the key apart, so that a reader can find its line.
type fieldError struct {
	key string
	err error
}

func (e *fieldError) Error() string { return e.key + ": " + e.err.Error() }

// between refuses NaN too.
func between[T ~int | ~int64 | ~float64](key string, value, low, high T) error {
	if value >= low && value <= high {
		return nil
	}
	return &fieldError{key, fmt.Errorf("is %v; give a value from %v to %v", value, low, high)}
}

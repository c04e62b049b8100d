package qos

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/format/timespan"
)

// ReadConfig reads and validates a mapping of settings. What it leaves out is as in DefaultConfig.
// Every error is a *document.Error, which the caller's own Members extends with the mapping's key.
func ReadConfig(n *document.Node) (Config, error) {
	c := DefaultConfig()
	err := n.Members(func(m *document.Node) (err error) {
		switch m.Key {
		case "classes":
			c.Classes, err = readClasses(m)
		case "period":
			c.Period, err = readDuration(m)
		case "horizon":
			var periods int64
			periods, err = m.Int()
			c.Horizon = int(max(math.MinInt32, min(periods, math.MaxInt32)))
		case "interference":
			c.Interference, err = m.Float()
		case "headroom":
			c.Headroom, err = readShare(m)
		case "feedback":
			c.Feedback, err = m.Bool()
		default:
			err = m.UnknownKey([]string{"classes", "period", "horizon", "interference", "headroom", "feedback"})
		}
		return err
	})
	if err == nil {
		err = blameField(n, c.Validate())
	}
	if err != nil {
		if _, located := err.(*document.Error); !located {
			err = &document.Error{Line: n.Line, Err: err}
		}
		return Config{}, err
	}
	return c, nil
}

func readClasses(list *document.Node) ([]Class, error) {
	var classes []Class
	err := list.Items(func(i int, item *document.Node) error {
		class, err := readClass(item, list.Len()-1-i)
		if err == nil {
			err = blameField(item, validateClass(class, classes))
		}
		classes = append(classes, class)
		return err
	})
	return classes, err
}

// readClass reads a class that ranks above so many others, from which its default weight and penalty follow.
func readClass(n *document.Node, above int) (Class, error) {
	c := Class{Weight: min(math.Pow(2, float64(above)), maxWeight), Penalty: min(math.Pow10(above), maxPenalty)}
	err := n.Members(func(m *document.Node) (err error) {
		switch m.Key {
		case "name":
			c.Name, err = m.Text()
			c.Name = strings.Clone(c.Name)
		case "deadline":
			c.Deadline, err = readDuration(m)
		case "target":
			c.Target, err = readShare(m)
		case "weight":
			c.Weight, err = m.Float()
		case "penalty":
			c.Penalty, err = m.Float()
		case "work":
			c.Work, err = readDuration(m)
		case "min_cores":
			c.MinCores, err = m.Float()
		default:
			err = m.UnknownKey([]string{"name", "deadline", "target", "weight", "penalty", "work", "min_cores"})
		}
		return err
	})
	if err != nil {
		return Class{}, err
	}
	for _, key := range []string{"name", "deadline", "target"} {
		if n.Get(key) == nil {
			return Class{}, fmt.Errorf("has no %s; a class needs a name, a deadline and a target", key)
		}
	}
	if n.Get("work") == nil {
		c.Work = max(minWork, c.Deadline/10)
	}
	return c, nil
}

// readDuration insists on a unit, since a bare 100 may mean seconds or milliseconds.
func readDuration(n *document.Node) (time.Duration, error) {
	if s, err := n.Text(); err == nil {
		if d, err := timespan.ParseWithUnit(s); err == nil {
			return d, nil
		}
	}
	return 0, n.Mismatch("a time with its unit, such as 100ms or 1.5s")
}

func readShare(n *document.Node) (float64, error) {
	if n.IsNumber() {
		return n.Float()
	}
	if s, err := n.Text(); err == nil {
		if number, ok := strings.CutSuffix(strings.TrimSpace(s), "%"); ok {
			if share, err := strconv.ParseFloat(strings.TrimSpace(number)+"e-2", 64); err == nil {
				return share, nil
			}
		}
	}
	return 0, n.Mismatch("a share such as 0.02 or 2%")
}

// blameField moves a validation error to the line of the member that it names.
func blameField(n *document.Node, err error) error {
	if field, ok := errors.AsType[*fieldError](err); ok {
		if m := n.Get(field.key); m != nil {
			return m.Blame(field.err)
		}
	}
	return err
}

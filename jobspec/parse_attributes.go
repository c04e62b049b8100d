package jobspec

import (
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/format/timespan"
	"github.com/slotwise/slotwise/internal/text"
)

var (
	attributeKeys = []string{"system", "user"}
	// The keys of attributes.system that change what a job gets.
	schedulingKeys = []string{"duration", "constraints", "alternatives", "prices", "queue"}
)

func (c *checker) attributes(n *document.Node) error {
	if n.Kind == document.Null {
		return nil
	}
	return n.Members(func(m *document.Node) error {
		switch m.Key {
		case "system":
			if m.Kind == document.Null {
				return nil
			}
			return m.Members(c.systemAttribute)
		case "user":
			return nil
		}
		return unknownKey(m, attributeKeys)
	})
}

func (c *checker) systemAttribute(m *document.Node) (err error) {
	switch m.Key {
	case "duration":
		c.spec.Duration, _, err = readDuration(m)
	case "preemptible-after":
		c.spec.PreemptibleAfter, err = readPreemptibleAfter(m)
	case "queue":
		if m.Kind != document.Null {
			c.spec.Queue, err = name(m)
		}
	case "alternatives":
		c.spec.Alternatives, err = name(m)
	case "prices":
		c.spec.Prices, err = readPrices(m)
	case "constraints":
		var constraint Constraint
		constraint, err = c.constraint(m, 1)
		if constraint.operator != "" {
			c.spec.Constraint = new(constraint)
		}
	case "cwd":
		err = checkScalarOrNull(m)
	case "environment":
		if m.Kind != document.Null {
			err = m.Members(checkScalarOrNull)
		}
	case "shell", "job", "files", "bank", "project": // of RFC 14, and not the scheduler's to read
	default:
		if _, ok := text.Within(1, strings.TrimSpace(m.Key), wishKeys); ok {
			c.noteWish(m)
		}
		err = freeKey(m, schedulingKeys)
	}
	return err
}

// noteWish adds a member's key to the jobspec's wishes, unless it has no value or an empty list.
func (c *checker) noteWish(m *document.Node) {
	isEmpty := m.Kind == document.Null || m.Kind == document.List && m.Len() == 0
	if !isEmpty && !slices.Contains(c.spec.Wishes, m.Key) {
		c.spec.Wishes = append(c.spec.Wishes, strings.Clone(m.Key))
	}
}

// readDuration returns seconds, rounded up, or 0 if the duration is infinite.
func readDuration(n *document.Node) (seconds int64, infinite bool, err error) {
	s, err := n.Text()
	if err == nil {
		seconds, err = timespan.Seconds(s)
	}
	switch {
	case err != nil && strings.HasPrefix(strings.TrimSpace(s), "-"):
		return 0, false, n.Mismatch("a duration that is not negative, or inf for no limit")
	case err != nil:
		return 0, false, n.Mismatch("seconds, or a duration with the units ms, s, m, h or d, such as 90m or 1h30m")
	case seconds == timespan.Forever:
		return 0, true, nil
	}
	return min(seconds, unbounded), false, nil
}

func readPreemptibleAfter(n *document.Node) (*int64, error) {
	if n.Kind == document.Null {
		return nil, nil
	}
	seconds, infinite, err := readDuration(n)
	if infinite || err != nil {
		return nil, err
	}
	return &seconds, nil
}

func readPrices(n *document.Node) (map[string]float64, error) {
	if n.Kind != document.Mapping {
		return nil, n.Mismatch("a mapping of types to prices, such as {gpu: 10}")
	}
	prices := make(map[string]float64, n.Len())
	for i := range n.Len() { // nulls too: they are how JSON writers spell infinity
		m := n.Child(i)
		price, err := m.Float()
		if err != nil || price < 0 {
			return nil, m.Blame(m.Mismatch("a finite price of 0 or more"))
		}
		prices[strings.Clone(m.Key)] = price
	}
	return prices, nil
}

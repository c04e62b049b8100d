package jobspec

import (
	"strings"

	"github.com/slotwise/slotwise/internal/format/document"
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
		c.spec.Duration, err = readDuration(m)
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
		if constraint, err = c.constraint(m, 1); constraint.operator != "" {
			c.spec.Constraint = new(constraint)
		}
	case "cwd":
		err = checkScalarOrNull(m)
	case "environment":
		if m.Kind != document.Null {
			err = m.Members(checkScalarOrNull)
		}
	default:
		err = freeKey(m, schedulingKeys)
	}
	return err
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

package jobspec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/text"
)

var operators = []string{opProperties, opHostlist, opRanks, opAnd, opOr, opNot}

func (c *checker) constraint(n *document.Node, level int) (Constraint, error) {
	var k Constraint
	switch {
	case level > c.limits.Levels:
		return k, document.ErrTooDeep
	case n.Kind != document.Mapping:
		return k, n.Mismatch("a mapping of one operator to a list, such as {properties: [ssd]}")
	case n.Len() == 0:
		return k, nil
	case n.Len() > 1:
		return k, fmt.Errorf(`has %d operators; give one, or list them under "and"`, n.Len())
	}
	m := n.Child(0)
	i := slices.Index(operators, m.Key)
	if i < 0 {
		return k, m.Blame(m.UnknownKey(operators))
	}
	k.operator = operators[i]
	// Every node is tested against every term, so they are limited as requests are.
	if k.operator != opHostlist && k.operator != opRanks {
		c.terms += m.Len()
		if c.terms > c.limits.Requests {
			return k, fmt.Errorf("the constraint has more than the limit of %d terms; list hosts and ranks as ranges", c.limits.Requests)
		}
	}
	var err error
	switch k.operator {
	case opProperties:
		k.values, err = readValues(m, checkProperty)
	case opHostlist:
		err = k.readHosts(m)
	case opRanks:
		err = k.readRanks(m)
	default:
		k.operands = make([]Constraint, m.Len())
		err = m.Items(func(i int, item *document.Node) (err error) {
			k.operands[i], err = c.constraint(item, level+1)
			return err
		})
	}
	if err != nil {
		return Constraint{}, m.Blame(err)
	}
	return k, nil
}

// readValues returns the scalars of a list, each of which must pass check.
func readValues(list *document.Node, check func(string) error) ([]string, error) {
	values := make([]string, list.Len())
	return values, list.Items(func(i int, item *document.Node) (err error) {
		values[i], err = name(item)
		if err != nil {
			return err
		}
		return check(values[i])
	})
}

func checkProperty(property string) error {
	const forbidden = "!&'\"^`|()"
	key := strings.TrimPrefix(property, "^")
	if key == "" {
		return errors.New("the property has no name; give one")
	}
	if i := strings.IndexAny(key, forbidden); i >= 0 {
		return fmt.Errorf(`the property %q may not contain %q; negate with one leading "^", and combine with "and", "or" and "not"`,
			text.Excerpt(property), key[i:i+1])
	}
	return nil
}

func (k *Constraint) readHosts(list *document.Node) (err error) {
	k.values, err = readValues(list, func(s string) error {
		_, err := hostlist.Parse(s)
		return err
	})
	if err != nil {
		return err
	}
	hosts, err := hostlist.Concat(k.values...)
	k.hosts = &hosts
	return err
}

func (k *Constraint) readRanks(list *document.Node) error {
	var ranges []idset.Range
	_, err := readValues(list, func(s string) error {
		set, err := idset.Parse(s)
		ranges = append(ranges, set.Ranges()...)
		return err
	})
	k.ranks = idset.OfRanges(ranges...)
	if len(ranges) > 0 {
		k.values = []string{k.ranks.String()}
	}
	return err
}

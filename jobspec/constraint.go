package jobspec

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/format/idset"
)

// The operators of a constraint.
const (
	opProperties = "properties"
	opHostlist   = "hostlist"
	opRanks      = "ranks"
	opAnd        = "and"
	opOr         = "or"
	opNot        = "not"
)

// Constraint is an RFC 31 test of a node's name, rank and properties.
// A nil or zero Constraint allows every node.
type Constraint struct {
	operator string
	values   []string // of properties and hostlist as written; of ranks, their union
	operands []Constraint
	hosts    *hostlist.List
	ranks    idset.Set
}

// Allows reports whether a node with that name, rank and properties passes.
func (c *Constraint) Allows(name string, rank int64, hasProperty func(key string) bool) bool {
	if c == nil {
		return true
	}
	switch c.operator {
	case opProperties:
		for _, property := range c.values {
			if key, negated := strings.CutPrefix(property, "^"); hasProperty(key) == negated {
				return false
			}
		}
		return true
	case opHostlist:
		return c.hosts.Contains(name)
	case opRanks:
		return c.ranks.Has(rank)
	case opOr:
		for i := range c.operands {
			if c.operands[i].Allows(name, rank, hasProperty) {
				return true
			}
		}
		return len(c.operands) == 0
	}
	for i := range c.operands {
		if !c.operands[i].Allows(name, rank, hasProperty) {
			return c.operator == opNot
		}
	}
	return c.operator != opNot
}

// Properties lists the properties that the constraint tests, as written, each once and in order.
func (c *Constraint) Properties() []string {
	if c == nil {
		return nil
	}
	var all []string
	if c.operator == opProperties {
		all = slices.Clone(c.values)
	}
	for i := range c.operands {
		all = append(all, c.operands[i].Properties()...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Requiring returns a constraint that allows those nodes of c that have the given properties too.
// As in a jobspec, a property that starts with ^ must be absent.
func (c *Constraint) Requiring(properties ...string) *Constraint {
	more := Constraint{operator: opProperties, values: slices.Clone(properties)}
	switch {
	case len(properties) == 0:
		return c
	case c == nil:
		return &more
	}
	return &Constraint{operator: opAnd, operands: []Constraint{*c, more}}
}

// String returns the constraint as compact JSON, the same however its file was laid out.
// Constraints with equal strings allow the same nodes.
func (c *Constraint) String() string { return string(c.appendJSON(nil)) }

func (c *Constraint) appendJSON(dst []byte) []byte {
	if c == nil || c.operator == "" {
		return append(dst, "{}"...)
	}
	dst = append(append(append(dst, `{"`...), c.operator...), `":[`...)
	for i, value := range c.values {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst, _ = jsontext.AppendQuote(dst, value) // it fails only on invalid UTF-8, which Parse refuses
	}
	for i := range c.operands {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = c.operands[i].appendJSON(dst)
	}
	return append(dst, "]}"...)
}

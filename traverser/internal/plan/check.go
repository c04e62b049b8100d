package plan

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/jobspec"
)

// among says which alternatives an entry lies in.
type among struct {
	optional bool // one of several, which may well name a type that only other machines have
	mixed    bool // one of several or_slots, whose exclusive types are not those of the others
	held     bool // it lies in a slot or an exclusive request
}

// checkList returns the first reason why entries mean nothing on this machine. It also notes the
// plan's warnings and whole-subtree types.
func (m *Machine) checkList(p *Plan, entries []*entry, in among) *Note {
	kinds := map[string]int{}
	for _, e := range entries {
		kinds[p.familyOf(e)]++
	}
	for _, e := range entries {
		family := p.familyOf(e)
		switch {
		case e.Count.Min() < 1:
			return &Note{e.at, "the count is 0; use a whole number above 0"}
		case e.isSlot() && len(e.with) == 0:
			return &Note{e.at, "the slot is empty; list what it holds under \"with\""}
		case !e.isSlot():
			if problem := m.checkResource(p, e, in); problem != nil {
				return problem
			}
		case family == jobspec.OrSlot:
			first := entries[slices.IndexFunc(entries, func(e *entry) bool { return p.familyOf(e) == family })]
			if (isRange(e.Count) || isRange(first.Count)) && e.Count.String() != first.Count.String() {
				return &Note{e.at, fmt.Sprintf("the count is %s, but the first alternative's is %s; "+
					"a range must be the same on all alternatives", e.Count, first.Count)}
			}
		}
		several := family != "" && kinds[family] > 1
		inside := among{optional: in.optional || several, mixed: in.mixed || several && family == jobspec.OrSlot,
			held: in.held || e.isSlot() || e.Exclusivity == jobspec.Exclusive || m.NodeExclusive && e.Type == "node"}
		if problem := m.checkList(p, e.with, inside); problem != nil {
			return problem
		}
	}
	return nil
}

func isRange(c jobspec.Count) bool { return c.Min() != c.Max() }

// familyOf returns the kind of alternatives that e belongs to among its siblings, or "".
func (p *Plan) familyOf(e *entry) string {
	switch {
	case e.Type == jobspec.Slot && p.Rules == Flexible:
		return jobspec.OrSlot
	case e.Type == jobspec.OrSlot || e.Type == jobspec.XorSlot:
		return e.Type
	}
	return ""
}

func (m *Machine) checkResource(p *Plan, e *entry, in among) *Note {
	typ, known := m.Layout.Graph.TypeNamed(e.Type)
	if !known {
		if slices.Contains(m.FilterTypes, e.Type) {
			return nil
		}
		problem, misspelt := m.unknownType(e.Type)
		if misspelt || !in.optional {
			return &Note{e.at, problem}
		}
		p.Warnings = append(p.Warnings, Note{e.at, fmt.Sprintf("the machine has no type %q, so this alternative is never used", e.Type)})
		return nil
	}
	if e.Exclusivity == jobspec.Exclusive && !in.mixed {
		p.Whole[typ] = true
	}
	if p.Rules != Full && len(e.with) == 0 && !in.held && e.Exclusivity == jobspec.Inherit && !p.Whole[typ] {
		p.Warnings = append(p.Warnings, Note{e.at, fmt.Sprintf("this request for %q holds nothing, so other jobs can get the same; "+
			"put it under a slot, add \"exclusive: true\", or use -T full", e.Type)})
	}
	units := m.Layout.Types[typ].Units
	if e.Unit == "" || len(units) == 0 || len(units) == 1 && units[0] == e.Unit {
		return nil
	}
	has := fmt.Sprintf("the machine counts %q in %q", e.Type, strings.Join(units, " and "))
	if len(units) == 1 && units[0] == "" {
		has = fmt.Sprintf("the machine gives %q no unit", e.Type)
	}
	if p.Rules != Full {
		p.Warnings = append(p.Warnings, Note{e.at, fmt.Sprintf("unit %q is ignored, and %s; -T full converts units", e.Unit, has)})
	} else if _, ok := convert(1, e.Unit, units[0]); !ok || len(units) > 1 {
		return &Note{e.at, fmt.Sprintf("cannot convert unit %q: %s; use the machine's unit, or leave the unit out", e.Unit, has)}
	}
	return nil
}

// unknownType says what is wrong with a type's name, and whether it looks like a slip.
func (m *Machine) unknownType(name string) (problem string, misspelt bool) {
	var present []string
	for typ, other := range m.Layout.Graph.Types() {
		if m.Layout.Types[typ].Total > 0 {
			present = append(present, other)
		}
	}
	if near, ok := text.Nearest(name, present); ok {
		slip := strings.EqualFold(strings.TrimSuffix(strings.ToLower(name), "s"), near)
		return fmt.Sprintf("the machine has no type %q; did you mean %q?", name, near), slip
	}
	const shown = 20
	return fmt.Sprintf("the machine has no type %q; it has %q", name, present[:min(len(present), shown)]), false
}

func (m *Machine) checkPrices(prices map[string]float64) string {
	for _, name := range slices.Sorted(maps.Keys(prices)) {
		if price := prices[name]; price < 0 || math.IsNaN(price) || price > 1e100 {
			return fmt.Sprintf("the price of %q is %v; use a number from 0 to 1e100", name, price)
		}
		if _, known := m.Layout.Graph.TypeNamed(name); !known {
			if problem, misspelt := m.unknownType(name); misspelt {
				return problem
			}
		}
	}
	return ""
}

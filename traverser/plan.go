package traverser

import (
	"fmt"
	"maps"
	"strconv"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// plan is a jobspec checked against one machine. Jobspecs that ask for the same thing can share one,
// whatever their files and durations.
type plan struct {
	machine  *machine
	rules    ruleSet
	selector policy.Selector
	prices   map[string]float64
	fields   []string   // by entry: where it is in the jobspec, as "resources[0].with[1]"
	forms    [][]*entry // one for each way to choose among the xor_slots
	whole    []bool     // by graph.Type: a job that uses such a vertex takes all that is below it
	warnings []note
}

// ruleSet has the values of the traverser's Rules.
type ruleSet int

// The sets of rules.
const (
	simpleRules ruleSet = iota
	flexibleRules
	fullRules
)

// full reports whether the whole language is honoured.
func (p *plan) full() bool { return p.rules == fullRules }

// machine is what a plan needs to know of a traverser.
type machine struct {
	layout        *layout.Layout
	selector      string   // for jobs that name none
	nodeExclusive bool     // the match policy gives whole nodes
	maxVariants   int      // of one job
	filterTypes   []string // types that only the prune filters know
	nodeHeight    int      // of the tallest node
}

// noVertices describes a type that the machine lacks.
var noVertices = layout.TypeInfo{Column: -1}

// typeInfo also takes noType.
func (m *machine) typeInfo(typ graph.Type) *layout.TypeInfo {
	if typ == noType {
		return &noVertices
	}
	return &m.layout.Types[typ]
}

// note is a remark on one entry of a jobspec.
type note struct {
	at   int
	text string
}

// entry is a request as written. Entries are numbered depth first.
type entry struct {
	*jobspec.Resource
	at   int
	with []*entry
	// pin, if not 0, replaces the count of an entry that stands for part of a mix. It is then
	// required like any other, and alternative is its place among those that it was chosen from.
	pin         int64
	alternative int
}

// least returns the least count of e.
func (e *entry) least() int64 {
	if e.pin > 0 {
		return e.pin
	}
	return min(e.Count.Min(), unlimited)
}

func (e *entry) isSlot() bool {
	return e.Type == jobspec.Slot || e.Type == jobspec.OrSlot || e.Type == jobspec.XorSlot
}

// newPlan checks a jobspec against a machine. An error is a [*jobspec.Error].
func newPlan(spec *jobspec.Jobspec, rules ruleSet, m *machine) (*plan, error) {
	p := &plan{machine: m, rules: rules, prices: maps.Clone(spec.Prices), whole: make([]bool, len(m.layout.Types))}
	name := spec.Alternatives
	if name == "" {
		name = m.selector
	}
	var err error
	if p.selector, err = policy.SelectorNamed(name); err != nil {
		return nil, &jobspec.Error{File: spec.File, Field: "attributes.system.alternatives", Message: err.Error()}
	}
	if node, _ := m.layout.Graph.TypeNamed("node"); m.nodeExclusive {
		p.whole[node] = true
	}
	entries := p.number(spec.Resources, "resources")
	if problem := m.checkList(p, entries, among{}); problem != nil {
		return nil, p.errorAt(spec, *problem)
	}
	if problem := m.checkPrices(spec.Prices); problem != "" {
		return nil, &jobspec.Error{File: spec.File, Field: "attributes.system.prices", Message: problem}
	}
	p.forms = [][]*entry{entries}
	if rules != simpleRules {
		if countForms(entries) > int64(m.maxVariants) {
			return nil, &jobspec.Error{File: spec.File, Field: "resources", Message: fmt.Sprintf(
				"the xor_slots give more forms than the limit of %d variants; use fewer of them", m.maxVariants)}
		}
		if count := countForms(entries); count > 1 && times(count, longestForm(entries)) > maxSpelt {
			return nil, &jobspec.Error{File: spec.File, Field: "resources", Message: fmt.Sprintf(
				"the %d forms that the xor_slots give are over the limit of %d requests in all; use fewer of either", count, maxSpelt)}
		}
		p.forms = expandXor(entries)
	}
	return p, nil
}

// number turns a list of requests into entries. They are copies, as the plan outlives the jobspec.
func (p *plan) number(list []jobspec.Resource, field string) []*entry {
	entries := make([]*entry, len(list))
	for i, r := range list {
		own := field + "[" + strconv.Itoa(i) + "]"
		e := &entry{Resource: &r, at: len(p.fields)}
		p.fields = append(p.fields, own)
		e.with = p.number(r.With, own+".with")
		entries[i] = e
	}
	return entries
}

// errorAt places a note in the jobspec at hand, whose lines may differ from those of the plan's first.
func (p *plan) errorAt(spec *jobspec.Jobspec, n note) *jobspec.Error {
	return &jobspec.Error{File: spec.File, Line: resourceAt(spec, n.at).Line, Field: p.fields[n.at], Message: n.text}
}

// resourceAt returns the request that has the given number.
func resourceAt(spec *jobspec.Jobspec, at int) *jobspec.Resource {
	var find func(list []jobspec.Resource) *jobspec.Resource
	find = func(list []jobspec.Resource) *jobspec.Resource {
		for i := range list {
			if at--; at < 0 {
				return &list[i]
			}
			if r := find(list[i].With); r != nil {
				return r
			}
		}
		return nil
	}
	return find(spec.Resources)
}

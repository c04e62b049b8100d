package plan

import (
	"fmt"
	"maps"
	"strconv"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// Plan is a jobspec checked against one machine. Jobspecs that ask for the same thing can share one,
// whatever their files and durations.
type Plan struct {
	machine  *Machine
	Rules    Rules
	selector policy.Selector
	prices   map[string]float64
	Fields   []string   // by entry: where it is in the jobspec, as "resources[0].with[1]"
	Forms    [][]*entry // one for each way to choose among the xor_slots
	Whole    []bool     // by graph.Type: a job that uses such a vertex takes all that is below it
	Warnings []Note
	HasRange bool // some count is a range
}

// Rules has the values of the traverser's Rules.
type Rules int

// The sets of rules.
const (
	Simple Rules = iota
	Flexible
	Full
)

// Full reports whether the whole language is honoured.
func (p *Plan) Full() bool { return p.Rules == Full }

// Machine is what a plan needs to know of a traverser.
type Machine struct {
	Layout        *layout.Layout
	Selector      string   // for jobs that name none
	NodeExclusive bool     // the match policy gives whole nodes
	MaxVariants   int      // of one job
	FilterTypes   []string // types that only the prune filters know
	NodeHeight    int      // of the tallest node
}

// noVertices describes a type that the machine lacks.
var noVertices = layout.TypeInfo{Column: -1}

// typeInfo also takes noType.
func (m *Machine) typeInfo(typ graph.Type) *layout.TypeInfo {
	if typ == NoType {
		return &noVertices
	}
	return &m.Layout.Types[typ]
}

// Note is a remark on one entry of a jobspec.
type Note struct {
	At   int
	Text string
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
	return min(e.Count.Min(), sat.Unlimited)
}

func (e *entry) isSlot() bool {
	return e.Type == jobspec.Slot || e.Type == jobspec.OrSlot || e.Type == jobspec.XorSlot
}

// New checks a jobspec against a machine. An error is a [*jobspec.Error].
func New(spec *jobspec.Jobspec, rules Rules, m *Machine) (*Plan, error) {
	p := &Plan{machine: m, Rules: rules, prices: maps.Clone(spec.Prices), Whole: make([]bool, len(m.Layout.Types))}
	name := spec.Alternatives
	if name == "" {
		name = m.Selector
	}
	var err error
	p.selector, err = policy.SelectorNamed(name)
	if err != nil {
		return nil, &jobspec.Error{File: spec.File, Field: "attributes.system.alternatives", Message: err.Error()}
	}
	if node, _ := m.Layout.Graph.TypeNamed("node"); m.NodeExclusive {
		p.Whole[node] = true
	}
	entries := p.number(spec.Resources, "resources")
	if problem := m.checkList(p, entries, among{}); problem != nil {
		return nil, p.ErrorAt(spec, *problem)
	}
	if problem := m.checkPrices(spec.Prices); problem != "" {
		return nil, &jobspec.Error{File: spec.File, Field: "attributes.system.prices", Message: problem}
	}
	p.Forms = [][]*entry{entries}
	if rules != Simple {
		if countForms(entries) > int64(m.MaxVariants) {
			return nil, &jobspec.Error{File: spec.File, Field: "resources", Message: fmt.Sprintf(
				"the xor_slots give more forms than the limit of %d variants; use fewer of them", m.MaxVariants)}
		}
		if count := countForms(entries); count > 1 && sat.Mul(count, longestForm(entries)) > maxWants {
			return nil, &jobspec.Error{File: spec.File, Field: "resources", Message: fmt.Sprintf(
				"the %d forms that the xor_slots give are over the limit of %d requests in all; use fewer of either", count, maxWants)}
		}
		p.Forms = expandXor(entries)
	}
	return p, nil
}

// number turns a list of requests into entries. They are copies, as the plan outlives the jobspec.
func (p *Plan) number(list []jobspec.Resource, field string) []*entry {
	entries := make([]*entry, len(list))
	for i, r := range list {
		own := field + "[" + strconv.Itoa(i) + "]"
		e := &entry{Resource: &r, at: len(p.Fields)}
		p.Fields = append(p.Fields, own)
		p.HasRange = p.HasRange || isRange(r.Count)
		e.with = p.number(r.With, own+".with")
		entries[i] = e
	}
	return entries
}

// ErrorAt places a note in the jobspec at hand, whose lines may differ from those of the plan's first.
func (p *Plan) ErrorAt(spec *jobspec.Jobspec, n Note) *jobspec.Error {
	return &jobspec.Error{File: spec.File, Line: ResourceAt(spec, n.At).Line, Field: p.Fields[n.At], Message: n.Text}
}

// ResourceAt returns the request that has the given number.
func ResourceAt(spec *jobspec.Jobspec, at int) *jobspec.Resource {
	var find func(list []jobspec.Resource) *jobspec.Resource
	find = func(list []jobspec.Resource) *jobspec.Resource {
		for i := range list {
			at--
			if at < 0 {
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

package traverser

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// plan is a jobspec compiled for one layout. Jobspecs that ask for the same thing share one,
// whatever their files and durations, and with it all that earlier searches have learnt.
type plan struct {
	rules    Rules
	selector policy.Selector
	prices   map[string]float64
	fields   []string // by entry: where it is in the jobspec, as "resources[0].with[1]"
	variants []*variant
	whole    []bool   // by graph.Type: a job that uses such a vertex takes all that is below it
	excluded []uint64 // a bit for each cell that is a node outside the constraint; nil if none is given
	warnings []note

	judged  bool
	verdict Verdict // on the idle machine, once judged: Busy if it fits there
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

// cache holds what can be worked out again. It is emptied when it grows too large.
type cache struct {
	revision uint64 // of the graph's properties
	bytes    int
	plans    map[string]*plan
	excluded map[string][]uint64
	rankings map[graph.Type]*ranking
	peaks    map[peak]*pages
	key      []byte
}

const maxCacheBytes = 48 << 20

// planFor returns the plan of spec under the given rules.
func (t *Traverser) planFor(spec *jobspec.Jobspec, rules Rules) (*plan, error) {
	if spec == nil || len(spec.Resources) == 0 {
		return nil, errors.New("the jobspec asks for no resources")
	}
	c := &t.cache
	if revision := t.Graph().Revision(); c.plans == nil || c.revision != revision || c.bytes > maxCacheBytes {
		*c = cache{revision: revision, plans: map[string]*plan{}, excluded: map[string][]uint64{},
			rankings: map[graph.Type]*ranking{}, peaks: map[peak]*pages{}}
	}
	var constraint string
	if spec.Constraint != nil {
		constraint = spec.Constraint.String()
	}
	c.key = appendText(appendText(append(c.key[:0], byte(rules)), constraint), spec.Alternatives)
	c.key = appendResources(c.key, spec.Resources)
	if spec.Prices != nil {
		c.key = append(c.key, 0)
		for _, name := range slices.Sorted(maps.Keys(spec.Prices)) {
			c.key = binary.AppendUvarint(appendText(c.key, name), math.Float64bits(spec.Prices[name]))
		}
	}
	if p, ok := c.plans[string(c.key)]; ok {
		return p, nil
	}
	p, err := t.newPlan(spec, rules)
	if err != nil {
		return nil, err
	}
	if constraint != "" {
		p.excluded = t.excludedBy(spec.Constraint, constraint)
	}
	c.plans[string(c.key)] = p
	c.bytes += len(c.key) + 256*len(p.fields)
	return p, nil
}

func appendText(key []byte, s string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(s))), s...)
}

func appendResources(key []byte, list []jobspec.Resource) []byte {
	key = binary.AppendUvarint(key, uint64(len(list)))
	for i := range list {
		r := &list[i]
		key = appendText(appendText(appendText(append(key, byte(r.Exclusivity)), r.Type), r.Unit), r.Label)
		if r.Count.Min() == r.Count.Max() {
			key = binary.AppendVarint(append(key, 0), r.Count.Min())
		} else {
			key = appendText(key, r.Count.String())
		}
		key = appendResources(key, r.With)
	}
	return key
}

// excludedBy marks the nodes that a constraint rules out.
func (t *Traverser) excludedBy(constraint *jobspec.Constraint, key string) []uint64 {
	if set, ok := t.cache.excluded[key]; ok {
		return set
	}
	g, set := t.Graph(), make([]uint64, len(t.layout.Cells)/64+1)
	var v graph.Vertex
	has := func(key string) bool {
		_, ok := g.Property(v, key)
		return ok
	}
	for c := range t.layout.Upper {
		if cell := &t.layout.Cells[c]; cell.Flags&layout.Node != 0 {
			if v = cell.First; !constraint.Allows(g.Name(v), g.Rank(v), has) {
				set[c/64] |= 1 << (c % 64)
			}
		}
	}
	t.cache.excluded[key] = set
	t.cache.bytes += len(key) + 8*len(set)
	return set
}

func (t *Traverser) newPlan(spec *jobspec.Jobspec, rules Rules) (*plan, error) {
	p := &plan{rules: rules, prices: maps.Clone(spec.Prices), whole: make([]bool, len(t.layout.Types))}
	name := spec.Alternatives
	if name == "" {
		name = t.options.Alternatives
	}
	var err error
	if p.selector, err = policy.SelectorNamed(name); err != nil {
		return nil, &jobspec.Error{File: spec.File, Field: "attributes.system.alternatives", Message: err.Error()}
	}
	if node, _ := t.Graph().TypeNamed("node"); t.traits.NodeExclusive {
		p.whole[node] = true
	}
	entries := p.number(spec.Resources, "resources")
	if problem := t.checkList(p, entries, among{}); problem != nil {
		return nil, p.errorAt(spec, *problem)
	}
	if problem := t.checkPrices(spec.Prices); problem != "" {
		return nil, &jobspec.Error{File: spec.File, Field: "attributes.system.prices", Message: problem}
	}
	forms := [][]*entry{entries}
	if rules != Simple {
		if countForms(entries) > int64(t.options.Variants) {
			return nil, &jobspec.Error{File: spec.File, Field: "resources", Message: fmt.Sprintf(
				"the xor_slots give more forms than the limit of %d variants; use fewer of them", t.options.Variants)}
		}
		if count := countForms(entries); count > 1 && times(count, longestForm(entries)) > maxSpelt {
			return nil, &jobspec.Error{File: spec.File, Field: "resources", Message: fmt.Sprintf(
				"the %d forms that the xor_slots give are over the limit of %d requests in all; use fewer of either", count, maxSpelt)}
		}
		forms = expandXor(entries)
	}
	for _, form := range forms {
		p.variants = append(p.variants, &variant{plan: p, entries: form})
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

// Warnings lists what in spec is accepted but may not do what its author meant.
func (t *Traverser) Warnings(spec *jobspec.Jobspec) []string {
	p, err := t.planFor(spec, t.options.Rules)
	if err != nil {
		return nil
	}
	var warnings []string
	for _, n := range p.warnings {
		warnings = append(warnings, p.errorAt(spec, n).Error())
	}
	return warnings
}

package traverser

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/exact"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// cache holds what can be worked out again. It is emptied when it grows too large.
type cache struct {
	revision uint64 // of the graph's properties
	bytes    int
	plans    map[string]*prepared
	excluded map[string][]uint64
	rankings map[graph.Type]*ranking
	peaks    map[peak]*pages
	exact    *exact.Search
	key      []byte
}

const maxCacheBytes = 48 << 20

// prepared is a plan, with what this traverser's searches have learnt about it.
type prepared struct {
	*plan.Plan
	owner    *exact.Search // that of the cache which it is in
	variants []*variant
	excluded []uint64 // a bit for each cell that is a node outside the constraint; nil if none is given

	judged  bool
	verdict Verdict // on the idle machine, once judged: Busy if it fits there
}

// variant is one of a plan's, which is compiled when it is first tried.
type variant struct {
	plan.Variant
	plan     *prepared
	choice   plan.Choice
	learnt   []learnt // by want
	narrower map[[2]int64]*variant
	mixed    map[string]*variant
}

// learnt is what searches have found out about one want.
type learnt struct {
	memos    []*memory            // by tier
	peaks    []peakNeed           // nil until first used
	idle     []int8               // by layout shape: 1 if an idle vertex fits, -1 if not
	idleCost map[int32]solve.Cost // by layout shape: the excess cost within an idle vertex
	ideals   map[int64]ideal      // by weight needed
}

// ideal is the best mix of a want's patterns on an unlimited machine.
type ideal struct {
	mix    []int64
	proved bool
}

func (s *search) learntOf(w *plan.Want) *learnt { return &s.variant.learnt[w.ID] }

func (t *Traverser) cacheIsValid() bool {
	c := &t.cache
	return c.plans != nil && c.revision == t.Graph().Revision() && c.bytes+c.exact.Bytes <= maxCacheBytes
}

// isCurrent reports whether planFor would return p again.
func (t *Traverser) isCurrent(p *prepared) bool { return t.cacheIsValid() && p.owner == t.cache.exact }

// adaptive is a policy whose traits and scores depend on the whole machine.
type adaptive interface {
	For(*graph.Graph, *graph.Subsystem) policy.Policy
}

func (t *Traverser) emptyCache() {
	if p, ok := t.options.Policy.(adaptive); ok {
		t.options.Policy = p.For(t.Graph(), t.layout.Subsystem)
		t.traits = t.options.Policy.Traits()
		t.chooser, _ = t.options.Policy.(policy.Chooser)
	}
	t.cache = cache{revision: t.Graph().Revision(), plans: map[string]*prepared{}, excluded: map[string][]uint64{},
		rankings: map[graph.Type]*ranking{}, peaks: map[peak]*pages{}, exact: exact.New(t.layout, surveyor{&t.search}, t.traits.EarlyStop)}
}

// inheritPlans starts a fork's cache with the plans of another. They never change, so both can search with them.
func (t *Traverser) inheritPlans(from *cache) {
	t.emptyCache()
	t.cache.revision = from.revision
	for key, theirs := range from.plans {
		p := &prepared{Plan: theirs.Plan, owner: t.cache.exact, excluded: theirs.excluded, judged: theirs.judged, verdict: theirs.verdict}
		for _, v := range theirs.variants {
			p.variants = append(p.variants, &variant{Variant: v.Variant, plan: p, choice: v.choice, learnt: make([]learnt, v.Wants)})
		}
		t.cache.plans[key] = p
	}
}

// planFor returns the plan of spec under the given rules.
func (t *Traverser) planFor(spec *jobspec.Jobspec, rules Rules) (*prepared, error) {
	if spec == nil || len(spec.Resources) == 0 {
		return nil, errors.New("the jobspec asks for no resources")
	}
	c := &t.cache
	if !t.cacheIsValid() {
		t.emptyCache()
	}
	c.key = planning.AppendKey(append(c.key[:0], byte(rules)), spec)
	if p, ok := c.plans[string(c.key)]; ok {
		return p, nil
	}
	checked, err := plan.New(spec, plan.Rules(rules), t.machine)
	if err != nil {
		return nil, err
	}
	p := &prepared{Plan: checked, owner: c.exact, variants: make([]*variant, len(checked.Forms))}
	for i := range p.variants {
		p.variants[i] = &variant{plan: p, choice: plan.Choice{Form: i}}
	}
	if spec.Constraint != nil {
		p.excluded = t.excludedBy(spec.Constraint, spec.Constraint.String())
	}
	c.plans[string(c.key)] = p
	c.bytes += len(c.key) + 256*len(p.Fields)
	return p, nil
}

// excludedBy marks the nodes that a constraint rules out.
func (t *Traverser) excludedBy(constraint *jobspec.Constraint, key string) []uint64 {
	if set, ok := t.cache.excluded[key]; ok {
		return set
	}
	g, set := t.Graph(), make([]uint64, len(t.layout.Cells)/64+1)
	var v graph.Vertex
	has := func(property string) bool { return hasProperty(g, v, property) }
	for c := range t.layout.Upper {
		if cell := &t.layout.Cells[c]; cell.Flags&layout.Node != 0 {
			v = cell.First
			if !constraint.Allows(g.Name(v), g.Rank(v), has) {
				set[c/64] |= 1 << (c % 64)
			}
		}
	}
	t.cache.excluded[key] = set
	t.cache.bytes += len(key) + 8*len(set)
	return set
}

func (t *Traverser) compile(v *variant) {
	if v.Top != nil || v.Refusal != nil {
		return
	}
	v.Variant = v.plan.Compile(v.choice)
	v.learnt = make([]learnt, v.Wants)
	t.cache.bytes += 768 * v.Wants
}

// narrowed returns v with one more range fixed.
func (v *variant) narrowed(at int, value int64) *variant {
	key := [2]int64{int64(at), value}
	if v.narrower[key] == nil {
		narrower := v.choice
		narrower.Fixed = map[int]int64{}
		maps.Copy(narrower.Fixed, v.choice.Fixed)
		narrower.Fixed[at] = value
		if v.narrower == nil {
			v.narrower = map[[2]int64]*variant{}
		}
		v.narrower[key] = &variant{plan: v.plan, choice: narrower}
	}
	return v.narrower[key]
}

// withMixes returns v with the given numbers of slots fixed, for each set of alternatives that
// had the same mix wherever it was placed.
func (v *variant) withMixes(chosen []chosenMix) *variant {
	byGroup, varies := map[int][]plan.ChosenCount{}, map[int]bool{}
	for _, mix := range chosen {
		earlier, seen := byGroup[mix.group]
		byGroup[mix.group], varies[mix.group] = mix.slots, varies[mix.group] || seen && !slices.Equal(earlier, mix.slots)
	}
	mixes := map[int]int64{}
	maps.Copy(mixes, v.choice.Mixes)
	for group, slots := range byGroup {
		for _, n := range slots {
			if !varies[group] {
				mixes[n.At] = n.Value
			}
		}
	}
	key := fmt.Sprint(mixes) // in key order
	if v.mixed[key] == nil {
		if v.mixed == nil {
			v.mixed = map[string]*variant{}
		}
		v.mixed[key] = &variant{plan: v.plan, choice: plan.Choice{Form: v.choice.Form, Fixed: v.choice.Fixed, Mixes: mixes}}
	}
	return v.mixed[key]
}

// hasProperty reports whether v has a property with that name, or one that is printed so, as model=b.
func hasProperty(g *graph.Graph, v graph.Vertex, property string) bool {
	return slices.ContainsFunc(g.Properties(v), func(p graph.Property) bool {
		rest, ok := strings.CutPrefix(property, p.Key)
		return ok && (rest == "" || p.Value != "" && rest[0] == '=' && rest[1:] == p.Value)
	})
}

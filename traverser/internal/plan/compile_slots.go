package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// flatSlot is the contents of one slot, with the slots directly inside it replaced by theirs.
type flatSlot struct {
	parts  []flatPart
	nested []ChosenCount
	cost   solve.Cost // of the choices among nested alternatives
}

type flatPart struct {
	entry  *entry
	repeat int64
}

// maxWeight keeps the weights of alternatives exact in floating point.
const maxWeight = 1 << 40

// slots compiles a slot, or a set of alternatives.
func (c *compiler) slots(group []*entry, in setting) (*Want, *Note) {
	w := c.newWant(Want{At: group[0].at, Count: c.count(group[0], false, in), Deep: in.top || c.full, Method: c.plan.selector.Method()}, true)
	w.Min, w.Max = min(w.Count.Min(), sat.Unlimited), min(w.Count.Max(), sat.Unlimited)
	weights, enough, refusal := c.weigh(group, w.Min)
	if refusal != nil {
		return nil, refusal
	}
	if slices.Min(weights) != slices.Max(weights) {
		w.Enough, w.Count, w.Min, w.Max = enough, jobspec.Exactly(1), 1, 1
	}
	for i, e := range group {
		w.Entries = append(w.Entries, e.at)
		inner := setting{exclusive: true, inNode: in.inNode, inAlternative: in.inAlternative || len(group) > 1 || e.pin > 0}
		patterns, problem := c.patternsOf(group, i, inner)
		if problem != nil && c.v.Limit {
			return nil, problem
		}
		// An alternative that the rules refuse is one that does not fit.
		if refusal == nil {
			refusal = problem
		}
		for _, pattern := range patterns {
			pattern.At, pattern.Group, pattern.Alternative, pattern.Label, pattern.Weight = e.at, w.At, i+e.alternative, e.Label, weights[i]
		}
		w.Patterns = append(w.Patterns, patterns...)
	}
	if len(w.Patterns) == 0 {
		return nil, refusal
	}
	c.finish(w)
	return w, nil
}

// weigh gives each alternative the share of the job that one of its slots does, out of enough.
// The first one's count is given, as it may have been fixed.
func (c *compiler) weigh(group []*entry, first int64) (weights []int64, enough int64, refusal *Note) {
	weights, enough = slices.Repeat([]int64{1}, len(group)), first
	if !slices.ContainsFunc(group, func(e *entry) bool { return e.Count.Min() != group[0].Count.Min() }) {
		return weights, enough, nil
	}
	for _, e := range group {
		enough = sat.Mul(enough/solve.GCD(enough, e.Count.Min()), e.Count.Min())
		if enough > maxWeight {
			return nil, 0, c.overLimit(e, "the least common multiple of the alternatives' counts is over the limit of 2^40; use rounder counts")
		}
	}
	for i, e := range group {
		weights[i] = enough / e.Count.Min()
	}
	return weights, enough, nil
}

func (c *compiler) overLimit(e *entry, text string) *Note {
	c.v.Limit = true
	return &Note{e.at, text}
}

func (c *compiler) tooManyForms(e *entry) *Note {
	return c.overLimit(e, fmt.Sprintf("the slots directly inside this one give more forms than the limit of %d variants "+
		"and %d requests; use smaller counts inside it", c.MaxVariants, maxWants))
}

// patternsOf returns the forms that one slot of an alternative can take.
func (c *compiler) patternsOf(group []*entry, index int, in setting) ([]*Pattern, *Note) {
	e := group[index]
	flatSlots, refusal := c.flatten(e, in)
	if refusal != nil {
		return nil, refusal
	}
	if len(group) > 1 || e.pin > 0 || slices.ContainsFunc(e.with, (*entry).isSlot) {
		in.slot = e
	}
	in.inAlternative = in.inAlternative || len(flatSlots) > 1
	var patterns []*Pattern
	for _, s := range flatSlots {
		parts, refusal := c.parts(e, s, in)
		if refusal != nil {
			return nil, refusal
		}
		cost := append(c.costOf(group, index, s), s.cost...)
		for _, pattern := range c.placings(parts, in) {
			pattern.Cost, pattern.Nested = cost, s.nested
			patterns = append(patterns, pattern)
		}
		if len(patterns) > c.MaxVariants {
			return nil, c.tooManyForms(e)
		}
	}
	return patterns, nil
}

// flatten returns each way to fill one slot.
func (c *compiler) flatten(slot *entry, in setting) ([]flatSlot, *Note) {
	groups, refusal := c.group(slot.with)
	if refusal != nil {
		return nil, refusal
	}
	all := []flatSlot{{}}
	for _, group := range groups {
		ways := []flatSlot{{parts: []flatPart{{group[0], 1}}}}
		if group[0].isSlot() {
			if !c.full && len(group) == 1 && group[0].Type == jobspec.Slot && slot.Type == jobspec.Slot {
				return nil, &Note{group[0].at, "a slot directly inside a slot needs -T full"}
			}
			ways, refusal = c.flattenNested(group, in)
			if refusal != nil {
				return nil, refusal
			}
		} else if in.inAlternative && c.plan.selector.Method() == policy.Optimal && len(all) <= maxSettled {
			if forms := c.settle(group); forms != nil {
				ways = make([]flatSlot, len(forms))
				for i, form := range forms {
					ways[i].cost = form.cost
					for _, e := range form.entries {
						ways[i].parts = append(ways[i].parts, flatPart{e, 1})
					}
				}
			}
		}
		if len(all)*len(ways) > c.MaxVariants {
			return nil, c.tooManyForms(slot)
		}
		var longer []flatSlot
		for _, s := range all {
			for _, way := range ways {
				longer = append(longer, s.with(way, 1))
			}
		}
		all = longer
	}
	return all, nil
}

func (s flatSlot) with(more flatSlot, repeat int64) flatSlot {
	s = flatSlot{slices.Clone(s.parts), slices.Clone(s.nested), s.cost.Plus(more.cost, float64(repeat))}
	for _, p := range more.parts {
		s.parts = append(s.parts, flatPart{p.entry, sat.Mul(p.repeat, repeat)})
	}
	for _, n := range more.nested {
		s.nested = append(s.nested, ChosenCount{n.At, sat.Mul(n.Value, repeat)})
	}
	return s
}

// flattenNested returns each way to make up a slot, or set of alternatives, inside another slot.
func (c *compiler) flattenNested(group []*entry, in setting) ([]flatSlot, *Note) {
	weights, enough, refusal := c.weigh(group, c.count(group[0], true, in).Min())
	if refusal != nil {
		return nil, refusal
	}
	in.inAlternative = in.inAlternative || len(group) > 1
	var forms []flatSlot
	var formWeights []int64
	for i, e := range group {
		flatSlots, problem := c.flatten(e, in)
		refusal = problem
		if c.v.Limit {
			return nil, refusal
		}
		for _, s := range flatSlots {
			s.nested = append(s.nested, ChosenCount{e.at, 1})
			if len(group) > 1 {
				s.cost = append(c.costOf(group, i, s), s.cost...)
			}
			forms, formWeights = append(forms, s), append(formWeights, weights[i])
		}
	}
	if forms == nil {
		return nil, refusal
	}
	mixes, all := LeanMixes(formWeights, enough, c.MaxVariants)
	if !all {
		return nil, c.tooManyForms(group[0])
	}
	ways := make([]flatSlot, len(mixes))
	for m, mix := range mixes {
		for i, count := range mix {
			if count > 0 {
				ways[m] = ways[m].with(forms[i], count)
			}
		}
	}
	return ways, nil
}

// LeanMixes lists the mixes of the weights that reach enough and of which nothing can be dropped,
// with the most of the earlier weights first. It reports whether it listed all before the limit.
func LeanMixes(weights []int64, enough int64, limit int) (mixes [][]int64, all bool) {
	mix := make([]int64, len(weights))
	tries := 100 * limit
	var fill func(i int, left int64) bool
	fill = func(i int, left int64) bool {
		tries--
		if left <= 0 {
			if IsLean(mix, weights, enough) {
				mixes = append(mixes, slices.Clone(mix))
			}
			return len(mixes) <= limit && tries > 0
		}
		for mix[i] = sat.DivUp(left, weights[i]); fill(i+1, left-mix[i]*weights[i]); mix[i]-- {
			if mix[i] == 0 || i == len(weights)-1 {
				mix[i] = 0
				return true
			}
		}
		return false
	}
	all = fill(0, enough)
	return mixes, all
}

// IsLean reports whether dropping any one slot of the mix would leave less than enough.
func IsLean(mix, weights []int64, enough int64) bool {
	var total int64
	lightest := int64(sat.Unlimited)
	for i, count := range mix {
		total += count * weights[i]
		if count > 0 {
			lightest = min(lightest, weights[i])
		}
	}
	return total-lightest < enough
}

func (c *compiler) parts(slot *entry, s flatSlot, in setting) ([]*Want, *Note) {
	var parts []*Want
	for _, p := range s.parts {
		copies := int64(1)
		// Where a pool is taken whole, each nested slot needs pools of its own.
		if typ, ok := c.Layout.Graph.TypeNamed(p.entry.Type); ok && !c.full && c.Layout.Types[typ].Largest() > 1 {
			copies, p.repeat = p.repeat, 1
		}
		for range copies {
			if c.left <= 0 {
				return nil, c.tooManyForms(slot)
			}
			part, refusal := c.resource(p.entry, p.repeat, in)
			if refusal != nil {
				return nil, refusal
			}
			parts = append(parts, part)
		}
	}
	return parts, nil
}

// placings returns the patterns that keep what a slot takes from inside nodes within one node.
// There are several only if a type is found both inside nodes and outside them.
func (c *compiler) placings(parts []*Want, in setting) []*Pattern {
	inNodes := func(w *Want) bool { return w.Info.InNodes }
	if !c.full || in.inNode || !slices.ContainsFunc(parts, inNodes) {
		return []*Pattern{c.patternOf(parts, false)}
	}
	forms := [][]*Want{nil}
	for _, part := range parts {
		choices := []*Want{part}
		if info := part.Info; info.InNodes && info.OutNodes && len(forms) <= c.MaxVariants {
			outside := c.newWant(*part, false)
			outside.Outside = true
			choices = append(choices, outside)
		}
		forms = extended(forms, choices)
	}
	patterns := make([]*Pattern, len(forms))
	for i, form := range forms {
		var inside, outside []*Want
		for _, part := range form {
			if inNodes(part) && !part.Outside {
				inside = append(inside, part)
			} else {
				outside = append(outside, part)
			}
		}
		if len(inside) > 0 {
			patterns[i] = c.patternOf(inside, true)
		}
		if len(inside) > 0 && len(outside) > 0 {
			patterns[i].Bundle, patterns[i].Weight = true, 1
			bundle := c.oneSlot(inside[0].At, patterns[i], true)
			c.finish(bundle)
			outside = append(outside, bundle)
		}
		if len(outside) > 0 {
			patterns[i] = c.patternOf(outside, false)
		}
	}
	return patterns
}

func (c *compiler) patternOf(parts []*Want, inNode bool) *Pattern {
	l := c.Layout
	pattern := &Pattern{Parts: c.listOf(parts, c.full), InNode: inNode, Lowest: math.MaxInt, Highest: l.Shape(layout.Root).Height}
	for _, part := range pattern.Parts.Resources {
		info := part.Info
		// Slots cut from whole pools of several sizes depend on the order in which those come.
		if !part.Split && (info.Uneven || c.full && len(info.Sizes) > 1) {
			c.v.OrderMatters = true
		}
		c.v.NonMonotone = c.v.NonMonotone || part.Min != part.Max
		if part.Type == l.Cells[layout.Root].Type {
			pattern.Highest = l.Shape(layout.Top).Height
		}
	}
	if !c.full {
		pattern.Lowest, pattern.Highest = 0, 0
		return pattern
	}
	if inNode {
		pattern.Highest = c.NodeHeight
	}
	for i := range l.Shapes {
		if s := &l.Shapes[i]; s.Height > 0 && s.Height < pattern.Lowest && Covers(s.Below, nil, pattern.Parts.Needs) {
			pattern.Lowest = s.Height
		}
	}
	if !inNode {
		c.confine(pattern)
	}
	return pattern
}

func (c *compiler) oneSlot(at int, pattern *Pattern, deep bool) *Want {
	return c.newWant(Want{At: at, Count: jobspec.Exactly(1), Min: 1, Max: 1, Deep: deep, Patterns: []*Pattern{pattern}}, true)
}

// finish works out what follows from a want's patterns.
func (c *compiler) finish(w *Want) {
	types := map[graph.Type]bool{}
	w.Packable, w.Costed = len(w.Patterns) > 1, len(w.Patterns) > 1 && w.Method == policy.Optimal
	for _, pattern := range w.Patterns {
		pattern.Alone = w
		if len(w.Patterns) > 1 || w.Enough > 0 {
			pattern.Alone = c.oneSlot(w.At, pattern, w.Deep)
		}
		w.Packable = w.Packable && len(pattern.Parts.Slots) == 0 && pattern.Homes == nil && pattern.InNode == w.Patterns[0].InNode
		for _, part := range pattern.Parts.Wants {
			types[part.Type] = true
			w.Packable = w.Packable && !part.Outside && (part.Exclusive || part.With == nil)
			w.Costed, pattern.Alone.Costed = w.Costed || part.Costed, pattern.Alone.Costed || part.Costed
		}
	}
	perWeight := func(i int) solve.Cost { return solve.Cost{}.Plus(w.Patterns[i].Cost, 1/float64(w.Patterns[i].Weight)) }
	for i := range w.Patterns {
		w.ByCost = append(w.ByCost, i)
	}
	slices.SortStableFunc(w.ByCost, func(a, b int) int { return solve.Compare(perWeight(a), perWeight(b)) })
	for a := range types {
		for b := range types {
			w.Packable = w.Packable && !c.mayContain(a, b)
		}
	}
}

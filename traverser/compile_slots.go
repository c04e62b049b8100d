package traverser

import (
	"fmt"
	"math"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// spelling is the contents of one slot, with the slots directly inside it replaced by theirs.
type spelling struct {
	parts  []spelt
	nested []chosenCount
	cost   solve.Cost // of the choices among nested alternatives
}

type spelt struct {
	entry  *entry
	repeat int64
}

// maxWeight keeps the weights of alternatives exact in floating point.
const maxWeight = 1 << 40

// slots compiles a slot, or a set of alternatives.
func (c *compiler) slots(group []*entry, in setting) (*want, *note) {
	w := c.newWant(want{at: group[0].at, count: c.count(group[0], false, in), deep: in.top || c.full, method: c.plan.selector.Method()}, true)
	w.min, w.top = min(w.count.Min(), unlimited), min(w.count.Max(), unlimited)
	weights, enough, refusal := c.weigh(group, w.min)
	if refusal != nil {
		return nil, refusal
	}
	if slices.Min(weights) != slices.Max(weights) {
		w.enough, w.count, w.min, w.top = enough, jobspec.Exactly(1), 1, 1
	}
	for i, e := range group {
		w.entries = append(w.entries, e.at)
		inner := setting{exclusive: true, inNode: in.inNode, inAlternative: in.inAlternative || len(group) > 1 || e.pin > 0}
		shapes, problem := c.shapesOf(group, i, inner)
		if problem != nil && c.v.limit {
			return nil, problem
		}
		// An alternative that the rules refuse is one that does not fit.
		if refusal == nil {
			refusal = problem
		}
		for _, sh := range shapes {
			sh.at, sh.group, sh.alternative, sh.label, sh.weight = e.at, w.at, i+e.alternative, e.Label, weights[i]
		}
		w.shapes = append(w.shapes, shapes...)
	}
	if len(w.shapes) == 0 {
		return nil, refusal
	}
	c.finish(w)
	return w, nil
}

// weigh gives each alternative the share of the job that one of its slots does, out of enough.
// The first one's count is given, as it may have been fixed.
func (c *compiler) weigh(group []*entry, first int64) (weights []int64, enough int64, refusal *note) {
	weights, enough = slices.Repeat([]int64{1}, len(group)), first
	if !slices.ContainsFunc(group, func(e *entry) bool { return e.Count.Min() != group[0].Count.Min() }) {
		return weights, enough, nil
	}
	for _, e := range group {
		if enough = times(enough/solve.GCD(enough, e.Count.Min()), e.Count.Min()); enough > maxWeight {
			return nil, 0, c.overLimit(e, "the least common multiple of the alternatives' counts is over the limit of 2^40; use rounder counts")
		}
	}
	for i, e := range group {
		weights[i] = enough / e.Count.Min()
	}
	return weights, enough, nil
}

func (c *compiler) overLimit(e *entry, text string) *note {
	c.v.limit = true
	return &note{e.at, text}
}

func (c *compiler) tooManyForms(e *entry) *note {
	return c.overLimit(e, fmt.Sprintf("the slots directly inside this one give more forms than the limit of %d variants "+
		"and %d requests; use smaller counts inside it", c.maxVariants, maxSpelt))
}

// shapesOf returns the forms that one slot of an alternative can take.
func (c *compiler) shapesOf(group []*entry, index int, in setting) ([]*shape, *note) {
	e := group[index]
	spellings, refusal := c.spell(e, in)
	if refusal != nil {
		return nil, refusal
	}
	if len(group) > 1 || e.pin > 0 || slices.ContainsFunc(e.with, (*entry).isSlot) {
		in.slot = e
	}
	in.inAlternative = in.inAlternative || len(spellings) > 1
	var shapes []*shape
	for _, s := range spellings {
		parts, refusal := c.parts(e, s, in)
		if refusal != nil {
			return nil, refusal
		}
		cost := append(c.costOf(group, index, s), s.cost...)
		for _, sh := range c.placings(parts, in) {
			sh.cost, sh.nested = cost, s.nested
			shapes = append(shapes, sh)
		}
		if len(shapes) > c.maxVariants {
			return nil, c.tooManyForms(e)
		}
	}
	return shapes, nil
}

// spell returns each way to fill one slot.
func (c *compiler) spell(slot *entry, in setting) ([]spelling, *note) {
	groups, refusal := c.group(slot.with)
	if refusal != nil {
		return nil, refusal
	}
	all := []spelling{{}}
	for _, group := range groups {
		ways := []spelling{{parts: []spelt{{group[0], 1}}}}
		if group[0].isSlot() {
			if !c.full && len(group) == 1 && group[0].Type == jobspec.Slot && slot.Type == jobspec.Slot {
				return nil, &note{group[0].at, "a slot directly inside a slot needs -T full"}
			}
			if ways, refusal = c.spellNested(group, in); refusal != nil {
				return nil, refusal
			}
		} else if in.inAlternative && c.plan.selector.Method() == policy.Optimal && len(all) <= maxSettled {
			if forms := c.settle(group); forms != nil {
				ways = make([]spelling, len(forms))
				for i, form := range forms {
					ways[i].cost = form.cost
					for _, e := range form.entries {
						ways[i].parts = append(ways[i].parts, spelt{e, 1})
					}
				}
			}
		}
		if len(all)*len(ways) > c.maxVariants {
			return nil, c.tooManyForms(slot)
		}
		var longer []spelling
		for _, s := range all {
			for _, way := range ways {
				longer = append(longer, s.with(way, 1))
			}
		}
		all = longer
	}
	return all, nil
}

func (s spelling) with(more spelling, repeat int64) spelling {
	s = spelling{slices.Clone(s.parts), slices.Clone(s.nested), s.cost.Plus(more.cost, float64(repeat))}
	for _, p := range more.parts {
		s.parts = append(s.parts, spelt{p.entry, times(p.repeat, repeat)})
	}
	for _, n := range more.nested {
		s.nested = append(s.nested, chosenCount{n.at, times(n.value, repeat)})
	}
	return s
}

// spellNested returns each way to make up a slot, or set of alternatives, inside another slot.
func (c *compiler) spellNested(group []*entry, in setting) ([]spelling, *note) {
	weights, enough, refusal := c.weigh(group, c.count(group[0], true, in).Min())
	if refusal != nil {
		return nil, refusal
	}
	in.inAlternative = in.inAlternative || len(group) > 1
	var forms []spelling
	var formWeights []int64
	for i, e := range group {
		spellings, problem := c.spell(e, in)
		if refusal = problem; c.v.limit {
			return nil, refusal
		}
		for _, s := range spellings {
			s.nested = append(s.nested, chosenCount{e.at, 1})
			if len(group) > 1 {
				s.cost = append(c.costOf(group, i, s), s.cost...)
			}
			forms, formWeights = append(forms, s), append(formWeights, weights[i])
		}
	}
	if forms == nil {
		return nil, refusal
	}
	mixes, all := leanMixes(formWeights, enough, c.maxVariants)
	if !all {
		return nil, c.tooManyForms(group[0])
	}
	ways := make([]spelling, len(mixes))
	for m, mix := range mixes {
		for i, count := range mix {
			if count > 0 {
				ways[m] = ways[m].with(forms[i], count)
			}
		}
	}
	return ways, nil
}

// leanMixes lists the mixes of the weights that reach enough and of which nothing can be dropped,
// with the most of the earlier weights first. It reports whether it listed all before the limit.
func leanMixes(weights []int64, enough int64, limit int) (mixes [][]int64, all bool) {
	mix := make([]int64, len(weights))
	tries := 100 * limit
	var fill func(i int, left int64) bool
	fill = func(i int, left int64) bool {
		if tries--; left <= 0 {
			if isLean(mix, weights, enough) {
				mixes = append(mixes, slices.Clone(mix))
			}
			return len(mixes) <= limit && tries > 0
		}
		for mix[i] = divideUp(left, weights[i]); fill(i+1, left-mix[i]*weights[i]); mix[i]-- {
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

// isLean reports whether dropping any one slot of the mix would leave less than enough.
func isLean(mix, weights []int64, enough int64) bool {
	var total int64
	lightest := int64(unlimited)
	for i, count := range mix {
		if total += count * weights[i]; count > 0 {
			lightest = min(lightest, weights[i])
		}
	}
	return total-lightest < enough
}

func (c *compiler) parts(slot *entry, s spelling, in setting) ([]*want, *note) {
	var parts []*want
	for _, p := range s.parts {
		copies := int64(1)
		// Where a pool is taken whole, each nested slot needs pools of its own.
		if typ, ok := c.layout.Graph.TypeNamed(p.entry.Type); ok && !c.full && c.layout.Types[typ].Largest() > 1 {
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

// placings returns the shapes that keep what a slot takes from inside nodes within one node.
// There are several only if a type is found both inside nodes and outside them.
func (c *compiler) placings(parts []*want, in setting) []*shape {
	inNodes := func(w *want) bool { return w.info.InNodes }
	if !c.full || in.inNode || !slices.ContainsFunc(parts, inNodes) {
		return []*shape{c.shapeOf(parts, false)}
	}
	forms := [][]*want{nil}
	for _, part := range parts {
		choices := []*want{part}
		if info := part.info; info.InNodes && info.OutNodes && len(forms) <= c.maxVariants {
			outside := c.newWant(*part, false)
			outside.outside = true
			choices = append(choices, outside)
		}
		forms = extended(forms, choices)
	}
	shapes := make([]*shape, len(forms))
	for i, form := range forms {
		var inside, outside []*want
		for _, part := range form {
			if inNodes(part) && !part.outside {
				inside = append(inside, part)
			} else {
				outside = append(outside, part)
			}
		}
		if len(inside) > 0 {
			shapes[i] = c.shapeOf(inside, true)
		}
		if len(inside) > 0 && len(outside) > 0 {
			shapes[i].bundle, shapes[i].weight = true, 1
			bundle := c.oneSlot(inside[0].at, shapes[i], true)
			c.finish(bundle)
			outside = append(outside, bundle)
		}
		if len(outside) > 0 {
			shapes[i] = c.shapeOf(outside, false)
		}
	}
	return shapes
}

func (c *compiler) shapeOf(parts []*want, inNode bool) *shape {
	l := c.layout
	sh := &shape{parts: c.listOf(parts, c.full), inNode: inNode, lowest: math.MaxInt, highest: l.Shape(layout.Root).Height}
	for _, part := range sh.parts.resources {
		info := part.info
		// Slots cut from whole pools of several sizes depend on the order in which those come.
		if !part.split && (info.Uneven || c.full && len(info.Sizes) > 1) {
			c.v.literal = true
		}
		c.v.erratic = c.v.erratic || part.min != part.top
		if part.typ == l.Cells[layout.Root].Type {
			sh.highest = l.Shape(layout.Top).Height
		}
	}
	if !c.full {
		sh.lowest, sh.highest = 0, 0
		return sh
	}
	if inNode {
		sh.highest = c.nodeHeight
	}
	for i := range l.Shapes {
		if s := &l.Shapes[i]; s.Height > 0 && s.Height < sh.lowest && covers(s.Below, nil, sh.parts.needs) {
			sh.lowest = s.Height
		}
	}
	return sh
}

func (c *compiler) oneSlot(at int, sh *shape, deep bool) *want {
	return c.newWant(want{at: at, count: jobspec.Exactly(1), min: 1, top: 1, deep: deep, shapes: []*shape{sh}}, true)
}

// finish works out what follows from a want's shapes.
func (c *compiler) finish(w *want) {
	types := map[graph.Type]bool{}
	w.packable, w.costed = len(w.shapes) > 1, len(w.shapes) > 1 && w.method == policy.Optimal
	for _, sh := range w.shapes {
		sh.only = w
		if len(w.shapes) > 1 || w.enough > 0 {
			sh.only = c.oneSlot(w.at, sh, w.deep)
		}
		w.packable = w.packable && len(sh.parts.slots) == 0 && sh.inNode == w.shapes[0].inNode
		for _, part := range sh.parts.wants {
			types[part.typ] = true
			w.packable = w.packable && !part.outside && (part.exclusive || part.with == nil)
			w.costed, sh.only.costed = w.costed || part.costed, sh.only.costed || part.costed
		}
	}
	perWeight := func(i int) solve.Cost { return solve.Cost{}.Plus(w.shapes[i].cost, 1/float64(w.shapes[i].weight)) }
	for i := range w.shapes {
		w.thrifty = append(w.thrifty, i)
	}
	slices.SortStableFunc(w.thrifty, func(a, b int) int { return solve.Compare(perWeight(a), perWeight(b)) })
	for a := range types {
		for b := range types {
			w.packable = w.packable && !c.mayContain(a, b)
		}
	}
}

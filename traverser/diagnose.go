package traverser

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/explain"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// diagnosis follows a failed search down the request tree, to the requests that fell short.
// It asks the search what fits, and only counts the rest itself.
type diagnosis struct {
	*search
	spec       *jobspec.Jobspec
	idle       bool
	shortfalls []Shortfall
}

func (d *diagnosis) absenceOf(w *plan.Want, scopes []layout.ID) explain.Absence {
	column := w.Info.Column
	if !w.Deep && w.Type != plan.NoType && slices.ContainsFunc(scopes, func(c layout.ID) bool {
		return d.layout.MayContain(d.cells[c].Type, w.Type) && (column < 0 || d.layout.Shape(c).Below[column] > 0)
	}) {
		return explain.Deeper
	}
	return explain.Nowhere
}

// maxExplained bounds the alternatives that get sentences of their own.
const maxExplained = 16

func (t *Traverser) diagnose(p *prepared, spec *jobspec.Jobspec, start, duration int64, idle bool) []Shortfall {
	d := diagnosis{search: &t.search, spec: spec, idle: idle}
	d.begin(idle)
	d.aim(start, duration)
	if idle {
		d.aim(0, 1)
	}
	for i, v := range p.variants[:min(len(p.variants), maxExplained)] {
		var of explain.Subject
		if len(p.variants) > 1 {
			of.Prefix = fmt.Sprintf("form %d of %d: ", i+1, len(p.variants))
		}
		t.compile(v)
		if v.Refusal != nil {
			d.add(v.Refusal.At, p, Shortfall{Text: of.Prefix + v.Refusal.Text})
			continue
		}
		d.clear()
		d.variant = v
		d.list([]layout.ID{layout.Top}, v.Top, of)
	}
	return d.shortfalls
}

func (d *diagnosis) add(at int, p *prepared, s Shortfall) {
	r := plan.ResourceAt(d.spec, at)
	s.Request, s.Line, s.Type = p.Fields[at], r.Line, r.Type
	d.shortfalls = append(d.shortfalls, s)
}

// list explains why none of the scopes has all of l. It blames the first want that the scopes
// which have all earlier ones lack.
func (d *diagnosis) list(scopes []layout.ID, l *plan.List, of explain.Subject) {
	all := len(scopes)
	for _, w := range l.Wants {
		passing := slices.DeleteFunc(slices.Clone(scopes), func(c layout.ID) bool {
			clear(d.firstLinks)
			return !d.satisfy(c, w.Only(), false)
		})
		switch {
		case len(passing) > 0:
			scopes = passing
		case !w.IsSlot():
			of.Narrowed = of.Narrowed || len(scopes) < all
			d.resource(scopes, w, of)
			return
		default:
			d.slot(scopes, w, of)
			return
		}
	}
	text := "this request and the ones beside it each fit alone, but not together" + d.jointShortage(scopes, l)
	if len(l.Wants) == 1 {
		text = "nothing that fits this request would be held by the job; put what it needs under a slot"
	}
	d.add(l.Wants[len(l.Wants)-1].At, d.variant.plan, Shortfall{Text: of.Prefix + text})
}

// best returns the scope that offers most.
func best(scopes []layout.ID, offer func(layout.ID) int64) (scope layout.ID, most int64) {
	most = -1
	for _, c := range scopes {
		if amount := offer(c); amount > most {
			scope, most = c, amount
		}
	}
	return scope, most
}

func (d *diagnosis) resource(scopes []layout.ID, w *plan.Want, of explain.Subject) {
	scope, most := best(scopes, func(c layout.ID) int64 {
		clear(d.firstLinks)
		f := d.push(w.Only().Wants, w.Deep, false)
		defer d.pop()
		d.aimAt(&f.buckets[0], w.Min)
		d.walk(f, c)
		return f.buckets[0].total
	})
	here, everywhere := d.tallies(scopes, scope, w, nil)
	s := d.shortfall(scope, w.Min, most, here)
	if most > 0 || !here.SaidInside(everywhere) {
		if everywhere.Count == [explain.Causes]int64{} {
			here.Absence = d.absenceOf(w, scopes)
		}
		s.Text = of.Prefix + d.words().ResourceText(explain.Shortage{Scope: scope, Needed: s.Needed, Offered: s.Offered, Where: s.Where, Here: here, Of: of}, w)
		d.add(w.At, d.variant.plan, s)
		of.Others = true
	}
	if len(everywhere.Lacking) > 0 && w.With != nil {
		of.Slot, of.Narrowed = false, false
		d.list(everywhere.Lacking, w.With, of)
	}
}

func (d *diagnosis) slot(scopes []layout.ID, w *plan.Want, of explain.Subject) {
	alternatives := w.Patterns[0].Alternative != w.Patterns[len(w.Patterns)-1].Alternative
	if alternatives && w.Method == policy.Greedy && slices.ContainsFunc(scopes, func(c layout.ID) bool {
		return d.exactly(c, w.Only(), w.WeightFor(w.Min), false)
	}) {
		d.add(w.At, d.variant.plan, Shortfall{Text: of.Prefix + "a mix of the alternatives fits, but the greedy selector misses it; use pack, order or cheapest"})
		return
	}
	if alternatives {
		d.add(w.At, d.variant.plan, Shortfall{Text: of.Prefix + "no mix of the alternatives is enough for the job"})
	}
	for i, pattern := range w.Patterns {
		if i > 0 && pattern.Alternative == w.Patterns[i-1].Alternative || pattern.Alternative >= maxExplained {
			continue
		}
		own := of
		if alternatives {
			own.Prefix += explain.AlternativeName(pattern) + ": "
		}
		d.pattern(scopes, pattern, w.WeightFor(w.Min)/pattern.Weight, own)
	}
}

func (d *diagnosis) pattern(scopes []layout.ID, pattern *plan.Pattern, needed int64, of explain.Subject) {
	scope, most := best(scopes, func(c layout.ID) int64 {
		defer d.clear()
		return d.fill(c, pattern.Alone, 0, needed)
	})
	here, everywhere := d.tallies(scopes, scope, pattern.Alone, pattern)
	s := d.shortfall(scope, needed, most, here)
	if most > 0 || !here.SaidInside(everywhere) {
		s.Text = of.Prefix + d.words().SlotText(explain.Shortage{Scope: scope, Needed: s.Needed, Offered: s.Offered, Where: s.Where, Here: here, Of: of}, pattern, everywhere.Count == [explain.Causes]int64{})
		d.add(pattern.At, d.variant.plan, s)
		of.Others = true
	}
	if len(everywhere.Lacking) > 0 {
		of.Slot, of.Narrowed = true, everywhere.Partial
		d.list(everywhere.Lacking, pattern.Parts, of)
	}
}

func (d *diagnosis) shortfall(scope layout.ID, needed, offered int64, t explain.Tally) Shortfall {
	s := Shortfall{Needed: needed, Offered: offered, Down: t.Count[explain.Down] + t.Count[explain.DownInside], Busy: t.Count[explain.Busy], Excluded: t.Count[explain.Excluded], TooSmall: t.Count[explain.TooSmall]}
	if scope != layout.Top {
		s.Where = d.layout.Subsystem.Path(d.cells[scope].First)
	}
	return s
}

// tallies counts the candidates for w, or the hosts of a pattern, in one scope and in all.
func (d *diagnosis) tallies(scopes []layout.ID, one layout.ID, w *plan.Want, pattern *plan.Pattern) (here, everywhere explain.Tally) {
	for _, scope := range scopes {
		var t explain.Tally
		c := census{d, w, pattern, &t, map[layout.ID]bool{}, 0}
		if pattern != nil {
			_, c.tier = d.tiers(scope, w)
		}
		if pattern != nil && d.hosts(scope, w, c.tier) {
			c.judge(scope, explain.None)
		} else {
			c.below(scope, explain.None)
		}
		if scope == one {
			here = t
		}
		everywhere.Lacking, everywhere.Small = append(everywhere.Lacking, t.Lacking...), append(everywhere.Small, t.Small...)
		everywhere.Partial = everywhere.Partial || t.Partial
		for i, n := range t.Count {
			everywhere.Count[i] += n
		}
	}
	if everywhere.Count[explain.TooSmall] == int64(len(everywhere.Small)) && everywhere.Count[explain.None]+everywhere.Count[explain.Busy]+everywhere.Count[explain.DownInside] == 0 && !d.idle {
		everywhere.Lacking = everywhere.Small
	}
	return here, everywhere
}

// census fills one tally.
type census struct {
	*diagnosis
	want    *plan.Want
	pattern *plan.Pattern
	tally   *explain.Tally
	seen    map[layout.ID]bool
	tier    int
}

// below meets all candidates below c, even those that something above them rules out.
func (c *census) below(scope layout.ID, above explain.Cause) {
	if c.pattern != nil && !c.variant.plan.Full() {
		kids := c.layout.Shape(scope).KidTypes
		c.tally.Partial = c.tally.Partial || slices.ContainsFunc(c.pattern.Parts.Wants, func(w *plan.Want) bool { return slices.Contains(kids, w.Type) })
	}
	for link := c.cells[scope].Kids; link < c.cells[scope].End; link++ {
		k := c.cells[link].Real
		cell := &c.cells[k]
		if cell.Flags&layout.Joined != 0 {
			if c.seen[k] {
				continue
			}
			c.seen[k] = true
		}
		answers := c.pattern == nil && cell.Type == c.want.Type
		switch {
		case cell.Leaf() && cell.Flags&layout.Node == 0:
			if answers {
				c.leaves(k, above)
			}
		case answers || c.pattern != nil && !cell.Leaf() && c.hosts(k, c.want, c.tier):
			c.judge(k, c.causeAt(k, above))
		case c.want.Deep:
			c.below(k, c.causeAt(k, above))
		}
	}
}

func (c *census) causeAt(k layout.ID, above explain.Cause) explain.Cause {
	switch {
	case above != explain.None && above != explain.Busy:
		return above
	case c.excluded(k):
		return explain.Excluded
	case c.ledger.Down(k) != 0:
		return explain.Down
	case !c.open(k):
		return explain.Busy
	}
	return above
}

func (c *census) leaves(k layout.ID, above explain.Cause) {
	all, t := int64(c.cells[k].Count), c.tally
	free, _ := c.freeLeaves(k, c.want)
	nDown, nFree := int64(bits.OnesCount64(c.ledger.Down(k))), int64(bits.OnesCount64(free))
	switch {
	case c.want.With != nil || c.cells[k].Size == 0:
		t.Count[explain.TooSmall] += all
	case above != explain.None:
		t.Count[above] += all
	default:
		t.Count[explain.None], t.Count[explain.Down], t.Count[explain.Busy] = t.Count[explain.None]+nFree, t.Count[explain.Down]+nDown, t.Count[explain.Busy]+all-nFree-nDown
	}
}

// judge counts one inner vertex or host.
func (c *census) judge(k layout.ID, why explain.Cause) {
	inside := c.want.With
	if c.pattern != nil {
		inside = c.pattern.Parts
	} else if why == explain.None && !c.available(k, c.want) {
		why = explain.Busy
	}
	fits := func() bool {
		clear(c.firstLinks)
		return inside == nil || c.satisfy(k, inside, false)
	}
	lacks := why == explain.None && !fits()
	if lacks {
		why = explain.TooSmall
	}
	if live := c.ledger; (lacks || why == explain.Busy) && !c.idle {
		c.ledger, why = c.t.idleLedger(), explain.TooSmall
		if fits() {
			why = explain.Busy
		}
		c.ledger = live
	}
	if why == explain.Busy && !c.ledger.Booked(k) && lacks {
		why = explain.DownInside // with no job there, what it lacks can only be down
	}
	// A job that only has to wait is best explained by what it waits for.
	if lacks && (c.idle || why != explain.TooSmall) {
		c.tally.Lacking = append(c.tally.Lacking, k)
	} else if lacks {
		c.tally.Small = append(c.tally.Small, k)
	}
	c.tally.Count[why]++
	c.tally.Type = c.cells[k].Type
}

// jointShortage names a type of which a whole list needs more than any of the scopes has, or returns "".
func (d *diagnosis) jointShortage(scopes []layout.ID, l *plan.List) string {
	for _, need := range l.Needs {
		_, most := best(scopes, func(c layout.ID) int64 {
			if d.idle || !d.atNow {
				return d.layout.Shape(c).Below[need.Column]
			}
			return d.t.freeBelow(c, need.Column)
		})
		if most < need.Amount {
			typ := graph.Type(slices.IndexFunc(d.layout.Types, func(t layout.TypeInfo) bool { return t.Column == need.Column }))
			return d.words().Together(typ, need.Amount, most)
		}
	}
	return ""
}

func (d *diagnosis) words() explain.Speaker {
	return explain.Speaker{Layout: d.layout, Spec: d.spec, Idle: d.idle, AtNow: d.atNow}
}

package traverser

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// diagnosis follows a failed search down the request tree, to the requests that fell short.
// It asks the search what fits, and only counts the rest itself.
type diagnosis struct {
	*search
	spec       *jobspec.Jobspec
	idle       bool
	shortfalls []Shortfall
}

func (d *diagnosis) absenceOf(w *want, scopes []layout.ID) absence {
	column := w.info.Column
	if !w.deep && w.typ != noType && slices.ContainsFunc(scopes, func(c layout.ID) bool {
		return d.layout.MayContain(d.cells[c].Type, w.typ) && (column < 0 || d.layout.Shape(c).Below[column] > 0)
	}) {
		return deeper
	}
	return nowhere
}

// maxExplained bounds the alternatives that get sentences of their own.
const maxExplained = 16

func (t *Traverser) diagnose(p *prepared, spec *jobspec.Jobspec, start, duration int64, idle bool) []Shortfall {
	d := diagnosis{search: &t.search, spec: spec, idle: idle}
	d.begin(true) // for its idle ledger
	d.begin(idle)
	if d.aim(start, duration); idle {
		d.aim(0, 1)
	}
	for i, v := range p.variants[:min(len(p.variants), maxExplained)] {
		var of subject
		if len(p.variants) > 1 {
			of.prefix = fmt.Sprintf("form %d of %d: ", i+1, len(p.variants))
		}
		if t.compile(v); v.refusal != nil {
			d.add(v.refusal.at, p, Shortfall{Text: of.prefix + v.refusal.text})
			continue
		}
		d.clear()
		d.variant = v
		d.list([]layout.ID{layout.Top}, v.top, of)
	}
	return d.shortfalls
}

func (d *diagnosis) add(at int, p *prepared, s Shortfall) {
	r := resourceAt(d.spec, at)
	s.Request, s.Line, s.Type = p.fields[at], r.Line, r.Type
	d.shortfalls = append(d.shortfalls, s)
}

// list explains why none of the scopes has all of l. It blames the first want that the scopes
// which have all earlier ones lack.
func (d *diagnosis) list(scopes []layout.ID, l *list, of subject) {
	all := len(scopes)
	for _, w := range l.wants {
		passing := slices.DeleteFunc(slices.Clone(scopes), func(c layout.ID) bool {
			clear(d.claims)
			return !d.satisfy(c, w.only(), false)
		})
		switch {
		case len(passing) > 0:
			scopes = passing
		case !w.isSlot():
			of.narrowed = of.narrowed || len(scopes) < all
			d.resource(scopes, w, of)
			return
		default:
			d.slot(scopes, w, of)
			return
		}
	}
	text := "this request and the ones beside it each fit alone, but not together" + d.jointShortage(scopes, l)
	if len(l.wants) == 1 {
		text = "nothing that fits this request would be held by the job; put what it needs under a slot"
	}
	d.add(l.wants[len(l.wants)-1].at, d.variant.plan, Shortfall{Text: of.prefix + text})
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

func (d *diagnosis) resource(scopes []layout.ID, w *want, of subject) {
	scope, most := best(scopes, func(c layout.ID) int64 {
		clear(d.claims)
		f := d.push(w.only().wants, w.deep, false)
		defer d.pop()
		d.aimAt(&f.buckets[0], w.min)
		d.walk(f, c)
		return f.buckets[0].total
	})
	here, everywhere := d.tallies(scopes, scope, w, nil)
	s := d.shortfall(scope, w.min, most, here)
	if most > 0 || !here.saidInside(everywhere) {
		if everywhere.count == [causes]int64{} {
			here.absence = d.absenceOf(w, scopes)
		}
		s.Text = of.prefix + d.words().resourceText(shortage{scope: scope, needed: s.Needed, offered: s.Offered, where: s.Where, here: here, of: of}, w)
		d.add(w.at, d.variant.plan, s)
		of.others = true
	}
	if len(everywhere.lacking) > 0 && w.with != nil {
		of.slot, of.narrowed = false, false
		d.list(everywhere.lacking, w.with, of)
	}
}

func (d *diagnosis) slot(scopes []layout.ID, w *want, of subject) {
	alternatives := w.shapes[0].alternative != w.shapes[len(w.shapes)-1].alternative
	if alternatives && w.method == policy.Greedy && slices.ContainsFunc(scopes, func(c layout.ID) bool {
		return d.exactly(c, w.only(), w.weightFor(w.min), false)
	}) {
		d.add(w.at, d.variant.plan, Shortfall{Text: of.prefix + "a mix of the alternatives fits, but the greedy selector misses it; use pack, order or cheapest"})
		return
	}
	if alternatives {
		d.add(w.at, d.variant.plan, Shortfall{Text: of.prefix + "no mix of the alternatives is enough for the job"})
	}
	for i, sh := range w.shapes {
		if i > 0 && sh.alternative == w.shapes[i-1].alternative || sh.alternative >= maxExplained {
			continue
		}
		own := of
		if alternatives {
			own.prefix += alternativeName(sh) + ": "
		}
		d.shape(scopes, sh, w.weightFor(w.min)/sh.weight, own)
	}
}

func (d *diagnosis) shape(scopes []layout.ID, sh *shape, needed int64, of subject) {
	scope, most := best(scopes, func(c layout.ID) int64 {
		defer d.clear()
		return d.fill(c, sh.only, 0, needed)
	})
	here, everywhere := d.tallies(scopes, scope, sh.only, sh)
	s := d.shortfall(scope, needed, most, here)
	if most > 0 || !here.saidInside(everywhere) {
		s.Text = of.prefix + d.words().slotText(shortage{scope: scope, needed: s.Needed, offered: s.Offered, where: s.Where, here: here, of: of}, sh, everywhere.count == [causes]int64{})
		d.add(sh.at, d.variant.plan, s)
		of.others = true
	}
	if len(everywhere.lacking) > 0 {
		of.slot, of.narrowed = true, everywhere.partial
		d.list(everywhere.lacking, sh.parts, of)
	}
}

func (d *diagnosis) shortfall(scope layout.ID, needed, offered int64, t tally) Shortfall {
	s := Shortfall{Needed: needed, Offered: offered, Down: t.count[down] + t.count[downInside], Busy: t.count[busy], Excluded: t.count[excluded], TooSmall: t.count[tooSmall]}
	if scope != layout.Top {
		s.Where = d.layout.Subsystem.Path(d.cells[scope].First)
	}
	return s
}

// tallies counts the candidates for w, or the hosts of a shape, in one scope and in all.
func (d *diagnosis) tallies(scopes []layout.ID, one layout.ID, w *want, sh *shape) (here, everywhere tally) {
	for _, scope := range scopes {
		var t tally
		c := census{d, w, sh, &t, map[layout.ID]bool{}, 0}
		if sh != nil {
			_, c.tier = d.tiers(scope, w)
		}
		if sh != nil && d.hosts(scope, w, c.tier) {
			c.judge(scope, none)
		} else {
			c.below(scope, none)
		}
		if scope == one {
			here = t
		}
		everywhere.lacking, everywhere.small = append(everywhere.lacking, t.lacking...), append(everywhere.small, t.small...)
		everywhere.partial = everywhere.partial || t.partial
		for i, n := range t.count {
			everywhere.count[i] += n
		}
	}
	if everywhere.count[tooSmall] == int64(len(everywhere.small)) && everywhere.count[none]+everywhere.count[busy]+everywhere.count[downInside] == 0 && !d.idle {
		everywhere.lacking = everywhere.small
	}
	return here, everywhere
}

// census fills one tally.
type census struct {
	*diagnosis
	want  *want
	shape *shape
	tally *tally
	seen  map[layout.ID]bool
	tier  int
}

// below meets all candidates below c, even those that something above them rules out.
func (c *census) below(scope layout.ID, above cause) {
	if c.shape != nil && !c.variant.plan.full() {
		kids := c.layout.Shape(scope).KidTypes
		c.tally.partial = c.tally.partial || slices.ContainsFunc(c.shape.parts.wants, func(w *want) bool { return slices.Contains(kids, w.typ) })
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
		answers := c.shape == nil && cell.Type == c.want.typ
		switch {
		case cell.Leaf() && cell.Flags&layout.Node == 0:
			if answers {
				c.leaves(k, above)
			}
		case answers || c.shape != nil && !cell.Leaf() && c.hosts(k, c.want, c.tier):
			c.judge(k, c.causeAt(k, above))
		case c.want.deep:
			c.below(k, c.causeAt(k, above))
		}
	}
}

func (c *census) causeAt(k layout.ID, above cause) cause {
	switch {
	case above != none && above != busy:
		return above
	case c.excluded(k):
		return excluded
	case c.ledger.Down(k) != 0:
		return down
	case !c.open(k):
		return busy
	}
	return above
}

func (c *census) leaves(k layout.ID, above cause) {
	all, t := int64(c.cells[k].Count), c.tally
	free, _ := c.freeLeaves(k, c.want)
	nDown, nFree := int64(bits.OnesCount64(c.ledger.Down(k))), int64(bits.OnesCount64(free))
	switch {
	case c.want.with != nil || c.cells[k].Size == 0:
		t.count[tooSmall] += all
	case above != none:
		t.count[above] += all
	default:
		t.count[none], t.count[down], t.count[busy] = t.count[none]+nFree, t.count[down]+nDown, t.count[busy]+all-nFree-nDown
	}
}

// judge counts one inner vertex or host.
func (c *census) judge(k layout.ID, why cause) {
	inside := c.want.with
	if c.shape != nil {
		inside = c.shape.parts
	} else if why == none && !c.available(k, c.want) {
		why = busy
	}
	fits := func() bool {
		clear(c.claims)
		return inside == nil || c.satisfy(k, inside, false)
	}
	lacks := why == none && !fits()
	if lacks {
		why = tooSmall
	}
	if live := c.ledger; (lacks || why == busy) && !c.idle {
		c.ledger, why = c.idleLedger, tooSmall
		if fits() {
			why = busy
		}
		c.ledger = live
	}
	if why == busy && !c.ledger.Booked(k) && lacks {
		why = downInside // with no job there, what it lacks can only be down
	}
	// A job that only has to wait is best explained by what it waits for.
	if lacks && (c.idle || why != tooSmall) {
		c.tally.lacking = append(c.tally.lacking, k)
	} else if lacks {
		c.tally.small = append(c.tally.small, k)
	}
	c.tally.count[why]++
	c.tally.typ = c.cells[k].Type
}

// jointShortage names a type of which a whole list needs more than any of the scopes has, or returns "".
func (d *diagnosis) jointShortage(scopes []layout.ID, l *list) string {
	for _, need := range l.needs {
		_, most := best(scopes, func(c layout.ID) int64 {
			if d.idle || !d.atNow {
				return d.layout.Shape(c).Below[need.Column]
			}
			return d.t.freeBelow(c, need.Column)
		})
		if most < need.Amount {
			typ := graph.Type(slices.IndexFunc(d.layout.Types, func(t layout.TypeInfo) bool { return t.Column == need.Column }))
			return d.words().together(typ, need.Amount, most)
		}
	}
	return ""
}

func (d *diagnosis) words() speaker {
	return speaker{layout: d.layout, spec: d.spec, idle: d.idle, atNow: d.atNow}
}

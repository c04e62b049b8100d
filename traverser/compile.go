package traverser

import (
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
)

// compiler turns a variant's entries into wants. The rules are applied here, once,
// so that the search has few switches.
type compiler struct {
	*machine
	plan   *plan
	choice choice
	v      *compiled
	full   bool
	left   int // how many more wants nested slots may spell out
}

// setting is what a list inherits from the requests above it.
type setting struct {
	top           bool
	exclusive     bool
	inNode        bool
	inAlternative bool
	slot          *entry // the slot that the list is directly inside
}

// maxSpelt bounds the wants of one variant, which nested slots multiply.
const maxSpelt = 100_000

// compile returns the variant for a choice. It changes nothing, so searches may call it at the same time.
func (p *plan) compile(chosen choice) compiled {
	v := compiled{literal: p.machine.layout.HasJoins()}
	c := compiler{machine: p.machine, plan: p, choice: chosen, v: &v, full: p.full(), left: maxSpelt}
	v.top, v.refusal = c.list(p.forms[chosen.form], setting{top: true})
	slices.SortFunc(v.open, func(a, b openRange) int { return a.at - b.at })
	v.open = slices.CompactFunc(v.open, func(a, b openRange) bool { return a.at == b.at })
	return v
}

// newWant numbers a want, and gives it the list of itself alone.
func (c *compiler) newWant(given want, slot bool) *want {
	w := &given
	w.id = c.v.wants
	c.v.wants++
	w.self[0] = w
	w.alone = list{wants: w.self[:], deep: w.deep}
	if slot {
		w.alone.slots = w.self[:]
	} else {
		w.alone.resources = w.self[:]
	}
	return w
}

func (c *compiler) list(entries []*entry, in setting) (*list, *note) {
	groups, refusal := c.group(c.pinned(entries))
	if refusal != nil {
		return nil, refusal
	}
	wants := make([]*want, len(groups))
	for i, group := range groups {
		if group[0].isSlot() {
			wants[i], refusal = c.slots(group, in)
		} else {
			wants[i], refusal = c.resource(group[0], 1, in)
		}
		if refusal != nil {
			return nil, refusal
		}
	}
	return c.listOf(wants, in.top || c.full), nil
}

// group puts alternatives together, and every other entry in a group of its own.
func (c *compiler) group(entries []*entry) ([][]*entry, *note) {
	var groups [][]*entry
	alternatives := -1
	for _, e := range entries {
		if e.Type == jobspec.XorSlot && c.plan.rules == simpleRules {
			return nil, &note{e.at, "xor_slot needs -T flexible or -T full"}
		}
		if !c.isAlternative(e) {
			groups = append(groups, []*entry{e})
		} else if alternatives < 0 {
			alternatives, groups = len(groups), append(groups, []*entry{e})
		} else {
			groups[alternatives] = append(groups[alternatives], e)
		}
	}
	if c.full {
		return groups, nil
	}
	seen := map[string]bool{}
	for i, group := range groups {
		switch e := group[0]; {
		case e.pin > 0: // the rules have accepted what it was made from
		case i > 0 && e.isSlot() && groups[0][0].isSlot():
			return nil, &note{e.at, "sibling slots are refused under -T simple: write or_slot if they are alternatives, or use -T full to get all of them"}
		case i > 0 && (e.isSlot() || groups[0][0].isSlot()):
			return nil, &note{e.at, "a resource beside a slot needs -T full"}
		case seen[e.Type]:
			return nil, &note{e.at, fmt.Sprintf("two sibling requests for %q need -T full", e.Type)}
		}
		seen[group[0].Type] = true
	}
	return groups, nil
}

func (c *compiler) listOf(wants []*want, deep bool) *list {
	l := &list{wants: wants, deep: deep}
	owner := map[graph.Type]int{}
	for i, w := range wants {
		if w.isSlot() {
			l.slots = append(l.slots, w)
		} else {
			l.resources = append(l.resources, w)
		}
		l.needs = addNeeds(l.needs, c.needs(w), 1)
		w.eachType(func(part *want) {
			if first, ok := owner[part.typ]; !ok {
				owner[part.typ] = i
			} else if first != i {
				l.tangled = true
			}
		})
	}
	// Without Full the walk stops at a vertex that answers, so one type cannot hide in another.
	if (c.full && len(wants) > 1 || len(l.slots) > 1) && !l.tangled {
		for a, i := range owner {
			for b, j := range owner {
				l.tangled = l.tangled || i != j && c.mayContain(a, b)
			}
		}
	}
	return l
}

func (c *compiler) mayContain(outer, inner graph.Type) bool {
	return outer != noType && inner != noType && c.layout.MayContain(outer, inner)
}

// count returns the count that e has in this variant. A range that must take one value for
// the whole job, as joint says, counts as its minimum until it is fixed.
func (c *compiler) count(e *entry, joint bool, in setting) jobspec.Count {
	if e.pin > 0 {
		return jobspec.Exactly(e.pin)
	}
	if value, ok := c.choice.fixed[e.at]; ok {
		return jobspec.Exactly(value)
	}
	if !isRange(e.Count) || !joint && !c.full {
		return e.Count
	}
	c.v.open = append(c.v.open, openRange{e.at, e.Count, in.inAlternative})
	return jobspec.Exactly(e.Count.Min())
}

// resource compiles repeat times a request for vertices.
func (c *compiler) resource(e *entry, repeat int64, in setting) (*want, *note) {
	c.left--
	w := c.newWant(want{at: e.at, typ: noType, label: e.Label, deep: in.top || c.full}, false)
	if typ, ok := c.layout.Graph.TypeNamed(e.Type); ok {
		w.typ = typ
	}
	w.info = c.typeInfo(w.typ)
	info := w.info
	w.count = c.count(e, in.slot != nil, in)
	if c.full && e.Unit != "" && len(info.Units) > 0 {
		amount, _ := convert(w.count.Min(), e.Unit, info.Units[0])
		w.count = jobspec.Exactly(amount)
	}
	if repeat > 1 {
		w.count = jobspec.Exactly(times(w.count.Min(), repeat))
	}
	w.min, w.top = min(w.count.Min(), unlimited), min(w.count.Max(), unlimited)
	if e.Exclusivity == jobspec.Shared && in.exclusive && !c.full {
		return nil, &note{e.at, "\"exclusive: false\" under a slot or an exclusive request needs -T full"}
	}
	w.whole = e.Exclusivity == jobspec.Exclusive
	w.exclusive = w.whole || in.exclusive && e.Exclusivity != jobspec.Shared
	w.split = c.full && len(e.with) == 0 && !info.Inner
	c.v.holds = c.v.holds || w.exclusive
	w.plain = e.Label == "" && !isRange(e.Count)
	if len(e.with) > 0 {
		var refusal *note
		w.with, refusal = c.list(e.with, setting{
			exclusive:     in.exclusive || w.exclusive,
			inNode:        in.inNode || e.Type == "node" || e.Type == "storage_node" || !info.OutNodes,
			inAlternative: in.inAlternative,
		})
		if refusal != nil {
			return nil, refusal
		}
		for _, inner := range w.with.wants {
			w.plain, w.costed = w.plain && inner.plain, w.costed || inner.costed
		}
		w.reach = slices.Clone(w.with.needs)
	}
	if info.Column >= 0 {
		w.reach = addNeeds(w.reach, []ledger.Need{{Column: info.Column, Amount: 1}}, 1)
	}
	return w, nil
}

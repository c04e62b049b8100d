package plan

import (
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// compiler turns a variant's entries into wants. The rules are applied here, once,
// so that the search has few switches.
type compiler struct {
	*Machine
	plan   *Plan
	choice Choice
	v      *Variant
	full   bool
	left   int // how many more wants nested slots may flatten into
}

// setting is what a list inherits from the requests above it.
type setting struct {
	top           bool
	exclusive     bool
	inNode        bool
	inAlternative bool
	slot          *entry // the slot that the list is directly inside
}

// maxWants bounds the wants of one variant, which nested slots multiply.
const maxWants = 100_000

// Compile returns the variant for a choice. It changes nothing, so searches may call it at the same time.
func (p *Plan) Compile(chosen Choice) Variant {
	v := Variant{OrderMatters: p.machine.Layout.HasJoins()}
	c := compiler{Machine: p.machine, plan: p, choice: chosen, v: &v, full: p.Full(), left: maxWants}
	v.Top, v.Refusal = c.list(p.Forms[chosen.Form], setting{top: true})
	slices.SortFunc(v.Open, func(a, b OpenRange) int { return a.At - b.At })
	v.Open = slices.CompactFunc(v.Open, func(a, b OpenRange) bool { return a.At == b.At })
	if v.Refusal == nil {
		v.Demand = c.demand(v.Top)
	}
	return v
}

// newWant numbers a want, and gives it the list of itself alone.
func (c *compiler) newWant(given Want, slot bool) *Want {
	w := &given
	w.ID = c.v.Wants
	c.v.Wants++
	w.self[0] = w
	w.alone = List{Wants: w.self[:], Deep: w.Deep}
	if slot {
		w.alone.Slots = w.self[:]
	} else {
		w.alone.Resources = w.self[:]
	}
	return w
}

func (c *compiler) list(entries []*entry, in setting) (*List, *Note) {
	groups, refusal := c.group(c.pinned(entries))
	if refusal != nil {
		return nil, refusal
	}
	wants := make([]*Want, len(groups))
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
func (c *compiler) group(entries []*entry) ([][]*entry, *Note) {
	var groups [][]*entry
	alternatives := -1
	for _, e := range entries {
		if e.Type == jobspec.XorSlot && c.plan.Rules == Simple {
			return nil, &Note{e.at, "xor_slot needs -T flexible or -T full"}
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
			return nil, &Note{e.at, "sibling slots are refused under -T simple: write or_slot if they are alternatives, or use -T full to get all of them"}
		case i > 0 && (e.isSlot() || groups[0][0].isSlot()):
			return nil, &Note{e.at, "a resource beside a slot needs -T full"}
		case seen[e.Type]:
			return nil, &Note{e.at, fmt.Sprintf("two sibling requests for %q need -T full", e.Type)}
		}
		seen[group[0].Type] = true
	}
	return groups, nil
}

func (c *compiler) listOf(wants []*Want, deep bool) *List {
	l := &List{Wants: wants, Deep: deep}
	owner := map[graph.Type]int{}
	for i, w := range wants {
		if w.IsSlot() {
			l.Slots = append(l.Slots, w)
		} else {
			l.Resources = append(l.Resources, w)
		}
		l.Needs = addNeeds(l.Needs, c.needs(w), 1)
		w.EachType(func(part *Want) {
			if first, ok := owner[part.Type]; !ok {
				owner[part.Type] = i
			} else if first != i {
				l.Contended = true
			}
		})
	}
	// Without Full the walk stops at a vertex that answers, so one type cannot hide in another.
	if (c.full && len(wants) > 1 || len(l.Slots) > 1) && !l.Contended {
		for a, i := range owner {
			for b, j := range owner {
				l.Contended = l.Contended || i != j && c.mayContain(a, b)
			}
		}
	}
	return l
}

func (c *compiler) mayContain(outer, inner graph.Type) bool {
	return outer != NoType && inner != NoType && c.Layout.MayContain(outer, inner)
}

// count returns the count that e has in this variant. A range that must take one value for
// the whole job, as joint says, counts as its minimum until it is fixed.
func (c *compiler) count(e *entry, joint bool, in setting) jobspec.Count {
	if e.pin > 0 {
		return jobspec.Exactly(e.pin)
	}
	if value, ok := c.choice.Fixed[e.at]; ok {
		return jobspec.Exactly(value)
	}
	if !isRange(e.Count) || !joint && !c.full {
		return e.Count
	}
	c.v.Open = append(c.v.Open, OpenRange{e.at, e.Count, in.inAlternative})
	return jobspec.Exactly(e.Count.Min())
}

// resource compiles repeat times a request for vertices.
func (c *compiler) resource(e *entry, repeat int64, in setting) (*Want, *Note) {
	c.left--
	w := c.newWant(Want{At: e.at, Type: NoType, Label: e.Label, Deep: in.top || c.full}, false)
	if typ, ok := c.Layout.Graph.TypeNamed(e.Type); ok {
		w.Type = typ
	}
	w.Info = c.typeInfo(w.Type)
	info := w.Info
	w.Count = c.count(e, in.slot != nil, in)
	if c.full && e.Unit != "" && len(info.Units) > 0 {
		amount, _ := convert(w.Count.Min(), e.Unit, info.Units[0])
		w.Count = jobspec.Exactly(amount)
	}
	if repeat > 1 {
		w.Count = jobspec.Exactly(sat.Mul(w.Count.Min(), repeat))
	}
	w.Min, w.Max = min(w.Count.Min(), sat.Unlimited), min(w.Count.Max(), sat.Unlimited)
	if e.Exclusivity == jobspec.Shared && in.exclusive && !c.full {
		return nil, &Note{e.at, "\"exclusive: false\" under a slot or an exclusive request needs -T full"}
	}
	w.Whole = e.Exclusivity == jobspec.Exclusive
	w.Exclusive = w.Whole || in.exclusive && e.Exclusivity != jobspec.Shared
	w.Split = c.full && len(e.with) == 0 && !info.Inner
	if c.full && len(e.with) == 0 && e.Exclusivity != jobspec.Shared {
		// An amount is held wherever it is asked for, and a bare vertex that is held comes with its contents.
		w.Whole = w.Whole || w.Exclusive && info.Inner
		w.Exclusive = w.Exclusive || !info.Inner && !c.isNode(w.Type)
	}
	c.v.Holds = c.v.Holds || w.Exclusive
	w.Plain = e.Label == "" && !isRange(e.Count)
	if len(e.with) > 0 {
		var refusal *Note
		w.With, refusal = c.list(e.with, setting{
			exclusive:     in.exclusive || w.Exclusive,
			inNode:        in.inNode || e.Type == "node" || e.Type == "storage_node" || !info.OutNodes,
			inAlternative: in.inAlternative,
		})
		if refusal != nil {
			return nil, refusal
		}
		for _, inner := range w.With.Wants {
			w.Plain, w.Costed = w.Plain && inner.Plain, w.Costed || inner.Costed
		}
		w.Reach = slices.Clone(w.With.Needs)
	}
	if info.Column >= 0 {
		w.Reach = addNeeds(w.Reach, []ledger.Need{{Column: info.Column, Amount: 1}}, 1)
	}
	return w, nil
}

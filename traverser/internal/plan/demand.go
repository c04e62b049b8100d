package plan

import (
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// Demand restates a variant as an amount that the nodes must offer between them. A job cannot fit
// where they offer less, and for the usual jobs it fits wherever they offer as much. What one node
// offers depends on nothing outside it, so the sum can be kept up to date node by node.
type Demand struct {
	Terms []Term // nil if the variant cannot be counted in this way
	Need  int64
	Room  ledger.Room // what a node must have to offer anything; it has no Duration
	// Sole says that the job takes nothing but from nodes that offer something, and their ancestors.
	Sole bool
}

// Term is one thing that a node may offer: itself, vertices in it, or slots of one pattern.
type Term struct {
	Want  *Want
	Worth int64 // of each
}

func (c *compiler) demand(top *List) Demand {
	nested := c.typeInfo(c.typeNamed("node")).InNodes || c.typeInfo(c.typeNamed("storage_node")).InNodes
	if nested || c.v.OrderMatters || c.v.NonMonotone {
		return Demand{}
	}
	return c.demandOfList(top)
}

func (c *compiler) typeNamed(name string) graph.Type {
	if typ, ok := c.Layout.Graph.TypeNamed(name); ok {
		return typ
	}
	return NoType
}

func (c *compiler) isNode(typ graph.Type) bool {
	return typ != NoType && (typ == c.typeNamed("node") || typ == c.typeNamed("storage_node"))
}

// demandOfList goes by the want that needs most.
func (c *compiler) demandOfList(l *List) (most Demand) {
	for _, w := range l.Wants {
		if d := c.demandOfWant(w); d.Need > most.Need {
			most = d
		}
	}
	most.Sole = most.Sole && len(l.Wants) == 1
	return most
}

func (c *compiler) demandOfWant(w *Want) Demand {
	switch {
	case w.IsSlot():
		return c.demandOfSlots(w)
	case c.isNode(w.Type):
		room := ledger.Room{Idle: w.Exclusive || c.plan.Whole[w.Type]}
		if w.With != nil {
			room.Needs = w.With.Needs
		}
		return Demand{Terms: []Term{{w, 1}}, Need: w.Min, Room: room, Sole: true}
	case w.Info.InNodes && !w.Info.OutNodes:
		return Demand{Terms: []Term{{w, 1}}, Need: w.Min, Room: c.roomInNode(w.Reach), Sole: true}
	case w.With == nil || w.Info.InNodes:
		return Demand{}
	}
	d := c.demandOfList(w.With)
	d.Need = sat.Mul(d.Need, sat.DivUp(w.Min, w.Info.Largest()))
	return d
}

func (c *compiler) roomInNode(needs []ledger.Need) ledger.Room {
	onlyNodes := c.typeInfo(c.typeNamed("storage_node")).Total == 0
	return ledger.Room{Needs: needs, Idle: onlyNodes && c.plan.Whole[c.typeNamed("node")]}
}

func (c *compiler) demandOfSlots(w *Want) Demand {
	if len(w.Patterns) == 1 && w.Enough == 0 {
		d := c.demandOfPattern(w.Patterns[0])
		d.Need = sat.Mul(d.Need, w.Min)
		return d
	}
	all := Demand{Need: w.WeightFor(w.Min), Sole: true}
	for i, pattern := range w.Patterns {
		d := c.demandOfPattern(pattern)
		if d.Terms == nil {
			return Demand{}
		}
		for _, term := range d.Terms {
			all.Terms = append(all.Terms, Term{term.Want, sat.DivUp(sat.Mul(term.Worth, pattern.Weight), d.Need)})
		}
		if i == 0 {
			all.Room = ledger.Room{Needs: slices.Clone(d.Room.Needs), Idle: d.Room.Idle}
		}
		for n, need := range all.Room.Needs {
			all.Room.Needs[n].Amount = min(need.Amount, AmountIn(d.Room.Needs, need.Column))
		}
		all.Room.Idle = all.Room.Idle && d.Room.Idle
		all.Sole = all.Sole && d.Sole
	}
	return all
}

// demandOfPattern is that of one slot.
func (c *compiler) demandOfPattern(pattern *Pattern) Demand {
	outside := func(part *Want) bool { return !part.Info.InNodes || part.Info.OutNodes }
	if pattern.InNode || !c.full && pattern.Alone.Simple() && !slices.ContainsFunc(pattern.Parts.Wants, outside) {
		return Demand{Terms: []Term{{pattern.Alone, 1}}, Need: 1, Room: c.roomInNode(pattern.Parts.Needs), Sole: true}
	}
	return c.demandOfList(pattern.Parts)
}

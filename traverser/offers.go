package traverser

import (
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
	"github.com/slotwise/slotwise/traverser/internal/plan"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// demandOf returns what the nodes must offer for a plan, or nil if that cannot be counted.
// It leaves the search set for offerOf.
func (s *search) demandOf(p *prepared) *plan.Demand {
	v := p.variants[0]
	s.t.compile(v)
	if len(p.variants) > 1 || v.Demand.Terms == nil {
		return nil
	}
	s.clear()
	s.variant = v
	return &v.Demand
}

func roomFor(d *plan.Demand, duration int64) ledger.Room {
	room := d.Room
	room.Duration = duration
	return room
}

// offerOf returns how much of a demand one node offers in the window.
func (s *search) offerOf(node layout.ID, d *plan.Demand) (offer int64) {
	s.visited++
	for c := node; c != layout.Top; c = s.cells[c].Parent {
		if !s.open(c) {
			return 0
		}
	}
	for _, term := range d.Terms {
		offer = sat.Add(offer, sat.Mul(s.countIn(node, term.Want, d.Need), term.Worth))
	}
	return min(offer, d.Need)
}

// countIn returns how much of w there is at most at or in an open node. It may stop at the goal.
func (s *search) countIn(node layout.ID, w *plan.Want, goal int64) int64 {
	switch {
	case w.IsSlot() && !w.Simple():
		return s.roomForSlots(node, w.Patterns[0].Parts, goal)
	case w.IsSlot():
		lowest, highest := s.tiers(node, w)
		if lowest > highest {
			return 0
		}
		defer s.pop()
		return s.gatherSlots(node, w, highest, goal, false).buckets[0].total
	case w.Info.OutNodes:
		if s.cells[node].Type == w.Type && s.available(node, w) && s.fits(node, w) {
			return s.cells[node].Size
		}
		return 0
	}
	f := s.push(w.Only().Wants, true, false)
	defer s.pop()
	s.aimAt(&f.buckets[0], goal)
	s.walk(f, node)
	return f.buckets[0].total
}

// roomForSlots bounds the slots of a node whose parts must be placed together, by the node's size.
func (s *search) roomForSlots(node layout.ID, parts *plan.List, most int64) int64 {
	if !s.satisfy(node, parts, false) && !s.gaveUp {
		return 0
	}
	for _, need := range parts.Needs {
		most = min(most, s.layout.Shape(node).Below[need.Column]/need.Amount)
	}
	return most
}

// scanSteps is the work of one pass over the calendars.
func (s *search) scanSteps() int64 { return int64(s.layout.Upper) / 8 }

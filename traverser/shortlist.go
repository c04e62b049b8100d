package traverser

import (
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// A chooser sees every candidate in the machine. One that can tell when the best few settle the
// matter is first shown only those, and then more until they do.

// shortlister is such a chooser.
type shortlister interface {
	// Settles reports whether no candidate with a lower score could improve on an order that Choose
	// returned. The job cannot do with fewer nodes than fewestNodes.
	Settles(view policy.View, choice policy.Choice, order []int, slots bool, fewestNodes int64) bool
}

// choose is run with take.
func (s *search) choose(v *variant) bool {
	// Under the other rules, Fluxion's choice is made from all.
	if _, can := s.t.chooser.(shortlister); !can || !v.plan.Full() || v.OrderMatters {
		return s.run(v, true)
	}
	defer func() { s.shortlist = 0 }()
	for s.shortlist = 1; ; s.shortlist = sat.Mul(s.shortlist, 16) {
		s.unsettled = false
		if fits := s.run(v, true); !s.unsettled {
			return fits
		}
	}
}

// checkShortlist notes whether the chooser must see more than a bucket has kept.
func (s *search) checkShortlist(b *bucket, choice policy.Choice, order []int) {
	if s.shortlist > 0 && b.kept > 0 && !s.t.chooser.(shortlister).Settles(&s.view, choice, order, b.want.IsSlot(), s.fewestNodes()) {
		s.unsettled = true
	}
}

// fewestNodes returns a number of nodes that the variant cannot do with less than.
func (s *search) fewestNodes() int64 {
	d := &s.variant.Demand
	if len(d.Terms) != 1 || !d.Terms[0].Want.IsSlot() && !d.Terms[0].Want.Info.OutNodes {
		return 1
	}
	perNode := int64(1)
	for _, shape := range s.layout.Shapes {
		if d.Terms[0].Want.IsSlot() && shape.Height <= s.t.machine.NodeHeight {
			most := d.Need
			for _, need := range d.Room.Needs {
				most = min(most, shape.Below[need.Column]/need.Amount)
			}
			perNode = max(perNode, most)
		}
	}
	return sat.DivUp(d.Need, sat.Mul(perNode, d.Terms[0].Worth))
}

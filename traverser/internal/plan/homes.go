package plan

import (
	"math"
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
)

// A slot that has a node and something from outside nodes, such as a drive, takes that from the node's
// nearest ancestor that has any. Such an ancestor is a home of the slot, and only homes host it.

// confine finds the homes of a pattern, if it needs any.
func (c *compiler) confine(pattern *Pattern) {
	anchor, least := c.anchorOf(pattern)
	if anchor == nil || c.Layout.HasJoins() {
		return
	}
	l, nodes := c.Layout, least[0]
	covering, homes := make([]bool, len(l.Shapes)), make([]bool, len(l.Shapes))
	height, nested := math.MaxInt, false
	for id := l.Upper - 1; id > layout.Top; id-- { // children first
		cell := &l.Cells[id]
		if cell.Flags&layout.AboveNodes == 0 || covering[cell.Shape] || !Covers(l.Shape(id).Below, nil, least) {
			continue
		}
		covering[cell.Shape] = true
		all := l.Shape(id).Below[nodes.Column]
		homeless := all
		for k := cell.Kids; k < cell.End; k++ {
			if covering[l.Cells[k].Shape] {
				homeless -= l.Shape(k).Below[nodes.Column]
			}
		}
		if homeless >= nodes.Amount {
			homes[cell.Shape] = true
			height = min(height, l.Shape(id).Height)
			nested = nested || homeless < all
		}
	}
	pattern.Homes, pattern.NestedHomes = homes, nested
	pattern.Lowest, pattern.Highest = height, height
	if nested {
		anchor.Avoids = covering
	}
}

// anchorOf returns the part of a pattern that stands for its nodes, or nil if it has no other part to
// keep near them. least is what a home has: first the nodes, then a little of everything else.
func (c *compiler) anchorOf(pattern *Pattern) (anchor *Want, least []ledger.Need) {
	node, parts := c.typeNamed("node"), pattern.Parts.Wants
	at := slices.IndexFunc(parts, func(w *Want) bool { return !w.IsSlot() && w.Type == node })
	if at < 0 {
		at = slices.IndexFunc(parts, (*Want).IsSlot)
	}
	if at < 0 || c.typeInfo(node).Column < 0 {
		return nil, nil
	}
	least = []ledger.Need{{Column: c.typeInfo(node).Column, Amount: parts[at].Min}}
	for _, part := range slices.Delete(slices.Clone(parts), at, at+1) {
		part.EachType(func(w *Want) {
			if w.Info.Column >= 0 && w.Type != node && !c.mayContain(w.Type, node) && !c.mayContain(node, w.Type) {
				least = append(least, ledger.Need{Column: w.Info.Column, Amount: 1})
			}
		})
	}
	if len(least) == 1 {
		return nil, nil
	}
	return parts[at], least
}

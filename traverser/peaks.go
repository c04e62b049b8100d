package traverser

import (
	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// A fragmented rack may have many free cores, but no socket with five. A want's own memory learns
// that by walking the rack. Peaks know it for every want at once, so that the first match of a new
// request need not walk the machine either.

// peak names the most of a column's type that is free now below any one vertex of a type.
type peak struct {
	within graph.Type
	column int
}

// peakNeed is a peak that must reach an amount.
type peakNeed struct {
	peak
	amount int64
}

// appendPeakNeeds appends what one instance of w needs within single vertices.
func (s *search) appendPeakNeeds(needs []peakNeed, w *plan.Want) []peakNeed {
	inside, within := w.With, w.Type
	if w.IsSlot() {
		if len(w.Patterns) > 1 {
			return needs
		}
		inside, within = w.Patterns[0].Parts, s.hostType(w.Patterns[0])
	}
	if inside == nil {
		return needs
	}
	if within != plan.NoType {
		for _, n := range inside.Needs {
			needs = append(needs, peakNeed{peak{within, n.Column}, n.Amount})
		}
	}
	for _, inner := range inside.Wants {
		needs = s.appendPeakNeeds(needs, inner)
	}
	return needs
}

// hostType returns a type of which one vertex holds all of any slot of a pattern, or noType.
func (s *search) hostType(pattern *plan.Pattern) graph.Type {
	node, _ := s.layout.Graph.TypeNamed("node")
	storage, _ := s.layout.Graph.TypeNamed("storage_node")
	if pattern.InNode && s.layout.Types[storage].Total == 0 {
		return node
	}
	if part := pattern.Parts.Wants[0]; !pattern.Parts.Deep && part.Type != plan.NoType {
		return s.layout.OnlyParentType(part.Type)
	}
	return plan.NoType
}

// peaksSuffice reports whether the peaks at and below the cell c, which is above nodes, allow w.
func (s *search) peaksSuffice(c layout.ID, w *plan.Want) bool {
	learnt := s.learntOf(w)
	if learnt.peaks == nil {
		learnt.peaks = s.appendPeakNeeds([]peakNeed{}, w)
	}
	for _, n := range learnt.peaks {
		known := s.t.cache.peaks[n.peak]
		if known == nil {
			known = new(pages)
			s.t.cache.peaks[n.peak] = known
		}
		if s.peakAt(c, n.peak, known) < n.amount {
			return false
		}
	}
	return true
}

func (s *search) peakAt(c layout.ID, p peak, known *pages) (most int64) {
	cell := &s.cells[c]
	if cell.Leaf() {
		return 0
	}
	if free := s.layout.Shapes[cell.Shape].Below[p.column] - s.ledger.Used(c)[p.column]; cell.Type == p.within || free == 0 {
		return free
	}
	kept := cell.Flags&layout.AboveNodes != 0
	if found := known.get(c); kept && found.asOf == s.ledger.Stamp(c)+1 {
		return found.value
	}
	for k := cell.Kids; k < cell.End; k++ {
		most = max(most, s.peakAt(k, p, known))
	}
	if kept {
		s.put(known, c, finding{s.ledger.Stamp(c) + 1, most})
	}
	return most
}

package traverser

import (
	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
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
func (s *search) appendPeakNeeds(needs []peakNeed, w *want) []peakNeed {
	inside, within := w.with, w.typ
	if w.isSlot() {
		if len(w.shapes) > 1 {
			return needs
		}
		inside, within = w.shapes[0].parts, s.hostType(w.shapes[0])
	}
	if inside == nil {
		return needs
	}
	if within != noType {
		for _, n := range inside.needs {
			needs = append(needs, peakNeed{peak{within, n.Column}, n.Amount})
		}
	}
	for _, inner := range inside.wants {
		needs = s.appendPeakNeeds(needs, inner)
	}
	return needs
}

// hostType returns a type of which one vertex holds all of any slot of a shape, or noType.
func (s *search) hostType(sh *shape) graph.Type {
	node, _ := s.layout.Graph.TypeNamed("node")
	storage, _ := s.layout.Graph.TypeNamed("storage_node")
	if sh.inNode && s.layout.Types[storage].Total == 0 {
		return node
	}
	if part := sh.parts.wants[0]; !sh.parts.deep && part.typ != noType {
		return s.layout.OnlyParentType(part.typ)
	}
	return noType
}

// peaksSuffice reports whether the peaks at and below the cell c, which is above nodes, allow w.
func (s *search) peaksSuffice(c layout.ID, w *want) bool {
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

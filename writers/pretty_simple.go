package writers

import (
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/allocjson"
	"github.com/slotwise/slotwise/traverser"
)

// prettySimple is the lines of simple from last to first, with the marks spelled out.
type prettySimple struct {
	spool *allocjson.Spool
	picks []traverser.Pick
}

func (w *prettySimple) append(dst []byte, a *traverser.Allocation) ([]byte, error) {
	g := a.Graph()
	w.picks = slices.AppendSeq(w.picks[:0], a.Picks())
	for _, p := range slices.Backward(w.picks) {
		mark := ":shared]\n"
		if p.Exclusive {
			mark = ":exclusive]\n"
		}
		for v := p.Vertex + graph.Vertex(p.Count-1); v >= p.Vertex; v-- {
			dst = w.spool.Spill(append(appendBranch(dst, g, v, p.Depth, p.Amount), mark...))
		}
	}
	return dst, nil
}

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

// Picks come only forwards, so a large allocation is walked several times, for one stretch of them each.
const (
	mostStretches   = 16
	shortestStretch = 1024
)

func (w *prettySimple) append(dst []byte, a *traverser.Allocation) ([]byte, error) {
	count := 0
	for range a.Picks() {
		count++
	}
	stretch := max(shortestStretch, count/mostStretches+1)
	for end := count; end > 0; end -= stretch {
		w.collect(a, end-stretch, end)
		dst = w.appendBackward(dst, a.Graph())
	}
	return dst, nil
}

// collect keeps the picks whose positions are at least from and below end.
func (w *prettySimple) collect(a *traverser.Allocation, from, end int) {
	w.picks = w.picks[:0]
	at := 0
	for p := range a.Picks() {
		if at == end {
			break
		} else if at >= from {
			w.picks = append(w.picks, p)
		}
		at++
	}
}

func (w *prettySimple) appendBackward(dst []byte, g *graph.Graph) []byte {
	for _, p := range slices.Backward(w.picks) {
		mark := ":shared]\n"
		if p.Exclusive {
			mark = ":exclusive]\n"
		}
		for v := p.Vertex + graph.Vertex(p.Count-1); v >= p.Vertex; v-- {
			dst = w.spool.Spill(append(appendBranch(dst, g, v, p.Depth, p.Amount), mark...))
		}
	}
	return dst
}

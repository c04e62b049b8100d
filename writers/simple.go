package writers

import (
	"strconv"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/allocjson"
	"github.com/slotwise/slotwise/traverser"
)

// simple is a tree of one line a vertex, with children before their parent.
type simple struct{ spool *allocjson.Spool }

func (w simple) append(dst []byte, a *traverser.Allocation) ([]byte, error) {
	g := a.Graph()
	for p := range a.Picks() {
		mark := ":s]\n"
		if p.Exclusive {
			mark = ":x]\n"
		}
		for i := range graph.Vertex(p.Count) {
			dst = w.spool.Spill(append(appendBranch(dst, g, p.Vertex+i, p.Depth, p.Amount), mark...))
		}
	}
	return dst, nil
}

// appendBranch appends a line of a tree, up to the mark that says whether the vertex is shared.
func appendBranch(dst []byte, g *graph.Graph, v graph.Vertex, depth int, amount int64) []byte {
	dst = append(dst, "      "...)
	for range depth {
		dst = append(dst, "---"...)
	}
	return strconv.AppendInt(append(g.AppendName(dst, v), '['), amount, 10)
}

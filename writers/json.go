package writers

import (
	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/allocjson"
	"github.com/slotwise/slotwise/traverser"
)

// plainJSON is the format "json": what each slot got, and all that the job holds.
type plainJSON struct{ spool *allocjson.Spool }

func (w plainJSON) append(dst []byte, a *traverser.Allocation) ([]byte, error) {
	dst = allocjson.AppendWindow(append(dst, '{'), a)
	dst = allocjson.AppendChoices(append(dst, ", "...), a, w.spool)
	dst = append(dst, `, "resources": [`...)
	for p := range a.Picks() {
		if !p.Exclusive {
			continue
		}
		for i := range graph.Vertex(p.Count) {
			dst = w.spool.Spill(allocjson.AppendShare(allocjson.Separate(dst), a, p.Vertex+i, p.Amount))
		}
	}
	return append(dst, "]}\n"...), nil
}

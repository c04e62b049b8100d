package server

import (
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/traverser"
)

func summarise(a *traverser.Allocation) api.Summary {
	summary := api.Summary{Totals: a.Totals()}
	delete(summary.Totals, slots.LevelNode)
	var hosts hostlist.Encoder
	var name []byte
	for node := range a.Nodes() {
		summary.Totals[slots.LevelNode]++
		name = a.Graph().AppendName(name[:0], node)
		hosts.Add(name)
	}
	summary.Nodes = string(hosts.Append(nil))
	return summary
}

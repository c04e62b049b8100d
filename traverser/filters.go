package traverser

import (
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// Filter has the vertices of type At, or of every type if At is "ALL", count the type below them.
type Filter struct{ At, Counts string }

const everyType = "ALL"

var defaultFilters = []Filter{{everyType, "core"}, {everyType, "node"}}

// filters is what each type counts. Only the order of children and Find depend on it:
// pruning uses the ledger's totals, which cover every type.
type filters struct {
	lists   [][]counter // by graph.Type
	tracked []bool      // by graph.Type: some list has it
	named   []string    // types that only the filters know
}

type counter struct {
	name   string
	column int // -1 if the machine has none of it
}

func countedTypes(g *graph.Graph, given []Filter) []graph.Type {
	var types []graph.Type
	for _, f := range slices.Concat(given, defaultFilters) {
		if t, ok := g.TypeNamed(f.Counts); ok {
			types = append(types, t)
		}
	}
	return types
}

func newFilters(l *layout.Layout, given []Filter) filters {
	if len(given) == 0 {
		given = defaultFilters
	}
	known := l.Graph.Types()
	f := filters{lists: make([][]counter, len(known)), tracked: make([]bool, len(known))}
	has, mentioned := map[Filter]bool{}, map[string]bool{}
	for _, filter := range given {
		has[filter], mentioned[filter.Counts] = true, true
		for _, name := range []string{filter.At, filter.Counts} {
			if _, ok := l.Graph.TypeNamed(name); !ok && name != everyType && !slices.Contains(f.named, name) {
				f.named = append(f.named, name)
			}
		}
	}
	var counters []counter
	for t, name := range slices.Concat(known, f.named) {
		c := counter{name, -1}
		if t < len(known) {
			c.column = l.Types[t].Column
			if l.Types[t].Leaves && !mentioned[name] && c.column >= 0 {
				has[Filter{"cluster", name}], mentioned[name] = true, true
			}
			f.tracked[t] = mentioned[name]
		}
		if mentioned[name] {
			counters = append(counters, c)
		}
	}
	for t, name := range known {
		if !l.Types[t].Inner {
			continue
		}
		var own, common []counter
		for _, c := range counters {
			if has[Filter{everyType, c.name}] {
				if c.name != name {
					common = append(common, c)
				}
			} else if has[Filter{name, c.name}] {
				own = append(own, c)
			}
		}
		f.lists[t] = append(own, common...)
	}
	return f
}

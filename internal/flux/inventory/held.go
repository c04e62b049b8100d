package inventory

import (
	"bytes"
	"fmt"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/format/jgfdoc"
	"github.com/slotwise/slotwise/internal/format/rv1doc"
	"github.com/slotwise/slotwise/traverser"
)

// Held returns the vertices in a job's R, less the ranks that it has freed, and its window.
// Whichever scheduler wrote R, cores and GPUs come from "execution" and all else from "scheduling".
// What the machine no longer has is passed over, as no one else can be given it.
func (m *Machine) Held(r []byte, freed idset.Set) ([]traverser.Pick, Window, error) {
	d, err := parse(r)
	if err != nil {
		return nil, Window{}, err
	}
	execution, err := rv1doc.Decode(d.plain())
	if err != nil {
		return nil, Window{}, err
	}
	hasGraph := d.hasGraph()
	var picks []traverser.Pick
	for _, entry := range execution.Entries {
		for rank := range m.Known(entry.Ranks).All() {
			if freed.Has(rank) {
				continue
			}
			var whole bool
			picks, whole = m.appendListed(picks, m.hosts[rank], entry.Children)
			if whole && !hasGraph {
				picks = append(picks, traverser.Pick{Vertex: m.hosts[rank], Count: 1, Exclusive: true})
			}
		}
	}
	if hasGraph {
		picks, err = m.appendDescribed(picks, d.Scheduling, freed)
		if err != nil {
			return nil, Window{}, fmt.Errorf(`its "scheduling" key: %w`, err)
		}
	}
	return picks, d.window, nil
}

// appendListed appends the listed vertices of a host, and reports whether they are all that it has.
func (m *Machine) appendListed(picks []traverser.Pick, host graph.Vertex, listed []rv1doc.NamedSet) ([]traverser.Pick, bool) {
	g, first, whole := m.Graph, len(picks), true
	below(g, host, func(v graph.Vertex) {
		held := false
		for _, kind := range listed {
			held = held || kind.Name == g.TypeName(v) && kind.IDs.Has(g.ID(v))
		}
		last := len(picks) - 1
		switch {
		case !held:
			whole = false
		case last >= first && picks[last].Vertex+graph.Vertex(picks[last].Count) == v && g.Type(v) == g.Type(v-1):
			picks[last].Count++
		default:
			picks = append(picks, traverser.Pick{Vertex: v, Count: 1, Exclusive: true})
		}
	})
	return picks, whole
}

// appendDescribed appends what a job's graph says that it holds, beyond cores and GPUs.
func (m *Machine) appendDescribed(picks []traverser.Pick, scheduling []byte, freed idset.Set) ([]traverser.Pick, error) {
	if m.index == nil {
		m.index = jgfdoc.NewIndex(m.Graph)
	}
	_, err := jgfdoc.Decode(bytes.NewReader(scheduling), graph.Limits{}, func(n *jgfdoc.Node) error {
		if !n.Exclusive || n.Type == "core" || n.Type == "gpu" || freed.Has(n.Rank) {
			return nil
		}
		v := m.index.Vertex(n)
		if v == graph.None {
			n.Rank = -1 // which is the rank here of all that lies outside hosts
			v = m.index.Vertex(n)
		}
		if v != graph.None {
			picks = append(picks, traverser.Pick{Vertex: v, Count: 1, Exclusive: true, Amount: min(n.Size, m.Graph.Size(v))})
		}
		return nil
	})
	return picks, err
}

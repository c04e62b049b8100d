package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/hostlist"
)

// merger fits a graph to the execution part of its R. Flux never rewrites the graph: in a nested
// instance it has the parent's ranks and core ids, in shorthand it has no cores, and it has the nodes
// that the site excludes.
type merger struct {
	described, actual *graph.Graph

	// By vertex of described.
	rank    []int64
	dropped []bool
	id      map[graph.Vertex]int64        // of the cores and GPUs that are renumbered
	host    map[graph.Vertex]graph.Vertex // in actual
	// missing is the vertices of actual that described lacks, in order, each with its parent there.
	missing []orphan
}

type orphan struct{ vertex, parent graph.Vertex }

// merge returns described with the hosts, cores, GPUs and properties of actual, and what is worth a warning.
func merge(described, actual *graph.Graph, limits graph.Limits) (*graph.Graph, []string, error) {
	root := described.Subsystem(graph.Containment).Root()
	if root == graph.None {
		return nil, nil, errors.New("the graph has no root in containment")
	}
	m := &merger{described: described, actual: actual, rank: slices.Repeat([]int64{-1}, described.Len()),
		dropped: make([]bool, described.Len()), id: map[graph.Vertex]int64{}, host: map[graph.Vertex]graph.Vertex{}}
	for v := range graph.Vertex(described.Len()) {
		m.dropped[v] = isListed(described, v) // until it is found in a host
	}
	var undescribed hostlist.Encoder
	for _, v := range m.pairHosts() {
		m.missing = append(m.missing, orphan{v, root})
		undescribed.Add([]byte(actual.Name(v)))
	}
	for _, v := range hostsOf(described) {
		if real, ok := m.host[v]; ok {
			m.fitHost(v, real)
		} else if described.Rank(v) >= 0 {
			m.dropped[v] = true
			below(described, v, func(inside graph.Vertex) { m.dropped[inside] = true })
		}
	}
	var warnings []string
	if names := undescribed.Append(nil); len(names) > 0 {
		warnings = append(warnings, fmt.Sprintf(`the graph in R's "scheduling" key lacks %s, which get only their cores and GPUs`, names))
	}
	g, err := m.build(limits)
	return g, warnings, err
}

// pairHosts finds each host of actual in described, by name or else by rank, and returns those that it cannot.
func (m *merger) pairHosts() (unpaired []graph.Vertex) {
	described, actual := hostsByName(m.described), hostsByName(m.actual)
	paired := map[graph.Vertex]bool{}
	for name, real := range actual {
		// Several brokers may share a host. A nested instance numbers them anew, but in the same order.
		if same := described[name]; len(same) == len(real) {
			for i, v := range same {
				m.host[v] = real[i]
				paired[real[i]] = true
			}
		}
	}
	byRank := map[int64]graph.Vertex{}
	for _, v := range hostsOf(m.described) {
		if _, taken := m.host[v]; !taken {
			byRank[m.described.Rank(v)] = v
		}
	}
	for _, real := range hostsOf(m.actual) {
		if paired[real] {
			continue
		}
		if v, ok := byRank[m.actual.Rank(real)]; ok {
			m.host[v] = real
		} else {
			unpaired = append(unpaired, real)
		}
	}
	return unpaired
}

func hostsByName(g *graph.Graph) map[string][]graph.Vertex {
	hosts := hostsOf(g)
	slices.SortStableFunc(hosts, func(a, b graph.Vertex) int { return cmp.Compare(g.Rank(a), g.Rank(b)) })
	byName := map[string][]graph.Vertex{}
	for _, v := range hosts {
		byName[g.Name(v)] = append(byName[g.Name(v)], v)
	}
	return byName
}

// fitHost gives a host its real rank, cores and GPUs.
func (m *merger) fitHost(v, real graph.Vertex) {
	have, want := map[string][]graph.Vertex{}, map[string][]graph.Vertex{}
	m.rank[v] = m.actual.Rank(real)
	below(m.described, v, func(inside graph.Vertex) {
		m.rank[inside] = m.rank[v]
		typ := m.described.TypeName(inside)
		have[typ] = append(have[typ], inside)
	})
	below(m.actual, real, func(inside graph.Vertex) {
		typ := m.actual.TypeName(inside)
		want[typ] = append(want[typ], inside)
	})
	for _, typ := range slices.Sorted(maps.Keys(want)) {
		m.fitLeaves(v, have[typ], want[typ])
	}
}

// fitLeaves pairs a host's vertices of one type with the real ones, which are in order of id. As many
// of each are the same ones renumbered; otherwise they go by id.
func (m *merger) fitLeaves(host graph.Vertex, have, want []graph.Vertex) {
	slices.SortStableFunc(have, func(a, b graph.Vertex) int { return cmp.Compare(m.described.ID(a), m.described.ID(b)) })
	for i, real := range want {
		id, found := m.actual.ID(real), true
		if len(have) != len(want) {
			i, found = slices.BinarySearchFunc(have, id, func(v graph.Vertex, id int64) int { return cmp.Compare(m.described.ID(v), id) })
		}
		if !found {
			m.missing = append(m.missing, orphan{real, host})
			continue
		}
		m.dropped[have[i]] = false
		if m.described.ID(have[i]) != id {
			m.id[have[i]] = id
		}
	}
}

func specOf(g *graph.Graph, v graph.Vertex) graph.Spec {
	return graph.Spec{Type: g.TypeName(v), Basename: g.Basename(v), Name: g.Name(v), ID: g.ID(v), UniqID: g.UniqID(v),
		Rank: g.Rank(v), Size: g.Size(v), Unit: g.Unit(v), Down: g.Down(v), Properties: g.Properties(v)}
}

// fitted returns what a vertex of described becomes.
func (m *merger) fitted(v graph.Vertex) graph.Spec {
	spec := specOf(m.described, v)
	spec.Rank = m.rank[v]
	if id, ok := m.id[v]; ok {
		spec.ID, spec.Name = id, ""
	}
	if real, ok := m.host[v]; ok {
		spec.Name = m.actual.Name(real)
		spec.Down = false // Flux says which hosts are up
		spec.Properties = slices.Clone(spec.Properties)
		for _, p := range m.actual.Properties(real) {
			if _, has := m.described.Property(v, p.Key); !has {
				spec.Properties = append(spec.Properties, p)
			}
		}
	}
	return spec
}

func (m *merger) build(limits graph.Limits) (*graph.Graph, error) {
	b := graph.NewBuilder(limits)
	made := make([]graph.Vertex, m.described.Len())
	var nextUniqID int64
	for v := range graph.Vertex(len(made)) {
		made[v] = graph.None
		if !m.dropped[v] {
			made[v] = b.Add(m.fitted(v))
		}
		nextUniqID = max(nextUniqID, m.described.UniqID(v)+1)
	}
	for _, s := range m.described.Subsystems() {
		if s.Root() != graph.None && !m.dropped[s.Root()] {
			b.SetRoot(s.Name(), made[s.Root()])
		}
		for v := range graph.Vertex(len(made)) {
			for _, child := range s.Children(v) {
				if !m.dropped[v] && !m.dropped[child] {
					b.AddEdge(s.Name(), made[v], made[child])
				}
			}
		}
	}
	// The graphs of running jobs name what is in a host by the old path.
	for v, real := range m.host {
		if m.described.Name(v) != m.actual.Name(real) {
			b.SetPath(graph.Containment, made[v], m.described.Subsystem(graph.Containment).Path(v))
		}
	}
	var adopt func(real, parent graph.Vertex)
	adopt = func(real, parent graph.Vertex) {
		spec := specOf(m.actual, real)
		spec.UniqID = nextUniqID
		nextUniqID++
		v := b.Add(spec)
		b.AddEdge(graph.Containment, parent, v)
		below(m.actual, real, func(child graph.Vertex) { adopt(child, v) })
	}
	for _, o := range m.missing {
		adopt(o.vertex, made[o.parent])
	}
	return b.Build()
}

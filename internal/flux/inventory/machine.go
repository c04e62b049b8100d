// Package inventory translates between Flux's resource sets (R, RFC 20) and the graph: the
// instance's R is the machine, and a job's R is what it holds.
package inventory

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/jgf"
	"github.com/slotwise/slotwise/graph/rv1"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/format/jgfdoc"
)

// Machine is the resources of an instance.
type Machine struct {
	Graph *graph.Graph
	// Expiration is when the instance ends, in Unix seconds; 0 for never.
	Expiration float64
	Warnings   []string

	hosts map[int64]graph.Vertex // by rank
	index *jgfdoc.Index          // made when the first job's graph is read
}

// document is R, with its large parts left as text.
type document struct {
	Execution  jsontext.Value `json:"execution"`
	Scheduling jsontext.Value `json:"scheduling"`

	window Window
}

func parse(r []byte) (*document, error) {
	d := new(document)
	if err := json.Unmarshal(r, d); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(d.Execution, &d.window); err != nil {
		return nil, fmt.Errorf(`its "execution" is missing or malformed: %w`, err)
	}
	d.window.Expiration = Expiration(d.window.Expiration)
	return d, nil
}

// plain returns the document without its scheduling key.
func (d *document) plain() *bytes.Buffer {
	return bytes.NewBuffer(fmt.Appendf(nil, `{"version": 1, "execution": %s}`, []byte(d.Execution)))
}

// hasGraph reports whether the scheduling key is JGF. Other schedulers keep other things there.
func (d *document) hasGraph() bool {
	var key struct {
		Graph, Graphs presence
	}
	return json.Unmarshal(d.Scheduling, &key, json.MatchCaseInsensitiveNames(true)) == nil && bool(key.Graph || key.Graphs)
}

// presence records that a member is there, without keeping it.
type presence bool

func (p *presence) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	*p = true
	return d.SkipValue()
}

// Window is the time for which a resource set is valid, in Unix seconds. An expiration of 0 is none.
type Window struct {
	Start      float64 `json:"starttime"`
	Expiration float64 `json:"expiration"`
}

// Expiration returns an expiration that Flux gave, or 0 if it stands for none. Fluxion writes a time
// a century or more ahead for that.
func Expiration(given float64) float64 {
	const year2100 = 4102444800
	if given < 0 || given > year2100 {
		return 0
	}
	return given
}

// Read returns the machine that an instance's R describes. With JGF under "scheduling", that gives
// the levels and the other resources, while "execution" says which nodes, cores and GPUs there are.
func Read(r []byte, limits graph.Limits) (*Machine, error) {
	d, err := parse(r)
	if err != nil {
		return nil, err
	}
	m := &Machine{Expiration: d.window.Expiration}
	m.Graph, err = rv1.Read(d.plain(), limits)
	if err != nil {
		return nil, err
	}
	if d.hasGraph() {
		described, err := jgf.Read(bytes.NewReader(r), limits)
		if err == nil {
			m.Graph, m.Warnings, err = trim(described, m.Graph)
		}
		if err != nil {
			return nil, fmt.Errorf(`its "scheduling" key: %w`, err)
		}
	} else if d.Scheduling.Kind() == '{' {
		m.Warnings = []string{`R's "scheduling" key holds no JGF graph, so only nodes, cores and GPUs are scheduled`}
	}
	m.hosts = hostsByRank(m.Graph)
	return m, nil
}

func hostsByRank(g *graph.Graph) map[int64]graph.Vertex {
	hosts := map[int64]graph.Vertex{}
	for _, v := range hostsOf(g) {
		if rank := g.Rank(v); rank >= 0 {
			hosts[rank] = v
		}
	}
	return hosts
}

// hostsOf returns the vertices that may stand for a broker.
func hostsOf(g *graph.Graph) (hosts []graph.Vertex) {
	for v := range graph.Vertex(g.Len()) {
		if g.Has(v) && isHost(g, v) {
			hosts = append(hosts, v)
		}
	}
	return hosts
}

func isHost(g *graph.Graph, v graph.Vertex) bool {
	return g.TypeName(v) == "node" || g.TypeName(v) == "storage_node"
}

// isListed reports whether v is of a type that R_lite lists.
func isListed(g *graph.Graph, v graph.Vertex) bool {
	return g.TypeName(v) == "core" || g.TypeName(v) == "gpu"
}

// below calls visit for each vertex inside v.
func below(g *graph.Graph, v graph.Vertex, visit func(graph.Vertex)) {
	edges := g.Subsystem(graph.Containment)
	var walk func(graph.Vertex)
	walk = func(parent graph.Vertex) {
		for _, child := range edges.Children(parent) {
			if edges.Parents(child)[0] == parent {
				visit(child)
				walk(child)
			}
		}
	}
	walk(v)
}

// Ranks returns the machine's ranks for which keep reports true.
func (m *Machine) Ranks(keep func(rank int64) bool) idset.Set {
	var ranks []int64
	for rank := range m.hosts {
		if keep(rank) {
			ranks = append(ranks, rank)
		}
	}
	return idset.Of(ranks...)
}

// DownInGraph reports whether the graph itself has a rank's host as down.
func (m *Machine) DownInGraph(rank int64) bool { return m.Graph.Down(m.hosts[rank]) }

// Known returns those of the ranks that the machine has. Flux also speaks of excluded and lost ones.
func (m *Machine) Known(ranks idset.Set) idset.Set {
	if ranks.Len() > int64(len(m.hosts)) {
		return m.Ranks(ranks.Has)
	}
	var known []int64
	for rank := range ranks.All() {
		if _, ok := m.hosts[rank]; ok {
			known = append(known, rank)
		}
	}
	return idset.Of(known...)
}

// Forget notes that ranks have left the instance.
func (m *Machine) Forget(ranks idset.Set) {
	for rank := range m.Known(ranks).All() {
		delete(m.hosts, rank)
	}
}

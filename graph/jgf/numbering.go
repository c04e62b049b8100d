package jgf

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/rv1doc"
)

// numbering holds new ranks and ids for the vertices of a graph.
type numbering struct {
	g           *graph.Graph
	containment *graph.Subsystem
	rank, id    []int64 // by vertex
	numbered    []bool  // by vertex: a vertex that two hosts share goes with the first
	excluded    map[graph.Vertex]bool
	changed     bool
}

func newNumbering(g *graph.Graph) *numbering {
	n := &numbering{
		g: g, containment: g.Subsystem(graph.Containment), excluded: map[graph.Vertex]bool{},
		rank: make([]int64, g.Len()), id: make([]int64, g.Len()), numbered: make([]bool, g.Len()),
	}
	for v := range graph.Vertex(g.Len()) {
		n.rank[v], n.id[v] = g.Rank(v), g.ID(v)
	}
	return n
}

// number gives a rank to a host and to the parts that had its rank. Parts of a type take the listed
// ids, in order, if they are as many.
func (n *numbering) number(host graph.Vertex, rank int64, children []rv1doc.NamedSet) {
	g := n.g
	n.numbered[host] = true
	parts := n.takeParts(nil, host)
	n.set(&n.rank[host], rank)
	for _, part := range parts {
		if g.Rank(part) >= 0 && g.Rank(part) == g.Rank(host) {
			n.set(&n.rank[part], rank)
		}
	}
	for _, listed := range children {
		ofType := slices.DeleteFunc(slices.Clone(parts), func(v graph.Vertex) bool { return g.TypeName(v) != listed.Name })
		if int64(len(ofType)) != listed.IDs.Len() {
			continue
		}
		slices.SortStableFunc(ofType, func(a, b graph.Vertex) int { return cmp.Compare(g.ID(a), g.ID(b)) })
		for id := range listed.IDs.All() {
			n.set(&n.id[ofType[0]], id)
			ofType = ofType[1:]
		}
	}
}

// exclude takes down a host that the instance cannot run anything on. Its old rank may now be another's.
func (n *numbering) exclude(host graph.Vertex) {
	n.number(host, -1, nil)
	n.excluded[host] = true
	n.changed = true
}

func (n *numbering) set(number *int64, to int64) {
	n.changed = n.changed || *number != to
	*number = to
}

// takeParts appends what lies below v, short of another host, and marks it as numbered.
func (n *numbering) takeParts(parts []graph.Vertex, v graph.Vertex) []graph.Vertex {
	for _, child := range n.containment.Children(v) {
		if !n.numbered[child] && !isHost(n.g, child) {
			n.numbered[child] = true
			parts = n.takeParts(append(parts, child), child)
		}
	}
	return parts
}

// rebuild returns a copy of the graph with the new numbers. A name or a path that was made from an id follows it.
func (n *numbering) rebuild(limits graph.Limits) (*graph.Graph, error) {
	g, b := n.g, graph.NewBuilder(limits)
	for _, name := range g.Types() {
		b.DeclareType(name)
	}
	for v := range graph.Vertex(g.Len()) {
		name := g.Name(v)
		if n.id[v] != g.ID(v) && name == g.Basename(v)+strconv.FormatInt(g.ID(v), 10) {
			name = ""
		}
		b.Add(graph.Spec{
			Type: g.TypeName(v), Basename: g.Basename(v), Name: name, ID: n.id[v], UniqID: g.UniqID(v), Rank: n.rank[v],
			Size: g.Size(v), Unit: g.Unit(v), Down: g.Down(v) || n.excluded[v], Properties: g.Properties(v),
		})
	}
	for _, s := range g.Subsystems() {
		copySubsystem(b, g, s)
	}
	return b.Build()
}

func copySubsystem(b *graph.Builder, g *graph.Graph, s *graph.Subsystem) {
	b.DeclareSubsystem(s.Name())
	if s.Root() != graph.None {
		b.SetRoot(s.Name(), s.Root())
	}
	var path, usual []byte
	for v := range graph.Vertex(g.Len()) {
		for _, child := range s.Children(v) {
			b.AddEdge(s.Name(), v, child)
		}
		// The edges are now in another order, which may make another of several parents the first.
		path, usual = s.AppendPath(path[:0], v), usual[:0]
		parents := s.Parents(v)
		if len(parents) == 1 {
			usual = g.AppendName(append(s.AppendPath(usual, parents[0]), '/'), v)
		}
		if len(parents) > 1 || !bytes.Equal(path, usual) {
			b.SetPath(s.Name(), v, string(path))
		}
	}
}

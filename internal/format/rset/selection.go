package rset

import "github.com/slotwise/slotwise/graph"

// selection is the part of a graph that a document lists.
type selection struct {
	g         *graph.Graph
	subsystem *graph.Subsystem
	members   []Member
	position  map[graph.Vertex]int // in members
	edges     map[edge]bool        // those listed in the subsystem
}

type edge struct{ parent, child graph.Vertex }

func newSelection(g *graph.Graph, s *graph.Subsystem) *selection {
	return &selection{g: g, subsystem: s, position: map[graph.Vertex]int{}, edges: map[edge]bool{}}
}

// add lists a vertex, which must be new.
func (s *selection) add(m Member) {
	m.Parent = graph.None
	s.position[m.Vertex] = len(s.members)
	s.members = append(s.members, m)
}

func (s *selection) has(v graph.Vertex) bool {
	_, ok := s.position[v]
	return ok
}

// inOutputOrder walks the listed edges from the root.
func (s *selection) inOutputOrder() []Member {
	ordered := make([]Member, 0, len(s.members))
	reached := make([]bool, len(s.members))
	var walk func(parent, v graph.Vertex)
	walk = func(parent, v graph.Vertex) {
		i, listed := s.position[v]
		if !listed || reached[i] {
			return
		}
		reached[i] = true
		before := len(ordered)
		for _, child := range s.subsystem.Children(v) {
			if s.edges[edge{v, child}] {
				walk(v, child)
			}
		}
		if m := s.members[i]; m.Exclusive || len(ordered) > before {
			m.Parent = parent
			ordered = append(ordered, m)
		}
	}
	walk(graph.None, s.subsystem.Root())
	for i, m := range s.members {
		if m.Exclusive && !reached[i] {
			m.Unreached = true
			ordered = append(ordered, m)
		}
	}
	return ordered
}

package scheduler

import (
	"maps"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/slots"
)

// nodeIndex finds the nodes of one graph by name. Of several with one name it has the first.
type nodeIndex struct {
	graph  *graph.Graph
	byName map[string]graph.Vertex
}

// lineageOf returns the node with a name and then its ancestors, or nothing if the machine has no such node.
func (s *Scheduler) lineageOf(node string) (lineage []graph.Vertex) {
	if node == "" {
		return nil
	}
	if s.nodes.graph != s.Graph() {
		s.indexNodes()
	}
	v, found := s.nodes.byName[node]
	if !found {
		return nil
	}
	edges := s.Edges()
	for lineage = append(lineage, v); v != edges.Root() && len(edges.Parents(v)) > 0; lineage = append(lineage, v) {
		v = edges.Parents(v)[0]
	}
	return lineage
}

func (s *Scheduler) indexNodes() {
	g, edges := s.Graph(), s.Edges()
	s.nodes = nodeIndex{g, map[string]graph.Vertex{}}
	seen := map[graph.Vertex]bool{}
	var visit func(v graph.Vertex)
	visit = func(v graph.Vertex) {
		if g.TypeName(v) == slots.LevelNode {
			if _, taken := s.nodes.byName[g.Name(v)]; !taken {
				s.nodes.byName[g.Name(v)] = v
			}
		} else if children := edges.Children(v); len(children) > 0 && !seen[v] {
			seen[v] = true
			for _, child := range children {
				visit(child)
			}
		}
	}
	visit(edges.Root())
}

// placeOf completes a worker's place from the machine.
func (s *Scheduler) placeOf(given map[string]string) map[string]string {
	g, place := s.Graph(), map[string]string{}
	for _, v := range s.lineageOf(given[slots.LevelNode]) {
		place[g.TypeName(v)] = g.Name(v)
	}
	maps.Copy(place, given)
	return place
}

// Drained reports whether a node of the machine is down, or lies in something that is.
func (h fleetHost) Drained(node string) bool {
	return slices.ContainsFunc(h.s.lineageOf(node), h.s.machine.Down)
}

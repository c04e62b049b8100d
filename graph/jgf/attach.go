package jgf

import (
	"io"
	"iter"
	"slices"

	"github.com/slotwise/slotwise/graph"
)

// Attach returns g with the graph in r merged into it. It leaves g as it is.
//
// A node that shares a path and the rank with a vertex of g stands for that vertex, and does not
// change it. The other nodes become new vertices. Only edges with at least one new end are added.
// The cost follows the document and the children of the vertices that it names, not the size of g.
func Attach(g *graph.Graph, r io.Reader) (*graph.Graph, error) {
	l := newLoader(g.Edit())
	l.old, l.index = g, newFinder(g)
	return l.load(r, graph.Limits{})
}

// grownParents yields, in order, the vertices that the document may have given children in s.
func (l *loader) grownParents(g *graph.Graph, s *graph.Subsystem) iter.Seq[graph.Vertex] {
	var old []graph.Vertex
	if l.old != nil {
		old = slices.DeleteFunc(slices.Clone(l.vertexOf), func(v graph.Vertex) bool { return v >= l.firstNew })
		slices.Sort(old)
		old = slices.Compact(old)
	}
	return func(yield func(graph.Vertex) bool) {
		for _, v := range old {
			if len(s.Children(v)) > 1 && !yield(v) {
				return
			}
		}
		for v := l.firstNew; int(v) < g.Len(); v++ {
			if len(s.Children(v)) > 1 && !yield(v) {
				return
			}
		}
	}
}

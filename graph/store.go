package graph

import (
	"errors"
	"fmt"
	"slices"

	dgraph "github.com/dominikbraun/graph"
)

// Store returns a read-only view of s for the algorithms of github.com/dominikbraun/graph.
// It holds the root and every vertex that has an edge in s, each with its name and type as the
// attributes "label" and "type". Every edge weighs 1. Changes fail with [errors.ErrUnsupported].
func (s *Subsystem) Store() dgraph.Store[Vertex, Vertex] { return store{s} }

type store struct{ s *Subsystem }

var errReadOnly = fmt.Errorf("the view of a subsystem is read-only: %w", errors.ErrUnsupported)

func (st store) has(v Vertex) bool {
	s := st.s
	return s.g.Has(v) && (v == s.root || len(s.Parents(v)) > 0 || len(s.Children(v)) > 0)
}

func (st store) Vertex(v Vertex) (Vertex, dgraph.VertexProperties, error) {
	if !st.has(v) {
		return None, dgraph.VertexProperties{}, dgraph.ErrVertexNotFound
	}
	attributes := map[string]string{"label": st.s.g.Name(v), "type": st.s.g.TypeName(v)}
	return v, dgraph.VertexProperties{Attributes: attributes}, nil
}

// ListVertices returns the vertices in creation order.
func (st store) ListVertices() ([]Vertex, error) {
	var all []Vertex
	for v := range Vertex(st.s.g.Len()) {
		if st.has(v) {
			all = append(all, v)
		}
	}
	return all, nil
}

func (st store) VertexCount() (int, error) {
	all, err := st.ListVertices()
	return len(all), err
}

func (st store) Edge(parent, child Vertex) (dgraph.Edge[Vertex], error) {
	if !st.has(child) || !slices.Contains(st.s.Parents(child), parent) {
		return dgraph.Edge[Vertex]{}, dgraph.ErrEdgeNotFound
	}
	return unitEdge(parent, child), nil
}

// ListEdges returns the edges by parent, each parent's in edge order.
func (st store) ListEdges() ([]dgraph.Edge[Vertex], error) {
	all := make([]dgraph.Edge[Vertex], 0, st.s.edges)
	for parent := range Vertex(st.s.g.Len()) {
		for _, child := range st.s.Children(parent) {
			all = append(all, unitEdge(parent, child))
		}
	}
	return all, nil
}

func unitEdge(parent, child Vertex) dgraph.Edge[Vertex] {
	return dgraph.Edge[Vertex]{Source: parent, Target: child, Properties: dgraph.EdgeProperties{Weight: 1}}
}

func (store) AddVertex(Vertex, Vertex, dgraph.VertexProperties) error { return errReadOnly }
func (store) RemoveVertex(Vertex) error                               { return errReadOnly }
func (store) AddEdge(Vertex, Vertex, dgraph.Edge[Vertex]) error       { return errReadOnly }
func (store) UpdateEdge(Vertex, Vertex, dgraph.Edge[Vertex]) error    { return errReadOnly }
func (store) RemoveEdge(Vertex, Vertex) error                         { return errReadOnly }

package graphcodec

import (
	"errors"
	"fmt"
	"math"

	"github.com/slotwise/slotwise/graph"
)

// EncodeEdit returns the binary form of the edit that made g of old, at a cost that follows the
// edit. It fails unless g was built from old.Edit(). Properties that were set on old's vertices
// after that call are no part of the edit.
func EncodeEdit(old, g *graph.Graph) ([]byte, error) {
	changes, ok := g.ChangesFrom(old)
	if !ok {
		return nil, errors.New("the graph is not a direct edit of the earlier one")
	}
	out := appendUint(appendUint([]byte(editMagic), version), old.Len())
	out = appendVertices(out, g, graph.Vertex(old.Len()))
	out = appendValues(appendUint(out, len(changes.Removed)), changes.Removed, func(v graph.Vertex) int64 { return int64(v) })

	numbers := map[string]int{}
	out = appendUint(out, len(g.Subsystems()))
	for i, s := range g.Subsystems() {
		numbers[s.Name()] = i
		out = appendUint(appendString(out, s.Name()), int(s.Root())+1)
	}
	out = appendUint(out, len(changes.Edges))
	out = appendValues(out, changes.Edges, func(e graph.AddedEdge) int64 {
		if e.Moved {
			return int64(2*numbers[e.Subsystem] + 1)
		}
		return int64(2 * numbers[e.Subsystem])
	})
	out = appendValues(out, changes.Edges, func(e graph.AddedEdge) int64 { return int64(e.Parent) })
	out = appendValues(out, changes.Edges, func(e graph.AddedEdge) int64 { return int64(e.Child) })
	out = appendUint(out, len(changes.Paths))
	for _, p := range changes.Paths {
		out = appendString(appendUint(appendUint(out, numbers[p.Subsystem]), int(p.Vertex)), p.Path)
	}
	return seal(out), nil
}

// appendValues appends a column with a value for each item.
func appendValues[T any](dst []byte, items []T, value func(T) int64) []byte {
	values := make([]int64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return appendColumn(dst, values)
}

// An edit is an encoded edit that has been parsed, with its columns not yet expanded.
type edit struct {
	from               int // the length of the graph that it applies to
	vertices           vertices
	removed            column
	subsystems         []subsystem // names and roots
	way, parent, child column
	paths              []graph.GivenPath
}

// ApplyEdit returns the graph that EncodeEdit was given, given one that looks like the earlier graph.
// The limits are those of old.
func ApplyEdit(old *graph.Graph, data []byte) (*graph.Graph, error) {
	r, err := open(data, editMagic, "edit of a graph")
	if err != nil {
		return nil, err
	}
	e := r.edit()
	if err := r.close(); err != nil {
		return nil, err
	}
	if e.from != old.Len() {
		return nil, fmt.Errorf("the encoded edit is for a graph of %d vertices, not one of %d", e.from, old.Len())
	}
	builder := old.Edit()
	if err := builder.Grow(int64(e.vertices.kind.size), int64(e.way.size)); err != nil {
		return nil, err
	}
	if err := e.vertices.addTo(builder); err != nil {
		return nil, err
	}
	for _, v := range e.removed.expand() {
		if v < 0 || v >= int64(old.Len()) || !old.Has(graph.Vertex(v)) {
			return nil, fmt.Errorf("the encoded edit removes vertex %d, which the graph does not have", v)
		}
		builder.Remove(graph.Vertex(v))
	}
	if err := e.join(builder); err != nil {
		return nil, err
	}
	return builder.Build()
}

func (r *reader) edit() *edit {
	e := &edit{from: r.uint(math.MaxInt32)}
	e.vertices = r.vertices()
	e.removed = r.column(r.uint(e.from))
	n := min(e.from+e.vertices.kind.size, math.MaxInt32)
	e.subsystems = readList(r, func() subsystem { return subsystem{name: r.string(), root: graph.Vertex(r.uint(n) - 1)} })
	edges := r.uint(math.MaxInt32)
	e.way, e.parent, e.child = r.column(edges), r.column(edges), r.column(edges)
	e.paths = readList(r, func() graph.GivenPath {
		number := r.uint(len(e.subsystems) - 1)
		if r.err != nil {
			return graph.GivenPath{}
		}
		return graph.GivenPath{Subsystem: e.subsystems[number].name, Vertex: graph.Vertex(r.uint(n - 1)), Path: r.string()}
	})
	return e
}

// join gives the builder the roots, edges and paths.
func (e *edit) join(builder *graph.Builder) error {
	for _, s := range e.subsystems {
		builder.DeclareSubsystem(s.name)
		if s.root != graph.None {
			builder.SetRoot(s.name, s.root)
		}
	}
	parents, children := e.parent.expand(), e.child.expand()
	for i, way := range e.way.expand() {
		if err := checkEdge(builder, parents[i], children[i]); err != nil {
			return err
		}
		if way < 0 || way/2 >= int64(len(e.subsystems)) {
			return fmt.Errorf("the encoded graph is damaged: an edge is in subsystem %d of %d", way/2, len(e.subsystems))
		}
		add := builder.AddEdge
		if way%2 == 1 {
			add = builder.MoveEdge
		}
		add(e.subsystems[way/2].name, graph.Vertex(parents[i]), graph.Vertex(children[i]))
	}
	for _, p := range e.paths {
		builder.SetPath(p.Subsystem, p.Vertex, p.Path)
	}
	return builder.Err()
}

package graph

import (
	"slices"
	"strings"
)

// Subsystem is one way of joining a graph's vertices, such as containment or power.
// It has no cycles, but a vertex may have several parents.
type Subsystem struct {
	g    *Graph
	name string
	root Vertex

	// The dense arrays, which edits share.
	firstChild []int32 // v's children are children[firstChild[v]:firstChild[v+1]]
	children   []Vertex
	parent     []Vertex // the first parent, or None
	// Whole lists that replace those: the ones that edits have changed, and all of several parents.
	childLists, parentLists sparse[[]Vertex]
	edges                   int

	// Paths are computed from the first parent. Only those that differ are stored; "" is no path.
	paths  sparse[string]
	byPath func() map[string][]Vertex // of the stored paths, made when first needed
}

// Name returns the subsystem's name.
func (s *Subsystem) Name() string { return s.name }

// Root returns the subsystem's root, or None.
func (s *Subsystem) Root() Vertex { return s.root }

// Children returns v's children in edge order. The caller must not change the slice.
func (s *Subsystem) Children(v Vertex) []Vertex {
	if list, ok := s.childLists.get(v); ok || int(v)+1 >= len(s.firstChild) {
		return list
	}
	from, to := s.firstChild[v], s.firstChild[v+1]
	return s.children[from:to:to]
}

// Parents returns v's parents in edge order. The caller must not change the slice.
func (s *Subsystem) Parents(v Vertex) []Vertex {
	if list, ok := s.parentLists.get(v); ok || int(v) >= len(s.parent) || s.parent[v] == None {
		return list
	}
	return s.parent[v : v+1 : v+1]
}

// Path returns v's path in the subsystem, or "" if it has none.
func (s *Subsystem) Path(v Vertex) string {
	var buf [96]byte
	return string(s.AppendPath(buf[:0], v))
}

// AppendPath appends v's path, if it has one, to dst.
func (s *Subsystem) AppendPath(dst []byte, v Vertex) []byte {
	if path, ok := s.paths.get(v); ok {
		return append(dst, path...)
	}
	if v != s.root {
		before := len(dst)
		if parents := s.Parents(v); len(parents) > 0 {
			dst = s.AppendPath(dst, parents[0])
		}
		if len(dst) == before {
			return dst
		}
	}
	return s.g.AppendName(append(dst, '/'), v)
}

// UnusualPaths returns, in creation order, the vertices whose paths do not follow from the edges.
// The usual path is the first parent's, if it has one, then a slash and the name; for the root, just those two.
func (s *Subsystem) UnusualPaths() []Vertex {
	var vertices []Vertex
	for v := range s.paths.all() {
		vertices = append(vertices, v)
	}
	slices.Sort(vertices)
	return vertices
}

func (s *Subsystem) indexPaths() map[string][]Vertex {
	index := map[string][]Vertex{}
	for v, path := range s.paths.all() {
		index[path] = append(index[path], v)
	}
	return index
}

// Lookup returns the vertices that have the given path in any subsystem, in creation order.
// A vertex with several parents is found through each of them.
func (g *Graph) Lookup(path string) []Vertex {
	var found []Vertex
	for _, s := range g.subsystems {
		found = s.lookup(found, path)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (s *Subsystem) lookup(found []Vertex, path string) []Vertex {
	// reached[i] holds the vertices whose path is path[:i].
	reached := map[int][]Vertex{}
	if s.root != None {
		if top := s.Path(s.root); top != "" && strings.HasPrefix(path, top) {
			reached[len(top)] = []Vertex{s.root}
		}
	}
	for i := 1; i <= len(path); i++ {
		if i < len(path) && path[i] != '/' {
			continue
		}
		here := append(reached[i], s.byPath()[path[:i]]...)
		slices.Sort(here)
		here = slices.Compact(here)
		if i == len(path) {
			return append(found, here...)
		}
		for _, v := range here {
			s.descend(v, path, i+1, reached)
		}
	}
	return found
}

// descend notes the children of v whose name continues path at the given offset.
func (s *Subsystem) descend(v Vertex, path string, offset int, reached map[int][]Vertex) {
	var buf [64]byte
	rest := path[offset:]
	for _, child := range s.Children(v) {
		name := s.g.AppendName(buf[:0], child)
		if len(name) > len(rest) || rest[:len(name)] != string(name) {
			continue
		}
		if !s.paths.has(child) || len(s.Parents(child)) > 1 {
			reached[offset+len(name)] = append(reached[offset+len(name)], child)
		}
	}
}

package jgf

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/jgfdoc"
)

// finder tells which vertex of a graph a node stands for, or that it is new, without a walk of the graph.
//
// It starts with the roots and the unusual paths. Every other path continues a parent's, so it
// lists a vertex's children when a path first leads through it.
type finder struct {
	g       *graph.Graph
	byPath  map[string]*namesakes
	longest int // of the paths in byPath
	path    []byte
}

// namesakes are the vertices that have one path.
type namesakes struct {
	vertices []graph.Vertex
	first    [1]graph.Vertex // room for the usual case
	sorted   bool
	opened   bool // their children are listed
}

func newFinder(g *graph.Graph) *finder {
	f := &finder{g: g, byPath: map[string]*namesakes{}}
	for _, s := range g.Subsystems() {
		if s.Root() != graph.None {
			f.list(s, s.Root())
		}
		for _, v := range s.UnusualPaths() {
			f.list(s, v)
		}
	}
	return f
}

func (f *finder) list(s *graph.Subsystem, v graph.Vertex) {
	f.path = s.AppendPath(f.path[:0], v)
	at := f.byPath[string(f.path)]
	if at == nil {
		at = &namesakes{}
		at.vertices = at.first[:0]
		f.byPath[string(f.path)] = at
		f.longest = max(f.longest, len(f.path))
	}
	at.vertices, at.sorted = append(at.vertices, v), false
}

// open lists the children of the vertices that have the path.
func (f *finder) open(path []byte) {
	at := f.byPath[string(path)]
	if at == nil || at.opened {
		return
	}
	at.opened = true
	for _, parent := range at.vertices {
		for _, s := range f.g.Subsystems() {
			for _, child := range s.Children(parent) {
				f.list(s, child)
			}
		}
	}
}

// Vertex returns the vertex that shares the rank and one of the paths with n, or None.
// Of several, it takes the one with n's uniq_id, or else the one with the lowest.
func (f *finder) Vertex(n *jgfdoc.Node) graph.Vertex {
	g := f.g
	for _, p := range n.Paths {
		vertices := f.at(p.Text)
		lowest, ok := slices.BinarySearchFunc(vertices, n.Rank, func(v graph.Vertex, rank int64) int { return cmp.Compare(g.Rank(v), rank) })
		if !ok {
			continue
		}
		exact, ok := slices.BinarySearchFunc(vertices, n, func(v graph.Vertex, n *jgfdoc.Node) int {
			return cmp.Or(cmp.Compare(g.Rank(v), n.Rank), cmp.Compare(g.UniqID(v), n.UniqID))
		})
		if ok {
			return vertices[exact]
		}
		return vertices[lowest]
	}
	return graph.None
}

// at returns the vertices that have the path in any subsystem, by rank and uniq_id.
func (f *finder) at(path []byte) []graph.Vertex {
	for i := 1; i < len(path) && i <= f.longest; i++ {
		if path[i] == '/' {
			f.open(path[:i])
		}
	}
	at, g := f.byPath[string(path)], f.g
	if at == nil {
		return nil
	}
	if !at.sorted {
		slices.SortFunc(at.vertices, func(a, b graph.Vertex) int {
			return cmp.Or(cmp.Compare(g.Rank(a), g.Rank(b)), cmp.Compare(g.UniqID(a), g.UniqID(b)), cmp.Compare(a, b))
		})
		at.vertices, at.sorted = slices.Compact(at.vertices), true
	}
	return at.vertices
}

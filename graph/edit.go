package graph

import (
	"maps"
	"slices"
	"weak"
)

// An edit shares the dense arrays of the graph that it starts from, and keeps what differs beside
// them. Once the differences of a series of edits are a good part of the graph, it gets new arrays.
const (
	looseShare = 8    // one vertex in this many may differ from the arrays,
	looseFloor = 1024 // and this many more
)

// Edit returns a builder that starts as a copy of g. It and its Build cost in proportion to what
// changes, since the two graphs share the rest.
func (g *Graph) Edit() *Builder {
	next := &Graph{
		length: g.length, kind: g.kind, id: g.id, rank: g.rank, uniq: g.uniq, added: slices.Clone(g.added),
		kinds: slices.Clip(g.kinds), types: slices.Clip(g.types), typeOf: maps.Clone(g.typeOf), totals: slices.Clone(g.totals),
		names: g.names.fork(), down: g.down.fork(), removed: g.removed.fork(),
		limits: g.limits, loose: g.loose, source: weak.Make(g),
	}
	if last := len(next.added) - 1; last >= 0 {
		next.added[last] = slices.Clip(next.added[last])
	}
	g.propertiesMu.Lock()
	next.properties = g.properties.fork()
	g.properties.disown()
	g.propertiesMu.Unlock()

	b := &Builder{g: next, source: g}
	for _, s := range g.subsystems {
		b.drafts = append(b.drafts, &draft{name: s.name, root: s.root})
		b.sourceEdges += s.edges
	}
	return b
}

// Changes is what an edit did besides adding vertices, types and subsystems and setting roots,
// which the two graphs show. Nothing in Edges or Paths names a removed vertex.
type Changes struct {
	Removed []Vertex    // of the earlier graph, ascending
	Edges   []AddedEdge // in the order given; one may repeat an edge that was there
	Paths   []GivenPath // in the order given
}

// AddedEdge is a call of [Builder.AddEdge], or with Moved, of [Builder.MoveEdge].
type AddedEdge struct {
	Subsystem     string
	Parent, Child Vertex
	Moved         bool
}

// GivenPath is a call of [Builder.SetPath].
type GivenPath struct {
	Subsystem string
	Vertex    Vertex
	Path      string
}

// ChangesFrom returns how g was made, if it was built from old.Edit().
// The caller must not change the slices.
func (g *Graph) ChangesFrom(old *Graph) (Changes, bool) {
	if old == nil || g.source.Value() != old {
		return Changes{}, false
	}
	return g.changes, true
}

// addLoose stores a vertex beyond the dense arrays.
func (g *Graph) addLoose(v addedVertex) {
	if (g.length-len(g.kind))%addedPage == 0 {
		g.added = append(g.added, nil)
	}
	last := &g.added[len(g.added)-1]
	*last = append(*last, v)
}

// buildEdit is Build for a builder that Edit returned.
func (b *Builder) buildEdit() error {
	g, changes := b.g, &b.g.changes
	slices.Sort(changes.Removed)
	changes.Paths = slices.DeleteFunc(changes.Paths, func(p GivenPath) bool { return !g.Has(p.Vertex) })
	changes.Edges = make([]AddedEdge, len(b.edges))
	for i, e := range b.edges {
		changes.Edges[i] = AddedEdge{b.drafts[e.subsystem].name, e.parent, e.child, e.moved}
	}
	for _, d := range b.drafts {
		s := b.newSubsystem(d)
		if err := s.patchFrom(b.source); err != nil {
			return err
		}
		g.subsystems = append(g.subsystems, s)
	}
	g.loose += g.length - b.source.length + len(changes.Removed) + len(changes.Edges)
	if g.loose > g.length/looseShare+looseFloor {
		g.compact()
	}
	return nil
}

// compact moves all vertices and edges to new dense arrays. Nothing that can be seen changes.
func (g *Graph) compact() {
	n := g.length
	dense := &Graph{kind: make([]int32, 0, n), id: make([]int64, 0, n), rank: make([]int32, 0, n)}
	for v := range Vertex(n) {
		dense.addDense(addedVertex{id: g.ID(v), uniq: g.UniqID(v), kind: g.kindIndex(v), rank: int32(g.Rank(v))})
	}
	g.kind, g.id, g.rank, g.uniq = dense.kind, dense.id, dense.rank, dense.uniq
	g.added, g.loose = nil, 0
	for _, s := range g.subsystems {
		s.compact()
	}
}

func (s *Subsystem) compact() {
	n := s.g.length
	firstChild, children := make([]int32, n+1), make([]Vertex, 0, s.edges)
	parent := slices.Repeat([]Vertex{None}, n)
	var several sparse[[]Vertex]
	for v := range Vertex(n) {
		children = append(children, s.Children(v)...)
		firstChild[v+1] = int32(len(children))
		parents := s.Parents(v)
		if len(parents) > 0 {
			parent[v] = parents[0]
		}
		if len(parents) > 1 {
			several.set(v, parents)
		}
	}
	s.firstChild, s.children, s.parent = firstChild, children, parent
	s.childLists, s.parentLists = sparse[[]Vertex]{}, several
}

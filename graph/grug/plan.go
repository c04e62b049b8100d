package grug

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"

	dgraph "github.com/dominikbraun/graph"

	"github.com/slotwise/slotwise/graph"
)

// plan says what a recipe generates. The vertices of one step are a range of numbers,
// so a plan of any size is small, and can be counted before the graph is made.
type plan struct {
	recipe *recipe
	out    map[string]map[string]dgraph.Edge[string]
	b      *graph.Builder
	levels int

	steps           []*step
	births          []*step // the steps that make vertices
	byType          map[string][]*step
	roots           map[string]*step
	vertices, edges int64

	visited map[*node]bool
	factors []int64 // the multi_scale of the edges above, for id_scope

	joined    map[[2]string]bool // the types that some edge joins
	adoptions map[member][]adoption
	pairs     int64 // spent of maxPairs
	pathBytes int64 // spent of maxPathBytes
}

// step is the making of a root, or one recipe edge applied to all instances of its source.
type step struct {
	time   int   // its position in the plan
	edge   *edge // nil for a root
	source *step
	node   *node

	// A step's instances are the count vertices from first on or, for an association, the children of its links.
	count int64
	first graph.Vertex
	links []link

	period int64 // after how many sources the ids repeat
	moves  bool  // whether its links may repeat earlier edges
}

type link struct{ parent, child graph.Vertex }

func (s *step) instance(i int64) graph.Vertex {
	if s.links != nil {
		return s.links[i].child
	}
	return s.first + graph.Vertex(i)
}

// ids returns the id of the first child of the j-th source, and the stride to the next.
func (s *step) ids(j int64) (first, stride int64) {
	e := s.edge
	switch {
	case e.idScope < 0:
		return -1, 0
	case e.idScope == 0:
		return e.idStart, 1
	}
	return e.idStart + j%s.period*e.scale*e.idStride, e.idStride
}

func makePlan(r *recipe, limits graph.Limits) (*plan, error) {
	out, err := r.shape.AdjacencyMap()
	if err != nil {
		return nil, err
	}
	p := &plan{
		recipe: r, out: out, b: graph.NewBuilder(limits), levels: cmp.Or(limits.Levels, graph.DefaultLimits().Levels),
		byType: map[string][]*step{}, roots: map[string]*step{}, visited: map[*node]bool{},
		joined: map[[2]string]bool{}, adoptions: map[member][]adoption{},
	}
	for _, n := range r.nodes {
		if !n.root || p.visited[n] || len(out[n.id]) == 0 {
			continue
		}
		if p.roots[n.subsystem] == nil {
			root := &step{time: len(p.steps), node: n, count: 1}
			p.roots[n.subsystem] = root
			p.steps = append(p.steps, root)
			if err := p.number(root); err != nil {
				return nil, err
			}
		}
		if err := p.walk(n, p.roots[n.subsystem], 1); err != nil {
			return nil, err
		}
	}
	if len(p.steps) == 0 {
		return nil, errors.New(`the recipe generates nothing: it needs a node whose "root" is 1, with an edge from it`)
	}
	return p, nil
}

// walk plans the edges from n, whose instances are those of source, depth first.
func (p *plan) walk(n *node, source *step, level int) error {
	p.visited[n] = true
	if level > p.levels {
		return p.recipe.at(n.element, fmt.Errorf("the recipe is over the limit of %d levels", p.levels))
	}
	edgeOf := func(e dgraph.Edge[string]) *edge { return e.Properties.Data.(*edge) }
	inFileOrder := func(a, b dgraph.Edge[string]) int { return cmp.Compare(edgeOf(a).position, edgeOf(b).position) }
	for _, out := range slices.SortedFunc(maps.Values(p.out[n.id]), inFileOrder) {
		target, err := p.recipe.shape.Vertex(out.Target)
		if err != nil {
			return err
		}
		if p.visited[target] {
			continue
		}
		s := &step{time: len(p.steps), edge: edgeOf(out), source: source, node: target}
		if err := p.expand(s); err != nil {
			return p.recipe.at(s.edge.element, err)
		}
		if err := p.walk(target, s, level+1); err != nil {
			return err
		}
	}
	// To give the ids that Fluxion gives, a factor is dropped after every node, even one whose edge added none.
	p.factors = p.factors[:max(len(p.factors)-1, 0)]
	return nil
}

func (p *plan) expand(s *step) error {
	p.steps = append(p.steps, s)
	types := [2]string{s.source.node.typ, s.node.typ}
	s.moves = p.joined[types]
	p.joined[types] = true
	if s.edge.method != multiply {
		return p.associate(s)
	}
	s.period = 1
	scope := min(max(int(s.edge.idScope), 0), len(p.factors))
	for _, factor := range p.factors[len(p.factors)-scope:] {
		s.period = product(s.period, max(factor, 1))
	}
	p.factors = append(p.factors, s.edge.scale)
	s.count = product(s.source.count, s.edge.scale)
	p.edges += s.count
	return p.number(s)
}

// tooMany is a count that is over every limit on vertices.
const tooMany = math.MaxInt32

// product multiplies two counts, stopping at tooMany.
func product(a, b int64) int64 { return min(min(a, tooMany)*min(b, tooMany), tooMany) }

// number gives the next vertex numbers to the instances of s.
func (p *plan) number(s *step) error {
	s.first = graph.Vertex(p.vertices)
	p.vertices += s.count
	if s.count > 0 {
		p.births = append(p.births, s)
		p.byType[s.node.typ] = append(p.byType[s.node.typ], s)
	}
	if p.vertices >= tooMany {
		return p.b.Grow(p.vertices, p.edges) // refuses, and names the limit
	}
	return nil
}

// birth returns the step that makes v.
func (p *plan) birth(v graph.Vertex) *step {
	return p.births[sort.Search(len(p.births), func(i int) bool { return p.births[i].first > v })-1]
}

// generate makes the planned vertices and edges.
func (p *plan) generate() (*graph.Graph, error) {
	b := p.b
	for _, n := range p.recipe.nodes {
		b.DeclareType(n.typ)
		b.DeclareSubsystem(n.subsystem)
	}
	for _, e := range p.recipe.edges {
		b.DeclareSubsystem(e.subsystem)
	}
	if err := b.Grow(p.vertices, p.edges); err != nil {
		return nil, err
	}
	var ranks int64
	for _, s := range p.steps {
		spec := graph.Spec{Type: s.node.typ, Basename: s.node.basename, Unit: s.node.unit, Size: s.node.size, Rank: -1}
		ranked := spec.Type == "node"
		add := func(id int64) graph.Vertex {
			spec.ID, spec.UniqID = id, int64(b.Len())
			if ranked {
				spec.Rank = ranks
				ranks++
			}
			return b.Add(spec)
		}
		switch {
		case s.edge == nil:
			b.SetRoot(s.node.subsystem, add(0))
		case s.edge.method != multiply:
			s.addLinks(b)
		case s.count > 0:
			for j := range s.source.count {
				parent := s.source.instance(j)
				first, stride := s.ids(j)
				for i := range s.edge.scale {
					b.AddEdge(s.edge.subsystem, parent, add(first+i*stride))
				}
			}
		}
		if err := cmp.Or(b.Err(), p.setUnusualPaths(s)); err != nil {
			return nil, p.recipe.at(s.node.element, err)
		}
	}
	return b.Build()
}

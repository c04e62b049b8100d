package rset

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/jgfdoc"
	"github.com/slotwise/slotwise/internal/format/jsonscan"
)

// listing is the nodes of a JGF document, as vertices of a graph.
type listing struct {
	*jgfdoc.Document
	g     *graph.Graph
	nodes []Member
}

func readListing(g *graph.Graph, r io.Reader) (*listing, error) {
	l := &listing{g: g}
	index, seen := jgfdoc.NewIndex(g), map[graph.Vertex]bool{}
	// "free_ranks" may come last, and a rank that was given back may since have left the graph.
	// So a node that is not in the graph is an error only once that is known.
	type stray struct {
		rank int64
		err  error
	}
	var strays []stray
	strayRanks := map[int64]bool{}
	doc, err := jgfdoc.Decode(r, graph.Limits{}, func(n *jgfdoc.Node) error {
		v := index.Vertex(n)
		switch {
		case v == graph.None:
			if !strayRanks[n.Rank] {
				strays = append(strays, stray{n.Rank, n.Blame(notInGraph(n))})
				strayRanks[n.Rank] = true
			}
		case seen[v]:
			return fmt.Errorf("an earlier node is also %s; list each vertex once", jsonscan.Quote(g.Name(v)))
		default:
			seen[v] = true
			if err := compare(g, v, n); err != nil {
				return err
			}
		}
		l.nodes = append(l.nodes, Member{Vertex: v, Amount: n.Size, Exclusive: n.Exclusive})
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, s := range strays {
		if !doc.FreeRanks.Has(s.rank) {
			return nil, s.err
		}
	}
	l.Document = doc
	return l, nil
}

// freed reports whether the node's rank has been given back.
func (l *listing) freed(node Member) bool {
	return node.Vertex == graph.None || l.FreeRanks.Has(l.g.Rank(node.Vertex))
}

func notInGraph(n *jgfdoc.Node) error {
	if len(n.Paths) == 0 {
		return errors.New("it has no path to be found by")
	}
	return fmt.Errorf("the graph has no vertex with the path %s and rank %d", jsonscan.Quote(n.Paths[0].Text), n.Rank)
}

// compare checks that n describes v, so that a document made for another machine is not taken for this one's.
func compare(g *graph.Graph, v graph.Vertex, n *jgfdoc.Node) error {
	var differences []string
	texts := func(what, listed, actual string) {
		if listed != actual {
			differences = append(differences, fmt.Sprintf("%s is %s, not %s", what, jsonscan.Quote(actual), jsonscan.Quote(listed)))
		}
	}
	texts("the type", n.Type, g.TypeName(v))
	texts("the basename", n.Basename, g.Basename(v))
	texts("the name", string(n.Name), g.Name(v))
	if n.ID != g.ID(v) {
		differences = append(differences, fmt.Sprintf("the id is %d, not %d", g.ID(v), n.ID))
	}
	if n.Size != g.Size(v) && !isShare(g, v, n) {
		differences = append(differences, fmt.Sprintf("the size is %d, not %d", g.Size(v), n.Size))
	}
	for _, s := range g.Subsystems() {
		if !slices.ContainsFunc(n.Paths, func(p jgfdoc.Path) bool { return p.Subsystem == s.Name() }) && s.Path(v) != "" {
			texts("the path in "+jsonscan.Quote(s.Name()), "", s.Path(v))
		}
	}
	for _, p := range n.Paths {
		actual := ""
		if s := g.Subsystem(p.Subsystem); s != nil {
			actual = s.Path(v)
		}
		if actual != string(p.Text) {
			texts("the path in "+jsonscan.Quote(p.Subsystem), string(p.Text), actual)
		}
	}
	if len(differences) > 0 {
		return fmt.Errorf("it differs from the graph, where %s", strings.Join(differences, "; "))
	}
	return nil
}

// isShare reports whether n's size is an amount that a match can print for v: part of a pool, or of the root.
func isShare(g *graph.Graph, v graph.Vertex, n *jgfdoc.Node) bool {
	if n.Size < 1 || n.Size > g.Size(v) {
		return false
	}
	isLeaf := !slices.ContainsFunc(g.Subsystems(), func(s *graph.Subsystem) bool { return len(s.Children(v)) > 0 })
	return isLeaf && n.Exclusive || slices.ContainsFunc(n.Paths, func(p jgfdoc.Path) bool { return p.IsRoot() })
}

func releasedByJGF(g *graph.Graph, r io.Reader) ([]graph.Vertex, error) {
	l, err := readListing(g, r)
	if err != nil {
		return nil, err
	}
	var vertices []graph.Vertex
	for _, node := range l.nodes {
		if !l.freed(node) {
			vertices = append(vertices, node.Vertex)
		}
	}
	if len(vertices) == 0 {
		return nil, ErrEmpty
	}
	return vertices, nil
}

func (s *selection) readJGF(r io.Reader, shorthand bool) error {
	l, err := readListing(s.g, r)
	if err != nil {
		return err
	}
	for _, node := range l.nodes {
		if !l.freed(node) {
			s.add(node)
		}
	}
	err = l.Edges(func(e jgfdoc.Edge) error {
		parent, child := l.nodes[e.Parent], l.nodes[e.Child]
		if l.freed(parent) || l.freed(child) {
			return nil
		}
		return s.addEdge(parent.Vertex, child.Vertex)
	})
	if err == nil && shorthand {
		s.addDescendants(l)
	}
	return err
}

// addEdge asks the graph which subsystem an edge is in, as documents often leave that out.
func (s *selection) addEdge(parent, child graph.Vertex) error {
	joins := func(in *graph.Subsystem) bool {
		if children, parents := in.Children(parent), in.Parents(child); len(children) < len(parents) {
			return slices.Contains(children, child)
		}
		return slices.Contains(in.Parents(child), parent)
	}
	if joins(s.subsystem) {
		s.edges[edge{parent, child}] = true
	} else if !slices.ContainsFunc(s.g.Subsystems(), joins) {
		return fmt.Errorf("in the graph, %s is not a child of %s", jsonscan.Quote(s.g.Name(child)), jsonscan.Quote(s.g.Name(parent)))
	}
	return nil
}

// addDescendants spells out shorthand: everything inside an exclusive vertex is exclusive too.
func (s *selection) addDescendants(l *listing) {
	containment := s.g.Subsystem(graph.Containment)
	var pending []graph.Vertex
	for _, m := range s.members {
		if m.Exclusive {
			pending = append(pending, m.Vertex)
		}
	}
	for next := 0; next < len(pending); next++ {
		v := pending[next]
		for _, child := range containment.Children(v) {
			if l.FreeRanks.Has(s.g.Rank(child)) {
				continue
			}
			if s.subsystem == containment {
				s.edges[edge{v, child}] = true
			}
			if !s.has(child) {
				s.add(Member{Vertex: child, Amount: s.g.Size(child)})
			}
			if m := &s.members[s.position[child]]; !m.Exclusive {
				m.Exclusive = true
				pending = append(pending, child)
			}
		}
	}
}

package graph

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Build checks the graph for cycles and depth, and returns it. The builder cannot be used again.
func (b *Builder) Build() (*Graph, error) {
	if b.err != nil {
		return nil, b.err
	}
	b.err = errors.New("the graph has already been built")
	g := b.g
	if len(g.removed.pages) > 0 {
		b.edges = slices.DeleteFunc(b.edges, func(e edge) bool { return !g.Has(e.parent) || !g.Has(e.child) })
	}
	build := b.buildWhole
	if b.source != nil {
		build = b.buildEdit
	}
	if err := build(); err != nil {
		return nil, err
	}
	b.edges, b.drafts, b.edgeAt, b.source = nil, []*draft{{}}, nil, nil
	return g, nil
}

func (b *Builder) buildWhole() error {
	for i, d := range b.drafts {
		s := b.newSubsystem(d)
		s.link(b.edges, uint8(i))
		order, err := s.topDown()
		if err != nil {
			return err
		}
		s.keepUnusualPaths(d.paths, order)
		b.g.subsystems = append(b.g.subsystems, s)
	}
	return nil
}

// newSubsystem returns a subsystem with no edges yet.
func (b *Builder) newSubsystem(d *draft) *Subsystem {
	s := &Subsystem{g: b.g, name: d.name, root: d.root}
	if !b.g.Has(s.root) {
		s.root = None
	}
	s.byPath = sync.OnceValue(s.indexPaths)
	return s
}

// link sorts the subsystem's edges by parent, keeping their order.
func (s *Subsystem) link(edges []edge, subsystem uint8) {
	n := s.g.Len()
	s.parent = make([]Vertex, n)
	for v := range s.parent {
		s.parent[v] = None
	}
	later := map[edge]bool{}
	// Counting one place ahead lets the second pass turn each entry into its own start.
	first := make([]int32, n+2)
	for i, e := range edges {
		switch {
		case e.subsystem != subsystem:
			continue
		case s.parent[e.child] == None:
			s.parent[e.child] = e.parent
		case s.parent[e.child] == e.parent || later[e]:
			edges[i].subsystem = maxSubsystems
			continue
		default:
			later[e] = true
			s.parentLists.set(e.child, append(s.Parents(e.child), e.parent))
		}
		first[e.parent+2]++
	}
	for v := 2; v < len(first); v++ {
		first[v] += first[v-1]
	}
	s.children = make([]Vertex, first[n+1])
	for _, e := range edges {
		if e.subsystem == subsystem {
			s.children[first[e.parent+1]] = e.child
			first[e.parent+1]++
		}
	}
	s.firstChild, s.edges = first[:n+1], len(s.children)
}

// topDown lists the vertices level by level, each after all of its parents. It needs them all in the dense arrays.
func (s *Subsystem) topDown() ([]Vertex, error) {
	order := make([]Vertex, 0, len(s.parent))
	for v, parent := range s.parent {
		if parent == None {
			order = append(order, Vertex(v))
		}
	}
	waiting := map[Vertex]int{}
	for v, parents := range s.parentLists.all() {
		waiting[v] = len(parents)
	}
	for level, done := 1, 0; done < len(order); level++ {
		if level > s.g.limits.Levels {
			return nil, fmt.Errorf("subsystem %q is over the limit of %d levels", s.name, s.g.limits.Levels)
		}
		for end := len(order); done < end; done++ {
			for _, child := range s.Children(order[done]) {
				if len(waiting) > 0 && waiting[child] > 1 {
					waiting[child]--
					continue
				}
				order = append(order, child)
			}
		}
	}
	if len(order) < len(s.parent) {
		return nil, s.cycle(order)
	}
	return order, nil
}

// cycle names a cycle among the vertices that topDown could not list.
func (s *Subsystem) cycle(listed []Vertex) error {
	const unlisted, acyclic, climbed = 0, 1, 2
	state := make([]uint8, len(s.parent))
	for _, v := range listed {
		state[v] = acyclic
	}
	var trail []Vertex
	v := Vertex(slices.Index(state, unlisted))
	for state[v] != climbed {
		state[v], trail = climbed, append(trail, v)
		parents := s.Parents(v)
		v = parents[slices.IndexFunc(parents, func(p Vertex) bool { return state[p] != acyclic })]
	}
	trail = append(trail[slices.Index(trail, v):], v)
	slices.Reverse(trail)
	const shown = 8
	var names []string
	for _, v := range trail[:min(len(trail), shown)] {
		names = append(names, fmt.Sprintf("%q", s.g.Name(v)))
	}
	if len(trail) > shown {
		names = append(names, "...")
	}
	return fmt.Errorf("subsystem %q has a cycle: %s; remove one of these edges", s.name, strings.Join(names, " -> "))
}

// keepUnusualPaths stores those of the given paths that cannot be computed.
func (s *Subsystem) keepUnusualPaths(given []string, topDown []Vertex) {
	if len(given) == 0 {
		return
	}
	pathOf := func(v Vertex) string {
		if v == None || int(v) >= len(given) {
			return ""
		}
		return given[v]
	}
	var usual []byte
	for _, v := range topDown {
		path := pathOf(v)
		if path == "" || !s.g.Has(v) {
			continue
		}
		if path == noPath {
			path = ""
		}
		if above := pathOf(s.parent[v]); above != "" && above != noPath && v != s.root {
			usual = s.g.AppendName(append(append(usual[:0], above...), '/'), v)
		} else {
			usual = s.AppendPath(usual[:0], v)
		}
		if path != string(usual) {
			// A reader may have cut the path from a much larger string.
			s.paths.set(v, strings.Clone(path))
		}
	}
}

package grug

import (
	"bytes"
	"fmt"

	"github.com/slotwise/slotwise/graph"
)

// maxPairs bounds the work of a recipe's associations, which can grow with the square of the graph.
const maxPairs = 10_000_000

func (p *plan) spendPairs(n int64) error {
	p.pairs += n
	if p.pairs > maxPairs {
		return fmt.Errorf("the recipe is over the limit of %d associated vertices and pairs", maxPairs)
	}
	return nil
}

// associate links the instances of the step's source to existing vertices of its node's type.
func (p *plan) associate(s *step) error {
	var candidates int64
	for _, birth := range p.byType[s.node.typ] {
		candidates += birth.count
	}
	cost := s.source.count + candidates
	if s.edge.method == associateIn {
		cost = max(cost, product(s.source.count, candidates))
	}
	if err := p.spendPairs(cost); err != nil {
		return err
	}
	matches, err := p.match(s)
	if err != nil {
		return err
	}
	for _, children := range matches {
		s.count += int64(len(children))
	}
	if err := p.spendPairs(max(s.count-cost, 0)); err != nil {
		return err
	}
	s.links = make([]link, 0, s.count)
	for j, children := range matches {
		for _, child := range children {
			s.links = append(s.links, link{s.source.instance(int64(j)), child})
		}
	}
	p.adopt(s)
	p.edges += s.count
	return nil
}

// match returns the children of each source. Sources with the same children share a slice.
func (p *plan) match(s *step) ([][]graph.Vertex, error) {
	var key []byte
	setKey := func(v graph.Vertex, up int64) (err error) {
		if s.edge.method == associateByPath {
			key, err = p.path(key[:0], member{s.edge.pathSubsystem, v}, s.time)
			for ; up > 0 && len(key) > 0; up-- {
				key = key[:bytes.LastIndexByte(key, '/')]
			}
		}
		return err
	}
	byKey := map[string][]graph.Vertex{}
	for _, birth := range p.byType[s.node.typ] {
		for i := range birth.count {
			if err := setKey(birth.instance(i), s.edge.targetUp); err != nil {
				return nil, err
			}
			byKey[string(key)] = append(byKey[string(key)], birth.instance(i))
		}
	}
	matches := make([][]graph.Vertex, s.source.count)
	for j := range s.source.count {
		if err := setKey(s.source.instance(j), s.edge.sourceUp); err != nil {
			return nil, err
		}
		matches[j] = byKey[string(key)]
	}
	return matches, nil
}

func (s *step) addLinks(b *graph.Builder) {
	add := b.AddEdge
	if s.moves {
		add = b.MoveEdge // slower: it indexes every edge
	}
	for _, l := range s.links {
		add(s.edge.subsystem, l.parent, l.child)
	}
}

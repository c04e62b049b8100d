package repl

import (
	"errors"
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/jgf"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/format/rset"
	"github.com/slotwise/slotwise/internal/text"
)

func (s *session) attach(operands []string) error {
	file, err := s.open(operands[0])
	if err != nil {
		return err
	}
	defer file.Close()
	grown, err := jgf.Attach(s.graph(), file)
	if err == nil {
		err = s.setGraph(grown)
	}
	if err != nil {
		return fmt.Errorf("can't attach %q: %w", operands[0], err)
	}
	return nil
}

func (s *session) remove(operands []string) error {
	target, isPath := operands[0], operands[1]
	var doomed []graph.Vertex
	var err error
	switch isPath {
	case "true":
		doomed, err = s.subtreeAt(target)
	case "false":
		doomed, err = s.withRanks(target)
	default:
		return fmt.Errorf("invalid path boolean %q; write true after a path, or false after ranks", text.Excerpt(isPath))
	}
	if err == nil {
		err = s.removeVertices(doomed)
	}
	if err != nil {
		return fmt.Errorf("can't remove %q: %w", text.Excerpt(target), err)
	}
	return nil
}

// subtreeAt returns the last vertex that has a path, and all that is below it.
func (s *session) subtreeAt(path string) ([]graph.Vertex, error) {
	vertices := s.graph().Lookup(path)
	if len(vertices) == 0 {
		return nil, errors.New("no vertex has that path")
	}
	var subtree []graph.Vertex
	top := vertices[len(vertices)-1]
	walkBelow(s.subsystem(), top, map[graph.Vertex]bool{}, func(v, _ graph.Vertex) { subtree = append(subtree, v) })
	return append(subtree, top), nil
}

func (s *session) withRanks(list string) ([]graph.Vertex, error) {
	ranks, err := idset.Parse(list)
	if err != nil {
		return nil, fmt.Errorf("false needs ranks such as 0-3,7: %w", err)
	}
	return rset.WithRanks(s.graph(), ranks)
}

func (s *session) removeVertices(doomed []graph.Vertex) error {
	if slices.Contains(doomed, s.subsystem().Root()) {
		return errors.New("the root of the machine must stay")
	}
	edit := s.graph().Edit()
	for _, v := range doomed {
		edit.Remove(v)
	}
	shrunk, err := edit.Build()
	if err != nil {
		return err
	}
	return s.setGraph(shrunk)
}

func (s *session) setGraph(g *graph.Graph) error {
	s.jobspecs.clear() // a jobspec's warnings depend on the machine's types and units
	return s.traverser.SetGraph(g)
}

// subsystem returns the subsystem that matching follows.
func (s *session) subsystem() *graph.Subsystem { return s.graph().Subsystem(s.config.subsystems[0]) }

// walkBelow visits the vertices strictly below top that are not yet seen, each before its children.
func walkBelow(s *graph.Subsystem, top graph.Vertex, seen map[graph.Vertex]bool, visit func(v, parent graph.Vertex)) {
	for _, v := range s.Children(top) {
		if !seen[v] {
			seen[v] = true
			visit(v, top)
			walkBelow(s, v, seen, visit)
		}
	}
}

package dataflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dominikbraun/graph"

	"github.com/slotwise/slotwise/internal/dataflow/tournament"
	"github.com/slotwise/slotwise/internal/text"
)

// topology is a job graph whose vertices are positions in a list, under their ids.
type topology = graph.Graph[string, int]

// Order checks that the vertices form a graph without cycles, and returns their positions in
// topological order: of those whose producers have all come, the earliest listed is next.
func Order(vertices []Vertex) ([]int, error) {
	g, err := newTopology(vertices)
	if err != nil {
		return nil, err
	}
	consumers, err := g.AdjacencyMap()
	if err != nil {
		return nil, err
	}
	position := make(map[string]int, len(vertices))
	for i, v := range vertices {
		position[v.ID] = i
	}
	waiting := make([]int, len(vertices)) // for how many producers
	for _, edges := range consumers {
		for id := range edges {
			waiting[position[id]]++
		}
	}
	// The library's stable sort goes level by level, which breaks ties another way.
	next := tournament.New(len(vertices), func(a, b int) bool { return waiting[a] < waiting[b] })
	order := make([]int, 0, len(vertices))
	for range vertices {
		i := next.Winner()
		if waiting[i] > 0 {
			return nil, cycleError(g, vertices)
		}
		order = append(order, i)
		next.Withdraw(i)
		for id := range consumers[vertices[i].ID] {
			waiting[position[id]]--
			next.Update(position[id])
		}
	}
	return order, nil
}

func newTopology(vertices []Vertex) (topology, error) {
	if len(vertices) == 0 {
		return nil, errors.New("the job has no vertices; it needs at least one")
	}
	if len(vertices) > MaxVertices {
		return nil, fmt.Errorf("the job has %d vertices, which is over the limit of %d", len(vertices), MaxVertices)
	}
	g := graph.New(func(i int) string { return vertices[i].ID }, graph.Directed())
	for i, v := range vertices {
		if v.ID == "" {
			return nil, fmt.Errorf("vertex number %d has no id; give it one", i+1)
		}
		if len(v.ID) > MaxIDBytes {
			return nil, fmt.Errorf("%v: its id is longer than the limit of %d bytes", v, MaxIDBytes)
		}
		if g.AddVertex(i) != nil {
			return nil, fmt.Errorf("%v: duplicate id; give each vertex its own", v)
		}
	}
	edges := 0
	for _, v := range vertices {
		edges += len(v.Inputs)
		if edges > MaxEdges {
			return nil, fmt.Errorf("%v: its inputs take the job past the limit of %d edges", v, MaxEdges)
		}
		for _, input := range v.Inputs {
			if input.ID == v.ID {
				return nil, fmt.Errorf("%v: it reads from itself, which is a cycle; remove that input", v)
			}
			// Two edges between one pair are legal, and order the pair as one does.
			if err := g.AddEdge(input.ID, v.ID); err != nil && !errors.Is(err, graph.ErrEdgeAlreadyExists) {
				return nil, unknownProducer(v, input.ID, vertices)
			}
		}
	}
	return g, nil
}

func unknownProducer(v Vertex, id string, vertices []Vertex) error {
	ids := make([]string, len(vertices))
	for i, other := range vertices {
		ids[i] = other.ID
	}
	if meant, ok := text.Nearest(text.Excerpt(id), ids); ok && meant != v.ID {
		return fmt.Errorf("%v: unknown producer %s; did you mean %s?", v, quote(id), quote(meant))
	}
	return fmt.Errorf("%v: unknown producer %s; an input must give the id of a vertex", v, quote(id))
}

// cycleError names the earliest listed vertex that is on a cycle, and others that are with it.
func cycleError(g topology, vertices []Vertex) error {
	components, err := graph.StronglyConnectedComponents(g)
	if err != nil {
		return err
	}
	var cycle []int
	for _, ids := range components {
		members := make([]int, len(ids))
		for i, id := range ids {
			members[i], err = g.Vertex(id)
			if err != nil {
				return err
			}
		}
		slices.Sort(members)
		if len(members) > 1 && (cycle == nil || members[0] < cycle[0]) {
			cycle = members
		}
	}
	const named = 8
	var others []string
	for _, i := range cycle[1:min(len(cycle), named)] {
		others = append(others, quote(vertices[i].ID))
	}
	if len(cycle) > named {
		others = append(others, fmt.Sprintf("and %d more", len(cycle)-named))
	}
	return fmt.Errorf("%v: it is on a cycle with %s; remove one of the inputs that join them",
		vertices[cycle[0]], strings.Join(others, ", "))
}

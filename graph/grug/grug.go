// Package grug reads GRUG recipes: GraphML whose few nodes and edges say how to generate a machine.
package grug

import (
	"io"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/xmldoc"
)

// Read generates the graph that a recipe describes.
// A recipe that would pass the limits is refused before any vertex is made.
func Read(r io.Reader, limits graph.Limits) (*graph.Graph, error) {
	doc, err := xmldoc.Parse(r, "graphml")
	if err != nil {
		return nil, err
	}
	recipe, err := readRecipe(doc)
	if err != nil {
		return nil, err
	}
	plan, err := makePlan(recipe, limits)
	if err != nil {
		return nil, err
	}
	return plan.generate()
}

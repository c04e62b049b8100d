// Package jgf reads a machine from the JSON Graph Format.
//
// Both versions of the format are read, as is an Rv1 document that carries a graph under
// "scheduling". The input is streamed, in UTF-8 or marked UTF-16, and errors name the line and the node.
package jgf

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/jgfdoc"
	"github.com/slotwise/slotwise/internal/format/jsonscan"
	"github.com/slotwise/slotwise/internal/format/rv1doc"
)

// Read returns the graph that r describes. Vertices and edges keep the order of the file.
// A node that shares a path and the rank with an earlier one stands for the same vertex.
// In an Rv1 document, "execution" decides the ranks and properties of the nodes.
func Read(r io.Reader, limits graph.Limits) (*graph.Graph, error) {
	l := newLoader(graph.NewBuilder(limits))
	g, err := l.load(r, limits)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(g.Subsystems(), func(s *graph.Subsystem) bool { return s.Root() != graph.None }) {
		return nil, errors.New(`the graph has no root; one node needs a path with a single slash, such as "/cluster0"`)
	}
	if l.execution != nil {
		return asExecuted(g, l.execution, limits)
	}
	return g, nil
}

type loader struct {
	b         *graph.Builder
	firstNew  graph.Vertex
	vertexOf  []graph.Vertex // by the node's position
	paths     *pathTable
	execution *rv1doc.Document // once an Rv1 document has been loaded

	// The graph that is being added to, if any.
	old   *graph.Graph
	index *finder
}

func newLoader(b *graph.Builder) *loader {
	first := graph.Vertex(b.Len())
	return &loader{b: b, firstNew: first, paths: newPathTable(first)}
}

func (l *loader) load(r io.Reader, limits graph.Limits) (*graph.Graph, error) {
	doc, err := jgfdoc.Decode(r, limits, l.addNode)
	if err != nil {
		return nil, err
	}
	l.execution = doc.Execution
	l.paths.endOfNodes()
	// A tree has an edge for each vertex; more can still be added.
	if err := l.b.Grow(0, int64(l.b.Len())-int64(l.firstNew)); err != nil {
		return nil, err
	}
	if err := doc.Edges(l.addEdge); err != nil {
		return nil, err
	}
	l.paths.giveUnusual(l.b)
	l.paths = nil // Build needs the memory
	g, err := l.b.Build()
	if err != nil {
		return nil, err
	}
	if err := l.checkSiblings(g, doc); err != nil {
		return nil, err
	}
	return g, nil
}

func (l *loader) addNode(n *jgfdoc.Node) error {
	v := graph.None
	if l.index != nil {
		v = l.index.Vertex(n)
	}
	if v == graph.None {
		v = l.paths.place(n, graph.Vertex(l.b.Len()))
	}
	l.vertexOf = push(l.vertexOf, v)
	if int(v) < l.b.Len() {
		return nil
	}
	l.b.Add(graph.Spec{
		Type: n.Type, Basename: n.Basename, Name: l.paths.name(n), ID: n.ID, UniqID: n.UniqID, Rank: n.Rank,
		Size: n.Size, Unit: n.Unit, Down: n.Down, Properties: n.Properties,
	})
	for i := range n.Paths {
		p := &n.Paths[i]
		if p.Subsystem != graph.Containment {
			l.b.DeclareSubsystem(p.Subsystem)
		}
		if p.IsRoot() {
			l.b.SetRoot(p.Subsystem, v)
		}
	}
	return l.b.Err()
}

func (l *loader) addEdge(e jgfdoc.Edge) error {
	parent, child := l.vertexOf[e.Parent], l.vertexOf[e.Child]
	switch {
	case child >= l.firstNew:
		l.paths.link(e.Subsystem, parent, child)
	case parent < l.firstNew:
		return nil
	default:
		// A new parent must not give an old vertex a new path.
		path := ""
		if s := l.old.Subsystem(e.Subsystem); s != nil {
			path = s.Path(child)
		}
		l.b.SetPath(e.Subsystem, child, path)
	}
	l.b.AddEdge(e.Subsystem, parent, child)
	return l.b.Err()
}

// checkSiblings refuses two children of one parent with one uniq_id, which orders them in a match.
func (l *loader) checkSiblings(g *graph.Graph, doc *jgfdoc.Document) error {
	var sorted []graph.Vertex
	for _, s := range g.Subsystems() {
		for parent := range l.grownParents(g, s) {
			sorted = append(sorted[:0], s.Children(parent)...)
			slices.SortFunc(sorted, func(a, b graph.Vertex) int {
				return cmp.Or(cmp.Compare(g.UniqID(a), g.UniqID(b)), cmp.Compare(a, b))
			})
			for i := 1; i < len(sorted); i++ {
				if g.UniqID(sorted[i-1]) == g.UniqID(sorted[i]) {
					return l.blameSiblings(g, doc, parent, sorted[i-1], sorted[i])
				}
			}
		}
	}
	return nil
}

func (l *loader) blameSiblings(g *graph.Graph, doc *jgfdoc.Document, parent, first, second graph.Vertex) error {
	clash := fmt.Errorf("%s and %s, both children of %s, have the uniq_id %d; give each its own",
		jsonscan.Quote(g.Name(first)), jsonscan.Quote(g.Name(second)), jsonscan.Quote(g.Name(parent)), g.UniqID(first))
	return cmp.Or(doc.Edges(func(e jgfdoc.Edge) error {
		if l.vertexOf[e.Parent] == parent && l.vertexOf[e.Child] == second {
			return clash
		}
		return nil
	}), clash)
}

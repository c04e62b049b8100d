package server

import (
	"bytes"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
)

func (s *Server) searchMap(c *call) error {
	name, limit := c.query.text("name"), c.query.limit()
	if name == "" {
		return failf(api.CodeInvalid, "give name=, with the start of a name or a whole path")
	}
	machine, err := shapeOf(c)
	if err != nil {
		return err
	}
	drains, err := presentDrains(c)
	if err != nil {
		return err
	}
	return machine.list(c, machine.search(name), limit, drains)
}

// search returns the vertices with a path, or else those whose names start with a text, whatever their case.
// Of those with nothing below them it names only nodes, as every node has a core0.
func (m shape) search(text string) []graph.Vertex {
	if strings.HasPrefix(text, "/") {
		return slices.DeleteFunc(m.graph.Lookup(text), func(v graph.Vertex) bool { return !m.has(v) })
	}
	var whole, begun []graph.Vertex
	var name []byte
	start := []byte(text)
	for v := range graph.Vertex(m.graph.Len()) {
		if !m.has(v) || len(m.edges.Children(v)) == 0 && m.graph.TypeName(v) != nodeType {
			continue
		}
		name = m.graph.AppendName(name[:0], v)
		if bytes.EqualFold(name, start) {
			whole = append(whole, v)
		} else if len(name) > len(start) && bytes.EqualFold(name[:len(start)], start) {
			begun = append(begun, v)
		}
	}
	return append(whole, begun...)
}

func (s *Server) listDown(c *call) error {
	limit := c.query.limit()
	p, err := partOf(c)
	if err != nil {
		return err
	}
	drains, err := presentDrains(c)
	if err != nil {
		return err
	}
	return p.list(c, p.related(slices.Sorted(maps.Keys(drains))), limit, drains)
}

// list answers with the first of some vertices.
func (m shape) list(c *call, vertices []graph.Vertex, limit int, drains drainsByVertex) error {
	list := api.VertexList{Total: len(vertices)}
	err := inTurns(c, func(s *scheduler.Scheduler) (done bool) {
		if len(list.Vertices) == min(limit, len(vertices)) {
			return true
		}
		list.Vertices = append(list.Vertices, m.locate(s, vertices[len(list.Vertices)], drains))
		return false
	})
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, list)
}

// locate describes a vertex, with the nearest drain at or above it.
func (m shape) locate(s *scheduler.Scheduler, v graph.Vertex, drains drainsByVertex) api.Located {
	located := api.Located{Place: m.place(v), Type: m.graph.TypeName(v), Path: m.edges.Path(v)}
	for _, above := range slices.Backward(append(m.ancestors(v), v)) {
		if d := drains[above]; d != nil {
			located.Outage = &api.Outage{Draining: s.Graph().Has(v) && isDraining(s.Usage(v)), Reason: d.Reason, Since: max(d.Since, d.From), Until: d.Until}
			break
		}
	}
	return located
}

type drainsByVertex map[graph.Vertex]*scheduler.Drain

// presentDrains returns, for each vertex that is itself out of service, the drain or open window that lasts longest.
func presentDrains(c *call) (drainsByVertex, error) {
	drains := drainsByVertex{}
	err := c.read(func(view *scheduler.View) {
		for _, d := range view.Drains() {
			if d.From > view.Now().Unix() {
				continue
			}
			for _, v := range d.Vertices {
				if other := drains[v]; other == nil || other.Until != 0 && (d.Until == 0 || d.Until > other.Until) {
					drains[v] = d
				}
			}
		}
	})
	return drains, err
}

// related keeps the vertices that lie above the part or in it.
func (p part) related(vertices []graph.Vertex) []graph.Vertex {
	above := append(p.ancestors(p.vertex), p.vertex)
	children := make(map[graph.Vertex]bool, len(p.children))
	for _, v := range p.children {
		children[v] = true
	}
	var inside func(graph.Vertex) bool
	inside = func(v graph.Vertex) bool { return children[v] || slices.ContainsFunc(p.edges.Parents(v), inside) }
	return slices.DeleteFunc(vertices, func(v graph.Vertex) bool { return !p.has(v) || !slices.Contains(above, v) && !inside(v) })
}

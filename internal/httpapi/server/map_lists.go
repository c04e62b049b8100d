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

func (m shape) locate(v graph.Vertex) api.Located {
	return api.Located{Place: m.place(v), Type: m.graph.TypeName(v), Path: m.edges.Path(v)}
}

func (s *Server) searchMap(c *call) error {
	name, limit := c.query.text("name"), c.query.limit()
	if name == "" {
		return failf(api.CodeInvalid, "give name=, with the start of a name or a whole path")
	}
	machine, err := shapeOf(c)
	if err != nil {
		return err
	}
	found := machine.search(name)
	list := api.FoundList{Total: len(found)}
	for _, v := range found[:min(limit, len(found))] {
		list.Vertices = append(list.Vertices, machine.locate(v))
	}
	return c.reply(http.StatusOK, list)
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
	var drains map[graph.Vertex]*scheduler.Drain
	if err := c.read(func(view *scheduler.View) { drains = presentDrains(view) }); err != nil {
		return err
	}
	down := p.related(slices.Sorted(maps.Keys(drains)))
	list := api.DownList{Total: len(down)}
	down = down[:min(limit, len(down))]
	err = inTurns(c, func(s *scheduler.Scheduler) (done bool) {
		if len(list.Vertices) == len(down) {
			return true
		}
		v := down[len(list.Vertices)]
		list.Vertices = append(list.Vertices, api.DownVertex{Located: p.locate(v), Draining: s.Graph().Has(v) && isDraining(s.Usage(v)),
			Reason: drains[v].Reason, Since: max(drains[v].Since, drains[v].From), Until: drains[v].Until})
		return false
	})
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, list)
}

// presentDrains returns, for each vertex that is itself out of service, the drain or open window that lasts longest.
func presentDrains(view *scheduler.View) map[graph.Vertex]*scheduler.Drain {
	drains := map[graph.Vertex]*scheduler.Drain{}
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
	return drains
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

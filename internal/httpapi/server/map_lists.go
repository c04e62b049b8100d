package server

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/traverser"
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
		if !m.has(v) || len(m.edges.Children(v)) == 0 && m.graph.TypeName(v) != "node" {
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
	w := downWalk{shape: p.shape, limit: limit, seen: map[graph.Vertex]bool{}}
	err = c.inspect(func(s *scheduler.Scheduler) {
		for _, v := range append(p.ancestors(p.vertex), p.vertex) {
			if s.Graph().Has(v) && s.Down(v) {
				w.add(s, v)
			}
		}
	})
	if err != nil {
		return err
	}
	w.push(p.children)
	if err := inTurns(c, w.visitNext); err != nil {
		return err
	}
	return c.reply(http.StatusOK, w.list)
}

// downWalk lists the vertices that are down, in the map's order. It enters only those with something down below them.
type downWalk struct {
	shape
	limit int
	stack []graph.Vertex
	seen  map[graph.Vertex]bool // of those with several parents
	list  api.DownList
}

func (w *downWalk) push(vertices []graph.Vertex) {
	for _, v := range slices.Backward(vertices) {
		if w.seen[v] {
			continue
		}
		if len(w.edges.Parents(v)) > 1 {
			w.seen[v] = true
		}
		w.stack = append(w.stack, v)
	}
}

func (w *downWalk) visitNext(s *scheduler.Scheduler) (done bool) {
	if len(w.stack) == 0 {
		return true
	}
	v := w.stack[len(w.stack)-1]
	w.stack = w.stack[:len(w.stack)-1]
	switch children := w.edges.Children(v); {
	case !s.Graph().Has(v):
	case s.Down(v):
		w.add(s, v)
	case len(children) > 0 && slices.ContainsFunc(s.Usage(v), func(u traverser.Usage) bool { return u.Down+u.Draining > 0 }):
		w.push(children)
	}
	return false
}

func (w *downWalk) add(s *scheduler.Scheduler, v graph.Vertex) {
	w.list.Total++
	if len(w.list.Vertices) < w.limit {
		draining := slices.ContainsFunc(s.Usage(v), func(u traverser.Usage) bool { return u.Draining > 0 })
		w.list.Vertices = append(w.list.Vertices, api.DownVertex{Located: w.locate(v), Draining: draining})
	}
}

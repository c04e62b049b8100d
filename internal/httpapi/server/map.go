package server

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
)

const (
	defaultTiles, maxTiles = 256, 1000
	// mapTurn is how long a map may hold the service's lock before it lets commands in.
	mapTurn = 2 * time.Millisecond
)

type mapAnswer struct {
	api.Map
	// Binned lists the children that are in bins, in order, so that the page can tell which bins a job touches.
	Binned []graph.Vertex `json:"binned,omitempty"`
}

func (s *Server) getMap(c *call) error {
	q := &c.query
	v := graph.Vertex(q.integer("vertex", int64(graph.None), 0, math.MaxInt32))
	from, count := int(q.integer("from", 0, 0, math.MaxInt32)), int(q.integer("count", math.MaxInt32, 1, math.MaxInt32))
	limit, binned := int(q.integer("limit", defaultTiles, 2, maxTiles)), q.flag("binned", false)
	if q.err != nil {
		return q.err
	}
	var m mapper
	var answer mapAnswer
	var found bool
	if err := c.inspect(func(s *scheduler.Scheduler) {
		m.graph, m.edges = s.Graph(), s.Edges()
		if v == graph.None {
			v = m.edges.Root()
		}
		found = m.graph.Has(v) && (v == m.edges.Root() || len(m.edges.Parents(v)) > 0)
		if found {
			answer.Properties = map[string]string{}
			for _, p := range m.graph.Properties(v) {
				answer.Properties[p.Key] = p.Value
			}
		}
	}); err != nil {
		return err
	} else if !found {
		return failf(api.CodeNotFound, "the machine has no vertex %d; leave vertex out to start from its root", v)
	}

	// A graph's shape never changes, so the tiles are laid out without the lock.
	m.show(&answer.Tile, v)
	answer.Ancestors = m.ancestors(v)
	children := m.edges.Children(v)
	children = children[min(from, len(children)):]
	children = children[:min(count, len(children))]
	if len(children) > limit {
		m.bin(&answer.Tile, children, from, limit)
		if binned {
			answer.Binned = children
		}
	} else {
		m.nest(&answer.Tile, children, limit)
	}
	for len(m.unsummed) > 0 {
		if err := c.inspect(m.sum); err != nil {
			return err
		}
	}
	return c.reply(http.StatusOK, answer)
}

// mapper lays out tiles, and then fills in their sums.
type mapper struct {
	graph    *graph.Graph
	edges    *graph.Subsystem
	unsummed []term
}

// term is vertices whose usage is still to be added to a tile.
type term struct {
	tile     *api.Tile
	vertices []graph.Vertex
}

func (m *mapper) place(v graph.Vertex) api.Place {
	return api.Place{Vertex: int32(v), Name: m.graph.Name(v)}
}

func (m *mapper) ancestors(v graph.Vertex) []api.Place {
	var places []api.Place
	for up := m.edges.Parents(v); len(up) > 0; up = m.edges.Parents(up[0]) {
		places = append(places, m.place(up[0]))
	}
	slices.Reverse(places)
	return places
}

// show makes tile that of v.
func (m *mapper) show(tile *api.Tile, v graph.Vertex) {
	*tile = api.Tile{Place: m.place(v), Type: m.graph.TypeName(v), Path: m.edges.Path(v), Children: len(m.edges.Children(v))}
	m.unsummed = append(m.unsummed, term{tile, []graph.Vertex{v}})
}

// nest gives parent a tile for each of children, and goes on down while a whole level fits in room.
func (m *mapper) nest(parent *api.Tile, children []graph.Vertex, room int) {
	level, size := []term{{parent, children}}, len(children)
	for size > 0 && size <= room {
		var below []term
		room, size = room-size, 0
		for _, family := range level {
			family.tile.Tiles = make([]api.Tile, len(family.vertices))
			for i, v := range family.vertices {
				tile := &family.tile.Tiles[i]
				m.show(tile, v)
				below, size = append(below, term{tile, m.edges.Children(v)}), size+tile.Children
			}
		}
		level = below
	}
}

// bin gives parent at most limit bins. Their width is a power of two, as racks' and switches' tend to be.
func (m *mapper) bin(parent *api.Tile, children []graph.Vertex, from, limit int) {
	width := 2
	for width*limit < len(children) {
		width *= 2
	}
	parent.Tiles = make([]api.Tile, (len(children)+width-1)/width)
	for i := range parent.Tiles {
		run := children[i*width : min((i+1)*width, len(children))]
		bin := &api.Bin{From: from + i*width, Count: len(run), Last: m.graph.Name(run[len(run)-1])}
		parent.Tiles[i] = api.Tile{Place: m.place(run[0]), Type: m.graph.TypeName(run[0]), Children: len(run), Bin: bin}
		m.unsummed = append(m.unsummed, term{&parent.Tiles[i], run})
	}
}

// sum adds usage to tiles for one turn at the lock. Commands run between turns, so the tiles of a large map
// may be of slightly different instants, and a vertex may have gone.
func (m *mapper) sum(s *scheduler.Scheduler) {
	for began := time.Now(); len(m.unsummed) > 0; {
		t := &m.unsummed[0]
		if v := t.vertices[0]; s.Graph().Has(v) {
			for _, u := range s.Usage(v) {
				addUsage(t.tile, api.Usage(u))
			}
		}
		t.vertices = t.vertices[1:]
		if len(t.vertices) == 0 {
			m.unsummed = m.unsummed[1:]
		}
		if time.Since(began) > mapTurn {
			return
		}
	}
}

func addUsage(tile *api.Tile, u api.Usage) {
	i, found := slices.BinarySearchFunc(tile.Usage, u.Type, func(u api.Usage, typ string) int { return strings.Compare(u.Type, typ) })
	if !found {
		tile.Usage = slices.Insert(tile.Usage, i, u)
		return
	}
	sum := &tile.Usage[i]
	sum.Total, sum.Allocated = sum.Total+u.Total, sum.Allocated+u.Allocated
	sum.Down, sum.Reserved = sum.Down+u.Down, sum.Reserved+u.Reserved
}

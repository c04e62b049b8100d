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
	"github.com/slotwise/slotwise/traverser"
)

const (
	defaultTiles, maxTiles = 256, 1000
	// mapTurn is how long a map may hold the service's lock before it lets commands in.
	mapTurn = 2 * time.Millisecond

	nodeType = "node"
)

type mapAnswer struct {
	api.Map
	// Binned lists the children that are in bins, in order, so that the page can tell which bins a job touches.
	Binned []graph.Vertex `json:"binned,omitempty"`
}

// part is a vertex, and those of its children that a query names. A graph's shape never changes, so it is read without the lock.
type part struct {
	shape
	vertex   graph.Vertex
	from     int // the position of the first of children
	children []graph.Vertex
}

// partOf returns the part that a call names, or the first fault of its query so far.
func partOf(c *call) (part, error) {
	q := &c.query
	v := graph.Vertex(q.integer("vertex", int64(graph.None), 0, math.MaxInt32))
	from, count := int(q.integer("from", 0, 0, math.MaxInt32)), int(q.integer("count", math.MaxInt32, 1, math.MaxInt32))
	machine, err := shapeOf(c)
	if err != nil {
		return part{}, err
	}
	if v == graph.None {
		v = machine.edges.Root()
	}
	if !machine.has(v) {
		return part{}, failf(api.CodeNotFound, "the machine has no vertex %d; leave vertex out to start from its root", v)
	}
	children := machine.edges.Children(v)
	children = children[min(from, len(children)):]
	return part{machine, v, from, children[:min(count, len(children))]}, nil
}

// shape is the machine's vertices, and the edges that matching follows.
type shape struct {
	graph *graph.Graph
	edges *graph.Subsystem
}

// shapeOf returns the present shape, or the first fault of the query so far.
func shapeOf(c *call) (machine shape, err error) {
	if c.query.err != nil {
		return machine, c.query.err
	}
	err = c.inspect(func(s *scheduler.Scheduler) { machine = shape{s.Graph(), s.Edges()} })
	return machine, err
}

func (m shape) has(v graph.Vertex) bool {
	return m.graph.Has(v) && (v == m.edges.Root() || len(m.edges.Parents(v)) > 0)
}

func (m shape) place(v graph.Vertex) api.Place {
	return api.Place{Vertex: int32(v), Name: m.graph.Name(v)}
}

// ancestors returns those of v from the root down, through first parents.
func (m shape) ancestors(v graph.Vertex) (above []graph.Vertex) {
	for up := m.edges.Parents(v); len(up) > 0; up = m.edges.Parents(up[0]) {
		above = append(above, up[0])
	}
	slices.Reverse(above)
	return above
}

// inTurns calls step until it reports that all is done. Commands run between its turns at the lock, so
// the steps may see different instants, and a vertex may have gone.
func inTurns(c *call, step func(*scheduler.Scheduler) (done bool)) (err error) {
	for done := false; !done && err == nil; {
		err = c.inspect(func(s *scheduler.Scheduler) {
			for began := time.Now(); !done && time.Since(began) <= mapTurn; {
				done = step(s)
			}
		})
	}
	return err
}

func (s *Server) getMap(c *call) error {
	limit, binned := int(c.query.integer("limit", defaultTiles, 2, maxTiles)), c.query.flag("binned", false)
	p, err := partOf(c)
	if err != nil {
		return err
	}
	answer := mapAnswer{Map: api.Map{Properties: map[string]string{}}}
	err = c.inspect(func(*scheduler.Scheduler) {
		for _, property := range p.graph.Properties(p.vertex) {
			answer.Properties[property.Key] = property.Value
		}
	})
	if err != nil {
		return err
	}
	for _, v := range p.ancestors(p.vertex) {
		answer.Ancestors = append(answer.Ancestors, p.place(v))
	}
	m := mapper{shape: p.shape}
	m.show(&answer.Tile, p.vertex)
	if len(p.children) > limit {
		m.bin(&answer.Tile, p.children, p.from, limit)
		if binned {
			answer.Binned = p.children
		}
	} else {
		m.nest(&answer.Tile, p.children, limit)
	}
	if err := inTurns(c, m.sumNext); err != nil {
		return err
	}
	return c.reply(http.StatusOK, answer)
}

// mapper lays out tiles, and then fills in their sums.
type mapper struct {
	shape
	unsummed []term
}

// term is vertices whose usage is still to be added to a tile.
type term struct {
	tile     *api.Tile
	vertices []graph.Vertex
	summed   bool // through their parent, so that only their draining nodes are left to count
}

// show makes tile that of v.
func (m *mapper) show(tile *api.Tile, v graph.Vertex) {
	*tile = api.Tile{Place: m.place(v), Type: m.graph.TypeName(v), Path: m.edges.Path(v), Children: len(m.edges.Children(v))}
	m.unsummed = append(m.unsummed, term{tile: tile, vertices: []graph.Vertex{v}})
}

// nest gives parent a tile for each of children, and goes on down while a whole level fits in room.
func (m *mapper) nest(parent *api.Tile, children []graph.Vertex, room int) {
	level, size := []term{{tile: parent, vertices: children}}, len(children)
	for size > 0 && size <= room {
		var below []term
		room, size = room-size, 0
		for _, family := range level {
			family.tile.Tiles = make([]api.Tile, len(family.vertices))
			for i, v := range family.vertices {
				tile := &family.tile.Tiles[i]
				m.show(tile, v)
				below, size = append(below, term{tile: tile, vertices: m.edges.Children(v)}), size+tile.Children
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
		m.unsummed = append(m.unsummed, term{tile: &parent.Tiles[i], vertices: run})
	}
}

// sumNext adds one vertex's usage to its tile.
func (m *mapper) sumNext(s *scheduler.Scheduler) (done bool) {
	t := m.unsummed[0]
	m.unsummed[0].vertices = t.vertices[1:]
	if len(t.vertices) == 1 {
		m.unsummed = m.unsummed[1:]
	}
	if v := t.vertices[0]; s.Graph().Has(v) {
		usage := s.Usage(v)
		if !t.summed {
			for _, u := range usage {
				addUsage(t.tile, api.Usage(u))
			}
		}
		m.countDraining(t.tile, v, usage)
	}
	return len(m.unsummed) == 0
}

// countDraining adds the draining nodes at and below v to a tile. A node of which jobs hold only
// parts counts as down in a sum, so where any is down, the count has to go to each.
func (m *mapper) countDraining(tile *api.Tile, v graph.Vertex, usage []traverser.Usage) {
	i := slices.IndexFunc(usage, func(u traverser.Usage) bool { return u.Type == nodeType })
	if i < 0 || !isDraining(usage) {
		return
	}
	if nodes := usage[i]; nodes.Down == 0 || m.graph.TypeName(v) == nodeType {
		tile.DrainingNodes += nodes.Down + nodes.Draining
	} else if children := m.edges.Children(v); len(children) > 0 {
		m.unsummed = append(m.unsummed, term{tile: tile, vertices: children, summed: true})
	}
}

func isDraining(usage []traverser.Usage) bool {
	return slices.ContainsFunc(usage, func(u traverser.Usage) bool { return u.Draining > 0 })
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
	sum.Draining += u.Draining
}

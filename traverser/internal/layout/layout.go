// Package layout indexes one subsystem of a graph for matching.
//
// Its unit is the cell: one inner vertex, or a run of up to 64 alike sibling leaves, which a bit
// mask can then address. A Layout never changes once built; [Layout.Edit] makes another for an
// edited graph, in which the cells that stay keep their places.
package layout

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/slotwise/slotwise/graph"
)

// ID is a cell's position in Cells, which is after its parent's. Siblings are together, by
// ascending uniq_id. Only after an Edit can Vacant cells lie among them.
type ID int32

const (
	// Top is a cell above the root that stands for no vertex. No cell has it as a child,
	// so it also serves as "none".
	Top ID = 0
	// Root is the cell of the subsystem's root.
	Root ID = 1

	maxRun = 64
)

// Flags are facts about a cell's place in the machine.
type Flags uint8

const (
	// Node marks a node or a storage_node.
	Node Flags = 1 << iota
	// AboveNodes marks a cell with a Node somewhere below it.
	AboveNodes
	// InNode marks a cell with a Node somewhere above it.
	InNode
	// Joined marks a vertex with several parents.
	Joined
	// AboveJoins marks a cell with a Joined one somewhere below it.
	AboveJoins
	// Vacant marks a cell that stands for no vertex, and has no other flag. It is a leaf with
	// Count, Size and Mask 0. Its Type is "slot", which indexes tables and which no request seeks
	// among vertices. Its First is None, or the vertex that it last stood for. Its Parent is the
	// cell for whose children it is kept, or Top.
	Vacant
)

// Cell is Count vertices from First on, whose ids and uniq_ids are consecutive too.
//
// A vertex with several parents has a cell, a link, under each. Real is the one that carries its
// children and its state. Every other cell is its own Real.
type Cell struct {
	Size      int64
	First     graph.Vertex
	Type      graph.Type
	Parent    ID
	Real      ID
	Kids, End ID    // the children are the cells from Kids up to End
	Order     int32 // rises along a depth-first walk in edge order
	Shape     int32 // index into Shapes
	Row       int32 // position among the cells that have, or once had, children
	Count     uint8
	Flags     Flags
}

// Leaf reports whether the cell has no children.
func (c *Cell) Leaf() bool { return c.Kids == c.End }

// Mask has a bit for each of the cell's vertices.
func (c *Cell) Mask() uint64 { return ^uint64(0) >> (maxRun - c.Count) }

// Layout is the part of a graph that one subsystem's root reaches.
type Layout struct {
	Graph     *graph.Graph
	Subsystem *graph.Subsystem
	Cells     []Cell
	Shapes    []Shape
	Types     []TypeInfo // by graph.Type
	Columns   int        // how many types have running totals
	Rows      int        // one more than the last Row
	// Upper is past every cell that is a Node or above one. No Edit lowers it.
	Upper ID
	// Links lists, for each Joined cell, its links other than itself.
	Links map[ID][]ID

	node, storageNode, slot graph.Type
	// By vertex, the cell that it was given. Edits share homes, and add their vertices to laterHomes.
	homes, laterHomes []ID
	nodes             atomic.Pointer[nodeIndex] // nil until it is needed

	// What Edit builds on.
	reserve    span // vacant cells for the children of new cells above nodes
	mostCells  int
	census     map[trait]int64  // how many vertices have each
	shapeOf    map[string]int32 // by key
	freeShapes []int32
}

// New indexes s, which must have a root. The counted types are sure to get running totals.
func New(g *graph.Graph, s *graph.Subsystem, counted []graph.Type) *Layout {
	l := newLayout(g, s)
	l.homes = make([]ID, g.Len())
	l.cut()
	l.describeTypes(counted)
	l.describeShapes()
	return l
}

func newLayout(g *graph.Graph, s *graph.Subsystem) *Layout {
	l := &Layout{Graph: g, Subsystem: s, Links: map[ID][]ID{}}
	l.node, _ = g.TypeNamed("node")
	l.storageNode, _ = g.TypeNamed("storage_node")
	l.slot, _ = g.TypeNamed("slot")
	return l
}

// homesFrom returns the homes of v and of the vertices after it in its run.
func (l *Layout) homesFrom(v graph.Vertex) []ID {
	if int(v) < len(l.homes) {
		return l.homes[v:]
	}
	return l.laterHomes[int(v)-len(l.homes):]
}

// CellOf returns the real cell of v and v's bit in it, or Top if the root does not reach v.
func (l *Layout) CellOf(v graph.Vertex) (ID, uint64) {
	if v < 0 || int(v) >= l.Graph.Len() {
		return Top, 0
	}
	c := l.homesFrom(v)[0]
	// An edit may have vacated the cell, or given it to other vertices.
	bit := uint32(v - l.Cells[c].First)
	if c == Top || bit >= uint32(l.Cells[c].Count) {
		return Top, 0
	}
	return c, 1 << bit
}

// HasJoins reports whether any vertex has several parents.
func (l *Layout) HasJoins() bool { return len(l.Links) > 0 }

// Above appends every ancestor of the real cell c to dst, each once, Top included.
func (l *Layout) Above(dst []ID, c ID) []ID {
	if !l.HasJoins() {
		for c != Top {
			c = l.Cells[c].Parent
			dst = append(dst, c)
		}
		return dst
	}
	seen := map[ID]bool{}
	climb := func(link ID) {
		if p := l.Cells[link].Parent; link != Top && !seen[p] {
			seen[p] = true
			dst = append(dst, p)
		}
	}
	for next := len(dst); ; next++ {
		climb(c)
		for _, link := range l.Links[c] {
			climb(link)
		}
		if next == len(dst) {
			return dst
		}
		c = dst[next]
	}
}

// InEdgeOrder appends the children of c to dst in edge order, without the vacant ones.
func (l *Layout) InEdgeOrder(dst []ID, c ID) []ID {
	from, sorted := len(dst), true
	for k := l.Cells[c].Kids; k < l.Cells[c].End; k++ {
		if l.Cells[k].Flags&Vacant != 0 {
			continue
		}
		sorted = sorted && (len(dst) == from || l.Cells[dst[len(dst)-1]].Order < l.Cells[k].Order)
		dst = append(dst, k)
	}
	if !sorted {
		slices.SortFunc(dst[from:], func(a, b ID) int { return cmp.Compare(l.Cells[a].Order, l.Cells[b].Order) })
	}
	return dst
}

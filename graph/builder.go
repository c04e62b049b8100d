package graph

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Limits bounds the graphs that may be built. A zero field takes its default.
type Limits struct {
	Vertices int // default 50 million; there may be twice as many edges
	Levels   int // default 256
}

const (
	defaultVertices = 50_000_000
	defaultLevels   = 256
	maxSubsystems   = 64 // each costs memory for every vertex
	// maxTotal keeps every sum of sizes, and sums of such sums, within 64 bits.
	maxTotal = 1 << 61
)

// DefaultLimits returns the limits that zero fields stand for.
func DefaultLimits() Limits { return Limits{Vertices: defaultVertices, Levels: defaultLevels} }

// Spec describes a new vertex. Every field is taken as it stands, so give them all.
type Spec struct {
	Type       string
	Basename   string
	Name       string // "" for the basename followed by the id
	ID         int64  // -1 for none
	UniqID     int64  // its identity in files, which also orders siblings; usually [Builder.Len]
	Rank       int64  // -1 for none
	Size       int64  // 1, or more for a pool; a vertex of size 0 never matches
	Unit       string
	Down       bool
	Properties []Property
}

// Builder makes a Graph. After its first error it ignores further calls, and Build returns that error.
type Builder struct {
	g        *Graph
	kindOf   map[kind]int32 // nil until it is needed
	lastKind int32
	drafts   []*draft
	edges    []edge
	edgeAt   map[[2]Vertex]int // for MoveEdge: covers edges[:indexed]
	indexed  int
	err      error

	source      *Graph // the graph that is being edited, if any; edges and drafts hold only what is new
	sourceEdges int
}

type edge struct {
	parent, child Vertex
	subsystem     uint8
	moved         bool // it replaces any edge that joins the two in the source
}

// draft is a subsystem under construction.
type draft struct {
	name  string
	root  Vertex
	paths []string // by vertex: "" if not given, noPath if it has none
}

const noPath = "\x00"

// NewBuilder returns a builder of an empty graph.
func NewBuilder(limits Limits) *Builder {
	limits.Vertices = min(cmp.Or(limits.Vertices, defaultVertices), math.MaxInt32/4)
	limits.Levels = cmp.Or(limits.Levels, defaultLevels)
	b := &Builder{g: &Graph{typeOf: map[string]Type{}, limits: limits}}
	for _, name := range builtinTypes {
		b.DeclareType(name)
	}
	b.DeclareSubsystem(Containment)
	return b
}

// Err returns the first error so far.
func (b *Builder) Err() error { return b.err }

// Len returns the Vertex that the next call of Add will return.
func (b *Builder) Len() int { return b.g.Len() }

func (b *Builder) failf(format string, args ...any) {
	if b.err == nil {
		b.err = fmt.Errorf(format, args...)
	}
}

// Grow makes room for more vertices and edges, or fails if they would pass the limit.
func (b *Builder) Grow(vertices, edges int64) error {
	if !b.room(vertices, edges) {
		return b.err
	}
	if g, n := b.g, int(max(vertices, 0)); b.source == nil {
		g.kind, g.id, g.rank = grow(g.kind, n), grow(g.id, n), grow(g.rank, n)
	}
	b.edges = grow(b.edges, int(max(edges, 0)))
	return nil
}

// grow is slices.Grow, but leaves the first allocation to make. slices.Grow clears fresh memory
// in one step that cannot be preempted, and a collection that waits for it doubles a large load's time.
func grow[T any](s []T, n int) []T {
	if cap(s) == 0 {
		return make([]T, 0, n)
	}
	return slices.Grow(s, n)
}

func (b *Builder) room(vertices, edges int64) bool {
	limit := int64(b.g.limits.Vertices)
	if vertices > limit-int64(b.Len()) {
		b.failf("the graph is over the limit of %d vertices", limit)
	} else if edges > 2*limit-int64(b.sourceEdges+len(b.edges)) {
		b.failf("the graph is over the limit of %d edges (twice the limit on vertices)", 2*limit)
	}
	return b.err == nil
}

// DeclareType makes a type known, and fixes its place among the types, before any vertex has it.
func (b *Builder) DeclareType(name string) Type {
	t, ok := b.g.typeOf[name]
	if !ok {
		t = Type(len(b.g.types))
		b.g.types, b.g.typeOf[name], b.g.totals = append(b.g.types, name), t, append(b.g.totals, 0)
	}
	return t
}

// DeclareSubsystem fixes a subsystem's place among the subsystems before it is first used.
func (b *Builder) DeclareSubsystem(name string) { b.subsystem(name) }

func (b *Builder) subsystem(name string) uint8 {
	for i, d := range b.drafts {
		if d.name == name {
			return uint8(i)
		}
	}
	if len(b.drafts) == maxSubsystems {
		b.failf("the graph is over the limit of %d subsystems", maxSubsystems)
		return 0
	}
	b.drafts = append(b.drafts, &draft{name: name, root: None})
	return uint8(len(b.drafts) - 1)
}

// Add creates a vertex. It returns None after an error.
func (b *Builder) Add(spec Spec) Vertex {
	if !b.room(1, 0) || !b.check(&spec) {
		return None
	}
	g, v := b.g, Vertex(b.Len())
	record := addedVertex{id: spec.ID, uniq: spec.UniqID, kind: b.lastKind, rank: int32(spec.Rank)}
	if b.source == nil {
		g.addDense(record)
	} else {
		g.addLoose(record)
	}
	g.length++
	if spec.Name != "" {
		var buf [64]byte
		if spec.Name != string(appendUsualName(buf[:0], spec.Basename, spec.ID)) {
			g.names.set(v, spec.Name)
		}
	}
	if len(spec.Properties) > 0 {
		var list []Property
		for _, p := range spec.Properties {
			list = withProperty(list, p)
		}
		g.properties.set(v, list)
	}
	if spec.Down {
		g.down.set(v, struct{}{})
	}
	return v
}

// addDense appends a vertex to the dense arrays.
func (g *Graph) addDense(v addedVertex) {
	n := len(g.kind)
	g.kind, g.id, g.rank = append(g.kind, v.kind), append(g.id, v.id), append(g.rank, v.rank)
	if g.uniq == nil && v.uniq != int64(n) {
		g.uniq = make([]int64, n, cap(g.id))
		for i := range g.uniq {
			g.uniq[i] = int64(i)
		}
	}
	if g.uniq != nil {
		g.uniq = append(g.uniq, v.uniq)
	}
}

// check validates spec and leaves its kind in lastKind.
func (b *Builder) check(spec *Spec) bool {
	name := func() string { return cmp.Or(spec.Name, string(appendUsualName(nil, spec.Basename, spec.ID))) }
	switch {
	case spec.Type == "":
		b.failf("vertex %q has no type", name())
	case spec.Size < 0:
		b.failf("vertex %q has size %d; a size cannot be negative", name(), spec.Size)
	case spec.Rank < math.MinInt32 || spec.Rank > math.MaxInt32:
		b.failf("vertex %q has rank %d, over the limit of %d", name(), spec.Rank, math.MaxInt32)
	default:
		total := &b.g.totals[b.internKind(spec)]
		if spec.Size > maxTotal-*total {
			b.failf("the sizes of type %q add up to more than the limit of 2^61", spec.Type)
		}
		*total += spec.Size
	}
	return b.err == nil
}

func (b *Builder) internKind(spec *Spec) Type {
	g := b.g
	if len(g.kinds) > 0 {
		// Vertices come in long runs of one kind.
		k := &g.kinds[b.lastKind]
		if k.size == spec.Size && k.basename == spec.Basename && k.unit == spec.Unit && g.types[k.typ] == spec.Type {
			return k.typ
		}
	}
	if b.kindOf == nil {
		b.kindOf = make(map[kind]int32, len(g.kinds))
		for i, k := range g.kinds {
			b.kindOf[k] = int32(i)
		}
	}
	k := kind{b.DeclareType(spec.Type), spec.Basename, spec.Unit, spec.Size}
	index, ok := b.kindOf[k]
	if !ok {
		index = int32(len(g.kinds))
		g.kinds, b.kindOf[k] = append(g.kinds, k), index
	}
	b.lastKind = index
	return k.typ
}

func (b *Builder) valid(v Vertex) bool {
	if v < 0 || int(v) >= b.Len() {
		b.failf("there is no vertex %d", v)
	}
	return b.err == nil
}

// AddEdge makes child the last child of parent. A repeated edge counts once.
// Unless SetPath says otherwise, a vertex's path is its first parent's followed by its own name.
func (b *Builder) AddEdge(subsystem string, parent, child Vertex) {
	if b.valid(parent) && b.valid(child) && b.room(0, 1) {
		b.edges = append(b.edges, edge{parent: parent, child: child, subsystem: b.subsystem(subsystem)})
	}
}

// MoveEdge is AddEdge, except that an edge which already joins the two in any subsystem moves to this one.
func (b *Builder) MoveEdge(subsystem string, parent, child Vertex) {
	if b.edgeAt == nil {
		b.edgeAt = make(map[[2]Vertex]int, len(b.edges))
	}
	for ; b.indexed < len(b.edges); b.indexed++ {
		e := b.edges[b.indexed]
		b.edgeAt[[2]Vertex{e.parent, e.child}] = b.indexed
	}
	if i, ok := b.edgeAt[[2]Vertex{parent, child}]; ok {
		b.edges[i].subsystem = b.subsystem(subsystem)
		return
	}
	b.AddEdge(subsystem, parent, child)
	if b.err == nil && b.source != nil {
		b.edges[len(b.edges)-1].moved = true
	}
}

// SetRoot makes v the root of a subsystem, which can have only one.
func (b *Builder) SetRoot(subsystem string, v Vertex) {
	if !b.valid(v) {
		return
	}
	d := b.drafts[b.subsystem(subsystem)]
	if d.root != None && d.root != v {
		b.failf("subsystem %q has two roots, %q and %q", subsystem, b.g.Name(d.root), b.g.Name(v))
	}
	d.root = v
}

// SetPath gives v a path in a subsystem, whatever its edges. The empty path leaves it without one.
func (b *Builder) SetPath(subsystem string, v Vertex, path string) {
	if !b.valid(v) {
		return
	}
	d := b.drafts[b.subsystem(subsystem)]
	if b.source != nil {
		if path == noPath {
			path = ""
		}
		// A reader may have cut the path from a much larger string.
		b.g.changes.Paths = append(b.g.changes.Paths, GivenPath{d.name, v, strings.Clone(path)})
		return
	}
	if missing := int(v) + 1 - len(d.paths); missing > 0 {
		d.paths = append(d.paths, make([]string, missing)...)
	}
	d.paths[v] = cmp.Or(path, noPath)
}

// Remove deletes v and its edges, but not its children. Its number is not used again.
func (b *Builder) Remove(v Vertex) {
	g := b.g
	if !b.valid(v) || !g.Has(v) {
		return
	}
	g.removed.set(v, struct{}{})
	g.properties.delete(v)
	g.down.delete(v)
	if b.source != nil && int(v) < b.source.Len() {
		g.changes.Removed = append(g.changes.Removed, v)
	}
}

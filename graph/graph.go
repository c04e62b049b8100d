// Package graph holds the shape of a machine: its vertices, and the subsystems that join them.
//
// A Graph knows nothing of jobs. Its shape never changes; [Graph.Edit] makes a new one in which
// every surviving vertex keeps its number. Package load reads one from a file.
package graph

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"weak"
)

// Vertex is a vertex's position in creation order, from 0.
type Vertex int32

// None stands for no vertex.
const None Vertex = -1

// Type is an interned resource type: an index into [Graph.Types].
type Type int32

// Containment is the subsystem that says what is inside what.
const Containment = "containment"

// Property is a key and its value, which may be empty.
type Property struct{ Key, Value string }

// builtinTypes are known to every graph. Their order decides the order of prune filters.
var builtinTypes = []string{
	"cluster", "core", "socket", "gpu", "node", "rack", "slot", "xor_slot", "ssd", "storage_node",
}

// kind is what many vertices have in common, stored once.
type kind struct {
	typ            Type
	basename, unit string
	size           int64
}

// addedVertex is a vertex that is not in the dense arrays.
type addedVertex struct {
	id, uniq   int64
	kind, rank int32
}

const addedPage = 1024

// Graph is a machine. It is safe for concurrent use, changes to its properties included.
type Graph struct {
	length int

	// The dense arrays: one entry a vertex, with no pointers for the collector to follow.
	kind []int32
	id   []int64
	rank []int32
	uniq []int64 // nil while every uniq_id equals its vertex
	// The vertices after those, which edits have added, in pages of addedPage.
	added [][]addedVertex

	kinds  []kind
	types  []string
	typeOf map[string]Type
	totals []int64 // by Type, removed vertices included

	// The exceptions, which few vertices have.
	names   sparse[string]
	down    sparse[struct{}]
	removed sparse[struct{}]

	propertiesMu sync.RWMutex
	properties   sparse[[]Property] // the slices are shared, and never changed
	revision     atomic.Uint64

	subsystems []*Subsystem
	limits     Limits

	source  weak.Pointer[Graph] // what this is an edit of, if anything
	changes Changes             // from source
	loose   int                 // how many changes the dense arrays lack
}

// Len returns one more than the highest Vertex. Removed vertices leave gaps: see [Graph.Has].
func (g *Graph) Len() int { return g.length }

// Has reports whether v is a vertex of g. The other methods need one that is.
func (g *Graph) Has(v Vertex) bool { return uint(v) < uint(g.length) && !g.removed.has(v) }

func (g *Graph) addedAt(v Vertex) *addedVertex {
	i := uint(v) - uint(len(g.kind))
	return &g.added[i/addedPage][i%addedPage]
}

func (g *Graph) kindIndex(v Vertex) int32 {
	if uint(v) < uint(len(g.kind)) {
		return g.kind[v]
	}
	return g.addedAt(v).kind
}

// Types returns the name of each Type: the built-in ones, then the others as they first appeared.
// The caller must not change the slice.
func (g *Graph) Types() []string { return g.types }

// TypeNamed returns the type with the given name, if the graph knows it.
func (g *Graph) TypeNamed(name string) (Type, bool) {
	t, ok := g.typeOf[name]
	return t, ok
}

// Type returns the type of v.
func (g *Graph) Type(v Vertex) Type { return g.kinds[g.kindIndex(v)].typ }

// TypeName returns the name of v's type, such as "core".
func (g *Graph) TypeName(v Vertex) string { return g.types[g.Type(v)] }

// Basename returns the name of v without its id.
func (g *Graph) Basename(v Vertex) string { return g.kinds[g.kindIndex(v)].basename }

// Size returns how much of its type v provides: 1 for a core, more for a pool.
func (g *Graph) Size(v Vertex) int64 { return g.kinds[g.kindIndex(v)].size }

// Unit returns the unit of v's size, or "".
func (g *Graph) Unit(v Vertex) string { return g.kinds[g.kindIndex(v)].unit }

// ID returns the number in v's name, or -1 if it has none. Vertices may share one.
func (g *Graph) ID(v Vertex) int64 {
	if uint(v) < uint(len(g.id)) {
		return g.id[v]
	}
	return g.addedAt(v).id
}

// Rank returns the broker rank of v, or -1.
func (g *Graph) Rank(v Vertex) int64 {
	if uint(v) < uint(len(g.rank)) {
		return int64(g.rank[v])
	}
	return int64(g.addedAt(v).rank)
}

// UniqID returns the identity that v has in files.
func (g *Graph) UniqID(v Vertex) int64 {
	if int(v) >= len(g.kind) {
		return g.addedAt(v).uniq
	}
	if g.uniq == nil {
		return int64(v)
	}
	return g.uniq[v]
}

// Down reports whether v was down when it was loaded. A traverser keeps the live status.
func (g *Graph) Down(v Vertex) bool { return g.down.has(v) }

// Name returns the name of v, such as "core17".
func (g *Graph) Name(v Vertex) string {
	var buf [32]byte
	return string(g.AppendName(buf[:0], v))
}

// AppendName appends the name of v to dst.
func (g *Graph) AppendName(dst []byte, v Vertex) []byte {
	if name, ok := g.names.get(v); ok {
		return append(dst, name...)
	}
	return appendUsualName(dst, g.Basename(v), g.ID(v))
}

func appendUsualName(dst []byte, basename string, id int64) []byte {
	dst = append(dst, basename...)
	if id == -1 {
		return dst
	}
	return strconv.AppendInt(dst, id, 10)
}

// Properties returns the properties of v, sorted by key. The caller must not change the slice.
func (g *Graph) Properties(v Vertex) []Property {
	g.propertiesMu.RLock()
	defer g.propertiesMu.RUnlock()
	list, _ := g.properties.get(v)
	return list
}

// Property returns the value of one property of v.
func (g *Graph) Property(v Vertex, key string) (value string, ok bool) {
	list := g.Properties(v)
	if i, found := findProperty(list, key); found {
		return list[i].Value, true
	}
	return "", false
}

// SetProperty adds or replaces a property of v. Properties are all that can change in a Graph.
func (g *Graph) SetProperty(v Vertex, key, value string) {
	g.changeProperties(v, func(list []Property) []Property { return withProperty(list, Property{key, value}) })
}

// DeleteProperty removes a property of v, if it has it.
func (g *Graph) DeleteProperty(v Vertex, key string) {
	g.changeProperties(v, func(list []Property) []Property {
		return slices.DeleteFunc(list, func(p Property) bool { return p.Key == key })
	})
}

func (g *Graph) changeProperties(v Vertex, change func([]Property) []Property) {
	g.propertiesMu.Lock()
	defer g.propertiesMu.Unlock()
	list, _ := g.properties.get(v)
	list = change(slices.Clone(list))
	if len(list) == 0 {
		g.properties.delete(v)
	} else {
		g.properties.set(v, list)
	}
	g.revision.Add(1)
}

// Revision counts the changes to properties, so that what was derived from properties can be renewed.
func (g *Graph) Revision() uint64 { return g.revision.Load() }

func withProperty(list []Property, p Property) []Property {
	i, found := findProperty(list, p.Key)
	if found {
		list[i] = p
		return list
	}
	return slices.Insert(list, i, p)
}

func findProperty(list []Property, key string) (int, bool) {
	return slices.BinarySearchFunc(list, key, func(p Property, key string) int { return strings.Compare(p.Key, key) })
}

// Subsystems returns containment, then the other subsystems as they first appeared.
// The caller must not change the slice.
func (g *Graph) Subsystems() []*Subsystem { return g.subsystems }

// Subsystem returns the subsystem with the given name, or nil.
func (g *Graph) Subsystem(name string) *Subsystem {
	for _, s := range g.subsystems {
		if s.name == name {
			return s
		}
	}
	return nil
}

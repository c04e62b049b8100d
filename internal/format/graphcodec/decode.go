package graphcodec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/slotwise/slotwise/graph"
)

// A body is an encoded graph that has been parsed, with its columns not yet expanded.
type body struct {
	vertices   vertices
	subsystems []subsystem
}

// vertices are those of a graph, or those that an edit adds. Names count from the first of them.
type vertices struct {
	types                []string
	kinds                []graph.Spec
	kind, id, uniq, rank column
	names                []text
}

type subsystem struct {
	name          string
	root          graph.Vertex
	parent, child column
	paths         []text
}

// Decode returns the graph that Encode was given. It checks the checksum, the layout and the limit on
// vertices before it makes room for any vertex.
func Decode(data []byte, limits graph.Limits) (*graph.Graph, error) {
	r, err := open(data, magic, "graph")
	if err != nil {
		return nil, err
	}
	parsed := r.body()
	if err := r.close(); err != nil {
		return nil, err
	}
	return parsed.build(limits)
}

// open checks the start, the version and the checksum of data, and returns a reader of the rest.
func open(data []byte, start, what string) (*reader, error) {
	if !bytes.HasPrefix(data, []byte(start)) {
		return nil, errors.New("the data is not an encoded " + what)
	}
	r := &reader{data: data, at: len(start)}
	found := r.uint(math.MaxInt32)
	if r.err == nil && found != version {
		return nil, fmt.Errorf("the encoded %s has version %d and this release reads version %d; use the slotwise that wrote it", what, found, version)
	}
	end := len(data) - crc32.Size
	if end < r.at || crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, fmt.Errorf("the encoded %s is damaged: its checksum is wrong", what)
	}
	r.data = data[:end]
	return r, nil
}

// close returns the first error, given that all should have been read.
func (r *reader) close() error {
	if r.at < len(r.data) {
		r.fail("bytes are left over")
	}
	return r.err
}

func (r *reader) vertices() vertices {
	vs := vertices{types: readList(r, r.string)}
	vs.kinds = readList(r, func() graph.Spec { return r.kind(vs.types) })
	n := r.uint(math.MaxInt32)
	vs.kind, vs.id, vs.uniq, vs.rank = r.column(n), r.column(n), r.column(n), r.column(n)
	vs.names = r.texts(n)
	return vs
}

func (r *reader) body() *body {
	b := &body{vertices: r.vertices()}
	n := b.vertices.kind.size
	b.subsystems = readList(r, func() subsystem {
		s := subsystem{name: r.string(), root: graph.Vertex(r.uint(n) - 1)}
		edges := r.uint(math.MaxInt32)
		s.parent, s.child, s.paths = r.column(edges), r.column(edges), r.texts(n)
		return s
	})
	return b
}

func (r *reader) kind(types []string) graph.Spec {
	typ := r.uint(len(types) - 1)
	if r.err != nil {
		return graph.Spec{}
	}
	return graph.Spec{
		Type: types[typ], Basename: r.string(), Unit: r.string(), Size: r.int(), Down: r.uint(1) == 1,
		Properties: readList(r, func() graph.Property { return graph.Property{Key: r.string(), Value: r.string()} }),
	}
}

func (b *body) build(limits graph.Limits) (*graph.Graph, error) {
	builder := graph.NewBuilder(limits)
	var edges int64
	for _, s := range b.subsystems {
		builder.DeclareSubsystem(s.name)
		edges += int64(s.parent.size)
	}
	if err := builder.Grow(int64(b.vertices.kind.size), edges); err != nil {
		return nil, err
	}
	if err := b.vertices.addTo(builder); err != nil {
		return nil, err
	}
	for _, s := range b.subsystems {
		if err := s.addTo(builder); err != nil {
			return nil, err
		}
	}
	return builder.Build()
}

func (vs *vertices) addTo(builder *graph.Builder) error {
	for _, name := range vs.types {
		builder.DeclareType(name)
	}
	id, uniq, rank, names := vs.id.expand(), vs.uniq.expand(), vs.rank.expand(), vs.names
	for v, kind := range vs.kind.expand() {
		if kind < 0 || kind > int64(len(vs.kinds)) {
			return fmt.Errorf("the encoded graph is damaged: vertex %d has kind %d of %d", v, kind, len(vs.kinds))
		}
		if kind == 0 {
			// A built-in type and no size, so that the gap leaves no other trace.
			builder.Remove(builder.Add(graph.Spec{Type: "cluster", ID: -1, UniqID: int64(builder.Len()), Rank: -1}))
			continue
		}
		spec := vs.kinds[kind-1]
		spec.ID, spec.UniqID, spec.Rank = id[v], uniq[v], rank[v]
		if len(names) > 0 && int(names[0].vertex) == v {
			spec.Name, names = names[0].value, names[1:]
		}
		builder.Add(spec)
	}
	if len(names) > 0 {
		return fmt.Errorf("the encoded graph is damaged: removed vertex %d has a name", names[0].vertex)
	}
	return builder.Err()
}

func (s *subsystem) addTo(builder *graph.Builder) error {
	if s.root != graph.None {
		builder.SetRoot(s.name, s.root)
	}
	children := s.child.expand()
	for i, parent := range s.parent.expand() {
		child := children[i]
		if err := checkEdge(builder, parent, child); err != nil {
			return err
		}
		builder.AddEdge(s.name, graph.Vertex(parent), graph.Vertex(child))
	}
	for _, path := range s.paths {
		builder.SetPath(s.name, path.vertex, path.value)
	}
	return builder.Err()
}

func checkEdge(builder *graph.Builder, parent, child int64) error {
	if min(parent, child) < 0 || max(parent, child) >= int64(builder.Len()) {
		return fmt.Errorf("the encoded graph is damaged: an edge joins vertices %d and %d of %d", parent, child, builder.Len())
	}
	return nil
}

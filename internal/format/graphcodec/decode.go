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
	types                []string
	kinds                []graph.Spec
	kind, id, uniq, rank column
	names                []text
	subsystems           []subsystem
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
	if !bytes.HasPrefix(data, []byte(magic)) {
		return nil, errors.New("the data is not an encoded graph")
	}
	r := &reader{data: data, at: len(magic)}
	if found := r.uint(math.MaxInt32); r.err == nil && found != version {
		return nil, fmt.Errorf("the encoded graph has version %d and this release reads version %d; use the slotwise that wrote it", found, version)
	}
	end := len(data) - crc32.Size
	if end < r.at || crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, errors.New("the encoded graph is damaged: its checksum is wrong")
	}
	r.data = data[:end]
	parsed := r.body()
	if r.at < end {
		r.fail("bytes are left over")
	}
	if r.err != nil {
		return nil, r.err
	}
	return parsed.build(limits)
}

func (r *reader) body() *body {
	b := &body{types: readList(r, r.string)}
	b.kinds = readList(r, func() graph.Spec { return r.kind(b.types) })
	n := r.uint(math.MaxInt32)
	b.kind, b.id, b.uniq, b.rank = r.column(n), r.column(n), r.column(n), r.column(n)
	b.names = r.texts(n)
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
	for _, name := range b.types {
		builder.DeclareType(name)
	}
	var edges int64
	for _, s := range b.subsystems {
		builder.DeclareSubsystem(s.name)
		edges += int64(s.parent.size)
	}
	if err := builder.Grow(int64(b.kind.size), edges); err != nil {
		return nil, err
	}
	if err := b.addVertices(builder); err != nil {
		return nil, err
	}
	for _, s := range b.subsystems {
		if err := s.addTo(builder); err != nil {
			return nil, err
		}
	}
	return builder.Build()
}

func (b *body) addVertices(builder *graph.Builder) error {
	id, uniq, rank, names := b.id.expand(), b.uniq.expand(), b.rank.expand(), b.names
	for v, kind := range b.kind.expand() {
		if kind < 0 || kind > int64(len(b.kinds)) {
			return fmt.Errorf("the encoded graph is damaged: vertex %d has kind %d of %d", v, kind, len(b.kinds))
		}
		if kind == 0 {
			// A built-in type and no size, so that the gap leaves no other trace.
			builder.Remove(builder.Add(graph.Spec{Type: "cluster", ID: -1, UniqID: int64(v), Rank: -1}))
			continue
		}
		spec := b.kinds[kind-1]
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
		if min(parent, child) < 0 || max(parent, child) >= int64(builder.Len()) {
			return fmt.Errorf("the encoded graph is damaged: an edge joins vertices %d and %d of %d", parent, child, builder.Len())
		}
		builder.AddEdge(s.name, graph.Vertex(parent), graph.Vertex(child))
	}
	for _, path := range s.paths {
		builder.SetPath(s.name, path.vertex, path.value)
	}
	return builder.Err()
}

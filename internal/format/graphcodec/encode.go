package graphcodec

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"strconv"

	"github.com/slotwise/slotwise/graph"
)

// Encode returns the binary form of g.
func Encode(g *graph.Graph) []byte {
	out := appendUint([]byte(magic), version)
	out = appendVertices(out, g, 0)
	out = appendUint(out, len(g.Subsystems()))
	for _, s := range g.Subsystems() {
		parents, children := edgesInOrder(g, s)
		out = appendUint(appendString(out, s.Name()), int(s.Root())+1)
		out = appendColumn(appendColumn(appendUint(out, len(parents)), parents), children)
		out = appendTexts(out, unusualPaths(s))
	}
	return seal(out)
}

// appendVertices appends the types of g, and its vertices from first on.
func appendVertices(dst []byte, g *graph.Graph, first graph.Vertex) []byte {
	dst = appendUint(dst, len(g.Types()))
	for _, name := range g.Types() {
		dst = appendString(dst, name)
	}
	values := make([]int64, g.Len()-int(first))
	dst = appendKinds(dst, g, first, values)
	dst = appendColumn(appendUint(dst, len(values)), values)
	for _, attribute := range []func(graph.Vertex) int64{g.ID, g.UniqID, g.Rank} {
		var last int64 // repeated across gaps, to keep them cheap
		for v := first; int(v) < g.Len(); v++ {
			if g.Has(v) {
				last = attribute(v)
			}
			values[v-first] = last
		}
		dst = appendColumn(dst, values)
	}
	return appendTexts(dst, unusualNames(g, first))
}

func seal(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// appendKinds appends the list of kinds, and notes each vertex's in kindOf.
func appendKinds(dst []byte, g *graph.Graph, first graph.Vertex, kindOf []int64) []byte {
	numbers := map[string]int64{}
	var list, kind []byte
	for v := first; int(v) < g.Len(); v++ {
		if !g.Has(v) {
			continue
		}
		kind = appendKind(kind[:0], g, v)
		number, ok := numbers[string(kind)]
		if !ok {
			number = int64(len(numbers) + 1)
			numbers[string(kind)], list = number, append(list, kind...)
		}
		kindOf[v-first] = number
	}
	return append(appendUint(dst, len(numbers)), list...)
}

func appendKind(dst []byte, g *graph.Graph, v graph.Vertex) []byte {
	dst = appendUint(dst, int(g.Type(v)))
	dst = appendString(appendString(dst, g.Basename(v)), g.Unit(v))
	dst = binary.AppendVarint(dst, g.Size(v))
	down := 0
	if g.Down(v) {
		down = 1
	}
	properties := g.Properties(v)
	dst = appendUint(appendUint(dst, down), len(properties))
	for _, p := range properties {
		dst = appendString(appendString(dst, p.Key), p.Value)
	}
	return dst
}

func unusualNames(g *graph.Graph, first graph.Vertex) []text {
	var names []text
	var name, usual []byte
	for v := first; int(v) < g.Len(); v++ {
		if !g.Has(v) {
			continue
		}
		usual = append(usual[:0], g.Basename(v)...)
		if id := g.ID(v); id != -1 {
			usual = strconv.AppendInt(usual, id, 10)
		}
		name = g.AppendName(name[:0], v)
		if !bytes.Equal(name, usual) {
			names = append(names, text{v - first, string(name)})
		}
	}
	return names
}

func unusualPaths(s *graph.Subsystem) []text {
	var paths []text
	for _, v := range s.UnusualPaths() {
		paths = append(paths, text{v, s.Path(v)})
	}
	return paths
}

// edgesInOrder lists the edges child by child, except that an edge waits for those to its parent's
// earlier children. None waits for ever, since both orders came from one list of edges.
func edgesInOrder(g *graph.Graph, s *graph.Subsystem) (parents, children []int64) {
	parents, children = make([]int64, 0, g.Len()), make([]int64, 0, g.Len())
	childrenListed, parentsListed := make([]int32, g.Len()), make([]int32, g.Len())
	var ready []graph.Vertex
	for reached := range graph.Vertex(g.Len()) {
		if g.Has(reached) {
			ready = append(ready, reached)
		}
		for len(ready) > 0 {
			child := ready[len(ready)-1]
			ready = ready[:len(ready)-1]
			for _, parent := range s.Parents(child)[parentsListed[child]:] {
				turns := s.Children(parent)[childrenListed[parent]:]
				if turns[0] != child {
					break
				}
				parents, children = append(parents, int64(parent)), append(children, int64(child))
				childrenListed[parent]++
				parentsListed[child]++
				if len(turns) > 1 && turns[1] <= reached {
					ready = append(ready, turns[1])
				}
			}
		}
	}
	return parents, children
}

package graphcodec

import (
	"encoding/binary"
	"fmt"

	"github.com/slotwise/slotwise/graph"
)

func appendUint(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

func appendString(dst []byte, s string) []byte { return append(appendUint(dst, len(s)), s...) }

// A text is a name or a path that cannot be computed.
type text struct {
	vertex graph.Vertex
	value  string
}

// appendTexts needs texts in the order of their vertices.
func appendTexts(dst []byte, texts []text) []byte {
	dst = appendUint(dst, len(texts))
	previous := graph.None
	for _, t := range texts {
		dst = appendString(appendUint(dst, int(t.vertex-previous-1)), t.value)
		previous = t.vertex
	}
	return dst
}

// A reader returns zeros after its first error.
type reader struct {
	data []byte
	at   int
	err  error
}

func (r *reader) fail(what string) {
	if r.err == nil {
		r.err = fmt.Errorf("the encoded graph is damaged: %s near byte %d", what, r.at)
	}
}

// uint reads a number from 0 to most.
func (r *reader) uint(most int) int {
	n, width := binary.Uvarint(r.data[r.at:])
	if width <= 0 || most < 0 || n > uint64(most) {
		r.fail("a number is missing or out of range")
	}
	if r.err != nil {
		return 0
	}
	r.at += width
	return int(n)
}

func (r *reader) int() int64 {
	n, width := binary.Varint(r.data[r.at:])
	if width <= 0 {
		r.fail("a number is missing or out of range")
	}
	if r.err != nil {
		return 0
	}
	r.at += width
	return n
}

// count reads the number of items that follow, each of at least a byte.
func (r *reader) count() int {
	n := r.uint(len(r.data))
	if n > len(r.data)-r.at {
		r.fail("a list or string runs past the end")
		return 0
	}
	return n
}

func (r *reader) string() string {
	n := r.count()
	r.at += n
	return string(r.data[r.at-n : r.at])
}

func readList[T any](r *reader, item func() T) []T {
	var list []T
	for n := r.count(); n > 0 && r.err == nil; n-- {
		list = append(list, item())
	}
	return list
}

func (r *reader) texts(vertices int) []text {
	v := -1
	return readList(r, func() text {
		v += 1 + r.uint(vertices-v-2)
		return text{graph.Vertex(v), r.string()}
	})
}

package graph

import (
	"iter"
	"maps"
	"slices"
)

// sparse maps some vertices to values. It is cut into pages, so that a graph and its edits share
// every page that neither has written to. The zero value is empty.
type sparse[T any] struct {
	pages []map[Vertex]T
	own   []bool // by page: no other sparse has it
}

const pageBits = 12

func (m *sparse[T]) get(v Vertex) (value T, ok bool) {
	if page := uint(v) >> pageBits; page < uint(len(m.pages)) {
		value, ok = m.pages[page][v]
	}
	return value, ok
}

func (m *sparse[T]) has(v Vertex) bool {
	_, ok := m.get(v)
	return ok
}

func (m *sparse[T]) set(v Vertex, value T) { m.writable(v)[v] = value }

func (m *sparse[T]) delete(v Vertex) {
	if m.has(v) {
		delete(m.writable(v), v)
	}
}

func (m *sparse[T]) writable(v Vertex) map[Vertex]T {
	page := int(v >> pageBits)
	for len(m.pages) <= page {
		m.pages, m.own = append(m.pages, nil), append(m.own, false)
	}
	if m.pages[page] == nil {
		m.pages[page] = map[Vertex]T{}
	} else if !m.own[page] {
		m.pages[page] = maps.Clone(m.pages[page])
	}
	m.own[page] = true
	return m.pages[page]
}

// fork returns a copy that shares m's pages. If m is to change again, it must disown them.
func (m *sparse[T]) fork() sparse[T] {
	return sparse[T]{pages: slices.Clone(m.pages), own: make([]bool, len(m.pages))}
}

func (m *sparse[T]) disown() { clear(m.own) }

// all yields the entries in no fixed order.
func (m *sparse[T]) all() iter.Seq2[Vertex, T] {
	return func(yield func(Vertex, T) bool) {
		for _, page := range m.pages {
			for v, value := range page {
				if !yield(v, value) {
					return
				}
			}
		}
	}
}

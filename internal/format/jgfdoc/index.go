package jgfdoc

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
)

// Index finds the vertices of a graph by path and rank, which is how documents name them.
//
// It lists a parent's children when a path first leads through it, so a small document costs
// little however large the graph. A path that is not found that way makes it list every vertex once.
type Index struct {
	g        *graph.Graph
	folders  map[string]*folder // by the part of a path up to and including its last slash
	complete bool
}

type folder struct {
	entries []entry
	sorted  bool
}

type entry struct {
	last   string // the rest of the path
	vertex graph.Vertex
}

// NewIndex returns an index of g.
func NewIndex(g *graph.Graph) *Index {
	x := &Index{g: g, folders: map[string]*folder{}}
	for _, s := range g.Subsystems() {
		if root := s.Root(); root != graph.None {
			dir, last := SplitPath(s.AppendPath(nil, root))
			x.add(dir, last, root)
		}
	}
	return x
}

// SplitPath cuts a path after its last slash.
func SplitPath(path []byte) (dir, last []byte) {
	i := bytes.LastIndexByte(path, '/') + 1
	return path[:i], path[i:]
}

// Find returns the vertex that has the path, in any subsystem, and the rank, or else None.
// Of several, it takes the one with the given uniq_id, or else the one with the lowest.
func (x *Index) Find(path []byte, rank, uniqID int64) graph.Vertex {
	found := x.at(path)
	from, ok := slices.BinarySearchFunc(found, rank, func(e entry, rank int64) int { return cmp.Compare(x.g.Rank(e.vertex), rank) })
	if !ok {
		if x.complete {
			return graph.None
		}
		x.listAll()
		return x.Find(path, rank, uniqID)
	}
	if exact, ok := slices.BinarySearchFunc(found, uniqID, func(e entry, uniqID int64) int {
		return cmp.Or(cmp.Compare(x.g.Rank(e.vertex), rank), cmp.Compare(x.g.UniqID(e.vertex), uniqID))
	}); ok {
		return found[exact].vertex
	}
	return found[from].vertex
}

// Vertex returns the vertex that shares the rank and one of the paths with n, or None.
func (x *Index) Vertex(n *Node) graph.Vertex {
	for _, p := range n.Paths {
		if v := x.Find(p.Text, n.Rank, n.UniqID); v != graph.None {
			return v
		}
	}
	return graph.None
}

// at returns the entries with the given path, by rank and uniq_id.
func (x *Index) at(path []byte) []entry {
	if dir, _ := SplitPath(path); !x.complete && x.folders[string(dir)] == nil {
		for i := 1; i < len(dir); i++ {
			if dir[i] == '/' && x.folders[string(dir[:i+1])] == nil && !x.open(dir[:i+1]) {
				return nil
			}
		}
	}
	return x.listed(path)
}

func (x *Index) listed(path []byte) []entry {
	dir, last := SplitPath(path)
	f := x.folders[string(dir)]
	if f == nil {
		return nil
	}
	if !f.sorted {
		slices.SortFunc(f.entries, x.compare)
		f.entries, f.sorted = slices.Compact(f.entries), true
	}
	name := string(last)
	from, _ := slices.BinarySearchFunc(f.entries, name, func(e entry, name string) int { return strings.Compare(e.last, name) })
	count, _ := slices.BinarySearchFunc(f.entries[from:], name, func(e entry, name string) int {
		if e.last == name {
			return -1
		}
		return 1
	})
	return f.entries[from : from+count]
}

func (x *Index) compare(a, b entry) int {
	if order := strings.Compare(a.last, b.last); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(x.g.Rank(a.vertex), x.g.Rank(b.vertex)),
		cmp.Compare(x.g.UniqID(a.vertex), x.g.UniqID(b.vertex)), cmp.Compare(a.vertex, b.vertex))
}

// open lists the children whose paths continue that of their parent, and reports whether there are any.
func (x *Index) open(dir []byte) bool {
	var path []byte
	for _, parent := range x.listed(dir[:len(dir)-1]) {
		for _, s := range x.g.Subsystems() {
			for _, child := range s.Children(parent.vertex) {
				path = s.AppendPath(path[:0], child)
				if above, last := SplitPath(path); bytes.Equal(above, dir) {
					x.add(dir, last, child)
				}
			}
		}
	}
	return x.folders[string(dir)] != nil
}

func (x *Index) listAll() {
	x.folders, x.complete = map[string]*folder{}, true
	var path []byte
	for _, s := range x.g.Subsystems() {
		for v := range graph.Vertex(x.g.Len()) {
			if !x.g.Has(v) {
				continue
			}
			path = s.AppendPath(path[:0], v)
			if len(path) > 0 {
				dir, last := SplitPath(path)
				x.add(dir, last, v)
			}
		}
	}
}

func (x *Index) add(dir, last []byte, v graph.Vertex) {
	f := x.folders[string(dir)]
	if f == nil {
		f = &folder{}
		x.folders[string(dir)] = f
	}
	f.entries = append(f.entries, entry{string(last), v})
}

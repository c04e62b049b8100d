package jgf

import (
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/jgfdoc"
)

// pathTable holds the paths of the new vertices until the edges show which of them the graph can
// compute. Each is two interned parts, so a million paths take little more than their parents' do.
type pathTable struct {
	firstNew   graph.Vertex
	dirs, ends interner
	subsystems []*placement
	current    []path // those of the node that was placed last

	// Finding a repeated path takes a map entry for each vertex, in owners. Few files repeat one, so
	// owners is built only when that first happens. Until then, seen has a bit for each path.
	seen     map[path]uint64 // 64 ends of one dir to an entry
	openWord path            // the entry of seen that was used last, which siblings share
	openBits uint64          // its value, which seen does not have yet
	ranks    []int32         // from the first new vertex on
	owners   map[address]graph.Vertex
}

// path is a text cut after its last slash. The zero value is no path.
type path struct{ dir, end int32 }

type address struct {
	path
	rank int32
}

// placement says where the new vertices are in one subsystem.
type placement struct {
	subsystem string
	places    []place // from the first new vertex on
}

type place struct {
	path
	parent     graph.Vertex // the first, or None
	endsInName bool
}

// nowhere is the place of a vertex that is not in the subsystem.
var nowhere = place{parent: graph.None}

func newPathTable(firstNew graph.Vertex) *pathTable {
	return &pathTable{firstNew: firstNew, dirs: newInterner(), ends: newInterner(), seen: map[path]uint64{}}
}

// place returns the earlier vertex that n stands for. If there is none, it gives n's paths to next.
func (t *pathTable) place(n *jgfdoc.Node, next graph.Vertex) graph.Vertex {
	t.current = t.current[:0]
	for i := range n.Paths {
		dir, end := jgfdoc.SplitPath(n.Paths[i].Text)
		parts := path{t.dirs.number(dir), t.ends.number(end)}
		t.note(parts)
		// A rank beyond 32 bits is left for the builder to refuse.
		if t.owners != nil && int64(int32(n.Rank)) == n.Rank {
			if v, taken := t.owners[address{parts, int32(n.Rank)}]; taken {
				return v
			}
		}
		t.current = append(t.current, parts)
	}
	t.ranks = push(t.ranks, int32(n.Rank))
	for i, parts := range t.current {
		if t.owners != nil {
			t.owners[address{parts, int32(n.Rank)}] = next
		}
		at := t.at(n.Paths[i].Subsystem, next)
		at.path, at.endsInName = parts, t.ends.texts[parts.end] == string(n.Name)
	}
	return next
}

// note marks a path as seen. If it already was, note builds owners.
func (t *pathTable) note(p path) {
	if t.owners != nil {
		return
	}
	word, bit := path{p.dir, p.end / 64}, uint64(1)<<(p.end%64)
	if word != t.openWord {
		t.seen[t.openWord] = t.openBits
		t.openWord, t.openBits = word, t.seen[word]
	}
	if t.openBits&bit == 0 {
		t.openBits |= bit
		return
	}
	t.owners = map[address]graph.Vertex{}
	for _, s := range t.subsystems {
		for i, at := range s.places {
			t.owners[address{at.path, t.ranks[i]}] = t.firstNew + graph.Vertex(i)
		}
	}
}

// name returns the name of the node that was placed last, without a copy if a path ends in it.
// It is "" if the builder would give the same.
func (t *pathTable) name(n *jgfdoc.Node) string {
	if n.UsualName {
		return ""
	}
	if len(t.current) > 0 {
		if end := t.ends.texts[t.current[0].end]; end == string(n.Name) {
			return end
		}
	}
	return string(n.Name)
}

// endOfNodes frees what only place needs.
func (t *pathTable) endOfNodes() {
	t.seen, t.ranks, t.owners, t.dirs.numbers, t.ends.numbers = nil, nil, nil, nil, nil
}

func (t *pathTable) at(subsystem string, v graph.Vertex) *place {
	i := 0
	for i < len(t.subsystems) && t.subsystems[i].subsystem != subsystem {
		i++
	}
	if i == len(t.subsystems) {
		t.subsystems = append(t.subsystems, &placement{subsystem: subsystem})
	}
	s := t.subsystems[i]
	for len(s.places) <= int(v-t.firstNew) {
		s.places = push(s.places, nowhere)
	}
	return &s.places[v-t.firstNew]
}

// link notes an edge to a new vertex.
func (t *pathTable) link(subsystem string, parent, child graph.Vertex) {
	if at := t.at(subsystem, child); at.parent == graph.None {
		at.parent = parent
	}
}

// giveUnusual tells b the paths that are not simply the first parent's followed by the name.
func (t *pathTable) giveUnusual(b *graph.Builder) {
	for _, s := range t.subsystems {
		for i, at := range s.places {
			if at != nowhere && !t.followsParent(s, at) {
				b.SetPath(s.subsystem, t.firstNew+graph.Vertex(i), t.dirs.texts[at.dir]+t.ends.texts[at.end])
			}
		}
	}
}

func (t *pathTable) followsParent(s *placement, at place) bool {
	dir, i := t.dirs.texts[at.dir], int(at.parent-t.firstNew)
	switch {
	case !at.endsInName:
		return false
	case dir == "/":
		return true // the root
	case i < 0 || i >= len(s.places) || strings.Count(dir, "/") < 2:
		return false
	}
	above := s.places[i]
	end, ok := strings.CutPrefix(dir[:len(dir)-1], t.dirs.texts[above.dir])
	return ok && end == t.ends.texts[above.end]
}

// push is append, but always doubles. On a million vertices append copies each five times.
func push[T any](s []T, item T) []T {
	if len(s) == cap(s) {
		s = append(make([]T, 0, 2*len(s)+1), s...)
	}
	return append(s, item)
}

// interner numbers texts. The empty one is 0.
type interner struct {
	texts   []string
	numbers map[string]int32

	// Siblings share a dir, and their ends come in the same order under each parent.
	// So what followed a text last time usually follows it again, which saves a lookup.
	follower []int32
	last     int32
}

func newInterner() interner {
	return interner{texts: []string{""}, numbers: map[string]int32{"": 0}, follower: []int32{0}}
}

func (in *interner) number(text []byte) int32 {
	n := in.follower[in.last]
	if in.texts[n] != string(text) {
		n = in.lookUp(text)
		in.follower[in.last] = n
	}
	in.last = n
	return n
}

func (in *interner) lookUp(text []byte) int32 {
	n, ok := in.numbers[string(text)]
	if !ok {
		n = int32(len(in.texts))
		in.texts = push(in.texts, string(text))
		in.follower = push(in.follower, n)
		in.numbers[in.texts[n]] = n
	}
	return n
}

package graphdiff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/hostlist"
)

// Change is one difference, and all the places that have it.
type Change struct {
	Kind  string // remove, add, unset, set or drain
	What  string // amounts by type, a property, or the name of a part
	Nodes string // a hostlist; empty for what is in no node
}

// nodeOf returns the name of the node that is v or contains it, or "".
func nodeOf(g *graph.Graph, v graph.Vertex) string {
	for edges := g.Subsystem(graph.Containment); g.TypeName(v) != "node"; v = edges.Parents(v)[0] {
		if len(edges.Parents(v)) == 0 {
			return ""
		}
	}
	return g.Name(v)
}

// amounts is by node, and then by type.
type amounts map[string]map[string]int64

func (a amounts) add(g *graph.Graph, v graph.Vertex) {
	node := nodeOf(g, v)
	if a[node] == nil {
		a[node] = map[string]int64{}
	}
	a[node][g.TypeName(v)] += g.Size(v)
}

func (e *Edit) added() amounts {
	added := amounts{}
	for v := graph.Vertex(e.live.Len()); int(v) < e.Graph.Len(); v++ {
		added.add(e.Graph, v)
	}
	return added
}

// Replacing returns a test of whether a removed vertex gives way to others of its type in its node, as
// when a pool changes its size or a node its rack. The hardware is then still there.
func (e *Edit) Replacing() func(graph.Vertex) bool {
	added := e.added()
	return func(v graph.Vertex) bool {
		_, replaced := added[nodeOf(e.live, v)][e.live.TypeName(v)]
		return replaced
	}
}

var kinds = []string{"remove", "add", "unset", "set", "drain"}

// Changes lists the differences, by kind. Amounts are those of each node.
func (e *Edit) Changes() []Change {
	nodes := map[Change][]string{}
	note := func(kind, what, node string) {
		key := Change{Kind: kind, What: what}
		nodes[key] = append(nodes[key], node)
	}
	removed := amounts{}
	for v := range e.Removed {
		removed.add(e.live, v)
	}
	for kind, byNode := range map[string]amounts{"remove": removed, "add": e.added()} {
		for node, byType := range byNode {
			var parts []string
			for _, typ := range slices.Sorted(maps.Keys(byType)) {
				parts = append(parts, fmt.Sprintf("%s=%d", typ, byType[typ]))
			}
			note(kind, strings.Join(parts, " "), node)
		}
	}
	notePart := func(kind, what string, v graph.Vertex) {
		node := nodeOf(e.live, v)
		if name := e.live.Name(v); name != node {
			what += " on " + name
		}
		note(kind, strings.TrimPrefix(what, " on "), node)
	}
	for _, v := range e.Relabelled {
		for _, p := range e.live.Properties(v) {
			if _, stays := e.Graph.Property(v, p.Key); !stays {
				notePart("unset", p.Key, v)
			}
		}
		for _, p := range e.Graph.Properties(v) {
			if !slices.Contains(e.live.Properties(v), p) {
				notePart("set", strings.TrimSuffix(p.Key+"="+p.Value, "="), v)
			}
		}
	}
	for _, v := range e.Drained {
		notePart("drain", "", v)
	}
	var changes []Change
	for change, names := range nodes {
		if slices.Contains(names, "") {
			changes = append(changes, change)
		}
		change.Nodes = hostlistOf(names)
		if change.Nodes != "" {
			changes = append(changes, change)
		}
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(a.Nodes, b.Nodes), cmp.Compare(a.What, b.What))
	})
	return changes
}

func hostlistOf(names []string) string {
	slices.SortFunc(names, func(a, b string) int {
		baseA, idA := hostlist.Split(a)
		baseB, idB := hostlist.Split(b)
		return cmp.Or(cmp.Compare(baseA, baseB), cmp.Compare(idA, idB), cmp.Compare(a, b))
	})
	var list hostlist.Encoder
	for _, name := range slices.Compact(names) {
		if name != "" {
			list.Add([]byte(name))
		}
	}
	return string(list.Append(nil))
}

// Package machinelint finds what is legal in a machine, but seldom what the author of its file meant.
package machinelint

import (
	"fmt"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/text"
)

// Warnings returns a sentence for each doubt about g. Each is one line of printable text.
func Warnings(g *graph.Graph) []string {
	node, _ := g.TypeNamed("node") // every graph knows both types
	core, _ := g.TypeNamed("core")
	finder := coreFinder{g: g, core: core, containment: g.Subsystem(graph.Containment), coreless: map[graph.Vertex]bool{}}
	var coreless, repeated names
	uses := map[string]int{}
	hasCores := false
	for v := range graph.Vertex(g.Len()) {
		if g.Type(v) != node || !g.Has(v) {
			continue
		}
		name := g.Name(v)
		uses[name]++
		if uses[name] == 2 {
			repeated.add(name)
		}
		if finder.hasCore(v) {
			hasCores = true
		} else {
			coreless.add(name)
		}
	}
	var warnings []string
	// A machine with no cores at all is one of whole nodes.
	if hasCores && coreless.count > 0 {
		warnings = append(warnings, fmt.Sprintf("some nodes have no cores: %s. In a recipe only the first edge to a <node> "+
			"generates anything, so give each kind of node a core <node> of its own", &coreless))
	}
	if repeated.count > 0 {
		warnings = append(warnings, fmt.Sprintf("several nodes share a host name: %s. In a recipe, number them "+
			"across their parents with id_scope, or give each kind its own basename or id_start", &repeated))
	}
	return warnings
}

// names is a list of hosts for a message.
type names struct {
	list  hostlist.Encoder
	count int
}

func (n *names) add(name string) {
	n.list.Add([]byte(name))
	n.count++
}

func (n *names) String() string {
	return fmt.Sprintf("%q (%d in all)", text.Excerpt(string(n.list.Append(nil))), n.count)
}

type coreFinder struct {
	g           *graph.Graph
	core        graph.Type
	containment *graph.Subsystem
	coreless    map[graph.Vertex]bool // so that what has several parents is searched once
}

func (f coreFinder) hasCore(v graph.Vertex) bool {
	if f.g.Type(v) == f.core {
		return true
	}
	children := f.containment.Children(v)
	if len(children) == 0 || f.coreless[v] {
		return false
	}
	for _, child := range children {
		if f.hasCore(child) {
			return true
		}
	}
	f.coreless[v] = true
	return false
}

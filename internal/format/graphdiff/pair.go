// Package graphdiff edits a running machine into the one that a file describes, and says what changes.
//
// A vertex stays if the file has one with its name, type, size and unit below the same parent. It then keeps
// its number and its rank, by which jobs know it. The root always stays.
package graphdiff

import (
	"bytes"
	"slices"

	"github.com/slotwise/slotwise/graph"
)

// pairing says which vertices of the file are which of the running machine.
type pairing struct {
	live, file     *graph.Graph
	inLive, inFile []graph.Vertex // by vertex of the other graph; None if it has no partner
	nameA, nameB   []byte
}

func pairUp(live, file *graph.Graph) *pairing {
	none := []graph.Vertex{graph.None}
	p := &pairing{live: live, file: file, inLive: slices.Repeat(none, file.Len()), inFile: slices.Repeat(none, live.Len())}
	for _, wanted := range file.Subsystems() {
		present := live.Subsystem(wanted.Name())
		if present == nil || present.Root() == graph.None || wanted.Root() == graph.None {
			continue
		}
		if p.inLive[wanted.Root()] == graph.None && p.inFile[present.Root()] == graph.None {
			p.pair(present.Root(), wanted.Root())
		}
		visited := make([]bool, file.Len())
		for todo := []graph.Vertex{wanted.Root()}; len(todo) > 0; todo = todo[1:] {
			if v := todo[0]; !visited[v] && p.inLive[v] != graph.None {
				visited[v] = true
				todo = p.pairChildren(todo, present.Children(p.inLive[v]), wanted, v)
			}
		}
	}
	p.partWhereEdgesGo()
	return p
}

func (p *pairing) pair(live, file graph.Vertex) {
	p.inFile[live] = file
	p.inLive[file] = live
}

type identity struct {
	name, typ, unit string
	size            int64
}

func identityOf(g *graph.Graph, v graph.Vertex) identity {
	return identity{g.Name(v), g.TypeName(v), g.Unit(v), g.Size(v)}
}

// alike compares two identities without making them.
func (p *pairing) alike(live, file graph.Vertex) bool {
	p.nameA = p.live.AppendName(p.nameA[:0], live)
	p.nameB = p.file.AppendName(p.nameB[:0], file)
	return bytes.Equal(p.nameA, p.nameB) && p.live.TypeName(live) == p.file.TypeName(file) &&
		p.live.Size(live) == p.file.Size(file) && p.live.Unit(live) == p.file.Unit(file)
}

// pairChildren pairs alike children in order, and appends those that have children of their own to todo.
func (p *pairing) pairChildren(todo, present []graph.Vertex, wanted *graph.Subsystem, parent graph.Vertex) []graph.Vertex {
	children := wanted.Children(parent)
	for _, child := range children {
		if len(wanted.Children(child)) > 0 {
			todo = append(todo, child)
		}
	}
	// Most lists have not changed.
	for len(children) > 0 && len(present) > 0 && p.alike(present[0], children[0]) {
		if p.inFile[present[0]] == graph.None && p.inLive[children[0]] == graph.None {
			p.pair(present[0], children[0])
		}
		present, children = present[1:], children[1:]
	}
	if len(children) == 0 {
		return todo
	}
	unpaired := map[identity][]graph.Vertex{}
	for _, v := range present {
		if p.inFile[v] == graph.None {
			id := identityOf(p.live, v)
			unpaired[id] = append(unpaired[id], v)
		}
	}
	for _, child := range children {
		id := identityOf(p.file, child)
		if same := unpaired[id]; len(same) > 0 && p.inLive[child] == graph.None {
			p.pair(same[0], child)
			unpaired[id] = same[1:]
		}
	}
	return todo
}

// partWhereEdgesGo replaces a vertex that loses an edge from a parent that stays, since an edit removes only vertices.
func (p *pairing) partWhereEdgesGo() {
	for _, present := range p.live.Subsystems() {
		wanted := p.file.Subsystem(present.Name())
		for v := range graph.Vertex(p.live.Len()) {
			for _, parent := range present.Parents(v) {
				if p.inFile[v] == graph.None || p.inFile[parent] == graph.None {
					continue
				}
				if wanted == nil || !slices.Contains(wanted.Parents(p.inFile[v]), p.inFile[parent]) {
					p.part(v)
				}
			}
		}
	}
}

// part undoes the pairing of a vertex of the running machine, and of what it contains.
func (p *pairing) part(v graph.Vertex) {
	if p.inFile[v] == graph.None {
		return
	}
	p.inLive[p.inFile[v]] = graph.None
	p.inFile[v] = graph.None
	for _, child := range p.live.Subsystem(graph.Containment).Children(v) {
		p.part(child)
	}
}

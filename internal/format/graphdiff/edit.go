package graphdiff

import (
	"errors"
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/graph"
)

// Edit is the way from a running machine to a file's.
type Edit struct {
	// Graph is an edit of the running machine, with the file's properties.
	Graph *graph.Graph
	// Reshaped says that vertices or edges differ.
	Reshaped bool
	Removed  map[graph.Vertex]bool
	// Of the vertices that stay: those whose properties change, and those that the file has down and are up.
	Relabelled, Drained []graph.Vertex
	Warnings            []string

	live *graph.Graph
}

// New works out the edit, and changes neither graph. isDown gives the running machine's status.
func New(live, file *graph.Graph, isDown func(graph.Vertex) bool) (*Edit, error) {
	root, wantedRoot := live.Subsystem(graph.Containment).Root(), file.Subsystem(graph.Containment).Root()
	if (root == graph.None) != (wantedRoot == graph.None) {
		return nil, errors.New("only one of the two machines has a root in containment")
	}
	p := pairUp(live, file)
	e := &Edit{Removed: map[graph.Vertex]bool{}, live: live}
	if root != graph.None && !p.alike(root, wantedRoot) {
		e.Warnings = append(e.Warnings, fmt.Sprintf("the root stays %q, which the file calls %q", live.Name(root), file.Name(wantedRoot)))
	}
	b := live.Edit()
	for v := range graph.Vertex(live.Len()) {
		switch wanted := p.inFile[v]; {
		case !live.Has(v):
		case wanted == graph.None:
			e.Removed[v] = true
			b.Remove(v)
		default:
			if !slices.Equal(live.Properties(v), file.Properties(wanted)) {
				e.Relabelled = append(e.Relabelled, v)
			}
			if file.Down(wanted) && !isDown(v) {
				e.Drained = append(e.Drained, v)
			}
		}
	}
	e.addVertices(b, p)
	e.Reshaped = addEdges(b, p) || len(e.Removed) > 0 || b.Len() > live.Len()
	var err error
	e.Graph, err = b.Build()
	if err != nil {
		return nil, err
	}
	for _, v := range e.Relabelled {
		SetProperties(e.Graph, v, file.Properties(p.inFile[v]))
	}
	return e, nil
}

// SetProperties replaces all properties of v.
func SetProperties(g *graph.Graph, v graph.Vertex, properties []graph.Property) {
	for _, p := range g.Properties(v) {
		g.DeleteProperty(v, p.Key)
	}
	for _, p := range properties {
		g.SetProperty(v, p.Key, p.Value)
	}
}

// addVertices adds what only the file has, and pairs it. A new rank is the file's if no vertex that stays has that.
func (e *Edit) addVertices(b *graph.Builder, p *pairing) {
	live, file := p.live, p.file
	rankFor, taken := map[int64]int64{-1: -1}, map[int64]bool{}
	var nextUniqID, nextRank int64
	for v := range graph.Vertex(live.Len()) {
		if live.Has(v) {
			nextUniqID = max(nextUniqID, live.UniqID(v)+1)
			nextRank = max(nextRank, live.Rank(v)+1)
		}
	}
	last := int64(-1)
	for v := range graph.Vertex(file.Len()) {
		// Vertices come in long runs of one rank.
		if rank := file.Rank(v); p.inLive[v] != graph.None && rank != last && rank >= 0 {
			last = rank
			rankFor[rank] = live.Rank(p.inLive[v])
			taken[rankFor[rank]] = true
		}
	}
	for v := range graph.Vertex(file.Len()) {
		if !file.Has(v) || p.inLive[v] != graph.None {
			continue
		}
		if _, known := rankFor[file.Rank(v)]; !known {
			rank := file.Rank(v)
			if taken[rank] {
				rank = nextRank
			}
			rankFor[file.Rank(v)] = rank
			taken[rank] = true
			nextRank = max(nextRank, rank+1)
		}
		p.inLive[v] = b.Add(graph.Spec{Type: file.TypeName(v), Basename: file.Basename(v), Name: file.Name(v), ID: file.ID(v),
			UniqID: nextUniqID, Rank: rankFor[file.Rank(v)], Size: file.Size(v), Unit: file.Unit(v), Down: file.Down(v), Properties: file.Properties(v)})
		nextUniqID++
	}
	for wanted, rank := range rankFor {
		if wanted != rank {
			e.Warnings = append(e.Warnings, "nodes keep their ranks, so some ranks differ from the file's")
			break
		}
	}
}

// addEdges adds the edges, roots and paths that only the file has, and reports whether there was an edge.
func addEdges(b *graph.Builder, p *pairing) (added bool) {
	isOld := func(v graph.Vertex) bool { return int(v) < p.live.Len() }
	for _, wanted := range p.file.Subsystems() {
		name, present := wanted.Name(), p.live.Subsystem(wanted.Name())
		if wanted.Root() != graph.None {
			b.SetRoot(name, p.inLive[wanted.Root()])
		}
		for v := range graph.Vertex(p.file.Len()) {
			for _, child := range wanted.Children(v) {
				from, to := p.inLive[v], p.inLive[child]
				if present == nil || !isOld(from) || !isOld(to) || !slices.Contains(present.Parents(to), from) {
					b.AddEdge(name, from, to)
					added = true
				}
			}
		}
		// Edges come by parent here, so a vertex with several might otherwise follow another than its first.
		for v := range graph.Vertex(p.file.Len()) {
			if len(wanted.Parents(v)) > 1 && !isOld(p.inLive[v]) {
				b.SetPath(name, p.inLive[v], wanted.Path(v))
			}
		}
		for _, v := range wanted.UnusualPaths() {
			if present == nil || !isOld(p.inLive[v]) || present.Path(p.inLive[v]) != wanted.Path(v) {
				b.SetPath(name, p.inLive[v], wanted.Path(v))
			}
		}
	}
	return added
}

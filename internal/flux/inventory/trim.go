package inventory

import (
	"fmt"

	"github.com/slotwise/slotwise/graph"
)

// leaf names a core or a GPU within its host.
type leaf struct {
	typ string
	id  int64
}

// trim returns a graph that has its ranks and ids from execution, with exactly the nodes, cores and GPUs
// of actual, which is read from execution alone. Flux never rewrites the graph: it still has the nodes that
// the site excludes, and in shorthand it has no cores.
func trim(g, actual *graph.Graph) (trimmed *graph.Graph, warnings []string, err error) {
	actualHosts := hostsByRank(actual)
	wanted := make([]bool, g.Len()) // of the cores and GPUs
	var unwanted []graph.Vertex
	type orphan struct{ vertex, host graph.Vertex } // in actual, and in g
	var missing []orphan
	for _, host := range hostsOf(g) {
		real, listed := actualHosts[g.Rank(host)]
		if !listed && g.TypeName(host) == "node" {
			unwanted = append(unwanted, host)
			below(g, host, func(v graph.Vertex) { unwanted = append(unwanted, v) })
		}
		if !listed {
			continue
		}
		delete(actualHosts, g.Rank(host))
		if g.Name(host) != actual.Name(real) && warnings == nil {
			warnings = []string{fmt.Sprintf(`R's "scheduling" key calls the host %q by the name %q, which jobs will see too`, actual.Name(real), g.Name(host))}
		}
		described := map[leaf]graph.Vertex{}
		below(g, host, func(v graph.Vertex) { described[leaf{g.TypeName(v), g.ID(v)}] = v })
		below(actual, real, func(v graph.Vertex) {
			if same, ok := described[leaf{actual.TypeName(v), actual.ID(v)}]; ok {
				wanted[same] = true
			} else {
				missing = append(missing, orphan{v, host})
			}
		})
	}
	if len(actualHosts) > 0 {
		return nil, nil, fmt.Errorf(`the graph lacks %d of the nodes in "execution"`, len(actualHosts))
	}
	var nextUniqID int64
	for v := range graph.Vertex(g.Len()) {
		nextUniqID = max(nextUniqID, g.UniqID(v)+1)
		if isListed(g, v) && !wanted[v] {
			unwanted = append(unwanted, v)
		}
	}
	if len(unwanted)+len(missing) == 0 {
		return g, warnings, nil
	}
	b := g.Edit()
	removed := map[graph.Vertex]bool{}
	for _, v := range unwanted {
		if !removed[v] {
			removed[v] = true
			b.Remove(v)
		}
	}
	for i, o := range missing {
		typ := actual.TypeName(o.vertex)
		v := b.Add(graph.Spec{Type: typ, Basename: typ, ID: actual.ID(o.vertex), UniqID: nextUniqID + int64(i), Rank: g.Rank(o.host), Size: 1})
		b.AddEdge(graph.Containment, o.host, v)
	}
	trimmed, err = b.Build()
	return trimmed, warnings, err
}

package jgf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/jsonscan"
	"github.com/slotwise/slotwise/internal/format/rv1doc"
)

// A nested Flux instance renumbers the "execution" of the R that it was given, and leaves the graph
// under "scheduling" as its parent wrote it. So where the two differ, execution is right.

// asExecuted returns g with the ranks, the ids and the properties that execution gives its hosts.
func asExecuted(g *graph.Graph, execution *rv1doc.Document, limits graph.Limits) (*graph.Graph, error) {
	hosts := hostsByRank(g)
	if len(hosts) == 0 {
		return g, nil
	}
	listed, err := matchHosts(g, hosts, execution)
	if err != nil {
		return nil, err
	}
	n := newNumbering(g)
	for _, e := range execution.Entries {
		for rank := range e.Ranks.All() {
			n.number(listed[execution.RanksBelow(rank)], rank, e.Children)
		}
	}
	for _, host := range hosts {
		if !n.numbered[host] && (g.TypeName(host) == "node" || g.Rank(host) >= 0) {
			n.exclude(host)
		}
	}
	if err := setProperties(g, listed, execution); err != nil {
		return nil, err
	}
	if !n.changed {
		return g, nil
	}
	return n.rebuild(limits)
}

func isHost(g *graph.Graph, v graph.Vertex) bool {
	return g.TypeName(v) == "node" || g.TypeName(v) == "storage_node"
}

func hostsByRank(g *graph.Graph) []graph.Vertex {
	var hosts []graph.Vertex
	for v := range graph.Vertex(g.Len()) {
		if isHost(g, v) {
			hosts = append(hosts, v)
		}
	}
	slices.SortStableFunc(hosts, func(a, b graph.Vertex) int { return cmp.Compare(g.Rank(a), g.Rank(b)) })
	return hosts
}

// matchHosts returns the host of each of execution's ranks, in their order. Hosts are found by name.
// Renumbering keeps their order, which decides among equal names and where the two parts share no name.
func matchHosts(g *graph.Graph, hosts []graph.Vertex, execution *rv1doc.Document) ([]graph.Vertex, error) {
	ranks := execution.Ranks.Len()
	if ranks > int64(len(hosts)) {
		return nil, fmt.Errorf(`"execution" has %d ranks, but the graph under "scheduling" has only %d nodes; read it as rv1exec`, ranks, len(hosts))
	}
	if !execution.HasNodelist() && ranks == int64(len(hosts)) {
		return hosts, nil
	}
	hostOf, err := execution.Hosts()
	if err != nil {
		return nil, err
	}
	named := map[string][]graph.Vertex{}
	for _, host := range hosts {
		name := g.Name(host)
		named[name] = append(named[name], host)
	}
	var listed []graph.Vertex
	var missing string
	for rank := range execution.Ranks.All() {
		name := hostOf(rank)
		if len(named[name]) == 0 {
			missing = cmp.Or(missing, name)
			continue
		}
		listed = append(listed, named[name][0])
		named[name] = named[name][1:]
	}
	switch {
	case int64(len(listed)) == ranks:
		return listed, nil
	case len(listed) == 0 && ranks == int64(len(hosts)):
		return hosts, nil
	}
	return nil, fmt.Errorf(`"execution" lists the host %s, but the graph under "scheduling" has no node for it; read it as rv1exec`, jsonscan.Quote(missing))
}

// setProperties gives the listed hosts the properties in execution. Of the graph's own, those stay on
// which execution has nothing to say. It never holds the parent instance's, which start with "+".
func setProperties(g *graph.Graph, listed []graph.Vertex, execution *rv1doc.Document) error {
	given, err := execution.PropertiesByPosition()
	if err != nil {
		return err
	}
	for position, host := range listed {
		valued := map[string]bool{}
		for _, p := range given[int64(position)] {
			if key, _, ok := strings.Cut(p.Key, "="); ok {
				valued[key] = true
			}
		}
		old := g.Properties(host)
		for _, p := range old {
			if strings.HasPrefix(p.Key, "+") || valued[p.Key] || p.Value == "" && execution.HasProperties() {
				g.DeleteProperty(host, p.Key)
			}
		}
		for _, p := range given[int64(position)] {
			key, value, _ := strings.Cut(p.Key, "=")
			if slices.Contains(old, graph.Property{Key: key, Value: value}) {
				g.SetProperty(host, key, value)
			} else if _, has := g.Property(host, p.Key); !has {
				g.SetProperty(host, p.Key, "")
			}
		}
	}
	return nil
}

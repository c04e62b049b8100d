package policy

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/slotwise/slotwise/graph"
)

// equipment is what each node of a graph has besides cores, which nearly every job asks for.
type equipment struct {
	graph *graph.Graph
	edges *graph.Subsystem
	nodes []equipped
	// above has what lies above nodes, children before their parents.
	above []graph.Vertex
}

type equipped struct {
	node    graph.Vertex
	amounts []int64 // by graph.Type; it may be short, and alike neighbours share one
}

// following returns the equipment of g. If g is e's graph or an edit of it, only the nodes that changed are counted again.
func (e *equipment) following(g *graph.Graph, edges *graph.Subsystem) *equipment {
	if e != nil && e.edges == edges {
		return e
	}
	next := &equipment{graph: g, edges: edges}
	known := e.unchangedIn(next)
	nodeType, _ := g.TypeNamed("node")
	seen := map[graph.Vertex]bool{}
	scratch := make([]int64, len(g.Types()))
	var last []int64
	var visit func(v graph.Vertex)
	visit = func(v graph.Vertex) {
		if g.Type(v) == nodeType {
			amounts, counted := known[v]
			if !counted {
				clear(scratch)
				next.count(v, scratch)
				if !slices.Equal(last, scratch) {
					last = slices.Clone(scratch)
				}
				amounts = last
			}
			next.nodes = append(next.nodes, equipped{v, amounts})
		} else if children := edges.Children(v); len(children) > 0 && !seen[v] {
			seen[v] = true
			for _, child := range children {
				visit(child)
			}
			next.above = append(next.above, v)
		}
	}
	visit(edges.Root())
	return next
}

// unchangedIn returns the amounts of those of e's nodes that an edit has left alone.
func (e *equipment) unchangedIn(next *equipment) map[graph.Vertex][]int64 {
	if e == nil || e.edges.Name() != next.edges.Name() {
		return nil
	}
	changes, edited := next.graph.ChangesFrom(e.graph)
	if !edited {
		return nil
	}
	known := make(map[graph.Vertex][]int64, len(e.nodes))
	for _, n := range e.nodes {
		known[n.node] = n.amounts
	}
	changed := slices.Clone(changes.Removed)
	for _, edge := range changes.Edges {
		if e.graph.Has(edge.Parent) {
			changed = append(changed, edge.Parent)
		}
	}
	for seen := map[graph.Vertex]bool{}; len(changed) > 0; changed = changed[1:] {
		if v := changed[0]; !seen[v] {
			seen[v] = true
			delete(known, v)
			changed = append(changed, e.edges.Parents(v)...)
		}
	}
	return known
}

// count adds up the leaves and GPUs below v, but for cores and what is in them.
// A vertex with several parents counts under its first.
func (e *equipment) count(v graph.Vertex, amounts []int64) {
	g := e.graph
	core, _ := g.TypeNamed("core")
	gpu, _ := g.TypeNamed("gpu")
	for _, child := range e.edges.Children(v) {
		typ := g.Type(child)
		if typ == core || e.edges.Parents(child)[0] != v {
			continue
		}
		if typ == gpu || len(e.edges.Children(child)) == 0 {
			amounts[typ] += g.Size(child)
		} else {
			e.count(child, amounts)
		}
	}
}

// cost is how unwillingly a node is given. Its fields are compared in order.
type cost struct {
	weight float64
	// rarity is, over the types of which the node has extra, the sum of 1 over the nodes that do.
	// All that fit a job have the same term for what it asks for, so the other types decide.
	rarity float64
	share  float64 // of the machine's extra of each type, summed
}

func (a cost) compare(b cost) int {
	return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(a.rarity, b.rarity), cmp.Compare(a.share, b.share))
}

// costs returns one for each node.
func (e *equipment) costs() []cost {
	costs, extras := make([]cost, len(e.nodes)), make([]float64, len(e.nodes))
	for typ := range e.graph.Types() {
		least, most := int64(math.MaxInt64), int64(0)
		for _, n := range e.nodes {
			least, most = min(least, n.amountOf(typ)), max(most, n.amountOf(typ))
		}
		if least >= most {
			continue
		}
		var holders, total float64
		for i, n := range e.nodes {
			extras[i] = extra(n.amountOf(typ), least)
			holders += min(extras[i], 1)
			total += extras[i]
		}
		for i, amount := range extras {
			if amount > 0 {
				costs[i].rarity += 1 / holders
				costs[i].share += amount / total
			}
		}
	}
	for i, n := range e.nodes {
		costs[i].weight = 1
		text, _ := e.graph.Property(n.node, "weight")
		if text == "" {
			continue
		}
		if weight, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(weight) {
			costs[i] = cost{weight: weight}
		}
	}
	return costs
}

func (n equipped) amountOf(typ int) int64 {
	if typ >= len(n.amounts) {
		return 0
	}
	return n.amounts[typ]
}

// extra says how far an amount is above the least that any node has: 0, or from 1. It goes by
// doublings, since alike nodes seldom report quite the same memory.
func extra(amount, least int64) float64 {
	if least == 0 {
		return float64(amount)
	}
	return math.Exp2(math.Round(math.Log2(float64(amount)/float64(least)))) - 1
}

// grades numbers the nodes' costs from 0, and says how many there are. What is above nodes has
// the least grade below it.
func (e *equipment) grades() (map[graph.Vertex]int64, int64) {
	costs := e.costs()
	gradeOf := map[cost]int64{}
	for _, c := range slices.Compact(slices.Clone(costs)) {
		gradeOf[c] = 0
	}
	if len(gradeOf) < 2 {
		return nil, 1
	}
	for grade, c := range slices.SortedFunc(maps.Keys(gradeOf), cost.compare) {
		gradeOf[c] = int64(grade)
	}
	grades := make(map[graph.Vertex]int64, len(e.nodes)+len(e.above))
	for i, n := range e.nodes {
		grades[n.node] = gradeOf[costs[i]]
	}
	for _, v := range e.above {
		for _, child := range e.edges.Children(v) {
			below, graded := grades[child]
			if least, set := grades[v]; graded && (!set || below < least) {
				grades[v] = below
			}
		}
	}
	return grades, int64(len(gradeOf))
}

package graphml

import (
	"errors"
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/graph"
)

// edge joins two slots.
type edge struct {
	subsystem      string
	source, target int32
	undirected     bool
}

// connect adds the edges, once all nodes are known, and finds the roots that are not marked.
func (d *decoder) connect() error {
	for _, s := range d.slots {
		if s.vertex == graph.None {
			return fmt.Errorf("line %d: an edge names the node %q, but no node has that id", s.line, s.id)
		}
	}
	if err := d.orient(); err != nil {
		return err
	}
	d.nest()
	if err := d.b.Grow(0, int64(len(d.edges))); err != nil {
		return err
	}
	subsystems := []string{graph.Containment}
	for _, e := range d.edges {
		d.b.AddEdge(e.subsystem, d.slots[e.source].vertex, d.slots[e.target].vertex)
		if d.b.Err() != nil {
			return d.b.Err()
		}
		if !slices.Contains(subsystems, e.subsystem) {
			subsystems = append(subsystems, e.subsystem)
		}
	}
	for _, subsystem := range subsystems {
		if _, marked := d.roots[subsystem]; !marked && !d.exact {
			if err := d.findRoot(subsystem); err != nil {
				return err
			}
		}
	}
	return nil
}

// orient points each undirected edge away from the root of containment.
func (d *decoder) orient() error {
	if !slices.ContainsFunc(d.edges, func(e edge) bool { return e.undirected }) {
		return nil
	}
	root, marked := d.roots[graph.Containment]
	if !marked {
		if len(d.clusters) != 1 {
			return errors.New(`undirected edges need a root to lead from: give one node the type "cluster", or set its "root" to true`)
		}
		root = d.clusters[0]
	}
	depth := d.depthsFrom(root)
	for i := range d.edges {
		switch e := &d.edges[i]; {
		case !e.undirected:
		case e.subsystem != graph.Containment || depth[e.source] == depth[e.target]:
			return fmt.Errorf("the edge between %q and %q does not tell which is the parent; make it directed", d.slots[e.source].id, d.slots[e.target].id)
		case depth[e.source] > depth[e.target]:
			e.source, e.target = e.target, e.source
		}
	}
	return nil
}

// depthsFrom returns each slot's level in containment: 1 for the root, and 0 if nothing joins them.
func (d *decoder) depthsFrom(root int32) []int32 {
	neighbours := make([][]int32, len(d.slots))
	for _, e := range d.edges {
		if e.subsystem == graph.Containment {
			neighbours[e.source] = append(neighbours[e.source], e.target)
			neighbours[e.target] = append(neighbours[e.target], e.source)
		}
	}
	depth := make([]int32, len(d.slots))
	depth[root] = 1
	for queue := []int32{root}; len(queue) > 0; queue = queue[1:] {
		for _, next := range neighbours[queue[0]] {
			if depth[next] == 0 {
				depth[next] = depth[queue[0]] + 1
				queue = append(queue, next)
			}
		}
	}
	return depth
}

// nest puts the nodes of a nested graph inside the node that holds it, unless an edge puts them elsewhere.
func (d *decoder) nest() {
	_, hasParent := d.ends(graph.Containment)
	for i, s := range d.slots {
		if s.within != noSlot && !hasParent[i] {
			d.edges = append(d.edges, edge{subsystem: graph.Containment, source: s.within, target: int32(i)})
		}
	}
}

// ends tells, by slot, which have children and which have parents in a subsystem.
func (d *decoder) ends(subsystem string) (hasChild, hasParent []bool) {
	hasChild, hasParent = make([]bool, len(d.slots)), make([]bool, len(d.slots))
	for _, e := range d.edges {
		if e.subsystem == subsystem {
			hasChild[e.source], hasParent[e.target] = true, true
		}
	}
	return hasChild, hasParent
}

// findRoot makes a root of the one vertex that has no parent in a subsystem.
// A vertex with no edge at all counts towards containment, so that it is not lost in silence.
func (d *decoder) findRoot(subsystem string) error {
	hasChild, hasParent := d.ends(subsystem)
	joined := make([]bool, len(d.slots))
	for _, e := range d.edges {
		joined[e.source], joined[e.target] = true, true
	}
	var root *slot
	for i := range d.slots {
		if hasParent[i] || !hasChild[i] && (joined[i] || subsystem != graph.Containment) {
			continue
		}
		s := &d.slots[i]
		if root != nil {
			return fmt.Errorf("line %d: both %q and %q have no parent in subsystem %q; edges must lead from one root down to all else",
				s.line, root.id, s.id, subsystem)
		}
		root = s
		d.b.SetRoot(subsystem, s.vertex)
	}
	return nil
}

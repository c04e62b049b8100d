package graph

import "slices"

// patch applies an edit's changes to one subsystem.
type patch struct {
	*Subsystem
	old *Subsystem // empty, if the subsystem is new

	// shifted holds the vertices at and below which paths and levels may have changed.
	shifted []Vertex
	given   map[Vertex]string
	levels  map[Vertex]int
}

// patchFrom makes s what the changes of its graph make of the same subsystem in source.
func (s *Subsystem) patchFrom(source *Graph) error {
	old := source.Subsystem(s.name)
	if old == nil {
		old = &Subsystem{g: source, root: None}
	}
	s.firstChild, s.children, s.parent, s.edges = old.firstChild, old.children, old.parent, old.edges
	s.childLists, s.parentLists, s.paths = old.childLists.fork(), old.parentLists.fork(), old.paths.fork()

	p := patch{Subsystem: s, old: old, given: map[Vertex]string{}}
	p.cutEdges()
	p.addEdges()
	for _, given := range s.g.changes.Paths {
		if given.Subsystem == s.name {
			p.given[given.Vertex] = given.Path
			p.shifted = append(p.shifted, given.Vertex)
		}
	}
	if s.root != old.root && s.root != None {
		p.shifted = append(p.shifted, s.root)
	}
	if p.settleAll() {
		return nil
	}
	// The check of the whole subsystem names the fault.
	s.compact()
	_, err := s.topDown()
	return err
}

// cutEdges takes out the edges of removed vertices, and those that move to another subsystem.
func (p *patch) cutEdges() {
	g := p.g
	var parents, children []Vertex // that stay, and lose an edge
	for _, v := range g.changes.Removed {
		if above := p.Parents(v); len(above) > 0 {
			parents = append(parents, above...)
			p.parentLists.set(v, nil)
		}
		if below := p.Children(v); len(below) > 0 {
			children = append(children, below...)
			p.edges -= len(below)
			p.childLists.set(v, nil)
		}
		p.paths.delete(v)
	}
	moved := map[[2]Vertex]bool{}
	for _, e := range g.changes.Edges {
		if e.Moved && e.Subsystem != p.name && p.old.g.lastJoining(e.Parent, e.Child) == p.old {
			moved[[2]Vertex{e.Parent, e.Child}] = true
			parents, children = append(parents, e.Parent), append(children, e.Child)
		}
	}
	for _, v := range g.distinct(parents) {
		kept := without(p.Children(v), func(child Vertex) bool { return !g.Has(child) || moved[[2]Vertex{v, child}] })
		p.edges -= len(p.Children(v)) - len(kept)
		p.childLists.set(v, kept)
	}
	for _, v := range g.distinct(children) {
		p.parentLists.set(v, without(p.Parents(v), func(parent Vertex) bool { return !g.Has(parent) || moved[[2]Vertex{parent, v}] }))
		p.shifted = append(p.shifted, v)
	}
}

// distinct returns the vertices of the list that g has, each once. It overwrites the list.
func (g *Graph) distinct(list []Vertex) []Vertex {
	slices.Sort(list)
	return slices.DeleteFunc(slices.Compact(list), g.removed.has)
}

// without returns a copy of the list, or nil if nothing is left.
func without(list []Vertex, drop func(Vertex) bool) []Vertex {
	kept := slices.DeleteFunc(slices.Clone(list), drop)
	if len(kept) == 0 {
		return nil
	}
	return slices.Clip(kept)
}

// lastJoining returns the last subsystem that has the edge, or nil.
func (g *Graph) lastJoining(parent, child Vertex) *Subsystem {
	for _, s := range slices.Backward(g.subsystems) {
		if s.joins(parent, child) {
			return s
		}
	}
	return nil
}

func (s *Subsystem) joins(parent, child Vertex) bool {
	children, parents := s.Children(parent), s.Parents(child)
	if len(children) < len(parents) {
		return slices.Contains(children, child)
	}
	return slices.Contains(parents, parent)
}

func (p *patch) addEdges() {
	children, parents := map[Vertex][]Vertex{}, map[Vertex][]Vertex{}
	later := map[[2]Vertex]bool{} // the edges to a child after its first new one
	for _, e := range p.g.changes.Edges {
		if e.Subsystem != p.name || p.joins(e.Parent, e.Child) {
			continue
		}
		earlier, pair := parents[e.Child], [2]Vertex{e.Parent, e.Child}
		switch {
		case len(earlier) == 0:
			p.shifted = append(p.shifted, e.Child)
		case earlier[0] == e.Parent || later[pair]:
			continue
		default:
			later[pair] = true
		}
		children[e.Parent], parents[e.Child] = append(children[e.Parent], e.Child), append(earlier, e.Parent)
		p.edges++
	}
	for v, more := range children {
		p.childLists.set(v, slices.Clip(slices.Concat(p.Children(v), more)))
	}
	for v, more := range parents {
		p.parentLists.set(v, slices.Clip(slices.Concat(p.Parents(v), more)))
	}
}

// settleAll renews the paths at and below the shifted vertices. It reports whether the subsystem
// is still free of cycles and within the limit on levels.
func (p *patch) settleAll() bool {
	p.levels = make(map[Vertex]int, len(p.shifted))
	opened := map[Vertex]bool{}
	for queue := p.shifted; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		if _, ok := p.settle(v, 1); !ok {
			return false
		}
		if children := p.Children(v); len(children) > 0 && !opened[v] {
			opened[v] = true
			queue = append(queue, children...)
		}
	}
	return true
}

// settle renews the path of v after those of its ancestors, and returns its level.
// The climb to v has passed the given number of levels.
func (p *patch) settle(v Vertex, climbed int) (level int, ok bool) {
	const climbing = 0 // a vertex is met in this state only on a cycle
	if level, met := p.levels[v]; met || climbed > p.g.limits.Levels {
		return level, level != climbing
	}
	p.levels[v] = climbing
	for _, parent := range p.Parents(v) {
		above, ok := p.settle(parent, climbed+1)
		if !ok {
			return 0, false
		}
		level = max(level, above)
	}
	level++
	p.levels[v] = level
	p.renewPath(v)
	return level, level <= p.g.limits.Levels
}

// renewPath keeps v's path stored just if it is unusual. A vertex that had an unusual path, or
// several parents, keeps its path. Any other follows its first parent.
func (p *patch) renewPath(v Vertex) {
	path, given := p.given[v]
	if !given {
		if !p.old.paths.has(v) && len(p.old.Parents(v)) < 2 {
			return
		}
		path = p.old.Path(v)
	}
	p.paths.delete(v)
	if path != p.Path(v) {
		p.paths.set(v, path)
	}
}

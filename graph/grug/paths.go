package grug

import (
	"fmt"
	"math"
	"sort"
	"strconv"

	"github.com/slotwise/slotwise/graph"
)

// A new vertex's path continues the path that its parent has at that step of the plan (its "time").
// A later association may move either path, and the other does not follow. So paths are worked out
// from the plan, and the builder is given those that it could not compute from the edges.

const (
	maxPathBytes = 256 << 20
	endOfTime    = math.MaxInt
)

// member is a vertex within one subsystem.
type member struct {
	subsystem string
	vertex    graph.Vertex
}

// adoption says that an association put a member's path under that of parent.
type adoption struct {
	time   int
	parent graph.Vertex
}

// adopt records the paths that an association gives. Of several parents, the last wins.
func (p *plan) adopt(s *step) {
	for _, l := range s.links {
		m := member{s.edge.subsystem, l.child}
		history := p.adoptions[m]
		if n := len(history); n > 0 && history[n-1].time == s.time {
			history[n-1].parent = l.parent
		} else {
			p.adoptions[m] = append(history, adoption{s.time, l.parent})
		}
	}
}

// origin says when m got the path that it has just before the given time, and from which parent.
// It returns false if m has no path then.
func (p *plan) origin(m member, time int) (adoption, bool) {
	history := p.adoptions[m]
	if n := sort.Search(len(history), func(i int) bool { return history[i].time >= time }); n > 0 {
		return history[n-1], true
	}
	birth, parent := p.birth(m.vertex), graph.None
	if birth.edge != nil {
		parent = birth.source.instance(int64(m.vertex-birth.first) / birth.edge.scale)
	}
	return adoption{birth.time, parent}, birth.node.subsystem == m.subsystem
}

// path appends the path that m has just before the given time, if any.
func (p *plan) path(dst []byte, m member, time int) ([]byte, error) {
	from, ok := p.origin(m, time)
	if !ok {
		return dst, nil
	}
	if from.parent != graph.None {
		var err error
		dst, err = p.path(dst, member{m.subsystem, from.parent}, from.time)
		if err != nil {
			return nil, err
		}
	}
	birth, id, before := p.birth(m.vertex), int64(0), len(dst)
	if birth.edge != nil {
		n := int64(m.vertex - birth.first)
		first, stride := birth.ids(n / birth.edge.scale)
		id = first + n%birth.edge.scale*stride
	}
	dst = append(append(dst, '/'), birth.node.basename...)
	if id != -1 {
		dst = strconv.AppendInt(dst, id, 10)
	}
	p.pathBytes += int64(len(dst) - before)
	if p.pathBytes > maxPathBytes {
		return nil, fmt.Errorf("the paths that the recipe spells out are over the limit of %d MiB", maxPathBytes>>20)
	}
	return dst, nil
}

// setUnusualPaths sets the final path of each instance of s for which the edges may imply another.
func (p *plan) setUnusualPaths(s *step) error {
	switch {
	case s.edge == nil || s.count == 0:
		return nil
	case s.edge.method != multiply:
		return p.setAdoptedPaths(s)
	}
	for j := range s.source.count {
		from, ok := p.origin(member{s.node.subsystem, s.source.instance(j)}, endOfTime)
		if ok && from.time < s.time && s.node.subsystem == s.edge.subsystem {
			continue
		}
		for i := range s.edge.scale {
			if err := p.setPaths(s.instance(j*s.edge.scale+i), s.node.subsystem, s.edge.subsystem); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *plan) setAdoptedPaths(s *step) error {
	for _, l := range s.links {
		if from, _ := p.origin(member{s.edge.subsystem, l.child}, s.time+1); from.parent != l.parent {
			continue
		}
		// If the edge that made the vertex has left its subsystem, the vertex keeps its path there all the same.
		first := s.edge.subsystem
		if s.moves {
			first = p.birth(l.child).node.subsystem
		}
		if err := p.setPaths(l.child, s.edge.subsystem, first); err != nil {
			return err
		}
	}
	return nil
}

// setPaths sets the final paths of v in two subsystems, which may be the same.
func (p *plan) setPaths(v graph.Vertex, subsystem, other string) error {
	path, err := p.path(make([]byte, 0, 96), member{subsystem, v}, endOfTime)
	if err != nil {
		return err
	}
	p.b.SetPath(subsystem, v, string(path))
	if other == subsystem {
		return nil
	}
	return p.setPaths(v, other, other)
}

package dataflow

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/internal/dataflow/level"
)

// model is a job as the search sees it: pieces that go into slots, and slots that go onto workers.
type model struct {
	*Job
	*cluster
	problem    level.Problem
	units      []unit // anchors first, then each as soon as a pointwise edge leads to it
	pieces     []piece
	fixedSlots []int // the slot of each task, if only whole slots may move
}

// unit is pieces of which no two may share a slot: a vertex, or a co-location group.
// One unit of each group, its anchor, has a piece in every slot.
type unit struct {
	group      int
	widest     int // the vertex that has a task in every piece
	first, end int // pieces
	anchor     bool
	linked     []int // the units that it has pointwise edges with
}

// piece is tasks that move together.
type piece struct {
	tasks []Task
	unit  int
	// Weight that every slot of a group carries is moved to the anchor's pieces, so that it counts as
	// soon as the slot has a worker. The loads of the pieces in a full slot add up to the slot's.
	load      int64
	kind      int  // in problem; nowhere if each slot gets a like piece of the unit, whose load is then 0
	ownSlot   int  // of an anchor's piece: the slot that it opens
	symmetric bool // swapping it with the piece before changes no score
	steps     int  // the cost of moving it
}

// newModel makes the model in which tasks move. Vertices with the same root are co-located.
func (j *Job) newModel(c *cluster, root []int) *model {
	members := make([][]int, len(j.vertices)) // by root, widest first
	for v, l := range root {
		members[l] = append(members[l], v)
	}
	anchors := slices.Repeat([]int{nowhere}, len(j.groups))
	for l, vertices := range members {
		slices.SortStableFunc(vertices, func(a, b int) int { return j.vertices[b].Parallelism - j.vertices[a].Parallelism })
		if g := j.groupOf[l]; anchors[g] == nowhere && vertices != nil && j.vertices[vertices[0]].Parallelism == j.groups[g].Slots {
			anchors[g] = l
		}
	}
	m := &model{Job: j, cluster: c}
	order, linked := j.linkOrder(anchors, root, members)
	pieces := 0
	for _, l := range order {
		pieces += j.vertices[members[l][0]].Parallelism
	}
	m.pieces = make([]piece, 0, pieces)
	for u, l := range order {
		m.addUnit(unit{group: j.groupOf[l], widest: members[l][0], anchor: u < len(anchors), linked: linked[u]}, members[l])
	}
	m.moveCommonLoadToAnchors()
	m.findKinds()
	return m
}

// linkOrder returns the roots in the order of units, and for each the units that it is linked with.
func (j *Job) linkOrder(anchors, root []int, members [][]int) (order []int, linked [][]int) {
	unitOf := slices.Repeat([]int{nowhere}, len(root))
	enter := func(l int) int {
		if unitOf[l] == nowhere {
			unitOf[l] = len(order)
			order = append(order, l)
		}
		return unitOf[l]
	}
	for _, l := range anchors {
		enter(l)
	}
	for _, l := range root {
		for u := len(linked); u < len(order) || enter(l) == u; u++ {
			var others []int
			for _, v := range members[order[u]] {
				for _, e := range j.touching[v] {
					if e := j.edges[e]; e.pointwise {
						others = append(others, enter(root[e.from+e.to-v]))
					}
				}
			}
			slices.Sort(others)
			linked = append(linked, slices.Compact(others))
		}
	}
	return order, linked
}

// addUnit makes a piece for each index of the vertices, which come widest first.
func (m *model) addUnit(u unit, vertices []int) {
	count := 0
	for _, v := range vertices {
		count += m.vertices[v].Parallelism
	}
	tasks := make([]Task, 0, count)
	u.first = len(m.pieces)
	for i := range m.vertices[u.widest].Parallelism {
		start := len(tasks)
		for _, v := range vertices {
			if i >= m.vertices[v].Parallelism {
				break
			}
			tasks = append(tasks, Task{v, i})
		}
		symmetric := i > 0 && len(u.linked) == 0 && len(tasks)-start == len(m.pieces[len(m.pieces)-1].tasks)
		m.addPiece(tasks[start:], m.firstSlot[u.group]+i, symmetric)
	}
	u.end = len(m.pieces)
	m.units = append(m.units, u)
}

// addPiece adds a piece to the unit that will be added next.
func (m *model) addPiece(tasks []Task, ownSlot int, symmetric bool) {
	p := piece{tasks: tasks, unit: len(m.units), kind: nowhere, ownSlot: ownSlot, symmetric: symmetric}
	for _, t := range tasks {
		p.load += int64(m.vertices[t.Vertex].Weight)
		p.steps += 2
		for _, e := range m.touching[t.Vertex] {
			p.steps++
			if e := &m.edges[e]; e.pointwise {
				p.steps += int(e.channels()) / m.vertices[t.Vertex].Parallelism
			}
		}
	}
	m.pieces = append(m.pieces, p)
}

func (m *model) piecesOf(u unit) []piece { return m.pieces[u.first:u.end] }

func (m *model) moveCommonLoadToAnchors() {
	for _, u := range m.units {
		if pieces := m.piecesOf(u); !u.anchor && len(pieces) == m.groups[u.group].Slots {
			floor, anchor := pieces[len(pieces)-1].load, m.piecesOf(m.units[u.group])
			for i := range pieces {
				pieces[i].load -= floor
				anchor[i].load += floor
			}
		}
	}
}

// newSlotModel makes the model in which only the slots that are not pinned move. Each is one
// piece, and those of equal load are a group with nothing but an anchor.
func (j *Job) newSlotModel(c *cluster, slots []Slot, slotOf []int) *model {
	var movable []int
	for s, w := range c.pinned {
		if w == nowhere {
			movable = append(movable, s)
		}
	}
	slices.SortStableFunc(movable, func(a, b int) int { return cmp.Compare(slots[b].Load, slots[a].Load) })
	m := &model{Job: j, cluster: c, fixedSlots: slotOf}
	first := 0
	for i, s := range movable {
		m.addPiece(slots[s].Tasks, s, i > first && j.interchangeable(slots[s], slots[movable[i-1]]))
		if i+1 == len(movable) || slots[movable[i+1]].Load != slots[s].Load {
			m.units = append(m.units, unit{group: len(m.units), first: first, end: i + 1, anchor: true})
			first = i + 1
		}
	}
	m.findKinds()
	return m
}

// interchangeable reports whether two slots hold tasks of the same vertices, with no pointwise edges.
func (j *Job) interchangeable(a, b Slot) bool {
	return slices.EqualFunc(a.Tasks, b.Tasks, func(x, y Task) bool {
		return x.Vertex == y.Vertex && !slices.ContainsFunc(j.touching[x.Vertex], func(e int) bool { return j.edges[e].pointwise })
	})
}

// findKinds states the problem of loads alone, with heavy units before light ones.
func (m *model) findKinds() {
	for _, worker := range m.workers {
		m.problem.Workers = append(m.problem.Workers, level.Worker{Room: worker.Free, Base: int64(worker.Load)})
	}
	rank := func(u unit) int64 {
		if u.anchor {
			return int64(MaxWeight) + 1
		}
		return m.pieces[u.first].load
	}
	units := slices.DeleteFunc(slices.Clone(m.units), func(u unit) bool { return rank(u) == 0 })
	slices.SortStableFunc(units, func(a, b unit) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(rank(b), rank(a)))
	})
	var kinds []level.Kind
	for _, u := range units {
		pieces := m.piecesOf(u)
		for i := range pieces {
			if i == 0 || pieces[i].load != pieces[i-1].load {
				kinds = append(kinds, level.Kind{Group: u.group, Unit: pieces[i].unit, Weight: pieces[i].load})
			}
			pieces[i].kind = len(kinds) - 1
			kinds[len(kinds)-1].Count++
		}
	}
	m.problem.Kinds = kinds
}

func (m *model) slotOfPiece(a arrangement, p *piece) int { return a.slotOf[m.number(p.tasks[0])] }

// counts returns the number of pieces of each kind on each worker.
func (m *model) counts(a arrangement) level.Counts {
	held := make(level.Counts, len(m.workers))
	for i := range m.pieces {
		if p := &m.pieces[i]; p.kind != nowhere {
			held.Add(a.workerOf[m.slotOfPiece(a, p)], p.kind)
		}
	}
	return held
}

// blank returns the arrangement in which only the pinned slots have a place.
func (m *model) blank() arrangement {
	a := arrangement{slices.Repeat([]int{nowhere}, m.Tasks()), slices.Clone(m.pinned)}
	for t, s := range m.fixedSlots {
		if m.pinned[s] != nowhere {
			a.slotOf[t] = s
		}
	}
	return a
}

// canonical renumbers the slots of a, so that each piece of an anchor is in its ownSlot.
func (m *model) canonical(a arrangement) arrangement {
	if m.fixedSlots != nil {
		return a
	}
	result := m.blank()
	ownSlot := make([]int, m.Slots())
	for i := range m.Slots() { // the pieces of anchors come first
		p := &m.pieces[i]
		s := m.slotOfPiece(a, p)
		ownSlot[s] = p.ownSlot
		result.workerOf[p.ownSlot] = a.workerOf[s]
	}
	for t, s := range a.slotOf {
		result.slotOf[t] = ownSlot[s]
	}
	return result
}

// chainRoots returns roots that also keep together the vertices which could be chained: those of
// one group and parallelism with a pointwise edge. It returns nil if that joins no more vertices.
func (j *Job) chainRoots() []int {
	root := slices.Clone(j.root)
	find := func(v int) int {
		for root[v] != v {
			root[v] = root[root[v]]
			v = root[v]
		}
		return v
	}
	for _, e := range j.edges {
		if e.pointwise && e.producers == e.consumers && j.groupOf[e.from] == j.groupOf[e.to] {
			a, b := find(e.from), find(e.to)
			root[max(a, b)] = min(a, b)
		}
	}
	for v := range root {
		root[v] = find(v)
	}
	if slices.Equal(root, j.root) {
		return nil
	}
	return root
}

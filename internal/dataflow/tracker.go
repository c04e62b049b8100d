package dataflow

// tracker is an arrangement, whole or in part, whose loads and crossing channels are updated at each move.
type tracker struct {
	*model
	arrangement
	loads     []int64 // by worker
	slotLoads []int64
	placed    []int      // by vertex: its tasks that have a slot
	onWorker  table      // by worker and vertex: how many tasks
	inSlot    table      // by slot and vertex: the index of the task plus 1, or 0
	byEdge    []crossing // by edge: of the channels whose ends both have a slot
	crossing  crossing   // their sum
}

// crossing counts channels that leave a worker, and those that leave a slot.
type crossing struct{ workers, slots int64 }

func (c *crossing) add(other crossing) {
	c.workers += other.workers
	c.slots += other.slots
}

func (c crossing) less(other crossing) bool {
	return c.workers < other.workers || c.workers == other.workers && c.slots < other.slots
}

// newTracker returns a tracker that holds only the pinned slots.
func (m *model) newTracker() *tracker {
	start := m.blank()
	k := &tracker{
		model:       m,
		arrangement: m.blank(),
		loads:       make([]int64, len(m.workers)),
		slotLoads:   make([]int64, m.Slots()),
		placed:      make([]int, len(m.vertices)),
		onWorker:    newTable(len(m.workers), len(m.vertices)),
		inSlot:      newTable(m.Slots(), len(m.vertices)),
		byEdge:      make([]crossing, len(m.edges)),
	}
	for w, worker := range m.workers {
		k.loads[w] = int64(worker.Load)
	}
	for t := range k.slotOf {
		k.slotOf[t] = nowhere
	}
	for v, vertex := range m.vertices {
		for i, s := range m.tasksOf(v, start.slotOf) {
			if s != nowhere {
				k.slotLoads[s] += int64(vertex.Weight)
				k.count(Task{v, i}, s, 1)
			}
		}
	}
	return k
}

// put places a piece in a slot that has a worker.
func (k *tracker) put(p *piece, slot int) { k.shift(p, slot, 1) }

// remove takes a piece out of its slot.
func (k *tracker) remove(p *piece) { k.shift(p, k.slotOfPiece(k.arrangement, p), -1) }

func (k *tracker) shift(p *piece, slot, sign int) {
	k.loads[k.workerOf[slot]] += int64(sign) * p.load
	k.slotLoads[slot] += int64(sign) * p.load
	for _, t := range p.tasks {
		k.count(t, slot, sign)
	}
}

// count adds a task to a slot if sign is 1, and takes it out if sign is -1.
func (k *tracker) count(t Task, slot, sign int) {
	w := k.workerOf[slot]
	for _, i := range k.touching[t.Vertex] {
		var c crossing
		if e := &k.edges[i]; e.pointwise {
			vertex, first, end := e.peers(t)
			for _, s := range k.tasksOf(vertex, k.slotOf)[first:end] {
				if s != nowhere && s != slot {
					c.slots++
					if k.workerOf[s] != w {
						c.workers++
					}
				}
			}
		} else {
			vertex := e.from + e.to - t.Vertex
			c.workers = int64(k.placed[vertex] - k.onWorker.at(w, vertex))
			c.slots = int64(k.placed[vertex] - min(1, k.inSlot.at(slot, vertex)))
		}
		c = crossing{int64(sign) * c.workers, int64(sign) * c.slots}
		k.byEdge[i].add(c)
		k.crossing.add(c)
	}
	k.placed[t.Vertex] += sign
	k.onWorker.add(w, t.Vertex, sign)
	k.inSlot.add(slot, t.Vertex, sign*(t.Index+1))
	if sign < 0 {
		slot = nowhere
	}
	k.slotOf[k.number(t)] = slot
}

// occupant returns the piece of a unit that is in a slot, or nowhere. It needs a model in which tasks move.
func (k *tracker) occupant(slot, unit int) int {
	u := &k.units[unit]
	if index := k.inSlot.at(slot, u.widest); index > 0 {
		return u.first + index - 1
	}
	return nowhere
}

// table is a matrix of small numbers. A large one is mostly zeros, and is kept as a map.
type table struct {
	columns int64
	dense   []int32
	sparse  map[int64]int32
}

func newTable(rows, columns int) table {
	const largestDense = 1 << 23
	if int64(rows)*int64(columns) > largestDense {
		return table{columns: int64(columns), sparse: map[int64]int32{}}
	}
	return table{columns: int64(columns), dense: make([]int32, rows*columns)}
}

func (t *table) at(row, column int) int {
	cell := int64(row)*t.columns + int64(column)
	if t.dense != nil {
		return int(t.dense[cell])
	}
	return int(t.sparse[cell])
}

func (t *table) add(row, column, amount int) {
	cell := int64(row)*t.columns + int64(column)
	if t.dense != nil {
		t.dense[cell] += int32(amount)
		return
	}
	t.sparse[cell] += int32(amount)
	if t.sparse[cell] == 0 {
		delete(t.sparse, cell)
	}
}

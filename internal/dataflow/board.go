package dataflow

// board is an arrangement, whole or in part, whose loads and channels follow each move.
type board struct {
	*model
	arrangement
	loads     []int64 // by worker
	slotLoads []int64
	placed    []int      // by vertex: its tasks that have a slot
	onWorker  table      // by worker and vertex: how many tasks
	inSlot    table      // by slot and vertex: the index of the task plus 1, or 0
	tallies   []crossing // by edge: of the channels whose ends both have a slot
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

// newBoard returns a board with only the pinned slots on it.
func (m *model) newBoard() *board {
	start := m.blank()
	b := &board{
		model:       m,
		arrangement: m.blank(),
		loads:       make([]int64, len(m.workers)),
		slotLoads:   make([]int64, m.Slots()),
		placed:      make([]int, len(m.vertices)),
		onWorker:    newTable(len(m.workers), len(m.vertices)),
		inSlot:      newTable(m.Slots(), len(m.vertices)),
		tallies:     make([]crossing, len(m.edges)),
	}
	for w, worker := range m.workers {
		b.loads[w] = int64(worker.Load)
	}
	for t := range b.slotOf {
		b.slotOf[t] = nowhere
	}
	for v, vertex := range m.vertices {
		for i, s := range m.tasksOf(v, start.slotOf) {
			if s != nowhere {
				b.slotLoads[s] += int64(vertex.Weight)
				b.count(Task{v, i}, s, 1)
			}
		}
	}
	return b
}

// put places a piece in a slot that has a worker.
func (b *board) put(p *piece, slot int) { b.shift(p, slot, 1) }

// lift takes a piece off the board.
func (b *board) lift(p *piece) { b.shift(p, b.slotOfPiece(b.arrangement, p), -1) }

func (b *board) shift(p *piece, slot, sign int) {
	b.loads[b.workerOf[slot]] += int64(sign) * p.charge
	b.slotLoads[slot] += int64(sign) * p.charge
	for _, t := range p.tasks {
		b.count(t, slot, sign)
	}
}

// count adds a task to a slot if sign is 1, and takes it out if sign is -1.
func (b *board) count(t Task, slot, sign int) {
	w := b.workerOf[slot]
	for _, i := range b.touching[t.Vertex] {
		var c crossing
		if e := &b.edges[i]; e.pointwise {
			vertex, first, end := e.peers(t)
			for _, s := range b.tasksOf(vertex, b.slotOf)[first:end] {
				if s != nowhere && s != slot {
					c.slots++
					if b.workerOf[s] != w {
						c.workers++
					}
				}
			}
		} else {
			vertex := e.from + e.to - t.Vertex
			c.workers = int64(b.placed[vertex] - b.onWorker.at(w, vertex))
			c.slots = int64(b.placed[vertex] - min(1, b.inSlot.at(slot, vertex)))
		}
		c = crossing{int64(sign) * c.workers, int64(sign) * c.slots}
		b.tallies[i].add(c)
		b.crossing.add(c)
	}
	b.placed[t.Vertex] += sign
	b.onWorker.add(w, t.Vertex, sign)
	b.inSlot.add(slot, t.Vertex, sign*(t.Index+1))
	if b.slotOf[b.number(t)] = slot; sign < 0 {
		b.slotOf[b.number(t)] = nowhere
	}
}

// occupant returns the piece of a unit that is in a slot, or nowhere. It needs a model in which tasks move.
func (b *board) occupant(slot, unit int) int {
	u := &b.units[unit]
	if index := b.inSlot.at(slot, u.widest); index > 0 {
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
	} else if t.sparse[cell] += int32(amount); t.sparse[cell] == 0 {
		delete(t.sparse, cell)
	}
}

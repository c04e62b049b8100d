package dataflow

import (
	"slices"

	"github.com/slotwise/slotwise/internal/dataflow/level"
)

// expansion turns counts into places. Within the counts, a piece joins a task that it has a
// pointwise channel with: in its slot if it can, or else on its worker.
type expansion struct {
	*model
	arrangement
	holders  [][]int // by kind: the workers that are to get some
	amounts  [][]int // by kind and holder
	quota    []int   // by worker: how many more pieces of the current kind it is to get
	lastUnit []int   // by slot: the last unit to put a piece there
	rings    map[ringKey]*slotRing
}

type ringKey struct{ worker, group int }

// slotRing is the slots that one worker has of a group. They get pieces in turn.
type slotRing struct {
	slots []int
	next  int
}

func (m *model) expand(held level.Counts) arrangement {
	s := &expansion{
		model:       m,
		arrangement: m.blank(),
		holders:     make([][]int, len(m.problem.Kinds)),
		amounts:     make([][]int, len(m.problem.Kinds)),
		quota:       make([]int, len(m.workers)),
		lastUnit:    slices.Repeat([]int{nowhere}, m.Slots()),
		rings:       map[ringKey]*slotRing{},
	}
	for w, shares := range held {
		for _, share := range shares {
			s.holders[share.Kind] = append(s.holders[share.Kind], w)
			s.amounts[share.Kind] = append(s.amounts[share.Kind], share.Count)
		}
	}
	for rest := m.pieces; len(rest) > 0; {
		end := 1
		for end < len(rest) && rest[end].unit == rest[0].unit && rest[end].kind == rest[0].kind {
			end++
		}
		s.placeKind(rest[:end])
		rest = rest[end:]
	}
	return s.arrangement
}

func (s *expansion) placeKind(pieces []piece) {
	kind, u := pieces[0].kind, s.units[pieces[0].unit]
	if kind != nowhere {
		for i, w := range s.holders[kind] {
			s.quota[w] = s.amounts[kind][i]
		}
	}
	for _, sameSlot := range []bool{true, false} {
		for i := range pieces {
			if s.slotOfPiece(s.arrangement, &pieces[i]) == nowhere {
				s.joinPeer(&pieces[i], sameSlot)
			}
		}
	}
	next := 0
	for i := range pieces {
		for p := &pieces[i]; s.slotOfPiece(s.arrangement, p) == nowhere; {
			if kind == nowhere {
				s.trySlot(p, s.firstSlot[u.group]+next)
				next++
			} else if !s.tryWorker(p, s.holders[kind][next]) {
				next++
			}
		}
	}
}

func (s *expansion) joinPeer(p *piece, sameSlot bool) {
	for _, t := range p.tasks {
		for _, e := range s.touching[t.Vertex] {
			if !s.edges[e].pointwise {
				continue
			}
			vertex, first, end := s.edges[e].peers(t)
			if sameSlot && (s.units[p.unit].anchor || s.groupOf[vertex] != s.groupOf[t.Vertex]) {
				continue
			}
			for _, slot := range s.tasksOf(vertex, s.slotOf)[first:end] {
				if slot != nowhere && (sameSlot && s.trySlot(p, slot) || !sameSlot && s.tryWorker(p, s.workerOf[slot])) {
					return
				}
			}
		}
	}
}

func (s *expansion) tryWorker(p *piece, w int) bool {
	// A piece of no kind has no quota to tell whether the worker has an open slot.
	if p.kind == nowhere || s.quota[w] == 0 {
		return false
	}
	key := ringKey{w, s.units[p.unit].group}
	b := s.rings[key]
	if b == nil {
		b = &slotRing{}
		s.rings[key] = b
	}
	if s.units[p.unit].anchor {
		b.slots = append(b.slots, p.ownSlot)
		s.workerOf[p.ownSlot] = w
		return s.trySlot(p, p.ownSlot)
	}
	for {
		slot := b.slots[b.next]
		b.next = (b.next + 1) % len(b.slots)
		if s.trySlot(p, slot) {
			return true
		}
	}
}

func (s *expansion) trySlot(p *piece, slot int) bool {
	w := s.workerOf[slot]
	if s.lastUnit[slot] == p.unit || p.kind != nowhere && s.quota[w] == 0 {
		return false
	}
	if p.kind != nowhere {
		s.quota[w]--
	}
	s.lastUnit[slot] = p.unit
	for _, t := range p.tasks {
		s.slotOf[s.number(t)] = slot
	}
	return true
}

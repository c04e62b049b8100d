package dataflow

import (
	"slices"

	"github.com/slotwise/slotwise/internal/dataflow/level"
)

// seating turns counts into places. Within the counts, a piece joins a task that it has a
// pointwise channel with: in its slot if it can, or else on its worker.
type seating struct {
	*model
	arrangement
	holders [][]int // by kind: the workers that are to get some
	counts  [][]int // by kind and holder
	quota   []int   // by worker: how many more pieces of the current kind it is to get
	visitor []int   // by slot: the last unit to put a piece there
	benches map[benchKey]*bench
}

type benchKey struct{ worker, group int }

// bench is the slots that one worker has of a group. They get pieces in turn.
type bench struct {
	slots []int
	next  int
}

func (m *model) seat(held level.Holdings) arrangement {
	s := &seating{
		model:       m,
		arrangement: m.blank(),
		holders:     make([][]int, len(m.problem.Kinds)),
		counts:      make([][]int, len(m.problem.Kinds)),
		quota:       make([]int, len(m.workers)),
		visitor:     slices.Repeat([]int{nowhere}, m.Slots()),
		benches:     map[benchKey]*bench{},
	}
	for w, shares := range held {
		for _, share := range shares {
			s.holders[share.Kind] = append(s.holders[share.Kind], w)
			s.counts[share.Kind] = append(s.counts[share.Kind], share.Count)
		}
	}
	for rest := m.pieces; len(rest) > 0; {
		end := 1
		for end < len(rest) && rest[end].unit == rest[0].unit && rest[end].kind == rest[0].kind {
			end++
		}
		s.seatKind(rest[:end])
		rest = rest[end:]
	}
	return s.arrangement
}

func (s *seating) seatKind(pieces []piece) {
	kind, u := pieces[0].kind, s.units[pieces[0].unit]
	if kind != nowhere {
		for i, w := range s.holders[kind] {
			s.quota[w] = s.counts[kind][i]
		}
	}
	for _, sameSlot := range []bool{true, false} {
		for i := range pieces {
			if s.slotOfPiece(s.arrangement, &pieces[i]) == nowhere {
				s.follow(&pieces[i], sameSlot)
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

func (s *seating) follow(p *piece, sameSlot bool) {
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

func (s *seating) tryWorker(p *piece, w int) bool {
	// A piece of no kind has no quota to tell whether the worker has an open slot.
	if p.kind == nowhere || s.quota[w] == 0 {
		return false
	}
	key := benchKey{w, s.units[p.unit].group}
	b := s.benches[key]
	if b == nil {
		b = &bench{}
		s.benches[key] = b
	}
	if s.units[p.unit].anchor {
		b.slots, s.workerOf[p.home] = append(b.slots, p.home), w
		return s.trySlot(p, p.home)
	}
	for {
		slot := b.slots[b.next]
		if b.next = (b.next + 1) % len(b.slots); s.trySlot(p, slot) {
			return true
		}
	}
}

func (s *seating) trySlot(p *piece, slot int) bool {
	w := s.workerOf[slot]
	if s.visitor[slot] == p.unit || p.kind != nowhere && s.quota[w] == 0 {
		return false
	}
	if p.kind != nowhere {
		s.quota[w]--
	}
	s.visitor[slot] = p.unit
	for _, t := range p.tasks {
		s.slotOf[s.number(t)] = slot
	}
	return true
}

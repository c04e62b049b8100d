package traverser

import (
	"iter"
	"maps"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
)

// Planner is for the scheduler of this module. What it returns is no part of the stable API.
func (t *Traverser) Planner() planning.Planner[*Allocation] { return planner{t} }

type planner struct{ t *Traverser }

func (p planner) Search(spec *jobspec.Jobspec, q planning.Query) (*Allocation, error) {
	return p.t.find(spec, q)
}

func (p planner) Assuming(gone []int64, step func()) {
	p.t.assumeGone(gone)
	defer p.t.assumeGone(nil)
	step()
}

func (p planner) Earmark(spec *jobspec.Jobspec, gone []int64, spare []*Allocation) (*Allocation, error) {
	t := p.t
	prepared, _, err := t.prepare(spec, t.options.Rules)
	if err != nil {
		return nil, err
	}
	t.assumeGone(gone)
	defer t.assumeGone(nil)
	t.search.begin(false)
	spared := map[layout.ID]bool{}
	for _, other := range spare {
		for node := range other.Nodes() {
			c, _ := t.layout.CellOf(node)
			spared[c] = true
		}
	}
	a := t.search.earmark(prepared, spared)
	if a != nil {
		a.start, a.end, a.overlaps = t.Now(), t.options.Horizon, true
	}
	return t.result(a, prepared, spec, t.search.gaveUp)
}

func (p planner) Watch(spec *jobspec.Jobspec) planning.Watch { return &watch{t: p.t, spec: spec} }

func (p planner) Freed() int64 {
	_, position, _ := p.t.ledger.FreedSince(0)
	return position
}

func (p planner) Blockers(a *Allocation, start, end int64, gone []int64) []int64 {
	p.t.assumeGone(gone)
	defer p.t.assumeGone(nil)
	b := newJob(0, a, false).booking
	b.Window = ledger.Window{Start: start, End: end}
	p.t.search.steps += int64(len(b.Shares))
	return p.t.ledger.Blockers(b)
}

func (p planner) DownIn(a *Allocation) graph.Vertex {
	if !p.t.ledger.AnyDown() {
		return graph.None
	}
	return p.t.ledger.DownIn(newJob(0, a, false).booking)
}

func (planner) Tight(a *Allocation) bool { return a.tight }

func (planner) Trimmed(a *Allocation) bool { return a.trimmed }

func (p planner) Waiting() (ids []int64) {
	for _, j := range p.t.waiting {
		ids = append(ids, j.id)
	}
	return ids
}

func (p planner) Booked() iter.Seq2[int64, *Allocation] {
	return func(yield func(int64, *Allocation) bool) {
		p.t.search.steps += int64(len(p.t.jobs))
		for id, j := range p.t.jobs {
			if !yield(id, j.allocation) {
				return
			}
		}
	}
}

func (p planner) Reserve(id int64, a *Allocation) {
	j := newJob(id, a, false)
	j.booking.Role, j.booking.Firm = ledger.Reservation, false
	if a.overlaps {
		j.booking.Role = ledger.Earmark
	}
	p.t.book(j)
}

func (p planner) Close(id int64, a *Allocation) {
	j := newJob(id, a, false)
	j.booking.Role, j.booking.Firm = ledger.Outage, false
	p.t.book(j)
}

func (p planner) NodesNamed(name string) []graph.Vertex { return p.t.layout.NodesNamed(name) }

func (p planner) NodesOfRank(rank int64) []graph.Vertex { return p.t.layout.NodesOfRank(rank) }

func (p planner) AllDown() []graph.Vertex { return slices.Sorted(maps.Keys(p.t.down)) }

func (p planner) Total(typ string) int64 {
	if t, ok := p.t.Graph().TypeNamed(typ); ok {
		return p.t.layout.Types[t].Total
	}
	return 0
}

func (p planner) LeastInNode(typ string) int64 {
	l, least := p.t.layout, p.Total(typ)
	t, ok := l.Graph.TypeNamed(typ)
	if !ok || l.Types[t].Column < 0 {
		return 0
	}
	for c := range l.Upper {
		if cell := &l.Cells[c]; cell.Flags&layout.Node != 0 && cell.Leaf() {
			return 0
		} else if cell.Flags&layout.Node != 0 {
			least = min(least, l.Shape(c).Below[l.Types[t].Column])
		}
	}
	return least
}

func (p planner) Book(id int64, a *Allocation, start, end int64) error {
	t, moved := p.t, *a
	moved.start, moved.end, moved.given, moved.overlaps = start, min(end, t.options.Horizon), false, false
	j := newJob(id, &moved, start <= t.Now())
	if t.jobs[id] != nil || j.booking.Running && !t.ledger.CanStart(j.booking) {
		return &Refusal{Busy, "a running job has some of those resources"}
	}
	t.book(j)
	t.reweigh(&moved, true)
	return nil
}

func (p planner) ForceEnd(id, end int64) {
	if j := p.t.jobs[id]; j != nil {
		p.t.unbook(j)
		moved := j.endingAt(min(max(end, j.booking.Start+1), p.t.options.Horizon))
		moved.allocation.endless = end >= p.t.options.Horizon
		p.t.book(moved)
	}
}

func (p planner) ReleaseRanks(id int64, ranks idset.Set) error { return p.t.releaseRanks(id, ranks) }

func (p planner) Regraph(g *graph.Graph) ([]planning.Change, bool, error) { return p.t.regraph(g) }

func (p planner) Steps() int64 {
	s := &p.t.search
	return s.visited + s.steps + s.spent()
}

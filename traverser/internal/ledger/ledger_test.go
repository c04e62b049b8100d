package ledger

import (
	"math/rand/v2"
	"slices"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

const ticks = 60

// smallLayout has 3 nodes of 2 sockets, each with 3 cores and 2 pools of 4.
func smallLayout(t *testing.T) *layout.Layout {
	b := graph.NewBuilder(graph.Limits{})
	add := func(parent graph.Vertex, typ string, id, size int64) graph.Vertex {
		v := b.Add(graph.Spec{Type: typ, Basename: typ, ID: id, UniqID: int64(b.Len()), Size: size})
		if parent == graph.None {
			b.SetRoot(graph.Containment, v)
		} else {
			b.AddEdge(graph.Containment, parent, v)
		}
		return v
	}
	root := add(graph.None, "cluster", 0, 1)
	for n := range int64(3) {
		node := add(root, "node", n, 1)
		for s := range int64(2) {
			socket := add(node, "socket", s, 1)
			for i := range int64(3) {
				add(socket, "core", i, 1)
			}
			for i := range int64(2) {
				add(socket, "memory", i, 4)
			}
		}
	}
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return layout.New(g, g.Subsystem(graph.Containment), nil)
}

// array is the ledger's slow twin: the amount held of each vertex at each tick.
type array struct {
	l    *layout.Layout
	held [][ticks]int64
}

func (a *array) vertices(s Share) (list []graph.Vertex) {
	cell := &a.l.Cells[s.Cell]
	for i := range graph.Vertex(cell.Count) {
		if s.Mask>>i&1 != 0 {
			list = append(list, cell.First+i)
		}
	}
	return list
}

func (a *array) below(v graph.Vertex) (list []graph.Vertex) {
	for _, child := range a.l.Subsystem.Children(v) {
		list = append(append(list, child), a.below(child)...)
	}
	return list
}

func (a *array) change(b *Booking, sign int64) {
	for _, s := range b.Shares {
		vertices := a.vertices(s)
		if s.Whole {
			vertices = append(vertices, a.below(vertices[0])...)
		}
		for _, v := range vertices {
			amount := s.Part
			if amount == 0 {
				amount = a.l.Graph.Size(v)
			}
			for tick := b.Start; tick < b.End; tick++ {
				a.held[v][tick] += sign * amount
			}
		}
	}
}

func (a *array) peak(v graph.Vertex, w Window) int64 { return slices.Max(a.held[v][w.Start:w.End]) }

func (a *array) anyHeld(vertices []graph.Vertex, w Window) bool {
	return slices.ContainsFunc(vertices, func(v graph.Vertex) bool { return a.peak(v, w) > 0 })
}

func (a *array) heldAbove(v graph.Vertex, w Window) bool {
	parents := a.l.Subsystem.Parents(v)
	return parents != nil && (a.anyHeld(parents, w) || a.heldAbove(parents[0], w))
}

func (a *array) fits(b *Booking) bool {
	s := b.Shares[0]
	for _, v := range a.vertices(s) {
		peak := a.peak(v, b.Window)
		if s.Part == 0 && peak > 0 || peak+s.Part > a.l.Graph.Size(v) || a.anyHeld(a.below(v), b.Window) || a.heldAbove(v, b.Window) {
			return false
		}
	}
	return true
}

func (a *array) used(below graph.Vertex, typ graph.Type, tick int64) (sum int64) {
	for _, v := range a.below(below) {
		if a.l.Graph.Type(v) == typ {
			sum += a.held[v][tick]
		}
	}
	return sum
}

func randomWindow(rng *rand.Rand) Window {
	start := max(rng.Int64N(40)-10, 0)
	return Window{start, start + 1 + rng.Int64N(10)}
}

func randomBooking(rng *rand.Rand, l *layout.Layout) *Booking {
	c := layout.Root + 1 + layout.ID(rng.IntN(len(l.Cells)-2))
	cell := &l.Cells[c]
	if cell.Flags&layout.Vacant != 0 {
		return randomBooking(rng, l)
	}
	s := Share{Cell: c, Mask: 1 + rng.Uint64N(cell.Mask()), Whole: !cell.Leaf() && rng.IntN(2) == 0}
	if cell.Size > 1 && rng.IntN(4) > 0 {
		s.Mask, s.Part = 1<<rng.IntN(int(cell.Count)), 1+rng.Int64N(cell.Size-1)
	}
	w := randomWindow(rng)
	return &Booking{Window: w, Shares: []Share{s}, Running: w.Start == 0}
}

func TestLedgerAgreesWithAPlainArray(t *testing.T) {
	l := smallLayout(t)
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 3))
		fast, slow := New(l), &array{l, make([][ticks]int64, l.Graph.Len())}
		var live []*Booking
		for step := range 100 {
			if i := rng.IntN(len(live) + 30); i < len(live) {
				fast.Remove(live[i])
				slow.change(live[i], -1)
				live = slices.Delete(live, i, i+1)
			} else if b := randomBooking(rng, l); (fast.Conflict(b) == graph.None) != slow.fits(b) {
				t.Fatalf("seed %d, step %d: the array says that %+v fits: %t", seed, step, b, slow.fits(b))
			} else if slow.fits(b) {
				fast.Add(b)
				slow.change(b, 1)
				live = append(live, b)
			}
			compareCells(t, fast, slow, randomWindow(rng))
			compareOpenings(t, fast, slow, live, 1+rng.Int64N(10), 12+rng.Int64N(7))
		}
		for _, b := range live {
			fast.Remove(b)
		}
		for c := range fast.cells {
			fast.cells[c].stamp = 0
		}
		fresh := New(l)
		if !slices.Equal(fast.cells, fresh.cells) || !slices.Equal(fast.used, fresh.used) || !slices.Equal(fast.held, fresh.held) || len(fast.timeline.steps) > 0 {
			t.Fatalf("seed %d: removing every booking does not restore the empty ledger", seed)
		}
	}
}

func compareCells(t *testing.T, fast *Ledger, slow *array, w Window) {
	t.Helper()
	l := slow.l
	for c := layout.Root; int(c) < len(l.Cells); c++ {
		cell := &l.Cells[c]
		if cell.Flags&layout.Vacant != 0 || slow.heldAbove(cell.First, w) {
			continue // no search gets here
		}
		busy, until := fast.Busy(c, w)
		for i := range graph.Vertex(cell.Count) {
			v := cell.First + i
			if peak := slow.peak(v, w); (busy>>i&1 != 0) != (peak > 0) || fast.Left(c, 1<<i, w) != cell.Size-peak {
				t.Fatalf("%s in %v: busy %b, left %d; want %d held", l.Subsystem.Path(v), w, busy, fast.Left(c, 1<<i, w), peak)
			}
			for start := w.Start; busy>>i&1 != 0 && start < until; start++ {
				if slow.peak(v, Window{start, start + w.End - w.Start}) == 0 {
					t.Fatalf("%s is said to be busy until %d, but is free at %d", l.Subsystem.Path(v), until, start)
				}
			}
		}
		if touched, _ := fast.Touched(c, w); busy == 0 && touched != slow.anyHeld(slow.below(cell.First), w) {
			t.Fatalf("%s in %v: touched is %t", l.Subsystem.Path(cell.First), w, touched)
		}
	}
	for typ, info := range l.Types {
		if want := slow.used(l.Subsystem.Root(), graph.Type(typ), 0); info.Column >= 0 && fast.Used(layout.Root)[info.Column] != want {
			t.Fatalf("%d of %s in use, want %d", fast.Used(layout.Root)[info.Column], l.Graph.Types()[typ], want)
		}
	}
}

func compareOpenings(t *testing.T, fast *Ledger, slow *array, live []*Booking, duration, cores int64) {
	t.Helper()
	core, _ := slow.l.Graph.TypeNamed("core")
	info := slow.l.Types[core]
	var want []int64
	for start := int64(1); start+duration < ticks; start++ {
		open := slices.ContainsFunc(live, func(b *Booking) bool { return b.Start == start || b.End == start })
		for tick := start; open && tick < start+duration; tick++ {
			open = info.Total-slow.used(slow.l.Subsystem.Root(), core, tick) >= cores
		}
		if open {
			want = append(want, start)
		}
	}
	if diff := gocmp.Diff(want, slices.Collect(fast.Openings(duration, []Need{{info.Column, cores}}))); diff != "" {
		t.Fatalf("openings for %d cores for %d (-array +ledger):\n%s", cores, duration, diff)
	}
}

package traverser

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// Allocation is a set of vertices over a window of time: those that a job holds, and their ancestors.
// It never changes, so it may be read from any goroutine.
type Allocation struct {
	layout     *layout.Layout
	rules      Rules
	version    uint64 // of the traverser, when it was found free
	start, end int64
	endless    bool
	given      bool // it was placed, not matched
	unproved   bool
	tight      bool // the nodes had nothing more to offer it at its start
	leftIdle   bool // it is sparing, and whatever else they offered is idle now
	overlaps   bool // it was chosen without regard to other jobs
	queue      string
	rootAmount int64
	entries    []allocated // in output order
	labels     []string
	counters   map[graph.Vertex][]Counter

	fields []string // of the jobspec's entries
	slots  []slotRecord
	answer []answer
	counts []plan.ChosenCount
	// trimmed says that the job has lost some of the vertices in answer.
	trimmed bool
}

// allocated is the vertices of one cell that are alike in an allocation.
type allocated struct {
	mask      uint64
	part      int64
	link      layout.ID
	label     int32 // one more than its index in labels
	depth     int16
	exclusive bool
	whole     bool // all that is below it is exclusive too, and has no entries of its own
}

type slotRecord struct {
	label           string
	at, alternative int32
	from, to        int32 // in answer
}

// answer is vertices that answer a request in a slot.
type answer struct {
	mask  uint64
	part  int64
	first graph.Vertex
	whole bool
}

// Pick is Count sibling vertices, from Vertex on, that are alike in an allocation.
// Their ids and uniq_ids are consecutive, and they have one type, size and unit.
type Pick struct {
	Vertex    graph.Vertex
	Count     int
	Parent    graph.Vertex // through which they were reached; None for the root
	Depth     int          // 1 for the root
	Amount    int64        // of each
	Exclusive bool
	Label     string // of the request that they answered
}

// Graph returns the machine that the allocation is on.
func (a *Allocation) Graph() *graph.Graph { return a.layout.Graph }

// Subsystem returns the subsystem whose edges join the allocation's vertices.
func (a *Allocation) Subsystem() *graph.Subsystem { return a.layout.Subsystem }

// Start returns when the window begins, in seconds.
func (a *Allocation) Start() int64 { return a.start }

// End returns when the window is over. For an endless job that is the horizon.
func (a *Allocation) End() int64 { return a.end }

// Endless reports whether the jobspec gave no duration.
func (a *Allocation) Endless() bool { return a.endless }

// Rules returns those of the traverser that made the allocation.
func (a *Allocation) Rules() Rules { return a.rules }

// Queue returns the queue that the jobspec named, or "".
func (a *Allocation) Queue() string { return a.queue }

// Optimal reports whether the mix of alternatives, if there are any, is proved to be the selector's best.
func (a *Allocation) Optimal() bool { return !a.unproved }

// Picks yields the vertices depth first, children in edge order and before their parent.
func (a *Allocation) Picks() iter.Seq[Pick] {
	return func(yield func(Pick) bool) {
		for i := range a.entries {
			e := &a.entries[i]
			if e.whole && !a.yieldBelow(a.layout.Cells[e.link].Real, int(e.depth)+1, yield) || !a.yieldEntry(e, yield) {
				return
			}
		}
	}
}

func (a *Allocation) yieldEntry(e *allocated, yield func(Pick) bool) bool {
	cell := &a.layout.Cells[e.link]
	p := Pick{Parent: a.layout.Cells[cell.Parent].First, Depth: int(e.depth), Amount: cmp.Or(e.part, cell.Size), Exclusive: e.exclusive}
	if e.label > 0 {
		p.Label = a.labels[e.label-1]
	}
	if e.link == layout.Root {
		p.Amount = a.rootAmount
	}
	for left := e.mask; left != 0; {
		from := bits.TrailingZeros64(left)
		p.Vertex, p.Count = cell.First+graph.Vertex(from), bits.TrailingZeros64(^(left >> from))
		left &= left + 1<<from
		if !yield(p) {
			return false
		}
	}
	return true
}

// yieldBelow yields all that is below a cell that is above no joins.
func (a *Allocation) yieldBelow(c layout.ID, depth int, yield func(Pick) bool) bool {
	var few [8]layout.ID
	for _, k := range a.layout.InEdgeOrder(few[:0], c) {
		cell := &a.layout.Cells[k]
		if !cell.Leaf() && !a.yieldBelow(k, depth+1, yield) {
			return false
		}
		if !yield(Pick{Vertex: cell.First, Count: int(cell.Count), Parent: a.layout.Cells[c].First, Depth: depth, Amount: cell.Size, Exclusive: true}) {
			return false
		}
	}
	return true
}

// Totals returns how much of each type the allocation holds. It does not look inside what is held whole.
func (a *Allocation) Totals() map[string]int64 {
	l := a.layout
	amounts := make([]int64, len(l.Types))
	add := func(p Pick) bool {
		amounts[l.Graph.Type(p.Vertex)] += p.Amount * int64(p.Count)
		return true
	}
	for i := range a.entries {
		e := &a.entries[i]
		if e.exclusive {
			a.yieldEntry(e, add)
		}
		if e.whole && !l.CountsAll() {
			a.yieldBelow(l.Cells[e.link].Real, 0, add)
		} else if e.whole {
			for typ := range amounts {
				if column := l.Types[typ].Column; column >= 0 {
					amounts[typ] += l.Shape(e.link).Below[column]
				}
			}
		}
	}
	totals := map[string]int64{}
	for typ, amount := range amounts {
		if amount > 0 {
			totals[l.Graph.Types()[typ]] = amount
		}
	}
	return totals
}

// Footprint is Totals with all that is in the nodes which it holds exclusively, as no other job can have that.
func (a *Allocation) Footprint() map[string]int64 {
	cells, closed := a.layout.Cells, map[layout.ID]bool{}
	for _, e := range a.entries {
		if e.exclusive && !e.whole && cells[e.link].Flags&layout.Node != 0 {
			closed[e.link] = true
		}
	}
	if len(closed) == 0 {
		return a.Totals()
	}
	widened := Allocation{layout: a.layout}
	for _, e := range a.entries {
		above := cells[e.link].Parent
		for above != layout.Top && !closed[above] {
			above = cells[above].Parent
		}
		if above == layout.Top {
			e.whole = e.whole || closed[e.link]
			widened.entries = append(widened.entries, e)
		}
	}
	return widened.Totals()
}

// Nodes yields the vertices of type node among the picks, in the same order, without a look inside them.
func (a *Allocation) Nodes() iter.Seq[graph.Vertex] {
	node, _ := a.Graph().TypeNamed("node")
	return func(yield func(graph.Vertex) bool) {
		for _, e := range a.openedToNodes().entries {
			if cell := &a.layout.Cells[e.link]; cell.Type == node && !yield(cell.First) {
				return
			}
		}
	}
}

// Slot is one slot of a job.
type Slot struct {
	Request     string // where its entry is in the jobspec, as "resources[0].with[1]"
	Alternative int    // which of its sibling alternatives that entry is, from 0
	Label       string
	Shares      []Share // by ascending vertex
}

// Share is an amount of one vertex.
type Share struct {
	Vertex graph.Vertex
	Amount int64
}

// SlotCount is the length of [Allocation.Slots], without the cost of listing them.
func (a *Allocation) SlotCount() int { return len(a.slots) }

// Slots returns the job's slots in the order in which they were picked. The shares of each are
// the vertices that answered its requests, with all that is below those which are taken whole.
func (a *Allocation) Slots() []Slot {
	var kept map[graph.Vertex]bool
	if a.trimmed {
		kept = map[graph.Vertex]bool{}
		for p := range a.Picks() {
			for i := range graph.Vertex(p.Count) {
				kept[p.Vertex+i] = true
			}
		}
	}
	slots := make([]Slot, len(a.slots))
	for i, r := range a.slots {
		shares := a.sharesOf(a.answer[r.from:r.to])
		if a.trimmed {
			shares = slices.DeleteFunc(shares, func(s Share) bool { return !kept[s.Vertex] })
		}
		slots[i] = Slot{Request: a.fields[r.at], Alternative: int(r.alternative), Label: r.label, Shares: shares}
	}
	return slots
}

func (a *Allocation) sharesOf(answers []answer) []Share {
	g := a.Graph()
	var shares []Share
	var joined map[graph.Vertex]bool
	var addBelow func(v graph.Vertex)
	addBelow = func(v graph.Vertex) {
		for _, child := range a.Subsystem().Children(v) {
			if len(a.Subsystem().Parents(child)) > 1 {
				if joined[child] {
					continue
				} else if joined == nil {
					joined = map[graph.Vertex]bool{}
				}
				joined[child] = true
			}
			shares = append(shares, Share{child, g.Size(child)})
			addBelow(child)
		}
	}
	for _, an := range answers {
		for left := an.mask; left != 0; left &= left - 1 {
			v := an.first + graph.Vertex(bits.TrailingZeros64(left))
			shares = append(shares, Share{v, cmp.Or(an.part, g.Size(v))})
			if an.whole {
				addBelow(v)
			}
		}
	}
	slices.SortFunc(shares, func(a, b Share) int { return cmp.Compare(a.Vertex, b.Vertex) })
	merged := shares[:0]
	for _, s := range shares {
		if n := len(merged) - 1; n >= 0 && merged[n].Vertex == s.Vertex {
			merged[n].Amount = min(merged[n].Amount+s.Amount, g.Size(s.Vertex))
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// Count is the value that a range took.
type Count struct {
	Request string // where the range is in the jobspec, as "resources[0].with[1]"
	// Values holds one value if the range took the same everywhere, and otherwise one for each
	// vertex or slot that it was chosen in.
	Values []int64
}

// Counts returns what the jobspec's ranges came to, in the order written.
func (a *Allocation) Counts() []Count {
	chosen := slices.Clone(a.counts)
	slices.SortStableFunc(chosen, func(a, b plan.ChosenCount) int { return a.At - b.At })
	var counts []Count
	for i, c := range chosen {
		if i == 0 || chosen[i-1].At != c.At {
			counts = append(counts, Count{Request: a.fields[c.At]})
		}
		last := &counts[len(counts)-1]
		last.Values = append(last.Values, c.Value)
	}
	for i, c := range counts {
		if slices.Min(c.Values) == slices.Max(c.Values) {
			counts[i].Values = c.Values[:1]
		}
	}
	return counts
}

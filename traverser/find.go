package traverser

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
	"github.com/slotwise/slotwise/traverser/internal/query"
)

// Counter is how much of one type is in use below a vertex.
type Counter struct {
	Type        string
	Used, Total int64
}

// Counters returns the filter list of v, by type name, if a is the result of a Find with agfilter=true.
func (a *Allocation) Counters(v graph.Vertex) []Counter { return a.counters[v] }

// seen is a vertex as Find meets it. The flags hold for it or an ancestor.
type seen struct {
	vertex                    graph.Vertex
	down, allocated, reserved bool
}

type finder struct {
	t        *Traverser
	test     query.Test[seen]
	counters bool
	job      *footprint // of the last jobid term
	done     map[layout.ID]bool
	result   *Allocation

	// A vertex that no term singles out passes or fails by its state alone, which is tested once.
	byState    [8]bool
	names      []string // the hostlists of all terms
	anyName    hostlist.List
	properties bool
	jobs       []*footprint
	name       []byte
	ids        []layout.ID
}

func seenInState(state int) seen { return seen{graph.None, state&1 != 0, state&2 != 0, state&4 != 0} }

// singledOut reports whether some term may hold for v that does not hold for every vertex in its state.
func (f *finder) singledOut(v graph.Vertex) bool {
	g := f.t.Graph()
	if len(f.names) > 0 {
		f.name = g.AppendName(f.name[:0], v)
		if f.anyName.Contains(string(f.name)) {
			return true
		}
	}
	return f.properties && len(g.Properties(v)) > 0 || slices.ContainsFunc(f.jobs, func(job *footprint) bool {
		_, touched := job.held[v]
		return touched
	})
}

// Find returns the vertices for which an expression such as "status=up and sched-now=free" holds,
// with their ancestors, all marked exclusive. The result is for writing, and cannot be committed.
func (t *Traverser) Find(expression string) (*Allocation, error) {
	f := finder{t: t, done: map[layout.ID]bool{}}
	var err error
	f.test, err = query.Parse(expression, f.term)
	if err != nil {
		return nil, err
	}
	f.anyName, err = hostlist.Parse(strings.Join(f.names, ","))
	if err != nil {
		return nil, err
	}
	for state := range f.byState {
		f.byState[state] = f.test(seenInState(state))
	}
	f.result = &Allocation{layout: t.layout, rules: t.options.Rules, rootAmount: t.layout.Cells[layout.Root].Size, counters: map[graph.Vertex][]Counter{}}
	f.visit(layout.Root, seen{}, 1)
	return f.result, nil
}

var findKeys = []string{
	"status", "sched-now", "sched-future", "jobid-alloc", "jobid-reserved", "jobid-tag", "jobid-span", "names", "property", "agfilter",
}

func (f *finder) term(key, value string) (query.Test[seen], error) {
	if _, err := indexOf(findKeys, "key", key); err != nil {
		return nil, err
	}
	// either returns a test of a flag, which the first word asks to be set and the second not.
	either := func(set, unset string, flag query.Test[seen]) (query.Test[seen], error) {
		i, err := indexOf([]string{set, unset}, key, strings.ToLower(value))
		return func(s seen) bool { return flag(s) == (i == 0) }, err
	}
	g := f.t.Graph()
	switch key {
	case "status":
		return either("down", "up", func(s seen) bool { return s.down })
	case "sched-now":
		return either("allocated", "free", func(s seen) bool { return s.allocated })
	case "sched-future":
		return either("reserved", "free", func(s seen) bool { return s.reserved })
	case "names":
		names, err := hostlist.Parse(value)
		if names.Len() > 0 {
			f.names = append(f.names, value)
		}
		return func(s seen) bool { return s.vertex != graph.None && names.Contains(g.Name(s.vertex)) }, err
	case "property":
		f.properties = true
		return func(s seen) bool { return s.vertex != graph.None && hasProperty(g, s.vertex, value) }, nil
	case "agfilter":
		i, err := indexOf([]string{"true", "false", "t", "f"}, key, strings.ToLower(value))
		f.counters = i%2 == 0
		return func(seen) bool { return i%2 == 0 }, err
	}
	id, err := query.JobID(value)
	job := f.t.footprintOf(id)
	f.job, f.jobs = job, append(f.jobs, job)
	return func(s seen) bool {
		held, touched := job.held[s.vertex]
		switch key {
		case "jobid-alloc":
			return held && job.allocated
		case "jobid-reserved":
			return held && !job.allocated
		case "jobid-tag":
			return touched
		}
		return touched && job.below[s.vertex] != nil && len(f.t.filters.lists[g.Type(s.vertex)]) > 0
	}, err
}

// footprint is one job, vertex by vertex.
type footprint struct {
	allocated bool
	held      map[graph.Vertex]bool // has every vertex that the job touches
	// below has, for each vertex above a touched one of a tracked type, the amounts held by type name.
	below map[graph.Vertex]map[string]int64
}

func (t *Traverser) footprintOf(id int64) *footprint {
	f := &footprint{held: map[graph.Vertex]bool{}, below: map[graph.Vertex]map[string]int64{}}
	j := t.jobs[id]
	if j == nil {
		return f
	}
	f.allocated = j.booking.Running || j.booking.Firm
	for p := range j.allocation.Picks() {
		for i := range graph.Vertex(p.Count) {
			f.held[p.Vertex+i] = p.Exclusive
		}
		tracked := t.filters.tracked[t.Graph().Type(p.Vertex)]
		if !tracked && f.below[p.Vertex] == nil {
			continue
		}
		if f.below[p.Parent] == nil {
			f.below[p.Parent] = map[string]int64{}
		}
		for name, amount := range f.below[p.Vertex] {
			f.below[p.Parent][name] += amount
		}
		if p.Exclusive {
			f.below[p.Parent][t.Graph().TypeName(p.Vertex)] += p.Amount * int64(p.Count)
		}
	}
	return f
}

// visit adds what is found at or below link, and reports whether there was any.
func (f *finder) visit(link layout.ID, above seen, depth int16) (found bool) {
	l := f.t.layout
	c := l.Cells[link].Real
	cell := &l.Cells[c]
	if cell.Flags&layout.Joined != 0 {
		if f.done[c] {
			return false
		}
		f.done[c] = true
	}
	down, now, later := f.t.ledger.DownNow(c), uint64(0), uint64(0)
	for booking, share := range f.t.ledger.Holds(c) {
		if booking.Running || booking.Firm {
			now |= share.Mask
		} else if booking.Role == ledger.Job {
			later |= share.Mask
		}
	}
	entry := allocated{link: link, depth: depth, exclusive: true}
	var here seen
	for left := cell.Mask(); left != 0; left &= left - 1 {
		bit := left & -left
		here = seen{cell.First + graph.Vertex(bits.TrailingZeros64(bit)),
			above.down || down&bit != 0, above.allocated || now&bit != 0, above.reserved || later&bit != 0}
		passes := f.byState[flags(here.down, here.allocated, here.reserved)]
		if f.singledOut(here.vertex) {
			passes = f.test(here)
		}
		if passes {
			entry.mask |= bit
		}
	}
	from := len(f.ids)
	f.ids = l.InEdgeOrder(f.ids, c)
	for i, end := from, len(f.ids); i < end; i++ {
		if f.visit(f.ids[i], here, depth+1) {
			entry.mask = 1
		}
	}
	f.ids = f.ids[:from]
	if entry.mask != 0 && (!f.counters || f.addCounters(c)) {
		f.result.entries = append(f.result.entries, entry)
	}
	return entry.mask != 0
}

// addCounters reports whether c has any to show.
func (f *finder) addCounters(c layout.ID) bool {
	cell := &f.t.layout.Cells[c]
	list := f.t.filters.lists[cell.Type]
	if len(list) == 0 || cell.Leaf() || f.job != nil && f.job.below[cell.First] == nil {
		return false
	}
	counters := make([]Counter, len(list))
	for i, entry := range list {
		counters[i].Type = entry.name
		if entry.column >= 0 {
			counters[i].Total = f.t.layout.Shape(c).Below[entry.column]
		}
		counters[i].Used = counters[i].Total - f.t.freeBelow(c, entry.column)
		if f.job != nil {
			counters[i].Used = f.job.below[cell.First][entry.name]
		}
	}
	slices.SortFunc(counters, func(a, b Counter) int { return strings.Compare(a.Type, b.Type) })
	f.result.counters[cell.First] = counters
	return true
}

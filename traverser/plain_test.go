package traverser_test

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
)

// plain is the slow twin of the traverser under the simple rules: one vertex at a time, with no
// summaries, bounds or memory, and a list of jobs for a ledger.
type plain struct {
	g       *graph.Graph
	s       *graph.Subsystem
	policy  policy.Policy
	jobs    map[int64]*plainJob
	down    map[graph.Vertex]bool
	weights map[graph.Vertex]int64

	// The attempt at hand.
	spec       *jobspec.Jobspec
	whole      map[string]bool
	start, end int64
	idle       bool
}

type plainJob struct {
	start, end int64
	vertices   map[graph.Vertex]bool // all that it touches; true if it holds it
}

// offer is a vertex or a slot, with all that comes with it.
type offer struct {
	score, amount int64
	vertices      []plainPick
}

type plainPick struct {
	vertex    graph.Vertex
	exclusive bool
}

const century = 3153600000

func newPlain(g *graph.Graph, p policy.Policy) *plain {
	return &plain{g: g, s: g.Subsystem(graph.Containment), policy: p,
		jobs: map[int64]*plainJob{}, down: map[graph.Vertex]bool{}, weights: map[graph.Vertex]int64{}}
}

func (p *plain) Graph() *graph.Graph { return p.g }

func (p *plain) Above(v graph.Vertex, typ string) graph.Vertex {
	for at := p.s.Parents(v); at != nil; at = p.s.Parents(at[0]) {
		if p.g.TypeName(at[0]) == typ {
			return at[0]
		}
	}
	return graph.None
}

func (p *plain) Free(v graph.Vertex, typ string) (free int64) {
	for _, child := range p.s.Children(v) {
		free += p.Free(child, typ)
		if p.g.TypeName(child) == typ && !p.anyJob(func(j *plainJob) bool { return j.start == 0 && j.vertices[child] }) {
			free += p.g.Size(child)
		}
	}
	return free
}

func (p *plain) anyJob(test func(*plainJob) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.jobs)), test)
}

func (p *plain) usable(v graph.Vertex, exclusive bool) bool {
	typ := p.g.TypeName(v)
	hasProperty := func(key string) bool { _, ok := p.g.Property(v, key); return ok }
	if typ == "node" && !p.spec.Constraint.Allows(p.g.Name(v), p.g.Rank(v), hasProperty) {
		return false
	}
	for _, j := range p.jobs {
		holds, touches := j.vertices[v]
		if !p.idle && j.start < p.end && p.start < j.end && (holds || touches && (exclusive || p.whole[typ])) {
			return false
		}
	}
	return p.idle || !p.down[v]
}

func (p *plain) children(v graph.Vertex) []graph.Vertex {
	if v == graph.None {
		return []graph.Vertex{p.s.Root()}
	}
	children := slices.Clone(p.s.Children(v))
	weight := func(v graph.Vertex) int64 {
		if w, ok := p.weights[v]; ok {
			return w
		}
		return math.MaxInt64
	}
	if p.policy.Traits().EarlyStop {
		slices.SortFunc(children, func(a, b graph.Vertex) int {
			return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(p.g.UniqID(b), p.g.UniqID(a)))
		})
	}
	return children
}

func total(offers []offer) (sum int64) {
	for _, o := range offers {
		sum += o.amount
	}
	return sum
}

// cut takes offers from the front until they reach the amount.
func cut(offers []offer, amount int64) (taken offer, rest []offer, ok bool) {
	for ; taken.amount < amount; offers = offers[1:] {
		if len(offers) == 0 {
			return taken, nil, false
		}
		taken = offer{taken.score + offers[0].score, taken.amount + offers[0].amount, append(taken.vertices, offers[0].vertices...)}
	}
	return taken, offers, true
}

func bestFirst(offers []offer) {
	slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(b.score, a.score) })
}

// gather returns the offers below v for each request. Under an early stop it wants `groups` times each count.
func (p *plain) gather(v graph.Vertex, list []jobspec.Resource, exclusive, top bool, groups int64) [][]offer {
	found := make([][]offer, len(list))
	enough := func(i int) bool {
		n, rest, ok := int64(0), found[i], true
		for ; ok && n < groups; n++ {
			_, rest, ok = cut(rest, list[i].Count.Max())
		}
		return ok && p.policy.Traits().EarlyStop
	}
	for _, child := range p.children(v) {
		i := slices.IndexFunc(list, func(r jobspec.Resource) bool { return r.Type == p.g.TypeName(child) })
		switch {
		case i >= 0 && !enough(i):
			found[i] = append(found[i], p.answer(child, list[i], exclusive)...)
		case i >= 0 || !p.usable(child, false):
		case p.hosts(child, list):
			found[0] = append(found[0], p.slots(child, list[0])...)
		case top:
			for i, more := range p.gather(child, list, exclusive, true, groups) {
				found[i] = append(found[i], more...)
			}
		}
		done := true
		for i := range list {
			done = done && enough(i)
		}
		if done {
			break
		}
	}
	return found
}

func (p *plain) hosts(v graph.Vertex, list []jobspec.Resource) bool {
	return v != graph.None && len(list) > 0 && list[0].Type == jobspec.Slot && !slices.ContainsFunc(list[0].With, func(r jobspec.Resource) bool {
		return !slices.ContainsFunc(p.s.Children(v), func(c graph.Vertex) bool { return p.g.TypeName(c) == r.Type })
	})
}

func (p *plain) slots(host graph.Vertex, slot jobspec.Resource) (slots []offer) {
	found := p.gather(host, slot.With, true, false, slot.Count.Max())
	each := make([]int64, len(found))
	for i := range found {
		each[i], _ = slot.With[i].Count.Fit(total(found[i]))
		if total(found[i]) < slot.With[i].Count.Min() {
			return nil
		}
		bestFirst(found[i])
	}
	for {
		one := offer{amount: 1}
		for i := range found {
			part, rest, ok := cut(found[i], each[i])
			if !ok {
				return slots
			}
			one.score, one.vertices, found[i] = one.score+part.score, append(one.vertices, part.vertices...), rest
		}
		slots = append(slots, one)
	}
}

func (p *plain) answer(v graph.Vertex, r jobspec.Resource, exclusive bool) []offer {
	exclusive = exclusive || r.Exclusivity == jobspec.Exclusive
	if p.g.Size(v) == 0 || !p.usable(v, exclusive) {
		return nil
	}
	below, ok := p.choose(v, r.With, exclusive)
	if !ok {
		return nil
	}
	return []offer{{p.policy.Score(p, v), p.g.Size(v), append(below, plainPick{v, exclusive})}}
}

func (p *plain) choose(v graph.Vertex, list []jobspec.Resource, exclusive bool) (picks []plainPick, ok bool) {
	var found [][]offer
	if p.hosts(v, list) {
		found = [][]offer{p.slots(v, list[0])}
	} else if len(list) > 0 {
		found = p.gather(v, list, exclusive, v == graph.None, 1)
	}
	for i, r := range list {
		amount, ok := r.Count.Fit(total(found[i]))
		if !ok {
			return nil, false
		}
		bestFirst(found[i])
		taken, _, _ := cut(found[i], amount)
		picks = append(picks, taken.vertices...)
	}
	return picks, true
}

// try returns what the job would get in the window from start, or nil.
func (p *plain) try(spec *jobspec.Jobspec, start int64, idle bool) *plainJob {
	p.spec, p.start, p.end, p.idle = spec, start, min(start+cmp.Or(spec.Duration, century), century), idle
	p.whole = map[string]bool{"node": p.policy.Traits().NodeExclusive}
	var note func(list []jobspec.Resource)
	note = func(list []jobspec.Resource) {
		for _, r := range list {
			p.whole[r.Type] = p.whole[r.Type] || r.Exclusivity == jobspec.Exclusive
			note(r.With)
		}
	}
	note(spec.Resources)
	picks, _ := p.choose(graph.None, spec.Resources, false)
	j := &plainJob{start: p.start, end: p.end, vertices: map[graph.Vertex]bool{}}
	var hold func(v graph.Vertex, below bool)
	hold = func(v graph.Vertex, below bool) {
		j.vertices[v] = true
		for at := p.s.Parents(v); at != nil; at = p.s.Parents(at[0]) {
			j.vertices[at[0]] = j.vertices[at[0]] || false
		}
		for _, child := range p.s.Children(v) {
			if below {
				hold(child, true)
			}
		}
	}
	for _, pick := range picks {
		if pick.exclusive {
			hold(pick.vertex, false)
		}
		for at := []graph.Vertex{pick.vertex}; at != nil; at = p.s.Parents(at[0]) {
			if p.whole[p.g.TypeName(at[0])] {
				hold(at[0], true)
			}
		}
	}
	if len(j.vertices) == 0 || start >= century {
		return nil
	}
	return j
}

// run matches a job, now or also later, and books it unless id is 0.
func (p *plain) run(id int64, spec *jobspec.Jobspec, later bool) (*plainJob, string) {
	times := []int64{0}
	for _, j := range p.jobs {
		if later {
			times = append(times, j.start, j.end)
		}
	}
	slices.Sort(times)
	for _, start := range slices.Compact(times) {
		if j := p.try(spec, start, false); j != nil {
			if id != 0 {
				p.jobs[id] = j
			}
			p.reweigh(j)
			return j, "ok"
		}
	}
	if p.try(spec, 0, true) == nil {
		return nil, "unsatisfiable"
	}
	return nil, "busy"
}

// reweigh follows the default filters: a node counts its cores, and everything else its nodes.
func (p *plain) reweigh(j *plainJob) {
	var recorded func(v graph.Vertex) bool
	recorded = func(v graph.Vertex) bool {
		return slices.ContainsFunc(p.s.Children(v), func(c graph.Vertex) bool {
			tracked := len(p.s.Children(c)) == 0 || p.g.TypeName(c) == "node"
			return recorded(c) || tracked && p.anyJob(func(j *plainJob) bool { _, ok := j.vertices[c]; return ok })
		})
	}
	for v := range j.vertices {
		counts := "node"
		if p.g.TypeName(v) == "node" {
			counts = "core"
		}
		if free := p.Free(v, counts); len(p.s.Children(v)) > 0 && (free > 0 || recorded(v)) {
			p.weights[v] = free
		}
	}
}

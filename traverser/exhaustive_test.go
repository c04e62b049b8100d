package traverser_test

import (
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/jobspec"
)

// exhaustive decides what fits by trying every placement. It knows fixed counts only.
type exhaustive struct {
	g    *graph.Graph
	s    *graph.Subsystem
	full bool
	// By vertex.
	left     []int64 // of a leaf
	closed   []bool  // down, or held
	inside   []int   // how many holds lie below
	answered []bool

	forced []int64 // the mix of the first alternatives met, if it is given
}

// within is what a request inherits.
type within struct {
	top, exclusive bool
	slot           bool         // the request is directly in a slot that lies above nodes
	node           graph.Vertex // the one node that such a slot may take from
}

func newExhaustive(g *graph.Graph, full bool) *exhaustive {
	x := &exhaustive{g: g, s: g.Subsystem(graph.Containment), full: full,
		closed: make([]bool, g.Len()), inside: make([]int, g.Len()), answered: make([]bool, g.Len())}
	for v := range graph.Vertex(g.Len()) {
		x.left = append(x.left, g.Size(v))
	}
	return x
}

// hold takes an amount of a vertex, or with sign -1 gives it back.
func (x *exhaustive) hold(v graph.Vertex, amount int64, sign int) {
	x.left[v] -= amount * int64(sign)
	if len(x.s.Children(v)) > 0 {
		x.closed[v] = sign > 0
	}
	x.touch(v, sign)
}

func (x *exhaustive) touch(v graph.Vertex, sign int) {
	for at := x.s.Parents(v); at != nil; at = x.s.Parents(at[0]) {
		x.inside[at[0]] += sign
	}
}

// reach returns the open vertices below scope, to the given depth.
func (x *exhaustive) reach(scope graph.Vertex, depth int, in within) (found []graph.Vertex) {
	for _, child := range x.s.Children(scope) {
		if x.closed[child] {
			continue
		}
		found = append(found, child)
		if depth > 1 && !(in.slot && x.g.TypeName(child) == "node" && child != in.node) {
			found = append(found, x.reach(child, depth-1, in)...)
		}
	}
	return found
}

func (x *exhaustive) fits(spec *jobspec.Jobspec, mix []int64) bool {
	x.forced = mix
	return !x.closed[x.s.Root()] && x.list(x.s.Root(), spec.Resources, within{top: true}, func() bool { return true })
}

// list reports whether there is a way to place the requests after which then succeeds.
func (x *exhaustive) list(scope graph.Vertex, list []jobspec.Resource, in within, then func() bool) bool {
	if len(list) == 0 {
		return then()
	}
	r, rest := list[0], list[1:]
	group := list[:1]
	if r.Type == jobspec.OrSlot {
		group = slices.DeleteFunc(slices.Clone(list), func(r jobspec.Resource) bool { return r.Type != jobspec.OrSlot })
		rest = slices.DeleteFunc(slices.Clone(list), func(r jobspec.Resource) bool { return r.Type == jobspec.OrSlot })
	}
	next := func() bool { return x.list(scope, rest, in, then) }
	if r.Type != jobspec.Slot && r.Type != jobspec.OrSlot {
		depth := 1
		if in.top || x.full {
			depth = 99
		}
		candidates := slices.DeleteFunc(x.reach(scope, depth, in), func(v graph.Vertex) bool { return x.g.TypeName(v) != r.Type })
		return x.vertices(candidates, r, r.Count.Min(), in, next)
	}
	mixes := mixesOf(group)
	if x.forced != nil && r.Type == jobspec.OrSlot && in.top {
		mixes = [][]int64{x.forced}
	}
	return slices.ContainsFunc(mixes, func(mix []int64) bool {
		var slots []jobspec.Resource
		for i, n := range mix {
			slots = append(slots, slices.Repeat(group[i:i+1], int(n))...)
		}
		return x.slots(scope, slots, in, map[string]bool{}, next)
	})
}

// mixesOf returns the mixes that are enough, and of which no slot can be dropped.
func mixesOf(group []jobspec.Resource) (mixes [][]int64) {
	const whole = 720720 // a multiple of every count in these tests
	var extend func(mix []int64, done, lightest int64)
	extend = func(mix []int64, done, lightest int64) {
		if len(mix) == len(group) {
			if done >= whole && done-lightest < whole {
				mixes = append(mixes, slices.Clone(mix))
			}
			return
		}
		n := group[len(mix)].Count.Min()
		extend(append(mix, 0), done, lightest)
		for count := int64(1); count <= n; count++ {
			extend(append(mix, count), done+count*whole/n, min(lightest, whole/n))
		}
	}
	extend(nil, 0, whole)
	return mixes
}

func (x *exhaustive) slots(scope graph.Vertex, slots []jobspec.Resource, in within, failed map[string]bool, then func() bool) bool {
	if len(slots) == 0 {
		return then()
	}
	state := fmt.Sprint(len(slots), x.left, x.answered)
	if failed[state] {
		return false
	}
	failed[state] = true
	next := func() bool { return x.slots(scope, slots[1:], in, failed, then) }
	with := slots[0].With
	if in.slot || x.full && !slices.Contains([]string{"cluster", "rack"}, x.g.TypeName(scope)) {
		return x.list(scope, with, within{exclusive: true, slot: in.slot, node: in.node}, next)
	}
	depth := 1
	if in.top || x.full {
		depth = 99
	}
	for _, v := range append(x.reach(scope, depth, in), scope) {
		if x.full && (v == scope || x.g.TypeName(v) == "node") && x.list(x.homeOf(v, scope, with), with, within{exclusive: true, slot: true, node: v}, next) ||
			!x.full && x.list(v, with, within{exclusive: true, slot: true}, next) {
			return true
		}
	}
	return false
}

// homeOf returns the vertex below which a slot on a node lies: with a drive, the nearest ancestor that has any.
func (x *exhaustive) homeOf(node, scope graph.Vertex, with []jobspec.Resource) graph.Vertex {
	if node == scope || !slices.ContainsFunc(with, func(r jobspec.Resource) bool { return r.Type == "ssd" }) {
		return scope
	}
	parent := x.s.Parents(node)[0]
	if slices.ContainsFunc(x.s.Children(parent), func(v graph.Vertex) bool { return x.g.TypeName(v) == "ssd" }) {
		return parent
	}
	return scope
}

func (x *exhaustive) vertices(candidates []graph.Vertex, r jobspec.Resource, need int64, in within, then func() bool) bool {
	if need <= 0 {
		return then()
	}
	if len(candidates) == 0 {
		return false
	}
	v, rest := candidates[0], candidates[1:]
	if len(x.s.Children(v)) == 0 {
		return x.leaves(candidates, r, need, in, then)
	}
	exclusive := r.Exclusivity == jobspec.Exclusive || in.exclusive && r.Exclusivity != jobspec.Shared
	if !x.answered[v] && !x.closed[v] && (!exclusive || x.inside[v] == 0) {
		x.answered[v] = true
		x.touch(v, 1)
		ok := x.list(v, r.With, within{exclusive: in.exclusive || exclusive}, func() bool {
			x.closed[v] = exclusive
			defer func() { x.closed[v] = false }()
			return x.vertices(rest, r, need-1, in, then)
		})
		x.answered[v] = false
		x.touch(v, -1)
		if ok {
			return true
		}
	}
	return x.vertices(rest, r, need, in, then)
}

// leaves tries each amount of the first few candidates that are siblings of one size.
func (x *exhaustive) leaves(candidates []graph.Vertex, r jobspec.Resource, need int64, in within, then func() bool) bool {
	first, n := candidates[0], 0
	for n < len(candidates) && x.s.Parents(candidates[n])[0] == x.s.Parents(first)[0] && x.g.Size(candidates[n]) == x.g.Size(first) {
		n++
	}
	if x.vertices(candidates[n:], r, need, in, then) {
		return true
	}
	step := x.g.Size(first)
	if x.full {
		step = 1
	}
	for _, v := range candidates[:n] {
		for need > 0 && x.left[v] >= step {
			x.hold(v, step, 1)
			defer x.hold(v, step, -1)
			need -= step
			if x.vertices(candidates[n:], r, need, in, then) {
				return true
			}
		}
	}
	return false
}

package strategy

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// absent is the key of an entry that no query finds.
var absent = math.Inf(1)

// standing orders the entries of a tree.
type standing struct {
	key float64
	id  int
}

func (a standing) before(b standing) bool { return a.key < b.key || a.key == b.key && a.id < b.id }

// tree finds, among entries that each have amounts and a key, the one with the least key whose amounts
// cover a need. Each inner node knows the least standing and the greatest amounts below it. Node 1 is
// the root, and node n has the children 2n and 2n+1.
type tree struct {
	leaves int // a power of two
	most   table
	least  []standing
	nodeOf []int // the leaf of each entry
	visits int   // since the leaves were last sorted
}

// newTree returns a tree of at least n entries, all absent.
func newTree(n, width int) *tree {
	leaves := 1 << bits.Len(uint(max(n, 1)-1))
	t := &tree{leaves: leaves, most: newTable(2*leaves, width), least: make([]standing, 2*leaves), nodeOf: make([]int, leaves)}
	for id := range leaves {
		t.least[leaves+id], t.nodeOf[id] = standing{absent, id}, leaves+id
	}
	return t
}

// entry gives access to an entry. A change must be followed by update or build.
func (t *tree) entry(id int) (amounts, *float64) {
	return t.most.row(t.nodeOf[id]), &t.least[t.nodeOf[id]].key
}

func (t *tree) build() {
	for node := t.leaves - 1; node > 0; node-- {
		t.merge(node)
	}
}

func (t *tree) update(id int) {
	node := t.nodeOf[id] / 2
	for node > 0 && t.merge(node) {
		node /= 2
	}
}

func (t *tree) remove(id int) {
	t.least[t.nodeOf[id]].key = absent
	t.update(id)
}

// greatest returns the greatest amounts of any entry, or nil if all are absent.
func (t *tree) greatest() amounts {
	if t.least[1].key == absent {
		return nil
	}
	return t.most.row(1)
}

// children returns those of a node, the one with the least standing first.
func (t *tree) children(node int) (first, second int) {
	if t.least[2*node+1].before(t.least[2*node]) {
		return 2*node + 1, 2 * node
	}
	return 2 * node, 2*node + 1
}

func (t *tree) merge(node int) (changed bool) {
	first, second := t.children(node)
	changed = t.least[node] != t.least[first]
	t.least[node] = t.least[first]
	if t.least[second].key == absent {
		second = first
	}
	most, a, b := t.most.row(node), t.most.row(first), t.most.row(second)
	for d := range most {
		if m := max(a[d], b[d]); m != most[d] {
			most[d], changed = m, true
		}
	}
	return changed
}

// tidy sorts the leaves by standing, once queries have cost several times what that does. A query cannot
// skip a subtree in which one entry has a good key and another has the room; sorting separates those.
func (t *tree) tidy() {
	const visitsPerLeaf = 32
	if t.visits < visitsPerLeaf*t.leaves {
		return
	}
	was := table{t.most.width, slices.Clone(t.most.cells)}
	slices.SortFunc(t.least[t.leaves:], func(a, b standing) int { return cmp.Or(cmp.Compare(a.key, b.key), a.id-b.id) })
	for node := t.leaves; node < len(t.least); node++ {
		id := t.least[node].id
		copy(t.most.row(node), was.row(t.nodeOf[id]))
		t.nodeOf[id] = node
	}
	t.build()
	t.visits = 0
}

// query asks for an entry with a key below a bound that covers need and passes accept.
type query struct {
	need   amounts
	below  float64
	accept func(id int) bool
	from   int // skips the ids before it, in a tree that was never tidied
}

// best returns the matching entry with the least standing, or -1.
func (t *tree) best(q query) int {
	found := standing{q.below, -1}
	t.descend(&q, 1, t.leaves, &found)
	return found.id
}

// descend searches a node that has size leaves.
func (t *tree) descend(q *query, node, size int, found *standing) {
	t.visits++
	if !t.least[node].before(*found) || (node+1)*size <= t.leaves+q.from || !q.need.within(t.most.row(node)) {
		return
	}
	if size > 1 {
		first, second := t.children(node)
		t.descend(q, first, size/2, found)
		t.descend(q, second, size/2, found)
	} else if q.accept(t.least[node].id) {
		*found = t.least[node]
	}
}

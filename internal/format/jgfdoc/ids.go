package jgfdoc

import (
	"math"
	"strconv"
)

// id stands for the id of a node. Most ids are small numbers, and stand for themselves;
// any other is the complement of its place in idTable.words.
type id int32

const noID id = math.MinInt32

// idTable says which node has which id.
type idTable struct {
	words  []string
	ofWord map[string]id

	nodes  int32
	dense  []int32      // by id: the node's position plus 1, or 0
	sparse map[id]int32 // the same for the ids outside dense
}

func (t *idTable) intern(written []byte) id {
	if n, ok := smallNumber(written); ok {
		return n
	}
	n, ok := t.ofWord[string(written)]
	if !ok {
		if t.ofWord == nil {
			t.ofWord = map[string]id{}
		}
		word := string(written)
		n = ^id(len(t.words))
		t.words = append(t.words, word)
		t.ofWord[word] = n
	}
	return n
}

// smallNumber reads up to nine digits with no leading zero: "07" and "7" are different ids.
func smallNumber(written []byte) (n id, ok bool) {
	if len(written) == 0 || len(written) > 9 || len(written) > 1 && written[0] == '0' {
		return 0, false
	}
	for _, c := range written {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = 10*n + id(c-'0')
	}
	return n, true
}

func (t *idTable) text(n id) string {
	if n < 0 {
		return t.words[^n]
	}
	return strconv.Itoa(int(n))
}

// add gives the next node its id, and reports whether that was unused.
func (t *idTable) add(n id) bool {
	if _, used := t.node(n); used {
		return false
	}
	t.nodes++
	// The table stays in proportion to the nodes, however large their ids are.
	if int(n) >= len(t.dense) && int(n) < 8*int(t.nodes)+1024 {
		t.widen(max(int(n)+1, 2*len(t.dense)))
	}
	if t.isDense(n) {
		t.dense[n] = t.nodes
		return true
	}
	if t.sparse == nil {
		t.sparse = map[id]int32{}
	}
	t.sparse[n] = t.nodes
	return true
}

func (t *idTable) isDense(n id) bool { return n >= 0 && int(n) < len(t.dense) }

func (t *idTable) widen(size int) {
	wider := make([]int32, size)
	copy(wider, t.dense)
	t.dense = wider
	for n, after := range t.sparse {
		if t.isDense(n) {
			t.dense[n] = after
			delete(t.sparse, n)
		}
	}
}

// node returns the position of the node with the given id.
func (t *idTable) node(n id) (int32, bool) {
	if t.isDense(n) {
		return t.dense[n] - 1, t.dense[n] != 0
	}
	after, ok := t.sparse[n]
	return after - 1, ok
}

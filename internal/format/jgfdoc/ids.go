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

	ofNode []id
	dense  []int32 // by id: the node's position plus 1, or 0
	sparse map[id]int32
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
		t.words, t.ofWord[word] = append(t.words, word), n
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
	t.ofNode = append(t.ofNode, n)
	// The table stays in proportion to the nodes, however large their ids are.
	if n >= 0 && int(n) < 8*len(t.ofNode)+1024 {
		if missing := int(n) + 1 - len(t.dense); missing > 0 {
			t.dense = append(t.dense, make([]int32, missing)...)
		}
		t.dense[n] = int32(len(t.ofNode))
		return true
	}
	if t.sparse == nil {
		t.sparse = map[id]int32{}
	}
	t.sparse[n] = int32(len(t.ofNode))
	return true
}

// node returns the position of the node with the given id.
func (t *idTable) node(n id) (int32, bool) {
	if n >= 0 && int(n) < len(t.dense) && t.dense[n] != 0 {
		return t.dense[n] - 1, true
	}
	after, ok := t.sparse[n]
	return after - 1, ok
}

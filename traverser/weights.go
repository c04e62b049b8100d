package traverser

import (
	"cmp"
	"math"
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// childOrder is the order in which early-stop policies try children: by falling weight, then by
// falling uniq_id. It is state of its own, because a dry run changes it and a cancel does not.
type childOrder struct {
	layout  *layout.Layout
	weights []weight // by link; nil while none has been set
	levels  map[layout.ID][]level
	spare   [][]uint64
}

// weight is one more than an amount, so that the zero value can stand for infinity.
type weight int64

func (w weight) value() int64 {
	if w == 0 {
		return math.MaxInt64
	}
	return int64(w) - 1
}

// fewChildren is as many as are quicker to scan than to index.
const fewChildren = 8

// level is the children of one parent that have one weight. Its bits line up with the ledger's.
type level struct {
	weight  int64
	members int
	bits    []uint64
}

// movedTo returns the same order on a new layout of the same machine.
func (o childOrder) movedTo(l *layout.Layout) childOrder {
	moved := childOrder{layout: l, levels: map[layout.ID][]level{}}
	for old, w := range o.weights {
		if w == 0 {
			continue
		}
		cell := &o.layout.Cells[old]
		if link := linkBetween(l, o.layout.Cells[cell.Parent].First, cell.First); link != layout.Top && !l.Cells[l.Cells[link].Real].Leaf() {
			moved.set(link, w.value())
		}
	}
	return moved
}

// follow moves to an edit of the layout.
func (o *childOrder) follow(l *layout.Layout, change layout.Change) {
	o.layout, o.levels = l, map[layout.ID][]level{}
	if o.weights == nil {
		return
	}
	o.weights = append(o.weights, make([]weight, len(l.Cells)-len(o.weights))...)
	for _, c := range slices.Concat(change.Gone, change.Reshaped) {
		if _, reshaped := slices.BinarySearch(change.Reshaped, c); !reshaped || l.Cells[c].Leaf() {
			o.weights[c] = 0
		}
	}
}

func (o *childOrder) clone() childOrder {
	return childOrder{layout: o.layout, weights: slices.Clone(o.weights), levels: map[layout.ID][]level{}}
}

func (o *childOrder) weightOf(link layout.ID) int64 {
	if o.weights == nil {
		return math.MaxInt64
	}
	return o.weights[link].value()
}

// levelsOf returns the levels of a cell with many children, heaviest first.
func (o *childOrder) levelsOf(parent layout.ID) []level {
	if _, ok := o.levels[parent]; !ok {
		for link := o.layout.Cells[parent].Kids; link < o.layout.Cells[parent].End; link++ {
			o.file(link, o.weightOf(link), 1)
		}
	}
	return o.levels[parent]
}

func (o *childOrder) set(link layout.ID, amount int64) {
	before := o.weightOf(link)
	if before == amount {
		return
	}
	if o.weights == nil {
		o.weights = make([]weight, len(o.layout.Cells))
	}
	o.weights[link] = weight(amount + 1)
	parent := o.layout.Cells[link].Parent
	if cell := &o.layout.Cells[parent]; cell.End-cell.Kids > fewChildren && o.levels[parent] != nil {
		o.file(link, amount, 1)
		o.file(link, before, -1)
	}
}

// file adds a link to the level of a weight, or with sign -1 takes it out.
func (o *childOrder) file(link layout.ID, amount int64, sign int) {
	parent := o.layout.Cells[link].Parent
	cell, levels := &o.layout.Cells[parent], o.levels[parent]
	at, found := slices.BinarySearchFunc(levels, amount, func(l level, w int64) int { return cmp.Compare(w, l.weight) })
	if !found {
		var bits []uint64
		if n := len(o.spare) - 1; n >= 0 {
			bits, o.spare = o.spare[n][:0], o.spare[:n]
		}
		bits = append(bits, make([]uint64, (cell.End-1)/64-cell.Kids/64+1)...)
		levels = slices.Insert(levels, at, level{weight: amount, bits: bits})
		o.levels[parent] = levels
	}
	l := &levels[at]
	l.bits[link/64-cell.Kids/64] ^= 1 << (link % 64)
	l.members += sign
	if l.members == 0 {
		o.spare = append(o.spare, l.bits)
		o.levels[parent] = slices.Delete(levels, at, at+1)
	}
}

// reweigh gives each inner vertex of a successful match, as its weight, the amount that is free
// now of the last type in its filter list. The match may have been booked, or not.
func (t *Traverser) reweigh(a *Allocation, booked bool) {
	if !t.traits.EarlyStop {
		return
	}
	taken := booked && a.start <= t.Now()
	for i := range a.entries {
		if e := &a.entries[i]; !t.layout.Cells[t.layout.Cells[e.link].Real].Leaf() {
			t.reweighCell(e.link, e.whole, e.whole && taken || a.given, e.whole && booked || a.given)
		}
	}
}

// reweighCell sets the weight of one link, and with whole, of all inner cells below it.
func (t *Traverser) reweighCell(link layout.ID, whole, emptied, recorded bool) {
	c := t.layout.Cells[link].Real
	cell := &t.layout.Cells[c]
	if list := t.filters.lists[cell.Type]; len(list) > 0 && link != layout.Root {
		var free int64
		if !emptied {
			free = t.freeBelow(c, list[len(list)-1].column)
		}
		if free > 0 || t.order.weightOf(link) != 0 && (recorded || t.recorded(c)) {
			t.order.set(link, free)
		}
	}
	if whole && t.layout.Shapes[cell.Shape].Height > 1 {
		for k := cell.Kids; k < cell.End; k++ {
			if !t.layout.Cells[k].Leaf() {
				t.reweighCell(k, true, emptied, recorded)
			}
		}
	}
}

// recorded reports whether any job, at any time, touches a vertex of a tracked type below c.
func (t *Traverser) recorded(c layout.ID) bool {
	if t.touchesTracked(c) {
		return true
	}
	for ; c != layout.Top; c = t.layout.Cells[c].Parent {
		for _, share := range t.ledger.Holds(c) {
			if share.Whole {
				return true
			}
		}
	}
	return false
}

func (t *Traverser) touchesTracked(c layout.ID) bool {
	for link := t.layout.Cells[c].Kids; link < t.layout.Cells[c].End; link++ {
		k := t.layout.Cells[link].Real
		if !t.ledger.Booked(k) {
			continue
		}
		if t.filters.tracked[t.layout.Cells[k].Type] || t.layout.Cells[k].Flags&layout.Joined != 0 || t.touchesTracked(k) {
			return true
		}
		for _, share := range t.ledger.Holds(k) {
			if share.Whole {
				return true
			}
		}
	}
	return false
}

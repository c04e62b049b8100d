package ledger

import (
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// freedLog lists the nodes in which something has been freed or has come up, oldest first.
// Whoever has found too little free need only look at those that were added since.
type freedLog struct {
	first int64 // the position of nodes[0]
	nodes []layout.ID
}

// add takes Top for a change that is in no one node.
func (f *freedLog) add(l *Ledger, node layout.ID) {
	if node == layout.Top {
		f.forget()
		return
	}
	// Further back than this, looking at every node is as quick as reading the log.
	if kept := int(l.layout.Upper); len(f.nodes) >= 2*kept {
		f.first += int64(kept)
		f.nodes = slices.Delete(f.nodes, 0, kept)
	}
	f.nodes = append(f.nodes, node)
}

func (f *freedLog) forget() {
	f.first += int64(len(f.nodes)) + 1
	f.nodes = f.nodes[:0]
}

// FreedSince returns the nodes in which something has been freed since a position, some perhaps
// several times in a row, and the present position, which is never 0. If ok is false, anything may have been freed.
func (l *Ledger) FreedSince(position int64) (nodes []layout.ID, now int64, ok bool) {
	f := &l.freed
	now = f.first + int64(len(f.nodes)) + 1
	if position <= f.first {
		return nil, now, false
	}
	return f.nodes[position-f.first-1:], now, true
}

// Succeed takes over the time of an earlier ledger of the same machine. Each of its positions then means
// that anything may have been freed.
func (l *Ledger) Succeed(earlier *Ledger) {
	l.now = earlier.now
	l.freed = freedLog{first: earlier.freed.first + int64(len(earlier.freed.nodes)) + 1}
}

// nodeOf returns the node at or above c, or Top.
func (l *Ledger) nodeOf(c layout.ID) layout.ID {
	if l.layout.HasJoins() {
		return layout.Top
	}
	for c != layout.Top && l.layout.Cells[c].Flags&layout.Node == 0 {
		c = l.layout.Cells[c].Parent
	}
	return c
}

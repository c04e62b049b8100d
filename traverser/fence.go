package traverser

import "github.com/slotwise/slotwise/traverser/internal/layout"

// fence keeps a walk to some nodes. While it is up, nothing that a walk learns may be kept.
type fence struct {
	up   bool
	bits []uint64 // a bit for each node and each cell above one, set for those that are left out
	open []layout.ID
}

// within runs a step on the given nodes alone.
func (s *search) within(nodes []layout.ID, step func() *Allocation) *Allocation {
	f := &s.fence
	if f.bits == nil {
		f.bits = make([]uint64, len(s.cells)/64+1)
		for c := layout.Root; c < s.layout.Upper; c++ {
			if s.cells[c].Flags&(layout.Node|layout.AboveNodes) != 0 {
				f.bits[c/64] |= 1 << (c % 64)
			}
		}
	}
	for _, c := range nodes {
		for ; f.bits[c/64]>>(c%64)&1 != 0; c = s.cells[c].Parent {
			f.bits[c/64] &^= 1 << (c % 64)
			f.open = append(f.open, c)
		}
	}
	f.up = true
	a := step()
	f.up = false
	for _, c := range f.open {
		f.bits[c/64] |= 1 << (c % 64)
	}
	f.open = f.open[:0]
	return a
}

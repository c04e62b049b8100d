package machine

import (
	"fmt"
	"iter"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

// group is the members that ask for the same thing, as one entry of a merged jobspec.
type group struct {
	members []int
	slots   int64 // of each
}

// merge returns the parts with all that can share a jobspec in one. Ranges count as their minimums.
func merge(alone []part) (parts []part) {
	type entry struct{ part, group int }
	entries, kinds := map[*jobspec.Jobspec]entry{}, map[string]int{}
	for _, own := range alone {
		at, known := entries[own.spec]
		if !known {
			slot, ok := asSlot(own.spec)
			if !ok {
				parts = append(parts, own)
				continue
			}
			kind := kindOf(own.spec)
			at.part, known = kinds[kind]
			if !known {
				merged := *own.spec
				merged.Resources = nil
				at.part, kinds[kind] = len(parts), len(parts)
				parts = append(parts, part{spec: &merged})
			}
			p := &parts[at.part]
			at.group = len(p.groups)
			p.groups = append(p.groups, group{slots: slot.Count.Min()})
			p.spec.Resources = append(p.spec.Resources, slot)
			entries[own.spec] = at
		}
		p := &parts[at.part]
		g := &p.groups[at.group]
		g.members = append(g.members, own.member)
		p.spec.Resources[at.group].Count = jobspec.Exactly(g.slots * int64(len(g.members)))
		p.duration = max(p.duration, own.duration)
	}
	return parts
}

// asSlot returns a slot that fits just where the jobspec does, if there is one.
func asSlot(spec *jobspec.Jobspec) (slot jobspec.Resource, ok bool) {
	const mostSlots = 1 << 40 // so that those of a whole bulk can be counted
	top := withMinimums(spec.Resources)[0]
	slot = jobspec.Resource{Type: jobspec.Slot, Count: top.Count, Line: top.Line}
	enters := func(r jobspec.Resource) bool { return r.Type != jobspec.Slot && r.With != nil }
	switch {
	case len(spec.Resources) > 1 || top.Count.Min() > mostSlots:
		return slot, false
	case top.Type == jobspec.Slot:
		slot.With = top.With
	case top.Type != nodeType:
		return slot, false
	case top.Exclusivity == jobspec.Exclusive:
		top.Count = jobspec.Exactly(1)
		slot.With = []jobspec.Resource{top}
	case top.Count.Min() == 1 && top.With != nil && !slices.ContainsFunc(top.With, enters):
		slot.With = top.With // a slot stays in one node, and may share it
	default:
		return slot, false
	}
	return slot, true
}

// kindOf is equal for jobspecs that agree in all that holds for a jobspec as a whole.
func kindOf(spec *jobspec.Jobspec) string {
	terms := *spec
	terms.Resources = nil
	var exclusive []string
	var note func(list []jobspec.Resource)
	note = func(list []jobspec.Resource) {
		for _, r := range list {
			if r.Exclusivity == jobspec.Exclusive && (r.With != nil || r.Type == nodeType) {
				exclusive = append(exclusive, r.Type)
			}
			note(r.With)
		}
	}
	note(spec.Resources)
	return fmt.Sprintf("%s%q", planning.AppendKey(nil, &terms), slices.Compact(slices.Sorted(slices.Values(exclusive))))
}

// divide yields each member of a merged part, and what the slots that fall to it hold.
func (p placedPart) divide() iter.Seq2[int, []traverser.Pick] {
	held := map[graph.Vertex]bool{}
	for pick := range p.allocation.Picks() {
		for i := range graph.Vertex(pick.Count) {
			held[pick.Vertex+i] = pick.Exclusive
		}
	}
	slots := map[string][]traverser.Slot{}
	for _, slot := range p.allocation.Slots() {
		slots[slot.Request] = append(slots[slot.Request], slot)
	}
	return func(yield func(int, []traverser.Pick) bool) {
		for i, g := range p.groups {
			own := slices.Collect(slices.Chunk(slots[fmt.Sprintf("resources[%d]", i)], int(g.slots)))
			for n, member := range g.members {
				var picks []traverser.Pick
				for _, slot := range own[n] {
					for _, share := range slot.Shares {
						picks = append(picks, traverser.Pick{Vertex: share.Vertex, Amount: share.Amount, Exclusive: held[share.Vertex]})
					}
				}
				if !yield(member, picks) {
					return
				}
			}
		}
	}
}

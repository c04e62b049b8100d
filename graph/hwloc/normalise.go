package hwloc

import (
	"cmp"
	"fmt"
	"slices"
)

// maxLevels bounds the work, as each level takes a pass over the tree. A real machine has about ten.
const maxLevels = 256

// normalise gives a topology the shape and the logical indexes that hwloc 2 would, were it
// asked to keep only those groups and caches that add structure.
func normalise(root *object) error {
	prune(root)
	levels, err := levelsOf(root)
	if err != nil {
		return err
	}
	for _, level := range levels {
		for i, o := range level {
			o.index = int64(i)
		}
	}
	for i := len(levels) - 1; i > 0; i-- {
		if mergeLevels(levels[i-1], levels[i]) {
			levels = slices.Delete(levels, i, i+1)
		}
	}
	return nil
}

// prune drops what holds nothing that may be used, and sorts the rest. It reports whether o stays.
func prune(o *object) bool {
	dropped := func(child *object) bool { return !prune(child) }
	o.children, o.memory = slices.DeleteFunc(o.children, dropped), slices.DeleteFunc(o.memory, dropped)
	slices.SortStableFunc(o.children, func(a, b *object) int { return cmp.Compare(a.firstCPU, b.firstCPU) })
	return o.usable || len(o.children)+len(o.memory)+len(o.devices) > 0
}

// levelsOf sorts the objects into levels of one class, top down, each from left to right.
// In an uneven tree an object waits until nothing of its class is left deeper in other branches.
func levelsOf(root *object) ([][]*object, error) {
	var levels [][]*object
	for waiting := []*object{root}; len(waiting) > 0; {
		if len(levels) == maxLevels {
			return nil, fmt.Errorf("the topology is over the limit of %d levels", maxLevels)
		}
		top := topmost(waiting)
		var level, next []*object
		for _, o := range waiting {
			if o.class == top {
				level = append(level, o)
				next = append(next, o.children...)
			} else {
				next = append(next, o)
			}
		}
		levels = append(levels, level)
		waiting = next
	}
	return levels, nil
}

// topmost returns the class of the next level.
func topmost(waiting []*object) class {
	top := waiting[max(slices.IndexFunc(waiting, func(o *object) bool { return o.kind != pu }), 0)].class
	for _, o := range waiting {
		if o.class != top && o.holds(top) {
			top = o.class
		}
	}
	return top
}

// holds reports whether an object of the given class lies below o.
func (o *object) holds(c class) bool {
	return slices.ContainsFunc(o.children, func(child *object) bool { return child.class == c || child.holds(c) })
}

// importance ranks the kinds whose levels may be merged away. Of two such levels the more important stays.
var importance = map[kind]int{group: 1, instructionCache: 2, cache: 3}

// mergeLevels makes one object of each pair from two levels, if they are one to one
// and either may go. The results take the places of the upper objects.
func mergeLevels(upper, lower []*object) bool {
	upperGoes, lowerGoes := removable(upper), removable(lower)
	if upper[0].kind == socket && lower[0].kind == die {
		lowerGoes = true
	}
	if !upperGoes && !lowerGoes || !oneToOne(upper, lower) {
		return false
	}
	keepLower := !lowerGoes || upperGoes && importance[lower[0].kind] > importance[upper[0].kind]
	for i, parent := range upper {
		child := lower[i]
		memory, devices := append(parent.memory, child.memory...), append(parent.devices, child.devices...)
		if keepLower {
			*parent = *child
		}
		parent.children, parent.memory, parent.devices = child.children, memory, devices
	}
	return true
}

func removable(level []*object) bool {
	return importance[level[0].kind] > 0 && !slices.ContainsFunc(level, func(o *object) bool { return o.pinned })
}

func oneToOne(upper, lower []*object) bool {
	return slices.EqualFunc(upper, lower, func(parent, child *object) bool {
		// A processor cannot take over a NUMA node.
		return len(parent.children) == 1 && parent.children[0] == child && (child.kind != pu || len(parent.memory) == 0)
	})
}

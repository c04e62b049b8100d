package strategy

import "slices"

// targets tracks the minimum and the redundancy over the unblocked workers that are kept.
type targets struct {
	*round
	spare             amounts // what must be free in sum
	sumTotal, sumFree amounts
	failover          *failover // nil unless the strategy asks for it
}

// meetTargets keeps unused workers while a target is unmet, the registered and the older first, starts
// workers if that is not enough, and returns the workers to release. The replaced ones are among those.
func (r *round) meetTargets(replaced []int, withFailover bool) (release []int) {
	t := r.newTargets()
	for _, w := range replaced {
		if !r.workers[w].Blocked {
			t.sumTotal.add(r.total.row(w), -1)
			t.sumFree.add(r.free.row(w), -1)
		}
	}
	release = t.surplus(replaced)
	if withFailover {
		t.failover = newFailover(r, release)
	}
	f := t.failover
	for f != nil && len(release) > 0 && f.unplaceable() != nil {
		t.keep(release[0])
		release = release[1:]
	}
	for t.startOne(t.helpsSums) {
	}
	for f != nil {
		slot := f.unplaceable()
		if slot == nil {
			break
		}
		if !t.startOne(slot.within) {
			f.giveUp()
		}
	}
	return slices.Sorted(slices.Values(append(release, replaced...)))
}

// newTargets counts all workers as kept, with what the round has started and put.
func (r *round) newTargets() *targets {
	t := &targets{round: r, spare: r.zero(), sumTotal: slices.Clone(r.unblockedTotal), sumFree: slices.Clone(r.unblockedFree)}
	if len(r.types) > 0 {
		t.spare.add(r.types[0].total, int64(r.policy.Redundancy))
	}
	for _, started := range r.started {
		t.sumTotal.add(r.types[started].total, 1)
		t.sumFree.add(r.types[started].total, 1)
	}
	size := r.zero()
	for i, s := range r.assignments {
		if s != unassigned {
			t.sumFree.add(sized(size, r.items[i].variants[s.variant].need, r.share.row(s.worker)), -1)
		}
	}
	return t
}

// surplus takes out the unused workers that the sums can do without, and returns them in the order
// in which they would be kept. It works from the last, so it looks at none of those that are needed.
func (t *targets) surplus(replaced []int) (workers []int) {
	needed := false
	for _, class := range [...]class{pending, registered} {
		t.unused[class].Reverse(func(w int) bool {
			if _, gone := slices.BinarySearch(replaced, w); gone || !t.isEmpty(w) {
				return true
			}
			t.addToSums(w, -1)
			needed = !t.sumsMet()
			if needed {
				t.addToSums(w, 1)
			} else {
				workers = append(workers, w)
			}
			return !needed
		})
		if needed {
			break
		}
	}
	slices.Reverse(workers)
	return workers
}

// replaceIdle starts workers for the units that the maximum keeps waiting, in place of idle ones that
// only a target keeps. It returns those in order, withdrawn.
func (r *round) replaceIdle() (replaced []int) {
	if len(r.caps) == 0 || len(r.floors) == 0 && r.policy.Redundancy == 0 || r.unused[registered].Len() == 0 {
		return nil
	}
	verdicts := make([]verdict, len(r.items))
	atMax := slices.DeleteFunc(order(olderFirst).units(r.items), func(u *unit) bool {
		return r.assigned(u.items[0]) || u.nowOrNever || r.diagnose(u, verdicts) != isAtMax
	})
	if len(atMax) == 0 {
		return nil
	}
	idle := slices.DeleteFunc(r.unused[registered].Keys(), func(w int) bool { return !r.isEmpty(w) })
	for _, w := range idle {
		r.withdraw(w)
	}
	before := len(r.started)
	for _, u := range atMax {
		r.assignInOrder(u.items, tentative, largerFirst)
	}
	for _, w := range idle {
		if len(r.started) > before && r.passesMaximum(r.total.row(w)) {
			replaced = append(replaced, w)
		} else {
			r.reinstate(w)
		}
	}
	return replaced
}

// withdraw has a worker take no slots and not count towards the maximum, until it is reinstated.
func (r *round) withdraw(w int) {
	r.summed.add(r.total.row(w), -1)
	r.leave(w)
	r.class[w] = blocked
	r.reindex(w)
}

func (r *round) reinstate(w int) {
	r.summed.add(r.total.row(w), 1)
	r.class[w] = classOf(&r.workers[w])
	r.reindex(w)
}

// passesMaximum reports whether one more worker with a total would take a sum past the maximum.
func (f *fleet) passesMaximum(total amounts) bool {
	return slices.ContainsFunc(f.caps, func(c bound) bool {
		return total.sum(c.dims) > 0 && f.summed.sum(c.dims)+total.sum(c.dims) > c.amount
	})
}

func (f *fleet) isEmpty(w int) bool { return f.total.row(w).within(f.free.row(w)) }

func (t *targets) addToSums(w int, sign int64) {
	if t.class[w] < blocked {
		t.sumTotal.add(t.total.row(w), sign)
		t.sumFree.add(t.free.row(w), sign)
	}
}

func (t *targets) keep(w int) {
	t.addToSums(w, 1)
	if t.failover != nil && t.class[w] < blocked {
		t.failover.hosts = append(t.failover.hosts, w)
	}
}

func (t *targets) unmet(floor bound) bool { return t.sumTotal.sum(floor.dims) < floor.amount }

func (t *targets) sumsMet() bool {
	return t.spare.within(t.sumFree) && !slices.ContainsFunc(t.floors, t.unmet)
}

// helpsSums reports whether a worker with this total would bring an unmet sum closer.
func (t *targets) helpsSums(total amounts) bool {
	for d, amount := range total {
		if amount > 0 && t.sumFree[d] < t.spare[d] {
			return true
		}
	}
	return slices.ContainsFunc(t.floors, func(floor bound) bool { return t.unmet(floor) && total.sum(floor.dims) > 0 })
}

// startOne starts a worker of the first type that helps and that the limits allow.
func (t *targets) startOne(helps func(total amounts) bool) bool {
	for i := range t.types {
		if helps(t.types[i].total) && t.allowance(i) > 0 {
			t.keep(t.start(i))
			return true
		}
	}
	return false
}

package strategy

// variantOn returns the assignment for the first variant of an item that a pending worker admits.
func (r *round) variantOn(it *item, w int) (assignment, bool) {
	for variant := range it.variants {
		if s := (assignment{tentative, variant, w}); r.admits(it, s) {
			return s, true
		}
	}
	return unassigned, false
}

// assignTo assigns an item to a pending worker that admits it.
func (r *round) assignTo(it *item, w int) assignment {
	s, _ := r.variantOn(it, w)
	r.put(it, s)
	return s
}

// startFor starts workers for the items, as far as the limits allow. Each time it fills a trial worker
// of every type, largest items first, and keeps the one with the least cost for the work that it holds.
func (r *round) startFor(items []*item) {
	if len(items) == 0 {
		return
	}
	items = order(largerFirst).sorted(items)
	queues := make([]*tree, len(r.types))
	for t := range r.types {
		if r.allowance(t) > 0 {
			queues[t] = r.queueFor(t, items)
		}
	}
	for {
		best, bestPrice := -1, absent
		for t, queue := range queues {
			if queue == nil || r.allowance(t) == 0 {
				continue
			}
			mark := len(r.trail)
			_, work := r.fill(t, items, queue)
			r.rewind(mark)
			// Prices that differ by rounding alone are a tie, which the earlier type wins.
			if price := float64(r.types[t].cost) / work; work > 0 && price < bestPrice*(1-1e-9) {
				best, bestPrice = t, price
			}
		}
		if best < 0 {
			return
		}
		taken, _ := r.fill(best, items, queues[best])
		for _, queue := range queues {
			for i := 0; queue != nil && i < len(taken); i++ {
				queue.remove(taken[i])
			}
		}
	}
}

// queueFor indexes the items that a type holds. The amounts are negated, so that the tree's test for
// "covers" finds the items that fit.
func (r *round) queueFor(t int, items []*item) *tree {
	queue, wt, size := newTree(len(items), len(r.names)), &r.types[t], r.zero()
	for i, it := range items {
		leaf, key := queue.entry(i)
		for _, s := range it.variants {
			if !fits(s.need, wt.total, wt.share) {
				continue
			}
			for d, amount := range sized(size, s.need, wt.share) {
				if *key == absent || -amount > leaf[d] {
					leaf[d] = -amount
				}
			}
			*key = 0
		}
	}
	queue.build()
	return queue
}

// fill starts a worker and assigns to it each queued item that still fits. It returns their indexes
// and the sum of their dominant shares.
func (r *round) fill(t int, items []*item, queue *tree) (taken []int, work float64) {
	w, size := r.start(t), r.zero()
	q := query{need: r.zero(), below: absent, accept: func(i int) bool {
		_, ok := r.variantOn(items[i], w)
		return ok
	}}
	for {
		clear(q.need)
		q.need.add(r.free.row(w), -1)
		i := queue.best(q)
		if i < 0 {
			return taken, work
		}
		s := r.assignTo(items[i], w)
		work += r.dominantShare(sized(size, items[i].variants[s.variant].need, r.types[t].share))
		taken, q.from = append(taken, i), i+1
	}
}

// swapForCheaper gives each new worker the cheapest type that holds its slots within the limits.
func (r *round) swapForCheaper() {
	if len(r.types) < 2 {
		return
	}
	first := len(r.workers)
	needs := newTable(len(r.started), len(r.names)+1)
	for i, s := range r.assignments {
		if s != unassigned && s.worker >= first {
			needs.row(s.worker-first).add(r.items[i].variants[s.variant].need, 1)
		}
	}
	for i, was := range r.started {
		best, need, w := was, needs.row(i), first+i
		r.count(was, -1)
		for t, wt := range r.types {
			if wt.cost < r.types[best].cost && r.allowance(t) > 0 && fits(need, wt.total, wt.share) {
				best = t
			}
		}
		r.count(best, 1)
		wt := &r.types[best]
		r.started[i] = best
		r.score[byCost] += wt.cost - r.types[was].cost
		copy(r.total.row(w), wt.total)
		copy(r.share.row(w), wt.share)
		copy(r.free.row(w), wt.total)
		r.free.row(w).add(sized(r.zero(), need, wt.share), -1)
		r.reindex(w)
	}
}

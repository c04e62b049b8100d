package strategy

import (
	"cmp"
	"slices"
)

// candidate is a worker that admits an item, with what ranks it.
type candidate struct {
	broken, preference int64
	key                float64
	worker             int
}

func (a candidate) compare(b candidate) int {
	return cmp.Or(cmp.Compare(a.broken, b.broken), cmp.Compare(b.preference, a.preference),
		cmp.Compare(a.key, b.key), cmp.Compare(a.worker, b.worker))
}

// admits reports whether an item may take an assignment: there is room, and no pin, claim or hard rule is against it.
func (r *round) admits(it *item, s assignment) bool {
	r.steps++
	w := s.worker
	if it.pin != unpinned && it.pin != w {
		return false
	}
	if r.class[w] >= blocked || s.tier == granted && r.class[w] != registered ||
		!fits(it.variants[s.variant].need, r.free.row(w), r.share.row(w)) {
		return false
	}
	for _, b := range it.constraints {
		if b.rule.Hard && b.brokenBy(w) {
			return false
		}
	}
	return r.claims.allow(w, it.demands[len(it.demands)-1])
}

// softWeight sums the weights of the item's soft rules that pass the test.
func (it *item) softWeight(test func(*constraint) bool) (weight int64) {
	for _, b := range it.constraints {
		if !b.rule.Hard && test(b) {
			weight += b.weight()
		}
	}
	return weight
}

// rate ranks an assignment. Soft rules and preferences do not count for a tentative one: they would
// spread demands over pending workers, which could then not be called off.
func (r *round) rate(it *item, s assignment) candidate {
	c := candidate{key: r.key(s.worker, it.job), worker: s.worker}
	if s.tier == granted {
		c.broken = it.softWeight(func(b *constraint) bool { return b.brokenBy(s.worker) })
		c.preference = it.preference[s.worker]
	}
	return c
}

// pick finds the best worker for the first variant of an item that fits on any. It starts none. Unless
// allow is nil, only the workers that pass it count.
func (r *round) pick(it *item, t tier, allow func(worker int) bool) (assignment, bool) {
	r.focus(it.job)
	r.open.tidy()
	for variant := range it.variants {
		p := picker{round: r, item: it, assignment: assignment{tier: t, variant: variant}, allow: allow, best: candidate{worker: -1}}
		if w := p.bestWorker(); w >= 0 {
			return assignment{t, variant, w}, true
		}
	}
	return unassigned, false
}

// picker looks for the best worker for one variant of an item.
type picker struct {
	round      *round
	item       *item
	assignment assignment
	allow      func(worker int) bool
	best       candidate
}

func (p *picker) admits(w int) bool {
	p.assignment.worker = w
	return p.round.admits(p.item, p.assignment) && (p.allow == nil || p.allow(w))
}

func (p *picker) consider(w int) {
	if p.admits(w) {
		if c := p.round.rate(p.item, p.assignment); p.best.worker < 0 || c.compare(p.best) < 0 {
			p.best = c
		}
	}
}

func (p *picker) considerAnchor(b *constraint) {
	if ancestor, ok := b.anchor(); ok {
		for w := range b.level.under(ancestor) {
			p.consider(w)
		}
	}
}

// bestWorker returns a worker or -1. It looks at the few workers that rules and preferences single
// out, then asks the index for one that breaks no more soft rules than all must.
func (p *picker) bestWorker() int {
	r, it := p.round, p.item
	if it.pin != unpinned {
		if it.pin != pinnedToAbsent {
			p.consider(it.pin)
		}
		return p.best.worker
	}
	confines := func(b *constraint) bool {
		return b.ties() && b.members > 0 && (p.assignment.tier == granted || !b.assumesPlace)
	}
	if i := slices.IndexFunc(it.constraints, confines); i >= 0 {
		p.considerAnchor(it.constraints[i])
		return p.best.worker
	}
	q := query{need: it.variants[p.assignment.variant].need, below: absent, accept: p.admits}
	if p.assignment.tier == tentative {
		return r.open.best(q)
	}
	for _, b := range it.constraints {
		p.considerAnchor(b)
	}
	for w := range it.preference {
		p.consider(w)
	}
	unavoidable := it.softWeight((*constraint).alwaysBroken)
	if p.best.worker >= 0 && p.best.broken == unavoidable {
		return p.best.worker
	}
	// If no worker is that good, the index has visited all that fit, and the best of those is kept.
	q.below = pendingKey
	q.accept = func(w int) bool {
		p.consider(w)
		return p.best.worker == w && p.best.broken == unavoidable
	}
	r.open.best(q)
	return p.best.worker
}

package strategy

import (
	"cmp"
	"slices"
)

// candidate is a worker that admits an item, with what ranks it.
type candidate struct {
	broken, favour int64
	key            float64
	worker         int
}

func (a candidate) compare(b candidate) int {
	return cmp.Or(cmp.Compare(a.broken, b.broken), cmp.Compare(b.favour, a.favour),
		cmp.Compare(a.key, b.key), cmp.Compare(a.worker, b.worker))
}

// admits reports whether an item may take a seat: there is room, and no pin, claim or hard rule is against it.
func (r *round) admits(it *item, s seat) bool {
	r.steps++
	w := s.worker
	if it.pin != unpinned && it.pin != w {
		return false
	}
	if r.class[w] >= blocked || s.tier == granted && r.class[w] != registered ||
		!fits(it.shapes[s.shape].need, r.free.row(w), r.share.row(w)) {
		return false
	}
	for _, b := range it.bonds {
		if b.rule.Hard && b.brokenBy(w) {
			return false
		}
	}
	return r.claims.allow(w, it.demands[len(it.demands)-1])
}

// softWeight sums the weights of the item's soft rules that pass the test.
func (it *item) softWeight(test func(*bond) bool) (weight int64) {
	for _, b := range it.bonds {
		if !b.rule.Hard && test(b) {
			weight += b.weight()
		}
	}
	return weight
}

// rate ranks a seat. Wishes do not count for pencil marks, which would spread over pending workers
// that could be called off.
func (r *round) rate(it *item, s seat) candidate {
	c := candidate{key: r.key(s.worker, it.job), worker: s.worker}
	if s.tier == granted {
		c.broken = it.softWeight(func(b *bond) bool { return b.brokenBy(s.worker) })
		c.favour = it.favour[s.worker]
	}
	return c
}

// pick finds the best worker for the first shape of an item that fits on any. It starts none. Unless
// allow is nil, only the workers that pass it count.
func (r *round) pick(it *item, t tier, allow func(worker int) bool) (seat, bool) {
	r.focus(it.job)
	r.open.tidy()
	for shape := range it.shapes {
		p := picker{round: r, item: it, seat: seat{tier: t, shape: shape}, allow: allow, best: candidate{worker: -1}}
		if w := p.bestWorker(); w >= 0 {
			return seat{t, shape, w}, true
		}
	}
	return noSeat, false
}

// picker looks for the best worker for one shape of an item.
type picker struct {
	round *round
	item  *item
	seat  seat
	allow func(worker int) bool
	best  candidate
}

func (p *picker) admits(w int) bool {
	p.seat.worker = w
	return p.round.admits(p.item, p.seat) && (p.allow == nil || p.allow(w))
}

func (p *picker) consider(w int) {
	if p.admits(w) {
		if c := p.round.rate(p.item, p.seat); p.best.worker < 0 || c.compare(p.best) < 0 {
			p.best = c
		}
	}
}

func (p *picker) considerAnchor(b *bond) {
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
	confines := func(b *bond) bool { return b.ties() && b.members > 0 && (p.seat.tier == granted || !b.assumesPlace) }
	if i := slices.IndexFunc(it.bonds, confines); i >= 0 {
		p.considerAnchor(it.bonds[i])
		return p.best.worker
	}
	q := query{need: it.shapes[p.seat.shape].need, below: absent, accept: p.admits}
	if p.seat.tier == pencilled {
		return r.open.best(q)
	}
	for _, b := range it.bonds {
		p.considerAnchor(b)
	}
	for w := range it.favour {
		p.consider(w)
	}
	unavoidable := it.softWeight((*bond).doomed)
	if p.best.worker >= 0 && p.best.broken == unavoidable {
		return p.best.worker
	}
	// The index visits every worker that fits before it gives up, so the runner-up comes for free.
	q.below = pendingKey
	q.accept = func(w int) bool {
		p.consider(w)
		return p.best.worker == w && p.best.broken == unavoidable
	}
	r.open.best(q)
	return p.best.worker
}

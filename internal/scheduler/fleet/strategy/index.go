package strategy

import (
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/slotwise/slotwise/slots"
)

// Index holds the workers in the form in which rounds are decided. It is kept up to date worker by
// worker, and a round leaves it as it found it, so a round costs in proportion to its demands and not
// to the fleet. It is not safe for concurrent use.
//
// A worker goes by its position, which is in order of arrival. One that is removed leaves a gap until
// the index is next rebuilt, so positions hold only until the next Set or Remove.
type Index struct {
	fleet
	policy  slots.Snapshot // without workers
	workers []slots.Worker // by position
	byID    map[string]int

	// sizes has each worker's total and then its default share, negated, so that its root has the
	// largest total and the least share. It has a leaf for each position that may be used before a rebuild.
	sizes                         *tree
	unblockedTotal, unblockedFree amounts
	pendingWorkers                int
	// unused has the workers that go unless a target needs them, by class.
	unused   [2]btree.Set[int]
	claimed  map[int]string // the demand for which each claimed worker is kept
	tasks    tally
	labelled tally // the slots that have labels or rules

	// These are made when a round first needs them, and are then kept up to date too.
	rankings map[slots.Balance]*ranking
	levels   map[string]*level
	whatIfs  [len(assumptions)]*Index
}

// tally counts something of each job on each worker. It has no zeros.
type tally map[string]map[int]int

func (t tally) add(job string, w, n int) {
	if t[job] == nil {
		t[job] = map[int]int{}
	}
	counts := t[job]
	counts[w] += n
	if counts[w] == 0 {
		delete(counts, w)
	}
	if len(counts) == 0 {
		delete(t, job)
	}
}

// NewIndex returns the index of a snapshot, in which each worker's position is its index.
// It keeps the workers' maps and slices.
func NewIndex(snap slots.Snapshot) *Index {
	x := &Index{policy: snap}
	x.policy.Workers = nil
	x.rebuild(snap.Workers)
	return x
}

func (x *Index) rebuild(workers []slots.Worker) {
	*x = Index{fleet: newFleet(&x.policy, workers), policy: x.policy, whatIfs: x.whatIfs,
		workers: make([]slots.Worker, 0, len(workers)), byID: make(map[string]int, len(workers)),
		claimed: map[int]string{}, tasks: tally{}, labelled: tally{},
		rankings: map[slots.Balance]*ranking{}, levels: map[string]*level{}}
	x.unblockedTotal, x.unblockedFree = x.zero(), x.zero()
	x.sizes = newTree(2*len(workers)+minPositions, 2*len(x.names))
	x.sizes.build()
	for _, worker := range workers {
		x.append(worker)
	}
	x.measure()
}

// minPositions spares a small fleet from being rebuilt again and again.
const minPositions = 8

// present returns the workers without the gaps.
func (x *Index) present() []slots.Worker {
	list := make([]slots.Worker, 0, len(x.byID)+1)
	for w, worker := range x.workers {
		if x.class[w] != gap {
			list = append(list, worker)
		}
	}
	return list
}

// Locate returns the id of the worker at a position, and -1. For one that a decision starts, it returns
// its index in Start instead.
func (x *Index) Locate(position int) (id string, start int) {
	if position >= len(x.workers) {
		return "", position - len(x.workers)
	}
	return x.workers[position].ID, -1
}

// Set adds a worker after all others, or takes in what has changed of one. Its type, state, total,
// default slots and place change only by way of Remove.
func (x *Index) Set(worker slots.Worker) {
	worker.Free, worker.Slots = maps.Clone(worker.Free), slices.Clone(worker.Slots)
	x.set(worker)
}

func (x *Index) set(worker slots.Worker) {
	w, known := x.byID[worker.ID]
	switch {
	case known:
		x.account(w, -1)
		x.workers[w] = worker
		x.readState(w, &worker)
		x.account(w, 1)
	case len(x.workers) == x.sizes.leaves || !x.read(x.zero(), worker.Total):
		x.rebuild(append(x.present(), worker))
	default:
		x.append(worker)
		x.measure()
	}
	for i, whatIf := range x.whatIfs {
		if whatIf != nil {
			whatIf.set(assumptions[i](worker))
		}
	}
}

// Remove takes out a worker, if it is there.
func (x *Index) Remove(id string) {
	w, known := x.byID[id]
	if !known {
		return
	}
	x.account(w, -1)
	x.countWorker(w, -1)
	for _, r := range x.rankings {
		r.open.update(w)
	}
	x.sizes.remove(w)
	delete(x.byID, id)
	x.workers[w], x.class[w] = slots.Worker{Blocked: true}, gap
	clear(x.total.row(w))
	clear(x.free.row(w))
	if len(x.workers) > 2*len(x.byID)+minPositions {
		x.rebuild(x.present())
	}
	x.measure()
	for _, whatIf := range x.whatIfs {
		if whatIf != nil {
			whatIf.Remove(id)
		}
	}
}

func (x *Index) append(worker slots.Worker) {
	w := x.addRow(&worker)
	x.workers, x.byID[worker.ID] = append(x.workers, worker), w
	size, key := x.sizes.entry(w)
	copy(size, x.total.row(w))
	size[len(x.names):].add(x.share.row(w), -1)
	*key = 0
	x.sizes.update(w)
	for _, l := range x.levels {
		l.append(&worker)
	}
	x.countWorker(w, 1)
	x.account(w, 1)
}

// countWorker enters what never changes of a worker, or with a sign of -1 takes it out.
func (x *Index) countWorker(w, sign int) {
	worker := &x.workers[w]
	x.summed.add(x.total.row(w), int64(sign))
	if t := x.typeNamed(worker.Type); t >= 0 {
		x.types[t].count += sign
	}
	if worker.State != slots.WorkerPending {
		for _, l := range x.levels {
			l.countWorker(w, sign)
		}
	}
}

func (x *Index) typeNamed(name string) int {
	return slices.IndexFunc(x.policy.Catalogue, func(t slots.WorkerType) bool { return t.Name == name })
}

// account enters the rest of a worker, or with a sign of -1 takes it out.
func (x *Index) account(w, sign int) {
	worker := &x.workers[w]
	if x.class[w] != blocked {
		x.unblockedTotal.add(x.total.row(w), int64(sign))
		x.unblockedFree.add(x.free.row(w), int64(sign))
	}
	if x.class[w] == pending {
		x.pendingWorkers += sign
	}
	for i := range worker.Slots {
		held := &worker.Slots[i]
		x.tasks.add(held.Job, w, sign*max(held.Tasks, 1))
		if counter := x.counter(held.Job); counter != held.Job {
			x.tasks.add(counter, w, sign*max(held.Tasks, 1))
		}
		if len(held.Labels)+len(held.Rules) > 0 {
			x.labelled.add(held.Job, w, sign)
		}
	}
	unused := &x.unused[registered]
	if worker.State == slots.WorkerPending {
		unused = &x.unused[pending]
	}
	if sign < 0 {
		unused.Delete(w)
		delete(x.claimed, w)
		for _, r := range x.rankings {
			r.leave(w)
		}
		return
	}
	if worker.ClaimedBy != "" {
		x.claimed[w] = worker.ClaimedBy
	} else if worker.Releasable && len(worker.Slots) == 0 && (worker.IdleExpired || worker.State == slots.WorkerPending) {
		unused.Insert(w)
	}
	for _, r := range x.rankings {
		r.reindex(w)
	}
}

// counter names the count that a job's tasks go into.
func (x *Index) counter(job string) string {
	if x.policy.CountAllJobs {
		return ""
	}
	return job
}

// measure sets the scale and the least share, after a worker has come or gone.
func (x *Index) measure() {
	n, extremes := len(x.names), x.sizes.greatest()
	x.scale, x.leastShare = x.zero(), nil
	if extremes == nil {
		extremes = make(amounts, 2*n)
	} else {
		x.leastShare = x.zero()
		x.leastShare.add(extremes[n:], -1)
	}
	for _, t := range x.types {
		x.scale.raiseTo(t.total)
		x.leastShare = lowest(x.leastShare, t.share)
	}
	if x.leastShare == nil {
		x.leastShare = x.zero()
	}
	for d := range x.scale {
		if x.scale[d] == 0 {
			x.scale[d] = max(extremes[d], 1)
		}
	}
	if r := x.rankings[tightest]; r != nil && !slices.Equal(r.scaledBy, x.scale) {
		delete(x.rankings, tightest)
	}
}

// someWorkerHolds reports whether the item would fit on a worker that was emptied.
func (x *Index) someWorkerHolds(it *item) bool {
	holds := func(w int) bool { return it.fits(x.total.row(w), x.share.row(w)) }
	return slices.ContainsFunc(it.variants, func(s variant) bool {
		return x.sizes.best(query{need: s.need[:len(x.names)], below: absent, accept: holds}) >= 0
	})
}

// Decide has a strategy decide a round. The workers in the decision go by their positions.
// A strategy that is not built in is given a snapshot, which costs in proportion to the fleet.
func (x *Index) Decide(s slots.Strategy, demands []slots.Demand) slots.Decision {
	if s, ok := s.(builtIn); ok {
		return s.decide(x, demands)
	}
	snap := x.policy
	var positions []int
	for _, state := range []slots.WorkerState{slots.WorkerRegistered, slots.WorkerPending} {
		for w := range x.workers {
			if x.workers[w].State == state {
				snap.Workers, positions = append(snap.Workers, x.workers[w]), append(positions, w)
			}
		}
	}
	translate := func(placements []slots.Placement) []slots.Placement {
		placements = slices.Clone(placements)
		for i := range placements {
			if w := &placements[i].Worker; *w >= len(positions) {
				*w += len(x.workers) - len(positions)
			} else if *w >= 0 {
				*w = positions[*w]
			}
		}
		return placements
	}
	decision := s.Decide(snap, demands)
	decision.Placements, decision.Pencilled = translate(decision.Placements), translate(decision.Pencilled)
	return decision
}

package strategy

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/slots"
)

// maxStarts bounds the workers that one round starts.
const maxStarts = 100_000

// amounts is a profile with one entry for each of a fleet's resource names.
type amounts []int64

func (a amounts) add(b amounts, times int64) {
	for d := range a {
		a[d] += times * b[d]
	}
}

func (a amounts) within(b amounts) bool {
	for d, amount := range a {
		if amount > b[d] {
			return false
		}
	}
	return true
}

// lowest lowers a to b in each resource, and returns it. For a nil a it returns a copy of b.
func lowest(a, b amounts) amounts {
	if a == nil {
		return slices.Clone(b)
	}
	for d := range a {
		a[d] = min(a[d], b[d])
	}
	return a
}

func (a amounts) raiseTo(b amounts) {
	for d := range a {
		a[d] = max(a[d], b[d])
	}
}

func (a amounts) sum(dims []int) (total int64) {
	for _, d := range dims {
		total += a[d]
	}
	return total
}

func (a amounts) isZero() bool {
	return !slices.ContainsFunc(a, func(amount int64) bool { return amount != 0 })
}

// table has one row of amounts for each worker, in one block of memory.
type table struct {
	width int
	cells []int64
}

func newTable(rows, width int) table { return table{width, make([]int64, rows*width)} }

func (t *table) row(i int) amounts { return t.cells[i*t.width : (i+1)*t.width : (i+1)*t.width] }

// class says what a worker can take.
type class uint8

const (
	registered class = iota
	pending          // includes the workers that this round starts
	blocked
	gap // the position of a worker that has been removed
)

func classOf(w *slots.Worker) class {
	switch {
	case w.Blocked:
		return blocked
	case w.State == slots.WorkerPending:
		return pending
	}
	return registered
}

type workerType struct {
	total, share amounts
	cost         int64 // in millionths, so that sums compare exactly
	count, limit int
}

// bound is one entry of a minimum or a maximum: an amount for the sum of some resources.
type bound struct {
	dims   []int
	amount int64
}

// fleet is the dense form of the workers, followed by those that the present round starts.
type fleet struct {
	names  []string // cpu first
	memory []int    // the dimensions that are memory

	total, free, share table
	class              []class

	types        []workerType
	started      []int   // the type of each new worker
	summed       amounts // the totals of all workers
	caps, floors []bound // the maximum and the minimum
	// scale makes resources comparable. It is the largest type's amount or, for a resource that no
	// type has, the largest worker's.
	scale      amounts
	leastShare amounts // no default share of a worker or a type is less
}

func isMemory(name string) bool { return strings.HasSuffix(name, "_mib") }

// newFleet returns a fleet that has no rows yet, but a name for each resource of the workers.
func newFleet(policy *slots.Snapshot, workers []slots.Worker) fleet {
	var f fleet
	f.learnNames(policy.Catalogue, workers)
	f.total.width, f.free.width, f.share.width = len(f.names), len(f.names), len(f.names)
	f.summed = f.zero()
	for _, t := range policy.Catalogue {
		wt := workerType{total: f.zero(), share: f.zero(), cost: int64(math.Round(t.Cost * 1e6)), limit: t.Max}
		f.read(wt.total, t.Total)
		divide(wt.share, wt.total, t.DefaultSlots)
		f.types = append(f.types, wt)
	}
	f.caps, f.floors = f.bounds(policy.Maximum), f.bounds(policy.Minimum)
	return f
}

func divide(share, total amounts, n int) {
	for d := range share {
		share[d] = total[d] / int64(max(n, 1))
	}
}

func (f *fleet) learnNames(types []slots.WorkerType, workers []slots.Worker) {
	seen := slots.Profile{}
	for _, t := range types {
		maps.Copy(seen, t.Total)
	}
	for w := range workers {
		maps.Copy(seen, workers[w].Total)
	}
	delete(seen, slots.CPUMilli)
	f.names = append([]string{slots.CPUMilli}, slices.Sorted(maps.Keys(seen))...)
	for d, name := range f.names {
		if isMemory(name) {
			f.memory = append(f.memory, d)
		}
	}
}

// addRow appends a worker to the tables, and returns its position.
func (f *fleet) addRow(worker *slots.Worker) int {
	w := len(f.class)
	for _, t := range [...]*table{&f.total, &f.free, &f.share} {
		t.cells = append(t.cells, make(amounts, t.width)...)
	}
	f.class = append(f.class, gap)
	f.read(f.total.row(w), worker.Total)
	divide(f.share.row(w), f.total.row(w), worker.DefaultSlots)
	f.readState(w, worker)
	return w
}

// readState takes in what can change of a worker.
func (f *fleet) readState(w int, worker *slots.Worker) {
	clear(f.free.row(w))
	f.read(f.free.row(w), worker.Free)
	f.class[w] = classOf(worker)
}

func (f *fleet) zero() amounts { return make(amounts, len(f.names)) }

// read copies a profile into zeroed amounts. It returns false if the profile has some of a resource
// that the fleet has no name for.
func (f *fleet) read(into amounts, p slots.Profile) bool {
	left := len(p)
	for d := 0; d < len(f.names) && left > 0; d++ {
		if amount, ok := p[f.names[d]]; ok {
			into[d] = amount
			left--
		}
	}
	if left > 0 {
		for name, amount := range p {
			if amount > 0 && !slices.Contains(f.names, name) {
				return false
			}
		}
	}
	return true
}

// bounds reads a minimum or a maximum.
func (f *fleet) bounds(p slots.Profile) []bound {
	var bounds []bound
	for name, amount := range pooled(p) {
		if name == slots.MemoryMiB {
			bounds = append(bounds, bound{f.memory, amount})
		} else if d := slices.Index(f.names, name); d >= 0 {
			bounds = append(bounds, bound{[]int{d}, amount})
		}
	}
	return bounds
}

// pooled returns the positive amounts of p, with all kinds of memory as one, under slots.MemoryMiB.
func pooled(p slots.Profile) slots.Profile {
	sums := slots.Profile{}
	pool(sums, p)
	return sums
}

func pool(sums, p slots.Profile) {
	for name, amount := range p {
		if isMemory(name) {
			name = slots.MemoryMiB
		}
		if amount > 0 {
			sums[name] += amount
		}
	}
}

// allowance is how many more workers of a type the limits let start.
func (f *fleet) allowance(t int) int64 {
	wt := &f.types[t]
	n := int64(maxStarts - len(f.started))
	if wt.limit > 0 {
		n = min(n, int64(wt.limit-wt.count))
	}
	for _, c := range f.caps {
		if each := wt.total.sum(c.dims); each > 0 {
			n = min(n, (c.amount-f.summed.sum(c.dims))/each)
		}
	}
	return max(n, 0)
}

// limited reports whether the configuration limits the workers of a type.
func (f *fleet) limited(t int) bool { return f.types[t].limit > 0 || len(f.caps) > 0 }

// count adds n workers of a type to what the limits see.
func (f *fleet) count(t, n int) {
	f.types[t].count += n
	f.summed.add(f.types[t].total, int64(n))
}

func (f *fleet) push(t int) (worker int) {
	f.total.cells = append(f.total.cells, f.types[t].total...)
	f.free.cells = append(f.free.cells, f.types[t].total...)
	f.share.cells = append(f.share.cells, f.types[t].share...)
	f.class = append(f.class, pending)
	f.started = append(f.started, t)
	f.count(t, 1)
	return len(f.class) - 1
}

func (f *fleet) pop() {
	f.count(f.started[len(f.started)-1], -1)
	f.started = f.started[:len(f.started)-1]
	f.class = f.class[:len(f.class)-1]
	cells := len(f.class) * len(f.names)
	f.total.cells, f.free.cells, f.share.cells = f.total.cells[:cells], f.free.cells[:cells], f.share.cells[:cells]
}

func (f *fleet) utilisation(w int) float64 {
	total, free := f.total.row(w), f.free.row(w)
	used := func(total, free int64) float64 { return float64(total-free) / float64(max(total, 1)) }
	return max(used(total[0], free[0]), used(total.sum(f.memory), free.sum(f.memory)))
}

// dominantShare is the largest fraction of the scale that a takes in any resource.
func (f *fleet) dominantShare(a amounts) (share float64) {
	for d, whole := range f.scale {
		share = max(share, float64(a[d])/float64(whole))
	}
	return share
}

// freeFraction sums a worker's free fractions of the scale.
func (f *fleet) freeFraction(w int) (sum float64) {
	for d, free := range f.free.row(w) {
		sum += float64(free) / float64(f.scale[d])
	}
	return sum
}

// sharesFree is how many of its default shares a worker has room for.
func (f *fleet) sharesFree(w int) int64 {
	n, free := int64(math.MaxInt64), f.free.row(w)
	for d, each := range f.share.row(w) {
		if each > 0 {
			n = min(n, free[d]/each)
		}
	}
	if n == math.MaxInt64 {
		return 0
	}
	return n
}

// Package fleet keeps the workers, the slots that are cut from them, and the requests that wait for some.
//
// It is the second of the two placers. In each round (round.go) a [slots.Strategy] decides where the
// waiting requests go and which workers start and stop. The fleet checks that decision, carries it out,
// and tells its [Host].
package fleet

import (
	"time"

	"github.com/tidwall/btree"

	"github.com/slotwise/slotwise/internal/scheduler/fleet/strategy"
	"github.com/slotwise/slotwise/internal/scheduler/timer"
)

// Host is the scheduler around a fleet.
type Host interface {
	Now() time.Time
	// NextSequence returns a number that is larger than all before it.
	NextSequence() int64
	// Drained reports whether a node of the machine is down.
	Drained(node string) bool

	// Grant makes a job of each slot, and sets its Job. It may refuse them all, for a quota.
	Grant(r *Request, cut []*Slot) error
	// Waits says that a request has another reason.
	Waits(r *Request)
	// Fulfillable says whether a request on the batch clock could be granted once all bounded slots are freed.
	Fulfillable(r *Request, can bool)
	// Fail says that a request can never be granted. The host removes it, or leaves it to its clock.
	Fail(r *Request, cause string)
	// Lose says that a slot's worker is gone. The host frees the slot.
	Lose(slot *Slot, from *Worker, cause string)

	// Announce tells of a change to a worker. Touch tells of one that is no event, which need not always be stored.
	Announce(change Change, w *Worker, cause string)
	Touch(worker string, store bool)
	// Refused says that a plugged-in strategy broke a rule, so that nothing was done.
	Refused(cause string)
}

// Fleet is not safe for concurrent use.
type Fleet struct {
	host   Host
	config Config
	timers *timer.Set

	workers map[string]*worker
	levels  map[string]int // how many registered workers have a place at each level
	// index has the workers that are not draining. Call indexed, which first enters those that are outdated.
	index    *strategy.Index
	outdated []*worker

	line      *btree.BTreeG[*Request]    // those that wait and are not held, by priority and then by age
	held      btree.Map[int64, *Request] // by ID
	jobs      map[jobKey]*job
	claim     claim
	preferred map[string]int // how often the requests of the line prefer each worker or node

	owed  scope      // of the next round
	fresh []*Request // have arrived since the last one
	// behind says that something was freed which only the front of the line has been offered.
	behind bool
	// rejudge says that a request on the batch clock may have become fulfillable, or ceased to be.
	rejudge bool
	again   timer.Timer // owes a whole round

	failures  []time.Time // of starts, in the last minute
	lastStart time.Time
}

// scope is how much of the line a round must look at.
type scope uint8

const (
	onlyFresh scope = iota
	front
	wholeLine
)

func (f *Fleet) owe(s scope) { f.owed = max(f.owed, s) }

// Reconsider has the requests tried again that a quota has held back.
func (f *Fleet) Reconsider() {
	if f.line.Len() > 0 {
		f.owe(front)
	}
}

// New returns a fleet with no workers, for a config that is complete. Its first round starts the minimum of workers.
func New(host Host, config Config, timers *timer.Set) *Fleet {
	line := btree.NewBTreeGOptions(func(a, b *Request) bool { return inLineOrder(a, b) < 0 }, btree.Options{NoLocks: true})
	return &Fleet{host: host, config: config, timers: timers, workers: map[string]*worker{}, line: line,
		jobs: map[jobKey]*job{}, owed: wholeLine, index: strategy.NewIndex(config.Policy), levels: map[string]int{}, preferred: map[string]int{}}
}

// indexed returns the index, up to date.
func (f *Fleet) indexed() *strategy.Index {
	for _, w := range f.outdated {
		w.outdated = false
		if f.isIndexed(w) {
			f.index.Set(w.forStrategy())
		}
	}
	f.outdated = nil
	return f.index
}

func (f *Fleet) isIndexed(w *worker) bool { return f.workers[w.ID] == w && w.State != Draining }

// outdate notes a change to a worker that strategies must see.
func (f *Fleet) outdate(w *worker) {
	if !w.outdated {
		w.outdated = true
		f.outdated = append(f.outdated, w)
	}
}

// Due reports whether Run has something to do.
func (f *Fleet) Due() bool { return f.owed != onlyFresh || len(f.fresh) > 0 }

// Size returns how many workers there are.
func (f *Fleet) Size() int { return len(f.workers) }

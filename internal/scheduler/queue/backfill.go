package queue

import (
	"errors"
	"math"

	"github.com/tidwall/btree"

	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

// class is the entries of a line that ask for the same thing, for whatever time. When one of them
// does not fit, neither does any that is as long, until something is freed.
type class struct {
	entries *btree.BTreeG[*entry]
	watch   planning.Watch // nil until it is first needed

	durations btree.Map[int64, int] // how many entries have each
	shortest  int64                 // the least of those
	// failsFrom is a duration that did not fit when the machine's Freed was failedAt.
	failsFrom, failedAt int64
}

// classKey has the owner, as a quota holds back one owner's requests alone.
type classKey struct {
	line        *line
	owner, need string
}

func keyOf(e *entry) classKey { return classKey{e.line, e.Need.Owner, e.Need.Key} }

func (q *Queue) joinClass(e *entry) {
	k := q.classes[keyOf(e)]
	if k == nil {
		k = &class{entries: inOrder()}
		q.classes[keyOf(e)] = k
	}
	e.class = k
	if first, ok := k.entries.Min(); e.line.Policy.Backfill && (!ok || e.before(first.place)) {
		if ok {
			q.pass.fronts.Delete(first)
		}
		q.pass.fronts.Set(e)
	}
	k.entries.Set(e)
	k.count(e, 1)
}

func (k *class) count(e *entry, change int) {
	if had, _ := k.durations.Get(e.Need.Duration); had+change == 0 {
		k.durations.Delete(e.Need.Duration)
	} else {
		k.durations.Set(e.Need.Duration, had+change)
	}
	k.shortest, _, _ = k.durations.Min()
}

func (q *Queue) leaveClass(e *entry) {
	k := e.class
	k.entries.Delete(e)
	q.pass.fronts.Delete(e)
	first, ok := k.entries.Min()
	if !ok {
		delete(q.classes, keyOf(e))
		return
	}
	if e.line.Policy.Backfill {
		q.pass.fronts.Set(first)
	}
	k.count(e, -1)
}

// backfillOne tries the first entry that is untried, and lists the next of its class that may fit.
func (q *Queue) backfillOne() {
	p := &q.pass
	if p.untried.Len() == 0 || p.backfillDue && !p.interrupted {
		p.backfillDue, p.interrupted = false, false
		p.untried = p.fronts.Copy()
	}
	e, ok := p.untried.PopMin()
	if !ok || !q.hopeful(e.class) {
		return
	}
	k := e.class
	if q.entries[e.ID] == e && q.worthTrying(e) && !q.backfill(e) {
		return
	}
	k.entries.Ascend(e, func(next *entry) bool {
		q.pace.credit--
		if next == e || !q.worthTrying(next) {
			return k.failsFrom > k.shortest
		}
		p.untried.Set(next)
		return false
	})
}

// hopeful reports whether the shortest entry of a class may fit now.
func (q *Queue) hopeful(k *class) bool {
	first, ok := k.entries.Min()
	if !ok {
		return false
	}
	if freed := q.machine.Freed(); freed != k.failedAt {
		k.failsFrom, k.failedAt = math.MaxInt64, freed
	}
	if k.watch == nil {
		k.watch = q.machine.Watch(first.Need)
	}
	if k.shortest < k.failsFrom && !k.watch.MayFit(k.shortest) {
		k.failsFrom = k.shortest
	}
	return k.shortest < k.failsFrom
}

// worthTrying leaves those with a reservation to the first phase.
func (q *Queue) worthTrying(e *entry) bool {
	return e.reservation == nil && e.Need.Duration < e.class.failsFrom
}

// backfill starts an entry if it fits now. It returns false if its owner's quota holds back its whole class.
func (q *Queue) backfill(e *entry) (withinQuota bool) {
	now, gone := q.machine.Now(), q.ignoredBy(e, false)
	q.pass.searches++
	p, err := q.place(e, now, gone)
	switch {
	case errors.Is(err, machine.ErrOverQuota):
		return false
	case p != nil && q.start(e, p, gone):
		q.loosen(now + e.Need.Duration)
		q.pass.reserveDue = q.pass.reserveDue || e.verdict != undecided
	default:
		e.class.failsFrom = e.Need.Duration
	}
	return true
}

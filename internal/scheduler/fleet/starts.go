package fleet

import (
	"fmt"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet/strategy"
	"github.com/slotwise/slotwise/slots"
)

// start asks for workers of the given types, and returns them. After many failures it asks for only
// one every few seconds.
func (f *Fleet) start(types []string) (started []*worker) {
	const manyFailures, pause = 10, 3 * time.Second
	now := f.host.Now()
	f.failures = slices.DeleteFunc(f.failures, func(at time.Time) bool { return now.Sub(at) > time.Minute })
	for _, name := range types {
		if n := len(f.failures); n >= manyFailures {
			if next := slices.MaxFunc([]time.Time{f.failures[n-1], f.lastStart}, time.Time.Compare).Add(pause); next.After(now) {
				f.roundAt(next)
				break
			}
		}
		if len(f.workers) >= f.config.MaxWorkers {
			break
		}
		f.lastStart = now
		started = append(started, f.startOne(name))
	}
	return started
}

func (f *Fleet) startOne(name string) *worker {
	catalogue := f.config.Policy.Catalogue
	kind := catalogue[slices.IndexFunc(catalogue, func(t slots.WorkerType) bool { return t.Name == name })]
	w := &worker{Worker: slots.Worker{Type: name, State: slots.WorkerPending, Total: kind.Total, DefaultSlots: kind.DefaultSlots}}
	for w.ID == "" || f.workers[w.ID] != nil {
		w.sequence = f.host.NextSequence()
		w.ID = fmt.Sprintf("%s-%d", name, w.sequence)
	}
	change := Wanted
	if f.config.Jobspecs[name] != "" {
		w.State, change = Queued, Changed
	}
	f.list(w, f.host.Now())
	f.announce(change, w, "")
	return w
}

// Booked has a queued worker started, on the hosts that it has got.
func (f *Fleet) Booked(id, hosts string) {
	w := f.workers[id]
	w.State, w.hosts = slots.WorkerPending, hosts
	f.listenTo(w, f.host.Now())
	f.announce(Wanted, w, "")
}

// release marks a worker draining in the very step that chose it, so that it takes no more slots.
// One that is queued has nothing to stop.
func (f *Fleet) release(w *worker) {
	queued := w.State == Queued
	f.index.Remove(w.ID)
	f.countLevels(w, -1)
	w.State = Draining
	if queued {
		f.remove(w, Removed, "")
		return
	}
	f.listenTo(w, f.host.Now())
	f.watchIdle(w)
	f.rejudge = true
	f.announce(Released, w, "")
}

// maxMisses is how often workers are started anew for a request because the last ones turned out to
// lie where its hard rules forbid. Then none are for StartTimeout, as the next would likely do the same.
const maxMisses = 2

// expectation is what a request has come to expect of new workers.
type expectation struct {
	workers []*worker // the pending ones that it waits for
	misses  int
	retry   time.Time // when the misses are forgiven
}

func (f *Fleet) onItsWay(w *worker) bool {
	return f.workers[w.ID] == w && (w.State == slots.WorkerPending || w.State == Queued)
}

// assumesPlace reports whether a request may count on a new worker to meet its hard rules.
func (f *Fleet) assumesPlace(r *Request) bool {
	e := &r.expected
	return e.misses < maxMisses || !f.host.Now().Before(e.retry) || slices.ContainsFunc(e.workers, f.onItsWay)
}

// expect notes the pending workers that a round has assigned a request to, and whether it started any of them.
func (f *Fleet) expect(r *Request, workers []*worker, started bool) {
	e, now := &r.expected, f.host.Now()
	if e.misses == maxMisses && now.Before(e.retry) {
		f.roundAt(e.retry)
		return
	}
	e.misses %= maxMisses
	registered := func(w *worker) bool { return w.State == slots.WorkerRegistered }
	if started && r.hasRules() && slices.ContainsFunc(e.workers, registered) {
		e.misses++
		e.retry = now.Add(f.config.StartTimeout)
	}
	if workers != nil {
		e.workers = workers
	}
}

// Unfulfillable reports whether a slot is larger than every type of the catalogue and every worker.
// Without a catalogue none is, as any worker may yet register.
func (f *Fleet) Unfulfillable(m Member) bool {
	demand := slots.Demand{Profiles: m.Profiles}
	holds := func(t slots.WorkerType) bool {
		return strategy.CouldHold(slots.Worker{Total: t.Total, DefaultSlots: t.DefaultSlots}, demand)
	}
	catalogue := f.config.Policy.Catalogue
	return len(catalogue) > 0 && !slices.ContainsFunc(catalogue, holds) && !f.someWorkerCouldHold(demand)
}

func (f *Fleet) someWorkerCouldHold(demand slots.Demand) bool {
	for _, w := range f.workers {
		if w.open() && strategy.CouldHold(w.Worker, demand) {
			return true
		}
	}
	return false
}

package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/timer"
	"github.com/slotwise/slotwise/slots"
)

// The states of a worker beside those that strategies see.
const (
	Queued   slots.WorkerState = "queued"   // it is to be started once it has been booked on the machine
	Draining slots.WorkerState = "draining" // it has been released, and is still to stop
)

// Change is what has happened to a worker. Clients rely on these spellings.
type Change string

// The changes.
const (
	Wanted     Change = "worker_wanted" // the provisioner is to start it
	Registered Change = "worker_registered"
	Changed    Change = "worker_changed"
	Released   Change = "worker_released" // the provisioner is to stop it
	Lost       Change = "worker_lost"     // and to stop it, if it has a Type
	Removed    Change = "worker_removed"
)

// Worker is a snapshot of a host's capacity, from which slots are cut.
type Worker struct {
	ID, Owner    string
	Sequence     int64
	Type         string // if the service started it
	State        slots.WorkerState
	Blocked      bool
	Drained      bool   // its node is down, so it takes no new slots
	Hosts        string // a hostlist, if it is booked on the machine
	Total, Free  slots.Profile
	DefaultSlots int
	Place        map[string]string
	Jobs         []int64 // its slots
	Tasks        int
	IdleSince    time.Time
	// Timeout is how long it may stay silent before it is lost.
	Timeout time.Duration
}

type worker struct {
	slots.Worker // Slots follows cut
	drained      bool
	hosts        string
	outdated     bool // in the index
	owner        string
	sequence     int64
	cut          []*Slot
	idleSince    time.Time
	provenAt     time.Time   // if it goes before then, its start has failed after all
	silence      timer.Timer // gives it up
	idle         timer.Timer
}

func (w *worker) open() bool { return w.State == slots.WorkerRegistered && !w.Blocked && !w.drained }

func (w *worker) forStrategy() slots.Worker {
	seen := w.Worker
	seen.Blocked = w.Blocked || w.drained
	if w.State == Queued {
		seen.State = slots.WorkerPending
	}
	return seen
}

// Worker returns a worker, or nil.
func (f *Fleet) Worker(id string) *Worker {
	if w := f.workers[id]; w != nil {
		return f.describe(w)
	}
	return nil
}

func (f *Fleet) describe(w *worker) *Worker {
	view := &Worker{ID: w.ID, Owner: w.owner, Sequence: w.sequence, Type: w.Type, State: w.State, Blocked: w.Blocked, Total: w.Total,
		Free: maps.Clone(w.Free), DefaultSlots: w.DefaultSlots, Place: w.Place, IdleSince: w.idleSince, Timeout: f.config.HeartbeatTimeout,
		Drained: w.drained, Hosts: w.hosts}
	for i, slot := range w.cut {
		view.Jobs = append(view.Jobs, slot.Job)
		view.Tasks += max(w.Slots[i].Tasks, 1)
	}
	slices.Sort(view.Jobs)
	return view
}

// probation is how long a worker must last for its start to have succeeded.
const probation = 5 * time.Second

// Register adds a worker, or one that was asked for.
func (f *Fleet) Register(id, owner string, total slots.Profile, defaultSlots int, place map[string]string) {
	w, asked := f.workers[id]
	if asked {
		f.unlist(w)
	} else {
		w = &worker{Worker: slots.Worker{ID: id}}
	}
	w.owner, w.sequence, w.idleSince = owner, f.host.NextSequence(), f.host.Now()
	w.State, w.Total, w.DefaultSlots, w.Place = slots.WorkerRegistered, maps.Clone(total), defaultSlots, place
	w.drained = f.host.Drained(place[slots.LevelNode])
	if asked && w.drained { // it is of no use, and the next start may well land there too
		f.failures = append(f.failures, f.host.Now())
	} else if asked {
		w.provenAt = f.host.Now().Add(probation)
	}
	f.list(w, f.host.Now())
	// Those that wait to return to it may be anywhere in the line.
	if f.preferred[id]+f.preferred[place[slots.LevelNode]] > 0 {
		f.owe(wholeLine)
	}
	f.announce(Registered, w, "")
}

// RestoreWorker takes up a stored worker, which has from a time on to be heard from. Workers must come in order.
func (f *Fleet) RestoreWorker(stored *Worker, from time.Time) {
	f.list(&worker{owner: stored.Owner, sequence: stored.Sequence, idleSince: stored.IdleSince, hosts: stored.Hosts, Worker: slots.Worker{ID: stored.ID,
		Type: stored.Type, State: stored.State, Blocked: stored.Blocked, Total: stored.Total, DefaultSlots: stored.DefaultSlots, Place: stored.Place,
	}}, from)
	f.host.Touch(stored.ID, false)
}

// list adds a worker with no slots, and waits to hear from it.
func (f *Fleet) list(w *worker, heard time.Time) {
	w.Free, w.Releasable = maps.Clone(w.Total), w.Type != ""
	f.workers[w.ID] = w
	if f.isIndexed(w) {
		f.index.Set(w.forStrategy())
	}
	f.countLevels(w, 1)
	f.capacityChanged()
	f.listenTo(w, heard)
	f.watchIdle(w)
}

func (f *Fleet) capacityChanged() {
	f.owe(front)
	f.rejudge = true
}

func (f *Fleet) unlist(w *worker) {
	delete(f.workers, w.ID)
	f.index.Remove(w.ID)
	f.countLevels(w, -1)
}

func (f *Fleet) countLevels(w *worker, sign int) {
	if w.State != slots.WorkerRegistered {
		return
	}
	for level := range w.Place {
		addCount(f.levels, level, sign)
	}
	if _, counted := w.Place[slots.LevelWorker]; !counted {
		addCount(f.levels, slots.LevelWorker, sign)
	}
}

// addCount changes a count, and keeps no zeros.
func addCount(counts map[string]int, name string, change int) {
	counts[name] += change
	if counts[name] == 0 {
		delete(counts, name)
	}
}

func (f *Fleet) announce(change Change, w *worker, cause string) {
	f.host.Announce(change, f.describe(w), cause)
}

// Heard counts a heartbeat. A worker that is draining must go, heartbeats or not.
func (f *Fleet) Heard(id string, at time.Time) {
	if w := f.workers[id]; w != nil && w.State == slots.WorkerRegistered && at.Add(f.config.HeartbeatTimeout).UnixMilli() > w.silence.At() {
		f.listenTo(w, at)
	}
}

func (f *Fleet) listenTo(w *worker, heard time.Time) {
	if w.State == Queued {
		return
	}
	patience, cause := f.config.HeartbeatTimeout, "its heartbeats stopped"
	if w.State == slots.WorkerPending {
		patience, cause = f.config.StartTimeout, "it did not register in time"
	}
	f.timers.Start(&w.silence, heard.Add(patience), func() { f.remove(w, Lost, cause) })
}

func (f *Fleet) watchIdle(w *worker) {
	w.IdleExpired = false
	f.outdate(w)
	f.timers.Stop(&w.idle)
	if len(w.cut) == 0 && w.Releasable && w.State == slots.WorkerRegistered {
		f.timers.Start(&w.idle, w.idleSince.Add(f.config.IdleTimeout), func() {
			w.IdleExpired = true
			f.outdate(w)
			f.owe(front)
		})
	}
}

// Remove takes out a worker that has stopped, or has failed to start.
func (f *Fleet) Remove(id, cause string) { f.remove(f.workers[id], Removed, cause) }

// Lose gives a worker up, and has it stopped.
func (f *Fleet) Lose(id, cause string) { f.remove(f.workers[id], Lost, cause) }

// remove takes a worker out. Its slots are lost, and their owners told.
func (f *Fleet) remove(w *worker, change Change, cause string) {
	if w.State == Draining {
		change, cause = Removed, ""
	} else if f.onItsWay(w) || f.host.Now().Before(w.provenAt) {
		f.failures = append(f.failures, f.host.Now())
	}
	f.unlist(w)
	gone := f.describe(w)
	f.host.Announce(change, gone, cause)
	for _, slot := range slices.Clone(w.cut) {
		f.host.Lose(slot, gone, fmt.Sprintf("worker %q is gone: %s", w.ID, cmp.Or(cause, "it was removed")))
	}
	f.timers.Stop(&w.silence)
	f.timers.Stop(&w.idle)
	f.capacityChanged()
}

// Block keeps new slots off a worker, or lets them on again.
func (f *Fleet) Block(id string, blocked bool) {
	w := f.workers[id]
	w.Blocked = blocked
	f.outdate(w)
	f.capacityChanged()
	f.announce(Changed, w, "")
}

// FollowDrains keeps new slots off the workers whose nodes are down, and lets them on the others again.
func (f *Fleet) FollowDrains() {
	for _, w := range f.inOrder() {
		if drained := f.host.Drained(w.Place[slots.LevelNode]); drained != w.drained {
			w.drained = drained
			f.outdate(w)
			f.capacityChanged()
			f.host.Touch(w.ID, false)
		}
	}
}

// inOrder returns the workers by when they registered, or if they have not, were asked for.
func (f *Fleet) inOrder() []*worker {
	return slices.SortedFunc(maps.Values(f.workers), func(a, b *worker) int { return cmp.Compare(a.sequence, b.sequence) })
}

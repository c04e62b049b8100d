package scheduler

import (
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/store"
)

// record is a part of the state that is stored under one key.
type record interface {
	change(s *Scheduler) store.Change
}

// shown is a record that views have.
type shown interface {
	show(s *Scheduler, draft *View)
}

// journal is the records that have changed since the last flush.
type journal struct {
	changed  []record
	stored   map[record]bool       // for each of those: whether the store must hear of it
	vertices map[graph.Vertex]bool // those that have a record
	owners   map[string]bool       // those whose holdings have changed, which only views have
	edits    [][]byte              // of the stored graph
}

func (j *journal) note(r record, store bool) {
	already, listed := j.stored[r]
	if j.stored == nil {
		j.stored = map[record]bool{}
	}
	if !listed {
		j.changed = append(j.changed, r)
	}
	j.stored[r] = already || store
}

// touch notes a record that must be stored anew.
func (s *Scheduler) touch(r record) { s.journal.note(r, true) }

// flush publishes a new view, and returns the changes to store.
func (s *Scheduler) flush() (changes []store.Change) {
	j := &s.journal
	for _, r := range j.changed {
		if r, ok := r.(shown); ok {
			r.show(s, &s.draft)
		}
		if j.stored[r] && !s.config.Volatile {
			changes = append(changes, r.change(s))
		}
	}
	for owner := range j.owners {
		s.showOwner(owner)
		delete(j.owners, owner)
	}
	clear(j.stored)
	clear(j.changed)
	j.changed = j.changed[:0]
	// Clearing a map costs as much as its largest size so far.
	if cap(j.changed) > 256 {
		j.stored, j.changed = nil, nil
	}
	s.publish()
	return changes
}

func (j *job) show(s *Scheduler, draft *View) {
	if j.ended {
		draft.jobs.Delete(j.id)
	} else {
		draft.jobs.Set(j.id, s.describeJob(j))
	}
}

func (r *request) show(s *Scheduler, draft *View) {
	if before, _ := draft.requests.Get(r.id); before != nil && before.State == Pending {
		draft.waiting.Delete(before)
	}
	if r.removed {
		draft.requests.Delete(r.id)
		return
	}
	now := r.describe()
	draft.requests.Set(r.id, now)
	if r.state == Pending {
		draft.waiting.Set(now)
	}
}

func (id workerRecord) show(s *Scheduler, draft *View) {
	if before, listed := draft.workers.Delete(string(id)); listed {
		draft.workerIDs.Delete(before.Sequence)
	}
	if w := s.fleet.Worker(string(id)); w != nil {
		draft.workers.Set(w.ID, w)
		draft.workerIDs.Set(w.Sequence, w.ID)
	}
}

func (d *dataflow) show(_ *Scheduler, draft *View) {
	if d.removed {
		draft.dataflows.Delete(d.id)
	} else {
		draft.dataflows.Set(d.id, &Dataflow{ID: d.id, Owner: d.stored.Owner, Cause: d.stored.Failure, Slots: slices.Clone(d.stored.Slots)})
	}
}

package fleet

import (
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// Cut is what a slot has of a worker. It keeps its size until it is freed.
type Cut struct {
	Worker      string        `json:"worker"`
	Profile     slots.Profile `json:"profile"`
	Alternative int           `json:"alternative"`
	Locality    string        `json:"locality"`
	Broken      []slots.Rule  `json:"broken,omitzero"` // soft rules
	Class       string        `json:"class,omitzero"`  // of service
}

// Slot is a cut, as a job of the scheduler's.
type Slot struct {
	Cut
	Job    int64
	worker *worker
}

// CheckStored returns an error unless a stored slot's worker is registered, and has it free.
func (f *Fleet) CheckStored(slot *Slot) error {
	w := f.workers[slot.Worker]
	if w == nil || w.State != slots.WorkerRegistered {
		return fmt.Errorf("job %d is on worker %q, which is not registered", slot.Job, slot.Worker)
	}
	if !slot.Profile.Fits(w.Free) {
		return fmt.Errorf("job %d needs more than worker %q has left", slot.Job, slot.Worker)
	}
	return nil
}

// hold notes a request's slots on their workers.
func (f *Fleet) hold(r *Request, cut []*Slot) {
	r.slots = cut
	for i, slot := range cut {
		w, m := f.workers[slot.Worker], r.Members[i]
		slot.worker = w
		w.take(slot.Profile, 1)
		w.cut = append(w.cut, slot)
		w.Slots = append(w.Slots, slots.HeldSlot{Job: r.job.name, Profile: slot.Profile,
			Labels: m.Locality.Labels, Rules: m.Locality.Rules, Tasks: r.Tasks[i], Bounded: r.Bounded})
		f.watchIdle(w)
		f.host.Touch(w.ID, false)
	}
	f.rejudge = f.rejudge || !r.Bounded
}

func (w *worker) take(profile slots.Profile, sign int64) {
	for name, amount := range profile {
		if amount > 0 {
			w.Free[name] -= sign * amount
		}
	}
}

func (f *Fleet) free(slot *Slot) {
	w := slot.worker
	w.take(slot.Profile, -1)
	i := slices.Index(w.cut, slot)
	f.rejudge = f.rejudge || !w.Slots[i].Bounded
	w.cut, w.Slots = slices.Delete(w.cut, i, i+1), slices.Delete(w.Slots, i, i+1)
	if f.workers[w.ID] != w {
		return
	}
	f.outdate(w)
	if len(w.cut) == 0 {
		w.idleSince = f.host.Now()
		f.watchIdle(w)
	}
	f.host.Touch(w.ID, len(w.cut) == 0)
}

// Recount follows a change in a request's Tasks or Bounded.
func (f *Fleet) Recount(r *Request) {
	for i, slot := range r.slots {
		w := slot.worker
		held := &w.Slots[slices.Index(w.cut, slot)]
		if held.Bounded != r.Bounded {
			f.rejudge = true
			f.owe(front)
		}
		held.Tasks, held.Bounded = r.Tasks[i], r.Bounded
		f.outdate(w)
		f.host.Touch(w.ID, false)
	}
}

// Host returns the place and the capacity of the slot's worker.
func (s *Slot) Host() (place map[string]string, total slots.Profile) {
	return s.worker.Place, s.worker.Total
}

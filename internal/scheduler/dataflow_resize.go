package scheduler

import (
	"fmt"
	"slices"
)

// ResizeDataflow gives a dataflow other slots and tasks. Those of its slots that are still needed stay
// where they are, the rest are freed, and new ones are asked for. These wait without a timeout, so
// that a job does not fail for having asked to grow. The same Digest again changes nothing.
type ResizeDataflow struct {
	Actor      Actor
	ID, Digest string
	Slots      []DataflowSlot
}

func (c ResizeDataflow) apply(s *Scheduler, out *Outcome) error {
	d, err := s.dataflowFor(c.Actor, c.ID)
	if err != nil {
		return err
	} else if d.stored.Failure != "" {
		return failf(Invalid, "dataflow %q has failed: %s; end it, and start it again", c.ID, d.stored.Failure)
	}
	if c.Digest != d.stored.Digest {
		if err := s.resize(d, slices.Clone(c.Slots)); err != nil {
			return err
		}
		d.stored.Digest = c.Digest
	}
	out.Dataflow = &Dataflow{ID: c.ID}
	return nil
}

// resize does all that can fail first.
func (s *Scheduler) resize(d *dataflow, wanted []DataflowSlot) error {
	added := s.keepSlots(d, wanted)
	if err := s.checkDataflowSize(d.stored.Owner, len(wanted), added); err != nil {
		return err
	}
	asks, err := d.asksFor(wanted)
	if err != nil {
		return err
	}
	for i, ask := range asks {
		if wanted[i].Request == "" && (i == 0 || ask != asks[i-1] || wanted[i-1].Request != "") && s.fleet.Unfulfillable(ask.workerMembers()[0]) {
			return failf(Unsatisfiable, "slot %d, of group %q, is larger than every type of worker", i, wanted[i].Group)
		}
	}
	before := d.stored.Slots
	d.stored.Slots, d.index = wanted, map[string]int{}
	for i, slot := range wanted {
		if r := s.requests[slot.Request]; r != nil {
			d.index[r.id] = i
			s.reweigh(r, asks[i])
		}
	}
	for _, slot := range before {
		if _, kept := d.index[slot.Request]; !kept {
			r := s.requests[slot.Request]
			r.dataflow = nil
			s.cancel(r, "its dataflow was resized")
		}
	}
	s.touch(d)
	s.emit(Event{Kind: DataflowChanged, Dataflow: d.id, Owner: d.stored.Owner})
	for i := range wanted {
		if wanted[i].Request == "" {
			s.askForSlot(d, i, asks[i])
		}
	}
	return nil
}

// reweigh gives a kept slot the load of its new tasks.
func (s *Scheduler) reweigh(r *request, ask *Ask) {
	if r.ask.members[0].tasks != ask.members[0].tasks {
		r.ask, r.ticket.ask = ask, ask
		s.recountTasks(r.ticket)
		s.touch(r)
	}
}

// keepSlots passes the requests of a dataflow's slots on to the wanted ones of the same kind, and returns
// how many are left without. The nth of a kind stays the nth, unless it waits and a granted one is to spare.
func (s *Scheduler) keepSlots(d *dataflow, wanted []DataflowSlot) (added int) {
	kindOf := func(slot DataflowSlot) string { return fmt.Sprintf("%q %q %s", slot.Group, slot.Class, slot.Profile) }
	present, needed := map[string][]DataflowSlot{}, map[string]int{}
	for _, slot := range d.stored.Slots {
		present[kindOf(slot)] = append(present[kindOf(slot)], slot)
	}
	for _, slot := range wanted {
		needed[kindOf(slot)]++
	}
	waits := func(slot DataflowSlot) bool { return s.requests[slot.Request].state == Pending }
	for kind, list := range present {
		n := min(needed[kind], len(list))
		spare := slices.DeleteFunc(slices.Clone(list[n:]), waits)
		for i := 0; i < n && len(spare) > 0; i++ {
			if waits(list[i]) {
				list[i], spare = spare[0], spare[1:]
			}
		}
	}
	for i := range wanted {
		slot, kind := &wanted[i], kindOf(wanted[i])
		if len(present[kind]) == 0 {
			slot.Request, slot.Attempts, slot.Added = "", 0, true
			added++
			continue
		}
		old := present[kind][0]
		present[kind] = present[kind][1:]
		slot.Request, slot.Attempts, slot.Added = old.Request, old.Attempts, old.Added
		slot.Preferred = s.requests[old.Request].ask.members[0].locality.Preferred
	}
	return added
}

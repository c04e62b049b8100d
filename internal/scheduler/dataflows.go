package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/slotwise/slotwise/internal/scheduler/timer"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/slots"
)

// DataflowSlot is one slot of a dataflow job, with the tasks that share it.
type DataflowSlot struct {
	Group     string        `json:"group"`
	Tasks     []string      `json:"tasks"`
	Load      int           `json:"load"`             // what the tasks weigh
	Profile   slots.Profile `json:"profile,omitzero"` // nil for a worker's default share
	Preferred []string      `json:"preferred,omitzero"`
	Class     string        `json:"class,omitzero"` // of service
	// Set by the scheduler: its present request, and how often it has been asked for.
	Request  string `json:"request"`
	Attempts int    `json:"attempts"`
	// Added says that its request came with a resize, so that the job can run without it.
	Added bool `json:"added,omitzero"`
}

// Dataflow is a job whose slots the service keeps placed: when a worker is lost, it asks again
// for the slots that were on it.
type Dataflow struct {
	ID, Owner string
	// State is Granted while all slots are, Failed once one has ended in any other way than by a loss,
	// and otherwise Pending. A failed dataflow holds nothing, and is forgotten after Config.Remember.
	State   State
	Cause   string
	Slots   []DataflowSlot
	Workers []string // by slot; "" while it waits
}

type dataflow struct {
	id      string
	stored  dataflowJSON
	index   map[string]int // of the slots, by request
	expiry  timer.Timer
	removed bool
}

// maxDataflowSlots keeps the one step in which a dataflow starts to a second or two.
const maxDataflowSlots = 100_000

// StartDataflow asks for all slots of a dataflow job. The same id with the same Digest is the same dataflow.
type StartDataflow struct {
	Actor      Actor
	ID, Digest string
	Slots      []DataflowSlot
	Timeout    time.Duration // of each request; 0 for the configured one
}

func (c StartDataflow) apply(s *Scheduler, out *Outcome) error {
	const room = 30 // for the numbers that make the ids of its requests
	if err := cmp.Or(checkID("the dataflow's id", c.ID), checkText("the dataflow's id", c.ID, maxName-room)); err != nil {
		return err
	}
	if old := s.dataflows[c.ID]; old != nil {
		if old.stored.Owner != c.Actor.Name || old.stored.Digest != c.Digest {
			return failf(DuplicateID, "dataflow %q already exists, with other content", c.ID)
		}
		out.Dataflow, out.Repeated = &Dataflow{ID: c.ID}, true
		return nil
	}
	if c.Timeout < 0 {
		return failf(Invalid, "the timeout cannot be negative")
	}
	if err := s.checkDataflowSize(c.Actor.Name, len(c.Slots), len(c.Slots)); err != nil {
		return err
	}
	d := &dataflow{id: c.ID, index: map[string]int{},
		stored: dataflowJSON{Owner: c.Actor.Name, Digest: c.Digest, Timeout: c.Timeout.Milliseconds(), Slots: slices.Clone(c.Slots)}}
	asks, err := d.asksFor(c.Slots)
	if err != nil {
		return err
	}
	s.dataflows[c.ID] = d
	s.emit(Event{Kind: DataflowCreated, Dataflow: c.ID, Owner: c.Actor.Name})
	d.stored.Created = s.counters.Event
	for i, ask := range asks {
		d.stored.Slots[i].Attempts = 0
		s.askForSlot(d, i, ask)
	}
	out.Dataflow = &Dataflow{ID: c.ID}
	return nil
}

// checkDataflowSize admits a dataflow of so many slots, of which some are to be asked for.
func (s *Scheduler) checkDataflowSize(owner string, size, asked int) error {
	switch o := s.limitsOf(owner); {
	case size == 0:
		return failf(Invalid, "a dataflow needs at least one slot")
	case size > maxDataflowSlots:
		return failf(Invalid, "the job needs %d slots, over the limit of %d for one dataflow", size, maxDataflowSlots)
	case asked > max(s.config.MaxWaiting-s.waiting, 0):
		return failf(QueueFull, "%d slots would take the queue over its limit of %d waiting requests", asked, s.config.MaxWaiting)
	case o != nil && o.MaxWaiting > 0 && asked > max(o.MaxWaiting-s.waitingOf[owner], 0):
		return failf(OverLimit, "%d slots would take owner %q over its limit of %d waiting requests", asked, owner, o.MaxWaiting)
	}
	return nil
}

func (d *dataflow) asksFor(list []DataflowSlot) ([]*Ask, error) {
	asks := make([]*Ask, len(list))
	for i, slot := range list {
		var err error
		if i > 0 && slot.asksLike(list[i-1]) {
			asks[i] = asks[i-1]
		} else {
			asks[i], err = d.askFor(slot)
		}
		if err != nil {
			return nil, failf(Invalid, "slot %d, of group %q: %w", i, slot.Group, err)
		}
	}
	return asks, nil
}

func (slot DataflowSlot) asksLike(other DataflowSlot) bool {
	return slot.Load == other.Load && slot.Class == other.Class && maps.Equal(slot.Profile, other.Profile) && slices.Equal(slot.Preferred, other.Preferred)
}

func (d *dataflow) askFor(slot DataflowSlot) (*Ask, error) {
	body, err := json.Marshal(askJSON{Job: d.id, memberJSON: memberJSON{
		Profile: slot.Profile, Tasks: slot.Load, Class: slot.Class, Locality: &slots.Locality{Preferred: slot.Preferred},
	}}, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return ParseAsk(body, jobspec.Limits{})
}

func (s *Scheduler) askForSlot(d *dataflow, index int, ask *Ask) {
	if d.stored.Failure != "" {
		return
	}
	slot := &d.stored.Slots[index]
	delete(d.index, slot.Request)
	for slot.Request = ""; slot.Request == "" || s.requests[slot.Request] != nil; {
		slot.Attempts++
		slot.Request = fmt.Sprintf("%s.%d.%d", d.id, index, slot.Attempts)
	}
	d.index[slot.Request] = index
	s.touch(d)
	r := &request{id: slot.Request, owner: d.stored.Owner, mode: Queued, timeout: time.Duration(d.stored.Timeout) * time.Millisecond,
		digest: ask.digest, ask: ask, dataflow: d}
	if slot.Added {
		r.timeout = NoTimeout
	}
	s.watchForDeadlock(s.now.Add(s.config.Workers.ClaimAfter))
	if err := s.submit(r, nil); err != nil {
		s.failDataflow(d, err.Error())
	}
}

// replaceSlot asks again for a slot that was lost with a worker, preferably on the same node.
func (s *Scheduler) replaceSlot(d *dataflow, request string, lost *Worker) {
	index := d.index[request]
	d.stored.Slots[index].Added = false
	slot := d.stored.Slots[index]
	slot.Preferred = []string{lost.ID}
	if lost.Place[slots.LevelNode] != "" {
		slot.Preferred = append(slot.Preferred, lost.Place[slots.LevelNode])
	}
	if ask, err := d.askFor(slot); err != nil {
		s.failDataflow(d, err.Error())
	} else {
		s.askForSlot(d, index, ask)
	}
}

// failDataflow frees all that a dataflow has, as it cannot run without one of its slots.
func (s *Scheduler) failDataflow(d *dataflow, cause string) {
	if d.stored.Failure == "" {
		d.stored.Failure, d.stored.Expiry = cause, s.now.Add(s.config.Remember).UnixMilli()
		s.stopDataflow(d, cause)
		s.expireDataflow(d)
	}
}

func (s *Scheduler) expireDataflow(d *dataflow) {
	s.timers.Start(&d.expiry, time.UnixMilli(d.stored.Expiry), func() { s.forgetDataflow(d) })
}

func (s *Scheduler) forgetDataflow(d *dataflow) {
	d.removed = true
	delete(s.dataflows, d.id)
	s.timers.Stop(&d.expiry)
	s.touch(d)
}

func (s *Scheduler) stopDataflow(d *dataflow, cause string) {
	s.touch(d)
	s.emit(Event{Kind: DataflowEnded, Dataflow: d.id, Owner: d.stored.Owner, Cause: cause})
	for _, slot := range d.stored.Slots {
		if r := s.requests[slot.Request]; r != nil && r.dataflow == d {
			r.dataflow = nil
			s.cancel(r, cause)
		}
	}
}

// EndDataflow frees a dataflow's slots and forgets it.
type EndDataflow struct {
	Actor Actor
	ID    string
}

func (s *Scheduler) dataflowFor(actor Actor, id string) (*dataflow, error) {
	d := s.dataflows[id]
	if d == nil {
		return nil, failf(NotFound, "there is no dataflow %q", id)
	}
	return d, actor.mayChange(d.stored.Owner, fmt.Sprintf("dataflow %q", id))
}

func (c EndDataflow) apply(s *Scheduler, _ *Outcome) error {
	d, err := s.dataflowFor(c.Actor, c.ID)
	if err != nil {
		return err
	}
	s.forgetDataflow(d)
	s.stopDataflow(d, "")
	return nil
}

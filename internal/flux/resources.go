package flux

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/internal/flux/broker"
	"github.com/slotwise/slotwise/internal/flux/inventory"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/traverser"
)

// ranks is an idset in a payload.
type ranks struct{ idset.Set }

func (r *ranks) UnmarshalText(text []byte) (err error) {
	r.Set, err = idset.Parse(string(text))
	return err
}

// resourceUpdate is a response to resource.acquire. Only the first has resources.
type resourceUpdate struct {
	Resources  jsontext.Value   `json:"resources"`
	Up         ranks            `json:"up"`
	Down       ranks            `json:"down"`
	Shrink     ranks            `json:"shrink"`
	Added      map[string]ranks `json:"property-add"`
	Removed    map[string]ranks `json:"property-remove"`
	Expiration *float64         `json:"expiration"`
}

// acquire waits for the machine, which Flux may still have to discover, and follows its changes from then on.
func (s *session) acquire() error {
	s.client.Call("resource.acquire", broker.Streaming, nil, func(m *broker.Message) error {
		var update resourceUpdate
		if err := m.Decode(&update); err != nil {
			return err
		}
		if s.service == nil {
			s.updates = append(s.updates, update)
		} else {
			s.update(update)
		}
		return nil
	})
	err := s.client.Wait(s.ctx, func() bool { return len(s.updates) > 0 })
	if errors.Is(err, broker.EBUSY) {
		return s.rival()
	} else if err != nil {
		return err
	}
	s.machine, err = inventory.Read(s.updates[0].Resources, s.Service.Config.Graph)
	if err != nil {
		return fmt.Errorf("the instance's R: %w", err)
	}
	for _, warning := range s.machine.Warnings {
		s.log.Warn(warning)
	}
	return nil
}

// applyFirstUpdates brings a new service to where Flux is.
func (s *session) applyFirstUpdates() {
	up := s.updates[0].Up
	s.setDown(s.machine.Ranks(func(rank int64) bool { return !up.Has(rank) }), true)
	s.setDown(s.machine.Ranks(func(rank int64) bool { return up.Has(rank) && s.machine.DownInGraph(rank) }), false)
	s.setExpiration(s.machine.Expiration)
	for _, update := range s.updates[1:] {
		s.update(update)
	}
	s.updates = nil
}

func (s *session) update(u resourceUpdate) {
	if lost := s.machine.Known(u.Shrink.Set); lost.Len() > 0 {
		s.machine.Forget(lost)
		s.do(scheduler.Shrink{Targets: scheduler.Targets{Ranks: lost}}, nil)
	}
	s.setDown(u.Down.Set, true)
	s.setProperties(u.Removed, nil)
	s.setProperties(u.Added, new(""))
	s.setDown(u.Up.Set, false)
	if u.Expiration != nil {
		s.setExpiration(inventory.Expiration(*u.Expiration))
	}
}

func (s *session) setDown(listed idset.Set, down bool) {
	c := scheduler.ChangeResources{Down: &down}
	if down {
		c.Reason = "see flux resource status" // Flux tells its scheduler no reason
	}
	s.change(listed, c)
}

func (s *session) setProperties(properties map[string]ranks, value *string) {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		s.change(properties[name].Set, scheduler.ChangeResources{Properties: map[string]*string{name: value}})
	}
}

func (s *session) change(listed idset.Set, c scheduler.ChangeResources) {
	c.Targets.Ranks = s.machine.Known(listed)
	if c.Targets.Ranks.Len() > 0 {
		s.do(c, nil)
	}
}

// setExpiration moves the end of the instance. The job manager moves that of the jobs with no
// duration along with it, and does not say so.
func (s *session) setExpiration(expiration float64) {
	s.machine.Expiration = expiration
	s.do(scheduler.LimitTime{Until: int64(expiration)}, nil)
	for _, name := range slices.Sorted(maps.Keys(s.jobs)) {
		if j := s.jobs[name]; j.endless && j.number != 0 {
			s.moveEnd(j, expiration)
		}
	}
}

// moveEnd tells the scheduler of an end that Flux has settled; 0 for none.
func (s *session) moveEnd(j *job, expiration float64) {
	if j.preempted != notPreempted {
		return // its grace does not move
	}
	s.do(scheduler.ChangeJob{Actor: admin, ID: j.number, End: cmp.Or(int64(expiration), scheduler.NoEnd), Force: true}, s.unlessGone)
}

// status is the answer to sched.resource-status. It takes a walk of the machine, and anyone may ask.
type status struct {
	sets  map[string]*inventory.R
	event int64 // the last that it reflects
}

// resourceStatus is the scheduler's own view of the machine, for `flux top` and `flux resource list`.
func (s *session) resourceStatus(m *broker.Message) error {
	s.unanswered[m] = true
	if err := s.apply(); err != nil {
		return err
	}
	view, err := s.service.View(s.ctx)
	if err != nil {
		return err
	}
	if s.status.sets == nil || s.status.event != view.LastEvent() {
		sets, err := s.findSets()
		if err != nil {
			s.refuse(m, broker.EINVAL, err.Error())
			return nil
		}
		s.status = status{sets, view.LastEvent()}
	}
	s.respond(m, s.status.sets)
	return nil
}

func (s *session) findSets() (map[string]*inventory.R, error) {
	sets := map[string]*inventory.R{}
	for key, expression := range map[string]string{"all": "status=up or status=down", "allocated": "sched-now=allocated", "down": "status=down"} {
		var found *traverser.Allocation
		var findErr error
		err := s.service.Read(s.ctx, func(state *scheduler.Scheduler) { found, findErr = state.Find(expression) })
		if err = cmp.Or(err, findErr); err != nil {
			return nil, err
		}
		sets[key], err = s.encoder.Set(found)
		if err != nil {
			return nil, err
		}
	}
	return sets, nil
}

package scheduler

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet/strategy"
	"github.com/slotwise/slotwise/slots"
)

// admitToWorkers checks a new claim, and returns what grants it or makes it wait.
func (s *Scheduler) admitToWorkers(c *claim, mode Mode) (proceed func(), err error) {
	if c.flow = s.flowOf(c); c.hasRules() {
		var all []slots.Locality
		for _, other := range append(slices.Clip(c.flow.ruled), c) {
			for _, m := range other.ask.members {
				all = append(all, m.locality)
			}
		}
		if err := strategy.Conflict(all); err != nil {
			return nil, &Error{ConflictingConstraints, err}
		}
	}
	if mode != Immediate {
		return func() {
			s.joinFlow(c)
			s.waitForWorkers(c)
			s.shutGate(c)
		}, nil
	}
	s.allocateWorkers()
	r := s.newRound([]*claim{c})
	if err := r.decide(s); err != nil {
		return nil, &Error{NoResources, err}
	}
	cut, err := s.bookClaim(r, r.placed[c])
	if err != nil {
		return nil, &Error{NoResources, err}
	}
	return func() {
		s.joinFlow(c)
		s.grantSlots(c, cut)
		s.fleet.due = true // the targets may no longer hold
	}, nil
}

func (s *Scheduler) waitForWorkers(c *claim) {
	s.fleet.line.add(c, 0)
	c.reason = ReasonResources
}

func (s *Scheduler) leaveWorkers() {
	s.fleet.line.left(0)
	s.fleet.due = true
}

func (s *Scheduler) snapshot() slots.Snapshot {
	snapshot := s.config.Workers.Policy
	snapshot.Workers = make([]slots.Worker, 0, len(s.fleet.order))
	for _, state := range []slots.WorkerState{slots.WorkerRegistered, slots.WorkerPending} {
		for _, w := range s.fleet.order {
			if w.State == state {
				snapshot.Workers = append(snapshot.Workers, w.Worker)
			}
		}
	}
	return snapshot
}

func demandID(c *claim, index int) string {
	return strconv.FormatInt(c.sequence, 10) + "." + strconv.Itoa(index)
}

func (s *Scheduler) appendDemands(demands []slots.Demand, c *claim) []slots.Demand {
	var bulk string
	// The supply gate: a streaming job's waiting requests are granted in one step, or not at all.
	if s.config.Workers.Policy.Mode == slots.BalanceTasks && c.streaming() {
		bulk = c.flow.name
	} else if c.ask.bulk {
		bulk = demandID(c, 0)
	}
	for i, m := range c.ask.members {
		demands = append(demands, slots.Demand{ID: demandID(c, i), Job: c.flow.name, Profiles: m.profiles, Locality: m.locality,
			Tasks: c.tasks(i), Bulk: bulk, NoNewWorkers: c.sharers[0].mode == Immediate})
	}
	return demands
}

// round is one decision of the strategy.
type round struct {
	snapshot slots.Snapshot
	demands  []slots.Demand
	members  map[string]claimMember // by demand
	decision slots.Decision
	grants   []strategy.Grant
	placed   map[*claim][]int // by member: the index of its placement
}

type claimMember struct {
	claim *claim
	index int
}

func (s *Scheduler) newRound(claims []*claim) *round {
	r := &round{snapshot: s.snapshot(), members: map[string]claimMember{}, placed: map[*claim][]int{}}
	for _, c := range claims {
		from := len(r.demands)
		r.demands = s.appendDemands(r.demands, c)
		for i, d := range r.demands[from:] {
			r.members[d.ID] = claimMember{c, i}
		}
	}
	return r
}

// decide asks the strategy, which may be anyone's, and checks its answer.
func (r *round) decide(s *Scheduler) error {
	r.decision = s.config.Workers.Strategy.Decide(r.snapshot, r.demands)
	if err := strategy.Check(r.snapshot, r.demands, r.decision); err != nil {
		return fmt.Errorf("the strategy's decision was refused: %w", err)
	}
	r.grants = strategy.Describe(r.snapshot, r.demands, r.decision)
	for i, p := range r.decision.Placements {
		m := r.members[p.Demand]
		if r.placed[m.claim] == nil {
			r.placed[m.claim] = make([]int, len(m.claim.ask.members))
		}
		r.placed[m.claim][m.index] = i
	}
	return nil
}

// bookClaim books the placements of one claim under the next job ids, all of them or none.
func (s *Scheduler) bookClaim(r *round, placements []int) ([]*workerSlot, error) {
	if placements == nil {
		return nil, errors.New("no worker has room for the request now")
	}
	var cut []*workerSlot
	for _, i := range placements {
		p := r.decision.Placements[i]
		w := s.fleet.workers[r.snapshot.Workers[p.Worker].ID]
		m := r.members[p.Demand]
		slot := WorkerSlot{w.ID, p.Profile, p.Alternative, r.grants[i].Locality, r.grants[i].Broken, m.claim.ask.members[m.index].class}
		cut = append(cut, &workerSlot{slot, s.now.Unix(), w})
	}
	// A new graph would know nothing of the members booked so far.
	if slices.ContainsFunc(cut, func(slot *workerSlot) bool { return slot.worker.pools == nil }) {
		if err := s.regraph(); err != nil {
			return nil, err
		}
	}
	for i, slot := range cut {
		if err := s.bookSlot(s.counters.Job+1+int64(i), slot.worker, slot.Profile); err != nil {
			for booked := range int64(i) {
				_ = s.fleet.machine.Cancel(s.counters.Job + 1 + booked) // it was just booked
			}
			return nil, err
		}
	}
	return cut, nil
}

func (s *Scheduler) grantSlots(c *claim, cut []*workerSlot) {
	jobs := make([]*job, len(cut))
	for i, slot := range cut {
		jobs[i] = s.addJob(c.sharers[0].owner, c, slot)
		s.holdSlot(jobs[i], i)
	}
	s.grant(c, jobs)
}

// A round costs in proportion to the demands in it. While the line is longer than shortLine, a
// command gets a round of only the front and its own claims, and whole rounds follow at intervals.
const (
	shortLine = 64
	perDemand = 100 * time.Microsecond // some ten times what it costs in a round
)

// allocateWorkers runs the rounds that are due.
func (s *Scheduler) allocateWorkers() {
	const maxRounds = 8 // a strategy that never settles must not hold the service
	f := &s.fleet
	for n := 0; f.due || f.whole || len(f.fresh) > 0; n++ {
		if n == maxRounds {
			f.due, f.whole, f.fresh = false, false, nil
			s.roundAt(s.now.Add(time.Second))
			return
		}
		s.runRound()
	}
}

func (s *Scheduler) runRound() {
	f := &s.fleet
	f.line.tidy()
	whole := f.whole || f.line.count <= shortLine
	var claims []*claim
	switch {
	case whole:
		s.renewClaim()
		claims, f.behind = f.line.first(f.line.count), false
	case f.due:
		claims, f.behind = f.line.first(shortLine), true
	case !f.behind: // nothing has been freed that an older claim has yet to see
		claims = f.fresh
	}
	if !whole {
		s.roundAt(s.now.Add(time.Duration(f.line.count) * perDemand))
	}
	f.due, f.whole, f.fresh = false, false, nil
	claims = slices.DeleteFunc(claims, func(c *claim) bool {
		return !c.waits() || c.streaming() && (c.flow.quiet.isSet() || !whole && s.config.Workers.Policy.Mode == slots.BalanceTasks)
	})
	r := s.newRound(claims)
	if err := r.decide(s); err != nil {
		s.emit(Event{Kind: StrategyRefused, Cause: err.Error()})
	} else {
		// Demand that is left out is unseen, so what was started for it must not be called off.
		if len(claims) < f.line.count {
			r.decision.Release = nil
		}
		if !whole {
			r.decision.Start = nil
		}
		s.carryOut(r, claims)
	}
	if f.claimant != nil && !f.claimant.waits() {
		f.whole = true
	}
	if f.rejudge && whole {
		f.rejudge = false
		s.judgeDemands()
	}
}

func (s *Scheduler) carryOut(r *round, claims []*claim) {
	for _, c := range claims {
		if c.reason = ReasonResources; r.placed[c] == nil {
			continue
		}
		if cut, err := s.bookClaim(r, r.placed[c]); err == nil {
			s.grantSlots(c, cut)
			s.fleet.line.left(0)
		}
	}
	for _, p := range r.decision.Pencilled {
		r.members[p.Demand].claim.reason = ReasonWorker
	}
	for _, id := range r.decision.AtMax {
		r.members[id].claim.reason = ReasonAtMax
	}
	for _, id := range r.decision.Unfulfillable {
		c := r.members[id].claim
		if !c.waits() {
			continue
		}
		// A worker that the service did not start may be larger than every type, and only busy.
		demand := s.appendDemands(nil, c)[r.members[id].index]
		if slices.ContainsFunc(s.fleet.order, func(w *worker) bool { return w.open() && strategy.CouldHold(w.Worker, demand) }) {
			continue
		}
		c.reason = ReasonBlocked
		s.failClaim(c, "unfulfillable: the profile is larger than every type of worker")
	}
	for _, id := range r.decision.Release {
		s.releaseWorker(s.fleet.workers[id])
	}
	s.startWorkers(r.decision.Start)
}

// roundAt has a whole round run at a time, unless one will before.
func (s *Scheduler) roundAt(at time.Time) {
	if f := &s.fleet; !f.again.isSet() || at.UnixMilli() < f.again.at {
		s.timers.start(&f.again, at, func() { f.whole = true })
	}
}

// renewClaim lets the oldest request that has waited long keep younger ones off a worker that could hold it.
func (s *Scheduler) renewClaim() {
	f := &s.fleet
	if f.claimant != nil && f.claimant.waits() && slices.ContainsFunc(f.order, func(w *worker) bool { return w.ClaimedBy != "" && w.open() }) {
		return
	}
	f.claimant = nil
	for _, w := range f.order {
		w.ClaimedBy = ""
	}
	tried := map[string]bool{}
	for c := range f.line.all() {
		if ripe := c.sharers[0].submitted.Add(s.config.Workers.ClaimAfter); ripe.After(s.now) {
			s.roundAt(ripe)
			return
		}
		if tried[c.ask.digest] || c.reason == ReasonWorker {
			continue
		}
		tried[c.ask.digest] = true
		demand := s.appendDemands(nil, c)[0]
		var emptiest *worker
		for _, w := range f.order {
			if w.open() && (emptiest == nil || len(w.jobs) < len(emptiest.jobs)) && strategy.CouldHold(w.Worker, demand) {
				emptiest = w
			}
		}
		if emptiest != nil {
			f.claimant, emptiest.ClaimedBy = c, demand.ID
			return
		}
	}
}

func (w *worker) open() bool { return w.State == slots.WorkerRegistered && !w.Blocked }

// judgeDemands runs the batch clocks of the claims for profiles.
func (s *Scheduler) judgeDemands() {
	snapshot, verdicts := s.snapshot(), map[[2]string]bool{}
	for c := range s.fleet.line.all() {
		if !c.batch {
			continue
		}
		key := [2]string{c.flow.name, c.ask.digest}
		if _, known := verdicts[key]; !known {
			verdicts[key] = strategy.Fulfillable(snapshot, s.appendDemands(nil, c))
		}
		s.setFulfillable(c, verdicts[key])
	}
}

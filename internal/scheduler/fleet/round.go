package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet/strategy"
	"github.com/slotwise/slotwise/slots"
)

// A round costs in proportion to the demands in it. While the line is longer than shortLine, a
// command gets a round of only the front and its own requests, and whole rounds follow at intervals.
const (
	shortLine = 64
	perDemand = 100 * time.Microsecond // some ten times what it costs in a round
)

// round is one decision of the strategy.
type round struct {
	snapshot slots.Snapshot
	demands  []slots.Demand
	members  map[string]memberOf // by demand
	decision slots.Decision
	cuts     map[*Request][]*Slot // by member
}

type memberOf struct {
	request *Request
	index   int
}

func (f *Fleet) snapshot() slots.Snapshot {
	snapshot := f.config.Policy
	snapshot.Workers = make([]slots.Worker, 0, len(f.order))
	for _, state := range []slots.WorkerState{slots.WorkerRegistered, slots.WorkerPending} {
		for _, w := range f.order {
			if w.State == state {
				snapshot.Workers = append(snapshot.Workers, w.Worker)
			}
		}
	}
	return snapshot
}

func demandID(r *Request, index int) string {
	return strconv.FormatInt(r.ID, 10) + "." + strconv.Itoa(index)
}

func (f *Fleet) appendDemands(demands []slots.Demand, r *Request) []slots.Demand {
	var bulk string
	// The supply gate: a streaming job's waiting requests are granted in one step, or not at all.
	if f.config.Policy.Mode == slots.BalanceTasks && r.streaming() {
		bulk = r.job.name
	} else if r.Bulk {
		bulk = demandID(r, 0)
	}
	for i, m := range r.Members {
		demands = append(demands, slots.Demand{ID: demandID(r, i), Job: r.job.name, Profiles: m.Profiles, Locality: m.Locality,
			Tasks: r.Tasks[i], Bulk: bulk, NoNewWorkers: r.Immediate})
	}
	return demands
}

// decide asks the strategy, which may be anyone's, and checks its answer.
func (f *Fleet) decide(requests []*Request) (*round, error) {
	r := &round{snapshot: f.snapshot(), members: map[string]memberOf{}, cuts: map[*Request][]*Slot{}}
	for _, request := range requests {
		from := len(r.demands)
		r.demands = f.appendDemands(r.demands, request)
		for i, d := range r.demands[from:] {
			r.members[d.ID] = memberOf{request, i}
		}
	}
	r.decision = f.config.Strategy.Decide(r.snapshot, r.demands)
	if err := strategy.Check(r.snapshot, r.demands, r.decision); err != nil {
		return nil, fmt.Errorf("the strategy's decision was refused: %w", err)
	}
	grants := strategy.Describe(r.snapshot, r.demands, r.decision)
	for i, p := range r.decision.Placements {
		m := r.members[p.Demand]
		if r.cuts[m.request] == nil {
			r.cuts[m.request] = make([]*Slot, len(m.request.Members))
		}
		r.cuts[m.request][m.index] = &Slot{Cut: Cut{Worker: r.snapshot.Workers[p.Worker].ID, Profile: p.Profile, Alternative: p.Alternative,
			Locality: grants[i].Locality, Broken: grants[i].Broken, Class: m.request.Members[m.index].Class}}
	}
	return r, nil
}

// Place returns slots for a request that does not wait, and changes nothing. Pass them to Take.
func (f *Fleet) Place(r *Request) ([]*Slot, error) {
	r.job = f.jobOf(r)
	decided, err := f.decide([]*Request{r})
	if err != nil {
		return nil, err
	} else if decided.cuts[r] == nil {
		return nil, errors.New("no worker has room for the request now")
	}
	return decided.cuts[r], nil
}

// Take cuts the slots that Place has just returned.
func (f *Fleet) Take(r *Request, cut []*Slot) {
	f.Restore(r, cut)
	f.owe(front) // the targets may no longer hold
}

// Run holds the rounds that are due.
func (f *Fleet) Run() {
	const maxRounds = 8 // a strategy that never settles must not hold the service
	for n := 0; f.Due(); n++ {
		if n == maxRounds {
			f.owed, f.fresh = onlyFresh, nil
			f.roundAt(f.host.Now().Add(time.Second))
			return
		}
		f.runRound()
	}
}

func (f *Fleet) runRound() {
	whole := f.owed == wholeLine || f.line.Len() <= shortLine
	requests := f.takeOwed(whole)
	r, err := f.decide(requests)
	if err != nil {
		f.host.Refused(err.Error())
	} else {
		// Demand that is left out is unseen, so what was started for it must not be called off.
		if len(requests) < f.line.Len() {
			r.decision.Release = nil
		}
		if !whole {
			r.decision.Start = nil
		}
		f.carryOut(r, requests)
	}
	if f.claimant != nil && !f.claimant.waits {
		f.owe(wholeLine)
	}
	if f.rejudge && whole {
		f.rejudge = false
		f.judgeRequests()
	}
}

// takeOwed returns the requests of the next round, which is then no longer owed.
func (f *Fleet) takeOwed(whole bool) (requests []*Request) {
	switch {
	case whole:
		f.renewClaim()
		requests, f.behind = f.line.Items(), false
	case f.owed == front:
		f.line.Scan(func(r *Request) bool {
			requests = append(requests, r)
			return len(requests) < shortLine
		})
		f.behind = true
	case !f.behind: // nothing has been freed that an older request has yet to see
		requests = f.fresh
	}
	if !whole {
		f.roundAt(f.host.Now().Add(time.Duration(f.line.Len()) * perDemand))
	}
	f.owed, f.fresh = onlyFresh, nil
	return slices.DeleteFunc(requests, func(r *Request) bool {
		return !r.waits || r.streaming() && (r.job.quiet.IsSet() || !whole && f.config.Policy.Mode == slots.BalanceTasks)
	})
}

func (f *Fleet) carryOut(r *round, requests []*Request) {
	reasons := map[*Request]Reason{}
	for _, request := range requests {
		if cut := r.cuts[request]; cut != nil && f.host.Grant(request, cut) == nil {
			f.stopWaiting(request)
			f.hold(request, cut)
		} else if cut != nil {
			reasons[request] = OverQuota
		}
	}
	for _, p := range r.decision.Pencilled {
		reasons[r.members[p.Demand].request] = ForWorker
	}
	for _, id := range r.decision.AtMax {
		reasons[r.members[id].request] = AtMax
	}
	for _, id := range r.decision.Unfulfillable {
		m := r.members[id]
		demand := f.appendDemands(nil, m.request)[m.index]
		// A worker that the service did not start may be larger than every type, and only busy.
		if m.request.waits && !slices.ContainsFunc(f.order, func(w *worker) bool { return w.open() && strategy.CouldHold(w.Worker, demand) }) {
			reasons[m.request] = Blocked
			f.host.Fail(m.request, "unfulfillable: the profile is larger than every type of worker")
		}
	}
	for _, request := range requests {
		if request.waits {
			f.setReason(request, cmp.Or(reasons[request], NoResources))
		}
	}
	for _, id := range r.decision.Release {
		f.release(f.workers[id])
	}
	f.start(r.decision.Start)
}

// roundAt has a whole round run at a time, unless one will before.
func (f *Fleet) roundAt(at time.Time) {
	if !f.again.IsSet() || at.UnixMilli() < f.again.At() {
		f.timers.Start(&f.again, at, func() { f.owe(wholeLine) })
	}
}

// renewClaim lets the oldest request that has waited long keep younger ones off a worker that could hold it.
func (f *Fleet) renewClaim() {
	if f.claimant != nil && f.claimant.waits && slices.ContainsFunc(f.order, func(w *worker) bool { return w.ClaimedBy != "" && w.open() }) {
		return
	}
	f.claimant = nil
	for _, w := range f.order {
		w.ClaimedBy = ""
	}
	tried := map[string]bool{}
	for _, r := range f.line.Items() {
		if ripe := r.Submitted.Add(f.config.ClaimAfter); ripe.After(f.host.Now()) {
			f.roundAt(ripe)
			return
		}
		if tried[r.Digest] || r.reason == ForWorker || r.reason == OverQuota {
			continue
		}
		tried[r.Digest] = true
		demand := f.appendDemands(nil, r)[0]
		var emptiest *worker
		for _, w := range f.order {
			if w.open() && (emptiest == nil || len(w.cut) < len(emptiest.cut)) && strategy.CouldHold(w.Worker, demand) {
				emptiest = w
			}
		}
		if emptiest != nil {
			f.claimant, emptiest.ClaimedBy = r, demand.ID
			return
		}
	}
}

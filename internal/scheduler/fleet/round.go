package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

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
	demands  []slots.Demand
	members  map[string]memberOf // by demand
	decision slots.Decision
	cuts     map[*Request][]*Slot // by member
	// What each request is to wait for: pending workers, and indexes in the decision's Start.
	awaited map[*Request][]*worker
	starts  map[*Request][]int
}

type memberOf struct {
	request *Request
	index   int
}

func demandID(r *Request, index int) string {
	return strconv.FormatInt(r.ID, 10) + "." + strconv.Itoa(index)
}

func (f *Fleet) appendDemands(demands []slots.Demand, r *Request) []slots.Demand {
	var bulk string
	if f.gated(r) {
		bulk = r.job.name
	} else if r.Bulk {
		bulk = demandID(r, 0)
	}
	assumePlace := f.assumesPlace(r)
	for i, m := range r.Members {
		demands = append(demands, slots.Demand{ID: demandID(r, i), Job: r.job.name, Profiles: m.Profiles, Locality: m.Locality,
			Tasks: r.Tasks[i], Bulk: bulk, NoNewWorkers: r.Immediate, Priority: r.Priority, AssumePlace: assumePlace})
	}
	return demands
}

// decide asks the strategy, which may be anyone's, and checks its answer.
func (f *Fleet) decide(requests []*Request) (*round, error) {
	r := &round{members: map[string]memberOf{}, cuts: map[*Request][]*Slot{},
		awaited: map[*Request][]*worker{}, starts: map[*Request][]int{}}
	for _, request := range requests {
		from := len(r.demands)
		r.demands = f.appendDemands(r.demands, request)
		for i, d := range r.demands[from:] {
			r.members[d.ID] = memberOf{request, i}
		}
	}
	index := f.indexed()
	r.decision = index.Decide(f.config.Strategy, r.demands)
	if err := index.Check(r.demands, r.decision); err != nil {
		return nil, fmt.Errorf("the strategy's decision was refused: %w", err)
	}
	for _, p := range r.decision.Pencilled {
		request := r.members[p.Demand].request
		if w, starts := index.Locate(p.Worker); starts >= 0 {
			r.starts[request] = append(r.starts[request], starts)
		} else if f.onItsWay(f.workers[w]) {
			r.awaited[request] = append(r.awaited[request], f.workers[w])
		}
	}
	grants := index.Describe(r.demands, r.decision)
	for i, p := range r.decision.Placements {
		m := r.members[p.Demand]
		if r.cuts[m.request] == nil {
			r.cuts[m.request] = make([]*Slot, len(m.request.Members))
		}
		worker, _ := index.Locate(p.Worker)
		r.cuts[m.request][m.index] = &Slot{Cut: Cut{Worker: worker, Profile: p.Profile, Alternative: p.Alternative,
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
	f.hear(f.takeOwed(whole), whole)
	if f.claim.request != nil && !f.claim.request.waits {
		f.owe(wholeLine)
	}
	if f.rejudge && whole {
		f.rejudge = false
		f.judgeRequests()
	}
}

// hear decides a round and carries it out. Only a round of the whole line starts workers.
func (f *Fleet) hear(requests []*Request, whole bool) {
	r, err := f.decide(requests)
	if err != nil {
		f.host.Refused(err.Error())
		return
	}
	d := &r.decision
	// Demand that is left out is unseen, so what was started for it must not be called off.
	// A start may count on a release to stay within the maximum.
	if len(requests) < f.line.Len() && len(d.Release) > 0 {
		d.Release = nil
		whole = whole && len(f.config.Policy.Maximum) == 0
	}
	if !whole {
		d.Start = nil
	}
	f.carryOut(r, requests)
}

// takeOwed returns the requests of the next round, which is then no longer owed.
func (f *Fleet) takeOwed(whole bool) (requests []*Request) {
	switch {
	case whole:
		requests, f.behind = f.line.Items(), false
		f.renewClaim(requests)
	case f.owed == front:
		f.line.Scan(func(r *Request) bool {
			requests = append(requests, r)
			return len(requests) < shortLine
		})
		f.behind = true
	case !f.behind: // nothing has been freed that an older request has yet to see
		requests = f.fresh
		slices.SortFunc(requests, inLineOrder)
	}
	if !whole {
		f.roundAt(f.host.Now().Add(time.Duration(f.line.Len()) * perDemand))
	}
	f.owed, f.fresh = onlyFresh, nil
	return slices.DeleteFunc(requests, func(r *Request) bool {
		return !r.waits || r.streaming() && r.job.quiet.IsSet() || !whole && f.gated(r)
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
		if m.request.waits && !f.someWorkerCouldHold(demand) {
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
	started := f.start(r.decision.Start)
	for _, request := range requests {
		awaited := r.awaited[request]
		for _, i := range r.starts[request] {
			if i < len(started) {
				awaited = append(awaited, started[i])
			}
		}
		if request.waits {
			f.expect(request, awaited, len(awaited) > len(r.awaited[request]))
		}
	}
}

// roundAt has a whole round run at a time, unless one will before.
func (f *Fleet) roundAt(at time.Time) {
	if !f.again.IsSet() || at.UnixMilli() < f.again.At() {
		f.timers.Start(&f.again, at, func() { f.owe(wholeLine) })
	}
}

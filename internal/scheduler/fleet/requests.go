package fleet

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet/strategy"
	"github.com/slotwise/slotwise/internal/scheduler/timer"
	"github.com/slotwise/slotwise/slots"
)

// Request is the need for one slot, or one bulk. The host fills in the exported fields.
type Request struct {
	ID         int64 // in order of arrival
	Owner, Job string
	Members    []Member
	Digest     string // is equal for requests that ask for the same
	Bulk       bool
	Priority   int // Change alters this and Held
	Held       bool
	Submitted  time.Time
	Queued     bool // it is neither immediate nor a batch request
	Immediate  bool
	// These follow who shares the request. Call Recount after a change.
	Tasks   []int // the load of each member
	Bounded bool  // its slots are sure to be freed
	OnClock bool  // the host wants to hear whether it is fulfillable

	job      *job
	reason   Reason
	waits    bool // it is in the line
	expected expectation
	slots    []*Slot
}

// Member is one slot of a request.
type Member struct {
	Profiles []slots.Profile // alternatives; nil for a worker's default share
	Locality slots.Locality
	Class    string // of service
}

// Reason is why a request waits. Clients rely on these spellings.
type Reason string

// The reasons.
const (
	NoResources Reason = "no_resources"
	Blocked     Reason = "blocked"
	ForWorker   Reason = "waiting_for_worker"
	AtMax       Reason = "at_max"
	Gathering   Reason = "gathering"
	OverQuota   Reason = "over_quota"
)

// Reason returns why the request waits.
func (r *Request) Reason() Reason { return r.reason }

// LacksRoom reports whether the request is in the line, and only other slots keep it waiting.
func (r *Request) LacksRoom() bool { return r.waits && (r.reason == NoResources || r.reason == AtMax) }

func inLineOrder(a, b *Request) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.ID, b.ID))
}

func (f *Fleet) setReason(r *Request, reason Reason) {
	if r.reason != reason {
		r.reason = reason
		f.host.Waits(r)
	}
}

func (r *Request) hasRules() bool {
	return slices.ContainsFunc(r.Members, func(m Member) bool { return len(m.Locality.Labels)+len(m.Locality.Rules) > 0 })
}

// streaming reports whether the gates apply: they are for queued requests that name their job.
func (r *Request) streaming() bool { return r.Job != "" && r.Queued }

// gated reports whether a request is behind the supply gate: its job's waiting requests are granted in one step, or not at all.
func (f *Fleet) gated(r *Request) bool {
	return f.config.Policy.Mode == slots.BalanceTasks && r.streaming()
}

type jobKey struct{ owner, name string }

// job is the requests of one dataflow job. Locality rules and the gates apply to it as a whole.
type job struct {
	key       jobKey
	name      string
	requests  int            // that wait or are granted
	ruled     []*Request     // those of them that have labels or rules
	preferred map[string]int // as in Fleet
	// The demand gate is shut while quiet is set.
	quiet timer.Timer
	shut  time.Time
}

func (f *Fleet) jobOf(r *Request) *job {
	key := jobKey{r.Owner, r.Job}
	if j := f.jobs[key]; j != nil {
		return j
	}
	return &job{key: key, name: strconv.Quote(key.owner) + key.name, preferred: map[string]int{}}
}

// Conflict returns an error if the rules of a new request contradict those of its job.
func (f *Fleet) Conflict(r *Request) error {
	if !r.hasRules() {
		return nil
	}
	var all []slots.Locality
	for _, other := range append(slices.Clip(f.jobOf(r).ruled), r) {
		for _, m := range other.Members {
			all = append(all, m.Locality)
		}
	}
	return strategy.Conflict(all)
}

func (f *Fleet) join(r *Request) {
	r.job = f.jobOf(r)
	f.jobs[r.job.key] = r.job
	r.job.requests++
	if r.hasRules() {
		r.job.ruled = append(r.job.ruled, r)
	}
}

// Add makes a request wait. The next Run may grant it.
func (f *Fleet) Add(r *Request) {
	f.Restore(r, nil)
	f.shutGate(r)
}

// Restore takes up a stored request, with the slots that it has been granted, if any.
func (f *Fleet) Restore(r *Request, granted []*Slot) {
	f.join(r)
	if granted != nil {
		f.hold(r, granted)
		return
	}
	r.reason = NoResources
	f.startWaiting(r)
}

// Change gives a request that has not been granted another priority, holds it or releases it.
func (f *Fleet) Change(r *Request, priority int, held bool) {
	f.stopWaiting(r)
	r.Priority, r.Held = priority, held
	f.startWaiting(r)
	f.owe(wholeLine)
}

func (f *Fleet) startWaiting(r *Request) {
	if r.Held {
		f.held.Set(r.ID, r)
		return
	}
	r.waits = true
	f.line.Set(r)
	f.countPreferences(r, 1)
}

func (f *Fleet) countPreferences(r *Request, sign int) {
	for _, m := range r.Members {
		for _, name := range m.Locality.Preferred {
			addCount(f.preferred, name, sign)
			addCount(r.job.preferred, name, sign)
		}
	}
}

// longestGathering is how long a steady trickle of requests can keep the demand gate shut.
const longestGathering = time.Second

// shutGate holds a job's demand back until it has asked for nothing more for a moment.
func (f *Fleet) shutGate(r *Request) {
	j, now := r.job, f.host.Now()
	if !r.streaming() || f.config.Quiet < 0 {
		f.fresh = append(f.fresh, r)
		return
	}
	r.reason = Gathering
	if !j.quiet.IsSet() {
		j.shut = now
	}
	f.timers.Start(&j.quiet, now.Add(min(f.config.Quiet, longestGathering-now.Sub(j.shut))), func() { f.owe(wholeLine) })
}

// Drop forgets a request, and frees its slots if it has any.
func (f *Fleet) Drop(r *Request) {
	f.stopWaiting(r)
	for _, slot := range r.slots {
		f.free(slot)
	}
	f.owe(front)
	j := r.job
	if r.hasRules() {
		j.ruled = slices.DeleteFunc(j.ruled, func(other *Request) bool { return other == r })
	}
	j.requests--
	if j.requests == 0 {
		f.timers.Stop(&j.quiet)
		delete(f.jobs, j.key)
	}
}

func (f *Fleet) stopWaiting(r *Request) {
	f.held.Delete(r.ID)
	if r.waits {
		r.waits = false
		f.line.Delete(r)
		f.countPreferences(r, -1)
	}
}

// Fulfillable reports whether a request that waits could be granted once all bounded slots are freed.
func (f *Fleet) Fulfillable(r *Request) bool {
	return f.indexed().Fulfillable(f.appendDemands(nil, r))
}

// judgeRequests runs the batch clocks.
func (f *Fleet) judgeRequests() {
	verdicts := map[[2]string]bool{}
	for _, r := range append(f.line.Items(), f.held.Values()...) {
		if !r.OnClock {
			continue
		}
		key := [2]string{r.job.name, r.Digest}
		if _, known := verdicts[key]; !known {
			verdicts[key] = f.Fulfillable(r)
		}
		f.host.Fulfillable(r, verdicts[key])
	}
}

package scheduler

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/internal/scheduler/timer"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/slots"
)

// FairShare orders requests of equal priority. A request counts as having come later, the more its
// owner has used against its share, but never by more than Ageing. A zero field takes its default.
type FairShare struct {
	HalfLife time.Duration // of past use; default: 7 days
	Period   time.Duration // between new orders of the queue; default: 1 minute
	Ageing   time.Duration // default: 7 days
}

const week = 7 * 24 * time.Hour

func (f *FairShare) halfLife() float64     { return cmp.Or(f.HalfLife, week).Seconds() }
func (f *FairShare) period() time.Duration { return cmp.Or(f.Period, time.Minute) }

// shares is what the owners have used.
type shares struct {
	uses map[string]*use
	next timer.Timer // orders the queue anew; it runs while anything runs or waits
	last time.Time
}

// use is one owner's, in seconds of the whole machine.
type use struct {
	owner  string
	amount float64
	at     time.Time
	rate   float64 // the part of the machine that it holds
	// As of the last order: its parts of all use and of all shares.
	used, share float64
	gone        bool
}

type useJSON struct {
	Amount float64 `json:"amount"`
	At     int64   `json:"at_ms"`
	Rate   float64 `json:"rate,omitempty"`
}

func (u *use) change(*Scheduler) store.Change {
	if u.gone {
		return store.Change{Key: usePrefix + u.owner}
	}
	return put(usePrefix+u.owner, &useJSON{u.amount, u.at.UnixMilli(), u.rate})
}

// Uses is what each owner has used.
type Uses map[string]*useJSON

// Uses returns the use so far, for a scheduler that takes this one's place with no store between them.
func (s *Scheduler) Uses() Uses {
	uses := Uses{}
	if f := s.config.FairShare; f != nil {
		for owner, u := range s.shares.uses {
			uses[owner] = &useJSON{Amount: u.asOf(s.now, f.halfLife()), At: s.now.UnixMilli()}
		}
	}
	return uses
}

func (s *Scheduler) restoreUses(stored Uses) {
	for owner, u := range stored {
		s.shares.uses[owner] = &use{owner: owner, amount: u.Amount, at: time.UnixMilli(u.At), rate: u.Rate}
	}
}

// asOf returns the use up to a time. What was held at each moment has decayed since.
func (u *use) asOf(now time.Time, halfLife float64) float64 {
	left := math.Exp2(-max(now.Sub(u.at).Seconds(), 0) / halfLife)
	return u.amount*left + u.rate*(1-left)*halfLife/math.Ln2
}

// partOfMachine returns the largest part of any one resource that some amounts are.
func (s *Scheduler) partOfMachine(held machine.Amounts) (part float64) {
	for typ, amount := range held {
		// A node counts for every job on it, so it stands for a job's size only where nothing else does.
		if total := s.machine.Total(typ); total > 0 && (typ != slots.LevelNode || len(held) == 1) {
			part = max(part, float64(amount)/float64(total))
		}
	}
	return part
}

// countUse follows a change in what an owner holds.
func (s *Scheduler) countUse(owner string) {
	s.journal.owners[owner] = true
	f := s.config.FairShare
	if f == nil {
		return
	}
	u := s.shares.uses[owner]
	if u == nil {
		u = &use{owner: owner, at: s.now}
		s.shares.uses[owner] = u
		// It changes everyone's part of the shares, so the next order is due at once.
		s.shares.last = time.Time{}
		s.timers.Stop(&s.shares.next)
	}
	u.amount, u.at = u.asOf(s.now, f.halfLife()), s.now
	u.rate = s.partOfMachine(s.machine.Accounts.Of(owner).Held)
	s.touch(u)
}

// delayOf returns how much later an owner's requests count as having come.
func (s *Scheduler) delayOf(owner string) time.Duration {
	u := s.shares.uses[owner]
	if u == nil || u.used == 0 {
		return 0
	}
	return time.Duration(float64(cmp.Or(s.config.FairShare.Ageing, week)) * (1 - math.Exp2(-u.used/u.share)))
}

func (s *Scheduler) shareOf(owner string) float64 {
	if o := s.limitsOf(owner); o != nil && o.Share > 0 {
		return o.Share
	}
	return 1
}

// watchShares has the queue ordered anew once in each period, while anything runs or waits.
func (s *Scheduler) watchShares() {
	if f := s.config.FairShare; f != nil && len(s.waitingTickets)+len(s.jobs) > 0 && !s.shares.next.IsSet() {
		s.timers.Start(&s.shares.next, slices.MaxFunc([]time.Time{s.now, s.shares.last.Add(f.period())}, time.Time.Compare), s.rerank)
	}
}

// rerank works out each owner's part of all use, and gives the queue the order that follows.
func (s *Scheduler) rerank() {
	s.timers.Stop(&s.shares.next)
	s.shares.last = s.now
	if f := s.config.FairShare; f != nil {
		s.weighUses(f)
	}
	s.queue.Reorder()
	s.watchShares()
}

func (s *Scheduler) weighUses(f *FairShare) {
	const negligible = 1e-9
	owners := slices.Sorted(maps.Keys(s.shares.uses))
	var allUse, allShares float64
	for _, owner := range owners {
		u := s.shares.uses[owner]
		u.used, u.share = u.asOf(s.now, f.halfLife()), s.shareOf(owner)
		allUse, allShares = allUse+u.used, allShares+u.share
	}
	for _, owner := range owners {
		u := s.shares.uses[owner]
		u.gone = u.used < negligible && u.rate == 0
		if u.gone {
			delete(s.shares.uses, owner)
			s.touch(u)
		}
		u.used, u.share = u.used/max(allUse, negligible), u.share/allShares
		s.journal.owners[owner] = true
	}
}

// explainRank says how a ticket's place came about, if more than its arrival decides that.
func (s *Scheduler) explainRank(e *Explanation, t *ticket) {
	if t.boost != 0 {
		e.add("Its priority is %d, of which %d comes from queue %q.", t.priority+t.boost, t.boost, t.queue)
	}
	if s.config.FairShare == nil {
		return
	}
	if delay := s.delayOf(t.owner()); delay < time.Second {
		e.add("Among requests of priority %d it goes by its arrival, as its owner has used next to nothing of late.", t.priority+t.boost)
	} else {
		u := s.shares.uses[t.owner()]
		e.add("Among requests of priority %d it counts as having come %s later, as its owner has %.1f%% of recent use and a share of %.1f%%.",
			t.priority+t.boost, text.Seconds(int64(delay.Seconds())), 100*u.used, 100*u.share)
	}
}

// Owner is what one owner holds and has used.
type Owner struct {
	Name          string
	Held          machine.Amounts
	Jobs, Waiting int
	Limits        *OwnerConfig // nil if it has none
	// Under fair share: its parts of all shares and of all recent use, as of the last order of the queue.
	Share, Use float64
}

func (s *Scheduler) showOwner(name string) {
	account := s.machine.Accounts.Of(name)
	o := &Owner{Name: name, Held: maps.Clone(account.Held), Jobs: account.Jobs, Waiting: s.waitingOf[name]}
	u := s.shares.uses[o.Name]
	if u != nil {
		o.Share, o.Use = u.share, u.used
	}
	if o.Jobs+o.Waiting == 0 && u == nil {
		s.draft.owners.Delete(o.Name)
	} else {
		s.draft.owners.Set(o.Name, o)
	}
}

// Owners returns, by name, those that hold, wait, have used something of late, or have limits of their own.
func (v *View) Owners() []*Owner {
	all, others := map[string]*Owner{}, (*OwnerConfig)(nil)
	for _, o := range v.owners.Values() {
		all[o.Name] = new(*o)
	}
	for i, limits := range v.sharing.Owners {
		if limits.Name == everyone {
			others = &v.sharing.Owners[i]
			continue
		}
		all[limits.Name] = cmp.Or(all[limits.Name], &Owner{Name: limits.Name})
		all[limits.Name].Limits = &v.sharing.Owners[i]
	}
	owners := slices.SortedFunc(maps.Values(all), func(a, b *Owner) int { return cmp.Compare(a.Name, b.Name) })
	for _, o := range owners {
		o.Limits = cmp.Or(o.Limits, others)
	}
	return owners
}

// Package machine is the traverser as the scheduler uses it. It places one jobspec or a whole bulk,
// numbers jobs and reservations, and keeps each owner within a quota.
package machine

import (
	"errors"
	"maps"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/traverser"
)

// Times are Unix seconds. Whatever has an end is over before Far. A job that is sure to end, though
// nobody knows when, lasts for Far, and one that may run for ever lasts until the Horizon.
// At Eventually, then, only the latter are left.
const (
	Far        = 1 << 50
	Eventually = 1 << 55
	Horizon    = 1 << 60
)

// Machine is a traverser whose jobs all have owners. Jobs have positive ids, and reservations negative ones.
type Machine struct {
	*traverser.Traverser
	planning.Planner[*traverser.Allocation]
	Accounts *Accounts

	// LastJob is the id of the newest job. Whoever makes a job elsewhere takes the next one.
	LastJob int64
	// Until, if not 0, is when the machine itself ends. No job is booked beyond it.
	Until int64
	// Searches counts those made for needs.
	Searches int64

	lastReservation int64
	outages         map[int64]bool
	mergesBulks     bool
}

// New returns an idle machine.
func New(g *graph.Graph, options traverser.Options) (*Machine, error) {
	options.Horizon = Horizon
	t, err := traverser.New(g, options)
	if err != nil {
		return nil, err
	}
	return &Machine{Traverser: t, Planner: t.Planner(), Accounts: newAccounts(), outages: map[int64]bool{}, mergesBulks: options.Rules == traverser.Full}, nil
}

// Placement is where and when a need can be met. It never changes.
type Placement struct {
	Start int64
	// Earmark says that nobody knows when it can start. It keeps its resources from now on, as they come free.
	Earmark bool
	// Tight says that no other nodes would do at that time.
	Tight bool
	IDs   []int64 // once it is reserved
	parts []placedPart
}

type placedPart struct {
	part
	allocation *traverser.Allocation
}

// Place returns the soonest placement of a need that starts no later than a time, as if some jobs and
// reservations were gone. The caller knows that there is none before earliest.
// The error is [ErrOverQuota], or the traverser's.
func (m *Machine) Place(n *Need, earliest, latest int64, gone []int64) (*Placement, error) {
	return m.withinQuota(n, func(n *Need) (*Placement, error) {
		if len(n.Members) > 1 {
			return m.placeBulk(n, latest, gone)
		}
		now := m.Now()
		return m.placeInTurn(n.alone, planning.Query{Earliest: earliest, Latest: latest, Gone: gone, Sparing: latest > now})
	})
}

// withinQuota tries a need with its ranges at their minimums, if as it stands it would get too much.
func (m *Machine) withinQuota(n *Need, place func(*Need) (*Placement, error)) (*Placement, error) {
	if err := m.Accounts.Check(n.Owner, n.Least, len(n.Members)); err != nil {
		return nil, err
	}
	p, err := place(n)
	if err != nil {
		return nil, err
	}
	if !m.Accounts.Limited(n.Owner) && len(n.most) == 0 {
		return p, nil
	}
	totals := p.totals()
	err = m.Accounts.Check(n.Owner, totals, len(n.Members))
	if typ, over := totals.Over(n.most); over {
		err = &overQuota{what: typ, more: totals[typ], limit: n.most[typ], ofQueue: true}
	}
	if err == nil {
		return p, nil
	} else if n.minimal == nil {
		return nil, err
	}
	return m.withinQuota(n.minimal, place)
}

func (p *Placement) totals() Amounts {
	totals := Amounts{}
	for _, placed := range p.parts {
		totals.Add(Held(placed.allocation), 1)
	}
	return totals
}

// placeInTurn places parts one after another, each beside those before. On failure it returns those that fitted.
func (m *Machine) placeInTurn(parts []part, q planning.Query) (*Placement, error) {
	p := &Placement{}
	defer m.Unreserve(p)
	for i, next := range parts {
		m.Searches++
		q.Duration = m.cut(min(next.duration, Far), max(q.Earliest, m.Now()))
		a, err := m.Search(next.spec, q)
		if err != nil {
			return p, err
		}
		p.Start, p.Tight = a.Start(), len(parts) == 1 && m.Planner.Tight(a)
		p.parts = append(p.parts, placedPart{next, a})
		if i < len(parts)-1 {
			p.IDs = append(p.IDs, m.reserve(a))
		}
	}
	return &Placement{Start: p.Start, Tight: p.Tight, parts: p.parts}, nil
}

// cut returns as much of a duration as lies before the machine's own end, and at least a second.
func (m *Machine) cut(duration, start int64) int64 {
	if m.Until == 0 {
		return duration
	}
	return max(min(duration, m.Until-start), 1)
}

// Earmark returns a placement for a need whose start nobody can tell, or an error if it would not fit
// even with all jobs gone.
func (m *Machine) Earmark(n *Need, gone []int64) (*Placement, error) {
	return m.withinQuota(n, func(n *Need) (*Placement, error) {
		p := &Placement{Start: m.Now(), Earmark: true}
		var earlier []*traverser.Allocation
		for _, next := range m.partsOf(n) {
			m.Searches++
			a, err := m.Planner.Earmark(next.spec, gone, earlier)
			if err != nil {
				return nil, err
			}
			p.parts, earlier = append(p.parts, placedPart{next, a}), append(earlier, a)
		}
		return p, nil
	})
}

// Reserve keeps a placement from all later matches, and returns it with its ids.
func (m *Machine) Reserve(p *Placement) *Placement {
	reserved := *p
	reserved.IDs = nil
	for _, placed := range p.parts {
		reserved.IDs = append(reserved.IDs, m.reserve(placed.allocation))
	}
	return &reserved
}

func (m *Machine) reserve(a *traverser.Allocation) int64 {
	m.lastReservation--
	m.Planner.Reserve(m.lastReservation, a)
	return m.lastReservation
}

// CloseFor books an outage of some vertices, whatever is there, and returns its id. An until of 0 is no end.
func (m *Machine) CloseFor(vertices []graph.Vertex, from, until int64) (outage int64, err error) {
	picks := make([]traverser.Pick, len(vertices))
	for i, v := range vertices {
		picks[i] = traverser.Pick{Vertex: v, Exclusive: true}
	}
	a, err := m.Traverser.Place(picks, from, max(until-from, 0))
	if err != nil {
		return 0, err
	}
	m.lastReservation--
	m.Close(m.lastReservation, a)
	m.outages[m.lastReservation] = true
	return m.lastReservation, nil
}

// Reopen ends an outage, if there is one with that id.
func (m *Machine) Reopen(outage int64) {
	if m.outages[outage] {
		delete(m.outages, outage)
		_ = m.Cancel(outage) // its vertices may be gone
	}
}

// Unreserve undoes Reserve.
func (m *Machine) Unreserve(p *Placement) {
	for _, id := range p.IDs {
		_ = m.Cancel(id) // a change to the graph may have ended it already
	}
}

// Intact reports whether a reservation still has all of its resources to itself, and up.
// A job whose last second is the present one is not yet in its way.
func (m *Machine) Intact(p *Placement, gone []int64) bool {
	for i, id := range p.IDs {
		a, _ := m.Job(id)
		if a == nil || m.DownIn(a) != graph.None || a != p.parts[i].allocation && !maps.Equal(a.Totals(), p.parts[i].allocation.Totals()) {
			return false
		}
		if len(m.Blockers(a, max(a.Start(), m.Now()+1), a.End(), gone)) > 0 {
			return false
		}
	}
	return true
}

// present returns the parts of a placement on the graph as it is now, which may have changed under a reservation.
func (m *Machine) present(p *Placement) []placedPart {
	parts := slices.Clone(p.parts)
	for i, id := range p.IDs {
		parts[i].allocation, _ = m.Job(id)
	}
	return slices.DeleteFunc(parts, func(placed placedPart) bool { return placed.allocation == nil })
}

// InTheWay returns the jobs and reservations that hold some of a placement between now and its start.
func (m *Machine) InTheWay(p *Placement, gone []int64) (ids []int64) {
	end := max(p.Start, m.Now()+1)
	if p.Earmark {
		end = Horizon
	}
	for _, placed := range m.present(p) {
		ids = append(ids, m.Blockers(placed.allocation, m.Now(), end, gone)...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Start books a placement from now on, as one job for each member of its need, or else changes nothing.
// Reservations are not in its way: the caller has placed it around those that count.
func (m *Machine) Start(n *Need, p *Placement, gone []int64) (jobs []int64, err error) {
	if err := m.Accounts.Check(n.Owner, n.Least, len(n.Members)); err != nil {
		return nil, err
	}
	for i := range n.Members {
		jobs = append(jobs, m.LastJob+1+int64(i))
	}
	if err = m.bookMembers(n, p, jobs, gone); err == nil {
		err = m.charge(n.Owner, jobs)
	}
	if err != nil {
		for _, id := range jobs {
			_ = m.Cancel(id) // if it had been booked
		}
		return nil, err
	}
	m.LastJob += int64(len(jobs))
	return jobs, nil
}

func (m *Machine) book(id int64, a *traverser.Allocation, duration int64) error {
	return m.Book(id, a, m.Now(), m.Now()+m.cut(duration, m.Now()))
}

// charge enters jobs in their owner's account, all of them or none.
func (m *Machine) charge(owner string, jobs []int64) error {
	held, sum := make([]Amounts, len(jobs)), Amounts{}
	for i, id := range jobs {
		a, _ := m.Job(id)
		held[i] = Held(a)
		sum.Add(held[i], 1)
	}
	if err := m.Accounts.Check(owner, sum, len(jobs)); err != nil {
		return err
	}
	for i, id := range jobs {
		m.Accounts.Charge(id, owner, held[i])
	}
	return nil
}

// End frees a job.
func (m *Machine) End(id int64) {
	_ = m.Cancel(id) // it may have lost all that it held
	m.Accounts.Refund(id)
}

// FitsEventually reports whether a need could be met once all jobs that are sure to end have.
func (m *Machine) FitsEventually(n *Need, gone []int64) bool {
	_, err := m.placeAt(n, planning.Query{Earliest: Eventually, Gone: gone})
	return err == nil
}

// Satisfiable returns the refusal of the first member that does not fit the idle machine.
func (m *Machine) Satisfiable(n *Need) error {
	for _, spec := range n.distinct {
		if _, err := m.Match(traverser.Satisfiability, spec); err != nil {
			return err
		}
	}
	return nil
}

// Watch returns a quick test for a need that is tried again and again.
func (m *Machine) Watch(n *Need) planning.Watch {
	if parts := m.partsOf(n); len(parts) == 1 {
		return m.Planner.Watch(parts[0].spec)
	}
	return m.Planner.Watch(n.Members[0].Spec)
}

// Gain is the planner's, for a need and its reservation.
func (m *Machine) Gain(n *Need, own *Placement, since int64) planning.Gain {
	if len(n.Members) > 1 || m.cut(n.Duration, own.Start) < n.Duration {
		return planning.Exchange
	}
	return m.Planner.Gain(n.Members[0].Spec, own.parts[0].allocation, min(n.Duration, Far), since)
}

// Find returns what a query selects for a need of one jobspec, within its owner's quota.
func (m *Machine) Find(n *Need, q planning.Query) (*traverser.Allocation, error) {
	p, err := m.withinQuota(n, func(n *Need) (*Placement, error) {
		q.Duration = m.cut(n.Duration, max(q.Earliest, m.Now()))
		a, err := m.Search(n.Members[0].Spec, q)
		return &Placement{parts: []placedPart{{allocation: a}}}, err
	})
	if err != nil {
		return nil, err
	}
	return p.parts[0].allocation, nil
}

// Enter books what Find has returned, as a new job.
func (m *Machine) Enter(owner string, a *traverser.Allocation) (job int64, err error) {
	if err := m.Commit(m.LastJob+1, a); err != nil {
		return 0, err
	}
	m.LastJob++
	m.Accounts.Charge(m.LastJob, owner, Held(a))
	return m.LastJob, nil
}

// TakeUp books a job that runs already, on the given vertices. An end of 0 is none.
func (m *Machine) TakeUp(owner string, picks []traverser.Pick, start, end int64) (job int64, err error) {
	start = min(max(start, 0), m.Now())
	var duration int64
	if end != 0 {
		duration = max(end-start, 1)
	}
	a, err := m.Traverser.Place(picks, start, duration)
	if err == nil {
		err = m.Book(m.LastJob+1, a, start, a.End())
	}
	if err != nil {
		return 0, err
	}
	m.LastJob++
	m.Accounts.Charge(m.LastJob, owner, Held(a))
	return m.LastJob, nil
}

// Move puts a job that has not started on other resources, which a search has found free of all but reservations.
func (m *Machine) Move(job int64, owner string, a *traverser.Allocation) error {
	more := Held(a)
	more.Add(m.Accounts.HeldBy(job), -1)
	if err := m.Accounts.Check(owner, more, 0); err != nil {
		return err
	}
	_ = m.Cancel(job) // the caller has just seen it
	m.Accounts.Charge(job, owner, Held(a))
	return m.Book(job, a, a.Start(), a.End())
}

// Impossible returns the refusal of a need that does not fit the idle machine, whatever properties its nodes had.
func (m *Machine) Impossible(n *Need) error {
	for _, spec := range n.distinct {
		if spec.Constraint.Properties() != nil {
			spec = new(*spec)
			spec.Constraint = nil
		}
		_, err := m.Match(traverser.Satisfiability, spec)
		if refusal, ok := errors.AsType[*traverser.Refusal](err); ok && refusal.Verdict == traverser.Unsatisfiable {
			why, _ := m.Explain(spec)
			return errors.New(why.String())
		} else if err != nil && !ok {
			return err
		}
	}
	return nil
}

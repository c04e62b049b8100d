package traverser

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
	"github.com/slotwise/slotwise/traverser/internal/plan"
)

// Op is a match operation.
type Op int

const (
	// Allocate books resources that are free now.
	Allocate Op = iota
	// AllocateWithSatisfiability is Fluxion's name for an Allocate that tells Busy from Unsatisfiable.
	// Here every operation does.
	AllocateWithSatisfiability
	// AllocateOrElseReserve books the resources that are free soonest.
	AllocateOrElseReserve
	// Satisfiability asks only whether the job would match the idle machine with everything up.
	Satisfiability
	// WithoutAllocating is Allocate as a dry run.
	WithoutAllocating
	// WithoutAllocatingFuture is AllocateOrElseReserve as a dry run.
	WithoutAllocatingFuture
)

var opNames = []string{
	"allocate", "allocate_with_satisfiability", "allocate_orelse_reserve",
	"satisfiability", "without_allocating", "without_allocating_future",
}

// String returns the operation's name in the REPL and over HTTP, such as "allocate_orelse_reserve".
func (op Op) String() string { return nameOf(opNames, int(op)) }

// ParseOp is the inverse of [Op.String].
func ParseOp(name string) (Op, error) {
	i, err := indexOf(opNames, "operation", name)
	return Op(i), err
}

// Books reports whether the operation records a job when it succeeds.
func (op Op) Books() bool { return op >= Allocate && op <= AllocateOrElseReserve }

// Verdict is why a valid job does not match.
type Verdict int

const (
	// Busy means that the job would match the idle machine with everything up.
	Busy Verdict = iota
	// Unsatisfiable means that it would not.
	Unsatisfiable
	// GaveUp means that the search among alternatives ran out of steps before it found a fit.
	GaveUp
)

// String returns "busy", "unsatisfiable" or "gave_up".
func (v Verdict) String() string { return nameOf([]string{"busy", "unsatisfiable", "gave_up"}, int(v)) }

// Refusal is the error for a valid job that does not match. [Traverser.Explain] says more.
type Refusal struct {
	Verdict Verdict
	// Reason is set when the cause is not a shortage: the rules refuse the jobspec, or the search gave up.
	Reason string
}

// Error returns the reason, or else the verdict in words.
func (r *Refusal) Error() string {
	switch {
	case r.Reason != "":
		return r.Reason
	case r.Verdict == Busy:
		return "the job fits the machine, but not what is free"
	}
	return "the job does not fit the machine, even when that is idle"
}

// Run matches spec, and if op books, commits the result as the job with the given id.
// A dry run moves the order of the early-stop policies as a real one does. Errors are as for Match.
func (t *Traverser) Run(op Op, id int64, spec *jobspec.Jobspec) (*Allocation, error) {
	a, err := t.Match(op, spec)
	if a == nil {
		return nil, err
	}
	if !op.Books() {
		t.reweigh(a, false)
	} else if err := t.Commit(id, a); err != nil {
		return nil, err
	}
	return a, nil
}

// Match returns what op would select for spec, and changes nothing. The error is a [*Refusal] for
// a job that does not match, and any other for one that is invalid on this machine.
// Satisfiability selects nothing, so it returns nil and nil for a job that passes.
func (t *Traverser) Match(op Op, spec *jobspec.Jobspec) (*Allocation, error) {
	if op < Allocate || op > WithoutAllocatingFuture {
		return nil, fmt.Errorf("there is no operation %d", op)
	}
	switch op {
	case AllocateOrElseReserve, WithoutAllocatingFuture:
		return t.find(spec, planning.Query{Latest: ledger.Never})
	case Satisfiability:
		p, _, err := t.prepare(spec, t.options.Rules)
		if err != nil || t.judge(p) == Busy {
			return nil, err
		}
		return nil, t.refusal(p, spec, false)
	}
	return t.find(spec, planning.Query{})
}

// MatchAt is Match for a job that starts at a given time, or now if that has passed.
func (t *Traverser) MatchAt(spec *jobspec.Jobspec, start int64) (*Allocation, error) {
	return t.find(spec, planning.Query{Earliest: start})
}

// MatchAfter is Match for the soonest start from a given time on. For a start in the future it
// prefers resources that are busy now, so that the reservation keeps as few others waiting as it can.
func (t *Traverser) MatchAfter(spec *jobspec.Jobspec, earliest int64) (*Allocation, error) {
	return t.find(spec, planning.Query{Earliest: earliest, Latest: ledger.Never, Sparing: true})
}

// find is the one way in for every search.
func (t *Traverser) find(spec *jobspec.Jobspec, q planning.Query) (*Allocation, error) {
	p, duration, err := t.prepare(spec, t.options.Rules)
	if err != nil {
		return nil, err
	}
	duration = cmp.Or(q.Duration, duration)
	start := min(max(q.Earliest, t.Now()), t.options.Horizon)
	if q.Latest != 0 && q.Latest < start {
		return nil, t.refusal(p, spec, false)
	}
	if len(q.Gone) > 0 {
		t.assumeGone(q.Gone)
		defer t.assumeGone(nil)
	}
	s := &t.search
	s.begin(false)
	s.prefer = preference{set: q.Sparing, busy: true, times: [2]int64{t.Now(), t.Now()}}
	var a *Allocation
	// The calendars rule a start out sooner than a walk does, unless it is now and likely to fit.
	likely := start == t.Now() && !q.Sparing
	latest := max(start, min(q.Latest, t.options.Horizon-1))
	var counted *sweep
	if d := s.demandOf(p); !likely && d != nil {
		counted = s.startSweep(d, duration, start, latest)
	}
	if counted == nil || counted.enoughAt(start) {
		counted = nil
		s.aim(start, duration)
		a = s.allocate(p)
	}
	if a == nil && latest > start && t.judge(p) != Unsatisfiable {
		a = s.reserve(p, duration, start+1, latest, counted)
	}
	if assuming, _ := t.ledger.Assuming(); a != nil && assuming {
		a.version-- // so that Commit checks it
	}
	return t.result(a, p, spec, s.gaveUp)
}

func (t *Traverser) assumeGone(ids []int64) {
	var bookings []*ledger.Booking
	for _, id := range ids {
		if j := t.jobs[id]; j != nil {
			bookings = append(bookings, j.booking)
		}
	}
	t.ledger.AssumeGone(bookings)
}

func (t *Traverser) result(a *Allocation, p *prepared, spec *jobspec.Jobspec, gaveUp bool) (*Allocation, error) {
	if a == nil {
		return nil, t.refusal(p, spec, gaveUp)
	}
	a.queue, a.endless = spec.Queue, spec.Duration == 0
	return a, nil
}

// prepare returns the plan of spec and how long the job lasts.
func (t *Traverser) prepare(spec *jobspec.Jobspec, rules Rules) (*prepared, int64, error) {
	p, err := t.planFor(spec, rules)
	if err != nil {
		return nil, 0, err
	}
	if spec.Duration < 0 || spec.Duration > t.options.Horizon {
		return nil, 0, &jobspec.Error{File: spec.File, Field: "attributes.system.duration", Message: fmt.Sprintf(
			"%d seconds is outside the limit of 0 to %d; use 0 for a job with no end", spec.Duration, t.options.Horizon)}
	}
	if spec.Duration == 0 {
		return p, t.options.Horizon, nil
	}
	return p, spec.Duration, nil
}

// judge returns the plan's verdict on the idle machine: Busy if it fits there.
func (t *Traverser) judge(p *prepared) Verdict {
	if p.judged {
		return p.verdict
	}
	s := &t.search
	defer s.resume(s.interrupt())
	s.begin(true)
	s.aim(0, 1)
	p.judged, p.verdict = true, Unsatisfiable
	for _, v := range p.variants {
		if s.run(v, false) && (v.Holds || s.run(v, true) && s.allocation() != nil) {
			p.verdict = Busy
			return Busy
		}
	}
	if s.gaveUp {
		p.verdict = GaveUp
	}
	return p.verdict
}

func (t *Traverser) refusal(p *prepared, spec *jobspec.Jobspec, gaveUp bool) error {
	verdict := t.judge(p)
	if verdict == GaveUp || verdict == Busy && gaveUp {
		return &Refusal{GaveUp, fmt.Sprintf("%s: the search among alternatives gave up at the limit of %d steps; "+
			"use fewer or simpler alternatives", spec.File, t.options.Steps)}
	}
	if verdict == Busy {
		return &Refusal{Verdict: Busy}
	}
	if i := slices.IndexFunc(p.variants, func(v *variant) bool { return v.Limit }); i >= 0 {
		return p.ErrorAt(spec, *p.variants[i].Refusal)
	}
	r := &Refusal{Verdict: Unsatisfiable}
	if problem := p.refusal(); problem != nil {
		r.Reason = p.ErrorAt(spec, *problem).Error()
	}
	return r
}

// refusal returns why the rules refuse a judged plan in all of its variants, or nil.
func (p *prepared) refusal() *plan.Note {
	if first := p.variants[0]; first.Refusal == nil && !first.Holds && len(p.variants) == 1 && !slices.Contains(p.Whole, true) {
		return &plan.Note{Text: "nothing here is exclusive, so the job would hold nothing; put what it needs under a slot"}
	}
	if slices.ContainsFunc(p.variants, func(v *variant) bool { return v.Refusal == nil }) {
		return nil
	}
	return p.variants[0].Refusal
}

// allocate returns the allocation of the first variant that fits the window, or nil.
func (s *search) allocate(p *prepared) *Allocation {
	if s.window.Start >= s.t.options.Horizon {
		return nil
	}
	for _, v := range p.variants {
		s.t.compile(v)
		// Far more later times fail than succeed, and counting is quicker than choosing.
		if (!s.atNow || len(v.Open) > 0) && !s.run(v, false) {
			continue
		}
		if len(v.Open) > 0 {
			v = s.widest(v)
			s.refill()
		}
		if s.choose(v) {
			if a := s.allocation(); a != nil {
				return a
			}
		}
	}
	return nil
}

// Warnings lists what in spec is accepted but may not do what its author meant.
func (t *Traverser) Warnings(spec *jobspec.Jobspec) []string {
	p, err := t.planFor(spec, t.options.Rules)
	if err != nil {
		return nil
	}
	var warnings []string
	for _, n := range p.Warnings {
		warnings = append(warnings, p.ErrorAt(spec, n).Error())
	}
	return warnings
}

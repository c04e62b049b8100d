// Package strategy decides allocation rounds: which worker each waiting slot is cut from, and which
// workers to start and release. It also checks the decisions of any strategy.
//
// An [Index] holds the workers. A round (round.go) assigns demands to them in place, and is then
// rewound. The three strategies differ only in the order in which they take demands and rank workers
// (greedy.go), and in whether a search follows (search.go). Equal inputs give equal decisions.
//
// # Glossary
//
//	item        the demands that must lie on one worker; mostly just one
//	unit        the items that are placed all or none
//	variant     one choice of alternatives for an item
//	assignment  an item's worker and variant; it is tentative if its unit waits for a pending worker
//	constraint  a locality rule of one job, with the slots that it binds
//	target      the minimum or the redundancy
package strategy

import (
	"fmt"

	"github.com/slotwise/slotwise/slots"
)

// Named returns a built-in strategy:
//
//   - first_fit takes demands oldest first, and workers as the mode says.
//   - best_fit takes the largest dominant share first, and the worker with the least room.
//   - optimal improves on the better of the two within a step budget. Its redundancy also asks that
//     the slots of any one worker fit on the others.
func Named(name string) (slots.Strategy, error) {
	switch name {
	case "first_fit":
		return firstFit{}, nil
	case "best_fit":
		return bestFit{}, nil
	case "optimal":
		return optimal{budget: optimalSteps}, nil
	}
	return nil, fmt.Errorf("strategy is %q; use first_fit, best_fit or optimal", name)
}

// optimalSteps bounds the search of one round to some ten milliseconds. A step is a look at one
// worker or one demand.
const optimalSteps = 400_000

type (
	firstFit struct{}
	bestFit  struct{}
	optimal  struct{ budget int }
)

// builtIn is a strategy that decides on an index, and so needs no snapshot.
type builtIn interface {
	decide(*Index, []slots.Demand) slots.Decision
}

func (s firstFit) Decide(snap slots.Snapshot, demands []slots.Demand) slots.Decision {
	return s.decide(NewIndex(snap), demands)
}

func (s bestFit) Decide(snap slots.Snapshot, demands []slots.Demand) slots.Decision {
	return s.decide(NewIndex(snap), demands)
}

func (s optimal) Decide(snap slots.Snapshot, demands []slots.Demand) slots.Decision {
	return s.decide(NewIndex(snap), demands)
}

func (firstFit) decide(x *Index, demands []slots.Demand) slots.Decision {
	r := newRound(x, demands)
	r.firstFit()
	return r.conclude(false)
}

func (bestFit) decide(x *Index, demands []slots.Demand) slots.Decision {
	r := newRound(x, demands)
	r.bestFit()
	return r.conclude(false)
}

func (s optimal) decide(x *Index, demands []slots.Demand) slots.Decision {
	r := newRound(x, demands)
	proved := r.optimise(s.budget)
	decision := r.conclude(true)
	decision.Optimal = proved
	return decision
}

// conclude brings the workers in line with the targets, writes the decision down, and rewinds the round.
func (r *round) conclude(withFailover bool) slots.Decision {
	defer r.rewind(0)
	var d slots.Decision
	replaced := r.replaceIdle()
	verdicts := make([]verdict, len(r.items))
	for _, u := range r.units {
		r.judge(u, verdicts)
	}
	for _, w := range r.meetTargets(replaced, withFailover) {
		d.Release = append(d.Release, r.workers[w].ID)
	}
	for _, w := range replaced {
		r.reinstate(w)
	}
	for _, t := range r.started {
		d.Start = append(d.Start, r.policy.Catalogue[t].Name)
	}
	shares := map[int]slots.Profile{}
	for i := range r.demands {
		at := r.members[i]
		switch id := r.demands[i].ID; verdicts[at.item.index] {
		case isPlaced:
			d.Placements = append(d.Placements, r.placement(i, shares))
		case isTentative:
			d.Pencilled = append(d.Pencilled, r.placement(i, shares))
		case isUnfulfillable:
			d.Unfulfillable = append(d.Unfulfillable, id)
		case isAtMax:
			d.AtMax = append(d.AtMax, id)
		}
	}
	return d
}

// placement describes the assignment of a demand. It keeps the workers' default shares in shares.
func (r *round) placement(demand int, shares map[int]slots.Profile) slots.Placement {
	d, at := &r.demands[demand], r.members[demand]
	s := r.assignments[at.item.index]
	p := slots.Placement{Demand: d.ID, Worker: s.worker, Alternative: at.item.variants[s.variant].alternatives[at.position]}
	if len(d.Profiles) > 0 {
		p.Profile = d.Profiles[p.Alternative]
		return p
	}
	if shares[s.worker] == nil {
		if n := len(r.workers); s.worker < n {
			shares[s.worker] = r.workers[s.worker].Total.Share(r.workers[s.worker].DefaultSlots)
		} else {
			t := r.policy.Catalogue[r.started[s.worker-n]]
			shares[s.worker] = t.Total.Share(t.DefaultSlots)
		}
	}
	p.Profile = shares[s.worker]
	return p
}

type verdict uint8

const (
	isWaiting verdict = iota
	isPlaced
	isTentative
	isUnfulfillable
	isAtMax
)

// judge sets the verdicts of a unit's items.
func (r *round) judge(u *unit, verdicts []verdict) {
	all := isWaiting
	switch {
	case r.assigned(u.items[0]):
		all = isPlaced
		for _, it := range u.items {
			if r.class[r.assignments[it.index].worker] != registered {
				all = isTentative
			}
		}
	case !u.nowOrNever && len(r.types) > 0:
		all = r.diagnose(u, verdicts)
	}
	for _, it := range u.items {
		verdicts[it.index] = max(verdicts[it.index], all)
	}
}

// diagnose marks the unfulfillable items of a unit that found no assignments. It returns isAtMax if new
// workers would have served the unit.
func (r *round) diagnose(u *unit, verdicts []verdict) verdict {
	limited, stuck := false, false
	for _, it := range u.items {
		if r.startable(it) {
			for t := range r.types {
				limited = limited || r.limited(t) && r.types[t].holds(it)
			}
			continue
		}
		if _, ok := r.pick(it, tentative, nil); ok {
			continue
		}
		stuck = true
		// An item that its rules tie to the present workers waits for them, if one is large enough.
		if !r.someTypeHolds(it) && (it.acceptsNewWorker() || !r.someWorkerHolds(it)) {
			verdicts[it.index] = isUnfulfillable
		}
	}
	if limited && !stuck {
		return isAtMax
	}
	return isWaiting
}

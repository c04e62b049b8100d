package strategy

import (
	"maps"
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// assumption is a way in which the workers might be later.
type assumption uint8

const (
	boundedSlotsFreed assumption = iota
	allSlotsFreed
)

var assumptions = [...]func(slots.Worker) slots.Worker{boundedSlotsFreed: freed, allSlotsFreed: emptied}

// assuming returns the index of the workers as they would be, with no catalogue.
func (x *Index) assuming(a assumption) *Index {
	if x.whatIfs[a] == nil {
		workers := x.present()
		for w := range workers {
			workers[w] = assumptions[a](workers[w])
		}
		x.whatIfs[a] = NewIndex(slots.Snapshot{Workers: workers})
	}
	return x.whatIfs[a]
}

// placeAll returns the ids of registered workers on which the members could all be placed at once, or nil.
// The search has a step budget, and finds none if that runs out.
func (x *Index) placeAll(members []slots.Demand, by slots.Balance) (ids []string) {
	bulk := slices.Clone(members)
	for i := range bulk {
		bulk[i].Bulk, bulk[i].NoNewWorkers = "all", true
	}
	r := newRound(x, bulk)
	defer r.rewind(0)
	r.greedy(by, olderFirst)
	for _, s := range r.assignments {
		if s != unassigned {
			ids = append(ids, x.workers[s.worker].ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Fits reports whether the members could all be placed now.
func (x *Index) Fits(members []slots.Demand) bool {
	return len(members) == 0 || x.placeAll(members, x.policy.Mode) != nil
}

// Fulfillable reports whether the members could all be placed at once on the registered, unblocked
// workers, once every bounded slot is freed. Hard rules count; claims, which pass, do not.
func (x *Index) Fulfillable(members []slots.Demand) bool {
	return x.assuming(boundedSlotsFreed).Fits(members)
}

// WorkersToEmpty returns the ids of the workers to claim for some members of one job: those that are
// likely to be empty soonest, and would then hold them all. It returns nil if there are none.
// With staying, the slots that their job has are not expected to go.
func (x *Index) WorkersToEmpty(members []slots.Demand, staying bool) []string {
	later, job := x.assuming(allSlotsFreed), members[0].Job
	if staying {
		for w := range x.tasks[job] {
			worker := emptied(x.workers[w])
			defer later.set(worker)
			worker.Free = maps.Clone(worker.Total)
			for _, s := range worker.Slots {
				if s.Job == job {
					addTo(worker.Free, s.Profile, -1)
				}
			}
			later.set(worker)
		}
	}
	return later.placeAll(members, emptiest)
}

func addTo(sum, p slots.Profile, sign int64) {
	for name, amount := range p {
		sum[name] += sign * amount
	}
}

// emptied returns the worker with all of it free, and no claim. Its slots still count for rules and rankings.
func emptied(w slots.Worker) slots.Worker {
	w.Free, w.ClaimedBy = w.Total, ""
	return w
}

// freed returns the worker without its bounded slots and its claim.
func freed(w slots.Worker) slots.Worker {
	w.ClaimedBy = ""
	bounded := func(s slots.HeldSlot) bool { return s.Bounded }
	if !slices.ContainsFunc(w.Slots, bounded) {
		return w
	}
	free := slots.Profile{}
	maps.Copy(free, w.Free)
	for _, s := range w.Slots {
		if s.Bounded {
			addTo(free, s.Profile, 1)
		}
	}
	w.Free, w.Slots = free, slices.DeleteFunc(slices.Clone(w.Slots), bounded)
	return w
}

func fitsFree(w slots.Worker, d slots.Demand) bool {
	if len(d.Profiles) == 0 {
		share := w.Total.Share(w.DefaultSlots)
		return !share.Fits(nil) && share.Fits(w.Free)
	}
	return slices.ContainsFunc(d.Profiles, func(p slots.Profile) bool { return p.Fits(w.Free) })
}

// CouldHold reports whether the worker, if emptied, would be large enough for the demand, is the one
// that it is pinned to, if any, and has a known place at the level of each hard rule that the demand
// states. It looks neither at the worker's state nor at where the job's other slots lie.
func CouldHold(w slots.Worker, d slots.Demand) bool {
	if d.Locality.Worker != "" && d.Locality.Worker != w.ID {
		return false
	}
	w.Free = w.Total
	return fitsFree(w, d) && !slices.ContainsFunc(d.Locality.Rules, func(rule slots.Rule) bool {
		return rule.Hard && rule.Level != slots.LevelWorker && w.Place[rule.Level] == ""
	})
}

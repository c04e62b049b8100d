package strategy

import (
	"maps"
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// Fulfillable reports whether the members could all be placed at once on the registered, unblocked
// workers, once every bounded slot is freed. Hard rules count; claims, which pass, do not. The search
// has a step budget, and the answer is no if that runs out: no strategy would find the placement.
func Fulfillable(snap slots.Snapshot, members []slots.Demand) bool {
	if len(members) == 0 {
		return true
	}
	if l := members[0].Locality; len(members) == 1 && len(l.Labels)+len(l.Rules) == 0 {
		return slices.ContainsFunc(snap.Workers, func(w slots.Worker) bool {
			return classOf(&w) == registered && CouldHold(w, members[0]) && fitsFree(freed(w), members[0])
		})
	}
	later := slots.Snapshot{Workers: make([]slots.Worker, len(snap.Workers))}
	for w, worker := range snap.Workers {
		later.Workers[w] = freed(worker)
	}
	bulk := slices.Clone(members)
	for i := range bulk {
		bulk[i].Bulk, bulk[i].NoNewWorkers = "all", true
	}
	r := newRound(&later, bulk)
	r.firstFit()
	return r.seated(r.items[0])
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
			for name, amount := range s.Profile {
				free[name] += amount
			}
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

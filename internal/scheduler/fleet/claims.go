package fleet

import (
	"fmt"
	"maps"
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// claim keeps later requests off the workers that one which has waited long needs, so that they empty for it.
type claim struct {
	request *Request // nil if there is no claim
	members int
	workers []*worker
}

// renewClaim gives the claim to the first request of the line that has waited for ClaimAfter, and that
// some workers could hold. A request keeps its workers for as long as they can take slots.
func (f *Fleet) renewClaim(line []*Request) {
	tried := map[[2]string]bool{}
	for _, r := range line {
		if ripe := r.Submitted.Add(f.config.ClaimAfter); ripe.After(f.host.Now()) {
			f.roundAt(ripe)
			continue
		}
		key := [2]string{r.job.name, r.Digest}
		if r.streaming() && !r.Bulk && !r.hasRules() { // the slots of a job differ in more than what counts here
			key[1] = fmt.Sprint(r.Members[0].Profiles, r.Members[0].Locality.Worker)
		}
		if f.gated(r) {
			key[1] = ""
		}
		if tried[key] || r.reason == ForWorker || r.reason == OverQuota {
			continue
		}
		tried[key] = true
		gang := f.gangOf(r, line)
		closed := func(w *worker) bool { return !w.open() || f.workers[w.ID] != w }
		if c := f.claim; c.request == r && c.members == len(gang) && !slices.ContainsFunc(c.workers, closed) {
			return
		}
		// A streaming job keeps the slots that it has until it has them all.
		if ids := f.indexed().WorkersToEmpty(gang, r.streaming()); ids != nil && !f.yields(r, ids) {
			f.dropClaim()
			f.claim = claim{request: r, members: len(gang)}
			for _, id := range ids {
				w := f.workers[id]
				w.ClaimedBy = gang[0].ID
				f.claim.workers = append(f.claim.workers, w)
				f.outdate(w)
			}
			return
		}
	}
	f.dropClaim()
}

// yields reports whether a request leaves some workers unclaimed because they have room for it now, and
// other slots of its job prefer one. The strategy then chooses among them, so that each returns to its node.
func (f *Fleet) yields(r *Request, ids []string) bool {
	preferred := func(id string) bool {
		return r.job.preferred[id]+r.job.preferred[f.workers[id].Place[slots.LevelNode]] > 0
	}
	return r.streaming() && !f.gated(r) && r.job.requests > 1 && slices.ContainsFunc(ids, preferred) && f.FitsWithout([]*Request{r}, nil)
}

// gangOf returns the demands that are granted together with a request's, its own first.
func (f *Fleet) gangOf(r *Request, line []*Request) []slots.Demand {
	gang := f.appendDemands(nil, r)
	if !f.gated(r) {
		return gang
	}
	for _, other := range line {
		if other != r && other.job == r.job && f.gated(other) {
			gang = f.appendDemands(gang, other)
		}
	}
	return gang
}

func (f *Fleet) dropClaim() {
	for _, w := range f.claim.workers {
		w.ClaimedBy = ""
		f.outdate(w)
	}
	f.claim = claim{}
}

// FitsWithout reports whether some requests that wait could all be granted if others gave up their
// slots, and no worker were claimed.
func (f *Fleet) FitsWithout(waiting, granted []*Request) bool {
	index, freed := f.indexed(), map[*worker][]*Slot{}
	for _, w := range f.claim.workers {
		freed[w] = nil
	}
	for _, r := range granted {
		for _, slot := range r.slots {
			freed[slot.worker] = append(freed[slot.worker], slot)
		}
	}
	for w, list := range freed {
		if !f.isIndexed(w) {
			continue
		}
		later := worker{Worker: w.forStrategy()}
		later.Free, later.ClaimedBy = maps.Clone(w.Free), ""
		for _, slot := range list {
			later.take(slot.Profile, -1)
		}
		index.Set(later.Worker)
		f.outdate(w)
	}
	var demands []slots.Demand
	for _, r := range waiting {
		demands = f.appendDemands(demands, r)
	}
	return index.Fits(demands)
}

// Serve holds a round for some requests alone, ahead of the line and of any claim.
func (f *Fleet) Serve(requests []*Request) {
	f.dropClaim()
	f.hear(requests, false)
	f.owe(wholeLine)
}

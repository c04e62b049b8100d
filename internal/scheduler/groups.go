package scheduler

import (
	"maps"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/planning"
)

type groupKey struct{ owner, job, group string }

func (r *request) groupKey() groupKey { return groupKey{r.owner, r.ask.job, r.group} }

// sharingGroup is the tickets of one group. Each waits with the priority of its first request.
type sharingGroup struct {
	tickets []*ticket // oldest first
	// taken is, by vertex, how many tickets from the first on are known to have one of its tasks.
	taken map[string]int
}

// vertex returns the "map" of the task "map#3".
func (r *request) vertex() string {
	name, _, _ := strings.Cut(r.ask.task, "#")
	return name
}

// ticketToShare returns the oldest ticket of r's sharing group that has no task of r's vertex, or nil.
func (s *Scheduler) ticketToShare(r *request) (*ticket, error) {
	g := s.shared[r.groupKey()]
	if g == nil {
		return nil, nil
	}
	if !sameSlot(g.tickets[0].ask.members[0], r.ask.members[0]) {
		return nil, failf(GroupConflict, "the slots of group %q have another jobspec or profile; a group has only one", r.group)
	}
	vertex := r.vertex()
	for _, t := range g.tickets[g.taken[vertex]:] {
		if vertex == "" || !slices.ContainsFunc(t.sharers, func(other *request) bool { return other.vertex() == vertex }) {
			return t, nil
		}
		g.taken[vertex]++
	}
	return nil, nil
}

func sameSlot(a, b member) bool {
	if a.spec == nil || b.spec == nil {
		return a.spec == b.spec && a.locality.Worker == b.locality.Worker && slices.EqualFunc(a.profiles, b.profiles, maps.Equal)
	}
	return a.spec.Duration == b.spec.Duration && a.spec.Queue == b.spec.Queue && string(planning.AppendKey(nil, a.spec)) == string(planning.AppendKey(nil, b.spec))
}

// offerToShare lists a new ticket in its request's group, if it has one.
func (s *Scheduler) offerToShare(t *ticket) {
	if r := t.sharers[0]; r.group != "" {
		if s.shared[r.groupKey()] == nil {
			s.shared[r.groupKey()] = &sharingGroup{taken: map[string]int{}}
		}
		g := s.shared[r.groupKey()]
		g.tickets = append(g.tickets, t)
	}
}

// stopSharing notes that a request is about to leave its ticket.
func (s *Scheduler) stopSharing(r *request) {
	g := s.shared[r.groupKey()]
	if g == nil {
		return
	}
	delete(g.taken, r.vertex())
	if len(r.ticket.sharers) > 1 {
		return
	}
	clear(g.taken)
	g.tickets = slices.DeleteFunc(g.tickets, func(t *ticket) bool { return t == r.ticket })
	if len(g.tickets) == 0 {
		delete(s.shared, r.groupKey())
	}
}

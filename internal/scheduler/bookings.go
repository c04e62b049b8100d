package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/scheduler/fleet"
	"github.com/slotwise/slotwise/internal/scheduler/timer"
	"github.com/slotwise/slotwise/slots"
)

// bookingOwner owns the requests of workers, so that queues and quotas can name them.
const bookingOwner = "workers"

// bookings has the requests by which workers hold parts of the machine. Changes to a worker or to its
// request are only noted, and are followed up once neither the fleet nor the queue is at work.
type bookings struct {
	byWorker map[string]*booking
	outdated []string // workers
}

type booking struct {
	request *request
	// stopping is set while a lost worker may still be running on the hosts.
	stopping timer.Timer
}

func (b *bookings) outdate(worker string) {
	if worker != "" {
		b.outdated = append(b.outdated, worker)
	}
}

func (b *bookings) add(r *request) {
	if b.byWorker == nil {
		b.byWorker = map[string]*booking{}
	}
	b.byWorker[r.worker] = &booking{request: r}
}

func needsBooking(w *Worker) bool { return w != nil && (w.State == WorkerQueued || w.Hosts != "") }

// noteBookedWorker follows a change to a worker that is on the machine, or is to be.
func (s *Scheduler) noteBookedWorker(change fleet.Change, w *Worker) {
	s.bookings.outdate(w.ID)
	if change == fleet.Lost {
		s.awaitStop(w.ID, s.now)
	}
}

// awaitStop keeps the hosts of a lost worker until it is said to have stopped, or has had time to.
func (s *Scheduler) awaitStop(worker string, from time.Time) {
	if b := s.bookings.byWorker[worker]; b != nil && b.request.state == Granted {
		s.timers.Start(&b.stopping, from.Add(s.config.Workers.HeartbeatTimeout), func() { s.bookings.outdate(worker) })
	}
}

// confirmStop frees the hosts of a lost worker, and reports whether there is such a one.
func (s *Scheduler) confirmStop(worker string) bool {
	b := s.bookings.byWorker[worker]
	if b == nil || !b.stopping.IsSet() {
		return false
	}
	s.timers.Stop(&b.stopping)
	s.bookings.outdate(worker)
	return true
}

// runFleet holds the fleet's rounds, and brings the bookings in line with the workers.
func (s *Scheduler) runFleet() {
	s.fleet.Run()
	if len(s.bookings.outdated) == 0 {
		return
	}
	s.together = true // all that is asked for or freed here shares one pass over the queue
	s.followBookings()
	s.together = false
	s.schedule()
	s.followBookings()
}

func (s *Scheduler) followBookings() {
	for len(s.bookings.outdated) > 0 {
		id := s.bookings.outdated[0]
		s.bookings.outdated = s.bookings.outdated[1:]
		s.followBooking(id)
	}
}

func (s *Scheduler) followBooking(id string) {
	w, b := s.fleet.Worker(id), s.bookings.byWorker[id]
	switch {
	case !needsBooking(w):
		if b != nil && !b.stopping.IsSet() {
			delete(s.bookings.byWorker, id)
			if b.request.ticket != nil {
				s.cancel(b.request, fmt.Sprintf("worker %q is gone", id))
			}
		}
	case b == nil && w.State == WorkerQueued:
		if err := s.book(w); err != nil {
			s.fleet.Lose(id, "it cannot be booked on the machine: "+err.Error())
		}
	case b == nil:
		s.fleet.Lose(id, "its booking has ended")
	case b.request.ticket == nil:
		s.fleet.Lose(id, strings.TrimSuffix(fmt.Sprintf("its booking is %s: %s", b.request.state, b.request.cause), ": "))
	case b.request.state == Granted && b.request.ticket.jobs[0].preemptedFor != "":
		s.fleet.Lose(id, "its booking is being preempted")
	case b.request.state == Granted && w.State == WorkerQueued:
		if hosts := s.hostsOf(b.request.ticket.jobs[0].id); hosts != "" {
			s.fleet.Booked(id, hosts)
		} else {
			s.fleet.Lose(id, "its jobspec holds nothing on a node")
		}
	}
}

// book submits a worker's jobspec like anyone's. It waits for as long as the worker is wanted.
func (s *Scheduler) book(w *Worker) error {
	ask, err := ParseAsk([]byte(s.config.Workers.Jobspecs[w.Type]), storedLimits)
	if err != nil {
		return err
	} else if ask.Spec() == nil {
		return fmt.Errorf("type %q has no jobspec", w.Type)
	}
	r := &request{id: "worker:" + w.ID, owner: bookingOwner, mode: Queued, timeout: NoTimeout, digest: ask.digest, ask: ask, worker: w.ID}
	for n := 2; s.requests[r.id] != nil; n++ {
		r.id = fmt.Sprintf("worker:%s:%d", w.ID, n)
	}
	if err := s.submit(r, nil); err != nil {
		return err
	}
	s.bookings.add(r)
	return nil
}

// hostsOf returns the nodes on which a job holds something, as a hostlist.
func (s *Scheduler) hostsOf(job int64) string {
	a, _ := s.machine.Job(job)
	g, nodes := s.Graph(), map[graph.Vertex]bool{}
	for p := range a.Picks() {
		for v := p.Vertex; v < p.Vertex+graph.Vertex(max(p.Count, 1)); v++ {
			if g.TypeName(v) == slots.LevelNode {
				nodes[v] = true
			}
		}
	}
	var hosts hostlist.Encoder
	for _, v := range slices.Sorted(maps.Keys(nodes)) {
		hosts.Add([]byte(g.Name(v)))
	}
	return string(hosts.Append(nil))
}

// placeOnHosts returns a place whose node is one of a worker's hosts: the given one, or else the first.
func placeOnHosts(given map[string]string, hosts string) map[string]string {
	list, _ := hostlist.Parse(hosts) // hostsOf has written it
	place := map[string]string{}
	maps.Copy(place, given)
	for first := range list.All() {
		if !list.Contains(given[slots.LevelNode]) {
			place[slots.LevelNode] = first
		}
		break
	}
	return place
}

// restoreBookings pairs the stored workers and requests again.
func (s *Scheduler) restoreBookings(c *contents) {
	var live []*request
	for _, r := range s.requests {
		if r.worker != "" && r.ticket != nil {
			live = append(live, r)
		}
	}
	slices.SortFunc(live, func(a, b *request) int { return cmp.Compare(a.sequence, b.sequence) })
	for _, r := range live {
		s.bookings.add(r)
		s.bookings.outdate(r.worker)
		if !needsBooking(s.fleet.Worker(r.worker)) {
			s.awaitStop(r.worker, s.resumed)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.workers)) {
		if s.bookings.byWorker[id] == nil && needsBooking(s.fleet.Worker(id)) {
			s.bookings.outdate(id)
		}
	}
}

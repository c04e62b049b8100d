package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/graphcodec"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/slots"
)

// ErrEmpty is Restore's error for a store that holds nothing. Start it with New.
var ErrEmpty = errors.New("the store is empty")

// Origin returns the Digest of the graph that the store was made with, whatever has changed since.
func (s *Scheduler) Origin() string { return s.origin }

// contents is a store's records, by what follows the prefixes of their keys.
type contents struct {
	records   int
	origin    string
	graph     []byte
	counters  counters
	vertices  map[string]*vertexJSON
	jobs      map[string]*jobJSON
	keys      map[string]*keyJSON
	requests  map[string]*requestJSON
	workers   map[string]*workerJSON
	dataflows map[string]*dataflowJSON
}

func (c *contents) read(key string, value []byte) error {
	c.records++
	prefix, name, _ := strings.Cut(key, "/")
	switch {
	case key == OriginKey:
		c.origin = string(value)
	case key == graphKey:
		c.graph = value
	case key == countersKey:
		return json.Unmarshal(value, &c.counters)
	case prefix+"/" == vertexPrefix:
		return get(&c.vertices, name, value)
	case prefix+"/" == jobPrefix:
		return get(&c.jobs, name, value)
	case prefix+"/" == keyPrefix:
		return get(&c.keys, name, value)
	case prefix+"/" == requestPrefix:
		return get(&c.requests, name, value)
	case prefix+"/" == workerPrefix:
		return get(&c.workers, name, value)
	case prefix+"/" == dataflowPrefix:
		return get(&c.dataflows, name, value)
	default:
		return errors.New("no record has such a key")
	}
	return nil
}

func get[T storable](all *map[string]*T, name string, value []byte) error {
	if *all == nil {
		*all = map[string]*T{}
	}
	(*all)[name] = new(T)
	return json.Unmarshal(value, (*all)[name])
}

// Restore returns the scheduler whose changes were stored, given a Store's Load. No job moves,
// whatever the configuration now is. Workers have from now until their timeouts to be heard from.
func Restore(load func(visit func(key string, value []byte) error) error, config Config, now time.Time) (*Scheduler, error) {
	var c contents
	if err := load(func(key string, value []byte) error {
		if err := c.read(key, value); err != nil {
			return fmt.Errorf("%w: record %q: %v", store.ErrDamaged, key, err)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if c.records == 0 {
		return nil, ErrEmpty
	}
	g, err := graphcodec.Decode(c.graph, config.Graph)
	if err != nil {
		return nil, fmt.Errorf("the stored graph: %w", err)
	}
	s, err := newScheduler(g, config)
	if err != nil {
		return nil, err
	}
	s.origin, s.counters, s.now = c.origin, c.counters, time.UnixMilli(c.counters.Now)
	s.resumed = time.UnixMilli(now.UnixMilli())
	s.machine.Advance(s.now.Unix())
	s.restoreWorkers(c.workers, now)
	for _, step := range []func(*contents) error{s.restoreVertices, s.restoreJobs, s.restoreRequests} {
		if err := step(&c); err != nil {
			return nil, fmt.Errorf("%w: %v", store.ErrDamaged, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.keys)) {
		key := &usedKey{name: name, digest: c.keys[name].Digest, job: c.keys[name].Job}
		if s.keys[name] = key; s.jobs.byID[key.job] != nil {
			s.jobs.byID[key.job].key = key
		} else {
			s.expireKey(key, time.UnixMilli(c.keys[name].Expiry))
		}
	}
	s.journal.changed, s.journal.listed = nil, nil // all of that is stored already
	s.failImpossible()
	s.queue.sweepNow()
	s.queue.restored = true
	s.queue.replan, s.queue.rejudge, s.fleet.whole = true, true, true
	return s, nil
}

func (s *Scheduler) restoreWorkers(stored map[string]*workerJSON, now time.Time) {
	ids := slices.SortedFunc(maps.Keys(stored), func(a, b string) int { return cmp.Compare(stored[a].Sequence, stored[b].Sequence) })
	for _, id := range ids {
		r := stored[id]
		s.addWorker(&worker{owner: r.Owner, sequence: r.Sequence, idleSince: time.UnixMilli(r.IdleSince), Worker: slots.Worker{
			ID: id, Type: r.Type, State: r.State, Blocked: r.Blocked, Total: r.Total, DefaultSlots: r.DefaultSlots, Place: r.Place,
		}}, now)
	}
}

func (s *Scheduler) restoreVertices(c *contents) error {
	g := s.Graph()
	for name, stored := range c.vertices {
		n, err := strconv.ParseInt(name, 10, 32)
		v := graph.Vertex(n)
		if err != nil || !g.Has(v) {
			return fmt.Errorf("the graph has no vertex %q", name)
		}
		s.journal.vertices[v] = true
		s.machine.SetDown(v, stored.Down)
		for _, p := range g.Properties(v) {
			g.DeleteProperty(v, p.Key)
		}
		for key, value := range stored.Properties {
			g.SetProperty(v, key, value)
		}
	}
	return nil
}

func (s *Scheduler) restoreJobs(c *contents) error {
	for _, name := range slices.Sorted(maps.Keys(c.jobs)) {
		stored := c.jobs[name]
		id, err := strconv.ParseInt(name, 10, 64)
		if err != nil || id < 1 || id > s.counters.Job {
			return fmt.Errorf("%q is not the id of a job", name)
		}
		j := &job{id: id, owner: stored.Owner}
		s.jobs.add(j)
		if stored.Slot == nil {
			if err := s.machine.RestoreJob(id, stored.Placement); err != nil {
				return err
			}
			s.watchJob(j)
			continue
		}
		w := s.fleet.workers[stored.Slot.Worker]
		if w == nil || w.State != slots.WorkerRegistered {
			return fmt.Errorf("job %d is on worker %q, which is not registered", id, stored.Slot.Worker)
		}
		j.slot = &workerSlot{*stored.Slot, stored.Since, w}
		if err := s.bookSlot(id, w, j.slot.Profile); err != nil {
			return fmt.Errorf("job %d: %w", id, err)
		}
	}
	return nil
}

func (s *Scheduler) restoreRequests(c *contents) error {
	for _, id := range slices.Sorted(maps.Keys(c.dataflows)) {
		stored := c.dataflows[id]
		d := &dataflow{id: id, stored: *stored, index: map[string]int{}}
		for i, slot := range stored.Slots {
			d.index[slot.Request] = i
		}
		if s.fleet.dataflows[id] = d; stored.Failure != "" {
			s.expireDataflow(d)
		}
	}
	ids := slices.SortedFunc(maps.Keys(c.requests), func(a, b string) int {
		x, y := c.requests[a], c.requests[b]
		return cmp.Or(cmp.Compare(x.Expiry, y.Expiry), cmp.Compare(x.Claim, y.Claim), cmp.Compare(x.Sequence, y.Sequence), cmp.Compare(a, b))
	})
	asks := map[string]*Ask{} // many requests are the same
	var last *claim
	for _, id := range ids {
		stored := c.requests[id]
		r := &request{id: id, owner: stored.Owner, group: stored.Group, mode: stored.Mode, priority: stored.Priority,
			timeout: time.Duration(stored.Timeout) * time.Millisecond, digest: stored.Digest, binding: stored.Binding, sequence: stored.Sequence,
			submitted: time.UnixMilli(stored.Submitted), state: stored.State, cause: stored.Cause, dataflow: s.fleet.dataflows[stored.Dataflow]}
		if s.requests[id] = r; r.state != Pending && r.state != Granted {
			s.remember(r, time.UnixMilli(stored.Expiry))
			continue
		}
		if r.ask = asks[string(stored.Ask)]; r.ask == nil {
			// It was within the limits of its day.
			var err error
			if r.ask, err = ParseAsk(stored.Ask, jobspec.Limits{Bytes: math.MaxInt32, Levels: 1000, Requests: math.MaxInt32}); err != nil {
				return fmt.Errorf("request %q: %w", id, err)
			}
			asks[string(stored.Ask)] = r.ask
		}
		if last != nil && last.sequence == stored.Claim {
			last.sharers, r.claim = append(last.sharers, r), last
			s.recountTasks(last)
		} else if err := s.restoreClaim(r, stored); err != nil {
			return fmt.Errorf("request %q: %w", id, err)
		}
		if last = r.claim; r.state == Pending {
			if s.waiting++; r.onBatchClock() && stored.Stuck != 0 {
				last.stuck = time.UnixMilli(stored.Stuck)
			}
			s.startClock(r)
		}
	}
	for _, id := range s.jobs.order {
		if j := s.jobs.byID[id]; j.slot != nil && j.claim == nil {
			return fmt.Errorf("no request has the slot of job %d", id)
		}
	}
	return nil
}

func (s *Scheduler) restoreClaim(r *request, stored *requestJSON) error {
	c := &claim{sharers: []*request{r}, ask: r.ask, sequence: stored.Claim, priority: stored.ClaimPriority}
	r.claim = c
	s.offerToShare(c)
	if r.ask.onWorkers() {
		c.flow = s.flowOf(c)
		s.joinFlow(c)
	}
	switch {
	case r.state == Granted && len(stored.Jobs) != len(r.ask.members):
		return errors.New("it is granted, but lacks its jobs")
	case r.state == Pending && r.ask.onWorkers():
		s.waitForWorkers(c)
	case r.state == Pending:
		s.classify(c)
		s.enqueue(c)
	}
	for index, id := range stored.Jobs {
		j := s.jobs.byID[id]
		if j == nil || j.claim != nil || (j.slot != nil) != r.ask.onWorkers() || r.state != Granted {
			return fmt.Errorf("job %d is missing, or is not its own", id)
		}
		if j.claim, c.jobs = c, append(c.jobs, j); j.slot != nil {
			s.holdSlot(j, index)
		}
	}
	return nil
}

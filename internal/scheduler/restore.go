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
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/scheduler/fleet"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/jobspec"
)

// ErrEmpty is Restore's error for a store that holds nothing. Start it with New.
var ErrEmpty = errors.New("the store is empty")

// Origin returns the Digest of the graph that the store was made with, and of each that has replaced it.
func (s *Scheduler) Origin() string { return s.origin }

// contents is a store's records, by what follows the prefixes of their keys.
type contents struct {
	records    int
	origin     string
	graph      []byte
	counters   counters
	vertices   map[string]*vertexJSON
	jobs       map[string]*jobJSON
	edits      map[string][]byte
	drains     map[string]*drainJSON
	uses       map[string]*useJSON
	amendments map[string]*amendmentJSON
	keys       map[string]*keyJSON
	requests   map[string]*requestJSON
	workers    map[string]*workerJSON
	dataflows  map[string]*dataflowJSON

	amended map[string][]amendmentJSON // by job
	doomed  []doomed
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
	case prefix+"/" == amendmentPrefix:
		return get(&c.amendments, name, value)
	case prefix+"/" == editPrefix:
		c.edits[name] = value
	case prefix+"/" == drainPrefix:
		return get(&c.drains, name, value)
	case prefix+"/" == usePrefix:
		return get(&c.uses, name, value)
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
	c := contents{edits: map[string][]byte{}}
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
	var edits [][]byte
	for _, name := range slices.Sorted(maps.Keys(c.edits)) {
		edits = append(edits, c.edits[name])
		if err == nil {
			g, err = graphcodec.ApplyEdit(g, c.edits[name])
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the stored graph: %w", err)
	}
	s, err := newScheduler(g, config)
	if err != nil {
		return nil, err
	}
	s.origin, s.counters, s.now = c.origin, c.counters, time.UnixMilli(c.counters.Now)
	s.machine.LastJob, s.resumed = c.counters.Job, time.UnixMilli(now.UnixMilli())
	s.journal.edits = edits
	s.restoreWorkers(c.workers, now)
	s.restoreUses(c.uses)
	for _, step := range []func(*contents) error{s.applyAmendments, s.restoreVertices, s.restoreJobs, s.restoreDrains, s.restoreRequests} {
		if err := step(&c); err != nil {
			return nil, fmt.Errorf("%w: %v", store.ErrDamaged, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.keys)) {
		key := &usedKey{name: name, digest: c.keys[name].Digest, job: c.keys[name].Job}
		s.keys[name] = key
		if s.jobs[key.job] != nil {
			s.jobs[key.job].key = key
		} else {
			s.expireKey(key, time.UnixMilli(c.keys[name].Expiry))
		}
	}
	s.fleet.FollowDrains()
	s.restoreBookings(&c)
	s.flush() // all of that is stored already
	// What follows is new, and is stored with the first command.
	s.startClocks(&c)
	s.findStranded()
	s.failImpossible()
	s.queue.Changed()
	s.watchShares()
	return s, nil
}

func (s *Scheduler) restoreWorkers(stored map[string]*workerJSON, now time.Time) {
	ids := slices.SortedFunc(maps.Keys(stored), func(a, b string) int { return cmp.Compare(stored[a].Sequence, stored[b].Sequence) })
	for _, id := range ids {
		r := stored[id]
		s.fleet.RestoreWorker(&Worker{ID: id, Owner: r.Owner, Sequence: r.Sequence, Type: r.Type, State: r.State, Blocked: r.Blocked,
			Total: r.Total, DefaultSlots: r.DefaultSlots, Place: r.Place, IdleSince: fromMillis(r.IdleSince), Hosts: r.Hosts}, now)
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
	return s.takeMachineQueues()
}

// applyAmendments brings each placement up to date by itself, while the machine is still empty:
// what a job has released may be another's by now.
func (s *Scheduler) applyAmendments(c *contents) error {
	c.amended = map[string][]amendmentJSON{}
	for _, name := range slices.Sorted(maps.Keys(c.amendments)) {
		job, _, _ := strings.Cut(name, "/")
		c.amended[job] = append(c.amended[job], *c.amendments[name])
	}
	const scratch = 1
	for name, amendments := range c.amended {
		stored := c.jobs[name]
		if stored == nil {
			return fmt.Errorf("there are amendments, but no job %q", name)
		}
		var end int64
		for _, a := range amendments {
			end = cmp.Or(a.End, end)
		}
		ranks, err := releasedBy(amendments)
		if err = cmp.Or(err, s.machine.RestoreJob(scratch, stored.Placement)); err == nil && ranks.Len() > 0 {
			err = s.machine.ReleaseRanks(scratch, ranks)
		}
		if end != 0 {
			s.machine.ForceEnd(scratch, end)
		}
		if err == nil {
			stored.Placement, err = s.machine.SaveJob(nil, scratch)
		}
		if err != nil {
			return fmt.Errorf("job %q: %w", name, err)
		}
		s.machine.End(scratch)
	}
	return nil
}

func releasedBy(amendments []amendmentJSON) (idset.Set, error) {
	var ranks []int64
	for _, a := range amendments {
		set, err := idset.Parse(a.Released)
		if err != nil || set.Len() > int64(graph.DefaultLimits().Vertices) {
			return set, fmt.Errorf("%q is not a set of ranks", text.Excerpt(a.Released))
		}
		ranks = slices.AppendSeq(ranks, set.All())
	}
	return idset.Of(ranks...), nil
}

// storedLimits let anything be read again: it was within the limits of its day.
var storedLimits = jobspec.Limits{Bytes: math.MaxInt32, Levels: 1000, Requests: math.MaxInt32}

func (s *Scheduler) restoreJobs(c *contents) error {
	s.machine.Advance(s.now.Unix())
	for _, name := range slices.Sorted(maps.Keys(c.jobs)) {
		stored := c.jobs[name]
		id, err := strconv.ParseInt(name, 10, 64)
		if err != nil || id < 1 || id > s.counters.Job {
			return fmt.Errorf("%q is not the id of a job", name)
		}
		j := &job{id: id, owner: stored.Owner, since: stored.Since, source: stored.Jobspec, submitted: stored.Submitted, priority: stored.Priority,
			preemptibleAfter: stored.PreemptibleAfter, preemptedFor: stored.PreemptedFor, amendments: c.amended[name]}
		if stored.Slot != nil {
			j.slot = &fleet.Slot{Cut: *stored.Slot, Job: id}
			s.machine.Accounts.Charge(id, j.owner, machine.Amounts(j.slot.Profile))
		} else if err := s.machine.RestoreJob(id, stored.Placement); err != nil {
			return err
		} else {
			a, _ := s.machine.Job(id)
			s.machine.Accounts.Charge(id, j.owner, machine.Held(a))
		}
		if j.source != nil {
			j.spec = s.reread(j.source)
		}
		if slices.ContainsFunc(j.amendments, func(a amendmentJSON) bool { return a.Released != "" }) {
			s.released[id] = true
		}
		s.listJob(j)
		s.journal.note(j, false)
	}
	return nil
}

// reread returns a reservation's jobspec. If its text no longer reads, or its queue is gone, it just cannot move.
func (s *Scheduler) reread(source []byte) *jobspec.Jobspec {
	ask, err := ParseAsk(source, storedLimits)
	if err != nil || ask.Spec() == nil {
		return nil
	}
	terms, err := s.termsOf(application{specs: ask.specs()})
	if err != nil {
		return nil
	}
	return terms.need.Members[0].Spec
}

package scheduler

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/graphdiff"
	"github.com/slotwise/slotwise/internal/format/queuedoc"
)

// ReplaceMachine makes the machine equal to another, and its queues too unless the configuration lists some.
// Jobs lose what is removed, as with Shrink. What is drained stays so.
type ReplaceMachine struct {
	Graph      *graph.Graph
	Difference *Difference // if not nil, it receives what changed
}

// Difference is what a ReplaceMachine changes.
type Difference struct {
	Changes  []graphdiff.Change
	Jobs     []int64 // that lose resources
	Warnings []string
}

// replacement is a ReplaceMachine that has passed all checks.
type replacement struct {
	Difference
	edit   *graphdiff.Edit
	queues []QueueConfig
}

// Compare returns what a ReplaceMachine would change, or its error.
func (s *Scheduler) Compare(g *graph.Graph) (Difference, error) {
	r, err := s.prepareReplacement(g)
	return r.Difference, err
}

func (s *Scheduler) prepareReplacement(g *graph.Graph) (r replacement, err error) {
	if edges := g.Subsystem(s.config.Matching.Subsystem); edges == nil || edges.Root() == graph.None {
		return r, failf(Invalid, "the machine has no root in subsystem %q", s.config.Matching.Subsystem)
	}
	r.queues, err = queuesOf(g)
	if err != nil {
		return r, &Error{Invalid, err}
	}
	r.edit, err = graphdiff.New(s.Graph(), g, s.machine.Down)
	if err != nil {
		return r, &Error{Invalid, err}
	}
	r.Changes, r.Warnings = r.edit.Changes(), r.edit.Warnings
	if s.listsQueues && len(r.queues) > 0 {
		r.Warnings = append(r.Warnings, "the file's queues are not used, since the service's configuration lists its own")
	}
	r.Jobs, err = s.jobsLosing(r.edit)
	return r, err
}

// jobsLosing refuses to take from a job what would come back under another vertex, to be booked twice.
func (s *Scheduler) jobsLosing(edit *graphdiff.Edit) (ids []int64, err error) {
	if len(edit.Removed) == 0 {
		return nil, nil
	}
	isReplaced := edit.Replacing()
	for _, id := range slices.Sorted(maps.Keys(s.jobs)) {
		a, _ := s.machine.Job(id)
		if a == nil {
			continue // it is a worker's slot
		}
		for p := range a.Picks() {
			for v := p.Vertex; v < p.Vertex+graph.Vertex(p.Count); v++ {
				if !edit.Removed[v] {
					continue
				}
				if p.Exclusive && isReplaced(v) {
					return nil, failf(Busy, "job %d holds %q, which the file resizes or moves; that can be done once it is free", id, s.Edges().Path(v))
				}
				if len(ids) == 0 || ids[len(ids)-1] != id {
					ids = append(ids, id)
				}
			}
		}
	}
	return ids, nil
}

func (c ReplaceMachine) apply(s *Scheduler, _ *Outcome) error {
	r, err := s.prepareReplacement(c.Graph)
	if err != nil {
		return err
	}
	// The queues come first, so that no request is judged by an old queue on the new machine.
	s.adoptQueues(r.queues)
	if r.edit.Reshaped {
		if err := s.setGraph(r.edit.Graph, r.edit.Removed); err != nil {
			return err
		}
	}
	for _, v := range r.edit.Relabelled {
		graphdiff.SetProperties(s.Graph(), v, r.edit.Graph.Properties(v))
		s.touch(vertexRecord(v))
	}
	if drained := r.edit.Drained; len(drained) > 0 {
		if err := (ChangeResources{Down: new(true), Reason: "down in the machine's file"}).changeStatus(s, drained); err != nil {
			return err
		}
		for _, v := range drained {
			s.touch(vertexRecord(v))
		}
	}
	if len(r.edit.Relabelled)+len(r.edit.Drained) > 0 {
		s.machineChanged()
	}
	s.noteOrigin(c.Graph)
	if c.Difference != nil {
		*c.Difference = r.Difference
	}
	return nil
}

// maxOrigins is how many files a store remembers. A standby may have been started with an earlier one.
const maxOrigins = 256

func (s *Scheduler) noteOrigin(g *graph.Graph) {
	if s.config.Volatile {
		return
	}
	digest, known := Digest(g), strings.Fields(s.origin)
	if !slices.Contains(known, digest) {
		known = append(known, digest)
		s.origin = strings.Join(known[max(len(known)-maxOrigins, 0):], " ")
		s.touch(originRecord{})
	}
}

// IsOrigin reports whether a store with that origin was made with g, or has been made equal to it since.
func IsOrigin(origin string, g *graph.Graph) bool {
	return slices.Contains(strings.Fields(origin), Digest(g))
}

// queuesOf returns the queues that a machine's file gave it.
func queuesOf(g *graph.Graph) ([]QueueConfig, error) {
	stored, err := queuedoc.Read(g)
	if err != nil {
		return nil, err
	}
	var sharing Sharing
	duration := func(seconds int64) time.Duration {
		const longest = 1 << 33 // a Duration holds little more
		return time.Duration(min(max(seconds, -1), longest)) * time.Second
	}
	for _, q := range stored {
		sharing.Queues = append(sharing.Queues, QueueConfig{Name: q.Name, Default: q.Default, Requires: q.Requires,
			DefaultTime: duration(q.DefaultTime), MaxTime: duration(q.MaxTime), Max: q.Max, Priority: q.Priority,
			Policy: QueuePolicy(q.Policy), Reservations: q.Reservations})
	}
	return sharing.Queues, sharing.Check()
}

// takeMachineQueues is for a scheduler that has just got its graph.
func (s *Scheduler) takeMachineQueues() error {
	queues, err := queuesOf(s.Graph())
	if err == nil {
		s.adoptQueues(queues)
	}
	return err
}

// adoptQueues puts a machine's queues in force, unless the configuration lists its own.
func (s *Scheduler) adoptQueues(queues []QueueConfig) {
	if s.listsQueues || reflect.DeepEqual(queues, s.config.Queues) {
		return
	}
	s.config.Queues = queues
	s.requeue()
	s.queue.Changed()
}

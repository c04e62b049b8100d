package scheduler

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/jgf"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/format/queuedoc"
	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/traverser"
)

// Find returns the vertices for which an expression of the REPL's find holds.
func (s *Scheduler) Find(expression string) (*traverser.Allocation, error) {
	found, err := s.machine.Traverser.Find(expression)
	if err != nil {
		return nil, &Error{Invalid, err}
	}
	return found, nil
}

// Down reports whether a vertex itself is down.
func (s *Scheduler) Down(v graph.Vertex) bool { return s.machine.Down(v) }

// Targets names vertices by path, and nodes by name or rank. All that it names must exist.
type Targets struct {
	Paths []string
	Hosts hostlist.List
	Ranks idset.Set
}

func (t Targets) resolve(m *machine.Machine) ([]graph.Vertex, error) {
	var vertices []graph.Vertex
	for _, path := range t.Paths {
		found := m.Graph().Lookup(path)
		if len(found) == 0 {
			return nil, failf(NotFound, "no vertex has the path %q", path)
		}
		vertices = append(vertices, found...)
	}
	for name := range t.Hosts.All() {
		found := m.NodesNamed(name)
		if len(found) == 0 {
			return nil, failf(NotFound, "no node has the name %q", name)
		}
		vertices = append(vertices, found...)
	}
	for rank := range t.Ranks.All() {
		found := m.NodesOfRank(rank)
		if len(found) == 0 {
			return nil, failf(NotFound, "no node has the rank %d", rank)
		}
		vertices = append(vertices, found...)
	}
	if len(vertices) == 0 {
		return nil, failf(Invalid, "name some paths, hosts or ranks")
	}
	slices.Sort(vertices)
	return slices.Compact(vertices), nil
}

// ChangeResources drains or resumes vertices, and sets or removes their properties.
// Jobs that are on them stay.
type ChangeResources struct {
	Targets    Targets
	Down       *bool              // nil leaves the status
	Properties map[string]*string // nil removes one
	// Reason says why they are drained. With From or Until, they are so only in that window, which may
	// overlap running jobs. To resume a vertex is also to take it out of its windows.
	Reason      string
	From, Until int64
}

func (c ChangeResources) apply(s *Scheduler, _ *Outcome) error {
	if c.Down == nil && len(c.Properties) == 0 {
		return failf(Invalid, "give a status, or properties")
	}
	if err := c.checkDrain(s.now.Unix()); err != nil {
		return err
	}
	keys := slices.Sorted(maps.Keys(c.Properties))
	for _, key := range keys {
		err := checkText("a property's name", key, maxName)
		if value := c.Properties[key]; err == nil && value != nil {
			err = checkText("a property's value", *value, maxCause)
		}
		if err != nil {
			return err
		} else if key == "" {
			return failf(Invalid, "a property needs a name")
		} else if strings.HasPrefix(key, queuedoc.Prefix) {
			return failf(Invalid, "the property %q is a queue, and changes only with the machine's file", key)
		}
	}
	g := s.Graph()
	vertices, err := c.Targets.resolve(s.machine)
	if err != nil {
		return err
	}
	if err := c.changeStatus(s, vertices); err != nil {
		return err
	}
	for _, v := range vertices {
		for _, key := range keys {
			if value := c.Properties[key]; value != nil {
				g.SetProperty(v, key, *value)
			} else {
				g.DeleteProperty(v, key)
			}
		}
		if len(keys) > 0 || !c.isWindow() {
			s.touch(vertexRecord(v))
		}
	}
	s.machineChanged()
	return nil
}

// machineChanged has all that waits look again. A reservation that has lost nothing stays where it is.
func (s *Scheduler) machineChanged() {
	s.emit(Event{Kind: ResourcesChanged})
	s.queue.Changed()
	s.batch.outdate()
	s.findStranded()
	s.fleet.FollowDrains()
}

// Grow merges a JGF document into the machine, as the REPL's attach does.
type Grow struct{ JGF []byte }

func (c Grow) apply(s *Scheduler, _ *Outcome) error {
	grown, err := jgf.Attach(s.Graph(), bytes.NewReader(c.JGF))
	if err != nil {
		return &Error{Invalid, err}
	}
	return s.setGraph(grown, nil)
}

// Shrink removes vertices, with all that lies only below them. Jobs lose what they held there,
// and a job that is left with nothing ends.
type Shrink struct{ Targets Targets }

func (c Shrink) apply(s *Scheduler, _ *Outcome) error {
	g := s.Graph()
	doomed, err := c.Targets.resolve(s.machine)
	if err != nil {
		return err
	}
	edges := s.Edges()
	if slices.Contains(doomed, edges.Root()) {
		return failf(Invalid, "the root of the machine must stay")
	}
	edit, removed := g.Edit(), map[graph.Vertex]bool{}
	for ; len(doomed) > 0; doomed = doomed[1:] {
		v := doomed[0]
		if removed[v] {
			continue
		}
		removed[v] = true
		edit.Remove(v)
		for _, child := range edges.Children(v) {
			if !slices.ContainsFunc(edges.Parents(child), func(p graph.Vertex) bool { return !removed[p] }) {
				doomed = append(doomed, child)
			}
		}
	}
	shrunk, err := edit.Build()
	if err != nil {
		return &Error{Invalid, err}
	}
	return s.setGraph(shrunk, removed)
}

func (s *Scheduler) setGraph(g *graph.Graph, removed map[graph.Vertex]bool) error {
	lostRanks := ranksAtOrAbove(s.Edges(), s.Graph(), removed)
	before := s.Graph()
	s.leaveDrains(slices.Sorted(maps.Keys(removed)), true) // while they still have names
	changed, renewed, err := s.machine.Regraph(g)
	if err != nil {
		return &Error{Invalid, err}
	}
	s.storeEdit(before, g)
	s.listUnexplained()
	for _, v := range slices.Sorted(maps.Keys(removed)) {
		if s.journal.vertices[v] {
			s.touch(vertexRecord(v))
		}
	}
	// A stored placement is read on the new graph, which must have all that it names, released or not.
	for _, id := range slices.Sorted(maps.Keys(s.released)) {
		released, _ := releasedBy(s.jobs[id].amendments) // they have been read before
		if slices.ContainsFunc(lostRanks, released.Has) {
			s.rewrite(s.jobs[id])
		}
	}
	for _, change := range changed {
		s.followGraph(change)
	}
	if renewed {
		for _, id := range slices.Sorted(maps.Keys(s.jobs)) {
			s.journal.note(s.jobs[id], false)
		}
	}
	s.machineChanged()
	if len(removed) > 0 {
		s.failImpossible()
	}
	return nil
}

func ranksAtOrAbove(edges *graph.Subsystem, g *graph.Graph, vertices map[graph.Vertex]bool) (ranks []int64) {
	seen := map[graph.Vertex]bool{}
	for todo := slices.Collect(maps.Keys(vertices)); len(todo) > 0; todo = todo[1:] {
		if v := todo[0]; !seen[v] {
			seen[v] = true
			ranks, todo = append(ranks, g.Rank(v)), append(todo, edges.Parents(v)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ranks)))
}

func (s *Scheduler) followGraph(change planning.Change) {
	const cause = "its resources were removed from the machine"
	j := s.jobs[change.Job]
	if j == nil {
		return // it is a reservation of the queue's, or has ended with its bulk
	}
	a, _ := s.machine.Job(j.id)
	if a == nil {
		s.dropJob(j, Lost, cause)
		return
	}
	s.rewrite(j)
	if change.Lost {
		s.machine.Accounts.Charge(j.id, j.owner, machine.Held(a))
		s.countUse(j.owner)
		s.quotaFreed(j.owner)
		s.emit(Event{Kind: JobChanged, Job: j.id, Owner: j.owner, Cause: "some of " + cause})
	}
}

// Usage returns what each type at and below a vertex is doing. What the queue policy keeps for
// waiting requests counts as reserved.
func (s *Scheduler) Usage(v graph.Vertex) []traverser.Usage { return s.machine.Usage(v) }

// Edges returns the subsystem that matching follows. Its root is the whole machine.
func (s *Scheduler) Edges() *graph.Subsystem { return s.Graph().Subsystem(s.config.Matching.Subsystem) }

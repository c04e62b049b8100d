package dataflow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/slotwise/slotwise/internal/text"
)

// The limits of a job. They keep the time and memory of a placement in bounds.
const (
	MaxVertices = 10_000
	MaxEdges    = 100_000
	MaxTasks    = 1_000_000
	MaxIDBytes  = 256        // the name of every task repeats its vertex's id
	MaxEdgeEnds = 20_000_000 // the tasks at both ends of an edge, summed over all edges
)

// DefaultGroup is the sharing group of a vertex that names none.
const DefaultGroup = "default"

// Pattern says which tasks of a producer each task of a consumer reads.
type Pattern string

// The patterns of an edge.
const (
	AllToAll  Pattern = "all_to_all"
	Pointwise Pattern = "pointwise"
)

// Input is an edge, as its consumer sees it.
type Input struct {
	ID      string  `json:"id"`      // of the producer
	Pattern Pattern `json:"pattern"` // AllToAll if empty
}

// Profile is the size of a slot: an amount of each resource. Absent means 0.
type Profile map[string]int64

// Vertex is a step of a job, which runs as Parallelism tasks.
type Vertex struct {
	ID              string  `json:"id"`
	Name            string  `json:"name,omitempty"` // for people
	Parallelism     int     `json:"parallelism"`
	Weight          Weight  `json:"weight"`        // of each task; Unit if 0
	SharingGroup    string  `json:"sharing_group"` // DefaultGroup if empty
	ColocationGroup string  `json:"colocation_group,omitempty"`
	Profile         Profile `json:"profile,omitempty"` // of every slot of its sharing group
	Inputs          []Input `json:"inputs,omitempty"`
}

// Group is a sharing group: the vertices whose tasks may share slots.
type Group struct {
	Name    string
	Slots   int     // its highest parallelism
	Profile Profile // nil if none of its vertices has one
}

// Task is one parallel instance of a vertex.
type Task struct {
	Vertex int `json:"vertex"` // an index into Job.Vertices
	Index  int `json:"index"`
}

// Job is a checked job graph. It never changes, and callers must not change what it returns.
type Job struct {
	vertices  []Vertex
	groups    []Group
	edges     []edge  // by consumer, then in the order of its inputs
	inputs    [][]int // by vertex: the edges into it
	touching  [][]int // by vertex: the edges into or out of it
	groupOf   []int   // by vertex
	root      []int   // by vertex: the first vertex of its co-location group, or itself
	firstTask []int   // by vertex, and one more: tasks are numbered vertex by vertex
	firstSlot []int   // by group, and one more: for when slots are numbered group by group
}

// NewJob checks the vertices, which may come in any order, and fills in their defaults.
// Given the Vertices of a Job, it makes an equal one.
func NewJob(vertices []Vertex) (*Job, error) {
	order, err := Order(vertices)
	if err != nil {
		return nil, err
	}
	j := &Job{firstTask: []int{0}}
	room := MaxWeight
	for _, listed := range order {
		v, err := withDefaults(vertices[listed])
		switch {
		case err != nil:
		case v.Parallelism > MaxTasks-j.Tasks():
			err = fmt.Errorf("its parallelism of %d takes the job past the limit of %d tasks", v.Parallelism, MaxTasks)
		case v.Weight > room/Weight(v.Parallelism):
			err = fmt.Errorf("it takes the job's weight past the limit of %v; scale the weights down", MaxWeight)
		}
		if err != nil {
			return nil, fmt.Errorf("%v: %w", v, err)
		}
		room -= v.Weight * Weight(v.Parallelism)
		j.vertices = append(j.vertices, v)
		j.firstTask = append(j.firstTask, j.Tasks()+v.Parallelism)
	}
	if err := cmp.Or(j.findGroups(), j.findRoots(), j.findEdges()); err != nil {
		return nil, err
	}
	return j, nil
}

// withDefaults returns a copy of v that shares no memory with it.
func withDefaults(v Vertex) (Vertex, error) {
	v.Weight = cmp.Or(v.Weight, Unit)
	v.SharingGroup = cmp.Or(v.SharingGroup, DefaultGroup)
	if v.Parallelism < 1 {
		return v, fmt.Errorf("the parallelism is %d; give 1 or more", v.Parallelism)
	}
	if v.Weight < 0 {
		return v, fmt.Errorf("the weight is %v; give a number above 0", v.Weight)
	}
	v.Inputs = slices.Clone(v.Inputs)
	for i := range v.Inputs {
		pattern, err := ParsePattern(string(cmp.Or(v.Inputs[i].Pattern, AllToAll)))
		if err != nil {
			return v, err
		}
		v.Inputs[i].Pattern = pattern
	}
	if v.Profile == nil {
		return v, nil
	}
	v.Profile = maps.Clone(v.Profile)
	for _, name := range slices.Sorted(maps.Keys(v.Profile)) {
		switch amount := v.Profile[name]; {
		case name == "":
			return v, errors.New("the profile has an amount with no name")
		case amount < 0:
			return v, fmt.Errorf("the profile has %d of %s; give 0 or more", amount, quote(name))
		case amount == 0:
			delete(v.Profile, name)
		}
	}
	if len(v.Profile) == 0 {
		return v, errors.New("the profile asks for nothing; give an amount above 0, or leave the profile out")
	}
	return v, nil
}

func (j *Job) findGroups() error {
	index := map[string]int{}
	profiled := map[int]Vertex{} // the vertex that gave each group its profile
	for _, v := range j.vertices {
		g, known := index[v.SharingGroup]
		if !known {
			g = len(j.groups)
			index[v.SharingGroup] = g
			j.groups = append(j.groups, Group{Name: v.SharingGroup})
		}
		j.groupOf = append(j.groupOf, g)
		group := &j.groups[g]
		group.Slots = max(group.Slots, v.Parallelism)
		switch {
		case v.Profile == nil:
		case group.Profile == nil:
			group.Profile = v.Profile
			profiled[g] = v
		case !maps.Equal(group.Profile, v.Profile):
			return fmt.Errorf("%v: its profile differs from that of %v, and both are in sharing group %s; give a group one profile",
				v, profiled[g], quote(group.Name))
		}
	}
	j.firstSlot = []int{0}
	for _, group := range j.groups {
		j.firstSlot = append(j.firstSlot, j.Slots()+group.Slots)
	}
	return nil
}

func (j *Job) findRoots() error {
	roots := map[string]int{}
	for i, v := range j.vertices {
		root, known := roots[v.ColocationGroup]
		if !known || v.ColocationGroup == "" {
			root = i
			roots[v.ColocationGroup] = i
		}
		if first := j.vertices[root]; first.SharingGroup != v.SharingGroup {
			return fmt.Errorf("%v: it is in sharing group %s, but co-located with %v of group %s; put them in one sharing group",
				v, quote(v.SharingGroup), first, quote(first.SharingGroup))
		}
		j.root = append(j.root, root)
	}
	return nil
}

func (j *Job) findEdges() error {
	index := make(map[string]int, len(j.vertices))
	j.inputs = make([][]int, len(j.vertices))
	j.touching = make([][]int, len(j.vertices))
	ends := 0
	for to, v := range j.vertices {
		index[v.ID] = to
		for _, input := range v.Inputs {
			from := index[input.ID]
			e := edge{from, to, j.vertices[from].Parallelism, v.Parallelism, input.Pattern == Pointwise}
			ends += e.producers + e.consumers
			if ends > MaxEdgeEnds {
				return fmt.Errorf("%v: its inputs take the job past the limit of %d tasks at the ends of edges", v, MaxEdgeEnds)
			}
			j.inputs[to] = append(j.inputs[to], len(j.edges))
			j.touching[to] = append(j.touching[to], len(j.edges))
			j.touching[from] = append(j.touching[from], len(j.edges))
			j.edges = append(j.edges, e)
		}
	}
	return nil
}

// Vertices returns the vertices in topological order, with their defaults filled in.
func (j *Job) Vertices() []Vertex { return j.vertices }

// Groups returns the sharing groups, in the order in which Vertices first mentions them.
func (j *Job) Groups() []Group { return j.groups }

// Tasks returns the number of tasks.
func (j *Job) Tasks() int { return j.firstTask[len(j.firstTask)-1] }

// Slots returns the number of slots that the job needs, which is the same in every mode.
func (j *Job) Slots() int { return j.firstSlot[len(j.firstSlot)-1] }

// Channels returns the number of pairs of tasks that the edges join.
func (j *Job) Channels() (channels int64) {
	for _, e := range j.edges {
		channels += e.channels()
	}
	return channels
}

// TaskName returns a name such as "A#0".
func (j *Job) TaskName(t Task) string { return j.vertices[t.Vertex].ID + "#" + strconv.Itoa(t.Index) }

func (j *Job) number(t Task) int { return j.firstTask[t.Vertex] + t.Index }

// tasksOf returns the part of a slice by task number that belongs to a vertex.
func (j *Job) tasksOf(vertex int, byTask []int) []int {
	return byTask[j.firstTask[vertex]:j.firstTask[vertex+1]]
}

// String names v in a message.
func (v Vertex) String() string {
	if v.Name == "" {
		return "vertex " + quote(v.ID)
	}
	return "vertex " + quote(v.ID) + " (" + quote(v.Name) + ")"
}

func quote(s string) string { return strconv.Quote(text.Excerpt(s)) }

package dataflow

import (
	"slices"

	"github.com/slotwise/slotwise/internal/dataflow/tournament"
)

// nowhere stands for the slot of a task, or the worker of a slot, that has none yet.
const nowhere = -1

// Slot is the tasks that run together in one slot: at most one of each vertex.
type Slot struct {
	Group int    `json:"group"` // an index into Job.Groups
	Tasks []Task `json:"tasks"` // in the order of Job.Vertices
	Load  Weight `json:"load"`  // their weights together
}

// Share puts the tasks into slots. LocalInput lists them in the order in which it opens them,
// and TaskBalanced group by group.
func (j *Job) Share(sharing Sharing) ([]Slot, error) {
	sharing, err := ParseSharing(string(sharing))
	if err != nil {
		return nil, err
	}
	return j.slots(j.share(sharing)), nil
}

// share returns the slot of each task.
func (j *Job) share(sharing Sharing) []int {
	if sharing == TaskBalanced {
		return j.shareTaskBalanced()
	}
	return j.shareLocalInput()
}

// slots turns the slot of each task into the tasks of each slot.
func (j *Job) slots(slotOf []int) []Slot {
	slots := make([]Slot, j.Slots())
	all := make([]Task, j.Tasks())
	for s, size := range j.slotSizes(slotOf) {
		slots[s].Tasks = all[:0:size]
		all = all[size:]
	}
	for v, vertex := range j.vertices {
		for i, s := range j.tasksOf(v, slotOf) {
			slot := &slots[s]
			slot.Group = j.groupOf[v]
			slot.Tasks = append(slot.Tasks, Task{v, i})
			slot.Load += vertex.Weight
		}
	}
	return slots
}

func (j *Job) slotSizes(slotOf []int) []int {
	sizes := make([]int, j.Slots())
	for _, s := range slotOf {
		sizes[s]++
	}
	return sizes
}

// colocation holds, by root, the slots fixed so far for indexes 0, 1 and so on.
// These are the first tasks of a vertex, so no other task of it can take their slots before them.
type colocation map[int][]int

func (c colocation) fix(root int, slots []int) {
	if len(slots) > len(c[root]) {
		c[root] = slots
	}
}

func (j *Job) shareLocalInput() []int {
	slotOf := slices.Repeat([]int{nowhere}, j.Tasks())
	fixed := colocation{}
	opened := make([][]int, len(j.groups))  // oldest first
	lastVertex := make([]int, 0, j.Slots()) // by slot: the last vertex to put a task there
	for v := range j.vertices {
		own, g := j.tasksOf(v, slotOf), j.groupOf[v]
		colocated := copy(own, fixed[j.root[v]])
		for _, s := range own[:colocated] {
			lastVertex[s] = v
		}
		// A slot that this vertex cannot use stays unusable for it, so each producer is looked at once.
		seen := make([]int, len(j.inputs[v]))
		for i := colocated; i < len(own); i++ {
			for input := 0; input < len(seen) && own[i] == nowhere; input++ {
				from, first, end := j.edges[j.inputs[v][input]].peers(Task{v, i})
				if j.groupOf[from] != g {
					continue
				}
				for p := max(first, seen[input]); p < end && own[i] == nowhere; p++ {
					if s := slotOf[j.number(Task{from, p})]; lastVertex[s] != v {
						own[i] = s
						lastVertex[s] = v
					}
					seen[input] = p + 1
				}
			}
		}
		oldest := 0
		for i := range own {
			for ; own[i] == nowhere; oldest++ {
				if oldest == len(opened[g]) {
					opened[g] = append(opened[g], len(lastVertex))
					lastVertex = append(lastVertex, nowhere)
				}
				if s := opened[g][oldest]; lastVertex[s] != v {
					own[i] = s
					lastVertex[s] = v
				}
			}
		}
		fixed.fix(j.root[v], own)
	}
	return slotOf
}

// roundRobin hands out the slots of one sharing group, which it numbers from 0.
type roundRobin struct {
	loads    []int
	cursor   int
	lightest *tournament.Tree // nil unless the group has co-located vertices
}

func (j *Job) shareTaskBalanced() []int {
	robins := make([]roundRobin, len(j.groups))
	for v, vertex := range j.vertices {
		r := &robins[j.groupOf[v]]
		if r.loads == nil {
			r.loads = make([]int, j.groups[j.groupOf[v]].Slots)
		}
		if vertex.ColocationGroup != "" && r.lightest == nil {
			r.lightest = tournament.New(len(r.loads), func(a, b int) bool { return r.loads[a] < r.loads[b] })
		}
	}
	slotOf := make([]int, j.Tasks())
	fixed := colocation{}
	for v, vertex := range j.vertices {
		r, own := &robins[j.groupOf[v]], j.tasksOf(v, slotOf)
		if vertex.ColocationGroup == "" {
			r.takeInTurn(own)
			continue
		}
		r.takeLightest(own, copy(own, fixed[j.root[v]]))
		fixed.fix(j.root[v], own)
	}
	for v := range j.vertices {
		own := j.tasksOf(v, slotOf)
		for i := range own {
			own[i] += j.firstSlot[j.groupOf[v]]
		}
	}
	return slotOf
}

func (r *roundRobin) takeInTurn(own []int) {
	start := 0
	if len(own) < len(r.loads) {
		start = r.cursor
		r.cursor = (r.cursor + len(own)) % len(r.loads)
	}
	for i := range own {
		own[i] = (start + i) % len(r.loads)
	}
	r.count(own)
}

// takeLightest finds slots for the tasks after those that are fixed.
func (r *roundRobin) takeLightest(own []int, fixed int) {
	for i := range own {
		if i >= fixed {
			own[i] = r.lightest.Winner()
		}
		r.lightest.Withdraw(own[i])
	}
	r.count(own)
	if len(own) < len(r.loads) {
		r.cursor = r.lightest.Winner()
	}
}

func (r *roundRobin) count(slots []int) {
	for _, s := range slots {
		r.loads[s]++
		if r.lightest != nil {
			r.lightest.Update(s)
		}
	}
}

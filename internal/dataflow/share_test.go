package dataflow

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// plainSlots follows Flink's rules word for word, with no thought of speed.
type plainSlots struct {
	*Job
	slots []Slot
}

func (p *plainSlots) open(s, v int) bool {
	return p.slots[s].Group == p.groupOf[v] && !slices.ContainsFunc(p.slots[s].Tasks, func(t Task) bool { return t.Vertex == v })
}

func (p *plainSlots) add(s int, t Task) {
	p.slots[s].Tasks = append(p.slots[s].Tasks, t)
	p.slots[s].Load += p.vertices[t.Vertex].Weight
}

func (p *plainSlots) holding(match func(Task) bool) int {
	return slices.IndexFunc(p.slots, func(s Slot) bool { return slices.ContainsFunc(s.Tasks, match) })
}

func (p *plainSlots) fixed(t Task) int {
	group := p.vertices[t.Vertex].ColocationGroup
	return p.holding(func(o Task) bool {
		return group != "" && o.Index == t.Index && p.vertices[o.Vertex].ColocationGroup == group
	})
}

func (p *plainSlots) localInput() []Slot {
	for v, vertex := range p.vertices {
		var aside []Task
		for i := range vertex.Parallelism {
			s := p.fixed(Task{v, i})
			for _, input := range vertex.Inputs {
				from := slices.IndexFunc(p.vertices, func(o Vertex) bool { return o.ID == input.ID })
				for _, index := range plainProducers(input.Pattern, p.vertices[from].Parallelism, vertex.Parallelism, i) {
					if at := p.holding(func(o Task) bool { return o == Task{from, index} }); s < 0 && p.open(at, v) {
						s = at
					}
				}
			}
			if s < 0 {
				aside = append(aside, Task{v, i})
			} else {
				p.add(s, Task{v, i})
			}
		}
		for _, t := range aside {
			s := 0
			for s < len(p.slots) && !p.open(s, v) {
				s++
			}
			if s == len(p.slots) {
				p.slots = append(p.slots, Slot{Group: p.groupOf[v]})
			}
			p.add(s, t)
		}
	}
	return p.slots
}

func (p *plainSlots) taskBalanced() []Slot {
	for g, group := range p.groups {
		p.slots = append(p.slots, slices.Repeat([]Slot{{Group: g}}, group.Slots)...)
	}
	lightest := func(eligible func(s int) bool) int {
		best := -1
		for s := range p.slots {
			if eligible(s) && (best < 0 || len(p.slots[s].Tasks) < len(p.slots[best].Tasks)) {
				best = s
			}
		}
		return best
	}
	cursors := make([]int, len(p.groups))
	for v, vertex := range p.vertices {
		g := p.groupOf[v]
		first, n := p.firstSlot[g], p.groups[g].Slots
		for i := range vertex.Parallelism {
			s := p.fixed(Task{v, i})
			switch {
			case s >= 0:
			case vertex.ColocationGroup != "":
				s = lightest(func(s int) bool { return p.open(s, v) })
			case vertex.Parallelism == n:
				s = first + i
			default:
				s = first + (cursors[g]+i)%n
			}
			p.add(s, Task{v, i})
		}
		if vertex.ColocationGroup == "" {
			cursors[g] = (cursors[g] + vertex.Parallelism) % n
		} else if vertex.Parallelism < n {
			cursors[g] = lightest(func(s int) bool { return p.slots[s].Group == g }) - first
		}
	}
	return p.slots
}

func TestShareEqualsThePlainRules(t *testing.T) {
	for seed := range uint64(500) {
		job := randomJob(t, rand.New(rand.NewPCG(seed, 6)), 10, 9)
		for sharing, want := range map[Sharing][]Slot{
			LocalInput:   (&plainSlots{Job: job}).localInput(),
			TaskBalanced: (&plainSlots{Job: job}).taskBalanced(),
		} {
			got, err := job.Share(sharing)
			if err != nil {
				t.Fatal(err)
			}
			expect(t, fmt.Sprint(sharing, " of seed ", seed), want, got)
		}
	}
}

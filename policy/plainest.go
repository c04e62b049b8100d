package policy

import (
	"cmp"
	"math"
	"slices"

	"github.com/slotwise/slotwise/graph"
)

// Plainest returns a policy that prefers nodes with a low "weight" property, which is 1 where none
// is given. Of nodes with none, it prefers those with the least of what is scarce. Among equal
// nodes p decides, and on a machine of equal nodes it is p.
func Plainest(p Policy) Policy {
	if _, chooses := p.(Chooser); chooses {
		return plainestChooser{&plainest{inner: p}}
	}
	return &plainest{inner: p}
}

// plainest ranks the nodes of one graph, at one revision of its properties. It never changes.
type plainest struct {
	inner     Policy
	equipment *equipment
	revision  uint64
	// grades has the nodes, and what is above them, from 0 for the plainest. It is nil if all are 0.
	grades map[graph.Vertex]int64
	step   int64 // what one grade takes off a score
}

const (
	// maxPenalty leaves room for a slot to add up the scores of 1,024 members.
	maxPenalty = 1 << 51
	// How many pools a slot needs differs from node to node, so they count for little beside its cores.
	poolDiscount = 256
)

// For returns the policy for a machine. A traverser asks whenever its graph or a property has changed.
func (p *plainest) For(g *graph.Graph, edges *graph.Subsystem) Policy {
	next := p
	if revision := g.Revision(); p.equipment == nil || p.equipment.edges != edges || p.revision != revision {
		equipment := p.equipment.following(g, edges)
		grades, count := equipment.grades()
		next = &plainest{inner: p.inner, equipment: equipment, revision: revision, grades: grades, step: maxPenalty / count}
	}
	if _, chooses := p.inner.(Chooser); chooses {
		return plainestChooser{next}
	}
	return next
}

func (p *plainest) Traits() Traits {
	traits := p.inner.Traits()
	// A walk that stops at enough would not see the plainer nodes further on.
	traits.EarlyStop = traits.EarlyStop && p.grades == nil
	return traits
}

func (p *plainest) Score(view View, v graph.Vertex) int64 {
	score := p.inner.Score(view, v)
	if p.grades == nil {
		return score
	}
	penalty := p.gradeOf(view, v) * p.step
	if g := view.Graph(); g.Size(v) > 1 || g.Unit(v) != "" {
		penalty /= poolDiscount
	}
	limit := p.step/2 - 1
	return min(max(score, -limit), limit) - penalty
}

func (p *plainest) gradeOf(view View, v graph.Vertex) int64 {
	if node := view.Above(v, "node"); node != graph.None {
		v = node
	}
	return p.grades[v]
}

// plainestChooser takes whole grades, and lets the inner policy choose within the last that is needed.
type plainestChooser struct{ *plainest }

// split returns the candidates of the grades that are taken whole, and the choice that is left,
// with the index that each of its candidates has in the first.
func (p plainestChooser) split(view View, choice Choice) (taken []int, rest Choice, index []int) {
	grades := make([]int64, len(choice.Candidates))
	for i, c := range choice.Candidates {
		grades[i] = p.gradeOf(view, c.Vertex)
	}
	order := indexes(len(grades))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(grades[a], grades[b]) })
	rest = Choice{Need: choice.Need, TopLevel: choice.TopLevel, Earlier: choice.Earlier}
	var from, to int
	for offered := int64(0); to < len(order); to++ {
		if grades[order[to]] != grades[order[from]] {
			if offered >= rest.Need {
				break
			}
			rest.Need -= offered
			from, offered = to, 0
		}
		offered += choice.Candidates[order[to]].Amount
	}
	for _, i := range order[from:to] {
		rest.Candidates = append(rest.Candidates, choice.Candidates[i])
	}
	return order[:from:from], rest, order[from:to]
}

func (p plainestChooser) Choose(view View, choice Choice) []int {
	inner := p.inner.(Chooser)
	if p.grades == nil {
		return inner.Choose(view, choice)
	}
	order, rest, index := p.split(view, choice)
	for _, i := range inner.Choose(view, rest) {
		if i >= 0 && i < len(index) {
			order = append(order, index[i])
		}
	}
	return order
}

// Settles asks the inner policy about its part of the choice.
func (p plainestChooser) Settles(view View, choice Choice, order []int, slots bool, fewestNodes int64) bool {
	inner, can := p.inner.(interface {
		Settles(View, Choice, []int, bool, int64) bool
	})
	if !can {
		return false
	}
	if p.grades != nil {
		_, rest, _ := p.split(view, choice)
		share := float64(rest.Need) / float64(choice.Need)
		fewestNodes = int64(math.Ceil(float64(fewestNodes) * share))
		choice, order = rest, p.inner.(Chooser).Choose(view, rest)
	}
	return inner.Settles(view, choice, order, slots, fewestNodes)
}

package traverser

import (
	"cmp"
	"math"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// ranking knows, for one type and a policy whose scores never change, the best score in each subtree.
type ranking struct {
	best []int64 // by cell, up to the type's last one
	// gap is the least difference between the scores of two siblings, if those rise or fall steadily.
	gap    int64
	sorted map[layout.ID][]layout.ID // children by falling best, made on demand
}

func (r *ranking) at(c layout.ID) int64 {
	if int(c) >= len(r.best) {
		return noOffer
	}
	return r.best[c]
}

// rankingOf returns nil if scores cannot be known in advance.
func (s *search) rankingOf(typ graph.Type) *ranking {
	if s.t.traits.Reads != policy.ReadsGraph || s.layout.HasJoins() || typ == plan.NoType {
		return nil
	}
	if r, ok := s.t.cache.rankings[typ]; ok {
		return r
	}
	r := &ranking{best: slices.Repeat([]int64{noOffer}, int(s.layout.Types[typ].End)), gap: sat.Unlimited, sorted: map[layout.ID][]layout.ID{}}
	var last, step int64
	parent := layout.ID(-1)
	for c := layout.ID(len(r.best)) - 1; c > layout.Top; c-- {
		cell := &s.cells[c]
		for bit := int(cell.Count) - 1; bit >= 0 && cell.Type == typ; bit-- {
			score := s.score(c, uint8(bit))
			if cell.Parent != parent {
				parent, step = cell.Parent, 0
			} else {
				if step != 0 && (step > 0) != (score > last) {
					r.gap = 0
				}
				step = score - last
				r.gap = min(r.gap, max(step, -step))
			}
			last, r.best[c] = score, max(r.best[c], score)
		}
		r.best[cell.Parent] = max(r.best[cell.Parent], r.best[c])
	}
	s.t.cache.rankings[typ] = r
	return r
}

// ranked returns the children of c by falling best score, and of equal ones in edge order.
// It may append to s.ids.
func (s *search) ranked(r *ranking, c layout.ID) []layout.ID {
	many := s.cells[c].End-s.cells[c].Kids > fewChildren
	if many {
		if list, ok := r.sorted[c]; ok {
			return list
		}
	}
	from := len(s.ids)
	s.ids = s.layout.InEdgeOrder(s.ids, c)
	list := s.ids[from:]
	slices.SortFunc(list, func(a, b layout.ID) int {
		return cmp.Or(cmp.Compare(r.at(b), r.at(a)), cmp.Compare(s.cells[a].Order, s.cells[b].Order))
	})
	if many {
		r.sorted[c] = slices.Clone(list)
	}
	return list
}

// bounds gives, for one want, a score that nothing in a subtree can beat.
type bounds struct {
	first    *ranking // orders the children; nil if there are no bounds
	sorted   bool     // no child's bound beats that of an earlier one
	patterns [][]term // a slot's bound is the best of its patterns'
}

// term bounds the sum of the scores of one part of a slot.
type term struct {
	ranking      *ranking
	fewest, most int64 // members
	gap          int64
}

func (s *search) boundsOf(f *frame, w *plan.Want) bounds {
	if f.mode != seekBest || s.t.chooser != nil && s.shortlist == 0 {
		return bounds{}
	}
	if !w.IsSlot() {
		return bounds{first: s.rankingOf(w.Type), sorted: true}
	}
	var b bounds
	for _, pattern := range w.Patterns {
		var terms []term
		for _, part := range pattern.Parts.Wants {
			r, info := s.rankingOf(part.Type), part.Info
			if r == nil || len(info.Sizes) == 0 {
				return bounds{}
			}
			t := term{ranking: r, fewest: sat.DivUp(part.Min, info.Largest()), most: sat.DivUp(part.Max, info.Sizes[0])}
			if part.Split {
				t.most = part.Max
			}
			// Only a host's own children are sure to be siblings.
			if (!pattern.Parts.Deep || f.tier == 1) && t.fewest == t.most {
				t.gap = sat.Mul(r.gap, sat.Mul(t.most, t.most-1)/2)
			}
			terms = append(terms, t)
		}
		b.patterns = append(b.patterns, terms)
	}
	b.first, b.sorted = b.patterns[0][0].ranking, len(b.patterns) == 1 && len(b.patterns[0]) == 1
	return b
}

func (b *bounds) of(c layout.ID) int64 {
	if b.patterns == nil {
		return b.first.at(c)
	}
	best := int64(noOffer)
	for _, terms := range b.patterns {
		best = max(best, sumOf(terms, c))
	}
	return best
}

func sumOf(terms []term, c layout.ID) (sum int64) {
	for _, t := range terms {
		score, members := t.ranking.at(c), t.fewest
		if score == noOffer {
			return noOffer
		} else if score > 0 {
			members = t.most
		}
		score = sat.Mul(score, members)
		if max(score, -score) == sat.Unlimited {
			return math.MaxInt64 // sums that saturate cannot be bounded
		}
		sum = sat.Add(sum, sat.Add(score, -t.gap))
	}
	return sum
}

package traverser

import (
	"cmp"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/plan"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// candidate is a vertex, or a slot, that could be taken.
type candidate struct {
	score    int64
	key      int64 // the order found
	amount   int64
	link     layout.ID // the vertex's cell, or the slot's host
	from, to int32     // a slot's members, in search.members
	excess   int32     // if not 0, one more than the index of its cost in the frame's excess
	pattern  int32
	bit      uint8
}

// member is a vertex, or an amount of one, that would answer a want.
type member struct {
	want   *plan.Want
	amount int64
	chosen int64 // on the first of a want's members in a slot: the value that its count took
	link   layout.ID
	bit    uint8
}

// bucket collects the candidates for one want.
type bucket struct {
	want       *plan.Want
	candidates []candidate
	total      int64 // of all amounts found, kept or not
	size       int64 // of the last vertex counted

	// goal is the amount that makes looking further pointless. If the amounts are to be cut into
	// groups of per, only whole groups earn credit towards it.
	goal, per       int64
	credit, partial int64

	// When seeking the best: once the candidates reach keep, worst is the last that is needed.
	keep  int64
	kept  int
	worst candidate
}

func (b *bucket) earn(amount int64) {
	if b.per == 0 {
		b.credit = sat.Add(b.credit, amount)
		return
	}
	b.partial += amount
	if b.partial >= b.per {
		b.credit, b.partial = sat.Add(b.credit, b.per), 0
	}
}

// count notes n vertices of one size without listing them.
func (b *bucket) count(n int, size int64) {
	b.total, b.size = b.total+int64(n)*size, size
	b.credit = b.total
	if b.per > 0 && size > 1 {
		b.credit = b.total / sat.Mul(size, sat.DivUp(b.per, size)) * b.per
	}
}

// beaten reports whether nothing with at most this score, found at key or later, can be needed.
func (b *bucket) beaten(score, key int64) bool {
	return b.kept > 0 && b.worst.excess == 0 && (score < b.worst.score || score == b.worst.score && key > b.worst.key)
}

func (b *bucket) add(c candidate) {
	b.candidates, b.total = append(b.candidates, c), sat.Add(b.total, c.amount)
	if c.excess == 0 {
		b.earn(c.amount)
	}
}

// trim drops the candidates that cannot be needed, often enough to cost little.
func (f *frame) trim(b *bucket) {
	if b.total < b.keep || len(b.candidates) < b.kept+max(1, b.kept/2) {
		return
	}
	f.sort(b.candidates)
	var sum int64
	for b.kept = 0; sum < b.keep && b.kept < len(b.candidates); b.kept++ {
		sum += b.candidates[b.kept].amount
	}
	b.candidates, b.worst = b.candidates[:b.kept], b.candidates[b.kept-1]
}

func (f *frame) sort(candidates []candidate) {
	if len(f.excess) == 0 {
		sortByScore(candidates)
		return
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(solve.Compare(f.excessOf(&a), f.excessOf(&b)), byScore(a, b))
	})
}

func byScore(a, b candidate) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Compare(a.key, b.key)
}

func sortByScore(candidates []candidate) {
	// Ids mostly run with the walk or against it.
	forward, backward := true, true
	for i := 1; i < len(candidates) && (forward || backward); i++ {
		a, b := &candidates[i-1], &candidates[i]
		forward = forward && (a.score > b.score || a.score == b.score && a.key < b.key)
		backward = backward && a.score < b.score
	}
	if backward {
		slices.Reverse(candidates)
	} else if !forward {
		slices.SortFunc(candidates, byScore)
	}
}

func (f *frame) excessOf(c *candidate) solve.Cost {
	if c.excess == 0 {
		return nil
	}
	return f.excess[c.excess-1]
}

// noteExcess returns what a candidate stores for its excess cost.
func (f *frame) noteExcess(cost solve.Cost) int32 {
	if cost == nil || solve.Compare(cost, nil) == 0 {
		return 0
	}
	if n := len(f.excess); n == 0 || !slices.Equal(f.excess[n-1], cost) {
		f.excess = append(f.excess, cost)
	}
	return int32(len(f.excess))
}

// rank puts the candidates of one of a frame's buckets in the order in which they are taken.
func (s *search) rank(f *frame, index int, need int64, topLevel bool) {
	b := &f.buckets[index]
	if s.t.chooser == nil || len(f.excess) > 0 {
		f.sort(b.candidates)
	}
	if s.t.chooser == nil || b.credit < need && len(f.excess) > 0 {
		return
	}
	// The chooser decides among those with no excess cost, which suffice.
	all := b.candidates
	if first := slices.IndexFunc(all, func(c candidate) bool { return c.excess != 0 }); first >= 0 {
		b.candidates = all[:first]
		defer func() { b.candidates = all }()
	}
	slices.SortFunc(b.candidates, func(a, b candidate) int { return cmp.Compare(a.key, b.key) })
	choice := policy.Choice{Need: need, TopLevel: topLevel, Candidates: s.appendForChooser(nil, b)}
	for i := 0; topLevel && i < index; i++ {
		choice.Earlier = s.appendForChooser(choice.Earlier, &f.buckets[i])
	}
	ranked, listed := make([]candidate, 0, len(b.candidates)), make([]bool, len(b.candidates))
	order := s.t.chooser.Choose(&s.view, choice)
	s.checkShortlist(b, choice, order)
	for _, i := range order {
		if i >= 0 && i < len(listed) && !listed[i] {
			ranked, listed[i] = append(ranked, b.candidates[i]), true
		}
	}
	chosen := len(ranked)
	for i, c := range b.candidates {
		if !listed[i] {
			ranked = append(ranked, c)
		}
	}
	sortByScore(ranked[chosen:])
	copy(b.candidates, ranked)
}

func (s *search) appendForChooser(list []policy.Candidate, b *bucket) []policy.Candidate {
	for _, c := range b.candidates {
		first := member{link: c.link, bit: c.bit}
		if b.want.IsSlot() {
			first = s.members[c.from]
		}
		list = append(list, policy.Candidate{Vertex: s.cells[first.link].First + graph.Vertex(first.bit), Score: c.score, Amount: c.amount})
	}
	return list
}

package policy

import (
	"cmp"
	"slices"
)

// locality is high, except that at the top level it treats consecutive ids as equally good.
type locality struct{ byID }

func (locality) Traits() Traits { return Traits{EverySlot: true, Reads: ReadsGraph} }

func (locality) Choose(_ View, choice Choice) []int {
	rank := make([]int64, len(choice.Candidates))
	for i, c := range choice.Candidates {
		rank[i] = c.Score
	}
	if choice.TopLevel {
		scores := slices.Clone(rank)
		for _, c := range choice.Earlier {
			scores = append(scores, c.Score)
		}
		slices.Sort(scores)
		var runs []int64 // the first score of each
		for i, score := range scores {
			if i == 0 || score > scores[i-1]+1 {
				runs = append(runs, score)
			}
		}
		for i, score := range rank {
			next, _ := slices.BinarySearch(runs, score+1)
			rank[i] = runs[next-1]
		}
	}
	order := indexes(len(rank))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank[b], rank[a]) })
	return order
}

func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// Settles holds but for vertices at the top level. A slot's score is a sum of ids, whose runs mean nothing.
func (locality) Settles(_ View, choice Choice, _ []int, slots bool, _ int64) bool {
	return slots || !choice.TopLevel
}

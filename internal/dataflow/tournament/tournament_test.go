package tournament

import (
	"math/rand/v2"
	"testing"
)

func TestWinnerIsTheFirstOfTheBest(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for n := range 20 {
		values, out := make([]int, n), make([]bool, n)
		tree := New(n, func(a, b int) bool { return values[a] < values[b] })
		for range 20*n + 1 {
			want := None
			for i := range n {
				if !out[i] && (want == None || values[i] < values[want]) {
					want = i
				}
			}
			if got := tree.Winner(); got != want {
				t.Fatalf("of %v without %v: got %d, want %d", values, out, got, want)
			}
			if n == 0 {
				break
			}
			i := r.IntN(n)
			values[i] = r.IntN(4)
			out[i] = r.IntN(2) == 0
			if out[i] {
				tree.Withdraw(i)
			} else {
				tree.Update(i)
			}
		}
	}
}

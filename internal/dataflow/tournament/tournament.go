// Package tournament keeps track of the best of a fixed set of entrants whose standing changes.
package tournament

// None is the winner when every entrant has withdrawn.
const None = -1

// Tree ranks the entrants 0 to n-1. Ties go to the lowest number.
type Tree struct {
	beats   func(a, b int) bool
	winners []int32 // of each match; the entrants are the second half
}

// New enters n entrants. beats reports whether a is strictly better than b.
func New(n int, beats func(a, b int) bool) *Tree {
	leaves := 1
	for leaves < n {
		leaves *= 2
	}
	t := &Tree{beats: beats, winners: make([]int32, 2*leaves)}
	for i := range leaves {
		t.winners[leaves+i] = None
		if i < n {
			t.winners[leaves+i] = int32(i)
		}
	}
	for match := leaves - 1; match > 0; match-- {
		t.play(match)
	}
	return t
}

// Winner returns the best entrant, or None.
func (t *Tree) Winner() int { return int(t.winners[1]) }

// Update ranks i anew, and brings it back if it had withdrawn. Call it after each change to i.
func (t *Tree) Update(i int) { t.enter(i, int32(i)) }

// Withdraw takes i out until the next Update of it.
func (t *Tree) Withdraw(i int) { t.enter(i, None) }

func (t *Tree) enter(i int, entrant int32) {
	at := len(t.winners)/2 + i
	t.winners[at] = entrant
	for at /= 2; at > 0; at /= 2 {
		t.play(at)
	}
}

func (t *Tree) play(match int) {
	left, right := t.winners[2*match], t.winners[2*match+1]
	if left == None || right != None && t.beats(int(right), int(left)) {
		left = right
	}
	t.winners[match] = left
}

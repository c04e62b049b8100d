// Package explain puts the shortages that a diagnosis has found into sentences.
package explain

import (
	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// Shortage is one want that too little answers.
type Shortage struct {
	Scope           layout.ID // that offers most
	Needed, Offered int64
	Where           string // the scope's path
	Here            Tally
	Of              Subject
}

// Subject is what a list of requests belongs to, for the sentences about it.
type Subject struct {
	Prefix   string // names the alternative, if it is in one
	Slot     bool   // the list is a slot's contents, and the scopes are its hosts
	Narrowed bool   // only the scopes that have the rest of the list were looked at
	Others   bool   // an outer shortfall has been told, and these scopes are among those passed over
}

// Cause is why a candidate was passed over.
type Cause uint8

const (
	None Cause = iota
	Down
	Excluded
	Busy
	TooSmall
	DownInside // it is up and idle, but needs something below it that is down
	Causes
)

// Tally is the candidates for one want below one scope.
type Tally struct {
	Count   [Causes]int64
	Lacking []layout.ID // those that could be used, but have too little inside
	Small   []layout.ID // those that would have too little even if idle
	Type    graph.Type  // of the last one met
	Absence Absence
	Partial bool // a vertex was no host, though it has some of the types
}

// Absence is why no scope has any candidate.
type Absence uint8

const (
	present Absence = iota
	Nowhere
	Deeper // than the jobspec's levels reach
)

// SaidInside reports whether a sentence on what the candidates lack inside says all there is to say.
func (t Tally) SaidInside(everywhere Tally) bool {
	return len(everywhere.Lacking) > 0 && t.Count[Excluded] == 0 && t.Count[Down]+t.Count[DownInside]+t.Count[Busy] <= int64(len(t.Lacking))
}

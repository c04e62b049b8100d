package traverser

import (
	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/layout"
)

// shortage is one want that too little answers.
type shortage struct {
	scope           layout.ID // that offers most
	needed, offered int64
	where           string // the scope's path
	here            tally
	of              subject
}

// subject is what a list of requests belongs to, for the sentences about it.
type subject struct {
	prefix   string // names the alternative, if it is in one
	slot     bool   // the list is a slot's contents, and the scopes are its hosts
	narrowed bool   // only the scopes that have the rest of the list were looked at
	others   bool   // an outer shortfall has been told, and these scopes are among those passed over
}

// cause is why a candidate was passed over.
type cause uint8

const (
	none cause = iota
	down
	excluded
	busy
	tooSmall
	downInside // it is up and idle, but needs something below it that is down
	causes
)

// tally is the candidates for one want below one scope.
type tally struct {
	count   [causes]int64
	lacking []layout.ID // those that could be used, but have too little inside
	small   []layout.ID // those that would have too little even if idle
	typ     graph.Type  // of the last one met
	absence absence
	partial bool // a vertex was no host, though it has some of the types
}

// absence is why no scope has any candidate.
type absence uint8

const (
	present absence = iota
	nowhere
	deeper // than the jobspec's levels reach
)

// saidInside reports whether a sentence on what the candidates lack inside says all there is to say.
func (t tally) saidInside(everywhere tally) bool {
	return len(everywhere.lacking) > 0 && t.count[excluded] == 0 && t.count[down]+t.count[downInside]+t.count[busy] <= int64(len(t.lacking))
}

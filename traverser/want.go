package traverser

import (
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
)

// list is a compiled list of requests, all of them required.
type list struct {
	wants     []*want
	resources []*want // the wants that are not slots
	slots     []*want
	// deep lets the walk pass through any number of levels to what answers.
	deep bool
	// tangled says that two wants could use the same vertex, so that they must be placed together.
	tangled bool
	needs   []ledger.Need // the least that must be free below, for all of it
}

// want is a compiled request: for vertices of one type, or for slots of one or more shapes.
type want struct {
	id       int // from 0 within its variant, for a search to keep its caches by
	at       int // the entry, or the first of the alternatives
	count    jobspec.Count
	min, top int64
	deep     bool
	// costed says that something within it has alternatives whose cost must be least.
	costed bool
	alone  list     // of just this want
	self   [1]*want // the memory of that list

	// For vertices.
	typ       graph.Type // noType if the machine has none
	info      *layout.TypeInfo
	label     string
	with      *list // nil if it asks for nothing below
	exclusive bool
	whole     bool          // it says so itself, and takes all that is below
	split     bool          // it takes exact amounts of pools
	outside   bool          // it takes nothing from inside a node
	plain     bool          // nothing within it is reported: no label, slot or range
	reach     []ledger.Need // what must be free below a vertex for it to contain one that answers

	// For slots.
	shapes []*shape
	// enough is the weight of slots that does the whole job, when the alternatives' counts differ.
	// Otherwise it is 0, and every slot weighs 1.
	enough   int64
	method   policy.Method
	entries  []int // of its alternatives, those that the rules refuse too
	packable bool  // offers of different hosts cannot overlap
	thrifty  []int // indexes of shapes, the least cost for its weight first
}

const noType graph.Type = -1

// shape is one form of a slot: an alternative, with any slots directly inside it spelt out.
type shape struct {
	at          int
	group       int // the entry of the first alternative
	alternative int
	label       string
	weight      int64
	cost        solve.Cost
	parts       *list
	nested      []chosenCount // how many of each slot directly inside it
	only        *want         // asks for slots of this shape alone
	// inNode says that its parts are found only inside nodes, and must all come from one.
	inNode bool
	// bundle marks the part of a wider slot that comes from one node. It is not reported.
	bundle bool
	// lowest is the least height of a vertex that could host it, and highest the greatest worth trying.
	lowest, highest int
}

// chosenCount is the value that an entry's count took.
type chosenCount struct {
	at    int
	value int64
}

func (w *want) isSlot() bool { return w.shapes != nil }

// simple reports whether w's slots can be cut from a host by sorting each type on its own.
func (w *want) simple() bool {
	return len(w.shapes) == 1 && w.enough == 0 && !w.shapes[0].parts.tangled && len(w.shapes[0].parts.slots) == 0
}

// weightFor returns the weight of slots that makes up count.
func (w *want) weightFor(count int64) int64 {
	if w.enough > 0 {
		return w.enough
	}
	return count
}

// only returns the list of just w.
func (w *want) only() *list { return &w.alone }

// eachType calls visit with the wants for vertices that w takes directly: w itself, or its slots' parts.
func (w *want) eachType(visit func(*want)) {
	if !w.isSlot() {
		visit(w)
	}
	for _, sh := range w.shapes {
		for _, part := range sh.parts.wants {
			part.eachType(visit)
		}
	}
}

func (w *want) weights() []int64 {
	weights := make([]int64, len(w.shapes))
	for i, sh := range w.shapes {
		weights[i] = sh.weight
	}
	return weights
}

// costOf returns the cost of a mix of w's shapes.
func (w *want) costOf(mix []int64) (sum solve.Cost) {
	for i, count := range mix {
		if count > 0 {
			sum = sum.Plus(w.shapes[i].cost, float64(count))
		}
	}
	return sum
}

// lightestWeights lists what the lightest slot of a mix can weigh. No slot of a mix can be
// dropped just when its total passes enough by less than that.
func (w *want) lightestWeights() []int64 {
	return slices.Compact(slices.Sorted(slices.Values(w.weights())))
}

func (l *list) costOf(mixes [][]int64) (sum solve.Cost) {
	for i, w := range l.wants {
		if w.isSlot() {
			sum = sum.Plus(w.costOf(mixes[i]), 1)
		}
	}
	return sum
}

// hostedBy reports whether a vertex has direct children of all of the slot's types.
func (sh *shape) hostedBy(host *layout.Shape) bool {
	for _, part := range sh.parts.wants {
		if !slices.Contains(host.KidTypes, part.typ) {
			return false
		}
	}
	return true
}

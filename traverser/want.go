package traverser

import (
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
	menus   [2]*menu      // built on demand: for exact answers, and for a host's offer
}

// want is a compiled request: for vertices of one type, or for slots of one or more shapes.
type want struct {
	at       int // the entry, or the first of the alternatives
	count    jobspec.Count
	min, top int64
	deep     bool
	// costed says that something within it has alternatives whose cost must be least.
	costed bool
	alone  *list      // a list of just this want
	peaks  []peakNeed // nil until first used
	memos  []*memory  // by tier

	// For vertices.
	typ       graph.Type // noType if the machine has none
	label     string
	with      *list // nil if it asks for nothing below
	exclusive bool
	whole     bool                 // it says so itself, and takes all that is below
	split     bool                 // it takes exact amounts of pools
	outside   bool                 // it takes nothing from inside a node
	plain     bool                 // nothing within it is reported: no label, slot or range
	reach     []ledger.Need        // what must be free below a vertex for it to contain one that answers
	idle      []int8               // by layout shape: 1 if an idle vertex fits, -1 if not
	idleCost  map[int32]solve.Cost // by layout shape: the excess cost within an idle vertex
	signature string               // equal for wants that the same vertices answer

	// For slots.
	shapes []*shape
	// enough is the weight of slots that does the whole job, when the alternatives' counts differ.
	// Otherwise it is 0, and every slot weighs 1.
	enough   int64
	method   policy.Method
	entries  []int           // of its alternatives, those that the rules refuse too
	packable bool            // offers of different hosts cannot overlap
	ideals   map[int64]ideal // by weight needed
	thrifty  []int           // indexes of shapes, the least cost for its weight first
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

// ideal is the best mix of a want's shapes on an unlimited machine.
type ideal struct {
	mix    []int64
	proved bool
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
func (w *want) only() *list {
	if w.alone == nil {
		w.alone = &list{wants: []*want{w}, deep: w.deep}
		if w.isSlot() {
			w.alone.slots = w.alone.wants
		} else {
			w.alone.resources = w.alone.wants
		}
	}
	return w.alone
}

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

// noVertices describes a type that the machine lacks.
var noVertices = layout.TypeInfo{Column: -1}

func (t *Traverser) typeInfo(typ graph.Type) *layout.TypeInfo {
	if typ == noType {
		return &noVertices
	}
	return &t.layout.Types[typ]
}

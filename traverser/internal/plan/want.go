package plan

import (
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/layout"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
)

// List is a compiled list of requests, all of them required.
type List struct {
	Wants     []*Want
	Resources []*Want // the wants that are not slots
	Slots     []*Want
	// Deep lets the walk pass through any number of levels to what answers.
	Deep bool
	// Contended says that two wants could use the same vertex, so that they must be placed together.
	Contended bool
	Needs     []ledger.Need // the least that must be free below, for all of it
}

// Want is a compiled request: for vertices of one type, or for slots of one or more patterns.
type Want struct {
	ID       int // from 0 within its variant, for a search to keep its caches by
	At       int // the entry, or the first of the alternatives
	Count    jobspec.Count
	Min, Max int64
	Deep     bool
	// Costed says that something within it has alternatives whose cost must be least.
	Costed bool
	// Avoids, if set, marks by layout shape the subtrees that are homes of another of its slots.
	Avoids []bool
	alone  List     // of just this want
	self   [1]*Want // the memory of that list

	// For vertices.
	Type      graph.Type // NoType if the machine has none
	Info      *layout.TypeInfo
	Label     string
	With      *List // nil if it asks for nothing below
	Exclusive bool
	Whole     bool          // it says so itself, and takes all that is below
	Split     bool          // it takes exact amounts of pools
	Outside   bool          // it takes nothing from inside a node
	Plain     bool          // nothing within it is reported: no label, slot or range
	Reach     []ledger.Need // what must be free below a vertex for it to contain one that answers

	// For slots.
	Patterns []*Pattern
	// Enough is the weight of slots that does the whole job, when the alternatives' counts differ.
	// Otherwise it is 0, and every slot weighs 1.
	Enough   int64
	Method   policy.Method
	Entries  []int // of its alternatives, those that the rules refuse too
	Packable bool  // offers of different hosts cannot overlap
	ByCost   []int // indexes of patterns, the least cost for its weight first
}

const NoType graph.Type = -1

// Pattern is one form of a slot: an alternative, with any slots directly inside it flattened.
type Pattern struct {
	At          int
	Group       int // the entry of the first alternative
	Alternative int
	Label       string
	Weight      int64
	Cost        solve.Cost
	Parts       *List
	Nested      []ChosenCount // how many of each slot directly inside it
	Alone       *Want         // asks for slots of this pattern alone
	// InNode says that its parts are found only inside nodes, and must all come from one.
	InNode bool
	// Bundle marks the part of a wider slot that comes from one node. It is not reported.
	Bundle bool
	// Lowest is the least height of a vertex that could host it, and Highest the greatest worth trying.
	Lowest, Highest int
	// Homes, if set, marks by layout shape the only vertices that host it. With NestedHomes, some lie in others.
	Homes       []bool
	NestedHomes bool
}

// ChosenCount is the value that an entry's count took.
type ChosenCount struct {
	At    int
	Value int64
}

func (w *Want) IsSlot() bool { return w.Patterns != nil }

// Simple reports whether w's slots can be cut from a host by sorting each type on its own.
func (w *Want) Simple() bool {
	if len(w.Patterns) != 1 || w.Enough != 0 {
		return false
	}
	only := w.Patterns[0]
	return !only.Parts.Contended && len(only.Parts.Slots) == 0 && !only.NestedHomes
}

// WeightFor returns the weight of slots that makes up count.
func (w *Want) WeightFor(count int64) int64 {
	if w.Enough > 0 {
		return w.Enough
	}
	return count
}

// Only returns the list of just w.
func (w *Want) Only() *List { return &w.alone }

// EachType calls visit with the wants for vertices that w takes directly: w itself, or its slots' parts.
func (w *Want) EachType(visit func(*Want)) {
	if !w.IsSlot() {
		visit(w)
	}
	for _, pattern := range w.Patterns {
		for _, part := range pattern.Parts.Wants {
			part.EachType(visit)
		}
	}
}

func (w *Want) Weights() []int64 {
	weights := make([]int64, len(w.Patterns))
	for i, pattern := range w.Patterns {
		weights[i] = pattern.Weight
	}
	return weights
}

// CostOf returns the cost of a mix of w's patterns.
func (w *Want) CostOf(mix []int64) (sum solve.Cost) {
	for i, count := range mix {
		if count > 0 {
			sum = sum.Plus(w.Patterns[i].Cost, float64(count))
		}
	}
	return sum
}

// LightestWeights lists what the lightest slot of a mix can weigh. No slot of a mix can be
// dropped just when its total passes enough by less than that.
func (w *Want) LightestWeights() []int64 {
	return slices.Compact(slices.Sorted(slices.Values(w.Weights())))
}

func (l *List) CostOf(mixes [][]int64) (sum solve.Cost) {
	for i, w := range l.Wants {
		if w.IsSlot() {
			sum = sum.Plus(w.CostOf(mixes[i]), 1)
		}
	}
	return sum
}

// HostedBy reports whether a vertex has direct children of all of the slot's types.
func (pattern *Pattern) HostedBy(host *layout.Shape) bool {
	for _, part := range pattern.Parts.Wants {
		if !slices.Contains(host.KidTypes, part.Type) {
			return false
		}
	}
	return true
}

package plan

import (
	"slices"

	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// Choice is what tells the variants of a plan apart.
type Choice struct {
	Form  int           // an index into the plan's forms
	Fixed map[int]int64 // by entry: the value chosen from its range
	Mixes map[int]int64 // by entry: how many slots of that alternative there are
}

// Variant is a plan with its xor_slots chosen and some of its ranges fixed, as a tree of wants.
type Variant struct {
	Top          *List
	Wants        int   // how many there are
	Refusal      *Note // why the rules refuse it, if they do
	Limit        bool  // the refusal is a limit's
	Open         []OpenRange
	OrderMatters bool // the order of the walk can change what fits, so no shortcut is safe
	NonMonotone  bool // a busier machine may fit it where a freer one does not
	Holds        bool // it has an exclusive request
	Demand       Demand
}

// OpenRange is a range that takes one value for the whole job. Until fixed, it counts as its minimum.
type OpenRange struct {
	At            int
	Count         jobspec.Count
	InAlternative bool
}

// countForms returns how many lists expandXor would return.
func countForms(entries []*entry) int64 {
	forms, choices := int64(1), int64(0)
	for _, e := range entries {
		if e.Type == jobspec.XorSlot {
			choices = sat.Add(choices, countForms(e.with))
		} else {
			forms = sat.Mul(forms, countForms(e.with))
		}
	}
	return sat.Mul(forms, max(choices, 1))
}

// longestForm returns the most entries that a list from expandXor has, at any depth.
func longestForm(entries []*entry) (length int64) {
	var choice int64
	for _, e := range entries {
		if e.Type == jobspec.XorSlot {
			choice = max(choice, 1+longestForm(e.with))
		} else {
			length += 1 + longestForm(e.with)
		}
	}
	return length + choice
}

// expandXor returns a list for each way to keep one xor_slot of every set of siblings, which goes
// last. Choices in earlier siblings change slowest, and the list's own choice fastest.
func expandXor(entries []*entry) [][]*entry {
	var choices []*entry
	forms := [][]*entry{nil}
	for _, e := range entries {
		if e.Type == jobspec.XorSlot {
			choices = append(choices, formsOf(e)...)
		} else {
			forms = extended(forms, formsOf(e))
		}
	}
	if choices != nil {
		forms = extended(forms, choices)
	}
	return forms
}

func formsOf(e *entry) []*entry {
	var forms []*entry
	for _, with := range expandXor(e.with) {
		forms = append(forms, &entry{Resource: e.Resource, at: e.at, with: with})
	}
	return forms
}

// extended returns every list followed by every item.
func extended[T any](lists [][]T, items []T) [][]T {
	longer := make([][]T, 0, len(lists)*len(items))
	for _, list := range lists {
		if len(items) > 1 {
			list = slices.Clip(list)
		}
		for _, item := range items {
			longer = append(longer, append(list, item))
		}
	}
	return longer
}

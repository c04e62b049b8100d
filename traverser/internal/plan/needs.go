package plan

import (
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/ledger"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// needs returns the least of each type that must be free for w.
func (c *compiler) needs(w *Want) []ledger.Need {
	if !w.IsSlot() {
		info := w.Info
		if len(info.Sizes) == 0 {
			return nil
		}
		var needs []ledger.Need
		if info.Column >= 0 {
			needs = []ledger.Need{{Column: info.Column, Amount: w.Min}}
		}
		if w.With == nil {
			return needs
		}
		return addNeeds(needs, w.With.Needs, sat.DivUp(w.Min, info.Largest()))
	}
	// Any mix needs at least what the cheapest alternative would, type by type.
	var least []ledger.Need
	for i, pattern := range w.Patterns {
		needs := addNeeds(nil, pattern.Parts.Needs, w.WeightFor(w.Min)/pattern.Weight)
		if i == 0 {
			least = needs
		}
		for n := range least {
			least[n].Amount = min(least[n].Amount, AmountIn(needs, least[n].Column))
		}
	}
	return slices.DeleteFunc(least, func(n ledger.Need) bool { return n.Amount == 0 })
}

func AmountIn(needs []ledger.Need, column int) int64 {
	for _, n := range needs {
		if n.Column == column {
			return n.Amount
		}
	}
	return 0
}

// addNeeds adds repeat times more to needs, which it may change.
func addNeeds(needs, more []ledger.Need, repeat int64) []ledger.Need {
	for _, m := range more {
		i := slices.IndexFunc(needs, func(n ledger.Need) bool { return n.Column == m.Column })
		if i < 0 {
			i, needs = len(needs), append(needs, ledger.Need{Column: m.Column})
		}
		needs[i].Amount = sat.Add(needs[i].Amount, sat.Mul(m.Amount, repeat))
	}
	return needs
}

// Covers reports whether totals, less what is used, leave room for the needs.
func Covers(totals, used []int64, needs []ledger.Need) bool {
	for _, n := range needs {
		free := totals[n.Column]
		if used != nil {
			free -= used[n.Column]
		}
		if free < n.Amount {
			return false
		}
	}
	return true
}

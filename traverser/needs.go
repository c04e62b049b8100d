package traverser

import (
	"slices"

	"github.com/slotwise/slotwise/traverser/internal/ledger"
)

// needs returns the least of each type that must be free for w.
func (c *compiler) needs(w *want) []ledger.Need {
	if !w.isSlot() {
		info := w.info
		if len(info.Sizes) == 0 {
			return nil
		}
		var needs []ledger.Need
		if info.Column >= 0 {
			needs = []ledger.Need{{Column: info.Column, Amount: w.min}}
		}
		if w.with == nil {
			return needs
		}
		return addNeeds(needs, w.with.needs, divideUp(w.min, info.Largest()))
	}
	// Any mix needs at least what the thriftiest alternative would, type by type.
	var least []ledger.Need
	for i, sh := range w.shapes {
		needs := addNeeds(nil, sh.parts.needs, w.weightFor(w.min)/sh.weight)
		if i == 0 {
			least = needs
		}
		for n := range least {
			least[n].Amount = min(least[n].Amount, amountIn(needs, least[n].Column))
		}
	}
	return slices.DeleteFunc(least, func(n ledger.Need) bool { return n.Amount == 0 })
}

func amountIn(needs []ledger.Need, column int) int64 {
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
		needs[i].Amount = plus(needs[i].Amount, times(m.Amount, repeat))
	}
	return needs
}

// covers reports whether totals, less what is used, leave room for the needs.
func covers(totals, used []int64, needs []ledger.Need) bool {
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

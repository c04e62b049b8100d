package plan

import (
	"math"
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser/internal/sat"
)

// costOf asks the selector what one slot of an alternative costs.
func (c *compiler) costOf(group []*entry, index int, s flatSlot) solve.Cost {
	var amounts []policy.Amount
	for _, p := range s.parts {
		amounts = c.addAmounts(amounts, p.entry, p.repeat)
	}
	given := c.plan.selector.Cost(policy.Alternative{Index: index, Siblings: len(group), Label: group[index].Label, Amounts: amounts})
	cost := make(solve.Cost, len(given))
	for i, entry := range given {
		if !math.IsNaN(entry) {
			cost[i] = min(max(entry, -1e200), 1e200)
		}
	}
	return cost
}

// addAmounts adds what repeat times e asks for. Of alternatives further down, it counts the cheapest.
func (c *compiler) addAmounts(amounts []policy.Amount, e *entry, repeat int64) []policy.Amount {
	amount := sat.Mul(e.least(), repeat)
	if !e.isSlot() {
		a := policy.Amount{Type: e.Type, Amount: amount, Price: c.plan.prices[e.Type]}
		if typ, ok := c.Layout.Graph.TypeNamed(e.Type); ok {
			info := &c.Layout.Types[typ]
			if c.plan.prices == nil && info.Total > 0 {
				a.Price = 1 / float64(info.Total)
			}
			if c.full && e.Unit != "" && len(info.Units) > 0 {
				a.Amount, _ = convert(amount, e.Unit, info.Units[0])
			}
		}
		amounts = mergeAmounts(amounts, a)
	}
	groups, _ := c.group(e.with)
	for _, group := range groups {
		var cheapest []policy.Amount
		for i, alternative := range group {
			if own := c.addAmounts(nil, alternative, amount); i == 0 || priceOf(own) < priceOf(cheapest) {
				cheapest = own
			}
		}
		amounts = mergeAmounts(amounts, cheapest...)
	}
	return amounts
}

func mergeAmounts(amounts []policy.Amount, more ...policy.Amount) []policy.Amount {
	for _, a := range more {
		if i := slices.IndexFunc(amounts, func(b policy.Amount) bool { return b.Type == a.Type }); i >= 0 {
			amounts[i].Amount = sat.Add(amounts[i].Amount, a.Amount)
		} else {
			amounts = append(amounts, a)
		}
	}
	return amounts
}

func priceOf(amounts []policy.Amount) (sum float64) {
	for _, a := range amounts {
		sum += float64(float64(a.Amount) * a.Price)
	}
	return sum
}

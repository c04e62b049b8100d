package plan

import (
	"slices"

	"github.com/slotwise/slotwise/internal/solve"
	"github.com/slotwise/slotwise/jobspec"
)

// An alternative that has alternatives further down, below a node say, has no one cost. Where
// there are few ways to choose among those, each way becomes a pattern of its own, with its own cost.

// maxSettled is how many such ways are worth it.
const maxSettled = 12

// settled is a list of entries with no choice left in it.
type settled struct {
	entries []*entry
	cost    solve.Cost // of the choices made
}

// settle returns each way to make all choices within a group of entries, or nil if there are
// too many or a range is involved.
func (c *compiler) settle(group []*entry) []settled {
	if len(group) == 1 && !c.hasChoice(group[0].with) {
		return []settled{{entries: group}}
	}
	var forms []settled // of one instance
	var formWeights []int64
	weights, enough, refusal := c.weigh(group, group[0].least())
	for i, e := range group {
		typ, known := c.Layout.Graph.TypeNamed(e.Type)
		if refusal != nil || isRange(e.Count) || !e.isSlot() && known && c.Layout.Types[typ].Largest() > 1 {
			return nil
		}
		inside := c.settleList(e.with)
		if inside == nil {
			return nil
		}
		for _, form := range inside {
			one := &entry{Resource: e.Resource, at: e.at, with: form.entries, alternative: i}
			if len(group) > 1 {
				var parts []flatPart
				for _, part := range form.entries {
					parts = append(parts, flatPart{part, 1})
				}
				form.cost = append(c.costOf(group, i, flatSlot{parts: parts}), form.cost...)
			}
			forms, formWeights = append(forms, settled{[]*entry{one}, form.cost}), append(formWeights, weights[i])
		}
	}
	mixes, all := LeanMixes(formWeights, enough, maxSettled)
	if !all {
		return nil
	}
	ways := make([]settled, len(mixes))
	for m, mix := range mixes {
		for i, count := range mix {
			if pinned := *forms[i].entries[0]; count > 0 {
				pinned.pin = count
				ways[m] = settled{append(ways[m].entries, &pinned), ways[m].cost.Plus(forms[i].cost, float64(count))}
			}
		}
	}
	return ways
}

func (c *compiler) settleList(entries []*entry) []settled {
	groups, refusal := c.group(entries)
	if refusal != nil {
		return nil
	}
	all := []settled{{}}
	for _, group := range groups {
		ways := c.settle(group)
		if len(all)*len(ways) > maxSettled || ways == nil {
			return nil
		}
		var longer []settled
		for _, list := range all {
			for _, way := range ways {
				longer = append(longer, settled{slices.Concat(list.entries, way.entries), list.cost.Plus(way.cost, 1)})
			}
		}
		all = longer
	}
	return all
}

// hasChoice reports whether there are alternatives anywhere in a list.
func (c *compiler) hasChoice(entries []*entry) bool {
	alternatives := 0
	for _, e := range entries {
		if c.isAlternative(e) {
			alternatives++
		}
		if alternatives > 1 || c.hasChoice(e.with) {
			return true
		}
	}
	return false
}

func (c *compiler) isAlternative(e *entry) bool {
	return e.pin == 0 && (e.Type == jobspec.OrSlot || e.isSlot() && c.plan.Rules == Flexible)
}

// pinned returns entries with each set of alternatives whose mix the variant has fixed replaced by that mix.
func (c *compiler) pinned(entries []*entry) []*entry {
	if len(c.choice.Mixes) == 0 {
		return entries
	}
	var list []*entry
	alternative := 0
	for _, e := range entries {
		count, fixed := c.choice.Mixes[e.at]
		if !c.isAlternative(e) {
			list = append(list, e)
			continue
		}
		if !fixed {
			list = append(list, e)
		} else if count > 0 {
			list = append(list, &entry{Resource: e.Resource, at: e.at, with: e.with, pin: count, alternative: alternative})
		}
		alternative++
	}
	return list
}

package strategy

import "github.com/slotwise/slotwise/slots"

// Grant is what the owner of a new slot is told about where it lies.
type Grant struct {
	// Locality is one of the slots.Locality constants.
	Locality string
	// Broken lists the soft rules that the slot breaks, given the held slots and the placements before it.
	Broken []slots.Rule
}

// Describe returns a Grant for each of the Placements of a decision that has passed Check.
func (x *Index) Describe(demands []slots.Demand, decision slots.Decision) []Grant {
	if len(decision.Placements) == 0 {
		return nil
	}
	rules, index := newRuleSet(x, demands), indexByID(demands)
	grants := make([]Grant, len(decision.Placements))
	for k, p := range decision.Placements {
		i := index[p.Demand]
		grants[k].Locality = x.locality(demands[i].Locality, p.Worker)
		for _, b := range rules.of[i] {
			if b.brokenBy(p.Worker) {
				grants[k].Broken = append(grants[k].Broken, b.rule)
			}
			b.add(p.Worker, 1)
		}
	}
	return grants
}

func (x *Index) locality(l slots.Locality, w int) string {
	if len(l.Preferred) == 0 && l.Worker != "" {
		return slots.LocalityLocal
	}
	if len(l.Preferred) == 0 {
		return slots.LocalityUnconstrained
	}
	result, here := slots.LocalityNonLocal, x.workers[w].Place[slots.LevelNode]
	for _, name := range l.Preferred {
		node := name
		if v, known := x.byID[name]; known && v == w {
			return slots.LocalityLocal
		} else if known {
			node = x.workers[v].Place[slots.LevelNode]
		}
		if here != "" && node == here {
			result = slots.LocalityHostLocal
		}
	}
	return result
}

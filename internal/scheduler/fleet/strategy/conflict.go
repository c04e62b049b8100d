package strategy

import (
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// Conflict reports two hard rules that cannot both hold for the slots of one job, held and waiting:
// "same" rules put two slots under one ancestor, perhaps by way of others, and a "different" rule
// keeps them apart at that level or a wider one.
//
// levels are the types of the workers' ancestors, narrowest first; without any, they are node and
// rack. A level that is not listed is only known to be wider than a worker.
func Conflict(job []slots.Locality, levels ...string) error {
	if len(levels) == 0 {
		levels = []string{slots.LevelNode, slots.LevelRack}
	}
	carriers := map[string][]int{}
	var same, different []slots.Rule
	seen := map[slots.Rule]bool{}
	for i, l := range job {
		for _, label := range carried(l.Labels, l.Rules) {
			carriers[label] = append(carriers[label], i)
		}
		for _, rule := range l.Rules {
			rule.Weight = 0
			if !rule.Hard || seen[rule] {
				continue
			}
			seen[rule] = true
			if rule.Relation == slots.RelationSame {
				same = append(same, rule)
			} else {
				different = append(different, rule)
			}
		}
	}
	joined := map[string]joinedSlots{}
	for _, apart := range different {
		j, ok := joined[apart.Level]
		if !ok {
			j = join(len(job), same, carriers, func(level string) bool { return liesWithin(level, apart.Level, levels) })
			joined[apart.Level] = j
		}
		taken := map[int]bool{}
		for _, i := range carriers[apart.Label] {
			set := j.sets.find(i)
			if taken[set] {
				return fmt.Errorf("the rule %s puts two slots together that the rule %s keeps apart; drop one, or make it soft",
					j.by[i], apart)
			}
			taken[set] = true
		}
	}
	return nil
}

// liesWithin reports whether two workers with one ancestor at the inner level have one at the outer.
func liesWithin(inner, outer string, levels []string) bool {
	i := slices.Index(levels, inner)
	return inner == outer || inner == slots.LevelWorker || i >= 0 && i < slices.Index(levels, outer)
}

// joinedSlots are the sets of slots that share an ancestor.
type joinedSlots struct {
	sets partition
	by   []slots.Rule // for each slot, a rule that joins it with another
}

func join(n int, same []slots.Rule, carriers map[string][]int, counts func(level string) bool) joinedSlots {
	j, firsts := joinedSlots{newPartition(n), make([]slots.Rule, n)}, map[string]int{}
	for _, rule := range same {
		if members := carriers[rule.Label]; len(members) > 1 && counts(rule.Level) {
			for _, i := range members {
				gather(j.sets, firsts, rule.Label, i)
				j.by[i] = rule
			}
		}
	}
	return j
}

package slots

import (
	"errors"
	"fmt"
	"slices"
)

// The relations of a [Rule].
const (
	RelationSame      = "same"      // one common ancestor
	RelationDifferent = "different" // pairwise distinct ancestors
)

// The usual levels of a [Rule]. Any other type of a worker's ancestors is a level too.
const (
	LevelWorker = "worker"
	LevelNode   = "node"
	LevelRack   = "rack"
)

// How a granted slot lies to the workers that its request preferred.
const (
	LocalityLocal         = "LOCAL"         // on a preferred worker
	LocalityHostLocal     = "HOST_LOCAL"    // on the node of one
	LocalityNonLocal      = "NON_LOCAL"     // elsewhere
	LocalityUnconstrained = "UNCONSTRAINED" // none was preferred
)

const (
	maxWeight    = 1_000_000
	maxPreferred = 1024
	maxLabels    = 64
	maxRules     = 64
)

// Rule keeps slots together or apart. It binds all slots of one job that carry its label, whichever
// of them states it, for as long as that one waits or is held.
type Rule struct {
	// Relation is [RelationSame] or [RelationDifferent].
	Relation string `json:"relation"`
	// Level is [LevelWorker] or the type of an ancestor of the workers, such as [LevelRack].
	Level string `json:"level"`
	// Label names the slots that the rule binds. A slot that states a rule carries its label.
	Label string `json:"label"`
	// Hard makes a request wait rather than break the rule. A soft rule only ranks workers.
	Hard bool `json:"hard,omitzero"`
	// Weight is the price of breaking a soft rule; 0 means 1.
	Weight int `json:"weight,omitzero"`
}

// String describes the rule, as in `hard different "rack" for label "replica"`.
func (r Rule) String() string {
	strength := "soft"
	if r.Hard {
		strength = "hard"
	}
	return fmt.Sprintf("%s %s %q for label %q", strength, r.Relation, r.Level, r.Label)
}

func (r Rule) validate() error {
	switch {
	case r.Relation != RelationSame && r.Relation != RelationDifferent:
		return fmt.Errorf("relation is %q; use %q or %q", r.Relation, RelationSame, RelationDifferent)
	case r.Level == "":
		return errors.New(`level is missing; use "worker", "node", "rack" or another type above the workers`)
	case r.Label == "":
		return errors.New("label is missing; name the slots that the rule binds")
	case r.Weight < 0 || r.Weight > maxWeight:
		return fmt.Errorf("weight is %d; use a whole number from 1 to %d", r.Weight, maxWeight)
	}
	return nil
}

// Locality says where a slot should lie.
type Locality struct {
	// Preferred lists worker ids. An entry scores 10 for that worker and 1 for every worker on its
	// node, and may be repeated. An entry may also name a node, as [Worker.Place] does. A
	// preference never makes a request wait.
	Preferred []string `json:"preferred,omitempty"`
	// Labels puts the slot under the rules that its job's slots state for these labels.
	Labels []string `json:"labels,omitempty"`
	Rules  []Rule   `json:"rules,omitempty"`
	// Worker pins the slot to the worker with this id. The request waits until that one is
	// registered and has room, and starts no other.
	Worker string `json:"worker,omitempty"`
}

// Validate reports an empty entry, a malformed rule, or more than 1,024 preferred workers, 64 labels
// or 64 rules.
func (l Locality) Validate() error {
	switch {
	case len(l.Preferred) > maxPreferred:
		return fmt.Errorf("locality prefers %d workers; list at most %d", len(l.Preferred), maxPreferred)
	case len(l.Labels) > maxLabels:
		return fmt.Errorf("locality has %d labels; list at most %d", len(l.Labels), maxLabels)
	case len(l.Rules) > maxRules:
		return fmt.Errorf("locality has %d rules; list at most %d", len(l.Rules), maxRules)
	}
	if i := slices.Index(l.Preferred, ""); i >= 0 {
		return fmt.Errorf("locality.preferred[%d] is empty; give a worker's id", i)
	}
	if i := slices.Index(l.Labels, ""); i >= 0 {
		return fmt.Errorf("locality.labels[%d] is empty; give a name", i)
	}
	for i, rule := range l.Rules {
		if err := rule.validate(); err != nil {
			return fmt.Errorf("locality.rules[%d]: %w", i, err)
		}
	}
	return nil
}

package strategy

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// With the limit on a profile's amounts, these keep every sum of a round within 64 bits.
const (
	maxTypes      = 64
	maxCost       = 1e6
	maxRedundancy = 10_000
)

// ValidateConfig reports the first fault in a snapshot's mode, catalogue, redundancy, minimum or
// maximum. It does not look at the workers.
func ValidateConfig(snap slots.Snapshot) error {
	switch snap.Mode {
	case "", slots.BalanceNone, slots.BalanceSlots, slots.BalanceMinResources, slots.BalanceTasks:
	default:
		return fmt.Errorf("mode is %q; use none, slots, min_resources or tasks", snap.Mode)
	}
	if len(snap.Catalogue) > maxTypes {
		return fmt.Errorf("the catalogue has %d worker types; list at most %d", len(snap.Catalogue), maxTypes)
	}
	for i, t := range snap.Catalogue {
		if err := validateType(t, snap.Catalogue[:i]); err != nil {
			return fmt.Errorf("catalogue[%d] (%q): %w", i, t.Name, err)
		}
	}
	if snap.Redundancy < 0 || snap.Redundancy > maxRedundancy {
		return fmt.Errorf("redundancy is %d; use a whole number from 0 to %d", snap.Redundancy, maxRedundancy)
	}
	if snap.Redundancy > 0 && len(snap.Catalogue) == 0 {
		return errors.New("redundancy counts workers of the catalogue's first type, and the catalogue is empty; add a type")
	}
	if err := validateMaximum(snap.Maximum); err != nil {
		return fmt.Errorf("maximum: %w", err)
	}
	if err := validateMinimum(snap); err != nil {
		return fmt.Errorf("minimum: %w", err)
	}
	return nil
}

func validateType(t slots.WorkerType, earlier []slots.WorkerType) error {
	if err := t.Total.Validate(); err != nil {
		return fmt.Errorf("total: %w", err)
	}
	switch {
	case t.Name == "":
		return errors.New("name is missing; give each type one")
	case slices.ContainsFunc(earlier, func(e slots.WorkerType) bool { return e.Name == t.Name }):
		return errors.New("an earlier type has this name; give each its own")
	case t.DefaultSlots < 0:
		return fmt.Errorf("default_slots is %d; use a whole number above 0", t.DefaultSlots)
	case t.Total.Share(t.DefaultSlots).Fits(nil):
		return fmt.Errorf("default_slots is %d, which leaves each slot nothing of the total; use fewer", t.DefaultSlots)
	case !(t.Cost >= 0 && t.Cost <= maxCost):
		return fmt.Errorf("cost is %v; use a number from 0 to %.0f", t.Cost, maxCost)
	case t.Max < 0:
		return fmt.Errorf("max is %d; use a whole number above 0, or leave it out for no limit", t.Max)
	}
	return nil
}

func validateMaximum(maximum slots.Profile) error {
	if len(maximum) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(maximum)) {
		if maximum[name] == 0 {
			return fmt.Errorf("%q is 0; give a cap above 0, or leave the name out for none", name)
		}
	}
	return maximum.Validate()
}

func validateMinimum(snap slots.Snapshot) error {
	if sameAmounts(snap.Minimum, nil) {
		return nil
	}
	if err := snap.Minimum.Validate(); err != nil {
		return err
	}
	floors, caps := pooled(snap.Minimum), pooled(snap.Maximum)
	for _, name := range slices.Sorted(maps.Keys(floors)) {
		if limit, capped := caps[name]; capped && floors[name] > limit {
			return fmt.Errorf("%q is %d, above the maximum of %d; lower the one or raise the other", name, floors[name], limit)
		}
		// The first type that has the resource is the one that is started for it.
		i := slices.IndexFunc(snap.Catalogue, func(t slots.WorkerType) bool { return pooled(t.Total)[name] > 0 })
		if i < 0 {
			return fmt.Errorf("no type of the catalogue has %q, so no start can meet it; add such a type", name)
		}
		if t := snap.Catalogue[i]; (floors[name]-1)/pooled(t.Total)[name] >= maxStarts {
			return fmt.Errorf("%q is %d, which takes more than %d workers of type %q; lower it", name, floors[name], maxStarts, t.Name)
		}
	}
	return nil
}

package strategy

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/slotwise/slotwise/slots"
)

// Check reports the first reason why a decision must not be applied. It trusts nothing in the
// decision, and works on the profiles as they are given, apart from the strategies' model of them.
func (x *Index) Check(demands []slots.Demand, decision slots.Decision) error {
	c := checker{
		Index: x, demands: demands, rules: newRuleSet(x, demands), index: indexByID(demands),
		answered: make([]bool, len(demands)), used: map[int]slots.Profile{},
	}
	c.claims = newClaims(x, demands, c.rules.together(demands))
	if err := c.checkStarts(decision.Start, decision.Release); err != nil {
		return err
	}
	for _, p := range decision.Placements {
		if err := c.checkPlacement(p, granted); err != nil {
			return fmt.Errorf("placement of demand %q: %w", p.Demand, err)
		}
	}
	if err := c.checkBulks(); err != nil {
		return err
	}
	for _, p := range decision.Pencilled {
		if err := c.checkPlacement(p, tentative); err != nil {
			return fmt.Errorf("tentative placement of demand %q: %w", p.Demand, err)
		}
	}
	for _, id := range slices.Concat(decision.Unfulfillable, decision.AtMax) {
		if _, err := c.answer(id); err != nil {
			return fmt.Errorf("refusal of demand %q: %w", id, err)
		}
	}
	return c.checkReleases(decision.Release)
}

func indexByID(demands []slots.Demand) map[string]int {
	index := make(map[string]int, len(demands))
	for i := range demands {
		index[demands[i].ID] = i
	}
	return index
}

type checker struct {
	*Index
	demands []slots.Demand
	rules   *ruleSet
	claims  claims
	index   map[string]int

	toStart  []slots.Worker
	answered []bool
	used     map[int]slots.Profile // what the decision puts on each worker
}

func (c *checker) checkStarts(names, released []string) error {
	if len(names) == 0 {
		return nil
	}
	if len(names) > maxStarts {
		return fmt.Errorf("the decision starts %d workers; one round starts at most %d", len(names), maxStarts)
	}
	// What is released no longer counts towards the maximum.
	kept := slices.Clone(c.summed)
	for _, id := range released {
		if w, known := c.byID[id]; known {
			kept.add(c.total.row(w), -1)
		}
	}
	sums, added, caps, counts := slots.Profile{}, slots.Profile{}, pooled(c.policy.Maximum), map[string]int{}
	for d, name := range c.names {
		pool(sums, slots.Profile{name: kept[d]})
	}
	for i, name := range names {
		k := c.typeNamed(name)
		if k < 0 {
			return fmt.Errorf("start of type %q: the catalogue has no such type", name)
		}
		t := c.policy.Catalogue[k]
		counts[name]++
		if count := c.types[k].count + counts[name]; t.Max > 0 && count > t.Max {
			return fmt.Errorf("start of type %q: it would make %d workers, and the type allows %d", name, count, t.Max)
		}
		pool(added, t.Total)
		c.toStart = append(c.toStart, slots.Worker{
			ID: fmt.Sprintf("start[%d]", i), State: slots.WorkerPending, Total: t.Total, Free: t.Total, DefaultSlots: t.DefaultSlots,
		})
	}
	for _, name := range slices.Sorted(maps.Keys(caps)) {
		if sum := sums[name] + added[name]; added[name] > 0 && sum > caps[name] {
			return fmt.Errorf("the workers to start would lift %q to %d, above the maximum of %d", name, sum, caps[name])
		}
	}
	return nil
}

// answer finds a demand, and notes that the decision has dealt with it.
func (c *checker) answer(id string) (int, error) {
	i, ok := c.index[id]
	if !ok {
		return 0, errors.New("no such demand waits")
	}
	if c.answered[i] {
		return 0, errors.New("the decision names it twice")
	}
	c.answered[i] = true
	return i, nil
}

func (c *checker) worker(w int) (*slots.Worker, error) {
	switch n := len(c.workers); {
	case w < 0 || w >= n+len(c.toStart):
		return nil, fmt.Errorf("worker index %d is out of range: there are %d workers, and %d to start", w, n, len(c.toStart))
	case w < n:
		return &c.workers[w], nil
	default:
		return &c.toStart[w-n], nil
	}
}

func (c *checker) checkPlacement(p slots.Placement, t tier) error {
	i, err := c.answer(p.Demand)
	if err != nil {
		return err
	}
	worker, err := c.worker(p.Worker)
	if err != nil {
		return err
	}
	switch pin := c.demands[i].Locality.Worker; {
	case pin != "" && (pin != worker.ID || p.Worker >= len(c.workers)):
		return fmt.Errorf("it is pinned to worker %q, not %q", pin, worker.ID)
	case worker.Blocked:
		return fmt.Errorf("worker %q is blocked", worker.ID)
	case t == granted && worker.State == slots.WorkerPending:
		return fmt.Errorf("worker %q is not registered, so the demand can only wait for it", worker.ID)
	case t == tentative && c.demands[i].NoNewWorkers:
		return errors.New("the demand does not wait for workers")
	case !c.claims.allow(p.Worker, i):
		return fmt.Errorf("worker %q is claimed by demand %q", worker.ID, worker.ClaimedBy)
	}
	if err := checkProfile(p, &c.demands[i], worker); err != nil {
		return err
	}
	if err := c.cut(p, worker); err != nil {
		return err
	}
	for _, b := range c.rules.of[i] {
		if b.rule.Hard && b.brokenBy(p.Worker) {
			return fmt.Errorf("on worker %q it breaks the rule %s", worker.ID, b.rule)
		}
		b.add(p.Worker, 1)
	}
	return nil
}

func checkProfile(p slots.Placement, d *slots.Demand, worker *slots.Worker) error {
	if n := max(len(d.Profiles), 1); p.Alternative < 0 || p.Alternative >= n {
		return fmt.Errorf("alternative %d is out of range: the demand has %d", p.Alternative, n)
	}
	var want slots.Profile
	if len(d.Profiles) > 0 {
		want = d.Profiles[p.Alternative]
	} else {
		want = worker.Total.Share(worker.DefaultSlots)
	}
	if len(d.Profiles) == 0 && want.Fits(nil) {
		return fmt.Errorf("the default share of worker %q is empty", worker.ID)
	}
	if !maps.Equal(p.Profile, want) && !sameAmounts(p.Profile, want) {
		return fmt.Errorf("its profile is %q, and must be %q", p.Profile, want)
	}
	return nil
}

// sameAmounts compares profiles, for which an absent name means 0.
func sameAmounts(a, b slots.Profile) bool {
	for _, p := range [...]slots.Profile{a, b} {
		for name := range p {
			if a[name] != b[name] {
				return false
			}
		}
	}
	return true
}

func (c *checker) cut(p slots.Placement, worker *slots.Worker) error {
	used := c.used[p.Worker]
	if used == nil {
		used = slots.Profile{}
		c.used[p.Worker] = used
	}
	for name, amount := range p.Profile {
		used[name] += amount
	}
	if !used.Fits(worker.Free) {
		return fmt.Errorf("worker %q has %q free, and the decision puts %q on it", worker.ID, worker.Free, used)
	}
	return nil
}

// checkBulks runs when only the placements are answered.
func (c *checker) checkBulks() error {
	firsts := map[string]int{}
	for i := range c.demands {
		bulk := c.demands[i].Bulk
		if first, seen := firsts[bulk]; !seen {
			firsts[bulk] = i
		} else if bulk != "" && c.answered[first] != c.answered[i] {
			return fmt.Errorf("bulk %q is placed in part: only one of the demands %q and %q has a slot",
				bulk, c.demands[first].ID, c.demands[i].ID)
		}
	}
	return nil
}

func (c *checker) checkReleases(ids []string) error {
	seen := map[string]bool{}
	for _, id := range ids {
		w, known := c.byID[id]
		if !known || seen[id] {
			return fmt.Errorf("release of worker %q: there is no such worker, or the decision names it twice", id)
		}
		seen[id] = true
		switch worker := &c.workers[w]; {
		case !worker.Releasable:
			return fmt.Errorf("release of worker %q: the service did not start it, or it has a reservation", id)
		case len(worker.Slots) > 0 || !worker.Total.Fits(worker.Free):
			return fmt.Errorf("release of worker %q: it holds slots", id)
		case c.used[w] != nil:
			return fmt.Errorf("release of worker %q: the decision also puts a slot on it", id)
		}
	}
	return nil
}

package strategy

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/slotwise/slotwise/slots"
)

type generator struct {
	*rand.Rand
	rules bool
}

func (g generator) chance(n int) bool { return g.IntN(n) == 0 }

func oneOf[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) profile(least, most int64) slots.Profile {
	p := cpu(least + g.Int64N(most-least+1))
	if g.chance(3) {
		p[slots.HeapMiB] = least + g.Int64N(most-least+1)
	}
	return p
}

func (g generator) total() slots.Profile {
	return slots.Profile{slots.CPUMilli: oneOf[int64](g, 4, 6, 6), slots.HeapMiB: oneOf[int64](g, 2, 6, 6)}
}

func (g generator) locality(workers int) (l slots.Locality) {
	if g.rules && g.chance(2) {
		l.Labels = []string{oneOf(g, "a", "b")}
	}
	for g.rules && g.chance(3) {
		l.Rules = append(l.Rules, slots.Rule{
			Relation: oneOf(g, same, different), Level: oneOf(g, worker, worker, node, rack),
			Label: oneOf(g, "a", "b"), Hard: g.chance(2), Weight: g.IntN(3),
		})
	}
	for g.rules && g.chance(5) {
		l.Preferred = append(l.Preferred, fmt.Sprint("w", g.IntN(workers+1)))
	}
	return l
}

// randomRound makes an input that uses every feature but the minimum and the redundancy.
func randomRound(seed, maxWorkers, maxDemands int) (slots.Snapshot, []slots.Demand) {
	g := generator{rand.New(rand.NewPCG(uint64(seed), 1)), seed%2 == 0}
	snap := slots.Snapshot{Mode: oneOf(g, slots.BalanceNone, slots.BalanceSlots, slots.BalanceMinResources, slots.BalanceTasks)}
	for t := range g.IntN(3) {
		snap.Catalogue = append(snap.Catalogue, slots.WorkerType{
			Name: fmt.Sprint("t", t), Total: g.total(), DefaultSlots: g.IntN(4), Cost: float64(g.IntN(5)), Max: g.IntN(4),
		})
	}
	if g.chance(4) {
		snap.Maximum = cpu(int64(4 + g.IntN(8*maxWorkers)))
	}
	totals := make([]slots.Profile, g.IntN(maxWorkers+1))
	for w := range totals {
		totals[w] = g.total()
	}
	snap.Workers = workers(totals...)
	for i := range snap.Workers {
		w := &snap.Workers[i]
		w.Type, w.DefaultSlots, w.Blocked = oneOf(g, "", "t0"), g.IntN(4), g.chance(10)
		w.Releasable, w.IdleExpired = g.chance(2), g.chance(2)
		if g.chance(6) {
			makePending(w)
			continue
		}
		if g.chance(12) {
			w.ClaimedBy = fmt.Sprint("d", g.IntN(maxDemands))
		}
		if g.chance(3) {
			l := g.locality(0)
			hold(w, slots.HeldSlot{Job: "j", Profile: g.profile(1, 2), Labels: l.Labels, Rules: l.Rules, Bounded: g.chance(2)})
		}
	}
	list := demands(make([]slots.Profile, 1+g.IntN(maxDemands))...)
	for i := range list {
		d := &list[i]
		for range oneOf(g, 0, 1, 1, 1, 1, 2) {
			d.Profiles = append(d.Profiles, g.profile(1, 5))
		}
		if i > 0 && g.chance(3) {
			d.Profiles = list[i-1].Profiles
		}
		d.Job, d.Bulk = oneOf(g, "j", "j", "j", "k"), oneOf(g, "", "", "", fmt.Sprint("b", i/4))
		d.Locality, d.Tasks, d.NoNewWorkers = g.locality(len(totals)), g.IntN(4), g.chance(12)
	}
	for i := range list {
		if seed%3 == 0 && g.chance(3) {
			list[i].Locality.Worker = fmt.Sprint("w", g.IntN(len(totals)+1))
		}
	}
	return snap, list
}

func placeOf(snap slots.Snapshot, w int, level string) string {
	if level == worker {
		return fmt.Sprint(w)
	}
	if w >= len(snap.Workers) {
		return ""
	}
	return snap.Workers[w].Place[level]
}

// slot is a held slot or a demand, as the rules see it. A demand without a place has the worker -1.
type slot struct {
	job    string
	l      slots.Locality
	worker int
	held   bool
}

func slotsOf(snap slots.Snapshot, list []slots.Demand, placements []slots.Placement) (all []slot) {
	for _, d := range list {
		s := slot{job: d.Job, l: d.Locality, worker: -1}
		if k := slices.IndexFunc(placements, func(p slots.Placement) bool { return p.Demand == d.ID }); k >= 0 {
			s.worker = placements[k].Worker
		}
		all = append(all, s)
	}
	for w := range snap.Workers {
		for _, h := range snap.Workers[w].Slots {
			all = append(all, slot{h.Job, slots.Locality{Labels: h.Labels, Rules: h.Rules}, w, true})
		}
	}
	return all
}

type jobRule struct {
	job string
	slots.Rule
}

func (r jobRule) binds(s slot) bool {
	return s.job == r.job && (slices.Contains(s.l.Labels, r.Label) ||
		slices.ContainsFunc(s.l.Rules, func(own slots.Rule) bool { return own.Label == r.Label }))
}

// rulesOf returns each rule with its weight.
func rulesOf(all []slot) map[jobRule]int {
	rules := map[jobRule]int{}
	for _, s := range all {
		for _, rule := range s.l.Rules {
			weight := rule.Weight
			rule.Weight = 0
			rules[jobRule{s.job, rule}] = max(rules[jobRule{s.job, rule}], weight, 1)
		}
	}
	return rules
}

// keepsHardRules compares every new slot with every other.
func keepsHardRules(snap slots.Snapshot, all []slot) bool {
	for rule := range rulesOf(all) {
		for i, a := range all {
			if !rule.Hard || a.held || a.worker < 0 || !rule.binds(a) {
				continue
			}
			here := placeOf(snap, a.worker, rule.Level)
			for k, b := range all {
				if here == "" || k != i && b.worker >= 0 && rule.binds(b) &&
					(here == placeOf(snap, b.worker, rule.Level)) != (rule.Relation == same) {
					return false
				}
			}
		}
	}
	return true
}

// scoreOf measures a decision from its lists alone.
func scoreOf(snap slots.Snapshot, list []slots.Demand, d slots.Decision) (s score) {
	s[byGranted], s[byServed] = -int64(len(d.Placements)), -int64(len(d.Placements)+len(d.Pencilled))
	for _, name := range d.Start {
		s[byCost] += int64(snap.Catalogue[name[1]-'0'].Cost)
		s[byStarts]++
	}
	for _, p := range slices.Concat(d.Placements, d.Pencilled) {
		s[byAlternatives] += int64(p.Alternative)
	}
	all := slotsOf(snap, list, d.Placements)
	for rule, weight := range rulesOf(all) {
		members, places := 0, map[string]bool{}
		for _, m := range all {
			if !rule.Hard && m.worker >= 0 && rule.binds(m) {
				members++
				places[placeOf(snap, m.worker, rule.Level)] = true
			}
		}
		if rule.Relation == same {
			s[byPenalty] += int64(weight * max(len(places)-1, 0))
		} else {
			s[byPenalty] += int64(weight * (members - len(places)))
		}
	}
	for _, m := range all {
		for _, id := range m.l.Preferred {
			w := slices.IndexFunc(snap.Workers, func(w slots.Worker) bool { return w.ID == id })
			if w >= 0 && w == m.worker {
				s[byPreference] -= 10
			}
			if w >= 0 && m.worker >= 0 && placeOf(snap, w, node) == placeOf(snap, m.worker, node) {
				s[byPreference]--
			}
		}
	}
	return s
}

// exhaustive tries every demand on every worker, present or new, with every alternative.
type exhaustive struct {
	snap     slots.Snapshot
	demands  []slots.Demand
	together partition
	best     score
}

func (e *exhaustive) try(i int, assignments []slots.Placement, start []string, fleet []slots.Worker) {
	if i == len(e.demands) {
		e.finish(assignments, start, fleet)
		return
	}
	e.try(i+1, append(assignments, slots.Placement{Worker: -1}), start, fleet)
	d := e.demands[i]
	tryOn := func(w int, start []string, fleet []slots.Worker) {
		profiles := d.Profiles
		if profiles == nil {
			profiles = []slots.Profile{fleet[w].Total.Share(fleet[w].DefaultSlots)}
		}
		for k, p := range profiles {
			if p.Fits(fleet[w].Free) {
				after := slices.Clone(fleet)
				after[w].Free, after[w].Slots = maps.Clone(after[w].Free), nil
				hold(&after[w], slots.HeldSlot{Profile: p})
				e.try(i+1, append(assignments, slots.Placement{Demand: d.ID, Worker: w, Alternative: k, Profile: p}), start, after)
			}
		}
	}
	for w := range fleet {
		tryOn(w, start, fleet)
	}
	for _, t := range e.snap.Catalogue {
		fresh := slots.Worker{State: slots.WorkerPending, Total: t.Total, Free: t.Total, DefaultSlots: t.DefaultSlots}
		tryOn(len(fleet), append(start, t.Name), append(slices.Clip(fleet), fresh))
	}
}

func (e *exhaustive) finish(assignments []slots.Placement, start []string, fleet []slots.Worker) {
	waits := make([]bool, len(assignments))
	for i, p := range assignments {
		unit := e.together.find(i)
		if (p.Worker < 0) != (assignments[unit].Worker < 0) {
			return
		}
		waits[unit] = waits[unit] || p.Worker >= 0 && fleet[p.Worker].State == slots.WorkerPending
	}
	d := slots.Decision{Start: start}
	for i, p := range assignments {
		if waits[e.together.find(i)] {
			d.Pencilled = append(d.Pencilled, p)
		} else if p.Worker >= 0 {
			d.Placements = append(d.Placements, p)
		}
	}
	if -int64(len(d.Placements)) > e.best[byGranted] {
		return
	}
	if s := scoreOf(e.snap, e.demands, d); s.beats(e.best) && check(e.snap, e.demands, d) == nil {
		e.best = s
	}
}

func bestScore(snap slots.Snapshot, list []slots.Demand) score {
	e := exhaustive{snap: snap, demands: list, together: newRuleSet(NewIndex(snap), list).together(list)}
	e.best = scoreOf(snap, list, slots.Decision{})
	e.try(0, nil, nil, snap.Workers)
	return e.best
}

func TestOptimalEqualsExhaustiveSearch(t *testing.T) {
	for seed := range 1500 {
		snap, list := randomRound(seed, 3, 5)
		d := decide(t, "optimal", snap, list)
		if got, want := scoreOf(snap, list, d), bestScore(snap, list); got != want || !d.Optimal {
			t.Fatalf("seed %d: score %v, want %v\n%+v\n%+v\n%+v", seed, got, want, snap, list, d)
		}
	}
}

func TestFulfillableEqualsExhaustiveSearch(t *testing.T) {
	for seed := range 1000 {
		snap, list := randomRound(seed, 5, 4)
		var later slots.Snapshot
		for _, w := range snap.Workers {
			later.Workers = append(later.Workers, freed(w))
		}
		if got, want := NewIndex(snap).Fulfillable(list), bestScore(later, inBulk(list))[byGranted] < 0; got != want {
			t.Fatalf("seed %d: fulfillable is %v, want %v", seed, got, want)
		}
	}
}

func TestDecisionsAreSoundAndRepeatable(t *testing.T) {
	for seed := range 300 {
		input := func() (slots.Snapshot, []slots.Demand) {
			snap, list := randomRound(seed, 12, 24)
			if seed%3 == 0 {
				snap.Redundancy, snap.Minimum = seed%4, cpu(int64(seed%50))
			}
			return snap, list
		}
		snap, list := input()
		for _, strategy := range []slots.Strategy{firstFit{}, bestFit{}, optimal{budget: 5000}} {
			d := strategy.Decide(snap, list)
			if err := check(snap, list, d); err != nil {
				t.Fatalf("seed %d, %T: %v", seed, strategy, err)
			}
			if !keepsHardRules(snap, slotsOf(snap, list, slices.Concat(d.Placements, d.Pencilled))) {
				t.Fatalf("seed %d, %T: a hard rule is broken", seed, strategy)
			}
			equal(t, fmt.Sprint("second decision of seed ", seed), d, strategy.Decide(input()))
		}
		fresh, _ := input()
		equal(t, "snapshot afterwards", fresh, snap)
	}
}

func TestOptimalIsNeverWorseThanGreedy(t *testing.T) {
	for seed := range 300 {
		snap, list := randomRound(seed, 12, 24)
		got := scoreOf(snap, list, optimal{budget: 2000}.Decide(snap, list))
		for _, name := range strategyNames[:2] {
			if greedy := scoreOf(snap, list, decide(t, name, snap, list)); greedy.beats(got) {
				t.Fatalf("seed %d: %s scores %v, and optimal %v", seed, name, greedy, got)
			}
		}
	}
}

// The index and its short cuts must pick what a look at every worker picks.
func TestPickEqualsAPlainScan(t *testing.T) {
	for seed := range 600 {
		snap, list := randomRound(seed, 40, 60)
		r := newRound(NewIndex(snap), list)
		r.rankBy(snap.Mode)
		for _, it := range r.items {
			want := unassigned
			for variant := 0; variant < len(it.variants) && want == unassigned; variant++ {
				for w := range snap.Workers {
					if s := (assignment{granted, variant, w}); r.admits(it, s) && (want == unassigned || r.rate(it, s).compare(r.rate(it, want)) < 0) {
						want = s
					}
				}
			}
			if got, ok := r.pick(it, granted, nil); got != want {
				t.Fatalf("seed %d, item %d: picked %v, want %v", seed, it.index, got, want)
			} else if ok {
				r.put(it, got)
			}
		}
	}
}

// apply does what the service does with a decision. The workers started before it register.
func apply(snap *slots.Snapshot, list []slots.Demand, d slots.Decision, round int) []slots.Demand {
	for _, p := range d.Placements {
		i := slices.IndexFunc(list, func(d slots.Demand) bool { return d.ID == p.Demand })
		l := list[i].Locality
		hold(&snap.Workers[p.Worker], slots.HeldSlot{Job: list[i].Job, Profile: p.Profile, Labels: l.Labels, Rules: l.Rules})
		list = slices.Delete(list, i, i+1)
	}
	snap.Workers = slices.DeleteFunc(snap.Workers, func(w slots.Worker) bool { return slices.Contains(d.Release, w.ID) })
	for i := range snap.Workers {
		w := &snap.Workers[i]
		w.IdleExpired, w.ClaimedBy = w.State == slots.WorkerRegistered && len(w.Slots) == 0, ""
		if w.State == slots.WorkerPending {
			w.State, w.Place = slots.WorkerRegistered, map[string]string{node: w.ID, rack: "r0"}
		}
	}
	for i, name := range d.Start {
		t := snap.Catalogue[name[1]-'0']
		w := slots.Worker{ID: fmt.Sprint(round, "-", i), Type: name, Total: t.Total, Free: maps.Clone(t.Total), DefaultSlots: t.DefaultSlots}
		makePending(&w)
		snap.Workers = append(snap.Workers, w)
	}
	return list
}

func TestRoundsComeToRestAndKeepTheBooks(t *testing.T) {
	for seed := range 400 {
		for _, strategy := range []slots.Strategy{firstFit{}, bestFit{}, optimal{budget: 2000}} {
			snap, list := randomRound(seed, 6, 16)
			snap.Redundancy = seed % 3
			var d slots.Decision
			for round := range 12 {
				d = strategy.Decide(snap, list)
				list = apply(&snap, list, d, round)
			}
			if len(d.Placements)+len(d.Pencilled)+len(d.Start)+len(d.Release) > 0 {
				t.Errorf("seed %d, %T: still deciding %+v", seed, strategy, d)
			}
			for _, w := range snap.Workers {
				sum := maps.Clone(w.Free)
				for _, s := range w.Slots {
					for name, amount := range s.Profile {
						sum[name] += amount
					}
				}
				if !maps.Equal(sum, w.Total) || w.Free[slots.CPUMilli] < 0 || w.Free[slots.HeapMiB] < 0 {
					t.Errorf("seed %d, %T: worker %+v is overbooked", seed, strategy, w)
				}
			}
		}
	}
}

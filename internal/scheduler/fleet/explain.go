package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/slots"
)

// Explain says why a request does not get its slots, or returns "" if it has nothing to add to the reason.
// With addition, the text goes on from the reason's words; otherwise it takes their place.
func (f *Fleet) Explain(r *Request) (why string, addition bool) {
	if r.job == nil {
		r.job = f.jobOf(r)
	}
	if i := slices.IndexFunc(r.expected.workers, func(w *worker) bool { return w.State == Queued && f.onItsWay(w) }); i >= 0 && r.reason == ForWorker {
		return fmt.Sprintf("worker %q waits in the queue for its part of the machine", r.expected.workers[i].ID), true
	}
	if r.Held || r.reason == OverQuota {
		return "", true
	}
	open := slices.DeleteFunc(f.inOrder(), func(w *worker) bool { return !w.open() })
	// A bulk's members are mostly alike, and each costs a pass over the workers.
	const maxMembers = 16
	for i, m := range r.Members[:min(len(r.Members), maxMembers)] {
		why, addition = f.lackOfMember(m, open)
		if why != "" && r.Bulk && len(open) > 0 {
			return fmt.Sprintf("bulk[%d]: %s", i, why), addition
		} else if why != "" {
			return why, addition
		}
	}
	if rules := f.rulesInTheWay(r); rules != "" {
		return rules, r.reason == ForWorker || r.reason == AtMax
	}
	if c := f.claim; c.request != nil && c.request != r && f.FitsWithout([]*Request{r}, nil) {
		return fmt.Sprintf("there is room, but worker %q is kept for a request that has waited longer", c.workers[0].ID), false
	}
	return "", true
}

func (f *Fleet) lackOfMember(m Member, open []*worker) (why string, addition bool) {
	id := m.Locality.Worker
	pinned := fmt.Sprintf("it is pinned to worker %q", id)
	switch w := f.workers[id]; {
	case id == "" && len(open) == 0:
		return "no worker is registered and unblocked" + f.drainedNote(), true
	case id == "":
		why = lackOfSlot(m.Profiles, open)
		if why != "" {
			why += f.drainedNote()
		}
		return why, true
	case w == nil:
		return pinned + ", which is not registered", false
	case w.State != slots.WorkerRegistered:
		return fmt.Sprintf("%s, which is %s", pinned, w.State), false
	case w.Blocked:
		return pinned + ", which is blocked", false
	case w.drained:
		return pinned + ", whose node is drained", false
	case lackOfSlot(m.Profiles, []*worker{w}) != "":
		return fmt.Sprintf("%s, which has %s free", pinned, w.Free), true
	}
	return "", true
}

func (f *Fleet) drainedNote() string {
	drained := 0
	for _, w := range f.workers {
		if w.drained {
			drained++
		}
	}
	if drained == 0 {
		return ""
	}
	return fmt.Sprintf(" (workers on drained nodes: %d)", drained)
}

// rulesInTheWay names the hard rules that bind a request, if it would fit but for them.
func (f *Fleet) rulesInTheWay(r *Request) string {
	if !r.hasRules() {
		return ""
	}
	demands, labels := f.appendDemands(nil, r), map[string]bool{}
	unruled := slices.Clone(demands)
	for i, d := range demands {
		for _, label := range d.Locality.Labels {
			labels[label] = true
		}
		for _, rule := range d.Locality.Rules {
			labels[rule.Label] = true
		}
		unruled[i].Locality = slots.Locality{Worker: d.Locality.Worker}
	}
	if index := f.indexed(); index.Fits(demands) || !index.Fits(unruled) {
		return ""
	}
	named := map[string]bool{}
	for _, other := range append(slices.Clip(r.job.ruled), r) {
		for _, m := range other.Members {
			for _, rule := range m.Locality.Rules {
				if rule.Hard && labels[rule.Label] && f.levels[rule.Level] == 0 {
					return fmt.Sprintf("there is room, but it is bound by the rule %s, and %s", rule, f.unknownLevel(rule.Level))
				} else if rule.Hard && labels[rule.Label] {
					named[rule.String()] = true
				}
			}
		}
	}
	const shown = 4
	rules := slices.Sorted(maps.Keys(named))
	return "there is room, but only where it would break the rule " + strings.Join(rules[:min(len(rules), shown)], ", or ")
}

func (f *Fleet) unknownLevel(level string) string {
	known := slices.Sorted(maps.Keys(f.levels))
	if meant, ok := text.Nearest(level, append(known, usualLevels...)); ok && meant != level {
		return fmt.Sprintf("no worker has a place at the level %q (did you mean %q?)", level, meant)
	}
	return fmt.Sprintf("no worker has a place at the level %q", level)
}

var usualLevels = []string{slots.LevelWorker, slots.LevelNode, slots.LevelRack}

// Warnings names the levels of some members' rules that no worker has. While none is registered, the usual ones pass.
func (f *Fleet) Warnings(members []Member) (warnings []string) {
	const most = 16
	warned := map[string]bool{}
	for _, m := range members {
		for _, rule := range m.Locality.Rules {
			known := f.levels[rule.Level] > 0 || len(f.levels) == 0 && slices.Contains(usualLevels, rule.Level)
			if !known && !warned[rule.Level] && len(warnings) < most {
				warned[rule.Level] = true
				warnings = append(warnings, fmt.Sprintf("the rule %s cannot be kept yet: %s", rule, f.unknownLevel(rule.Level)))
			}
		}
	}
	return warnings
}

func lackOfSlot(profiles []slots.Profile, workers []*worker) string {
	if len(profiles) == 0 {
		if slices.ContainsFunc(workers, func(w *worker) bool { return w.Total.Share(w.DefaultSlots).Fits(w.Free) }) {
			return ""
		}
		return "no worker has its default share free"
	}
	var lacks []string
	for _, p := range profiles {
		if slices.ContainsFunc(workers, func(w *worker) bool { return p.Fits(w.Free) }) {
			return ""
		}
		lacks = append(lacks, lackOfProfile(p, workers))
	}
	return strings.Join(lacks, "; or ")
}

func lackOfProfile(p slots.Profile, workers []*worker) string {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		most := slices.MaxFunc(workers, func(a, b *worker) int { return cmp.Compare(a.Free[name], b.Free[name]) })
		if most.Free[name] >= p[name] {
			continue
		}
		if slices.ContainsFunc(workers, func(w *worker) bool { return w.Total[name] > 0 }) {
			return fmt.Sprintf("it needs %s=%d, and the most free is %d, on worker %q", name, p[name], most.Free[name], most.ID)
		}
		if meant, ok := text.Nearest(name, slices.Sorted(maps.Keys(most.Total))); ok {
			return fmt.Sprintf("it needs %q, which no worker has (did you mean %q?)", name, meant)
		}
		return fmt.Sprintf("it needs %q, which no worker has", name)
	}
	return fmt.Sprintf("it needs %s, and no one worker has all of that free", p)
}

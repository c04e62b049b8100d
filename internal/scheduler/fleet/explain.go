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

// Lack says what the workers lack for the first of some members that fits on none of them.
// It returns "" if each would fit alone.
func (f *Fleet) Lack(members []Member, bulk bool) string {
	open := slices.DeleteFunc(slices.Clone(f.order), func(w *worker) bool { return !w.open() })
	if len(open) == 0 {
		return "no worker is registered and unblocked"
	}
	// A bulk's members are mostly alike, and each costs a pass over the workers.
	const maxMembers = 16
	for i, m := range members[:min(len(members), maxMembers)] {
		if lack := lackOfSlot(m.Profiles, open); lack != "" && bulk {
			return fmt.Sprintf("bulk[%d]: %s", i, lack)
		} else if lack != "" {
			return lack
		}
	}
	return ""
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

package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/slots"
	"github.com/slotwise/slotwise/traverser"
)

// Explanation is the matcher's, to which what is kept for a waiting request is as busy as a job.
type Explanation struct {
	*traverser.Explanation
	kept bool // but for that, the job would fit
}

func (e *Explanation) String() string {
	if e.kept {
		return e.Explanation.String() + "\nEnough is idle, but it is kept for a request that waits in the queue."
	}
	return e.Explanation.String()
}

// Explain says why spec does not match at a time (0 is now), or returns nil if it does. It is slow on a large machine.
// If spec is that of a waiting request, give its id, so that what is kept for it does not count against it.
func (s *Scheduler) Explain(spec *jobspec.Jobspec, at int64, waiting string) (*Explanation, error) {
	var own *claim
	if r := s.requests[waiting]; r != nil && r.claim != nil {
		own = r.claim
		defer s.lift(own.pencil)()
	}
	why, err := s.machine.ExplainAt(spec, at)
	if err != nil {
		return nil, refused(err)
	} else if why == nil {
		return nil, nil
	}
	if why.EarliestStart >= far {
		why.EarliestStart = -1 // behind something whose end nobody knows
	}
	var marks []int64
	for _, c := range s.pencilledClaims() {
		if c != own {
			marks = append(marks, c.pencil...)
		}
	}
	e := &Explanation{Explanation: why}
	if why.Verdict == traverser.Busy && len(marks) > 0 {
		defer s.lift(marks)()
		_, err := s.machine.MatchAt(spec, at)
		e.kept = err == nil
	}
	return e, nil
}

// ExplainWorkers says what the workers lack for the first slot of an ask that fits on none of them.
// It returns "" if each would fit alone, and for jobspecs.
func (s *Scheduler) ExplainWorkers(ask *Ask) string {
	if !ask.onWorkers() {
		return ""
	}
	open := slices.DeleteFunc(slices.Clone(s.fleet.order), func(w *worker) bool { return !w.open() })
	if len(open) == 0 {
		return "no worker is registered and unblocked"
	}
	// A bulk's members are mostly alike, and each costs a pass over the workers.
	const maxMembers = 16
	for i, m := range ask.members[:min(len(ask.members), maxMembers)] {
		if lack := lackOfSlot(m.profiles, open); lack != "" && ask.bulk {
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

// Warnings lists what in spec is accepted but may not do what its author meant.
func (s *Scheduler) Warnings(spec *jobspec.Jobspec) []string {
	return append(s.machine.Warnings(spec), spec.Warnings()...)
}

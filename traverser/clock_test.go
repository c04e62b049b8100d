package traverser_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/planning"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

// history is a traverser under Full beside a plain list of what its jobs hold.
type history struct {
	dice
	tb   *testing.T
	fast *traverser.Traverser
	jobs map[int64]*traverser.Allocation
	log  []string
}

// twinFor returns an exhaustive search of what is free from start to end, but for some jobs.
func (h *history) twinFor(start, end int64, gone []int64) *exhaustive {
	x := newExhaustive(h.fast.Graph(), true)
	used := map[graph.Vertex]int64{}
	for at := start; at < end; at++ {
		now := map[graph.Vertex]int64{}
		for id, a := range h.jobs {
			if !slices.Contains(gone, id) && a.Start() <= at && at < max(a.End(), h.fast.Now()+1) {
				for v, amount := range held(a) {
					now[v] += amount
					used[v] = max(used[v], now[v])
				}
			}
		}
	}
	for v, amount := range used {
		x.hold(v, amount, 1)
	}
	for v := range graph.Vertex(x.g.Len()) {
		x.closed[v] = x.closed[v] || h.fast.Down(v)
	}
	return x
}

// soonest tries every second at which something may have been freed, and returns -1 if the job never fits.
func (h *history) soonest(spec *jobspec.Jobspec, gone []int64) int64 {
	starts := []int64{h.fast.Now()}
	for _, a := range h.jobs {
		starts = append(starts, max(a.End(), h.fast.Now()+1))
	}
	slices.Sort(starts)
	for _, start := range slices.Compact(starts) {
		if h.twinFor(start, start+spec.Duration, gone).fits(spec, nil) {
			return start
		}
	}
	return -1
}

func (h *history) fail(format string, args ...any) {
	h.tb.Helper()
	h.tb.Fatalf("%s\n%s", strings.Join(h.log, "\n"), fmt.Sprintf(format, args...))
}

// disturb lets time pass, so that some jobs become overdue, and ends, drains or resumes something.
func (h *history) disturb() {
	h.fast.Advance(h.fast.Now() + h.Int64N(3))
	for _, id := range slices.Sorted(maps.Keys(h.jobs)) {
		if h.jobs[id].End() <= h.fast.Now() && h.IntN(3) > 0 || h.IntN(12) == 0 {
			if err := h.fast.Cancel(id); err != nil {
				h.fail("%v", err)
			}
			delete(h.jobs, id)
			h.log = append(h.log, fmt.Sprint("cancel ", id))
		}
	}
	if v := graph.Vertex(h.upTo(h.fast.Graph().Len() - 1)); h.IntN(8) == 0 {
		h.fast.SetDown(v, !h.fast.Down(v))
		h.log = append(h.log, "toggle "+pathOf(h.fast.Graph(), v))
	}
	h.fast.Advance(h.fast.Now())
}

func (d dice) fullJob(sockets bool) string {
	slot := fmt.Sprintf("slot[%d](%s)", d.upTo(3), d.contents(sockets, true, ""))
	return d.of(slot, slot, slot, "node(slot("+d.leaves()+"))", "node(memory[2], slot(core))", "or_slot[2](core[2]), or_slot[2](gpu)", d.siblings(sockets, ""))
}

// The sweep, the watches and all that a walk remembers are held to a search that knows none of them.
func TestFullAgreesWithExhaustiveSearchAsTimePasses(t *testing.T) {
	seen := map[string]int{}
	for seed := range 400 {
		d := newDice(seed)
		sockets := d.IntN(2) == 0
		contents := d.small(sockets)
		h := history{dice: d, tb: t, fast: open(t, machine(t, contents), d.of("first", "low", "bestfit", "compact", "locality"), traverser.Full),
			jobs: map[int64]*traverser.Allocation{}, log: []string{fmt.Sprint("seed ", seed, ", machine ", contents)}}
		texts := []string{d.fullJob(sockets), d.fullJob(sockets), d.fullJob(sockets)}
		watches := map[string]planning.Watch{}
		for id := range int64(25) {
			h.disturb()
			text := d.of(texts...)
			spec := job(t, text, lasting(d.upTo(8)))
			if _, err := h.fast.Match(traverser.Satisfiability, spec); err != nil {
				continue
			}
			if watches[text] == nil {
				watches[text] = h.fast.Planner().Watch(spec)
			}
			seen[h.match(id, text, spec, watches[text])]++
		}
	}
	for _, outcome := range []string{"now", "later", "ruled out", "as if"} {
		if seen[outcome] < 200 {
			t.Errorf("the outcomes were %v, so the test shows little", seen)
		}
	}
}

// match checks one search, and books what it finds.
func (h *history) match(id int64, text string, spec *jobspec.Jobspec, watch planning.Watch) (outcome string) {
	q := planning.Query{Latest: math.MaxInt64, Sparing: h.IntN(2) == 0}
	for _, other := range slices.Sorted(maps.Keys(h.jobs)) {
		if id%4 == 0 && h.IntN(2) == 0 {
			q.Gone = append(q.Gone, other)
		}
	}
	h.log = append(h.log, fmt.Sprintf("at %d: %d %s for %d, %+v", h.fast.Now(), id, text, spec.Duration, q))
	want, mayFit := h.soonest(spec, q.Gone), watch.MayFit(spec.Duration)
	a, err := h.fast.Planner().Search(spec, q)
	switch {
	case a == nil && want >= 0 || a != nil && a.Start() != want:
		h.fail("got %v (%v), want a start at %d", a, err, want)
	case a == nil:
		return "never"
	}
	if err := checkFree(h.twinFor(a.Start(), a.End(), q.Gone), a); err != nil {
		h.fail("%v", err)
	}
	if q.Gone != nil {
		return "as if"
	}
	if want == h.fast.Now() && !mayFit {
		h.fail("the watch ruled out a job that fits")
	}
	if err := h.fast.Commit(id, a); err != nil {
		h.fail("%v", err)
	}
	h.jobs[id] = a
	switch {
	case want == h.fast.Now():
		return "now"
	case !mayFit && id%2 == 0:
		return "ruled out"
	}
	return "later"
}

// Under the race detector, this also shows that two searches can share a plan.
func TestForksGiveTheSameAnswersAtTheSameTime(t *testing.T) {
	for seed := range 40 {
		d := newDice(seed)
		original := open(t, machine(t, d.varied()), d.of(everyPolicy...), traverser.Full)
		var specs []*jobspec.Jobspec
		for range 30 {
			specs = append(specs, job(t, d.of("slot[3](core[2])", "slot(node!)", "or_slot[4](core[3]), or_slot[4](gpu)", "slot[2-9](core)"), lasting(d.upTo(50))))
		}
		play := func(tr *traverser.Traverser, first int64) (answers []string) {
			for i, spec := range specs {
				if a, _ := tr.Run(traverser.AllocateOrElseReserve, first+int64(i), spec); a != nil {
					answers = append(answers, describePlain(tr.Graph(), asPlain(a))...)
				}
				_ = tr.Cancel(first + int64(i) - 20) // if there is such a job
			}
			return answers
		}
		play(original, 0)
		fork := original.Fork()
		var forked []string
		var running sync.WaitGroup
		running.Go(func() { forked = play(fork, 30) })
		own := play(original, 30)
		running.Wait()
		if diff := gocmp.Diff(own, forked); diff != "" || len(own) == 0 {
			t.Fatalf("seed %d (-original +fork):\n%s", seed, diff)
		}
	}
}

package dataflow

import (
	"github.com/slotwise/slotwise/internal/dataflow/level"
	"github.com/slotwise/slotwise/internal/solve"
)

// search is the state of ModeOptimal. Its best arrangement is only ever replaced by a better one.
//
// The budget pays for all but a fixed number of passes over the job, which cost about as much as
// the greedy answers do.
type search struct {
	*model
	bounds
	best   arrangement
	score  Score
	budget solve.Budget
}

// optimize searches among all ways to put tasks into slots and slots onto workers.
func (j *Job) optimize(c *cluster, options Options) (arrangement, Search) {
	s := &search{model: j.newModel(c, j.root), budget: solve.Budget{Left: options.Steps}}
	other := LocalInput
	if options.Sharing == LocalInput {
		other = TaskBalanced
	}
	s.offerGreedy(j.share(options.Sharing))
	s.offerGreedy(j.share(other))

	// Evening out whole chains gives a start whose pointwise channels are short already.
	var starts []level.Counts
	if root := j.chainRoots(); root != nil {
		chains := j.newModel(c, root)
		held := chains.problem.Greedy()
		level.Within(&s.budget, options.Steps/10, func(part *solve.Budget) { chains.problem.Improve(held, part) })
		start := chains.expand(held)
		s.offer(start)
		starts = append(starts, s.counts(start))
	}
	return s.run(starts, options.Steps)
}

// optimizeWorkers searches among all ways to put the given slots onto workers.
func (j *Job) optimizeWorkers(c *cluster, slots []Slot, slotOf []int, options Options) (arrangement, Search) {
	s := &search{model: j.newSlotModel(c, slots, slotOf), budget: solve.Budget{Left: options.Steps}}
	s.offerGreedy(slotOf)
	if len(s.pieces) == 0 {
		return s.best, Search{Proved: true, LoadsProved: true}
	}
	return s.run(nil, options.Steps)
}

func (s *search) offerGreedy(slotOf []int) {
	for _, mode := range []Mode{ModeTasks, ModeSlots, ModeNone, ModeMinResources} {
		s.offer(s.greedy(s.cluster, slotOf, mode))
	}
}

// offer keeps an arrangement if it is better than the best so far.
func (s *search) offer(a arrangement) {
	if score := s.Job.score(s.cluster, a); s.best.slotOf == nil || score.Compare(s.score) < 0 {
		s.best = a
		s.score = score
	}
}

func (s *search) run(starts []level.Counts, steps int64) (arrangement, Search) {
	s.bounds = s.findBounds(s.score)
	var result Search
	starts = append(starts, nil)
	for i, held := range starts {
		if held == nil {
			held = s.evenestStart()
		}
		level.Within(&s.budget, s.budget.Left/4*3/int64(len(starts)-i), func(part *solve.Budget) {
			result.LoadsProved = s.problem.Improve(held, part)
		})
		s.offer(s.expand(held))
		if result.LoadsProved {
			break
		}
	}
	result.Proved = s.shortenChannels() && result.LoadsProved
	result.Steps = steps - s.budget.Left
	return s.best, result
}

// evenestStart returns the counts of the best arrangement so far, or the greedy ones if they are more even.
func (s *search) evenestStart() level.Counts {
	greedy, now := s.problem.Greedy(), s.window()
	if low, high := s.problem.Spread(greedy); high < now.high || high == now.high && low > now.low {
		return greedy
	}
	return s.counts(s.best)
}

// tieBreakShare divides the budget when only the heaviest slot is left to improve.
const tieBreakShare = 8

// shortenChannels reports whether no arrangement with loads as good has shorter channels than the best.
func (s *search) shortenChannels() (proved bool) {
	shortest := func() bool { return s.score.crossing() == s.leastCrossing }
	evenest := func() bool { return int64(s.score.HeaviestSlot) <= s.leastHeavySlot }
	if shortest() && evenest() {
		return true
	}
	if len(s.pieces) > mostExactPieces {
		steps := s.budget.Left
		if shortest() {
			steps /= tieBreakShare
		}
		level.Within(&s.budget, steps, func(part *solve.Budget) { s.offer(s.searchLocally(part)) })
		return shortest()
	}
	level.Within(&s.budget, s.budget.Left/3, func(part *solve.Budget) { s.offer(s.searchLocally(part)) })
	proved = shortest()
	if !proved {
		level.Within(&s.budget, s.budget.Left, func(part *solve.Budget) { proved = s.enumerate(false, part) })
	}
	if proved && !evenest() {
		level.Within(&s.budget, s.budget.Left/tieBreakShare, func(part *solve.Budget) { s.enumerate(true, part) })
	}
	return proved
}

func (s *search) window() window {
	return window{int64(s.score.Heaviest - s.score.Gap), int64(s.score.Heaviest)}
}

func (s Score) crossing() crossing { return crossing{s.AcrossWorkers, s.AcrossSlots} }

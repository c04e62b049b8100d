package qos

import "math"

const (
	// retention is the weight that a period keeps when the next one is learnt from. Violations are rare
	// events: a shorter memory than these 100 periods makes the caps follow their noise.
	retention = 0.99

	// periodEvents bounds the events that one period counts for, so that one wild report is soon forgotten.
	periodEvents = 200

	// priorViolations is added to both sides of the correction, which therefore starts at 1.
	priorViolations = 5
	maxCorrection   = 4
)

// estimate is what the controller has learnt about a workload.
type estimate struct {
	rate        float64 // arrivals a second
	ratePeriods float64 // how many periods rate is the mean of
	lastRate    float64 // after the last period that had arrivals
	missed      float64 // arrivals that lastRate would have brought since
	queue       float64
	opaque      float64 // cores wanted for work that is not reported as events

	cpu, events float64 // decaying sums whose ratio is one event's CPU time on a quiet node

	expected                     float64 // the model's uncorrected violation rate for the period under way
	observed, predicted, allowed float64 // decaying sums of violations

	memory           float64
	growth, queueing float64 // decaying sums whose ratio is the slope of memory against queue
}

func newEstimate(c *Class) estimate { return estimate{cpu: c.Work.Seconds(), events: 1} }

func (e *estimate) work() float64 {
	return min(max(e.cpu/e.events, minWork.Seconds()), maxWork.Seconds())
}

// correction is observed over predicted violations, as far as their difference is more than chance.
// It is bounded and forgets, so it cannot wind up.
func (e *estimate) correction() float64 {
	const halfTrustedSigmas = 2.5
	excess, predicted := e.observed-e.predicted, e.predicted+priorViolations
	trust := excess * excess / (excess*excess + halfTrustedSigmas*halfTrustedSigmas*predicted)
	return min(max(1+trust*excess/predicted, 1.0/maxCorrection), maxCorrection)
}

// credit is the share of its allowance of violations that the workload has lately left unused, and may use now.
func (e *estimate) credit() float64 {
	const most = 0.25
	return min(max((e.allowed-e.observed)/(e.allowed+priorViolations), 0), most)
}

func (e *estimate) bytesPerEvent() float64 {
	if e.queueing < 1 {
		return 0
	}
	return max(0, e.growth/e.queueing)
}

// learnRate averages while arrivals look like Poisson noise, and starts again at once when they do not.
func (e *estimate) learnRate(m Measurement) {
	const sigmas, longestMean = 3.5, 10
	arrivals, expected := float64(m.Arrivals), e.rate*m.Seconds
	if m.Arrivals == 0 {
		// Empty periods are judged together, as at a low rate each alone could be chance.
		e.missed += e.lastRate * m.Seconds
		expected = e.missed
	}
	if math.Abs(arrivals-expected) > sigmas*math.Sqrt(expected+1) {
		e.ratePeriods = 0
	}
	e.ratePeriods = min(e.ratePeriods+1, longestMean)
	e.rate += (arrivals/m.Seconds - e.rate) / e.ratePeriods
	if e.rate < 1e-6 {
		e.rate = 0
	}
	if m.Arrivals > 0 || e.rate == 0 {
		e.lastRate, e.missed = e.rate, 0
	}
}

// learnOpaque follows the CPU use of a workload that reports no events. A cap hides the demand of one that
// reaches it, which is then taken to want all its threads busy.
func (e *estimate) learnOpaque(m Measurement, limit, threads float64) {
	const fading, nearCap = 0.9, 0.8
	if m.Arrivals > 0 || m.Completions > 0 || m.Queue > 0 {
		e.opaque = 0
		return
	}
	used := m.CPUSeconds / m.Seconds
	if used >= nearCap*limit {
		used = threads
	}
	e.opaque = max(used, fading*e.opaque)
}

// learnWork takes the modelled slowdown out of the CPU time per event. The model is then right about the
// present whatever its error in interference, which only makes it misjudge how far a change will go.
func (e *estimate) learnWork(m Measurement, slowdown, period float64) {
	const enoughEvents, changed = 30, 4
	if m.CPUSeconds == 0 || m.Completions == 0 && m.Queue == 0 && m.Arrivals == 0 && e.rate == 0 {
		return
	}
	cpu, events := m.CPUSeconds/slowdown, float64(m.Completions)
	keep := retention
	if ratio := cpu / (events * e.work()); events >= enoughEvents && (ratio > changed || ratio < 1.0/changed) {
		keep = 0
	}
	scale := min(periodEvents/max(events, periodEvents), period/m.Seconds)
	e.cpu = keep*e.cpu + scale*cpu
	e.events = max(keep*e.events+scale*events, 1e-3)
}

// learnViolations compares the model with what happened. A period far beyond the target is scaled down:
// the many violations of an overload say little about the tail, and would swamp the sums.
func (e *estimate) learnViolations(m Measurement, target float64) {
	if m.Completions == 0 {
		return
	}
	observed, predicted := float64(m.Violations), e.expected*float64(m.Completions)
	most := priorViolations + maxCorrection*target*min(float64(m.Completions), periodEvents)
	scale := most / max(observed, predicted, most)
	e.observed = retention*e.observed + scale*observed
	e.predicted = retention*e.predicted + scale*predicted
	e.allowed = retention*e.allowed + scale*target*float64(m.Completions)
}

// learnQueue records the queue and the memory, and fits the bytes that one queued event takes.
// Periods at the memory limit are left out of the fit, as use cannot grow there.
func (e *estimate) learnQueue(m Measurement, limit float64) {
	const nearLimit = 0.99
	memory, queue := float64(m.Memory), float64(m.Queue)
	if longer := queue - e.queue; longer != 0 && min(memory, e.memory) > 0 && (limit == 0 || memory < nearLimit*limit) {
		scale := 1 / max(1, longer*longer/(periodEvents*periodEvents))
		e.growth = retention*e.growth + scale*longer*(memory-e.memory)
		e.queueing = retention*e.queueing + scale*longer*longer
	}
	e.memory, e.queue = memory, queue
}

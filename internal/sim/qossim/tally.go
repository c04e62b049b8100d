package qossim

import (
	"math"
	"slices"

	"github.com/slotwise/slotwise/internal/qos"
)

// tally gathers what happens in one run, over all nodes.
type tally struct {
	window    span
	timeline  timeline
	responses [classCount]struct{ window, measured histogram }
	lastDone  float64
	movement  float64
}

// timeline holds sums for each class and second of arrivals.
type timeline [classCount][arrivalsEnd]second

type second struct {
	events, response, late float64 // of the events that arrived in it
	completions, cpu       float64
	caps, memory           float64 // the instances' limits
	infeasible             float64 // nodes whose controller said so
	longestQueue           int
}

func (s *second) add(o second) {
	s.events += o.events
	s.response += o.response
	s.late += o.late
	s.completions += o.completions
	s.cpu += o.cpu
	s.caps += o.caps
	s.memory += o.memory
	s.infeasible += o.infeasible
	s.longestQueue = max(s.longestQueue, o.longestQueue)
}

func (t *timeline) sum(class int, over span) (total second) {
	for _, s := range t[class][over.from:over.to] {
		total.add(s)
	}
	return total
}

func (t *tally) queued(class int, now float64, waiting int) {
	s := &t.timeline[class][int(now)]
	s.longestQueue = max(s.longestQueue, waiting)
}

func (t *tally) completed(class int, arrival, now float64, late bool) {
	s, response := &t.timeline[class][int(arrival)], now-arrival
	s.events++
	s.response += response
	s.late += indicator(late)
	if t.window.holds(arrival) {
		t.responses[class].window.add(response)
	}
	if measured.holds(arrival) {
		t.responses[class].measured.add(response)
	}
	t.lastDone = max(t.lastDone, now)
}

func (t *tally) sampled(class, at int, m qos.Measurement, limits qos.Limits) {
	if at < arrivalsEnd {
		t.timeline[class][at].add(second{completions: float64(m.Completions), cpu: m.CPUSeconds, caps: usable(limits), memory: float64(limits.Memory)})
	}
}

func (t *tally) planned(at int, record qos.Record) {
	for class := range classCount {
		if at < arrivalsEnd && slices.Contains(record.Infeasible, classes[class].Name) {
			t.timeline[class][at].infeasible++
		}
	}
}

func (t *tally) moved(at int, cores float64) {
	if measured.holds(float64(at)) {
		t.movement += cores
	}
}

// classFigures is how one class fared. T is float64 for one run, and Estimate for several.
type classFigures[T any] struct {
	MeanMS        T `json:"mean_ms"`
	P95MS         T `json:"p95_ms"`
	P99MS         T `json:"p99_ms"`
	ViolationRate T `json:"violation_rate"`
	Throughput    T `json:"throughput"`   // completions a second on one node
	PeakBacklog   T `json:"peak_backlog"` // of any one instance
	Infeasible    T `json:"infeasible"`   // the share of the controller's steps that said so
}

func (f *classFigures[T]) fields() []*T {
	return []*T{&f.MeanMS, &f.P95MS, &f.P99MS, &f.ViolationRate, &f.Throughput, &f.PeakBacklog, &f.Infeasible}
}

type byClass[T any] struct {
	Gold   T `json:"gold"`
	Silver T `json:"silver"`
	Bronze T `json:"bronze"`
}

func (b *byClass[T]) of(class int) *T { return [...]*T{&b.Gold, &b.Silver, &b.Bronze}[class] }

// figures is how one policy fared.
type figures[T any] struct {
	Window      byClass[classFigures[T]] `json:"burst_window"`
	Whole       byClass[classFigures[T]] `json:"whole_run"`
	Utilisation T                        `json:"utilisation"`
	SettleS     T                        `json:"settle_s"`
	DrainS      T                        `json:"drain_s"`
	CapMovement T                        `json:"cap_movement"` // cores, on one node
}

func (f *figures[T]) fields() []*T {
	all := []*T{&f.Utilisation, &f.SettleS, &f.DrainS, &f.CapMovement}
	for class := range classCount {
		all = slices.Concat(all, f.Window.of(class).fields(), f.Whole.of(class).fields())
	}
	return all
}

func (t *tally) figures() figures[float64] {
	f := figures[float64]{SettleS: t.settling(), DrainS: max(0, t.lastDone-arrivalsEnd), CapMovement: t.movement / nodes}
	for class := range classCount {
		*f.Window.of(class) = t.classFigures(class, t.window, &t.responses[class].window)
		*f.Whole.of(class) = t.classFigures(class, measured, &t.responses[class].measured)
		f.Utilisation += t.timeline.sum(class, measured).cpu / (measured.seconds() * nodes * nodeCores)
	}
	return f
}

func (t *tally) classFigures(class int, over span, responses *histogram) classFigures[float64] {
	s := t.timeline.sum(class, over)
	return classFigures[float64]{
		MeanMS:        1000 * s.response / s.events,
		P95MS:         1000 * responses.quantile(0.95),
		P99MS:         1000 * responses.quantile(0.99),
		ViolationRate: s.late / s.events,
		Throughput:    s.completions / (over.seconds() * nodes),
		PeakBacklog:   float64(s.longestQueue),
		Infeasible:    s.infeasible / (over.seconds() * nodes),
	}
}

// settling is the time from the window's start until gold's violation rate over the last 10 s stays below
// 1.5 times its target. It runs to the end of the arrivals if that never happens.
func (t *tally) settling() float64 {
	for end := arrivalsEnd; end > t.window.from; end-- {
		if s := t.timeline.sum(gold, span{end - 10, end}); s.late >= 1.5*classes[gold].Target*s.events {
			return float64(end - t.window.from)
		}
	}
	return 0
}

// histogram counts times from a microsecond to a day and a half, in buckets at most 0.4% wide.
// A bucket's number is a float's exponent and the first bits of its mantissa.
type histogram struct {
	counts [37 << bucketBits]int32
	total  float64
}

const (
	bucketBits  = 8
	bucketShift = 52 - bucketBits
	firstBucket = (1023 - 20) << bucketBits
)

func (h *histogram) add(seconds float64) {
	bucket := int(math.Float64bits(seconds)>>bucketShift) - firstBucket
	h.counts[min(max(bucket, 0), len(h.counts)-1)]++
	h.total++
}

func (h *histogram) quantile(q float64) float64 {
	edge := func(bucket int) float64 { return math.Float64frombits(uint64(bucket+firstBucket) << bucketShift) }
	rank := q * h.total
	for bucket, count := range h.counts {
		if count > 0 && rank <= float64(count) {
			return edge(bucket) + (edge(bucket+1)-edge(bucket))*rank/float64(count)
		}
		rank -= float64(count)
	}
	return 0
}

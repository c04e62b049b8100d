// Package live runs one QoS controller for each worker, on the measurements that are reported.
//
// All of it is soft state: nothing is stored, a new leader starts with weights and no caps, and
// what is not reported again is forgotten. Periods are counted from the clock, and a worker's
// controller catches up whenever it is looked at, so there is no goroutine to own.
package live

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/qos"
)

// MaxPerWorker is how many workloads one worker may have.
const MaxPerWorker = 128

const (
	maxWorkloads = 100_000 // of all workers together
	forgetAfter  = 30      // periods with no report
)

// ErrFull is wrapped by the error for a report that would take the hub over its limit of workloads.
var ErrFull = errors.New("too many workloads")

// Hub is safe for concurrent use.
type Hub struct {
	config qos.Config
	now    func() time.Time
	origin time.Time // the start of period 0

	mu        sync.Mutex
	period    int64 // the latest seen, as time must not go back
	workers   map[string]*worker
	workloads int
	history   []history // by the classes' rank
}

// New returns a hub that reads the time from now, which is time.Now outside tests.
func New(config qos.Config, now func() time.Time) (*Hub, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	return &Hub{config: config, now: now, origin: now(), workers: map[string]*worker{}, history: make([]history, len(config.Classes))}, nil
}

// CheckClass reports a name that is none of the classes'.
func (h *Hub) CheckClass(name string) error {
	_, err := h.config.Rank(name)
	return err
}

// Report takes measurements of workloads on a worker of the given size, and returns its limits.
// Each must have its Name and Class. After an error nothing has changed.
func (h *Hub) Report(report api.QoSReport, node qos.Node) (api.QoSWorker, error) {
	if err := h.check(report); err != nil {
		return api.QoSWorker{}, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	w := h.current(report.Worker)
	specs := w.specsAfter(report.Workloads)
	if len(specs) > MaxPerWorker {
		return api.QoSWorker{}, fmt.Errorf("worker %q would have %d workloads, over the limit of %d", report.Worker, len(specs), MaxPerWorker)
	}
	more := len(specs) - len(w.workloads)
	if h.workloads+more > maxWorkloads {
		return api.QoSWorker{}, fmt.Errorf("%w: the service is at its limit of %d", ErrFull, maxWorkloads)
	}
	if err := w.adopt(h.config, node, specs); err != nil {
		return api.QoSWorker{}, err
	}
	h.workloads += more
	w.record(report, h.config.Period)
	h.workers[report.Worker] = w
	if len(specs) == 0 {
		delete(h.workers, report.Worker)
	}
	return h.view(report.Worker, w), nil
}

// Limits returns the limits in force on a worker. One that has reported nothing has no workloads.
func (h *Hub) Limits(id string) api.QoSWorker {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.view(id, h.current(id))
}

// current returns a worker that has caught up with the clock, or a new one that is not yet listed.
func (h *Hub) current(id string) *worker {
	h.readClock()
	w := h.workers[id]
	if w == nil {
		return &worker{period: h.period, mode: qos.Fallback}
	}
	h.catchUp(id, w)
	return w
}

// readClock advances the period. It also steps the workers that nobody has asked about for long, which forgets them.
func (h *Hub) readClock() {
	period := int64(h.now().Sub(h.origin) / h.config.Period)
	if period <= h.period {
		return
	}
	h.period = period
	for id, w := range h.workers {
		if period-w.period > forgetAfter {
			h.catchUp(id, w)
		}
	}
}

// catchUp takes one step for each period that has ended. The steps are bounded, as silent workloads are
// forgotten after forgetAfter periods.
func (h *Hub) catchUp(id string, w *worker) {
	for w.period < h.period && len(w.workloads) > 0 {
		before := len(w.workloads)
		reported := make([]bool, before)
		for i, l := range w.workloads {
			reported[i] = l.events.Seconds > 0
		}
		for i, r := range w.step().Workloads {
			rank, _ := h.config.Rank(r.Class) // the controller has checked it
			h.history[rank].add(w.period-1, r, reported[i])
		}
		h.workloads += len(w.workloads) - before
	}
	w.period = h.period
	if len(w.workloads) == 0 {
		delete(h.workers, id)
	}
}

func (h *Hub) endOf(period int64) time.Time {
	return h.origin.Add(time.Duration(period+1) * h.config.Period)
}

func (h *Hub) view(id string, w *worker) api.QoSWorker {
	view := api.QoSWorker{Worker: id, Mode: string(w.mode), PeriodSeconds: h.config.Period.Seconds(),
		NextStepSeconds: min(max(h.endOf(h.period).Sub(h.now()), 0), h.config.Period).Seconds(),
		Infeasible:      append([]string{}, w.infeasible...), Actuator: w.actuator, Workloads: []api.QoSWorkload{}}
	if len(w.workloads) == 0 {
		return view
	}
	for i, limits := range w.controller.Limits() {
		view.Workloads = append(view.Workloads, api.QoSWorkload{Name: w.workloads[i].Name, Class: w.workloads[i].Class,
			Weight: limits.Weight, Cap: limits.Cap, Memory: limits.Memory, MaxQueue: limits.MaxQueue})
	}
	return view
}

// Status returns every class against its target.
func (h *Hub) Status() api.QoSStatus {
	status := api.QoSStatus{PeriodSeconds: h.config.Period.Seconds(), Classes: make([]api.QoSClass, len(h.config.Classes))}
	byName := map[string]*api.QoSClass{}
	for rank, class := range h.config.Classes {
		status.Classes[rank] = api.QoSClass{Name: class.Name, DeadlineSeconds: class.Deadline.Seconds(), Target: class.Target}
		byName[class.Name] = &status.Classes[rank]
	}
	h.mu.Lock()
	ids := slices.Sorted(maps.Keys(h.workers))
	h.mu.Unlock()
	// Taking the lock for one worker at a time lets reports in between.
	for _, id := range ids {
		view := h.Limits(id)
		status.Workers += min(len(view.Workloads), 1)
		for _, name := range view.Infeasible {
			byName[name].Infeasible++
		}
		for _, load := range view.Workloads {
			byName[load.Class].Workloads++
			if load.Cap > 0 {
				byName[load.Class].Capped++
			}
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.readClock()
	status.Time = unixSeconds(h.endOf(h.period - 1))
	for rank := range status.Classes {
		status.Classes[rank].History, status.Classes[rank].ViolationRate = h.history[rank].before(h.period, h.endOf)
	}
	return status
}

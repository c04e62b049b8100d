package live

import (
	"cmp"
	"slices"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/qos"
	"github.com/slotwise/slotwise/internal/qos/actuator"
)

// worker is one controller, with what has been reported for its next step.
type worker struct {
	node       qos.Node
	controller *qos.Controller
	workloads  []*workload // by name, as the controller has them
	actuator   *api.QoSActuator
	period     int64 // that is being gathered
	mode       qos.Mode
	infeasible []string
}

// workload gathers events and CPU time apart, as they may come from two reporters that are out of step.
type workload struct {
	qos.Workload
	heard   int64       // the period of its last report
	sharing qos.Sharing // under the actuator that reported it; ByThread if none did

	events     qos.Measurement // of this period; none while Seconds is 0
	cpu        qos.Measurement // likewise
	cores      float64         // as last measured
	memory     int64
	coresFresh int // for how many more periods cores counts
	eventsOwed int // for how many more periods a report of events is expected
}

// trusted is for how many periods a silent reporter counts as late, and not as gone.
const trusted = 5

func (w *worker) find(name string) *workload {
	i, found := slices.BinarySearchFunc(w.workloads, name, func(l *workload, name string) int { return cmp.Compare(l.Name, name) })
	if !found {
		return nil
	}
	return w.workloads[i]
}

// specsAfter returns what would run on the worker after a report.
func (w *worker) specsAfter(reported []api.QoSMeasurement) []qos.Workload {
	specs := make([]qos.Workload, len(w.workloads))
	for i, l := range w.workloads {
		specs[i] = l.Workload
	}
	for _, m := range reported {
		i, found := slices.BinarySearchFunc(specs, m.Name, func(s qos.Workload, name string) int { return cmp.Compare(s.Name, name) })
		if !found {
			specs = slices.Insert(specs, i, qos.Workload{Name: m.Name})
		}
		s := &specs[i]
		s.Class = m.Class
		s.Threads = cmp.Or(m.Threads, s.Threads)
		s.Memory = cmp.Or(m.Reserved, s.Memory)
		if m.Ended {
			specs = slices.Delete(specs, i, i+1)
		}
	}
	return specs
}

// adopt sets the worker's size and workloads. After an error nothing has changed.
// A change of size starts a new controller.
func (w *worker) adopt(config qos.Config, node qos.Node, specs []qos.Workload) (err error) {
	controller := w.controller
	if controller == nil || node != w.node {
		controller, err = qos.New(config, node)
		if err != nil {
			return err
		}
	}
	if err := controller.SetWorkloads(specs); err != nil {
		return err
	}
	next := make([]*workload, len(specs))
	for i, spec := range specs {
		next[i] = w.find(spec.Name)
		if next[i] == nil || next[i].Class != spec.Class {
			next[i] = &workload{heard: w.period, sharing: qos.ByThread}
		}
		next[i].Workload = spec
	}
	w.node, w.controller, w.workloads = node, controller, next
	return nil
}

func (w *worker) record(report api.QoSReport, period time.Duration) {
	w.actuator = cmp.Or(report.Actuator, w.actuator)
	for _, m := range report.Workloads {
		l := w.find(m.Name)
		if l == nil {
			continue // it has ended
		}
		measured := measurementOf(m)
		measured.Seconds = cmp.Or(measured.Seconds, period.Seconds())
		l.heard, l.memory = w.period, cmp.Or(m.Memory, l.memory)
		if a := report.Actuator; a != nil {
			l.sharing = actuator.SharingOf(a.Name, a.Caveats)
		}
		if m.Events != nil {
			l.events = joined(l.events, measured)
		}
		if m.CPUSeconds != nil {
			l.cpu = joined(l.cpu, measured)
		}
	}
}

// joined adds two measurements. If the sum is out of range, the later one stands alone.
func joined(earlier, later qos.Measurement) qos.Measurement {
	sum := later
	sum.Seconds += earlier.Seconds
	sum.Arrivals += earlier.Arrivals
	sum.Completions += earlier.Completions
	sum.Violations += earlier.Violations
	sum.CPUSeconds += earlier.CPUSeconds
	if sum.Validate() != nil {
		return later
	}
	return sum
}

// take ends a workload's period. CPU time alone counts only for a workload that reports no events:
// for one whose report is late, it would read as a period with no arrivals.
func (l *workload) take() (m qos.Measurement, measured bool) {
	events, cpu := l.events, l.cpu
	l.events, l.cpu = qos.Measurement{}, qos.Measurement{}
	l.coresFresh, l.eventsOwed = max(l.coresFresh-1, 0), max(l.eventsOwed-1, 0)
	if cpu.Seconds > 0 {
		l.cores, l.coresFresh = cpu.CPUSeconds/cpu.Seconds, trusted
	} else if l.coresFresh == 0 {
		l.cores = 0
	}
	switch {
	case events.Seconds > 0:
		m, l.eventsOwed = events, trusted
	case cpu.Seconds > 0 && l.eventsOwed == 0:
		m.Seconds = cpu.Seconds
	default:
		return m, false
	}
	m.CPUSeconds, m.Memory = l.cores*m.Seconds, l.memory
	return m, true
}

// step ends the worker's period, and forgets the workloads that have long been silent.
func (w *worker) step() qos.Record {
	measurements := make(map[string]qos.Measurement, len(w.workloads))
	sharing := qos.ByWeight
	for _, l := range w.workloads {
		m, measured := l.take()
		if measured {
			measurements[l.Name] = m
		}
		sharing = max(sharing, l.sharing) // weights are relative, so they hold only if they hold for all
	}
	w.controller.SetSharing(sharing)
	record := w.controller.Step(measurements)
	w.mode, w.infeasible = record.Mode, record.Infeasible
	w.period++
	w.workloads = slices.DeleteFunc(w.workloads, func(l *workload) bool { return w.period-l.heard > forgetAfter })
	if len(w.workloads) < len(record.Workloads) {
		_ = w.controller.SetWorkloads(w.specsAfter(nil)) // cannot fail: it has accepted a superset of these
	}
	return record
}

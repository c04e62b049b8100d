package server

import (
	"errors"
	"net/http"
	"strings"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/qos"
	"github.com/slotwise/slotwise/internal/qos/live"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/slots"
)

func withQoS(handle func(*Server, *call) error) func(*Server, *call) error {
	return func(s *Server, c *call) error {
		if s.options.QoS == nil {
			return failf(api.CodeNotFound, "this service has no QoS controller")
		}
		return handle(s, c)
	}
}

func (s *Server) qosStatus(c *call) error { return c.reply(http.StatusOK, s.options.QoS.Status()) }

func (s *Server) qosLimits(c *call) error {
	w, err := c.worker(c.id())
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, s.options.QoS.Limits(w.ID))
}

// worker returns a worker that exists.
func (c *call) worker(id string) (w *scheduler.Worker, err error) {
	if err = c.read(func(s *scheduler.View) { w = s.Worker(id) }); err == nil && w == nil {
		err = failf(api.CodeNotFound, "there is no worker %q", text.Excerpt(id))
	}
	return w, err
}

func (s *Server) reportQoS(c *call) error {
	var report api.QoSReport
	if err := c.decode(&report); err != nil {
		return err
	} else if report.Worker == "" {
		return failf(api.CodeInvalid, `give "worker", the id of the worker on which the workloads run`)
	}
	w, err := c.worker(report.Worker)
	if err != nil {
		return err
	} else if w.State == slots.WorkerPending || w.Total[slots.CPUMilli] == 0 {
		return failf(api.CodeInvalid, "worker %q has registered no %s, so there is nothing to share", w.ID, slots.CPUMilli)
	}
	if report.Actuator != nil && !speaksFor(c.actor, w) {
		return failf(api.CodeForbidden, `worker %q is someone else's; leave out "actuator"`, w.ID)
	}
	jobs := make([]*scheduler.Job, min(len(report.Workloads), live.MaxPerWorker)) // the hub refuses more
	if err := c.read(func(s *scheduler.View) {
		for i := range jobs {
			jobs[i] = s.Job(report.Workloads[i].Job)
		}
	}); err != nil {
		return err
	}
	for i, job := range jobs {
		if err := identify(&report.Workloads[i], job, w, c.actor); err != nil {
			return err
		}
	}
	limits, err := s.options.QoS.Report(report, qos.Node{Cores: float64(w.Total[slots.CPUMilli]) / 1000, Memory: memoryOf(w.Total)})
	if errors.Is(err, live.ErrFull) {
		return failf(api.CodeOverloaded, "%v", err)
	} else if err != nil {
		return invalid(err)
	}
	return c.reply(http.StatusOK, limits)
}

func speaksFor(actor scheduler.Actor, w *scheduler.Worker) bool {
	return actor.Admin || actor.Name == w.Owner
}

// identify checks that an actor may speak for a workload, and fills in what a slot says of itself.
// A worker's owner speaks for all that runs on it, and anyone else for their own slots alone.
func identify(m *api.QoSMeasurement, job *scheduler.Job, w *scheduler.Worker, actor scheduler.Actor) error {
	trusted := speaksFor(actor, w)
	switch {
	case m.Job == 0 && trusted:
		return nil
	case m.Job == 0:
		return failf(api.CodeForbidden, `worker %q is someone else's; name a slot of yours on it with "job"`, w.ID)
	case m.Name != "" || m.Class != "" || m.Reserved != 0:
		return failf(api.CodeInvalid, `job %d has the class and memory of its slot; leave out "name", "class" and "reserved_bytes"`, m.Job)
	case job == nil || job.Slot == nil || job.Slot.Worker != w.ID:
		return failf(api.CodeNotFound, "job %d is no slot on worker %q", m.Job, w.ID)
	case !trusted && actor.Name != job.Owner:
		return failf(api.CodeForbidden, "job %d is someone else's", m.Job)
	case job.Slot.Class == "":
		return failf(api.CodeInvalid, `job %d has no class; give "class" in its request`, m.Job)
	}
	m.Name, m.Class, m.Reserved = live.SlotName(m.Job), job.Slot.Class, memoryOf(job.Slot.Profile)
	return nil
}

// memoryOf returns the bytes of all kinds of memory in a profile.
func memoryOf(p slots.Profile) int64 {
	const mostMiB = 1 << 32 // the controller's limit
	var mib int64
	for name, amount := range p {
		if strings.HasSuffix(name, "_mib") {
			mib += amount
		}
	}
	return min(mib, mostMiB) << 20
}

// checkClass refuses a class of service that the controller does not have.
func (s *Server) checkClass(class string) error {
	if class == "" || s.options.QoS == nil {
		return nil
	}
	if err := s.options.QoS.CheckClass(class); err != nil {
		return invalid(err)
	}
	return nil
}

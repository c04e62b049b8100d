package agent

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/slotwise/slotwise/internal/agent/child"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/qos"
	"github.com/slotwise/slotwise/internal/qos/actuator"
)

// heldPeriods is how long limits are kept while the service does not answer.
const heldPeriods = 5

// running is a workload whose process the agent started.
type running struct {
	Workload
	process     *child.Process
	used        time.Duration // of the CPU, at the last sample
	sampled     time.Time
	limits      qos.Limits
	lastFailure string // of the actuator, so that each is logged once
}

// supervisor is the agent's side of the QoS loop.
type supervisor struct {
	*agent
	capabilities actuator.Capabilities
	running      []*running
	stopping     chan struct{}  // is closed to stop them all
	groups       sync.WaitGroup // counts the workloads' process groups that have yet to be stopped
}

// supervise starts the workloads, and holds them to their limits until ctx ends. Then it stops them.
// Its error is for workloads that cannot start, or that the service refuses at the first report.
func (a *agent) supervise(ctx context.Context) error {
	if len(a.Workloads) == 0 {
		return nil
	}
	s := &supervisor{agent: a, capabilities: a.Actuator.Capabilities(), stopping: make(chan struct{})}
	s.Logger.Info("applying QoS limits", "actuator", s.capabilities.Name, "caveats", s.capabilities.Caveats)
	// The workloads are declared before they start, so that an unknown class starts nothing.
	report := s.newReport()
	for _, w := range a.Workloads {
		report.Workloads = append(report.Workloads, w.declaration())
	}
	answer, err := s.Client.ReportQoS(ctx, report)
	for client.Temporary(err) && sleep(ctx, max(longestPause, client.RetryAfter(err))) {
		answer, err = s.Client.ReportQoS(ctx, report)
	}
	if err != nil {
		return fmt.Errorf("announcing the workloads: %w", err)
	}
	defer s.stopAll()
	for _, w := range a.Workloads {
		if err := s.start(w); err != nil {
			return fmt.Errorf("workload %q: %w", w.Name, err)
		}
	}
	s.reportLoop(ctx, answer)
	return nil
}

func (s *supervisor) newReport() api.QoSReport {
	return api.QoSReport{Worker: s.ID, Actuator: &api.QoSActuator{Name: s.capabilities.Name, Caveats: s.capabilities.Caveats}}
}

func (s *supervisor) start(w Workload) error {
	env := append(s.environment(), "SLOTWISE_WORKLOAD="+w.Name, "SLOTWISE_CLASS="+w.Class)
	p, err := child.Start(child.Command{Args: w.Command, Env: env, Stdout: s.Stdout, Stderr: s.Stderr, Bound: true})
	if err != nil {
		return err
	}
	s.running = append(s.running, &running{Workload: w, process: p, sampled: time.Now()})
	s.groups.Go(func() {
		select {
		case <-p.Done(): // what it leaves behind would run with no limits
		case <-s.stopping:
		}
		p.StopGroup(processGrace)
	})
	s.Logger.Info("started a workload", "workload", w.Name, "class", w.Class, "pid", p.PID())
	err = s.Actuator.Attach(w.Name, p.PID())
	if err != nil {
		select {
		case <-p.Done(): // it ended before it could be attached
			return nil
		case <-time.After(100 * time.Millisecond):
		}
	}
	return err
}

// reportLoop reports just after each of the controller's steps, so that its limits are applied at once.
func (s *supervisor) reportLoop(ctx context.Context, answer *api.QoSWorker) {
	period, answered, failing := seconds(answer.PeriodSeconds), time.Now(), false
	var notBefore time.Time // as the service has asked
	for len(s.running) > 0 {
		wait := period
		if answer != nil {
			period = seconds(answer.PeriodSeconds)
			answered = time.Now()
			failing = false
			wait = seconds(answer.NextStepSeconds) + period/50
			s.applyAll(answer.Workloads)
		} else if time.Since(answered) > heldPeriods*period {
			s.liftLimits()
		}
		if !sleep(ctx, max(wait, time.Millisecond)) {
			return
		}
		if time.Now().Before(notBefore) {
			continue // rather than sleep on, as the limits may have to be lifted meanwhile
		}
		var err error
		answer, err = s.Client.ReportQoS(ctx, s.sample())
		notBefore = time.Now().Add(client.RetryAfter(err))
		if err != nil && !failing && ctx.Err() == nil {
			s.Logger.Warn("no limits came; holding the last for a while", "error", err)
			failing = true
		}
	}
}

// sample measures the workloads, and lets go of those that have ended.
func (s *supervisor) sample() api.QoSReport {
	report := s.newReport()
	s.running = slices.DeleteFunc(s.running, func(r *running) bool {
		m := r.declaration()
		m.Ended = r.process.Ended()
		if m.Ended {
			s.Logger.Info("a workload has ended", "workload", r.Name, "error", r.process.Wait())
			s.logFailure(r, s.Actuator.Remove(r.Name))
		} else if usage, err := s.Actuator.Sample(r.Name); err != nil {
			s.logFailure(r, err)
		} else {
			m.Memory = usage.Memory
			if s.capabilities.MeasuresCPU {
				now := time.Now()
				m.Seconds = max(now.Sub(r.sampled), time.Millisecond).Seconds()
				m.CPUSeconds = new((usage.CPU - r.used).Seconds())
				r.used = usage.CPU
				r.sampled = now
			}
		}
		report.Workloads = append(report.Workloads, m)
		return m.Ended
	})
	return report
}

// applyAll applies limits to the agent's own processes. The worker's other workloads enforce their own.
func (s *supervisor) applyAll(workloads []api.QoSWorkload) {
	for _, r := range s.running {
		if i := slices.IndexFunc(workloads, func(w api.QoSWorkload) bool { return w.Name == r.Name }); i >= 0 {
			s.apply(r, qos.Limits{Weight: workloads[i].Weight, Cap: workloads[i].Cap, Memory: workloads[i].Memory})
		}
	}
}

// liftLimits leaves only the weights, so that a cap meant for one burst does not last for good.
func (s *supervisor) liftLimits() {
	for _, r := range s.running {
		s.apply(r, qos.Limits{Weight: r.limits.Weight})
	}
}

func (s *supervisor) apply(r *running, limits qos.Limits) {
	if limits == r.limits {
		return
	}
	err := s.Actuator.Apply(r.Name, limits)
	s.logFailure(r, err)
	if err == nil {
		r.limits = limits
	}
}

func (s *supervisor) logFailure(r *running, err error) {
	if err != nil && err.Error() != r.lastFailure {
		r.lastFailure = err.Error()
		s.Logger.Warn("the actuator failed", "workload", r.Name, "error", err)
	}
}

// stopAll lifts the caps first, so that the workloads have the CPU to finish with.
func (s *supervisor) stopAll() {
	s.liftLimits()
	close(s.stopping)
	s.groups.Wait()
}

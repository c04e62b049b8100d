//go:build unix

package actuator

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/slotwise/slotwise/internal/qos"
)

const (
	defaultKind = Portable

	// censusInterval is how often all processes are searched for new members of a capped group.
	censusInterval = 10 * enforcementPeriod
)

// portable holds process groups to their caps by stopping and continuing them, and to their weights by
// nice values. It needs no privileges.
type portable struct {
	registry[throttle]
	measures bool // CPU time can be read; without that, a running process group counts as one busy core
	now      func() time.Time
	counted  time.Time // of the last census
	priorities

	stop    context.CancelFunc
	ticking sync.WaitGroup
}

// throttle is one group.
type throttle struct {
	bucket Bucket
	capped bool
	weight float64 // 0 until limits are applied
	jobs   []*job
	usage  Usage
	fault  error // from a tick, for the next caller
}

// job is one process group.
type job struct {
	id      int
	guard   *guard
	members []int
	cpu     time.Duration
	polled  time.Time
	stopped bool
	nice    int // as last set
}

func openPortable() (Actuator, error) {
	ctx, stop := context.WithCancel(context.Background())
	p := &portable{measures: runtime.GOOS == "linux" && canMeasure(), now: time.Now, stop: stop, priorities: ownPriorities()}
	p.ticking.Go(func() {
		ticker := time.NewTicker(enforcementPeriod)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				p.tick()
			case <-ctx.Done():
				return
			}
		}
	})
	return p, nil
}

func (p *portable) Capabilities() Capabilities {
	weights := p.priorities.caveat()
	c := Capabilities{Name: string(Portable), Weight: weights == priorityCaveat, Cap: true, MeasuresCPU: p.measures, MeasuresMemory: p.measures, Caveats: []string{
		weights,
		"memory limits are not enforced, unless the workload bounds its own queue",
		"a process that leaves its process group escapes the cap",
	}}
	if !p.measures {
		c.Caveats = append(c.Caveats, "CPU time cannot be read here, so each process group is taken to keep one core busy")
	}
	return c
}

func (p *portable) Attach(group string, pid int) error {
	return p.update(group, func(t *throttle, _ bool) error {
		if err := checkProcess(pid); err != nil {
			return err
		}
		// Signals go to the whole process group, which must therefore hold nothing else.
		leader, err := syscall.Getpgid(pid)
		if err == nil {
			err = syscall.Kill(pid, 0)
		}
		if err != nil {
			return fmt.Errorf("cannot attach process %d: %w", pid, err)
		}
		if own, _ := syscall.Getpgid(0); leader != pid || leader == own {
			return fmt.Errorf("cannot attach process %d; start it in a process group of its own", pid)
		}
		for name, other := range p.groups {
			if slices.ContainsFunc(other.jobs, func(j *job) bool { return j.id == pid }) {
				if other == t {
					return nil
				}
				return fmt.Errorf("process %d is already in group %q", pid, name)
			}
		}
		j := &job{id: pid, polled: p.now(), nice: p.baseNice}
		j.guard, err = startGuard(pid)
		if err != nil {
			return err
		}
		if p.measures {
			j.members = census()[pid]
			j.cpu = measure(pid, j.members).CPU // what it used before now is not charged
		}
		t.jobs = append(t.jobs, j)
		p.prioritise(t)
		return nil
	})
}

func (p *portable) Apply(group string, limits qos.Limits) error {
	return p.update(group, func(t *throttle, _ bool) error {
		if err := checkLimits(limits); err != nil {
			return err
		}
		now := p.now()
		if !t.capped && limits.Cap > 0 {
			p.takeCensus(now, 0)
			p.poll(t, now) // time used without a cap is not charged
		}
		t.capped = limits.Cap > 0
		t.bucket.SetCap(now, limits.Cap)
		t.enforce(now)
		if t.weight != limits.Weight {
			t.weight = limits.Weight
			p.prioritise(t)
		}
		return t.takeFault()
	})
}

func (p *portable) Sample(group string) (usage Usage, err error) {
	err = p.visit(group, func(t *throttle) error {
		now := p.now()
		p.takeCensus(now, enforcementPeriod)
		p.poll(t, now)
		usage = t.usage
		return t.takeFault()
	})
	return usage, err
}

func (p *portable) Remove(group string) error { return p.remove(group, releaseThrottle) }

func (p *portable) Close() error {
	p.stop()
	p.ticking.Wait()
	return p.close(releaseThrottle, nil)
}

func releaseThrottle(_ string, t *throttle) error {
	var errs []error
	for _, j := range t.jobs {
		errs = append(errs, j.release())
	}
	t.jobs = nil
	return errors.Join(errs...)
}

func (p *portable) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	for _, t := range p.groups {
		if t.capped {
			p.takeCensus(now, censusInterval)
			p.poll(t, now)
		}
		t.enforce(now)
	}
}

// takeCensus finds every job's processes, unless that was done within maxAge.
func (p *portable) takeCensus(now time.Time, maxAge time.Duration) {
	if !p.measures || now.Sub(p.counted) < maxAge {
		return
	}
	p.counted = now
	members := census()
	for _, t := range p.groups {
		for _, j := range t.jobs {
			j.members = members[j.id]
		}
	}
}

// poll charges the group for what it has used since the last poll.
func (p *portable) poll(t *throttle, now time.Time) {
	var spent time.Duration
	t.usage.Memory = 0
	for _, j := range t.jobs {
		if p.measures {
			usage := measure(j.id, j.members)
			used := max(0, usage.CPU-j.cpu) // the sum falls when a member ends unawaited
			spent += used
			t.usage.CPU += used
			t.usage.Memory += usage.Memory
			j.cpu = usage.CPU
		} else if !j.stopped {
			spent += now.Sub(j.polled)
		}
		j.polled = now
	}
	t.bucket.Spend(now, spent)
}

// enforce stops or continues the jobs, and lets go of those that have ended, before their ids are used again.
func (t *throttle) enforce(now time.Time) {
	inDebt := t.bucket.Delay(now) > 0
	t.jobs = slices.DeleteFunc(t.jobs, func(j *job) bool {
		err := errGuardGone
		if j.guard.alive() {
			err = j.setStopped(inDebt)
		}
		if err == nil {
			return false
		}
		if ended(err) {
			j.guard.dismiss()
		} else {
			t.fault = errors.Join(fmt.Errorf("process %d is no longer capped: %w", j.id, err), j.release())
		}
		return true
	})
}

func (t *throttle) takeFault() error {
	err := t.fault
	t.fault = nil
	return err
}

// setStopped repeats SIGSTOP, as a job may continue itself, but sends SIGCONT only to undo one.
func (j *job) setStopped(stopped bool) error {
	var signal syscall.Signal // 0 only asks whether the job is there
	if stopped {
		signal = syscall.SIGSTOP
	} else if j.stopped {
		signal = syscall.SIGCONT
	}
	err := syscall.Kill(-j.id, signal)
	if err == nil {
		j.stopped = stopped
	}
	return err
}

func (j *job) release() error {
	defer j.guard.dismiss()
	if err := j.setStopped(false); err != nil && !ended(err) {
		return fmt.Errorf("cannot continue process %d: %w", j.id, err)
	}
	return nil
}

// ended reports a signal that found no process. Darwin says EPERM of a group that holds only zombies.
func ended(err error) bool {
	return err == syscall.ESRCH || runtime.GOOS == "darwin" && err == syscall.EPERM
}

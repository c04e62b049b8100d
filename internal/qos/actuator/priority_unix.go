//go:build unix

package actuator

import (
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"syscall"
)

const (
	maxNice   = 19
	niceRatio = 1.25 // between the CPU shares of two threads that are one nice value apart, on Linux
)

// priorities turns weights into nice values. The heaviest group keeps the worker's own, so none gains on
// the rest of the host.
type priorities struct {
	baseNice int
	setNice  func(processGroup, nice int) error // nil where nice values are no weights
}

func ownPriorities() priorities {
	raw, err := syscall.Getpriority(syscall.PRIO_PROCESS, 0)
	if err != nil || runtime.GOOS != "linux" {
		return priorities{}
	}
	return priorities{
		baseNice: 20 - raw, // the system call adds an offset, so as never to return a negative number
		setNice:  func(group, nice int) error { return syscall.Setpriority(syscall.PRIO_PGRP, group, nice) },
	}
}

func (p priorities) caveat() string {
	switch {
	case p.setNice == nil:
		return "weights are not enforced"
	case p.baseNice > 0:
		return fmt.Sprintf("weights are not enforced in full: the worker runs at nice %d, which leaves too few priorities below it", p.baseNice)
	}
	return priorityCaveat
}

// level is a weight in steps of one nice value.
func (t *throttle) level() int { return int(math.Round(math.Log(t.weight) / math.Log(niceRatio))) }

// prioritise gives every job its nice value, after a change to one group, which may not be listed yet.
func (p *portable) prioritise(changed *throttle) {
	groups := slices.AppendSeq([]*throttle{changed}, maps.Values(p.groups))
	groups = slices.DeleteFunc(groups, func(t *throttle) bool { return t.weight == 0 })
	if p.setNice == nil || len(groups) == 0 {
		return
	}
	top := math.MinInt // the level that gets baseNice
	for _, t := range groups {
		top = max(top, t.level())
	}
	// Lowering a nice value takes a privilege. Without it, the others go up instead, which keeps the ratios.
	reachable := top
	for _, t := range groups {
		for _, j := range t.jobs {
			nice := p.baseNice + top - t.level()
			if nice < j.nice && p.renice(j, nice) != nil {
				reachable = max(reachable, j.nice-p.baseNice+t.level())
			}
		}
	}
	for _, t := range groups {
		for _, j := range t.jobs {
			// EACCES is from a job that has chosen a still higher nice value itself.
			err := p.renice(j, min(p.baseNice+reachable-t.level(), maxNice))
			if err != nil && err != syscall.EACCES {
				t.fault = fmt.Errorf("process %d does not have its weight: %w", j.id, err)
			}
		}
	}
}

func (p priorities) renice(j *job, nice int) error {
	if nice == j.nice {
		return nil
	}
	if err := p.setNice(j.id, nice); err != nil && !ended(err) {
		return err
	}
	j.nice = nice
	return nil
}

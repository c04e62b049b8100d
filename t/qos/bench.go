//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// bench is the two cores: the workloads share one, and everything else of the experiment runs on the other.
type bench struct {
	slotwise, self         string
	sharedCore, driverCore int
	speed                  map[string]float64 // steps a second, by class
	patience               time.Duration      // what is left of it
}

func newBench(slotwise string, patience time.Duration) (*bench, error) {
	const nice0 = 20 // as the system call gives it
	if priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0); err != nil || priority != nice0 {
		return nil, errors.New("run it at nice 0, as its arms need the whole range of priorities")
	}
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil || allowed.Count() < 2 {
		return nil, errors.New("it needs two cores")
	}
	var cores []int
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	b := &bench{slotwise: slotwise, self: self, sharedCore: cores[len(cores)-1], driverCore: cores[0], speed: map[string]float64{}, patience: patience}
	if output, err := exec.Command("taskset", "-a", "-p", "-c", strconv.Itoa(b.driverCore), strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("taskset: %w: %s", err, output)
	}
	for _, l := range []load{gold, bronze} {
		b.speed[l.Name], err = stepsPerSecond(l.Name)
		if err != nil {
			return nil, err
		}
	}
	return b, nil
}

// awaitQuiet waits, while patience lasts, until both cores are nearly idle.
func (b *bench) awaitQuiet(ctx context.Context) {
	const look = 300 * time.Millisecond
	for ; b.patience > 0; b.patience -= look {
		before := idleTime(b.sharedCore) + idleTime(b.driverCore)
		if !sleep(ctx, look) || idleTime(b.sharedCore)+idleTime(b.driverCore)-before > 2*look*8/10 {
			return
		}
	}
}

// idleTime is a running total for one core. Time that a hypervisor has taken is not idle.
func idleTime(core int) time.Duration {
	const tick = 10 * time.Millisecond
	stat, _ := os.ReadFile("/proc/stat")
	_, line, _ := strings.Cut(string(stat), fmt.Sprintf("\ncpu%d ", core))
	var user, nice, system, idle, iowait time.Duration
	_, _ = fmt.Sscan(line, &user, &nice, &system, &idle, &iowait) // a core that cannot be read shows as busy
	return (idle + iowait) * tick
}

// cpuTime is a running total for a process, from the clock that clock_getcpuclockid(3) would name.
func cpuTime(pid int) time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &t) // the run fails anyway if the process has ended
	return time.Duration(t.Nano())
}

// Package actuator holds processes to the limits that the QoS controller chooses.
package actuator

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/qos"
)

// Actuator enforces limits on named groups of processes. Attach or Apply makes a group.
// All methods are safe for concurrent use.
type Actuator interface {
	// Attach puts a process, and those that it starts from then on, in a group. Pass only a process that you
	// started or were given. For the portable actuator it must lead a process group of its own.
	Attach(group string, pid int) error
	Apply(group string, limits qos.Limits) error
	Sample(group string) (Usage, error)
	// Remove lifts a group's limits and forgets it. It ends no process, and leaves a nice value as it is.
	Remove(group string) error
	Capabilities() Capabilities
	// Close removes every group.
	Close() error
}

// Usage is what a group has used. A figure that the actuator cannot measure is 0.
type Usage struct {
	CPU    time.Duration // a running total, which never falls
	Memory int64         // the working set in bytes, now
}

// Capabilities names an actuator and what it can do, for a status page.
type Capabilities struct {
	Name           string   `json:"name"`
	Weight         bool     `json:"weight"`
	Cap            bool     `json:"cap"`
	Memory         bool     `json:"memory"`
	MeasuresCPU    bool     `json:"measures_cpu"`
	MeasuresMemory bool     `json:"measures_memory"`
	Caveats        []string `json:"caveats"` // what it cannot enforce, in words
}

// These caveats are part of the API: the service reads from them what becomes of its weights.
const (
	priorityCaveat = "weights are kept by process priorities, and count once for each busy thread"
	noCPUCaveat    = "weights and caps are not enforced: no parent has the cpu controller"
)

// SharingOf returns how cores are shared under the actuator that a worker reports.
// An actuator that it does not know is taken to enforce no weights.
func SharingOf(name string, caveats []string) qos.Sharing {
	switch {
	case strings.HasPrefix(name, string(Cgroup)) && !slices.Contains(caveats, noCPUCaveat):
		return qos.ByWeight
	case slices.Contains(caveats, priorityCaveat):
		return qos.ByPriority
	}
	return qos.ByThread
}

// Kind is a family of actuators.
type Kind string

const (
	Cgroup   Kind = "cgroup" // v2, v1 or a mix, as the parents turn out to be
	Portable Kind = "portable"
	DryRun   Kind = "dry-run"
)

// Options chooses an actuator. The zero value is the portable one, or a dry run where there are no Unix signals.
type Options struct {
	Kind Kind
	Log  io.Writer // where a dry run says what it would do

	// Parents are the cgroups to work below: one on v2, and one for each hierarchy on v1.
	Parents []string
	// Root is the folder in which Parents and /proc are looked up. The default is "/".
	Root string
	// HardMemory also sets the memory limits that make the kernel kill.
	HardMemory bool
}

// Open returns the actuator that the options name.
func Open(o Options) (Actuator, error) {
	kind := cmp.Or(o.Kind, defaultKind)
	switch {
	case kind == Cgroup:
		return openCgroups(o)
	case kind != Portable && kind != DryRun:
		return nil, fmt.Errorf("unknown actuator %q; use cgroup, portable or dry-run", kind)
	case len(o.Parents) > 0 || o.Root != "" || o.HardMemory:
		return nil, fmt.Errorf("cgroup options mean nothing to the %s actuator; leave them out, or choose the cgroup actuator", kind)
	case kind == Portable:
		return openPortable()
	}
	return &dryRun{log: cmp.Or(o.Log, io.Discard)}, nil
}

// ErrUnknownGroup is wrapped by the error for a group that was never made, or has been removed.
var ErrUnknownGroup = errors.New("unknown group")

var errClosed = errors.New("the actuator is closed")

// enforcementPeriod is how often a cap is settled. The kernel's usual 100 ms is as long as a tight deadline.
const enforcementPeriod = 20 * time.Millisecond

func checkProcess(pid int) error {
	if pid <= 1 || pid > 1<<31-1 || pid == os.Getpid() {
		return fmt.Errorf("cannot attach process %d; give the id of a workload's process", pid)
	}
	return nil
}

func checkLimits(l qos.Limits) error {
	const most = 1e6
	if !(l.Weight > 0 && l.Weight <= most && l.Cap >= 0 && l.Cap <= most && l.Memory >= 0) {
		return fmt.Errorf("cannot apply weight %v, cap %v and memory %d; the weight must be above 0, the others 0 or more, and all finite", l.Weight, l.Cap, l.Memory)
	}
	return nil
}

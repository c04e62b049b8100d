package actuator

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/qos"
)

// groupPrefix marks the folders that are ours to remove.
const groupPrefix = "slotwise-"

var unlimited = qos.Limits{Weight: 1}

// cgroups gives each group a cgroup below the parent in every hierarchy.
type cgroups struct {
	registry[struct{}]
	hierarchies []*hierarchy
	hardMemory  bool
}

func openCgroups(o Options) (Actuator, error) {
	if len(o.Parents) == 0 {
		return nil, errors.New("the cgroup actuator needs a parent cgroup to work below; name one for each hierarchy")
	}
	host, err := filepath.Abs(cmp.Or(o.Root, "/"))
	if err == nil {
		host, err = filepath.EvalSymlinks(host)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the root %q: %w", o.Root, err)
	}
	mounts, err := readMounts(host)
	if err != nil {
		return nil, err
	}
	c := &cgroups{hardMemory: o.HardMemory}
	for _, parent := range o.Parents {
		h, err := findHierarchy(host, mounts, parent)
		if err != nil {
			return nil, fmt.Errorf("parent cgroup %q: %w", parent, err)
		}
		switch other := c.with(h.controllers[0]); {
		case other == nil:
			c.hierarchies = append(c.hierarchies, h)
		case other.parent != h.parent: // cpu and cpuacct may be two names of one
			return nil, fmt.Errorf("parent cgroups %q and %q are in one hierarchy; name one of them", other.parent, parent)
		}
	}
	if c.hardMemory && c.with("memory") == nil {
		return nil, errors.New("hard memory limits need a parent with the memory controller")
	}
	for _, h := range c.hierarchies {
		if err := h.claim(); err != nil {
			return nil, errors.Join(fmt.Errorf("parent cgroup %q: %w", h.parent, err), c.Close())
		}
	}
	return c, nil
}

// with returns the hierarchy that has the controller, or nil.
func (c *cgroups) with(controller string) *hierarchy {
	if i := slices.IndexFunc(c.hierarchies, func(h *hierarchy) bool { return h.has(controller) }); i >= 0 {
		return c.hierarchies[i]
	}
	return nil
}

// accounting returns the hierarchy that counts CPU time, or nil. Any v2 cgroup does.
func (c *cgroups) accounting() *hierarchy {
	if i := slices.IndexFunc(c.hierarchies, func(h *hierarchy) bool { return h.v2 }); i >= 0 {
		return c.hierarchies[i]
	}
	return c.with("cpuacct")
}

func (c *cgroups) Capabilities() Capabilities {
	cpu, memory := c.with("cpu"), c.with("memory")
	can := Capabilities{
		Weight: cpu != nil, Cap: cpu != nil, Memory: memory != nil,
		MeasuresCPU: c.accounting() != nil, MeasuresMemory: memory != nil, Caveats: []string{},
	}
	var versions []string
	for _, h := range c.hierarchies {
		if h.v2 {
			versions = append(versions, "v2")
		} else {
			versions = append(versions, "v1")
		}
	}
	slices.Sort(versions)
	can.Name = "cgroup " + strings.Join(slices.Compact(versions), " and ")
	if cpu == nil {
		can.Caveats = append(can.Caveats, noCPUCaveat)
	}
	if !can.MeasuresCPU {
		can.Caveats = append(can.Caveats, "CPU time is not measured: no parent has the cpuacct controller")
	}
	if memory == nil {
		can.Caveats = append(can.Caveats, "memory limits are not enforced: no parent has the memory controller")
	} else if !memory.v2 && !c.hardMemory {
		can.Caveats = append(can.Caveats, "memory limits are advisory, and some kernels ignore them")
	}
	return can
}

// folder is one path element, whatever the group's name holds.
func folder(group string) string { return groupPrefix + url.QueryEscape(group) }

// change runs check, makes the group's cgroups if it is new, and calls f for each hierarchy.
func (c *cgroups) change(group string, check func() error, f func(h *hierarchy, dir string) error) error {
	return c.update(group, func(_ *struct{}, isNew bool) (err error) {
		if err := check(); err != nil {
			return err
		}
		dir := folder(group)
		if len(dir) > 255 {
			return errors.New("the name is too long for a cgroup")
		}
		for _, h := range c.hierarchies {
			if isNew && err == nil {
				err = h.dir.Mkdir(dir, 0o755)
				if errors.Is(err, fs.ErrExist) {
					err = nil // a leftover that still holds processes
				}
			}
			if err == nil {
				err = f(h, dir)
			}
		}
		if err != nil && isNew {
			err = errors.Join(err, c.release(group, nil))
		}
		return err
	})
}

func (c *cgroups) Attach(group string, pid int) error {
	return c.change(group, func() error {
		if err := checkProcess(pid); err != nil {
			return err
		}
		for _, h := range c.hierarchies {
			if err := h.checkMove(pid); err != nil {
				return fmt.Errorf("cannot attach process %d: %w", pid, err)
			}
		}
		return nil
	}, func(h *hierarchy, dir string) error {
		return h.attach(dir, pid)
	})
}

func (c *cgroups) Apply(group string, limits qos.Limits) error {
	return c.change(group, func() error { return checkLimits(limits) }, func(h *hierarchy, dir string) error {
		return h.set(dir, limits, c.hardMemory)
	})
}

func (c *cgroups) Sample(group string) (usage Usage, err error) {
	err = c.visit(group, func(*struct{}) (err error) {
		if h := c.accounting(); h != nil {
			usage.CPU, err = h.cpuUsed(folder(group))
		}
		if h := c.with("memory"); h != nil && err == nil {
			usage.Memory, err = h.workingSet(folder(group))
		}
		return err
	})
	return usage, err
}

func (c *cgroups) Remove(group string) error { return c.remove(group, c.release) }

func (c *cgroups) Close() error {
	return c.close(c.release, func() (err error) {
		for _, h := range c.hierarchies {
			err = errors.Join(err, h.close())
		}
		return err
	})
}

// release goes through every hierarchy, and reports the first fault.
func (c *cgroups) release(group string, _ *struct{}) (err error) {
	for _, h := range c.hierarchies {
		err = cmp.Or(err, h.dissolve(folder(group)))
	}
	return err
}

// set writes limits to the files of this hierarchy's version. One that fails does not hold up the others.
func (h *hierarchy) set(dir string, l qos.Limits, hardMemory bool) (err error) {
	write := func(file, value string) { err = cmp.Or(err, h.write(path.Join(dir, file), value)) }
	none, softFile, hardFile := "-1", "memory.soft_limit_in_bytes", "memory.limit_in_bytes"
	if h.v2 {
		none, softFile, hardFile = "max", "memory.high", "memory.max"
	}
	orNone := func(n int64) string {
		if n == 0 {
			return none
		}
		return strconv.FormatInt(n, 10)
	}
	scaled := func(value float64, by, low, high int64) int64 {
		return min(max(int64(math.Round(value*float64(by))), low), high)
	}

	if h.has("cpu") {
		period, quota := enforcementPeriod.Microseconds(), int64(0)
		if l.Cap > 0 {
			quota = scaled(l.Cap, period, time.Millisecond.Microseconds(), math.MaxInt64)
		}
		if h.v2 {
			write("cpu.weight", orNone(scaled(l.Weight, 100, 1, 10000)))
			write("cpu.max", orNone(quota)+" "+orNone(period))
		} else {
			write("cpu.shares", orNone(scaled(l.Weight, 1024, 2, 262144)))
			write("cpu.cfs_period_us", orNone(period))
			write("cpu.cfs_quota_us", orNone(quota))
		}
	}
	if h.has("memory") {
		write(softFile, orNone(l.Memory))
		if hardMemory {
			hard := l.Memory
			if hard > 0 {
				inUse, readErr := h.memoryUsed(dir)
				if readErr != nil {
					return cmp.Or(err, readErr)
				}
				hard = max(hard, inUse+inUse/10) // so that setting it kills nothing
			}
			write(hardFile, orNone(hard))
		}
	}
	return err
}

func (h *hierarchy) cpuUsed(dir string) (time.Duration, error) {
	if h.v2 {
		n, err := h.counter(dir, "cpu.stat", "usage_usec ")
		return time.Duration(n) * time.Microsecond, err
	}
	n, err := h.counter(dir, "cpuacct.usage", "")
	return time.Duration(n), err
}

func (h *hierarchy) memoryUsed(dir string) (int64, error) {
	if h.v2 {
		return h.counter(dir, "memory.current", "")
	}
	return h.counter(dir, "memory.usage_in_bytes", "")
}

// workingSet leaves out the page cache that the kernel would drop first, which grows to fill any limit.
func (h *hierarchy) workingSet(dir string) (int64, error) {
	used, err := h.memoryUsed(dir)
	if err != nil {
		return 0, err
	}
	key := "total_inactive_file "
	if h.v2 {
		key = "inactive_file "
	}
	inactive, err := h.counter(dir, "memory.stat", key)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	return max(0, used-inactive), nil // the two files are not read at one instant
}

// counter reads the number on the first line that starts with prefix.
func (h *hierarchy) counter(dir, file, prefix string) (int64, error) {
	text, err := h.read(path.Join(h.parent, dir), file)
	if err != nil {
		return 0, err
	}
	for line := range strings.SplitSeq(text, "\n") {
		if number, ok := strings.CutPrefix(line, prefix); ok {
			if n, err := strconv.ParseInt(number, 10, 64); err == nil && n >= 0 {
				return n, nil
			}
		}
	}
	return 0, fmt.Errorf("%s holds %.80q, which is no count", file, text)
}

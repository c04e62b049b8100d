package actuator

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// hierarchy is one mounted cgroup tree, and the parent in it. Paths are as the host's processes see them.
type hierarchy struct {
	mount
	host   string // the folder that stands for "/"
	parent string

	holdsWorker bool // this process is alone in the parent, as in a systemd unit with Delegate=

	dir    *os.Root // the parent; every write goes through it, and so cannot land outside
	locked *os.File
}

type mount struct {
	point, root string // root is the cgroup that shows at point
	v2          bool
	controllers []string // those that we use
}

// usedControllers leaves out cpuacct on v2, where cpu does the accounting.
var usedControllers = []string{"cpu", "cpuacct", "memory"}

func used(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(usedControllers, name) })
}

func (m mount) has(controller string) bool { return slices.Contains(m.controllers, controller) }

func readMounts(host string) ([]mount, error) {
	data, err := os.ReadFile(filepath.Join(host, "proc/self/mountinfo"))
	if err != nil {
		return nil, fmt.Errorf("cannot list the cgroup mounts: %w", err)
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	var mounts []mount
	for line := range strings.Lines(string(data)) {
		before, after, _ := strings.Cut(line, " - ")
		place, kind := strings.Fields(before), strings.Fields(after)
		if len(place) < 5 || len(kind) < 2 || kind[0] != "cgroup" && kind[0] != "cgroup2" {
			continue
		}
		mounts = append(mounts, mount{
			root: unescape(place[3]), point: unescape(place[4]), v2: kind[0] == "cgroup2",
			controllers: used(strings.Split(kind[len(kind)-1], ",")),
		})
	}
	return mounts, nil
}

// below returns the part of name under dir, which is "" for dir itself.
func below(dir, name string) (string, bool) {
	rest, ok := strings.CutPrefix(name+"/", strings.TrimSuffix(dir, "/")+"/")
	return strings.Trim(rest, "/"), ok
}

// findHierarchy checks a parent, and changes nothing.
func findHierarchy(host string, mounts []mount, parent string) (*hierarchy, error) {
	if !path.IsAbs(parent) {
		return nil, errors.New("give its whole path, such as /sys/fs/cgroup/slotwise")
	}
	// On v1, cpu is often a link to cpu,cpuacct.
	resolved, err := filepath.EvalSymlinks(filepath.Join(host, parent))
	if err != nil {
		return nil, fmt.Errorf("create it first, and let this user write to it: %w", err)
	}
	inside, ok := below(filepath.ToSlash(host), filepath.ToSlash(resolved))
	if !ok {
		return nil, fmt.Errorf("it leads out of %q", host)
	}
	h := &hierarchy{host: host, parent: "/" + inside}
	for _, m := range mounts {
		if _, ok := below(m.point, h.parent); ok && len(m.point) >= len(h.point) {
			h.mount = m
		}
	}
	switch {
	case h.point == "":
		return nil, errors.New("it is not in a mounted cgroup hierarchy")
	case h.point == h.parent:
		return nil, errors.New("it is the top of its hierarchy; create a cgroup below it, and name that")
	case h.v2:
		available, err := h.read(h.parent, "cgroup.controllers")
		if err != nil {
			return nil, err
		}
		h.controllers = used(strings.Fields(available))
	}
	if len(h.controllers) == 0 {
		return nil, errors.New("it has neither the cpu nor the memory controller; delegate them to it, or on a hybrid host name parents in the v1 hierarchies")
	}
	if h.v2 {
		processes, err := h.read(h.parent, "cgroup.procs")
		if err != nil {
			return nil, err
		}
		h.holdsWorker = processes == strconv.Itoa(os.Getpid())
		if processes != "" && !h.holdsWorker {
			return nil, errors.New("it holds processes other than this one, which a v2 parent may not; move them to a cgroup of their own")
		}
	}
	return h, nil
}

func (h *hierarchy) read(cgroup, file string) (string, error) {
	data, err := os.ReadFile(filepath.Join(h.host, cgroup, file))
	return strings.TrimSpace(string(data)), err
}

// write sets a control file, whose name is relative to the parent.
func (h *hierarchy) write(name, value string) error {
	if err := h.dir.WriteFile(name, []byte(value+"\n"), 0o644); err != nil {
		return fmt.Errorf("cannot write %q below %q: %w", value, h.parent, err)
	}
	return nil
}

// claim takes the parent over, and clears what an earlier run left in it.
func (h *hierarchy) claim() (err error) {
	h.dir, err = os.OpenRoot(filepath.Join(h.host, h.parent))
	if err != nil {
		return err
	}
	h.locked, err = h.dir.Open(".")
	if err != nil {
		return err
	}
	if err := lock(h.locked); err != nil {
		return err
	}
	if h.holdsWorker {
		if err := h.leaveParent(); err != nil {
			return err
		}
	}
	if h.v2 {
		if err := h.write("cgroup.subtree_control", "+"+strings.Join(h.controllers, " +")); err != nil {
			return err
		}
	}
	entries, err := h.locked.ReadDir(-1)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), groupPrefix) {
			if err := h.dissolve(entry.Name()); err != nil && !errors.Is(err, errOccupied) {
				return err
			}
		}
	}
	return nil
}

// leaveParent moves this process one level down, as a v2 cgroup with processes cannot hand out controllers.
func (h *hierarchy) leaveParent() error {
	const leaf = "worker" // without groupPrefix, so that it is never taken for a leftover
	if err := h.dir.Mkdir(leaf, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w; under systemd, give the unit Delegate=yes", err)
	}
	return h.write(path.Join(leaf, "cgroup.procs"), strconv.Itoa(os.Getpid()))
}

// attach moves a process into a group, with the children that it started before it was moved.
// A child that a moved process starts is born in the group, so one walk finds them all.
func (h *hierarchy) attach(dir string, pid int) error {
	if err := h.write(path.Join(dir, "cgroup.procs"), strconv.Itoa(pid)); err != nil {
		return err
	}
	for _, child := range h.children(pid) {
		if h.checkMove(child) != nil {
			continue // it has ended, or has limits of its own
		}
		if err := h.attach(dir, child); err != nil && !errors.Is(err, syscall.ESRCH) {
			return err
		}
	}
	return nil
}

// children lists the children of every thread of a process. One that has ended has none.
func (h *hierarchy) children(pid int) (children []int) {
	tasks := path.Join("/proc", strconv.Itoa(pid), "task")
	threads, _ := os.ReadDir(filepath.Join(h.host, tasks))
	for _, thread := range threads {
		list, _ := h.read(path.Join(tasks, thread.Name()), "children")
		for field := range strings.FieldsSeq(list) {
			if child, err := strconv.Atoi(field); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

func (h *hierarchy) close() (err error) {
	if h.locked != nil {
		err = h.locked.Close()
	}
	if h.dir != nil {
		err = errors.Join(err, h.dir.Close())
	}
	return err
}

var errOccupied = errors.New("its limits are lifted, but its cgroup stays until its processes have ended")

// dissolve lifts a group's limits and removes its folder. Processes in it stay where they are:
// the only place to move them to lies outside the parent.
func (h *hierarchy) dissolve(dir string) error {
	if _, err := h.dir.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := h.set(dir, unlimited, true); err != nil {
		return err
	}
	processes, _ := h.read(path.Join(h.parent, dir), "cgroup.procs") // if there are any, the kernel refuses below
	for pid := range strings.FieldsSeq(processes) {
		if _, err := os.Stat(filepath.Join(h.host, "proc", pid)); err == nil {
			return errOccupied
		}
	}
	// The kernel removes a cgroup with its control files. A plain folder laid out like one must be emptied.
	err := h.dir.Remove(dir)
	if errors.Is(err, fs.ErrExist) {
		err = h.dir.RemoveAll(dir)
	}
	return err
}

// limitFiles are the control files that can hold a limit, on either version.
var limitFiles = []string{
	"cpu.max", "cpuset.cpus", "cpuset.mems", "io.max", "memory.high", "memory.max", "memory.swap.max", "pids.max",
	"cpu.cfs_quota_us", "memory.limit_in_bytes", "memory.memsw.limit_in_bytes",
}

func isLimit(value string) bool {
	first, _, _ := strings.Cut(value, " ")
	if n, err := strconv.ParseInt(first, 10, 64); err == nil {
		return n >= 0 && n < 1<<62 // v1 shows no memory limit as nearly the largest number
	}
	return first != "" && first != "max"
}

// checkMove refuses to take a process out of a cgroup that limits it and does not enclose the parent too.
func (h *hierarchy) checkMove(pid int) error {
	cgroup, err := h.cgroupOf(pid)
	if err != nil {
		return err
	}
	for ; ; cgroup = path.Dir(cgroup) {
		if _, encloses := below(cgroup, h.parent); encloses {
			return nil
		}
		if path.Dir(cgroup) == h.parent && strings.HasPrefix(path.Base(cgroup), groupPrefix) {
			continue
		}
		for _, file := range limitFiles {
			value, err := h.read(cgroup, file)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			if isLimit(value) {
				return fmt.Errorf("it would escape %s of %q; name that cgroup or one inside it as the parent, and under systemd give its unit Delegate=yes", file, cgroup)
			}
		}
	}
}

// cgroupOf returns the folder of the process's cgroup in this hierarchy.
func (h *hierarchy) cgroupOf(pid int) (string, error) {
	list, err := h.read("/proc/"+strconv.Itoa(pid), "cgroup")
	if err != nil {
		return "", err
	}
	for line := range strings.SplitSeq(list, "\n") {
		_, rest, _ := strings.Cut(line, ":")
		controllers, cgroup, ok := strings.Cut(rest, ":")
		if ok && (h.v2 && controllers == "" || !h.v2 && slices.Contains(strings.Split(controllers, ","), h.controllers[0])) {
			if inside, ok := below(h.root, cgroup); ok && !slices.Contains(strings.Split(inside, "/"), "..") {
				return path.Join(h.point, inside), nil
			}
		}
	}
	return "", fmt.Errorf("its cgroup is not in %q, so its limits cannot be checked", h.point)
}

package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/format/idset"
)

// CPUsOf returns the hardware threads of some cores of this host. Cores count from 0, socket by
// socket, as in hwloc, Slurm and Flux.
func CPUsOf(cores []int) ([]int, error) { return cpusIn(os.DirFS("/sys/devices/system/cpu"), cores) }

func cpusIn(sys fs.FS, wanted []int) (cpus []int, err error) {
	cores, err := readCores(sys)
	if err != nil {
		return nil, err
	}
	for _, id := range wanted {
		if id >= len(cores) {
			return nil, fmt.Errorf("the job has core %d, and this host has only %d", id, len(cores))
		}
		cpus = append(cpus, cores[id].threads...)
	}
	return cpus, nil
}

type core struct {
	socket  int // its first CPU
	threads []int
}

func readCores(sys fs.FS) ([]core, error) {
	folders, _ := fs.Glob(sys, "cpu[0-9]*/topology/thread_siblings_list") // a CPU that is offline has none
	if len(folders) == 0 {
		return nil, errors.New("this system does not tell its cores")
	}
	byFirstThread := map[int]core{}
	for _, file := range folders {
		threads, threadsErr := readCPUs(sys, file)
		socket, socketErr := readCPUs(sys, path.Join(path.Dir(file), "core_siblings_list"))
		if err := cmp.Or(threadsErr, socketErr); err != nil {
			return nil, err
		}
		byFirstThread[threads[0]] = core{socket[0], threads}
	}
	return slices.SortedFunc(maps.Values(byFirstThread), func(a, b core) int {
		return cmp.Or(cmp.Compare(a.socket, b.socket), cmp.Compare(a.threads[0], b.threads[0]))
	}), nil
}

// readCPUs reads a list such as 0-3,8, which has at least one.
func readCPUs(sys fs.FS, file string) (cpus []int, err error) {
	content, err := fs.ReadFile(sys, file)
	if err != nil {
		return nil, err
	}
	set, err := idset.Parse(strings.TrimSpace(string(content)))
	if err != nil || set.Len() == 0 {
		return nil, fmt.Errorf("%s is no list of CPUs", file)
	}
	for cpu := range set.All() {
		cpus = append(cpus, int(cpu))
	}
	return cpus, nil
}

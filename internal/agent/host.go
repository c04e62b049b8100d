package agent

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/slots"
)

// Host is a worker as its flags describe it. What is empty comes from the provisioner's
// environment, or else from the host itself.
type Host struct{ ID, Type, Total, DefaultSlots, Node, Rack string }

// Options returns the options that say which worker this is.
func (h Host) Options() (o Options, err error) {
	env := func(name string) string { return os.Getenv("SLOTWISE_WORKER_" + name) }
	node := cmp.Or(h.Node, env("NODE"))
	if node == "" {
		node, err = os.Hostname()
		if err != nil {
			return o, fmt.Errorf("this host has no name (%w); give one with --node", err)
		}
	}
	o = Options{ID: cmp.Or(h.ID, env("ID"), node), Type: cmp.Or(h.Type, env("TYPE")),
		Registration: api.Registration{Place: map[string]string{slots.LevelNode: node}}}
	if rack := cmp.Or(h.Rack, env("RACK")); rack != "" {
		o.Registration.Place[slots.LevelRack] = rack
	}
	count := cmp.Or(h.DefaultSlots, env("DEFAULT_SLOTS"), "1")
	o.Registration.DefaultSlots, err = strconv.Atoi(count)
	if err != nil || o.Registration.DefaultSlots < 1 {
		return o, fmt.Errorf("the default slots are %q; give a whole number from 1", count)
	}
	total := cmp.Or(h.Total, env("TOTAL"))
	if total == "" {
		// GOMAXPROCS follows a container's CPU limit.
		o.Registration.Total = capacity(min(runtime.NumCPU(), runtime.GOMAXPROCS(0)), os.DirFS("/"))
		return o, nil
	}
	o.Registration.Total, err = ParseAmounts(total)
	if err != nil {
		return o, fmt.Errorf("the total: %w", err)
	}
	return o, nil
}

// capacity returns what this process may use. root is the root of the file system.
func capacity(cores int, root fs.FS) slots.Profile {
	total := slots.Profile{slots.CPUMilli: 1000 * int64(cores)}
	meminfo, _ := fs.ReadFile(root, "proc/meminfo") // only Linux has it
	var kib int64
	if _, err := fmt.Sscanf(string(meminfo), "MemTotal: %d kB", &kib); err == nil {
		total[slots.MemoryMiB] = slices.Min(append(memoryLimits(root), kib<<10)) >> 20
	}
	return total
}

// ParseAmounts reads a profile that is written as cpu_milli=4000,memory_mib=8192.
func ParseAmounts(text string) (slots.Profile, error) {
	p := slots.Profile{}
	for pair := range strings.SplitSeq(text, ",") {
		resource, amount, _ := strings.Cut(strings.TrimSpace(pair), "=")
		n, err := strconv.ParseInt(amount, 10, 64)
		if _, twice := p[resource]; err != nil || twice {
			return nil, fmt.Errorf("got %q; give NAME=NUMBER once for each resource", pair)
		}
		p[resource] = n
	}
	return p, p.Validate()
}

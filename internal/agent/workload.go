package agent

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/qos/live"
)

// Workload is a program that the agent starts.
type Workload struct {
	Name, Class string
	Command     []string
	Threads     int   // the most cores that it can use; 0 for all
	Memory      int64 // bytes that it always keeps
}

func (w Workload) declaration() api.QoSMeasurement {
	return api.QoSMeasurement{Name: w.Name, Class: w.Class, Threads: w.Threads, Reserved: w.Memory}
}

// LoadWorkloads reads a file of workloads, if one is named, and adds those that are written as
// "CLASS=PROGRAM ARG...". One with no name is called after its class: gold, gold-2 and so on.
func LoadWorkloads(file string, runs []string) (all []Workload, err error) {
	if file != "" {
		all, err = readWorkloads(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	for _, run := range runs {
		class, command, _ := strings.Cut(run, "=")
		w := Workload{Class: class, Command: strings.Fields(command)}
		if class == "" || len(w.Command) == 0 {
			return nil, fmt.Errorf("--run is %q; give CLASS=PROGRAM, with any arguments after spaces", run)
		} else if strings.ContainsAny(command, "\"'`$|&;<>") {
			return nil, fmt.Errorf("--run %q looks meant for a shell, but is only split at spaces; list its arguments in a --workloads file", run)
		}
		all = append(all, w)
	}
	if len(all) > live.MaxPerWorker {
		return nil, fmt.Errorf("%d workloads are over the limit of %d", len(all), live.MaxPerWorker)
	}
	taken := func(name string, among []Workload) bool {
		return slices.ContainsFunc(among, func(w Workload) bool { return w.Name == name })
	}
	for i := range all {
		w := &all[i]
		for n, name := 2, w.Class; w.Name == ""; n, name = n+1, fmt.Sprintf("%s-%d", w.Class, n) {
			if !taken(name, all) {
				w.Name = name
			}
		}
		if taken(w.Name, all[:i]) {
			return nil, fmt.Errorf("two workloads are named %q; give each its own name", w.Name)
		}
		err = live.CheckName(w.Name)
		if err == nil {
			_, err = exec.LookPath(w.Command[0])
		}
		if err != nil {
			return nil, fmt.Errorf("workload %d: %w", i+1, err)
		}
	}
	return all, nil
}

func readWorkloads(path string) (all []Workload, err error) {
	limits := document.Limits{Bytes: 1 << 20, Depth: 8}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limits.Bytes)+1))
	if err != nil {
		return nil, err
	}
	root, err := document.Parse(data, limits)
	if err != nil {
		return nil, err
	} else if root.Kind != document.List || root.Len() == 0 {
		return nil, errors.New("give a list of workloads, each with a class and a command")
	}
	err = root.Items(func(_ int, item *document.Node) error {
		w, err := readWorkload(item)
		all = append(all, w)
		return err
	})
	return all, err
}

func readWorkload(item *document.Node) (w Workload, err error) {
	amount := func(n *document.Node) (int64, error) {
		value, err := n.Int()
		if err == nil && (value < 0 || value > math.MaxInt32) {
			err = fmt.Errorf("got %d; give a whole number from 0 to %d", value, math.MaxInt32)
		}
		return value, err
	}
	err = item.Members(func(m *document.Node) (err error) {
		var n int64
		switch m.Key {
		case "name":
			w.Name, err = m.Text()
		case "class":
			w.Class, err = m.Text()
		case "threads":
			n, err = amount(m)
			w.Threads = int(n)
		case "memory_mib":
			n, err = amount(m)
			w.Memory = n << 20
		case "command":
			err = m.Items(func(_ int, item *document.Node) error {
				arg, err := item.Text()
				w.Command = append(w.Command, arg)
				return err
			})
		default:
			err = m.UnknownKey([]string{"name", "class", "command", "threads", "memory_mib"})
		}
		return err
	})
	if err == nil && (w.Class == "" || len(w.Command) == 0) {
		err = errors.New("give a class, and a command that lists the program and its arguments")
	}
	return w, err
}

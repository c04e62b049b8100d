package live

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/qos"
	"github.com/slotwise/slotwise/internal/text"
)

const maxName = 64

// CheckName refuses a name that is not valid for a workload. Colons are kept for SlotName.
func CheckName(name string) error {
	foreign := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-", r)
	}
	if name == "" || len(name) > maxName || strings.ContainsFunc(name, foreign) {
		return fmt.Errorf("the name is %q; use 1 to %d letters, digits, dots, dashes and underscores", text.Excerpt(name), maxName)
	}
	return nil
}

// SlotName returns the name of the workload that a slot is.
func SlotName(job int64) string { return "job:" + strconv.FormatInt(job, 10) }

func (h *Hub) check(report api.QoSReport) error {
	const maxCaveats, maxCaveat = 16, 256
	if a := report.Actuator; a != nil && (len(a.Name) > maxName || len(a.Caveats) > maxCaveats ||
		slices.ContainsFunc(a.Caveats, func(caveat string) bool { return len(caveat) > maxCaveat })) {
		return fmt.Errorf("the actuator has a name of at most %d bytes, and at most %d caveats of %d bytes", maxName, maxCaveats, maxCaveat)
	}
	if n := len(report.Workloads); n == 0 || n > MaxPerWorker {
		return fmt.Errorf("the report has %d workloads; give from 1 to the limit of %d", n, MaxPerWorker)
	}
	seen := map[string]bool{}
	for i, m := range report.Workloads {
		var err error
		if seen[m.Name] {
			err = errors.New("an earlier entry is for the same workload; give each once")
		} else if m.Job == 0 {
			err = CheckName(m.Name)
		}
		err = cmp.Or(err, h.CheckClass(m.Class), measurementOf(m).Validate())
		if err != nil {
			return fmt.Errorf("workloads[%d]: %w", i, err)
		}
		seen[m.Name] = true
	}
	return nil
}

func measurementOf(m api.QoSMeasurement) qos.Measurement {
	measured := qos.Measurement{Seconds: m.Seconds, Memory: m.Memory}
	if e := m.Events; e != nil {
		measured.Arrivals, measured.Completions, measured.Violations, measured.Queue = e.Arrivals, e.Completions, e.Violations, e.Queue
	}
	if m.CPUSeconds != nil {
		measured.CPUSeconds = *m.CPUSeconds
	}
	return measured
}

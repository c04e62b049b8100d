package cli

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/format/timespan"
	"github.com/slotwise/slotwise/jobspec"
)

// Shorthand is a simple job, given by flags. Nil is a flag that was not given.
// Cores, GPUs and Memory are those of each task. Without Tasks, each node has one.
type Shorthand struct {
	Nodes, Tasks, Cores, GPUs *string // a number, or a range as in a jobspec
	Memory                    *string
	Time, PreemptibleAfter    *string
	Constraint, QueueName     *string
}

// resource is one request of a jobspec.
type resource struct {
	Type      string     `json:"type"`
	Count     any        `json:"count"` // an int64, or the text of a range
	Unit      string     `json:"unit,omitempty"`
	Label     string     `json:"label,omitempty"`
	Exclusive bool       `json:"exclusive,omitempty"`
	With      []resource `json:"with,omitempty"`
}

// object is a mapping of a jobspec.
type object = map[string]any

func (h Shorthand) jobspec() ([]byte, error) {
	resources, err := h.resources()
	if err != nil {
		return nil, err
	}
	system, err := h.attributes()
	if err != nil {
		return nil, err
	}
	return json.Marshal(object{"resources": resources, "attributes": object{"system": system}})
}

// resources returns whole nodes if only they are counted, and otherwise a slot for each task.
func (h Shorthand) resources() ([]resource, error) {
	nodes, nodesErr := parseCount("nodes", h.Nodes, 1)
	tasks, tasksErr := parseCount("tasks", h.Tasks, 1)
	parts, partsErr := h.task()
	if err := cmp.Or(nodesErr, tasksErr, partsErr); err != nil {
		return nil, err
	}
	slots := func(count any) []resource {
		return []resource{{Type: "slot", Count: count, Label: "task", With: parts}}
	}
	switch {
	case h.Nodes != nil && h.Tasks == nil && h.Cores == nil && len(parts) == 1:
		return []resource{{Type: "node", Count: nodes, Exclusive: true}}, nil
	case h.Tasks == nil:
		return []resource{{Type: "node", Count: nodes, With: slots(1)}}, nil
	case h.Nodes == nil:
		return slots(tasks), nil
	}
	n, plainNodes := nodes.(int64)
	t, plainTasks := tasks.(int64)
	if !plainNodes || !plainTasks {
		return nil, Invalidf("--nodes and --tasks together take plain numbers, not ranges")
	} else if t < n {
		return nil, Invalidf("--tasks is %d, which is too few for %d nodes", t, n)
	}
	var spread []resource
	if t%n > 0 {
		spread = []resource{{Type: "node", Count: t % n, With: slots(t/n + 1)}}
	}
	return append(spread, resource{Type: "node", Count: n - t%n, With: slots(t / n)}), nil
}

// task returns what one task needs, its cores first.
func (h Shorthand) task() ([]resource, error) {
	cores, coresErr := parseCount("cores", h.Cores, 1)
	gpus, gpusErr := parseCount("gpus", h.GPUs, 0)
	if err := cmp.Or(coresErr, gpusErr); err != nil {
		return nil, err
	}
	parts := []resource{{Type: "core", Count: cores}}
	if gpus != int64(0) {
		parts = append(parts, resource{Type: "gpu", Count: gpus})
	}
	if h.Memory == nil {
		return parts, nil
	}
	memory, err := parseMemory(*h.Memory)
	return append(parts, memory), err
}

// parseCount returns an int64 or the text of a range. A flag that was not given has its least value.
func parseCount(flag string, text *string, least int64) (any, error) {
	if text == nil {
		return least, nil
	}
	if n, err := strconv.ParseInt(*text, 10, 64); err == nil && n >= least {
		return n, nil
	} else if err == nil {
		return nil, Invalidf("--%s is %d; use %d or more", flag, n, least)
	}
	trial, _ := json.Marshal(object{"resources": []resource{{Type: "core", Count: *text}}}) // it has only strings
	if _, err := jobspec.Parse("", trial); err != nil {
		return nil, Invalidf("--%s is %q; use a whole number, or a range such as 2-8 or 4+", flag, *text)
	}
	return *text, nil
}

var memorySize = regexp.MustCompile(`^(\d+) ?([KMGTP])(I?B)?$`)

// parseMemory takes a bare letter for a power of 1,024, as Slurm does.
func parseMemory(text string) (resource, error) {
	if parts := memorySize.FindStringSubmatch(strings.ToUpper(text)); parts != nil {
		unit := parts[2] + "iB"
		if parts[3] == "B" {
			unit = parts[2] + "B"
		}
		if n, err := strconv.ParseInt(parts[1], 10, 64); err == nil && n > 0 {
			return resource{Type: "memory", Count: n, Unit: unit}, nil
		}
	}
	return resource{}, Invalidf("--mem is %q; use a whole number above 0 with its unit, such as 1536M, 4G or 4GB", text)
}

func (h Shorthand) attributes() (object, error) {
	system := object{}
	if err := cmp.Or(setDuration(system, "duration", "time", h.Time), setDuration(system, "preemptible-after", "preemptible-after", h.PreemptibleAfter)); err != nil {
		return nil, err
	}
	if h.QueueName != nil {
		system["queue"] = *h.QueueName
	}
	if h.Constraint == nil {
		return system, nil
	}
	var err error
	system["constraints"], err = parseConstraint(*h.Constraint)
	return system, err
}

func setDuration(system object, key, flag string, text *string) error {
	if text == nil {
		return nil
	}
	// Slurm reads a bare number as minutes, and a jobspec as seconds.
	if number, err := strconv.ParseFloat(strings.TrimSpace(*text), 64); err == nil && number > 0 && strings.ContainsAny(*text, "0123456789") {
		return Invalidf("--%s %q has no unit; write %[3]vs, %[3]vm or %[3]vh", flag, *text, number)
	}
	if _, err := timespan.Seconds(*text); err != nil {
		return Invalidf("--%s is %q; use the units s, m, h or d, as in 90m or 1h30m", flag, *text)
	}
	system[key] = *text
	return nil
}

var property = regexp.MustCompile("^\\^?[^\\s!'\"^`()\\[\\]*]+$")

// parseConstraint reads properties, of which a node needs all that & or a comma joins, and any that | does.
func parseConstraint(text string) (object, error) {
	var options []object
	for option := range strings.SplitSeq(text, "|") {
		var all []string
		for name := range strings.SplitSeq(strings.ReplaceAll(option, "&", ","), ",") {
			name = strings.TrimSpace(name)
			if !property.MatchString(name) {
				return nil, Invalidf("--constraint is %q; use properties as in fast, 'fast&big', 'fast|big' or ^slow, and a jobspec for more", text)
			}
			all = append(all, name)
		}
		options = append(options, object{"properties": all})
	}
	if len(options) == 1 {
		return options[0], nil
	}
	return object{"or": options}, nil
}

// Package site reads what a Flux instance's configuration says about scheduling: its queues
// (RFC 33), and the two tables in which a site has set up Fluxion.
//
// A configuration that the instance runs on must not stop its scheduler. So a bad value is a
// warning and takes Fluxion's default, and a key that has no effect here is a warning too.
package site

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/slotwise/slotwise/internal/flux/inventory"
	"github.com/slotwise/slotwise/policy"
	"github.com/slotwise/slotwise/traverser"
)

// Settings is what the configuration says, with Fluxion's defaults.
type Settings struct {
	Line         Line // of the one queue that there is when none is named
	Queues       []Queue
	DefaultQueue string
	Size         Size // where there is no named queue

	MatchPolicy string
	Filters     []traverser.Filter
	Format      inventory.Format

	Warnings []string
}

// Line is how a queue's waiting jobs are served.
type Line struct {
	Policy string // fcfs, easy, hybrid or conservative
	// Depth is how many of the first are planned for; 0 if the site does not say.
	Depth int
	// Reservations is how many of the first are protected under hybrid.
	Reservations int
}

// Queue is a named queue.
type Queue struct {
	Name string
	// Parent, for a virtual queue, is the queue in whose line its jobs wait.
	Parent   string
	Requires []string
	Line     Line
	Size     Size
}

// Size is the most that one job may have of each type that is limited.
type Size map[string]int64

// Queue returns the queue with a name, or nil.
func (s *Settings) Queue(name string) *Queue {
	if i := slices.IndexFunc(s.Queues, func(q Queue) bool { return q.Name == name }); i >= 0 {
		return &s.Queues[i]
	}
	return nil
}

const (
	queueTable = "sched-fluxion-qmanager"
	matchTable = "sched-fluxion-resource"
)

var policies = []string{"fcfs", "easy", "hybrid", "conservative"}

// table is a TOML table, as the broker gives it in JSON.
type table = map[string]any

// at returns what a dotted key leads to, or nil.
func at(t table, key string) any {
	var value any = t
	for name := range strings.SplitSeq(key, ".") {
		inner, _ := value.(table)
		value = inner[name]
	}
	return value
}

func tableAt(t table, key string) table {
	inner, _ := at(t, key).(table)
	return inner
}

// Read returns the settings in the answer to config.get.
func Read(config map[string]any) *Settings {
	s := &Settings{MatchPolicy: policy.Default, Format: inventory.NoGraph, Size: readSize(config, nil)}
	s.DefaultQueue, _ = at(config, "policy.jobspec.defaults.system.queue").(string)
	s.readQueues(config)
	s.readLines(tableAt(config, queueTable))
	s.readMatching(tableAt(config, matchTable))
	return s
}

func (s *Settings) warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func (s *Settings) ignore(key string) { s.warnf("%s has no effect in slotwise", key) }

func (s *Settings) refuse(key string, value any, want string) {
	s.warnf("%s is %q, which is not %s, so it is ignored", key, fmt.Sprint(value), want)
}

func (s *Settings) readQueues(config table) {
	if at(config, "policy.scheduler") != nil {
		s.ignore("policy.scheduler")
	}
	queues := tableAt(config, "queues")
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		t, _ := queues[name].(table)
		q := Queue{Name: name}
		q.Parent, _ = t["parent"].(string)
		parent, _ := queues[q.Parent].(table)
		q.Size = readSize(t, readSize(parent, s.Size))
		requires, _ := t["requires"].([]any)
		for _, property := range requires {
			q.Requires = append(q.Requires, fmt.Sprint(property))
		}
		if at(t, "policy.scheduler") != nil {
			s.ignore("queues." + name + ".policy.scheduler")
		}
		s.Queues = append(s.Queues, q)
	}
}

// readSize returns the limits in a table's policy, or else those that it inherits. Flux writes -1 for none.
func readSize(t table, inherited Size) Size {
	size := Size{}
	maps.Copy(size, inherited)
	for _, typ := range []string{"core", "gpu"} {
		if n, given := at(t, "policy.limits.job-size.max.n"+typ+"s").(float64); n < 0 {
			delete(size, typ)
		} else if given {
			size[typ] = int64(n)
		}
	}
	return size
}

// lineKeys is a queue's share of the queue table. A number that is not given is 0.
type lineKeys struct {
	policy  string
	numbers map[string]int
}

var numberKeys = map[string][]string{
	"queue-params":  {"queue-depth", "max-queue-depth"},
	"policy-params": {"reservation-depth", "max-reservation-depth"},
}

func (s *Settings) readLines(t table) {
	common := &lineKeys{policy: "fcfs", numbers: map[string]int{}}
	own := map[string]*lineKeys{}
	for _, q := range s.Queues {
		own[q.Name] = &lineKeys{numbers: map[string]int{}}
	}
	for _, name := range slices.Sorted(maps.Keys(t)) {
		key := queueTable + "." + name
		group, perQueue := strings.CutSuffix(name, "-per-queue")
		switch {
		case group != "queue-policy" && numberKeys[group] == nil:
			s.ignore(key)
		case !perQueue:
			s.readLineKey(common, key, group, t[name])
		default:
			// Its form is "batch:easy debug:fcfs".
			for entry := range strings.FieldsSeq(fmt.Sprint(t[name])) {
				queue, value, _ := strings.Cut(entry, ":")
				if own[queue] == nil {
					s.refuse(key, entry, "for a queue that [queues] has")
					continue
				}
				s.readLineKey(own[queue], key, group, value)
			}
		}
	}
	s.Line = common.over(common)
	for i, q := range s.Queues {
		s.Queues[i].Line = own[q.Name].over(common)
	}
}

// readLineKey reads a policy, or a group of numbers: a table, or text such as "queue-depth=16,max-queue-depth=64".
func (s *Settings) readLineKey(into *lineKeys, key, group string, value any) {
	if group == "queue-policy" {
		if name, _ := value.(string); slices.Contains(policies, name) {
			into.policy = name
		} else {
			s.refuse(key, value, "one of "+strings.Join(policies, ", "))
		}
		return
	}
	numbers, isTable := value.(table)
	if !isTable {
		numbers = table{}
		for pair := range strings.SplitSeq(fmt.Sprint(value), ",") {
			name, number, _ := strings.Cut(pair, "=")
			numbers[name] = number
		}
	}
	for _, name := range slices.Sorted(maps.Keys(numbers)) {
		n, err := strconv.ParseFloat(fmt.Sprint(numbers[name]), 64)
		switch {
		case !slices.Contains(numberKeys[group], name):
			s.ignore(key + "." + name)
		case err != nil || n < 1 || n != math.Trunc(n):
			s.refuse(key+"."+name, numbers[name], "a whole number from 1")
		default:
			into.numbers[name] = int(min(n, math.MaxInt32))
		}
	}
}

// over returns the line that k gives, with common for what it leaves out.
func (k *lineKeys) over(common *lineKeys) Line {
	number := func(name string, otherwise int) int { return cmp.Or(k.numbers[name], common.numbers[name], otherwise) }
	line := Line{Policy: cmp.Or(k.policy, common.policy)}
	line.Depth = min(number("queue-depth", 0), number("max-queue-depth", math.MaxInt32))
	line.Reservations = min(number("reservation-depth", 64), number("max-reservation-depth", math.MaxInt32))
	// Conservative with a bound on its reservations is what hybrid means.
	if most := number("max-reservation-depth", math.MaxInt32); line.Policy == "conservative" && most < cmp.Or(line.Depth, 1000) {
		line.Policy, line.Reservations = "hybrid", most
	}
	return line
}

func (s *Settings) readMatching(t table) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		key, value := matchTable+"."+name, fmt.Sprint(t[name])
		switch name {
		case "match-policy":
			// Fluxion's manual spells this key of a custom policy in its own way.
			value = strings.ReplaceAll(value, "set_stop_on_1_matches", "stop_on_1_matches")
			if _, err := policy.Named(value); err != nil {
				s.warnf("%s is ignored: %v", key, err)
			} else {
				s.MatchPolicy = value
			}
		case "match-format":
			if format := inventory.Format(value); slices.Contains(inventory.Formats, format) {
				s.Format = format
			} else {
				s.refuse(key, value, "one of rv1_nosched, rv1, rv1_shorthand")
			}
		case "prune-filters":
			s.readFilters(key, value)
		default:
			s.ignore(key)
		}
	}
}

func (s *Settings) readFilters(key, value string) {
	for entry := range strings.SplitSeq(value, ",") {
		if above, counted, _ := strings.Cut(strings.TrimSpace(entry), ":"); above != "" && counted != "" {
			s.Filters = append(s.Filters, traverser.Filter{At: above, Counts: counted})
		} else {
			s.refuse(key, entry, "of the form ALL:core")
		}
	}
}

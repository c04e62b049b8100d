package fluxconf

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/slotwise/slotwise/internal/flux/site"
	"github.com/slotwise/slotwise/internal/format/queuedoc"
	"github.com/slotwise/slotwise/internal/format/timespan"
	"github.com/slotwise/slotwise/internal/text"
)

// policy has what Flux enforces itself, before its scheduler sees a job. A duration is text or seconds.
type policy struct {
	Jobspec struct {
		Defaults struct{ System struct{ Duration any } }
	}
	Limits struct {
		Duration any
		JobSize  struct {
			Max struct{ Nnodes *int64 }
			Min any
		} `toml:"job-size"`
	}
	Access any
}

func (c *config) queues(tables map[string]any, warn func(string)) (queues []queuedoc.Queue, err error) {
	settings := site.Read(tables)
	c.warnOfIgnored(settings, tables, warn)
	named := settings.Queues
	if len(named) == 0 {
		named, settings.DefaultQueue = []site.Queue{{Name: "default", Line: settings.Line, Size: settings.Size}}, "default"
	}
	if name := settings.DefaultQueue; len(settings.Queues) > 0 && name != "" && settings.Queue(name) == nil {
		return nil, fmt.Errorf("the default queue %q is not in [queues]", text.Excerpt(name))
	}
	for _, from := range named {
		q := queuedoc.Queue{Name: from.Name, Default: from.Name == settings.DefaultQueue, Requires: from.Requires, Max: maps.Clone(from.Size)}
		if parent := settings.Queue(from.Parent); parent != nil {
			warn(fmt.Sprintf("queue %q has a line of its own here, not that of its parent", q.Name))
			q.Requires, from.Line = slices.Concat(parent.Requires, q.Requires), parent.Line
		} else if from.Parent != "" {
			return nil, fmt.Errorf("the parent %q of queue %q is not in [queues]", text.Excerpt(from.Parent), q.Name)
		}
		if tables["sched-fluxion-qmanager"] != nil {
			q.Policy = from.Line.Policy
		}
		if q.Policy == "hybrid" {
			q.Reservations = from.Line.Reservations
		}
		for _, p := range []policy{c.Policy, c.Queues[from.Parent].Policy, c.Queues[q.Name].Policy} {
			if err := p.applyTo(&q); err != nil {
				return nil, fmt.Errorf("the policy of queue %q: %w", q.Name, err)
			}
		}
		if q.MaxTime > 0 {
			q.DefaultTime = min(q.DefaultTime, q.MaxTime)
		}
		// With no named queue, one is made only to carry a limit or a policy.
		if len(settings.Queues) > 0 || q.Policy != "" || q.DefaultTime > 0 || q.MaxTime > 0 || len(q.Max) > 0 {
			queues = append(queues, q)
		}
	}
	return queues, nil
}

// applyTo overrides what p gives.
func (p policy) applyTo(q *queuedoc.Queue) error {
	if nodes := p.Limits.JobSize.Max.Nnodes; nodes != nil && *nodes < 0 {
		delete(q.Max, "node")
	} else if nodes != nil {
		q.Max["node"] = *nodes
	}
	return cmp.Or(readDuration(&q.DefaultTime, p.Jobspec.Defaults.System.Duration), readDuration(&q.MaxTime, p.Limits.Duration))
}

func readDuration(into *int64, value any) error {
	if value == nil {
		return nil
	}
	seconds, err := timespan.Seconds(fmt.Sprint(value))
	if err != nil {
		return fmt.Errorf("duration is %q; %w", text.Excerpt(fmt.Sprint(value)), err)
	}
	*into = seconds
	if seconds == timespan.Forever {
		*into = 0
	}
	return nil
}

func (c *config) warnOfIgnored(settings *site.Settings, tables map[string]any, warn func(string)) {
	for _, warning := range settings.Warnings {
		warn(warning)
	}
	ignore := func(key string, value any) {
		if value != nil {
			warn(key + " has no effect in slotwise")
		}
	}
	ignore("job-manager.plugins", c.Manager.Plugins)
	ignore("job-manager.housekeeping", c.Manager.Housekeeping)
	ignorePolicy := func(prefix string, p policy) {
		ignore(prefix+"policy.access", p.Access)
		ignore(prefix+"policy.limits.job-size.min", p.Limits.JobSize.Min)
	}
	ignorePolicy("", c.Policy)
	for _, q := range settings.Queues {
		ignorePolicy("queues."+q.Name+".", c.Queues[q.Name].Policy)
	}
	if matching, _ := tables["sched-fluxion-resource"].(map[string]any); matching["match-policy"] != nil {
		warn(fmt.Sprintf("sched-fluxion-resource.match-policy is not taken from a machine's file; choose the match policy %q", settings.MatchPolicy))
	}
	if settings.Line.Depth > 0 || slices.ContainsFunc(settings.Queues, func(q site.Queue) bool { return q.Line.Depth > 0 }) {
		warn("queue-depth is not taken from a machine's file; set the service's own")
	}
}

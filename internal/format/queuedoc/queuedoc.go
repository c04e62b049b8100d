// Package queuedoc keeps the queues of a site's file in its graph, as properties of the root.
// So they are stored, backed up and replaced with the machine.
package queuedoc

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/slotwise/slotwise/graph"
)

// Prefix starts the key of each queue. The plus sign keeps it out of a job's resource set.
const Prefix = "+queue."

// Queue is a named queue. A zero field sets no limit.
type Queue struct {
	Name         string           `json:"-"`
	Default      bool             `json:"default,omitzero"`
	Requires     []string         `json:"requires,omitempty"`
	DefaultTime  int64            `json:"default_time,omitzero"` // seconds
	MaxTime      int64            `json:"max_time,omitzero"`
	Max          map[string]int64 `json:"max,omitempty"`
	Priority     int              `json:"priority,omitzero"`
	Policy       string           `json:"policy,omitempty"`
	Reservations int              `json:"reservation_depth,omitzero"`
}

// Write gives g the queues.
func Write(g *graph.Graph, queues []Queue) error {
	for _, q := range queues {
		value, err := json.Marshal(q, json.Deterministic(true))
		if err != nil {
			return fmt.Errorf("queue %q: %w", q.Name, err)
		}
		g.SetProperty(g.Subsystem(graph.Containment).Root(), Prefix+q.Name, string(value))
	}
	return nil
}

// Read returns the queues of g, by name.
func Read(g *graph.Graph) (queues []Queue, err error) {
	root := g.Subsystem(graph.Containment).Root()
	if root == graph.None {
		return nil, nil
	}
	for _, p := range g.Properties(root) {
		name, isQueue := strings.CutPrefix(p.Key, Prefix)
		if !isQueue {
			continue
		}
		q := Queue{Name: name}
		if err := json.Unmarshal([]byte(p.Value), &q, json.RejectUnknownMembers(true)); err != nil {
			return nil, fmt.Errorf("the property %q: %w", p.Key, err)
		}
		queues = append(queues, q)
	}
	return queues, nil
}

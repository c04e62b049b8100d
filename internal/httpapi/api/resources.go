package api

import "encoding/json"

// Resources is the answer of GET /v1/resources?where=&format=&brief=. The expression is that of the
// REPL's find, and finds everything if it is left out.
type Resources struct {
	Resources json.RawMessage `json:"resources,omitempty"` // as in Job; left out with brief=true
	Summary   Summary         `json:"summary"`             // its totals count the ancestors of what was found too
}

// Targets names vertices by path, and nodes by name or rank. It is the body of DELETE /v1/resources
// (204), which also takes path=, hosts= and ranks= in the query instead. POST /v1/resources (204)
// takes a JGF document and merges it into the machine.
type Targets struct {
	Paths []string `json:"paths,omitempty"`
	Hosts string   `json:"hosts,omitempty"` // a hostlist, as "node[0-3]"
	Ranks string   `json:"ranks,omitempty"` // an idset, as "0-3"
}

// ResourceChange is the body of PATCH /v1/resources (204).
type ResourceChange struct {
	Targets
	Status     string             `json:"status,omitempty"`     // "up" or "down"
	Properties map[string]*string `json:"properties,omitempty"` // null removes one

	// With the status "down". From or Until makes it a window, which ends by itself.
	Reason string `json:"reason,omitempty"`
	From   int64  `json:"from,omitzero"`
	Until  int64  `json:"until,omitzero"`
}

// FormatBinary is the format= of PUT /v1/resources for a machine as package graphcodec writes it.
const FormatBinary = "binary"

// Difference is the answer of PUT /v1/resources?format=&dry_run=, whose body is a machine's file.
type Difference struct {
	Applied  bool            `json:"applied"`
	Changes  []MachineChange `json:"changes"`
	Jobs     []int64         `json:"jobs"` // that lose resources
	Warnings []string        `json:"warnings"`
}

// MachineChange is one difference, and the nodes that have it.
type MachineChange struct {
	Kind  string `json:"kind"`
	What  string `json:"what"`
	Nodes string `json:"nodes"`
}

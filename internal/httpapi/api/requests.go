package api

import "encoding/json"

// The states of a [Request].
const (
	StatePending   = "pending"
	StateGranted   = "granted"
	StateReleased  = "released"
	StateLost      = "lost"
	StateTimedOut  = "timed_out"
	StateCancelled = "cancelled"
	StateFailed    = "failed"
)

// StatusHeld picks the held requests out of a list, and StatePending the others.
const StatusHeld = "held"

// NoTimeout is the timeout= of a request that waits for as long as it takes.
const NoTimeout = "none"

// RequestChange is the body of PATCH /v1/requests/{id}, whose answer is the [Request]. At least one field is set.
type RequestChange struct {
	Held     *bool `json:"held,omitempty"`
	Priority *int  `json:"priority,omitempty"`
}

// Ask is the body of PUT /v1/requests/{id} when that is not simply a jobspec. It has either Bulk
// or the fields of one Member.
type Ask struct {
	Member
	Job  string   `json:"job,omitempty"` // the dataflow job, for sharing groups, locality rules and balancing
	Task string   `json:"task,omitempty"`
	Bulk []Member `json:"bulk,omitempty"` // all jobspecs or all profiles; granted whole or not at all
}

// Member is one slot: a jobspec, or a profile with its locality. For a worker's default share, set
// Locality alone, even if it is empty.
type Member struct {
	Jobspec  json.RawMessage    `json:"jobspec,omitempty"` // an object, or a string of YAML
	Profile  map[string]int64   `json:"profile,omitzero"`
	Profiles []map[string]int64 `json:"profiles,omitzero"` // alternatives
	Locality *Locality          `json:"locality,omitempty"`
	Tasks    int                `json:"tasks,omitzero"`  // the slot's load
	Class    string             `json:"class,omitempty"` // of service, for /v1/qos
}

// Locality says where a slot should lie.
type Locality struct {
	Preferred []string `json:"preferred,omitempty"`
	Labels    []string `json:"labels,omitempty"`
	Rules     []Rule   `json:"rules,omitempty"`
	Worker    string   `json:"worker,omitempty"` // pins the slot to the worker with this id
}

// Rule keeps slots together or apart. It converts to and from slots.Rule.
type Rule struct {
	Relation string `json:"relation"`
	Level    string `json:"level"`
	Label    string `json:"label"`
	Hard     bool   `json:"hard,omitzero"`
	Weight   int    `json:"weight,omitzero"`
}

// Request is the answer of
//
//	PUT /v1/requests/{id}?mode=&timeout=&priority=&group=&lease=&wait=&format=&brief=&explain=
//	GET /v1/requests/{id}?wait=&format=&brief=&explain=
//	POST /v1/requests/{id}/renew?format=&brief=
//
// PUT gives 201 when it is granted, 202 when it waits, and 200 when it has ended (a repeat, a cancel
// that came first, or an end during wait=). One that is immediate and does not fit is 409
// no_resources, and one that can never be granted is 422 unsatisfiable. With wait=, PUT blocks, and
// cancels the request if the caller disconnects; when the wait runs out it gives 202, and the
// request stays. GET with wait= answers as soon as the request is not pending, or when the wait
// runs out.
//
// With lease=, a request ends unless it is renewed that often.
//
// DELETE /v1/requests/{id}?group=&cause= cancels or releases, and gives 204, for an unknown id too.
// An id in a path is percent-encoded, as by url.PathEscape.
type Request struct {
	ID             string `json:"id"`
	State          string `json:"state"`
	Job            *Job   `json:"job"`            // while it is granted; of a bulk, the first
	Jobs           []Job  `json:"jobs,omitempty"` // of a granted bulk, one for each member
	Reason         string `json:"reason"`         // why it waits, if it is among the first that do
	Cause          string `json:"cause"`          // why it ended
	EstimatedStart *int64 `json:"estimated_start"`

	Mode      string `json:"mode"`
	Priority  int    `json:"priority"`
	Group     string `json:"group,omitempty"`
	Owner     string `json:"owner,omitempty"`
	Queue     string `json:"queue,omitempty"`
	Held      bool   `json:"held,omitzero"`
	Submitted int64  `json:"submitted"`
	Deadline  *int64 `json:"deadline"` // null while no clock is running

	Warnings []string `json:"warnings,omitempty"` // while it waits

	Refusal // of GET with explain=true, while a jobspec waits
}

// WorkerSlot is what was cut from a worker for a profile.
type WorkerSlot struct {
	Worker      string           `json:"worker"`
	Profile     map[string]int64 `json:"profile"`
	Alternative int              `json:"alternative"`
	Locality    string           `json:"locality"`         // LOCAL, HOST_LOCAL, NON_LOCAL or UNCONSTRAINED
	Broken      []Rule           `json:"broken,omitempty"` // soft rules
	Class       string           `json:"class,omitempty"`
}

// RequestList is the answer of GET /v1/requests?owner=&queue=&status=&limit=&after=: those that wait, in the queue's order.
type RequestList struct {
	Requests []Request `json:"requests"`
	Total    int       `json:"total"`
	Next     string    `json:"next,omitempty"`
}

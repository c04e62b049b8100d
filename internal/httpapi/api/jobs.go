package api

import "encoding/json"

// The statuses of a [Job].
const (
	StatusAllocated   = "allocated"
	StatusReserved    = "reserved"
	StatusOverdue     = "overdue"     // past its end, and still holding its resources
	StatusMatched     = "matched"     // a dry run, which has no id
	StatusSatisfiable = "satisfiable" // the answer of op=satisfiability, which has only warnings beside it
)

// Job is the answer of
//
//	POST  /v1/match?op=&at=&format=&explain=   body: a jobspec; 201, or 200 if nothing is held
//	GET   /v1/jobs/{id}?format=&brief=
//	PATCH /v1/jobs/{id}?format=&brief=         body: JobChange; 200, or 204 if nothing of it is left
//
// A match honours the header Idempotency-Key, and takes brief= too. DELETE /v1/jobs/{id} gives 204.
type Job struct {
	ID      int64  `json:"id,omitzero"`
	Status  string `json:"status"`
	Start   int64  `json:"start"`
	End     *int64 `json:"end"` // null if it has none
	Owner   string `json:"owner,omitempty"`
	Request string `json:"request,omitempty"` // the slot request that it was granted to
	Queue   string `json:"queue,omitempty"`
	// PreemptAt is when it will be ended for another job, once it has been warned.
	PreemptAt int64  `json:"preempt_at,omitzero"`
	Reason    string `json:"reason,omitempty"` // why a reservation cannot start

	// Resources is in the writer's format (default rlite): a JSON value, a string for the tree
	// formats, or an empty object if the format cannot show the job.
	Resources json.RawMessage `json:"resources,omitempty"`
	Optimal   bool            `json:"optimal"`
	Counts    []Count         `json:"counts,omitempty"`
	Slots     []Slot          `json:"slots,omitempty"`
	// With brief=true, Summary takes the place of the four above.
	Summary *Summary `json:"summary,omitempty"`

	WorkerSlot *WorkerSlot `json:"worker_slot,omitempty"` // if it was cut from a worker
	Warnings   []string    `json:"warnings,omitempty"`    // of a match
}

// Summary is a set of resources in short.
type Summary struct {
	Nodes  string           `json:"nodes"`  // a hostlist, as "node[0-3]"
	Totals map[string]int64 `json:"totals"` // by type: what is held exclusively, and every node touched
}

// Count is the value that a range in the jobspec took.
type Count struct {
	Request string  `json:"request"`
	Values  []int64 `json:"values"`
}

// Slot is one slot of a job.
type Slot struct {
	Request     string  `json:"request"`
	Alternative int     `json:"alternative"`
	Label       string  `json:"label"`
	Vertices    []Share `json:"vertices"`
}

// Share is an amount of one vertex.
type Share struct {
	Path   string `json:"path"`
	Type   string `json:"type"`
	Amount int64  `json:"amount"`
	Unit   string `json:"unit,omitempty"`
}

// JobList is the answer of GET /v1/jobs?owner=&queue=&status=&node=&limit=&after=&format=&brief=, in order of id.
type JobList struct {
	Jobs  []Job  `json:"jobs"`
	Total int    `json:"total"` // of those that pass the filters
	Next  string `json:"next,omitempty"`
}

// JobChange is the body of PATCH /v1/jobs/{id}. At least one field is set.
type JobChange struct {
	End     *int64  `json:"end,omitempty"`
	Release *string `json:"release,omitempty"` // ranks, as an idset such as "0-3,7"
}

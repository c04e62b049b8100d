// Package jobspec reads RFC 14 jobspecs, in YAML or JSON, into a checked tree of requests.
package jobspec

// Jobspec is what a job asks for. Treat one that Parse returned as read-only.
type Jobspec struct {
	File       string // the name that errors and explanations use
	Resources  []Resource
	Duration   int64       // seconds, rounded up; 0 is no limit
	Queue      string      // attributes.system.queue
	Constraint *Constraint // nil allows every node

	Alternatives string             // the selector named by attributes.system.alternatives, or ""
	Prices       map[string]float64 // attributes.system.prices by type; nil if not given

	// PreemptibleAfter is the seconds of running after which the job may be cancelled for another; nil is never.
	PreemptibleAfter *int64
	// Wishes is the keys given that would change when or where the job runs, and whose values are
	// not kept: "dependencies", "begin-time", misspellings of those, and the "id" of a request.
	Wishes []string
}

// The types that group requests rather than name a resource.
const (
	Slot    = "slot"
	OrSlot  = "or_slot"
	XorSlot = "xor_slot"
)

// Exclusivity is what a request says under "exclusive".
type Exclusivity int8

// A request that says nothing is exclusive under a slot or an exclusive request, and otherwise shared.
const (
	Inherit Exclusivity = iota
	Exclusive
	Shared
)

// Resource is one entry of "resources" or of a "with" list.
type Resource struct {
	Type        string
	Count       Count
	Unit        string
	Label       string
	Exclusivity Exclusivity
	With        []Resource
	Line        int // from 1; 0 if it came from no file
}

package slots

import (
	"context"
	"time"
)

// Mode says how long a [Request] waits.
type Mode string

const (
	// Queued waits until its timeout. It is the default.
	Queued Mode = "queued"
	// Immediate does not wait: it is granted now, or fails and leaves nothing behind.
	Immediate Mode = "immediate"
	// Batch waits for as long as it could be served once the slots that will end have ended. It
	// times out when that has not been so for its whole timeout.
	Batch Mode = "batch"
)

// Request asks for one slot, or for a bulk of them. It has at most one of Jobspec, Profile, Profiles
// and Bulk. With none, it asks for a worker's default share.
//
// Its JSON is the body of the same request over HTTP.
type Request struct {
	// ID names the request in the whole service; empty means a random one. The same id with the same
	// content is the same request, until 5 minutes after it has ended.
	ID   string `json:"-"`
	Mode Mode   `json:"-"`
	// Timeout is the service's default if 0. That is 5 minutes unless configured.
	Timeout time.Duration `json:"-"`
	// Priority orders the requests that wait; the higher goes first.
	Priority int `json:"-"`
	// Group is a sharing group. Requests of one job and group share a slot, unless they are tasks of
	// one vertex, and it is freed with the last of them. They must all ask for the same size.
	Group string `json:"-"`

	// Job names the dataflow job, within which groups and locality rules apply.
	Job string `json:"job,omitzero"`
	// Task is a vertex and an index, as in "map#3".
	Task string `json:"task,omitzero"`

	// Jobspec is YAML or JSON, and asks for a part of the machine.
	Jobspec string `json:"jobspec,omitzero"`
	// Profile asks for a part of a worker.
	Profile Profile `json:"profile"`
	// Profiles are alternatives, in order of preference.
	Profiles []Profile `json:"profiles,omitzero"`
	// Locality says on which workers the slot should lie.
	Locality Locality `json:"locality,omitzero"`
	// Class is the class of service of a slot on a worker.
	Class string `json:"class,omitzero"`
	// Tasks is the load of a slot on a worker, for [BalanceTasks]; 0 means 1.
	Tasks int `json:"tasks,omitzero"`

	// Bulk is granted whole or not at all, and waits by the clock of [Batch]. Its members are all
	// jobspecs or all for workers. It cannot be in a sharing group.
	Bulk []Member `json:"bulk,omitzero"`
}

// Member is one slot of a bulk. Its fields are as in [Request].
type Member struct {
	Jobspec  string    `json:"jobspec,omitzero"`
	Profile  Profile   `json:"profile,omitzero"`
	Profiles []Profile `json:"profiles,omitzero"`
	Locality Locality  `json:"locality,omitzero"`
	Class    string    `json:"class,omitzero"`
	Tasks    int       `json:"tasks,omitzero"`
}

// Grant is what a request got. It is held until it is cancelled or lost, even past its end time.
type Grant struct {
	// ID is the request's, for [Provider.Cancel].
	ID string
	// Slots has one slot, or one for each member of a bulk, in order.
	Slots []Slot
	// Context ends when the grant does, so run under it what uses the slots. [context.Cause] then
	// wraps [ErrLost], [ErrCancelled] or [ErrClosed]; or [ErrDenied], if the token was withdrawn.
	Context context.Context
}

// Slot is one slot of a [Grant].
type Slot struct {
	// ID is its id among the service's jobs. Requests that share a slot see the same.
	ID int64
	// End is zero if it has none.
	Start, End time.Time

	// Resources is all that a jobspec holds, and Parts is what each of its slot entries got.
	Resources []Share
	Parts     []Part

	// Worker is the worker that it was cut from, or empty for a jobspec.
	Worker string
	// Profile is its size there, and Alternative the index of that in [Request.Profiles].
	Profile     Profile
	Alternative int
	// Locality is [LocalityLocal] or one of its siblings.
	Locality string
	// Broken lists the soft rules that could not be kept.
	Broken []Rule
}

// Part is one instance of a slot, or_slot or xor_slot entry of a jobspec.
type Part struct {
	Label string `json:"label"`
	// Alternative is which of its sibling alternatives the entry is, from 0.
	Alternative int     `json:"alternative"`
	Resources   []Share `json:"vertices"`
}

// Share is an amount of one vertex of the machine.
type Share struct {
	Path   string `json:"path"`
	Type   string `json:"type"`
	Amount int64  `json:"amount"`
	Unit   string `json:"unit,omitzero"`
}

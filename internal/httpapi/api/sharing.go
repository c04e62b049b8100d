package api

// Caller is the answer of GET /v1/caller: who the service takes the caller for.
type Caller struct {
	Name string `json:"name"` // that owns what it makes; empty without tokens
	Role string `json:"role"`
	Flux bool   `json:"flux"` // the service takes changes only from Flux, whatever the role
}

// QueueList is the answer of GET /v1/queues: the named queues, in the order of the settings.
type QueueList struct {
	Queues []Queue `json:"queues"`
}

// Queue is a named queue's settings, and what is in it. A limit that is left out is none.
type Queue struct {
	Name     string   `json:"name"`
	Default  bool     `json:"default"`
	Jobs     int      `json:"jobs"`
	Waiting  int      `json:"waiting"`
	Priority int      `json:"priority"`
	Policy   string   `json:"policy,omitempty"` // if it has one of its own
	Requires []string `json:"requires,omitempty"`
	Owners   []string `json:"owners,omitempty"` // who may use it, if not all may

	DefaultTime int64            `json:"default_time_s,omitzero"`
	MaxTime     int64            `json:"max_time_s,omitzero"`
	Max         map[string]int64 `json:"max,omitempty"` // of one job
}

// OwnerList is the answer of GET /v1/owners?limit=&after=, in order of name.
type OwnerList struct {
	Owners []Owner `json:"owners"`
	Total  int     `json:"total"`
	Next   string  `json:"next,omitempty"`
}

// Owner is what someone holds and waits for, beside their limits. A limit that is left out is none.
type Owner struct {
	Name    string           `json:"name"`
	Jobs    int              `json:"jobs"`
	Waiting int              `json:"waiting"`
	Held    map[string]int64 `json:"held"`

	Max         map[string]int64 `json:"max,omitempty"`
	MaxRunning  int              `json:"max_running,omitzero"`
	MaxWaiting  int              `json:"max_waiting,omitzero"`
	MaxPriority *int             `json:"max_priority,omitempty"`
	MaxAhead    int64            `json:"max_ahead_s,omitzero"`

	// Under fair share: the owner's part of all shares, and of all recent use.
	Share *float64 `json:"share,omitempty"`
	Use   *float64 `json:"use,omitempty"`
}

// DrainList is the answer of GET /v1/drains?limit=&after=, in order of id.
type DrainList struct {
	Drains []Drain `json:"drains"`
	Next   string  `json:"next,omitempty"`
}

// Drain is some vertices that are down, or a window in which they will be. DELETE /v1/drains/{id} (204) ends a window.
type Drain struct {
	ID     int64    `json:"id"`
	Hosts  string   `json:"hosts,omitempty"` // its nodes
	Paths  []string `json:"paths,omitempty"` // its other vertices
	Reason string   `json:"reason"`
	Since  int64    `json:"since"` // when it was set
	From   int64    `json:"from,omitzero"`
	Until  int64    `json:"until,omitzero"`
}

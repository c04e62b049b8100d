package api

// Registration is the body of PUT /v1/workers/{id}. The same again counts as a heartbeat.
type Registration struct {
	Total        map[string]int64  `json:"total"`
	DefaultSlots int               `json:"default_slots,omitzero"`
	Place        map[string]string `json:"place,omitempty"` // its ancestors by level, such as "node" and "rack"
}

// WorkerChange is the body of PATCH /v1/workers/{id}.
type WorkerChange struct {
	Blocked *bool `json:"blocked"`
}

// Worker is the answer of
//
//	GET   /v1/workers/{id}
//	PUT   /v1/workers/{id}             body: Registration; 201, or 200 for a repeat
//	POST  /v1/workers/{id}/heartbeat   200; 404 if it has been lost, and may register again
//	PATCH /v1/workers/{id}             body: WorkerChange; 200
//
// DELETE /v1/workers/{id}?cause= says that it has stopped, and gives 204.
type Worker struct {
	ID           string            `json:"id"`
	State        string            `json:"state"` // "queued" for its part of the machine, "pending", "registered", or "draining" once it is to stop
	Owner        string            `json:"owner,omitempty"`
	Type         string            `json:"type,omitempty"` // if the service started it
	Blocked      bool              `json:"blocked"`
	Drained      bool              `json:"drained,omitzero"` // its node is down, so it takes no new slots
	Hosts        string            `json:"hosts,omitempty"`  // a hostlist, if it is booked on the machine
	Total        map[string]int64  `json:"total"`
	Free         map[string]int64  `json:"free"`
	DefaultSlots int               `json:"default_slots"`
	Place        map[string]string `json:"place"`
	Jobs         []int64           `json:"jobs"`                // its slots
	Tasks        int               `json:"tasks"`               // their load, in which a dataflow's tasks count by weight
	TaskCount    int               `json:"task_count,omitzero"` // in a list only
	// TimeoutSeconds is how long it may stay silent before it is lost.
	TimeoutSeconds float64 `json:"timeout_s"`
	// LastHeard, in Unix seconds, is its last heartbeat, and SilentSeconds how long ago that was.
	// A worker that has not registered has neither.
	LastHeard     int64   `json:"last_heard,omitzero"`
	SilentSeconds float64 `json:"silent_s,omitzero"`
	Silent        bool    `json:"silent,omitzero"` // it has missed a heartbeat
}

// LostWorker is a worker that fell silent, failed, or was removed while it had slots.
type LostWorker struct {
	ID     string            `json:"id"`
	Type   string            `json:"type,omitempty"`
	Total  map[string]int64  `json:"total"`
	Place  map[string]string `json:"place"`
	Jobs   []int64           `json:"jobs"`    // the slots that went with it
	LostAt int64             `json:"lost_at"` // Unix seconds
	Cause  string            `json:"cause"`
}

// WorkerList is the answer of GET /v1/workers?status=&limit=&after=, in order of registration.
type WorkerList struct {
	Workers []Worker `json:"workers"`
	Total   int      `json:"total"`
	// Lost is on the first page only: the latest 256 of the last few minutes that have not come back, latest first.
	Lost []LostWorker `json:"lost,omitempty"`
	Next string       `json:"next,omitempty"`
}

// Dataflow is the answer of
//
//	POST /v1/dataflows?id=&mode=&sharing=&parallelism=&chain=&class=&timeout=&wait=   201 granted, 202 waiting
//	PUT  /v1/dataflows/{id}?mode=&sharing=&parallelism=&chain=&class=&wait=           resizes it; 200 granted, 202 waiting
//	GET  /v1/dataflows/{id}?wait=
//
// The body of POST and PUT is a Flink plan or a job graph, as for `slotwise plan`. Without id=, one is made.
// DELETE /v1/dataflows/{id} frees its slots and gives 204.
type Dataflow struct {
	ID    string         `json:"id"`
	State string         `json:"state"` // StatePending, StateGranted or StateFailed
	Owner string         `json:"owner,omitempty"`
	Cause string         `json:"cause,omitempty"`
	Slots []DataflowSlot `json:"slots"`
	// Warnings is what the plan may not do as its author meant, in the answer to POST and PUT.
	Warnings []string `json:"warnings,omitempty"`
}

// DataflowSlot is one slot of a dataflow, with the tasks that share it.
type DataflowSlot struct {
	Group    string           `json:"group"`
	Tasks    []string         `json:"tasks"` // as "map#3"
	Load     int              `json:"load"`
	Profile  map[string]int64 `json:"profile,omitempty"` // none for a worker's default share
	Class    string           `json:"class,omitempty"`
	Worker   string           `json:"worker"` // "" while it waits
	Request  string           `json:"request"`
	Attempts int              `json:"attempts"`
}

// DataflowList is the answer of GET /v1/dataflows?limit=&after=, in order of id.
type DataflowList struct {
	Dataflows []Dataflow `json:"dataflows"`
	Next      string     `json:"next,omitempty"`
}

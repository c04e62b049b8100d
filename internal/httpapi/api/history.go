package api

// History is the answer of GET /v1/history?owner=&queue=&node=&job=&request=&since=&until=&order=&limit=&after=, in the order
// of ending. The limit counts jobs and drains together. A short or empty page is the last only if it has no Next.
type History struct {
	Jobs   []PastJob   `json:"jobs"`
	Drains []PastDrain `json:"drains"`
	Next   string      `json:"next,omitempty"`
}

// PastJob is a job as it was when it ended.
type PastJob struct {
	ID        int64   `json:"id"`
	Owner     string  `json:"owner,omitempty"`
	Request   string  `json:"request,omitempty"`
	Queue     string  `json:"queue,omitempty"`
	Priority  int     `json:"priority"`
	Submitted int64   `json:"submitted"`
	Start     int64   `json:"start"` // after Ended, for a reservation that never started
	End       *int64  `json:"end"`   // as booked; null if it had none
	Ended     int64   `json:"ended"`
	State     string  `json:"state"` // as that of a request that was granted
	Cause     string  `json:"cause,omitempty"`
	Summary   Summary `json:"summary"`
	Worker    string  `json:"worker,omitempty"` // if it was a slot on one; the totals are then its profile
}

// PastDrain is a spell for which some vertices were out of service.
type PastDrain struct {
	Hosts  string   `json:"hosts,omitempty"`
	Paths  []string `json:"paths,omitempty"` // of those that are no nodes
	Reason string   `json:"reason,omitempty"`
	Start  int64    `json:"start"`
	Ended  int64    `json:"ended"`
}

// UsageReport is the answer of GET /v1/history/usage?owner=&queue=&node=&since=&until=&periods=. It sums the
// jobs that have ended and those that still run, for the part of each that lies between Since and Until.
type UsageReport struct {
	Since    int64            `json:"since"`
	Until    int64            `json:"until"`
	Capacity map[string]int64 `json:"capacity"` // of the machine as it is now, by type
	Ended    int64            `json:"ended"`    // how many jobs the History of the same filter has
	Total    UsageSum         `json:"total"`
	Owners   []NamedUsage     `json:"owners"`
	Queues   []NamedUsage     `json:"queues"`
	Periods  []PeriodUsage    `json:"periods"`
}

// UsageSum is what some jobs used in a span of time.
type UsageSum struct {
	Jobs     int64   `json:"jobs"`    // that ran in it
	Started  int64   `json:"started"` // in it; the waits are theirs
	MeanWait float64 `json:"mean_wait_s"`
	MaxWait  int64   `json:"max_wait_s"`
	// Seconds is amount × time held, by type.
	Seconds map[string]float64 `json:"seconds"`
	// Utilisation is Seconds over capacity × the span, for the types of the machine. A shared node counts for each job.
	Utilisation map[string]float64 `json:"utilisation"`
}

// NamedUsage is that of one owner or queue.
type NamedUsage struct {
	Name string `json:"name"`
	UsageSum
}

// PeriodUsage is that of one part of the time.
type PeriodUsage struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	UsageSum
}

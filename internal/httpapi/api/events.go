package api

// KindMissed is the kind of the event which says that some before it are no longer kept. Whoever
// gets it should read afresh what they follow. It has no id.
const KindMissed = "missed"

// KeepAliveHeader gives the seconds between comments on a quiet stream, so that a client can tell when the server has stopped.
const KeepAliveHeader = "Slotwise-Keep-Alive"

// Event is the data of one server-sent event of GET /v1/events. The stream starts after the id in
// the header Last-Event-ID or in after=, and otherwise from now, or back= events before.
// job= picks those of one job. Each is sent as
//
//	id: 7
//	event: job_allocated
//	data: {"id":7,"time":1700000000,"kind":"job_allocated","job":3}
//
// The stream opens with a comment and the id from which it starts, and a comment keeps it alive.
//
// The kinds are job_allocated, job_reserved, job_started, job_changed and job_ended; "request_"
// followed by a state; resources_changed; worker_wanted, worker_registered, worker_changed,
// worker_released, worker_lost and worker_removed; strategy_refused; dataflow_created and
// dataflow_ended.
type Event struct {
	ID         int64  `json:"id,omitzero"`
	Time       int64  `json:"time,omitzero"`
	Kind       string `json:"kind"`
	Owner      string `json:"owner,omitempty"`
	Job        int64  `json:"job,omitzero"`
	Request    string `json:"request,omitempty"`
	Worker     string `json:"worker,omitempty"`
	WorkerType string `json:"worker_type,omitempty"`
	Hosts      string `json:"hosts,omitempty"` // of a worker that is booked on the machine
	Dataflow   string `json:"dataflow,omitempty"`
	Cause      string `json:"cause,omitempty"`
}

package qos

import "cmp"

// Measurement is what one workload did since its last measurement.
// A workload that reports no events is measured by its CPU time alone, and is promised nothing.
type Measurement struct {
	Seconds     float64 `json:"seconds,omitempty"` // the time covered; 0 for one period
	Arrivals    int64   `json:"arrivals"`
	Completions int64   `json:"completions"`
	Violations  int64   `json:"violations"`   // completions that missed the deadline
	Queue       int64   `json:"queue"`        // events waiting at the end
	CPUSeconds  float64 `json:"cpu_seconds"`  // 0 if unknown
	Memory      int64   `json:"memory_bytes"` // the working set at the end; 0 if unknown
}

// Validate reports the first value that no workload can have measured.
func (m Measurement) Validate() error {
	const maxEvents = 1e12
	var seconds error
	if m.Seconds != 0 {
		seconds = between("seconds", m.Seconds, 0.001, maxWork.Seconds())
	}
	return cmp.Or(
		seconds,
		between("arrivals", m.Arrivals, 0, maxEvents),
		between("completions", m.Completions, 0, maxEvents),
		between("violations", m.Violations, 0, m.Completions),
		between("queue", m.Queue, 0, maxEvents),
		between("cpu_seconds", m.CPUSeconds, 0, maxCores*maxWork.Seconds()),
		between("memory_bytes", m.Memory, 0, maxMemory),
	)
}

// Limits is what a workload may use. A zero Cap, Memory or MaxQueue is no limit.
type Limits struct {
	Weight   float64 `json:"weight"`
	Cap      float64 `json:"cap_cores"`
	Memory   int64   `json:"memory_bytes"`
	MaxQueue int64   `json:"max_queue"` // the events that fit in Memory, for a workload that keeps to it by itself
}

// Mode says where a step's limits came from.
type Mode string

const (
	Planned  Mode = "planned"
	Held     Mode = "held"     // nothing was measured, so the limits are those of the step before
	Fallback Mode = "fallback" // nothing was measured for a while, so there are weights and no caps
)

// Record is the account of one step. It shares no memory with the controller, and always marshals to JSON.
type Record struct {
	Step       int64            `json:"step"` // from 1
	Mode       Mode             `json:"mode"`
	Candidates int              `json:"candidates"` // sets of caps that were compared
	Infeasible []string         `json:"infeasible"` // classes that miss their target under all of them
	Workloads  []WorkloadRecord `json:"workloads"`  // in the order of SetWorkloads
}

// WorkloadRecord is one workload's part of a step.
type WorkloadRecord struct {
	Name       string       `json:"name"`
	Class      string       `json:"class"`
	Input      *Measurement `json:"input"`              // nil if missing or rejected
	Rejected   string       `json:"rejected,omitempty"` // why
	Prediction *Prediction  `json:"prediction"`         // nil unless the step was planned
	Choice     Limits       `json:"choice"`
}

// Prediction is what the model expects of the next period under the chosen limits.
type Prediction struct {
	ArrivalRate   float64 `json:"arrivals_per_s"`
	WorkSeconds   float64 `json:"work_s"` // one event's CPU time on a quiet node
	Slowdown      float64 `json:"slowdown"`
	Cores         float64 `json:"cores"`
	ViolationRate float64 `json:"violation_rate"`
	Correction    float64 `json:"correction"` // the feedback's factor, already in ViolationRate
}

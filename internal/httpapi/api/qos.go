package api

// QoSReport is the body of POST /v1/qos, whose answer is the worker's [QoSWorker].
type QoSReport struct {
	Worker    string           `json:"worker"`
	Workloads []QoSMeasurement `json:"workloads"`
	Actuator  *QoSActuator     `json:"actuator,omitempty"` // from whoever applies the limits
}

// QoSMeasurement is what one workload did since its reporter's last report. A workload is either a
// slot, given by Job, or has a Name and a Class. What is left out is unknown, so a workload may
// report its events while the agent reports its use of the CPU.
type QoSMeasurement struct {
	Job   int64  `json:"job,omitempty"`
	Name  string `json:"name,omitempty"`
	Class string `json:"class,omitempty"`

	Threads  int   `json:"threads,omitempty"`        // the most cores that it can use; 0 changes nothing
	Reserved int64 `json:"reserved_bytes,omitempty"` // memory that it always keeps; 0 changes nothing
	Ended    bool  `json:"ended,omitempty"`          // it runs no more

	Seconds    float64    `json:"seconds,omitempty"` // the time covered; 0 for one period
	Events     *QoSEvents `json:"events,omitempty"`
	CPUSeconds *float64   `json:"cpu_seconds,omitempty"`
	Memory     int64      `json:"memory_bytes,omitempty"` // the working set at the end
}

// QoSEvents counts a workload's events.
type QoSEvents struct {
	Arrivals    int64 `json:"arrivals"`
	Completions int64 `json:"completions"`
	Violations  int64 `json:"violations"` // completions that missed the deadline
	Queue       int64 `json:"queue"`      // events waiting at the end
}

// QoSActuator names what enforces the limits of the workloads in its report, and says what it cannot
// enforce. The controller reads from both whether it can count on weights.
type QoSActuator struct {
	Name    string   `json:"name"`
	Caveats []string `json:"caveats,omitempty"`
}

// QoSWorker is the answer of GET /v1/qos/workers/{id}: the limits in force on one worker.
type QoSWorker struct {
	Worker string `json:"worker"`
	// Mode is "planned", "held" after a period with no measurement, or "fallback" (weights, and no
	// caps) before the first and after several.
	Mode            string        `json:"mode"`
	PeriodSeconds   float64       `json:"period_s"`
	NextStepSeconds float64       `json:"next_step_s"` // from now, until the limits may change
	Infeasible      []string      `json:"infeasible"`  // classes whose targets no caps would meet
	Actuator        *QoSActuator  `json:"actuator,omitempty"`
	Workloads       []QoSWorkload `json:"workloads"` // in order of name
}

// QoSWorkload is what one workload may use. A zero Cap, Memory or MaxQueue is no limit.
type QoSWorkload struct {
	Name     string  `json:"name"` // "job:7" for a slot
	Class    string  `json:"class"`
	Weight   float64 `json:"weight"`
	Cap      float64 `json:"cap_cores"`
	Memory   int64   `json:"memory_bytes"`
	MaxQueue int64   `json:"max_queue"` // the events that fit in Memory
}

// QoSStatus is the answer of GET /v1/qos. It is kept in the leader's memory only.
type QoSStatus struct {
	PeriodSeconds float64    `json:"period_s"`
	Time          float64    `json:"time"`    // at which the last whole period ended
	Workers       int        `json:"workers"` // that have workloads
	Classes       []QoSClass `json:"classes"` // the most important first
}

// QoSClass is how one class fares, over all workers.
type QoSClass struct {
	Name            string     `json:"name"`
	DeadlineSeconds float64    `json:"deadline_s"`
	Target          float64    `json:"target"`
	ViolationRate   *float64   `json:"violation_rate"` // over the last 30 periods; null with no completions
	Workloads       int        `json:"workloads"`
	Capped          int        `json:"capped"`     // of those
	Infeasible      int        `json:"infeasible"` // workers on which no caps would meet the target
	History         []QoSPoint `json:"history"`    // those of the last 300 periods in which it had workloads, oldest first
}

// QoSPoint is one period of one class, summed over all workers.
type QoSPoint struct {
	Time float64 `json:"time"` // of its end
	QoSEvents
	Reports       int      `json:"reports"`        // how many workloads reported their events
	ViolationRate *float64 `json:"violation_rate"` // null with no completions
	Cores         float64  `json:"cores"`          // used, as far as that was measured
	Cap           float64  `json:"cap_cores"`      // of the workloads that have one; 0 if none has
}

package scheduler

import (
	"time"

	"github.com/slotwise/slotwise/internal/scheduler/fleet"
)

// Kind says what an event is. Clients rely on these spellings.
type Kind string

// The kinds. A request's is "request_" followed by the state that it entered.
const (
	JobAllocated  Kind = "job_allocated"
	JobReserved   Kind = "job_reserved"
	JobStarted    Kind = "job_started" // a reservation has its resources
	JobChanged    Kind = "job_changed"
	JobPreempting Kind = "job_preempting" // it has been given an earlier end, for another's sake
	JobPreempted  Kind = "job_preempted"  // that end has come, under Config.OnlyWarns
	JobEnded      Kind = "job_ended"

	RequestChanged Kind = "request_changed" // it was held or released, or got another priority

	ResourcesChanged Kind = "resources_changed"

	WorkerWanted     = Kind(fleet.Wanted) // the provisioner is to start it
	WorkerRegistered = Kind(fleet.Registered)
	WorkerChanged    = Kind(fleet.Changed)
	WorkerReleased   = Kind(fleet.Released) // the provisioner is to stop it
	WorkerLost       = Kind(fleet.Lost)     // and to stop it, if it has a WorkerType
	WorkerRemoved    = Kind(fleet.Removed)

	StrategyRefused Kind = "strategy_refused" // a plugged-in strategy broke a rule, so nothing was done

	DataflowCreated Kind = "dataflow_created"
	DataflowChanged Kind = "dataflow_changed" // it was resized
	DataflowEnded   Kind = "dataflow_ended"
)

// KindOf returns the kind of the event for a request that enters a state.
func KindOf(state State) Kind { return "request_" + Kind(state) }

// Event is one thing that happened. Ids go up by one, across restarts too.
type Event struct {
	ID    int64
	Time  time.Time
	Kind  Kind
	Owner string
	// What it is about; some are set.
	Job        int64
	Request    string
	Worker     string
	WorkerType string // if the service started the worker
	Hosts      string // a hostlist, if the worker is booked on the machine
	Dataflow   string
	Cause      string
}

func (s *Scheduler) emit(e Event) {
	s.counters.Event++
	e.ID, e.Time = s.counters.Event, s.now
	s.events = append(s.events, e)
	s.touch(&s.counters)
}

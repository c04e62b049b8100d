package bridge

import (
	"fmt"
	"time"

	"github.com/slotwise/slotwise/internal/flink/rest"
	"github.com/slotwise/slotwise/slots"
)

// fleet is the workers, each with what Flink says of the TaskManager that has its id.
type fleet struct {
	members []member
	// otherSlots are those that Flink has and the service does not know of, as on TaskManagers started by hand.
	otherSlots int
	warnings   []string
}

// member is a worker that is registered or pending.
type member struct {
	worker
	presence presence
	usable   int // its slots that Flink has, or is expected to get
	used     int // of those
}

type presence uint8

const (
	listed   presence = iota // by Flink
	awaited                  // not listed, but it may be starting or connecting again
	missing                  // not listed for too long
	misnamed                 // missing, but it may be at work under another id
)

// history is what one reading cannot tell. Without it, a dead TaskManager is only replaced later.
type history struct {
	// wasWorker outlasts a worker for as long as Flink lists its TaskManager, which is then dead or stopping.
	wasWorker     map[string]bool
	wasListed     map[string]bool
	unlistedSince map[string]time.Time
}

func newHistory() *history {
	return &history{map[string]bool{}, map[string]bool{}, map[string]time.Time{}}
}

// interrupt notes that Flink could not be read. TaskManagers get their whole time to connect again.
func (h *history) interrupt() { clear(h.unlistedSince) }

// match pairs workers with TaskManagers.
func (h *history) match(workers []worker, taskManagers []rest.TaskManager, now time.Time, missingTimeout time.Duration) (f fleet) {
	next := newHistory()
	for _, w := range workers {
		next.wasWorker[w.id] = true
	}
	byID, anyOther := map[string]rest.TaskManager{}, false
	for _, t := range taskManagers {
		if t.Blocked {
			t.Slots, t.Free = t.Used(), 0
		}
		byID[t.ID] = t
		if h.wasWorker[t.ID] || next.wasWorker[t.ID] {
			next.wasWorker[t.ID] = true
		} else {
			f.otherSlots += t.Slots
			anyOther = true
		}
	}
	for _, w := range workers {
		if w.state != slots.WorkerRegistered && w.state != slots.WorkerPending {
			continue
		}
		m := member{worker: w, presence: awaited, usable: w.slots}
		t, isListed := byID[w.id]
		next.wasListed[w.id] = isListed || h.wasListed[w.id]
		switch {
		case isListed:
			m.presence = listed
			m.usable = min(w.slots, t.Slots)
			m.used = min(m.usable, t.Used())
			f.otherSlots += t.Slots - m.usable
			if t.Slots != w.slots && !t.Blocked {
				f.warnings = append(f.warnings, fmt.Sprintf("worker %q offers %d slots, but its TaskManager has %d", w.id, w.slots, t.Slots))
			}
		case w.state == slots.WorkerRegistered:
			since, known := h.unlistedSince[w.id]
			if !known {
				since = now
			}
			next.unlistedSince[w.id] = since
			if now.Sub(since) < missingTimeout {
				break
			}
			m.presence = missing
			m.usable = 0
			if anyOther && !h.wasListed[w.id] {
				m.presence = misnamed
				f.warnings = append(f.warnings, fmt.Sprintf("Flink has never listed worker %q; set its taskmanager.resource-id to that id", w.id))
			}
		}
		f.members = append(f.members, m)
	}
	*h = *next
	return f
}

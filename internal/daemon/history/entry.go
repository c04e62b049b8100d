package history

import (
	"cmp"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/internal/scheduler"
)

// An Entry is a job or a drain that has ended. Times are Unix seconds.
// Users keep entries for good: add fields, but change or drop none.
type Entry struct {
	ID    int64  `json:"id"` // ascends from 1, and Ended never falls as it does
	Ended int64  `json:"ended"`
	Job   *Job   `json:"job,omitzero"`
	Drain *Drain `json:"drain,omitzero"`
}

// A Job is as it was when it ended.
type Job struct {
	ID        int64            `json:"id"`
	Owner     string           `json:"owner,omitzero"`
	Request   string           `json:"request,omitzero"`
	Queue     string           `json:"queue,omitzero"`
	Priority  int              `json:"priority,omitzero"`
	Submitted int64            `json:"submitted"`
	Start     int64            `json:"start"`        // after Ended, for a reservation that never started
	End       int64            `json:"end,omitzero"` // as booked
	Nodes     string           `json:"nodes,omitzero"`
	Totals    map[string]int64 `json:"totals"`
	Worker    string           `json:"worker,omitzero"`
	State     string           `json:"state"`
	Cause     string           `json:"cause,omitzero"`
}

// A Drain is a spell for which some vertices were out of service.
type Drain struct {
	Start  int64    `json:"start"`
	Hosts  string   `json:"hosts,omitzero"`
	Paths  []string `json:"paths,omitzero"`
	Reason string   `json:"reason,omitzero"`
}

// Entries converts what the scheduler hands over.
func Entries(past []scheduler.Past) []Entry {
	entries := make([]Entry, len(past))
	for i, p := range past {
		entries[i] = Entry{ID: p.ID, Ended: p.Ended}
		if j := p.Job; j != nil {
			entries[i].Job = &Job{ID: j.ID, Owner: j.Owner, Request: j.Request, Queue: j.Queue, Priority: j.Priority,
				Submitted: j.Submitted, Start: j.Start, End: j.End, Nodes: j.Nodes, Totals: j.Totals, Worker: j.Worker,
				State: string(j.State), Cause: j.Cause}
		} else {
			d := p.Drain
			// What was down when the machine was loaded may have no known start.
			entries[i].Drain = &Drain{Start: cmp.Or(max(d.Since, d.From), p.Ended), Hosts: d.Hosts, Paths: d.Paths, Reason: d.Reason}
		}
	}
	return entries
}

// began returns when the job was submitted, or the drain started.
func (e *Entry) began() int64 {
	if e.Job != nil {
		return min(e.Job.Submitted, e.Job.Start, e.Ended)
	}
	return e.Drain.Start
}

var storeOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// encode returns one line, without its end.
func (e *Entry) encode() []byte {
	text, _ := json.Marshal(e, storeOptions) // it holds nothing that JSON cannot
	return text
}

func (e *Entry) decode(text []byte) error {
	if err := json.Unmarshal(text, e, storeOptions); err != nil {
		return err
	}
	if e.ID < 1 || (e.Job == nil) == (e.Drain == nil) {
		return errors.New("it is not one job or one drain")
	}
	return nil
}

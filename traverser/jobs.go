package traverser

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/traverser/internal/ledger"
)

// ErrNoJob is the error for an id that is not that of a live job.
var ErrNoJob = errors.New("no such job")

// job never changes, so forks share it.
type job struct {
	id         int64
	allocation *Allocation
	booking    *ledger.Booking
}

// stepsPerShare is the work of booking one share, as so many visits.
const stepsPerShare = 4

// waits reports whether the job is to start by itself.
func (j *job) waits() bool { return !j.booking.Running && j.booking.Role == ledger.Job }

// with returns the same job with another allocation.
func (j *job) with(a *Allocation) *job {
	other := newJob(j.id, a, j.booking.Running)
	other.booking.Role = j.booking.Role
	return other
}

// waitingJobs is the jobs that have not started, by start and then id.
type waitingJobs []*job

func (w waitingJobs) find(j *job) (int, bool) {
	return slices.BinarySearchFunc(w, j, func(a, b *job) int {
		return cmp.Or(cmp.Compare(a.booking.Start, b.booking.Start), cmp.Compare(a.id, b.id))
	})
}

// Commit books an allocation as the job with the given id, all of it or none. It fails if the id is
// in use, or if some of it has been booked since it was matched.
func (t *Traverser) Commit(id int64, a *Allocation) error {
	switch {
	case t.jobs[id] != nil:
		return fmt.Errorf("job %d already exists", id)
	case a == nil || a.layout != t.layout || a.end <= a.start:
		return errors.New("the allocation was not matched or placed on this machine as it is now")
	}
	j := newJob(id, a, a.start <= t.Now())
	if a.given || a.version != t.version {
		if v := t.ledger.Conflict(j.booking); v != graph.None {
			return t.conflictAt(v)
		}
	}
	t.book(j)
	t.reweigh(a, true)
	return nil
}

func newJob(id int64, a *Allocation, running bool) *job {
	j := &job{id: id, allocation: a}
	j.booking = &ledger.Booking{ID: id, Window: ledger.Window{Start: a.start, End: a.end}, Running: running, Firm: a.given}
	held := 0
	for i := range a.entries {
		if a.entries[i].exclusive {
			held++
		}
	}
	j.booking.Shares = make([]ledger.Share, 0, held)
	for i := range a.entries {
		if e := &a.entries[i]; e.exclusive {
			j.booking.Shares = append(j.booking.Shares, ledger.Share{Cell: a.layout.Cells[e.link].Real, Mask: e.mask, Part: e.part, Whole: e.whole})
		}
	}
	return j
}

func (t *Traverser) book(j *job) {
	t.ledger.Add(j.booking)
	t.version++
	t.search.steps += stepsPerShare * int64(len(j.booking.Shares))
	t.list(j)
}

// list notes a job whose holds are in the ledger.
func (t *Traverser) list(j *job) {
	t.jobs[j.id] = j
	if j.waits() {
		at, _ := t.waiting.find(j)
		t.waiting = slices.Insert(t.waiting, at, j)
	}
}

func (t *Traverser) unbook(j *job) {
	delete(t.jobs, j.id)
	t.ledger.Remove(j.booking)
	t.search.steps += stepsPerShare * int64(len(j.booking.Shares))
	if j.waits() {
		at, _ := t.waiting.find(j)
		t.waiting = slices.Delete(t.waiting, at, at+1)
	}
}

// Job returns what a live job holds, or nil, and whether it has started.
func (t *Traverser) Job(id int64) (a *Allocation, running bool) {
	if j := t.jobs[id]; j != nil {
		return t.onPresentLayout(j.allocation), j.booking.Running
	}
	return nil, false
}

// Cancel ends a job, whether it has started or not.
func (t *Traverser) Cancel(id int64) error {
	j := t.jobs[id]
	if j == nil {
		return fmt.Errorf("%w: %d", ErrNoJob, id)
	}
	t.unbook(j)
	return nil
}

// SetEnd moves the end of a job. It fails if another job holds some of its resources in the added time.
func (t *Traverser) SetEnd(id, end int64) error {
	j := t.jobs[id]
	if j == nil {
		return fmt.Errorf("%w: %d", ErrNoJob, id)
	}
	if earliest := max(j.booking.Start, t.Now()); end <= earliest {
		return fmt.Errorf("the end must be after both the job's start and the present time, so after %d", earliest)
	} else if end > t.options.Horizon {
		return fmt.Errorf("the end cannot be after the horizon, %d", t.options.Horizon)
	}
	t.unbook(j)
	added := *j.booking
	added.Window = ledger.Window{Start: max(j.booking.End, t.Now()), End: end}
	if added.Start < end {
		if v := t.ledger.Conflict(&added); v != graph.None {
			t.book(j)
			return &Refusal{Busy, t.conflictAt(v).Error()}
		}
	}
	t.book(j.endingAt(end))
	return nil
}

func (j *job) endingAt(end int64) *job {
	moved := *j.allocation
	moved.end, moved.endless = end, false
	return j.with(&moved)
}

func (t *Traverser) conflictAt(v graph.Vertex) error {
	return fmt.Errorf("another job holds %q, or something in it, at that time", t.layout.Subsystem.Path(v))
}

// Now returns the present time, in seconds.
func (t *Traverser) Now() int64 { return t.ledger.Now() }

// Advance moves the present time forward, never back, and returns the reservations that start.
// A job past its end keeps its resources until it is cancelled, and a reservation starts when its
// time has come and its resources are free. So call Advance after a Cancel too.
// Under Full they must also be up.
func (t *Traverser) Advance(now int64) (started []int64) {
	if now > t.Now() {
		t.ledger.SetNow(min(now, t.options.Horizon))
		t.version++ // some jobs may have become overdue
	}
	for i := 0; i < len(t.waiting) && t.waiting[i].booking.Start <= t.Now(); {
		j := t.waiting[i]
		if !t.ledger.CanStart(j.booking) || t.options.Rules == Full && t.ledger.DownIn(j.booking) != graph.None {
			i++
			continue
		}
		t.unbook(j)
		t.book(newJob(j.id, j.allocation, true))
		started = append(started, j.id)
	}
	return started
}

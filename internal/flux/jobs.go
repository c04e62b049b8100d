package flux

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/flux/broker"
	"github.com/slotwise/slotwise/internal/flux/inventory"
	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/traverser"
)

// job is one sched.alloc and what came of it, or a job that was running at the start. When Flux
// cancels a request and sends it again, that is a new job.
type job struct {
	id    jobID
	name  string
	state jobState

	// Until it runs.
	alloc *broker.Message
	shape *shape
	note  note // what Flux has been told
	lack  lack

	// From its grant.
	number    int64 // of its job in the scheduler
	endless   bool  // it lasts as long as the instance
	inherited bool
	preempted preemption
	freed     map[int64]bool // ranks
}

type jobState int

const (
	waiting jobState = iota
	storing          // it is granted, and its R is not yet in the KVS
	running
	gone
)

// The types of a response to sched.alloc.
const (
	allocSuccess = iota
	allocAnnotate
	allocDeny
	allocCancel
)

type allocResponse struct {
	ID          jobID        `json:"id"`
	Type        int          `json:"type"`
	Note        string       `json:"note,omitzero"`
	Annotations *annotations `json:"annotations,omitzero"`
	R           *inventory.R `json:"R,omitzero"` // RFC 27 leaves it out, but the job manager needs it
}

// jobHeader is what the job manager says of a job, in sched.alloc and in its list of running jobs.
type jobHeader struct {
	ID        jobID   `json:"id"`
	Priority  uint32  `json:"priority"`
	UserID    uint32  `json:"userid"`
	Submitted float64 `json:"t_submit"`
}

// admin is who changes the jobs of all users.
var admin = scheduler.Actor{Name: "flux", Admin: true}

// actorOf returns a user as the owner of jobs.
func (s *session) actorOf(userID uint32) scheduler.Actor {
	owner, known := s.owners[userID]
	if !known {
		owner = strconv.FormatUint(uint64(userID), 10)
		if account, err := user.LookupId(owner); err == nil {
			owner = account.Username
		}
		s.owners[userID] = owner
	}
	return scheduler.Actor{Name: owner}
}

func (s *session) submission(h jobHeader) scheduler.Submit {
	return scheduler.Submit{Actor: s.actorOf(h.UserID), ID: h.ID.String(), Replace: true, Confined: true,
		Timeout: scheduler.NoTimeout, Priority: int(h.Priority), Submitted: time.UnixMicro(int64(h.Submitted * 1e6))}
}

func (s *session) alloc(m *broker.Message) error {
	var request struct {
		jobHeader
		Jobspec jsontext.Value `json:"jobspec"`
	}
	if !s.decode(m, &request) {
		// The job manager takes that error for the scheduler's death.
		return fmt.Errorf("a job cannot be read: %w", m.Decode(&request))
	}
	s.jobManager = m.Sender()
	j := &job{id: request.ID, name: request.ID.String(), alloc: m}
	m.Payload = nil
	if old := s.jobs[j.name]; old != nil && old.state == running {
		return nil // the grant crossed a cancel and this request, and answers it too
	} else if old != nil {
		s.drop(old)
	}
	s.jobs[j.name] = j
	var err error
	j.shape, err = s.readJobspec(request.Jobspec)
	if err != nil {
		s.deny(j, err.Error())
		return nil
	}
	submit := s.submission(request.jobHeader)
	submit.Ask = scheduler.AskFor(j.shape.spec)
	s.do(submit, func(out scheduler.Outcome, err error) {
		switch {
		case j.state != waiting:
		case err != nil:
			s.deny(j, s.explain(j.shape.spec, err))
		default:
			s.settle(j, out.Request)
		}
	})
	return nil
}

// decisions is the requests that the scheduler may have granted, failed or preempted. With all, any may be.
type decisions struct {
	requests []string
	all      bool
}

// watchDecisions passes on the scheduler's decisions until ctx or the service ends.
func watchDecisions(ctx context.Context, svc *service.Service, out chan<- decisions) {
	kinds := []scheduler.Kind{scheduler.KindOf(scheduler.Granted), scheduler.KindOf(scheduler.Failed), scheduler.JobPreempting, scheduler.JobPreempted}
	for after := int64(0); ; {
		events, missed, err := svc.Events(ctx, after)
		if err != nil {
			return
		}
		after = events[len(events)-1].ID
		d := decisions{all: missed}
		for i := range events {
			if slices.Contains(kinds, events[i].Kind) {
				d.requests = append(d.requests, events[i].Request)
			}
		}
		if d.all || len(d.requests) > 0 {
			select {
			case out <- d:
			case <-ctx.Done():
				return
			}
		}
	}
}

// follow acts on decisions. An event may be about an earlier request of the same id, so it only says where to look.
func (s *session) follow(d decisions) error {
	if d.all {
		d.requests = slices.Sorted(maps.Keys(s.jobs))
	}
	view, err := s.service.View(s.ctx)
	if err != nil {
		return err
	}
	for _, name := range d.requests {
		j := s.jobs[name]
		if j != nil && j.state == waiting {
			s.settle(j, view.Request(name))
		}
		if j != nil && j.state != gone && j.number != 0 {
			s.preempt(j, view)
		}
	}
	return nil
}

// settle acts on the state of a waiting job's request.
func (s *session) settle(j *job, request *scheduler.Request) {
	switch {
	case request == nil:
	case request.State == scheduler.Granted:
		s.grant(j, request.Jobs[0])
	case request.State == scheduler.Failed, request.State == scheduler.Lost:
		s.deny(j, s.explain(j.shape.spec, errors.New(request.Cause)))
	}
}

// explain says why a jobspec can never match, or else gives the words of the refusal.
func (s *session) explain(spec *jobspec.Jobspec, refusal error) string {
	var why *scheduler.Explanation
	if code := codeOf(refusal); code == "" || code == scheduler.Unsatisfiable {
		_ = s.service.Read(s.ctx, func(state *scheduler.Scheduler) { why, _ = state.Explain(spec, 0) }) // the refusal will do
	}
	if why == nil || why.Verdict != traverser.Unsatisfiable {
		return refusal.Error()
	}
	return "unsatisfiable: " + why.String()
}

func codeOf(err error) scheduler.Code {
	if refusal, ok := errors.AsType[*scheduler.Error](err); ok {
		return refusal.Code
	}
	return ""
}

// oneLine makes a text fit for an event log, or a column of `flux jobs`.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// deny ends a job that can never run. It first makes sure that this is not for want of a queue, or
// of a queue's nodes, that the site has just added.
func (s *session) deny(j *job, why string) {
	alloc := j.alloc
	s.drop(j)
	s.checkSettings(func() error {
		s.client.Respond(alloc, allocResponse{ID: j.id, Type: allocDeny, Note: oneLine(why)})
		return nil
	})
}

// drop forgets a job, and frees whatever it has.
func (s *session) drop(j *job) {
	if j.state == storing {
		s.unstore(j)
	}
	j.state = gone
	delete(s.jobs, j.name)
	s.do(scheduler.Cancel{Actor: admin, ID: j.name}, nil)
}

// withdraw drops a job, and tells the job manager if that still waits for an answer.
func (s *session) withdraw(j *job) {
	if j.state != running {
		s.client.Respond(j.alloc, allocResponse{ID: j.id, Type: allocCancel})
	}
	s.drop(j)
}

// cancel withdraws a request. Once the grant has been sent it is too late: the job manager then
// starts the job, or frees it.
func (s *session) cancel(m *broker.Message) error {
	var request struct {
		ID jobID `json:"id"`
	}
	if !s.decode(m, &request) {
		return nil
	}
	if j := s.jobs[request.ID.String()]; j != nil && j.state != running {
		s.withdraw(j)
	}
	return nil
}

func (s *session) prioritize(m *broker.Message) error {
	var request struct {
		Jobs [][2]uint64 `json:"jobs"`
	}
	if !s.decode(m, &request) {
		return nil
	}
	for _, pair := range request.Jobs {
		if j := s.jobs[jobID(pair[0]).String()]; j != nil && j.state == waiting {
			// It may have been granted by then, which leaves nothing to do.
			s.do(scheduler.ChangeRequest{Actor: admin, ID: j.name, Priority: new(int(pair[1]))}, func(scheduler.Outcome, error) {})
		}
	}
	return nil
}

// expiration moves the end of a running job. Who may ask for that is Flux's decision, and no
// waiting job has been promised its start, so it is never refused for their sake.
func (s *session) expiration(m *broker.Message) error {
	var request struct {
		ID         jobID   `json:"id"`
		Expiration float64 `json:"expiration"`
	}
	if !s.decode(m, &request) {
		return nil
	}
	j := s.jobs[request.ID.String()]
	switch {
	case j == nil || j.state != running:
		s.client.Refuse(m, broker.ENOENT, "the job has no resources")
	case request.Expiration < 0:
		s.client.Refuse(m, broker.EINVAL, "the expiration is negative")
	default:
		j.endless = request.Expiration == 0
		s.moveEnd(j, s.withinInstance(inventory.Expiration(request.Expiration)))
		s.client.Respond(m, nil)
	}
	return nil
}

// withinInstance returns an expiration, or the instance's if that comes first.
func (s *session) withinInstance(expiration float64) float64 {
	if last := s.machine.Expiration; last != 0 && (expiration == 0 || expiration > last) {
		return last
	}
	return expiration
}

// free takes back some of a job's nodes, or with the last of them all else that it holds. It has no response.
func (s *session) free(m *broker.Message) error {
	var request struct {
		ID    jobID `json:"id"`
		Final bool  `json:"final"`
		R     struct {
			Execution struct {
				Entries []struct {
					Ranks ranks `json:"rank"`
				} `json:"R_lite"`
			} `json:"execution"`
		} `json:"R"`
	}
	if err := m.Decode(&request); err != nil {
		return err // and the next session learns what is free
	}
	s.jobManager = m.Sender()
	switch j := s.jobs[request.ID.String()]; {
	case j == nil:
	case request.Final || j.state != running:
		s.withdraw(j)
	default:
		var freed []idset.Range
		for _, entry := range request.R.Execution.Entries {
			freed = append(freed, entry.Ranks.Ranges()...)
		}
		s.freeRanks(j, idset.OfRanges(freed...))
	}
	return nil
}

func (s *session) freeRanks(j *job, listed idset.Set) {
	if fresh := j.release(s.machine.Known(listed)); fresh.Len() > 0 {
		s.do(scheduler.ChangeJob{Actor: admin, ID: j.number, Release: fresh}, s.unlessGone)
	}
}

// release notes ranks as freed, and returns those that were not already.
func (j *job) release(listed idset.Set) idset.Set {
	var fresh []int64
	for rank := range listed.All() {
		if j.freed == nil {
			j.freed = map[int64]bool{}
		}
		if !j.freed[rank] {
			j.freed[rank] = true
			fresh = append(fresh, rank)
		}
	}
	return idset.Of(fresh...)
}

// unlessGone logs why a job could not be changed. One whose nodes are all lost or freed has left the scheduler before Flux is done with it.
func (s *session) unlessGone(_ scheduler.Outcome, err error) {
	if err != nil && codeOf(err) != scheduler.NotFound {
		s.log.Warn("the scheduler refused a change to a job", "error", err)
	}
}

// feasibility refuses, at submission, a job that would be denied.
func (s *session) feasibility(m *broker.Message) error {
	request := struct {
		Jobspec jsontext.Value `json:"jobspec"`
		UserID  uint32         `json:"userid"` // the validator gives it
	}{UserID: m.UserID}
	if !s.decode(m, &request) {
		return nil
	}
	if m.Roles&broker.Owner == 0 {
		request.UserID = m.UserID
	}
	s.unanswered[m] = true
	refuse := func(why string) {
		s.checkSettings(func() error {
			s.refuse(m, broker.EINVAL, oneLine(why))
			return nil
		})
	}
	shape, err := s.readJobspec(request.Jobspec)
	if err != nil {
		refuse(err.Error())
		return nil
	}
	s.do(scheduler.Match{Actor: s.actorOf(request.UserID), Op: traverser.Satisfiability, Spec: shape.spec}, func(_ scheduler.Outcome, err error) {
		if err == nil || codeOf(err) == scheduler.GaveUp {
			s.respond(m, nil)
		} else {
			refuse(s.explain(shape.spec, err))
		}
	})
	return nil
}

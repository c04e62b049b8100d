package server

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/slotwise/slotwise/internal/format/idset"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/traverser"
)

const reserveAt = "reserve_at"

// matchOf reads a match's operation from the query.
func matchOf(c *call, op string) (m scheduler.Match, err error) {
	m = scheduler.Match{Actor: c.actor, At: c.query.integer("at", 0, 1, math.MaxInt64)}
	if c.query.has("at") != (op == reserveAt) {
		return m, failf(api.CodeInvalid, "op=reserve_at and at=UNIX_SECONDS go together; give both or neither")
	}
	if op != reserveAt {
		m.Op, err = traverser.ParseOp(op)
		if err != nil {
			return m, failf(api.CodeInvalid, "%v (or reserve_at, with at=)", err)
		}
	}
	return m, nil
}

func (s *Server) match(c *call) error {
	op, explain := cmp.Or(c.query.text("op"), traverser.Allocate.String()), c.query.flag("explain", true)
	m, err := matchOf(c, op)
	if err != nil {
		return err
	}
	if s.inFlux() && m.Op.Books() {
		return useFlux(fluxSubmit + ", or op=without_allocating for a dry run")
	}
	r, err := c.renderer()
	if err != nil {
		return err
	}
	ask, err := s.ask(c)
	if err != nil {
		return err
	}
	m.Spec, m.Source = ask.Spec(), ask.source
	if m.Spec == nil {
		return failf(api.CodeInvalid, "a match takes one jobspec; send a profile or a bulk to PUT /v1/requests/{id}")
	}
	began := time.Now()
	out, err := c.do(withKey(m, op, c.r.Header.Get("Idempotency-Key"), ask))
	s.metrics.matched(op, out.Job, err, time.Since(began))
	if err != nil {
		if !explain {
			m.Spec = nil
		}
		return s.explained(c, err, question{spec: m.Spec, at: m.At})
	}
	warnings := out.Warnings
	if out.Job == nil {
		return c.reply(http.StatusOK, struct {
			Status   string   `json:"status"`
			Warnings []string `json:"warnings,omitempty"`
		}{api.StatusSatisfiable, warnings})
	}
	status := http.StatusOK
	if m.Op.Books() {
		status = http.StatusCreated
		c.Header()["Location"] = []string{"/v1/jobs/" + strconv.FormatInt(out.Job.ID, 10)}
	}
	if out.Repeated {
		c.Header().Set("Idempotent-Replayed", "true")
	}
	r.sendJob(c, status, out.Job, warnings)
	return nil
}

func (s *Server) listJobs(c *call) error {
	after, limit := c.query.integer("after", 0, 0, math.MaxInt64), c.query.limit()
	only := c.query.filter(api.StatusAllocated, api.StatusReserved, api.StatusOverdue)
	r, err := c.renderer()
	if err != nil {
		return err
	}
	var page []*scheduler.Job
	var total int
	if err := c.read(func(s *scheduler.View) { page, total = only.jobs(s, after, limit+1) }); err != nil {
		return err
	}
	page, next := cut(page, limit, func(last *scheduler.Job) string { return strconv.FormatInt(last.ID, 10) })
	r.begin(c, http.StatusOK)
	r.raw("{")
	r.jobs(page)
	if only.counts {
		r.number("total", int64(total))
	}
	r.textIfAny("next", next)
	r.raw("}")
	r.end(c)
	return nil
}

func jobID(c *call) (int64, error) {
	id, err := strconv.ParseInt(c.id(), 10, 64)
	if err != nil {
		return 0, failf(api.CodeInvalid, "a job's id is a whole number, not %q", text.Excerpt(c.id()))
	}
	return id, nil
}

// job returns a live job, or the error for one that is not.
func (c *call) job(id int64) (job *scheduler.Job, err error) {
	if err = c.read(func(s *scheduler.View) { job = s.Job(id) }); err == nil && job == nil {
		err = failf(api.CodeNotFound, "there is no job %d", id)
	}
	return job, err
}

func (s *Server) getJob(c *call) error {
	id, err := jobID(c)
	if err != nil {
		return err
	}
	r, err := c.renderer()
	if err != nil {
		return err
	}
	job, err := c.job(id)
	if err != nil {
		return err
	}
	r.sendJob(c, http.StatusOK, job, nil)
	return nil
}

func (s *Server) changeJob(c *call) error {
	id, err := jobID(c)
	if err != nil {
		return err
	}
	r, err := c.renderer()
	if err != nil {
		return err
	}
	var body api.JobChange
	if err := c.decode(&body); err != nil {
		return err
	}
	change := scheduler.ChangeJob{Actor: c.actor, ID: id}
	if body.End != nil {
		change.End = *body.End
		if change.End <= 0 {
			return failf(api.CodeInvalid, "end is %d; use a time in Unix seconds", change.End)
		}
	}
	if body.Release != nil {
		change.Release, err = idset.Parse(*body.Release)
		if err != nil {
			return failf(api.CodeInvalid, "release: %v", err)
		}
	}
	out, err := c.do(change)
	switch {
	case err != nil:
		return s.explained(c, err, question{})
	case out.Job == nil:
		c.WriteHeader(http.StatusNoContent)
	default:
		r.sendJob(c, http.StatusOK, out.Job, nil)
	}
	return nil
}

func (s *Server) endJob(c *call) error {
	id, err := jobID(c)
	if err != nil {
		return err
	}
	return c.finish(scheduler.EndJob{Actor: c.actor, ID: id})
}

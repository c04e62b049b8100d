package server

import (
	"cmp"
	"crypto/sha256"
	"fmt"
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

func init() {
	routes = append(routes,
		route{method: "POST", pattern: "/v1/match", role: Submit, query: "op at format brief explain", handle: (*Server).match},
		route{method: "GET", pattern: "/v1/jobs", role: Read, query: "limit after format brief", handle: (*Server).listJobs},
		route{method: "GET", pattern: "/v1/jobs/{id}", role: Read, query: "format brief", handle: (*Server).getJob},
		route{method: "PATCH", pattern: "/v1/jobs/{id}", role: Submit, query: "format brief", handle: (*Server).changeJob},
		route{method: "DELETE", pattern: "/v1/jobs/{id}", role: Submit, handle: (*Server).endJob},
	)
}

const reserveAt = "reserve_at"

// matchOf reads a match's operation from the query.
func matchOf(c *call, op string) (m scheduler.Match, err error) {
	m = scheduler.Match{Actor: c.actor, Key: c.r.Header.Get("Idempotency-Key"), At: c.query.integer("at", 0, 1, math.MaxInt64)}
	if c.query.has("at") != (op == reserveAt) {
		return m, failf(api.CodeInvalid, "op=reserve_at and at=UNIX_SECONDS go together; give both or neither")
	}
	if op != reserveAt {
		if m.Op, err = traverser.ParseOp(op); err != nil {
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
	r, err := c.renderer()
	if err != nil {
		return err
	}
	ask, err := s.ask(c)
	if err != nil {
		return err
	}
	if m.Spec = ask.Spec(); m.Spec == nil {
		return failf(api.CodeInvalid, "a match takes one jobspec; send a profile or a bulk to PUT /v1/requests/{id}")
	}
	if m.Key != "" {
		m.Digest = fmt.Sprintf("%s %d %x", op, m.At, sha256.Sum256(ask.source))
	}
	began := time.Now()
	out, err := c.do(m)
	s.metrics.matched(op, out.Job, err, time.Since(began))
	if err != nil {
		if !explain {
			m.Spec = nil
		}
		return s.explained(c, err, question{spec: m.Spec, at: m.At})
	}
	warnings := ask.warnings(c, out.Job)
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
	r.job(out.Job, warnings)
	r.send(c, status)
	return nil
}

func (s *Server) listJobs(c *call) error {
	after, limit := c.query.integer("after", 0, 0, math.MaxInt64), c.query.limit()
	r, err := c.renderer()
	if err != nil {
		return err
	}
	var page []*scheduler.Job
	if err := c.read(func(s *scheduler.Scheduler) { page = s.Jobs(after, limit+1) }); err != nil {
		return err
	}
	page, next := cut(page, limit, func(last *scheduler.Job) string { return strconv.FormatInt(last.ID, 10) })
	r.raw("{")
	r.jobs(page)
	r.textIfAny("next", next)
	r.raw("}")
	r.send(c, http.StatusOK)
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
	if err = c.read(func(s *scheduler.Scheduler) { job = s.Job(id) }); err == nil && job == nil {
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
	r.job(job, nil)
	r.send(c, http.StatusOK)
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
		if change.End = *body.End; change.End <= 0 {
			return failf(api.CodeInvalid, "end is %d; use a time in Unix seconds", change.End)
		}
	}
	if body.Release != nil {
		if change.Release, err = idset.Parse(*body.Release); err != nil {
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
		r.job(out.Job, nil)
		r.send(c, http.StatusOK)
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

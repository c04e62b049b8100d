package server

import (
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/slots"
)

func (c *call) workerOf(w *scheduler.Worker) api.Worker {
	view := api.Worker{ID: w.ID, State: string(w.State), Owner: w.Owner, Type: w.Type, Blocked: w.Blocked, Drained: w.Drained, Hosts: w.Hosts,
		Total: w.Total, Free: w.Free, DefaultSlots: w.DefaultSlots, Place: w.Place, Jobs: w.Jobs, Tasks: w.Tasks, TimeoutSeconds: w.Timeout.Seconds()}
	if w.State == slots.WorkerRegistered {
		since, lasted := c.svc.Silence(w.ID)
		view.LastHeard, view.SilentSeconds = since.Unix(), lasted.Truncate(time.Second).Seconds()
	}
	return view
}

func (s *Server) listWorkers(c *call) error {
	after, limit := c.query.integer("after", 0, 0, math.MaxInt64), c.query.limit()
	if c.query.err != nil {
		return c.query.err
	}
	var page []*scheduler.Worker
	var list api.WorkerList
	var lost []*scheduler.LostWorker
	err := c.read(func(s *scheduler.View) {
		page, list.Total = s.Workers(after, limit+1), s.Stats().Workers
		if after == 0 {
			lost = s.LostWorkers()
		}
	})
	if err != nil {
		return err
	}
	for _, w := range lost {
		list.Lost = append(list.Lost, api.LostWorker{ID: w.ID, Type: w.Type, Total: w.Total, Place: w.Place, Jobs: w.Jobs, LostAt: w.At.Unix(), Cause: w.Cause})
	}
	page, list.Next = cut(page, limit, func(last *scheduler.Worker) string { return strconv.FormatInt(last.Sequence, 10) })
	for _, w := range page {
		list.Workers = append(list.Workers, c.workerOf(w))
	}
	return c.reply(http.StatusOK, list)
}

func (s *Server) getWorker(c *call) error {
	w, err := c.worker(c.id())
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, c.workerOf(w))
}

func (s *Server) registerWorker(c *call) error {
	var body api.Registration
	if err := c.decode(&body); err != nil {
		return err
	}
	return answerWorker(c, http.StatusCreated, scheduler.RegisterWorker{Actor: c.actor, ID: c.id(), Total: body.Total, DefaultSlots: body.DefaultSlots, Place: body.Place})
}

func (s *Server) heartbeat(c *call) error {
	return answerWorker(c, http.StatusOK, scheduler.Heartbeat{Actor: c.actor, ID: c.id()})
}

func (s *Server) blockWorker(c *call) error {
	var body api.WorkerChange
	if err := c.decode(&body); err != nil {
		return err
	} else if body.Blocked == nil {
		return failf(api.CodeInvalid, `give "blocked", as true or false`)
	}
	return answerWorker(c, http.StatusOK, scheduler.BlockWorker{Actor: c.actor, ID: c.id(), Blocked: *body.Blocked})
}

// answerWorker applies a command, and answers with its worker.
func answerWorker(c *call, status int, command scheduler.Command) error {
	out, err := c.do(command)
	if err != nil {
		return err
	} else if out.Repeated { // a registration that counts as a heartbeat
		return answerWorker(c, http.StatusOK, scheduler.Heartbeat{Actor: c.actor, ID: c.id()})
	}
	return c.reply(status, c.workerOf(out.Worker))
}

func (s *Server) removeWorker(c *call) error {
	return c.finish(scheduler.RemoveWorker{Actor: c.actor, ID: c.id(), Cause: c.query.text("cause")})
}

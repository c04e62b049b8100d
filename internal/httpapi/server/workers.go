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
		view.Silent = lasted > w.Timeout*3/10 // a heartbeat is due in each quarter
	}
	return view
}

// countTasks fills in how many tasks workers have. A dataflow's slot has a load, and any other has its count as that.
func countTasks(view *scheduler.View, workers []api.Worker) {
	excess := map[string]int{} // of load over tasks, by worker
	for _, id := range view.DataflowIDs() {
		d := view.Dataflow(id)
		for i, slot := range d.Slots {
			excess[d.Workers[i]] += max(slot.Load, 1) - len(slot.Tasks)
		}
	}
	for i, w := range workers {
		workers[i].TaskCount = w.Tasks - excess[w.ID]
	}
}

// workerStatuses are the states, and two conditions that go with any.
var workerStatuses = []string{"registered", "pending", "draining", "blocked", "silent"}

// workersWith returns up to limit of the workers that have a status and come after a sequence number, and how many have it in all.
func (c *call) workersWith(view *scheduler.View, status string, after int64, limit int) (page []*scheduler.Worker, total int) {
	if status == "" {
		return view.Workers(after, limit), view.Stats().Workers
	}
	for _, w := range view.Workers(0, view.Stats().Workers) {
		if now := c.workerOf(w); now.State == status || status == "blocked" && now.Blocked || status == "silent" && now.Silent {
			total++
			if w.Sequence > after && len(page) < limit {
				page = append(page, w)
			}
		}
	}
	return page, total
}

func (s *Server) listWorkers(c *call) error {
	after, limit, status := c.query.integer("after", 0, 0, math.MaxInt64), c.query.limit(), c.query.filter(workerStatuses...).status
	if c.query.err != nil {
		return c.query.err
	}
	view, err := c.svc.View(c.r.Context())
	if err != nil {
		return err
	}
	page, total := c.workersWith(view, status, after, limit+1)
	list := api.WorkerList{Total: total}
	if after == 0 {
		for _, w := range view.LostWorkers() {
			list.Lost = append(list.Lost, api.LostWorker{ID: w.ID, Type: w.Type, Total: w.Total, Place: w.Place, Jobs: w.Jobs, LostAt: w.At.Unix(), Cause: w.Cause})
		}
	}
	page, list.Next = cut(page, limit, func(last *scheduler.Worker) string { return strconv.FormatInt(last.Sequence, 10) })
	for _, w := range page {
		list.Workers = append(list.Workers, c.workerOf(w))
	}
	countTasks(view, list.Workers)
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
	return c.finish(scheduler.RemoveWorker{Actor: c.actor, ID: c.id(), Cause: c.query.text("cause"), Running: c.query.flag("running", false)})
}

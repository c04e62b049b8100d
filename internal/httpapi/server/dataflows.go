package server

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/dataflow/planfile"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/text"
	"github.com/slotwise/slotwise/slots"
)

// planOptions reads from the query how a plan is to be read and placed.
func planOptions(q *query) (reading planfile.Options, placing dataflow.Options, err error) {
	reading = planfile.Options{NoChaining: !q.flag("chain", true), DefaultParallelism: int(q.integer("parallelism", 0, 1, dataflow.MaxTasks))}
	if q.has("mode") {
		placing.Mode, err = dataflow.ParseMode(q.text("mode"))
	}
	if q.has("sharing") && err == nil {
		placing.Sharing, err = dataflow.ParseSharing(q.text("sharing"))
	}
	if err != nil {
		return reading, placing, invalid(err)
	}
	return reading, placing, q.err
}

// sentPlan is a call's plan, put into slots.
type sentPlan struct {
	slots    []scheduler.DataflowSlot
	warnings []string
	sums     bodySums
	options  string // all else that tells a repeated call from another
}

func (s *Server) readPlan(c *call, timeout time.Duration) (plan sentPlan, err error) {
	reading, placing, err := planOptions(&c.query)
	if err != nil {
		return plan, err
	}
	class := c.query.text("class")
	if err := s.checkClass(class); err != nil {
		return plan, err
	}
	body, err := c.body("the plan", planfile.MaxBytes)
	if err != nil {
		return plan, err
	}
	plan.options = fmt.Sprintf("%s %s %t %d %v %q", placing.Mode, placing.Sharing, reading.NoChaining, reading.DefaultParallelism, timeout, class)
	err = c.through(s.heavy, func() error {
		file, err := planfile.Parse(body, reading)
		if err != nil {
			return invalid(err)
		}
		plan.sums, plan.warnings = sumsOf(body), file.Warnings
		placing.Mode, placing.Sharing = cmp.Or(placing.Mode, file.Mode), cmp.Or(placing.Sharing, file.Sharing)
		plan.slots, err = s.slotsFor(c, file.Job, placing)
		return err
	})
	for i := range plan.slots {
		plan.slots[i].Class = class
	}
	return plan, err
}

func (s *Server) resizeDataflow(c *call) error {
	wait := c.query.duration("wait")
	plan, err := s.readPlan(c, 0)
	if err != nil {
		return err
	}
	digest := fmt.Sprintf("%x %s", plan.sums.canonical, plan.options)
	out, err := c.do(scheduler.ResizeDataflow{Actor: c.actor, ID: c.id(), Digest: digest, Slots: plan.slots})
	if err != nil {
		return s.explained(c, err, question{})
	}
	return answerDataflow(c, out.Dataflow, wait, http.StatusOK, plan.warnings)
}

func (s *Server) startDataflow(c *call) error {
	start := scheduler.StartDataflow{Actor: c.actor, ID: cmp.Or(c.query.text("id"), "dataflow-"+strings.ToLower(rand.Text()[:12])), Timeout: c.query.timeout()}
	wait := c.query.duration("wait")
	plan, err := s.readPlan(c, start.Timeout)
	if err != nil {
		return err
	}
	start.Slots = plan.slots
	out, err := c.startOnce(start, plan.sums, plan.options)
	if err != nil {
		return err
	}
	d := out.Dataflow
	if d.State == scheduler.Failed && !out.Repeated { // like a request that can never be granted, it leaves nothing behind
		if _, err := c.do(scheduler.EndDataflow{Actor: c.actor, ID: d.ID}); err != nil {
			return err
		}
		return s.explained(c, failf(api.CodeUnsatisfiable, "%s", d.Cause), question{})
	}
	return answerDataflow(c, d, wait, http.StatusCreated, plan.warnings)
}

// answerDataflow answers a call that has sent a plan, once the dataflow is granted or the wait is over.
func answerDataflow(c *call, d *scheduler.Dataflow, wait time.Duration, ifGranted int, warnings []string) (err error) {
	if d.State == scheduler.Pending && wait > 0 {
		d, err = awaitDataflow(c, d.ID, wait)
		if err != nil {
			return err
		}
	}
	c.Header().Set("Location", "/v1/dataflows/"+url.PathEscape(d.ID))
	status := map[scheduler.State]int{scheduler.Granted: ifGranted, scheduler.Pending: http.StatusAccepted, scheduler.Failed: http.StatusOK}
	answer := dataflowOf(d)
	answer.Warnings = warnings
	return c.reply(status[d.State], answer)
}

// slotsFor puts a job's tasks into slots. The scheduler picks their workers by its own mode. For any
// other mode, and for optimal, the balancer picks them here, and each slot prefers its worker.
func (s *Server) slotsFor(c *call, job *dataflow.Job, options dataflow.Options) ([]scheduler.DataflowSlot, error) {
	own := cmp.Or(s.options.DataflowMode, dataflow.ModeNone)
	options.Mode = cmp.Or(options.Mode, own)
	var ids []string
	var workers []dataflow.Worker
	if options.Mode != own || own == dataflow.ModeOptimal {
		var fleet []*scheduler.Worker
		if err := c.read(func(s *scheduler.View) { fleet = s.Workers(0, dataflow.MaxWorkers) }); err != nil {
			return nil, err
		}
		ids, workers = roomFor(job, fleet)
	}
	shared, workerOf, err := place(job, workers, options)
	if err != nil {
		return nil, invalid(err)
	}
	list := make([]scheduler.DataflowSlot, len(shared))
	for i, slot := range shared {
		group := job.Groups()[slot.Group]
		const heaviest = 1 << 30 // the scheduler's limit on a slot's load
		list[i] = scheduler.DataflowSlot{Group: group.Name, Profile: slots.Profile(group.Profile),
			Load: int(min(max((slot.Load+dataflow.Unit/2)/dataflow.Unit, 1), heaviest))}
		for _, task := range slot.Tasks {
			list[i].Tasks = append(list[i].Tasks, job.TaskName(task))
		}
		if workerOf != nil {
			list[i].Preferred = []string{ids[workerOf[i]]}
		}
	}
	return list, nil
}

// place returns a job's slots, with the worker of each if the workers have room for all.
func place(job *dataflow.Job, workers []dataflow.Worker, options dataflow.Options) (shared []dataflow.Slot, workerOf []int, err error) {
	if len(workers) > 0 {
		placement, err := job.Plan(workers, options)
		if err == nil {
			return placement.Slots, placement.WorkerOf, nil
		} else if _, short := errors.AsType[*dataflow.ShortageError](err); !short {
			return nil, nil, err
		}
	}
	if options.Mode != dataflow.ModeOptimal || job.Slots() > dataflow.MaxWorkers {
		shared, err = job.Share(cmp.Or(options.Sharing, options.Mode.Sharing()))
		return shared, nil, err
	}
	// The workers are still to come. With one for each slot, the search evens out the slots themselves.
	placement, err := job.Plan(slices.Repeat([]dataflow.Worker{{Slots: 1, Free: 1}}, job.Slots()), options)
	if err != nil {
		return nil, nil, err
	}
	return placement.Slots, nil, nil
}

// roomFor returns the workers that take slots now, as the balancer sees them. Its slots are all of
// one size, so they are counted at the largest of the job's.
func roomFor(job *dataflow.Job, fleet []*scheduler.Worker) (ids []string, workers []dataflow.Worker) {
	largest, someDefault := slots.Profile{}, false
	for _, group := range job.Groups() {
		someDefault = someDefault || group.Profile == nil
		for name, amount := range group.Profile {
			largest[name] = max(largest[name], amount)
		}
	}
	for _, w := range fleet {
		if w.State != slots.WorkerRegistered || w.Blocked || w.Drained {
			continue
		}
		all, free := timesIn(largest, w.Total), timesIn(largest, w.Free)
		if share := w.Total.Share(w.DefaultSlots); someDefault {
			all, free = min(all, timesIn(share, w.Total)), min(free, timesIn(share, w.Free))
		}
		if all > 0 {
			load := dataflow.Weight(min(int64(w.Tasks), math.MaxInt32)) * dataflow.Unit
			ids, workers = append(ids, w.ID), append(workers, dataflow.Worker{Slots: all, Free: free, Tasks: w.Tasks, Load: load})
		}
	}
	return ids, workers
}

// timesIn returns how many slots of a size fit in some room.
func timesIn(size, room slots.Profile) int {
	times := int64(dataflow.MaxWorkerSlots)
	for name, amount := range size {
		if amount > 0 {
			times = min(times, room[name]/amount)
		}
	}
	return int(times)
}

func dataflowOf(d *scheduler.Dataflow) api.Dataflow {
	view := api.Dataflow{ID: d.ID, State: string(d.State), Owner: d.Owner, Cause: d.Cause}
	for i, slot := range d.Slots {
		view.Slots = append(view.Slots, api.DataflowSlot{Group: slot.Group, Tasks: slot.Tasks, Load: slot.Load, Profile: slot.Profile, Class: slot.Class,
			Worker: d.Workers[i], Request: slot.Request, Attempts: slot.Attempts})
	}
	return view
}

// awaitDataflow returns a dataflow once it is not pending, or as it stands after the wait.
func awaitDataflow(c *call, id string, wait time.Duration) (d *scheduler.Dataflow, err error) {
	ctx, cancel := c.waiting(wait)
	defer cancel()
	for {
		if err := c.read(func(s *scheduler.View) { d = s.Dataflow(id) }); err != nil {
			return nil, err
		} else if d == nil {
			return nil, failf(api.CodeNotFound, "there is no dataflow %q", text.Excerpt(id))
		} else if d.State != scheduler.Pending || ctx.Err() != nil {
			return d, nil
		}
		// Wait for a slot that has no worker yet. If the dataflow ends, that slot's request ends too.
		if _, err := c.svc.Await(ctx, d.Slots[slices.Index(d.Workers, "")].Request); err != nil {
			return nil, err
		}
	}
}

func (s *Server) getDataflow(c *call) error {
	wait := c.query.duration("wait")
	if c.query.err != nil {
		return c.query.err
	}
	d, err := awaitDataflow(c, c.id(), wait)
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, dataflowOf(d))
}

func (s *Server) listDataflows(c *call) error {
	after, limit := c.query.text("after"), c.query.limit()
	if c.query.err != nil {
		return c.query.err
	}
	var page []*scheduler.Dataflow
	var list api.DataflowList
	err := c.read(func(s *scheduler.View) {
		ids := slices.DeleteFunc(s.DataflowIDs(), func(id string) bool { return id <= after })
		ids, list.Next = cut(ids, limit, func(last string) string { return last })
		for _, id := range ids {
			page = append(page, s.Dataflow(id))
		}
	})
	if err != nil {
		return err
	}
	for _, d := range page {
		list.Dataflows = append(list.Dataflows, dataflowOf(d))
	}
	return c.reply(http.StatusOK, list)
}

func (s *Server) endDataflow(c *call) error {
	return c.finish(scheduler.EndDataflow{Actor: c.actor, ID: c.id()})
}

package server

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/text"
)

func (s *Server) listQueues(c *call) error {
	list := api.QueueList{Queues: []api.Queue{}}
	if err := c.read(func(view *scheduler.View) {
		queues := view.Queues()
		if len(queues) == 0 {
			return
		}
		jobs := map[string]int{}
		for j := range view.JobsAfter(0) {
			jobs[j.Queue]++
		}
		for _, q := range queues {
			list.Queues = append(list.Queues, api.Queue{Name: q.Name, Default: q.Default, Jobs: jobs[q.Name], Waiting: q.Waiting,
				Priority: q.Priority, Policy: string(q.Policy), Requires: q.Requires, Owners: q.Owners,
				DefaultTime: wholeSeconds(q.DefaultTime), MaxTime: wholeSeconds(q.MaxTime), Max: q.Max})
		}
	}); err != nil {
		return err
	}
	return c.reply(http.StatusOK, list)
}

func wholeSeconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

func (s *Server) listOwners(c *call) error {
	after, limit := c.query.text("after"), c.query.limit()
	if c.query.err != nil {
		return c.query.err
	}
	var owners []*scheduler.Owner
	if err := c.read(func(view *scheduler.View) { owners = view.Owners() }); err != nil {
		return err
	}
	// A cursor is a name after a mark, as a service without tokens has an owner with no name.
	cursor := func(o *scheduler.Owner) string { return "." + o.Name }
	total := len(owners)
	page, next := cut(slices.DeleteFunc(owners, func(o *scheduler.Owner) bool { return cursor(o) <= after }), limit, cursor)
	list := api.OwnerList{Owners: make([]api.Owner, len(page)), Total: total, Next: next}
	for i, o := range page {
		limits := cmp.Or(o.Limits, &scheduler.OwnerConfig{})
		list.Owners[i] = api.Owner{Name: o.Name, Jobs: o.Jobs, Waiting: o.Waiting, Held: o.Held, Max: limits.Max,
			MaxRunning: limits.MaxRunning, MaxWaiting: limits.MaxWaiting, MaxPriority: limits.MaxPriority, MaxAhead: wholeSeconds(limits.MaxAhead)}
		if o.Share > 0 { // it has been weighed
			list.Owners[i].Share, list.Owners[i].Use = &o.Share, &o.Use
		}
	}
	return c.reply(http.StatusOK, list)
}

func (s *Server) listDrains(c *call) error {
	after, limit := c.query.integer("after", -1, 0, math.MaxInt64), c.query.limit()
	if c.query.err != nil {
		return c.query.err
	}
	var drains []*scheduler.Drain
	if err := c.read(func(view *scheduler.View) { drains = view.Drains() }); err != nil {
		return err
	}
	drains = slices.DeleteFunc(drains, func(d *scheduler.Drain) bool { return d.ID <= after })
	page, next := cut(drains, limit, func(last *scheduler.Drain) string { return strconv.FormatInt(last.ID, 10) })
	list := api.DrainList{Drains: make([]api.Drain, len(page)), Next: next}
	for i, d := range page {
		list.Drains[i] = api.Drain{ID: d.ID, Hosts: d.Hosts, Paths: d.Paths, Reason: d.Reason, Since: d.Since, From: d.From, Until: d.Until}
	}
	return c.reply(http.StatusOK, list)
}

func (s *Server) endWindow(c *call) error {
	id, err := strconv.ParseInt(c.id(), 10, 64)
	if err != nil {
		return failf(api.CodeInvalid, "a window's id is a whole number, not %q", text.Excerpt(c.id()))
	}
	return c.finish(scheduler.EndWindow{ID: id})
}

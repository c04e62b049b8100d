package server

import (
	"errors"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/daemon/history"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
	"github.com/slotwise/slotwise/internal/store"
)

func (q *query) historyFilter() history.Filter {
	const lastSecond = 1 << 38 // past the scheduler's own
	named := q.filter()
	f := history.Filter{Owner: named.owner, Queue: named.queue, Nodes: named.nodes,
		Since: q.integer("since", 0, 0, lastSecond), Until: q.integer("until", 0, 1, lastSecond)}
	if f.Until != 0 && f.Until < f.Since {
		q.fail("until", "a time that is not before since")
	}
	return f
}

// unreadable tells a store that may answer later from one that never will.
func unreadable(err error) error {
	if errors.Is(err, store.ErrDamaged) {
		return err
	}
	return failf(api.CodeUnavailable, "the history cannot be read: %v", err)
}

func (s *Server) listHistory(c *call) error {
	f, order := c.query.historyFilter(), c.query.text("order")
	f.Job, f.Request = c.query.integer("job", 0, 1, math.MaxInt64), c.query.text("request")
	page := history.Page{NewestFirst: order == "newest", After: c.query.integer("after", 0, 1, math.MaxInt64), Limit: c.query.limit()}
	if !slices.Contains([]string{"", "oldest", "newest"}, order) {
		c.query.fail("order", "oldest or newest")
	}
	if c.query.err != nil {
		return c.query.err
	}
	log, view, err := c.svc.History(c.r.Context())
	if err != nil {
		return err
	}
	entries, next, err := log.List(c.r.Context(), view.Now(), f, page)
	if err != nil {
		return unreadable(err)
	}
	var answer api.History
	if next != 0 {
		answer.Next = strconv.FormatInt(next, 10)
	}
	for _, e := range entries {
		if d := e.Drain; d != nil {
			answer.Drains = append(answer.Drains, api.PastDrain{Hosts: d.Hosts, Paths: d.Paths, Reason: d.Reason, Start: d.Start, Ended: e.Ended})
		} else {
			answer.Jobs = append(answer.Jobs, pastJob(e.Job, e.Ended))
		}
	}
	return c.reply(http.StatusOK, answer)
}

func pastJob(j *history.Job, ended int64) api.PastJob {
	past := api.PastJob{ID: j.ID, Owner: j.Owner, Request: j.Request, Queue: j.Queue, Priority: j.Priority, Submitted: j.Submitted,
		Start: j.Start, Ended: ended, State: j.State, Cause: j.Cause, Summary: api.Summary{Nodes: j.Nodes, Totals: j.Totals}, Worker: j.Worker}
	if j.End != 0 {
		past.End = &j.End
	}
	return past
}

func (s *Server) sumHistory(c *call) error {
	f, periods := c.query.historyFilter(), int(c.query.integer("periods", 100, 1, 1000))
	if c.query.err != nil {
		return c.query.err
	}
	var machine *graph.Graph
	if err := c.inspect(func(s *scheduler.Scheduler) { machine = s.Graph() }); err != nil {
		return err
	}
	var report api.UsageReport
	err := c.through(s.summing, func() error {
		log, view, err := c.svc.History(c.r.Context())
		if err != nil {
			return err
		}
		usage, err := log.Usage(c.r.Context(), view.Now(), f, runningJobs(view), periods)
		if err != nil {
			return unreadable(err)
		}
		report = usageReport(usage, capacityOf(machine))
		return nil
	})
	if err != nil {
		return err
	}
	return c.reply(http.StatusOK, report)
}

func runningJobs(view *scheduler.View) (running []history.Job) {
	for _, j := range view.Jobs(0, view.Stats().Jobs) {
		if j.Status == scheduler.Reserved {
			continue
		}
		job := history.Job{Owner: j.Owner, Queue: j.Queue, Submitted: j.Start, Start: j.Start}
		if r := view.Request(j.Request); r != nil {
			job.Submitted = r.Submitted.Unix()
		}
		if j.Slot != nil {
			job.Worker, job.Totals = j.Slot.Worker, j.Slot.Profile
		} else {
			job.Nodes, job.Totals = summarise(j.Allocation).Nodes, machine.Held(j.Allocation)
		}
		running = append(running, job)
	}
	return running
}

func capacityOf(g *graph.Graph) map[string]int64 {
	sizes := make([]int64, len(g.Types()))
	for v := range graph.Vertex(g.Len()) {
		if g.Has(v) {
			sizes[g.Type(v)] += g.Size(v)
		}
	}
	capacity := map[string]int64{}
	for typ, size := range sizes {
		if size > 0 {
			capacity[g.Types()[typ]] = size
		}
	}
	return capacity
}

func usageReport(u *history.Usage, capacity map[string]int64) api.UsageReport {
	describe := func(sum *history.Sum, seconds int64) api.UsageSum {
		described := api.UsageSum{Jobs: sum.Jobs, Started: sum.Started, MeanWait: sum.Waited / float64(max(sum.Started, 1)),
			MaxWait: sum.MaxWait, Seconds: sum.Seconds, Utilisation: map[string]float64{}}
		for typ, used := range sum.Seconds {
			if capacity[typ] > 0 {
				described.Utilisation[typ] = used / float64(capacity[typ]) / float64(max(seconds, 1))
			}
		}
		return described
	}
	byName := func(sums map[string]*history.Sum) (list []api.NamedUsage) {
		for _, name := range slices.Sorted(maps.Keys(sums)) {
			list = append(list, api.NamedUsage{Name: name, UsageSum: describe(sums[name], u.Until-u.Since)})
		}
		return list
	}
	report := api.UsageReport{Since: u.Since, Until: u.Until, Capacity: capacity, Ended: u.Ended,
		Total: describe(&u.Total, u.Until-u.Since), Owners: byName(u.Owners), Queues: byName(u.Queues)}
	for i := range u.Periods {
		start, end := u.Bounds(i)
		report.Periods = append(report.Periods, api.PeriodUsage{Start: start, End: end, UsageSum: describe(&u.Periods[i], end-start)})
	}
	return report
}

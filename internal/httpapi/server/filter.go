package server

import (
	"iter"
	"slices"
	"strings"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/format/hostlist"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/slots"
)

// filter is what a list of jobs or requests is narrowed to. It reads a view, so it holds up no command.
type filter struct {
	owner, queue, status string
	nodes                hostlist.List
	named                map[graph.Vertex]bool // whether a node is among nodes, for those seen so far
	counts               bool                  // a total is wanted, which takes a look at the whole list
}

// filter reads total=, owner=, queue=, node= and status=, which is one of those given.
func (q *query) filter(statuses ...string) *filter {
	f := &filter{owner: q.text("owner"), queue: q.text("queue"), status: q.text("status"), named: map[graph.Vertex]bool{}}
	f.counts = q.flag("total", true)
	if f.status != "" && !slices.Contains(statuses, f.status) {
		q.fail("status", "one of "+strings.Join(statuses, ", "))
	}
	var err error
	f.nodes, err = hostlist.Parse(q.text("node"))
	if err != nil {
		q.fail("node", `a name, or a hostlist such as "node[0-3]"`)
	}
	return f
}

func (f *filter) passesAll() bool {
	return f.owner == "" && f.queue == "" && f.status == "" && f.nodes.Len() == 0
}

func (f *filter) passes(owner, queue, status string) bool {
	return (f.owner == "" || f.owner == owner) && (f.queue == "" || f.queue == queue) && (f.status == "" || f.status == status)
}

func (f *filter) passesJob(view *scheduler.View, j *scheduler.Job) bool {
	switch {
	case !f.passes(j.Owner, j.Queue, string(j.Status)):
		return false
	case f.nodes.Len() == 0:
		return true
	case j.Slot != nil:
		worker := view.Worker(j.Slot.Worker)
		return f.nodes.Contains(j.Slot.Worker) || worker != nil && f.nodes.Contains(worker.Place[slots.LevelNode])
	}
	for node := range j.Allocation.Nodes() {
		named, known := f.named[node]
		if !known {
			named = f.nodes.Contains(j.Allocation.Graph().Name(node))
			f.named[node] = named
		}
		if named {
			return true
		}
	}
	return false
}

func (f *filter) passesRequest(r *scheduler.Request) bool {
	if r.Held {
		return f.passes(r.Owner, r.Queue, api.StatusHeld)
	}
	return f.passes(r.Owner, r.Queue, api.StatePending)
}

// pick returns up to limit of the items that pass and are due. If it counts, it goes on to the end, for how many pass.
func pick[Item any](items iter.Seq[Item], limit int, counts bool, passes, due func(Item) bool) (page []Item, total int) {
	for item := range items {
		if !passes(item) {
			continue
		}
		total++
		if len(page) < limit && due(item) {
			page = append(page, item)
		}
		if len(page) == limit && !counts {
			break
		}
	}
	return page, total
}

// jobs returns up to limit of the jobs that pass and come after an id, and how many pass in all.
func (f *filter) jobs(view *scheduler.View, after int64, limit int) (page []*scheduler.Job, total int) {
	if f.passesAll() {
		return view.Jobs(after, limit), view.Stats().Jobs
	}
	start := after
	if f.counts {
		start = 0
	}
	return pick(view.JobsAfter(start), limit, f.counts,
		func(j *scheduler.Job) bool { return f.passesJob(view, j) },
		func(j *scheduler.Job) bool { return j.ID > after })
}

// requests is jobs for the requests that wait.
func (f *filter) requests(view *scheduler.View, after scheduler.Position, limit int) (page []*scheduler.Request, total int) {
	if f.passesAll() {
		return view.Waiting(after, limit), view.Stats().Waiting
	}
	start := after
	if f.counts {
		start = scheduler.Position{}
	}
	page, total = pick(view.WaitingAfter(start), limit, f.counts, f.passesRequest,
		func(r *scheduler.Request) bool { return slices.Compare(r.Position[:], after[:]) > 0 })
	for i, r := range page {
		page[i] = view.Request(r.ID)
	}
	return page, total
}

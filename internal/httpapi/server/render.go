package server

import (
	"cmp"
	"sync"

	"github.com/slotwise/slotwise/internal/format/allocjson"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/traverser"
	"github.com/slotwise/slotwise/writers"
)

const defaultFormat = "rlite"

// renderer writes answers that hold allocations. They are what the server writes most, so they are
// appended in place, without reflection; the tests hold them to the types of package api.
type renderer struct {
	jsonAnswer
	pool   *sync.Pool
	writer *writers.Writer
	brief  bool
	output allocjson.Output // of the writer, for the allocation being written
}

var renderers = func() map[string]*sync.Pool {
	pools := map[string]*sync.Pool{}
	for _, format := range writers.Formats() {
		pools[format] = new(sync.Pool)
	}
	return pools
}()

// renderer returns one for the call's format= and brief=, or the first fault of the query so far.
// The answer is written between its begin and end.
func (c *call) renderer() (*renderer, error) {
	format, brief := cmp.Or(c.query.text("format"), defaultFormat), c.query.flag("brief", false)
	if c.query.err != nil {
		return nil, c.query.err
	}
	pool := renderers[format]
	if pool != nil {
		if r, ok := pool.Get().(*renderer); ok {
			r.brief = brief
			return r, nil
		}
	}
	writer, err := writers.New(format)
	if err != nil {
		return nil, invalid(err)
	}
	return &renderer{pool: pool, writer: writer, brief: brief}, nil
}

func (r *renderer) end(c *call) {
	streamed := c.status != 0
	r.jsonAnswer.end(c)
	if !streamed { // or else the writer's scratch space is as large as the allocation was
		r.pool.Put(r)
	}
}

// sendJob answers with one job.
func (r *renderer) sendJob(c *call, status int, j *scheduler.Job, warnings []string) {
	r.begin(c, status)
	r.job(j, warnings)
	r.end(c)
}

// sendRequest answers with one slot request.
func (r *renderer) sendRequest(c *call, status int, q *scheduler.Request, why api.Refusal, warnings []string) {
	r.begin(c, status)
	r.request(q, why, warnings)
	r.end(c)
}

// nextItem starts an item of the open array, and reports whether the caller is still there to read it.
func (r *renderer) nextItem() bool {
	r.out = allocjson.Separate(r.spool.Spill(r.out))
	return r.spool.Err == nil
}

func (r *renderer) raw(s string) { r.out = append(r.out, s...) }

// key starts a member of the open object.
func (r *renderer) key(name string) {
	r.out = append(append(append(allocjson.Separate(r.out), '"'), name...), `": `...)
}

func (r *renderer) text(name, value string) {
	r.key(name)
	r.out = allocjson.AppendString(r.out, value)
}

func (r *renderer) textIfAny(name, value string) {
	if value != "" {
		r.text(name, value)
	}
}

func (r *renderer) number(name string, n int64) {
	r.key(name)
	r.out = allocjson.AppendInt(r.out, "", n)
}

// time writes null for a time of 0.
func (r *renderer) time(name string, unix int64) {
	if unix != 0 {
		r.number(name, unix)
		return
	}
	r.key(name)
	r.raw("null")
}

// value writes a member that is too rare to be worth appending in place.
func (r *renderer) value(name string, value any) {
	data, _ := encode(value) // the types of package api have only strings and numbers
	r.key(name)
	r.out = append(r.out, data...)
}

// resources writes the member "resources". If the format cannot show a, that is an empty object.
func (r *renderer) resources(a *traverser.Allocation) {
	r.key("resources")
	r.output = allocjson.Output{}
	_ = r.writer.Stream((*embedder)(r), a) // either nothing was written, or the caller has gone
	if !r.output.Begun() {
		r.raw("{}")
	}
}

// embedder puts a writer's output into the answer, as one JSON value.
type embedder renderer

func (e *embedder) Write(piece []byte) (int, error) {
	e.out = e.spool.Spill(e.output.Append(e.out, piece))
	return len(piece), e.spool.Err
}

// job writes an [api.Job].
func (r *renderer) job(j *scheduler.Job, warnings []string) {
	r.raw("{")
	if j.ID != 0 {
		r.number("id", j.ID)
	}
	r.text("status", string(j.Status))
	r.number("start", j.Start)
	r.time("end", j.End)
	r.textIfAny("owner", j.Owner)
	r.textIfAny("request", j.Request)
	r.textIfAny("queue", j.Queue)
	if j.PreemptAt != 0 {
		r.number("preempt_at", j.PreemptAt)
	}
	r.textIfAny("reason", j.Reason)
	if a := j.Resources(); r.brief {
		r.value("summary", summarise(a))
	} else {
		r.resources(a)
		r.out = allocjson.AppendChoices(allocjson.Separate(r.out), a, &r.spool)
	}
	if j.Slot != nil {
		r.value("worker_slot", j.Slot)
	}
	if len(warnings) > 0 {
		r.value("warnings", warnings)
	}
	r.raw("}")
}

func (r *renderer) jobs(list []*scheduler.Job) {
	r.key("jobs")
	r.raw("[")
	for _, j := range list {
		if r.nextItem() {
			r.job(j, nil)
		}
	}
	r.raw("]")
}

// request writes an [api.Request].
func (r *renderer) request(q *scheduler.Request, why api.Refusal, warnings []string) {
	r.raw("{")
	r.text("id", q.ID)
	r.text("state", string(q.State))
	r.key("job")
	if len(q.Jobs) == 0 {
		r.raw("null")
	} else {
		r.job(q.Jobs[0], warnings)
	}
	if q.Bulk && len(q.Jobs) > 0 {
		r.jobs(q.Jobs)
	}
	r.text("reason", q.Reason)
	r.text("cause", q.Cause)
	r.time("estimated_start", q.EstimatedStart)
	r.text("mode", string(q.Mode))
	r.number("priority", int64(q.Priority))
	r.textIfAny("group", q.Group)
	r.textIfAny("owner", q.Owner)
	r.number("submitted", q.Submitted.Unix())
	r.time("deadline", max(q.Deadline.Unix(), 0))
	r.textIfAny("queue", q.Queue)
	if q.Held {
		r.key("held")
		r.raw("true")
	}
	warnings = append(q.Warnings(), warnings...)
	if q.State == scheduler.Pending && len(warnings) > 0 {
		r.value("warnings", warnings)
	}
	r.textIfAny("explanation", why.Explanation)
	if why.Shortfalls != nil {
		r.value("shortfalls", why.Shortfalls)
	}
	if why.EarliestStart != nil {
		r.number("earliest_start", *why.EarliestStart)
	}
	r.raw("}")
}

package flux

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/flux/broker"
	"github.com/slotwise/slotwise/internal/flux/fluxtest"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/traverser"
)

const easy = `{"sched-fluxion-qmanager": {"queue-policy": "easy"}}`

// instance is a test broker and the scheduler that serves it.
type instance struct {
	*fluxtest.Broker
	t       *testing.T
	options Options
	service atomic.Pointer[service.Service]

	logLock sync.Mutex
	log     bytes.Buffer
}

func newInstance(t *testing.T, r string) *instance {
	t.Parallel()
	in := &instance{Broker: fluxtest.New(t, r), t: t}
	in.Config = easy
	in.options = Options{URI: in.URI, Pace: 10 * time.Millisecond, Online: in.service.Store, Offline: func(error) {}}
	in.options.Service.Logger = slog.New(slog.NewTextHandler(in, nil))
	in.options.Service.Config.Matching.Rules = traverser.Full
	return in
}

func (in *instance) Write(line []byte) (int, error) {
	in.logLock.Lock()
	defer in.logLock.Unlock()
	return in.log.Write(line)
}

func (in *instance) wantLogged(text string) {
	in.t.Helper()
	in.logLock.Lock()
	defer in.logLock.Unlock()
	if !strings.Contains(in.log.String(), text) {
		in.t.Errorf("the log lacks %q:\n%s", text, &in.log)
	}
}

// start runs the scheduler until the test ends.
func (in *instance) start() *instance {
	in.t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := Run(ctx, in.options); err != nil {
			in.t.Error(err)
		}
	})
	in.t.Cleanup(func() {
		stop()
		running.Wait()
		if strings.Contains(in.log.String(), "the scheduler refused") || in.t.Failed() {
			in.t.Errorf("the log:\n%s", &in.log)
		}
	})
	in.Session(1)
	return in
}

// spec returns a jobspec as Flux writes it, with members of attributes.system.
func spec(resources string, system ...string) string {
	return fmt.Sprintf(`{"version": 1, "resources": [%s], "tasks": [{"command": ["app"], "slot": "task", "count": {"per_slot": 1}}],
		"attributes": {"system": {%s}}}`, resources, strings.Join(append(system, `"cwd": "/"`), ", "))
}

func amount(typ string, n int) string { return fmt.Sprintf(`{"type": %q, "count": %d}`, typ, n) }

func slots(n int, with ...string) string {
	return fmt.Sprintf(`{"type": "slot", "count": %d, "label": "task", "with": [%s]}`, n, strings.Join(with, ", "))
}

func cores(n int) string { return slots(n, amount("core", 1)) }

func nodes(n int) string {
	return fmt.Sprintf(`{"type": "node", "count": %d, "exclusive": true, "with": [%s]}`, n, cores(1))
}

func lasting(seconds int) string { return fmt.Sprintf(`"duration": %d`, seconds) }

func on(hosts string) string { return fmt.Sprintf(`"constraints": {"hostlist": [%q]}`, hosts) }

func (in *instance) submit(id int, jobspec string) { in.Change(func() { in.Alloc(id, 16, jobspec) }) }

func (in *instance) free(id int, ranks ...int64) { in.Change(func() { in.Free(id, ranks...) }) }

func (in *instance) update(payload string) { in.Change(func() { in.Update(0, payload) }) }

// reaches waits for a job to be answered, and returns it.
func (in *instance) reaches(id int, want fluxtest.State) (job fluxtest.Job) {
	in.t.Helper()
	in.Until(fmt.Sprintf("job %d is %s", id, want), func() bool {
		job = *in.Job(id)
		return job.State != fluxtest.Waiting
	})
	if job.State != want {
		in.t.Fatalf("job %d is %s, want %s; %s", id, job.State, want, job.Note)
	}
	return job
}

// runsOn waits for a job to start, on given hosts unless that is "".
func (in *instance) runsOn(id int, hosts string) fluxtest.Job {
	in.t.Helper()
	job := in.reaches(id, fluxtest.Running)
	if got := job.Execution.Nodes(); hosts != "" && got != hosts {
		in.t.Errorf("job %d runs on %s, want %s", id, got, hosts)
	}
	return job
}

func (in *instance) run(id int, jobspec string) fluxtest.Job {
	in.t.Helper()
	in.submit(id, jobspec)
	return in.runsOn(id, "")
}

// settled returns the scheduler's state once it has applied all that was sent.
func (in *instance) settled() *scheduler.View {
	in.t.Helper()
	in.Call(broker.User, "feasibility.check", `{"jobspec": `+spec(cores(1))+`}`)
	view, err := in.service.Load().View(in.t.Context())
	if err != nil {
		in.t.Fatal(err)
	}
	return view
}

func (in *instance) waits(ids ...int) {
	in.t.Helper()
	view := in.settled()
	for _, id := range ids {
		if r := view.Request(jobID(id).String()); r == nil || r.State != scheduler.Pending {
			in.t.Fatalf("job %d does not wait: %+v", id, r)
		}
	}
}

// annotation waits for an annotation of a job to pass a test.
func (in *instance) annotation(id int, key string, passes func(value any) bool) {
	in.t.Helper()
	in.Until(fmt.Sprintf("job %d has the right %s", id, key), func() bool { return passes(in.Job(id).Annotations[key]) })
}

func (in *instance) estimateIs(id int, want float64) {
	in.t.Helper()
	in.annotation(id, "t_estimate", func(value any) bool {
		got, _ := value.(float64)
		return got > want-3 && got < want+3
	})
}

func containing(text string) func(any) bool {
	return func(value any) bool { return value != nil && strings.Contains(fmt.Sprint(value), text) }
}

// hold keeps the requests for a topic unanswered, until release answers them as Flux would.
type hold struct {
	in       *instance
	requests []*broker.Message
}

func (in *instance) hold(topic string) *hold {
	h := &hold{in: in}
	in.Change(func() {
		in.Intercept = func(m *broker.Message) bool {
			if m.Topic == topic {
				h.requests = append(h.requests, m)
			}
			return m.Topic == topic
		}
	})
	return h
}

func (h *hold) await(n int) {
	h.in.t.Helper()
	h.in.Until(fmt.Sprintf("%d requests are held", n), func() bool { return len(h.requests) >= n })
}

func (h *hold) release() {
	h.in.Change(func() {
		h.in.Intercept = nil
		for _, m := range h.requests {
			h.in.Serve(m)
		}
	})
}

//go:build unix

package durability

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/testutil/etcdtest"
)

// leader waits until one of the servers leads.
func leader(t *testing.T, servers ...*server) (found *server) {
	t.Helper()
	eventually(t, "a leader", func() bool {
		for _, found = range servers {
			var health api.Health
			found.send(request{method: "GET", path: "/readyz"}, &health)
			if health.Role == "leader" {
				return true
			}
		}
		return false
	})
	return found
}

// The operations of a history, each with its outcome.
type (
	granted struct {
		job   int64
		cores []string
	}
	refused  struct{ cores int }
	released struct{ job int64 }
	listed   struct{ holders map[string]int64 }
)

// machine is the state of the service as one process with a perfect memory would have it.
type machine struct {
	lastJob int64
	holders map[string]int64 // by core
}

func (m machine) step(operation any) (legal bool, next machine) {
	switch op := operation.(type) {
	case granted:
		next = machine{op.job, maps.Clone(m.holders)}
		for _, core := range op.cores {
			next.holders[core] = op.job
		}
		return op.job > m.lastJob && len(next.holders) == len(m.holders)+len(op.cores), next
	case refused:
		return machineCores-len(m.holders) < op.cores, m
	case released:
		next = machine{m.lastJob, maps.Clone(m.holders)}
		maps.DeleteFunc(next.holders, func(_ string, job int64) bool { return job == op.job })
		return len(next.holders) < len(m.holders), next
	case listed:
		return maps.Equal(op.holders, m.holders), m
	}
	return false, m
}

var model = porcupine.Model{
	Init: func() any { return machine{holders: map[string]int64{}} },
	Step: func(state, operation, _ any) (bool, any) { return state.(machine).step(operation) },
	Equal: func(a, b any) bool {
		x, y := a.(machine), b.(machine)
		return x.lastJob == y.lastJob && maps.Equal(x.holders, y.holders)
	},
}

// history records what the callers of one service were told.
type history struct {
	t     *testing.T
	began time.Time
	keys  atomic.Int64

	mu         sync.Mutex
	operations []porcupine.Operation
}

func (h *history) now() int64 { return int64(time.Since(h.began)) }

func (h *history) record(call int64, operation any) {
	end := h.now()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, porcupine.Operation{Input: operation, Call: call, Return: end})
}

func (h *history) length() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.operations)
}

// caller repeats each operation, going round the servers, until it knows the outcome.
type caller struct {
	*history
	servers []*server
	at      int
	timeout time.Duration // of one try
}

// insist returns the first status that is final. doubt says that an earlier try may have taken effect, or may yet.
func (c *caller) insist(r request, answer any, final func(status int, doubt bool) bool) int {
	r.timeout = c.timeout
	for try, giveUp := 0, time.Now().Add(patience); ; try++ {
		status := c.servers[c.at%len(c.servers)].send(r, answer)
		if final(status, try > 0) {
			return status
		}
		if status != 0 && status != http.StatusServiceUnavailable && status != http.StatusConflict || time.Now().After(giveUp) {
			c.t.Errorf("%s %s: got status %d on try %d", r.method, r.path, status, try+1)
			return 0
		}
		c.at++
		time.Sleep(20 * time.Millisecond)
	}
}

// match returns the job's id, or 0 if the machine is busy.
func (c *caller) match(cores int) int64 {
	var job api.Job
	call := c.now()
	// A refusal does not use up the key, so only a grant settles a try that may still be on its way.
	status := c.insist(match(cores, fmt.Sprint("key", c.keys.Add(1))), &job, func(status int, doubt bool) bool {
		return status/100 == 2 || status == http.StatusConflict && !doubt
	})
	if status == http.StatusConflict {
		c.record(call, refused{cores})
	} else {
		c.record(call, granted{job.ID, coresOf(&job)})
	}
	return job.ID
}

func (c *caller) release(job int64) {
	call := c.now()
	c.insist(release(job), nil, func(status int, doubt bool) bool {
		return status == http.StatusNoContent || status == http.StatusNotFound && doubt
	})
	c.record(call, released{job})
}

func (c *caller) list() {
	var list api.JobList
	call := c.now()
	c.insist(listJobs, &list, func(status int, _ bool) bool { return status == http.StatusOK })
	holders := map[string]int64{}
	for _, job := range list.Jobs {
		for _, core := range coresOf(&job) {
			if holders[core] != 0 {
				c.t.Errorf("jobs %d and %d both hold %s", holders[core], job.ID, core)
			}
			holders[core] = job.ID
		}
	}
	c.record(call, listed{holders})
}

func TestFailover(t *testing.T) {
	endpoint := etcdtest.Start(t).Endpoint
	servers := []*server{start(t, "--etcd", endpoint), start(t, "--etcd", endpoint), start(t, "--etcd", endpoint)}
	h := &history{t: t, began: time.Now()}
	newCaller := func(timeout time.Duration, servers ...*server) *caller {
		return &caller{history: h, servers: servers, timeout: timeout}
	}
	// This job stays to the end. It leaves room for five of the load's, and for a few of one core.
	newCaller(patience, leader(t, servers...)).match(1)

	var load sync.WaitGroup
	var finished atomic.Bool
	defer load.Wait()
	defer finished.Store(true)
	for i := range 8 {
		c := newCaller(2*time.Second, servers...)
		load.Go(func() {
			for c.at = i; !finished.Load() && !t.Failed(); c.at++ {
				job := c.match(12)
				c.list()
				if job != 0 {
					c.release(job)
				}
			}
		})
	}
	work := func(operations int) {
		enough := h.length() + operations
		eventually(t, "the load", func() bool { return h.length() >= enough || t.Failed() })
	}
	alive := servers
	// depose sends the leader a signal, and returns once the others have stored a change.
	depose := func(signal syscall.Signal) (old *server, others []*server) {
		work(300)
		old = leader(t, alive...)
		others = slices.DeleteFunc(slices.Clone(alive), func(s *server) bool { return s == old })
		began := time.Now()
		old.signal(signal)
		next := leader(t, others...)
		newCaller(patience, next).match(1)
		t.Logf("leader %v: service resumed after %v", signal, time.Since(began).Round(10*time.Millisecond))
		return old, others
	}

	paused, _ := depose(syscall.SIGSTOP)
	// These wait in its sockets, and meet a process that may still believe that it leads.
	var stale sync.WaitGroup
	for range 3 {
		stale.Go(func() { newCaller(patience, paused).match(1) })
		stale.Go(newCaller(patience, paused).list)
	}
	work(20) // few, as each caller loses a timeout whenever it turns to the paused server
	paused.signal(syscall.SIGCONT)
	stale.Wait()

	_, alive = depose(syscall.SIGKILL)
	_, alive = depose(syscall.SIGTERM)
	work(300)
	finished.Store(true)
	load.Wait()

	// What a new process finds in etcd shows whether anyone wrote out of turn.
	alive[0].stop(t)
	newCaller(patience, start(t, "--etcd", endpoint)).list()
	if result := porcupine.CheckOperationsTimeout(model, h.operations, patience); result != porcupine.Ok {
		t.Fatalf("the check for linearizability of %d operations gave: %s", len(h.operations), result)
	}
	t.Logf("%d operations are linearizable", len(h.operations))

	h.record(h.now(), listed{})
	if porcupine.CheckOperationsTimeout(model, h.operations, time.Second) == porcupine.Ok {
		t.Error("the model accepts a history in which all jobs are lost")
	}
}

func TestStandbysOutlastAFullEtcd(t *testing.T) {
	t.Parallel()
	etcd := etcdtest.Start(t, "--quota-backend-bytes=4000000")
	first := leader(t, start(t, "--etcd", etcd.Endpoint))
	first.must(t, http.StatusCreated, match(1, ""), nil)
	standby := start(t, "--etcd", etcd.Endpoint)
	etcd.Fill()
	first.stop(t)
	late := start(t, "--etcd", etcd.Endpoint)
	for _, s := range []*server{standby, late} {
		s.awaitLog(t, "compact and defragment etcd, then disarm its alarm", 1)
		s.must(t, http.StatusServiceUnavailable, listJobs, nil)
	}

	file, folder := filepath.Join(t.TempDir(), "backup"), t.TempDir()
	run(t, "", "backup", "--etcd", etcd.Endpoint, file)
	run(t, "there is no store", "backup", "--etcd", etcd.Endpoint, "--etcd-prefix", "/typo/", file)
	run(t, "", "restore", "--data", folder, file)
	etcd.MakeRoom()
	for _, s := range []*server{start(t, "--data", folder), leader(t, standby, late)} {
		if jobs := s.jobs(t); len(jobs) != 1 {
			t.Errorf("%s has the jobs %+v, want one", s.url, jobs)
		}
		s.must(t, http.StatusCreated, match(1, ""), nil)
	}
}

func TestEtcdWithAPassword(t *testing.T) {
	t.Parallel()
	const password = "hunter2"
	etcd, dir := etcdtest.Start(t, "--bcrypt-cost=4"), t.TempDir()
	etcd.RequireUser("app", password, "/slotwise/")
	file := func(name, content string) string {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	good, wrong := file("good", password+"\r\n"), file("wrong", password+"0")
	settings := file("c.yaml", fmt.Sprintf("{etcd: %q, etcd_user: app, etcd_password_file: good}", etcd.Endpoint))
	s := leader(t, start(t, "--config", settings, "--log-level=debug"))
	s.must(t, http.StatusCreated, match(1, ""), nil)
	run(t, "", "backup", "--config", settings, filepath.Join(dir, "backup"))
	s.stop(t)
	said := s.log.String()

	inURL := strings.Replace(etcd.Endpoint, "//", "//app:"+password+"@", 1)
	for _, test := range []struct {
		says   string
		status int
		flags  []string
	}{
		{"--etcd-user", 1, []string{"--etcd", etcd.Endpoint}},
		{"authentication failed", 1, []string{"--config", settings, "--etcd-password-file", wrong}},
		{"a role that may", 1, []string{"--config", settings, "--etcd-prefix", "/other/"}},
		{"absent", 2, []string{"--config", settings, "--etcd-password-file", filepath.Join(dir, "absent")}},
		{"together", 2, []string{"--etcd", etcd.Endpoint, "--etcd-password-file", good}},
		{"the name alone", 2, []string{"--config", settings, "--etcd-user", "app:" + password}},
		{"a password in it", 2, []string{"--etcd", inURL}},
		{"a password in it", 2, []string{"--etcd", strings.Replace(inURL, "@", ",x@", 1)}},
		{"is empty", 2, []string{"--etcd", inURL + ","}},
		{"no user", 2, []string{"--memory", "--advertise", inURL}},
		{"invalid YAML", 2, []string{"--config", file("broken.yaml", "etcd: ["+inURL+"]]")}},
	} {
		cmd := command(t.Context(), t, serveArgs(test.flags...)...)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != test.status || !strings.Contains(string(out), test.says) {
			t.Errorf("%q: got %v and %s; want status %d and %q", test.flags, cmd.ProcessState, out, test.status, test.says)
		}
		said += string(out)
	}
	if strings.Contains(said, password) {
		t.Errorf("the password was printed:\n%s", said)
	}
}

//go:build unix

package elastic

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/testutil/programtest"
)

// fleet is a catalogue whose workers note their process ids in a folder.
type fleet struct {
	t           *testing.T
	dir, config string
}

func newFleet(t *testing.T) fleet {
	f := fleet{t: t, dir: t.TempDir()}
	start := fmt.Sprintf(`[sh, -c, 'echo $$ >>"$0/$1"; exec "$2" worker', %q, "{id}", %q]`, f.dir, programtest.Slotwise)
	f.config = fmt.Sprintf(`
mode: tasks
heartbeat_timeout: 4s
worker_idle_timeout: 500ms
catalogue:
  - {name: small, total: {cpu_milli: 2000}, default_slots: 2, cost: 2, start: %[1]s}
  - {name: large, total: {cpu_milli: 4000}, default_slots: 4, cost: 3, start: %[1]s}
`, start)
	t.Cleanup(func() {
		for _, pid := range f.pids("*") {
			if t.Failed() && alive(pid) {
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
		}
	})
	return f
}

func (f fleet) pids(id string) (pids []int) {
	files, err := filepath.Glob(filepath.Join(f.dir, id))
	check(f.t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		check(f.t, err)
		for word := range strings.FieldsSeq(string(content)) {
			pid, err := strconv.Atoi(word)
			check(f.t, err)
			pids = append(pids, pid)
		}
	}
	return pids
}

// alive counts a zombie too.
func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

// job has 12 tasks in 6 slots of one core. Without balancing, three of them would hold 3 tasks and three 1.
const job = `{"vertices": [
  {"id": "source", "parallelism": 3, "profile": {"cpu_milli": 1000}},
  {"id": "map", "parallelism": 6, "inputs": [{"id": "source"}]},
  {"id": "sink", "parallelism": 3, "inputs": [{"id": "map"}]}]}`

func (s server) submitJob(t *testing.T) {
	check(t, s.Do(t.Context(), client.Call{Method: "POST", Path: "/v1/dataflows", Query: url.Values{"id": {"d"}}, Body: []byte(job)}, nil))
}

func (s server) endJob(t *testing.T) {
	check(t, s.Do(t.Context(), client.Call{Method: "DELETE", Path: "/v1/dataflows/d"}, nil))
	eventually(t, "all workers were released", func() bool { return len(s.workers(t)) == 0 })
}

// placed waits until the job has all its slots, none of them on one worker, and checks that they are even.
func (s server) placed(t *testing.T, without string) (d api.Dataflow) {
	t.Helper()
	eventually(t, "the job was placed", func() bool {
		d = api.Dataflow{}
		check(t, s.Do(t.Context(), client.Call{Method: "GET", Path: "/v1/dataflows/d"}, &d))
		return d.State == api.StateGranted && !slices.ContainsFunc(d.Slots, func(slot api.DataflowSlot) bool { return slot.Worker == without })
	})
	var got []string
	for _, w := range s.workers(t) {
		got = append(got, fmt.Sprintf("%s %s: %d tasks on %d millicores", w.State, w.Type, w.Tasks, w.Total["cpu_milli"]))
	}
	slices.Sort(got)
	want := []string{"registered large: 8 tasks on 4000 millicores", "registered small: 4 tasks on 2000 millicores"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("workers (-want +got):\n%s", diff)
	}
	for _, slot := range d.Slots {
		if len(slot.Tasks) != 2 {
			t.Errorf("a slot holds %v, want 2 tasks", slot.Tasks)
		}
	}
	return d
}

func TestWorkersComeAreReplacedAndGo(t *testing.T) {
	f := newFleet(t)
	s := serve(t, f.config, "--data", t.TempDir())
	if workers := s.workers(t); len(workers) > 0 {
		t.Fatalf("before any job there are the workers %v", workers)
	}
	s.submitJob(t)
	before := s.placed(t, "")

	victim := before.Slots[0].Worker
	check(t, syscall.Kill(f.pids(victim)[0], syscall.SIGKILL))
	for i, slot := range s.placed(t, victim).Slots {
		if old := before.Slots[i]; old.Worker != victim && slot.Request != old.Request {
			t.Errorf("slot %d was asked for again, though its worker %s lived", i, old.Worker)
		}
	}

	s.endJob(t)
	eventually(t, "all their processes were reaped", func() bool { return !slices.ContainsFunc(f.pids("*"), alive) })
	if pids := f.pids("*"); len(pids) != 3 {
		t.Errorf("the workers' processes were %v; want 3", pids)
	}
}

func TestStartedWorkersOutliveTheServer(t *testing.T) {
	f, data := newFleet(t), t.TempDir()
	s := serve(t, f.config, "--data", data)
	s.submitJob(t)
	before := s.placed(t, "")
	old := s.Program
	s = s.restart(t, f.config, "--data", data)
	if diff := cmp.Diff(before, s.placed(t, "")); diff != "" {
		t.Errorf("the job after a restart (-before +after):\n%s", diff)
	}
	// They are no children of the new server, so it can only tell them.
	s.endJob(t)
	eventually(t, "both stopped", func() bool { return strings.Count(old.Log(), "no more use for this worker") == 2 })
	if pids := f.pids("*"); len(pids) != 2 {
		t.Errorf("the workers' processes were %v; want 2", pids)
	}
}

func TestServerInMemoryTakesItsWorkersWithIt(t *testing.T) {
	f := newFleet(t)
	s := serve(t, f.config, "--memory", "--minimum", "cpu_milli=2000")
	s.AwaitLog(t, "msg=registered")
	s.Stop(time.Minute)
	if pids := f.pids("*"); len(pids) != 1 || alive(pids[0]) {
		t.Errorf("the workers' processes were %v; want 1, and gone", pids)
	}
}

func TestOwnWorkerRegistersAgainAndDeregisters(t *testing.T) {
	const config = "heartbeat_timeout: 2s"
	s := serve(t, config, "--memory")
	w := run(t, "worker", "--server", s.URL, "--node", "n1", "--rack", "r1", "--total", "cpu_milli=3000,gpu=1", "--default-slots", "3")
	total := map[string]int64{"cpu_milli": 3000, "gpu": 1}
	want := []api.Worker{{ID: "n1", State: "registered", Total: total, Free: total, DefaultSlots: 3,
		Place: map[string]string{"node": "n1", "rack": "r1"}, Jobs: []int64{}, TimeoutSeconds: 2}}
	anyTime := cmpopts.IgnoreFields(api.Worker{}, "LastHeard", "SilentSeconds")
	for _, forget := range []func(){func() {}, func() { s = s.restart(t, config, "--memory") }} {
		forget()
		eventually(t, "it registered", func() bool { return len(s.workers(t)) > 0 })
		if diff := cmp.Diff(want, s.workers(t), anyTime); diff != "" {
			t.Errorf("workers (-want +got):\n%s", diff)
		}
	}

	twin := run(t, "worker", "--server", s.URL, "--id", "n1", "--total", "cpu_milli=1")
	if twin.AwaitLog(t, "already registered"); twin.Wait() == nil {
		t.Error("a second worker with the same id succeeded")
	}
	unasked := run(t, "worker", "--server", s.URL, "--id", "small-1", "--type", "small")
	check(t, unasked.Wait())
	if diff := cmp.Diff(want, s.workers(t), anyTime); diff != "" {
		t.Errorf("workers after two that were refused (-want +got):\n%s", diff)
	}

	w.Stop(time.Minute)
	if check(t, w.Wait()); len(s.workers(t)) > 0 || !strings.Contains(w.Log(), "deregistered") {
		t.Error("it did not deregister")
	}
}

func TestWorkerExitsAsItsCommandDid(t *testing.T) {
	s := serve(t, "", "--memory")
	for script, want := range map[string]int{"exit 7": 7, "kill -KILL $$": 128 + 9} {
		err := run(t, "worker", "--server", s.URL, "--", "sh", "-c", script).Wait()
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != want {
			t.Errorf("%s: got %v, want the status %d", script, err, want)
		}
	}
}

func TestHostsAreFreedOnlyOnceTheCommandHasStopped(t *testing.T) {
	for name, start := range map[string]string{
		"the start command is the worker":       `exec "$@"`,
		"it leaves the worker behind, like ssh": `"$@" &`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			// The command takes its time to stop, and then notes whether the worker is still on the books.
			command := `trap 'sleep 1; "$1" jobs >"$0/jobs"; mv "$0/jobs" "$0/stopped"; exit' TERM; touch "$0/ready"; while sleep 0.1; do :; done`
			s := serve(t, fmt.Sprintf(`
heartbeat_timeout: 20s
worker_idle_timeout: 100ms
catalogue:
  - name: node
    total: {cpu_milli: 1000}
    jobspec: {resources: [{type: slot, count: 1, with: [{type: node, count: 1}]}]}
    start: [sh, -c, %q, sh, %q, worker, --ready, %q, --, sh, -c, %q, %q, %[2]q]
`, start, programtest.Slotwise, "test -e "+dir+"/ready", command, dir), "--memory")
			_, err := s.Submit(t.Context(), client.Submission{ID: "a", Body: []byte(`{"profile": {"cpu_milli": 1}}`)}, client.View{})
			check(t, err)
			s.AwaitLog(t, "msg=registered")
			check(t, s.Cancel(t.Context(), "a", "", ""))
			s.AwaitLog(t, "msg=deregistered")
			jobs, err := os.ReadFile(filepath.Join(dir, "stopped"))
			check(t, err)
			if !strings.Contains(string(jobs), "worker:node-") {
				t.Errorf("while the command ran, the jobs were only:\n%s", jobs)
			}
			if workers := s.workers(t); len(workers) > 0 {
				t.Errorf("%v are left", workers)
			}
		})
	}
}

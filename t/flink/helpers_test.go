//go:build unix

// Package flink tests `slotwise flink` and `slotwise plan URL` as programs, on loopback: against
// answers that were recorded from Flink 2.2, and with -flink against a real one.
package flink

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/testutil"
	"github.com/slotwise/slotwise/internal/testutil/programtest"
)

func TestMain(m *testing.M) { programtest.Main(m) }

var check = testutil.Check

// site is a service that starts TaskManagers of two types.
type site struct {
	t      *testing.T
	server programtest.Server
	dir    string
	idle   time.Duration
}

// newSite takes more settings, the arguments of `slotwise worker` before --, and the shell command of a TaskManager.
func newSite(t *testing.T, idle time.Duration, settings string, agentArgs []string, taskManager string) *site {
	s := &site{t: t, dir: t.TempDir(), idle: idle}
	script := `echo $$ >"$0/$SLOTWISE_WORKER_ID.pid"; exec ` + taskManager
	start, err := json.Marshal(slices.Concat([]string{programtest.Slotwise, "worker"}, agentArgs, []string{"--", "sh", "-c", script, s.dir, "{total.flink_slots}"}))
	check(t, err)
	s.server = programtest.Serve(t, fmt.Sprintf(`
worker_idle_timeout: %s
quiet: 200ms
catalogue:
  - {name: small, total: {flink_slots: 2}, cost: 2, start: %[2]s}
  - {name: large, total: {flink_slots: 4}, cost: 3, start: %[2]s}
%s
`, idle, start, settings), "--memory")
	return s
}

func (s *site) bridge(flink string, args ...string) programtest.Program {
	return programtest.Run(s.t, append([]string{programtest.Slotwise, "flink", flink, "--server", s.server.URL}, args...)...)
}

func (s *site) workers() []api.Worker {
	workers, err := s.server.Workers(s.t.Context())
	check(s.t, err)
	return workers
}

// books describes each worker by its type and the slots that are held there, as "large:4 small:0".
func (s *site) books() string {
	var all []string
	for _, w := range s.workers() {
		all = append(all, fmt.Sprintf("%s:%d", w.Type, len(w.Jobs)))
		if w.State != "registered" {
			all[len(all)-1] += ":" + w.State
		}
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

// expect waits for the books, and returns the ids of the workers in order of registration.
func (s *site) expect(what, books string) (ids []string) {
	s.t.Helper()
	programtest.Await(s.t, what, books, s.books)
	for _, w := range s.workers() {
		ids = append(ids, w.ID)
	}
	return ids
}

// expectSteady checks that the books stay as they are, for longer than an idle worker is kept.
func (s *site) expectSteady(what, books string) {
	s.t.Helper()
	before := s.expect(what, books)
	time.Sleep(s.idle * 3 / 2)
	if got := s.books(); got != books || !slices.Equal(before, s.expect(what, books)) {
		s.t.Fatalf("%s: the workers %v with %q did not stay; now there is %q", what, before, books, got)
	}
}

// pidFiles returns one for each TaskManager that has been started.
func (s *site) pidFiles() []string {
	files, err := filepath.Glob(filepath.Join(s.dir, "*.pid"))
	check(s.t, err)
	return files
}

func (s *site) pid(worker string) (pid int) {
	programtest.Await(s.t, "the TaskManager runs", true, func() bool {
		content, _ := os.ReadFile(filepath.Join(s.dir, worker+".pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(content)))
		return pid > 0
	})
	return pid
}

// kill ends the TaskManager of a worker, and waits until the service knows.
func (s *site) kill(worker string) {
	check(s.t, syscall.Kill(s.pid(worker), syscall.SIGKILL))
	programtest.Await(s.t, "the killed worker is listed", false, func() bool {
		return slices.ContainsFunc(s.workers(), func(w api.Worker) bool { return w.ID == worker })
	})
}

// expectAllGone waits for all workers and their processes to end, and returns how many there have been.
func (s *site) expectAllGone() (started int) {
	s.t.Helper()
	s.expect("at the end", "")
	files := s.pidFiles()
	for _, file := range files {
		pid := s.pid(strings.TrimSuffix(filepath.Base(file), ".pid"))
		programtest.Await(s.t, file+" runs", false, func() bool { return syscall.Kill(pid, 0) == nil })
	}
	return len(files)
}

// plan runs `slotwise plan`.
func plan(args ...string) (stdout, stderr string, err error) {
	var out, log bytes.Buffer
	cmd := exec.Command(programtest.Slotwise, append([]string{"plan"}, args...)...)
	cmd.Stdout = &out
	cmd.Stderr = &log
	err = cmd.Run()
	return out.String(), log.String(), err
}

type planJSON struct {
	Workers  []string
	Vertices []struct {
		ID, Name string
		Weight   float64
	}
	Flink struct {
		TasksOfWorker [][]string `json:"tasks_of_worker"`
	}
}

func planAsJSON(t *testing.T, args ...string) (result planJSON) {
	t.Helper()
	out, log, err := plan(append(args, "--format", "json")...)
	if err != nil || log != "" {
		t.Fatalf("slotwise plan: %v: %s", err, log)
	}
	check(t, json.Unmarshal([]byte(out), &result))
	return result
}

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
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/agent/child"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

var slotwise string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "flink")
	if err == nil {
		defer os.RemoveAll(dir)
		slotwise = filepath.Join(dir, "slotwise")
		build := exec.Command("go", "build", "-o", slotwise, "../../cmd/slotwise")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "building slotwise:", err)
		os.RemoveAll(dir)
		os.Exit(1)
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SLOTWISE_") {
			os.Unsetenv(name)
		}
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await waits until get returns want.
func await[T comparable](t *testing.T, what string, want T, get func() T) {
	t.Helper()
	deadline, pause := time.Now().Add(2*time.Minute), 5*time.Millisecond
	for got := get(); got != want; got = get() {
		if time.Now().After(deadline) {
			t.Fatalf("%s: got %v, want %v", what, got, want)
		}
		time.Sleep(pause)
		pause = min(2*pause, 250*time.Millisecond)
	}
}

// program is a running process, which the test stops at its end.
type program struct {
	*child.Process
	logFile string
}

func run(t *testing.T, args ...string) program {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	defer log.Close()
	p := program{logFile: log.Name()}
	p.Process, err = child.Start(child.Command{Args: args, Stdout: log, Stderr: log, Bound: true})
	check(t, err)
	t.Cleanup(func() {
		p.Stop(time.Minute)
		if t.Failed() {
			// Java's stack traces would drown the rest.
			t.Logf("the log of %s:\n%s", args[:2], regexp.MustCompile(`(?m)^\t.*\n`).ReplaceAllString(p.log(), ""))
		}
	})
	return p
}

func (p program) log() string {
	content, _ := os.ReadFile(p.logFile)
	return string(content)
}

// awaitLog returns the last group of a pattern, once the log has it.
func (p program) awaitLog(t *testing.T, pattern string) string {
	t.Helper()
	var match []string
	await(t, "the log says "+pattern, true, func() bool {
		ended := p.Ended()
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.log())
		return match != nil || ended
	})
	if match == nil {
		t.Fatalf("it ended before its log said %s", pattern)
	}
	return match[len(match)-1]
}

func (p program) kill(t *testing.T) {
	check(t, syscall.Kill(p.PID(), syscall.SIGKILL))
	<-p.Done()
}

// site is a service that starts TaskManagers of two types.
type site struct {
	t        *testing.T
	client   *client.Client
	url, dir string
	idle     time.Duration
}

// newSite takes more settings, the arguments of `slotwise worker` before --, and the shell command of a TaskManager.
func newSite(t *testing.T, idle time.Duration, settings string, agentArgs []string, taskManager string) *site {
	s := &site{t: t, dir: t.TempDir(), idle: idle}
	script := `echo $$ >"$0/$SLOTWISE_WORKER_ID.pid"; exec ` + taskManager
	start, err := json.Marshal(slices.Concat([]string{slotwise, "worker"}, agentArgs, []string{"--", "sh", "-c", script, s.dir, "{total.flink_slots}"}))
	check(t, err)
	config := filepath.Join(s.dir, "slotwise.yaml")
	check(t, os.WriteFile(config, fmt.Appendf(nil, `
worker_idle_timeout: %s
quiet: 200ms
catalogue:
  - {name: small, total: {flink_slots: 2}, cost: 2, start: %[2]s}
  - {name: large, total: {flink_slots: 4}, cost: 3, start: %[2]s}
%s
`, idle, start, settings), 0o600))
	s.url = run(t, slotwise, "serve", "--memory", "--config", config, "--listen", "127.0.0.1:0").awaitLog(t, `listening on (\S+)\n`)
	s.client, err = client.New(client.Options{Server: s.url})
	check(t, err)
	t.Cleanup(s.client.Close)
	return s
}

func (s *site) bridge(flink string, args ...string) program {
	return run(s.t, append([]string{slotwise, "flink", flink, "--server", s.url}, args...)...)
}

func (s *site) workers() []api.Worker {
	workers, err := s.client.Workers(s.t.Context())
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
	await(s.t, what, books, s.books)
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
	await(s.t, "the TaskManager runs", true, func() bool {
		content, _ := os.ReadFile(filepath.Join(s.dir, worker+".pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(content)))
		return pid > 0
	})
	return pid
}

// kill ends the TaskManager of a worker, and waits until the service knows.
func (s *site) kill(worker string) {
	check(s.t, syscall.Kill(s.pid(worker), syscall.SIGKILL))
	await(s.t, "the killed worker is listed", false, func() bool {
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
		await(s.t, file+" runs", false, func() bool { return syscall.Kill(pid, 0) == nil })
	}
	return len(files)
}

// plan runs `slotwise plan`.
func plan(args ...string) (stdout, stderr string, err error) {
	var out, log bytes.Buffer
	cmd := exec.Command(slotwise, append([]string{"plan"}, args...)...)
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

// Package programtest runs slotwise and other programs, for the tests that need real processes.
package programtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/agent/child"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/testutil"

	// So that a change to one of these puts cached results out of date.
	_ "github.com/slotwise/slotwise/internal/agent"
	_ "github.com/slotwise/slotwise/internal/daemon"
	_ "github.com/slotwise/slotwise/internal/flink/bridge"
	_ "github.com/slotwise/slotwise/internal/flink/livejob"
)

// Slotwise is the path of the program that [Main] has built.
var Slotwise string

// Main is a TestMain that builds slotwise, and runs the tests with none of the user's settings.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "programtest")
	if err == nil {
		defer os.RemoveAll(dir)
		Slotwise = filepath.Join(dir, "slotwise")
		build := exec.Command("go", "build", "-o", Slotwise, "github.com/slotwise/slotwise/cmd/slotwise")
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

// Await waits until get returns want.
func Await[T comparable](t *testing.T, what string, want T, get func() T) {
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

// Program is a running process, which the test stops at its end.
type Program struct {
	*child.Process
	logFile string
}

// Run starts a program. If the test fails, its output is logged.
func Run(t *testing.T, args ...string) Program {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	testutil.Check(t, err)
	defer log.Close()
	p := Program{logFile: log.Name()}
	p.Process, err = child.Start(child.Command{Args: args, Stdout: log, Stderr: log, Bound: true})
	testutil.Check(t, err)
	t.Cleanup(func() {
		p.Stop(time.Minute)
		if t.Failed() {
			// Java's stack traces would drown the rest.
			t.Logf("the log of %s:\n%s", args[:2], regexp.MustCompile(`(?m)^\t.*\n`).ReplaceAllString(p.Log(), ""))
		}
	})
	return p
}

// Log returns what it has printed so far.
func (p Program) Log() string {
	content, _ := os.ReadFile(p.logFile)
	return string(content)
}

// AwaitLog returns the last group of a pattern, once the log has it.
func (p Program) AwaitLog(t *testing.T, pattern string) string {
	t.Helper()
	var match []string
	Await(t, "the log says "+pattern, true, func() bool {
		ended := p.Ended()
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.Log())
		return match != nil || ended
	})
	if match == nil {
		t.Fatalf("it ended before its log said %s", pattern)
	}
	return match[len(match)-1]
}

// Kill ends it as abruptly as can be.
func (p Program) Kill(t *testing.T) {
	process, err := os.FindProcess(p.PID())
	testutil.Check(t, err)
	testutil.Check(t, process.Kill())
	<-p.Done()
}

// Server is a running `slotwise serve`, and a client of it.
type Server struct {
	Program
	*client.Client
	URL string
}

// Serve starts one on a free port of loopback, with the text of its configuration and more flags.
func Serve(t *testing.T, config string, flags ...string) Server {
	file := filepath.Join(t.TempDir(), "slotwise.yaml")
	testutil.Check(t, os.WriteFile(file, []byte(config), 0o600))
	s := Server{Program: Run(t, append([]string{Slotwise, "serve", "--config", file, "--listen", "127.0.0.1:0"}, flags...)...)}
	s.URL = s.AwaitLog(t, `listening on (\S+)\n`)
	var err error
	s.Client, err = client.New(client.Options{Server: s.URL})
	testutil.Check(t, err)
	t.Cleanup(s.Close)
	return s
}

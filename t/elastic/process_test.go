//go:build unix

// Package elastic tests real servers and workers together, on loopback.
package elastic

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
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
)

var slotwise string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "elastic")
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

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

// program is a running slotwise, which the test stops at its end.
type program struct {
	*child.Process
	logFile string
}

func run(t *testing.T, args ...string) program {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	defer log.Close()
	p := program{logFile: log.Name()}
	p.Process, err = child.Start(child.Command{Args: append([]string{slotwise}, args...), Stdout: log, Stderr: log, Bound: true})
	check(t, err)
	t.Cleanup(func() {
		if p.Stop(time.Minute); t.Failed() {
			t.Logf("the log of slotwise %s:\n%s", args[0], p.log())
		}
	})
	return p
}

func (p program) log() string {
	content, _ := os.ReadFile(p.logFile)
	return string(content)
}

// await returns the first group of a pattern, once the log has it.
func (p program) await(t *testing.T, pattern string) string {
	t.Helper()
	var match []string
	eventually(t, "the log said "+pattern, func() bool {
		ended := p.Ended()
		if match = regexp.MustCompile(pattern).FindStringSubmatch(p.log()); match == nil && ended {
			t.Fatalf("it ended before its log said %s", pattern)
		}
		return match != nil
	})
	return match[len(match)-1]
}

type server struct {
	program
	*client.Client
	url string
}

func serve(t *testing.T, config string, args ...string) server {
	file := filepath.Join(t.TempDir(), "slotwise.yaml")
	check(t, os.WriteFile(file, []byte(config), 0o600))
	s := server{program: run(t, append([]string{"serve", "--config", file, "--listen", "127.0.0.1:0"}, args...)...)}
	s.url = s.await(t, `listening on (\S+)\n`)
	var err error
	s.Client, err = client.New(client.Options{Server: s.url})
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

// restart ends a server as abruptly as can be, and starts another at its address.
func (s server) restart(t *testing.T, config string, args ...string) server {
	process, err := os.FindProcess(s.PID())
	check(t, err)
	check(t, process.Kill())
	<-s.Done()
	return serve(t, config, append(args, "--listen", strings.TrimPrefix(s.url, "http://"))...)
}

func (s server) workers(t *testing.T) []api.Worker {
	t.Helper()
	workers, err := s.Workers(t.Context())
	check(t, err)
	return workers
}

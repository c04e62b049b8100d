//go:build unix

// Package durability tests what the service promises about its state, with real processes.
package durability

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/testutil"
	"github.com/slotwise/slotwise/internal/testutil/programtest"
)

// patience bounds every wait. It is far longer than any should take.
const patience = time.Minute

func TestMain(m *testing.M) { programtest.Main(m) }

var check = testutil.Check

// command prepares slotwise with none of the user's settings.
func command(ctx context.Context, t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(ctx, programtest.Slotwise, args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

// run runs slotwise to its end. It must fail with the given words, or succeed if there are none.
func run(t *testing.T, wantError string, args ...string) {
	t.Helper()
	cmd := command(t.Context(), t, args...)
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	check(t, cmd.Start())
	defer time.AfterFunc(patience, func() { cmd.Process.Kill() }).Stop()
	err := cmd.Wait()
	if (err != nil) != (wantError != "") || !strings.Contains(out.String(), wantError) || strings.Contains(out.String(), "goroutine ") {
		t.Fatalf("slotwise %q: got %v, want the error %q; it printed:\n%s", args, err, wantError, &out)
	}
}

func serveArgs(flags ...string) []string {
	return append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)
}

// server is a running `slotwise serve`.
type server struct {
	url  string
	cmd  *exec.Cmd
	done chan struct{}
	log  logText
}

// logText may be read while it is being written.
type logText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logText) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// awaitLog waits until the log has some words, as often as given.
func (s *server) awaitLog(t *testing.T, words string, times int) {
	t.Helper()
	eventually(t, fmt.Sprintf("%q in the log", words), func() bool { return strings.Count(s.log.String(), words) >= times })
}

func start(t *testing.T, flags ...string) *server {
	t.Helper()
	s := &server{cmd: command(context.Background(), t, serveArgs(flags...)...), done: make(chan struct{})}
	stderr, err := s.cmd.StderrPipe()
	check(t, err)
	check(t, s.cmd.Start())
	urls := make(chan string, 1)
	go func() {
		defer close(s.done)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			fmt.Fprintln(&s.log, lines.Text())
			if url, ok := strings.CutPrefix(lines.Text(), "listening on "); ok {
				urls <- url
			}
		}
		s.cmd.Wait()
	}()
	t.Cleanup(func() {
		s.kill()
		if log := s.log.String(); t.Failed() || strings.Contains(log, "panic") {
			t.Errorf("the log of %s:\n%s", s.url, log)
		}
	})
	select {
	case s.url = <-urls:
	case <-s.done:
		t.Fatal("the server did not start")
	case <-time.After(patience):
		t.Fatal("the server did not start in time")
	}
	return s
}

func (s *server) signal(signal syscall.Signal) { s.cmd.Process.Signal(signal) }

func (s *server) kill() {
	s.signal(syscall.SIGKILL)
	<-s.done
}

// stop asks for a graceful shutdown, which must succeed.
func (s *server) stop(t *testing.T) {
	t.Helper()
	s.signal(syscall.SIGTERM)
	defer time.AfterFunc(patience, s.kill).Stop()
	<-s.done
	if !s.cmd.ProcessState.Success() {
		t.Fatalf("after SIGTERM: %v", s.cmd.ProcessState)
	}
}

var transport = &http.Transport{MaxIdleConnsPerHost: 16}

// request is one HTTP request. The zero timeout stands for patience.
type request struct {
	method, path, body, key, token string
	timeout                        time.Duration
}

// send returns the status, or 0 if no whole answer came. It decodes the body of a success into any answer.
func (s *server) send(r request, answer any) int {
	if r.timeout == 0 {
		r.timeout = patience
	}
	out, err := http.NewRequest(r.method, s.url+r.path, strings.NewReader(r.body))
	if err != nil {
		return 0
	}
	if r.key != "" {
		out.Header.Set("Idempotency-Key", r.key)
	}
	if r.token != "" {
		out.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := (&http.Client{Transport: transport, Timeout: r.timeout}).Do(out)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || answer != nil && response.StatusCode/100 == 2 && json.Unmarshal(body, answer) != nil {
		return 0
	}
	return response.StatusCode
}

func (s *server) must(t *testing.T, want int, r request, answer any) {
	t.Helper()
	if got := s.send(r, answer); got != want {
		t.Fatalf("%s %s: got status %d, want %d", r.method, r.path, got, want)
	}
}

func (s *server) jobs(t *testing.T) []api.Job {
	t.Helper()
	var list api.JobList
	s.must(t, http.StatusOK, listJobs, &list)
	return list.Jobs
}

func coresSpec(n int) string {
	return fmt.Sprintf(`{"resources": [{"type": "slot", "count": %d, "label": "a", "with": [{"type": "core", "count": 1}]}]}`, n)
}

// machineCores is how many cores the embedded machine has.
const machineCores = 72

var listJobs = request{method: "GET", path: "/v1/jobs?limit=100"}

func match(cores int, key string) request {
	return request{method: "POST", path: "/v1/match", body: coresSpec(cores), key: key}
}

func release(id int64) request { return request{method: "DELETE", path: fmt.Sprint("/v1/jobs/", id)} }

func submit(id string, cores int) request {
	return request{method: "PUT", path: "/v1/requests/" + id + "?mode=queued&timeout=24h", body: coresSpec(cores)}
}

// coresOf returns the paths of a job's cores.
func coresOf(job *api.Job) []string {
	var paths []string
	for _, slot := range job.Slots {
		for _, v := range slot.Vertices {
			if v.Type == "core" {
				paths = append(paths, v.Path)
			}
		}
	}
	return paths
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

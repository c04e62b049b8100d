//go:build flux

// Package flux tests slotwise as the scheduler of real Flux instances. `make flux` runs it.
package flux

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/flux/fluxtest"
	"github.com/slotwise/slotwise/internal/testutil"
)

// patience bounds every wait. It is far longer than any should take.
const patience = 2 * time.Minute

const fourNodes = `
[resource]
noverify = true
norestrict = true
[[resource.config]]
hosts = "n[0-3]"
cores = "0-3"
[[resource.config]]
hosts = "n[2-3]"
gpus = "0-1"
[sched-fluxion-qmanager]
queue-policy = "easy"
`

var check = testutil.Check

func inCheckout(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", path))
	check(t, err)
	return path
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never true: ", what)
		}
	}
}

// instance is a private Flux instance, which opens only Unix sockets. It keeps its URI and its KVS over a restart.
type instance struct {
	t       *testing.T
	dir     string
	brokers int
	env     []string
	stop    func()
}

// newInstance starts brokers n0 and on, with no scheduler unless env says otherwise.
func newInstance(t *testing.T, brokers int, config string, env ...string) *instance {
	t.Helper()
	dir, err := os.MkdirTemp("", "flux") // the test's own folder may have too long a name for a socket
	check(t, err)
	in := &instance{t: t, dir: dir, brokers: brokers, stop: func() {}}
	in.env = append(append(os.Environ(), "FLUX_SCHED_MODULE=none", "FLUX_F58_FORCE_ASCII=1"), env...)
	t.Cleanup(func() {
		in.stop()
		os.RemoveAll(dir)
	})
	in.write("storage.json", fluxtest.StorageGraph)
	in.write("flux.toml", strings.ReplaceAll(config, "$DIR", dir))
	in.start()
	return in
}

func (in *instance) write(name, content string) string {
	in.t.Helper()
	path := filepath.Join(in.dir, name)
	check(in.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(in.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (in *instance) uri() string { return "local://" + filepath.Join(in.dir, "local-0") }

// start runs the brokers for as long as the input of their first program is open.
func (in *instance) start() {
	in.t.Helper()
	cmd := exec.Command("flux", "start", fmt.Sprint("--test-size=", in.brokers), fmt.Sprintf("--test-hosts=n[0-%d]", in.brokers-1),
		"--test-rundir="+in.dir, "-Sstatedir="+in.dir, "--config-path="+filepath.Join(in.dir, "flux.toml"), "sh", "-c", "echo up; cat")
	cmd.Dir, cmd.Env, cmd.Stderr = in.dir, in.env, in.t.Output()
	input, err := cmd.StdinPipe()
	check(in.t, err)
	output, err := cmd.StdoutPipe()
	check(in.t, err)
	check(in.t, cmd.Start())
	in.stop = func() {
		in.stop = func() {}
		input.Close()
		defer time.AfterFunc(patience, func() { cmd.Process.Kill() }).Stop()
		if err := cmd.Wait(); err != nil {
			in.t.Errorf("flux start: %v", err)
		}
	}
	_, err = bufio.NewReader(output).ReadString('\n')
	check(in.t, err)
}

// try runs a shell command in the instance.
func (in *instance) try(format string, args ...any) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-ec", fmt.Sprintf(format, args...))
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = in.dir, append(in.env, "FLUX_URI="+in.uri()), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", cmd.Args[2], err, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

func (in *instance) sh(format string, args ...any) string {
	in.t.Helper()
	out, err := in.try(format, args...)
	check(in.t, err)
	return out
}

func (in *instance) want(want, format string, args ...any) {
	in.t.Helper()
	if got := in.sh(format, args...); got != want {
		in.t.Errorf("%s printed %q, want %q", fmt.Sprintf(format, args...), got, want)
	}
}

func (in *instance) wantError(want, format string, args ...any) {
	in.t.Helper()
	if _, err := in.try(format, args...); err == nil || !strings.Contains(err.Error(), want) {
		in.t.Errorf("got %v, want %q", err, want)
	}
}

// mock submits a job that holds its resources until it is cancelled, and starts no process.
func (in *instance) mock(flags string) string {
	in.t.Helper()
	return in.sh("flux submit -S exec.test.run_duration=1h %s true", flags)
}

func (in *instance) field(job, name string) string {
	in.t.Helper()
	return in.sh("flux jobs -no {%s} %s", name, job)
}

func (in *instance) runs(job string) string {
	in.t.Helper()
	in.sh("flux job wait-event %s start", job)
	return job
}

// waits checks that the scheduler has looked at a job, and given it a reason rather than resources.
func (in *instance) waits(job string) string {
	in.t.Helper()
	until(in.t, "job "+job+" has a reason", func() bool {
		if state := in.field(job, "state"); state == "RUN" || state == "INACTIVE" {
			in.t.Fatalf("job %s does not wait:\n%s", job, in.sh("flux job eventlog %s", job))
		}
		return in.field(job, "sched.reason_pending") != ""
	})
	return job
}

func (in *instance) end(job string) { in.sh("flux cancel %s; flux job wait-event %[1]s clean", job) }

// scheduler is a running `slotwise serve --flux`.
type scheduler struct {
	in  *instance
	url string
	cmd *exec.Cmd
	log chan struct{} // is closed at its end
}

// launch starts slotwise, and does not wait for its handshake.
func (in *instance) launch(flags ...string) *scheduler {
	in.t.Helper()
	s := &scheduler{in: in, log: make(chan struct{})}
	s.cmd = exec.Command(inCheckout(in.t, "bin/slotwise"), append([]string{"serve", "--flux-uri", in.uri(), "--listen", "127.0.0.1:0"}, flags...)...)
	stderr, err := s.cmd.StderrPipe()
	check(in.t, err)
	check(in.t, s.cmd.Start())
	lines := bufio.NewReader(stderr)
	first, _ := lines.ReadString('\n')
	s.url = strings.TrimSpace(strings.TrimPrefix(first, "listening on "))
	go func() {
		defer close(s.log)
		io.Copy(in.t.Output(), lines)
	}()
	in.t.Cleanup(func() {
		in.stop() // which cancels the jobs, and needs a scheduler to be quick
		s.kill()
	})
	return s
}

func (in *instance) schedule(flags ...string) *scheduler {
	in.t.Helper()
	s := in.launch(flags...)
	s.readiness(http.StatusOK)
	return s
}

func (s *scheduler) kill() {
	s.cmd.Process.Kill()
	<-s.log
	s.cmd.Wait()
}

func (s *scheduler) get(path string, into any) int {
	s.in.t.Helper()
	response, err := http.Get(s.url + path)
	check(s.in.t, err)
	defer response.Body.Close()
	if into != nil {
		check(s.in.t, json.NewDecoder(response.Body).Decode(into))
	}
	return response.StatusCode
}

func (s *scheduler) readiness(status int) {
	s.in.t.Helper()
	until(s.in.t, fmt.Sprint("/readyz gives ", status), func() bool { return s.get("/readyz", nil) == status })
}

package durability

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slotwise/slotwise/internal/cli/launch"
	"github.com/slotwise/slotwise/internal/httpapi/api"
)

// wrapper is a running `slotwise run` of a shell script, under the request id "r".
type wrapper struct {
	*exec.Cmd
	out *bufio.Reader
	log logText
}

func (s *server) wrap(t *testing.T, stdin *os.File, script string, flags ...string) *wrapper {
	t.Helper()
	w := &wrapper{Cmd: command(t.Context(), t, append(append([]string{"run", "--server", s.url, "--id", "r"}, flags...), "sh", "-c", script)...)}
	out, in, err := os.Pipe()
	check(t, err)
	defer in.Close()
	t.Cleanup(func() { out.Close() })
	check(t, out.SetDeadline(time.Now().Add(patience)))
	w.Env, w.out = append(w.Env, "PATH="+os.Getenv("PATH")), bufio.NewReader(out)
	w.Stdout, w.Stderr = in, &w.log
	if stdin != nil {
		w.Stdin = stdin
	}
	check(t, w.Start())
	return w
}

func (w *wrapper) says(t *testing.T, want string) {
	t.Helper()
	if line, err := w.out.ReadString('\n'); line != want+"\n" {
		t.Fatalf("the command said %q (%v), want %q; the log:\n%s", line, err, want, &w.log)
	}
}

// ends waits until no process has the command's output open, which shows that none is left.
func (w *wrapper) ends(t *testing.T, status int, words string) {
	t.Helper()
	if _, err := io.Copy(io.Discard, w.out); err != nil {
		t.Fatalf("something of the command lives on (%v); the log:\n%s", err, &w.log)
	}
	w.Wait()
	if log := w.log.String(); w.ProcessState.ExitCode() != status || !strings.Contains(log, words) {
		t.Errorf("got %v, want status %d and %q in the log:\n%s", w.ProcessState, status, words, log)
	}
}

func (s *server) request(t *testing.T, id string) (r api.Request) {
	t.Helper()
	s.must(t, http.StatusOK, request{method: "GET", path: "/v1/requests/" + id}, &r)
	return r
}

func TestRunGivesTheAllocationAndTakesItBack(t *testing.T) {
	t.Parallel()
	machine := filepath.Join(t.TempDir(), "R.json")
	check(t, os.WriteFile(machine, []byte(`{"version": 1, "execution": {"R_lite": [{"rank": "0-1", "children": {"core": "0", "gpu": "2-3"}}], "nodelist": ["n[0-1]"]}}`), 0o600))
	s := start(t, "--memory", "--graph", machine)
	w := s.wrap(t, nil, `echo $SLOTWISE_JOB $SLOTWISE_NODES $SLOTWISE_RESOURCES $SLOTWISE_LOCAL_NODE $SLOTWISE_CORES $CUDA_VISIBLE_DEVICES
		sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status; sleep 1000 & exit 9`, "-N2", "-g2", "--node", "n1")
	w.says(t, "1 n[0-1] core=2,gpu=4,node=2 n1 0 2,3")
	allowed, _ := w.out.ReadString('\n')
	w.ends(t, 9, "")
	if r := s.request(t, "r"); r.State != api.StateReleased || !strings.Contains(r.Cause, "status 9") {
		t.Errorf("the request is %+v", r)
	}
	if cpus, err := launch.CPUsOf([]int{0}); err != nil || strings.Contains(w.log.String(), "not bound") {
		t.Logf("this host does not let a process be bound to its first core: %v %s", err, &w.log)
	} else if first := strings.FieldsFunc(allowed, func(r rune) bool { return r < '0' }); len(first) > len(cpus) || first[0] != fmt.Sprint(cpus[0]) {
		t.Errorf("the command may use the CPUs %s, want %v", allowed, cpus)
	}
	run(t, "another --id", "run", "--server", s.url, "--id", "r", "/bin/sh")
	run(t, "not found", "run", "--server", s.url, "--", "no-such-command")
}

func TestRunStopsItsCommand(t *testing.T) {
	t.Parallel()
	const sleeps, stubborn = "sleep 1000 & echo up; wait", "trap '' TERM; sleep 1000 & echo up; wait"
	for name, test := range map[string]struct {
		script, flags string
		then          func(*testing.T, *server, *wrapper)
		status        int
		words         string
	}{
		"at its end": {sleeps, "-t2s", nil, 143, "has reached its end"},
		"at a moved end": {sleeps, "-t1h", func(t *testing.T, s *server, _ *wrapper) {
			s.must(t, http.StatusOK, request{method: "PATCH", path: "/v1/jobs/1", body: fmt.Sprintf(`{"end": %d}`, time.Now().Unix()+2)}, nil)
		}, 143, "has reached its end"},
		"when it is cancelled, by force": {stubborn, "--grace 100ms --lease 1h", func(t *testing.T, s *server, _ *wrapper) {
			s.must(t, http.StatusNoContent, release(1), nil)
		}, 137, "was released"},
		"when it is preempted": {"trap 'exit 7' TERM; " + sleeps, "-N2 --preemptible-after 0 --lease 1h", func(t *testing.T, s *server, w *wrapper) {
			s.must(t, http.StatusCreated, request{method: "PUT", path: "/v1/requests/urgent?priority=1&wait=50s", body: coresSpec(1)}, nil)
		}, 7, "is preempted"},
		"by a signal that it passes on": {"trap 'echo got' USR1; trap 'exit 5' INT; sleep 1000 & echo up; wait; wait", "-c1", func(t *testing.T, _ *server, w *wrapper) {
			w.Process.Signal(syscall.SIGUSR1)
			w.says(t, "got")
			w.Process.Signal(syscall.SIGINT)
		}, 5, ""},
		"when it is killed itself": {"echo up; exec sleep 1000", "--lease 2s", func(t *testing.T, s *server, w *wrapper) {
			w.Process.Kill()
		}, -1, ""},
	} {
		for _, input := range []string{"no terminal", "a terminal"} {
			t.Run(name+" with "+input, func(t *testing.T) {
				t.Parallel()
				var stdin *os.File
				if input == "a terminal" && test.status == 5 {
					t.Skip("the terminal itself would send the command its SIGINT")
				} else if input == "a terminal" {
					stdin = newTerminal(t)
				}
				s := start(t, "--memory", "--preempt-grace", "10m")
				w := s.wrap(t, stdin, test.script, strings.Fields(test.flags)...)
				w.says(t, "up")
				if test.then != nil {
					test.then(t, s, w)
				}
				w.ends(t, test.status, test.words)
				eventually(t, "the job's end", func() bool { return s.request(t, "r").State != api.StateGranted })
			})
		}
	}
}

func newTerminal(t *testing.T) *os.File {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("there are no terminals here: ", err)
	}
	t.Cleanup(func() { terminal.Close() })
	return terminal
}

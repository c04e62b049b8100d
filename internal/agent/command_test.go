//go:build unix

package agent

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/testutil/servertest"
)

// commandWorker is an agent whose command is a script. That has a folder of its own as $0.
type commandWorker struct {
	t      *testing.T
	client *client.Client
	dir    string
	stop   context.CancelFunc
	result chan error
}

func startCommandWorker(t *testing.T, script string, ready Check, timeout time.Duration) commandWorker {
	c, err := client.New(client.Options{Server: servertest.New(t).URL})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	w := commandWorker{t, c, t.TempDir(), stop, make(chan error, 1)}
	go func() {
		w.result <- Run(ctx, Options{Client: c, ID: "w", Registration: api.Registration{Total: map[string]int64{"cpu_milli": 1}},
			Command: []string{"sh", "-c", `echo $$ >"$0/$SLOTWISE_WORKER_ID.pid"; ` + script, w.dir}, Ready: ready, ReadyTimeout: timeout})
	}()
	return w
}

func (w commandWorker) registered() bool {
	_, err := w.client.Worker(w.t.Context(), "w")
	return err == nil
}

func (w commandWorker) pid() int {
	content, _ := os.ReadFile(filepath.Join(w.dir, "w.pid"))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(content)))
	return pid
}

func (w commandWorker) await(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("it never happened that %s", what)
		}
	}
}

// end waits for the agent, which must leave neither a worker nor a process behind.
func (w commandWorker) end() error {
	w.t.Helper()
	err := <-w.result
	if pid := w.pid(); w.registered() || pid > 0 && syscall.Kill(pid, 0) == nil {
		w.t.Error("the worker or its command outlived the agent")
	}
	return err
}

func TestWorkerEndsWithItsCommand(t *testing.T) {
	for _, status := range []int{0, 3} {
		w := startCommandWorker(t, `until [ -e "$0/end" ]; do sleep 0.01; done; exit `+strconv.Itoa(status), nil, 0)
		w.await("the worker registered", w.registered)
		if err := os.WriteFile(filepath.Join(w.dir, "end"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		err := w.end()
		if exit, ok := errors.AsType[*exec.ExitError](err); (err == nil) != (status == 0) || err != nil && (!ok || exit.ExitCode() != status) {
			t.Errorf("got %v, want the status %d", err, status)
		}
	}
}

// leavesAChild is a script that ends before its child, which notes it if it is stopped.
const leavesAChild = `(trap 'touch "$0/stopped"; exit' TERM; touch "$0/ready"; sleep 30 & wait) &
	until [ -e "$0/ready" ]; do sleep 0.01; done`

func TestWhatTheCommandLeavesBehindIsStopped(t *testing.T) {
	w := startCommandWorker(t, leavesAChild, nil, 0)
	if err := w.end(); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(filepath.Join(w.dir, "stopped")); err != nil {
		t.Errorf("a process of its group outlived the agent: %v", err)
	}
}

func TestWhatAWorkloadLeavesBehindIsStopped(t *testing.T) {
	dir := t.TempDir()
	a := supervising(t, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, `{"period_s": 0.01}`) }, "sh", "-c", leavesAChild, dir)
	if err := a.supervise(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, "stopped")); err != nil {
		t.Errorf("a process of its group outlived it: %v", err)
	}
}

func TestWorkerRegistersOnceReady(t *testing.T) {
	answers := make(chan error)
	w := startCommandWorker(t, "exec sleep 600", func(context.Context, []string) error { return <-answers }, time.Minute)
	answers <- errors.New("not yet")
	answers <- errors.New("not yet")
	if w.registered() {
		t.Error("it registered before it was ready")
	}
	answers <- nil
	w.await("the worker registered", w.registered)
	w.await("the command ran", func() bool { return w.pid() > 0 })
	w.stop()
	if err := w.end(); err != nil {
		t.Error(err)
	}
}

func TestWorkerThatIsNeverReady(t *testing.T) {
	never := func(context.Context, []string) error { return errors.New("closed") }
	wantError(t, startCommandWorker(t, "exec sleep 600", never, 100*time.Millisecond).end(), "not ready within 100ms: closed")
	wantError(t, startCommandWorker(t, "exit 0", never, time.Minute).end(), "must stay in the foreground")
	wantError(t, startCommandWorker(t, "exit 4", never, time.Minute).end(), "exit status 4")
}

func TestChecks(t *testing.T) {
	open := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.EscapedPath() != "/workers/a%20b" {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer open.Close()
	port := "tcp://" + open.Listener.Addr().String()
	try := func(text string) error {
		check, err := ParseCheck(text, "a b")
		if err != nil {
			return err
		}
		return check(t.Context(), nil)
	}
	for _, text := range []string{open.URL + "/workers/$SLOTWISE_WORKER_ID", port, "test -n ${SLOTWISE_WORKER_ID}"} {
		if err := try(text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
	for text, want := range map[string]string{
		open.URL + "/other": "status 404", "false": "exit status 1", " ": "empty", "tcp://127.0.0.1": "tcp://HOST:PORT",
		"ftp://127.0.0.1": "http://HOST/PATH", "test -e $HOME": "meant for a shell", "./absent": "no such file",
	} {
		wantError(t, try(text), want)
	}
	open.Close()
	wantError(t, try(port), "refused")

	check, err := ParseCheck("sleep 600", "")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, check(ctx, nil), "did not end in time")
}

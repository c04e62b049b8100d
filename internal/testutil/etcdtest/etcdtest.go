// Package etcdtest runs a real etcd for tests.
package etcdtest

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A Server is an etcd cluster of one member, on loopback.
type Server struct {
	// Endpoint is the URL for clients.
	Endpoint string

	t      testing.TB
	dir    string
	args   []string
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs the etcd on PATH, with any further flags, until the test ends. With --cert-file it serves HTTPS.
// Without an etcd the test is skipped, or fails if the environment has CI=true.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	if _, err := exec.LookPath("etcd"); err != nil {
		const missing = "there is no etcd on PATH; install Debian's etcd-server or conda-forge's etcd"
		if os.Getenv("CI") == "true" {
			t.Fatal(missing)
		}
		t.Skip(missing)
	}
	scheme := "http://"
	if slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "--cert-file") }) {
		scheme = "https://"
	}
	s := &Server{t: t}
	// Another process may take a port before etcd does.
	for range 3 {
		client, peer := freeAddresses(t)
		s.Endpoint, s.dir, peer = scheme+client, t.TempDir(), "http://"+peer
		s.args = append([]string{
			"--name=test", "--data-dir=" + filepath.Join(s.dir, "data"),
			"--listen-client-urls=" + s.Endpoint, "--advertise-client-urls=" + s.Endpoint,
			"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=test=" + peer,
			// These start it sooner, and allow leases of one second.
			"--heartbeat-interval=20", "--election-timeout=100",
		}, flags...)
		if s.run() {
			t.Cleanup(s.Kill)
			return s
		}
	}
	t.Fatalf("etcd did not start:\n%s", s.log())
	return nil
}

func freeAddresses(t testing.TB) (client, peer string) {
	var addresses []string
	for range 2 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses[0], addresses[1]
}

// Kill ends the server at once, if it is running.
func (s *Server) Kill() {
	s.cmd.Process.Kill()
	<-s.exited
}

// Restart kills the server and starts it again, with the same data and endpoint.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	if !s.run() {
		s.t.Fatalf("etcd did not start again:\n%s", s.log())
	}
}

func (s *Server) log() []byte {
	text, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return text
}

// run starts the process and reports whether it became ready.
func (s *Server) run() bool {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	cmd, exited := exec.Command("etcd", s.args...), make(chan struct{})
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, endWithParent()
	// etcd takes settings from its environment too.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "ETCD_") && !strings.HasPrefix(entry, "ETCD_UNSUPPORTED_ARCH=")
	})
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.cmd, s.exited = cmd, exited
	go func() {
		cmd.Wait()
		close(exited)
	}()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		select {
		case <-exited:
			return false
		case <-time.After(10 * time.Millisecond):
			if bytes.Contains(s.log(), []byte("ready to serve client requests")) {
				return true
			}
		}
	}
	s.Kill()
	return false
}

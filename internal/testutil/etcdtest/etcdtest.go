// Package etcdtest runs a real etcd for tests.
package etcdtest

import (
	"bytes"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// A Server is one member of an etcd cluster, on loopback.
type Server struct {
	// Endpoint is the URL for clients.
	Endpoint string

	t      testing.TB
	dir    string
	peer   string // as in --initial-cluster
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
		s.configure("test", scheme+client, "http://"+peer, "", flags...)
		if s.run() {
			t.Cleanup(s.Kill)
			return s
		}
	}
	t.Fatalf("etcd did not start:\n%s", s.log())
	return nil
}

// configure sets the member's flags. others is the rest of --initial-cluster, with a comma after it.
func (s *Server) configure(name, endpoint, peerURL, others string, flags ...string) {
	s.Endpoint, s.dir, s.peer = endpoint, s.t.TempDir(), name+"="+peerURL
	s.args = append([]string{
		"--name=" + name, "--data-dir=" + filepath.Join(s.dir, "data"),
		"--listen-client-urls=" + endpoint, "--advertise-client-urls=" + endpoint,
		"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL, "--initial-cluster=" + others + s.peer,
		// These start it sooner, and allow leases of one second.
		"--heartbeat-interval=20", "--election-timeout=100",
	}, flags...)
}

// Client returns etcd's own client of a server without TLS, for the test's lifetime. The user may be "".
func (s *Server) Client(user, password string) *clientv3.Client {
	s.t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{s.Endpoint}, Username: user, Password: password, Logger: zap.NewNop()})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { client.Close() })
	return client
}

// AddLearner starts a second member, which has no vote.
func (s *Server) AddLearner() *Server {
	s.t.Helper()
	learner := &Server{t: s.t}
	client, peer := freeAddresses(s.t)
	if _, err := s.Client("", "").MemberAddAsLearner(s.t.Context(), []string{"http://" + peer}); err != nil {
		s.t.Fatal(err)
	}
	learner.configure("learner", "http://"+client, "http://"+peer, s.peer+",", "--initial-cluster-state=existing")
	if !learner.run() {
		s.t.Fatalf("the learner did not start:\n%s", learner.log())
	}
	s.t.Cleanup(learner.Kill)
	return learner
}

// RequireUser turns authentication on, with a user who may read and write one prefix. root's password is "root".
func (s *Server) RequireUser(user, password, prefix string) {
	s.t.Helper()
	client, ctx := s.Client("", ""), s.t.Context()
	s.must(client.UserAdd(ctx, "root", "root"))
	s.must(client.UserGrantRole(ctx, "root", "root"))
	s.must(client.UserAdd(ctx, user, password))
	s.must(client.RoleAdd(ctx, user))
	s.must(client.RoleGrantPermission(ctx, user, prefix, clientv3.GetPrefixRangeEnd(prefix), clientv3.PermissionType(clientv3.PermReadWrite)))
	s.must(client.UserGrantRole(ctx, user, user))
	s.must(client.AuthEnable(ctx))
}

// Fill writes to a key of its own until etcd is out of space. Start it with a small --quota-backend-bytes.
func (s *Server) Fill() {
	s.t.Helper()
	client := s.Client("", "")
	for {
		_, err := client.Put(s.t.Context(), "filler", strings.Repeat("x", 200_000))
		if errors.Is(err, rpctypes.ErrNoSpace) {
			return
		}
		s.must(nil, err)
	}
}

// MakeRoom does what an operator does about a full etcd.
func (s *Server) MakeRoom() {
	s.t.Helper()
	client, ctx := s.Client("", ""), s.t.Context()
	latest, err := client.Get(ctx, "filler", clientv3.WithKeysOnly())
	s.must(nil, err)
	s.must(client.Compact(ctx, latest.Header.Revision, clientv3.WithCompactPhysical()))
	s.must(client.Defragment(ctx, s.Endpoint))
	s.must(client.AlarmDisarm(ctx, &clientv3.AlarmMember{}))
}

func (s *Server) must(_ any, err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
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

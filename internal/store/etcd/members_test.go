package etcd

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/slotwise/slotwise/internal/testutil/etcdtest"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
	"github.com/slotwise/slotwise/internal/testutil/storetest"
)

func TestLearnerIsPassedOver(t *testing.T) {
	t.Parallel()
	voter := etcdtest.Start(t)
	learner := voter.AddLearner()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	first, want := lead(t, dial(t, Config{Endpoints: []string{learner.Endpoint, voter.Endpoint}, Advertise: "first"})), storetest.Contents{}
	want.Commit(t, first, storetest.Put("job/1", "x"))

	// The standby meets the learner while its voting member is silent.
	link := linkTo(t, voter)
	standby := dial(t, Config{Endpoints: []string{link.endpoint, learner.Endpoint}, TTL: 2 * time.Second, Logger: slog.New(slog.NewTextHandler(log, nil))})
	link.gate.Lock()
	eventually(t, "the learner is logged", func() bool {
		said, _ := os.ReadFile(log.Name())
		return strings.Contains(string(said), learner.Endpoint) && strings.Contains(string(said), "learner")
	})
	link.gate.Unlock()
	waitForLeader(t, standby, "first")
	must(t, first.Close())
	want.Check(t, lead(t, standby))

	_, err = Connect(t.Context(), Config{Endpoints: []string{learner.Endpoint}, TTL: time.Second})
	graphtest.WantError(t, err, "list a voting member")
}

func TestLoginOutlastsItsTokenAndItsPassword(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, "--bcrypt-cost=4")
	file := filepath.Join(t.TempDir(), "password")
	must(t, os.WriteFile(file, []byte("old\n"), 0o600))
	absent := etcdtest.Start(t)
	absent.Kill()
	config := Config{Endpoints: []string{absent.Endpoint, server.Endpoint}, Advertise: "a", User: "app", PasswordFile: file}
	term, want := lead(t, dial(t, config)), storetest.Contents{}
	want.Commit(t, term, storetest.Put("before authentication", "x"))
	server.RequireUser("app", "old", DefaultPrefix)
	want.Commit(t, term, storetest.Puts("with it/", 2*requestLen, "x")...)
	server.Restart()
	want.Commit(t, term, storetest.Put("after a restart", "x"))

	_, err := server.Client("root", "root").UserChangePassword(t.Context(), "app", "new")
	must(t, err)
	graphtest.WantError(t, term.Confirm(t.Context()), "--etcd-password-file")
	must(t, os.WriteFile(file, []byte("new\n"), 0o600))
	want.Commit(t, term, storetest.Put("with a new password", "x"))

	// With a TTL as long as this one, only a watch that etcd allows can tell the standby in time.
	config.TTL = time.Hour
	standby := dial(t, config)
	go term.Close()
	want.Check(t, lead(t, standby))
}

func TestLeaderThatEtcdRefusesMakesWay(t *testing.T) {
	t.Parallel()
	for name, shutOut := range map[string]func(context.Context, *clientv3.Client) error{
		"stale password": func(ctx context.Context, root *clientv3.Client) error {
			_, err := root.UserChangePassword(ctx, "app", "new")
			return err
		},
		"revoked role": func(ctx context.Context, root *clientv3.Client) error {
			_, err := root.UserRevokeRole(ctx, "app", "app")
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := etcdtest.Start(t, "--bcrypt-cost=4")
			server.RequireUser("app", "old", DefaultPrefix)
			as := func(user, password string) *Cluster {
				file := filepath.Join(t.TempDir(), "password")
				must(t, os.WriteFile(file, []byte(password), 0o600))
				return dial(t, Config{Endpoints: []string{server.Endpoint}, Advertise: user, TTL: 2 * time.Second, User: user, PasswordFile: file})
			}
			first, want := lead(t, as("app", "old")), storetest.Contents{}
			want.Commit(t, first, storetest.Put("job/1", "x"))

			must(t, shutOut(t.Context(), server.Client("root", "root")))
			eventually(t, "the leader resigns", func() bool { return isLost(first) })
			want.Check(t, lead(t, as("root", "root")))
		})
	}
}

func TestFullEtcdIsWaitedOut(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, "--quota-backend-bytes=4000000")
	server.Fill()
	brief, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := dial(t, at(server, "")).Campaign(brief)
	wantError(t, err, context.DeadlineExceeded)
	wantError(t, err, ErrFull)
}

func TestSnapshotShowsWholeCommitsWithoutLeading(t *testing.T) {
	server := etcdtest.Start(t)
	term, reader := lead(t, dial(t, at(server, ""))), dial(t, at(server, ""))
	commit := func(value string) error { return term.Commit(storetest.Puts("job/", 3*requestLen, value)) }
	must(t, commit("first"))
	done := make(chan error, 1)
	go func() { done <- commit("second") }()
	for over := false; !over; {
		over = len(done) > 0
		snapshot, err := reader.Snapshot(t.Context())
		must(t, err)
		counts := map[string]int{}
		must(t, snapshot.Load(func(_ string, value []byte) error {
			counts[string(value)]++
			return nil
		}))
		if counts["second"] != 3*requestLen && (over || counts["first"] != 3*requestLen) {
			t.Fatalf("a snapshot has the values %v", counts)
		}
	}
	must(t, <-done)
}

// BenchmarkSilentMember sets etcd's own client and election beside ours, with three endpoints of which
// one falls silent. It sums three trials. Which endpoint carries their lease is a matter of chance.
func BenchmarkSilentMember(b *testing.B) {
	server := etcdtest.Start(b)
	for b.Loop() {
		var theirs, ours outage
		for silent := range 3 {
			links := []*link{linkTo(b, server), linkTo(b, server), linkTo(b, server)}
			endpoints := []string{links[0].endpoint, links[1].endpoint, links[2].endpoint}
			client, err := clientv3.New(clientv3.Config{Endpoints: endpoints, Logger: zap.NewNop(),
				DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 5 * time.Second}) // gRPC allows no more frequent pings
			must(b, err)
			session, err := concurrency.NewSession(client, concurrency.WithTTL(int(DefaultTTL.Seconds())))
			must(b, err)
			term := lead(b, dial(b, Config{Endpoints: endpoints, TTL: DefaultTTL}))
			// Both lead now: the election does not know the key that our released servers hold.
			must(b, concurrency.NewElection(session, DefaultPrefix+leaderKey).Campaign(b.Context(), "theirs"))
			time.Sleep(time.Second)

			links[silent].gate.Lock()
			measured := make(chan struct{})
			go func() {
				defer close(measured)
				ours.measure(term.Lost(), func() error { return term.Commit(storetest.Puts("k", 1, "x")) })
			}()
			theirs.measure(session.Done(), func() error {
				ctx, cancel := context.WithTimeout(b.Context(), DefaultTTL/4)
				defer cancel()
				_, err := client.Put(ctx, "k", "x")
				return err
			})
			<-measured
			links[silent].gate.Unlock()
			session.Close()
			client.Close()
			must(b, term.Close())
		}
		theirs.report(b, "theirs")
		ours.report(b, "ours")
	}
}

// outage counts what happens while a member is silent.
type outage struct{ writes, failures, deposed float64 }

func (o *outage) measure(lost <-chan struct{}, write func() error) {
	for began := time.Now(); time.Since(began) < 2*DefaultTTL; {
		if write() == nil {
			o.writes++
		} else {
			o.failures++
		}
	}
	select {
	case <-lost:
		o.deposed++
	default:
	}
}

func (o *outage) report(b *testing.B, whose string) {
	b.ReportMetric(o.writes, whose+"-writes")
	b.ReportMetric(o.failures, whose+"-failures")
	b.ReportMetric(o.deposed, whose+"-deposed")
}

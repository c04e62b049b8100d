package etcd

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/testutil/etcdtest"
	"github.com/slotwise/slotwise/internal/testutil/storetest"
)

// A link carries connections to etcd. While its gate is locked it passes nothing, yet stays connected.
type link struct {
	endpoint string
	gate     sync.RWMutex
}

type gatedWriter struct {
	io.Writer
	gate *sync.RWMutex
}

func (w gatedWriter) Write(p []byte) (int, error) {
	w.gate.RLock()
	defer w.gate.RUnlock()
	return w.Writer.Write(p)
}

func linkTo(t testing.TB, server *etcdtest.Server) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	l := &link{endpoint: "http://" + listener.Addr().String()}
	carry := func(to, from net.Conn) {
		io.Copy(gatedWriter{to, &l.gate}, from)
		to.Close()
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", strings.TrimPrefix(server.Endpoint, "http://"))
			if err != nil {
				near.Close()
				continue
			}
			go carry(near, far)
			go carry(far, near)
		}
	}()
	return l
}

func waitForLeader(t *testing.T, c *Cluster, want string) {
	t.Helper()
	eventually(t, "the leader is "+want, func() bool {
		got, ok := c.Leader()
		return got == want && ok == (want != "")
	})
}

func TestHandOver(t *testing.T) {
	endpoints := []string{etcdtest.Start(t).Endpoint}
	a, b := dial(t, Config{Endpoints: endpoints, Advertise: "a"}), dial(t, Config{Endpoints: endpoints, Advertise: "b"})
	waitForLeader(t, b, "")
	first, want := lead(t, a), storetest.Contents{}
	want.Commit(t, first, storetest.Put("job/1", "x"))
	must(t, first.Confirm(t.Context()))

	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := b.Campaign(brief)
	wantError(t, err, context.DeadlineExceeded)
	waitForLeader(t, b, "a")

	// The lease would outlast the wait for the next term, so that term shows a resignation.
	go first.Close()
	second := lead(t, b)
	want.Check(t, second)
	waitForLeader(t, a, "b")
	wantError(t, first.Confirm(t.Context()), store.ErrClosed)

	go a.Close()
	_, err = a.Campaign(t.Context())
	wantError(t, err, store.ErrClosed)
	must(t, b.Close())
	if !isLost(second) {
		t.Error("a term outlives its connection")
	}
}

func TestOneLeaderAtATime(t *testing.T) {
	server := etcdtest.Start(t)
	var candidates sync.WaitGroup
	for range 4 {
		c := dial(t, at(server, ""))
		candidates.Go(func() {
			for range 5 {
				term, err := c.Campaign(t.Context())
				if err != nil {
					t.Error(err)
					return
				}
				var tally []byte
				err = term.Load(func(_ string, value []byte) error { tally = value; return nil })
				if err == nil {
					err = term.Commit([]store.Change{{Key: "tally", Value: append(tally, '|')}})
				}
				term.Close()
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	candidates.Wait()
	storetest.Contents{"tally": strings.Repeat("|", 20)}.Check(t, lead(t, dial(t, at(server, ""))))
}

// A paused leader wakes with no idea that its term is over. A copy of the term, which nothing watches, is as ignorant.
func TestDeposedLeaderIsFenced(t *testing.T) {
	c := dial(t, at(etcdtest.Start(t), ""))
	old, want := lead(t, c), storetest.Contents{}
	want.Commit(t, old, storetest.Put("job/1", "x"))
	_, err := c.members.clients[0].Delete(t.Context(), c.prefix+leaderKey)
	must(t, err)
	eventually(t, "the term is lost", func() bool { return isLost(old) })
	next := lead(t, c)

	for _, call := range []func(*Term) error{
		func(paused *Term) error { return paused.Commit(storetest.Puts("late/", 1, "x")) },
		func(paused *Term) error { return paused.Commit(storetest.Puts("late/", 2*requestLen, "x")) },
		func(paused *Term) error { return paused.Confirm(t.Context()) },
		func(paused *Term) error { return paused.Load(ignore) },
	} {
		paused := &Term{cluster: c, fence: old.fence, sequence: old.sequence, parts: map[string]int{}}
		paused.leading, paused.end = context.WithCancelCause(t.Context())
		wantError(t, call(paused), ErrDeposed)
		if !isLost(paused) {
			t.Error("the term is not marked as lost")
		}
	}
	want.Check(t, next)
	checkKeys(t, c, "data/job/1", "format", "leader", "sequence")
}

func TestCutOffLeaderIsReplaced(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	link := linkTo(t, server)
	a := dial(t, Config{Endpoints: []string{link.endpoint}, Advertise: "a", TTL: 2 * time.Second})
	b := dial(t, Config{Endpoints: []string{server.Endpoint}, Advertise: "b"})
	old, want := lead(t, a), storetest.Contents{}
	want.Commit(t, old, storetest.Put("job/1", "x"))

	link.gate.Lock()
	late := make(chan error, 1)
	go func() { late <- old.Commit(storetest.Puts("late/", 1, "x")) }()
	next := lead(t, b)
	wantError(t, <-late, ErrDeposed)
	waitForLeader(t, a, "")
	link.gate.Unlock()
	waitForLeader(t, a, "b")
	want.Check(t, next)
}

func TestTermOutlastsOneSilentMember(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	link := linkTo(t, server)
	term := lead(t, dial(t, Config{Endpoints: []string{link.endpoint, server.Endpoint}, TTL: DefaultTTL}))
	want := storetest.Contents{}
	link.gate.Lock()
	for start, round := time.Now(), 0; time.Since(start) < DefaultTTL+time.Second; round++ {
		want.Commit(t, term, storetest.Put("tally", strings.Repeat("|", round)))
		time.Sleep(50 * time.Millisecond)
	}
	link.gate.Unlock()
	want.Check(t, term)
}

func TestTermOutlastsRestartOfEtcd(t *testing.T) {
	server := etcdtest.Start(t)
	term, want := lead(t, dial(t, at(server, ""))), storetest.Contents{}
	want.Commit(t, term, storetest.Put("before", "x"))
	server.Restart()
	want.Commit(t, term, storetest.Put("after", "x"))
	want.Check(t, term)
}

package etcd

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/testutil/etcdtest"
	"github.com/slotwise/slotwise/internal/testutil/storetest"
)

var (
	errTimedOut = status.Error(codes.Unavailable, "timed out")
	// errGiveUp ends the retries at once, and leaves an earlier attempt in doubt.
	errGiveUp = status.Error(codes.Aborted, "give up")
)

type sender func() (*pb.TxnResponse, error)

// A faultyKV lets a test decide when, and whether, each transaction reaches etcd.
type faultyKV struct {
	pb.KVClient
	mu    sync.Mutex
	fault func(n int, send sender) (*pb.TxnResponse, error)
	count int
}

func (f *faultyKV) set(fault func(n int, send sender) (*pb.TxnResponse, error)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault, f.count = fault, 0
}

func (f *faultyKV) Txn(_ context.Context, request *pb.TxnRequest, options ...grpc.CallOption) (*pb.TxnResponse, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	send := func() (*pb.TxnResponse, error) { return f.KVClient.Txn(context.Background(), request, options...) }
	f.count++
	if f.fault == nil {
		return send()
	}
	return f.fault(f.count-1, send)
}

// faulty returns a cluster that looks at the leader only when it is asked to.
func faulty(t *testing.T, server *etcdtest.Server, prefix string) (*Cluster, *faultyKV) {
	c := dial(t, at(server, prefix))
	c.close(store.ErrClosed)
	c.running.Wait()
	kv := &faultyKV{KVClient: clientv3.RetryKVClient(c.members.clients[0])}
	c.members.clients[0].KV = clientv3.NewKVFromKVClient(kv, c.members.clients[0])
	c.open, c.close = context.WithCancelCause(context.Background())
	return c, kv
}

func TestLostAnswersAreSentAgain(t *testing.T) {
	c, kv := faulty(t, etcdtest.Start(t), "")
	kv.set(func(n int, send sender) (*pb.TxnResponse, error) {
		if answer, err := send(); n%2 == 1 {
			return answer, err
		}
		return nil, errTimedOut
	})
	term, want := lead(t, c), storetest.Contents{}
	want.Commit(t, term, storetest.Puts("job/", 2*requestLen, "large")...)
	want.Commit(t, term, storetest.Puts("job/", 2, "small")...)
	want.Check(t, term)
}

// TestCommitIsAllOrNothing breaks off a commit at each of its writes. That write reaches etcd at once, or
// only after the next Load, by the same leader or the next.
func TestCommitIsAllOrNothing(t *testing.T) {
	server := etcdtest.Start(t)
	first := append(storetest.Puts("job/", 10, "old"), storetest.Put("graph", strings.Repeat("g", 3*partLen)))
	for _, size := range []struct{ jobs, writes, decisive int }{{5, 1, 0}, {requestLen + 5, 5, 1}} {
		second := append(storetest.Puts("job/", size.jobs, "new"), storetest.Put("graph", strings.Repeat("h", partLen)))
		for broken := range size.writes {
			for way := range 4 {
				late, newLeader := way&1 != 0, way&2 != 0
				t.Run(fmt.Sprintf("write %d of %d, late %t, new leader %t", broken+1, size.writes, late, newLeader), func(t *testing.T) {
					c, kv := faulty(t, server, t.Name())
					term, want := lead(t, c), storetest.Contents{}
					want.Commit(t, term, first...)
					var delayed sender
					kv.set(func(n int, send sender) (*pb.TxnResponse, error) {
						if n < broken {
							return send()
						} else if n > broken {
							return nil, errGiveUp
						}
						delayed = send
						if !late {
							send()
						}
						return nil, errTimedOut
					})
					if err := term.Commit(second); (err == nil) != (broken > size.decisive) {
						t.Fatalf("Commit returned %v", err)
					}
					if broken > size.decisive || broken == size.decisive && !late {
						want.Apply(second...)
					}
					if term.Load(ignore) == nil {
						t.Fatal("Load answered while a write was in flight")
					}

					kv.set(nil)
					if newLeader {
						must(t, term.Close())
						_, err := c.lookAtLeader(t.Context())
						must(t, err)
						term = lead(t, c)
					}
					want.Check(t, term)
					_, err := delayed()
					must(t, err)
					want.Check(t, term)
					want.Commit(t, term, storetest.Put("job/0000000000000001", "later"))
					want.Check(t, term)

					var all []store.Change
					for key := range want {
						all = append(all, store.Change{Key: key})
					}
					want.Commit(t, term, all...)
					checkKeys(t, c, "format", "leader", "sequence")
				})
			}
		}
	}
}

func TestCommitGivesUpOnSilence(t *testing.T) {
	c, kv := faulty(t, etcdtest.Start(t), "")
	term, want := lead(t, c), storetest.Contents{}
	want.Commit(t, term, storetest.Put("a", "1"))
	kv.set(func(int, sender) (*pb.TxnResponse, error) { return nil, errTimedOut })
	impatient := &Cluster{members: c.members, prefix: c.prefix, ttl: 100 * time.Millisecond}
	hasty := &Term{cluster: impatient, fence: term.fence, leading: term.leading, sequence: term.sequence, parts: term.parts}
	wantError(t, hasty.Commit(storetest.Puts("job/", 1, "x")), errNoAnswer)

	kv.set(nil)
	impatient.ttl = longTTL
	want.Commit(t, hasty, storetest.Put("b", "2"))
	want.Check(t, term)
}

// TestFormat1MovesOnWithTheFirstWrite breaks off the first commit on a format 1 prefix, before and after etcd has it.
func TestFormat1MovesOnWithTheFirstWrite(t *testing.T) {
	server := etcdtest.Start(t)
	for _, arrives := range []bool{false, true} {
		c, kv := faulty(t, server, fmt.Sprint(arrives))
		term, want := lead(t, c), storetest.Contents{}
		want.Commit(t, term, storetest.Puts("job/", 3, "old")...)
		must(t, term.Close())
		_, err := c.members.clients[0].Put(t.Context(), c.prefix+formatKey, "1")
		must(t, err)
		succeed := func() *Term {
			_, err := c.lookAtLeader(t.Context())
			must(t, err)
			return lead(t, c)
		}
		checkFormat := func(want uint64) {
			t.Helper()
			snapshot, err := c.Snapshot(t.Context())
			must(t, err)
			if got := snapshot.Format(); got != want {
				t.Fatalf("the write arrives: %t: the format is %d, want %d", arrives, got, want)
			}
		}

		term = succeed()
		want.Check(t, term)
		checkFormat(1)
		kv.set(func(_ int, send sender) (*pb.TxnResponse, error) {
			if arrives {
				send()
			}
			return nil, errGiveUp
		})
		change := storetest.Put("amendment/1", "new")
		if term.Commit([]store.Change{change}) == nil {
			t.Fatal("the commit was not broken off")
		}
		kv.set(nil)
		must(t, term.Close())
		if arrives {
			checkFormat(2) // the first write only clears the log
		} else {
			checkFormat(1)
		}

		term = succeed()
		want.Check(t, term)
		want.Commit(t, term, change)
		checkFormat(2)
	}
}

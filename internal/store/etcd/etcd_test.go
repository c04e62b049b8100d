package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/testutil"
	"github.com/slotwise/slotwise/internal/testutil/etcdtest"
	"github.com/slotwise/slotwise/internal/testutil/storetest"
)

// longTTL keeps a busy machine from ending a term or timing out a request.
const longTTL = 2 * time.Minute

var must = testutil.Check

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

func dial(t testing.TB, config Config) *Cluster {
	t.Helper()
	if config.TTL == 0 {
		config.TTL = longTTL
	}
	c, err := Connect(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

func at(server *etcdtest.Server, prefix string) Config {
	return Config{Endpoints: []string{server.Endpoint}, Prefix: prefix}
}

func lead(t testing.TB, c *Cluster) *Term {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	term, err := c.Campaign(ctx)
	must(t, err)
	return term
}

func isLost(term *Term) bool {
	select {
	case <-term.Lost():
		return true
	default:
		return false
	}
}

func ignore(string, []byte) error { return nil }

func checkKeys(t *testing.T, c *Cluster, want ...string) {
	t.Helper()
	answer, err := c.get(t.Context(), "", clientv3.WithPrefix(), clientv3.WithKeysOnly())
	must(t, err)
	var got []string
	for _, found := range answer.Kvs {
		got = append(got, strings.TrimPrefix(string(found.Key), c.prefix))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("keys (-want +got):\n%.2000s", diff)
	}
}

func TestConformance(t *testing.T) {
	server, stores := etcdtest.Start(t), 0
	storetest.Run(t, func(t *testing.T) (store.Store, func() store.Store) {
		stores++
		c := dial(t, at(server, fmt.Sprint("store", stores)))
		term := lead(t, c)
		return term, func() store.Store {
			must(t, term.Close())
			term = lead(t, c)
			return term
		}
	})
}

func TestKeys(t *testing.T) {
	c := dial(t, at(etcdtest.Start(t), ""))
	term, large := lead(t, c), storetest.Put("graph", strings.Repeat("g", 150_000))
	must(t, term.Commit([]store.Change{large, storetest.Put("a", "one")}))
	checkKeys(t, c, "data/a", "data/graph", "format", "leader", "part/graph/00000001", "part/graph/00000002", "sequence")
	for key, want := range map[string]string{"/slotwise/format": "2", "/slotwise/data/a": "\x008\x11\x14~one"} {
		answer, err := c.members.clients[0].Get(t.Context(), key)
		must(t, err)
		if got := string(answer.Kvs[0].Value); got != want {
			t.Errorf("%s holds %q, want %q", key, got, want)
		}
	}

	// Nothing is left behind, also of what an earlier term wrote.
	many := storetest.Puts("job/", 3*requestLen, "x")
	archived := storetest.Put("archive/1", strings.Repeat("h", 100_000))
	must(t, term.Commit([]store.Change{archived}))
	checkKeys(t, c, "archive/data/1", "archive/part/1/00000001", "data/a", "data/graph", "format", "leader", "part/graph/00000001", "part/graph/00000002", "sequence")
	must(t, term.Commit(many))
	must(t, term.Close())
	must(t, lead(t, c).Commit(storetest.Deletes(append(many, large, archived))))
	checkKeys(t, c, "data/a", "format", "leader", "sequence")
}

func TestRefusedPrefixes(t *testing.T) {
	server := etcdtest.Start(t)
	for i, c := range []struct {
		key, value string
		want       error
	}{{formatKey, "3", store.ErrNewer}, {formatKey, "yaml", store.ErrForeign}, {"pods/1", "", store.ErrForeign}} {
		early := dial(t, at(server, fmt.Sprint(i)))
		_, err := early.members.clients[0].Put(t.Context(), early.prefix+c.key, c.value)
		must(t, err)
		_, err = Connect(t.Context(), at(server, early.prefix))
		wantError(t, err, c.want)
		_, err = early.Campaign(t.Context())
		wantError(t, err, c.want)
		checkKeys(t, early, c.key)
	}
}

func TestDamagedRecords(t *testing.T) {
	c := dial(t, at(etcdtest.Start(t), ""))
	term := lead(t, c)
	for _, damage := range []clientv3.Op{
		clientv3.OpPut(c.prefix+"data/graph", ""),
		clientv3.OpPut(c.prefix+"data/graph", "edited"),
		clientv3.OpPut(c.prefix+partKey("graph", 1), "edited"),
		clientv3.OpDelete(c.prefix + partKey("graph", 1)),
	} {
		must(t, term.Commit([]store.Change{storetest.Put("graph", strings.Repeat("g", 150_000))}))
		_, err := c.members.clients[0].Do(t.Context(), damage)
		must(t, err)
		wantError(t, term.Load(ignore), store.ErrDamaged)
	}
}

func TestFullEtcd(t *testing.T) {
	server := etcdtest.Start(t, "--quota-backend-bytes=4000000")
	c := dial(t, at(server, ""))
	term := lead(t, c)
	var err error
	round := 0
	value := func(round int) string { return fmt.Sprint(round, strings.Repeat("x", 200_000)) }
	for ; err == nil; round++ {
		err = term.Commit([]store.Change{storetest.Put("a", value(round))})
	}
	wantError(t, err, rpctypes.ErrNoSpace)
	want := storetest.Read(t, term)
	if want["a"] != value(round-1) && want["a"] != value(round-2) {
		t.Errorf("after round %d failed, the value starts with %.5q", round-1, want["a"])
	}

	server.MakeRoom()
	want.Commit(t, term, storetest.Put("b", "room again"))
	want.Check(t, term)
}

func BenchmarkCommit(b *testing.B) {
	storetest.Benchmark(b, lead(b, dial(b, at(etcdtest.Start(b), ""))), 10_000)
}

func BenchmarkConfirm(b *testing.B) {
	term := lead(b, dial(b, at(etcdtest.Start(b), "")))
	for b.Loop() {
		must(b, term.Confirm(b.Context()))
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, keys := range []int{10_000, 200_000} {
		b.Run(fmt.Sprint("keys=", keys), func(b *testing.B) {
			term := lead(b, dial(b, at(etcdtest.Start(b), "")))
			must(b, term.Commit(storetest.Puts("job/", keys, strings.Repeat("x", 200))))
			for b.Loop() {
				must(b, term.Load(ignore))
			}
		})
	}
}

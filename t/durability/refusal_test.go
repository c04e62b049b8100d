//go:build unix

package durability

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.etcd.io/bbolt"

	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/testutil/etcdtest"
)

const otherGraph = "../../data/mixed.graphml"

func storeFile(dir string) string { return filepath.Join(dir, "slotwise.db") }

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return content
}

// populated starts a service that has a job, an idempotency key and a waiting request.
func populated(t *testing.T, flags ...string) *server {
	t.Helper()
	s := start(t, flags...)
	leader(t, s)
	s.must(t, http.StatusCreated, match(70, "key"), nil)
	s.must(t, http.StatusAccepted, submit("waiting", 10), nil)
	return s
}

func TestRefusalsLeaveTheDataUntouched(t *testing.T) {
	edit := func(change func([]byte) []byte) func(*testing.T, *server, string) {
		return func(t *testing.T, s *server, file string) {
			s.stop(t)
			check(t, os.WriteFile(file, change(read(t, file)), 0o600))
		}
	}
	for name, c := range map[string]struct {
		prepare func(t *testing.T, s *server, file string)
		flags   []string
		want    string
	}{
		"second process":  {func(*testing.T, *server, string) {}, nil, "another process has it open"},
		"different graph": {func(t *testing.T, s *server, _ string) { s.stop(t) }, []string{"--graph", otherGraph}, "made with a different graph"},
		"cut short":       {edit(func(b []byte) []byte { return b[:3*4096] }), nil, "damaged"},
		"changed record":  {edit(func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("pending"), []byte("granted")) }), nil, "damaged"},
		"newer format": {func(t *testing.T, s *server, file string) {
			s.stop(t)
			db, err := bbolt.Open(file, 0o600, nil)
			check(t, err)
			check(t, db.Update(func(tx *bbolt.Tx) error {
				key := []byte("format")
				return tx.Bucket([]byte("slotwise")).Put(key, store.Seal(key, binary.BigEndian.AppendUint64(nil, store.Format+1)))
			}))
			check(t, db.Close())
		}, nil, "newer format"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			c.prepare(t, populated(t, "--data", dir), storeFile(dir))
			before := read(t, storeFile(dir))
			run(t, c.want, serveArgs(append(c.flags, "--data", dir)...)...)
			if !bytes.Equal(before, read(t, storeFile(dir))) {
				t.Error("the store has changed")
			}
		})
	}
}

func TestEtcdRefusesADifferentGraph(t *testing.T) {
	endpoint := etcdtest.Start(t).Endpoint
	s := populated(t, "--etcd", endpoint)
	want, other := s.jobs(t), serveArgs("--etcd", endpoint, "--graph", otherGraph)
	run(t, "made with a different graph", other...) // where it would stand by
	s.stop(t)
	run(t, "made with a different graph", other...)
	if diff := cmp.Diff(want, leader(t, start(t, "--etcd", endpoint)).jobs(t)); diff != "" {
		t.Errorf("jobs (-want +got):\n%s", diff)
	}
}

func TestBackupAndRestore(t *testing.T) {
	dir, files := t.TempDir(), t.TempDir()
	running, stopped := filepath.Join(files, "running"), filepath.Join(files, "stopped")
	s := populated(t, "--data", dir)
	want := s.jobs(t)
	run(t, "", "backup", "--server", s.url, running)
	run(t, "with --server", "backup", "--data", dir, stopped)
	run(t, "not a backup", "backup", "--server", s.url, storeFile(dir))
	run(t, "another process", "restore", "--data", dir, running)
	s.stop(t)
	run(t, "", "backup", "--data", dir, stopped)
	run(t, "not empty", "restore", "--data", dir, running)
	run(t, "in memory only", "backup", "--server", start(t, "--memory").url, running)
	run(t, "no store", "backup", "--data", filepath.Join(files, "absent"), running)

	cut := filepath.Join(t.TempDir(), "cut")
	check(t, os.WriteFile(cut, read(t, running)[:100], 0o600))
	run(t, "damaged", "restore", "--data", filepath.Join(files, "new"), cut)
	if left, _ := os.ReadDir(files); len(left) != 2 || !bytes.Equal(read(t, running), read(t, stopped)) {
		t.Fatalf("want two equal backups and nothing else, got %v", left)
	}

	for name, where := range map[string]func(*testing.T) []string{
		"folder": func(t *testing.T) []string { return []string{"--data", t.TempDir()} },
		"etcd": func(t *testing.T) []string {
			return []string{"--etcd", etcdtest.Start(t).Endpoint, "--etcd-prefix", "/restored/"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			flags := where(t)
			run(t, "", append([]string{"restore", running}, flags...)...)
			s := leader(t, start(t, flags...))
			if diff := cmp.Diff(want, s.jobs(t)); diff != "" {
				t.Errorf("jobs (-want +got):\n%s", diff)
			}
			s.must(t, http.StatusNoContent, release(want[0].ID), nil)
			if jobs := s.jobs(t); len(jobs) != 1 || jobs[0].Request != "waiting" {
				t.Errorf("got %+v, want the job of the waiting request", jobs)
			}
			run(t, "", "backup", "--server", s.url, filepath.Join(t.TempDir(), "again"))
		})
	}
}

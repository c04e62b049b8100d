//go:build unix

package durability

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/testutil/etcdtest"
)

func (s *server) endedJobs(t *testing.T) (ids []int64) {
	t.Helper()
	for after := ""; ; {
		var page api.History
		s.must(t, http.StatusOK, request{method: "GET", path: "/v1/history?limit=7&after=" + after}, &page)
		for _, j := range page.Jobs {
			ids = append(ids, j.ID)
		}
		if page.Next == "" {
			return ids
		}
		after = page.Next
	}
}

// The history goes from a folder through a backup to etcd, and back. It is small, so that most of it is in the archive.
func TestHistoryOutlastsKillsAndMoves(t *testing.T) {
	small, backup := []string{"--history-bytes", "8000"}, filepath.Join(t.TempDir(), "backup")
	var want []int64
	for i, where := range [][]string{{"--data", t.TempDir()}, {"--etcd", etcdtest.Start(t).Endpoint}, {"--data", t.TempDir()}} {
		if i > 0 {
			run(t, "", append([]string{"restore", backup}, where...)...)
		}
		flags := slices.Concat(where, small, []string{"--etcd-ttl", "2s"})
		s := leader(t, start(t, flags...))
		for range 15 {
			var job api.Job
			s.must(t, http.StatusCreated, match(1, fmt.Sprint("key", len(want))), &job)
			s.must(t, http.StatusNoContent, release(job.ID), nil)
			want = append(want, job.ID)
		}
		s.kill()
		s = leader(t, start(t, flags...))
		if got := s.endedJobs(t); !slices.Equal(want, got) {
			t.Fatalf("with %s, the history has %v, want %v", where[0], got, want)
		}
		s.stop(t)
		run(t, "", append([]string{"backup", backup}, where...)...)
	}
}

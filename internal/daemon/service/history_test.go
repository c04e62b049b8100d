package service

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/slotwise/slotwise/internal/daemon/history"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
)

func endedJobs(t *testing.T, s *Service) (ids []int64) {
	t.Helper()
	log, view, err := s.History(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for page := (history.Page{Limit: 1000}); ; {
		entries, next, err := log.List(t.Context(), view.Now(), history.Filter{}, page)
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range entries {
			ids = append(ids, e.Job.ID)
		}
		if next == 0 {
			return ids
		}
		page.After = next
	}
}

// A job is live or in the history, and never both or neither, whether or not the commit that failed took effect.
func TestHistorySharesTheCommitOfAnEnd(t *testing.T) {
	for _, takesEffect := range []bool{false, true} {
		m := store.NewMemory()
		s := open(t, Options{Store: m})
		do(t, s, scheduler.EndJob{ID: do(t, s, match(t, 1)).Job.ID})
		do(t, s, match(t, 1))
		m.BeforeCommit(func(changes []store.Change) error {
			m.BeforeCommit(nil)
			if takesEffect {
				return errors.Join(m.Commit(changes), errors.New("no answer"))
			}
			return errors.New("full")
		})
		_, err := s.Do(t.Context(), scheduler.EndJob{ID: 2})
		wantError(t, "the end", err, ErrUnavailable)
		for s.Ready() != nil {
			s.sleep(firstPause)
		}
		live, ended := []int64{2}, []int64{1}
		if takesEffect {
			live, ended = nil, []int64{1, 2}
		}
		wantJobs(t, s, live...)
		if got := endedJobs(t, s); !slices.Equal(got, ended) {
			t.Errorf("the history has %v, want %v", got, ended)
		}
	}
}

func TestHistoryInMemoryIsBounded(t *testing.T) {
	const jobs, most = 3000, 8000
	s, one := open(t, Options{History: history.Retention{Bytes: most}}), match(t, 1)
	for range jobs {
		do(t, s, scheduler.EndJob{ID: do(t, s, one).Job.ID})
	}
	var held strings.Builder
	if err := store.Backup(&held, s.volatile); err != nil {
		t.Fatal(err)
	}
	ids := endedJobs(t, s)
	if held.Len() > most*5/4 || len(ids) < 10 || ids[0] != int64(jobs-len(ids)+1) || ids[len(ids)-1] != jobs {
		t.Errorf("%d bytes hold the jobs %v; want the latest, in about %d", held.Len(), ids, most)
	}
}

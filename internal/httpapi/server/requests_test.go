package server

import (
	"context"
	"fmt"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/store"
)

func TestRequestWaitsAndIsGranted(t *testing.T) {
	s := newSite(t)
	first := fetch[api.Request](s, 201, "PUT /v1/requests/a", cores(8, 100))
	same(t, "the grant's job", fetch[api.Job](s, 200, "GET /v1/jobs/1", ""), *first.Job)
	same(t, "the repeat", first, fetch[api.Request](s, 201, "PUT /v1/requests/a", cores(8, 100)))
	s.refused(api.CodeDuplicateID, "PUT /v1/requests/a", cores(1, 100))
	holds(t, "the explanation", s.refused(api.CodeNoResources, "PUT /v1/requests/b?mode=immediate", cores(1, 10)).Explanation, "could start in")
	holds(t, "the explanation", s.refused(api.CodeUnsatisfiable, "PUT /v1/requests/b", cores(9, 10)).Explanation, "needs 9 slots")
	s.refused(api.CodeNotFound, "GET /v1/requests/b", "")

	s.must(202, "PUT /v1/requests/b?timeout=200&priority=3", cores(1, 10))
	s.clock.Advance(time.Second)
	same(t, "the request", api.Request{ID: "b", State: "pending", Reason: "no_resources", EstimatedStart: new(int64(epoch + 100)),
		Mode: "queued", Priority: 3, Submitted: epoch, Deadline: new(int64(epoch + 200))}, fetch[api.Request](s, 200, "GET /v1/requests/b?wait=1ms", ""))
	holds(t, "the explanation", fetch[api.Request](s, 200, "GET /v1/requests/b?explain=true", "").Explanation, "could start in")
	poll := s.later("GET /v1/requests/b?wait=1h", "")
	s.must(204, "DELETE /v1/requests/a?cause=all+done", "")
	same(t, "the long poll", api.StateGranted, parsed[api.Request](t, (<-poll).body).State)
	ended := fetch[api.Request](s, 200, "PUT /v1/requests/a", cores(8, 100))
	same(t, "the state and cause", []string{"released", "all done"}, []string{ended.State, ended.Cause})
}

func TestCancel(t *testing.T) {
	s := newSite(t)
	s.must(204, "DELETE /v1/requests/overtaken", "")
	same(t, "after its cancel", api.StateCancelled, fetch[api.Request](s, 200, "PUT /v1/requests/overtaken", cores(1, 10)).State)
	s.must(201, "PUT /v1/requests/a?group=g", cores(1, 10))
	s.refused(api.CodeGroupConflict, "PUT /v1/requests/b?group=g", cores(2, 10))
	s.refused(api.CodeGroupMismatch, "DELETE /v1/requests/a?group=h", "")
	s.must(204, "DELETE /v1/requests/a?group=g", "")
	s.must(204, "DELETE /v1/requests/a", "")
	same(t, "the state", api.StateReleased, s.state("a"))
}

func TestIDsSurviveThePath(t *testing.T) {
	s := newSite(t)
	for _, id := range []string{"map#3", "a b", "100%", "%41", "a,b;c", `"<é>"`} {
		same(t, "the id", id, fetch[api.Request](s, 201, "PUT /v1/requests/"+url.PathEscape(id), cores(1, 10)).ID)
	}
	s.refused(api.CodeInvalid, "PUT /v1/requests/a%2Fb", cores(1, 10))
}

func TestBulk(t *testing.T) {
	s := newSite(t)
	bulk := fetch[api.Request](s, 201, "PUT /v1/requests/a", fmt.Sprintf(`{"bulk": [{"jobspec": %s}, {"jobspec": %q}]}`, wholeNodes(1, 10), cores(1, 10)))
	same(t, "the jobs", []int64{1, 1, 2}, []int64{bulk.Job.ID, bulk.Jobs[0].ID, bulk.Jobs[1].ID})
}

func TestWaitingRequestsArePaged(t *testing.T) {
	s := newSite(t, func(_ *Options, b *service.Options) { b.Config.MaxWaiting = 3 })
	s.must(201, "POST /v1/match", cores(8, 100))
	for priority, id := range []string{"c", "b", "a"} {
		s.must(202, fmt.Sprintf("PUT /v1/requests/%s?priority=%d", id, priority), cores(1, 10))
	}
	s.refused(api.CodeQueueFull, "PUT /v1/requests/d", cores(1, 10))
	first := fetch[api.RequestList](s, 200, "GET /v1/requests?limit=2", "")
	last := fetch[api.RequestList](s, 200, "GET /v1/requests?limit=2&after="+first.Next, "")
	same(t, "the pages", []any{"a", "b", "c", 3, ""}, []any{first.Requests[0].ID, first.Requests[1].ID, last.Requests[0].ID, last.Total, last.Next})
}

func TestBlockingPut(t *testing.T) {
	s := newSite(t)
	s.must(201, "POST /v1/match", cores(8, 1000))
	s.must(202, "PUT /v1/requests/stays?wait=1ms", cores(1, 10))
	block := func(id, query string) <-chan answer {
		done := s.later("PUT /v1/requests/"+id+"?wait=1h"+query, cores(1, 10))
		eventually(t, "it waits", func() bool { return s.state(id) == api.StatePending })
		return done
	}
	expires, granted := block("expires", "&timeout=5s"), block("granted", "")
	s.clock.Advance(5 * time.Second)
	a := <-expires
	same(t, "the one that expires", []any{200, "timed_out"}, []any{a.status, parsed[api.Request](t, a.body).State})
	s.must(204, "DELETE /v1/jobs/1", "")
	same(t, "the others", []any{201, "granted"}, []any{(<-granted).status, s.state("stays")})
}

func TestBlockingPutIsCancelledWhenTheCallerLeaves(t *testing.T) {
	s := newSite(t)
	s.must(201, "POST /v1/match", cores(8, 100))
	ctx, leave := context.WithCancel(t.Context())
	go s.open(ctx, "PUT /v1/requests/a?wait=1h", cores(1, 10))
	eventually(t, "it waits", func() bool { return s.state("a") == api.StatePending })
	leave()
	eventually(t, "it is cancelled", func() bool { return s.state("a") == api.StateCancelled })
}

func TestGrantThatIsNeverReceivedIsFreed(t *testing.T) {
	disk := store.NewMemory()
	s := newSite(t, func(_ *Options, b *service.Options) { b.Store = disk })
	ctx, leave := context.WithCancel(t.Context())
	// The caller leaves while its grant is being stored.
	disk.BeforeCommit(func([]store.Change) error { leave(); return nil })
	request := httptest.NewRequestWithContext(ctx, "PUT", "http://localhost/v1/requests/a?wait=1h", strings.NewReader(cores(8, 10)))
	s.server.ServeHTTP(httptest.NewRecorder(), request)
	same(t, "the state", api.StateReleased, s.state("a"))
	s.must(201, "POST /v1/match", cores(8, 10))
}

func TestDrainEndsLongPolls(t *testing.T) {
	s := newSite(t)
	s.must(201, "POST /v1/match", cores(8, 100))
	blocked := s.later("PUT /v1/requests/a?wait=1h", cores(1, 10))
	s.server.Drain()
	same(t, "the answer and the state", []any{202, "pending"}, []any{(<-blocked).status, s.state("a")})
	s.refused(api.CodeUnavailable, "GET /readyz", "")
}

func TestRequestOutlivesACallerWhoseRepeatGoesOn(t *testing.T) {
	for _, query := range []string{"?wait=1h", ""} {
		s := newSite(t)
		s.must(201, "POST /v1/match", cores(8, 100))
		ctx, leave := context.WithCancel(t.Context())
		go s.open(ctx, "PUT /v1/requests/a?wait=1h", cores(1, 10))
		eventually(t, "it waits", func() bool { return s.state("a") == api.StatePending })
		var repeat <-chan answer
		if query == "" {
			s.must(202, "PUT /v1/requests/a", cores(1, 10))
		} else {
			repeat = s.later("PUT /v1/requests/a"+query, cores(1, 10))
			eventually(t, "the repeat has joined", func() bool { return s.callsFor("a") == 2 })
		}
		before := s.server.watchers.Load()
		leave()
		eventually(t, "the first call ends", func() bool { return s.server.watchers.Load() < before })
		s.must(204, "DELETE /v1/jobs/1", "")
		same(t, "the state after a repeat with "+query, api.StateGranted, s.state("a"))
		if repeat != nil {
			same(t, "the repeat's status", 201, (<-repeat).status)
		}
	}
}

// callsFor returns how many PUTs of a request are being handled.
func (s *site) callsFor(id string) int {
	s.server.submitters.Lock()
	defer s.server.submitters.Unlock()
	return s.server.submitters.byRequest[ownedID{id: id}].calls
}

package server

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
)

// newStandby returns a site that takes for its leader whichever URL is stored.
func newStandby(t *testing.T, url string, configure ...func(*Options, *service.Options)) (*site, *atomic.Value) {
	leader := new(atomic.Value)
	leader.Store(url)
	return newSite(t, append(configure, func(o *Options, _ *service.Options) {
		o.Backend = func() (*service.Service, string) { return nil, leader.Load().(string) }
	})...), leader
}

func TestStandbyForwards(t *testing.T) {
	leader := newSite(t, withTokens)
	standby, _ := newStandby(t, leader.http.URL, withTokens)
	standby.refused(api.CodeUnauthorized, "POST /v1/match", cores(1, 10))
	standby = standby.as("submit")
	events := standby.follow("", 0)
	job := fetch[api.Job](standby, 201, "POST /v1/match?format=simple", cores(1, 10))
	same(t, "the leader's job", job, fetch[api.Job](leader.as("read"), 200, "GET /v1/jobs/1?format=simple", ""))
	same(t, "the event's owner", "sam", events.next().Owner)
	same(t, "the id", "a#1", fetch[api.Request](standby, 201, "PUT /v1/requests/a%231", cores(1, 10)).ID)
	standby.refused(api.CodeUnsatisfiable, "POST /v1/match", cores(9, 10))
	same(t, "readiness", api.Health{Status: "ok", Role: "standby", Leader: leader.http.URL}, fetch[api.Health](standby, 200, "GET /readyz", ""))
	holds(t, "its own metrics", string(standby.must(200, "GET /metrics", "").body), "slotwise_leader 0")
	standby.server.Drain()
	eventually(t, "the drain ends the stream", func() bool { return events.frame() == "" })
}

func TestStandbyForwardsItsOwnPage(t *testing.T) {
	standby, _ := newStandby(t, newSite(t).http.URL)
	standby.with("Origin", standby.http.URL).must(201, "POST /v1/match", cores(1, 10))
}

func TestNoLeader(t *testing.T) {
	s, leader := newStandby(t, "")
	s.refused(api.CodeNoLeader, "GET /readyz", "")
	s.refused(api.CodeNoLeader, "POST /v1/match", cores(1, 10))
	other, _ := newStandby(t, s.http.URL)
	leader.Store(other.http.URL)
	s.refused(api.CodeNoLeader, "POST /v1/match", cores(1, 10)) // each takes the other for the leader

	gone := httptest.NewServer(nil)
	gone.Close()
	leader.Store(gone.URL)
	s.refused(api.CodeNoLeader, "POST /v1/match", cores(1, 10))
}

func TestWriteThatTheLeaderMayHaveMadeIsNotCalledUndone(t *testing.T) {
	s, leader := newStandby(t, "")
	for name, fail := range map[string]func(*http.Request){
		"it dies":                 func(*http.Request) { panic(http.ErrAbortHandler) },
		"it hangs and is deposed": func(r *http.Request) { leader.Store(""); <-r.Context().Done() },
	} {
		failing := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			io.Copy(io.Discard, r.Body)
			fail(r)
		}))
		leader.Store(failing.URL)
		holds(t, name, s.refused(api.CodeOutcomeUnknown, "POST /v1/match", cores(1, 10)).Detail, "may have made the change")
		failing.Close()
	}
}

func TestDrainOfAStandbyLeavesABlockedRequestWaiting(t *testing.T) {
	leader := newSite(t)
	standby, _ := newStandby(t, leader.http.URL)
	leader.must(201, "POST /v1/match", cores(8, 100))
	blocked := standby.later("PUT /v1/requests/a?wait=1h&priority=2", cores(1, 10))
	eventually(t, "it waits", func() bool { return leader.state("a") == api.StatePending })
	standby.server.Drain()
	status := (<-blocked).status
	eventually(t, "the leader's call ends", func() bool { return leader.server.watchers.Load() == 0 })
	same(t, "the answer and the state", []any{202, "pending"}, []any{status, leader.state("a")})
	standby.must(202, "PUT /v1/requests/late?wait=1h", cores(1, 10))
}

func TestCallerWhoLeavesAStandbyHasTheRequestCancelled(t *testing.T) {
	leader := newSite(t)
	standby, _ := newStandby(t, leader.http.URL)
	leader.must(201, "POST /v1/match", cores(8, 100))
	ctx, leave := context.WithCancel(t.Context())
	go standby.open(ctx, "PUT /v1/requests/a?wait=1h", cores(1, 10))
	eventually(t, "it waits", func() bool { return leader.state("a") == api.StatePending })
	leave()
	eventually(t, "it is cancelled", func() bool { return leader.state("a") == api.StateCancelled })
}

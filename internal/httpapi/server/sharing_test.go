package server

import (
	"fmt"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/scheduler/machine"
)

// sharedSite has the queues a, which is the default, and b. It returns clients for an admin and two owners.
func sharedSite(t *testing.T, owners ...scheduler.OwnerConfig) (admin, first, second *site) {
	s := newSite(t, func(o *Options, backend *service.Options) {
		o.Tokens = []Token{{Name: "root", Role: Admin, Secret: "r"}, {Name: "first", Role: Submit, Secret: "1"}, {Name: "second", Role: Submit, Secret: "2"}}
		backend.Config.Queues = []scheduler.QueueConfig{{Name: "a", Default: true}, {Name: "b", MaxTime: time.Hour}}
		backend.Config.Owners = owners
	})
	return s.with("Authorization", "Bearer r"), s.with("Authorization", "Bearer 1"), s.with("Authorization", "Bearer 2")
}

func coresIn(queue string, n int) string {
	return fmt.Sprintf("resources: [{type: slot, count: 1, with: [{type: core, count: %d}]}]\nattributes: {system: {duration: 600, queue: %s}}", n, queue)
}

func TestListsAreFilteredAndCounted(t *testing.T) {
	admin, first, second := sharedSite(t)
	first.must(201, "POST /v1/match", coresIn("a", 4))
	second.must(201, "POST /v1/match", coresIn("b", 2))
	first.must(201, "POST /v1/match", coresIn("b", 2))
	second.must(201, "POST /v1/match?op=allocate_orelse_reserve", wholeNodes(2, 60))
	for query, want := range map[string]string{
		"":                                 "[1 2 3 4] of 4",
		"owner=first":                      "[1 3] of 2",
		"owner=first&queue=b":              "[3] of 1",
		"queue=a":                          "[1 4] of 2",
		"status=reserved":                  "[4] of 1",
		"node=node0":                       "[2 3 4] of 3",
		"node=node0&limit=1&after=2":       "[3] of 3",
		"node=node[1,7]&owner=second":      "[4] of 1",
		"owner=second&after=2&total=false": "[4] of 0",
		"owner=nobody":                     "[] of 0",
	} {
		list := fetch[api.JobList](admin, 200, "GET /v1/jobs?"+query, "")
		var ids []int64
		for _, job := range list.Jobs {
			ids = append(ids, job.ID)
		}
		same(t, "the jobs for "+query, want, fmt.Sprint(ids, " of ", list.Total))
	}

	for i := range 30 {
		first.must(202, fmt.Sprint("PUT /v1/requests/r", i), coresIn("a", 1))
	}
	second.must(202, "PUT /v1/requests/x", coresIn("b", 1))
	second.must(202, "PUT /v1/requests/y", coresIn("a", 1))
	second.must(200, "PATCH /v1/requests/y", `{"held": true}`)
	for query, want := range map[string]string{
		"owner=second":                "[x y] of 2",
		"queue=b":                     "[x] of 1",
		"status=held":                 "[y] of 1",
		"status=pending&owner=second": "[x] of 1",
		"owner=first&limit=2":         "[r0 r1] of 30",
	} {
		list := fetch[api.RequestList](admin, 200, "GET /v1/requests?"+query, "")
		var ids []string
		for _, r := range list.Requests {
			ids = append(ids, r.ID)
		}
		same(t, "the requests for "+query, want, fmt.Sprint(ids, " of ", list.Total))
	}
	same(t, "the reason", "no_resources", fetch[api.RequestList](admin, 200, "GET /v1/requests?queue=b", "").Requests[0].Reason)
	next := fetch[api.RequestList](admin, 200, "GET /v1/requests?owner=second&limit=1", "").Next
	same(t, "the next page", "y", fetch[api.RequestList](admin, 200, "GET /v1/requests?owner=second&after="+next, "").Requests[0].ID)
	same(t, "the next page, uncounted", "y", fetch[api.RequestList](admin, 200, "GET /v1/requests?owner=second&total=false&after="+next, "").Requests[0].ID)
	holds(t, "the refusal", admin.refused(api.CodeInvalid, "GET /v1/jobs?status=running", "").Detail, "allocated, reserved, overdue")
	admin.refused(api.CodeInvalid, "GET /v1/jobs?node=n[", "")
}

func TestRequestsAreHeldAndMoved(t *testing.T) {
	admin, first, second := sharedSite(t, scheduler.OwnerConfig{Name: "*", MaxPriority: new(10)})
	for i, id := range []string{"a", "b", "c", "d"} {
		first.must(201+min(i, 1), "PUT /v1/requests/"+id+"?timeout=none", wholeNodes(2, 60))
	}
	if r := fetch[api.Request](first, 200, "PATCH /v1/requests/b", `{"held": true}`); !r.Held || r.Reason != "held" || r.Deadline != nil {
		t.Errorf("the held request is %+v", r)
	}
	second.refused(api.CodeForbidden, "PATCH /v1/requests/b", `{"held": false}`)
	first.refused(api.CodeOverLimit, "PATCH /v1/requests/d", `{"priority": 11}`)
	first.refused(api.CodeInvalid, "PATCH /v1/requests/d", `{}`)
	first.refused(api.CodeNotFound, "PATCH /v1/requests/e", `{"held": true}`)
	admin.must(200, "PATCH /v1/requests/d", `{"priority": 11}`)
	first.must(204, "DELETE /v1/requests/a", "")
	same(t, "the states", "pending pending granted", first.state("b")+" "+first.state("c")+" "+first.state("d"))
}

func TestQueuesAndOwnersAreListed(t *testing.T) {
	admin, first, _ := sharedSite(t, scheduler.OwnerConfig{Name: "*", Max: machine.Amounts{"core": 4}}, scheduler.OwnerConfig{Name: "idle", MaxAhead: time.Hour})
	first.must(201, "POST /v1/match", coresIn("b", 3))
	first.must(202, "PUT /v1/requests/r", coresIn("a", 2))
	same(t, "the queues", []api.Queue{{Name: "a", Default: true, Waiting: 1}, {Name: "b", Jobs: 1, MaxTime: 3600}},
		fetch[api.QueueList](admin, 200, "GET /v1/queues", "").Queues)
	page := fetch[api.OwnerList](admin, 200, "GET /v1/owners?limit=1", "")
	same(t, "the first owner", []api.Owner{{Name: "first", Jobs: 1, Waiting: 1, Held: map[string]int64{"core": 3, "node": 1}, Max: map[string]int64{"core": 4}}}, page.Owners)
	same(t, "the next", api.OwnerList{Total: 2, Owners: []api.Owner{{Name: "idle", Held: map[string]int64{}, MaxAhead: 3600}}},
		fetch[api.OwnerList](admin, 200, "GET /v1/owners?after="+page.Next, ""))
}

func TestDrainsAreListedAndWindowsCalledOff(t *testing.T) {
	s := newSite(t)
	s.must(204, "PATCH /v1/resources", `{"hosts": "node0", "status": "down", "reason": "fan"}`)
	s.must(204, "PATCH /v1/resources", fmt.Sprintf(`{"hosts": "node1", "status": "down", "reason": "firmware", "from": %d, "until": %d}`, epoch+100, epoch+200))
	same(t, "the drains", []api.Drain{{ID: 1, Hosts: "node0", Reason: "fan", Since: epoch}, {ID: 2, Hosts: "node1", Reason: "firmware", Since: epoch, From: epoch + 100, Until: epoch + 200}},
		fetch[api.DrainList](s, 200, "GET /v1/drains", "").Drains)
	why := s.refused(api.CodeBusy, "POST /v1/match", wholeNodes(1, 150)).Explanation
	holds(t, "the explanation", why, "fan")
	holds(t, "the explanation", why, "firmware")
	s.must(204, "DELETE /v1/drains/2", "")
	s.refused(api.CodeNotFound, "DELETE /v1/drains/2", "")
	s.must(201, "POST /v1/match", wholeNodes(1, 150))
	s.refused(api.CodeInvalid, "PATCH /v1/resources", `{"hosts": "node0", "status": "up", "reason": "fan"}`)
}

func TestALeaseLastsWhileItIsRenewed(t *testing.T) {
	_, first, second := sharedSite(t)
	first.must(201, "PUT /v1/requests/r?lease=10s", coresIn("a", 1))
	for range 3 {
		first.clock.Advance(8 * time.Second)
		same(t, "the state", api.StateGranted, fetch[api.Request](first, 200, "POST /v1/requests/r/renew?brief=true", "").State)
	}
	second.refused(api.CodeForbidden, "POST /v1/requests/r/renew", "")
	first.clock.Advance(11 * time.Second)
	eventually(t, "the lease ran out", func() bool { return first.state("r") == api.StateLost })
	first.refused(api.CodeInvalid, "PUT /v1/requests/s?lease=0", coresIn("a", 1))
}

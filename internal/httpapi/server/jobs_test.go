package server

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/jobspec"
	"github.com/slotwise/slotwise/writers"
)

func TestMatchReadAndEnd(t *testing.T) {
	s := newSite(t)
	made := s.must(201, "POST /v1/match", cores(1, 0))
	job := parsed[api.Job](t, made.body)
	same(t, "the job", api.Job{ID: 1, Status: "allocated", Start: epoch, Optimal: true, Counts: []api.Count{},
		Resources: []byte(`[{"rank": "1", "children": {"core": "3"}}]`),
		Slots:     []api.Slot{{Request: "resources[0]", Label: "task", Vertices: []api.Share{{Path: "/cluster0/rack0/node1/socket1/core3", Type: "core", Amount: 1}}}},
	}, job)
	same(t, "GET", string(made.body), string(s.must(200, "GET "+made.header.Get("Location"), "").body))
	same(t, "in brief", &api.Summary{Nodes: "node1", Totals: map[string]int64{"node": 1, "core": 1}}, fetch[api.Job](s, 200, "GET /v1/jobs/1?brief=true", "").Summary)
	s.must(204, "DELETE /v1/jobs/1", "")
	s.refused(api.CodeNotFound, "GET /v1/jobs/1", "")
	s.refused(api.CodeNotFound, "DELETE /v1/jobs/1", "")
}

func TestEveryOperationOnAFullMachine(t *testing.T) {
	for query, want := range map[string]struct {
		status int
		word   string
		start  int64
	}{
		"op=allocate":                              {409, "busy", 0},
		"op=allocate_with_satisfiability":          {409, "busy", 0},
		"op=without_allocating":                    {409, "busy", 0},
		"op=allocate_orelse_reserve":               {201, "reserved", epoch + 100},
		"op=without_allocating_future":             {200, "matched", epoch + 100},
		"op=satisfiability":                        {200, "satisfiable", 0},
		fmt.Sprint("op=reserve_at&at=", epoch+50):  {409, "busy", 0},
		fmt.Sprint("op=reserve_at&at=", epoch+500): {201, "reserved", epoch + 500},
	} {
		t.Run(query, func(t *testing.T) {
			s := newSite(t)
			s.must(201, "POST /v1/match", wholeNodes(2, 100))
			holds(t, "the explanation", s.refused(api.CodeUnsatisfiable, "POST /v1/match?"+query, cores(9, 10)).Explanation, "needs 9 slots")
			if want.status == 409 {
				p := s.refused(want.word, "POST /v1/match?"+query, cores(1, 10))
				same(t, "whether there are words, and shortfalls", []bool{true, true}, []bool{p.Explanation != "", p.Shortfalls != nil})
				return
			}
			job := fetch[api.Job](s, want.status, "POST /v1/match?"+query, cores(1, 10))
			same(t, "the status, start and whether there is an id", []any{want.word, want.start, want.status == 201}, []any{job.Status, job.Start, job.ID != 0})
		})
	}
}

func TestEveryFormatShowsAnyJob(t *testing.T) {
	s := newSite(t)
	orSlot, err := data.FS.ReadFile("jobs/or_slot.yaml")
	if err != nil {
		t.Fatal(err)
	}
	big := newSite(t, func(_ *Options, b *service.Options) { b.Graph = cluster(t, 2, 18) })
	for _, format := range writers.Formats() {
		job := fetch[api.Job](big, 200, "POST /v1/match?op=without_allocating&format="+format, string(orSlot))
		holds(t, format, string(job.Resources), "core")
		s.must(201, "POST /v1/match?format="+format, "resources: [{type: slot, count: 1, with: [{type: memory, count: 1}]}]")
	}
	same(t, "rlite without a core", "{}", string(fetch[api.Job](s, 200, "GET /v1/jobs/1", "").Resources))
}

func TestWarningsComeEveryTime(t *testing.T) {
	s := newSite(t, func(_ *Options, b *service.Options) { b.Config.Matching.Rules = 0 })
	const spec = "resources: [{type: slot, count: 1, with: [{type: memory, count: 1, unit: MB}]}]"
	for _, op := range []string{"without_allocating", "without_allocating", "satisfiability"} {
		holds(t, "the warnings", fmt.Sprint(fetch[api.Job](s, 200, "POST /v1/match?op="+op, spec).Warnings), "MB")
	}
}

func TestRefusalsAreExplained(t *testing.T) {
	s := newSite(t)
	s.must(201, "POST /v1/match", cores(6, 100))
	p := s.refused(api.CodeBusy, "POST /v1/match", cores(3, 10))
	same(t, "the earliest start", new(int64(epoch+100)), p.EarliestStart)
	same(t, "needed and offered", []int64{3, 2}, []int64{p.Shortfalls[0].Needed, p.Shortfalls[0].Offered})
	s.must(201, "POST /v1/match", cores(1, 100))
	same(t, "offered after a change", 1, s.refused(api.CodeBusy, "POST /v1/match", cores(3, 10)).Shortfalls[0].Offered)
	p = s.refused(api.CodeBusy, "POST /v1/match?explain=false", cores(3, 10))
	same(t, "with explain=false", api.Refusal{Explanation: p.Detail}, p.Refusal)
}

func TestExplainingKeepsToItsShareOfTime(t *testing.T) {
	state, _, err := scheduler.New(cluster(t, 1, 1), scheduler.Config{})
	if err != nil {
		t.Fatal(err)
	}
	var x explainer
	began := time.Unix(epoch, 0)
	now, spent := began, time.Duration(0)
	// explain reads the clock before and after its work, which here takes 100 ms.
	explain := func(spec *jobspec.Jobspec) (skipped bool) {
		var reads int
		_, skipped = x.explain(state, question{spec: spec}, func() time.Time {
			reads++
			if reads == 2 {
				now, spent = now.Add(100*time.Millisecond), spent+100*time.Millisecond
			}
			return now
		})
		return skipped
	}
	var first *jobspec.Jobspec
	for i := range 2000 {
		spec, err := jobspec.Parse("job", []byte(cores(100+i, 1)))
		if err != nil {
			t.Fatal(err)
		}
		now = now.Add(20 * time.Millisecond)
		if !explain(spec) && first == nil {
			first = spec
		}
	}
	if share := float64(spent) / float64(now.Sub(began)); share < 0.09 || share > 0.12 {
		t.Errorf("explaining took %.3f of the time, want a tenth", share)
	}
	profile, err := scheduler.ParseAsk([]byte(`{"profile": null}`), jobspec.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	_, skipped := x.explain(state, questionOf(profile, ""), func() time.Time { return began })
	same(t, "whether a profile is skipped when the time is spent", true, skipped)
	before := spent
	same(t, "whether a known one is skipped, and what it costs", []any{false, before}, []any{explain(first), spent})
}

func TestIdempotencyKey(t *testing.T) {
	s := newSite(t).with("Idempotency-Key", "once")
	first := s.must(201, "POST /v1/match", cores(1, 10))
	again := s.must(201, "POST /v1/match", cores(1, 10))
	same(t, "the repeat", []string{string(first.body), "true"}, []string{string(again.body), again.header.Get("Idempotent-Replayed")})
	s.refused(api.CodeKeyReused, "POST /v1/match", cores(2, 10))
	s.refused(api.CodeKeyReused, "POST /v1/match?op=allocate_orelse_reserve", cores(1, 10))
	same(t, "jobs", 1, len(fetch[api.JobList](s, 200, "GET /v1/jobs", "").Jobs))
}

func TestJobsArePaged(t *testing.T) {
	s := newSite(t)
	same(t, "no jobs", api.JobList{Jobs: []api.Job{}}, fetch[api.JobList](s, 200, "GET /v1/jobs", ""))
	for range 5 {
		s.must(201, "POST /v1/match", cores(1, 10))
	}
	s.must(204, "DELETE /v1/jobs/2", "")
	var pages [][]int64
	for next := "0"; next != ""; {
		list := fetch[api.JobList](s, 200, "GET /v1/jobs?limit=2&after="+next, "")
		pages, next = append(pages, []int64{list.Jobs[0].ID, list.Jobs[1].ID}), list.Next
	}
	same(t, "the pages", [][]int64{{1, 3}, {4, 5}}, pages)
}

func TestChangeJob(t *testing.T) {
	s := newSite(t)
	s.must(201, "POST /v1/match", wholeNodes(2, 100))
	s.must(201, fmt.Sprint("POST /v1/match?op=reserve_at&at=", epoch+300), wholeNodes(2, 100))
	taken := s.refused(api.CodeBusy, fmt.Sprint("POST /v1/match?op=reserve_at&at=", epoch+350), wholeNodes(1, 100))
	holds(t, "the explanation", taken.Explanation, "at that time")
	s.refused(api.CodeBusy, "PATCH /v1/jobs/1", fmt.Sprintf(`{"end": %d}`, epoch+301))
	job := fetch[api.Job](s, 200, "PATCH /v1/jobs/1?brief=1", fmt.Sprintf(`{"end": %d, "release": "0"}`, epoch+200))
	same(t, "the end and the nodes", []any{int64(epoch + 200), "node1"}, []any{*job.End, job.Summary.Nodes})
	s.clock.Advance(250 * time.Second)
	same(t, "past its end", api.StatusOverdue, fetch[api.Job](s, 200, "GET /v1/jobs/1", "").Status)
	s.must(204, "PATCH /v1/jobs/1", `{"release": "1"}`)
	s.refused(api.CodeNotFound, "GET /v1/jobs/1", "")
}

func TestConcurrentClientsBookNothingTwice(t *testing.T) {
	s := newSite(t, func(_ *Options, b *service.Options) { b.Store = store.NewMemory() })
	var held sync.Map // by path, from a grant until just before its release
	var clients sync.WaitGroup
	for client := range 16 {
		clients.Go(func() {
			for round := range 25 {
				take, free := "POST /v1/match", ""
				if client%2 == 0 {
					id := fmt.Sprintf("/v1/requests/r%d-%d", client, round)
					take, free = "PUT "+id+"?wait=1m", "DELETE "+id
				}
				a := s.send(take, cores(1+round%3, 10))
				var job api.Job
				switch {
				case a.status == 409 && free == "":
					continue
				case a.status != 201:
					t.Errorf("%s gave %d %s", take, a.status, a.body)
					return
				case free == "":
					job = parsed[api.Job](t, a.body)
					free = fmt.Sprint("DELETE /v1/jobs/", job.ID)
				default:
					job = *parsed[api.Request](t, a.body).Job
				}
				for _, slot := range job.Slots {
					if other, taken := held.LoadOrStore(slot.Vertices[0].Path, job.ID); taken {
						t.Errorf("jobs %d and %d both hold %s", other, job.ID, slot.Vertices[0].Path)
					}
				}
				s.send("GET /v1/jobs?format=jgf", "")
				for _, slot := range job.Slots {
					held.Delete(slot.Vertices[0].Path)
				}
				same(t, free, 204, s.send(free, "").status)
			}
		})
	}
	clients.Wait()
	s.must(201, "POST /v1/match", cores(8, 10))
}

package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/internal/testutil/graphtest"
	"github.com/slotwise/slotwise/writers"
)

// walk returns every route of the router, as "METHOD /pattern". HEAD goes with GET.
func (s *site) walk() (found []string) {
	err := chi.Walk(s.server.router, func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if method != http.MethodHead {
			found = append(found, method+" "+pattern)
		}
		return nil
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return slices.Sorted(slices.Values(found))
}

func TestDescriptionIsComplete(t *testing.T) {
	doc, err := description()
	if err != nil {
		t.Fatal(err)
	}
	type entry struct {
		Role  Role
		Query []string
	}
	described, served := map[string]entry{}, map[string]entry{}
	for pattern, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			role, _ := operation.Extensions["x-role"].(string)
			var names []string
			for _, p := range slices.Concat(item.Parameters, operation.Parameters) {
				if p.Value.In == "query" {
					names = append(names, p.Value.Name)
				}
			}
			described[method+" "+pattern] = entry{Role(role), slices.Sorted(slices.Values(names))}
		}
	}
	for _, r := range routes {
		served[r.method+" "+r.pattern] = entry{r.role, slices.Sorted(strings.FieldsSeq(r.query))}
	}
	s := newSite(t)
	same(t, "the described routes", s.walk(), slices.Sorted(maps.Keys(described)))
	same(t, "their roles and parameters", served, described)
	same(t, "the formats", fmt.Sprint(writers.Formats()), fmt.Sprint(doc.Components.Parameters["format"].Value.Schema.Value.Enum))
	for code := range statusOf {
		if err := doc.Components.Schemas["Problem"].Value.Properties["code"].Value.VisitJSON(code); err != nil {
			t.Error(err)
		}
	}
	same(t, "what is served", openAPI, s.must(200, "GET /openapi.yaml", "").body)
}

func TestBadInputIsRefusedAndChangesNothing(t *testing.T) {
	s := newSite(t)
	s.must(201, "POST /v1/match", cores(1, 10))
	job := cores(1, 10)
	for _, test := range []struct{ line, body, says string }{
		{"POST /v1/match", "", "empty"},
		{"POST /v1/match", "resources: [", "jobspec:"},
		{"POST /v1/match", `{"profile": {"cpu_milli": 1}}`, "one jobspec"},
		{"POST /v1/match?op=alocate", job, `"alocate"`},
		{"POST /v1/match?opp=allocate", job, `"opp"; this route takes op,`},
		{"POST /v1/match?op=allocate&op=satisfiability", job, "2 times"},
		{"POST /v1/match?op=%zz", job, "percent-encode"},
		{"POST /v1/match?op=reserve_at", job, "go together"},
		{"POST /v1/match?at=1900000000", job, "go together"},
		{"POST /v1/match?op=reserve_at&at=0", job, `at is "0"`},
		{"POST /v1/match?op=reserve_at&at=5", job, "Unix seconds"},
		{"POST /v1/match?format=xml", job, `"xml"`},
		{"POST /v1/match?explain=maybe", job, "true or false"},
		{"GET /v1/jobs?limit=1001", "", "from 1 to 1000"},
		{"GET /v1/jobs/one", "", "whole number"},
		{"DELETE /v1/jobs/1?force=1", "", "takes none"},
		{"PATCH /v1/jobs/1", "", "empty"},
		{"PATCH /v1/jobs/1", "{}", "give a new end"},
		{"PATCH /v1/jobs/1", `{"End": 1900000000}`, `End: unknown key; did you mean "end"?`},
		{"PATCH /v1/jobs/1", `{"end": 1900000000.5}`, `end: is "1900000000.5"; give a whole number`},
		{"PATCH /v1/jobs/1", `{"end": 1900000000, "end": 1900000001}`, "duplicate"},
		{"PATCH /v1/jobs/1", `{"end": 1900000000} {}`, "a second document"},
		{"PATCH /v1/jobs/1", `{"end": 0, "release": "0"}`, "end is 0"},
		{"PATCH /v1/jobs/1", `{"release": "x"}`, "release:"},
		{"PUT /v1/requests/a?mode=soon", job, `"soon"`},
		{"PUT /v1/requests/a?timeout=0s", job, "mode=immediate"},
		{"PUT /v1/requests/a?wait=-1s", job, "a duration"},
		{"PUT /v1/requests/a?priority=high", job, "whole number"},
		{"PUT /v1/requests/a", `{"profile": {"cpu_milli": 1}, "prefer": 1}`, "unknown key"},
		{"GET /v1/requests/a?wait=long", "", "a duration"},
		{"GET /v1/requests?after=-1", "", "the next of the page before"},
		{"GET /v1/resources?where=colour", "", "colour"},
		{"PATCH /v1/resources", `{"ranks": "0", "status": "off"}`, "up or down"},
		{"PATCH /v1/resources", `{"status": "down"}`, "name some"},
		{"PATCH /v1/resources", `{"hosts": "node[", "status": "down"}`, "hosts:"},
		{"POST /v1/resources", "{}", "graph"},
		{"DELETE /v1/resources", "", "empty"},
		{"DELETE /v1/resources?ranks=x", "", "ranks:"},
		{"DELETE /v1/resources?ranks=0", `{"ranks": "1"}`, "not in both"},
		{"PUT /v1/workers/w", `{"total": {"cpu_milli": -1}}`, "cpu_milli"},
		{"PUT /v1/workers/w", `{"total": {"cpu_milli": 1, "gpu": null}}`, `total.gpu: has no value`},
		{"PATCH /v1/workers/w", "{}", "blocked"},
		{"GET /v1/workers?limit=0", "", "from 1"},
		{"POST /v1/dataflows?mode=best", lopsided, `"best"`},
		{"POST /v1/dataflows?sharing=all", lopsided, `"all"`},
		{"POST /v1/dataflows?chain=perhaps", lopsided, "true or false"},
		{"GET /v1/dataflows?limit=x", "", "whole number"},
		{"GET /v1/dataflows/d?wait=x", "", "a duration"},
		{"GET /v1/events?after=x", "", "whole number"},
	} {
		holds(t, test.line+" "+test.body, s.refused(api.CodeInvalid, test.line, test.body).Detail, test.says)
	}
	s.follow("", 1)
}

func TestBodiesAsEditorsSaveThem(t *testing.T) {
	for _, test := range []struct{ line, body string }{
		{"POST /v1/match", cores(1, 10) + "\n"},
		{"PUT /v1/requests/a", "{\n\"profile\": {\"cpu_milli\": 1}\n}\n"},
		{"PUT /v1/workers/v", "{\n\"total\": {\"cpu_milli\": 1}\n}\n"},
		{"POST /v1/dataflows?id=d", lopsided + "\n"},
	} {
		answerTo := func(body string) string {
			s := newSite(t)
			s.addWorker("w", 5)
			return string(s.must(201, test.line, body).body)
		}
		want := answerTo(test.body)
		for way, body := range graphtest.Saved(test.body) {
			same(t, test.line+", "+way, want, answerTo(body))
		}
	}
}

func withPage(o *Options, _ *service.Options) {
	o.Page = http.FileServerFS(fstest.MapFS{"index.html": {Data: []byte("<!doctype html>")}, "app.js": {Data: []byte("start()")}})
}

func TestPageAndUnknownRoutes(t *testing.T) {
	s := newSite(t, withPage)
	holds(t, "the page", string(s.must(200, "GET /?from=mail", "").body), "doctype")
	holds(t, "an asset", string(s.must(200, "GET /app.js", "").body), "start")
	s.must(200, "HEAD /healthz", "")
	for _, line := range []string{"GET /nothing", "GET /v1/nothing", "GET /v1/jobs/", "POST /app.js"} {
		s.refused(api.CodeNotFound, line, "")
	}
	s.refused(api.CodeMethodNotAllowed, "BREW /v1/match", "")
	same(t, "Allow", "GET, HEAD, PATCH, DELETE", s.must(405, "PUT /v1/jobs/1", "").header.Get("Allow"))
	newSite(t).refused(api.CodeNotFound, "GET /", "")
}

func TestLimits(t *testing.T) {
	s := newSite(t, func(o *Options, _ *service.Options) {
		o.Jobspec.Bytes = 100_000
		o.Limits = Limits{BodyBytes: 150, DocumentBytes: 200, BufferBytes: 50_000, InFlight: 1, Watchers: 1, ParseWait: time.Millisecond}
	})
	padded := func(size int) string { return fmt.Sprintf("%-*s", size, wholeNodes(1, 0)) }
	holds(t, "the limit", s.refused(api.CodeTooLarge, "POST /v1/match", padded(100_001)).Detail, "100000 bytes")
	holds(t, "the limit", s.refused(api.CodeTooLarge, "PATCH /v1/jobs/1", padded(151)).Detail, "150 bytes")
	holds(t, "the limit", s.refused(api.CodeTooLarge, "POST /v1/resources", padded(201)).Detail, "200 bytes")
	holds(t, "the limit", s.refused(api.CodeOverloaded, "POST /v1/match", padded(100_000)).Detail, "50000 bytes")
	s.must(201, "POST /v1/match", padded(20_000))

	unannounced := httptest.NewRecorder()
	s.server.ServeHTTP(unannounced, httptest.NewRequest("PATCH", "http://localhost/v1/jobs/1", io.MultiReader(strings.NewReader(padded(151)))))
	same(t, "a body of unknown length", 413, unannounced.Code)

	s.server.heavy <- struct{}{}
	same(t, "Retry-After", "1", s.must(429, "POST /v1/match", padded(20_000)).header.Get("Retry-After"))
	s.must(201, "POST /v1/match", padded(200))

	s.follow("", 2)
	holds(t, "the limit", s.refused(api.CodeOverloaded, "GET /v1/requests/a?wait=1s", "").Detail, "1 long polls")
	s.must(200, "GET /v1/jobs", "")
	eventually(t, "none is in flight", func() bool { return s.server.inFlight.Load() == 0 })
	s.stall(slowSender)
	eventually(t, "one is in flight", func() bool { return s.server.inFlight.Load() == 1 })
	holds(t, "the limit", s.refused(api.CodeOverloaded, "GET /v1/jobs", "").Detail, "1 requests in flight")
	s.must(200, "GET /readyz", "")
}

func TestStoreFailureAndMetrics(t *testing.T) {
	disk := store.NewMemory()
	s := newSite(t, func(_ *Options, b *service.Options) { b.Store = disk })
	s.must(201, "POST /v1/match", cores(6, 10))
	s.must(409, "POST /v1/match", cores(6, 10))
	s.must(202, "PUT /v1/requests/a", cores(8, 10))
	s.must(404, "GET /v1/jobs/77", "")
	scraped := string(s.must(200, "GET /metrics", "").body)
	for _, line := range []string{
		`match_seconds_count{op="allocate"} 2`, `match_verdicts_total{op="allocate",verdict="busy"} 1`, "queue_depth 1", "jobs 1", "leader 1",
		`resources{state="allocated",type="core",unit=""} 6`, `utilisation_ratio{type="core",unit=""} 0.75`, "store_commit_failures_total 0",
		`http_requests_total{method="GET",route="/v1/jobs/{id}",status="404"} 1`,
	} {
		holds(t, "the metrics", scraped, "\nslotwise_"+line+"\n")
	}
	disk.BeforeCommit(func([]store.Change) error { return errors.New("the disk is full") })
	s.refused(api.CodeUnavailable, "DELETE /v1/jobs/1", "")
	s.must(200, "GET /healthz", "")
	holds(t, "the metrics", string(s.must(200, "GET /metrics", "").body), "slotwise_store_commit_failures_total 1")
}

func TestBackupCanBeRestored(t *testing.T) {
	newSite(t).refused(api.CodeNotFound, "GET /v1/backup", "")
	s := newSite(t, func(_ *Options, b *service.Options) { b.Store = store.NewMemory() })
	job := fetch[api.Job](s, 201, "POST /v1/match", cores(3, 10))
	disk := store.NewMemory()
	if err := store.Restore(bytes.NewReader(s.must(200, "GET /v1/backup", "").body), disk); err != nil {
		t.Fatal(err)
	}
	restored := newSite(t, func(_ *Options, b *service.Options) { b.Store = disk })
	same(t, "the job", job, fetch[api.Job](restored, 200, "GET /v1/jobs/1", ""))
}

func TestLogKeepsTextAsTextAndSurvivesAPanic(t *testing.T) {
	var log bytes.Buffer
	s := newSite(t, func(o *Options, _ *service.Options) {
		o.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		o.Page = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("broken") })
	})
	s.server.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "http://localhost/v1/workers/a%0Alevel=ERROR%1B", nil))
	holds(t, "the log", log.String(), `route=/v1/workers/{id} path="/v1/workers/a\nlevel=ERROR\x1b" status=404`)
	same(t, "its lines", 1, strings.Count(log.String(), "\n"))
	same(t, "the code of a panic", api.CodeInternal, fetch[api.Problem](s, 500, "GET /", "").Code)
}

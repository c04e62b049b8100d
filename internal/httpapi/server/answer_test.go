package server

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/format/allocjson"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/writers"
)

// fullSite has one request that holds every core of its machine.
func fullSite(t *testing.T, nodes int) *site {
	s := newSite(t, func(o *Options, b *service.Options) {
		b.Graph, b.Store = cluster(t, int64(nodes), 16), store.NewMemory()
		o.Limits.ParseWait = time.Millisecond
	})
	s.must(201, "PUT /v1/requests/all?brief=true", cores(32*nodes, 10))
	return s
}

// heldText notes the most text that the server had in hand when it wrote, by the size of the buffer.
type heldText struct {
	*httptest.ResponseRecorder
	most int
}

func (h *heldText) Write(piece []byte) (int, error) {
	h.most = max(h.most, cap(piece))
	return h.ResponseRecorder.Write(piece)
}

func TestLargeAnswersLeaveInPieces(t *testing.T) {
	s := fullSite(t, 128)
	var job *scheduler.Job
	if err := s.svc.Read(t.Context(), func(state *scheduler.Scheduler) { job = state.View().Job(1) }); err != nil {
		t.Fatal(err)
	}
	for _, format := range writers.Formats() {
		writer, _ := writers.New(format)
		whole, err := writer.Append(nil, job.Allocation)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range []string{"/v1/jobs", "/v1/jobs/1", "/v1/requests/all", "/v1/resources"} {
			w := &heldText{ResponseRecorder: httptest.NewRecorder()}
			s.server.ServeHTTP(w, httptest.NewRequest("GET", "http://localhost"+path+"?format="+format, nil))
			var read struct{}
			if err := json.Unmarshal(w.Body.Bytes(), &read); err != nil || w.Code != http.StatusOK {
				t.Errorf("%s as %s: status %d, %v", path, format, w.Code, err)
			}
			if path != "/v1/resources" && !bytes.Contains(w.Body.Bytes(), allocjson.AppendOutput(nil, whole)) {
				t.Errorf("%s as %s is not what the writer gives in one piece", path, format)
			}
			if w.most > 4*allocjson.PieceSize {
				t.Errorf("%s as %s: %d bytes of %d were held at once", path, format, w.most, w.Body.Len())
			}
		}
	}
}

func TestALargeTreeIsTheSameFromEitherEnd(t *testing.T) {
	s := fullSite(t, 256)
	lines := func(format string) []string {
		tree := parsed[string](t, fetch[api.Resources](s, 200, "GET /v1/resources?format="+format, "").Resources)
		return slices.Collect(strings.Lines(strings.NewReplacer(":exclusive]", ":x]", ":shared]", ":s]").Replace(tree)))
	}
	backward := lines("pretty_simple")
	slices.Reverse(backward)
	same(t, "the lines", lines("simple"), backward)
}

func TestLongListsLeaveInPieces(t *testing.T) {
	s := fullSite(t, 2)
	for i := range 300 {
		id := fmt.Sprintf("%0190d", i)
		s.must(202, "PUT /v1/requests/"+id, cores(1, 10))
		s.addWorker(id, 1)
	}
	for _, path := range []string{"/v1/requests", "/v1/workers"} {
		a := s.must(200, "GET "+path+"?limit=1000", "")
		same(t, path+": its length, and its items", []any{"", 300}, []any{a.header.Get("Content-Length"), bytes.Count(a.body, []byte(`"id": `))})
	}
}

func TestAStalledReaderHoldsUpNoOtherFind(t *testing.T) {
	s := fullSite(t, 16)
	taken, stalled := io.Pipe()
	defer taken.Close()
	go s.server.ServeHTTP(struct {
		io.Writer
		headersOnly
	}{stalled, httptest.NewRecorder()}, httptest.NewRequest("GET", "http://localhost/v1/resources?format=jgf", nil))
	if _, err := taken.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	s.must(200, "GET /v1/resources?brief=true", "")
}

type headersOnly interface {
	Header() http.Header
	WriteHeader(int)
}

func TestHeadIsGetWithoutABody(t *testing.T) {
	s := fullSite(t, 16)
	s.addWorker("all", 1)
	for _, r := range routes {
		if r.method != http.MethodGet {
			continue
		}
		path := strings.NewReplacer("jobs/{id}", "jobs/1", "{id}", "all").Replace(r.pattern)
		get, head := s.send("GET "+path, ""), s.send("HEAD "+path, "")
		same(t, path, []any{get.status, get.header.Get("Content-Type"), 0}, []any{head.status, head.header.Get("Content-Type"), len(head.body)})
	}
	same(t, "a length", fmt.Sprint(len(s.must(200, "GET /v1/workers", "").body)), s.must(200, "HEAD /v1/workers", "").header.Get("Content-Length"))
	w := httptest.NewRecorder()
	s.server.ServeHTTP(w, httptest.NewRequest("HEAD", "http://localhost/v1/events", nil)) // which must end by itself
	same(t, "the stream", []int{200, 0}, []int{w.Code, w.Body.Len()})
	same(t, "jobs", 1, len(fetch[api.JobList](s, 200, "GET /v1/jobs?brief=true", "").Jobs))
}

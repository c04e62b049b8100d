package server

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/go-chi/chi/v5"
	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/traverser"
)

// epoch is where the fake clock starts.
const epoch = 1_800_000_000

// cluster returns racks of 64 nodes, each with 2 sockets of some cores, a GPU and 16 GB.
func cluster(t testing.TB, nodes, coresPerSocket int64) *graph.Graph {
	b := graph.NewBuilder(graph.Limits{})
	add := func(parent graph.Vertex, typ string, id, rank, size int64, unit string) graph.Vertex {
		v := b.Add(graph.Spec{Type: typ, Basename: typ, UniqID: int64(b.Len()), ID: id, Rank: rank, Size: size, Unit: unit})
		if parent == graph.None {
			b.SetRoot(graph.Containment, v)
		} else {
			b.AddEdge(graph.Containment, parent, v)
		}
		return v
	}
	root, rack := add(graph.None, "cluster", 0, -1, 1, ""), graph.None
	for n := range nodes {
		if n%64 == 0 {
			rack = add(root, "rack", n/64, -1, 1, "")
		}
		node := add(rack, "node", n, n, 1, "")
		for s := range int64(2) {
			socket := add(node, "socket", s, n, 1, "")
			for c := range coresPerSocket {
				add(socket, "core", s*coresPerSocket+c, n, 1, "")
			}
			add(socket, "gpu", s, n, 1, "")
			add(socket, "memory", s, n, 16, "GB")
		}
	}
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func cores(n, seconds int) string {
	return fmt.Sprintf("resources: [{type: slot, count: %d, label: task, with: [{type: core, count: 1}]}]\nattributes: {system: {duration: %d}}", n, seconds)
}

func wholeNodes(n, seconds int) string {
	return fmt.Sprintf(`{"resources": [{"type": "node", "count": %d, "exclusive": true}], "attributes": {"system": {"duration": %d}}}`, n, seconds)
}

// site is a server on loopback, and a client of it that holds every answer to /openapi.yaml.
type site struct {
	t      testing.TB
	server *Server
	svc    *service.Service
	clock  *service.FakeClock
	http   *httptest.Server
	header http.Header // of every request
}

// newSite serves 2 nodes of 4 cores from memory, unless configure says otherwise.
func newSite(t testing.TB, configure ...func(*Options, *service.Options)) *site {
	t.Helper()
	s := &site{t: t, clock: service.NewFakeClock(time.Unix(epoch, 0))}
	options := Options{Backend: func() (*service.Service, string) { return s.svc, "" }}
	backend := service.Options{Graph: cluster(t, 2, 2), Clock: s.clock,
		Config: scheduler.Config{Matching: traverser.Options{Rules: traverser.Full}, Workers: scheduler.WorkerConfig{Quiet: -1}}}
	for _, change := range configure {
		change(&options, &backend)
	}
	_, err := description()
	if err != nil {
		t.Fatal("/openapi.yaml: ", err)
	}
	s.server, err = New(options)
	if err != nil {
		t.Fatal(err)
	}
	backend.OnCommit = s.server.OnCommit
	s.svc, err = service.Open(backend)
	if err != nil {
		t.Fatal(err)
	}
	s.http = httptest.NewServer(s.server)
	t.Cleanup(func() {
		s.server.Drain()
		s.http.CloseClientConnections()
		s.http.Close()
		s.svc.Close()
	})
	return s
}

// with returns a client that sends one more header.
func (s *site) with(name, value string) *site {
	other := *s
	other.header = s.header.Clone()
	if other.header == nil {
		other.header = http.Header{}
	}
	other.header.Set(name, value)
	return &other
}

// open sends a request written as "METHOD /path?query".
func (s *site) open(ctx context.Context, line, body string) (*http.Response, error) {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(ctx, method, s.http.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for name, values := range s.header {
		request.Header[name] = values
	}
	request.Host = s.header.Get("Host")
	return s.http.Client().Do(request)
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

// send may be called from any goroutine.
func (s *site) send(line, body string) answer {
	s.t.Helper()
	response, err := s.open(s.t.Context(), line, body)
	if err != nil {
		s.t.Errorf("%s: %v", line, err)
		return answer{}
	}
	defer response.Body.Close()
	a := answer{status: response.StatusCode, header: response.Header}
	if response.Header.Get("Content-Type") != "text/event-stream" { // which has no end
		a.body, err = io.ReadAll(response.Body)
		if err != nil {
			s.t.Errorf("%s: %v", line, err)
		}
	}
	if err := s.validate(response.Request, a); err != nil {
		s.t.Errorf("%s: the answer %d %s is not as /openapi.yaml says: %v", line, a.status, a.body, err)
	}
	return a
}

var description = sync.OnceValues(func() (*openapi3.T, error) {
	doc, err := openapi3.NewLoader().LoadFromData(openAPI)
	if err != nil {
		return nil, err
	}
	return doc, doc.Validate(context.Background())
})

func (s *site) validate(request *http.Request, a answer) error {
	doc, err := description()
	if err != nil || request.Method == http.MethodHead {
		return err
	}
	method, pattern := request.Method, s.server.router.Find(chi.NewRouteContext(), request.Method, request.URL.EscapedPath())
	if pattern == "" && a.status < 400 {
		return nil // one of the page's assets
	} else if pattern == "" {
		method, pattern = http.MethodGet, "/" // whose errors are like any
	}
	item := doc.Paths.Value(pattern)
	if item == nil || item.GetOperation(method) == nil {
		return fmt.Errorf("it has no %s %s", method, pattern)
	}
	return openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request,
			Route: &routers.Route{Spec: doc, Path: pattern, PathItem: item, Method: method, Operation: item.GetOperation(method)}},
		Status: a.status, Header: a.header, Body: io.NopCloser(bytes.NewReader(a.body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true, ExcludeResponseBody: a.header.Get("Content-Type") == "text/event-stream"},
	})
}

// must sends a request that has to give a status.
func (s *site) must(status int, line, body string) answer {
	s.t.Helper()
	watchers := s.server.watchers.Load()
	a := s.send(line, body)
	if a.status != status {
		s.t.Fatalf("%s gave %d %s, want %d", line, a.status, a.body, status)
	}
	// An answer can arrive before its handler has returned, which would upset the count in later.
	eventually(s.t, line+" was over", func() bool { return s.server.watchers.Load() <= watchers })
	return a
}

// refused sends a request that has to fail with a code.
func (s *site) refused(code, line, body string) api.Problem {
	s.t.Helper()
	p := fetch[api.Problem](s, statusOf[code], line, body)
	if p.Code != code || p.Status != statusOf[code] {
		s.t.Errorf("%s gave %+v, want the code %s", line, p, code)
	}
	return p
}

// fetch is must, with the answer read strictly as a type of package api.
func fetch[T any](s *site, status int, line, body string) T {
	s.t.Helper()
	return parsed[T](s.t, s.must(status, line, body).body)
}

func parsed[T any](t testing.TB, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value, json.RejectUnknownMembers(true)); err != nil {
		t.Errorf("%s is no %T: %v", data, value, err)
	}
	return value
}

func same[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func holds(t testing.TB, what, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%s is %q, want %q in it", what, text, want)
	}
}

// eventually waits for what another goroutine is bound to bring about.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

// later sends a request that will block, and returns once the server is handling it.
func (s *site) later(line, body string) <-chan answer {
	s.t.Helper()
	before, done := s.server.watchers.Load(), make(chan answer, 1)
	go func() { done <- s.send(line, body) }()
	eventually(s.t, line+" arrived", func() bool { return s.server.watchers.Load() > before })
	return done
}

// state returns that of a request, or "" if it is unknown.
func (s *site) state(id string) string {
	if a := s.send("GET /v1/requests/"+id, ""); a.status == http.StatusOK {
		return parsed[api.Request](s.t, a.body).State
	}
	return ""
}

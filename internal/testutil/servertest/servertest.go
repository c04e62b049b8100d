// Package servertest runs a real service on loopback, for the tests of its clients.
package servertest

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/server"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
	"github.com/slotwise/slotwise/traverser"
)

// Tiny returns the sample machine: 2 nodes, each with 36 cores, 2 GPUs and 16 GB.
func Tiny(t testing.TB) *graph.Graph {
	t.Helper()
	g, err := load.Read(data.Tiny(), load.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// Server serves the tiny machine until its test ends. It keeps its port while it is stopped, so
// that nothing else can come to answer there.
type Server struct {
	URL string
	// Store is what a restart starts from.
	Store store.Store

	t       testing.TB
	tokens  []server.Token
	http    *httptest.Server
	running atomic.Pointer[process]
}

type process struct {
	service *service.Service
	handler *server.Server
}

// New returns a running server.
func New(t testing.TB, tokens ...server.Token) *Server {
	s := &Server{Store: store.NewMemory(), t: t, tokens: tokens}
	s.Start()
	s.http = httptest.NewServer(s)
	s.URL = s.http.URL
	t.Cleanup(func() {
		s.Stop()
		s.http.Close()
	})
	return s
}

// ServeHTTP breaks the connection while the server is stopped.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p := s.running.Load()
	if p == nil {
		panic(http.ErrAbortHandler)
	}
	p.handler.ServeHTTP(w, r)
}

// Start starts a server that is stopped.
func (s *Server) Start() {
	s.t.Helper()
	config := scheduler.Config{Matching: traverser.Options{Rules: traverser.Full}}
	svc, err := service.Open(service.Options{Config: config, Graph: Tiny(s.t), Store: s.Store})
	if err != nil {
		s.t.Fatal(err)
	}
	handler, err := server.New(server.Options{Backend: func() (*service.Service, string) { return svc, "" }, Tokens: s.tokens})
	if err != nil {
		s.t.Fatal(err)
	}
	s.running.Store(&process{svc, handler})
}

// Stop ends the service, and breaks all connections.
func (s *Server) Stop() {
	if p := s.running.Swap(nil); p != nil {
		s.http.CloseClientConnections()
		p.handler.Drain()
		if err := p.service.Close(); err != nil {
			s.t.Error(err)
		}
	}
}

// Do applies commands, and fails the test if one fails.
func (s *Server) Do(commands ...scheduler.Command) {
	s.t.Helper()
	_, errs, err := s.running.Load().service.DoAll(s.t.Context(), commands...)
	if err := errors.Join(append(errs, err)...); err != nil {
		s.t.Fatal(err)
	}
}

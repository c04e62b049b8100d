// Package server is the HTTP face of the service: it checks who asks and what, hands commands to
// the service, and writes the answers. Parsing and formatting happen outside the service's lock.
//
// routes.go lists every route and its handler. router.go admits a request and finds the leader,
// body.go and query.go read it, and answer.go and render.go write the answer.
package server

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/dataflow"
	"github.com/slotwise/slotwise/internal/qos/live"
	"github.com/slotwise/slotwise/jobspec"
)

// Options configures a [Server]. Only Backend is required.
type Options struct {
	// Backend returns the service if this process leads. Otherwise it returns the leader's URL, or
	// "" if none is known. It is called for every request, and must not block.
	Backend func() (svc *service.Service, leader string)
	// FluxOffline is set if the service schedules a Flux instance, and says why Backend has none.
	// Only reads and dry runs are then served.
	FluxOffline func() error
	// Roots are the certificates that a standby trusts in the leader; nil for the system's.
	Roots *x509.CertPool

	Tokens  []Token // with none, everyone is an admin, but only through a loopback name
	Limits  Limits
	Jobspec jobspec.Limits
	Graph   graph.Limits // of a machine that is sent
	// DataflowMode is for a dataflow that names none. It should be the mode of the scheduler's workers.
	DataflowMode dataflow.Mode

	Logger *slog.Logger
	QoS    *live.Hub    // nil for no /v1/qos
	Page   http.Handler // serves GET / and its assets
}

// Limits bounds what clients can make the server hold. A zero field takes its default.
type Limits struct {
	BodyBytes     int64 // of a JSON body; default: 1 MiB
	DocumentBytes int64 // of a JGF document; default: 64 MiB
	BufferBytes   int64 // of all the bodies being handled; default: 4 times the largest allowed

	InFlight int // requests being handled, watchers apart; default: 4,096
	Watchers int // long polls and event streams; default: 10,000
	Parsers  int // large bodies being parsed, plans being balanced, finds and choices; default: 1

	ParseWait    time.Duration // for a turn at parsing; default: 5 seconds
	ReadTimeout  time.Duration // for a whole body; default: 1 minute
	WriteTimeout time.Duration // for each 64 KiB of an answer; default: 30 seconds
	KeepAlive    time.Duration // between comments on a quiet event stream; default: 15 seconds
}

func (l *Limits) complete(jobspecBytes int) error {
	l.BodyBytes, l.DocumentBytes = cmp.Or(l.BodyBytes, 1<<20), cmp.Or(l.DocumentBytes, 64<<20)
	l.BufferBytes = cmp.Or(l.BufferBytes, 4*max(l.BodyBytes, l.DocumentBytes, int64(jobspecBytes)))
	l.InFlight, l.Watchers, l.Parsers = cmp.Or(l.InFlight, 4096), cmp.Or(l.Watchers, 10_000), cmp.Or(l.Parsers, 1)
	l.ParseWait, l.ReadTimeout = cmp.Or(l.ParseWait, 5*time.Second), cmp.Or(l.ReadTimeout, time.Minute)
	l.WriteTimeout, l.KeepAlive = cmp.Or(l.WriteTimeout, 30*time.Second), cmp.Or(l.KeepAlive, 15*time.Second)
	if min(l.BodyBytes, l.DocumentBytes, l.BufferBytes) < 0 || min(l.InFlight, l.Watchers, l.Parsers) < 0 ||
		min(l.ParseWait, l.ReadTimeout, l.WriteTimeout, l.KeepAlive) < 0 {
		return errors.New("the server's limits and timeouts cannot be negative")
	}
	return nil
}

// Server is an [http.Handler] for every route. It sets its own deadlines for bodies and answers,
// so its [http.Server] needs only those for headers and idle connections.
type Server struct {
	access  atomic.Pointer[Access]
	options Options
	router  *chi.Mux
	metrics *metrics

	inFlight, watchers, buffered atomic.Int64
	light, heavy                 gate
	summing                      gate // sums of the history, which are long enough to keep finds from heavy
	asks                         askCache
	explainer                    explainer
	submitters                   submitters

	draining context.Context
	drain    context.CancelFunc
}

// New returns a server.
func New(options Options) (*Server, error) {
	if options.Backend == nil {
		return nil, errors.New("the server has no backend")
	}
	if options.Jobspec.Bytes <= 0 {
		options.Jobspec.Bytes = jobspec.DefaultLimits().Bytes
	}
	if err := options.Limits.complete(options.Jobspec.Bytes); err != nil {
		return nil, err
	}
	access, err := NewAccess(options.Tokens, options.Roots)
	if err != nil {
		return nil, err
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	s := &Server{options: options, metrics: newMetrics(options.Backend),
		light: make(gate, 2*runtime.GOMAXPROCS(0)), heavy: make(gate, options.Limits.Parsers), summing: make(gate, options.Limits.Parsers)}
	s.access.Store(access)
	s.draining, s.drain = context.WithCancel(context.Background())
	s.router = s.newRouter()
	return s, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.router.ServeHTTP(w, r) }

// Drain ends long polls and event streams, now and from now on, and makes /readyz fail.
// Call it before [http.Server.Shutdown], which would wait for them.
func (s *Server) Drain() { s.drain() }

// Package daemon joins a store, the service and the HTTP server into one running program.
package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/slotwise/slotwise/data"
	"github.com/slotwise/slotwise/graph"
	"github.com/slotwise/slotwise/graph/load"
	"github.com/slotwise/slotwise/internal/daemon/config"
	"github.com/slotwise/slotwise/internal/daemon/provision"
	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/flux/inventory"
	"github.com/slotwise/slotwise/internal/format/machinelint"
	"github.com/slotwise/slotwise/internal/format/queuedoc"
	"github.com/slotwise/slotwise/internal/format/rv1doc"
	"github.com/slotwise/slotwise/internal/httpapi/server"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store/bolt"
	"github.com/slotwise/slotwise/internal/store/etcd"
	"github.com/slotwise/slotwise/policy"
)

// node is one server process.
type node struct {
	config      *config.Config // as at the start
	stderr      io.Writer
	log         *slog.Logger
	url         string // as advertised
	handler     *server.Server
	provisioner *provision.Commands
	cluster     *etcd.Cluster                   // nil without etcd
	leading     atomic.Pointer[service.Service] // nil in a standby
	fluxLost    atomic.Pointer[error]           // why the last session with Flux ended

	// What a reload replaces.
	certificate atomic.Pointer[tls.Certificate] // nil without TLS
	hasTokens   bool
	sharing     scheduler.Sharing      // for the next service to be opened
	sharingMu   sync.Mutex             // is held until that service leads, so that it misses no reload
	fluxSharing chan scheduler.Sharing // for the bridge, which opens its services itself
}

// An InputError is the fault of a setting or a file that the user gave, and not of the store or the network.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// Run serves until ctx ends, and then lets the requests in progress finish. It logs to stderr, and
// there prints "listening on URL" once it answers. SIGHUP makes it reload some settings.
func Run(ctx context.Context, c *config.Config, stderr io.Writer) error {
	n := &node{config: c, stderr: stderr, log: c.Logger(stderr), fluxSharing: make(chan scheduler.Sharing, 1)}
	hangUps := make(chan os.Signal, 1) // one that comes during the start waits here
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)
	// All that can be refused comes before the store, so that a mistake leaves no new one behind.
	if err := c.CheckNetwork(); err != nil {
		return &InputError{err}
	}
	g, err := n.loadGraph()
	if err != nil {
		return &InputError{err}
	}
	n.handler, err = n.newHandler()
	if err != nil {
		return &InputError{err}
	}
	if err := n.apply(c); err != nil {
		return &InputError{err}
	}
	listener, err := n.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	n.url = c.Advertised(listener.Addr())
	n.provisioner, err = n.newProvisioner()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go n.reloadOn(ctx, hangUps)
	options := service.Options{Config: c.Scheduler, Graph: g, GraphGiven: c.Graph != "", MaxPending: c.MaxPending,
		History: c.History, Logger: n.log, OnCommit: n.handler.OnCommit}
	if c.Flux.On {
		return n.runInFlux(ctx, listener, options)
	}
	options.Config.Matching.Policy = policy.Plainest(c.Scheduler.Matching.Policy)
	if len(c.Etcd.Endpoints) > 0 {
		return n.runOnEtcd(ctx, listener, options)
	}
	return n.runAlone(ctx, listener, options)
}

func (n *node) loadGraph() (*graph.Graph, error) {
	c := n.config
	if c.Graph == "" {
		return load.Read(data.Tiny(), load.Options{})
	}
	warn := func(warning string) { n.log.Warn(warning, "graph", c.Graph) }
	g, err := load.File(c.Graph, load.Options{Format: c.GraphFormat, Limits: c.Scheduler.Graph, Warn: warn})
	if err != nil {
		return nil, err
	}
	for _, warning := range machinelint.Warnings(g) {
		warn(warning)
	}
	if queues, _ := queuedoc.Read(g); len(queues) > 0 && len(c.Scheduler.Queues) > 0 {
		warn("the file's queues are not used, since the configuration lists its own")
	}
	expiration := int64(inventory.Expiration(float64(rv1doc.LifetimeOfFile(c.Graph).Expiration)))
	if expiration > time.Now().Unix() {
		c.Scheduler.Until = expiration
	} else if expiration > 0 {
		n.log.Warn("the resource set has expired, which is ignored", "graph", c.Graph, "expiration", time.Unix(expiration, 0).UTC())
	}
	return g, nil
}

func (n *node) listen() (net.Listener, error) {
	c := n.config
	secure := c.TLSCert != ""
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		if len(c.Tokens) == 0 {
			listener.Close()
			return nil, &InputError{fmt.Errorf("%q stands for %s here, which is not a loopback address, so the service needs tokens", c.Listen, listener.Addr())}
		}
		if !secure {
			n.log.Warn("tokens cross the network in the clear; set --tls-cert and --tls-key")
		}
	}
	if secure {
		listener = tls.NewListener(listener, &tls.Config{MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"},
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return n.certificate.Load(), nil }})
	}
	return listener, nil
}

func (n *node) runAlone(ctx context.Context, listener net.Listener, options service.Options) (err error) {
	where := "memory"
	if !n.config.Memory {
		where = n.config.Data
		options.Store, err = bolt.Open(where)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, options.Store.Close()) }()
	}
	svc, err := n.open(options)
	if err != nil {
		if options.Store != nil {
			err = fmt.Errorf("store %q: %w", where, err)
		}
		return err
	}
	n.log.Info("the service has started", "store", where)
	return n.serveWhile(ctx, listener, func(ctx context.Context) error { return n.lead(ctx, svc, nil) })
}

// serveWhile answers requests until ctx ends or work fails. work goes on until the last answer has left.
func (n *node) serveWhile(ctx context.Context, listener net.Listener, work func(context.Context) error) error {
	c := n.config
	httpServer := &http.Server{Handler: n.handler, ReadHeaderTimeout: c.Timeouts.Header, IdleTimeout: c.Timeouts.Idle,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelWarn)}
	fmt.Fprintln(n.stderr, "listening on", c.URL(listener.Addr()))

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	served, worked := make(chan error, 1), make(chan error, 1)
	go func() { defer stop(); served <- httpServer.Serve(listener) }()
	go func() { defer stop(); worked <- work(working) }()
	<-ctx.Done()

	n.log.Info("shutting down")
	n.handler.Drain()
	grace, cancel := context.WithTimeout(working, c.Timeouts.Shutdown)
	defer cancel()
	if httpServer.Shutdown(grace) != nil {
		n.log.Warn("cutting off the requests that have not finished")
		httpServer.Close()
	}
	stopWork()
	err := <-served
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	return errors.Join(err, <-worked)
}

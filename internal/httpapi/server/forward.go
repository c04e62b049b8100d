package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
)

// forwardedHeader marks what a standby has passed on, so that no other passes it on again.
const forwardedHeader = "Slotwise-Forwarded"

// newTransport goes through no proxy, as it carries the callers' tokens.
func newTransport(roots *x509.CertPool) *http.Transport {
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots},
		DialContext: (&net.Dialer{Timeout: 2 * time.Second}).DialContext, TLSHandshakeTimeout: 5 * time.Second,
		MaxIdleConnsPerHost: 256, IdleConnTimeout: 30 * time.Second, DisableCompression: true}
}

// forward has the leader answer a call.
func (s *Server) forward(c *call, leader string) (failure error) {
	target, err := url.Parse(leader)
	if leader == "" || err != nil || c.r.Header.Get(forwardedHeader) != "" {
		return failf(api.CodeNoLeader, "no leader is known, so nothing was done; try again shortly")
	}
	ctx, cancel := context.WithCancel(c.r.Context())
	defer cancel()
	var transport http.RoundTripper = s.access.Load().transport
	if c.watches && c.r.Method == http.MethodPut {
		body, err := c.body("the jobspec", int64(s.options.Jobspec.Bytes))
		if err != nil {
			return err
		}
		transport = blockingPut{s, body}
	} else if c.watches {
		defer context.AfterFunc(s.draining, cancel)()
	}
	go s.watchLeader(ctx, leader, cancel)
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	proxy := httputil.ReverseProxy{
		Transport: transport,
		ErrorLog:  slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelDebug),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Set(forwardedHeader, "1")
			r.Out.Header.Del("Origin") // it has been checked against this server's name, not the leader's
		},
		ModifyResponse: func(r *http.Response) error {
			r.Header.Del("X-Content-Type-Options") // it is set here too
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			if connected.Load() && !c.reads() {
				failure = failf(api.CodeOutcomeUnknown, "the leader at %s did not answer (%v), and may have made the change; look, or send it again under the same id or Idempotency-Key", leader, err)
			} else {
				failure = failf(api.CodeNoLeader, "the leader at %s cannot be reached (%v), so nothing was done; try again shortly", leader, err)
			}
		},
	}
	proxy.ServeHTTP(c, c.r.WithContext(ctx))
	return failure
}

// blockingPut carries a PUT that waits. Hanging up on the leader would cancel its request, so a drain
// first repeats it with no wait, and passes on the answer to that.
type blockingPut struct {
	server *Server
	body   []byte
}

func (p blockingPut) RoundTrip(r *http.Request) (*http.Response, error) {
	send := func(ctx context.Context, query string) (*http.Response, error) {
		out := r.Clone(ctx)
		out.URL.RawQuery, out.Body = query, io.NopCloser(bytes.NewReader(p.body))
		return p.server.access.Load().transport.RoundTrip(out)
	}
	noWait := r.URL.Query()
	noWait.Del("wait")
	if p.server.draining.Err() != nil {
		return send(r.Context(), noWait.Encode())
	}
	ctx, hangUp := context.WithCancel(r.Context()) // not deferred: the answer is read after we return
	var repeat *http.Response
	var repeatErr error
	repeated := make(chan struct{})
	stop := context.AfterFunc(p.server.draining, func() {
		defer close(repeated)
		defer hangUp()
		repeat, repeatErr = send(r.Context(), noWait.Encode())
	})
	first, err := send(ctx, r.URL.RawQuery)
	if stop() {
		return first, err
	}
	<-repeated
	if err == nil {
		first.Body.Close()
	}
	return repeat, repeatErr
}

// watchLeader calls deposed when another leads. A leader that is paused keeps its connections open
// and never answers, and a long poll has no deadline by which to tell.
func (s *Server) watchLeader(ctx context.Context, leader string, deposed func()) {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if svc, now := s.options.Backend(); svc != nil || now != leader {
				deposed()
			}
		}
	}
}

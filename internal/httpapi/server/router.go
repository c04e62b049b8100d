package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/text"
)

// statusCallerLeft keeps callers who hang up from counting as failures in the log and the metrics.
const statusCallerLeft = 499

func (s *Server) newRouter() *chi.Mux {
	router := chi.NewRouter()
	for _, r := range routes {
		router.Method(r.method, r.pattern, s.handler(r))
		if r.method == http.MethodGet {
			r.method = http.MethodHead
			router.Method(r.method, r.pattern, s.handler(r))
		}
	}
	unrouted := s.handler(route{pattern: "other", local: true, handle: (*Server).unrouted})
	router.NotFound(unrouted)
	router.MethodNotAllowed(unrouted)
	return router
}

// unrouted serves the page's assets, and refuses whatever else no route has taken.
func (s *Server) unrouted(c *call) error {
	var allowed []string
	for _, method := range []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"} {
		if s.router.Match(chi.NewRouteContext(), method, cmp.Or(c.r.URL.RawPath, c.r.URL.Path)) {
			allowed = append(allowed, method)
		}
	}
	if list := strings.Join(allowed, ", "); list != "" {
		c.Header().Set("Allow", list)
		return failf(api.CodeMethodNotAllowed, "%q takes %s, not %q", text.Excerpt(c.r.URL.Path), list, text.Excerpt(c.r.Method))
	}
	if c.reads() && !strings.HasPrefix(c.r.URL.Path, "/v1/") {
		return s.page(c)
	}
	return noRoute(c)
}

func noRoute(c *call) error {
	return failf(api.CodeNotFound, "there is nothing at %q; /openapi.yaml lists the routes", text.Excerpt(c.r.URL.Path))
}

// handler wraps a route in admission, metrics, logging and recovery from panics.
func (s *Server) handler(r route) http.HandlerFunc {
	parameters := strings.Fields(r.query)
	observe := s.metrics.observer(r.method, r.pattern)
	return func(w http.ResponseWriter, request *http.Request) {
		c := &call{ResponseWriter: w, r: request, server: s}
		began := time.Now()
		defer func() {
			s.buffered.Add(-c.buffered)
			fault := recover()
			if fault != nil && fault != http.ErrAbortHandler {
				s.options.Logger.Error("handler failed", "route", r.pattern, "panic", fmt.Sprint(fault), "stack", string(debug.Stack()))
				if c.status == 0 {
					c.refuse(failf(api.CodeInternal, "the server failed; its log says why"))
					fault = nil
				}
			}
			if c.status == http.StatusServiceUnavailable && request.Context().Err() != nil {
				c.status = statusCallerLeft
			}
			took := time.Since(began)
			observe(cmp.Or(c.status, http.StatusOK), took)
			s.log(c, r.pattern, took)
			if fault != nil {
				panic(http.ErrAbortHandler) // so that half an answer is not taken for a whole one
			}
		}()
		if err := s.serve(c, &r, parameters); err != nil {
			c.refuse(err)
		}
	}
}

func (s *Server) serve(c *call, r *route, parameters []string) (err error) {
	c.Header()["X-Content-Type-Options"] = noSniff
	if c.r.ContentLength != 0 { // net/http lifts the deadline at the body's end
		_ = http.NewResponseController(c.ResponseWriter).SetReadDeadline(time.Now().Add(s.options.Limits.ReadTimeout))
	}
	if err := s.admit(c, r.role); err != nil {
		return err
	}
	if r.role != public {
		c.query, err = parseQuery(c.r.URL.RawQuery, parameters)
		if err != nil {
			return err
		}
	}
	if r.local {
		return r.handle(s, c)
	}
	if err := s.refuseInFlux(r); err != nil {
		return err
	}
	// Long polls and streams have a limit of their own, so that they cannot crowd out other requests.
	count, limit, what := &s.inFlight, s.options.Limits.InFlight, "requests in flight"
	c.watches = r.pattern == eventsPath || c.query.has("wait")
	if c.watches {
		count, limit, what = &s.watchers, s.options.Limits.Watchers, "long polls and event streams"
	}
	defer count.Add(-1)
	if count.Add(1) > int64(limit) {
		return failf(api.CodeOverloaded, "the server is at its limit of %d %s; try again shortly", limit, what)
	}
	var leader string
	c.svc, leader = s.options.Backend()
	if c.svc == nil && s.inFlux() {
		return s.fluxUnavailable()
	}
	if c.svc == nil {
		return s.forward(c, leader)
	}
	return r.handle(s, c)
}

// log puts what users wrote in attributes, which the logger quotes, and never in the message.
func (s *Server) log(c *call, pattern string, took time.Duration) {
	level := slog.LevelDebug
	if c.status >= 500 {
		level = slog.LevelWarn
	} else if slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden}, c.status) {
		level = slog.LevelInfo
	}
	if !s.options.Logger.Enabled(context.Background(), level) {
		return
	}
	attrs := []slog.Attr{slog.String("method", text.Excerpt(c.r.Method)), slog.String("route", pattern), slog.String("path", text.Excerpt(c.r.URL.Path)),
		slog.Int("status", c.status), slog.Duration("took", took), slog.String("actor", c.actor.Name), slog.String("remote", c.r.RemoteAddr)}
	if c.problem != nil {
		attrs = append(attrs, slog.String("code", c.problem.Code), slog.String("detail", c.problem.Detail))
	}
	s.options.Logger.LogAttrs(context.Background(), level, "request", attrs...)
}

package server

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/traverser"
)

// metrics is one server's registry. No label takes its value from a request.
type metrics struct {
	handler http.Handler

	requests                     *prometheus.CounterVec
	requestSeconds, matchSeconds *prometheus.HistogramVec
	verdicts                     *prometheus.CounterVec
	unexplained, commitFailures  prometheus.Counter
	commitSeconds                prometheus.Histogram
}

func newMetrics(backend func() (*service.Service, string)) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(stateCollector(backend), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	counter := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: "slotwise_" + name, Help: help}
	}
	seconds := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: "slotwise_" + name, Help: help, Buckets: prometheus.ExponentialBuckets(25e-6, 4, 11)}
	}
	return &metrics{
		handler:        promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests:       add.NewCounterVec(counter("http_requests_total", "Answers, by route and status."), []string{"method", "route", "status"}),
		requestSeconds: add.NewHistogramVec(seconds("http_request_seconds", "Time to answer, waits included."), []string{"method", "route"}),
		matchSeconds:   add.NewHistogramVec(seconds("match_seconds", "Time from a parsed jobspec to its stored verdict."), []string{"op"}),
		verdicts:       add.NewCounterVec(counter("match_verdicts_total", "Matches, by operation and verdict."), []string{"op", "verdict"}),
		unexplained:    add.NewCounter(counter("explanations_skipped_total", "Refusals that got the short explanation, for lack of time.")),
		commitSeconds:  add.NewHistogram(seconds("store_commit_seconds", "Time to store one batch of changes.")),
		commitFailures: add.NewCounter(counter("store_commit_failures_total", "Batches that could not be stored.")),
	}
}

// observer returns what counts the answers of one route.
func (m *metrics) observer(method, pattern string) func(status int, took time.Duration) {
	seconds := sync.OnceValue(func() prometheus.Observer { return m.requestSeconds.WithLabelValues(method, pattern) })
	return func(status int, took time.Duration) {
		m.requests.WithLabelValues(method, pattern, strconv.Itoa(status)).Inc()
		seconds().Observe(took.Seconds())
	}
}

func (m *metrics) matched(op string, job *scheduler.Job, err error, took time.Duration) {
	verdict := api.StatusSatisfiable
	if err != nil {
		verdict = problemOf(err).Code
	} else if job != nil {
		verdict = string(job.Status)
	}
	m.matchSeconds.WithLabelValues(op).Observe(took.Seconds())
	m.verdicts.WithLabelValues(op, verdict).Inc()
}

// OnCommit records how a commit went. It is for [service.Options].
func (s *Server) OnCommit(took time.Duration, err error) {
	s.metrics.commitSeconds.Observe(took.Seconds())
	if err != nil {
		s.metrics.commitFailures.Inc()
	}
}

func (s *Server) scrape(c *call) error {
	s.metrics.handler.ServeHTTP(c, c.r)
	return nil
}

var (
	leaderDesc      = prometheus.NewDesc("slotwise_leader", "1 if this server leads, and otherwise 0.", nil, nil)
	jobsDesc        = prometheus.NewDesc("slotwise_jobs", "Live jobs and reservations.", nil, nil)
	queueDesc       = prometheus.NewDesc("slotwise_queue_depth", "Slot requests that wait.", nil, nil)
	workersDesc     = prometheus.NewDesc("slotwise_workers", "Workers, pending ones included.", nil, nil)
	searchesDesc    = prometheus.NewDesc("slotwise_queue_matches_total", "Searches made for waiting requests.", nil, nil)
	resourcesDesc   = prometheus.NewDesc("slotwise_resources", "Amounts of the machine, by type and state.", []string{"type", "unit", "state"}, nil)
	utilisationDesc = prometheus.NewDesc("slotwise_utilisation_ratio", "The allocated share of each type.", []string{"type", "unit"}, nil)
)

// stateCollector reads the scheduler's figures at each scrape. A standby has none.
type stateCollector func() (*service.Service, string)

func (stateCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{leaderDesc, jobsDesc, queueDesc, workersDesc, searchesDesc, resourcesDesc, utilisationDesc} {
		out <- desc
	}
}

func (backend stateCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		// A type's name that is not UTF-8 cannot be a label, and must not spoil the rest.
		if metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...); err == nil {
			out <- metric
		}
	}
	svc, _ := backend()
	if svc == nil {
		gauge(leaderDesc, 0)
		return
	}
	gauge(leaderDesc, 1)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second) // a stalled store is when the other metrics matter most
	defer cancel()
	view, err := svc.View(ctx)
	if err != nil {
		return
	}
	stats := view.Stats()
	gauge(jobsDesc, float64(stats.Jobs))
	gauge(queueDesc, float64(stats.Waiting))
	gauge(workersDesc, float64(stats.Workers))
	out <- prometheus.MustNewConstMetric(searchesDesc, prometheus.CounterValue, float64(stats.Matches))
	var usage []traverser.Usage
	if svc.Read(ctx, func(s *scheduler.Scheduler) { usage = s.Usage(s.Edges().Root()) }) != nil {
		return
	}
	for _, u := range usage {
		gauge(resourcesDesc, float64(u.Allocated), u.Type, u.Unit, "allocated")
		gauge(resourcesDesc, float64(u.Reserved), u.Type, u.Unit, "reserved")
		gauge(resourcesDesc, float64(u.Down), u.Type, u.Unit, "down")
		gauge(resourcesDesc, float64(u.Total-u.Allocated-u.Reserved-u.Down), u.Type, u.Unit, "free")
		gauge(utilisationDesc, float64(u.Allocated)/float64(max(u.Total, 1)), u.Type, u.Unit)
	}
}

package server

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store/bolt"
	"github.com/slotwise/slotwise/jobspec"
)

// Each benchmark sets loads beside each other, and takes them in turn in every iteration, so that
// noise on the machine falls on all alike:
//
//	go test ./internal/httpapi/server -run '^$' -bench . -benchtime 10x
const (
	benchNodes   = 11264
	benchClients = 64
	benchRounds  = 40 // for each client, in an iteration
	benchJob     = `resources: [{type: node, count: 1, with: [{type: slot, count: 1, label: task, with: [{type: core, count: 4}]}]}]
attributes: {system: {duration: 3600}}`
)

// load is requests of one kind, and how long they have taken.
type load struct {
	*site
	sync.Mutex
	elapsed   time.Duration
	latencies []time.Duration
}

func benchSite(b *testing.B, configure ...func(*Options, *service.Options)) *site {
	s := newSite(b, append(configure, func(_ *Options, o *service.Options) {
		o.Graph, o.Clock, o.Config.Timeout = cluster(b, benchNodes, 18), nil, time.Hour
	})...)
	s.http.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = 2 * benchClients
	return s
}

// call times one request, and returns its Location.
func (l *load) call(status int, line, body string) string {
	began := time.Now()
	response, err := l.open(l.t.Context(), line, body)
	if err != nil {
		l.t.Error(err)
		return ""
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != status {
		l.t.Errorf("%s gave %d, %v; want %d", line, response.StatusCode, err, status)
	}
	took := time.Since(began)
	l.Lock()
	defer l.Unlock()
	l.latencies = append(l.latencies, took)
	return response.Header.Get("Location")
}

// run has all clients go through their rounds, which are numbered from 0 across them.
func (l *load) run(round func(n int)) {
	began := time.Now()
	var clients sync.WaitGroup
	for client := range benchClients {
		clients.Go(func() {
			for i := range benchRounds {
				round(client*benchRounds + i)
			}
		})
	}
	clients.Wait()
	l.elapsed += time.Since(began)
}

func (l *load) rate() float64 { return float64(len(l.latencies)) / l.elapsed.Seconds() }

func (l *load) p99() float64 {
	slices.Sort(l.latencies)
	return l.latencies[len(l.latencies)*99/100].Seconds() * 1000
}

// BenchmarkMatch sets matches and releases, in memory and on disk, beside an empty handler on the same router.
func BenchmarkMatch(b *testing.B) {
	disk, err := bolt.Open(b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { disk.Close() })
	syncTime, err := bolt.SyncTime(b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	memory := &load{site: benchSite(b)}
	empty, durable := &load{site: memory.site}, &load{site: benchSite(b, func(_ *Options, o *service.Options) { o.Store = disk })}
	memory.server.router.HandleFunc("/empty", func(http.ResponseWriter, *http.Request) {})
	for b.Loop() {
		empty.run(func(int) {
			empty.call(200, "POST /empty", benchJob)
			empty.call(200, "DELETE /empty", "")
		})
		for _, l := range []*load{memory, durable} {
			l.run(func(int) { l.call(204, "DELETE "+l.call(201, "POST /v1/match", benchJob), "") })
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(empty.rate(), "empty-req/s")
	b.ReportMetric(memory.rate(), "memory-req/s")
	b.ReportMetric(durable.rate(), "durable-req/s")
	b.ReportMetric(memory.rate()/empty.rate(), "memory/empty")
	b.ReportMetric(durable.rate()/memory.rate(), "durable/memory")
	b.ReportMetric(syncTime.Seconds()*1000, "sync-ms")
}

// BenchmarkQueue sets submits and status reads on a full machine with 100,000 requests waiting
// beside the same with none but the clients' own. A submit's cost includes that of its cancel.
func BenchmarkQueue(b *testing.B) {
	var submits, reads [2]*load
	for i, waiting := range []int{0, 100_000} {
		s := benchSite(b)
		submits[i], reads[i] = &load{site: s}, &load{site: s}
		s.must(201, "PUT /v1/requests/all?brief=true", wholeNodes(benchNodes, 7200))
		s.must(202, "PUT /v1/requests/watched", benchJob)
		asks := make([]*scheduler.Ask, 32)
		for size := range asks {
			var err error
			asks[size], err = scheduler.ParseAsk([]byte(cores(1+size, 60*(1+size))), jobspec.Limits{})
			if err != nil {
				b.Fatal(err)
			}
		}
		for n := range waiting {
			if _, err := s.svc.Do(b.Context(), scheduler.Submit{ID: fmt.Sprint("waiting-", n), Ask: asks[n%len(asks)]}); err != nil {
				b.Fatal(err)
			}
		}
	}
	iteration := 0
	for b.Loop() {
		iteration++
		path := func(n int) string { return fmt.Sprintf("/v1/requests/r%d-%d", iteration, n) }
		for i, l := range submits {
			reads[i].run(func(int) { reads[i].call(200, "GET /v1/requests/watched", "") })
			cancels := &load{site: l.site}
			l.run(func(n int) {
				l.call(202, "PUT "+path(n), benchJob)
				cancels.call(204, "DELETE "+path(n), "")
			})
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, name := range strings.Fields("none 100k") {
		b.ReportMetric(1e6/submits[i].rate(), "submit-"+name+"-µs")
		b.ReportMetric(reads[i].p99(), "read-"+name+"-p99-ms")
	}
	b.ReportMetric(submits[0].rate()/submits[1].rate(), "submit-100k/none")
	b.ReportMetric(reads[1].p99()/reads[0].p99(), "read-100k/none")
}

// BenchmarkFilters asks for one page of 100,000 jobs, and of as many waiting requests, with each kind of filter.
func BenchmarkFilters(b *testing.B) {
	const many = 100_000
	s := benchSite(b)
	ask, err := scheduler.ParseAsk([]byte(benchJob), jobspec.Limits{})
	if err != nil {
		b.Fatal(err)
	}
	for i := 0; i < benchNodes*9+many && err == nil; i++ {
		_, err = s.svc.Do(b.Context(), scheduler.Submit{Actor: scheduler.Actor{Name: fmt.Sprint("o", i%1000)}, ID: fmt.Sprint("r", i), Ask: ask})
	}
	if err != nil {
		b.Fatal(err)
	}
	for _, list := range []string{"jobs?brief=true", "jobs?brief=true&owner=o7", "jobs?brief=true&node=node7", "requests", "requests?owner=o7",
		"requests?status=pending&total=false", "owners"} {
		b.Run(list, func(b *testing.B) {
			l := &load{site: s}
			for b.Loop() {
				l.call(http.StatusOK, "GET /v1/"+list, "")
			}
		})
	}
}

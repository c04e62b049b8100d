//go:build unix

package agent

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/qos/actuator"
)

func TestRetriesWaitAsAskedButMissNoHeartbeat(t *testing.T) {
	for _, c := range []struct{ interval, asked, want time.Duration }{
		{0, 0, 50 * time.Millisecond},
		{0, time.Hour, time.Hour},
		{10 * time.Second, 3 * time.Second, 3 * time.Second},
		{10 * time.Second, time.Hour, 10 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			a := &agent{Options: Options{Logger: slog.New(slog.DiscardHandler)}, interval: c.interval}
			answers, start := make(chan error, 2), time.Now()
			answers <- &api.Problem{Code: api.CodeOverloaded, RetryAfter: c.asked}
			answers <- nil
			err := a.retry(t.Context(), func(context.Context) error { return <-answers }, client.Temporary)
			if got := time.Since(start); got != c.want || err != nil {
				t.Errorf("%+v: it waited for %s, and gave %v", c, got, err)
			}
		})
	}
}

// supervising returns an agent with one workload, whose service is the handler.
func supervising(t *testing.T, handler http.HandlerFunc, command ...string) *agent {
	service := httptest.NewServer(handler)
	t.Cleanup(service.Close)
	a := &agent{Options: Options{Logger: slog.New(slog.DiscardHandler), Workloads: []Workload{{Name: "gold", Command: command}}}}
	var err error
	if a.Client, err = client.New(client.Options{Server: service.URL}); err != nil {
		t.Fatal(err)
	}
	if a.Actuator, err = actuator.Open(actuator.Options{Kind: actuator.DryRun, Log: io.Discard}); err != nil {
		t.Fatal(err)
	}
	return a
}

func TestReportsWaitAsAsked(t *testing.T) {
	for name, accepted := range map[string]int64{"the announcement": 0, "a later report": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int64
			a := supervising(t, func(w http.ResponseWriter, _ *http.Request) {
				if calls.Add(1) <= accepted {
					io.WriteString(w, `{"period_s": 0.01}`)
					return
				}
				w.Header().Set("Retry-After", "3600")
				w.WriteHeader(http.StatusTooManyRequests)
			}, "sleep", "600")
			ctx, cancel := context.WithTimeout(t.Context(), 2*longestPause)
			defer cancel()
			_ = a.supervise(ctx) // it can only give the refusal
			if got := calls.Load(); got > accepted+1 {
				t.Errorf("%d calls were made after the refusal", got-accepted-1)
			}
		})
	}
}

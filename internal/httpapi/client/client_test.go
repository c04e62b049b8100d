package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestHeartbeatPassesOverAServerThatHangs(t *testing.T) {
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer hanging.Close()
	healthy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, `{"id": "w"}`) }))
	defer healthy.Close()
	c, err := New(Options{Server: hanging.URL + "," + healthy.URL, Timeout: time.Hour, Patience: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if w, err := c.Heartbeat(t.Context(), "w", 50*time.Millisecond); err != nil || w.ID != "w" {
		t.Errorf("got %+v, %v", w, err)
	}
}

// roundTripper answers without a network, so that a test can run on a fake clock.
type roundTripper func(http.ResponseWriter, *http.Request)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	f(w, r)
	return w.Result(), nil
}

func TestRetryAfterIsHonoured(t *testing.T) {
	const problem = `{"code": "overloaded"}`
	for _, test := range []struct {
		name, servers, header, body string
		waits                       time.Duration
		fails                       bool
	}{
		{"seconds", "busy", "7", problem, 7 * time.Second, false},
		{"a date from a proxy", "busy", "Sat, 01 Jan 2000 00:00:09 GMT", "<html>", 9 * time.Second, false},
		{"nonsense", "busy", "soon", problem, 0, false},
		{"more than our patience", "busy", "61", problem, 0, true},
		{"another server is free", "busy,free", "61", problem, 0, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			c, err := New(Options{Server: test.servers, Patience: time.Minute})
			if err != nil {
				t.Fatal(err)
			}
			refused := false
			c.http.Transport = roundTripper(func(w http.ResponseWriter, _ *http.Request) {
				if refused {
					io.WriteString(w, "{}")
					return
				}
				refused = true
				w.Header().Set("Retry-After", test.header)
				w.WriteHeader(http.StatusTooManyRequests)
				io.WriteString(w, test.body)
			})
			began := time.Now()
			_, err = c.Worker(t.Context(), "w")
			if waited := time.Since(began).Truncate(time.Second); waited != test.waits || (err != nil) != test.fails {
				t.Errorf("%s: it waited %s and gave %v, want a wait of %s", test.name, waited, err, test.waits)
			}
		})
	}
}

package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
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

package server

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/slotwise/slotwise/internal/daemon/service"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
	"github.com/slotwise/slotwise/internal/store"
)

type stream struct {
	t     testing.TB
	lines *bufio.Reader
}

// follow opens the event stream, and checks the id from which it says that it starts.
func (s *site) follow(query string, from int64) stream {
	s.t.Helper()
	response, err := s.open(s.t.Context(), "GET /v1/events"+query, "")
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { response.Body.Close() })
	events := stream{s.t, bufio.NewReader(response.Body)}
	same(s.t, "the first frame", fmt.Sprintf(": open\nid: %d\n", from), events.frame())
	return events
}

// frame returns "" at the stream's end.
func (s stream) frame() (frame string) {
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil || line == "\n" {
			return frame
		}
		frame += line
	}
}

func (s stream) next() api.Event {
	s.t.Helper()
	head, data, _ := strings.Cut(s.frame(), "data: ")
	e := parsed[api.Event](s.t, []byte(data))
	same(s.t, "the frame's head", strings.TrimPrefix(fmt.Sprintf("id: %d\nevent: %s\n", e.ID, e.Kind), "id: 0\n"), head)
	doc, err := description()
	if err == nil {
		var value map[string]any
		if err = json.Unmarshal([]byte(data), &value); err == nil {
			err = doc.Components.Schemas["Event"].Value.VisitJSON(value)
		}
	}
	if err != nil {
		s.t.Errorf("%s is not as /openapi.yaml says: %v", data, err)
	}
	return e
}

func TestEventsResume(t *testing.T) {
	s := newSite(t)
	s.must(201, "POST /v1/match", cores(1, 10))
	live := s.follow("", 1)
	s.must(204, "DELETE /v1/requests/a?cause=%3Cb%3E+data:+x", "")
	same(t, "the new event", api.Event{ID: 2, Time: epoch, Kind: "request_cancelled", Request: "a", Cause: "<b> data: x"}, live.next())
	same(t, "from the start", api.Event{ID: 1, Time: epoch, Kind: "job_allocated", Job: 1}, s.follow("?after=0", 0).next())
	same(t, "one back", 2, s.follow("?back=1", 1).next().ID)
	same(t, "further back than the start", 1, s.follow("?back=9", 0).next().ID)
	same(t, "by the header", 2, s.with("Last-Event-ID", "1").follow("?after=0", 1).next().ID)
	same(t, "from the future", "event: missed\ndata: {\"kind\": \"missed\"}\n", s.follow("?after=99", 2).frame())
	s.with("Last-Event-ID", "x").refused(api.CodeInvalid, "GET /v1/events", "")
	s.server.Drain()
	same(t, "after the drain", "", live.frame())
}

func TestQuietStreamIsKeptAlive(t *testing.T) {
	s := newSite(t, func(o *Options, _ *service.Options) { o.Limits.KeepAlive = time.Millisecond })
	same(t, "the frame", ": alive\n", s.follow("", 0).frame())
}

// flood makes some events of a kilobyte each, quickly.
func (s *site) flood(prefix string, events int) {
	var cancels []scheduler.Command
	cause := strings.Repeat("x", 1000)
	for i := range events {
		cancels = append(cancels, scheduler.Cancel{ID: fmt.Sprint(prefix, i), Cause: cause})
	}
	if _, errs, err := s.svc.DoAll(s.t.Context(), cancels...); errors.Join(append(errs, err)...) != nil {
		s.t.Fatal(errs, err)
	}
}

func TestMissedEventsAreAnnounced(t *testing.T) {
	s := newSite(t)
	s.flood("r", 40_000)
	events := s.follow("?after=1", 1)
	same(t, "the first event", api.Event{Kind: api.KindMissed}, events.next())
	first := events.next().ID
	same(t, "the one after the oldest kept", first+1, events.next().ID)
}

func TestEventsLostInARestartAreAnnouncedAtOnce(t *testing.T) {
	disk := store.NewMemory()
	onDisk := func(_ *Options, b *service.Options) { b.Store = disk }
	before := newSite(t, onDisk)
	before.must(201, "POST /v1/match", cores(1, 10))
	before.must(204, "DELETE /v1/jobs/1", "")
	before.svc.Close()
	s := newSite(t, onDisk)
	behind, current := s.follow("?after=1", 1), s.follow("?after=2", 2)
	same(t, "the first event", api.KindMissed, behind.next().Kind)
	s.must(201, "POST /v1/match", cores(1, 10))
	same(t, "the next of each", []int64{3, 3}, []int64{behind.next().ID, current.next().ID})
}

// stall sends the start of a request, and then neither writes nor reads.
func (s *site) stall(text string) net.Conn {
	conn, err := net.Dial("tcp", s.http.Listener.Addr().String())
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { conn.Close() })
	if _, err := io.WriteString(conn, text); err != nil {
		s.t.Fatal(err)
	}
	return conn
}

const (
	deafReader = "GET /v1/events?after=0 HTTP/1.1\r\nHost: localhost\r\n\r\n"
	slowSender = "POST /v1/match HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n\r\nresources:"
)

func TestSlowClientsHoldUpNobody(t *testing.T) {
	s := newSite(t, func(o *Options, _ *service.Options) {
		o.Limits.ReadTimeout, o.Limits.WriteTimeout = time.Hour, time.Hour
	})
	s.stall(deafReader)
	for range 20 {
		s.stall(slowSender)
	}
	eventually(t, "all have arrived", func() bool { return s.server.watchers.Load() == 1 && s.server.inFlight.Load() == 20 })
	s.flood("r", 16_000) // more than a socket's buffers hold
	prompt := s.follow("", 16_000)
	s.must(201, "POST /v1/match", cores(1, 10)+"\n#"+strings.Repeat("x", smallBody))
	same(t, "the event", "job_allocated", prompt.next().Kind)
}

func TestSlowClientsAreDropped(t *testing.T) {
	s := newSite(t, func(o *Options, _ *service.Options) {
		o.Limits.ReadTimeout, o.Limits.WriteTimeout = 50*time.Millisecond, 50*time.Millisecond
	})
	said, _ := io.ReadAll(s.stall(slowSender))
	holds(t, "the answer", string(said), "did not arrive whole")
	s.stall(deafReader)
	eventually(t, "the reader has arrived", func() bool { return s.server.watchers.Load() == 1 })
	s.flood("r", 16_000)
	eventually(t, "the reader is dropped", func() bool { return s.server.watchers.Load() == 0 })
}

// Package fluxtest is a small Flux broker for tests. It speaks the real wire format on a Unix
// socket, plays the modules that a scheduler calls, and lets a test play the job manager's requests.
//
// It fails the test if a grant comes before its R is in the KVS, or has a core or GPU that is in use.
package fluxtest

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/slotwise/slotwise/internal/flux/broker"
)

// Broker is rank 0 of an instance. Set its fields before a scheduler connects, or inside [Broker.Change].
type Broker struct {
	URI string

	Rank    string
	R       string
	Up      string
	Config  string              // as JSON
	Modules map[string][]string // that are loaded, with their services
	// Intercept, if set, sees each request first, under the lock, and reports whether it has dealt with it.
	Intercept func(*broker.Message) bool
	// Raised is the exceptions so far, each as its job, type and severity.
	Raised []string
	// Commits is the number of operations in each kvs.commit so far.
	Commits []int

	t        testing.TB
	mu       sync.Mutex
	changed  *sync.Cond
	conn     net.Conn
	out      []byte // for conn; the broker never waits for a client
	ready    bool
	sessions int // that have become ready
	acquire  *broker.Message
	kvs      map[string][]byte
	lastTag  uint32
	answers  map[uint32]*broker.Message
	jobs     map[int]*Job
	users    map[string]int // the job that has each core and GPU
}

// New starts a broker, which stops with the test.
func New(t testing.TB, r string) *Broker {
	t.Helper()
	dir, err := os.MkdirTemp("", "flux") // the test's own folder may have too long a name for a socket
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "local")
	listener, err := net.Listen("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	b := &Broker{URI: "local://" + path, Rank: "0", R: r, Up: "0-999999", Config: "{}", t: t,
		kvs: map[string][]byte{}, answers: map[uint32]*broker.Message{}, jobs: map[int]*Job{}, users: map[string]int{}}
	b.changed = sync.NewCond(&b.mu)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			b.serve(conn)
		}
	})
	t.Cleanup(func() {
		listener.Close()
		b.HangUp()
		serving.Wait()
		os.RemoveAll(dir)
	})
	return b
}

// Change runs f under the lock. All that it sends arrives together.
func (b *Broker) Change(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
	b.changed.Broadcast()
}

// Until waits for a condition, which is tested under the lock.
func (b *Broker) Until(what string, holds func() bool) {
	b.t.Helper()
	expired := false
	timer := time.AfterFunc(30*time.Second, func() { b.Change(func() { expired = true }) })
	defer timer.Stop()
	b.mu.Lock()
	defer b.mu.Unlock()
	for !holds() {
		if expired {
			b.t.Fatal("never true: ", what)
		}
		b.changed.Wait()
	}
}

// Session waits until the n-th scheduler has said that it is ready.
func (b *Broker) Session(n int) {
	b.t.Helper()
	b.Until(fmt.Sprintf("session %d is ready", n), func() bool { return b.sessions >= n })
}

// HangUp closes the scheduler's connection. To Flux that is what its death looks like.
func (b *Broker) HangUp() {
	b.Change(func() {
		if b.conn != nil {
			b.conn.Close()
		}
		b.ready = false
	})
}

func (b *Broker) serve(conn net.Conn) {
	b.Change(func() { b.conn, b.out = conn, []byte{0} })
	var writer sync.WaitGroup
	writer.Go(func() { b.write(conn) })
	decoder := broker.NewDecoder(conn, 1<<30)
	for m, err := decoder.Next(); err == nil; m, err = decoder.Next() {
		b.Change(func() { b.receive(m) })
	}
	b.HangUp()
	b.Change(func() { b.conn = nil })
	writer.Wait()
}

func (b *Broker) write(conn net.Conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.conn == conn {
		out := b.out
		if len(out) == 0 {
			b.changed.Wait()
			continue
		}
		b.out = nil
		b.mu.Unlock()
		_, _ = conn.Write(out) // the reader notices the end
		b.mu.Lock()
	}
}

func (b *Broker) receive(m *broker.Message) {
	switch {
	case m.Type == broker.Request && b.Intercept != nil && b.Intercept(m):
	case m.Type == broker.Request:
		b.Serve(m)
	case m.Tag != 0:
		b.answers[m.Tag] = m
	case m.Topic == "sched.alloc" && m.Sender() == jobManager && m.Errno == 0:
		b.allocResponse(m)
	default:
		b.t.Errorf("a response that nothing awaits: %s %v %s", m.Topic, m.Errno, m.Payload)
	}
}

// Reply sends a response. It needs the lock.
func (b *Broker) Reply(request *broker.Message, errno broker.Errno, format string, args ...any) {
	response := request.Reply()
	response.Errno = errno
	if format != "" {
		response.Payload = fmt.Appendf(nil, format, args...)
	}
	b.send(response)
}

// Serve answers a request as Flux would. It needs the lock.
func (b *Broker) Serve(m *broker.Message) {
	var body struct {
		ID       int      `json:"id"`
		Service  string   `json:"service"`
		Mode     string   `json:"mode"`
		Type     string   `json:"type"`
		Severity int      `json:"severity"`
		Keys     []string `json:"keys"`
	}
	_ = json.Unmarshal(m.Payload, &body) // some have no payload
	streams := m.Topic == "resource.acquire" || m.Topic == "job-manager.sched-hello"
	if streams != (m.Flags&broker.Streaming != 0) {
		b.Reply(m, broker.EPROTO, "")
		return
	}
	switch m.Topic {
	case "attr.get":
		b.Reply(m, 0, `{"value": %q, "flags": 1}`, b.Rank)
	case "state-machine.wait":
		b.Reply(m, 0, "")
	case "config.get":
		b.Reply(m, 0, "%s", b.Config)
	case "service.add":
		var errno broker.Errno
		if slices.Contains(slices.Concat(slices.Collect(maps.Values(b.Modules))...), body.Service) {
			errno = broker.EEXIST
		}
		b.Reply(m, errno, "")
	case "module.list":
		var modules []any
		for name, services := range b.Modules {
			modules = append(modules, map[string]any{"name": name, "services": services})
		}
		list, _ := json.Marshal(modules)
		b.Reply(m, 0, `{"mods": %s}`, list)
	case "resource.acquire":
		if _, busy := b.Modules["sched-fluxion-resource"]; busy {
			b.Reply(m, broker.EBUSY, "")
			return
		}
		b.acquire = m
		b.Reply(m, 0, `{"resources": %s, "up": %q}`, b.R, b.Up)
	case "job-manager.sched-hello":
		b.hello(m)
	case "job-manager.sched-ready":
		if body.Mode != "unlimited" {
			b.t.Errorf("the job manager would flood this scheduler with cancels: %s", m.Payload)
		}
		b.Reply(m, 0, `{"count": 0}`)
		b.ready = true
		b.sessions++
		b.resend()
	case "job-manager.raise":
		b.Raised = append(b.Raised, fmt.Sprintf("%d %s %d", body.ID, body.Type, body.Severity))
		b.Reply(m, 0, "")
	case "job-info.lookup":
		if r := b.kvs[keyOfR(body.ID)]; r != nil && slices.Contains(body.Keys, "jobspec") {
			b.Reply(m, 0, `{"id": %d, "R": %s, "jobspec": %s}`, body.ID, r, b.jobs[body.ID].jobspec)
		} else if r != nil {
			b.Reply(m, 0, `{"id": %d, "R": %s}`, body.ID, r)
		} else {
			b.Reply(m, broker.ENOENT, "")
		}
	case "kvs.commit":
		b.commit(m)
	default:
		b.Reply(m, broker.ENOSYS, "No service matching %s is registered", m.Topic)
	}
}

func keyOfR(id int) string { return fmt.Sprintf("job.0000.0000.%04x.%04x.R", id>>16, id&0xffff) }

func (b *Broker) commit(m *broker.Message) {
	var request struct {
		Namespace string `json:"namespace"`
		Flags     *int   `json:"flags"`
		Ops       []struct {
			Key    string         `json:"key"`
			Flags  *int           `json:"flags"`
			Dirent jsontext.Value `json:"dirent"`
		} `json:"ops"`
	}
	if m.Decode(&request) != nil || request.Namespace != "primary" || request.Flags == nil {
		b.t.Errorf("a malformed commit: %s", m.Payload)
	}
	for _, op := range request.Ops {
		var value *struct {
			Version int    `json:"ver"`
			Type    string `json:"type"`
			Data    []byte `json:"data"`
		}
		switch err := json.Unmarshal(op.Dirent, &value); {
		case err != nil || op.Flags == nil || value != nil && (value.Version != 1 || value.Type != "val"):
			b.t.Errorf("a malformed operation: %s", m.Payload)
		case value == nil:
			delete(b.kvs, op.Key)
		default:
			b.kvs[op.Key] = value.Data
		}
	}
	b.Commits = append(b.Commits, len(request.Ops))
	b.Reply(m, 0, `{"rootref": "sha1-0", "rootseq": %d}`, len(b.Commits))
}

// StoredR returns a job's R in the KVS, or "". It needs the lock.
func (b *Broker) StoredR(id int) string { return string(b.kvs[keyOfR(id)]) }

// Update sends one more response to resource.acquire, or with an errno ends that stream. It needs the lock.
func (b *Broker) Update(errno broker.Errno, payload string) { b.Reply(b.acquire, errno, "%s", payload) }

const jobManager = "job-manager-uuid"

// Send sends a request from the job manager, to which no answer is expected. It needs the lock.
func (b *Broker) Send(topic string, flags broker.Flags, format string, args ...any) {
	b.request(&broker.Message{Topic: topic, Flags: flags, Roles: broker.Owner, Payload: fmt.Appendf(nil, format, args...)})
}

func (b *Broker) request(m *broker.Message) {
	m.Type = broker.Request
	m.Routes = []string{"connector-uuid", cmp.Or(m.Sender(), jobManager)}
	b.send(m)
}

func (b *Broker) send(m *broker.Message) {
	b.out = m.Append(b.out)
	b.changed.Broadcast()
}

// Call sends a request from a client with some roles, and waits for the response.
func (b *Broker) Call(roles broker.Roles, topic, payload string) *broker.Message {
	b.t.Helper()
	var tag uint32
	b.Change(func() {
		b.lastTag++
		tag = b.lastTag
		b.request(&broker.Message{Topic: topic, Roles: roles, UserID: 1000, Tag: tag, Routes: []string{"client-uuid"}, Payload: []byte(payload)})
	})
	var answer *broker.Message
	b.Until(topic+" is answered", func() bool {
		answer = b.answers[tag]
		return answer != nil
	})
	return answer
}

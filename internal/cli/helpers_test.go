package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slotwise/slotwise/internal/httpapi/client"
	"github.com/slotwise/slotwise/internal/httpapi/server"
	"github.com/slotwise/slotwise/internal/testutil/servertest"
)

func TestMain(m *testing.M) {
	for _, name := range []string{"SLOTWISE_SERVER", "SLOTWISE_TOKEN", "SLOTWISE_CA_FILE"} {
		os.Unsetenv(name)
	}
	m.Run()
}

// user runs commands against a server of its own.
type user struct {
	t      *testing.T
	ctx    context.Context
	server *servertest.Server
	Connection
	format, input string
	log           io.Writer
}

func newUser(t *testing.T, tokens ...server.Token) user {
	s := servertest.New(t, tokens...)
	return user{t: t, ctx: t.Context(), server: s, Connection: Connection{Server: s.URL}, format: "text", log: io.Discard}
}

func (u user) inJSON() user {
	u.format = "json"
	return u
}

type result struct {
	t            *testing.T
	out, message string
	status       int
}

func (u user) run(command func(*Session) error) result {
	var out strings.Builder
	s, err := Open(u.Connection, u.format, strings.NewReader(u.input), &out, u.log)
	if err == nil {
		err = s.Finish(command(s))
	}
	r := result{t: u.t, out: out.String()}
	if f, ok := errors.AsType[*failure](err); ok {
		r.status, r.message = f.ExitCode(), f.Error()
	} else if err != nil {
		u.t.Errorf("the error %q has no exit status", err)
	}
	return r
}

func (u user) submit(o Submit) result {
	return u.run(func(s *Session) error { return s.Submit(u.ctx, o) })
}

func (u user) jobs(ids ...string) result {
	return u.run(func(s *Session) error { return s.Jobs(u.ctx, ids, client.Filter{}) })
}

func (u user) cancel(o Cancel) result {
	return u.run(func(s *Session) error { return s.Cancel(u.ctx, o) })
}

func (u user) explain(source Source, request string) result {
	return u.run(func(s *Session) error { return s.Explain(u.ctx, source, request) })
}

func (u user) resources(where string) result {
	return u.run(func(s *Session) error { return s.Resources(u.ctx, where) })
}

func (u user) setDown(down bool, ranks string, names ...string) result {
	return u.run(func(s *Session) error { return s.SetDown(u.ctx, Drain{Names: names, Ranks: ranks, Down: down}) })
}

// exits wants a status, and some words in the output or the message.
func (r result) exits(status int, words ...string) result {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("the exit status is %d, want %d:\n%s%s", r.status, status, r.out, r.message)
	}
	for _, word := range words {
		if !strings.Contains(r.out+r.message, word) {
			r.t.Errorf("want %q in:\n%s%s", word, r.out, r.message)
		}
	}
	return r
}

var times = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)

// prints wants success and a whole output, but for its first line break and its times.
func (r result) prints(want string) {
	r.t.Helper()
	if diff := cmp.Diff(want[1:], times.ReplaceAllString(r.exits(0).out, "YYYY-MM-DDThh:mm:ss")); diff != "" {
		r.t.Errorf("output (-want +got):\n%s", diff)
	}
}

// nodes is n whole nodes for an hour.
func nodes(n int64) Source {
	return Source{Shorthand: Shorthand{Nodes: new(fmt.Sprint(n)), Time: new("1h")}}
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
